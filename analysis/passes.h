/* Modules in memory, and the steps of formats/program/passes.h on them. Load the table "km_passes",
 * in a process of its own: it changes LLVM's options, and a pass may crash. */
#ifndef KM_ANALYSIS_PASSES_H
#define KM_ANALYSIS_PASSES_H

#include "formats/program/passes.h"
#include "formats/table.h"

typedef struct LLVMOpaqueModule km_module;

typedef struct {
    uint64_t instructions, shape;
} km_module_size;

typedef struct {
    /* Text or bitcode for this machine. Call it once, and first. */
    km_module *(*open)(km_bytes ir, GError **error);
    /* Passes do to the copy what they would do to the original. */
    km_module *(*copy)(km_module *module);
    void (*release)(km_module *module);
    /* After a failure the module may be half changed. */
    bool (*run)(km_module *module, const char *sequence, GError **error);
    km_module_size (*measure)(km_module *module);
    /* Fails if the module is not valid. */
    GBytes *(*bitcode)(km_module *module, GError **error);
    /* A shell pipeline of `opt` commands. */
    char *(*replay)(const char *sequence, GError **error);
} km_passes_table;

/* The table "km_pass_compiler", for a process that builds one variant and ends. */
typedef struct {
    /* The bitcode that a recipe "passes SEQUENCE" makes of a file. It needs no further passes. */
    GBytes *(*object)(const char *main_file, char **clang_arguments, const char *recipe,
                      GError **error);
} km_pass_compiler_table;

#endif
