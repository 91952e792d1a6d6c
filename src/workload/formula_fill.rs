//! A buffer whose elements are a formula of their index.

use crate::error::{Result, input};
use crate::expression::Formula;
use crate::results::{Param, Params};
use crate::tensor::{DType, Number};

/// The bytes of `count` elements, each the value of `text` with its index as `i`.
pub(super) fn elements(text: &str, dtype: DType, count: u64) -> Result<Vec<u8>> {
    let mut params = Params::from([("i".into(), Param::Whole(0))]);
    let formula = Formula::parse(text, &params)?;
    let mut bytes = Vec::new();
    for index in 0..count as i64 {
        params[0] = Param::Whole(index);
        let bits = formula.evaluate(&params).and_then(|value| match value {
            Param::Whole(whole) => Number::from(whole).bits(dtype),
            other => Number::from(other.as_real().ok_or_else(|| input!("`{other}` is not a number"))?).bits(dtype),
        });
        let bits = bits.map_err(|error| error.within(format_args!("`{text}` at i = {index}")))?;
        bytes.extend(&bits.to_le_bytes()[..dtype.size()]);
    }
    Ok(bytes)
}
