//! From the files of a comparison to its programs.

use super::CompareOptions;
use super::programs::{Sides, run};
use crate::code::Code;
use crate::error::{Error, Result, require};
use crate::isolate::Site;
use crate::results::{Params, Report};
use crate::text::open_file;
use crate::workload::{Program, ProgramFile, Sweep};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

enum NewFile {
    Program(Box<ProgramFile>),
    Code(Code),
    Invalid(String),
}

/// As [`compare_many`](crate::compare_many), at every point of a sweep.
///
/// `old` is a program file. Each of `new` is another, or source or a code object that
/// [takes the place](Program::with_code) of the old one's kernel. `params` and the sweep's are set in every file that
/// has them. The old file's `[sweep]` follows the one given. With a check, a new one must be right at every point.
pub fn compare_files(
    site: impl Into<Site>,
    old: impl AsRef<Path>,
    new: &[PathBuf],
    (params, sweep): (&Params, &Sweep),
    options: &CompareOptions,
) -> Result<Report> {
    let old_path = old.as_ref();
    require!(
        Code::in_file(old_path).is_none(),
        "{} is code, with no launch and no arguments; the old one must be a program file",
        old_path.display()
    );
    let old = ProgramFile::open(old_path)?;
    // One bad file among many is that candidate's failure. A name that is no file is the caller's.
    let goes_on = new.len() > 1;
    let open = |path: &PathBuf| match open_file(path).map(|_| Code::in_file(path))? {
        Some(code) => old.unchecked_program()?.check_has_one_kernel(&code).map(|()| NewFile::Code(code)),
        None => match ProgramFile::open(path) {
            Err(error) if goes_on => Ok(NewFile::Invalid(error.to_string())),
            file => Ok(NewFile::Program(file?.into())),
        },
    };
    let files = new.iter().map(open).collect::<Result<Vec<_>>>()?;
    let is_in_new =
        |name: &str| files.iter().any(|file| matches!(file, NewFile::Program(file) if file.has_param(name)));
    if let Some(name) = sweep.points().next().unwrap_or_default().keys().find(|name| params.contains_key(*name)) {
        return Err(crate::error::input!("`{name}` is both set and swept; give it once"));
    }

    let sweep = &sweep.over(&old.sweep.only(|name| !params.contains_key(name)))?;
    let sides_at = |point: &Params| {
        let set = |file: &ProgramFile, must_have: &dyn Fn(&str) -> bool| {
            let mut values = params.iter().chain(point).filter(|(name, _)| file.has_param(name) || must_have(name));
            values.try_fold(file.clone(), |file, (name, value)| file.set(name, value.clone()))
        };
        let old = set(&old, &|name| !is_in_new(name))?.program()?;
        let mut sides: Sides = Vec::new();
        for (file, path) in files.iter().zip(new) {
            let program = match file {
                NewFile::Program(file) => set(file, &|_| false).and_then(|file| file.unchecked_program()),
                NewFile::Code(code) => old.with_code(code.clone()),
                NewFile::Invalid(flaw) => Err(Error::Input(flaw.clone())),
            };
            sides.push(match program {
                Err(error) if goes_on => {
                    let name = path.file_stem().unwrap_or_default().to_string_lossy();
                    (Program::new(name).with_params(point.clone()), Some(error.to_string()))
                }
                program => (program?, None),
            });
        }
        sides.insert(0, (old, None));
        if goes_on {
            tell_apart(&mut sides, [old_path].into_iter().chain(new.iter().map(PathBuf::as_path)));
        }
        Ok(sides)
    };
    // Bad input is an error only if it is so at every point.
    let usual = match sweep.points().find_map(|point| sides_at(&point).ok()) {
        Some(sides) => sides,
        None => sides_at(&sweep.points().next().unwrap_or_default())?,
    };
    let or_failure = |point: &Params| {
        let flawed = |error: &Error| {
            let side = |(program, _): &(Program, _)| {
                (Program::new(&*program.name).with_params(point.clone()), Some(error.to_string()))
            };
            usual.iter().map(side).collect()
        };
        Ok(sides_at(point).unwrap_or_else(|error| flawed(&error)))
    };
    run(&site.into(), sweep, or_failure, options)
}

/// Programs that have one name are named by their files.
fn tell_apart<'a>(sides: &mut Sides, paths: impl Iterator<Item = &'a Path>) {
    let mut uses = HashMap::<_, usize>::new();
    sides.iter().for_each(|(program, _)| *uses.entry(program.name.clone()).or_default() += 1);
    for ((program, _), path) in sides.iter_mut().zip(paths).filter(|((program, _), _)| uses[&program.name] > 1) {
        program.name = path.display().to_string();
    }
}

/// The files that comparing this one reads.
#[cfg(feature = "cli")]
pub(crate) fn files_of(path: &Path) -> Vec<PathBuf> {
    match Code::in_file(path) {
        Some(code) => crate::workload::triton::files_of(&code),
        None => ProgramFile::open(path).map_or_else(|_| vec![path.into()], |file| file.files()),
    }
}
