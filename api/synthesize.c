#include "api/synthesize.h"

#include "api/represent.h"
#include "base/scratch.h"
#include "synth/generate/fitting.h"
#include "synth/generate/genomes.h"

#include <math.h>
#include <string.h>

#define FEATURES "ir-counts"
/* A count that hardly varies in the dataset would otherwise outweigh all the others. */
#define LEAST_DEVIATION 0.15

/* While a kernel's stages are chosen, what it lacks counts little, since touches can add it. */
#define SHORTFALL 0.2

enum { BROOD = 4, MOST_CANDIDATES = 1000000 };

typedef struct {
    km_genome genome;
    bool is_probe; /* only its genome's touches count */
    km_touches allowed;
    km_id kernel;
    double *place; /* its standardized features; NULL if it has none */
} point;

typedef struct {
    const km_search_request *request;
    GRand *random;
    GArray *known; /* of point: the dataset's kernels */
    km_feature_space space;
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
        job->space.feature_count =
            job->space.feature_count ? job->space.feature_count : counts.count;
        if (counts.count != job->space.feature_count)
            continue;
        double *place = point_at(points, i)->place = g_new(double, counts.count);
        for (size_t f = 0; f < counts.count; f++)
            place[f] = log1p(counts.values[f]);
    }
    return true;
}

