//! Everything that the page says, in each language.

use http::HeaderMap;
use http::header::ACCEPT_LANGUAGE;

/// A language of the waiting page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// `en`
    #[default]
    English,
    /// `ko`
    Korean,
}

/// A heading, and the advice under it.
type Saying = (&'static str, &'static str);

pub(super) struct Words {
    pub waiting: Saying,
    pub early: Saying,
    pub not_yet: Saying,
    pub for_others: Saying,
    pub paused: Saying,
    pub stopped: Saying,
    pub origin_down: Saying,
    pub busy: Saying,
    pub failed: Saying,
    pub line_full: Saying,
    pub inside: Saying,
    pub left: Saying,
    pub cookies: Saying,
    pub bad_link: Saying,
    pub other_person: Saying,
    pub unsent: &'static str,
    pub send_again: &'static str,
    pub opens_in: &'static str,
    pub your_time_in: &'static str,
    pub progress: &'static str,
    pub no_estimate: &'static str,
    pub offline: &'static str,
    pub leave: &'static str,
    pub try_again: &'static str,
    pub to_site: &'static str,
}

const ENGLISH: Words = Words {
    waiting: (
        "You are in line",
        "Keep this page open: it moves on by itself when it is your turn. Refreshing it, or \
         opening another tab, does not change your place.",
    ),
    early: (
        "We open soon",
        "Keep this page open. Everyone who is here at opening time is given a place at random, so \
         coming earlier or refreshing makes no difference.",
    ),
    not_yet: (
        "It is not your time yet",
        "Keep this page open, and it will line you up when your time comes.",
    ),
    for_others: (
        "The line is for other people just now",
        "You have no time to apply coming up. Keep this page open, and it will go in once nobody \
         is waiting.",
    ),
    paused: (
        "The line is paused",
        "You keep your place. Leave this page open, and it will move on by itself.",
    ),
    stopped: (
        "The site is closed for a moment",
        "You keep your place. Leave this page open, and it will move on by itself.",
    ),
    origin_down: (
        "The site is not answering",
        "You keep your place, and the line moves again as soon as the site is back.",
    ),
    busy: ("Please wait a moment", "Keep this page open while we find you a place in line."),
    failed: ("That did not work", "Nothing was changed. Refresh this page in a few seconds."),
    line_full: (
        "The line is full",
        "You do not have a place yet. Keep this page open, and it will take one when there is room.",
    ),
    inside: ("It is your turn", "You can go in now."),
    left: ("You have left", "Your place has gone to the next person. Thank you."),
    cookies: (
        "This site needs a cookie",
        "A cookie holds your place in line, and your browser did not send it back. Allow cookies \
         for this site, or open it in another browser, and try again.",
    ),
    bad_link: (
        "This link does not work",
        "It has expired, or part of it is missing. Ask for a new one, or wait in line as usual.",
    ),
    other_person: (
        "That page was for someone else",
        "They are no longer signed in here, so nothing was changed.",
    ),
    unsent: "What you sent was not processed. Send it again when it is your turn.",
    send_again: "Go back to the form with your browser’s Back button, and send it again.",
    opens_in: "Opens in",
    your_time_in: "Your time is in",
    progress: "Your progress",
    no_estimate: "It is too soon to estimate your wait.",
    offline: "The connection was lost. We keep trying, and you keep your place.",
    leave: "Give up my place",
    try_again: "Try again",
    to_site: "Go to the site",
};

