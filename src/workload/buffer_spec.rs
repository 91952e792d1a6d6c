//! A buffer that is yet to be made, and the forms that it takes on the command line and in a program file.

use super::HostArray;
use crate::error::{Error, Result, input, require};
use crate::tensor::array_file::{ArrayFile, EXTENSIONS, is_raw, raw_shape};
use crate::tensor::{DType, Fill, Number, Shape};
use crate::text::suggest;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

const MODIFIERS: [&str; 11] =
    ["strides", "zeros", "fill", "iota", "formula", "uniform", "normal", "out", "reset", "scratch", "fixed"];

/// A buffer that is yet to be made: its shape, its first contents and its role.
///
/// Parses from `f32:1024x768:uniform=0..1` or `weights.npy`; docs/reference/arguments.md has every form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedSpec")]
pub struct BufferSpec {
    pub(crate) shape: Shape,
    pub(crate) contents: Contents,
    pub(crate) is_output: bool,
    pub(crate) resets: bool,
    pub(crate) is_scratch: bool,
    pub(crate) is_fixed: bool,
}

/// What a buffer is to a workload. Those that are not marked show theirs in the first run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// A run leaves it as it is.
    Input,
    /// A run writes all of it.
    Output,
    /// A run changes it.
    InPlace,
    /// A run may leave anything in it.
    Scratch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Contents {
    Fill(Fill),
    /// A value that shows what was left unwritten.
    Marker,
    File(PathBuf),
    /// The array of this name in an archive.
    Member(PathBuf, String),
    /// These bytes of a file, one range after another.
    Ranges(PathBuf, Vec<Range<u64>>),
    Bytes(Arc<HostArray>),
    /// An expression of `i`, the index of an element in memory.
    Formula(String),
    /// The caller's device memory, at this address. Only unsafe code may vouch for one.
    #[serde(skip_deserializing)]
    Adopted(u64),
}

#[derive(Deserialize)]
struct UncheckedSpec {
    shape: Shape,
    contents: Contents,
    is_output: bool,
    resets: bool,
    #[serde(default)]
    is_scratch: bool,
    #[serde(default)]
    is_fixed: bool,
}

impl TryFrom<UncheckedSpec> for BufferSpec {
    type Error = Error;

    fn try_from(
        UncheckedSpec { shape, contents, is_output, resets, is_scratch, is_fixed }: UncheckedSpec,
    ) -> Result<Self> {
        contents.check(&shape)?;
        Ok(BufferSpec { shape, contents, is_output, resets, is_scratch, is_fixed })
    }
}

