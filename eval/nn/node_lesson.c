#include "eval/nn/node_lesson.h"

#include "eval/nn/loss.h"

#include <string.h>

/* Shares: of the examples that training starts with, of the training after which it has them all
 * and after which mistakes come again, and of the batches that run as long as answering does. */
static const double first_share = 0.5, all_admitted = 0.25, reviews_begin = 0.5, full_share = 0.2;

enum { SPARE_ROUNDS = 4 };

typedef struct {
    const km_node_learner *learner;
    const km_training *training;
    const size_t *samples; /* each item's, the smallest function first */
    size_t item_count;
    bool reviews;
    GQueue mistakes; /* items */
    bool *queued;    /* for each item */
} lesson;

/* Some items, with a pass begun on them. */
typedef struct {
    km_node_pass *pass;
    const uint8_t *marks;
    size_t steps; /* the most that any needs */
} exercise;

static const km_example *example_of(const lesson *taught, size_t item) {
    return taught->training->task->samples[taught->samples[item]].example;
}

static exercise set_exercise(const lesson *taught, const size_t *items, size_t count) {
    const km_node_learner *learner = taught->learner;
    km_model_input *inputs = km_scratch(learner->network, count, sizeof *inputs);
    size_t nodes = 0, steps = 0;
    for (size_t i = 0; i < count; i++) {
        inputs[i] = taught->training->inputs[taught->samples[items[i]]];
        nodes += inputs[i].node_count;
        steps = MAX(steps, example_of(taught, items[i])->steps);
    }
    uint8_t *marks = km_scratch(learner->network, nodes, KM_NODE_CHOICES), *mark = marks;
    for (size_t i = 0; i < count; i++) {
        const km_example *example = example_of(taught, items[i]);
        for (size_t node = 0; node < example->node_count; node++) {
            *mark++ = example->positive[node] ? KM_MARK_WRONG : KM_MARK_RIGHT;
            *mark++ = example->positive[node] ? KM_MARK_RIGHT : KM_MARK_WRONG;
        }
    }
    return (exercise){
        km_node_pass_begin(learner->network, &learner->layers, learner->reader, inputs, count),
        marks, steps};
}

static double plain_loss(void *data, const size_t *items, size_t count) {
    const lesson *taught = data;
    exercise set = set_exercise(taught, items, count);
    return km_choice_loss(KM_LOSS_SOFTMAX, km_node_pass_rate(set.pass, taught->learner->rounds),
                          set.marks, 1);
}

static void note_mistakes(lesson *taught, const size_t *items, size_t count,
                          const km_tensor *logits) {
    const float *pair = logits->values;
    for (size_t i = 0; i < count; i++) {
        const km_example *example = example_of(taught, items[i]);
        bool wrong = false;
        for (size_t node = 0; node < example->node_count; node++, pair += KM_NODE_CHOICES)
            wrong |= (pair[1] > pair[0]) != example->positive[node];
        if (wrong && !taught->queued[items[i]]) {
            taught->queued[items[i]] = true;
            g_queue_push_tail(&taught->mistakes, GSIZE_TO_POINTER(items[i]));
        }
    }
}

/* The answers are read twice: as soon as they can be there, so that messages travel at full speed,
 * and at a random later round, so that they stay. */
static double coached_loss(void *data, const size_t *drawn, size_t count) {
    lesson *taught = data;
    km_network *network = taught->learner->network;
    size_t *items =
        memcpy(km_scratch(network, count + 1, sizeof *items), drawn, count * sizeof *items);
    if (taught->mistakes.length) {
        items[count] = GPOINTER_TO_SIZE(g_queue_pop_head(&taught->mistakes));
        taught->queued[items[count++]] = false;
    }
    exercise set = set_exercise(taught, items, count);
    size_t all = taught->learner->rounds, early = MIN(set.steps + 1, all);
    size_t most =
        g_rand_double(network->random) < full_share ? all : MIN(2 * set.steps + SPARE_ROUNDS, all);
    int32_t late =
        g_rand_int_range(network->random, (int32_t)MAX(early, most * 3 / 4), (int32_t)most + 1);
    double loss = km_choice_loss(KM_LOSS_SOFTMAX, km_node_pass_rate(set.pass, early), set.marks, 1);
    const km_tensor *logits = km_node_pass_rate(set.pass, (size_t)late);
    if (taught->reviews)
        note_mistakes(taught, items, count, logits);
    return loss + km_choice_loss(KM_LOSS_SOFTMAX, logits, set.marks, 1);
}

static size_t admit(void *data, double done) {
    lesson *taught = data;
    taught->reviews = done >= reviews_begin;
    double share = fmin(first_share + (1 - first_share) * done / all_admitted, 1);
    return (size_t)ceil(share * (double)taught->item_count);
}

static int smaller_first(const void *first, const void *second, void *task) {
    size_t a = km_task_span(task, *(const size_t *)first);
    size_t b = km_task_span(task, *(const size_t *)second);
    return (a > b) - (a < b);
}

bool km_node_teach(const km_node_learner *learner, const km_training *training,
                   const km_schedule *schedule, km_node_teaching teaching, GError **error) {
    const km_task *task = training->task;
    size_t count = task->sample_count;
    g_autofree size_t *samples = g_new(size_t, count), *loads = g_new(size_t, count);
    g_autofree bool *queued = g_new0(bool, count);
    for (size_t i = 0; i < count; i++)
        samples[i] = i;
    g_qsort_with_data(samples, (int)count, sizeof *samples, smaller_first, (void *)task);
    lesson taught = {learner, training, samples, .mistakes = G_QUEUE_INIT, .queued = queued};
    for (size_t i = 0; i < count; i++) {
        loads[i] = km_task_span(task, samples[i]);
        taught.item_count += loads[i] <= teaching.most_nodes || i <= count / 4;
    }
    km_course course = {.item_count = taught.item_count,
                        .loads = loads,
                        .data = &taught,
                        .loss = teaching.coached ? coached_loss : plain_loss,
                        .admit = teaching.coached ? admit : NULL};
    bool ok = km_train(learner->network, schedule, &course, error);
    g_queue_clear(&taught.mistakes);
    return ok;
}
