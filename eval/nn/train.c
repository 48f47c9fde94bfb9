#include "eval/nn/train.h"

#include "eval/splits/split.h"

enum { PATIENCE = 3 };

typedef struct {
    km_network *network;
    const km_schedule *schedule;
    const km_course *course;
    km_adam *adam;
    size_t *order;
    size_t admitted, total_load, steps; /* the load is that of the items admitted */
    double least_loss;
    size_t idle_epochs; /* the last ones, which gained too little */
} session;

static size_t load_of(const km_course *course, size_t item) {
    return course->loads ? course->loads[item] : 1;
}

static bool is_spent(const session *run) {
    const km_schedule *schedule = run->schedule;
    return (schedule->most_steps && run->steps >= schedule->most_steps) ||
           (schedule->least_gain > 0 && run->idle_epochs >= PATIENCE);
}

/* How many items from `first` on make the next batch. `rest` is the load that the epoch has left.
 */
static size_t next_batch(const session *run, size_t first, size_t *rest) {
    size_t count = run->admitted, end = first, load = 0;
    do
        load += load_of(run->course, run->order[end++]);
    while (end < count && load + load_of(run->course, run->order[end]) <= run->schedule->batch);
    *rest -= load;
    return (4 * *rest < run->schedule->batch ? count : end) - first;
}

static double share_done(const session *run, double epochs_done) {
    const km_schedule *schedule = run->schedule;
    double done = epochs_done / (double)schedule->epochs;
    return schedule->most_steps ? fmax(done, (double)run->steps / (double)schedule->most_steps)
                                : done;
}

static km_adam_settings settings_at(const session *run, double epochs_done) {
    km_adam_settings settings = run->schedule->adam;
    if (run->schedule->anneals)
        settings.rate *= (float)fmin(1, 2 * (1 - share_done(run, epochs_done)));
    return settings;
}

static void admit_items(session *run, size_t epoch) {
    const km_course *course = run->course;
    size_t count = course->admit ? course->admit(course->data, share_done(run, (double)epoch))
                                 : course->item_count;
    for (; run->admitted < count; run->admitted++) {
        run->order[run->admitted] = run->admitted;
        run->total_load += load_of(course, run->admitted);
    }
}

/* Returns the mean loss of the items that it reached. */
static double run_epoch(session *run, size_t epoch) {
    const km_course *course = run->course;
    admit_items(run, epoch);
    km_shuffle(run->order, run->admitted, run->network->random);
    size_t done = 0, rest = run->total_load;
    double sum = 0;
    size_t last_step =
        run->schedule->epoch_steps ? run->steps + run->schedule->epoch_steps : SIZE_MAX;
    while (done < run->admitted && run->steps < last_step && !is_spent(run) && isfinite(sum)) {
        size_t count = next_batch(run, done, &rest);
        km_pass_begin(run->network, true);
        sum += (double)count * course->loss(course->data, run->order + done, count);
        km_backward(run->network);
        km_adam_settings settings =
            settings_at(run, (double)epoch + (double)done / (double)run->admitted);
        km_adam_step(run->adam, &settings);
        done += count;
        run->steps++;
    }
    double loss = sum / (double)MAX(done, 1);
    run->idle_epochs =
        loss > run->least_loss - run->schedule->least_gain ? run->idle_epochs + 1 : 0;
    run->least_loss = fmin(run->least_loss, loss);
    return loss;
}

bool km_train(km_network *network, const km_schedule *schedule, const km_course *course,
              GError **error) {
    g_autoptr(km_adam) adam = km_adam_new(network);
    g_autofree size_t *order = g_new(size_t, course->item_count);
    session run = {network, schedule, course, adam, order, .least_loss = INFINITY};
    g_autoptr(GVariant) kept = NULL;
    double least = INFINITY;
    for (size_t epoch = 0; epoch < schedule->epochs && !is_spent(&run); epoch++) {
        double loss = run_epoch(&run, epoch);
        if (!isfinite(loss))
            return km_fail(error, "training diverged in epoch %zu; try a lower rate", epoch + 1);
        if (schedule->keep == KM_KEEP_BEST_VALIDATION)
            loss = course->validate(course->data);
        if (schedule->keep != KM_KEEP_LAST && loss < least) {
            least = loss;
            g_clear_pointer(&kept, g_variant_unref);
            kept = g_variant_ref_sink(km_network_save(network));
        }
    }
    return !kept || km_network_load(network, kept, error);
}
