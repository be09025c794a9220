use rushline_words::{Language, grouped};

#[test]
fn a_long_accept_language_with_weights_that_are_no_numbers_is_read() {
    let weights =
        (0..200).map(|n| if n % 3 == 0 { "NaN".into() } else { format!("0.{}", n * 7 % 9) });
    let header: String = weights.map(|weight: String| format!("en;q={weight},")).collect();
    assert_eq!(Language::accepted(&(header + "ko")), Some(Language::Korean));
}

#[test]
fn thousands_are_grouped() {
    assert_eq!(
        [0, 999, 1000, 123_456, 1_234_567].map(grouped),
        ["0", "999", "1,000", "123,456", "1,234,567"]
    );
}
