#include "api/synthesize.h"

#include "api/represent.h"
#include "synth/genomes.h"

#include <glib/gstdio.h>
#include <math.h>

#define FEATURES "ir-counts"
/* A count that hardly varies in the dataset would otherwise outweigh all the others. */
#define LEAST_DEVIATION 0.25

enum { BROOD = 4, MOST_CANDIDATES = 1000000 };

typedef struct {
    km_genome genome;
    km_id kernel;
    double *place; /* its standardized features; NULL if it has none */
} point;

typedef struct {
    const km_search_request *request;
    GRand *random;
    GArray *known; /* of point: the dataset's kernels */
    size_t feature_count;
    double *scales;
    GHashTable *taken; /* the ids of the kernels that are in the output */
    km_batch *output;
} search;

static void clear_point(void *data) {
    g_free(((point *)data)->place);
}

static GArray *points_new(void) {
    GArray *points = g_array_new(false, true, sizeof(point));
    g_array_set_clear_func(points, clear_point);
    return points;
}

static point *point_at(const GArray *points, size_t index) {
    return &g_array_index(points, point, index);
}

/* Gives each point the logarithms of its build's counts. */
static bool measure(search *job, km_dataset *dataset, const GArray *builds, GArray *points,
                    GError **error) {
    g_autoptr(km_batch) rows = km_batch_new();
    const km_id *ids = (const km_id *)(void *)builds->data;
    if (!km_represent(dataset, &(km_represent_request){FEATURES, ids, builds->len, NULL, NULL},
                      rows, error))
        return false;
    for (size_t i = 0; i < builds->len; i++) {
        km_reals counts = km_represented(rows, FEATURES, ids[i])->values;
        job->feature_count = job->feature_count ? job->feature_count : counts.count;
        if (counts.count != job->feature_count)
            continue;
        double *place = point_at(points, i)->place = g_new(double, counts.count);
        for (size_t f = 0; f < counts.count; f++)
            place[f] = log1p(counts.values[f]);
    }
    return true;
}

static void find_scales(search *job) {
    job->scales = g_new(double, job->feature_count);
    for (size_t f = 0; f < job->feature_count; f++) {
        double sum = 0, squares = 0, count = job->known->len;
        for (size_t i = 0; i < job->known->len; i++) {
            double value = point_at(job->known, i)->place[f];
            sum += value;
            squares += value * value;
        }
        double variance = squares / count - sum * sum / (count * count);
        job->scales[f] = 1 / sqrt(fmax(variance, LEAST_DEVIATION * LEAST_DEVIATION));
    }
}

/* Each kernel stands at its first build. */
static bool read_known(search *job, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(job->request->dataset, error);
    g_autoptr(km_batch) rows = km_batch_new();
    if (!dataset || !km_dataset_load(dataset, &km_builds, "kernel", rows, error))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(km_id_hash, km_id_equal);
    g_autoptr(GArray) builds = g_array_new(false, false, sizeof(km_id));
    for (size_t i = 0; i < km_batch_count(rows, &km_builds); i++) {
        const km_build *build = km_batch_row(rows, &km_builds, i);
        if (g_hash_table_add(seen, (km_id *)&build->kernel)) {
            g_array_append_val(builds, build->id);
            g_array_append_val(job->known, ((point){.kernel = build->kernel}));
        }
    }
    if (!measure(job, dataset, builds, job->known, error))
        return false;
    for (guint i = job->known->len; i-- > 0;)
        if (!point_at(job->known, i)->place)
            g_array_remove_index(job->known, i);
    if (!job->known->len)
        return km_fail(error, "%s has no kernel that builds", job->request->dataset);
    if (job->known->len < builds->len)
        km_progress_note(job->request->synth.progress, "%u kernels do not build, and are left out",
                         builds->len - job->known->len);
    find_scales(job);
    return true;
}

static km_build add_rows(const search *job, km_batch *rows, const km_genome *genome, km_id parent) {
    g_auto(km_generated) made = km_generate_from(genome, job->request->synth.families);
    return km_synth_rows(rows, &made, parent);
}

static bool place_through(search *job, const char *path, GArray *candidates, GError **error) {
    g_autoptr(km_writer) writer = km_writer_open(path, error);
    if (!writer)
        return false;
    g_autoptr(GArray) builds = g_array_new(false, false, sizeof(km_id));
    g_autoptr(km_batch) rows = km_batch_new();
    for (size_t i = 0; i < candidates->len; i++) {
        km_build build = add_rows(job, rows, &point_at(candidates, i)->genome, (km_id){0});
        point_at(candidates, i)->kernel = build.kernel;
        g_array_append_val(builds, build.id);
    }
    km_writer_add_batch(writer, rows);
    g_autoptr(km_dataset) dataset =
        km_writer_finish(writer, error) ? km_dataset_open(path, error) : NULL;
    return dataset && measure(job, dataset, builds, candidates, error);
}

/* Finds the candidates' features, by way of a dataset of their own. */
static bool place(search *job, GArray *candidates, GError **error) {
    g_autofree char *folder = g_dir_make_tmp("kernelmill-XXXXXX", error);
    if (!folder)
        return false;
    g_autofree char *path = g_build_filename(folder, "candidates.h5", NULL);
    bool placed = place_through(job, path, candidates, error);
    (void)g_remove(path);
    (void)g_rmdir(folder);
    return placed;
}

static GArray *random_pool(search *job, size_t count, GError **error) {
    g_autoptr(GArray) pool = g_array_set_size(points_new(), (guint)count);
    for (size_t i = 0; i < count; i++)
        point_at(pool, i)->genome = km_genome_random(job->random);
    return place(job, pool, error) ? g_steal_pointer(&pool) : NULL;
}

