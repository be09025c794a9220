#![no_main]

use rushline_fuzz::values::read_requires;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(Some(requires)) = read_requires(text) {
        assert_eq!(read_requires(&requires.to_string()), Ok(Some(requires)));
    }
});
