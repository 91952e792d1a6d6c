//! A source with changes to it and to the user's headers, which the compiler then reads from copies.

use super::Code;
use super::compiler::write_under;
use super::sources::{Sources, line_directive};
use crate::error::{Error, Result};
use std::path::{Component, Path, PathBuf};
use tempfile::TempDir;

pub(super) struct EditedCode {
    pub code: Code,
    folder: TempDir,
}

fn no_folder(cause: std::io::Error) -> Error {
    Error::Machine(format!("cannot make a folder to compile in: {cause}; check TMPDIR"))
}

impl EditedCode {
    /// `texts` replace [`Sources::texts`], and `stand_ins` other headers, by name.
    pub fn new(sources: &Sources, texts: &[String], stand_ins: &[(String, String)]) -> Result<Self> {
        let original = sources.code;
        let folder = crate::privacy::temporary_folder().map_err(no_folder)?;
        let mut edited = EditedCode { code: Code::source(line_directive(&original.name()) + &texts[0]), folder };
        for (path, &index) in &sources.paths {
            edited.save(&edited.copy_of(path)?, &(line_directive(&path.to_string_lossy()) + &texts[index + 1]))?;
        }
        let stand_in_folder = edited.folder.path().join("stand-ins");
        stand_ins.iter().try_for_each(|(name, text)| edited.save(&stand_in_folder.join(name), text))?;

        let mut folders = sources.folders.iter().map(|folder| edited.copy_of(folder)).collect::<Result<Vec<_>>>()?;
        folders.push(stand_in_folder);
        folders.extend(original.search_folders().map(Path::to_owned));
        edited.code.includes = folders.into_iter().filter(|folder| folder.is_dir()).collect();
        edited.code.headers = original.headers;
        edited.code.defines.clone_from(&original.defines);
        edited.code.amd_flags.clone_from(&original.amd_flags);
        for flag in &original.flags {
            // A header that a flag forces in has a copy too.
            let forced = Path::new(".").join(flag);
            let is_copied = sources.paths.contains_key(&forced);
            let flag = if is_copied { edited.copy_of(&forced)?.to_string_lossy().into() } else { flag.clone() };
            edited.code.flags.push(flag);
        }
        Ok(edited)
    }

    fn copy_of(&self, path: &Path) -> Result<PathBuf> {
        let whole = std::path::absolute(path).map_err(no_folder)?;
        Ok(self.folder.path().join("files").join(whole.strip_prefix("/").unwrap_or(&whole)))
    }

    fn save(&self, path: &Path, text: &str) -> Result<()> {
        // A name with enough `..` in it would lead to the user's own file.
        let relative = path.strip_prefix(&self.folder).unwrap_or(path);
        let step = |depth: u32, part| if part == Component::ParentDir { depth.checked_sub(1) } else { Some(depth + 1) };
        if relative.components().try_fold(0, step).is_none() {
            return Ok(());
        }
        write_under(self.folder.path(), relative, text)
    }
}
