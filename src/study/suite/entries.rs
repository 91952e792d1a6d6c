//! A suite's programs, before they are built.

use crate::error::{Result, input, require};
use crate::results::Params;
use crate::workload::{Program, ProgramFile, Sweep};
use std::collections::HashMap;

type Build<'a> = Box<dyn FnMut(&Params) -> Result<Program> + 'a>;

pub(super) struct SuiteEntry<'a> {
    /// For a point that has no program.
    pub name: String,
    pub sweep: Sweep,
    pub build: Build<'a>,
}

/// A file takes those of the sweep's params that it has, and then its own `[sweep]`. Files whose programs have one name
/// are named by their paths.
pub(super) fn of_files<'a>(
    files: Vec<ProgramFile>,
    sweep: &Sweep,
    build: impl Fn(ProgramFile) -> Result<Program> + Clone + 'a,
) -> Result<Vec<SuiteEntry<'a>>> {
    require!(!files.is_empty(), "there is no program file to time");
    if let Some(name) = sweep.names().find(|name| !files.iter().any(|file| file.has_param(name))) {
        // Setting it gives the file's own message.
        files[0].clone().set(name, 0)?;
        return Err(input!("no file has a param `{name}`"));
    }
    let mut paths_by_name = HashMap::<_, Vec<_>>::new();
    for file in &files {
        let paths = paths_by_name.entry(name_of(file)).or_default();
        require!(!paths.contains(&file.path().to_owned()), "{} is given twice", file.path().display());
        paths.push(file.path().to_owned());
    }
    let mut entries = Vec::new();
    for file in files {
        let has_unique_name = paths_by_name[&name_of(&file)].len() == 1;
        let name = if has_unique_name { name_of(&file) } else { file.path().display().to_string() };
        let sweep = sweep.only(|name| file.has_param(name)).over(&file.sweep)?;
        let build = build.clone();
        let own_name = name.clone();
        let build_at = move |point: &Params| {
            let program = build(file.at(point)?)?;
            Ok(if has_unique_name { program } else { program.named(&own_name) })
        };
        entries.push(SuiteEntry { name, sweep, build: Box::new(build_at) });
    }
    Ok(entries)
}

fn name_of(file: &ProgramFile) -> String {
    file.name().unwrap_or_else(|_| file.path().display().to_string())
}
