//! What the application's libraries registered with the runtime, which it tells no profiler.

use crate::system::{malloc, text};
use core::ffi::c_char;
use core::sync::atomic::{AtomicPtr, Ordering::SeqCst};

#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    Binary(usize),
    Function(usize),
    Variable { address: usize, name: *const c_char },
}

struct Entry {
    earlier: *mut Entry,
    handle: usize,
    /// The runtime's own functions for registering a function and a variable.
    reals: [usize; 2],
    item: Item,
}

/// The latest comes first, so a library that is loaded where another was hides it.
static LATEST: AtomicPtr<Entry> = AtomicPtr::new(core::ptr::null_mut());

/// What was the latest when hiptime was last told.
static TOLD: AtomicPtr<Entry> = AtomicPtr::new(core::ptr::null_mut());

/// Calls `tell` if anything was registered since it last returned. Threads that come meanwhile call it too.
pub fn if_grown(tell: impl FnOnce()) {
    let latest = LATEST.load(SeqCst);
    if TOLD.load(SeqCst) != latest {
        tell();
        TOLD.store(latest, SeqCst);
    }
}

pub fn forget_after_fork() {
    TOLD.store(core::ptr::null_mut(), SeqCst);
}

pub fn add(handle: usize, reals: [usize; 2], item: Item) {
    let entry = malloc(size_of::<Entry>()).cast::<Entry>();
    while !entry.is_null() {
        let earlier = LATEST.load(SeqCst);
        // SAFETY: no one else has it yet.
        unsafe { entry.write(Entry { earlier, handle, reals, item }) };
        if LATEST.compare_exchange(earlier, entry, SeqCst, SeqCst).is_ok() {
            break;
        }
    }
}

/// Those of one fat binary, from the latest back to its own entry.
fn items_of(handle: usize) -> impl Iterator<Item = Item> {
    let mut has_ended = false;
    let own = entries().filter(move |entry| entry.handle == handle).map(|entry| entry.item);
    own.take_while(move |item| !core::mem::replace(&mut has_ended, matches!(item, Item::Binary(_))))
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    // SAFETY: entries are never changed or freed.
    core::iter::successors(unsafe { LATEST.load(SeqCst).as_ref() }, |entry| unsafe { entry.earlier.as_ref() })
}

pub fn binary(handle: usize) -> Option<usize> {
    items_of(handle).find_map(|item| if let Item::Binary(image) = item { Some(image) } else { None })
}

pub fn reals_of(handle: usize) -> Option<[usize; 2]> {
    entries().find(|entry| entry.handle == handle).map(|entry| entry.reals)
}

pub fn handle_of(function: usize) -> Option<usize> {
    entries().find(|entry| entry.item == Item::Function(function)).map(|entry| entry.handle)
}

/// The fat binary's library must still be loaded.
pub unsafe fn variable(handle: usize, wanted: &[u8]) -> Option<usize> {
    items_of(handle).find_map(|item| match item {
        Item::Variable { address, name } if unsafe { text(name) } == wanted => Some(address),
        _ => None,
    })
}
