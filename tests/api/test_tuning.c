/* The bench and the confirmation, on variants that are written to be right or wrong. */
#include "api/optimize/tuning.h"

#include "base/system.h"
#include "formats/views/ranking.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PROGRAM(statements)                                                                        \
    "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"                               \
    "int main(int argc, char **argv) { int n = atoi(argv[1]);" statements "}\n"
#define ANSWER "printf(\"%d\\n\", n * SIZE);"
#define WRITE(text) "fputs(\"" text "\", fopen(\"out\", \"w\"));"

static const char original[] =
    PROGRAM("usleep(SIZE == 2 && n == 3 ? 40000 : 0);" ANSWER WRITE("a"));

static char *folder;
static km_tuning_request request = {.program = {.macros = (char *[]){"SIZE=2", NULL},
                                                .other_options = (char *[]){"-DSIZE=5", NULL}},
                                    .inputs = {.arguments = (char *[]){"3", "4", NULL}},
                                    .budget_s = 600};

static int open_program(void **state) {
    folder = g_dir_make_tmp(NULL, NULL);
    request.program.path = g_build_filename(folder, "main.c", NULL);
    g_file_set_contents(request.program.path, original, -1, NULL);
    *state = km_tuning_open(&request, NULL);
    return *state && km_tuning_observe(*state, NULL) ? 0 : 1;
}

static int close_program(void **state) {
    km_tuning_free(*state);
    km_remove_tree(folder);
    g_free(folder);
    g_free((char *)request.program.path);
    return 0;
}

static km_contender variant(km_tuning *tuning, const char *recipe, const char *source) {
    return km_tuning_contender(tuning,
                               km_program_variant(tuning->program, recipe, source, (km_bytes){0}));
}

