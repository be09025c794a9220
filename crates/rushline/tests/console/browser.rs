//! As much of a browser as these tests need: a cookie, forms, and reading a page.

use regex::Regex;

use crate::support::{Client, Reply, Served};

pub type Form<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct Browser(pub Client);

impl Browser {
    pub fn stranger(served: &Served) -> Self {
        Self(served.private_client())
    }

    pub fn by_link(served: &Served) -> Self {
        Self::given_cookie(served, &served.private_client().get(&served.console))
    }

    pub fn by_key(served: &Served, key: &str) -> Self {
        Self::given_cookie(
            served,
            &Self::stranger(served).post("/console/sign-in", &[("key", key)]),
        )
    }

    #[track_caller]
    pub fn given_cookie(served: &Served, reply: &Reply) -> Self {
        assert_eq!(reply.status, 303, "{}", reply.text);
        let cookie = reply.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        Self(served.private_client().with("Cookie", cookie))
    }

    pub fn get(&self, path: &str, query: Form) -> Reply {
        self.0.get(&format!("{path}?{}", encoded(query)))
    }

    pub fn post(&self, path: &str, form: Form) -> Reply {
        let client = self.0.with("Content-Type", "application/x-www-form-urlencoded");
        client.send("POST", path, &encoded(form)).unwrap()
    }

    #[track_caller]
    pub fn page(&self, path: &str, query: Form) -> String {
        let reply = self.get(path, query);
        assert_eq!(reply.status, 200, "{path}: {}", reply.text);
        reply.text
    }

    /// Sends a form that must succeed, and gives the page that it leads to.
    #[track_caller]
    pub fn submit(&self, path: &str, form: Form) -> String {
        self.follow(&self.post(path, form))
    }

    #[track_caller]
    pub fn follow(&self, reply: &Reply) -> String {
        assert_eq!(reply.status, 303, "{}", words(&reply.text));
        let next = self.0.get(reply.headers["location"].to_str().unwrap());
        assert_eq!(next.status, 200, "{}", next.text);
        next.text
    }

    pub fn send_file(&self, kind: &str, name: &str, content: &str) -> Reply {
        let part = "--cut\r\nContent-Disposition: form-data; name=";
        let body = format!(
            "{part}\"kind\"\r\n\r\n{kind}\r\n\
             {part}\"file\"; filename=\"{name}\"\r\n\r\n{content}\r\n--cut--\r\n"
        );
        let client = self.0.with("Content-Type", "multipart/form-data; boundary=cut");
        client.send("POST", "/console/upload", &body).unwrap()
    }

    /// Gives the page on which the columns are matched.
    pub fn upload(&self, kind: &str, content: &str) -> String {
        self.follow(&self.send_file(kind, "sheet.csv", content))
    }

    /// Sends the controls of `page` as they are filled in, but for `changes`.
    pub fn fill(&self, path: &str, page: &str, changes: Form) -> Reply {
        let filled = controls(page);
        let kept = filled.iter().filter(|(name, _)| changes.iter().all(|it| it.0 != name));
        let kept = kept.map(|(name, value)| (name.as_str(), value.as_str()));
        self.post(path, &kept.chain(changes.iter().copied()).collect::<Vec<_>>())
    }

    /// Presses Import on the page of an upload.
    #[track_caller]
    pub fn import(&self, page: &str, changes: Form) -> Reply {
        let approval = approval(page).unwrap_or_else(|| panic!("no Import in {}", words(page)));
        self.fill("/console/upload/review", page, &[changes, &[("import", &approval)]].concat())
    }
}

pub fn approval(page: &str) -> Option<String> {
    captured(r#"name="import" value="([^"]*)""#, page)
}

fn encoded(form: Form) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish()
}

pub fn captured(pattern: &str, text: &str) -> Option<String> {
    Some(unescaped(&Regex::new(pattern).unwrap().captures(text)?[1]))
}

/// What a browser would send for the inputs and menus of a page.
pub fn controls(page: &str) -> Vec<(String, String)> {
    let controls = Regex::new(r"(?s)<input [^>]*>|<select .*?</select>").unwrap();
    let sent = controls.find_iter(page).map(|found| found.as_str()).filter_map(|control| {
        let name = captured(r#" name="([^"]*)""#, control)?;
        let value = captured(r#" value="([^"]*)" selected"#, control);
        let value = value.or_else(|| captured(r#" value="([^"]*)""#, control));
        let is_off = control.contains(r#"type="checkbox""#) && !control.contains(" checked");
        (!is_off).then(|| (name, value.unwrap_or_default()))
    });
    sent.collect()
}

/// A page's text, as it reads.
pub fn words(page: &str) -> String {
    let text = Regex::new("<[^>]*>").unwrap().replace_all(page, " ");
    unescaped(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn unescaped(html: &str) -> String {
    let marks = [("&#60;", "<"), ("&#62;", ">"), ("&#34;", "\""), ("&#39;", "'"), ("&#38;", "&")];
    marks.iter().fold(html.into(), |text: String, (code, mark)| text.replace(code, mark))
}

#[track_caller]
pub fn says(page: &str, expected: &str) {
    assert!(words(page).contains(expected), "{expected:?} is not in: {}", words(page));
}
