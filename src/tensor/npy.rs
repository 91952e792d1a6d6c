//! NumPy's .npy files.

use super::stored::StoredArray;
use super::{DType, Shape};
use crate::error::{Result, input, require};
use crate::files::save;
use std::io::Read;
use std::path::{Path, PathBuf};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit. The header of a plain array is a hundred times smaller.
const LONGEST_HEADER: u64 = 10_000;

const TYPE_CODES: [(&str, DType); 12] = [
    ("f8", DType::F64),
    ("f4", DType::F32),
    ("f2", DType::F16),
    ("i1", DType::I8),
    ("i2", DType::I16),
    ("i4", DType::I32),
    ("i8", DType::I64),
    ("u1", DType::U8),
    ("u2", DType::U16),
    ("u4", DType::U32),
    ("u8", DType::U64),
    ("b1", DType::Bool),
];

/// The three entries of the Python dictionary that a file starts with.
struct Header<'a> {
    /// The byte order and the type, like `<f4`.
    description: &'a str,
    is_fortran_order: bool,
    dims: Vec<u64>,
}

impl<'a> Header<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let value_of = |key: &str| {
            let after_key = text.split_once(key).and_then(|(_, rest)| rest.split_once(':'));
            after_key
                .map(|(_, value)| value.trim_start())
                .ok_or_else(|| input!("the header is corrupt: it has no {key}"))
        };
        let description = enclosed(value_of("descr")?, &['\'', '"'], &['\'', '"'])
            .ok_or_else(|| input!("the header is corrupt, or describes records; save a plain array of numbers"))?;
        let order = value_of("fortran_order")?;
        require!(order.starts_with("True") || order.starts_with("False"), "the header is corrupt: it has no order");
        let sizes = enclosed(value_of("shape")?, &['('], &[')'])
            .ok_or_else(|| input!("the header is corrupt: it has no shape"))?;
        let dims = sizes.split(',').map(str::trim).filter(|dim| !dim.is_empty()).map(str::parse);
        let dims =
            dims.collect::<Result<_, _>>().map_err(|_| input!("the header is corrupt: ({sizes}) is not a shape"))?;
        Ok(Header { description, is_fortran_order: order.starts_with("True"), dims })
    }
}

/// What stands between the sign that `text` starts with and the first that closes it.
fn enclosed<'a>(text: &'a str, opening: &[char], closing: &[char]) -> Option<&'a str> {
    Some(text.strip_prefix(opening)?.split_once(closing)?.0)
}

/// Gives the header's text, and the offset of the data.
fn read_header_text(file: &mut dyn Read) -> Result<(String, u64)> {
    let mut read = |count| {
        let mut bytes = Vec::new();
        file.take(count).read_to_end(&mut bytes).map_err(|error| input!("{error}"))?;
        Result::<_>::Ok(bytes)
    };
    let start = read(MAGIC.len() as u64 + 2)?;
    let Some(&[major_version, _]) = start.strip_prefix(MAGIC) else {
        return Err(input!("this is not a .npy file; write one with numpy.save"));
    };
    let length_type = if major_version == 1 { DType::U16 } else { DType::U32 };
    let length: u64 = length_type.elements(&read(length_type.size() as u64)?).sum();
    let text = read(length.min(LONGEST_HEADER))?;
    require!(text.len() as u64 == length, "the header is cut short, or longer than any plain array's");
    Ok((String::from_utf8_lossy(&text).into(), (start.len() + length_type.size()) as u64 + length))
}

/// Reads up to the data, and holds the file's `length` against the header.
pub(super) fn read_header(file: &mut dyn Read, length: u64) -> Result<StoredArray> {
    let (text, data_offset) = read_header_text(file)?;
    let Header { description, is_fortran_order, dims } = Header::parse(&text)?;
    let (byte_order, code) = description.split_at_checked(1).unwrap_or_default();
    require!(["<", ">", "|", "="].contains(&byte_order), "the header is corrupt: its type is '{description}'");
    // NumPy itself has no such types. ml_dtypes saves its floats under these codes.
    let is_opaque = matches!(code, "V1" | "V2" | "f1");
    let mut stored = match (code, TYPE_CODES.iter().find(|(known, _)| code == *known)) {
        (_, Some((_, dtype))) => Shape::new(*dtype, &dims),
        ("c8", _) => Shape::complex(DType::F32, &dims),
        ("c16", _) => Shape::complex(DType::F64, &dims),
        ("V1" | "f1", _) => Shape::new(DType::U8, &dims),
        ("V2", _) => Shape::new(DType::U16, &dims),
        _ => Err(input!("NumPy's type '{description}' has no match; save floats, complex numbers, integers or bools")),
    }?;
    if is_fortran_order {
        // The two parts of a complex number stay together.
        let axes = (dims.len()..stored.dims().len()).chain(0..dims.len());
        stored = stored.dense_in_order(axes);
    }
    StoredArray { stored, is_opaque, big_endian: byte_order == ">" }.check_length(length.saturating_sub(data_offset))
}

/// Where a dump puts a buffer.
pub(crate) fn path_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.npy"))
}

/// Saves row-major `bytes`. Types that NumPy lacks are saved as f32.
pub(crate) fn write(path: &Path, shape: &Shape, bytes: &[u8]) -> Result<()> {
    let dtype = shape.dtype();
    let code = TYPE_CODES.iter().find(|(_, known)| *known == dtype).map(|(code, _)| *code);
    let dims: String = shape.dims().iter().map(|dim| format!("{dim}, ")).collect();
    let order = if code.is_some() && dtype.size() == 1 { '|' } else { '<' };
    let header = format!("{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({dims}), }}", code.unwrap_or("f4"));
    let length = (10 + header.len() + 1).next_multiple_of(64) - 10;
    save(path, |file| {
        file.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes()].concat())?;
        writeln!(file, "{header:0$}", length - 1)?;
        match code {
            Some(_) => file.write_all(bytes),
            None => {
                dtype.elements(bytes).try_for_each(|bits| file.write_all(&(dtype.decode(bits) as f32).to_le_bytes()))
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(header: &str, data: &[u8]) -> Result<StoredArray> {
        let length = (header.len() as u16 + 1).to_le_bytes();
        let bytes = [MAGIC, &[1, 0], &length, header.as_bytes(), b"\n", data].concat();
        read_header(&mut &bytes[..], bytes.len() as u64)
    }

    #[test]
    fn fortran_order_and_big_endian_become_row_major_and_little() {
        let header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }";
        let data = [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6];
        let array = open(header, &data).unwrap();
        assert_eq!(array.shape(None).unwrap().to_string(), "i16:2x3");
        assert_eq!(array.read(&mut &data[..], DType::I16).unwrap(), [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
    }

    #[test]
    fn bad_headers_are_refused_with_their_cause() {
        let header =
            |descr: &str, shape: &str| format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}");
        for (header, cause) in [
            (header("'<f4'", "(1000000000000,)"), "cut short"),
            (header("'<f4'", "(4294967296, 4294967296, 4)"), "too large"),
            (header("'<f4'", "(-1,)"), "not a shape"),
            (header("'<U1'", "(1,)"), "no match"),
            (header(&"[".repeat(4000), "(1,)"), "corrupt"),
        ] {
            let message = open(&header, &[0; 8]).err().unwrap().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