static void each_change_of_behaviour_is_named(void **state) {
    static const struct {
        const char *source, *reason;
        km_outcome outcome;
    } wrong[] = {
        {PROGRAM("puts(\"7\");" WRITE("a")), "standard output differs", KM_WRONG_OUTPUT},
        {PROGRAM(ANSWER WRITE("b")), "the file out differs", KM_WRONG_OUTPUT},
        {PROGRAM(ANSWER WRITE("a") "fopen(\"more\", \"w\");"), "the file more", KM_WRONG_OUTPUT},
        {PROGRAM(ANSWER WRITE("a") "return 1;"), "the exit status differs", KM_WRONG_OUTPUT},
        {PROGRAM(ANSWER WRITE("a") "perror(\"\");"), "standard error differs", KM_WRONG_OUTPUT},
        {PROGRAM("abort();"), "crashed (Aborted)", KM_CRASHED},
        {PROGRAM("absent();"), "absent", KM_BUILD_FAILED}};
    km_contender runs[G_N_ELEMENTS(wrong)];
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        runs[i] = variant(*state, wrong[i].reason, wrong[i].source);
    km_heat heat = km_tuning_heat(*state, runs, G_N_ELEMENTS(runs));
    assert_true(km_bench_race(((km_tuning *)*state)->bench, &heat, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        assert_int_equal(runs[i].outcome, wrong[i].outcome);
        assert_non_null(strstr(runs[i].reason, wrong[i].reason));
    }
}

static void an_abandoned_run_is_only_a_bound(void **state) {
    km_tuning *tuning = *state;
    km_contender run = km_tuning_contender(tuning, tuning->program->build);
    km_heat heat = km_tuning_heat(tuning, &run, 1);
    heat.visits = 1;
    heat.limit_s = 0.01;
    assert_true(km_bench_race(tuning->bench, &heat, NULL));
    assert_int_equal(run.outcome, KM_TIMEOUT);
    assert_true(run.time.low == heat.limit_s && isinf(run.time.high));
    heat.limit_s = 0;
    assert_true(km_bench_race(tuning->bench, &heat, NULL));
    assert_int_equal(run.outcome, KM_OK);
}

static void identical_code_is_run_once_but_for_the_control(void **state) {
    km_tuning *tuning = *state;
    g_autofree char *commented = g_strconcat("/* No change. */\n", original, NULL);
    km_contender runs[] = {km_tuning_contender(tuning, tuning->program->build),
                           variant(tuning, "comment", commented),
                           variant(tuning, KM_CONTROL_RECIPE, NULL)};
    km_heat heat = km_tuning_heat(tuning, runs, G_N_ELEMENTS(runs));
    heat.visits = 2;
    assert_true(km_bench_race(tuning->bench, &heat, NULL));
    assert_true(km_id_same(runs[0].code, runs[1].code) && km_id_same(runs[0].code, runs[2].code));
    assert_true(runs[1].time.value == runs[0].time.value && runs[1].visits == 2);
    assert_true(runs[2].time.value != runs[0].time.value);
}

/* The last of them does not sleep, so it wins however busy the machine is. */
static void a_winner_must_pass_what_the_search_did_not_run(void **state) {
    km_tuning *tuning = *state;
    km_contender finalists[] = {
        variant(tuning, "one input", PROGRAM("printf(\"%d\\n\", 3 * SIZE);" WRITE("a"))),
        variant(tuning, "one size", PROGRAM("printf(\"%d\\n\", n * 2);" WRITE("a"))),
        variant(tuning, "right", PROGRAM(ANSWER WRITE("a")))};
    const km_build *winner;
    g_autoptr(json_t) summary =
        km_tuning_confirm(tuning, finalists, G_N_ELEMENTS(finalists), &winner, NULL);
    assert_ptr_equal(winner, finalists[2].build);
    const json_t *rejected = json_object_get(summary, "rejected");
    assert_string_equal(km_json_get_text(json_array_get(rejected, 0), "reason"),
                        "with 4: standard output differs from the reference");
    assert_string_equal(km_json_get_text(json_array_get(rejected, 1), "reason"),
                        "with -DSIZE=5: standard output differs from the reference");
}

static void a_finalist_that_was_only_lucky_does_not_win(void **state) {
    km_tuning *tuning = *state;
    km_contender lucky = variant(tuning, "lucky", original);
    const km_build *winner;
    /* With this little time left, it makes few runs. */
    tuning->run_s = request.budget_s;
    g_autoptr(json_t) summary = km_tuning_confirm(tuning, &lucky, 1, &winner, NULL);
    assert_null(winner);
    assert_true(km_json_get_real(summary, "net_cut") == 0);
    assert_int_equal(json_array_size(json_object_get(summary, "rejected")), 1);
}

static km_outcome final_outcome(const km_batch *rows, const km_build *build) {
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    km_runs_in_order(rows, runs);
    km_outcome outcome = KM_UNKNOWN;
    for (guint run = 0; run < runs->len; run++) {
        for (size_t i = 0; i < km_batch_count(rows, &km_measurements); i++) {
            const km_measurement *row = km_batch_row(rows, &km_measurements, i);
            const km_choice *choice = km_batch_find(rows, &km_choices, row->choice);
            if (km_id_same(choice->build, build->id) &&
                km_id_same(row->run, ((const km_run *)runs->pdata[run])->id))
                outcome = row->outcome;
        }
    }
    return outcome;
}

static km_outcome run_once(km_tuning *tuning, km_contender *run, bool afresh) {
    km_heat heat = km_tuning_heat(tuning, run, 1);
    heat.visits = 1;
    heat.afresh = afresh;
    assert_true(km_bench_race(tuning->bench, &heat, NULL));
    return run->outcome;
}

/* The variant crashes while a file exists, which it can see only if it is not confined. */
static void a_failure_on_a_repeat_run_is_final(G_GNUC_UNUSED void **state) {
    g_autofree char *path = g_build_filename(folder, "rows.h5", NULL);
    g_autofree char *trigger = g_build_filename(folder, "trigger", NULL);
    g_autofree char *source =
        g_strdup_printf("#define TRIGGER \"%s\"\n%s", trigger,
                        PROGRAM("if (!access(TRIGGER, F_OK)) abort();" ANSWER WRITE("a")));
    km_tuning_request open = {
        .program = {.path = request.program.path, .macros = request.program.macros},
        .inputs = {.arguments = (char *[]){"4", NULL}},
        .bench = {.unconfined = true},
        .budget_s = request.budget_s,
        .dataset = path};
    g_autoptr(km_tuning) tuning = km_tuning_open(&open, NULL);
    assert_true(km_tuning_observe(tuning, NULL));
    km_contender flaky = variant(tuning, "flaky", source), twin = variant(tuning, "twin", source);
    assert_int_equal(run_once(tuning, &flaky, false), KM_OK);
    assert_int_equal(run_once(tuning, &twin, false), KM_OK);
    assert_true(g_file_set_contents(trigger, "", 0, NULL));
    assert_int_equal(run_once(tuning, &flaky, true), KM_CRASHED);
    assert_true(remove(trigger) == 0 && km_writer_next_run(tuning->writer, NULL));
    assert_int_equal(run_once(tuning, &flaky, true), KM_CRASHED);
    assert_true(km_writer_finish(tuning->writer, NULL));

    g_autoptr(km_dataset) dataset = km_dataset_open(path, NULL);
    g_autoptr(km_batch) rows = km_batch_new();
    assert_true(km_dataset_load(dataset, &km_runs, "started", rows, NULL) &&
                km_dataset_load(dataset, &km_choices, "build", rows, NULL) &&
                km_dataset_load(dataset, &km_measurements, "case choice run outcome", rows, NULL));
    assert_int_equal(final_outcome(rows, flaky.build), KM_CRASHED);
    assert_int_equal(final_outcome(rows, twin.build), KM_CRASHED);
    assert_true(km_bench_recall(tuning->bench, path, NULL));
    assert_int_equal(run_once(tuning, &twin, false), KM_CRASHED);
    assert_true(km_id_same(twin.code, twin.build->id)); /* it was recalled, and not built */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_change_of_behaviour_is_named),
        cmocka_unit_test(an_abandoned_run_is_only_a_bound),
        cmocka_unit_test(identical_code_is_run_once_but_for_the_control),
        cmocka_unit_test(a_failure_on_a_repeat_run_is_final),
        cmocka_unit_test(a_winner_must_pass_what_the_search_did_not_run),
        cmocka_unit_test(a_finalist_that_was_only_lucky_does_not_win)};
    return cmocka_run_group_tests(tests, open_program, close_program);
}
