/* Usage: many_kernels COUNT
 * Compiles COUNT different kernels on eight threads, with some errors between, and fails if the
 * heap or the resident memory is larger afterwards than after a first, shorter round.
 */
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <treepie.h>
#include <unistd.h>

/* A leak of one smallest block for each kernel, in the quick round, would be twice the slack. */
enum { THREADS = 8, WARM_UP_SHARE = 5, HEAP_SLACK = 16 << 10 };
/* Each thread's arena may come to hold a few more free pages. */
enum { RESIDENT_SLACK = THREADS * (256 << 10) };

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
        const char *options[] = {n % 2 ? "target=gfx900" : "target=bmg", NULL};
        treepie_program *program;
        treepie_error *error = treepie_compile("k.wgsl", source, size, options, &program);
        if (error) fprintf(stderr, "%s\n", error->message);
        assert(!error);
        const treepie_kernel *kernel = treepie_program_kernel(program, 0);
        assert(kernel->required_local_size[0] == 64 && kernel->instructions && !kernel->shared_bytes);
        assert(!treepie_program_kernel(program, 1));
        assert(!strcmp(treepie_program_target(program), strchr(options[0], '=') + 1));
        assert(!*treepie_program_warnings(program) && !treepie_program_parameter(program, 0, 0)->binding);
        size_t bytes;
        const char *text;
        assert(!memcmp(treepie_program_binary(program, &bytes), "\177ELF", 4) && bytes > kernel->code_bytes);
        assert(!treepie_program_disassemble(program, &text) && strstr(text, n % 2 ? "s_endpgm" : "send"));
        treepie_program_free(program);

        error = treepie_compile("k.wgsl", source, size - 1, NULL, &program);
        assert(!program && error->kind == TREEPIE_ERROR_INPUT && error->line == 4);
        treepie_error_free(error);
    }
    return NULL;
}

struct usage {
    size_t heap, resident;
};

static struct usage usage_after(int count) {
    pthread_t threads[THREADS];
    each = count / THREADS;
    for (long i = 0; i < THREADS; i++) assert(!pthread_create(&threads[i], NULL, compile_some, (void *)(i * each)));
    for (int i = 0; i < THREADS; i++) assert(!pthread_join(threads[i], NULL));
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(file && fscanf(file, "%*u %zu", &pages) == 1 && !fclose(file));
    struct mallinfo2 heap = mallinfo2();
    return (struct usage){heap.uordblks + heap.hblkhd, pages * sysconf(_SC_PAGESIZE)};
}

int main(int argc, char **argv) {
    assert(argc == 2);
    struct usage before = usage_after(atoi(argv[1]) / WARM_UP_SHARE), after = usage_after(atoi(argv[1]));
    printf("heap in use: %zu bytes before, %zu after\n", before.heap, after.heap);
    printf("resident: %zu KiB before, %zu after\n", before.resident >> 10, after.resident >> 10);
    return after.heap > before.heap + HEAP_SLACK || after.resident > before.resident + RESIDENT_SLACK;
}
