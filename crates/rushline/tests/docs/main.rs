//! What the manual shows is true of the built binary.
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

#[path = "../support/mod.rs"]
mod support;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use support::Site;

/// A fenced block. One with `title=NAME` after its language shows the file of that name.
struct Block {
    language: String,
    file: Option<String>,
    text: String,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<PathBuf> {
    let files = [root(), root().join("docs")].into_iter().flat_map(|it| fs::read_dir(it).unwrap());
    let paths = files.map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

fn blocks(page: &Path) -> Vec<Block> {
    let text = fs::read_to_string(page).unwrap();
    let block = |fenced: &str| {
        let (info, text) = fenced.split_once('\n').unwrap();
        let (language, file) = info.split_once(" title=").unzip();
        let language = language.unwrap_or(info).into();
        Block { language, file: file.map(Into::into), text: text.into() }
    };
    text.split("```").skip(1).step_by(2).map(block).collect()
}

/// Runs a page's commands in order, beside a server, and gives what they print.
fn follow(site: &Site, page: &str) -> String {
    let server = site.serve();
    let mut script = String::from(
        "set -euo pipefail
         rushline() { [ $1 = serve ] || \"$BINARY\" \"$@\"; }
         curl() { command curl -sS --fail-with-body --noproxy '*' \"$@\"; }\n",
    );
    let mut commands = String::new();
    for Block { language, file, text } in blocks(&root().join("docs").join(page)) {
        match file {
            // A page may show a file after the command that reads it.
            Some(file) if !site.path(&file).exists() && !commands.contains("rushline init") => {
                site.write(&file, text);
            }
            Some(file) => commands += &format!("cat > {file} <<'END'\n{text}END\n"),
            None if language == "sh" => commands += &text,
            None => {}
        }
    }
    script += &commands
        .replace("127.0.0.1:8080", &server.public.to_string())
        .replace("127.0.0.1:8081", &server.private.to_string());
    let mut bash = Command::new("bash");
    bash.args(["-c", &script]).env("BINARY", env!("CARGO_BIN_EXE_rushline"));
    let ran = bash.current_dir(site.path("")).output().unwrap();
    let [out, err] = [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(ran.status.success(), "{page}:\n{out}\n{err}");
    out.into_owned()
}

#[test]
fn a_registration_and_its_day_go_as_written() {
    let site = Site::new();

    let printed = follow(&site, "registration.md");
    follow(&site, "the-day.md");

    assert!(printed.contains("Needed to graduate"), "{printed}");
    let changes = fs::read_to_string(site.path("changes.csv")).unwrap();
    assert!(changes.contains("s002") && site.path("after.db").exists(), "{changes}");
}

#[test]
fn bookings_and_an_event_go_as_written() {
    let site = Site::new();

    follow(&site, "bookings.md");

    assert!(site.ok(&["export", "items"]).contains("court-2-2027-03-31-1600"));
    assert!(site.ok(&["export", "seats"]).contains("customer-7,gala,2"));
}

#[test]
fn every_command_shown_is_well_formed() {
    let mut checked = 0;
    for page in pages() {
        for block in blocks(&page).into_iter().filter(|block| block.language == "sh") {
            for line in block.text.replace("\\\n", " ").lines() {
                let line = line.split_once("$(").map_or(line, |it| it.1.split(')').next().unwrap());
                let words = shlex::split(line).unwrap_or_default().into_iter();
                let command = words.skip_while(|word| word.contains('='));
                let command: Vec<_> =
                    command.take_while(|word| word != ">" && word != "|").collect();
                if command.first().is_some_and(|program| program == "rushline") {
                    let parsed = rushline::cli::grammar().try_get_matches_from(command);
                    assert!(parsed.is_ok(), "{}: {line}\n{}", page.display(), parsed.unwrap_err());
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 50, "only {checked} commands were found");
}

#[test]
fn every_configuration_and_set_of_rules_shown_is_accepted() {
    let (site, mut checked) = (Site::new(), 0);
    for page in pages() {
        for block in blocks(&page).into_iter().filter(|block| block.language == "toml") {
            site.write("shown.toml", &block.text);
            let is_for_cargo = block.text.contains("[dependencies]");
            let config = rushline::config::Config::load(Some(&site.path("shown.toml")));
            if let (Err(error), false) = (config, is_for_cargo) {
                let rules = site.run(&["import", "rules", "shown.toml", "--dry-run"]);
                assert_eq!(rules.code, Some(0), "{}: {error:#}\n{}", page.display(), rules.err);
            }
            checked += 1;
        }
    }
    assert!(checked > 10, "only {checked} files were found");
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        kept.replace(|it: char| !it.is_alphanumeric() && it != '-' && it != '_', "")
    };
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let content = fs::read(&target).unwrap_or_else(|_| panic!("{page:?}: {link}"));
            let content = String::from_utf8_lossy(&content);
            let mut headings = content.lines().filter(|line| line.starts_with('#'));
            assert!(part.is_empty() || headings.any(|it| anchor(it) == part), "{page:?}: {link}");
        }
    }
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let site = Site::new();

    site.ok(&["man", "man1"]);

    assert!(site.ok(&["completions", "bash"]).contains("--skip-bad-rows"));
    let page = fs::read_to_string(site.path("man1/rushline-import-items.1")).unwrap();
    assert!(page.contains(r"\-\-skip\-bad\-rows"), "{page}");
}
