//! Shrinks a failure to a kernel test. Most cuts are made in the recipe, so that the results stay defined.

use std::mem::discriminant;

use treepie_generator::{ITEM_WORDS, NUMBER, Recipe};

use crate::{Case, Compare, Failure, Trial, Verdict};

struct Reducer {
    trial: Trial,
    compare: Compare,
    verdict: Verdict,
}

/// The text of a file for `tests/kernels/`.
pub fn reduce(failure: &Failure) -> String {
    let mut reducer =
        Reducer { trial: failure.trial.clone(), compare: failure.compare, verdict: failure.verdict.clone() };
    let mut recipe = failure.recipe.clone();
    // Each kind of cut makes room for the others.
    for _ in 0..2 {
        reducer.simplify_trial(&recipe);
        reducer.shrink_launch(&mut recipe);
        reducer.omit_steps(&mut recipe);
    }
    let mut case = case_of(&recipe);
    reducer.delete_lines(&mut case);
    reducer.launch_one_item(&mut case);
    reducer.clear_input(&mut case);
    reducer.test_text(&mut case)
}

fn case_of(recipe: &Recipe) -> Case {
    Case::of(recipe, &recipe.generate().module.to_string())
}

/// Offers `cut` ever shorter ranges of `0..count`, down to `shortest`.
fn bisect(count: usize, shortest: usize, mut cut: impl FnMut(std::ops::Range<usize>)) {
    let mut length = count.next_power_of_two();
    while length >= shortest.max(1) {
        (0..count).step_by(length).rev().for_each(|start| cut(start..count.min(start + length)));
        length /= 2;
    }
}

impl Reducer {
    /// Whether the case still goes wrong in the same way.
    fn fails(&mut self, case: &mut Case) -> bool {
        case.compare = self.compare;
        let Err(verdict) = case.check(&self.trial) else { return false };
        let is_same = discriminant(&verdict) == discriminant(&self.verdict)
            && (matches!(verdict, Verdict::Undefined(_)) || case.expected(self.subgroup_size()).is_ok());
        if is_same {
            self.verdict = verdict;
        }
        is_same
    }

    fn subgroup_size(&self) -> u32 {
        self.trial.simd.unwrap_or(self.trial.target.subgroup_size())
    }

    fn simplify_trial(&mut self, recipe: &Recipe) {
        let mut case = case_of(recipe);
        let mut attempt = |this: &mut Self, change: &dyn Fn(&mut Trial)| {
            let before = this.trial.clone();
            change(&mut this.trial);
            if !this.fails(&mut case) {
                this.trial = before;
            }
        };
        attempt(self, &|trial| trial.max_registers = None);
        for name in self.trial.skipped_passes.clone() {
            attempt(self, &|trial| trial.skipped_passes.retain(|other| *other != name));
        }
    }

    fn shrink_launch(&mut self, recipe: &mut Recipe) {
        let items = recipe.local.iter().product::<u32>() * recipe.groups;
        let sizes = [1, 2, 4, 8, 17, 33].into_iter().filter(|&size| size < items);
        let mut smaller = sizes.map(|size| Recipe { local: [size, 1, 1], groups: 1, ..recipe.clone() });
        if let Some(found) = smaller.find(|smaller| self.fails(&mut case_of(smaller))) {
            *recipe = found;
        }
    }

    fn omit_steps(&mut self, recipe: &mut Recipe) {
        bisect(recipe.generate().steps as usize, 1, |steps| {
            let mut shorter = recipe.clone();
            shorter.omitted.extend(steps.map(|step| step as u32));
            if shorter.omitted != recipe.omitted && self.fails(&mut case_of(&shorter)) {
                *recipe = shorter;
            }
        });
    }

    /// Tries the kernel without each line or scope, last first. A value that is still used keeps its line, since
    /// the rest would not parse. Barriers stay, and the stores that make an atomic's operands harmless.
    fn delete_lines(&mut self, case: &mut Case) {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let mut lines: Vec<String> = case.text.lines().map(|line| format!("{line}\n")).collect();
        for first in (1..lines.len()).rev() {
            let closes = |line: &String| line.trim() == "}" && indent(line) == indent(&lines[first]);
            let more =
                if lines[first].ends_with("{\n") { lines[first..].iter().position(closes) } else { Some(0) };
            let cut = first..first + more.unwrap_or(0) + 1;
            let feeds_atomic = lines.get(cut.end).is_some_and(|next| next.contains("atomic(f"));
            if feeds_atomic
                || ["barrier", "}", "kernel"].iter().any(|word| lines[first].trim().starts_with(word))
            {
                continue;
            }
            let mut shorter =
                case.changed(|case| case.text = lines[..first].concat() + &lines[cut.end..].concat());
            if self.fails(&mut shorter) {
                lines.drain(cut);
                *case = shorter;
            }
        }
    }

    /// The same code on a smaller launch, unless its work-items depend on each other.
    fn launch_one_item(&mut self, case: &mut Case) {
        let mut alone = case.changed(|case| {
            (case.local, case.global) = ([1; 3], [1; 3]);
            case.input.truncate(ITEM_WORDS as usize);
        });
        let is_alone = ["barrier", "shuffle", "matrix"].iter().all(|word| !case.text.contains(word));
        if is_alone && self.fails(&mut alone) {
            *case = alone;
        }
    }

    fn clear_input(&mut self, case: &mut Case) {
        bisect(case.input.len(), case.input.len() / 256, |words| {
            let mut plainer = case.changed(|case| case.input[words].fill(0));
            if plainer.input != case.input && self.fails(&mut plainer) {
                *case = plainer;
            }
        });
    }

    fn test_text(&self, case: &mut Case) -> String {
        let joined = |words: &[u32], gap| Vec::from_iter(words.iter().map(u32::to_string)).join(gap);
        let (global, local) = (joined(&case.global.map(|size| size as u32), ","), joined(&case.local, ","));
        // A kernel test runs on every target at every width.
        let limits = Trial { simd: None, ..self.trial.clone() }.to_string();
        let limits = limits.find(" --").map_or("", |at| &limits[at..]);
        let mut text = format!("; Went wrong with {}: {}\n", self.trial, self.verdict);
        text += &format!("; run: --global {global} --local {local}{limits}\n");
        text += &format!("; and: --arg inout:u32[{}] --arg u32:{NUMBER}\n", joined(&case.input, ","));
        for row in case.expected(self.subgroup_size()).unwrap_or_default().chunks(32) {
            text += &format!("; expect: {}\n", joined(row, " "));
        }
        text + &case.text
    }
}
