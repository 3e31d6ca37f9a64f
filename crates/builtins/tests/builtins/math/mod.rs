//! The math library, with the hardware's approximations disturbed.

mod accuracy;
mod exact;
mod reference;

use treepie_builtins::{Builtin, Library, Precision};
use treepie_ir::interp::Callable;
use treepie_ir::{Builder, Module, Type, Values};

/// A function that calls one builtin, in a valid module.
fn callable(name: &str, precision: Precision, operands: &[Type]) -> Callable {
    let (builtin, precision) = Builtin::resolve(name, precision).expect(name);
    let (mut module, mut b) = (Module::default(), Builder::new("test", operands, &[]));
    let parameters: Values = b.parameters().collect();
    let results = Library::default().emit(&mut module, &mut b, builtin, precision, &parameters).unwrap();
    b.ret(&results);
    let mut function = b.finish();
    function.results = results.iter().map(|&result| function.ty(result)).collect();
    let id = module.add_function(function);
    if let Err(failures) = treepie_ir::validate(&module) {
        panic!("{name}: {failures}");
    }
    let mut callable = Callable::new(module, id);
    callable.options.disturb_math = Some(1);
    callable
}
