/// A float format of 8 or 16 bits. kernels/minifloat.h does the same arithmetic on the device.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Minifloat {
    mantissa_bits: u64,
    bias: u64,
    sign_bit: u64,
    /// The code of the largest finite value.
    pub largest: u64,
    /// Whether the code of negative zero is the format's NaN.
    unsigned_zero: bool,
}

impl Minifloat {
    pub const F16: Self = Self::new(10, 15, 0x8000, 0x7bff, false);
    pub const BF16: Self = Self::new(7, 127, 0x8000, 0x7f7f, false);
    pub const E4M3: Self = Self::new(3, 7, 0x80, 0x7e, false);
    pub const E5M2: Self = Self::new(2, 15, 0x80, 0x7b, false);
    pub const E4M3_FNUZ: Self = Self::new(3, 8, 0x80, 0x7f, true);
    pub const E5M2_FNUZ: Self = Self::new(2, 16, 0x80, 0x7f, true);

    const fn new(mantissa_bits: u64, bias: u64, sign_bit: u64, largest: u64, unsigned_zero: bool) -> Self {
        Self { mantissa_bits, bias, sign_bit, largest, unsigned_zero }
    }

    /// As the kernels take it.
    pub fn words(self) -> [u64; 5] {
        [self.mantissa_bits, self.bias, self.sign_bit, self.largest, self.unsigned_zero.into()]
    }

    /// Rounds to nearest, ties to even. Finite values saturate; an infinity that the format lacks becomes NaN.
    pub fn encode(self, value: f64) -> u64 {
        let magnitude = value.abs();
        let code = if !value.is_finite() && self.unsigned_zero {
            self.sign_bit
        } else if value.is_nan() {
            self.sign_bit - 1
        } else if value.is_infinite() {
            self.largest + 1
        } else if magnitude < 2f64.powi(1 - self.bias as i32) {
            (magnitude * 2f64.powi((self.bias - 1 + self.mantissa_bits) as i32)).round_ties_even() as u64
        } else {
            let bits = magnitude.to_bits();
            let dropped = 52 - self.mantissa_bits;
            let rounded = (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
            (rounded - ((1023 - self.bias) << self.mantissa_bits)).min(self.largest)
        };
        if value < 0.0 && code != 0 { code | self.sign_bit } else { code }
    }

    pub fn decode(self, code: u64) -> f64 {
        let magnitude = code & (self.sign_bit - 1);
        let one = 1 << self.mantissa_bits;
        let exponent = magnitude / one;
        let mantissa = magnitude % one;
        let value = if magnitude > self.largest || (self.unsigned_zero && code == self.sign_bit) {
            if mantissa != 0 || self.unsigned_zero { f64::NAN } else { f64::INFINITY }
        } else {
            let digits = if exponent == 0 { mantissa } else { one + mantissa };
            digits as f64 * 2f64.powi(exponent.max(1) as i32 - (self.bias + self.mantissa_bits) as i32)
        };
        if code & self.sign_bit == 0 { value } else { -value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use half::{bf16, f16};

    #[test]
    fn sixteen_bit_formats_agree_with_the_half_crate() {
        for bits in (0..0x4770_0000u32).step_by(0x7ff).chain((0..0x4770_0000).step_by(0x1000)) {
            let value = f32::from_bits(bits);
            assert_eq!(Minifloat::F16.encode(value.into()), u64::from(f16::from_f32(value).to_bits()), "{value}");
            assert_eq!(Minifloat::BF16.encode(value.into()), u64::from(bf16::from_f32(value).to_bits()), "{value}");
        }
        for bits in 0..=0x7c00 {
            assert_eq!(Minifloat::F16.decode(bits.into()), f16::from_bits(bits).to_f64());
        }
    }

    #[test]
    fn eight_bit_formats_have_their_published_ranges() {
        for (format, largest, smallest) in [
            (Minifloat::E4M3, 448.0, -9),
            (Minifloat::E5M2, 57344.0, -16),
            (Minifloat::E4M3_FNUZ, 240.0, -10),
            (Minifloat::E5M2_FNUZ, 57344.0, -17),
        ] {
            assert_eq!(format.decode(format.encode(1e9)), largest);
            assert_eq!(format.decode(1), 2f64.powi(smallest));
            assert!(format.decode(format.encode(f64::NAN)).is_nan());
            assert!((0..=format.largest).all(|code| format.encode(format.decode(code)) == code));
        }
    }
}
