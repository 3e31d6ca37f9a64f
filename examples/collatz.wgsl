// Replaces each number by the count of Collatz steps that take it to 1.
//
// run: --global 4 --arg inout:u32[1,6,7,27]
// expect: 0 8 16 111

@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;

@compute @workgroup_size(4)
fn collatz(@builtin(global_invocation_id) id: vec3<u32>) {
    var n = numbers[id.x];
    var steps = 0u;
    while n > 1 {
        n = select(3 * n + 1, n / 2, n % 2 == 0);
        steps++;
    }
    numbers[id.x] = steps;
}
