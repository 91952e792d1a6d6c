//! Compiles, leaves out what was rejected, and compiles again.

use super::cuts::Cuts;
use super::diagnostics::{Diagnostic, Position, errors_in, undefined_in};
use super::libraries::StandIns;
use crate::code::built::LeftOut;
use crate::code::compiler::{Compiled, Compiler, Unit, failure};
use crate::code::edited::EditedCode;
use crate::code::project::Project;
use crate::code::sources::Sources;
use crate::error::{Error, Result};
use crate::text::{join, list};
use indexmap::IndexSet;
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
    /// With the errors that remain.
    Stuck(String),
}

impl Reduction<'_> {
    /// `log` is what the compiler said of the whole file.
    pub fn run(&self, log: String) -> Result<(Compiled, LeftOut)> {
        let stand_ins = StandIns::new(self.sources, self.compiler.is_for_cuda());
        let lacks_headers = self.sources.foreign.iter().any(|name| !self.compiler.has_header(name));
        let would_cut = || matches!(self.cut(&mut Cuts::new(self.project, self.entries), &log), Progress::MoreWasCut);
        let starts_anew =
            !stand_ins.headers.is_empty() || lacks_headers || (self.compiler.takes_more_when_reducing() && would_cut());
        let first_error = errors_in(&log).first().map(|error| error.lines.join("\n"));
        let reduced = self.rounds(&stand_ins.headers, if starts_anew { None } else { Some(log) });
        let (compiled, declarations) = reduced.map_err(|error| match (error, first_error) {
            // A header that this compiler lacks was taken as empty, and may be what the kernel misses.
            (Error::Compile(log), Some(first)) if first.contains("#error") && !log.contains("#error") => {
                Error::Compile(format!("{log}\n{first}"))
            }
            (Error::Compile(log), _) if !stand_ins.skipped.is_empty() => {
                Error::Compile(format!("{log}\nThese were taken as empty: {}", list(&stand_ins.skipped)))
            }
            (error, _) => error,
        })?;
        self.check_macros_do_not_matter(&stand_ins, &compiled)?;
        Ok((compiled, LeftOut { headers: stand_ins.skipped, declarations }))
    }

    /// A skipped header would have set them, so the code must be the same with and without.
    fn check_macros_do_not_matter(&self, stand_ins: &StandIns, compiled: &Compiled) -> Result<()> {
        let macros = stand_ins.tested_macros();
        let Some(first) = macros.first() else { return Ok(()) };
        match self.rounds(&stand_ins.headers_with_macros(), None) {
            Ok((other, _)) if instructions_and_data(&other.image) == instructions_and_data(&compiled.image) => Ok(()),
            Ok(_) | Err(Error::Compile(_)) => Err(Error::Compile(format!(
                "its device code depends on {}, which a header that is not read here may set; give each its value with -D {first}=VALUE, or say that it has none with --flag=-U{first}",
                list(&macros)
            ))),
            Err(other) => Err(other),
        }
    }

    /// `log` stands for the first round's, if there is one.
    fn rounds(&self, stand_ins: &[(String, String)], mut log: Option<String>) -> Result<(Compiled, Vec<String>)> {
        let mut cuts = Cuts::new(self.project, self.entries);
        for _ in 0..MOST_ROUNDS {
            let outcome = log.take().map_or_else(|| self.compile(&cuts, stand_ins), |log| Err(Error::Compile(log)));
            let log = match outcome {
                Err(Error::Compile(log)) => log,
                Err(Error::Input(_)) if !cuts.errors_in_reach().is_empty() => String::new(),
                outcome => return outcome.map(|compiled| (compiled, self.describe(&cuts))),
            };
            let causes = IndexSet::<String>::from_iter(cuts.errors_in_reach().into_iter().map(String::from));
            if let Progress::Stuck(log) = self.cut(&mut cuts, &log) {
                if causes.is_empty() {
                    return Err(Error::Compile(log));
                }
                // What the kernel needs is gone, and the cause of that comes before its effects.
                let effects = errors_in(&log).into_iter().map(|error| error.lines.join("\n"));
                let effects = effects.filter(|effect| !effect.contains("namespace"));
                return Err(failure(&join(causes.into_iter().chain(effects), "\n")));
            }
        }
        Err(Error::Compile(format!(
            "its host code still did not compile after {MOST_ROUNDS} rounds of leaving parts out; move the kernel to a file of its own"
        )))
    }

    fn compile(&self, cuts: &Cuts, stand_ins: &[(String, String)]) -> Result<Compiled> {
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
            return Progress::Stuck(failure(&assertion.lines.join("\n")).to_string());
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
        if cuts.end_round() { Progress::MoreWasCut } else { Progress::Stuck(log.into()) }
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