static void find_scales(search *job) {
    job->space.scales = g_new(double, job->space.feature_count);
    for (size_t f = 0; f < job->space.feature_count; f++) {
        double sum = 0, squares = 0, count = job->known->len;
        for (size_t i = 0; i < job->known->len; i++) {
            double value = point_at(job->known, i)->place[f];
            sum += value;
            squares += value * value;
        }
        double variance = squares / count - sum * sum / (count * count);
        job->space.scales[f] = 1 / sqrt(fmax(variance, LEAST_DEVIATION * LEAST_DEVIATION));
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

static km_build add_rows(const search *job, km_batch *rows, point *candidate, km_id parent) {
    g_auto(km_generated) made =
        candidate->is_probe ? km_generate_probe(&candidate->genome.touches)
                            : km_generate_from(&candidate->genome, job->request->synth.families);
    candidate->allowed = made.allowed;
    return km_synth_rows(rows, &made, parent);
}

static bool place_through(search *job, const char *path, GArray *candidates, GError **error) {
    g_autoptr(km_writer) writer = km_writer_open(path, error);
    if (!writer)
        return false;
    g_autoptr(GArray) builds = g_array_new(false, false, sizeof(km_id));
    g_autoptr(km_batch) rows = km_batch_new();
    for (size_t i = 0; i < candidates->len; i++) {
        km_build build = add_rows(job, rows, point_at(candidates, i), (km_id){0});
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
    g_autoptr(km_scratch) folder = km_scratch_new(error);
    if (!folder)
        return false;
    g_autofree char *path = g_build_filename(folder, "candidates.h5", NULL);
    return place_through(job, path, candidates, error);
}

static GArray *random_pool(search *job, size_t count, GError **error) {
    g_autoptr(GArray) pool = g_array_set_size(points_new(), (guint)count);
    for (size_t i = 0; i < count; i++)
        point_at(pool, i)->genome = km_genome_random(job->random);
    return place(job, pool, error) ? g_steal_pointer(&pool) : NULL;
}

static double gap(const search *job, const point *a, const point *b, double shortfall) {
    return a->place && b->place ? km_feature_gap(&job->space, a->place, b->place, shortfall)
                                : INFINITY;
}

/* A touch's effect is the difference between kernels with few and with many of it. */
static bool measure_touches(search *job, GError **error) {
    enum { FEW = 1, MANY = 9 };
    g_autoptr(GArray) probes = g_array_set_size(points_new(), 2 * KM_TOUCH_COUNT);
    for (size_t i = 0; i < probes->len; i++) {
        point_at(probes, i)->is_probe = true;
        point_at(probes, i)->genome.touches.counts[i / 2] = i % 2 ? MANY : FEW;
    }
    if (!place(job, probes, error))
        return false;
    size_t features = job->space.feature_count;
    job->space.effects = g_new0(double, KM_TOUCH_COUNT *features);
    for (size_t t = 0; t < KM_TOUCH_COUNT; t++) {
        const point *few = point_at(probes, 2 * t), *many = few + 1;
        for (size_t f = 0; few->place && many->place && f < features; f++)
            job->space.effects[t * features + f] = (expm1(many->place[f]) - expm1(few->place[f])) /
                                                   (MIN(MANY, many->allowed.counts[t]) - FEW);
    }
    return true;
}

/* One line of descent toward one target. No line takes from another, so that the target alone has
 * shaped its kernel, and a split needs to keep only those two together. */
typedef struct {
    const point *target;
    point best;
} line;

/* Moves the line to the nearest of some candidates that is no farther and that no line holds. */
static void advance(search *job, line *walk, const point *candidates, size_t count,
                    double shortfall) {
    const point *best = &walk->best;
    double least = gap(job, best, walk->target, shortfall);
    for (const point *candidate = candidates; candidate < candidates + count; candidate++) {
        double distance = gap(job, candidate, walk->target, shortfall);
        if (candidate->place && distance <= least &&
            !g_hash_table_contains(job->taken, &candidate->kernel)) {
            least = distance;
            best = candidate;
        }
    }
    if (best == &walk->best)
        return;
    g_hash_table_remove(job->taken, &walk->best.kernel);
    g_free(walk->best.place);
    walk->best = *best;
    walk->best.place = g_memdup2(best->place, job->space.feature_count * sizeof(double));
    g_hash_table_add(job->taken, &walk->best.kernel);
}

static km_genome child_of(const search *job, const line *walk, size_t number, bool touching) {
    static const double shares[BROOD] = {0, 0.8, 0.4, 0.15};
    const point *parent = &walk->best;
    if (!touching || !number || !parent->place)
        return km_genome_mutate(parent->genome, job->random);
    km_genome child = parent->genome;
    km_fit_touches(&job->space, parent->place, walk->target->place, &parent->allowed,
                   shares[number], job->random, &child.touches);
    if (number == BROOD - 1)
        child.touches.ending = (uint16_t)g_rand_int_range(job->random, 0, KM_TOUCH_ENDINGS);
    bool unchanged = memcmp(&child.touches, &parent->genome.touches, sizeof child.touches) == 0;
    return unchanged ? km_genome_mutate(child, job->random) : child;
}

static bool breed(search *job, line *lines, size_t count, bool touching, GError **error) {
    g_autoptr(GArray) brood = g_array_set_size(points_new(), (guint)(count * BROOD));
    for (size_t i = 0; i < brood->len; i++)
        point_at(brood, i)->genome = child_of(job, &lines[i / BROOD], i % BROOD, touching);
    if (!place(job, brood, error))
        return false;
    for (size_t i = 0; i < count; i++)
        advance(job, &lines[i], point_at(brood, i * BROOD), BROOD, touching ? 1 : SHORTFALL);
    return true;
}

/* The targets take turns. An eighth of the tries goes to random starts; of the rest, half changes
 * the stages alone, and half mostly the touches. */
static bool approach(search *job, GError **error) {
    const km_search_request *request = job->request;
    size_t count = request->synth.count, starts = MAX(request->tries / 8, 1);
    size_t rounds = (request->tries - starts) / BROOD;
    g_autoptr(GArray) pool = random_pool(job, count * starts, error);
    if (!pool || !measure_touches(job, error))
        return false;
    g_autofree line *lines = g_new0(line, count);
    for (size_t i = 0; i < count; i++) {
        lines[i].target = point_at(job->known, i % job->known->len);
        advance(job, &lines[i], point_at(pool, 0), pool->len, SHORTFALL);
    }
    bool ok = true;
    for (size_t round = 0; ok && round < rounds; round++) {
        ok = breed(job, lines, count, round >= rounds / 2, error);
        km_progress_step(request->synth.progress, "searching", round + 1, rounds);
    }
    for (size_t i = 0; i < count; i++) {
        if (lines[i].best.place)
            add_rows(job, job->output, &lines[i].best, lines[i].target->kernel);
        clear_point(&lines[i].best);
    }
    return ok;
}

static void draw_nearer(const search *job, const GArray *pool, double *gaps, const point *covered) {
    for (size_t i = 0; i < pool->len; i++)
        gaps[i] = fmin(gaps[i], gap(job, point_at(pool, i), covered, 1));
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
        add_rows(job, job->output, point_at(pool, farthest), (km_id){0});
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
    search job = {request, random, known, {0}, taken, output};
    if (!read_known(&job, error))
        return false;
    g_autoptr(km_writer) writer = km_writer_open(request->synth.output, error);
    bool ok = writer && (request->away ? spread(&job, error) : approach(&job, error));
    g_free(job.space.scales);
    g_free(job.space.effects);
    if (!ok)
        return false;
    *made = km_batch_count(output, &km_kernels);
    km_writer_add_batch(writer, output);
    return km_writer_finish(writer, error);
}
