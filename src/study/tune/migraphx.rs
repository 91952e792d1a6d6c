//! Tunes the candidates that MIGraphX has dumped into a folder, problem by problem.

use super::TuneOptions;
use super::builders::BuiltCandidates;
use super::problem_cache::{Entry, ProblemCache};
use super::problems::over_problems;
use super::tuner::run;
use crate::error::{Error, Result, input, require};
use crate::isolate::Site;
use crate::results::{Params, Report, Status};
use crate::workload::mxr::{comment_in, is_compiled_program};
use crate::workload::{Program, SearchSpace, Sweep};
use indexmap::IndexMap;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const PROBLEM: &str = "problem";
const CANDIDATE: &str = "candidate";

/// Races the .mxr files of a folder that `MIGRAPHX_GPU_DUMP_BENCHMARK_MXR` filled.
///
/// The candidates of each problem are checked against each other, and [`Report::winners`] has each problem's winner.
/// [`TuneOptions::export_migraphx`] adds those to a problem cache.
pub fn tune_folder(site: impl Into<Site>, folder: impl AsRef<Path>, options: &TuneOptions) -> Result<Report> {
    require!(
        !options.needs_problems(),
        "a folder of candidates has its own problems; leave out the sweep and the store"
    );
    require!(options.compile_only.is_none(), "the candidates in a folder are compiled already");
    let cache =
        options.export_migraphx.as_deref().map(|path| ProblemCache::open(path, options.migraphx_format)).transpose()?;
    let dump = Dump::read(folder.as_ref())?;
    let site = site.into();
    let sweep = Sweep::default().axis(PROBLEM, dump.problems.keys().map(String::as_str))?;
    let options = &TuneOptions { sweep, export_migraphx: None, migraphx_format: None, ..options.clone() };
    let report = over_problems(options, &|point| dump.space_at(point), &mut |point, earlier| {
        let space = dump.space_at(point)?;
        let mut build = |params: &Params| Program::load(&dump.candidate(params).path);
        run(&site, &BuiltCandidates::new(&space, &mut build)?, Vec::new(), options, earlier)
    })?;
    if let Some(cache) = cache {
        let winners = report.winners.iter().filter(|winner| winner.status == Status::Ok);
        cache.add(&report.device, winners.map(|winner| &dump.candidate(&winner.params).entry))?;
    }
    Ok(report)
}

struct Dump {
    /// By the name of its file.
    candidates: HashMap<String, DumpedCandidate>,
    /// By a name of its own, the names of each problem's files.
    problems: IndexMap<String, Vec<String>>,
}

struct DumpedCandidate {
    path: PathBuf,
    entry: Entry,
}

impl Dump {
    fn read(folder: &Path) -> Result<Self> {
        let listing = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listing.map_err(|error| Error::reading(folder, error))?;
        paths.retain(|path| is_compiled_program(path));
        paths.sort();
        require!(
            !paths.is_empty(),
            "{} has no .mxr files; MIGRAPHX_GPU_DUMP_BENCHMARK_MXR has MIGraphX write them, in versions after 7.1",
            folder.display()
        );
        let mut dump = Dump { candidates: HashMap::new(), problems: IndexMap::new() };
        for path in paths {
            let entry = entry_in(&path)?;
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let hash = blake3::hash(entry.problem.to_string().as_bytes()).to_hex();
            dump.problems.entry(format!("{} {}", entry.op, &hash[..12])).or_default().push(name.clone());
            dump.candidates.insert(name, DumpedCandidate { path, entry });
        }
        Ok(dump)
    }

    fn space_at(&self, point: &Params) -> Result<SearchSpace> {
        let files = &self.problems[&point[PROBLEM].to_string()];
        SearchSpace::default().param(PROBLEM, point[PROBLEM].clone())?.axis(CANDIDATE, files.iter().map(String::as_str))
    }

    fn candidate(&self, params: &Params) -> &DumpedCandidate {
        &self.candidates[&params[CANDIDATE].to_string()]
    }
}

fn entry_in(path: &Path) -> Result<Entry> {
    let file = path.display();
    let comment = comment_in(path)?
        .ok_or_else(|| input!("{file} is no candidate of tuning: no comment in it names its problem"))?;
    require!(
        comment.trim_start().starts_with('{'),
        "{file} names its problem in text without quotes, which cannot be read back for sure; dump it with a MIGraphX that writes JSON there"
    );
    serde_json::from_str(&comment)
        .map_err(|error| input!("{file}: its comment does not name an op, a problem and a solution ({error})"))
}
