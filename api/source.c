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

/* In the child: JSON, a NUL and the text. */
static GBytes *reply(G_GNUC_UNUSED GBytes *request, void *data, GError **error) {
    const question *asked = data;
    g_auto(GStrv) options = clang_options(asked->file);
    g_autofree char *path =
        g_strconcat(*asked->file->path == '-' ? "./" : "", asked->file->path, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(json_t) json = asked->answer(
        asked, &(km_c_source){.path = path, .options = (const char *const *)options}, text, error);
    if (!json)
        return NULL;
    g_autofree char *head = km_json_text(json);
    g_string_prepend_len(text, head, (gssize)strlen(head) + 1);
    return g_string_free_to_bytes(g_steal_pointer(&text));
}

static bool ask(question *asked, GError **error) {
    g_autofree char *name = g_strconcat("the analysis of ", asked->file->path, NULL);
    g_autoptr(km_aide) child = km_aide_new(name, reply, asked, memory_bytes);
    g_autoptr(GBytes) both = km_aide_ask(child, "", 0, DEADLINE_S, error);
    if (!both)
        return false;
    size_t size;
    const char *head = g_bytes_get_data(both, &size);
    json_error_t fault;
    asked->json = json_loads(head, 0, &fault);
    if (!asked->json)
        return km_fail(error, "%s is nested too deeply: %s", asked->file->path, fault.text);
    size_t start = strlen(head) + 1;
    asked->text = g_bytes_new(head + start, size - start);
    return true;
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
