//! Code that takes the place of other code.

use super::declarations::uses;
use super::sources::Sources;
use super::tokens::code_only;
use super::{Code, bundle};
use crate::text::text_of;
use std::path::Path;

const SOURCE_EXTENSIONS: [&str; 10] = ["hip", "cu", "cpp", "cc", "cxx", "c", "h", "hh", "hpp", "cuh"];

impl Code {
    /// The code in a file that is source or compiled code, and not a program file or a report.
    #[doc(hidden)]
    pub fn in_file(path: &Path) -> Option<Code> {
        let extension = path.extension().unwrap_or_default();
        let is_named_source = SOURCE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
        let is_program = extension.eq_ignore_ascii_case("mxr");
        Code::file(path).ok().filter(|code| !is_program && (is_named_source || !code.is_source()))
    }

    /// With the options of `other` ahead of its own, if both are source.
    #[doc(hidden)]
    pub fn with_options_of(mut self, other: &Code) -> Code {
        if !self.is_source() || !other.is_source() {
            return self;
        }
        // The headers beside the other file are the task's.
        self.includes.extend(other.search_folders().map(Path::to_owned));
        self.amd_flags.splice(..0, other.amd_flags.iter().cloned());
        self.flags.splice(..0, other.flags.iter().cloned());
        for (name, value) in std::mem::replace(&mut self.defines, other.defines.clone()) {
            self = self.define(name, value);
        }
        self
    }

    /// Whether it is source that has this name, in itself or in a header.
    #[doc(hidden)]
    pub fn mentions(&self, name: &str) -> bool {
        let has_name = |sources: Sources| sources.texts().any(|text| uses(text, name).next().is_some());
        self.is_source() && Sources::read(self).is_ok_and(has_name)
    }

    /// Whether it mentions the kernel that `entry` names.
    #[doc(hidden)]
    pub fn may_define(&self, entry: &str) -> bool {
        let name = entry.split(['<', '(']).next().and_then(|path| path.rsplit("::").next()).unwrap_or(entry).trim();
        let Ok(bytes) = self.bytes() else { return false };
        if self.is_source() {
            return uses(&code_only(&text_of(&bytes)), name).next().is_some();
        }
        // In a table of symbols it stands alone, or after its length.
        let forms = [format!("\0{name}\0"), format!("{}{name}", name.len()), format!(".entry {name}(")];
        let has_name =
            |image: &[u8]| forms.iter().any(|form| image.windows(form.len()).any(|part| part == form.as_bytes()));
        has_name(&bytes) || bundle::unpack(&bytes).is_ok_and(|images| images.iter().any(|image| has_name(image)))
    }
}
