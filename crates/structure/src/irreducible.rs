//! Gives every cycle one entry. Edges to the entries of a cycle that has several go to a new header instead, and
//! leave in a selector where they meant to go. No code is copied, and a block still dominates what it did.

use treepie_ir::limits;

use crate::graph::{Assignment, Exit, Graph, Node};

/// The graph must have no hints.
pub(crate) fn make_reducible(graph: &mut Graph) -> Result<(), String> {
    // Each region is all the reachable nodes, or a cycle with its header first. Edges to the first do not count.
    let mut regions = vec![(graph.order(), 0)];
    let mut search = Search::default();
    while let Some((region, depth)) = regions.pop() {
        limits::LOOP_DEPTH.check(depth)?;
        let cycles = search.cycles(graph, &region);
        let mut arrivals = vec![Vec::new(); cycles.len()];
        for &from in &region {
            for &to in graph.successors(from) {
                if let Some(cycle) = search.cycle_of(to).filter(|&cycle| search.cycle_of(from) != Some(cycle))
                {
                    arrivals[cycle].push((from, to));
                }
            }
        }
        regions.extend(
            cycles
                .into_iter()
                .zip(arrivals)
                .map(|(cycle, arrivals)| (with_header(graph, cycle, &arrivals), depth + 1)),
        );
    }
    Ok(())
}

/// The nodes of a cycle, its only entry first, given the edges that enter it.
fn with_header(graph: &mut Graph, mut cycle: Vec<Node>, arrivals: &[(Node, Node)]) -> Vec<Node> {
    let mut entries: Vec<Node> = arrivals.iter().map(|&(_, to)| to).collect();
    entries.sort_unstable();
    entries.dedup();
    if let [header] = entries[..] {
        cycle.sort_by_key(|&node| node != header);
        return cycle;
    }
    let selector = graph.add_selector();
    let first_added = graph.nodes.len();
    let header = graph.add_tests(selector, entries[0], (1..).zip(entries[1..].iter().copied()).collect());
    let redirect = |graph: &mut Graph, from: Node| {
        for edge in 0..graph.successors(from).len() {
            if let Ok(number) = entries.binary_search(&graph.successors(from)[edge]) {
                let assignment = Assignment::Number(selector, number as u32);
                graph.successors_mut(from)[edge] = graph.add(Some(assignment), Exit::Jump(header));
            }
        }
    };
    cycle.iter().for_each(|&from| redirect(graph, from));
    cycle.extend(first_added..graph.nodes.len());
    arrivals.iter().for_each(|&(from, _)| redirect(graph, from));
    cycle.sort_by_key(|&node| node != header);
    cycle
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Outside,
    Unseen,
    /// On the stack at this height.
    Open(usize),
    InCycle(usize),
}

/// Gabow's path-based search for strongly connected components.
#[derive(Default)]
struct Search {
    states: Vec<State>,
    marked: Vec<Node>,
}

impl Search {
    fn cycle_of(&self, node: Node) -> Option<usize> {
        if let State::InCycle(cycle) = self.states[node] { Some(cycle) } else { None }
    }

    /// The components of two or more nodes. One node alone has one entry anyway.
    fn cycles(&mut self, graph: &Graph, region: &[Node]) -> Vec<Vec<Node>> {
        let states = &mut self.states;
        states.resize(graph.nodes.len(), State::Outside);
        self.marked.drain(..).for_each(|node| states[node] = State::Outside);
        region[1..].iter().for_each(|&node| states[node] = State::Unseen);
        let (mut cycles, mut stack, mut boundaries) = (Vec::new(), Vec::new(), Vec::new());
        let mut path = vec![(region[0], 0)];
        while let Some((node, edge)) = path.pop() {
            if let Some(&to) = graph.successors(node).get(edge) {
                path.push((node, edge + 1));
                match states[to] {
                    State::Unseen => {
                        states[to] = State::Open(stack.len());
                        boundaries.push(stack.len());
                        stack.push(to);
                        path.push((to, 0));
                    }
                    State::Open(height) => {
                        boundaries.truncate(boundaries.partition_point(|&at| at <= height))
                    }
                    State::Outside | State::InCycle(_) => {}
                }
            } else if let Some(height) = boundaries.pop_if(|&mut height| states[node] == State::Open(height))
            {
                let component = stack.split_off(height);
                if component.len() == 1 {
                    states[node] = State::Outside;
                } else {
                    component.iter().for_each(|&member| states[member] = State::InCycle(cycles.len()));
                    self.marked.extend(&component);
                    cycles.push(component);
                }
            }
        }
        cycles
    }
}
