#include "cli/program.h"

#include "cli/command.h"

enum { USUAL_GENERATED = 4, MOST_GENERATED = 1000 };

km_program_settings km_program_options;

bool km_program_options_read(GError **error) {
    km_program_settings *given = &km_program_options;
    if (given->generated > MOST_GENERATED || (given->generated && !given->inputs.generator))
        return km_fail_usage(error, "--generate takes a number up to %d, and needs --generator",
                             MOST_GENERATED);
    given->inputs.generated = given->generated ? (unsigned)given->generated : USUAL_GENERATED;
    given->inputs.seed = (uint32_t)given->seed;
    given->bench.any_status = given->any_status;
    given->bench.unconfined = given->unconfined;
    given->bench.progress = &km_terminal;
    km_provenance_set_seed(given->seed);
    return true;
}

bool km_program_options_given(void) {
    const km_program_settings *given = &km_program_options;
    return given->program.sources || given->program.libraries || given->program.options ||
           given->inputs.arguments || given->inputs.standard_input || given->inputs.files ||
           given->inputs.generator || given->generated || given->seed || given->any_status ||
           given->bench.timeout_s > 0 || given->unconfined;
}
