//! The IR that the back end was given, as lines of text that know their source.

use std::rc::Rc;

use treepie::trace::Trace;
use treepie_ir::{Op, Scopes, Value};
use treepie_opt::Divergence;

use crate::model::{IrLine, Place};

pub struct Ir {
    pub lines: Vec<IrLine>,
    /// For each instruction, the line that shows it and its place in the source.
    rows: Vec<usize>,
    places: Vec<Place>,
    /// For each phi, an instruction whose result it receives.
    feeds: Vec<Option<Value>>,
}

impl Ir {
    pub fn new(trace: &Trace, is_source: impl Fn(&str) -> bool) -> Self {
        let function = &trace.function;
        let (places, divergence) = (places(trace, is_source), Divergence::new(function));
        let listing = function.listing();
        let rows = function.insts().map(|inst| listing.partition_point(|line| line.0 <= inst) - 1).collect();
        let line = |(inst, text): (Value, String)| {
            let op = function[inst].op;
            let place = if matches!(op, Op::Else | Op::End) {
                Place::default()
            } else {
                places[inst.index()].clone()
            };
            IrLine { text, place, divergent: op == Op::If && divergence.is_divergent_jump(inst) }
        };
        Self { lines: listing.into_iter().map(line).collect(), rows, feeds: feeds(trace), places }
    }

    pub fn row(&self, inst: u32) -> usize {
        self.rows[inst as usize]
    }

    pub fn place(&self, inst: u32) -> Place {
        self.places[inst as usize].clone()
    }

    /// Where a value is computed. A phi only passes one on.
    pub fn computed_at(&self, inst: u32) -> Place {
        const MOST_PHIS: usize = 64;
        let chain = std::iter::successors(Some(inst as usize), |&inst| self.feeds[inst].map(Value::index));
        chain.take(MOST_PHIS).last().map(|inst| self.places[inst].clone()).unwrap_or_default()
    }
}

/// What the compiler added by itself belongs to the line that first uses it, or else to the line before it.
fn places(trace: &Trace, is_source: impl Fn(&str) -> bool) -> Vec<Place> {
    let function = &trace.function;
    let files = Vec::from_iter(trace.files.iter().map(|file| is_source(file).then(|| Rc::from(&**file))));
    let own = Vec::from_iter(trace.places.iter().map(|place| {
        place.and_then(|place| Some(Place::new(files.get(place.file as usize)?.as_ref()?, place.line)))
    }));
    let mut places = own.clone();
    for inst in function.insts().rev() {
        let Some(place) = places[inst.index()].clone() else { continue };
        for arg in function.args(inst).iter().filter(|arg| !arg.is_constant() && own[arg.index()].is_none()) {
            places[arg.index()] = Some(place.clone());
        }
    }
    let mut last = places.iter().flatten().next().cloned().unwrap_or_default();
    let filled = places.into_iter().map(|place| {
        last = place.unwrap_or_else(|| last.clone());
        last.clone()
    });
    filled.collect()
}

fn feeds(trace: &Trace) -> Vec<Option<Value>> {
    let function = &trace.function;
    let (scopes, mut feeds) = (Scopes::new(function), vec![None; function.inst_count()]);
    for inst in function.insts() {
        let marker = match (function[inst].op, function.target(inst)) {
            (Op::Break, Some(scope)) if scope != Value::ENTRY => scopes.end(scope),
            (Op::Continue, _) => scopes.parent(inst),
            _ => continue,
        };
        for (phi, &arg) in
            function.phis(marker).zip(function.args(inst)).filter(|(_, arg)| !arg.is_constant())
        {
            // Of several, one that computes says more than one that passes on.
            let feed: &mut Option<Value> = &mut feeds[phi.index()];
            if feed.is_none_or(|earlier| function[earlier].op == Op::Phi) {
                *feed = Some(arg);
            }
        }
    }
    feeds
}
