/* A gated graph network that learns an analysis from its labels alone. It reads the nodes' words
 * and kinds, the edges, and which nodes are the root and the entry. */
#include "eval/nn/design.h"
#include "eval/nn/loss.h"
#include "eval/nn/node_lesson.h"

/* A function that needs all the rounds has about NODES_A_ROUND nodes for each, or fewer. */
enum { LEAST_COUNT = 3, PREDICTED_NODES = 1000, NODES_A_ROUND = 8 };

typedef struct {
    km_node_details network;
    km_node_teaching teaching;
} method;

static bool design_ggnn(const km_config *config, km_design *design, G_GNUC_UNUSED GError **error) {
    static const method quick = {{.pools = true, .aided = true},
                                 {.most_nodes = 250, .coached = true}};
    static const method paper = {{.state_dropout = 0.2F}, {.most_nodes = 10000}};
    static const km_design designs[] = {
        [KM_PRESET_QUICK] = {.shape = {.width = 16, .details = &quick},
                             .schedule = {.epochs = SIZE_MAX,
                                          .batch = 400,
                                          .most_steps = 6000,
                                          .epoch_steps = 100,
                                          .adam = {.rate = 4e-3F, .clip = 0.1F},
                                          .anneals = true}},
        [KM_PRESET_PAPER] = {.shape = {.width = 32, .details = &paper},
                             .schedule = {.epochs = SIZE_MAX,
                                          .batch = 10000,
                                          .most_steps = 60000,
                                          .adam.rate = 2.5e-4F,
                                          .anneals = true}},
    };
    *design = designs[config->preset];
    return true;
}

static bool plan(const km_config *config, km_model_plan *made, GError **error) {
    km_design design;
    if (!km_design_make(design_ggnn, config, &design, error))
        return false;
    const km_schedule *schedule = &design.schedule;
    made->representations[0] = KM_EXAMPLE_GRAPH;
    made->after_paper = true;
    made->summary = g_strdup_printf("GGNN of width %zu, %zu steps, batch %zu nodes, rate %g",
                                    design.shape.width, schedule->most_steps, schedule->batch,
                                    schedule->adam.rate);
    return schedule->most_steps || km_fail_usage(error, "the model 'ggnn' needs 1 or more steps");
}

static void release(void *fitted) {
    km_node_learner *learner = fitted;
    km_network_free(learner->network);
    g_clear_pointer(&learner->reader, km_node_reader_free);
    g_free(learner);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_node_learner, release)

static void *fit(const km_training *training, GError **error) {
    km_design design;
    if (!km_design_make(design_ggnn, &training->config, &design, error))
        return NULL;
    method way = *(const method *)design.shape.details;
    g_autoptr(km_node_learner) learner = g_new0(km_node_learner, 1);
    learner->rounds = design.shape.depth ? design.shape.depth : training->task->most_steps;
    learner->network = km_network_new(training->seed, error);
    learner->reader = learner->network ? km_node_reader_new(training, LEAST_COUNT, error) : NULL;
    if (!learner->reader ||
        !km_node_reader_add(learner->reader, training->inputs, training->task->sample_count, error))
        return NULL;
    learner->layers =
        km_node_network_new(learner->network, km_node_reader_features(learner->reader),
                            design.shape.width, way.network);
    way.teaching.most_nodes = MAX(way.teaching.most_nodes, NODES_A_ROUND * learner->rounds);
    return km_node_teach(learner, training, &design.schedule, way.teaching, error)
               ? g_steal_pointer(&learner)
               : NULL;
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error) {
    const km_node_learner *learner = fitted;
    if (!km_node_reader_add(learner->reader, inputs, count, error))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (size_t nodes = 0; end < count && nodes < PREDICTED_NODES; end++)
            nodes += inputs[end].node_count;
        km_pass_begin(learner->network, false);
        km_node_pass *pass = km_node_pass_begin(learner->network, &learner->layers, learner->reader,
                                                inputs + first, end - first);
        km_matrix logits = km_values(km_node_pass_rate(pass, learner->rounds));
        for (size_t node = 0; node < logits.rows; node++, scores += logits.columns)
            km_probabilities(KM_LOSS_SOFTMAX, km_matrix_row(logits, node), NULL, logits.columns,
                             scores);
    }
    return true;
}

static const km_setting settings[] = {
    {.name = "steps", .summary = "the number of updates"},
    {.name = "batch", .summary = "the nodes in a batch"},
    {.name = "rate", .summary = "Adam's learning rate"},
    {.name = "width", .summary = "of a node's state"},
    {.name = "depth", .summary = "the rounds of messages, if not as many as --steps"},
    {0}};

const km_model km_ggnn_model = {.name = "ggnn",
                                .paper = "Cummins et al., ICML 2021",
                                .version = 1,
                                .settings = settings,
                                .subject = KM_ABOUT_NODES,
                                .plan = plan,
                                .fit = fit,
                                .predict = predict,
                                .release = release};
