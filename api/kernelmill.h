/* Asks a trained model where an OpenCL kernel should run, and lets agents order LLVM's passes. Link
 * with `pkg-config --libs kernelmill`.
 *
 * Analysing a kernel takes about a tenth of a second, in a child process: this one never loads LLVM
 * or an OpenCL driver. A query then takes microseconds. Models and kernels never change, so any
 * number of threads may use them at once.
 *
 * A function that fails returns NULL or -1. Unless its `error` is NULL, that then receives a
 * message, which the caller releases with kernelmill_free. */
#ifndef KERNELMILL_H
#define KERNELMILL_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct kernelmill_model kernelmill_model;
typedef struct kernelmill_kernel kernelmill_kernel;

/* One of a kernel's arguments. A scalar, vector or struct has its bytes and their number, as for
 * clSetKernelArg. A buffer, an image or local memory has no value, and its size in bytes. */
typedef struct {
    const void *value;
    size_t size;
} kernelmill_argument;

/* What is known of a launch. Give at least one of the three; the rest is inferred. */
typedef struct {
    size_t bytes;                         /* of all buffers together, or 0 */
    size_t global[3];                     /* 0 in the dimensions that are unused or not known */
    const kernelmill_argument *arguments; /* all of them in order, or NULL */
    size_t argument_count;
} kernelmill_launch;

/* Its text lasts as long as the model. */
typedef struct {
    const char *device;      /* as `kernelmill devices` names it */
    const char *device_type; /* "cpu", "gpu" or "accelerator" */
    const char *choice;      /* the device again, unless the model is for another task */
    /* How often such answers were right on programs that the model had not seen; NaN if that is not
     * known. */
    double confidence, work_group_confidence;
    /* Both are 0 if no valid launch of the kernel was found. Where the launch has a global size,
     * the work-group size divides it. */
    unsigned dimensions;
    size_t work_group[3];
} kernelmill_answer;

/* Reads a file that `kernelmill train` saved. NULL takes the one that `kernelmill predict` would.
 */
kernelmill_model *kernelmill_model_open(const char *path, char **error);

/* Close its kernels first. Like the other functions that release, it accepts NULL. */
void kernelmill_model_close(kernelmill_model *model);

/* The name of the machine whose timings it was trained on. */
const char *kernelmill_model_platform(const kernelmill_model *model);

/* `name` may be NULL if there is only one kernel. `options` are as for clBuildProgram, or NULL.
 * Includes are looked for beside a file, and for source in the working directory. */
kernelmill_kernel *kernelmill_analyse_file(const kernelmill_model *model, const char *path,
                                           const char *name, const char *options, char **error);
kernelmill_kernel *kernelmill_analyse_source(const kernelmill_model *model, const char *source,
                                             const char *name, const char *options, char **error);
void kernelmill_kernel_close(kernelmill_kernel *kernel);

/* Returns 0, or -1 if it fails. */
int kernelmill_predict(const kernelmill_kernel *kernel, const kernelmill_launch *launch,
                       kernelmill_answer *answer, char **error);

/* The answer with its reasons: a JSON object, as `kernelmill predict --json` prints them. Release
 * it with kernelmill_free. */
char *kernelmill_explain(const kernelmill_kernel *kernel, const kernelmill_launch *launch,
                         char **error);

/* A C or C++ file's IR, to which passes are applied a step at a time; docs/passes.md describes the
 * steps. The IR stays in the memory of one child process, which an environment shares with its
 * forks: use those from one thread at a time. A step that fails, even by a crash or a hang in LLVM,
 * leaves every environment as it was. */
typedef struct kernelmill_env kernelmill_env;

/* All but the path may be NULL. */
typedef struct {
    const char *path;
    const char *options;   /* for Clang, as a shell would split them; further sources too */
    const char *objective; /* "size" (IR instructions; the default), "text" (bytes) or "time" (s) */
    /* For the runs that "time" makes, which are confined and must behave as Clang's own build. */
    const char *arguments, *standard_input_path;
} kernelmill_program;

typedef struct {
    double cost, reward; /* the reward is the fall in cost */
    /* The reward over the fall that the baseline achieves, O3 for time and Oz for the others.
     * Summed over an episode it is CompilerGym's score. 0 where the baseline achieves none. */
    double relative_reward;
} kernelmill_outcome;

/* The actions at a grain, "slices", "passes" or "parameters", ending with NULL. They last for ever.
 */
const char *const *kernelmill_actions(const char *grain, char **error);

kernelmill_env *kernelmill_env_open(const kernelmill_program *program, char **error);

/* An independent copy. Forks and their origin may be closed in any order. */
kernelmill_env *kernelmill_env_fork(kernelmill_env *env);
void kernelmill_env_close(kernelmill_env *env);

/* Back to the unoptimised IR. */
void kernelmill_env_reset(kernelmill_env *env);

/* Takes an action, or any steps with spaces between, or none. Nothing is measured if `outcome` is
 * NULL. Under "time", a step after which the program behaves otherwise fails. Returns 0 or -1. */
int kernelmill_env_step(kernelmill_env *env, const char *steps, kernelmill_outcome *outcome,
                        char **error);

/* The steps since the last reset. The text lasts until the next step or reset. */
const char *kernelmill_env_sequence(const kernelmill_env *env);

/* `name` is "inst-count", "autophase", "ir2vec", or another vector that `kernelmill analyze` makes
 * of IR. Returns how many values it has, or -1, and stores up to `room` of them. */
int kernelmill_env_observe(kernelmill_env *env, const char *name, double *values, size_t room,
                           char **error);

/* Writes an object file, made by Clang's code generator; or bitcode, if the path ends in ".bc".
 * Returns 0 or -1. */
int kernelmill_env_write(kernelmill_env *env, const char *path, char **error);

void kernelmill_free(char *text);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
