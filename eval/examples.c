#include "eval/examples.h"

#include "base/compare.h"
#include "formats/code/graph.h"
#include "formats/code/node_labels.h"

/* A build's graph, cut into functions as they are asked for. */
typedef struct {
    const km_graph *whole;
    int32_t *places;                     /* each node's index within its function */
    km_graph **cuts;                     /* for each function that has a root */
    const km_representation **functions; /* those, packed */
} module;

typedef struct {
    km_evidence *evidence;
    GHashTable *owners; /* a function's km_representation -> the first km_build that asks of it */
    GHashTable *asked;  /* the examples' ids */
} collection;

GArray *km_example_builds(const km_evidence *evidence) {
    GArray *ids = g_array_new(false, false, sizeof(km_id));
    for (size_t i = 0; i < km_batch_count(evidence->rows, &km_builds); i++) {
        const km_build *build = km_batch_row(evidence->rows, &km_builds, i);
        if (!*build->recipe)
            g_array_append_vals(ids, &build->id, 1);
    }
    g_array_sort(ids, km_compare_ids);
    return ids;
}

static km_graph *cut_of(const module *parts, int32_t node) {
    int32_t function = km_graph_node(parts->whole, (size_t)node)->function;
    return function == KM_MISSING ? NULL : parts->cuts[function];
}

/* No name, value or line of code is kept, so that functions which a model could not tell apart are
 * the same. */
static void fill_cuts(const module *parts) {
    const km_graph *whole = parts->whole;
    for (guint i = 0; i < whole->nodes->len; i++) {
        const km_vertex *node = km_graph_node(whole, i);
        km_graph *cut = cut_of(parts, (int32_t)i);
        if (cut)
            parts->places[i] = km_graph_add_node(
                cut,
                (km_vertex){node->kind, km_graph_add_text(cut, km_graph_text(whole, node->text)), 0,
                            KM_MISSING, KM_MISSING});
    }
    for (guint i = 0; i < whole->edges->len; i++) {
        const km_edge *edge = km_graph_edge(whole, i);
        km_graph *cut = cut_of(parts, edge->source);
        if (cut && cut == cut_of(parts, edge->target) && edge->flow != KM_FLOW_CALL)
            km_graph_add_edge(cut,
                              (km_edge){parts->places[edge->source], parts->places[edge->target],
                                        edge->flow, edge->position});
    }
}

static const km_representation *keep_function(km_batch *rows, const km_graph *cut) {
    g_autoptr(GByteArray) data = g_byte_array_new();
    km_graph_pack(cut, data);
    km_representation row = {.build = km_id_of_bytes(data->data, data->len),
                             .name = KM_EXAMPLE_GRAPH,
                             .data = {data->data, data->len}};
    return km_batch_add(rows, &km_representations, &row);
}

