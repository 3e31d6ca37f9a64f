//! Quantizes weights to FP8 with one scale for each block, and restores them, on an Intel and an AMD target.
//!
//!     cargo run --release --example quantize

use treepie::ir::{Builder, Combine, Rounding, Type};
use treepie::{Options, Source, Target};

/// The weights that share a scale. One work-group takes one block.
const BLOCK: u32 = 32;

struct Format {
    ty: Type,
    largest: f32,
    /// The code of `largest`.
    largest_code: u8,
    mantissa_bits: i32,
}

const FORMATS: [Format; 2] = [
    Format { ty: Type::E4M3FN, largest: 448.0, largest_code: 0x7e, mantissa_bits: 3 },
    Format { ty: Type::E5M2, largest: 57344.0, largest_code: 0x7b, mantissa_bits: 2 },
];

/// Scales each block so that its greatest magnitude becomes the format's largest number.
fn quantize(format: &Format) -> treepie::Result<Source<'static>> {
    let b = Builder::new("quantize");
    b.require_local_size([BLOCK, 1, 1]);
    let weights = b.input("weights", Type::F32);
    let (codes, scales) = (b.buffer("codes", format.ty), b.buffer("scales", Type::F32));
    let (i, first) = (b.global_id(0), b.local_id(0).eq(0));
    let weight = weights.load(i);

    // Magnitudes order as their bits do. Starting above zero keeps a block of zeros from dividing by it.
    let greatest = b.shared(Type::U32, 1);
    b.if_then(first, || greatest.store(0, 1e-20f32.to_bits()));
    b.barrier();
    let _ = greatest.atomic(Combine::Max, 0, weight.abs().bitcast(Type::U32));
    b.barrier();
    let scale = greatest.load(0).bitcast(Type::F32) / format.largest;

    codes.store(i, (weight / scale).saturate_to(format.ty, Rounding::NearestEven));
    b.if_then(first, || scales.store(b.group_id(0), scale));
    b.finish()
}

fn restore(format: &Format) -> treepie::Result<Source<'static>> {
    let b = Builder::new("restore");
    let (codes, scales) = (b.input("codes", format.ty), b.input("scales", Type::F32));
    let i = b.global_id(0);
    b.buffer("weights", Type::F32).store(i, codes.load(i).convert(Type::F32) * scales.load(i / BLOCK));
    b.finish()
}

fn main() -> treepie::Result<()> {
    let weights: Vec<f32> = (1..=8 * BLOCK).map(|i| (i as f32).sin() * (1 << (i / BLOCK)) as f32).collect();
    let grid = [weights.len() as u64];
    for format in &FORMATS {
        for target in [Target::Bmg, Target::Gfx900] {
            let (mut codes, mut scales) =
                (vec![0u8; weights.len()], vec![0f32; weights.len() / BLOCK as usize]);
            let program = treepie::compile(&quantize(format)?, &Options::new(target))?;
            program.launch("quantize", &grid).input(&weights).buffer(&mut codes).buffer(&mut scales).run()?;

            let mut restored = vec![0f32; weights.len()];
            let program = treepie::compile(&restore(format)?, &Options::new(target))?;
            program.launch("restore", &grid).input(&codes).input(&scales).buffer(&mut restored).run()?;

            let errors = weights.iter().zip(&restored).map(|(weight, back)| ((back - weight) / weight).abs());
            let worst = errors.max_by(f32::total_cmp).unwrap_or(f32::NAN);
            println!(
                "{:6} on {target:6}: off by at most {:.1}%, first codes {:02x?}",
                format.ty,
                100.0 * worst,
                &codes[..4]
            );
            assert!(worst <= 0.5f32.powi(format.mantissa_bits + 1), "rounding loses half a step at most");
            for block in codes.chunks(BLOCK as usize) {
                assert_eq!(block.iter().map(|code| code & 0x7f).max(), Some(format.largest_code));
            }
        }
    }
    Ok(())
}
