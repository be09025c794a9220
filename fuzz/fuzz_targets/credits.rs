#![no_main]

use rushline_fuzz::values::{read_count, read_credits};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = read_count(text);
    if let Ok(credits) = read_credits(text) {
        assert_eq!(read_credits(&credits.to_string()), Ok(credits));
    }
});
