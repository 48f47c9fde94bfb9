#include "formats/code/node_labels.h"

#include <string.h>

const char *const km_node_task_names[KM_NODE_TASK_COUNT] = {
    [KM_NODES_REACHABILITY] = "reachability",
    [KM_NODES_DOMINANCE] = "dominance",
    [KM_NODES_DEPENDENCE] = "dependence",
    [KM_NODES_LIVENESS] = "liveness",
    [KM_NODES_SUBEXPRESSIONS] = "subexpressions",
    [KM_NODES_DEFINITIONS] = "definitions",
    [KM_NODES_AVAILABLE] = "available",
    [KM_NODES_CONSTANTS] = "constants",
    [KM_NODES_COPIES] = "copies",
    [KM_NODES_DEAD_CODE] = "dead-code",
    [KM_NODES_POINTS_TO] = "points-to"};

static const char magic[4] = {'K', 'M', 'D', '1'};

typedef struct {
    char magic[4];
    uint32_t nodes, examples, runs;
} header;

km_node_labels *km_node_labels_new(size_t node_count) {
    km_node_labels *labels = g_new(km_node_labels, 1);
    *labels = (km_node_labels){node_count, g_array_new(false, false, sizeof(km_node_example)),
                               g_array_new(false, false, sizeof(km_node_run))};
    return labels;
}

void km_node_labels_free(km_node_labels *labels) {
    if (!labels)
        return;
    g_array_unref(labels->examples);
    g_array_unref(labels->runs);
    g_free(labels);
}

void km_node_labels_add(km_node_labels *labels, km_node_example example, const bool *positive) {
    example.first_run = (int32_t)labels->runs->len;
    for (int32_t node = 0; node < (int32_t)labels->node_count; node++) {
        if (positive[node] && node && positive[node - 1])
            g_array_index(labels->runs, km_node_run, labels->runs->len - 1).end++;
        else if (positive[node])
            g_array_append_vals(labels->runs, &(km_node_run){node, node + 1}, 1);
    }
    example.run_count = (int32_t)labels->runs->len - example.first_run;
    g_array_append_val(labels->examples, example);
}

static km_node_run run_of(const km_node_labels *labels, const km_node_example *example,
                          int32_t index) {
    return g_array_index(labels->runs, km_node_run, example->first_run + index);
}

void km_node_labels_expand(const km_node_labels *labels, size_t index, bool *positive) {
    const km_node_example *example = km_node_labels_example(labels, index);
    memset(positive, false, labels->node_count);
    for (int32_t i = 0; i < example->run_count; i++) {
        km_node_run run = run_of(labels, example, i);
        memset(positive + run.first, true, (size_t)(run.end - run.first));
    }
}

void km_node_labels_pack(const km_node_labels *labels, GByteArray *data) {
    header head = {.nodes = (uint32_t)labels->node_count,
                   .examples = labels->examples->len,
                   .runs = labels->runs->len};
    memcpy(head.magic, magic, sizeof magic);
    g_byte_array_append(data, (const uint8_t *)&head, sizeof head);
    g_byte_array_append(data, (const uint8_t *)labels->examples->data,
                        head.examples * (unsigned)sizeof(km_node_example));
    g_byte_array_append(data, (const uint8_t *)labels->runs->data,
                        head.runs * (unsigned)sizeof(km_node_run));
}

/* The examples' runs follow one another from `first_run` on. */
static bool is_valid(const km_node_labels *labels, const km_node_example *example,
                     int64_t first_run) {
    int64_t nodes = (int64_t)labels->node_count, end = 0;
    if (example->task < 0 || example->task >= KM_NODE_TASK_COUNT || example->root < 0 ||
        example->root >= nodes || example->steps < KM_MISSING || example->first_run != first_run ||
        example->run_count < 0 || first_run + example->run_count > labels->runs->len)
        return false;
    for (int32_t i = 0; i < example->run_count; i++) {
        km_node_run run = run_of(labels, example, i);
        if (run.first < end || run.end <= run.first || run.end > nodes)
            return false;
        end = run.end;
    }
    return true;
}

km_node_labels *km_node_labels_unpack(km_bytes bytes, GError **error) {
    header head = {0};
    if (bytes.size >= sizeof head)
        memcpy(&head, bytes.data, sizeof head);
    size_t runs_start = sizeof head + head.examples * sizeof(km_node_example);
    if (memcmp(head.magic, magic, sizeof magic) != 0 || head.nodes > INT32_MAX ||
        bytes.size != runs_start + head.runs * sizeof(km_node_run)) {
        km_fail(error, "the data is not a graph's labels");
        return NULL;
    }
    g_autoptr(km_node_labels) labels = km_node_labels_new(head.nodes);
    g_array_append_vals(labels->examples, (const char *)bytes.data + sizeof head, head.examples);
    g_array_append_vals(labels->runs, (const char *)bytes.data + runs_start, head.runs);
    int64_t first_run = 0;
    for (size_t i = 0; i < head.examples; i++) {
        const km_node_example *example = km_node_labels_example(labels, i);
        if (!is_valid(labels, example, first_run)) {
            km_fail(error, "example %zu of the graph's labels is damaged", i);
            return NULL;
        }
        first_run += example->run_count;
    }
    return g_steal_pointer(&labels);
}

json_t *km_node_labels_describe(km_bytes data, GError **error) {
    g_autoptr(km_node_labels) labels = km_node_labels_unpack(data, error);
    if (!labels)
        return NULL;
    json_t *examples = json_array();
    for (size_t i = 0; i < labels->examples->len; i++) {
        const km_node_example *example = km_node_labels_example(labels, i);
        json_t *positive = json_array();
        for (int32_t run = 0; run < example->run_count; run++)
            for (km_node_run left = run_of(labels, example, run); left.first < left.end;)
                json_array_append_new(positive, json_integer(left.first++));
        json_t *steps = example->steps == KM_MISSING ? json_null() : json_integer(example->steps);
        json_array_append_new(
            examples, json_pack("{sssisoso}", "task", km_node_task_names[example->task], "root",
                                example->root, "steps", steps, "positive", positive));
    }
    return json_pack("{so}", "examples", examples);
}
