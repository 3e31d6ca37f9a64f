// Sums the rows of a 64 x 64 matrix. The twin has it by columns.
// run: --global 64 --local 64 --arg out:f32:4096 --arg out:f32:64 --arg i32:64

kernel void flawed(global const float *matrix, global float *sums, int n) {
    int row = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += matrix[row * n + k]; // finds: scattered_access
    sums[row] = sum;
}

kernel void mended(global const float *matrix, global float *sums, int n) {
    int row = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += matrix[k * n + row];
    sums[row] = sum;
}
