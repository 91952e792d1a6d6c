//! NumPy's .npy files.

use super::{DType, Shape};
use crate::error::{Error, Result, input, require};
use crate::text::{open_file, size};
use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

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

/// An open file whose header has been read, and whose length has been held against it.
pub(crate) struct Reader {
    file: File,
    /// With the strides of the file's own order.
    stored: Shape,
    big_endian: bool,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, length) = open_file(path)?;
        Self::read_header(file, length).map_err(|error| error.within(path.display()))
    }

    fn read_header(mut file: File, length: u64) -> Result<Self> {
        let mut start = Vec::new();
        (&mut file).take(LONGEST_HEADER).read_to_end(&mut start).map_err(|error| input!("{error}"))?;
        require!(start.starts_with(MAGIC) && start.len() >= 12, "this is not a .npy file; write one with numpy.save");
        let (width, at) = if start[6] == 1 { (DType::U16, 10) } else { (DType::U32, 12) };
        let end = at + width.elements(&start[8..at]).sum::<u64>() as usize;
        let text =
            start.get(at..end).ok_or_else(|| input!("the header is cut short, or longer than any plain array's"))?;
        refuse_costly_header(text)?;
        let header =
            npyz::NpyHeader::from_reader(&start[..end]).map_err(|error| input!("the header is corrupt: {error}"))?;

        let description = header.dtype().descr();
        let code = description.trim_matches('\'');
        let known = TYPE_CODES.iter().find(|(known, _)| code.get(1..) == Some(known));
        let dtype =
            known.ok_or_else(|| input!("NumPy's type {description} has no match; save floats, integers or bools"))?.1;
        let mut stored = Shape::new(dtype, header.shape())?;
        if header.order() == npyz::Order::Fortran {
            stored = stored.dense_in_order(0..header.shape().len());
        }
        let (needed, held) = (stored.storage_bytes(), length - end as u64);
        require!(
            held >= needed,
            "the file is cut short: its header claims {} of data, and it has {}",
            size(needed),
            size(held)
        );
        file.seek(SeekFrom::Start(end as u64)).map_err(|error| input!("{error}"))?;
        Ok(Reader { file, stored, big_endian: code.starts_with('>') })
    }

    /// Always row-major, whatever the file's order.
    pub fn shape(&self) -> Shape {
        self.stored.clone().dense_in_order((0..self.stored.dims().len()).rev())
    }

    /// The values, row-major and little-endian.
    pub fn read(mut self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.stored.storage_bytes() as usize];
        self.file.read_exact(&mut bytes).map_err(|error| input!("reading a .npy file: {error}"))?;
        if self.big_endian {
            bytes.chunks_exact_mut(self.stored.dtype().size()).for_each(<[u8]>::reverse);
        }
        self.stored.gather(bytes)
    }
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

/// Saves row-major `bytes`. Types that NumPy lacks are saved as f32.
pub(crate) fn write(path: &Path, shape: &Shape, bytes: &[u8]) -> Result<()> {
    let dtype = shape.dtype();
    let code = TYPE_CODES.iter().find(|(_, known)| *known == dtype).map(|(code, _)| *code);
    let dims: String = shape.dims().iter().map(|dim| format!("{dim}, ")).collect();
    let order = if code.is_some() && dtype.size() == 1 { '|' } else { '<' };
    let header = format!("{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({dims}), }}", code.unwrap_or("f4"));
    let length = (10 + header.len() + 1).next_multiple_of(64) - 10;
    let save = || {
        let mut file = BufWriter::new(File::create(path)?);
        file.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes()].concat())?;
        writeln!(file, "{header:0$}", length - 1)?;
        match code {
            Some(_) => file.write_all(bytes)?,
            None => {
                dtype.elements(bytes).try_for_each(|bits| file.write_all(&(dtype.decode(bits) as f32).to_le_bytes()))?
            }
        }
        file.flush()
    };
    save().map_err(|error| Error::writing(path, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(header: &str, data: &[u8]) -> Result<Reader> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let length = (header.len() as u16 + 1).to_le_bytes();
        std::fs::write(&file, [MAGIC, &[1, 0], &length, header.as_bytes(), b"\n", data].concat()).unwrap();
        Reader::open(file.path())
    }

    #[test]
    fn fortran_order_and_big_endian_become_row_major_and_little() {
        let header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }";
        let reader = open(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]).unwrap();
        assert_eq!(reader.shape().to_string(), "i16:2x3");
        assert_eq!(reader.read().unwrap(), [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
    }

    #[test]
    fn bad_headers_are_refused_with_their_cause() {
        let header =
            |descr: &str, shape: &str| format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}");
        for (header, cause) in [
            (header("'<f4'", "(1000000000000,)"), "cut short"),
            (header("'<f4'", "(4294967296, 4294967296, 4)"), "too large"),
            (header("'<f4'", "(-1,)"), "not a shape"),
            (header("'<c8'", "(1,)"), "no match"),
            (header(&"[".repeat(4000), "(1,)"), "corrupt"),
        ] {
            let message = open(&header, &[0; 8]).err().unwrap().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
