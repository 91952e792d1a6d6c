//! Files of arrays: .npy, raw .bin, and the named ones of .npz and .safetensors.

use super::stored::StoredArray;
use super::{DType, Shape, npy};
use crate::error::{Result, input, require};
use crate::text::{list, open_file, size, suggest};
use safetensors::tensor::Metadata;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use zip::ZipArchive;

pub(crate) const EXTENSIONS: [&str; 4] = [".npy", ".npz", ".safetensors", ".bin"];

/// The format's own limit.
const LONGEST_SAFETENSORS_HEADER: u64 = 100_000_000;

enum Format {
    Npy(File, u64),
    Raw(File, u64),
    Npz(ZipArchive<BufReader<File>>),
    /// With the length of the data, at whose start the file stands.
    Safetensors(File, u64, Metadata),
}

pub(crate) struct ArrayFile<'a> {
    path: &'a Path,
    format: Format,
}

impl<'a> ArrayFile<'a> {
    /// An unknown extension is taken for a .npy file.
    pub fn open(path: &'a Path) -> Result<Self> {
        let (file, length) = open_file(path)?;
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npz") => ZipArchive::new(BufReader::new(file))
                .map(Format::Npz)
                .map_err(|error| input!("this is not a .npz file ({error}); write one with numpy.savez")),
            Some("safetensors") => open_safetensors(file, length),
            _ if is_raw(path) => Ok(Format::Raw(file, length)),
            _ => Ok(Format::Npy(file, length)),
        };
        Ok(ArrayFile { path, format: format.map_err(|error| error.within(path.display()))? })
    }

    /// Those of its arrays. A .npy or .bin file has one, with no name.
    fn names(&self) -> Vec<String> {
        match &self.format {
            Format::Npy(..) | Format::Raw(..) => Vec::new(),
            Format::Npz(archive) => {
                archive.file_names().filter_map(|name| name.strip_suffix(".npy")).map(String::from).collect()
            }
            Format::Safetensors(.., metadata) => metadata.offset_keys(),
        }
    }

    /// The array that `suffix` starts with, as in `:weight:reset`, and the rest of it. A lone one needs no naming.
    pub fn choose<'s>(&self, suffix: &'s str) -> Result<(Option<String>, &'s str)> {
        let names = self.names();
        let after = |name: &str| {
            suffix.strip_prefix(':')?.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with(':'))
        };
        let named = names.iter().filter_map(|name| Some((name, after(name)?))).max_by_key(|(name, _)| name.len());
        let path = self.path.display();
        match (named, &names[..], suffix.split(':').nth(1)) {
            (Some((name, rest)), ..) => Ok((Some(name.clone()), rest)),
            _ if matches!(self.format, Format::Npy(..) | Format::Raw(..)) => Ok((None, suffix)),
            (_, [only], _) => Ok((Some(only.clone()), suffix)),
            (_, [], _) => Err(input!("{path} holds no arrays")),
            (_, [first, ..], None) => Err(input!("{path} holds {}; name one, as in {path}:{first}", list(&names))),
            (.., Some(name)) => Err(input!("{path} has no array `{name}`; {}", suggest(name, &names))),
        }
    }

    /// Gives `work` an array's description and its data. The file serves for no second one.
    pub fn with_array<T>(
        self,
        name: Option<&str>,
        work: impl FnOnce(StoredArray, &mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let name = name.unwrap_or_default();
        let missing = |cause: &dyn std::fmt::Display| input!("its array `{name}` cannot be read ({cause})");
        let done = match self.format {
            Format::Npy(mut file, length) => {
                npy::read_header(&mut file, length).and_then(|array| work(array, &mut file))
            }
            Format::Raw(_, 0) => Err(input!("the file is empty")),
            Format::Raw(mut file, length) => {
                Shape::new(DType::U8, &[length]).and_then(|bytes| work(StoredArray::plain(bytes), &mut file))
            }
            Format::Npz(mut archive) => {
                archive.by_name(&format!("{name}.npy")).map_err(|error| missing(&error)).and_then(|mut entry| {
                    let length = entry.size();
                    work(npy::read_header(&mut entry, length)?, &mut entry)
                })
            }
            Format::Safetensors(mut file, length, metadata) => {
                metadata.info(name).ok_or_else(|| missing(&"it is gone")).and_then(|info| {
                    let start = info.data_offsets.0 as u64;
                    let array = safetensors_array(&info.dtype.to_string(), &info.shape)?
                        .check_length(length.saturating_sub(start))?;
                    file.seek(SeekFrom::Current(start as i64)).map_err(|error| missing(&error))?;
                    work(array, &mut file)
                })
            }
        };
        done.map_err(|error| error.within(self.path.display()))
    }

    /// An array's values, for the buffer that it was found to fill.
    pub fn read(self, name: Option<&str>, shape: &Shape) -> Result<Vec<u8>> {
        let is_raw = is_raw(self.path);
        self.with_array(name, |array, data| {
            if is_raw {
                let mut bytes = array.read(data, DType::U8)?;
                require!(fills(bytes.len() as u64, shape), "it has changed since the program was read");
                bytes.truncate(shape.storage_bytes() as usize);
                return Ok(bytes);
            }
            require!(array.shape(Some(shape.dtype()))? == *shape, "it has changed since the program was read");
            array.read(data, shape.dtype())
        })
    }
}

/// An allocation is often a few bytes longer than its elements.
fn fills(bytes: u64, shape: &Shape) -> bool {
    bytes / shape.dtype().size() as u64 == shape.storage_elements()
}

/// Whether it has only bytes, which a type does not convert.
pub(crate) fn is_raw(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"))
}

/// The shape of a raw file's `bytes`: flat, unless it is given sizes.
pub(crate) fn raw_shape(bytes: u64, dtype: DType, sizes: Option<&str>) -> Result<Shape> {
    let width = dtype.size() as u64;
    require!(
        sizes.is_some() || bytes.is_multiple_of(width),
        "its {bytes} bytes are not a whole number of {dtype} elements; to leave the rest out, give the size, as in :{dtype}:{}",
        (bytes / width).max(1)
    );
    let shape = Shape::new(dtype, &sizes.map_or(Ok(vec![bytes / width]), Shape::parse_sizes)?)?;
    require!(fills(bytes, &shape), "it has {} {dtype} elements, and {shape} has {}", bytes / width, shape.elements());
    Ok(shape)
}

fn open_safetensors(mut file: File, length: u64) -> Result<Format> {
    let corrupt =
        |cause: &dyn std::fmt::Display| input!("this is not a safetensors file, or it is cut short ({cause})");
    let mut word = [0; 8];
    file.read_exact(&mut word).map_err(|error| corrupt(&error))?;
    let header = u64::from_le_bytes(word);
    if header > LONGEST_SAFETENSORS_HEADER.min(length.saturating_sub(8)) {
        return Err(corrupt(&format_args!("its header claims {}", size(header))));
    }
    let metadata = serde_json::from_reader(BufReader::new((&file).take(header))).map_err(|error| corrupt(&error))?;
    Ok(Format::Safetensors(file, length - 8 - header, metadata))
}

fn safetensors_array(type_name: &str, dims: &[usize]) -> Result<StoredArray> {
    let dims: Vec<_> = dims.iter().map(|&dim| dim as u64).collect();
    if let Some(part) = DType::part_of_complex(type_name) {
        return Ok(StoredArray::plain(Shape::complex(part, &dims)?));
    }
    Ok(StoredArray::plain(Shape::new(type_name.parse()?, &dims)?))
}
