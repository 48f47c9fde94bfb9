#include "api/analyze.h"

#include "api/represent.h"
#include "eval/nn/skipgram.h"
#include "eval/nn/transe.h"
#include "formats/c/tokens.h"
#include "formats/files.h"
#include "formats/text/text.h"
#include "formats/variant.h"

enum { MOST_MEBIBYTES = 32 };

/* So many builds' rows are held at a time. */
enum { PORTION = 8192 };

static bool has_extension(const char *path, const char *extensions) {
    const char *dot = strrchr(path, '.');
    g_autofree char *extension = g_ascii_strdown(dot ? dot + 1 : "/", -1);
    return km_word_in(extension, extensions);
}

bool km_is_code_file(const char *path) {
    return has_extension(path, "cl c cc cpp cxx c++ ll bc");
}

static bool is_ir2vec(const char *name) {
    return km_word_in(name, "ir2vec ir2vec-symbolic");
}

/* The names, each once, and the vocabulary if one is asked for. */
static GStrv prepare(const km_analyze_request *request, km_embedding **vocabulary, GError **error) {
    g_auto(GStrv) given = g_strsplit(*request->names ? request->names : ",", ",", -1);
    g_auto(GStrv) names = g_new0(char *, g_strv_length(given) + 1);
    bool embeds = false;
    for (char **name = given, **next = names; *name; name++) {
        if (!km_representation_kind_find(*name, error))
            return NULL;
        if (!g_strv_contains((const char *const *)names, *name))
            *next++ = g_strdup(*name);
        embeds |= is_ir2vec(*name);
    }
    if (request->vocabulary && !embeds) {
        km_fail_usage(error, "--vocabulary is for ir2vec and ir2vec-symbolic");
        return NULL;
    }
    *vocabulary =
        request->vocabulary ? km_embedding_read_entities(request->vocabulary, error) : NULL;
    return *vocabulary || !request->vocabulary ? g_steal_pointer(&names) : NULL;
}

static json_t *describe(const km_representation *row, const km_embedding *vocabulary,
                        GError **error) {
    g_autoptr(json_t) result = json_object();
    if (vocabulary && is_ir2vec(row->name)) {
        g_autofree double *vector = km_embedding_apply(vocabulary, row);
        json_t *numbers = json_array();
        for (size_t i = 0; i < km_embedding_dimensions(vocabulary); i++)
            json_array_append_new(numbers, km_json_real(vector[i]));
        return json_pack("{so}", "vector", numbers);
    }
    if (row->values.count) {
        g_auto(GStrv) labels = g_strsplit(row->labels, " ", -1);
        json_t *values = json_object();
        for (size_t i = 0; i < row->values.count && labels[i]; i++)
            json_object_set_new(values, labels[i], km_json_real(row->values.values[i]));
        json_object_set_new(result, "values", values);
    }
    const km_representation_kind *kind = km_representation_kind_find(row->name, NULL);
    return !kind->describe || json_object_update_new(result, kind->describe(row->data, error)) == 0
               ? g_steal_pointer(&result)
               : NULL;
}

/* Bitcode as it is, and text as if it had been saved plainly. */
static GBytes *read_code(const char *path, GError **error) {
    g_autoptr(GBytes) contents = km_read_file(path, MOST_MEBIBYTES, error);
    if (contents && !has_extension(path, "bc")) {
        char *text = km_plain_text(path, contents, error);
        g_bytes_unref(contents);
        contents = text ? g_bytes_new_take(text, strlen(text)) : NULL;
    }
    if (!contents || g_bytes_get_size(contents))
        return g_steal_pointer(&contents);
    km_fail(error, "%s is empty", path);
    return NULL;
}

static char *options_of(char **macros) {
    GString *options = g_string_new(NULL);
    for (; macros && *macros; macros++) {
        g_autofree char *quoted = g_shell_quote(*macros);
        g_string_append_printf(options, " -D %s", quoted);
    }
    return g_string_free(options, false);
}

