#include "base/pool.h"
#include "base/words.h"
#include "formats/text.h"
#include "harvest/program.h"

#include <gio/gio.h>
#include <string.h>

enum { MOST_MEBIBYTES = 1024, GENERATOR_DEADLINE_S = 60 };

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

typedef struct {
    const km_input_request *request;
    GArray *streams;
} generation;

static GStrv generator_command(const km_input_request *request, uint32_t seed, GError **error) {
    g_autofree char *line = g_strdup_printf("%s %u", request->generator, seed);
    return km_words_split(line, error);
}

static uint32_t seed_of(const km_input_request *request, size_t job) {
    return request->seed + (uint32_t)job;
}

/* What it printed and a 1; or the error and a NUL. */
static GBytes *generate(size_t job, void *data) {
    const km_input_request *request = ((const generation *)data)->request;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) command = generator_command(request, seed_of(request, job), &error);
    g_autoptr(GSubprocess) child = command
                                       ? g_subprocess_newv((const char *const *)command,
                                                           G_SUBPROCESS_FLAGS_STDOUT_PIPE, &error)
                                       : NULL;
    GBytes *output = NULL;
    bool ok = child && g_subprocess_communicate(child, NULL, NULL, &output, NULL, &error) &&
              g_subprocess_wait_check(child, NULL, &error);
    GByteArray *reply =
        g_bytes_unref_to_array(ok ? output : g_bytes_new(error->message, strlen(error->message)));
    return g_byte_array_free_to_bytes(g_byte_array_append(reply, &(guint8){ok}, 1));
}

static bool take_generated(size_t job, const km_job_end *end, void *data, GError **error) {
    const generation *work = data;
    if (!end->result)
        return km_fail(error, "the generator %s", end->failure);
    size_t size;
    const char *reply = g_bytes_get_data(end->result, &size);
    if (!reply[size - 1])
        return km_fail(error, "the generator failed: %s", reply);
    if (size == 1 || size >> 20 >= MOST_MEBIBYTES)
        return km_fail(error, "the generator must print the input, of at most %d MiB",
                       MOST_MEBIBYTES);
    stream made = {g_strdup_printf("seed %u", seed_of(work->request, job)),
                   g_bytes_new_from_bytes(end->result, 0, size - 1)};
    g_array_append_val(work->streams, made);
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
    km_pool pool = {.jobs = request->generated,
                    .deadline_s = GENERATOR_DEADLINE_S,
                    .memory_bytes = (uint64_t)MOST_MEBIBYTES << 22,
                    .data = &(generation){request, streams},
                    .work = generate,
                    .collect = take_generated};
    return !request->generator || km_pool_run(&pool, error);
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
