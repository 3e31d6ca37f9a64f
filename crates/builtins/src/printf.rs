//! A call of `printf`, as code that appends a record to the buffer which [`treepie_launch::printf`] describes.

use treepie_ir::{Access, Address, AtomicOp, Attr, Builder, Conversion, Format, Global, Module, Op, Order};
use treepie_ir::{Pointer, Space, SystemValue, Type, Value};
pub use treepie_launch::printf::Element;
use treepie_launch::printf::{BUFFER_BYTES, END, NUMBERED_RECORD, Tag, WORD_BYTES, conversions};

/// The most words in one store.
const STORED_WORDS: usize = 4;

/// Prints `arguments` by the text at the address `format`. Gives 0, or -1 if the buffer is full.
///
/// An argument is a scalar or a vector. Give every pointer as [`Element::Pointer`], strings too.
pub fn printf(b: &mut Builder, module: &mut Module, format: Value, arguments: &[(Value, Element)]) -> Value {
    let text = literal(b, module, format);
    let letters = text.as_deref().map(conversions);
    let format = text.map_or(format, |text| host_copy(b, module, text));
    let mut words = Vec::from(b.halves(format));
    // The host takes one argument for each conversion, so a record must have just that many.
    for at in 0..letters.as_ref().map_or(arguments.len(), Vec::len) {
        let (value, element) = arguments.get(at).copied().unwrap_or_else(|| (b.u32(0), Element::Integer));
        if element == Element::Pointer && letters.as_ref().is_some_and(|letters| letters[at] == b's') {
            let address = host_string(b, module, value);
            append(b, &mut words, address, Element::String);
        } else {
            append(b, &mut words, value, element);
        }
    }
    let size = b.u32(words.len() as u32 * WORD_BYTES);
    write_record(b, &words, size).0
}

/// Makes room for a [`NUMBERED_RECORD`] of `size` bytes, which the caller fills. Gives its global address, or null if
/// the buffer is full.
pub fn printf_record(b: &mut Builder, module: &mut Module, formats: Vec<u8>, size: Value) -> Value {
    let formats = host_copy(b, module, formats);
    let words = [[size, b.u32(NUMBERED_RECORD)], b.halves(formats)].concat();
    let header_bytes = u64::from(words.len() as u32 * WORD_BYTES);
    let whole = b.alu_imm(Op::Iadd, size, header_bytes);
    let (status, Address { base, offset }) = write_record(b, &words, whole);
    let offset = b.alu_imm(Op::Iadd, offset, header_bytes);
    let offset = b.resize_unsigned(offset, 64);
    let (has_room, start, null) = (b.alu_imm(Op::Ieq, status, 0), b.iadd(base, offset), b.u64(0));
    b.select(has_room, start, null)
}

/// The address by which the host finds a literal, or one of two. Any other string keeps its device address.
fn host_string(b: &mut Builder, module: &mut Module, address: Value) -> Value {
    let mut copied = |b: &mut Builder, address| {
        literal(b, module, address).map_or(address, |text| host_copy(b, module, text))
    };
    match b.operands_of(address, Op::Select) {
        Some([condition, first, second]) => {
            let [first, second] = [first, second].map(|address| copied(b, address));
            b.select(condition, first, second)
        }
        None => copied(b, address),
    }
}

/// The text at an address, with its final zero, if the address is plainly in a constant.
fn literal(b: &Builder, module: &Module, address: Value) -> Option<Vec<u8>> {
    let (base, offset) = match b.operands_of(address, Op::Iadd) {
        Some([base, offset]) => (base, b.constant(offset)?),
        None => (address, 0),
    };
    let Attr::Global(global) = b.op(base).map(|_| b.attr(base))? else { return None };
    let data = Some(&module[global]).filter(|global| global.space == Space::Constant)?.data.iter();
    Some(data.copied().skip(offset as usize).take_while(|&byte| byte != 0).chain([0]).collect())
}

/// The address of a copy of some text that only the host reads. The loader supplies it, through a pointer.
fn host_copy(b: &mut Builder, module: &mut Module, text: Vec<u8>) -> Value {
    let pointers = vec![Pointer { offset: 0, target: module.add_global(Global::host_text(text)), addend: 0 }];
    let (space, size) = (Space::Constant, Type::B64.bytes());
    let holder =
        Global { name: "treepie.printf".into(), space, size, align: size, data: Vec::new(), pointers };
    let base = b.global_address(module.add_global(holder), space);
    let at = b.address(base);
    b.load(Type::B64, at, Access::new(space, size))
}

/// Adds an argument's words to a record.
fn append(b: &mut Builder, words: &mut Vec<Value>, value: Value, element: Element) {
    let ty = b.ty(value);
    let value = match element {
        Element::Float if ty.bits() == 16 => {
            b.convert(Conversion::new(Format::F16.into(), Format::F32.into()), value)
        }
        Element::Float => value,
        Element::Integer => b.resize_unsigned(value, ty.bits().max(8)),
        Element::String | Element::Pointer => b.resize_unsigned(value, 64),
    };
    let element = if ty.is_vector() && element != Element::Float { Element::Integer } else { element };
    let tag = Tag { element, bytes: b.ty(value).element().bytes(), vector: ty.is_vector() };
    words.push(b.u32(tag.code().expect("every size that is left has a tag")));
    words.extend(tag.vector.then(|| b.u32(ty.components())));
    let padded = words.len() + ty.components() as usize;
    for group in b.components(value).chunks((WORD_BYTES / tag.bytes).max(1) as usize) {
        if tag.bytes > WORD_BYTES {
            words.extend(b.halves(group[0]));
            continue;
        }
        let mut word = b.u32(0);
        for (&part, shift) in group.iter().zip((0..).step_by(8 * tag.bytes as usize)) {
            let part = b.resize_unsigned(part, 32);
            let placed = b.alu_imm(Op::Shl, part, shift);
            word = b.or(word, placed);
        }
        words.push(word);
    }
    words.resize(words.len().max(padded), b.u32(0));
}

/// Takes `size` bytes of the buffer, and starts them with `words`. Gives what `printf` does, and their place.
fn write_record(b: &mut Builder, words: &[Value], size: Value) -> (Value, Address) {
    let access = Access::new(Space::Global, WORD_BYTES);
    let counter = Access { order: Order::Relaxed, ..access };
    let base = b.system(SystemValue::PrintfBuffer, 0);
    let header = b.address(base);
    let offset = b.atomic(AtomicOp::Add, header, size, counter);
    let fits = |b: &mut Builder, bytes: Value| {
        let beyond = b.u32(BUFFER_BYTES + 1);
        let limit = b.usub_sat(beyond, bytes);
        b.ult(offset, limit)
    };
    let record = Address { base, offset };
    let write = |b: &mut Builder| {
        for (chunk, start) in
            words.chunks(STORED_WORDS).zip((0..).step_by(STORED_WORDS * WORD_BYTES as usize))
        {
            let vector = b.vec(chunk);
            b.store(record, vector, access.displaced(start));
        }
        [b.u32(0)]
    };
    let refuse = |b: &mut Builder| {
        let marker_bytes = b.u32(WORD_BYTES);
        let marker_fits = fits(b, marker_bytes);
        b.if_then(marker_fits, |b| {
            let end = b.u32(END);
            b.store(record, end, access);
        });
        // Hold the offset down, or enough calls would wrap it round to the start.
        let full = b.u32(BUFFER_BYTES);
        b.atomic(AtomicOp::Umin, header, full, counter);
        [b.int(Type::B32, u64::MAX)]
    };
    let room = fits(b, size);
    (b.if_else(room, write, refuse)[0], record)
}
