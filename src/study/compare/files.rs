//! From the files of a comparison to its programs.

use super::CompareOptions;
use super::programs::{NewProgram, Programs, compare_programs};
use crate::code::Code;
use crate::error::{Error, Result, input, require};
use crate::isolate::Site;
use crate::results::{Params, Report};
use crate::text::open_file;
use crate::workload::{Op, Program, ProgramFile, Rewrite, Sweep};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

enum NewFile {
    Program(Box<ProgramFile>),
    Code(Code),
    Op(Op),
    Invalid(String),
}

/// As [`compare_many`](crate::compare_many), at every point of a sweep.
///
/// `old` is a program file. Each of `new` is another, or source or a code object that
/// [takes the place](Program::with_code) of the old one's kernel. `params` and the sweep's are set in every file that
/// has them, and one that none has is a define for the sources that mention it. The old file's `[sweep]` follows the one given. With a check, a new one must be right at every point.
///
/// `op:NAME` is that op on the inputs of the old program, or as `old`, on those of the first new one.
pub fn compare_files(
    site: impl Into<Site>,
    old: impl AsRef<Path>,
    new: &[PathBuf],
    (params, sweep): (&Params, &Sweep),
    options: &CompareOptions,
) -> Result<Report> {
    let files = Files::open(old.as_ref(), new, &options.rewrite)?;
    if let Some(name) = sweep.names().find(|name| params.contains_key(*name)) {
        return Err(input!("`{name}` is both set and swept; give it once"));
    }
    let sweep = sweep.over(&files.old.sweep.only(|name| !params.contains_key(name)))?;
    compare_programs(&site.into(), new.len(), &sweep, |point| files.programs_at(params, point), options)
}

struct Files<'p> {
    /// With an op for the old one, this is the first new one.
    old: ProgramFile,
    old_op: Option<Op>,
    new: Vec<(&'p Path, NewFile)>,
    rewrite: &'p Rewrite,
}

impl<'p> Files<'p> {
    fn open(old: &Path, new: &'p [PathBuf], rewrite: &'p Rewrite) -> Result<Self> {
        let old_op = Op::in_place_of_file(old).transpose()?;
        let model = new.first().filter(|_| old_op.is_some()).map_or(old, PathBuf::as_path);
        require!(
            Code::in_file(model).is_none() && Op::in_place_of_file(model).is_none(),
            "{} has no launch and no arguments; the {} must be a program file",
            model.display(),
            if old_op.is_some() { "one after an op" } else { "old one" }
        );
        let mut files = Files { old: ProgramFile::open(model)?, old_op, new: Vec::new(), rewrite };
        for path in new {
            if let Some(op) = Op::in_place_of_file(path) {
                files.new.push((path, NewFile::Op(op?)));
                continue;
            }
            // A name that is no file is the caller's mistake. One bad file among many is that candidate's failure.
            open_file(path)?;
            let file = match Code::in_file(path) {
                Some(code) => {
                    files.old.unchecked_program()?.check_has_one_kernel(&code).map(|()| NewFile::Code(code))?
                }
                None => match ProgramFile::open(path) {
                    Err(error) if new.len() > 1 => NewFile::Invalid(error.to_string()),
                    file => NewFile::Program(file?.into()),
                },
            };
            files.new.push((path, file));
        }
        require!(
            *rewrite == Rewrite::default() || files.new.iter().any(|(_, file)| matches!(file, NewFile::Code(_))),
            "a launch, folders and flags are for a new one that is source or a code object; a program file has its own"
        );
        Ok(files)
    }

