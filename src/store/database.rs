//! The file. docs/store.md has its format.

use crate::error::{Error, Result, input, require};
use crate::files::STORE_ID;
use crate::results::Winner;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Row, Transaction, TransactionBehavior, params};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const VERSION: i32 = 1;

/// A write takes milliseconds, so this covers a long queue of writers.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

const SCHEMA: &str = "CREATE TABLE winners (
    family TEXT NOT NULL,
    backend TEXT NOT NULL,
    arch TEXT NOT NULL,
    compute_units INTEGER NOT NULL,
    problem TEXT NOT NULL,
    winner TEXT NOT NULL,
    PRIMARY KEY (family, backend, arch, compute_units, problem)
) WITHOUT ROWID";

const KEY: &str = "family = ?1 AND backend = ?2 AND arch = ?3 AND compute_units = ?4 AND problem = ?5";

/// It keeps SQLite's rollback journal: at rest it is one file, which can be read where nothing can be written.
pub(super) struct Database {
    connection: Connection,
    path: PathBuf,
}

/// The entries, while no other process can change them.
pub(super) struct Entries<'a> {
    transaction: &'a Transaction<'a>,
    path: &'a Path,
}

enum Format {
    Blank,
    Current,
    Refused(String),
}

fn format_of(connection: &Connection) -> rusqlite::Result<Format> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    Ok(match connection.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (0, 0, 0) => Format::Blank,
        (STORE_ID, VERSION, _) => Format::Current,
        (STORE_ID, version, _) => Format::Refused(format!(
            "is a store of version {version}, and this hiptime reads {VERSION}; upgrade hiptime"
        )),
        _ => Format::Refused(NOT_A_STORE.into()),
    })
}

const NOT_A_STORE: &str = "is not a hiptime store, and is left as it is; name another file";

fn winner_in(row: &Row) -> rusqlite::Result<Winner> {
    let corrupt = |error: serde_json::Error| {
        rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, error.into())
    };
    serde_json::from_str(&row.get::<_, String>(0)?).map_err(corrupt)
}

fn key_of(winner: &Winner) -> (&str, &str, &str, u32, String) {
    let problem = BTreeMap::from_iter(winner.point.iter().map(|(name, value)| (name, value.canonical())));
    let (backend, arch, compute_units) = winner.device.model();
    (&winner.family, backend, arch, compute_units, serde_json::to_string(&problem).unwrap_or_default())
}

impl Entries<'_> {
    /// The entry that has the same key.
    pub fn in_place_of(&self, winner: &Winner) -> Result<Option<Winner>> {
        let query = format!("SELECT winner FROM winners WHERE {KEY}");
        let found = self.transaction.query_row(&query, key_of(winner), winner_in).optional();
        found.map_err(|error| failure(self.path, error))
    }

    pub fn put(&self, winner: &Winner) -> Result<()> {
        let (family, backend, arch, compute_units, problem) = key_of(winner);
        let row =
            params![family, backend, arch, compute_units, problem, serde_json::to_string(winner).unwrap_or_default()];
        self.execute("INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?)", row)
    }

    pub fn remove(&self, winner: &Winner) -> Result<()> {
        self.execute(&format!("DELETE FROM winners WHERE {KEY}"), key_of(winner))
    }

    fn execute(&self, statement: &str, values: impl rusqlite::Params) -> Result<()> {
        self.transaction.execute(statement, values).map(drop).map_err(|error| failure(self.path, error))
    }
}

