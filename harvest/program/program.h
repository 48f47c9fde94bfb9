/* Reads a whole program, and the inputs to run it on, from a user's files. */
#ifndef KM_HARVEST_PROGRAM_PROGRAM_H
#define KM_HARVEST_PROGRAM_PROGRAM_H

#include "formats/program/program.h"
#include "harvest/tree/tree.h"
#include "labeler/program/bench.h"

/* Each list ends with NULL, and may be NULL. */
typedef struct {
    const char *path;
    char **sources;                         /* further files to compile and link */
    char **macros, **includes, **libraries; /* -D, -I and -l */
    const char *options;  /* other options for Clang, as a shell would split them */
    char **other_options; /* each a set of options that the program will be built with too */
    const km_tree *fence; /* if set, no file is read that it does not allow */
} km_program_request;

/* Keeps every header that is not the system's. It forks. */
km_program *km_program_read(const km_program_request *request, GError **error);

typedef struct {
    char **arguments;      /* a command line for each input, without the program's name */
    char **standard_input; /* a file for each input */
    char **files;          /* that every run finds in its folder */
    const char *generator; /* a command that takes a seed last, and prints a standard input */
    unsigned generated;    /* how many inputs to ask of it */
    uint32_t seed;
} km_input_request;

/* An array of km_program_input: each command line with each standard input; one, if there are
 * none. */
GPtrArray *km_program_inputs_read(const km_input_request *request, GError **error);

#endif
