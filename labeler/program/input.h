/* What a whole program is given, and the case that is made of it. */
#ifndef KM_LABELER_PROGRAM_INPUT_H
#define KM_LABELER_PROGRAM_INPUT_H

#include "formats/launch/launch.h"
#include "formats/program/program.h"

/* The strings and arrays are its own. */
typedef struct {
    char *name;
    GStrv arguments;
    GBytes *standard_input; /* or NULL */
    GHashTable *files;      /* from names to GBytes; or NULL */
} km_program_input;

void km_program_input_free(km_program_input *input);

/* Adds the contents to `blobs`. `input` may be NULL, for none. */
km_launch *km_program_launch(const km_program_input *input, km_batch *blobs);

/* Adds the case to the program's rows. */
const km_case *km_program_case(km_program *program, const km_build *build,
                               const km_program_input *input, const km_launch *launch,
                               const json_t *reference);

#endif