const KOREAN: Words = Words {
    waiting: (
        "접속 대기 중입니다",
        "이 페이지를 열어 두시면 차례가 되었을 때 자동으로 이동합니다. 새로고침하거나 탭을 더 열어도 \
         순서는 바뀌지 않습니다.",
    ),
    early: (
        "곧 시작합니다",
        "이 페이지를 열어 두세요. 시작 시각에 대기 중인 분들의 순서는 무작위로 정해지므로, 더 일찍 \
         오거나 새로고침해도 달라지지 않습니다.",
    ),
    not_yet: (
        "아직 신청 시간이 아닙니다",
        "이 페이지를 열어 두시면 시간이 되었을 때 자동으로 줄을 섭니다.",
    ),
    for_others: (
        "지금은 신청 대상이 아닙니다",
        "예정된 신청 시간이 없습니다. 이 페이지를 열어 두시면 대기자가 없을 때 자동으로 입장합니다.",
    ),
    paused: (
        "입장이 잠시 중단되었습니다",
        "순서는 유지됩니다. 이 페이지를 열어 두시면 자동으로 이동합니다.",
    ),
    stopped: (
        "사이트를 잠시 닫았습니다",
        "순서는 유지됩니다. 이 페이지를 열어 두시면 자동으로 이동합니다.",
    ),
    origin_down: (
        "사이트가 응답하지 않습니다",
        "순서는 유지되며, 사이트가 복구되는 대로 입장을 다시 시작합니다.",
    ),
    busy: ("잠시만 기다려 주세요", "대기 순서를 배정하는 동안 이 페이지를 열어 두세요."),
    failed: (
        "요청을 처리하지 못했습니다",
        "변경된 것은 없습니다. 잠시 후 이 페이지를 새로고침해 주세요.",
    ),
    line_full: (
        "대기열이 가득 찼습니다",
        "아직 순서를 받지 못했습니다. 이 페이지를 열어 두시면 자리가 나는 대로 줄을 섭니다.",
    ),
    inside: ("차례가 되었습니다", "지금 입장하실 수 있습니다."),
    left: ("대기를 종료했습니다", "다음 분께 순서가 넘어갔습니다. 감사합니다."),
    cookies: (
        "쿠키를 허용해 주세요",
        "대기 순서는 쿠키에 보관되는데, 브라우저가 쿠키를 보내지 않았습니다. 이 사이트의 쿠키를 \
         허용하거나 다른 브라우저에서 다시 시도해 주세요.",
    ),
    bad_link: (
        "사용할 수 없는 링크입니다",
        "만료되었거나 일부가 빠진 링크입니다. 새 링크를 요청하거나 순서대로 기다려 주세요.",
    ),
    other_person: (
        "다른 사람의 페이지였습니다",
        "그 사람은 더 이상 로그인되어 있지 않으므로 변경된 것은 없습니다.",
    ),
    unsent: "보내신 내용은 처리되지 않았습니다. 차례가 되면 다시 제출해 주세요.",
    send_again: "브라우저의 뒤로 가기 버튼으로 양식에 돌아가 다시 제출해 주세요.",
    opens_in: "시작까지",
    your_time_in: "내 신청 시간까지",
    progress: "진행 상황",
    no_estimate: "예상 대기 시간을 계산하고 있습니다.",
    offline: "연결이 끊어졌습니다. 계속 다시 시도하며, 순서는 유지됩니다.",
    leave: "대기 취소",
    try_again: "다시 시도",
    to_site: "사이트로 이동",
};

impl Language {
    /// The one that a request's `Accept-Language` likes best.
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        let asked = headers.get(ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok());
        let known = asked.unwrap_or_default().rsplit(',').filter_map(|range| {
            let (tag, weight) = range.split_once(';').unwrap_or((range, "q=1"));
            let weight: f32 = weight.trim().strip_prefix("q=")?.parse().ok()?;
            let tag = tag.trim().split('-').next()?;
            let language = [Self::English, Self::Korean]
                .into_iter()
                .find(|language| language.tag().eq_ignore_ascii_case(tag))?;
            (weight > 0.0).then_some((language, weight))
        });
        known.max_by(|one, other| one.1.total_cmp(&other.1)).map(|best| best.0).unwrap_or_default()
    }

    /// `en` or `ko`.
    pub fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Korean => "ko",
        }
    }

    pub(super) fn words(self) -> &'static Words {
        match self {
            Self::English => &ENGLISH,
            Self::Korean => &KOREAN,
        }
    }

    /// With the part that matters between `open` and `close`.
    pub(super) fn ahead(self, people: u32, open: &str, close: &str) -> String {
        let count = grouped(people);
        match (self, people) {
            (Self::English, 0) => [open, "You are next", close].concat(),
            (Self::English, 1) => [open, "1", close, " person ahead of you"].concat(),
            (Self::English, _) => [open, &count, close, " people ahead of you"].concat(),
            (Self::Korean, 0) => [open, "다음 차례입니다", close].concat(),
            (Self::Korean, _) => ["내 앞에 ", open, &count, "명", close].concat(),
        }
    }

    /// No more exact than it can be.
    pub(super) fn estimate(self, seconds: u32) -> String {
        let minutes = match seconds.div_ceil(60) {
            few @ ..=10 => few,
            many => many.next_multiple_of(5),
        };
        let hours = (minutes + 30) / 60;
        match (self, minutes) {
            (Self::English, ..=1) => "Estimated wait: under a minute".into(),
            (Self::English, ..=90) => format!("Estimated wait: about {minutes} minutes"),
            (Self::English, _) => format!("Estimated wait: about {} hours", grouped(hours)),
            (Self::Korean, ..=1) => "예상 대기 시간: 1분 이내".into(),
            (Self::Korean, ..=90) => format!("예상 대기 시간: 약 {minutes}분"),
            (Self::Korean, _) => format!("예상 대기 시간: 약 {}시간", grouped(hours)),
        }
    }
}

fn grouped(number: u32) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
