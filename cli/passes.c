#include "analysis/passes.h"
#include "analysis/load.h"
#include "api/optimize/pass_host.h"
#include "cli/command.h"

#include <stdio.h>

static char *grain_name, *sequence;
static gboolean as_json, as_host;

static const GOptionEntry options[] = {
    {"grain", 0, 0, G_OPTION_ARG_STRING, &grain_name, "Only the actions at one grain",
     "slices|passes|parameters"},
    {"opt", 0, 0, G_OPTION_ARG_STRING, &sequence,
     "Print the opt commands that replay a sequence on standard input", "SEQUENCE"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL},
    {"host", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &as_host, "", NULL},
    {0}};

static bool print_replay(GError **error) {
    const km_passes_table *llvm = km_analysis_load("km_passes", error);
    g_autofree char *line = llvm ? llvm->replay(sequence, error) : NULL;
    if (line && as_json)
        km_print_json(json_pack("{ss}", "command", line));
    else if (line)
        puts(line);
    return line != NULL;
}

static void add_steps(json_t *list, const char *const *steps) {
    for (; *steps; steps++)
        json_array_append_new(list, json_string(*steps));
}

static void print_lists(json_t *steps, json_t *knobs) {
    for (size_t i = 0; i < json_array_size(steps); i++)
        puts(json_string_value(json_array_get(steps, i)));
    for (size_t i = 0; i < json_array_size(knobs); i++)
        printf("@%s=%d..%d\n", km_pass_knobs[i].name, km_pass_knobs[i].least,
               km_pass_knobs[i].most);
}

static bool run(G_GNUC_UNUSED char **operands, GError **error) {
    if (as_host)
        return km_pass_host_serve(error);
    if (sequence)
        return print_replay(error);
    km_grain grain = KM_GRAIN_SLICES;
    if (grain_name && !km_grain_parse(grain_name, &grain, error))
        return false;
    g_autoptr(json_t) steps = json_array(), knobs = json_array();
    add_steps(steps, km_grain_actions(grain));
    if (!grain_name) {
        add_steps(steps, km_grain_actions(KM_GRAIN_PARAMETERS));
        add_steps(steps, km_other_steps);
    }
    for (const km_pass_knob *knob = km_pass_knobs; !grain_name && knob->name; knob++)
        json_array_append_new(knobs, json_pack("{sssisi}", "name", knob->name, "least", knob->least,
                                               "most", knob->most));
    if (as_json)
        km_print_json(json_pack("{sOsO}", "steps", steps, "knobs", knobs));
    else
        print_lists(steps, knobs);
    return true;
}

const km_command km_passes_command = {
    .name = "passes",
    .operands = "",
    .summary = "List the steps and knobs that pass sequences are made of",
    .details = "'kernelmill optimize --passes' searches for a sequence; see docs/passes.md.",
    .options = options,
    .run = run};
