//! Generates a kernel for one polynomial at run time, compiles it for Xe2 and runs it.

use treepie::{Language, Options, Source, Target};

fn main() -> treepie::Result<()> {
    let coefficients = [2.0f32, -3.0, 0.5];
    let horner = coefficients.iter().fold("0.0".to_owned(), |sum, c| format!("fma({sum}, x, {c:?})"));
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
         @compute @workgroup_size(4)
         fn polynomial(@builtin(global_invocation_id) id: vec3<u32>) {{
             let x = data[id.x];
             data[id.x] = {horner};
         }}"
    );
    let source = Source::new("polynomial.wgsl", Language::Wgsl, &text);
    let program = treepie::compile(&source, &Options::new(Target::Bmg))?;
    let kernel = program.kernel("polynomial")?;
    println!("{} instructions in {:?}", kernel.instructions, kernel.compile_time);

    let mut data = [0.0f32, 1.0, 2.0, 3.0];
    program.launch("polynomial", &[4]).buffer(&mut data).run()?;
    println!("{data:?}");
    assert_eq!(data, [0.5, -0.5, 2.5, 9.5]);
    Ok(())
}
