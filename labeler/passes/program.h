/* A whole program's main file on its way into the environment, and back into a build. */
#ifndef KM_LABELER_PASSES_PROGRAM_H
#define KM_LABELER_PASSES_PROGRAM_H

#include "formats/program/program.h"
#include "labeler/passes/objective.h"

/* Of the build that a sequence makes, such as "passes sroa gvn -- -Oz". The objective's level is
 * left out if the program's options name one. */
char *km_pass_recipe(const km_build *own, km_pass_objective objective, const char *sequence);

/* Clang's, for both of its ends. */
GStrv km_pass_arguments(const km_build *own, km_pass_objective objective, GError **error);

/* Clang is not confined here, so unless the options are the user's own, and not from a dataset, it
 * refuses those that could load code or write files. */
km_pass_env *km_pass_env_of_program(const km_program *program, km_pass_objective objective,
                                    bool own_options, GError **error);

#endif
