//! What `treepie report` learns of a compilation. It is no part of the public interface.

use std::sync::Arc;
use std::time::Duration;

pub use treepie_codegen::{File, Role};
use treepie_ir::{Function, Location, Module, SourcePlace};
use treepie_launch::LineTable;
use treepie_opt::{Lowered, Optimiser};

#[derive(Debug)]
pub struct Trace {
    /// The kernel as the back end got it.
    pub function: Function,
    /// The source of each of its instructions.
    pub places: Vec<Option<SourcePlace>>,
    pub files: Vec<String>,
    /// For the code from each offset on: why it is there, and for which instruction of the function.
    pub origins: Vec<(u32, Option<(Role, u32)>)>,
    pub optimiser_passes: Vec<(&'static str, Duration)>,
    pub back_end: treepie_codegen::Trace,
}

impl Trace {
    /// Numbers the instructions of a function that a back end is about to compile.
    pub(crate) fn start(module: &Module, optimiser: &Optimiser, lowered: &mut Lowered) -> Self {
        let locations = lowered.function.number_locations();
        Self {
            function: lowered.function.clone(),
            places: locations.into_iter().map(|location| module.place(location)).collect(),
            files: module.files.clone(),
            origins: Vec::new(),
            optimiser_passes: optimiser.take_times(),
            back_end: Default::default(),
        }
    }

    /// Takes the numbers out of the code's line table, and puts the source's lines back.
    pub(crate) fn finish(mut self, back_end: treepie_codegen::Trace, lines: &mut LineTable) -> Arc<Self> {
        for row in std::mem::take(&mut lines.rows) {
            let origin = (row.file == Location::NUMBERED_FILE).then(|| Role::split(row.line));
            self.origins.push((row.offset, origin));
            let (file, line) = origin.map_or((row.file, row.line), |(_, inst)| {
                self.places[inst as usize].map_or((0, 0), |place| (place.file, place.line))
            });
            lines.note(row.offset, file, line);
        }
        if lines.rows.is_empty() {
            lines.files.clear();
        }
        Arc::new(Self { back_end, ..self })
    }
}
