//! Runs the work-groups of a grid on all cores.

use std::ops::AddAssign;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fmt, thread};

use crate::{Fault, Grid, Group, Launch, Options};

/// What a launch cost, summed over its subgroups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub executed_instructions: u64,
    pub memory_messages: u64,
    /// By the machine's latency model, as if each subgroup ran alone.
    pub estimated_cycles: u64,
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.executed_instructions += other.executed_instructions;
        self.memory_messages += other.memory_messages;
        self.estimated_cycles += other.estimated_cycles;
    }
}

/// Hears how many work-groups have finished, and of how many: at the start, and from the thread that ends each.
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(u64, u64) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}

/// The state that one host thread keeps from one work-group to the next.
pub trait GroupRunner {
    fn run(&mut self, group: &Group) -> Result<Counters, Box<Fault>>;
}

/// Runs every group, with one runner for each host thread.
///
/// The fault returned is that of the first group that has one, however many threads there are.
pub fn run_groups<R: GroupRunner>(
    Launch { grid, options, progress, .. }: &Launch,
    new_runner: impl Fn() -> R + Sync,
) -> Result<Counters, Box<Fault>> {
    if let Some(Progress(report)) = progress {
        report(0, grid.group_count());
    }
    let (next, finished) = (AtomicU64::new(0), AtomicU64::new(0));
    // Groups are handed out in order, so all that come before a faulting one still finish.
    let end = AtomicU64::new(grid.group_count());
    let work = || {
        let mut runner = new_runner();
        let mut total = Counters::default();
        loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= end.load(Relaxed) {
                return Ok(total);
            }
            total += runner.run(&grid.group(index)).map_err(|fault| {
                end.fetch_min(index, Relaxed);
                (index, fault)
            })?;
            if let Some(Progress(report)) = progress {
                report(finished.fetch_add(1, Relaxed) + 1, grid.group_count());
            }
        }
    };
    let outcomes = on_threads(thread_count(grid, options), &work);
    let mut total = Counters::default();
    let faults = outcomes.into_iter().filter_map(|outcome| outcome.map(|counters| total += counters).err());
    let first = faults.min_by_key(|(index, _)| *index);
    first.map_or(Ok(total), |(_, fault)| Err(fault))
}

/// One thread's counters, or its fault with the index of the group.
type Outcome = Result<Counters, (u64, Box<Fault>)>;

fn on_threads(count: u64, work: &(dyn Fn() -> Outcome + Sync)) -> Vec<Outcome> {
    thread::scope(|scope| {
        // A thread that cannot be started only makes the launch slower.
        let others: Vec<_> =
            (1..count).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let mut outcomes = vec![work()];
        outcomes.extend(
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic))),
        );
        outcomes
    })
}

fn thread_count(grid: &Grid, options: &Options) -> u64 {
    match (grid.group_count(), options.threads) {
        (0 | 1, _) => 1,
        _ if options.check_global_races => 1,
        (groups, 0) => groups.min(thread::available_parallelism().map_or(1, usize::from) as u64),
        (groups, threads) => groups.min(threads as u64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FaultKind;

    struct FaultsFrom(u64);

    impl GroupRunner for FaultsFrom {
        fn run(&mut self, group: &Group) -> Result<Counters, Box<Fault>> {
            if group.index >= self.0 {
                return Err(Box::new(Fault {
                    work_item: Some(group.origin),
                    ..Fault::new(FaultKind::Trap, "k")
                }));
            }
            Ok(Counters { executed_instructions: group.index, ..Counters::default() })
        }
    }

    #[test]
    fn the_outcome_does_not_depend_on_the_thread_count() {
        let grid = Grid::new(&[400], &[4]);
        for threads in 0..5 {
            let options = Options { threads, ..Options::default() };
            let launch = Launch { options, ..Launch::new(grid, Vec::new()) };
            assert_eq!(run_groups(&launch, || FaultsFrom(100)).unwrap().executed_instructions, 4950);
            assert_eq!(run_groups(&launch, || FaultsFrom(37)).unwrap_err().work_item, Some([148, 0, 0]));
        }
    }
}
