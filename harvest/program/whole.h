/* Harvests a file with a `main` as a whole program. */
#ifndef KM_HARVEST_PROGRAM_WHOLE_H
#define KM_HARVEST_PROGRAM_WHOLE_H

#include "harvest/program/program.h"
#include "harvest/tree/settings.h"

/* What holds for every program of a harvest. */
typedef struct {
    km_program_request program; /* but for its path */
    km_bench_options bench;
    GPtrArray *inputs; /* of km_program_input */
} km_whole_request;

bool km_defines_main(const char *source);

/* Builds it and runs it on each input, confined. Each input gives a row in `plans`, and a case if
 * the program's behaviour can be checked. False is for trouble that is not the program's. */
bool km_harvest_whole(const km_whole_request *request, const km_tree *tree, const km_file *file,
                      const km_settings *settings, km_origin origin, km_batch *into,
                      GError **error);

/* Gives a program's plan the first number that `known` lacks, and adds it there. It returns that
 * row, or an earlier one that says the same. */
const km_plan *km_number_plan(km_batch *known, km_plan plan);

/* Adds a program's kernel, its own build, its origin and its traits. */
void km_add_program(km_batch *into, const km_program *program, km_origin origin);

/* Adds one of its cases, with the build and the blobs that it needs. */
void km_add_program_case(km_batch *into, const km_program *program, const km_case *input);

#endif
