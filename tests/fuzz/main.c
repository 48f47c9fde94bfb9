/* libFuzzer's entry. FUZZ_TARGET names the target. */
#include "tests/fuzz/targets.h"

#include <signal.h>

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const km_fuzz_target *target;

/* A limit on processor time ends the run as libFuzzer's own signal for that does. */
static void stop(int number G_GNUC_UNUSED) {
    (void)raise(SIGINT);
}

int LLVMFuzzerInitialize(int *count G_GNUC_UNUSED, char ***arguments G_GNUC_UNUSED) {
    target = km_fuzz_find(g_getenv("FUZZ_TARGET"));
    if (!target)
        g_error("FUZZ_TARGET must name a folder of tests/fuzz/seeds");
    (void)signal(SIGXCPU, stop);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    km_fuzz_run(target, (km_bytes){data, size});
    return 0;
}