    fn programs_at(&self, params: &Params, point: &Params) -> Result<Programs> {
        let with_values = |file: &ProgramFile, takes: &dyn Fn(&str) -> bool| {
            let mut values = params.iter().chain(point).filter(|(name, _)| takes(name));
            values.try_fold(file.clone(), |file, (name, value)| file.set(name, value.clone()))
        };
        // The old file refuses a param that no file has.
        let old =
            with_values(&self.old, &|name| self.old.has_param(name) || !self.is_param_of_a_new_one(name))?.program()?;
        let mut new = Vec::new();
        for (path, file) in &self.new {
            let program = match file {
                NewFile::Program(file) => {
                    with_values(file, &|name| file.has_param(name)).and_then(|file| file.unchecked_program())
                }
                NewFile::Code(code) => {
                    let defines = params.iter().chain(point).filter(|(name, _)| !self.old.has_param(name));
                    let code = defines
                        .filter(|(name, _)| self.reads(code, name))
                        .fold(code.clone(), |code, (name, value)| code.define(name, value));
                    old.with_rewrite(code, self.rewrite)
                }
                NewFile::Op(op) => old.as_op(op).map(Program::unchecked),
                NewFile::Invalid(flaw) => Err(Error::Input(flaw.clone())),
            };
            new.push(match program {
                Err(error) if self.new.len() > 1 => {
                    let name = path.file_stem().unwrap_or_default().to_string_lossy();
                    NewProgram { program: Program::new(name).with_params(point.clone()), flaw: Some(error.to_string()) }
                }
                program => NewProgram { program: program?, flaw: None },
            });
        }
        let old = if let Some(op) = &self.old_op { old.as_op(op)? } else { old };
        let mut programs = Programs { old, new };
        self.share_inputs(params.keys().chain(point.keys()), &mut programs);
        self.tell_apart(&mut programs);
        Ok(programs)
    }

    /// An input that is set in a compiled program is set in the program files that it is compared with, too.
    fn share_inputs<'n>(&self, names: impl Iterator<Item = &'n String>, Programs { old, new }: &mut Programs) {
        let new_files = self.new.iter().map(|(_, file)| match file {
            NewFile::Program(file) => Some(&**file),
            _ => None,
        });
        let files = Vec::from_iter([Some(&self.old)].into_iter().chain(new_files));
        let mut programs = Vec::from_iter([old].into_iter().chain(new.iter_mut().map(|new| &mut new.program)));
        for name in names {
            let owner = files.iter().position(|file| file.is_some_and(|file| file.has_input(name)));
            let Some(given) = owner.and_then(|owner| programs[owner].buffers.get(name)).cloned() else { continue };
            let buffers = programs.iter_mut().filter_map(|program| program.buffers.get_mut(name));
            for buffer in buffers.filter(|buffer| buffer.shape == given.shape && !buffer.may_change()) {
                *buffer = given.clone();
            }
        }
    }

    fn is_param_of_a_new_one(&self, name: &str) -> bool {
        self.new.iter().any(|(_, file)| match file {
            NewFile::Program(file) => file.has_param(name),
            NewFile::Code(code) => self.reads(code, name),
            _ => false,
        })
    }

    fn reads(&self, code: &Code, define: &str) -> bool {
        self.rewrite.with_options(code.clone()).mentions(define)
    }

    /// Programs that have one name are named by their files.
    fn tell_apart(&self, Programs { old, new }: &mut Programs) {
        let programs = Vec::from_iter([old].into_iter().chain(new.iter_mut().map(|new| &mut new.program)));
        let old_op = self.old_op.as_ref().map(|op| PathBuf::from(format!("op:{op}")));
        let paths = Vec::from_iter(
            [old_op.as_deref().unwrap_or(self.old.path())].into_iter().chain(self.new.iter().map(|(path, _)| *path)),
        );
        let mut files_of_name = HashMap::<_, HashSet<_>>::new();
        for (program, path) in programs.iter().zip(&paths) {
            files_of_name.entry(program.name.clone()).or_default().insert(*path);
        }
        for (program, path) in programs.into_iter().zip(paths) {
            if files_of_name[&program.name].len() > 1 {
                program.name = path.display().to_string();
            }
        }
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
