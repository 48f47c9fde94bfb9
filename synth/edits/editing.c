#include "synth/edits/editing.h"

#include "analysis/editor.h"
#include "analysis/load.h"
#include "base/pool.h"
#include "base/scratch.h"

#include <string.h>
#include <unistd.h>

enum { APPLY_SECONDS = 60 };
#define MEMORY_BYTES (UINT64_C(4) << 30)

struct km_editing {
    km_program *program;
    bool one_thread;
    const km_editor_table *editor;
    km_aide *aide;
    km_edit_graph *graph;
    const char *folder;        /* holds the program's files while they are read */
    km_candidates *candidates; /* in the child */
};

/* Options may come from a dataset, so only harmless ones reach the parser. */
static GStrv parser_options(const km_editing *editing, GError **error) {
    const km_program *program = editing->program;
    g_auto(GStrv) words = km_program_arguments(program->build, false, error);
    if (!words)
        return NULL;
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **word = words; *word; word++) {
        unsigned count = km_harmless_words(word);
        if (count == 2)
            g_strv_builder_add(kept, *word++);
        if (count)
            g_strv_builder_add(kept, *word);
    }
    return g_strv_builder_end(kept);
}

static GBytes *find(km_editing *editing, GError **error) {
    g_auto(GStrv) options = parser_options(editing, error);
    g_auto(GStrv) sources = km_program_sources(editing->program->kernel, editing->program->build);
    if (!options ||
        (chdir(editing->folder) != 0 && !km_fail_errno(error, "the program's folder is gone")))
        return NULL;
    editing->candidates = editing->editor->find(
        &(km_c_source){.path = *sources, .options = (const char *const *)options},
        &(km_editor_options){.one_thread = editing->one_thread,
                             .others = (const char *const *)sources + 1},
        error);
    if (!editing->candidates)
        return NULL;
    g_autoptr(json_t) graph = km_edit_graph_json(editing->editor->graph(editing->candidates));
    char *text = km_json_text(graph);
    return g_bytes_new_take(text, strlen(text) + 1);
}

/* The first request is for the graph, and each later one is a choice. Answers are text. */
static GBytes *answer(GBytes *request, void *data, GError **error) {
    km_editing *editing = data;
    if (!editing->graph && !editing->candidates)
        return find(editing, error);
    if (!editing->candidates) {
        km_fail(error, "the editor has crashed");
        return NULL;
    }
    GString *text = editing->editor->apply(editing->candidates, g_bytes_get_data(request, NULL));
    return g_string_free_to_bytes(g_string_append_c(text, '\0'));
}

km_editing *km_editing_open(km_program *program, bool one_thread, double timeout_s,
                            GError **error) {
    const km_editor_table *editor = km_analysis_load("km_editor", error);
    g_autoptr(km_scratch) folder = editor ? km_scratch_new(error) : NULL;
    if (!folder)
        return NULL;
    g_autoptr(km_editing) editing = g_new(km_editing, 1);
    *editing = (km_editing){
        .program = program, .one_thread = one_thread, .editor = editor, .folder = folder};
    editing->aide = km_aide_new("the search for edits", answer, editing, MEMORY_BYTES);
    g_autoptr(GBytes) text = km_program_unpack(program->kernel, program->build, folder, error)
                                 ? km_aide_ask(editing->aide, NULL, 0, timeout_s, error)
                                 : NULL;
    editing->folder = NULL;
    if (!text)
        return NULL;
    g_autoptr(json_t) graph = json_loads(g_bytes_get_data(text, NULL), 0, NULL);
    editing->graph = km_edit_graph_from_json(graph);
    return g_steal_pointer(&editing);
}

void km_editing_free(km_editing *editing) {
    if (!editing)
        return;
    km_aide_free(editing->aide);
    g_clear_pointer(&editing->graph, km_edit_graph_free);
    g_free(editing);
}

const km_edit_graph *km_editing_graph(const km_editing *editing) {
    return editing->graph;
}

/* The hash keeps a recipe tied to one text, whichever version of the editor made it. */
static void name_edits(GString *recipe, const km_edit_graph *graph, const bool *chosen,
                       const char *source) {
    g_autoptr(GHashTable) kinds = g_hash_table_new(g_str_hash, g_str_equal);
    g_string_append(recipe, "edits");
    for (unsigned i = 0; i < graph->count; i++)
        if (chosen[i] && g_hash_table_add(kinds, (char *)graph->edits[i].kind))
            g_string_append_printf(recipe, " %s", graph->edits[i].kind);
    g_string_append_printf(recipe, " #%.12s", km_hex(km_id_of(source, NULL)).text);
}

const km_build *km_editing_variant(km_editing *editing, const bool *chosen, const char *name,
                                   GError **error) {
    const km_edit_graph *graph = editing->graph;
    g_autoptr(GBytes) text =
        km_aide_ask(editing->aide, chosen, graph->count * sizeof *chosen, APPLY_SECONDS, error);
    if (!text)
        return NULL;
    const char *source = g_bytes_get_data(text, NULL);
    g_autoptr(GString) recipe = g_string_new(name);
    if (!name)
        name_edits(recipe, graph, chosen, source);
    bool uses_threads = false;
    for (unsigned i = 0; i < graph->count; i++)
        uses_threads |= chosen[i] && graph->edits[i].uses_threads;
    if (uses_threads)
        g_string_append(recipe, " -- -fopenmp");
    g_autofree char *original = km_program_text(editing->program->kernel, editing->program->build);
    bool unchanged = strcmp(source, original) == 0;
    return km_program_variant(editing->program, recipe->str, unchanged ? NULL : source,
                              (km_bytes){0});
}
