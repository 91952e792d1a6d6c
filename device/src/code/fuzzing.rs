//! This folder's parsers, for .fuzz/.

use super::{Code, declarations, lockstep, names, nvidia, project, redefining, reduce, rewriting, sources, unset};

/// A source, with its first line as an entry and as a symbol.
pub fn source(text: &str) {
    let name = text.lines().next().unwrap_or_default();
    let defines = [("N", "1"), ("loop_unroll_factor", "0")].map(|(name, value)| (name.into(), value.into()));
    drop(rewriting::with_overrides(rewriting::with_unroll_factors(text.into(), &defines), &defines));
    let codes = [text.to_owned()];
    let texts = project::Texts::new(codes.iter());
    let project = project::Project::new(&texts, &defines);
    reduce::cut_everywhere(&project, text);
    for entry in [None, Some(name.into())] {
        drop((unset::unset_variables(&project, &entry, None), lockstep::first_sign(&project, &entry)));
    }
    drop((names::check_entry(name), declarations::numbers_in(&declarations::parameter_list(name, &codes), &codes)));
    drop((names::address_of(name), names::plain_entry(name)));
    drop(names::Names::new([name]).find(Some(name)));
    let code = Code::source(text).define("N", 1).flag(name);
    drop(code.flags_with_standard(11));
    if let Ok(sources) = sources::Sources::read(&code) {
        drop((sources.text(&[]), sources.clashing_define(name), redefining::with_errors_at_redefinitions(&sources)));
    }
}

/// A cubin or PTX.
pub fn nvidia_image(bytes: &[u8]) {
    drop(nvidia::select(bytes, &[None]));
}
