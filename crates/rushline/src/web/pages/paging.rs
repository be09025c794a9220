//! Long lists, a page at a time.

use crate::web::Fields;

/// Links to the pages on either side.
pub struct Pager {
    pub number: usize,
    pub pages: usize,
    pub earlier: Option<String>,
    pub later: Option<String>,
}

fn page_number(fields: &Fields) -> usize {
    fields.text("page").parse::<u32>().map_or(1, |it| it.max(1) as usize)
}

/// How many rows come before the page that is asked for.
pub fn rows_before(fields: &Fields, size: usize) -> usize {
    (page_number(fields) - 1).saturating_mul(size)
}

impl Pager {
    pub fn new(fields: &Fields, size: usize, total: usize) -> Self {
        let (number, pages) = (page_number(fields), total.div_ceil(size).max(1));
        let link = |to: usize| format!("?{}", fields.query_with("page", &to.to_string()));
        let earlier = (number > 1).then(|| link((number - 1).min(pages)));
        Self { number, pages, earlier, later: (number < pages).then(|| link(number + 1)) }
    }
}
