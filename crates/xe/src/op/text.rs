//! An operation as dotted words: its kind, its types if it has any, and then what applies of a condition, `sat`,
//! `pred`, `to_acc`, `from_acc`, `pairs`, `whole_pairs` and a width. For example `add.f.f.f.sat.x16`, or `send.ugm.load.d32.2.offset8`.

use std::fmt;
use std::str::FromStr;

use treepie_xe_isa::message::{Access, AddressSize, DataSize, Fence, FenceAction, FenceScope, Operation};
use treepie_xe_isa::{Condition, MathFunction, Opcode, Sfid, Type};

use super::{Accumulated, Kind, Pairs, Reach, SCRATCH, Scan, Xe};

const SCRATCH_WORD: &str = "scratch";

const REACHES: [(&str, Reach); 3] =
    [("all", Reach::All), ("inclusive", Reach::Inclusive), ("exclusive", Reach::Exclusive)];

const PLAIN: [(&str, Kind); 8] = [
    ("mul_low", Kind::MulLow),
    ("mul_high", Kind::MulHigh),
    ("pack", Kind::Pack),
    ("lane_numbers", Kind::LaneNumbers),
    ("active_lanes", Kind::ActiveLanes),
    ("shuffle", Kind::Shuffle),
    ("barrier", Kind::Barrier),
    ("end_of_thread", Kind::EndOfThread),
];

impl fmt::Display for Xe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Alu(opcode) => write!(f, "{opcode}")?,
            Kind::Math(function) => write!(f, "math.{function}")?,
            Kind::Bfn(table) => write!(f, "bfn.{table}")?,
            Kind::Dpas([left, right]) => write!(f, "dpas.{left}.{right}")?,
            Kind::Extract(byte) => write!(f, "extract.{byte}")?,
            Kind::Insert(byte) => write!(f, "insert.{byte}")?,
            Kind::Unpack(byte) => write!(f, "unpack.{byte}")?,
            Kind::Header(byte) => write!(f, "header.{byte}")?,
            Kind::Fence(Fence { sfid, scope, action }) => write!(f, "fence.{sfid}.{scope}.{action}")?,
            Kind::Scan(Scan { op, reach: Reach::Cluster(lanes) }) => write!(f, "scan.{}.{lanes}", op.name())?,
            Kind::Scan(Scan { op, reach }) => {
                let (word, _) = REACHES.iter().find(|(_, known)| *known == reach).ok_or(fmt::Error)?;
                write!(f, "scan.{}.{word}", op.name())?;
            }
            Kind::Access(access) => {
                let memory = if access.surface == SCRATCH { SCRATCH_WORD } else { access.sfid.name() };
                write!(f, "send.{memory}.{}.{}.{}", access.operation, access.data_size, access.vector)?;
                f.write_str(if access.transposed { ".transposed" } else { "" })?;
                for (name, number) in [("cache", access.cache.into()), ("offset", access.offset)] {
                    if number != 0 {
                        write!(f, ".{name}{number}")?;
                    }
                }
            }
            plain => f.write_str(PLAIN.iter().find(|(_, kind)| *kind == plain).ok_or(fmt::Error)?.0)?,
        }
        if self.kind.is_typed() {
            self.used_types().iter().try_for_each(|ty| write!(f, ".{ty}"))?;
        }
        let flags = [
            self.condition.map(Condition::name),
            self.saturate.then_some("sat"),
            self.predicated.then_some("pred"),
            self.accumulated.contains(Accumulated::RESULT).then_some("to_acc"),
            self.accumulated.contains(Accumulated::FIRST_SOURCE).then_some("from_acc"),
            self.pairs.map(|pairs| if pairs == Pairs::Whole { "whole_pairs" } else { "pairs" }),
        ];
        flags.iter().flatten().try_for_each(|word| write!(f, ".{word}"))?;
        self.width.map_or(Ok(()), |width| write!(f, ".x{width}"))
    }
}

struct Words<'a>(std::str::Split<'a, char>);

