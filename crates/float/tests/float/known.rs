//! The choices that no outside reference makes for us, and the text of conversions.

use treepie_float::{Conversion, Format, Number, flush_denormal};

#[test]
fn special_cases_give_the_documented_bits() {
    let cases: [(&str, u64, u64); 18] = [
        ("f64.f16", 0x3ff0_0200_0000_1000, 0x3c01),
        ("f32.f16", 0xff80_2000, 0xfe01),
        ("f16.f32", 0x7c01, 0x7fc0_2000),
        ("f32.e5m2", 0x7fff_ffff, 0x7e),
        ("f32.e5m2.sat", 0xffc0_0000, 0xfe),
        ("f32.e4m3fn.sat", 0x7fc0_0000, 0x7f),
        ("f32.e4m3fnuz", 0x7fc0_0000, 0x80),
        ("e4m3fnuz.f32", 0x80, 0x7fc0_0000),
        ("f32.e2m1fn", 0xffc0_0000, 0xf),
        ("e8m0fnu.f16", 0xfe, 0x7c00),
        ("f32.i16", 0x7fc0_0000, 0),
        ("i32.i8", 0x180, 0x80),
        ("i32.i8.sat", 0x180, 0x7f),
        ("i8.u64", 0xff, u64::MAX),
        ("i8.u64.sat", 0xff, 0),
        ("u64.i64.sat", u64::MAX, i64::MAX as u64),
        ("i4.i32", 0xf8, 0xffff_fff8),
        ("u1.f32", 3, 0x3f80_0000),
    ];
    for (text, operand, result) in cases {
        assert_eq!(text.parse::<Conversion>().unwrap().apply(operand), result, "{text} of {operand:#x}");
    }
}

#[test]
fn only_denormals_are_flushed() {
    assert_eq!(flush_denormal(Format::F32, 0x807f_ffff), 0x8000_0000);
    assert_eq!(flush_denormal(Format::F32, 0x8080_0000), 0x8080_0000);
    assert_eq!(flush_denormal(Format::E4M3FNUZ, 0x81), 0);
    assert_eq!(flush_denormal(Format::E4M3FNUZ, 0x80), 0x80);
}

#[test]
fn every_conversion_reads_back_from_its_text() {
    for (from, to) in Number::all().flat_map(|from| Number::all().map(move |to| (from, to))) {
        for conversion in Conversion::modes(from, to) {
            assert_eq!(conversion.to_string().parse(), Ok(conversion));
        }
    }
}

#[test]
fn an_unknown_name_lists_the_valid_ones() {
    let error = |text: &str| text.parse::<Conversion>().unwrap_err().to_string();
    assert_eq!(
        error("f32.f16.rtx"),
        "unknown conversion mode `rtx`; expected one of: rte, rta, rtz, rtp, rtn, sat, ieee, inf"
    );
    assert!(
        error("f32.i65")
            .starts_with("unknown number type `i65`; expected one of: i1 to i64, u1 to u64, f16,")
    );
    assert!(error("f32").contains("FROM.TO"));
}

#[test]
fn compiled_code_has_only_the_documented_freedom() {
    let allows = |text: &str, operand: f64, result| {
        text.parse::<Conversion>().unwrap().allows(Format::F32.from_f64(operand), result)
    };
    assert!(allows("f32.u8", 256.0, 7) && allows("f32.u8.rte", 255.5, 7) && allows("f32.i8", f64::NAN, 7));
    assert!(!allows("f32.u8", 255.5, 7) && !allows("f32.u8", -0.5, 7) && !allows("f32.u8.sat", 256.0, 7));
    assert!(allows("f32.f16", f64::NAN, 0xfc01) && !allows("f32.f16", f64::NAN, 0x7c00));
    assert!(!allows("f32.e5m2", f64::NAN, 0x7f) && !allows("f32.f16", 0.0, 0x8000));
}
