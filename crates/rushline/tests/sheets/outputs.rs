//! Commands that write a file replace their own earlier output, and never a store or a backup.

use std::{
    fs,
    io::{Cursor, Write},
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::json;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{Site, mentions};

const WRITERS: [&[&str]; 2] = [
    &["rehearse", "--people", "1", "--over", "10ms", "--report"],
    &["export", "items", "--output"],
];

fn site() -> Site {
    let site = Site::new();
    site.import("items", "id,capacity\na,5\n", &[]);
    site
}

impl Site {
    fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.path(name)).ok()
    }

    #[track_caller]
    fn keeps(&self, name: &str, why: &str) {
        let before = self.read(name);
        for command in WRITERS {
            mentions(&self.fails(&[command, &[name]].concat()), &[name, why]);
            assert!(self.read(name) == before, "{command:?} changed {name}");
        }
    }
}

#[test]
fn a_store_or_a_backup_is_kept_by_whatever_name_leads_to_it() {
    let site = site();
    site.ok(&["backup", "monday.csv"]);
    symlink("monday.csv", site.path("latest.csv")).unwrap();
    symlink(".", site.path("here")).unwrap();
    for name in ["rushline.db", "monday.csv", "latest.csv", "here/rushline.db"] {
        site.keeps(name, "a store or a backup");
    }
}

#[test]
fn the_files_beside_a_store_are_kept_even_before_they_exist() {
    let site = site();
    site.ok(&["backup", "monday.db"]);
    symlink("rushline.db-journal", site.path("dangling.csv")).unwrap();
    for name in ["rushline.db-journal", "monday.db-wal", "dangling.csv"] {
        site.keeps(name, "part of the store");
    }

    let _served = site.serve();
    site.import("items", "id\nb\n", &[]);
    let files = fs::read_dir(site.path("")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let beside: Vec<_> = names.filter(|name| name.starts_with("rushline.db-")).collect();
    assert!(beside.len() >= 3, "{beside:?}");
    for name in &beside {
        mentions(&site.fails(&[WRITERS[1], &[name]].concat()), &["part of the store"]);
    }
    assert_eq!(site.column("items", "id"), json!(["a", "b"]));
}

#[test]
fn a_backup_is_kept_when_it_is_packed_dumped_or_damaged() {
    let site = site();
    site.ok(&["backup", "monday.db"]);
    let backup = site.read("monday.db").unwrap();
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("monday.db", SimpleFileOptions::default()).unwrap();
    archive.write_all(&backup).unwrap();
    for (name, content) in [
        ("monday.zip", &archive.finish().unwrap().into_inner()[..]),
        ("monday.db.gz", b"\x1f\x8b\x08\0"),
        ("monday.dump", b"PGDMP\x01\x0e\0"),
        ("monday.sql", b"--\n-- PostgreSQL database dump\n--\n"),
        ("damaged.db", &backup[1..]),
    ] {
        site.write(name, content);
        site.keeps(name, "may be a backup");
    }
}

#[test]
fn man_and_init_leave_a_store_that_has_the_name_of_their_file() {
    let site = site();
    symlink("rushline.db", site.path("rushline.1")).unwrap();
    symlink("rushline.db", site.path("items.csv")).unwrap();
    mentions(&site.fails(&["man", "."]), &["a store or a backup"]);
    mentions(&site.ok(&["init"]), &["left items.csv as it is"]);
    assert_eq!(site.column("items", "id"), json!(["a"]));

    for _ in 0..2 {
        site.ok(&["man", "pages"]);
    }
    assert!(site.read("pages/rushline-import-items.1").is_some());
}

#[test]
fn a_nightly_export_replaces_the_last_one_and_follows_a_link() {
    let site = site();
    symlink("shared.csv", site.path("link.csv")).unwrap();
    site.write("made-by-mktemp", "");
    let names = ["a.csv", "a.xlsx", "a.jsonl", "rushline.db-a.csv", "made-by-mktemp", "link.csv"];
    for (night, id) in [(2, "b"), (3, "c")] {
        site.import("items", format!("id\n{id}\n"), &[]);
        for name in names {
            site.ok(&["export", "items", "--output", name]);
            mentions(&site.ok(&["import", "items", name]), &[&format!("{night} unchanged")]);
            assert_eq!(fs::metadata(site.path(name)).unwrap().permissions().mode() & 0o77, 0);
        }
        site.ok(&[WRITERS[0], &["report.html"]].concat());
    }
    assert!(site.path("link.csv").is_symlink());
    mentions(&site.ok(&["export", "items", "--output", "/dev/stdout"]), &["id,title"]);
}

#[test]
fn an_export_that_fails_half_way_leaves_the_last_one_and_nothing_else() {
    let site = site();
    site.ok(&["export", "journal", "--output", "journal.xlsx"]);
    // Each cell is allowed, but the entry that holds both is too long for a workbook's cell.
    let long = "x".repeat(20_000);
    site.import("items", format!("id,title,notes\nb,{long},{long}\n"), &["--keep", "notes"]);
    let state = || (site.read("journal.xlsx"), fs::read_dir(site.path("")).unwrap().count());
    let before = state();

    mentions(&site.fails(&["export", "journal", "--output", "journal.xlsx"]), &["does not fit"]);

    assert!(state() == before);
}

#[test]
fn an_export_does_not_replace_the_configuration() {
    let site = Site::new();
    site.key("viewer");
    assert!(site.fails(&["export", "seats", "--output", "rushline.toml"]).contains("settings"));
}
