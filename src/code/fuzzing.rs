//! This folder's parsers, for .fuzz/.

use super::{Code, declarations, host_code, names, nvidia, sources};

/// A source, with its first line as an entry and as a symbol.
pub fn source(text: &str) {
    let name = text.lines().next().unwrap_or_default();
    drop((host_code::without_host_code(text), names::check_entry(name), declarations::pointees(name, text)));
    drop((names::address_of(name), names::plain_entry(name)));
    drop(names::Names::new([name]).find(Some(name)));
    let code = Code::source(text).define("N", 1).flag(name);
    drop(code.flags_with_standard(11));
    if let Ok(sources) = sources::Sources::read(&code) {
        drop((sources.text(&[]), sources.clashing_define(name)));
    }
}

/// A cubin or PTX.
pub fn nvidia_image(bytes: &[u8]) {
    drop(nvidia::select(bytes, &[None]));
}
