// Each lane sorts an array of its own, which needs indices that differ between lanes.
//
// run: --global 2 --arg inout:i32[3,-1,2,0,9,8,7,-6]
// expect: -1 0 2 3 -6 7 8 9

@group(0) @binding(0) var<storage, read_write> rows: array<array<i32, 4>>;

@compute @workgroup_size(2)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    var row = rows[id.x];
    for (var sorted = 1; sorted < 4; sorted++) {
        let value = row[sorted];
        var gap = sorted;
        while gap > 0 && row[gap - 1] > value {
            row[gap] = row[gap - 1];
            gap--;
        }
        row[gap] = value;
    }
    rows[id.x] = row;
}