bool km_use_code_file(const km_analyze_request *request, km_code_user *use, void *data,
                      GError **error) {
    static const char input[] = "<stdin>";
    g_autoptr(GBytes) contents = read_code(request->path, error);
    if (!contents)
        return false;
    g_autofree char *folder = g_path_get_dirname(request->path),
                    *options = options_of(request->macros);
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    g_strv_builder_add(folders, folder);
    if (request->includes)
        g_strv_builder_addv(folders, (const char **)request->includes);
    g_auto(GStrv) includes = g_strv_builder_end(folders);
    bool is_cpp = has_extension(request->path, "cc cpp cxx c++");
    km_code code = {.source = "",
                    .options = options,
                    .entry = request->kernel,
                    .kind = is_cpp || has_extension(request->path, "c") ? KM_KIND_PROGRAM
                                                                        : KM_KIND_OPENCL,
                    .is_cpp = is_cpp,
                    .includes = includes};
    if (has_extension(request->path, "ll bc"))
        code.ir.data = g_bytes_get_data(contents, &code.ir.size);
    else
        code.source = g_bytes_get_data(contents, NULL);
    g_autoptr(GError) failure = NULL;
    if (use(&code, data, &failure))
        return true;
    bool located = g_str_has_prefix(failure->message, input);
    return km_fail(error, "%s%s%s", request->path, located ? "" : ": ",
                   failure->message + (located ? strlen(input) : 0));
}

typedef struct {
    const char *names;
    km_batch *rows;
} file_order;

static bool represent_code(const km_code *code, void *data, GError **error) {
    const file_order *order = data;
    return km_represent_code(code, order->names, (km_id){0}, order->rows, error);
}

json_t *km_analyze_file(const km_analyze_request *request, GError **error) {
    g_autoptr(km_embedding) vocabulary = NULL;
    g_auto(GStrv) names = prepare(request, &vocabulary, error);
    g_autoptr(km_batch) rows = km_batch_new();
    if (!names ||
        !km_use_code_file(request, represent_code, &(file_order){request->names, rows}, error))
        return NULL;
    g_autoptr(json_t) result = json_object();
    for (char **name = names; *name; name++)
        if (json_object_set_new(
                result, *name,
                describe(km_represented(rows, *name, (km_id){0}), vocabulary, error)) != 0)
            return NULL;
    return g_steal_pointer(&result);
}

typedef struct {
    const km_analyze_request *request;
    char **names;
    const km_embedding *vocabulary;
    char *vocabulary_id;
    km_dataset *dataset;
    km_writer *writer;
    json_t *counts; /* by stored name */
} storing;

static void count_row(const storing *job, const km_representation *row) {
    json_t *counts = json_object_get(job->counts, row->name);
    if (!counts) {
        counts = json_pack("{sssisi}", "representation", row->name, "made", 0, "failed", 0);
        json_object_set_new(job->counts, row->name, counts);
    }
    json_t *count = json_object_get(counts, *row->reason ? "failed" : "made");
    json_integer_set(count, json_integer_value(count) + 1);
    if (*row->reason && !json_object_get(counts, "reason"))
        json_object_set_new(counts, "reason", km_json_string(row->reason));
}

/* Rows never change, so the name tells the vocabulary. */
static void store_vector(const storing *job, const km_representation *row) {
    g_autofree char *name = g_strconcat(row->name, "@", job->vocabulary_id, NULL);
    g_autofree double *vector = km_embedding_apply(job->vocabulary, row);
    km_representation embedded = {.build = row->build,
                                  .name = name,
                                  .version = row->version,
                                  .values = {vector, km_embedding_dimensions(job->vocabulary)},
                                  .reason = ""};
    km_writer_add(job->writer, &km_representations, &embedded);
    count_row(job, &embedded);
}

static bool store_portion(const storing *job, const km_id *builds, size_t count, km_batch *rows,
                          GError **error) {
    km_represent_request request = {job->request->names, builds, count, job->writer,
                                    job->request->progress};
    if (!km_represent(job->dataset, &request, rows, error))
        return false;
    for (char **name = job->names; *name; name++) {
        for (size_t i = 0; i < count; i++) {
            const km_representation *row = km_represented(rows, *name, builds[i]);
            count_row(job, row);
            if (job->vocabulary && is_ir2vec(*name) && !*row->reason)
                store_vector(job, row);
        }
    }
    return km_writer_checkpoint(job->writer, error);
}

