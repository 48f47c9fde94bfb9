/* Splits random kernels, programs and suites, and checks every pair of samples against a plain
 * transitive closure. */
#include "eval/splits/split.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { KERNELS = 60, PROGRAMS = 30, SUITES = 5, MEASURED = 50, SAMPLES = 150, WORLDS = 25 };

typedef struct {
    bool related[KERNELS][KERNELS], in_program[KERNELS][PROGRAMS];
    size_t kernel_of[SAMPLES];
    km_grouping *grouping;
    km_task *task;
} world;

static km_id numbered(const char *kind, size_t number) {
    g_autofree char *text = g_strdup_printf("%zu", number);
    return km_id_of(kind, text, NULL);
}

static size_t below(GRand *random, size_t limit) {
    return (size_t)g_rand_int_range(random, 0, (int)limit);
}

static void add_origin(world *made, km_batch *rows, size_t kernel, size_t program, km_id parent) {
    /* Programs of different suites share names. */
    g_autofree char *suite = g_strdup_printf("suite%zu", program % SUITES);
    g_autofree char *name = g_strdup_printf("program%zu", program / SUITES);
    km_origin origin = {
        .kernel = numbered("kernel", kernel), .parent = parent, .suite = suite, .program = name};
    origin.id = km_origin_id(&origin);
    km_batch_add(rows, &km_origins, &origin);
    made->in_program[kernel][program] = true;
}

static void add_kernels(world *made, km_batch *rows, GRand *random) {
    size_t trait_of[KERNELS];
    for (size_t k = 0; k < KERNELS; k++) {
        size_t parent = below(random, 10) == 0 ? below(random, KERNELS) : k;
        made->related[k][parent] = made->related[parent][k] = true;
        add_origin(made, rows, k, below(random, PROGRAMS),
                   parent == k ? (km_id){0} : numbered("kernel", parent));
        if (below(random, 25) == 0)
            add_origin(made, rows, k, below(random, PROGRAMS), (km_id){0});
        trait_of[k] = below(random, (size_t)3 * KERNELS);
        km_batch_add(rows, &km_traits,
                     &(km_trait){numbered("kernel", k), numbered("trait", trait_of[k]), "test"});
        for (size_t other = 0; other <= k; other++)
            if (trait_of[other] == trait_of[k])
                made->related[k][other] = made->related[other][k] = true;
    }
    for (size_t via = 0; via < KERNELS; via++)
        for (size_t a = 0; a < KERNELS; a++)
            for (size_t b = 0; b < KERNELS; b++)
                made->related[a][b] |= made->related[a][via] && made->related[via][b];
}

