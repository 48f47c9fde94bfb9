/* The options that say how a whole program is built and run, for the commands that take one. */
#ifndef KM_CLI_PROGRAM_H
#define KM_CLI_PROGRAM_H

#include "harvest/program/program.h"

typedef struct {
    km_program_request program; /* each command has its own -D and -I */
    km_input_request inputs;
    km_bench_options bench;
    gint generated, seed;
    gboolean any_status, unconfined;
} km_program_settings;

extern km_program_settings km_program_options;

/* clang-format off */
#define KM_PROGRAM_ENTRIES                                                                         \
    {"source", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &km_program_options.program.sources,             \
     "Compile and link this file too", "PATH"},                                                    \
    {"library", 'l', 0, G_OPTION_ARG_STRING_ARRAY, &km_program_options.program.libraries,          \
     "Link this library too", "NAME"},                                                             \
    {"cflags", 0, 0, G_OPTION_ARG_STRING, &km_program_options.program.options,                     \
     "Options for Clang, after " KM_PROGRAM_OPTIONS, "OPTIONS"},                                   \
    {"args", 0, 0, G_OPTION_ARG_STRING_ARRAY, &km_program_options.inputs.arguments,                \
     "The program's arguments; give it again for another input", "WORDS"},                         \
    {"stdin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &km_program_options.inputs.standard_input,        \
     "Its standard input; give it again for another input", "PATH"},                               \
    {"file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &km_program_options.inputs.files,                  \
     "A file that every run finds in its folder", "PATH"},                                         \
    {"generator", 0, 0, G_OPTION_ARG_STRING, &km_program_options.inputs.generator,                 \
     "A command that takes a seed last, and prints a standard input", "COMMAND"},                  \
    {"generate", 0, 0, G_OPTION_ARG_INT, &km_program_options.generated,                            \
     "How many inputs to ask of the generator (default: 4)", "N"},                                 \
    {"seed", 0, 0, G_OPTION_ARG_INT, &km_program_options.seed,                                     \
     "The first seed (default: 0)", "N"},                                                          \
    {"any-status", 0, 0, G_OPTION_ARG_NONE, &km_program_options.any_status,                        \
     "Take a program whose exit status is not 0", NULL},                                           \
    {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &km_program_options.bench.timeout_s,                    \
     "Give up on a run of the program after this long", "SECONDS"},                                \
    {"unconfined", 0, 0, G_OPTION_ARG_NONE, &km_program_options.unconfined,                        \
     "Run the program with your own rights, without a sandbox", NULL}
/* clang-format on */

/* Completes the requests, once the options are read. */
bool km_program_options_read(GError **error);

/* Whether any of them was given. */
bool km_program_options_given(void);

#endif