/* The square of the distance. */
static double gap(const search *job, const point *a, const point *b) {
    if (!a->place || !b->place)
        return INFINITY;
    double sum = 0;
    for (size_t f = 0; f < job->feature_count; f++) {
        double step = (a->place[f] - b->place[f]) * job->scales[f];
        sum += step * step;
    }
    return sum;
}

/* One line of descent toward one target. No line takes from another, so that the target alone has
 * shaped its kernel, and a split needs to keep only those two together. */
typedef struct {
    const point *target;
    km_genome genome;
    km_id kernel;
    double gap;
} line;

/* Moves the line to the nearest of some candidates that is no farther and that no line holds. */
static void advance(search *job, line *walk, const GArray *candidates, size_t from, size_t to) {
    const point *best = NULL;
    for (size_t i = from; i < to; i++) {
        const point *candidate = point_at(candidates, i);
        double distance = gap(job, walk->target, candidate);
        if (candidate->place && distance <= walk->gap &&
            !g_hash_table_contains(job->taken, &candidate->kernel)) {
            walk->gap = distance;
            best = candidate;
        }
    }
    if (!best)
        return;
    g_hash_table_remove(job->taken, &walk->kernel);
    walk->genome = best->genome;
    walk->kernel = best->kernel;
    g_hash_table_add(job->taken, &walk->kernel);
}

static bool breed(search *job, line *lines, size_t count, GError **error) {
    g_autoptr(GArray) brood = g_array_set_size(points_new(), (guint)(count * BROOD));
    for (size_t i = 0; i < brood->len; i++)
        point_at(brood, i)->genome = km_genome_mutate(lines[i / BROOD].genome, job->random);
    if (!place(job, brood, error))
        return false;
    for (size_t i = 0; i < count; i++)
        advance(job, &lines[i], brood, i * BROOD, (i + 1) * BROOD);
    return true;
}

/* The targets take turns. An eighth of the tries goes to random starts, and the rest to climbing.
 */
static bool approach(search *job, GError **error) {
    const km_search_request *request = job->request;
    size_t count = request->synth.count, starts = MAX(request->tries / 8, 1);
    size_t rounds = (request->tries - starts) / BROOD;
    g_autoptr(GArray) pool = random_pool(job, count * starts, error);
    if (!pool)
        return false;
    g_autofree line *lines = g_new0(line, count);
    for (size_t i = 0; i < count; i++) {
        lines[i] = (line){point_at(job->known, i % job->known->len), .gap = INFINITY};
        advance(job, &lines[i], pool, 0, pool->len);
    }
    for (size_t round = 0; round < rounds; round++) {
        if (!breed(job, lines, count, error))
            return false;
        km_progress_step(request->synth.progress, "searching", round + 1, rounds);
    }
    for (size_t i = 0; i < count; i++)
        if (isfinite(lines[i].gap))
            add_rows(job, job->output, &lines[i].genome, lines[i].target->kernel);
    return true;
}

static void draw_nearer(const search *job, const GArray *pool, double *gaps, const point *covered) {
    for (size_t i = 0; i < pool->len; i++)
        gaps[i] = fmin(gaps[i], gap(job, point_at(pool, i), covered));
}

/* Again and again, takes the candidate that is farthest from all that is covered so far. */
static bool spread(search *job, GError **error) {
    size_t count = job->request->synth.count;
    g_autoptr(GArray) pool = random_pool(job, count * job->request->tries, error);
    if (!pool)
        return false;
    g_autofree double *gaps = g_new(double, pool->len);
    for (size_t i = 0; i < pool->len; i++)
        gaps[i] = point_at(pool, i)->place ? INFINITY : 0;
    for (size_t i = 0; i < job->known->len; i++)
        draw_nearer(job, pool, gaps, point_at(job->known, i));
    for (size_t made = 0; made < count; made++) {
        size_t farthest = 0;
        for (size_t i = 0; i < pool->len; i++)
            farthest = gaps[i] > gaps[farthest] ? i : farthest;
        if (gaps[farthest] == 0)
            break;
        add_rows(job, job->output, &point_at(pool, farthest)->genome, (km_id){0});
        draw_nearer(job, pool, gaps, point_at(pool, farthest));
    }
    return true;
}

bool km_synth_search(const km_search_request *request, size_t *made, GError **error) {
    if (request->synth.count * request->tries > MOST_CANDIDATES)
        return km_fail_usage(error, "a search takes at most %d candidates; lower -n or --tries",
                             MOST_CANDIDATES);
    uint64_t seed = request->synth.seed;
    km_provenance_set_seed((int64_t)seed);
    g_autoptr(GRand) random =
        g_rand_new_with_seed_array((guint32[]){(guint32)seed, (guint32)(seed >> 32)}, 2);
    g_autoptr(GArray) known = points_new();
    g_autoptr(GHashTable) taken = g_hash_table_new(km_id_hash, km_id_equal);
    g_autoptr(km_batch) output = km_batch_new();
    search job = {request, random, known, 0, NULL, taken, output};
    if (!read_known(&job, error))
        return false;
    g_autofree double *scales G_GNUC_UNUSED = job.scales;
    g_autoptr(km_writer) writer = km_writer_open(request->synth.output, error);
    if (!writer || !(request->away ? spread(&job, error) : approach(&job, error)))
        return false;
    *made = km_batch_count(output, &km_kernels);
    km_writer_add_batch(writer, output);
    return km_writer_finish(writer, error);
}
