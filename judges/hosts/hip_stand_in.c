/* Stands in for libamdhip64.so: the calls that `treepie --device` makes, on Treepie's C API.
 * "Device" memory is the host's, and a pointer must be the start of its allocation.
 */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <treepie.h>

enum { SUCCESS, FAILURE, MOST_ARGUMENTS = 64, HEADER = 16 };

struct function {
    treepie_program *program;
    size_t index;
};

static int status(treepie_error *error) {
    if (!error) return SUCCESS;
    fprintf(stderr, "%s\n", error->message);
    treepie_error_free(error);
    return FAILURE;
}

int hipInit(unsigned flags) { return flags ? FAILURE : SUCCESS; }
int hipDeviceSynchronize(void) { return SUCCESS; }
const char *hipGetErrorString(int error) { return error ? "refused by the stand-in" : "no error"; }

/* As in HIP, the image's size is read from its ELF header. */
int hipModuleLoadData(treepie_program **module, const Elf64_Ehdr *image) {
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    return image->e_machine == EM_AMDGPU ? status(treepie_compile("module", image, size, NULL, module)) : FAILURE;
}

int hipModuleUnload(treepie_program *module) {
    treepie_program_free(module);
    return SUCCESS;
}

int hipModuleGetFunction(struct function **function, treepie_program *module, const char *name) {
    static struct function found;
    const treepie_kernel *kernel;
    for (found = (struct function){module, 0}; (kernel = treepie_program_kernel(module, found.index)); found.index++) {
        *function = &found;
        if (!strcmp(kernel->name, name)) return SUCCESS;
    }
    return FAILURE;
}

static size_t *size_of(char *address) { return (size_t *)(address - HEADER); }

int hipMalloc(char **address, size_t size) {
    *address = (char *)malloc(HEADER + size) + HEADER;
    *size_of(*address) = size;
    return SUCCESS;
}

int hipFree(char *address) {
    free(address - HEADER);
    return SUCCESS;
}

int hipMemcpyHtoD(char *to, const void *from, size_t size) {
    return size <= *size_of(to) && memcpy(to, from, size) ? SUCCESS : FAILURE;
}

int hipMemcpyDtoH(void *to, char *from, size_t size) {
    return size <= *size_of(from) && memcpy(to, from, size) ? SUCCESS : FAILURE;
}

int hipModuleLaunchKernel(struct function *f, unsigned x, unsigned y, unsigned z, unsigned across, unsigned down,
                          unsigned deep, unsigned shared, void *stream, void **values, void **extra) {
    const treepie_kernel *kernel = treepie_program_kernel(f->program, f->index);
    if (shared || stream || extra || kernel->parameter_count > MOST_ARGUMENTS) return FAILURE;
    treepie_argument arguments[MOST_ARGUMENTS];
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const treepie_parameter *parameter = treepie_program_parameter(f->program, f->index, i);
        arguments[i] = (treepie_argument){TREEPIE_ARGUMENT_VALUE, values[i], parameter->size};
        if (parameter->kind == TREEPIE_ARGUMENT_BUFFER) {
            char *address = *(char **)values[i];
            arguments[i] = (treepie_argument){TREEPIE_ARGUMENT_BUFFER, address, address ? *size_of(address) : 0};
        }
    }
    uint64_t global[] = {x * across, y * down, z * deep};
    uint32_t local[] = {across, down, deep};
    return status(treepie_program_launch(f->program, kernel->name, 3, global, local, kernel->parameter_count, arguments));
}
