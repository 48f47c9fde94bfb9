#include "formats/program/edit_graph.h"

#include "base/compare.h"

km_edit_graph *km_edit_graph_new(void) {
    return g_new0(km_edit_graph, 1);
}

void km_edit_graph_free(km_edit_graph *graph) {
    if (!graph)
        return;
    for (unsigned i = 0; i < graph->count; i++) {
        g_free(graph->edits[i].description);
        g_array_unref(graph->edits[i].needs);
        g_array_unref(graph->edits[i].conflicts);
    }
    g_free(graph->edits);
    g_free(graph);
}

unsigned km_edit_graph_add(km_edit_graph *graph, km_edit edit) {
    edit.kind = g_intern_string(edit.kind);
    edit.needs = g_array_new(false, false, sizeof(unsigned));
    edit.conflicts = g_array_new(false, false, sizeof(unsigned));
    graph->edits = g_renew(km_edit, graph->edits, graph->count + 1);
    graph->edits[graph->count] = edit;
    return graph->count++;
}

static unsigned item(const GArray *list, unsigned index) {
    return g_array_index(list, unsigned, index);
}

static void include(GArray *list, unsigned edit) {
    for (unsigned i = 0; i < list->len; i++)
        if (item(list, i) == edit)
            return;
    g_array_append_val(list, edit);
}

void km_edit_graph_need(km_edit_graph *graph, unsigned edit, unsigned needed) {
    include(graph->edits[edit].needs, needed);
}

void km_edit_graph_conflict(km_edit_graph *graph, unsigned a, unsigned b) {
    include(graph->edits[a].conflicts, b);
    include(graph->edits[b].conflicts, a);
}

static void join_with(km_edit_graph *graph, unsigned edit, const GArray *list) {
    for (unsigned i = 0; i < list->len; i++) {
        unsigned kept = graph->edits[edit].site, lost = graph->edits[item(list, i)].site;
        for (unsigned k = 0; kept != lost && k < graph->count; k++)
            if (graph->edits[k].site == lost)
                graph->edits[k].site = kept;
    }
}

void km_edit_graph_join_sites(km_edit_graph *graph) {
    for (unsigned i = 0; i < graph->count; i++) {
        join_with(graph, i, graph->edits[i].needs);
        join_with(graph, i, graph->edits[i].conflicts);
    }
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i < graph->count; i++) {
        include(sites, graph->edits[i].site);
        unsigned number = 0;
        while (item(sites, number) != graph->edits[i].site)
            number++;
        graph->edits[i].site = number;
    }
}

/* Takes an edit and its needs, and lists those that are new. False at a conflict. */
static bool take(const km_edit_graph *graph, unsigned edit, bool *taken, GArray *added) {
    const km_edit *own = &graph->edits[edit];
    if (taken[edit])
        return true;
    for (unsigned i = 0; i < own->conflicts->len; i++)
        if (taken[item(own->conflicts, i)])
            return false;
    taken[edit] = true;
    g_array_append_val(added, edit);
    for (unsigned i = 0; i < own->needs->len; i++)
        if (!take(graph, item(own->needs, i), taken, added))
            return false;
    return true;
}

typedef struct {
    double chance;
    unsigned edit;
} drawn;

void km_edit_graph_repair(const km_edit_graph *graph, const double *chances, bool *chosen) {
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(drawn));
    for (unsigned i = 0; i < graph->count; i++) {
        drawn next = {chances ? chances[i] : graph->edits[i].prior, i};
        if (chosen[i])
            g_array_append_val(queue, next);
        chosen[i] = false;
    }
    g_array_sort(queue, km_compare_doubles);
    g_autoptr(GArray) added = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i < queue->len; i++) {
        g_array_set_size(added, 0);
        if (!take(graph, g_array_index(queue, drawn, i).edit, chosen, added))
            for (unsigned k = 0; k < added->len; k++)
                chosen[item(added, k)] = false;
    }
}

static json_t *list_json(const GArray *list) {
    json_t *numbers = json_array();
    for (unsigned i = 0; i < list->len; i++)
        json_array_append_new(numbers, json_integer(item(list, i)));
    return numbers;
}

json_t *km_edit_graph_json(const km_edit_graph *graph) {
    json_t *edits = json_array();
    for (const km_edit *edit = graph->edits; edit < graph->edits + graph->count; edit++)
        json_array_append_new(
            edits, json_pack("{ss si si so sf sf sb so so}", "kind", edit->kind, "line",
                             (int)edit->line, "site", (int)edit->site, "description",
                             km_json_string(edit->description), "prior", edit->prior, "weight",
                             edit->weight, "uses_threads", edit->uses_threads, "needs",
                             list_json(edit->needs), "conflicts", list_json(edit->conflicts)));
    return edits;
}

static void read_list(const json_t *numbers, size_t limit, GArray *list) {
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        unsigned edit = (unsigned)json_integer_value(json_array_get(numbers, i));
        if (edit < limit)
            g_array_append_val(list, edit);
    }
}

km_edit_graph *km_edit_graph_from_json(const json_t *edits) {
    km_edit_graph *graph = km_edit_graph_new();
    size_t count = json_array_size(edits);
    for (size_t i = 0; i < count; i++) {
        const json_t *edit = json_array_get(edits, i);
        km_edit_graph_add(
            graph, (km_edit){.kind = km_json_get_text(edit, "kind"),
                             .line = (unsigned)km_json_get_int(edit, "line"),
                             .site = (unsigned)km_json_get_int(edit, "site"),
                             .description = g_strdup(km_json_get_text(edit, "description")),
                             .prior = km_json_get_real(edit, "prior"),
                             .weight = km_json_get_real(edit, "weight"),
                             .uses_threads = json_is_true(json_object_get(edit, "uses_threads"))});
        read_list(json_object_get(edit, "needs"), count, graph->edits[i].needs);
        read_list(json_object_get(edit, "conflicts"), count, graph->edits[i].conflicts);
    }
    return graph;
}
