//! The languages that rushline speaks.

/// A language of the pages, the waiting page and mail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// `en`
    #[default]
    English,
    /// `ko`
    Korean,
}

impl Language {
    pub const ALL: [Self; 2] = [Self::English, Self::Korean];

    /// The one that an `Accept-Language` header prefers: the first of those with the most weight.
    pub fn accepted(header: &str) -> Option<Self> {
        // One range at a time, since the library's sort can panic on a list with `q=NaN`.
        let ranges = header.rsplit(',').flat_map(accept_language::parse_with_quality);
        let wanted = ranges.filter(|&(_, weight)| weight > 0.0);
        let known = wanted.filter_map(|(tag, weight)| Some((Self::tagged(&tag)?, weight)));
        known.max_by(|one, other| one.1.total_cmp(&other.1)).map(|(language, _)| language)
    }

    /// `en` or `ko`.
    pub fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Korean => "ko",
        }
    }

    /// What its own speakers call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::English => "English",
            Self::Korean => "한국어",
        }
    }

    /// The language of a tag such as `ko-KR`.
    pub fn tagged(tag: &str) -> Option<Self> {
        let primary = tag.split('-').next()?;
        Self::ALL.into_iter().find(|language| language.tag().eq_ignore_ascii_case(primary))
    }
}
