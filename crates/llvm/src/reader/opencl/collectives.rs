//! What a subgroup or a work-group does together.

use smallvec::smallvec;
use treepie_builtins::group::{self, Exchange};
use treepie_ir::{Attr, Op, Space, SystemValue, Type, Value};

use crate::error::Result;
use crate::reader::call::Call;
use crate::reader::memory::{Filling, advanced, copy_unrolled};
use crate::reader::{Parts, Reader};

const KINDS: [(&str, Op); 3] =
    [("reduce_", Op::Reduce), ("scan_inclusive_", Op::InclusiveScan), ("scan_exclusive_", Op::ExclusiveScan)];

impl Reader<'_> {
    pub(super) fn collective(&mut self, full_name: &str, is_signed: bool, call: &Call) -> Result<Parts> {
        match full_name {
            "wait_group_events" => {
                group::barrier(&mut self.b);
                return Ok(Parts::new());
            }
            "async_work_group_copy" | "async_work_group_strided_copy" => return self.async_copy(call),
            "sub_group_elect" => {
                let lane = self.b.system(SystemValue::Lane, 0);
                let first = self.b.plain(Op::ReadFirst, Type::B32, Attr::None, &[lane]);
                let is_first = self.b.ieq(lane, first);
                return self.truth_values(smallvec![is_first], call);
            }
            _ => {}
        }
        let exchange = full_name
            .starts_with("work_group_")
            .then(|| *self.built.exchange.get_or_insert_with(|| Exchange::new(&mut self.module)));
        let name = full_name
            .split_once("_group_")
            .map_or(full_name, |(_, rest)| rest)
            .trim_start_matches("non_uniform_");
        let [value] = self.arguments(call)?;
        self.ensure(self.types.element(value.ty).is_some(), "this needs scalars or vectors")?;
        let combine = |b: &mut treepie_ir::Builder, kind, op, x| match exchange {
            Some(exchange) => exchange.combine(b, kind, op, x),
            None => b.plain(kind, b.ty(x), Attr::Reduction { op, cluster: 0 }, &[x]),
        };
        if let Some((operation, kind)) =
            KINDS.iter().find_map(|&(prefix, kind)| Some((name.strip_prefix(prefix)?, kind)))
        {
            let class = match (self.format(value.ty).is_ok(), operation) {
                (_, "and" | "or" | "xor") => "",
                (true, _) => "f",
                (false, "min" | "max") if !is_signed => "u",
                (false, _) => "i",
            };
            let op = Op::from_name(&format!("{class}{operation}"))
                .filter(|op| op.is(treepie_ir::Properties::ASSOCIATIVE));
            let Some(op) = op.filter(|_| self.b.ty(value.parts[0]) != Type::BOOL) else {
                return self.unsupported(full_name);
            };
            return self.each([&value.parts], |b, [x]| combine(b, kind, op, x));
        }
        let others =
            call.arguments[1..].iter().map(|argument| self.word(argument)).collect::<Result<Vec<Value>>>()?;
        let lane = match (name, exchange, &others[..]) {
            ("all" | "any" | "ballot", ..) => {
                let number = self.word(value)?;
                let holds = self.b.alu_imm(Op::Ine, number, 0);
                if name == "ballot" {
                    let (lanes, zero) =
                        (self.b.plain(Op::Ballot, Type::B64, Attr::None, &[holds]), self.b.u32(0));
                    return Ok(self.b.halves(lanes).into_iter().chain([zero; 2]).collect());
                }
                let holds =
                    combine(&mut self.b, Op::Reduce, if name == "all" { Op::And } else { Op::Or }, holds);
                return self.truth_values(smallvec![holds], call);
            }
            ("broadcast", Some(exchange), source) => {
                return self.each([&value.parts], |b, [x]| exchange.broadcast(b, x, source));
            }
            ("broadcast_first", None, []) => {
                return self.each([&value.parts], |b, [x]| b.plain(Op::ReadFirst, b.ty(x), Attr::None, &[x]));
            }
            ("broadcast" | "shuffle", None, &[lane]) => lane,
            ("shuffle_xor" | "shuffle_up" | "shuffle_down", None, &[distance]) => {
                let op = [("shuffle_xor", Op::Xor), ("shuffle_up", Op::Isub)]
                    .into_iter()
                    .find(|(known, _)| *known == name);
                let own = self.b.system(SystemValue::Lane, 0);
                self.b.alu(op.map_or(Op::Iadd, |(_, op)| op), &[own, distance])
            }
            _ => return self.unsupported(full_name),
        };
        self.each([&value.parts], |b, [x]| b.plain(Op::Shuffle, b.ty(x), Attr::None, &[x, lane]))
    }

    /// The copy is made at once, each work-item taking its share. Waiting for its event is a barrier.
    fn async_copy(&mut self, call: &Call) -> Result<Parts> {
        let [to, from, count, fourth] = self.arguments(call)?;
        let Some((size, align)) = pointee_bytes(call.name) else { return self.unsupported(call.name) };
        let (to, from, count) = (self.place(to, align)?, self.place(from, align)?, self.word(count)?);
        self.ensure(to.1.space != Space::Constant, "constant memory cannot be written")?;
        let stride = if call.arguments.len() > 4 { self.word(fourth)? } else { self.b.u32(1) };
        let b = &mut self.b;
        let range = [group::local_index(b), count, group::items(b, SystemValue::LocalSize)];
        group::count(b, range, |b, index| {
            let wide = [index, stride].map(|factor| b.resize_unsigned(factor, 64));
            let strided = b.imul(wide[0], wide[1]);
            let [to, from] = [to, from].map(|place| {
                advanced(b, place, if place.1.space == Space::Shared { index } else { strided }, size)
            });
            copy_unrolled(b, to, Filling::From(from), size);
        });
        Ok(call.arguments[call.arguments.len() - 1].parts.clone())
    }
}

/// The size and alignment of what the first parameter of a mangled copy points at.
fn pointee_bytes(mangled: &str) -> Option<(u32, u32)> {
    let (_, parameters) = mangled.split_once("copyPU")?;
    let digits = parameters.find(|c: char| !c.is_ascii_digit())?;
    let pointee = parameters.get(digits + parameters[..digits].parse::<usize>().ok()?..)?;
    let (count, element) = match pointee.strip_prefix("Dv").and_then(|rest| rest.split_once('_')) {
        Some((count, element)) => {
            (count.parse::<u8>().ok().filter(|&count| count <= 16)?.next_power_of_two(), element)
        }
        None => (1, pointee),
    };
    let bytes = ["cah", "stD", "ijf", "lmd"]
        .iter()
        .position(|letters| element.starts_with(|c| letters.contains(c)))?;
    Some((u32::from(count) << bytes, u32::from(count) << bytes))
}
