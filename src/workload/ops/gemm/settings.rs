use crate::error::{Result, input, require};
use crate::tensor::{DType, Shape};
use crate::text::suggest;
use serde::{Deserialize, Serialize};
use std::fmt;

const SETTINGS: [&str; 5] = ["alpha", "beta", "library", "solution", "accumulate"];
const LIBRARIES: [&str; 3] = ["hipblaslt", "rocblas", "cublas"];

/// It computes `alpha · a b + beta · c`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GemmSettings {
    pub alpha: f64,
    pub beta: f64,
    /// By default, the first that is installed and takes the problem.
    pub library: Option<String>,
    /// The library's number for one of its kernels. With 0 it chooses.
    pub solution: i32,
    /// The type of the sums. By default `f32`, or that of the result if that is wider or an integer.
    pub accumulate: Option<DType>,
}

impl GemmSettings {
    pub const PLAIN: Self = GemmSettings { alpha: 1.0, beta: 0.0, library: None, solution: 0, accumulate: None };

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let no_number = || input!("`{name}` takes a number, and not `{value}`");
        match name {
            "alpha" => self.alpha = value.parse().map_err(|_| no_number())?,
            "beta" => self.beta = value.parse().map_err(|_| no_number())?,
            "solution" => self.solution = value.parse().map_err(|_| no_number())?,
            "library" => self.library = Some(value.to_lowercase()),
            "accumulate" => self.accumulate = Some(value.parse()?),
            _ => return Err(input!("gemm has no setting `{name}`; {}", suggest(name, SETTINGS))),
        }
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        if let Some(name) = &self.library {
            require!(LIBRARIES.contains(&name.as_str()), "unknown library `{name}`; {}", suggest(name, LIBRARIES));
        }
        require!(
            self.solution == 0 || self.library.is_some(),
            "a `solution` is one library's; name that `library` too"
        );
        require!(self.alpha.is_finite() && self.beta.is_finite(), "`alpha` and `beta` must be finite");
        Ok(())
    }

    /// The type of the result, unless a buffer of another is given for it.
    fn usual_result(input: DType) -> Result<DType> {
        require!(
            input.is_float() || input == DType::I8,
            "gemm does not take {input}; use a float type or i8, or the op matmul"
        );
        Ok(match input {
            DType::I8 => DType::I32,
            _ if input.size() == 1 => DType::F32,
            _ => input,
        })
    }

    /// A narrow float may give a wider one.
    pub fn may_give(input: DType, result: DType) -> bool {
        input.is_float() && result.is_float() && (input.size() + 1..=4).contains(&result.size())
    }
}

/// The result, whose dimensions are `dims`. It has the type of the term that is added, if there is one.
pub(crate) fn output(inputs: &[&Shape], dims: &[u64]) -> Result<Shape> {
    let [a, b] = [inputs[0].dtype(), inputs[1].dtype()];
    require!(a == b, "the factors of gemm must have one type, not {a} and {b}");
    let usual = Shape::new(GemmSettings::usual_result(a)?, dims)?;
    let Some(term) = inputs.get(2) else { return Ok(usual) };
    let has_fitting_type = term.dtype() == usual.dtype() || GemmSettings::may_give(a, term.dtype());
    require!(has_fitting_type && term.dims() == dims, "the product is {usual}, so gemm cannot add {term} to it");
    Shape::new(term.dtype(), dims)
}

/// What differs from the plain one, each with a space before it.
impl fmt::Display for GemmSettings {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let GemmSettings { alpha, beta, library, solution, accumulate } = self;
        let given = [
            (*alpha != 1.0).then(|| format!(" alpha={alpha}")),
            (*beta != 0.0).then(|| format!(" beta={beta}")),
            library.as_ref().map(|name| format!(" library={name}")),
            (*solution != 0).then(|| format!(" solution={solution}")),
            accumulate.map(|dtype| format!(" accumulate={dtype}")),
        ];
        given.iter().flatten().try_for_each(|text| formatter.write_str(text))
    }
}
