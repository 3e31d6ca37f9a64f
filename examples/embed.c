/* Compiles a kernel for Xe2 and runs it in the emulator, through the C API.
 *
 *   cc examples/embed.c $(pkg-config --cflags --libs treepie) -o embed
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <treepie.h>

static const char SOURCE[] =
    "@group(0) @binding(0) var<storage, read_write> data: array<u32>;\n"
    "override factor: u32;\n"
    "@compute @workgroup_size(4)\n"
    "fn scale(@builtin(global_invocation_id) id: vec3<u32>) { data[id.x] *= factor; }\n";

static void check(treepie_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        treepie_error_free(error);
        exit(1);
    }
}

int main(void) {
    const char *options[] = {"target=bmg", "spec=factor=3", NULL};
    treepie_program *program;
    check(treepie_compile("scale.wgsl", SOURCE, strlen(SOURCE), options, &program));
    const treepie_kernel *kernel = treepie_program_kernel(program, 0);

    uint32_t data[] = {1, 2, 3, 4};
    uint64_t items = 4;
    treepie_argument buffer = {TREEPIE_ARGUMENT_BUFFER, data, sizeof data};
    check(treepie_program_launch(program, kernel->name, 1, &items, NULL, 1, &buffer));
    printf("%s(%s): %u %u %u %u\n", kernel->name, treepie_program_parameter(program, 0, 0)->name,
           data[0], data[1], data[2], data[3]);

    treepie_program_free(program);
    return 0;
}
