//! Finds the headers that a source may include, without a compiler: hiprtc cannot be asked.
//!
//! Conditionals are ignored, so the scan may find too many headers, and never too few.

use super::Code;
use crate::text;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

/// Hashes `text`, the options of `code`, and the headers. Returns the names of those that are not the user's.
pub(super) fn scan(code: &Code, text: &str, hasher: &mut blake3::Hasher) -> BTreeSet<String> {
    let mut folders: Vec<PathBuf> = code.search_folders().map(Path::to_owned).collect();
    folders.extend(
        ["-I", "-isystem", "-iquote", "-idirafter"].iter().flat_map(|name| flag_values(code, name)).map(PathBuf::from),
    );
    for variable in ["CPATH", "CPLUS_INCLUDE_PATH"] {
        folders.extend(std::env::var_os(variable).iter().flat_map(std::env::split_paths));
    }
    hasher.update(format!("{:?}{folders:?}{}", code.flags, text.len()).as_bytes()).update(text.as_bytes());

    let forced: String = flag_values(code, "-include").map(|name| format!("#include \"{name}\"\n")).collect();
    let mut pending = vec![(Some(PathBuf::from(".")), forced), (None, text.to_owned())];
    let (mut seen, mut foreign) = (HashSet::new(), BTreeSet::new());
    while let Some((own_folder, text)) = pending.pop() {
        for operand in text.replace("\\\n", "").lines().filter_map(include_operand) {
            let Some(name) = literal_name(operand).or_else(|| defined_name(code, operand)) else {
                // Only a preprocessor could tell which file this is, so nothing may be reused.
                hasher.update(format!("{:?}", std::time::SystemTime::now()).as_bytes());
                continue;
            };
            let places = own_folder.iter().chain(&folders).map(|folder| folder.join(name));
            let found: Vec<_> = places
                .chain(Path::new(name).is_absolute().then(|| name.into()))
                .filter(|path| path.is_file())
                .collect();
            if found.is_empty() {
                foreign.insert(name.to_owned());
            }
            for path in found.into_iter().filter(|path| seen.insert(path.canonicalize().ok())) {
                let header = text::read_text(&path).unwrap_or_default();
                hasher.update(format!("{path:?}{}", header.len()).as_bytes()).update(header.as_bytes());
                pending.push((path.parent().map(Path::to_owned), header));
            }
        }
    }
    foreign
}

impl Code {
    /// Hashes the code, its options and every header of the user's that it may include.
    pub(crate) fn fingerprint(&self, hasher: &mut blake3::Hasher) -> crate::Result<()> {
        if self.is_source() {
            scan(self, &self.text()?, hasher);
        } else {
            hasher.update(&self.bytes()?);
        }
        Ok(())
    }
}

/// The values of a compiler option, joined to it or following it.
fn flag_values<'a>(code: &'a Code, option: &'a str) -> impl Iterator<Item = &'a str> {
    code.flags.iter().enumerate().filter_map(move |(index, flag)| match flag.strip_prefix(option)? {
        "" => code.flags.get(index + 1).map(String::as_str),
        value => Some(value),
    })
}

fn include_operand(line: &str) -> Option<&str> {
    let line = line.rsplit_once("*/").map(|(_, rest)| rest).filter(|rest| rest.contains('#')).unwrap_or(line);
    let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    Some(operand.trim_start_matches("_next").trim())
}

fn literal_name(operand: &str) -> Option<&str> {
    operand.strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

fn defined_name<'a>(code: &'a Code, operand: &str) -> Option<&'a str> {
    literal_name(&code.defines.iter().find(|(name, _)| name == operand)?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_to_any_reachable_header_changes_the_hash() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        std::fs::create_dir(folder.path().join("deep")).unwrap();
        write("k.hip", "#include <vector>\n # include \"deep/a.h\"\n#include CHOSEN");
        write("deep/a.h", "#include \"b.h\"\n#include \"a.h\"");
        let code =
            Code::file(folder.path().join("k.hip")).unwrap().define("CHOSEN", "\"c.h\"").flag("-include").flag("d.h");
        let hash = || {
            let mut hasher = blake3::Hasher::new();
            code.fingerprint(&mut hasher).unwrap();
            hasher.finalize()
        };
        for (name, text) in [("deep/b.h", "1"), ("deep/b.h", "2"), ("c.h", "3"), ("d.h", "4")] {
            let before = hash();
            assert_eq!(hash(), before);
            write(name, text);
            assert_ne!(hash(), before, "{name}");
        }
        assert_eq!(scan(&code, &code.text().unwrap(), &mut blake3::Hasher::new()), ["vector".to_owned()].into());
    }
}