static void clear_module(module *parts) {
    for (guint f = 0; f < parts->whole->functions->len; f++)
        km_graph_free(parts->cuts[f]);
    g_free((void *)parts->cuts);
    g_free((void *)parts->functions);
    g_free(parts->places);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(module, clear_module)

static bool is_asked(const km_node_example *example) {
    return example->task < KM_DEEPDATAFLOW_TASK_COUNT;
}

static module cut_module(km_batch *rows, const km_graph *whole, const km_node_labels *labels) {
    guint count = whole->functions->len;
    module parts = {whole, g_new0(int32_t, whole->nodes->len), g_new0(km_graph *, count + 1),
                    g_new0(const km_representation *, count + 1)};
    for (guint i = 0; i < labels->examples->len; i++) {
        const km_node_example *example = km_node_labels_example(labels, i);
        int32_t function =
            is_asked(example) ? km_graph_node(whole, (size_t)example->root)->function : KM_MISSING;
        if (function != KM_MISSING && !parts.cuts[function])
            parts.cuts[function] = km_graph_new();
    }
    fill_cuts(&parts);
    for (guint f = 0; f < count; f++)
        if (parts.cuts[f])
            parts.functions[f] = keep_function(rows, parts.cuts[f]);
    return parts;
}

/* NULL if a positive node lies outside the root's function. */
static km_example *make_example(const module *parts, const km_node_labels *labels,
                                const km_node_example *stored, const km_representation *function) {
    const km_graph *cut = cut_of(parts, stored->root);
    g_autofree km_example *example = g_malloc0(sizeof *example + cut->nodes->len * sizeof(bool));
    *example = (km_example){function, cut->nodes->len, (size_t)parts->places[stored->root],
                            (size_t)stored->steps};
    for (int32_t r = 0; r < stored->run_count; r++) {
        km_node_run run = g_array_index(labels->runs, km_node_run, stored->first_run + r);
        for (int32_t node = run.first; node < run.end; node++) {
            if (cut_of(parts, node) != cut)
                return NULL;
            example->positive[parts->places[node]] = true;
        }
    }
    return g_steal_pointer(&example);
}

/* One function may stand in many programs. Only one kernel keeps it, so that no split can test a
 * function that it has trained on. */
static bool is_repeated(const collection *all, const km_build *build,
                        const km_representation *function, km_id example) {
    if (!g_hash_table_contains(all->owners, function))
        g_hash_table_insert(all->owners, (void *)function, (void *)build);
    const km_build *owner = g_hash_table_lookup(all->owners, function);
    return !km_id_same(owner->kernel, build->kernel) ||
           !g_hash_table_add(all->asked, g_memdup2(&example, sizeof example));
}

static bool add_example(const collection *all, const km_build *build, const module *parts,
                        const km_node_labels *labels, const km_node_example *stored) {
    int32_t index = km_graph_node(parts->whole, (size_t)stored->root)->function;
    const km_representation *function = index == KM_MISSING ? NULL : parts->functions[index];
    g_autofree km_example *example =
        function ? make_example(parts, labels, stored, function) : NULL;
    if (!example)
        return false;
    km_platform *platform = &all->evidence->platforms[stored->task];
    g_autofree char *root = g_strdup_printf("%zu", example->root);
    km_id id = km_id_of("example", platform->name, km_hex(function->build).text, root, NULL);
    if (is_repeated(all, build, function, id)) {
        platform->repeated++;
        return true;
    }
    km_sample sample = {.case_id = id,
                        .kernel = build->kernel,
                        .build = build->id,
                        .name = "",
                        .sizes = {NAN, NAN, NAN, NAN},
                        .groups = km_grouping_find(all->evidence->grouping, build->kernel),
                        .example = g_steal_pointer(&example)};
    g_array_append_val(platform->examples, sample);
    return true;
}

static bool add_build(const collection *all, const km_build *build, km_bytes packed_graph,
                      km_bytes packed_labels, GError **error) {
    g_autoptr(km_graph) whole = km_graph_unpack(packed_graph, error);
    g_autoptr(km_node_labels) labels = whole ? km_node_labels_unpack(packed_labels, error) : NULL;
    if (!labels)
        return false;
    bool fits = labels->node_count == whole->nodes->len;
    for (guint i = 0; fits && i < labels->examples->len; i++)
        fits = !is_asked(km_node_labels_example(labels, i)) ||
               km_node_labels_example(labels, i)->root >= 0;
    if (!fits)
        return km_fail(error, "its labels are not those of its graph");
    g_auto(module) parts = cut_module(all->evidence->rows, whole, labels);
    for (guint i = 0; i < labels->examples->len; i++) {
        const km_node_example *stored = km_node_labels_example(labels, i);
        if (is_asked(stored) && !add_example(all, build, &parts, labels, stored))
            return km_fail(error, "its labels reach outside a root's function");
    }
    return true;
}

static void clear_sample(void *item) {
    g_free((void *)((km_sample *)item)->example);
}

static km_platform new_platform(km_batch *rows, const char *analysis) {
    km_machine machine;
    km_row_clear(&km_machines, &machine);
    machine.id = km_id_of("examples", analysis, NULL);
    machine.name = analysis;
    km_platform platform = {.machine = km_batch_add(rows, &km_machines, &machine),
                            .name = g_strdup(analysis),
                            .observations = g_array_new(false, false, sizeof(km_observation)),
                            .examples = g_array_new(false, false, sizeof(km_sample))};
    g_array_set_clear_func(platform.examples, clear_sample);
    return platform;
}

static km_id state_of(const km_platform *platform) {
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (guint i = 0; i < platform->examples->len; i++) {
        const km_sample *sample = &g_array_index(platform->examples, km_sample, i);
        const size_t numbers[] = {sample->groups.family, sample->groups.program,
                                  sample->groups.suites[0], sample->example->steps};
        g_byte_array_append(bytes, sample->case_id.bytes, sizeof sample->case_id);
        g_byte_array_append(bytes, (const guint8 *)numbers, sizeof numbers);
        g_byte_array_append(bytes, (const guint8 *)sample->example->positive,
                            (guint)sample->example->node_count);
    }
    return km_id_of(platform->name, km_hex(km_id_of_bytes(bytes->data, bytes->len)).text, NULL);
}

bool km_examples_add(km_evidence *evidence, const km_batch *made, km_representation_finder *find,
                     GError **error) {
    evidence->platform_count = KM_DEEPDATAFLOW_TASK_COUNT;
    evidence->platforms = g_new(km_platform, evidence->platform_count);
    for (size_t task = 0; task < evidence->platform_count; task++)
        evidence->platforms[task] = new_platform(evidence->rows, km_node_task_names[task]);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) asked = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    g_autoptr(GArray) builds = km_example_builds(evidence);
    for (guint i = 0; i < builds->len; i++) {
        km_id id = g_array_index(builds, km_id, i);
        const km_representation *graph = find(made, KM_EXAMPLE_GRAPH, id);
        const km_representation *labels = find(made, KM_EXAMPLE_LABELS, id);
        if (!graph->data.size || !labels->data.size) {
            evidence->without_graph++;
        } else if (!add_build(&(collection){evidence, owners, asked},
                              km_batch_find(evidence->rows, &km_builds, id), graph->data,
                              labels->data, error)) {
            g_prefix_error(error, "the build %s: ", km_hex(id).text);
            return false;
        }
    }
    for (size_t task = 0; task < evidence->platform_count; task++)
        evidence->platforms[task].state = state_of(&evidence->platforms[task]);
    return true;
}

