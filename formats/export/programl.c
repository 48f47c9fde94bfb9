/* ProGraML's graph of each build, as node-link JSON. */
#include "formats/export/export.h"
#include "formats/export/node_link.h"
#include "formats/variant.h"

/* Graphs are made and held this many at a time. */
enum { GROUP = 2048 };

static const char representation[] = "programl";

typedef struct {
    const km_export *job;
    FILE *stream;      /* NULL for a folder */
    GArray *builds;    /* km_id */
    GHashTable *cases; /* a build's id -> a JSON array of its cases' ids */
    size_t written;
} selection;

static bool is_wanted(const km_export *job, const km_build *build) {
    if (km_build_is_native(build))
        return false;
    if (job->input)
        return km_id_same(job->input->build, build->id);
    return !job->kernel || km_id_same(job->kernel->id, build->kernel);
}

static void select_builds(selection *chosen) {
    const km_batch *rows = chosen->job->catalog->rows;
    for (size_t i = 0; i < km_batch_count(rows, &km_builds); i++) {
        const km_build *build = km_batch_row(rows, &km_builds, i);
        if (!is_wanted(chosen->job, build))
            continue;
        g_array_append_val(chosen->builds, build->id);
        g_hash_table_insert(chosen->cases, (void *)&build->id, json_array());
    }
    for (size_t i = 0; i < km_batch_count(rows, &km_cases); i++) {
        const km_case *input = km_batch_row(rows, &km_cases, i);
        json_t *cases = g_hash_table_lookup(chosen->cases, &input->build);
        if (cases)
            json_array_append_new(cases, json_string(km_hex(input->id).text));
    }
}

static const char *name_of(const km_catalog *catalog, km_id kernel) {
    const km_origin *origin = g_hash_table_lookup(catalog->first_origins, &kernel);
    const km_kernel *row = km_batch_find(catalog->rows, &km_kernels, kernel);
    return origin && *origin->name ? origin->name : row ? row->entry : "";
}

static bool put_line(FILE *stream, void *text, GError **error) {
    return fprintf(stream, "%s\n", (const char *)text) >= 0 ||
           km_fail_errno(error, "cannot write the export");
}

static bool write_graph(selection *chosen, const km_representation *row, GError **error) {
    const km_export *job = chosen->job;
    const km_build *build = km_batch_find(job->catalog->rows, &km_builds, row->build);
    const char *name = name_of(job->catalog, build->kernel);
    g_autofree char *stem =
        g_strcanon(g_strndup(name, 64), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    g_autofree char *file = g_strdup_printf("%s-%.12s.json", stem, km_hex(build->id).text);
    if (!row->data.size) {
        km_progress_note(job->request->progress, "%s is left out: %s", file, row->reason);
        return true;
    }
    g_autoptr(km_graph) graph = km_graph_unpack(row->data, error);
    if (!graph)
        return false;
    g_autoptr(json_t) features =
        json_pack("{s[s]s[s]sO}", "kernel", km_hex(build->kernel).text, "build",
                  km_hex(build->id).text, "cases", g_hash_table_lookup(chosen->cases, &build->id));
    g_autoptr(GString) text = km_node_link_text(graph, name, features);
    chosen->written++;
    return chosen->stream ? put_line(chosen->stream, text->str, error)
                          : km_export_file(job, file, put_line, text->str, error);
}

static bool write_group(selection *chosen, size_t first, GError **error) {
    const km_export *job = chosen->job;
    g_autoptr(km_batch) rows = km_batch_new();
    if (!job->request->represent(job->dataset, representation,
                                 &g_array_index(chosen->builds, km_id, first),
                                 MIN(GROUP, chosen->builds->len - first), rows, error))
        return false;
    /* A build may have both an imported graph and a computed one; the former has the lower version.
     */
    g_autoptr(GHashTable) graphs = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < km_batch_count(rows, &km_representations); i++) {
        const km_representation *row = km_batch_row(rows, &km_representations, i);
        const km_representation *known = g_hash_table_lookup(graphs, &row->build);
        if (!known || row->version < known->version)
            g_hash_table_insert(graphs, (void *)&row->build, (void *)row);
    }
    for (size_t i = first; i < MIN(first + GROUP, chosen->builds->len); i++)
        if (!write_graph(chosen,
                         g_hash_table_lookup(graphs, &g_array_index(chosen->builds, km_id, i)),
                         error))
            return false;
    return true;
}

static bool write_stream(const km_export *job, FILE *stream, GError **error) {
    g_autoptr(GArray) builds = g_array_new(false, false, sizeof(km_id));
    g_autoptr(GHashTable) cases =
        g_hash_table_new_full(km_id_hash, km_id_equal, NULL, (GDestroyNotify)json_decref);
    selection chosen = {job, stream, builds, cases, 0};
    select_builds(&chosen);
    const char *path = job->request->path;
    if (stream && builds->len > 1 && path && g_str_has_suffix(path, ".json"))
        return km_fail_usage(error,
                             "there are %u graphs, and a .json file holds one; use -o FOLDER or "
                             "-o FILE.jsonl, or pick one with --kernel or --case",
                             builds->len);
    for (size_t first = 0; first < builds->len; first += GROUP)
        if (!write_group(&chosen, first, error))
            return false;
    return chosen.written || km_fail(error, "there is no graph to export");
}

static bool write_folder(const km_export *job, GError **error) {
    return write_stream(job, NULL, error);
}

const km_exporter km_programl_exporter = {
    .name = "programl",
    .summary = "ProGraML's graphs as node-link JSON, a file or a line for each build",
    .selections = KM_SELECT_KERNEL | KM_SELECT_CASE,
    .file_suffixes = ".json .jsonl",
    .write_stream = write_stream,
    .write_folder = write_folder,
};
