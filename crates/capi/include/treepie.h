/* Treepie compiles GPU compute programs to Intel Xe2 and AMD machine code, and runs them without a GPU.
 *
 * A function that can fail returns an error, or NULL for success. Every function may be called from
 * any thread, on the same program too. Strings are UTF-8 and end in a zero byte.
 */
#ifndef TREEPIE_H
#define TREEPIE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, such as "0.1.0". */
const char *treepie_version(void);

/* Whose fault an error is. Later releases may add kinds. */
enum {
    TREEPIE_ERROR_INPUT = 1,       /* The source is wrong, or uses something that is not supported. */
    TREEPIE_ERROR_REQUEST = 2,     /* An option, grid or argument does not fit. */
    TREEPIE_ERROR_UNAVAILABLE = 3, /* An outside compiler is missing, or this build lacks a part. */
    TREEPIE_ERROR_FAULT = 4,       /* A running kernel broke a rule. */
    TREEPIE_ERROR_INTERNAL = 5     /* A bug in Treepie. */
};

/* The library allocates this and the next two structs, and later releases may add fields at the end. */
typedef struct treepie_error {
    const char *message; /* Complete, with the place. */
    uint32_t kind;
    uint32_t line;   /* From 1, or 0 if unknown. */
    uint32_t column; /* From 1, or 0 if unknown. */
} treepie_error;

typedef struct treepie_kernel {
    const char *name;
    uint32_t parameter_count;
    uint32_t required_local_size[3]; /* Zeros if any will do. */
    uint32_t max_local_size;
    uint32_t simd;
    uint32_t instructions;
    uint32_t registers;
    uint32_t spill_bytes;
    uint32_t shared_bytes;
    uint32_t private_bytes; /* For each work-item. */
    uint32_t code_bytes;
} treepie_kernel;

#define TREEPIE_NO_BINDING UINT32_MAX

typedef struct treepie_parameter {
    const char *name; /* Empty when the source gave none. */
    uint32_t kind;    /* One of TREEPIE_ARGUMENT_... */
    uint32_t size;    /* The bytes of a value. */
    uint32_t set;     /* Where a shader binds a buffer, else TREEPIE_NO_BINDING. */
    uint32_t binding;
} treepie_parameter;

/* NULL is ignored. */
void treepie_error_free(treepie_error *error);

typedef struct treepie_program treepie_program;

/* Compiles a source, assembles assembly, or loads a binary. On failure *program becomes NULL.
 *
 * `name` is for messages, and its extension tells the language of text.
 * `options` is NULL, or a list that ends in NULL. Each is spelt as on the command line:
 *   "target=bmg"  "kernel=NAME"  "language=wgsl"  "simd=16"  "max-registers=N"  "spec=ID=VALUE"
 *   "define=NAME[=VALUE]"  "include=DIR"  "cl-std=CL3.0"  "robust"  "exact-division"  "validate"  "jobs=N"
 */
treepie_error *treepie_compile(const char *name, const void *source, size_t size,
                               const char *const *options, treepie_program **program);

/* NULL is ignored. All that the program's functions returned ends with it. */
void treepie_program_free(treepie_program *program);

/* The zebin or code object that a driver loads. */
const void *treepie_program_binary(const treepie_program *program, size_t *size);

/* The machine that it is for, such as "bmg". */
const char *treepie_program_target(const treepie_program *program);

/* What an outside compiler, such as clang, warned of. Empty if nothing. */
const char *treepie_program_warnings(const treepie_program *program);

/* The program as assembly. */
treepie_error *treepie_program_disassemble(const treepie_program *program, const char **text);

/* NULL past the last kernel. */
const treepie_kernel *treepie_program_kernel(const treepie_program *program, size_t index);

/* NULL past the last parameter. */
const treepie_parameter *treepie_program_parameter(const treepie_program *program, size_t kernel,
                                                   size_t index);

enum {
    TREEPIE_ARGUMENT_VALUE = 1,      /* `size` bytes at `data`, by value. */
    TREEPIE_ARGUMENT_BUFFER = 2,     /* `size` bytes at `data`, which the kernel may change. */
    TREEPIE_ARGUMENT_SHARED = 3,     /* `size` bytes of shared memory. */
    TREEPIE_ARGUMENT_BUFFER_SIZE = 4 /* A shader's last parameters, which a launch leaves out. */
};

typedef struct treepie_argument {
    uint32_t kind;
    void *data;
    size_t size;
} treepie_argument;

/* Runs a kernel in the emulator over `global` work-items. `local` may be NULL.
 * Both have `dimensions` entries. Buffers must not overlap. What the kernel prints is dropped.
 */
treepie_error *treepie_program_launch(const treepie_program *program, const char *kernel,
                                      size_t dimensions, const uint64_t *global, const uint32_t *local,
                                      size_t argument_count, const treepie_argument *arguments);

#ifdef __cplusplus
}
#endif

#endif
