//! Where a store is: the `store` setting.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use rushline_ledger::Ledger;
use serde::Deserialize;

use super::{
    HeadFile, IfAbsent, Loss, Machine, Postgres, PostgresUrl, Purpose, Sqlite, Store, StoreError,
};

/// Neither `Display` nor `Debug` shows a password.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Location {
    File(PathBuf),
    Postgres(PostgresUrl),
}

impl Location {
    /// A file that has lost entries is refused. A server that has is not: after a failover, its
    /// running nodes report the loss and carry on, and so does one that starts.
    pub fn open(&self, if_absent: IfAbsent) -> Result<Arc<dyn Store>, StoreError> {
        Ok(match self {
            Self::File(path) => Arc::new(Sqlite::open(path, if_absent)?),
            Self::Postgres(url) => Arc::new(Postgres::open(url, if_absent)?),
        })
    }

    /// What the ledger's journal has lost since a process here last wrote to it.
    pub fn loss(&self) -> Result<Option<Loss>, StoreError> {
        let head = self.head_file().map(|file| file.read(Ledger::JOURNAL));
        let Some(head) = head.filter(|head| head.seq > 0) else { return Ok(None) };
        match self.open(IfAbsent::Fail) {
            Ok(store) => Loss::find::<Ledger>(&*store, Purpose::Side, head),
            Err(StoreError::Lost(loss)) => Ok(Some(loss)),
            Err(StoreError::Absent) => Ok(Loss::of_everything(head)),
            Err(error) => Err(error),
        }
    }

    /// Takes the journals as they are from now on.
    pub fn accept_loss(&self) -> Result<(), StoreError> {
        Ok(self.head_file().map_or(Ok(()), |file| file.clear())?)
    }

    fn head_file(&self) -> Option<HeadFile> {
        match self {
            Self::File(path) => Some(Sqlite::head_file_of(path)),
            Self::Postgres(url) => url.head_file(),
        }
    }

    pub fn relative_to(self, folder: &Path) -> Self {
        match self {
            Self::File(path) => Self::File(folder.join(path)),
            Self::Postgres(url) => Self::Postgres(url.relative_to(folder)),
        }
    }

    /// The words that go before a [`StoreError`].
    pub fn unusable(&self) -> String {
        format!("cannot use the store {self}")
    }
}

impl TryFrom<String> for Location {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // A secret from a file often ends in a line break.
        if let Some((scheme, rest)) = text.trim().split_once("://")
            && ["postgres", "postgresql"].contains(&&*scheme.to_lowercase())
        {
            return PostgresUrl::parse(rest, |name| std::env::var(name).ok()).map(Self::Postgres);
        }
        if text.trim().is_empty() || is_meant_for_a_server(&text) {
            return Err("the store is the path of a file, or a URL such as \
                        postgres://user@host:5432/database?sslmode=verify-full"
                .into());
        }
        Ok(Self::File(text.into()))
    }
}

/// Taken for a file, any of these would give each node a store of its own, named after a password:
/// `jdbc:postgresql://db`, `host=db dbname=x`, `postgres:/db`, `user:password@db/x`, `db:5432/x`,
/// and a variable that nothing expanded.
fn is_meant_for_a_server(text: &str) -> bool {
    let first_name = text.split('/').next().unwrap_or(text);
    text.contains("://") || first_name.contains(['=', ':', '@', '$'])
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(out),
            Self::Postgres(url) => url.fmt(out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Location;

    #[test]
    fn what_is_meant_for_a_server_is_never_taken_for_a_file() {
        for text in [
            "host=db user=app password=S3cr",
            "host = /run/postgresql dbname = reg",
            "Server=db;Password=S3cr",
            "jdbc:postgresql://db/reg?password=S3cr",
            "postgres:/app:S3cr@db/reg",
            "app:S3cr@db/reg",
            "db:5432/reg",
            "${DATABASE_URL}",
            " ",
        ] {
            let error = Location::try_from(text.to_owned()).unwrap_err();
            assert!(error.contains("postgres://") && !error.contains("S3cr"), "{text}: {error}");
        }
    }

    #[test]
    fn files_and_urls_are_told_apart() {
        for text in ["rushline.db", "/srv/a=b/c:d.db", "./host=db"] {
            assert_eq!(Location::try_from(text.to_owned()), Ok(Location::File(text.into())));
        }
        for text in ["postgres://db/reg", "postgresql://db/reg\n", "POSTGRES://db/reg"] {
            assert!(matches!(Location::try_from(text.to_owned()), Ok(Location::Postgres(_))));
        }
    }
}
