//! One source, from its text to code that is of that text, with whichever compiler takes it.

use super::built::{Built, Declared, LeftOut};
use super::compiler::{Compiled, Compiler, Unit, shortened};
use super::declarations::{numbers_in, parameter_list};
use super::edited::EditedCode;
use super::failure::{Cause, Failure, Rejection};
use super::headers::BF16;
use super::lockstep;
use super::names::{spellings, variables};
use super::project::{Project, Texts};
use super::redefining::with_errors_at_redefinitions;
use super::reduce::Reduction;
use super::sources::Sources;
use super::tokens::without_prose;
use super::unset::{may_have_unset_variables, unset_variables};
use crate::error::{Error, Result};
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Also gives the headers that the compiler says it read.
pub(super) fn compile(
    mut compilers: Vec<Box<dyn Compiler>>,
    sources: &Sources,
    entries: &[Option<String>],
    has_lockstep: bool,
) -> Result<(Built, BTreeSet<PathBuf>)> {
    if sources.foreign.contains(BF16) {
        // hiptime's own header gives the same values, but not always by the same instructions.
        compilers.sort_by_key(|compiler| !compiler.has_real_bf16());
    }
    let checked_texts = with_errors_at_redefinitions(sources);
    let edited = checked_texts.as_ref().map(|texts| EditedCode::new(sources, texts, &[])).transpose()?;
    let edited_sources = edited.as_ref().map(|edited| Sources::read(&edited.code)).transpose()?;
    let whole = Unit::new(edited_sources.as_ref().unwrap_or(sources), entries);
    // Most sources compile as they are, and need none of these.
    let texts = LazyCell::new(|| checked_texts.unwrap_or_else(|| sources.texts().cloned().collect()));
    let readings = LazyCell::new(|| Texts::new(texts.iter()));
    let project = LazyCell::new(|| Project::new(&readings, &sources.code.defines));

    let reduce = |compiler: &dyn Compiler, rejection| {
        Reduction { compiler, sources, texts: &texts, project: &project, entries }.run(rejection)
    };
    let (compiled, left_out) =
        with_any_compiler(&compilers, &whole, &reduce).map_err(|failure| blame_define(failure, sources))?;
    let may_have_unset = sources.texts().any(|text| may_have_unset_variables(text));
    let mut declared = declared(&compiled, sources, may_have_unset.then(|| &*project), entries);
    if !has_lockstep && lockstep::SIGNS.iter().any(|sign| sources.mention(sign)) {
        for (declared, entry) in declared.iter_mut().zip(entries) {
            let sign = lockstep::first_sign(&project, entry);
            declared.lockstep_sign = sign.map(|(file, offset)| sources.file_and_line(file, &texts[file], offset));
        }
    }
    let Compiled { image, symbols, compiler, files_read, .. } = compiled;
    let entries = symbols.into_iter().map(|symbol| (0, symbol)).collect();
    Ok((Built { images: vec![image.into()], entries, compiler, declared, left_out }, files_read))
}

type Reduce<'a> = dyn Fn(&dyn Compiler, Rejection) -> Result<(Compiled, LeftOut), Failure> + 'a;

/// Nothing is left out of a file that some compiler takes whole.
fn with_any_compiler(
    compilers: &[Box<dyn Compiler>],
    whole: &Unit,
    reduce: &Reduce,
) -> Result<(Compiled, LeftOut), Failure> {
    let mut rejections = Vec::<(&dyn Compiler, Rejection)>::new();
    for (index, compiler) in compilers.iter().enumerate() {
        if rejections.first().is_some_and(|(first, rejection)| !may_do_better_than(*first, whole, rejection.cause)) {
            break;
        }
        match compiler.compile(whole) {
            Ok(compiled) => return Ok((compiled, LeftOut::default())),
            Err(Failure::Rejected(Rejection { cause: Cause::UnknownTarget, .. })) if !rejections.is_empty() => {}
            Err(Failure::Rejected(rejection)) => rejections.push((&**compiler, rejection)),
            Err(Failure::Other(Error::Unavailable(_))) if index + 1 < compilers.len() => {}
            Err(failure) => return Err(failure),
        }
    }
    let mut earlier = None::<(&dyn Compiler, Rejection)>;
    for (compiler, rejection) in rejections {
        let mut rejection = match reduce(compiler, rejection) {
            Err(Failure::Rejected(rejection)) => with_advice(compiler, rejection),
            outcome => return outcome,
        };
        if let Some((first, Rejection { log, .. })) = earlier {
            let first = first.describe();
            let second = compiler.describe();
            rejection = rejection.followed_by(format_args!("That was {second}. Before it, {first}: {log}"));
        }
        earlier = Some((compiler, rejection));
    }
    Err(Failure::Rejected(earlier.expect("there is a compiler, and each rejected the source").1))
}

fn with_advice(compiler: &dyn Compiler, Rejection { cause, log }: Rejection) -> Rejection {
    let short = Rejection { cause, log: shortened(&log) };
    match compiler.advice(&log) {
        Some(advice) => short.followed_by(advice),
        None => short,
    }
}

/// Whether the source needs the system's library, or has host code.
fn may_do_better_than(first: &dyn Compiler, unit: &Unit, cause: Cause) -> bool {
    cause == Cause::NoStandardLibrary
        || unit.sources.foreign.iter().any(|name| !first.has_header(name))
        || ["<<<", "hipLaunchKernelGGL", "hipMalloc"].iter().any(|sign| unit.text.contains(sign))
}

fn blame_define(failure: Failure, sources: &Sources) -> Failure {
    match failure {
        Failure::Rejected(rejection) if rejection.cause != Cause::ErrorDirective => {
            Failure::Rejected(match sources.clashing_define(&rejection.log) {
                Some(name) => rejection.followed_by(format_args!(
                    "`{name}` is a define, which replaces the name that the source declares. Rename one of them; for a tuned param, write no_define = [\"{name}\"] under [tune]"
                )),
                None => rejection,
            })
        }
        other => other,
    }
}

/// `project` is given if the source may have variables that only a host program sets.
fn declared(
    compiled: &Compiled,
    sources: &Sources,
    project: Option<&Project>,
    entries: &[Option<String>],
) -> Vec<Declared> {
    let codes = Vec::from_iter(sources.texts().map(|text| without_prose(text)));
    let exported =
        Vec::from_iter(variables(&compiled.image).iter().map(|symbol| spellings(symbol)).map(|[.., name]| name));
    // NVIDIA's images list none, and a variable under a false `#if` is in no image.
    let lists_variables =
        object::File::parse(&*compiled.image).is_ok_and(|file| object::Object::dynamic_symbol_table(&file).is_some());
    let has_no_shared_memory =
        sources.reads_no_library() && !["__shared__", "_SHARED"].iter().any(|sign| sources.mention(sign));
    let of_entry = |(index, symbol): (usize, &String)| {
        let parameters = compiled.parameter_lists.get(index).cloned().unwrap_or_else(|| parameter_list(symbol, &codes));
        let exported = lists_variables.then_some(&exported[..]);
        let unset = project.map(|project| unset_variables(project, &entries[index], exported));
        Declared {
            numbers: numbers_in(&parameters, &codes),
            unset_variables: unset.unwrap_or_default(),
            lockstep_sign: None,
            has_no_shared_memory,
        }
    };
    compiled.symbols.iter().enumerate().map(of_entry).collect()
}