km_task *km_task_of_examples(const km_evidence *evidence, const km_platform *platform,
                             GError **error) {
    size_t count = platform->examples->len, most_steps = (size_t)evidence->question.steps;
    g_autofree km_cell *cells = g_new(km_cell, KM_NODE_CHOICES * count + 1);
    for (size_t i = 0; i < KM_NODE_CHOICES * count; i++)
        cells[i] = (km_cell){.cost = km_cost_of(1, NAN, NAN)};
    km_task_choice none = {.local = {KM_MISSING, KM_MISSING, KM_MISSING},
                           .work_group = KM_MISSING,
                           .threads = KM_MISSING};
    km_task all = {.sample_count = count,
                   .choice_count = KM_NODE_CHOICES,
                   .samples = (km_sample *)platform->examples->data,
                   .cells = cells,
                   .choice_names = (char *[]){"negative", "positive", NULL},
                   .choices = (km_task_choice[]){none, none},
                   .most_steps = most_steps,
                   .repeated = platform->repeated,
                   .without_graph = evidence->without_graph};
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < count; i++)
        if (all.samples[i].example->steps <= most_steps)
            g_array_append_val(kept, i);
    all.kept = kept->len;
    all.left_out = count - all.kept;
    if (kept->len)
        return km_task_subset(&all, (void *)kept->data, kept->len);
    if (count)
        km_fail(error, "all its %zu examples need over %zu steps; raise --steps", count,
                most_steps);
    else
        km_fail(error, "the dataset's code gives no example of it (builds with no graph: %zu)",
                evidence->without_graph);
    return NULL;
}
