#include "api/source.h"

#include "analysis/load.h"
#include "base/pool.h"
#include "formats/c/json.h"

enum { DEADLINE_S = 300 };
static const uint64_t memory_bytes = 4ULL << 30;

typedef struct question question;
struct question {
    const km_source_file *file;
    const km_parallel_options *options;
    /* In the child. It may fill `text`. */
    json_t *(*answer)(const question *asked, const km_c_source *source, GString *text,
                      GError **error);
    json_t *json;
    GBytes *text;
};

static GStrv clang_options(const km_source_file *file) {
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    for (char **macro = file->macros; macro && *macro; macro++)
        g_strv_builder_add_many(options, "-D", *macro, NULL);
    for (char **folder = file->includes; folder && *folder; folder++)
        g_strv_builder_add_many(options, "-I", *folder, NULL);
    g_autofree char *standard = g_strconcat("-std=", file->standard, NULL);
    if (file->standard)
        g_strv_builder_add(options, standard);
    return g_strv_builder_end(options);
}

/* JSON, a NUL and the text; or a NUL and the error. */
static GBytes *work(G_GNUC_UNUSED size_t job, void *data) {
    const question *asked = data;
    g_auto(GStrv) options = clang_options(asked->file);
    g_autoptr(GError) error = NULL;
    g_autofree char *path =
        g_strconcat(*asked->file->path == '-' ? "./" : "", asked->file->path, NULL);
    GString *text = g_string_new(NULL);
    g_autoptr(json_t) json = asked->answer(
        asked, &(km_c_source){.path = path, .options = (const char *const *)options}, text, &error);
    g_autofree char *head = json ? km_json_text(json) : g_strdup("");
    if (!json)
        g_string_assign(text, error->message);
    return g_string_free_to_bytes(g_string_prepend_len(text, head, (gssize)strlen(head) + 1));
}

static bool collect(G_GNUC_UNUSED size_t job, const km_job_end *end, void *data, GError **error) {
    question *asked = data;
    if (!end->result)
        return km_fail(error, "%s could not be analysed: %s", asked->file->path, end->failure);
    size_t size = 0;
    const char *reply = g_bytes_get_data(end->result, &size);
    size_t start = strlen(reply) + 1;
    if (!*reply)
        return km_fail(error, "%.*s", (int)(size - start), reply + start);
    json_error_t fault;
    asked->json = json_loads(reply, 0, &fault);
    if (!asked->json)
        return km_fail(error, "%s is nested too deeply: %s", asked->file->path, fault.text);
    asked->text = g_bytes_new(reply + start, size - start);
    return true;
}

static bool ask(question *asked, GError **error) {
    return km_pool_run(&(km_pool){.jobs = 1,
                                  .deadline_s = DEADLINE_S,
                                  .memory_bytes = memory_bytes,
                                  .data = asked,
                                  .work = work,
                                  .collect = collect},
                       error);
}

static json_t *rewrite(const question *asked, const km_c_source *source, GString *text,
                       GError **error) {
    const km_parallelizer_table *table = km_analysis_load("km_parallelizer", error);
    g_autoptr(json_t) loops = json_array();
    g_autoptr(GString) result =
        table ? table->parallelize(source, asked->options, loops, error) : NULL;
    if (result)
        g_string_append_len(text, result->str, (gssize)result->len);
    return result ? g_steal_pointer(&loops) : NULL;
}

GBytes *km_parallelize(const km_source_file *file, const km_parallel_options *options,
                       json_t **loops, GError **error) {
    question asked = {.file = file, .options = options, .answer = rewrite};
    ask(&asked, error);
    *loops = asked.json;
    return asked.text;
}

static json_t *describe(G_GNUC_UNUSED const question *asked, const km_c_source *source,
                        G_GNUC_UNUSED GString *text, GError **error) {
    const km_lowering_table *table = km_analysis_load("km_lowering", error);
    g_autoptr(km_c_tree) tree = table ? table->lower(source, error) : NULL;
    return tree ? km_c_tree_json(tree) : NULL;
}

json_t *km_syntax_tree(const km_source_file *file, GError **error) {
    question asked = {.file = file, .answer = describe};
    if (ask(&asked, error))
        g_bytes_unref(asked.text);
    return asked.json;
}
