//! Writes a .mxr or T1 file as a program file.

use super::node::escaped;
use super::program_file::ProgramFile;
use crate::error::{Error, Result, input, require};
use crate::files::save;
use crate::workload::buffer_spec::{Contents, split_file};
use crate::workload::file_ranges::read_in_pieces;
use std::path::{Path, PathBuf};

const FILE_NAME: &str = "program.toml";

impl ProgramFile {
    /// Writes a .mxr or T1 file as `program.toml` in a new or empty folder, and gives that file's path.
    ///
    /// A .mxr file's code and literals go beside it. A T1 file's sources and data stay where they are.
    pub fn convert(path: impl AsRef<Path>, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let file = ProgramFile::open(path)?;
        let folder = folder.as_ref();
        let is_foreign = file.t1_limits.is_some() || super::mxr::is_compiled_program(&file.path);
        require!(is_foreign, "{} is a program file already", file.path.display());
        let text = file.to_toml()?;
        std::fs::create_dir_all(folder).map_err(|error| input!("cannot make {}: {error}", folder.display()))?;
        let mut entries = folder.read_dir().map_err(|error| Error::reading(folder, error))?;
        require!(entries.next().is_none(), "{} is not empty; name a new folder", folder.display());
        file.save_attachments(folder)?;
        let written = folder.join(FILE_NAME);
        save(&written, |out| out.write_all(text.as_bytes())).map(|()| written)
    }

    fn to_toml(&self) -> Result<String> {
        let own_path = std::path::absolute(&self.path).map_err(|error| Error::reading(&self.path, error))?;
        let own_folder = PathBuf::from(escaped(&own_path.parent().unwrap_or(&own_path).to_string_lossy()));
        let from_anywhere = |keys: &[&str], text: &str| {
            let is_path = match keys {
                ["step", "kernel" | "include"] => true,
                ["buffers", _] | ["check", "expect", _] => split_file(text).is_some(),
                _ => false,
            };
            if is_path && self.t1_limits.is_some() {
                own_folder.join(text).to_string_lossy().into()
            } else {
                text.into()
            }
        };
        let mut table = toml::Table::from_iter([("name".into(), escaped(&self.name()?).into())]);
        table.extend(self.root.to_toml(&[], &from_anywhere).as_table().cloned().unwrap_or_default());
        Ok(table.to_string())
    }

    fn save_attachments(&self, folder: &Path) -> Result<()> {
        for (name, bytes) in &self.attachments.code {
            save(&folder.join(name), |out| out.write_all(bytes))?;
        }
        for (name, spec) in &self.attachments.buffers {
            let Contents::Ranges(source, ranges) = &spec.contents else { continue };
            save(&folder.join(format!("{name}.bin")), |out| {
                let copy = |_, piece: &[u8]| out.write_all(piece).map_err(|error| input!("{error}"));
                read_in_pieces(source, ranges, copy).map_err(std::io::Error::other)
            })?;
        }
        Ok(())
    }
}
