//! Generates a kernel for one polynomial at run time, compiles it for Xe2 and runs it.
//!
//!     cargo run --release --example generate

use treepie::ir::{Builder, Type};
use treepie::{Options, Source, Target};

/// The loop runs in Rust, so the kernel is straight code with the coefficients inside.
fn polynomial(coefficients: &[f32]) -> treepie::Result<Source<'static>> {
    let b = Builder::new("polynomial");
    let (data, i) = (b.buffer("data", Type::F32), b.global_id(0));
    let x = data.load(i);
    data.store(i, coefficients.iter().fold(b.constant(Type::F32, 0.0), |sum, &c| sum.fma(x, c)));
    b.finish()
}

fn main() -> treepie::Result<()> {
    let program = treepie::compile(&polynomial(&[2.0, -3.0, 0.5])?, &Options::new(Target::Bmg))?;
    let kernel = program.kernel("polynomial")?;
    println!("{} instructions in {:?}", kernel.instructions, kernel.compile_time);

    let mut data = [0.0f32, 1.0, 2.0, 3.0];
    program.launch("polynomial", &[4]).buffer(&mut data).run()?;
    println!("{data:?}");
    assert_eq!(data, [0.5, -0.5, 2.5, 9.5]);
    Ok(())
}
