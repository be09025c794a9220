#![no_main]

use rushline_fuzz::values::{
    Edge, Spelling, print_meetings, print_moment, read_meetings, read_moment,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = read_meetings(text, &Spelling::default());

    // An import gives every date a year before it is stored or printed.
    let spelling = Spelling::new(None, Some(2027));
    if let Ok(schedule) = read_meetings(text, &spelling) {
        let printed = print_meetings(&schedule.meetings);
        let again = read_meetings(&printed, &spelling).map(|again| again.meetings);
        assert_eq!(again, Ok(schedule.meetings), "{printed}");
    }
    if let Ok(moment) = read_moment(text, Edge::End, &spelling) {
        assert_eq!(read_moment(&print_moment(&moment), Edge::End, &spelling), Ok(moment));
    }
});
