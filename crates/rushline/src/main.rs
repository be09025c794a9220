use std::process::ExitCode;

// Requests are freed on other threads than they were made on, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    rushline::cli::run()
}
