//! A served site, and people with cookies who use its forms.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use regex::Regex;

use crate::support::{Client, Reply, Served, Site};

pub const ITEMS: &str = "\
id,title,course,credits,capacity,meetings
bio-a,Biology,BIO,4,10,MW 10:00-10:50
bio-b,Biology,BIO,4,1,TuTh 10:00-10:50
math,Algebra,MATH,4,10,M 10:30-11:30
art,Pottery,ART,2,1,F 13:00-15:00
music,Choir,MUS,1-3,,
";

pub struct Campus {
    pub served: Served,
    pub site: Site,
}

pub struct Browser {
    client: Client,
    cookies: Mutex<BTreeMap<String, String>>,
}

impl Campus {
    pub fn new(items: &str, rules: &str) -> Self {
        Self::with_people(items, rules, "id,name\ns1,Student 1\ns2,Student 2\n")
    }

    pub fn with_people(items: &str, rules: &str, people: &str) -> Self {
        let site = Site::new();
        import(&site, "rules", rules);
        import(&site, "items", items);
        import(&site, "people", people);
        Self { served: site.serve(), site }
    }

    pub fn import(&self, kind: &str, content: &str) {
        import(&self.site, kind, content);
    }

    pub fn stranger(&self) -> Browser {
        Browser { client: Client::new(self.served.public), cookies: Mutex::default() }
    }

    pub fn person(&self, id: &str) -> Browser {
        let browser = self.stranger();
        self.sign_in(&browser, id);
        browser
    }

    pub fn sign_in(&self, browser: &Browser, id: &str) {
        let links = self.site.ok(&["links"]);
        let line = links.lines().find(|line| line.starts_with(&format!("{id},"))).unwrap();
        assert_eq!(browser.get(&line[line.find("/sign-in").unwrap()..]).status, 303);
    }

    /// The items that someone holds, according to the store.
    pub fn seats(&self, person: &str) -> Vec<String> {
        let driver = self.site.driver();
        let ledger = driver.machine();
        ledger.seats_of(ledger.account(person)).map(|(item, ..)| item.id.to_string()).collect()
    }

    pub fn entries(&self) -> u64 {
        self.site.driver().machine().seq()
    }
}

fn import(site: &Site, kind: &str, content: &str) {
    let file = if kind == "rules" { "rules.toml" } else { "sheet.csv" };
    site.write(file, content);
    site.ok(&["import", kind, file]);
}

impl Browser {
    pub fn with(&self, name: &str, value: &str) -> Self {
        Self { client: self.client.with(name, value), cookies: self.cookies.lock().clone().into() }
    }

    pub fn send(&self, method: &str, path: &str, form: &str) -> Reply {
        let line = self.cookies.lock().values().cloned().collect::<Vec<_>>().join("; ");
        let client = self.client.with("Content-Type", "application/x-www-form-urlencoded");
        let reply = client.with("Cookie", &line).send(method, path, form).unwrap();
        for line in reply.headers.get_all("set-cookie") {
            let pair = line.to_str().unwrap().split(';').next().unwrap();
            self.cookies.lock().insert(pair.split('=').next().unwrap().into(), pair.into());
        }
        reply
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    /// The text of a page that must be there.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        let reply = self.get(path);
        assert_eq!(reply.status, 200, "{path}: {}", reply.text);
        text_of(&reply.text)
    }

    /// Sends a form, and gives the page that it leads to.
    #[track_caller]
    pub fn submit(&self, path: &str, form: &str) -> Reply {
        let reply = self.send("POST", path, form);
        assert_eq!(reply.status, 303, "{path} {form}: {}", reply.text);
        self.get(location(&reply))
    }

    /// The code and the sentence of each answer to a form.
    #[track_caller]
    pub fn answers(&self, path: &str, form: &str) -> Vec<(String, String)> {
        let notice = Regex::new(r#"data-answer="(\w+)">([^<]*)"#).unwrap();
        let page = self.submit(path, form).text;
        notice.captures_iter(&page).map(|it| (it[1].into(), it[2].trim().into())).collect()
    }

    #[track_caller]
    pub fn codes(&self, path: &str, form: &str) -> Vec<String> {
        self.answers(path, form).into_iter().map(|(code, _)| code).collect()
    }

    /// What a browser would send for the hidden fields of a page's form.
    pub fn hidden_fields(&self, page: &str, action: &str) -> String {
        let html = self.get(page).text;
        let form = html.split(&format!("action=\"{action}\"")).nth(1).unwrap();
        let field = Regex::new(r#"type="hidden" name="(.*?)" value="(.*?)""#).unwrap();
        let fields = field.captures_iter(form.split("</form>").next().unwrap());
        fields.map(|it| format!("{}={}", &it[1], &it[2])).collect::<Vec<_>>().join("&")
    }
}

pub fn location(reply: &Reply) -> &str {
    reply.headers.get("location").map_or("", |it| it.to_str().unwrap())
}

pub fn text_of(html: &str) -> String {
    let bare = Regex::new("<[^>]*>").unwrap().replace_all(html, " ");
    bare.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_says(page: &str, words: &[&str]) {
    for words in words {
        assert!(page.contains(words), "no {words:?} in: {page}");
    }
}
