use super::{DType, Number};
use crate::error::{Error, Result, input, require};
use crate::text::{count, join};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

const MOST_DIMENSIONS: usize = 16;
/// Far beyond any device, and small enough that no sum or product of sizes overflows.
const MOST_ELEMENTS: u64 = 1 << 56;

/// An element type, dimensions and strides. Parses from `f32:1024x768` or `f32:1024x768:strides=1x1024`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "UncheckedShape")]
pub struct Shape {
    dtype: DType,
    dims: Vec<u64>,
    strides: Vec<u64>,
}

#[derive(Deserialize)]
struct UncheckedShape {
    dtype: DType,
    dims: Vec<u64>,
    strides: Vec<u64>,
}

impl TryFrom<UncheckedShape> for Shape {
    type Error = Error;

    fn try_from(UncheckedShape { dtype, dims, strides }: UncheckedShape) -> Result<Self> {
        let dense = Shape::new(dtype, &dims)?;
        if dense.strides == strides { Ok(dense) } else { dense.with_strides(&strides) }
    }
}

impl Shape {
    /// A row-major shape. No dimension may be 0, and there are at most 16.
    pub fn new(dtype: DType, dims: &[u64]) -> Result<Self> {
        require!(
            dims.len() <= MOST_DIMENSIONS,
            "{} dimensions are more than the limit of {MOST_DIMENSIONS}",
            dims.len()
        );
        require!(!dims.contains(&0), "a dimension is 0; each must be at least 1");
        let elements = dims.iter().fold(1u64, |product, &dim| product.saturating_mul(dim));
        require!(elements <= MOST_ELEMENTS, "{} is too large for any device's memory", join(dims, "x"));
        Ok(Shape { dtype, dims: dims.to_vec(), strides: Vec::new() }.dense_in_order((0..dims.len()).rev()))
    }

    /// Complex numbers, as one more dimension for the real and the imaginary part.
    #[doc(hidden)]
    pub fn complex(part: DType, dims: &[u64]) -> Result<Self> {
        Shape::new(part, &[dims, &[2]].concat())
    }

    /// Reads a type's name, a complex one too, and sizes.
    #[doc(hidden)]
    pub fn parse_parts(dtype: &str, sizes: &str) -> Result<Self> {
        match DType::part_of_complex(dtype) {
            Some(part) => Shape::complex(part, &Shape::parse_sizes(sizes)?),
            None => Shape::new(dtype.parse()?, &Shape::parse_sizes(sizes)?),
        }
    }

    /// The same dimensions with other strides, in elements. A stride of 0 broadcasts.
    pub fn with_strides(mut self, strides: &[u64]) -> Result<Self> {
        let rank = self.dims.len();
        require!(
            strides.len() == rank,
            "{} for {}; give one each",
            count(strides.len(), "stride"),
            count(rank, "dimension")
        );
        let reach = self.dims.iter().zip(strides).map(|(&dim, &stride)| stride.saturating_mul((dim - 1).max(1)));
        require!(reach.fold(0, u64::saturating_add) < MOST_ELEMENTS, "the strides reach past any device's memory");
        self.strides = strides.to_vec();
        Ok(self)
    }

