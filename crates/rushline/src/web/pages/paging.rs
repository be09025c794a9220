//! Long lists, a page at a time.

use crate::web::Fields;

/// One page of a long list.
pub struct Paging {
    pub number: usize,
    pub size: usize,
}

/// Links to the pages on either side.
pub struct Pager {
    pub number: usize,
    pub pages: usize,
    pub earlier: Option<String>,
    pub later: Option<String>,
}

impl Paging {
    pub fn of(fields: &Fields, size: usize) -> Self {
        Self { number: fields.text("page").parse::<u32>().map_or(1, |it| it.max(1) as usize), size }
    }

    pub fn skip(&self) -> usize {
        (self.number - 1).saturating_mul(self.size)
    }

    pub fn pager(&self, fields: &Fields, total: usize) -> Pager {
        let (number, pages) = (self.number, total.div_ceil(self.size).max(1));
        let link = |to: usize| format!("?{}", fields.query_with("page", &to.to_string()));
        Pager {
            number,
            pages,
            earlier: (number > 1).then(|| link((number - 1).min(pages))),
            later: (number < pages).then(|| link(number + 1)),
        }
    }
}