impl Contents {
    fn check(&self, shape: &Shape) -> Result<()> {
        match self {
            Contents::Fill(fill) => fill.check(shape.dtype()),
            Contents::Formula(text) => super::formula_fill::elements(text, shape.dtype(), 1).map(drop),
            Contents::Bytes(array) if array.bytes().len() as u64 != shape.storage_bytes() => {
                Err(input!("{shape} holds {} bytes, and {} were given", shape.storage_bytes(), array.bytes().len()))
            }
            Contents::Ranges(_, ranges) => {
                let bytes =
                    ranges.iter().map(|range| range.end.saturating_sub(range.start)).fold(0, u64::saturating_add);
                require!(
                    bytes == shape.storage_bytes(),
                    "{shape} holds {} bytes, and {bytes} were given",
                    shape.storage_bytes()
                );
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

impl BufferSpec {
    fn with(shape: Shape, contents: Contents) -> Self {
        BufferSpec { shape, contents, is_output: false, resets: false, is_scratch: false, is_fixed: false }
    }

    /// A buffer that is filled on the device.
    pub fn new(shape: Shape, fill: Fill) -> Result<Self> {
        fill.check(shape.dtype())?;
        Ok(Self::with(shape, Contents::Fill(fill)))
    }

    /// A buffer with the type, shape and values of a .npy file. It is row-major, whatever the file's order.
    pub fn from_npy(path: impl Into<PathBuf>) -> Result<Self> {
        Ok(Self::from_file(path.into(), "")?.0)
    }

    /// `suffix` may name an array and then a type, or for a raw file sizes, each after a colon. The rest of it is given back.
    fn from_file(path: PathBuf, suffix: &str) -> Result<(Self, String)> {
        let file = ArrayFile::open(&path)?;
        let (name, rest) = file.choose(suffix)?;
        let type_of = |name: &str| DType::part_of_complex(name).or(name.parse().ok());
        let (types, mut modifiers): (Vec<_>, Vec<_>) = rest.split(':').partition(|part| type_of(part).is_some());
        require!(types.len() <= 1, "`{}` is a second type; give one", types[1]);
        let wanted = types.first().and_then(|name| type_of(name));
        let shape = file.with_array(name.as_deref(), |array, _| {
            if !is_raw(&path) {
                return array.shape(wanted);
            }
            let sizes = modifiers.extract_if(.., |part| part.trim().starts_with(|c: char| c.is_ascii_digit())).next();
            raw_shape(array.shape(None)?.elements(), wanted.unwrap_or(DType::U8), sizes)
        })?;
        let contents = name.map_or(Contents::File(path.clone()), |name| Contents::Member(path, name));
        Ok((Self::with(shape, contents), modifiers.join(":")))
    }

    pub(crate) fn is_untyped(&self) -> bool {
        self.file().is_some_and(is_raw) && self.shape.dtype() == DType::U8
    }

    /// A raw file with no type of its own takes that of the buffer which it is held against.
    pub(crate) fn typed_like(&self, buffer: &Shape) -> Result<Self> {
        let shape = Shape::new(buffer.dtype(), buffer.dims())?;
        let whole_elements = self.shape.storage_bytes() / shape.dtype().size() as u64;
        let fits = self.is_untyped() && shape.elements() == whole_elements;
        Ok(if fits { BufferSpec { shape, ..self.clone() } } else { self.clone() })
    }

    /// It holds a place, and takes no memory to speak of.
    pub(super) fn filler() -> Self {
        Self::from(Shape::new(DType::U8, &[1]).expect("it is a shape")).scratch()
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        match &self.contents {
            Contents::File(path) | Contents::Member(path, _) | Contents::Ranges(path, _) => Some(path),
            _ => None,
        }
    }

    pub(super) fn from_ranges(shape: Shape, path: PathBuf, ranges: Vec<Range<u64>>) -> Result<Self> {
        let contents = Contents::Ranges(path, ranges);
        contents.check(&shape)?;
        Ok(Self::with(shape, contents))
    }

    /// The values of a buffer that comes from an array's file.
    pub(crate) fn read_file(&self) -> Result<Vec<u8>> {
        let name = if let Contents::Member(_, name) = &self.contents { Some(name.as_str()) } else { None };
        self.file().map_or(Ok(Vec::new()), |path| ArrayFile::open(path)?.read(name, &self.shape))
    }

    /// A buffer whose whole storage starts as `bytes`.
    pub fn from_bytes(shape: Shape, bytes: Vec<u8>) -> Result<Self> {
        let contents = Contents::Bytes(HostArray::new(bytes));
        contents.check(&shape)?;
        Ok(Self::with(shape, contents))
    }

    /// The caller's own device memory. A program with one runs in this process.
    ///
    /// Unless it is an [output](BufferSpec::out), it is as it was afterwards. After tuning, an output has the winner's
    /// values.
    ///
    /// # Safety
    /// `address` is on the device that the program runs on, with `shape.storage_bytes()` behind it while it runs.
    pub unsafe fn adopt(shape: Shape, address: u64) -> Self {
        Self::with(shape, Contents::Adopted(address))
    }

    /// Marks it as an output. Unless it was given contents, it starts as NaN or a marker.
    pub fn out(mut self) -> Self {
        if self.contents == Contents::Fill(Fill::Random) {
            self.contents = Contents::Marker;
        }
        BufferSpec { is_output: true, ..self }
    }

    /// Has it refilled before every launch.
    pub fn reset(self) -> Self {
        BufferSpec { resets: true, ..self }
    }

    /// Marks it as a workspace, whose contents are never checked.
    pub fn scratch(self) -> Self {
        BufferSpec { is_scratch: true, ..self }
    }

    /// Has strict checking leave its values as they are, as those of a mask or a table must be. A random fill is drawn
    /// anew all the same.
    pub fn fixed(self) -> Self {
        BufferSpec { is_fixed: true, ..self }
    }

    pub(crate) fn role(&self, is_changed: bool) -> Role {
        match (self.is_scratch, self.is_output, is_changed) {
            (true, ..) => Role::Scratch,
            (_, true, _) => Role::Output,
            (.., true) => Role::InPlace,
            _ => Role::Input,
        }
    }

    pub(crate) fn is_adopted(&self) -> bool {
        matches!(self.contents, Contents::Adopted(_))
    }

    pub(crate) fn starts_as_zeros(&self) -> bool {
        match &self.contents {
            Contents::Fill(Fill::Constant(value)) => value.real() == 0.0,
            contents => *contents == Contents::Fill(Fill::Zeros),
        }
    }

    /// Whether another seed gives it other values.
    pub(crate) fn is_seeded(&self) -> bool {
        matches!(self.contents, Contents::Fill(fill) if fill.is_seeded())
    }

    /// Whether it holds numbers whose range nobody chose.
    pub(crate) fn has_default_range(&self) -> bool {
        self.contents == Contents::Fill(Fill::Random) && self.shape.dtype() != DType::Bool && !self.is_scratch
    }

    /// Whether it starts as more than a marker or a workspace. Zeros are values only if they are marked as fixed.
    pub(crate) fn has_values(&self) -> bool {
        self.contents != Contents::Marker && !self.is_scratch && (self.is_fixed || !self.starts_as_zeros())
    }

    /// Whether it holds floats that no seed changes, and that strict checking may.
    pub(crate) fn has_floats_to_vary(&self) -> bool {
        self.shape.dtype().is_float() && !self.is_seeded() && !self.is_fixed
    }

    /// Whether its values came from the caller.
    pub(crate) fn is_given(&self) -> bool {
        !matches!(self.contents, Contents::Fill(_) | Contents::Marker)
    }

    /// Whether the two start with the same values, if they have the same seed.
    pub(crate) fn starts_like(&self, other: &BufferSpec) -> bool {
        let a = &self.shape;
        let b = &other.shape;
        let is_reshaped =
            a.is_row_major() && b.is_row_major() && (a.dtype(), a.elements()) == (b.dtype(), b.elements());
        (a == b || is_reshaped)
            && (self.contents == other.contents || (self.starts_as_zeros() && other.starts_as_zeros()))
    }

    /// Whether it starts with values that may spare a run some of the work that it takes on `other`.
    pub(crate) fn has_head_start_on(&self, other: &BufferSpec) -> bool {
        let is_same = self.contents == other.contents || (self.starts_as_zeros() && other.starts_as_zeros());
        !is_same && !matches!(self.contents, Contents::Marker | Contents::Fill(Fill::Random))
    }

    /// Whether it is marked as one that a run changes.
    pub(crate) fn may_change(&self) -> bool {
        self.is_output || self.resets || self.is_scratch
    }

    /// Whether it is scratch whose first values were chosen, as a counter's are, and that nothing refills.
    pub(crate) fn is_workspace_with_values(&self) -> bool {
        self.is_scratch && !self.resets && !matches!(self.contents, Contents::Fill(Fill::Random) | Contents::Marker)
    }

    /// Whether a run may change it without losing anything.
    pub(crate) fn is_expendable(&self) -> bool {
        self.may_change() || self.starts_as_zeros()
    }

    /// Its type, dimensions and strides.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Parses `text`, with a file's path being relative to `folder`.
    pub(crate) fn parse_in(text: &str, folder: &Path) -> Result<Self> {
        let text = text.trim();
        let (mut spec, modifiers) = match split_file(text) {
            Some((path, suffix)) => Self::from_file(folder.join(path), suffix)?,
            None => {
                let (dtype, rest) = text.split_once(':').ok_or_else(|| {
                    input!("write a buffer as TYPE:SIZES, like f32:1024x768, or name a .npy, .npz, .safetensors or .bin file")
                })?;
                let (dims, rest) = rest.split_at(rest.find(':').unwrap_or(rest.len()));
                (Shape::parse_parts(dtype, dims)?.into(), rest.into())
            }
        };
        let mut seen = Vec::new();
        for modifier in modifiers.split(':').skip(1) {
            let lower = modifier.trim().to_lowercase();
            let (name, value) =
                lower.split_once('=').map_or((lower.as_str(), None), |(name, value)| (name.trim(), Some(value)));
            let kind = spec.modify(name, value)?;
            require!(!seen.contains(&kind), "`{modifier}` is a second {kind}; give one");
            seen.push(kind);
        }
        let spec = if spec.is_output { spec.out() } else { spec };
        require!(
            !(spec.is_fixed && spec.is_seeded()),
            "`fixed` is for a file or a constant fill; a random one keeps to its range"
        );
        Ok(spec)
    }

    /// Returns the kind of modifier that it was.
    fn modify(&mut self, name: &str, value: Option<&str>) -> Result<&'static str> {
        let from_file = self.file().is_some();
        let fill = match (name, value) {
            ("out", None) => {
                self.is_output = true;
                return Ok("`out`");
            }
            ("reset", None) => {
                self.resets = true;
                return Ok("`reset`");
            }
            ("scratch", None) => {
                self.is_scratch = true;
                return Ok("`scratch`");
            }
            ("fixed", None) => {
                self.is_fixed = true;
                return Ok("`fixed`");
            }
            _ if from_file => {
                return Err(input!(
                    "`{name}` is not an array of the file; a file has its own layout and values, and takes only a type, `reset`, `out`, `scratch` and `fixed`"
                ));
            }
            ("strides", Some(strides)) => {
                self.shape = self.shape.clone().with_strides(&Shape::parse_sizes(strides)?)?;
                return Ok("list of strides");
            }
            ("formula", Some(expression)) => {
                self.contents = Contents::Formula(expression.into());
                self.contents.check(&self.shape)?;
                return Ok("fill");
            }
            ("zeros", None) => Fill::Zeros,
            ("iota", None) => Fill::Iota,
            ("normal", None) => Fill::Normal,
            ("uniform", None) => Fill::Random,
            ("fill", Some(value)) => Fill::Constant(value.parse()?),
            ("uniform", Some(range)) => {
                let (low, high) = range
                    .split_once("..")
                    .ok_or_else(|| input!("write a range as uniform=LO..HI, like uniform=0..1"))?;
                Fill::Uniform(low.parse::<Number>()?, high.parse()?)
            }
            ("strides" | "fill" | "formula", None) => {
                return Err(input!("`{name}` needs a value, like strides=1x1024 or fill=0.5"));
            }
            _ if MODIFIERS.contains(&name) => return Err(input!("`{name}` takes no value")),
            _ => return Err(input!("unknown modifier `{name}`; {}", suggest(name, MODIFIERS))),
        };
        fill.check(self.shape.dtype())?;
        self.contents = Contents::Fill(fill);
        Ok("fill")
    }
}

/// A file's path, and what follows it.
pub(super) fn split_file(text: &str) -> Option<(&str, &str)> {
    let lower = text.to_ascii_lowercase();
    let ends =
        EXTENSIONS.iter().flat_map(|extension| lower.match_indices(extension).map(|(at, found)| at + found.len()));
    ends.filter(|&end| end == text.len() || text[end..].starts_with(':')).min().map(|end| text.split_at(end))
}

impl From<Shape> for BufferSpec {
    /// With the default random fill.
    fn from(shape: Shape) -> Self {
        Self::with(shape, Contents::Fill(Fill::Random))
    }
}

impl FromStr for BufferSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse_in(text, Path::new("")).map_err(|error| error.within(format_args!("`{text}`")))
    }
}
