//! Compiles, leaves out what was rejected, and compiles again.

use super::cuts::Cuts;
use super::diagnostics::{Diagnostic, Position, errors_in, undefined_in};
use super::libraries::StandIns;
use crate::code::built::LeftOut;
use crate::code::compiler::{Compiled, Compiler, Unit};
use crate::code::edited::EditedCode;
use crate::code::failure::{Cause, Failure, Rejection};
use crate::code::project::Project;
use crate::code::sources::Sources;
use crate::error::{Error, Result};
use crate::text::{distinct, join, list};
use object::{Object, ObjectSection};

/// A chain of declarations that each need the one before takes a round for each.
const MOST_ROUNDS: usize = 24;

pub(in crate::code) struct Reduction<'a> {
    pub compiler: &'a dyn Compiler,
    pub sources: &'a Sources<'a>,
    /// Those of `sources`, or as they were edited.
    pub texts: &'a [String],
    pub project: &'a Project<'a>,
    pub entries: &'a [Option<String>],
}

/// What a round comes to.
enum Progress {
    MoreWasCut,
    Stuck,
    /// With what the compiler said of it.
    FailedAssertion(String),
}

impl Reduction<'_> {
    /// `whole` is what the compiler said of the whole file.
    pub fn run(&self, whole: Rejection) -> Result<(Compiled, LeftOut), Failure> {
        let stand_ins = StandIns::new(self.sources, self.compiler.is_for_cuda());
        let lacks_headers = self.sources.foreign.iter().any(|name| !self.compiler.has_header(name));
        let would_cut =
            || matches!(self.cut(&mut Cuts::new(self.project, self.entries), &whole.log), Progress::MoreWasCut);
        let starts_anew =
            !stand_ins.headers.is_empty() || lacks_headers || (self.compiler.takes_more_when_reducing() && would_cut());
        let first_error = errors_in(&whole.log).first().map(|error| error.lines.join("\n"));
        let directive = first_error.filter(|error| error.contains("#error"));
        let (compiled, declarations) = match self.rounds(&stand_ins.headers, (!starts_anew).then_some(whole)) {
            Err(Failure::Rejected(rejection)) => {
                return Err(Failure::Rejected(with_missing_headers(rejection, directive, &stand_ins)));
            }
            outcome => outcome?,
        };
        self.check_macros_do_not_matter(&stand_ins, &compiled)?;
        Ok((compiled, LeftOut { headers: stand_ins.skipped, declarations }))
    }

    /// A skipped header would have set them, so the code must be the same with and without.
    fn check_macros_do_not_matter(&self, stand_ins: &StandIns, compiled: &Compiled) -> Result<(), Failure> {
        let macros = stand_ins.tested_macros();
        let Some(first) = macros.first() else { return Ok(()) };
        match self.rounds(&stand_ins.headers_with_macros(), None) {
            Ok((other, _)) if instructions_and_data(&other.image) == instructions_and_data(&compiled.image) => Ok(()),
            Ok(_) | Err(Failure::Rejected(_)) => Err(Error::Compile(format!(
                "its device code depends on {}, which a header that is not read here may set; give each its value with -D {first}=VALUE, or say that it has none with --flag=-U{first}",
                list(&macros)
            )).into()),
            Err(other) => Err(other),
        }
    }

    /// `first` stands for the first round, if it is given.
    fn rounds(
        &self,
        stand_ins: &[(String, String)],
        mut first: Option<Rejection>,
    ) -> Result<(Compiled, Vec<String>), Failure> {
        let mut cuts = Cuts::new(self.project, self.entries);
        for _ in 0..MOST_ROUNDS {
            let outcome = match first.take() {
                Some(rejection) => Err(Failure::Rejected(rejection)),
                None => self.compile(&cuts, stand_ins),
            };
            let rejection = match outcome {
                Err(Failure::Rejected(rejection)) => rejection,
                Err(Failure::Other(Error::Input(_))) if !cuts.errors_in_reach().is_empty() => {
                    Rejection { cause: Cause::Entry, log: String::new() }
                }
                outcome => return outcome.map(|compiled| (compiled, self.describe(&cuts))),
            };
            let causes = distinct(cuts.errors_in_reach().into_iter().map(String::from));
            let log = match self.cut(&mut cuts, &rejection.log) {
                Progress::MoreWasCut => continue,
                Progress::Stuck if causes.is_empty() => return Err(Failure::Rejected(rejection)),
                Progress::Stuck => rejection.log,
                Progress::FailedAssertion(lines) => lines,
            };
            // What the kernel needs may be gone, and the cause of that comes before its effects.
            let effects = errors_in(&log).into_iter().map(|error| error.lines.join("\n"));
            let effects = effects.filter(|effect| causes.is_empty() || !effect.contains("namespace"));
            return Err(Failure::from_log(&join(causes.iter().cloned().chain(effects), "\n")));
        }
        Err(Error::Compile(format!(
            "its host code still did not compile after {MOST_ROUNDS} rounds of leaving parts out; move the kernel to a file of its own"
        )).into())
    }

    fn compile(&self, cuts: &Cuts, stand_ins: &[(String, String)]) -> Result<Compiled, Failure> {
        let texts = Vec::from_iter(self.texts.iter().enumerate().map(|(file, text)| cuts.applied_to(file, text)));
        let edited = EditedCode::new(self.sources, &texts, stand_ins)?;
        self.compiler.compile(&Unit { is_reducing: true, ..Unit::new(&Sources::read(&edited.code)?, self.entries) })
    }

    fn cut(&self, cuts: &mut Cuts, log: &str) -> Progress {
        let errors = errors_in(log);
        // The source says that it must not be compiled so, wherever it says it.
        let is_users_assertion =
            |error: &&Diagnostic| error.is_failed_assertion() && self.locate(&error.origin[0]).is_some();
        if let Some(assertion) = errors.iter().find(is_users_assertion) {
            return Progress::FailedAssertion(assertion.lines.join("\n"));
        }
        for error in &errors {
            if let Some((file, offsets)) = self.blame(error) {
                cuts.cut_at(file, &offsets, &error.lines.join("\n"));
            }
        }
        let undefined = undefined_in(log);
        if !undefined.iter().any(|name| cuts.is_needed(name)) {
            undefined.iter().for_each(|name| cuts.poison_undefined(name));
        }
        if cuts.end_round() { Progress::MoreWasCut } else { Progress::Stuck }
    }

    /// An error in a template is the fault of what used it so: the kernel may use it with other types.
    fn blame(&self, error: &Diagnostic) -> Option<(usize, [usize; 2])> {
        match error.instantiations.last() {
            Some(outermost) => self.locate(outermost),
            None => error.origin.iter().rev().find_map(|position| self.locate(position)),
        }
    }

    /// The index of one of the user's files, the position's offset in it, and that of its line's first word. The
    /// second serves where the compiler counts columns in its own way.
    fn locate(&self, position: &Position) -> Option<(usize, [usize; 2])> {
        let file = self.sources.index_of(position.file)?;
        let text = &self.texts[file];
        let line = text.split('\n').nth(position.line.checked_sub(1)?)?;
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        let code = &self.project.code(file)[start..start + line.len()];
        let first_word = code.len() - code.trim_start().len();
        let column = position
            .column
            .saturating_sub(1)
            .clamp(first_word, code.trim_end().len().saturating_sub(1).max(first_word));
        Some((file, [start + column, start + first_word]))
    }

    fn describe(&self, cuts: &Cuts) -> Vec<String> {
        let with_line = |(file, offset, what): (usize, usize, String)| {
            format!("{what} ({})", self.sources.file_and_line(file, &self.texts[file], offset))
        };
        cuts.described().map(with_line).collect()
    }
}

/// A header that this compiler lacks was taken as empty, and may be what the kernel misses. `directive` is the `#error`
/// that first stopped the whole file.
fn with_missing_headers(rejection: Rejection, directive: Option<String>, stand_ins: &StandIns) -> Rejection {
    match directive {
        Some(directive) if rejection.cause != Cause::ErrorDirective => {
            Rejection { cause: Cause::ErrorDirective, ..rejection.followed_by(directive) }
        }
        _ if stand_ins.skipped.is_empty() => rejection,
        _ => rejection.followed_by(format_args!("These were taken as empty: {}", list(&stand_ins.skipped))),
    }
}

/// The rest of an image may name temporary files.
fn instructions_and_data(image: &[u8]) -> Vec<&[u8]> {
    let Ok(file) = object::File::parse(image) else { return vec![image] };
    let is_loaded = |name: &str| {
        [".text", ".rodata", ".data", ".nv.constant", ".nv.global"].iter().any(|start| name.starts_with(start))
    };
    file.sections()
        .filter(|section| section.name().is_ok_and(is_loaded))
        .filter_map(|section| section.data().ok())
        .collect()
}
