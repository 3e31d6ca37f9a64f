//! Has naga write SPIR-V with line information, in linear time.
//!
//! naga finds each statement's line by counting from the start of the text. So it gets a short text of one line,
//! in which a statement's column is one digit of that statement's number. A large module is written once for
//! each digit, and the numbers then lead back to the real places.

use naga::back::spv;
use naga::valid::ModuleInfo;
use naga::{Block, Module, Span, Statement};

const DIGIT_BITS: u32 = 11;
const DIGITS: u32 = 1 << DIGIT_BITS;
const HEADER_WORDS: usize = 5;
/// The first word of an `OpLine`. Its file, line and column follow.
const OP_LINE: u32 = 4 << 16 | 8;

pub fn write(
    module: &mut Module,
    info: &ModuleInfo,
    options: spv::Options,
    file_name: &str,
    text: &str,
) -> Result<Vec<u32>, spv::Error> {
    let mut starts = Vec::new();
    each_span(module, |span| starts.push(span.to_range().map_or(0, |range| range.start)));
    let source_code = &" ".repeat(starts.len().min(DIGITS as usize));
    let debug_info = Some(spv::DebugInfo { source_code, file_name, language: spv::SourceLanguage::WGSL });
    let options = spv::Options { debug_info, ..options };

    let (mut words, mut numbers) = (Vec::new(), Vec::new());
    for shift in (0..=starts.len().max(1).ilog2()).step_by(DIGIT_BITS as usize) {
        let mut number = 0;
        each_span(module, |span| {
            let digit = (number >> shift) % DIGITS;
            (*span, number) = (Span::new(digit, digit), number + 1);
        });
        words = spv::write_vec(module, info, &options, None)?;
        for (index, [_, column]) in places(&mut words).enumerate() {
            numbers.resize(numbers.len().max(index + 1), 0);
            numbers[index] |= (*column - 1) << shift;
        }
    }

    let line_starts = Vec::from_iter([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)));
    for (place, number) in places(&mut words).zip(numbers) {
        let start = starts[number as usize];
        let line = line_starts.partition_point(|&at| at <= start);
        *place = [line as u32, (start - line_starts[line - 1] + 1) as u32];
    }
    Ok(words)
}

/// The line and column of each `OpLine`.
fn places(words: &mut [u32]) -> impl Iterator<Item = &mut [u32; 2]> {
    let mut rest = &mut words[HEADER_WORDS..];
    let instructions = std::iter::from_fn(move || {
        let length = *rest.first()? >> 16;
        rest.split_off_mut(..length as usize)
    });
    instructions.filter(|words| words[0] == OP_LINE).filter_map(|words| words.last_chunk_mut())
}

fn each_span(module: &mut Module, mut visit: impl FnMut(&mut Span)) {
    let entry_points = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    let functions = module.functions.iter_mut().map(|(_, function)| function).chain(entry_points);
    let mut pending: Vec<&mut Block> = functions.map(|function| &mut function.body).collect();
    while let Some(block) = pending.pop() {
        for (statement, span) in block.span_iter_mut() {
            span.into_iter().for_each(&mut visit);
            match statement {
                Statement::Block(inner) => pending.push(inner),
                Statement::If { accept, reject, .. } => pending.extend([accept, reject]),
                Statement::Loop { body, continuing, .. } => pending.extend([body, continuing]),
                Statement::Switch { cases, .. } => {
                    pending.extend(cases.iter_mut().map(|case| &mut case.body))
                }
                _ => {}
            }
        }
    }
}