    /// Lays the elements out with no gaps, the first axis given being the fastest.
    #[doc(hidden)]
    pub fn dense_in_order(mut self, axes: impl IntoIterator<Item = usize>) -> Self {
        self.strides.resize(self.dims.len(), 0);
        let mut stride = 1;
        for axis in axes {
            self.strides[axis] = stride;
            stride *= self.dims[axis];
        }
        self
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size along each axis.
    pub fn dims(&self) -> &[u64] {
        &self.dims
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> &[u64] {
        &self.strides
    }

    /// The product of the dimensions.
    pub fn elements(&self) -> u64 {
        self.dims.iter().product()
    }

    /// The bytes from the first element to the end of the last, gaps included.
    pub fn storage_bytes(&self) -> u64 {
        self.storage_elements() * self.dtype.size() as u64
    }

    #[doc(hidden)]
    pub fn storage_elements(&self) -> u64 {
        1 + self.dims.iter().zip(&self.strides).map(|(dim, stride)| (dim - 1) * stride).sum::<u64>()
    }

    /// The bytes that reading every element must move: no gaps, and a repeated element once.
    #[doc(hidden)]
    pub fn distinct_bytes(&self) -> u64 {
        let moving = self.dims.iter().zip(&self.strides).filter(|(_, stride)| **stride != 0);
        moving.map(|(dim, _)| dim).product::<u64>().min(self.storage_elements()) * self.dtype.size() as u64
    }

    #[doc(hidden)]
    pub fn is_row_major(&self) -> bool {
        let dense = self.clone().dense_in_order((0..self.dims.len()).rev());
        (0..self.dims.len()).all(|axis| self.dims[axis] == 1 || self.strides[axis] == dense.strides[axis])
    }

    /// The strides that present this shape as `dims`, to which it broadcasts.
    #[doc(hidden)]
    pub fn broadcast_strides(&self, dims: &[u64]) -> Vec<u64> {
        let own = self.dims.iter().zip(&self.strides).map(|(&dim, &stride)| if dim == 1 { 0 } else { stride });
        std::iter::repeat_n(0, dims.len() - self.dims.len()).chain(own).collect()
    }

    /// Picks the elements out of `storage` in row-major order.
    #[doc(hidden)]
    pub fn gather(&self, storage: Vec<u8>) -> Result<Vec<u8>> {
        if self.is_row_major() {
            return Ok(storage);
        }
        let size = self.dtype.size();
        let mut gathered = Vec::new();
        let no_room = |_| Error::OutOfMemory(format!("the host has too little memory for every element of {self}"));
        gathered.try_reserve_exact(self.elements() as usize * size).map_err(no_room)?;
        let mut index = vec![0; self.dims.len()];
        let mut offset = 0;
        for _ in 0..self.elements() {
            gathered.extend_from_slice(&storage[offset as usize * size..][..size]);
            for axis in (0..index.len()).rev() {
                index[axis] += 1;
                offset += self.strides[axis];
                if index[axis] < self.dims[axis] {
                    break;
                }
                offset -= self.strides[axis] * std::mem::take(&mut index[axis]);
            }
        }
        Ok(gathered)
    }

    /// Reads `1024x768`.
    #[doc(hidden)]
    pub fn parse_sizes(text: &str) -> Result<Vec<u64>> {
        // Python prints a thousand as 1000.0, but 1.000 may be one or a thousand.
        let size = |part: &str| if part.trim().ends_with(".000") { None } else { Number::parse_whole(part) };
        let sizes = text.split(['x', 'X', '×']).map(size).collect::<Option<_>>();
        sizes.ok_or_else(|| input!("`{text}` is not a list of sizes; write whole numbers joined by x, like 1024x768"))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.dtype, if self.dims.is_empty() { "1".into() } else { join(&self.dims, "x") })?;
        if !self.is_row_major() {
            write!(formatter, ":strides={}", join(&self.strides, "x"))?;
        }
        Ok(())
    }
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (dtype, rest) =
            text.split_once(':').ok_or_else(|| input!("write a shape as TYPE:SIZES, like f32:1024x768"))?;
        let (dims, strides) =
            rest.split_once(":strides=").map_or((rest, None), |(dims, strides)| (dims, Some(strides)));
        let shape = Shape::parse_parts(dtype, dims)?;
        match strides {
            Some(strides) => shape.with_strides(&Shape::parse_sizes(strides)?),
            None => Ok(shape),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gathering_follows_the_strides() {
        let shape: Shape = "u8:2x2x2:strides=1x0x3".parse().unwrap();
        assert_eq!((shape.storage_bytes(), shape.distinct_bytes()), (5, 4));
        assert_eq!(shape.gather(vec![0, 1, 2, 3, 4]).unwrap(), [0, 3, 0, 3, 1, 4, 1, 4]);
    }

    #[test]
    fn sizes_past_the_limits_are_refused() {
        let too_deep = format!("f32:{}", join([1; 17], "x"));
        for text in
            ["f32:0", "f32:4294967296x4294967296", "f32:2x2:strides=1", "f32:3:strides=18446744073709551615", &too_deep]
        {
            assert!(text.parse::<Shape>().is_err(), "{text}");
        }
    }
}
