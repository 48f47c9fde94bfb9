/* libFuzzer's entry. FUZZ_TARGET names the target. */
#include "tests/fuzz/targets.h"

#include <signal.h>

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const km_fuzz_target *target;
static volatile sig_atomic_t is_out_of_time;

static void note_time(int number G_GNUC_UNUSED) {
    is_out_of_time = true;
}

int LLVMFuzzerInitialize(int *count G_GNUC_UNUSED, char ***arguments G_GNUC_UNUSED) {
    target = km_fuzz_find(g_getenv("FUZZ_TARGET"));
    if (!target)
        g_error("FUZZ_TARGET must name a folder of tests/fuzz/seeds");
    (void)signal(SIGXCPU, note_time);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* A limit on processor time ends the run between two inputs, where no lock is held. */
    if (is_out_of_time)
        (void)raise(SIGINT);
    km_fuzz_run(target, (km_bytes){data, size});
    return 0;
}
