//! Random graphs are structured, run in the interpreter, and compared with following their edges.

use fastrand::Rng;
use treepie_ir::{Attr, Builder, Function, LocalId, Module, Op, Type, Value, interp, validate_function};
use treepie_structure::{Block, Graph, Plan};

const LANES: u64 = 64;
/// A lane returns after this many blocks.
const FUEL: u32 = 40;
const MULTIPLIER: u32 = 0x9e37_79b1;

/// Each block's successors. Two make a branch, and more a switch whose default is the last.
type Edges = Vec<Vec<Block>>;

fn graph(edges: &Edges) -> Graph {
    let mut graph = Graph::new(edges.len());
    for (from, targets) in (0..).zip(edges) {
        match targets[..] {
            [] => {}
            [to] => graph.jump(from, to),
            [otherwise, then] => graph.branch(from, then, otherwise),
            [ref cases @ .., default] => graph.switch(from, default, (0..).zip(cases.iter().copied())),
        }
    }
    graph
}

/// Each block stirs its number into a state, whose high bits choose the edge. Gives the blocks and the last state.
fn follow(edges: &Edges, mut state: u32) -> (Vec<Block>, u32) {
    let mut path = vec![0];
    loop {
        let block = path[path.len() - 1];
        state = (state + block).wrapping_mul(MULTIPLIER) >> 1;
        let targets = &edges[block as usize];
        if targets.is_empty() || path.len() as u32 == FUEL {
            return (path, state);
        }
        path.push(targets[(state >> 16) as usize % targets.len()]);
    }
}

fn update(b: &mut Builder, local: LocalId, change: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
    let old = b.get(local);
    let new = change(b, old);
    b.set(local, new);
    new
}

/// The same as [`follow`]. The second result adds up the lanes that ran each block with this one.
fn build(edges: &Edges, plan: &Plan, verbatim: bool) -> Function {
    let b = Builder::new("test", &[Type::B32], &[Type::B32; 2]);
    let mut b = if verbatim { b.verbatim() } else { b };
    let [state, steps, company] = [(); 3].map(|()| b.add_local(Type::B32));
    let starts = [b.parameters().next().unwrap(), b.u32(0), b.u32(0)];
    [state, steps, company].into_iter().zip(starts).for_each(|(local, start)| b.set(local, start));
    let (mut walk, mut chooser, mut visible) = (plan.walk(), None, Vec::new());
    while let Some(block) = walk.next(&mut b, chooser) {
        let span = plan.span(block).unwrap();
        let stirred = update(&mut b, state, |b, old| {
            [(Op::Iadd, block), (Op::Imul, MULTIPLIER), (Op::Ushr, 1)]
                .into_iter()
                .fold(old, |value, (op, operand)| b.alu_imm(op, value, operand.into()))
        });
        // The validator objects if a span promises too much.
        visible.retain(|&(_, last)| span.position <= last);
        visible.last().map(|&(earlier, _)| b.ineg(earlier));
        visible.push((stirred, span.last_visible));
        let together = update(&mut b, company, |b, old| {
            let always = b.bool(true);
            let ballot = b.plain(Op::Ballot, Type::B64, Attr::None, &[always]);
            let count = b.popcount(ballot);
            b.iadd(old, count)
        });
        let taken = update(&mut b, steps, |b, old| b.alu_imm(Op::Iadd, old, 1));
        let spent = b.alu_imm(Op::Ieq, taken, FUEL.into());
        b.if_then(spent, |b| b.ret(&[stirred, together]));
        let high = b.alu_imm(Op::Ushr, stirred, 16);
        chooser = match edges[block as usize].len() {
            0 => {
                b.ret(&[stirred, together]);
                None
            }
            1 => None,
            count => {
                let edge = b.alu_imm(Op::Urem, high, count as u64);
                Some(if count == 2 { b.alu_imm(Op::Ine, edge, 0) } else { edge })
            }
        };
    }
    b.finish()
}

/// Checks every lane's path, and gives each lane's company.
fn run(edges: &Edges, graph: Graph, verbatim: bool) -> Vec<u64> {
    let function = build(edges, &Plan::new(graph).unwrap(), verbatim);
    validate_function(&Module::default(), &function)
        .unwrap_or_else(|failures| panic!("{edges:?}\n{failures}"));
    let seeds: Vec<u64> = (0..LANES).collect();
    let results = interp::Callable::alone(function).call_rows(&seeds).unwrap();
    for (seed, result) in (0..).zip(results.chunks(2)) {
        assert_eq!(result[0], follow(edges, seed).1.into(), "lane {seed} of {edges:?}");
    }
    results.chunks(2).map(|result| result[1]).collect()
}

