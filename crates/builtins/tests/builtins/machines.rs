//! The machines and float modes that expansions are tested on, and a way to run one.

use treepie_builtins::{Machine, expand};
use treepie_ir::interp::Callable;
use treepie_ir::{
    Attr, Builder, Conversion, Flags, FloatMode, Format, Function, Module, Number, Op, Rounding,
};
use treepie_ir::{Type, Value, validate_function};

const DIVISIONS: [Op; 6] = [Op::Idiv, Op::Udiv, Op::Irem, Op::Urem, Op::Fdiv, Op::Fsqrt];
const INTEGRALS: [Op; 4] = [Op::Ffloor, Op::Fceil, Op::Ftrunc, Op::Frint];

/// Only what every machine is taken to have.
pub const BARE: Machine = Machine {
    native: |op, _| !DIVISIONS.contains(&op) && !INTEGRALS.contains(&op) && op != Op::Ldexp,
    converts: |conversion| {
        let Conversion { from, to, .. } = conversion;
        let wide = |number| matches!(number, Number::Float(Format::F32 | Format::F64));
        let word = |number: Number| wide(number) || number.bits() == 32;
        let listed = word(from) && word(to) && (wide(from) || wide(to));
        conversion == Conversion::new(from, to) && (listed || conversion.to_string() == "f16.f32")
    },
};

/// Much as Xe2 is: it converts 64-bit integers and halves too, and saturates.
pub const RICH: Machine = Machine {
    native: |op, bits| (BARE.native)(op, bits) || INTEGRALS.contains(&op) && bits < 64,
    converts: |conversion| {
        let Conversion { from, to, .. } = conversion;
        let plain = Conversion::new(from, to);
        let pair = |float, integer: Number| match float {
            Format::F16 => matches!(integer.bits(), 16 | 32),
            Format::F32 => true,
            _ => float == Format::F64 && integer.bits() >= 32,
        };
        match (from.format(), to.format()) {
            (Some(float), None) => conversion == plain.saturating() && pair(float, to),
            (None, Some(float)) => conversion == plain && pair(float, from),
            _ => ["f16.f32", "f32.f16", "f32.f64", "f64.f32", "f32.bf16"].contains(&&*conversion.to_string()),
        }
    },
};

pub const DEFAULT: FloatMode = FloatMode { flushed_sizes: 0, rounding: Rounding::NearestEven };
pub const FLUSHING: FloatMode = FloatMode { flushed_sizes: 16 + 32 + 64, ..DEFAULT };

pub fn rounding(rounding: Rounding) -> FloatMode {
    FloatMode { rounding, ..DEFAULT }
}

/// One instruction to expand.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub machine: Machine,
    pub mode: FloatMode,
    pub op: Op,
    pub flags: Flags,
    pub attr: Attr,
    /// The size of the first operand.
    pub bits: u32,
    /// The second operand, if it is a constant.
    pub constant: Option<u64>,
}

impl Case {
    pub fn new(op: Op, bits: u32) -> Self {
        let flags = if op.is_float() { Flags::STRICT } else { Flags::empty() };
        Self { machine: BARE, mode: DEFAULT, op, flags, attr: Attr::None, bits, constant: None }
    }

    /// The expansion as a valid function, which has nothing that the machine lacks.
    pub fn function(self) -> Function {
        let second = Type::scalar(if self.op == Op::Ldexp { 32 } else { self.bits });
        let types = &[Type::scalar(self.bits), second][..self.op.info().inputs.len()];
        let mut b = Builder::new("expanded", types, &[]).with_float_mode(self.mode);
        let mut args: Vec<Value> = b.parameters().collect();
        if let Some(constant) = self.constant {
            args[1] = b.int(second, constant);
        }
        let expanded = expand(&mut b, &self.machine, self.op, self.flags, self.attr, &args);
        let result = expanded.unwrap_or_else(|| match self.attr {
            Attr::Conversion(conversion) => b.convert(conversion, args[0]),
            _ => b.alu(self.op, &args),
        });
        b.ret(&[result]);
        let mut function = b.finish();
        function.results = vec![function.ty(result)];
        validate_function(&Module::default(), &function)
            .unwrap_or_else(|failures| panic!("{self:?}\n{failures}"));
        for inst in function.insts() {
            let native = match (function.attr(inst), function.args(inst)) {
                (Attr::Conversion(conversion), _) => (self.machine.converts)(conversion),
                (_, [first, ..]) => (self.machine.native)(function[inst].op, function.ty(*first).bits()),
                _ => true,
            };
            assert!(native, "{self:?} leaves {inst:?} in\n{function}");
        }
        function
    }

    /// The result for each row of operands, with the approximations as wrong as they may be.
    pub fn run(self, operands: &[u64], seed: u64) -> Vec<u64> {
        let mut callable = Callable::alone(self.function());
        callable.options.disturb_math = Some(seed);
        callable.call_rows(operands).unwrap()
    }
}

/// How many times the usual number of operands to test: `TREEPIE_EFFORT`, else 1.
pub fn effort() -> usize {
    std::env::var("TREEPIE_EFFORT").map_or(1, |text| text.parse().unwrap())
}