static km_embedding *learn_statements(const km_representation *const *rows, size_t count,
                                      uint32_t seed) {
    enum { LEAST_COUNT = 5, DIMENSIONS = 200, PAIRS = 10000000 };
    g_autoptr(km_vocabulary) words =
        km_vocabulary_fit(rows, count, (km_vocabulary_settings){.least_count = LEAST_COUNT});
    g_autofree float *vectors =
        km_skipgram_fit(words, rows, count, (km_skipgram_settings){DIMENSIONS, PAIRS, seed});
    km_embedding *embedding = km_embedding_new(DIMENSIONS);
    for (uint32_t id = KM_WORD_UNKNOWN; id < km_vocabulary_size(words); id++)
        km_embedding_add_floats(embedding, km_vocabulary_word(words, id),
                                vectors + (size_t)id * DIMENSIONS);
    return embedding;
}

static bool pretrain(const storing *job, const GArray *builds, GError **error) {
    g_autoptr(km_batch) held = km_batch_new();
    const km_id *ids = (const void *)builds->data;
    if (!store_portion(job, ids, builds->len, held, error))
        return false;
    if (!km_json_get_int(json_object_get(job->counts, *job->names), "made"))
        return km_fail(error, "no build of %s compiles, so nothing can be learned",
                       job->request->path);
    g_autofree const km_representation **rows = g_new(const km_representation *, builds->len);
    for (guint i = 0; i < builds->len; i++)
        rows[i] = km_represented(held, *job->names, ids[i]);
    km_transe_settings settings = km_transe_published;
    settings.seed = job->request->seed;
    g_autoptr(km_embedding) learned = is_ir2vec(*job->names)
                                          ? km_transe_fit(rows, builds->len, settings)
                                          : learn_statements(rows, builds->len, settings.seed);
    g_autofree char *text = km_embedding_text(learned);
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    return km_file_write(job->request->pretrained, km_write_bytes, bytes, error);
}

static bool take_id(const void *row, void *ids, G_GNUC_UNUSED GError **error) {
    if (!km_build_is_native(row))
        g_array_append_vals(ids, &((const km_build *)row)->id, 1);
    return true;
}

static bool store_all(const storing *job, GError **error) {
    g_autoptr(GArray) builds = g_array_new(false, false, sizeof(km_id));
    if (!km_dataset_scan(job->dataset, &km_builds, "id recipe", take_id, builds, error))
        return false;
    if (!builds->len)
        return km_fail(error, "%s has no builds", job->request->path);
    if (job->request->pretrained)
        return pretrain(job, builds, error);
    for (size_t first = 0; first < builds->len; first += PORTION) {
        g_autoptr(km_batch) rows = km_batch_new();
        if (!store_portion(job, &g_array_index(builds, km_id, first),
                           MIN(PORTION, builds->len - first), rows, error))
            return false;
    }
    return true;
}

static bool check_pretraining(const storing *job, GError **error) {
    if (job->names[1] || !(is_ir2vec(*job->names) || strcmp(*job->names, "inst2vec") == 0))
        return km_fail_usage(error, "--pretrain takes one representation: ir2vec or inst2vec");
    return km_dataset_check_output(job->dataset, job->request->pretrained, error);
}

json_t *km_analyze_dataset(const km_analyze_request *request, GError **error) {
    enum { ID_DIGITS = 8 };
    g_autoptr(km_embedding) vocabulary = NULL;
    g_auto(GStrv) names = prepare(request, &vocabulary, error);
    g_autoptr(km_dataset) dataset = names ? km_dataset_open(request->path, error) : NULL;
    g_autoptr(json_t) counts = json_object();
    storing job = {request, names, vocabulary, .dataset = dataset, .counts = counts};
    if (!dataset || (request->pretrained && !check_pretraining(&job, error)))
        return NULL;
    g_autofree char *text = vocabulary ? km_embedding_text(vocabulary) : g_strdup("");
    g_autofree char *id = job.vocabulary_id =
        g_strndup(km_hex(km_id_of(text, NULL)).text, ID_DIGITS);
    g_autoptr(km_writer) writer = job.writer = km_writer_open(request->path, error);
    if (!writer || !store_all(&job, error) || !km_writer_finish(writer, error))
        return NULL;
    json_t *list = json_array(), *each;
    const char *name;
    json_object_foreach(counts, name, each) json_array_append(list, each);
    return list;
}
