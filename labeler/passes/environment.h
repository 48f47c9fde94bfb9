/* A program's IR, to which passes are applied a step at a time.
 *
 * The module stays in the memory of one long-lived host process, which an environment shares with
 * its forks; use them from one thread at a time. The host is started, never forked, so the caller
 * may have threads, and loads no LLVM. If a pass crashes or hangs, that step fails and all
 * environments stay as they were: a new host replays their sequences when they are next used. */
#ifndef KM_LABELER_PASSES_ENVIRONMENT_H
#define KM_LABELER_PASSES_ENVIRONMENT_H

#include "formats/batch.h"
#include "formats/program/passes.h"
#include "formats/schema.h"

typedef struct km_pass_env km_pass_env;

/* `bitcode` is unoptimised IR, and may be text. `program` is the path of kernelmill, or NULL for
 * the one beside this executable. */
km_pass_env *km_pass_env_open(GBytes *bitcode, const char *program, GError **error);

/* An independent copy. Forks and their origin may be released in any order. */
km_pass_env *km_pass_env_fork(km_pass_env *env);
void km_pass_env_free(km_pass_env *env);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_pass_env, km_pass_env_free)

/* Back to the unoptimised IR. */
void km_pass_env_reset(km_pass_env *env);

/* Takes one step or several (formats/program/passes.h): all of them or, if it fails, none. The
 * error is one of usage if the text is not valid. */
bool km_pass_env_step(km_pass_env *env, const char *steps, GError **error);

/* The steps since the last reset, with a space between. It lasts until the next step or reset. */
const char *km_pass_env_sequence(const km_pass_env *env);

/* As CompilerGym counts them. It costs nothing. */
uint64_t km_pass_env_instructions(const km_pass_env *env);

/* A hash of the blocks and their opcodes, also free. Most changes to the code change it. */
uint64_t km_pass_env_shape(const km_pass_env *env);

/* The processor time after which a step counts as hung, for all that share the host; at first a
 * minute. */
void km_pass_env_limit(km_pass_env *env, double seconds);

/* The processor time that the running host has used. */
double km_pass_env_processor_s(const km_pass_env *env);

/* Adds to `into` the km_representations row of the IR as it now is, and returns it. Its build is
 * `build`, which must be new to `into`. `name` is "autophase", "inst-count", or any representation
 * of IR in api/represent.c. */
const km_representation *km_pass_env_observe(km_pass_env *env, const char *name, km_id build,
                                             km_batch *into, GError **error);

/* The module, once it is verified. Sequences that give the same bytes give the same program, so
 * their km_id_of_bytes is the key for a cache of measurements. */
GBytes *km_pass_env_bitcode(km_pass_env *env, GError **error);

#endif
