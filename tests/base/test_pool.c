#include "base/id.h"
#include "base/pool.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { CRASHING = 5, HANGING = 9, KILLED = 12, JOBS = 5000 };

static GBytes *square(size_t job, void *data G_GNUC_UNUSED) {
    if (job == CRASHING)
        abort();
    if (job == KILLED)
        (void)raise(SIGKILL);
    if (job == HANGING)
        pause();
    size_t answer = job * job;
    return g_bytes_new(&answer, sizeof answer);
}

static bool expect_square(size_t job, const km_job_end *end, void *data,
                          GError **error G_GNUC_UNUSED) {
    size_t *next = data;
    assert_int_equal(job, (*next)++);
    assert_int_equal(end->timed_out, job == HANGING);
    assert_int_equal(end->was_killed, job == KILLED);
    if (job == CRASHING)
        assert_string_equal(end->failure, "crashed (Aborted)");
    else if (job != HANGING && job != KILLED)
        assert_int_equal(*(const size_t *)g_bytes_get_data(end->result, NULL), job * job);
    return true;
}

static void a_crash_or_a_hang_costs_one_job(void **state G_GNUC_UNUSED) {
    size_t next = 0;
    km_pool pool = {.jobs = JOBS,
                    .processes = 3,
                    .deadline_s = 1.5,
                    .data = &next,
                    .work = square,
                    .collect = expect_square};
    assert_true(km_pool_run(&pool, NULL));
    assert_int_equal(next, JOBS);
}

static bool refuse(size_t job, const km_job_end *end G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
                   GError **error) {
    return job < 2 || km_fail(error, "job %zu", job);
}

static void the_collector_can_stop_the_run(void **state G_GNUC_UNUSED) {
    g_autoptr(GError) error = NULL;
    km_pool pool = {.jobs = JOBS, .work = square, .collect = refuse};
    assert_false(km_pool_run(&pool, &error));
    assert_string_equal(error->message, "job 2");
}

static void ids_follow_their_definition(void **state G_GNUC_UNUSED) {
    /* printf '\2\0\0\0\0\0\0\0ab\1\0\0\0\0\0\0\0c' | sha256sum */
    km_id id = km_id_of("ab", "c", NULL), parsed;
    assert_string_equal(km_hex(id).text, "43ee655579de01ca739b3f95c1c2d3f4");
    assert_true(km_id_parse(km_hex(id).text, &parsed) && km_id_same(id, parsed));
    assert_false(km_id_same(id, km_id_of("a", "bc", NULL)));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_crash_or_a_hang_costs_one_job),
                                       cmocka_unit_test(the_collector_can_stop_the_run),
                                       cmocka_unit_test(ids_follow_their_definition)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
