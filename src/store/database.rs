//! The file. docs/reference/store.md has its format.

use crate::error::{Error, Result, input, require};
use crate::files::STORE_ID;
use crate::results::{Param, Params, Status, Winner};
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, Transaction, TransactionBehavior, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const VERSION: i32 = 2;

/// A write takes milliseconds, so this covers a long queue of writers.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The columns only find the entries that may be for one problem on one device. Their JSON says the rest.
const SCHEMA: &str = "CREATE TABLE winners (
    family TEXT NOT NULL,
    backend TEXT NOT NULL,
    arch TEXT NOT NULL,
    compute_units INTEGER NOT NULL,
    problem TEXT NOT NULL,
    winner TEXT NOT NULL
);
CREATE INDEX winners_by_key ON winners (family, backend, arch, compute_units, problem);
CREATE TABLE failures (
    family TEXT NOT NULL,
    backend TEXT NOT NULL,
    arch TEXT NOT NULL,
    compute_units INTEGER NOT NULL,
    problem TEXT NOT NULL,
    failure TEXT NOT NULL
);
CREATE INDEX failures_by_key ON failures (family, backend, arch, compute_units, problem);";

const KEY: &str = "family = ?1 AND backend = ?2 AND arch = ?3 AND compute_units = ?4 AND problem = ?5";

/// A row of one of the tables.
pub(super) trait Entry: Serialize + DeserializeOwned {
    const TABLE: &str;
    const COLUMN: &str;
    /// The first format that has the table.
    const SINCE: i32;

    /// What says where it belongs.
    fn candidate(&self) -> &Winner;
}

/// A candidate that cannot win at a problem.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Failed {
    pub status: Status,
    /// As it would have been kept, with no time.
    pub candidate: Winner,
}

impl Failed {
    /// Whether it is of that winner's params, and by as good a check. Where either was found is left to the caller.
    pub fn rules_out(&self, winner: &Winner) -> bool {
        let is_trusted = self.status != Status::Wrong || self.candidate.trust() >= winner.trust();
        is_trusted && has_all(&self.candidate.params, &winner.params)
    }
}

impl Entry for Winner {
    const TABLE: &str = "winners";
    const COLUMN: &str = "winner";
    const SINCE: i32 = 1;

    fn candidate(&self) -> &Winner {
        self
    }
}

impl Entry for Failed {
    const TABLE: &str = "failures";
    const COLUMN: &str = "failure";
    const SINCE: i32 = 2;

    fn candidate(&self) -> &Winner {
        &self.candidate
    }
}

/// The same for any order and spelling.
pub(super) fn spelt(params: &Params) -> BTreeMap<String, Param> {
    params.iter().map(|(name, value)| (name.clone(), value.canonical())).collect()
}

/// Whether `params` has each of `wanted`, however it is spelt.
pub(super) fn has_all(params: &Params, wanted: &Params) -> bool {
    wanted.iter().all(|(name, value)| params.get(name).is_some_and(|own| own.canonical() == value.canonical()))
}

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
    /// It is 0 for a blank file.
    Version(i32),
    Refused(String),
}

fn format_of(connection: &Connection) -> rusqlite::Result<Format> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    Ok(match connection.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (0, 0, 0) => Format::Version(0),
        (STORE_ID, version @ 1..=VERSION, _) => Format::Version(version),
        (STORE_ID, version, _) => Format::Refused(format!(
            "is a store of version {version}, and this hiptime reads {VERSION}; upgrade hiptime"
        )),
        _ => Format::Refused(NOT_A_STORE.into()),
    })
}

const NOT_A_STORE: &str = "is not a hiptime store, and is left as it is; name another file";

fn entry_in<E: Entry>(row: &Row) -> rusqlite::Result<E> {
    let corrupt = |error: serde_json::Error| {
        rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, error.into())
    };
    serde_json::from_str(&row.get::<_, String>(0)?).map_err(corrupt)
}

fn key_of(winner: &Winner) -> (&str, &str, &str, u32, String) {
    let problem = spelt(&winner.point);
    let (backend, arch, compute_units) = winner.device.model();
    (&winner.family, backend, arch, compute_units, serde_json::to_string(&problem).unwrap_or_default())
}

impl Entries<'_> {
    /// The entries of the same code, problem and model of device, each with its row's number.
    pub fn beside<E: Entry>(&self, candidate: &Winner) -> Result<Vec<(i64, E)>> {
        let read = || {
            let query = format!("SELECT {}, rowid FROM {} WHERE {KEY}", E::COLUMN, E::TABLE);
            let mut query = self.transaction.prepare(&query)?;
            let rows = query.query_map(key_of(candidate), |row| Ok((row.get(1)?, entry_in::<E>(row)?)))?;
            rows.collect::<rusqlite::Result<Vec<_>>>()
        };
        let mut found = read().map_err(|error| failure(self.path, error))?;
        found.retain(|(_, entry)| {
            let other = entry.candidate();
            other.device.may_be_same_model(&candidate.device) && other.may_have_details(&candidate.details)
        });
        Ok(found)
    }

    pub fn put<E: Entry>(&self, entry: &E) -> Result<()> {
        let (family, backend, arch, compute_units, problem) = key_of(entry.candidate());
        let json = serde_json::to_string(entry).unwrap_or_default();
        let row = params![family, backend, arch, compute_units, problem, json];
        self.execute(&format!("INSERT INTO {} VALUES (?, ?, ?, ?, ?, ?)", E::TABLE), row)
    }

    pub fn remove<E: Entry>(&self, row: i64) -> Result<()> {
        self.execute(&format!("DELETE FROM {} WHERE rowid = ?", E::TABLE), [row])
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
        if database.version(&database.connection)? > 0 {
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

    /// Refuses what is neither a store nor blank. A blank one has the version 0.
    fn version(&self, connection: &Connection) -> Result<i32> {
        match format_of(connection).map_err(|error| failure(&self.path, error))? {
            Format::Refused(why) => Err(input!("{} {why}", self.path.display())),
            Format::Version(version) => Ok(version),
        }
    }

    /// All, or those of one family, in the order of their keys.
    pub fn read<E: Entry>(&self, family: Option<&str>) -> Result<Vec<E>> {
        if self.version(&self.connection)? < E::SINCE {
            return Ok(Vec::new());
        }
        let filter = if family.is_some() { "WHERE family = ?" } else { "" };
        let read = || {
            let order = "family, backend, arch, compute_units, problem";
            let mut query = self.connection.prepare(&format!(
                "SELECT {} FROM {} {filter} ORDER BY {order}",
                E::COLUMN,
                E::TABLE
            ))?;
            query.query_map(rusqlite::params_from_iter(family), entry_in)?.collect::<rusqlite::Result<_>>()
        };
        read().map_err(|error| failure(&self.path, error))
    }

    /// Makes all of the changes, or none. They are on the disk when it returns.
    pub fn change<T>(&self, change: impl FnOnce(&Entries) -> Result<T>) -> Result<T> {
        let failed = |error| failure(&self.path, error);
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate).map_err(failed)?;
        let marks = format!("PRAGMA application_id = {STORE_ID}; PRAGMA user_version = {VERSION};");
        let upgrade = match self.version(&transaction)? {
            0 => format!("{marks} {SCHEMA}"),
            1 => format!(
                "{marks} ALTER TABLE winners RENAME TO older; {SCHEMA} INSERT INTO winners SELECT * FROM older; DROP TABLE older;"
            ),
            _ => String::new(),
        };
        transaction.execute_batch(&upgrade).map_err(failed)?;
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
