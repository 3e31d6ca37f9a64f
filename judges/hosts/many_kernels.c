/* Usage: many_kernels COUNT
 * Compiles COUNT different kernels on eight threads, with some errors between, and fails if the
 * heap is larger afterwards than after a first, short round.
 */
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <treepie.h>

/* A leak of one smallest block for each kernel, in the quick round, would be twice the slack. */
enum { THREADS = 8, WARM_UP = 80, SLACK_BYTES = 16 << 10 };

static int each;

static void *compile_some(void *first) {
    for (long n = (long)first; n < (long)first + each; n++) {
        char source[400];
        int size = snprintf(source, sizeof source,
                            "@group(0) @binding(0) var<storage, read_write> x: array<u32>;\n"
                            "@compute @workgroup_size(64)\n"
                            "fn k(@builtin(global_invocation_id) id: vec3<u32>) {\n"
                            "  x[id.x] = x[id.x] / %ldu + id.y; }",
                            n + 1);
        treepie_program *program;
        treepie_error *error = treepie_compile("k.wgsl", source, size, NULL, &program);
        if (error) fprintf(stderr, "%s\n", error->message);
        assert(!error);
        const treepie_kernel *kernel = treepie_program_kernel(program, 0);
        assert(kernel->required_local_size[0] == 64 && kernel->instructions && !kernel->shared_bytes);
        assert(!treepie_program_kernel(program, 1));
        size_t bytes;
        const char *text;
        assert(!memcmp(treepie_program_binary(program, &bytes), "\177ELF", 4) && bytes);
        assert(!treepie_program_disassemble(program, &text) && strstr(text, "send"));
        treepie_program_free(program);

        error = treepie_compile("k.wgsl", source, size - 1, NULL, &program);
        assert(!program && error->kind == TREEPIE_ERROR_INPUT && error->line == 4);
        treepie_error_free(error);
    }
    return NULL;
}

static size_t heap_after(int count) {
    pthread_t threads[THREADS];
    each = count / THREADS;
    for (long i = 0; i < THREADS; i++) assert(!pthread_create(&threads[i], NULL, compile_some, (void *)(i * each)));
    for (int i = 0; i < THREADS; i++) assert(!pthread_join(threads[i], NULL));
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

int main(int argc, char **argv) {
    assert(argc == 2);
    size_t before = heap_after(WARM_UP), after = heap_after(atoi(argv[1]));
    printf("heap in use: %zu bytes before, %zu after\n", before, after);
    return after > before + SLACK_BYTES;
}
