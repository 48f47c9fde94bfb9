#include "base/pool.h"
#include "base/words.h"
#include "formats/text/text.h"
#include "harvest/program/program.h"

#include <gio/gio.h>
#include <string.h>

enum { MOST_MEBIBYTES = 1024, GENERATOR_DEADLINE_S = 60 };
#define GENERATOR_BYTES (UINT64_C(4) << 30)

/* A standard input and its name. */
typedef struct {
    char *name;
    GBytes *contents;
} stream;

static void clear_stream(void *data) {
    stream *each = data;
    g_free(each->name);
    g_bytes_unref(each->contents);
}

static GBytes *run_generator(GBytes *line, void *data G_GNUC_UNUSED, GError **error) {
    g_auto(GStrv) command = km_words_split(g_bytes_get_data(line, NULL), error);
    g_autoptr(GSubprocess) child =
        command
            ? g_subprocess_newv((const char *const *)command, G_SUBPROCESS_FLAGS_STDOUT_PIPE, error)
            : NULL;
    g_autoptr(GBytes) output = NULL;
    if (!child || !g_subprocess_communicate(child, NULL, NULL, &output, NULL, error) ||
        !g_subprocess_wait_check(child, NULL, error))
        return NULL;
    size_t size = g_bytes_get_size(output);
    return (size && size >> 20 < MOST_MEBIBYTES) ||
                   km_fail(error, "it must print an input of up to %d MiB", MOST_MEBIBYTES)
               ? g_steal_pointer(&output)
               : NULL;
}

/* The generator is the user's own command, and runs with the user's rights. */
static bool generate(const km_input_request *request, GArray *streams, GError **error) {
    g_autoptr(km_aide) aide = km_aide_new("it", run_generator, NULL, GENERATOR_BYTES);
    for (uint32_t seed = request->seed; seed - request->seed < request->generated; seed++) {
        g_autofree char *line = g_strdup_printf("%s %u", request->generator, seed);
        stream made = {.contents =
                           km_aide_ask(aide, line, strlen(line) + 1, GENERATOR_DEADLINE_S, error)};
        if (!made.contents) {
            g_prefix_error(error, "the generator failed with seed %u: ", seed);
            return false;
        }
        made.name = g_strdup_printf("seed %u", seed);
        g_array_append_val(streams, made);
    }
    return true;
}

static bool read_streams(const km_input_request *request, GArray *streams, GError **error) {
    for (char **path = request->standard_input; path && *path; path++) {
        stream read = {.contents = km_read_file(*path, MOST_MEBIBYTES, error)};
        if (!read.contents)
            return false;
        read.name = g_path_get_basename(*path);
        g_array_append_val(streams, read);
    }
    return !request->generator || generate(request, streams, error);
}

/* A file below the current folder keeps its relative path, and any other only its name. */
static GHashTable *read_files(char **paths, GError **error) {
    g_autoptr(GHashTable) files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    g_autofree char *here = g_get_current_dir();
    for (char **path = paths; path && *path; path++) {
        g_autofree char *full = g_canonicalize_filename(*path, here);
        const char *below = g_path_is_absolute(*path) ? NULL : km_path_below(full, here);
        GBytes *contents = km_read_file(*path, MOST_MEBIBYTES, error);
        if (!contents)
            return NULL;
        if (!g_hash_table_insert(files, below ? g_strdup(below) : g_path_get_basename(full),
                                 contents)) {
            km_fail_usage(error, "%s has the name of another input file", *path);
            return NULL;
        }
    }
    return g_steal_pointer(&files);
}

static bool add_inputs(GPtrArray *inputs, const char *line, const GArray *streams,
                       GHashTable *files, GError **error) {
    g_autoptr(GError) why = NULL;
    g_auto(GStrv) arguments = km_words_split(line, &why);
    if (!arguments)
        return km_fail_usage(error, "the arguments '%s' cannot be read: %s", line, why->message);
    for (guint i = 0; i < MAX(streams->len, 1); i++) {
        const stream *given = streams->len ? &g_array_index(streams, stream, i) : NULL;
        km_program_input *input = g_new(km_program_input, 1);
        *input = (km_program_input){
            .name =
                g_strstrip(given ? g_strconcat(line, " < ", given->name, NULL) : g_strdup(line)),
            .arguments = g_strdupv(arguments),
            .standard_input = given ? g_bytes_ref(given->contents) : NULL,
            .files = g_hash_table_ref(files)};
        g_ptr_array_add(inputs, input);
    }
    return true;
}

GPtrArray *km_program_inputs_read(const km_input_request *request, GError **error) {
    g_autoptr(GArray) streams = g_array_new(false, false, sizeof(stream));
    g_array_set_clear_func(streams, clear_stream);
    g_autoptr(GHashTable) files = read_files(request->files, error);
    if (!files || !read_streams(request, streams, error))
        return NULL;
    g_autoptr(GPtrArray) inputs =
        g_ptr_array_new_with_free_func((GDestroyNotify)km_program_input_free);
    char *none[] = {"", NULL};
    for (char **line = request->arguments && *request->arguments ? request->arguments : none; *line;
         line++)
        if (!add_inputs(inputs, *line, streams, files, error))
            return NULL;
    return g_steal_pointer(&inputs);
}
