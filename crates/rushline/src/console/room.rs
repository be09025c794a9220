use super::{Console, Page, staff::Staff};
pub async fn page(_: Staff) -> Page {
    Err(super::work::failed("x"))
}
pub async fn order(_: Staff) -> Page {
    Err(super::work::failed("x"))
}
impl Console {
    pub(super) fn has_room(&self) -> bool {
        false
    }
    pub(super) async fn crowd(&self) -> Option<(f64, f64)> {
        None
    }
}