impl Database {
    pub fn open(path: &Path, may_create: bool) -> Result<Self> {
        // SQLite gives some names a meaning, such as `:memory:`.
        let absolute = std::path::absolute(path).map_err(|error| Error::reading(path, error))?;
        // SQLite takes a file of one byte for an empty one.
        require!(!path.metadata().is_ok_and(|metadata| metadata.len() == 1), "{} {NOT_A_STORE}", path.display());
        let is_empty = path.metadata().is_ok_and(|metadata| metadata.len() == 0);
        require!(
            may_create || !is_empty,
            "the store {} is an empty file; the run or the copy that was to fill it may have failed",
            path.display()
        );
        // Even a reader may have to undo the half-done write of a process that was killed.
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, may_create);
        let connection = Connection::open_with_flags(absolute, flags)
            .and_then(|connection| connection.busy_timeout(LONGEST_WAIT).map(|()| connection))
            .map_err(|error| failure(path, error))?;
        let database = Database { connection, path: path.into() };
        if !database.is_blank(&database.connection)? {
            database.check_is_whole(may_create)?;
        }
        Ok(database)
    }

    /// SQLite reads the missing part of a last page as zeros, and finds other damage only in the pages that it reads.
    /// So a writer reads them all: what it added to a damaged store would be lost with it.
    fn check_is_whole(&self, will_write: bool) -> Result<()> {
        let failed = |error| failure(&self.path, error);
        let page_bytes: u32 = self.connection.query_row("PRAGMA page_size", [], |row| row.get(0)).map_err(failed)?;
        let bytes = self.path.metadata().map_err(|error| Error::reading(&self.path, error))?.len();
        if !bytes.is_multiple_of(page_bytes.into()) {
            return Err(damaged(&self.path, "it is cut short"));
        }
        if will_write {
            let found: String =
                self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)).map_err(failed)?;
            if found != "ok" {
                return Err(damaged(&self.path, found.lines().last().unwrap_or_default()));
            }
        }
        Ok(())
    }

    /// Refuses what is neither a store nor blank.
    fn is_blank(&self, connection: &Connection) -> Result<bool> {
        match format_of(connection).map_err(|error| failure(&self.path, error))? {
            Format::Refused(why) => Err(input!("{} {why}", self.path.display())),
            format => Ok(matches!(format, Format::Blank)),
        }
    }

    /// All, or those of one family, in the order of their keys.
    pub fn read(&self, family: Option<&str>) -> Result<Vec<Winner>> {
        if self.is_blank(&self.connection)? {
            return Ok(Vec::new());
        }
        let filter = if family.is_some() { "WHERE family = ?" } else { "" };
        let read = || {
            let mut query = self.connection.prepare(&format!("SELECT winner FROM winners {filter}"))?;
            query.query_map(rusqlite::params_from_iter(family), winner_in)?.collect::<rusqlite::Result<_>>()
        };
        read().map_err(|error| failure(&self.path, error))
    }

    /// Makes all of the changes, or none. They are on the disk when it returns.
    pub fn change<T>(&self, change: impl FnOnce(&Entries) -> Result<T>) -> Result<T> {
        let failed = |error| failure(&self.path, error);
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate).map_err(failed)?;
        if self.is_blank(&transaction)? {
            let start = format!("PRAGMA application_id = {STORE_ID}; PRAGMA user_version = {VERSION}; {SCHEMA}");
            transaction.execute_batch(&start).map_err(failed)?;
        }
        let value = change(&Entries { transaction: &transaction, path: &self.path })?;
        transaction.commit().map(|()| value).map_err(failed)
    }
}

fn damaged(path: &Path, how: impl std::fmt::Display) -> Error {
    input!("the store {} is damaged ({how}); restore it from a copy, or tune again", path.display())
}

fn failure(path: &Path, error: rusqlite::Error) -> Error {
    let message = format!("cannot use the store {}: {error}", path.display());
    let is_garbled =
        matches!(error, rusqlite::Error::InvalidColumnType(..) | rusqlite::Error::FromSqlConversionFailure(..));
    match error.sqlite_error_code() {
        code if is_garbled || code == Some(ErrorCode::DatabaseCorrupt) => damaged(path, error),
        _ if error
            .sqlite_error()
            .is_some_and(|error| error.extended_code.get() == rusqlite::ffi::SQLITE_READONLY_ROLLBACK) =>
        {
            input!(
                "a process was killed while it wrote to the store {}; open it once as a user who may write there, which undoes that write",
                path.display()
            )
        }
        Some(ErrorCode::NotADatabase) => input!("{} {NOT_A_STORE}", path.display()),
        Some(ErrorCode::DiskFull | ErrorCode::DatabaseBusy | ErrorCode::SystemIoFailure) => Error::Machine(message),
        _ => Error::Input(message),
    }
}
