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

/// Reads up to the data, and holds the file's `length` against the header.
pub(super) fn read_header(file: &mut dyn Read, length: u64) -> Result<StoredArray> {
    let mut start = Vec::new();
    let mut read_more =
        |start: &mut Vec<u8>, count| file.take(count).read_to_end(start).map_err(|error| input!("{error}"));
    read_more(&mut start, 12)?;
    require!(start.starts_with(MAGIC) && start.len() == 12, "this is not a .npy file; write one with numpy.save");
    let (width, at) = if start[6] == 1 { (DType::U16, 10) } else { (DType::U32, 12) };
    let end = at as u64 + width.elements(&start[8..at]).sum::<u64>();
    read_more(&mut start, end.min(LONGEST_HEADER).saturating_sub(12))?;
    require!(start.len() as u64 == end, "the header is cut short, or longer than any plain array's");
    refuse_costly_header(&start[at..])?;
    // ml_dtypes saves one of its 8-bit floats under a code that NumPy itself cannot read.
    if let Some(code) = start.windows(3).position(|code| code == b"f1'") {
        start[code] = b'V';
    }
    let header = npyz::NpyHeader::from_reader(&start[..]).map_err(|error| input!("the header is corrupt: {error}"))?;

    let (description, dims) = (header.dtype().descr(), header.shape());
    let (order, code) = description.trim_matches('\'').split_at_checked(1).unwrap_or_default();
    let mut stored = match (code, TYPE_CODES.iter().find(|(known, _)| code == *known)) {
        (_, Some((_, dtype))) => Shape::new(*dtype, dims),
        ("c8", _) => Shape::complex(DType::F32, dims),
        ("c16", _) => Shape::complex(DType::F64, dims),
        ("V1", _) => Shape::new(DType::U8, dims),
        ("V2", _) => Shape::new(DType::U16, dims),
        _ => Err(input!("NumPy's type {description} has no match; save floats, complex numbers, integers or bools")),
    }?;
    if header.order() == npyz::Order::Fortran {
        // The two parts of a complex number stay together.
        let axes = (dims.len()..stored.dims().len()).chain(0..dims.len());
        stored = stored.dense_in_order(axes);
    }
    StoredArray { stored, is_opaque: code.starts_with('V'), big_endian: order == ">" }
        .check_length(length.saturating_sub(end))
}

/// The header's parser is recursive, and multiplies the sizes unchecked.
fn refuse_costly_header(text: &[u8]) -> Result<()> {
    let brackets = text.iter().filter(|byte| b"{[(".contains(byte)).count();
    require!(brackets <= 2, "the header is corrupt, or describes records; save a plain array of numbers");
    let text = String::from_utf8_lossy(text);
    let sizes = text.split_once('(').and_then(|(_, rest)| rest.split_once(')')).map(|(sizes, _)| sizes);
    let sizes = sizes.ok_or_else(|| input!("the header is corrupt: it has no shape"))?;
    let dims =
        sizes.split(',').map(str::trim).filter(|dim| !dim.is_empty()).map(str::parse).collect::<Result<Vec<_>, _>>();
    Shape::new(DType::U8, &dims.map_err(|_| input!("the header is corrupt: ({sizes}) is not a shape"))?).map(drop)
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
        let (header, data) =
            ("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]);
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
