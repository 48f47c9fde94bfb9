#include "formats/writer.h"

static char *command;
static int64_t run_seed = KM_MISSING;

void km_provenance_set_command(const char *command_line) {
    g_free(command);
    command = g_utf8_make_valid(command_line, -1);
}

void km_provenance_set_seed(int64_t seed) {
    run_seed = seed;
}
