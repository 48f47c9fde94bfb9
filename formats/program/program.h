/* A whole C or C++ program as rows.
 *
 * Its kernel has the main file's text as `source`, and its other files in `files`. Its own build's
 * `options` are Clang's words beside the main file: -D, -I, -l and further source files, with paths
 * relative to the program's tree. A variant is a build with the same options and a recipe, and:
 *  - a `source` in place of the main file's; or
 *  - a `binary`, one object file (or bitcode, which gets no further passes) that is linked in place
 *    of the main file; or
 *  - neither, where the recipe is a sequence of passes or only has options.
 * The words of a recipe after a "--" are further options for the main file and the link, as
 * in "edits tile -- -fopenmp" or "flags -- -O2". */
#ifndef KM_FORMATS_PROGRAM_PROGRAM_H
#define KM_FORMATS_PROGRAM_PROGRAM_H

#include "formats/batch.h"
#include "formats/schema.h"

/* These come before a build's own options, which may override them. */
#define KM_PROGRAM_OPTIONS "-O3 -march=native"

/* The unchanged program, measured apart from its own build to show the noise. */
#define KM_CONTROL_RECIPE "control"

/* The first word in the recipe of a variant that a family of edits made. Its name follows. */
#define KM_TRANSFORM_RECIPE "transform"

/* The kinds of edit in the families that have several. */
#define KM_HINT_EDITS "unroll vectorize"
#define KM_MEMORY_EDITS "restrict hoist narrow"
#define KM_STREAM_EDITS "buffer unlocked newline untie unsync"

/* The first word in the `driver` of the device that runs them. */
#define KM_PROGRAM_DRIVER "programs"

typedef struct {
    km_batch *rows; /* owns the two below, and the program's cases, blobs and variants */
    const km_kernel *kernel;
    const km_build *build;
} km_program;

/* Copies the rows. */
km_program *km_program_new(const km_kernel *kernel, const km_build *build);
void km_program_free(km_program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_program, km_program_free)

/* Adds a variant to the program's rows. `source` is as km_program_text gives it, or NULL; and
 * `object` empty. */
const km_build *km_program_variant(km_program *program, const char *recipe, const char *source,
                                   km_bytes object);

/* Adds one of its builds again, with more options, such as another size. A `binary` does not
 * carry over. */
const km_build *km_program_with_options(km_program *program, const km_build *build,
                                        const char *options);

/* `files` is a row of names and texts, each ended by a NUL. The first is the main file's. In
 * place of a text it has "", or KM_ANY_BYTES if `source` was converted from that to be UTF-8. */
#define KM_ANY_BYTES "ISO-8859-1"
void km_program_files_add(GByteArray *files, const char *name, const char *text);

/* The main file's path in the program's tree; NULL for a kernel that is no runnable program. */
const char *km_program_main_file(const km_kernel *kernel);

/* The main file of one of its builds, byte for byte as a compiler gets it. */
char *km_program_text(const km_kernel *kernel, const km_build *build);

/* Writes a file below a folder, and makes the folders between. A name that leads out is refused. */
bool km_write_inner_file(const char *folder, const char *name, km_bytes contents, GError **error);

bool km_is_source(const char *path);
bool km_is_cxx_source(const char *path);

/* Writes the tree, with the build's source as the main file, into a folder that exists. Clang can
 * then be run there. */
bool km_program_unpack(const km_kernel *kernel, const km_build *build, const char *folder,
                       GError **error);

/* Likewise, and returns the folders in it where headers are sought: the main file's, and those that
 * the options name. NULL if it could not be written. */
GStrv km_program_unpack_headers(const km_kernel *kernel, const char *options, const char *folder);

/* KM_PROGRAM_OPTIONS, the build's options and its recipe's, as words, without the source files.
 * With `linking` false, the linker's options are left out too. */
GStrv km_program_arguments(const km_build *build, bool linking, GError **error);

/* How many of these words, 1 or 2, make an option that a dataset may give to an unconfined Clang.
 * 0 for one that could name a plug-in, an output or further options. */
unsigned km_harmless_words(char *const *words);

/* The main file, and then the further ones. */
GStrv km_program_sources(const km_kernel *kernel, const km_build *build);

/* Equal for builds that give the compiler the same work, whatever their recipes are called. */
km_id km_program_work(const km_build *build);

/* Whether it is built with OpenMP. */
bool km_program_uses_threads(const km_build *build);

/* Whether a device is the host as it runs whole programs. */
bool km_device_runs_programs(const km_device *device);

/* A recipe without its options for Clang. */
char *km_recipe_name(const char *recipe);

#endif