/* Some kernels have no case, and still link others. */
static world *world_new(uint32_t seed) {
    world *made = g_new0(world, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(km_batch) rows = km_batch_new();
    add_kernels(made, rows, random);
    for (size_t i = 0; i < SAMPLES; i++) {
        made->kernel_of[i] = below(random, MEASURED);
        km_batch_add(rows, &km_cases,
                     &(km_case){.id = numbered("case", i),
                                .kernel = numbered("kernel", made->kernel_of[i])});
    }
    made->grouping = km_grouping_new(rows);
    made->task = g_new(km_task, 1);
    *made->task = (km_task){
        .sample_count = SAMPLES, .choice_count = 2, .samples = g_new0(km_sample, SAMPLES)};
    for (size_t i = 0; i < SAMPLES; i++)
        made->task->samples[i].groups =
            km_grouping_find(made->grouping, numbered("kernel", made->kernel_of[i]));
    return made;
}

static void world_free(world *made) {
    km_task_free(made->task);
    km_grouping_free(made->grouping);
    g_free(made);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(world, world_free)

static const km_split_method *method(const char *name) {
    const km_split_method *const *found = km_split_methods;
    while (strcmp((*found)->name, name) != 0)
        found++;
    return *found;
}

static bool same_family(const world *made, size_t trained, size_t tested) {
    return made->related[trained][tested];
}

static bool same_family_or_program(const world *made, size_t trained, size_t tested) {
    for (size_t p = 0; p < PROGRAMS; p++)
        if (made->in_program[trained][p] && made->in_program[tested][p])
            return true;
    return same_family(made, trained, tested);
}

static bool in_suite_left_out(const world *made, size_t trained, size_t tested) {
    size_t suite = SUITES;
    for (size_t p = 0; p < PROGRAMS; p++)
        suite = made->in_program[tested][p] ? MIN(suite, p % SUITES) : suite;
    for (size_t p = suite; p < PROGRAMS; p += SUITES)
        if (made->in_program[trained][p])
            return true;
    return same_family_or_program(made, trained, tested);
}

/* Returns how many training rows were dropped. */
static size_t check_apart(const char *name, bool (*leaks)(const world *, size_t, size_t)) {
    size_t dropped = 0;
    for (uint32_t seed = 0; seed < WORLDS; seed++) {
        g_autoptr(world) made = world_new(seed);
        g_autoptr(km_split) split = km_split_new(made->task, method(name), seed, NULL);
        assert_non_null(split);
        size_t tested = 0;
        for (size_t fold = 0; fold < split->fold_count; fold++) {
            g_autoptr(GArray) test = km_split_test(split, made->task, fold);
            g_autoptr(GArray) training = km_split_training(split, made->task, fold);
            assert_true(test->len > 0 && training->len > 0);
            tested += test->len;
            for (guint a = 0; a < training->len; a++)
                for (guint b = 0; b < test->len; b++)
                    assert_false(leaks(made, made->kernel_of[g_array_index(training, size_t, a)],
                                       made->kernel_of[g_array_index(test, size_t, b)]));
        }
        assert_int_equal(tested, SAMPLES);
        dropped += split->dropped;
    }
    return dropped;
}

static void no_split_leaks(void **state) {
    (void)state;
    assert_true(check_apart("program", same_family_or_program) > 0);
    assert_true(check_apart("suite", in_suite_left_out) > 0);
    assert_int_equal(check_apart("kernel", same_family), 0);
}

static void only_relatives_are_dropped_and_programs_stay_whole(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < WORLDS; seed++) {
        g_autoptr(world) made = world_new(seed);
        g_autoptr(km_split) split = km_split_new(made->task, method("program"), seed, NULL);
        size_t relatives = 0;
        for (size_t i = 0; i < SAMPLES; i++) {
            unsigned folds = 0;
            for (size_t j = 0; j < SAMPLES; j++) {
                const bool *a = made->in_program[made->kernel_of[i]];
                const bool *b = made->in_program[made->kernel_of[j]];
                for (size_t p = 0; p < PROGRAMS; p++)
                    assert_true(!a[p] || !b[p] || split->folds[i] == split->folds[j]);
                if (same_family(made, made->kernel_of[i], made->kernel_of[j]))
                    folds |= 1U << split->folds[j];
            }
            relatives += (size_t)__builtin_popcount(folds) - 1;
        }
        assert_int_equal(split->dropped, relatives);
    }
}

static km_task *programs_of_sizes(const size_t *sizes, size_t count) {
    static const size_t suite = 0;
    km_task *task = g_new0(km_task, 1);
    task->samples = g_new0(km_sample, SAMPLES);
    for (size_t p = 0; p < count; p++)
        for (size_t n = 0; n < sizes[p]; n++)
            task->samples[task->sample_count++].groups = (km_groups){p, p, 1, &suite, NULL};
    return task;
}

static void the_largest_program_goes_first_to_the_lightest_fold(void **state) {
    (void)state;
    const size_t sizes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    const size_t expected[] = {8, 9, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
    g_autoptr(km_task) task = programs_of_sizes(sizes, G_N_ELEMENTS(sizes));
    g_autoptr(km_split) split = km_split_new(task, method("program"), 1, NULL);
    for (size_t i = 0; i < task->sample_count; i++)
        assert_int_equal(split->folds[i], expected[task->samples[i].groups.program]);
}

static void a_seed_repeats_and_another_differs(void **state) {
    (void)state;
    g_autoptr(world) made = world_new(3);
    const char *const names[] = {"program", "kernel", "random"};
    for (size_t n = 0; n < G_N_ELEMENTS(names); n++) {
        g_autoptr(km_split) first = km_split_new(made->task, method(names[n]), 7, NULL);
        g_autoptr(km_split) again = km_split_new(made->task, method(names[n]), 7, NULL);
        g_autoptr(km_split) other = km_split_new(made->task, method(names[n]), 8, NULL);
        assert_memory_equal(first->folds, again->folds, sizeof(size_t[SAMPLES]));
        assert_memory_not_equal(first->folds, other->folds, sizeof(size_t[SAMPLES]));
    }
}

static void assert_refused(const km_task *task, const char *name, const char *words) {
    g_autoptr(GError) error = NULL;
    assert_null(km_split_new(task, method(name), 0, &error));
    assert_non_null(strstr(error->message, words));
}

static void a_split_that_cannot_be_honest_is_refused(void **state) {
    (void)state;
    g_autoptr(km_task) one = programs_of_sizes((const size_t[]){9}, 1);
    assert_refused(one, "program", "at least two programs");
    assert_refused(one, "published", "only for imported DevMap");
    g_autoptr(km_task) twins = programs_of_sizes((const size_t[]){1, 1}, 2);
    assert_refused(twins, "suite", "at least two suites");
    twins->samples[1].groups.family = 0;
    assert_refused(twins, "program", "nothing to train on");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_split_leaks),
        cmocka_unit_test(only_relatives_are_dropped_and_programs_stay_whole),
        cmocka_unit_test(the_largest_program_goes_first_to_the_lightest_fold),
        cmocka_unit_test(a_seed_repeats_and_another_differs),
        cmocka_unit_test(a_split_that_cannot_be_honest_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
