// Functions take pointers to parts of an invocation's own variables, and to whole buffers and work-group variables.
//
// run: --global 1 --arg inout:u32[2,0,0,0,0,0,0,0] --arg in:u32[5,6,7]
// expect: 2 31 42 4 18 8 9 3

requires unrestricted_pointer_parameters;

struct Pair { first: u32, second: u32 }

@group(0) @binding(0) var<storage, read_write> results: array<u32>;
@group(0) @binding(1) var<storage, read> terms: array<u32>;
var<workgroup> tile: array<u32, 2>;
var<private> own: array<u32, 2>;

fn bump(value: ptr<function, u32>) -> u32 { *value += 1; return *value; }
fn bump_second(pair: ptr<function, Pair>) { bump(&(*pair).second); }
fn set_own(value: ptr<private, u32>) { *value = 4; }
fn ignore(value: ptr<private, u32>) { own[0] = 3; }

fn term(list: ptr<storage, array<u32>, read>, index: u32) -> u32 { return (*list)[index]; }
fn sum(list: ptr<storage, array<u32>, read>) -> u32 {
    var total = 0u;
    for (var index = 0u; index < arrayLength(list); index++) { total += term(list, index); }
    return total;
}
fn put(index: u32, list: ptr<storage, array<u32>, read_write>, value: u32) { (*list)[index] = value; }
fn fill(list: ptr<workgroup, array<u32, 2>>) { (*list)[1] = 9; }

@compute @workgroup_size(1)
fn main() {
    var row = array(10u, 20u, 30u);
    var pair = Pair(0, 40);
    if results[0] > 0 { bump(&row[results[0]]); }
    bump_second(&pair);
    bump(&pair.second);
    set_own(&own[1]);
    ignore(&own[0]);
    fill(&tile);
    put(1, &results, row[2]);
    put(2, &results, pair.second);
    put(3, &results, own[1]);
    put(4, &results, sum(&terms));
    put(5, &results, arrayLength(&results));
    put(6, &results, tile[1]);
    put(7, &results, own[0]);
}
