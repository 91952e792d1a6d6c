//! The commands that read and merge stores.

use super::exit::DONE;
use super::grammar::{LookupArgs, Overrides};
use super::output::print;
use super::terminal::{ProgressDisplay, tell};
use crate::error::require;
use crate::render::{self, printable, wrapped};
use crate::results::settings_text;
use crate::text::{count, list};
use crate::{Context, Device, DeviceInfo, Params, ProgramFile, Report, SearchSpace, Store, Winner, Winners};
use anyhow::Result;
use indexmap::IndexSet;
use std::cell::RefCell;
use std::path::{Path, PathBuf};

pub(super) fn lookup(arguments: &LookupArgs) -> Result<u8> {
    let store = Store::open(&arguments.store)?;
    let file = arguments.file.as_ref().map(|path| arguments.overrides.open(path)).transpose()?;
    let space = file.map(|file| problem_in(&file, &arguments.overrides)).transpose()?;
    let text = match &space {
        Some(space) if !arguments.all => {
            let winner = match &arguments.arch {
                Some(arch) => winner_in(&store, space, store.winners_for_arch(space, arch)?, arch)?,
                None => StoredWinners::on(store, arguments.device.unwrap_or_default())?.winner(space)?,
            };
            match (arguments.json, arguments.csv) {
                (true, _) => serde_json::to_string_pretty(&winner)?,
                (_, true) => render::winners_csv(&[winner])?,
                _ => wrapped(&render::winner(&winner), std::io::stdout()),
            }
        }
        _ => {
            let mut entries = space.map_or_else(|| store.entries(), |space| store.entries_of(&space))?;
            if let Some(device) = arguments.device.map(Context::open).transpose()? {
                entries.retain(|entry| entry.device.may_be_same_model(device.info()));
            }
            entries.retain(|entry| arguments.arch.as_ref().is_none_or(|arch| entry.device.has_arch(arch)));
            let sizes = |entry: &Winner| Vec::from_iter(entry.point.values().map(|value| value.as_whole()));
            entries.sort_by_cached_key(|entry| {
                (entry.program.clone(), entry.family.clone(), entry.device.arch.clone(), sizes(entry))
            });
            match (arguments.json, arguments.csv) {
                (true, _) => format!("{:#}", serde_json::json!({"entries": entries})),
                (_, true) => render::winners_csv(&entries)?,
                _ => printable(&render::winners(&entries)),
            }
        }
    };
    print(&text).map(|()| DONE)
}

/// A store's winners on one device.
pub(super) struct StoredWinners {
    store: Store,
    device: DeviceInfo,
    /// Each problem that a winner was set at, with its params and its program's name.
    in_use: RefCell<Vec<(SearchSpace, Params, String)>>,
}

impl StoredWinners {
    pub fn open(path: &Path, device: Device) -> crate::Result<Self> {
        Self::on(Store::open(path)?, device)
    }

    fn on(store: Store, device: Device) -> crate::Result<Self> {
        Ok(StoredWinners { store, device: Context::open(device)?.info().clone(), in_use: RefCell::default() })
    }

    fn winner(&self, space: &SearchSpace) -> crate::Result<Winner> {
        winner_in(&self.store, space, self.store.winners(space, &self.device)?, &render::model(&self.device))
    }

    /// The file with its tuned params set.
    pub fn set_in(&self, file: ProgramFile, overrides: &Overrides, tells: bool) -> crate::Result<ProgramFile> {
        let space = problem_in(&file, overrides)?;
        let winner = self.winner(&space)?;
        if tells {
            tell(printable(&render::winner(&winner).replace('\n', ": ")));
        }
        let file = file.at(&winner.params)?;
        self.in_use.borrow_mut().push((space, winner.params, file.unchecked_program()?.name));
        Ok(file)
    }

    /// Has the store remember the winners that failed in `report`. Running needs no right to write.
    pub fn remember_failures(&self, report: &Report) {
        let add = |(space, params, name): &(_, _, String)| self.store.add_failure(space, params, name, report);
        if let Err(error) = self.in_use.borrow().iter().try_for_each(add) {
            tell(format_args!("the store still has the winner that failed: {error}"));
        }
    }
}

pub(super) fn merge(path: &Path, others: &[PathBuf]) -> Result<u8> {
    let opened = others.iter().map(Store::open).collect::<crate::Result<Vec<_>>>()?;
    // A signal that ended the process would leave a half-done write, which only a writer can undo.
    let progress = ProgressDisplay::start();
    let store = Store::create(path)?;
    for (other, name) in opened.iter().zip(others) {
        let taken = store.merge_until_stopped(other, &progress.control)?;
        print(&printable(&format!("{}: took {}", name.display(), count(taken, "winner"))))?;
    }
    Ok(DONE)
}

fn problem_in(file: &ProgramFile, overrides: &Overrides) -> crate::Result<SearchSpace> {
    let space = file.search_space()?;
    for (name, _) in &overrides.params {
        require!(!space.grid.is_tuned(name), "`{name}` is tuned, and the store gives its value; leave out -D {name}");
    }
    Ok(space)
}

fn winner_in(store: &Store, space: &SearchSpace, winners: Winners, place: &str) -> crate::Result<Winner> {
    if let Some(winner) = winners.lookup(&Params::new())? {
        return Ok((*winner).clone());
    }
    let elsewhere = IndexSet::<_>::from_iter(store.entries_of(space)?.iter().map(|entry| render::model(&entry.device)));
    let problem = space.grid.problem();
    let mut stored_names = winners.entries().iter().flat_map(|entry| entry.point.keys());
    let cause = if let Some(name) = stored_names.find(|name| !problem.contains_key(*name)) {
        format!("it was tuned with -D {name}=…, so give that here too")
    } else if !winners.entries().is_empty() {
        format!(
            "none of its winners on {place} suits {}, by `restrict`, by a param that is not a number or is far off, or because it failed there",
            settings_text(&problem)
        )
    } else if !elsewhere.is_empty() {
        format!("it has none on {place}, only on {}", list(elsewhere))
    } else if store.entries()?.iter().any(|entry| entry.program == space.name) {
        "since it was tuned, the code or the space has been edited, or a source or a header has gone missing".into()
    } else {
        "it has not been tuned with --store, or no candidate is left that has not failed".into()
    };
    // It is the work that failed, and not the input.
    Err(crate::Error::Device(format!("the store has no winner for {}: {cause}", space.name)))
}
