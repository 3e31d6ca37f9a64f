//! A reference that rounds by searching a list of every value, built from the published layouts.

use treepie_float::{Conversion, Format, Number, Overflow, Rounding};

/// What the specifications say of a format, stated apart from the crate's own table.
struct Layout {
    format: Format,
    mantissa_bits: i32,
    least: f64,
    largest: f64,
    sign: u64,
    /// The magnitude's code for a value out of range, without saturation.
    beyond: Option<u64>,
}

fn layouts() -> [Layout; 13] {
    let layout = |format, mantissa_bits, least, largest, sign, beyond| Layout {
        format,
        mantissa_bits,
        least: 2f64.powi(least),
        largest,
        sign,
        beyond,
    };
    [
        layout(Format::F16, 10, -24, 65504.0, 0x8000, Some(0x7c00)),
        layout(Format::BF16, 7, -133, 255.0 * 2f64.powi(120), 0x8000, Some(0x7f80)),
        layout(Format::E5M2, 2, -16, 57344.0, 0x80, Some(0x7c)),
        layout(Format::E4M3FN, 3, -9, 448.0, 0x80, Some(0x7f)),
        layout(Format::E3M2FN, 2, -4, 28.0, 0x20, None),
        layout(Format::E2M3FN, 3, -3, 7.5, 0x20, None),
        layout(Format::E2M1FN, 1, -1, 6.0, 0x8, None),
        layout(Format::E5M2FNUZ, 2, -17, 57344.0, 0x80, Some(0x80)),
        layout(Format::E4M3, 3, -9, 240.0, 0x80, Some(0x78)),
        layout(Format::E4M3FNUZ, 3, -10, 240.0, 0x80, Some(0x80)),
        layout(Format::E4M3B11FNUZ, 3, -13, 30.0, 0x80, Some(0x80)),
        layout(Format::E3M4, 4, -6, 15.5, 0x80, Some(0x70)),
        layout(Format::E8M0FNU, 0, -127, 2f64.powi(127), 0, Some(0xff)),
    ]
}

impl Layout {
    /// The value of each code from 0 up, and last the first step beyond the range.
    fn values(&self) -> Vec<f64> {
        let mut values = vec![if self.sign == 0 { self.least } else { 0.0 }];
        let mut step = self.least;
        while let Some(&last) = values.last().filter(|&&last| last <= self.largest) {
            if last >= step * 2f64.powi(self.mantissa_bits + 1) {
                step *= 2.0;
            }
            values.push(last + step);
        }
        values
    }

    fn round(&self, values: &[f64], x: f64, conversion: Conversion) -> u64 {
        let (negative, size, largest) = (x.is_sign_negative(), x.abs(), values.len() - 2);
        if self.sign == 0 && x <= 0.0 {
            return if conversion.saturate { 0 } else { 0xff };
        }
        let below = values.partition_point(|&value| value <= size).clamp(1, largest + 1) - 1;
        let middle = (values[below] + values[below + 1]) / 2.0;
        let outward = match conversion.rounding {
            Rounding::NearestEven => size > middle || size == middle && (below % 2 == 1 || self.sign == 0),
            Rounding::NearestAway => size >= middle,
            Rounding::TowardZero => false,
            Rounding::Up => !negative && size > values[below],
            Rounding::Down => negative && size > values[below],
        };
        let unbounded = conversion.overflow == Overflow::Infinity && size >= values[largest + 1];
        let code = below + usize::from(outward || unbounded || x.is_infinite());
        let code = match self.beyond {
            Some(beyond) if code > largest && !conversion.saturate => beyond,
            _ => code.min(largest) as u64,
        };
        let unsigned_zero = code == 0 && self.beyond == Some(self.sign);
        if negative && !unsigned_zero { self.sign | code } else { code }
    }
}

#[test]
fn every_code_has_its_listed_value() {
    for layout in layouts() {
        let values = layout.values();
        assert_eq!(layout.format.largest() as usize, values.len() - 2, "{}", layout.format);
        for (code, &value) in (0..).zip(&values[..values.len() - 1]) {
            assert_eq!(layout.format.to_f64(code), value, "{} {code:#x}", layout.format);
            if layout.sign != 0 && code != 0 {
                assert_eq!(layout.format.to_f64(code | layout.sign), -value, "{} {code:#x}", layout.format);
            }
        }
    }
}

#[test]
fn rounding_agrees_with_a_search() {
    let mut random = fastrand::Rng::with_seed(1);
    for layout in layouts() {
        let values = layout.values();
        for from in Format::ALL {
            let cases = Conversion::new(from.into(), layout.format.into()).edge_cases();
            for conversion in Conversion::modes(from.into(), layout.format.into()) {
                for bits in crate::share(&cases, 500, &mut random).filter(|&bits| !from.is_nan(bits)) {
                    let expected = layout.round(&values, from.to_f64(bits), conversion);
                    assert_eq!(conversion.apply(bits), expected, "{conversion} of {bits:#x}");
                }
            }
        }
        for conversion in Conversion::modes(Number::Signed(32), layout.format.into()) {
            for integer in (-500..500).chain((0..500).map(|_| random.i32(..) >> random.u32(..24))) {
                let expected = layout.round(&values, integer.into(), conversion);
                assert_eq!(conversion.apply(integer as u64), expected, "{conversion} of {integer}");
            }
        }
    }
}
