//! Prints a whole code object, as text that `llvm-mc` and [`assemble`](super::assemble) turn back into it.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Write};

use super::RELOCATIONS;
use super::name::quoted;
use crate::object::{Data, Descriptor, Relocation, Setting, Xnack, metadata};
use crate::{Chip, CodeObject, Function, Instruction, Kernel, register};

const BYTES_PER_LINE: usize = 16;

pub fn disassemble(object: &CodeObject) -> String {
    let mut out = String::new();
    write_object(object, &mut out).expect("a string takes any text");
    out
}

fn reference(relocation: &Relocation) -> String {
    let suffix =
        RELOCATIONS.iter().find(|(kind, _)| *kind == relocation.kind).map_or("", |(_, suffix)| suffix);
    let addend = if relocation.addend == 0 { String::new() } else { format!("{:+}", relocation.addend) };
    format!("{}{suffix}{addend}", quoted(&relocation.symbol))
}

fn write_object(object: &CodeObject, out: &mut String) -> fmt::Result {
    writeln!(out, "\t.amdgcn_target \"{}\"\n\t.amdhsa_code_object_version 5\n\t.text", object.target())?;
    for (index, function) in object.functions.iter().enumerate() {
        write_function(function, index, out)?;
    }
    if !object.constants.bytes.is_empty() || object.kernels().next().is_some() {
        writeln!(out, "\n\t.section .rodata,\"a\",@progbits")?;
        write_data(&object.constants, out)?;
    }
    for (function, kernel) in object.kernels() {
        writeln!(
            out,
            "\t.p2align {}\n\t.amdhsa_kernel {}",
            Descriptor::BYTES.ilog2(),
            quoted(&function.name)
        )?;
        write_descriptor(object.chip, object.xnack, kernel, out)?;
    }
    if !object.variables.bytes.is_empty() {
        writeln!(out, "\n\t.data")?;
        write_data(&object.variables, out)?;
    }
    if object.kernels().next().is_some() {
        out.push_str("\n\t.amdgpu_metadata\n---\n");
        metadata::to_yaml(&metadata::describe(object, false), 0, out);
        out.push_str("...\n\t.end_amdgpu_metadata\n");
    }
    Ok(())
}

fn write_label(name: &str, global: bool, kind: &str, out: &mut String) -> fmt::Result {
    if global {
        writeln!(out, "\t.protected {name}\n\t.globl {name}")?;
    }
    writeln!(out, "\t.type {name},@{kind}\n{name}:")
}

fn write_bytes(bytes: &[u8], out: &mut String) -> fmt::Result {
    if bytes.len() > BYTES_PER_LINE && bytes.iter().all(|&byte| byte == 0) {
        return writeln!(out, "\t.zero {}", bytes.len());
    }
    bytes.chunks(BYTES_PER_LINE).try_for_each(|line| {
        writeln!(
            out,
            "\t.byte {}",
            line.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(",")
        )
    })
}

fn write_function(function: &Function, index: usize, out: &mut String) -> fmt::Result {
    let (name, code) = (quoted(&function.name), &function.code);
    let (mut lines, mut offset) = (Vec::new(), 0);
    while offset < code.len() {
        let decoded = Instruction::decode(&code[offset..]);
        lines.push((offset, decoded));
        offset += decoded.map_or(4, |(_, size)| size);
    }
    let is_line = |target: &i64| lines.binary_search_by_key(target, |(offset, _)| *offset as i64).is_ok();
    let targets: BTreeSet<i64> =
        lines.iter().filter_map(|&(offset, decoded)| decoded?.0.target(offset)).filter(is_line).collect();
    let labels: HashMap<i64, String> =
        targets.iter().enumerate().map(|(number, &target)| (target, format!(".L{index}_{number}"))).collect();
    let relocations: HashMap<u64, &Relocation> = function.relocations.iter().map(|r| (r.offset, r)).collect();

    writeln!(out, "\n\t.p2align {}", function.align().ilog2())?;
    write_label(&name, function.global, "function", out)?;
    for &(offset, decoded) in &lines {
        if let Some(label) = labels.get(&(offset as i64)) {
            writeln!(out, "{label}:")?;
        }
        let Some((instruction, _)) = decoded else {
            write_bytes(&code[offset..code.len().min(offset + 4)], out)?;
            continue;
        };
        let label = instruction.target(offset).and_then(|target| labels.get(&target).cloned());
        let symbol =
            label.or_else(|| relocations.get(&(offset as u64 + 4)).map(|relocation| reference(relocation)));
        writeln!(out, "\t{}", instruction.text_with(symbol.as_deref())?)?;
    }
    writeln!(out, "\t.size {name}, .-{name}")
}

fn write_data(data: &Data, out: &mut String) -> fmt::Result {
    writeln!(out, "\t.p2align {}", data.align.max(1).ilog2())?;
    let symbols = data.symbols.iter().map(|symbol| (symbol.offset, Ok(symbol)));
    let mut marks: Vec<_> =
        symbols.chain(data.relocations.iter().map(|used| (used.offset, Err(used)))).collect();
    marks.sort_by_key(|(offset, _)| *offset);
    let mut done = 0;
    for (offset, mark) in marks {
        write_bytes(data.bytes.get(done..offset as usize).unwrap_or_default(), out)?;
        done = done.max(offset as usize);
        match mark {
            Ok(symbol) => {
                write_label(&quoted(&symbol.name), symbol.global, "object", out)?;
                writeln!(out, "\t.size {}, {}", quoted(&symbol.name), symbol.size)?;
            }
            Err(relocation) => {
                writeln!(out, "\t.quad {}", reference(relocation))?;
                done += 8;
            }
        }
    }
    write_bytes(data.bytes.get(done..).unwrap_or_default(), out)
}

fn write_descriptor(chip: &Chip, xnack: Xnack, kernel: &Kernel, out: &mut String) -> fmt::Result {
    let descriptor = &kernel.descriptor;
    for &setting in Setting::ALL {
        let value = descriptor.get(setting);
        if let Some(directive) = setting.directive().filter(|_| value != Descriptor::default().get(setting)) {
            writeln!(out, "\t\t.amdhsa_{directive} {value}")?;
        }
    }
    // The descriptor counts in blocks. The metadata's exact counts are shown where they agree with it.
    let (scalar, vector) = descriptor.registers(chip);
    let exact = |count: u32, granted: u32, block: u32| count.clamp(granted - block + 1, granted);
    let scalar = exact(kernel.scalar_registers, scalar, chip.scalar_block);
    let next_scalar = scalar.saturating_sub(chip.named_scalar_registers).min(register::NUMBERED.into());
    writeln!(
        out,
        "\t\t.amdhsa_next_free_vgpr {}",
        exact(kernel.vector_registers, vector, chip.vector_block)
    )?;
    writeln!(out, "\t\t.amdhsa_next_free_sgpr {next_scalar}")?;
    writeln!(out, "\t\t.amdhsa_reserve_xnack_mask {}\n\t.end_amdhsa_kernel", u8::from(xnack != Xnack::Off))
}
