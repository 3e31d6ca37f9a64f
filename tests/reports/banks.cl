// Transposes a tile through shared memory. The twin pads each row by a word.
// run: --global 16,16 --local 16,16 --arg out:f32:256

kernel void flawed(global float *data) {
    local float tile[16][16];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = data[y * 16 + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    float value = tile[x][y]; // finds: bank_conflict
    data[y * 16 + x] = value;
}

kernel void mended(global float *data) {
    local float tile[16][17];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = data[y * 16 + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    float value = tile[x][y];
    data[y * 16 + x] = value;
}
