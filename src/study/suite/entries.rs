//! A suite's programs, before they are built.

use crate::error::{Result, input, require};
use crate::results::Params;
use crate::workload::{Program, ProgramFile, Sweep};
use std::collections::HashMap;

type Build<'a> = Box<dyn FnMut(&Params) -> Result<Program> + 'a>;

pub(super) struct Entry<'a> {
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
) -> Result<Vec<Entry<'a>>> {
    require!(!files.is_empty(), "there is no program file to time");
    if let Some(name) = sweep.names().find(|name| !files.iter().any(|file| file.has_param(name))) {
        return Err(files[0].clone().set(name, 0).err().unwrap_or_else(|| input!("no file has a param `{name}`")));
    }
    let name_of = |file: &ProgramFile| file.name().unwrap_or_else(|_| file.path().display().to_string());
    let mut paths_by_name = HashMap::<_, Vec<_>>::new();
    for file in &files {
        let paths = paths_by_name.entry(name_of(file)).or_default();
        require!(!paths.contains(&file.path().to_owned()), "{} is given twice", file.path().display());
        paths.push(file.path().to_owned());
    }
    let entry = |file: ProgramFile| {
        let path = (paths_by_name[&name_of(&file)].len() > 1).then(|| file.path().display().to_string());
        let (name, build) = (path.clone().unwrap_or_else(|| name_of(&file)), build.clone());
        let sweep = sweep.only(|name| file.has_param(name)).over(&file.sweep)?;
        let build = move |point: &Params| {
            let program = build(file.at(point)?)?;
            Ok(if let Some(path) = &path { program.named(path) } else { program })
        };
        Ok(Entry { name, sweep, build: Box::new(build) })
    };
    files.into_iter().map(entry).collect()
}
