// Each work-item takes its own number of trips. In the twin, a whole group takes the same number.
// run: --global 256 --local 64 --arg out:f32:256

kernel void flawed(global float *data) {
    int id = get_global_id(0);
    float x = data[id];
    for (int trip = 0; trip < id % 16 * 8; trip++) { // finds: divergent_loop
        x = x * x + 0.25f;
    }
    data[id] = x;
}

kernel void mended(global float *data) {
    int id = get_global_id(0);
    float x = data[id];
    for (int trip = 0; trip < id / 64 * 40; trip++) {
        x = x * x + 0.25f;
    }
    data[id] = x;
}
