#include "formats/provenance.h"

#include "formats/writer.h"

#include <sys/utsname.h>

static char *command;
static int64_t run_seed = KM_MISSING;

void km_provenance_set_command(const char *command_line) {
    g_free(command);
    command = g_utf8_make_valid(command_line, -1);
}

void km_provenance_set_seed(int64_t seed) {
    run_seed = seed;
}

void km_provenance_add_run(km_batch *batch, km_id run, int64_t started) {
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc(started / G_USEC_PER_SEC);
    g_autoptr(GDateTime) moment = g_date_time_add(second, started % G_USEC_PER_SEC);
    /* Always with the fraction, so that the text sorts as the times do. */
    g_autofree char *when = g_date_time_format(moment, "%Y-%m-%dT%H:%M:%S.%fZ");
    struct utsname host = {0};
    uname(&host);
    g_autofree char *system = g_strjoin(" ", host.sysname, host.release, host.machine, NULL);
    km_run row = {.id = run,
                  .started = when,
                  .command = command,
                  .version = KM_VERSION,
                  .llvm = KM_LLVM_VERSION,
                  .system = system,
                  .seed = run_seed};
    km_batch_add(batch, &km_runs, &row);
}