/// Each lane's company, if lanes run a block together whenever `meeting` gives their visits the same key.
fn company<Key: PartialEq>(edges: &Edges, meeting: impl Fn(&[Block]) -> Key) -> Vec<u64> {
    let visits = |seed| {
        let path = follow(edges, seed).0;
        (0..path.len()).map(|at| (path[at], meeting(&path[..=at]))).collect::<Vec<_>>()
    };
    let lanes: Vec<_> = (0..LANES as u32).map(visits).collect();
    let together = |visit| lanes.iter().filter(|other| other.contains(visit)).count() as u64;
    lanes.iter().map(|lane| lane.iter().map(together).sum()).collect()
}

fn random_edges(rng: &mut Rng, forward_only: bool) -> Edges {
    let blocks = rng.u32(1..14);
    let targets = |from: Block| {
        let first = if forward_only { from + 1 } else { 0 };
        let count = if first == blocks { 0 } else { rng.choice([0, 1, 1, 2, 2, 2, 2, 2, 3, 12]).unwrap() };
        (0..count).map(|_| rng.u32(first..blocks)).collect()
    };
    (0..blocks).map(targets).collect()
}

#[test]
fn any_graph_keeps_its_paths() {
    for seed in 0..400 {
        let edges = random_edges(&mut Rng::with_seed(seed), false);
        run(&edges, graph(&edges), seed % 2 == 0);
    }
}

#[test]
fn wrong_hints_do_no_harm() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let edges = random_edges(rng, seed % 3 == 0);
        let (mut graph, blocks) = (graph(&edges), 0..edges.len() as Block);
        for _ in 0..rng.u32(1..4) {
            graph.hint(
                rng.u32(blocks.clone()),
                rng.u32(blocks.clone()),
                Some(rng.u32(blocks.clone())).filter(|_| rng.bool()),
            );
        }
        run(&edges, graph, seed % 2 == 0);
    }
}

#[test]
fn without_loops_all_lanes_run_a_block_together() {
    for seed in 0..100 {
        let edges = random_edges(&mut Rng::with_seed(seed), true);
        assert_eq!(run(&edges, graph(&edges), false), company(&edges, |_| ()), "{edges:?}");
    }
}

/// Block 1 heads a loop and 4 closes it. Block 3 is on a way out of it, to 5.
fn loop_with_an_early_exit() -> Edges {
    vec![vec![1], vec![2, 4], vec![3, 4], vec![5], vec![1, 1, 5], vec![]]
}

fn iteration_within(blocks: &[Block]) -> impl Fn(&[Block]) -> Option<usize> {
    |path| blocks.contains(&path[path.len() - 1]).then(|| path.iter().filter(|&&block| block == 1).count())
}

#[test]
fn code_on_the_way_out_of_a_loop_runs_after_it() {
    let edges = loop_with_an_early_exit();
    assert_eq!(run(&edges, graph(&edges), false), company(&edges, iteration_within(&[1, 2, 4])));
}

#[test]
fn code_on_the_way_to_a_hinted_merge_runs_inside_the_loop() {
    let edges = loop_with_an_early_exit();
    let mut graph = graph(&edges);
    graph.hint(1, 5, Some(4));
    assert_eq!(run(&edges, graph, false), company(&edges, iteration_within(&[1, 2, 3, 4])));
}

#[test]
fn nested_ifs_and_loops_need_no_blocks() {
    let edges = vec![vec![1], vec![6, 2], vec![3, 4], vec![5], vec![5], vec![1], vec![]];
    let function = build(&edges, &Plan::new(graph(&edges)).unwrap(), false);
    let count = |op| function.insts().filter(|&inst| function[inst].op == op).count();
    assert_eq!((count(Op::Loop), count(Op::Block)), (1, 0));
}

#[test]
fn deep_graphs_need_no_deep_stack() {
    const BLOCKS: Block = 50_000;
    let shapes: [fn(Block) -> Vec<Block>; 4] = [
        |block| vec![block + 1, BLOCKS],
        |block| vec![block + 1, block.max(BLOCKS - block)],
        |block| vec![block + 1, block.min(BLOCKS - block)],
        |block| if block == 0 { (1..BLOCKS).collect() } else { vec![block % (BLOCKS - 1) + 1, BLOCKS] },
    ];
    for shape in shapes {
        let plan = Plan::new(graph(&(0..BLOCKS).map(shape).chain([vec![]]).collect())).unwrap();
        assert!((0..=BLOCKS).all(|block| plan.span(block).is_some()));
    }
}
