//! What a program says of its right outputs.

use super::program::Checking;
use super::{BufferSpec, Program};
use crate::error::{Result, require};
use crate::tensor::Tolerances;

impl Checking {
    /// Whether there is anything to hold outputs against.
    pub fn is_asked(&self) -> bool {
        !self.expect.is_empty() || self.reference.is_some()
    }

    /// With what `base` says where it says nothing itself.
    pub fn over(self, base: &Checking) -> Checking {
        let tolerances = self.tolerances.over(&base.tolerances);
        Checking { tolerances, ..if self.is_asked() { self } else { base.clone() } }
    }

    pub fn check_is_unambiguous(&self) -> Result<()> {
        require!(self.expect.is_empty() || self.reference.is_none(), "give `expect` or `reference`, and not both");
        Ok(())
    }
}

impl Program {
    /// Has measuring check that a run leaves `values` in a buffer. It takes the place of a reference.
    ///
    /// ```
    /// use hiptime::{BufferSpec, Program};
    /// let ones: BufferSpec = "f32:8:fill=1".parse()?;
    /// let program = Program::op(&"a + a".parse()?, [ones])?.expect("out", "f32:8:fill=2".parse()?);
    /// # Ok::<(), hiptime::Error>(())
    /// ```
    pub fn expect(mut self, buffer: impl Into<String>, values: BufferSpec) -> Self {
        let buffer = buffer.into();
        let checking = &mut self.checking;
        checking.expect.retain(|(known, _)| *known != buffer);
        checking.expect.push((buffer, values));
        checking.reference = None;
        self
    }

    /// Has measuring check its outputs against those of another program, whose buffers of the same names get the same
    /// values. It takes the place of any expected values.
    pub fn reference(mut self, reference: Program) -> Self {
        self.checking.expect = Vec::new();
        self.checking.reference = Some(Box::new(reference.unchecked()));
        self
    }

    /// Sets how far its outputs may be off. Those that it has stay where `tolerances` gives none.
    pub fn tolerances(mut self, tolerances: &Tolerances) -> Self {
        self.checking.tolerances = tolerances.over(&self.checking.tolerances);
        self
    }

    pub(crate) fn unchecked(self) -> Self {
        Program { checking: Checking::default(), ..self }
    }
}
