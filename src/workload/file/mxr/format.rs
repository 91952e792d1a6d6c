//! A .mxr file as it is stored: one MessagePack map. Its large values are borrowed, and so never read here.

use crate::error::{Result, input, require};
use crate::tensor::{DType, Shape};
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::Value;
use std::fmt;
use std::ops::RangeInclusive;

const VERSIONS: RangeInclusive<u64> = 7..=8;
const DEEPEST: usize = 64;

#[derive(Deserialize)]
struct Header {
    version: u64,
}

#[derive(Deserialize)]
struct File<'a> {
    targets: Vec<Target>,
    #[serde(borrow)]
    modules: IndexMap<String, Module<'a>>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}

#[derive(Deserialize)]
struct Module<'a> {
    #[serde(borrow)]
    nodes: Option<Vec<Instruction<'a>>>,
}

#[derive(Deserialize)]
pub(super) struct Instruction<'a> {
    /// Its id, such as `@7`, or a parameter's name.
    pub output: String,
    pub name: String,
    pub shape: StoredShape,
    #[serde(borrow)]
    pub operator: Operator<'a>,
    pub inputs: Vec<String>,
    #[serde(borrow)]
    pub literal: Option<Literal<'a>>,
}

/// The fields of all ops that can be run. Another op may use a name for anything, so the small ones take any value.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Operator<'a> {
    #[serde(borrow)]
    pub code_object: Binary<'a>,
    #[serde(borrow)]
    pub literal: Option<Literal<'a>>,
    pub parameter: Value,
    pub symbol_name: Value,
    pub global: Value,
    pub local: Value,
    pub output_arg: Value,
    pub offset: Value,
    pub axes: Value,
    pub starts: Value,
    pub index: Value,
    pub value: Value,
    pub alpha: Value,
    pub beta: Value,
    pub compute_fp32: Value,
    pub solution_idx: Value,
    pub stream: Value,
    pub event: Value,
    pub text: Value,
}

#[derive(Deserialize)]
pub(super) struct Literal<'a> {
    #[serde(borrow, default)]
    pub data: Binary<'a>,
}

/// It is stored as a list of chunks, or as a list with a number for each byte.
#[derive(Default)]
pub(super) struct Binary<'a> {
    pub chunks: Vec<&'a [u8]>,
    pub listed: Vec<u8>,
}

impl Binary<'_> {
    pub fn to_vec(&self) -> Vec<u8> {
        [&self.chunks.concat()[..], &self.listed].concat()
    }

    pub fn len(&self) -> u64 {
        (self.chunks.iter().map(|chunk| chunk.len()).sum::<usize>() + self.listed.len()) as u64
    }
}

struct BinaryReader<'b, 'a>(&'b mut Binary<'a>);

impl<'de: 'a, 'a> serde::de::DeserializeSeed<'de> for BinaryReader<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de: 'a, 'a> Visitor<'de> for BinaryReader<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("bytes")
    }

    fn visit_borrowed_bytes<E>(self, chunk: &'de [u8]) -> Result<(), E> {
        self.0.chunks.push(chunk);
        Ok(())
    }

    fn visit_u64<E: serde::de::Error>(self, byte: u64) -> Result<(), E> {
        self.0.listed.push(byte.try_into().map_err(E::custom)?);
        Ok(())
    }

    fn visit_i64<E: serde::de::Error>(self, byte: i64) -> Result<(), E> {
        self.0.listed.push(i8::try_from(byte).map_err(E::custom)?.cast_unsigned());
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(BinaryReader(self.0))?.is_some() {}
        Ok(())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Binary<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut binary = Binary::default();
        deserializer.deserialize_any(BinaryReader(&mut binary)).map(|()| binary)
    }
}

#[derive(Deserialize)]
pub(super) struct StoredShape {
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default)]
    lens: Vec<u64>,
    #[serde(default)]
    strides: Vec<u64>,
    #[serde(default)]
    sub_shapes: Vec<StoredShape>,
    #[serde(default)]
    dynamic_dimensions: Vec<IgnoredAny>,
}

impl StoredShape {
    pub fn is_dynamic(&self) -> bool {
        !self.dynamic_dimensions.is_empty() || self.sub_shapes.iter().any(StoredShape::is_dynamic)
    }

    /// `None` unless it is a tuple.
    pub fn members(&self) -> Option<&[StoredShape]> {
        (self.type_name == "tuple_type").then_some(&self.sub_shapes)
    }

    /// Itself, or all tensors of a tuple.
    pub fn leaves(&self) -> Vec<&StoredShape> {
        self.members().map_or_else(|| vec![self], |members| members.iter().flat_map(StoredShape::leaves).collect())
    }

    /// `None` if it has no elements.
    pub fn shape(&self) -> Result<Option<Shape>> {
        if self.lens.is_empty() || self.lens.contains(&0) {
            return Ok(None);
        }
        let dense = Shape::new(self.dtype()?, &self.lens)?;
        require!(
            self.strides.len() == self.lens.len(),
            "a shape has {} sizes and {} strides",
            self.lens.len(),
            self.strides.len()
        );
        // The stride of a dimension of 1 may be anything.
        let strides = (0..self.lens.len())
            .map(|axis| if self.lens[axis] == 1 { dense.strides()[axis] } else { self.strides[axis] });
        let strides = Vec::from_iter(strides);
        dense.with_strides(&strides).map(Some)
    }

    /// As MIGraphX has them, those of dimensions of 1 too.
    pub fn strides(&self) -> &[u64] {
        &self.strides
    }

    fn dtype(&self) -> Result<DType> {
        match self.type_name.trim_end_matches("_type") {
            // Two to a byte, and its shapes count the bytes.
            "fp4x2" => Ok(DType::U8),
            name => name.parse().map_err(|_| input!("the type `{}` is not known", self.type_name)),
        }
    }
}

fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, rmp_serde::decode::Error> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(bytes);
    decoder.set_max_depth(DEEPEST);
    T::deserialize(&mut decoder)
}

/// The instructions of its main module.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<Instruction<'_>>> {
    require!(!bytes.starts_with(b"{"), "this is MIGraphX's JSON form; save the program with --binary");
    let damaged = |error| input!("this is not a MIGraphX program, or it is cut short or corrupt ({error})");
    let Header { version } = decode(bytes).map_err(damaged)?;
    require!(
        VERSIONS.contains(&version),
        "it has version {version} of MIGraphX's format, and hiptime reads {} and {}",
        VERSIONS.start(),
        VERSIONS.end()
    );
    let mut file: File = decode(bytes).map_err(damaged)?;
    // A candidate of tuning is put together from compiled parts, and names no target.
    if let Some(other) = file.targets.iter().find(|target| target.name != "gpu") {
        return Err(input!("it was compiled for the target `{}`; compile it with --gpu", other.name));
    }
    let main = file.modules.swap_remove("main").and_then(|module| module.nodes);
    main.ok_or_else(|| input!("it has no module `main` with instructions"))
}
