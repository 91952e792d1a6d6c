//! The file. docs/store.md has its format.

use crate::error::{Error, Result, input, require};
use crate::results::Winner;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, Transaction, TransactionBehavior, params};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// "hipt".
const APPLICATION_ID: i32 = 0x6869_7074;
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
pub(super) struct Entries<'a>(&'a Transaction<'a>);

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
        (APPLICATION_ID, VERSION, _) => Format::Current,
        (APPLICATION_ID, version, _) => Format::Refused(format!(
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
    pub fn rival_of(&self, winner: &Winner) -> rusqlite::Result<Option<Winner>> {
        let mut query = self.0.prepare(&format!("SELECT winner FROM winners WHERE {KEY}"))?;
        query.query_map(key_of(winner), winner_in)?.next().transpose()
    }

    pub fn put(&self, winner: &Winner) -> rusqlite::Result<()> {
        let (family, backend, arch, compute_units, problem) = key_of(winner);
        let row =
            params![family, backend, arch, compute_units, problem, serde_json::to_string(winner).unwrap_or_default()];
        self.0.execute("INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?)", row).map(drop)
    }

    pub fn remove(&self, winner: &Winner) -> rusqlite::Result<()> {
        self.0.execute(&format!("DELETE FROM winners WHERE {KEY}"), key_of(winner)).map(drop)
    }
}

impl Database {
    pub fn open(path: &Path, may_create: bool) -> Result<Self> {
        // SQLite gives some names a meaning, such as `:memory:`.
        let absolute = std::path::absolute(path).map_err(|error| Error::reading(path, error))?;
        // SQLite takes a file of one byte for an empty one.
        require!(!path.metadata().is_ok_and(|metadata| metadata.len() == 1), "{} {NOT_A_STORE}", path.display());
        // Even a reader may have to undo the half-done write of a process that was killed.
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, may_create);
        let connection = Connection::open_with_flags(absolute, flags)
            .and_then(|connection| connection.busy_timeout(LONGEST_WAIT).map(|()| connection))
            .map_err(|error| failure(path, error))?;
        let database = Database { connection, path: path.into() };
        database.is_blank(&database.connection)?;
        Ok(database)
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
    pub fn change<T>(&self, change: impl FnOnce(&Entries) -> rusqlite::Result<T>) -> Result<T> {
        let failed = |error| failure(&self.path, error);
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate).map_err(failed)?;
        if self.is_blank(&transaction)? {
            let start = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; {SCHEMA}");
            transaction.execute_batch(&start).map_err(failed)?;
        }
        let value = change(&Entries(&transaction)).map_err(failed)?;
        transaction.commit().map(|()| value).map_err(failed)
    }
}

fn failure(path: &Path, error: rusqlite::Error) -> Error {
    let message = format!("cannot use the store {}: {error}", path.display());
    let is_garbled =
        matches!(error, rusqlite::Error::InvalidColumnType(..) | rusqlite::Error::FromSqlConversionFailure(..));
    match error.sqlite_error_code() {
        code if is_garbled || code == Some(ErrorCode::DatabaseCorrupt) => {
            input!("the store {} is damaged ({error}); restore it from a copy, or tune again", path.display())
        }
        Some(ErrorCode::NotADatabase) => input!("{} {NOT_A_STORE}", path.display()),
        Some(ErrorCode::DiskFull | ErrorCode::DatabaseBusy | ErrorCode::SystemIoFailure) => Error::Machine(message),
        _ => Error::Input(message),
    }
}
