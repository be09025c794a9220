use std::{
    fs::File,
    io::{ErrorKind, Write},
    path::Path,
};

use anyhow::Context as _;

use super::{Context, context::say};

const SAMPLES: [(&str, &str); 5] = [
    ("rules.toml", include_str!("samples/rules.toml")),
    ("items.csv", include_str!("samples/items.csv")),
    ("courses.csv", include_str!("samples/courses.csv")),
    ("people.csv", include_str!("samples/people.csv")),
    ("seats.csv", include_str!("samples/seats.csv")),
];

/// Writes the samples beside the configuration. A file that exists is never touched.
pub fn run(context: &Context) -> anyhow::Result<()> {
    let config = context.config_file.as_deref().unwrap_or(Path::new("rushline.toml"));
    write_new(config, include_str!("samples/rushline.toml"))?;
    let paths = SAMPLES.map(|(name, _)| config.with_file_name(name));
    for (path, (_, text)) in paths.iter().zip(SAMPLES) {
        write_new(path, text)?;
    }

    let option = context.config_file.as_ref().map(|path| format!(" --config {}", path.display()));
    let option = option.unwrap_or_default();
    say!("\nEdit them, or try them as they are:")?;
    for path in &paths {
        let kind = path.file_stem().unwrap_or_default().display();
        say!("  rushline import {kind} {}{option}", path.display())?;
    }
    Ok(say!("  rushline serve{option}")?)
}

fn write_new(path: &Path, text: &str) -> anyhow::Result<()> {
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Ok(()) => Ok(say!("wrote {}", path.display())?),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Ok(say!("left {} as it is", path.display())?)
        }
        Err(error) => Err(error).with_context(|| format!("cannot write {}", path.display())),
    }
}
