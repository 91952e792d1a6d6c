//! The runtime's records of each kernel's begin and end.

use crate::error::{Error, Result, require};
use crate::lock;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::ThreadId;

/// The most records that may wait to be read: 160 MB.
pub const MOST_RECORDS: usize = 4_000_000;
/// What the runtime's own work is called.
pub(super) const COPY: &str = "(copy)";
pub(super) const FILL: &str = "(fill)";

/// A kernel, a copy or a fill that has run.
#[derive(Clone, Debug)]
pub struct Record {
    /// Not demangled.
    pub name: Arc<str>,
    /// In the runtime's own numbering, which may not be that of its API.
    pub device: u32,
    pub begin_ns: u64,
    pub end_ns: u64,
}

impl Record {
    /// A begin may be stamped when the packet is read, while what it waits for is still queued before it.
    pub fn begin_no_earlier_than(&mut self, earliest_ns: u64) {
        self.begin_ns = self.begin_ns.max(earliest_ns).min(self.end_ns);
    }

    pub fn nanos(&self) -> u64 {
        self.end_ns - self.begin_ns
    }
}

/// Where a runtime leaves its records, from any thread.
pub struct Sink {
    is_open: AtomicBool,
    contents: Mutex<Contents>,
    is_free: Condvar,
}

struct Contents {
    reader: Option<ThreadId>,
    records: Vec<Record>,
    names: BTreeSet<Arc<str>>,
}

impl Sink {
    pub(super) const fn new() -> Self {
        let contents = Contents { reader: None, records: Vec::new(), names: BTreeSet::new() };
        Sink { is_open: AtomicBool::new(false), contents: Mutex::new(contents), is_free: Condvar::new() }
    }

    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(SeqCst)
    }

    pub(super) fn add(&self, name: &str, device: u32, [begin_ns, end_ns]: [u64; 2]) {
        let mut contents = lock(&self.contents);
        if contents.reader.is_some() && contents.records.len() <= MOST_RECORDS {
            let name = contents.names.get(name).cloned().unwrap_or_else(|| {
                let name = Arc::<str>::from(name);
                contents.names.insert(name.clone());
                name
            });
            contents.records.push(Record { name, device, begin_ns, end_ns });
        }
    }

    /// A runtime has one hook for all of its devices, so threads take turns.
    pub(super) fn open(&self, reader: ThreadId) -> Result<()> {
        let contents = lock(&self.contents);
        require!(contents.reader != Some(reader), "a call that is being timed on the dispatch clock cannot use it too");
        let free = self.is_free.wait_while(contents, |contents| contents.reader.is_some());
        free.unwrap_or_else(PoisonError::into_inner).reader = Some(reader);
        self.is_open.store(true, SeqCst);
        Ok(())
    }

    pub(super) fn move_into(&self, records: &mut Vec<Record>) {
        records.append(&mut lock(&self.contents).records);
    }

    pub(super) fn close(&self) {
        self.is_open.store(false, SeqCst);
        *lock(&self.contents) = Contents { reader: None, records: Vec::new(), names: BTreeSet::new() };
        self.is_free.notify_one();
    }
}

pub fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!("the dispatch clock cannot be used: {cause}"))
}