impl Words<'_> {
    fn next<T>(&mut self, what: &str, read: impl Fn(&str) -> Option<T>) -> Result<T, String> {
        let word = self.0.next().unwrap_or_default();
        read(word).ok_or(format!("expected {what}, not `{word}`"))
    }

    fn number(&mut self) -> Result<u8, String> {
        self.next("a number", |word| word.parse().ok())
    }

    fn kind(&mut self) -> Result<Kind, String> {
        Ok(match self.0.next().unwrap_or_default() {
            "math" => Kind::Math(self.next("a math function", MathFunction::from_name)?),
            "bfn" => Kind::Bfn(self.number()?),
            "dpas" => {
                Kind::Dpas([self.next("a type", Type::from_name)?, self.next("a type", Type::from_name)?])
            }
            "extract" => Kind::Extract(self.number()?),
            "insert" => Kind::Insert(self.number()?),
            "unpack" => Kind::Unpack(self.number()?),
            "header" => Kind::Header(self.number()?),
            "fence" => Kind::Fence(Fence {
                sfid: self.next("a memory", Sfid::from_name)?,
                scope: self.next("a scope", FenceScope::from_name)?,
                action: self.next("an action", FenceAction::from_name)?,
            }),
            "scan" => {
                let named =
                    |word: &str| REACHES.iter().find(|(name, _)| *name == word).map(|&(_, reach)| reach);
                Kind::Scan(Scan {
                    op: self.next("an opcode of the IR", treepie_ir::Op::from_name)?,
                    reach: self
                        .next("a reach", |word| named(word).or(word.parse().ok().map(Reach::Cluster)))?,
                })
            }
            "send" => {
                let memory =
                    |word: &str| (word == SCRATCH_WORD).then_some(None).or(Sfid::from_name(word).map(Some));
                let sfid = self.next("a memory", memory)?;
                let operation = self.next("an operation", Operation::from_name)?;
                let access = Access::new(
                    sfid.unwrap_or(Sfid::Ugm),
                    operation,
                    self.next("a size", DataSize::from_name)?,
                );
                let access = Access { vector: self.number()?, ..access };
                let in_scratch = Access { surface: SCRATCH, address_size: AddressSize::A32, ..access };
                Kind::Access(if sfid.is_some() { access } else { in_scratch })
            }
            word => (PLAIN.iter().find(|(name, _)| *name == word).map(|&(_, kind)| kind))
                .or(Opcode::from_name(word).filter(|opcode| opcode.is_alu()).map(Kind::Alu))
                .ok_or(format!("`{word}` is not an operation"))?,
        })
    }
}

impl FromStr for Xe {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        fn numbered<T: FromStr>(word: &str, name: &str) -> Option<T> {
            word.strip_prefix(name)?.parse().ok()
        }
        let mut words = Words(text.split('.'));
        let mut op = Self::untyped(words.kind()?);
        for at in (0..=op.kind.source_count()).filter(|_| op.kind.is_typed()) {
            op.types[at] = words.next("a type", Type::from_name)?;
        }
        for word in words.0 {
            match (word, &mut op.kind) {
                ("sat", _) => op.saturate = true,
                ("pred", _) => op.predicated = true,
                ("to_acc", _) => op.accumulated |= Accumulated::RESULT,
                ("from_acc", _) => op.accumulated |= Accumulated::FIRST_SOURCE,
                ("pairs", _) => op.pairs = Some(Pairs::Masked),
                ("whole_pairs", _) => op.pairs = Some(Pairs::Whole),
                ("transposed", Kind::Access(access)) => access.transposed = true,
                (_, Kind::Access(access)) if let Some(cache) = numbered(word, "cache") => {
                    access.cache = cache
                }
                (_, Kind::Access(access)) if let Some(offset) = numbered(word, "offset") => {
                    access.offset = offset
                }
                _ if let Some(width) = numbered(word, "x") => op.width = Some(width),
                _ => {
                    op.condition =
                        Some(Condition::from_name(word).ok_or(format!("`{word}` is not a modifier"))?)
                }
            }
        }
        Ok(op)
    }
}
