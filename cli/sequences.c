#include "api/optimize/sequences.h"
#include "cli/command.h"

#include <stdio.h>

static char *from, *agent, *objective, *program_list;
static gboolean compile, unconfined, as_json;

static const GOptionEntry options[] = {
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &from,
     "A file with a sequence on each line (default: a built-in set, unless there is an agent)",
     "PATH"},
    {"agent", 0, 0, G_OPTION_ARG_FILENAME, &agent,
     "Give each program the sequence that this agent of 'kernelmill corl' chooses", "PATH"},
    {"objective", 0, 0, G_OPTION_ARG_STRING, &objective, "What they are for (default: time)",
     "time|size|text"},
    {"programs", 0, 0, G_OPTION_ARG_STRING, &program_list,
     "Only these programs, by name, id or suite", "LIST"},
    {"compile", 0, 0, G_OPTION_ARG_NONE, &compile,
     "Store machine code for this processor, so that 'label' only links", NULL},
    {"unconfined", 0, 0, G_OPTION_ARG_NONE, &unconfined,
     "Run programs with your own rights, without a sandbox", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the counts and the agent's choices as JSON",
     NULL},
    G_OPTION_ENTRY_NULL};

static void print_summary(const json_t *made) {
    size_t variants = (size_t)km_json_get_int(made, "variants");
    size_t programs = (size_t)km_json_get_int(made, "programs");
    printf("%zu variant%s of %zu program%s", variants, km_plural(variants), programs,
           km_plural(programs));
    if (json_object_get(made, "failed"))
        printf(" measured; %" G_GINT64_FORMAT " failed.\n", km_json_get_int(made, "failed"));
    else
        puts(" added; 'kernelmill label' measures them.");
}

static bool run(char **operands, GError **error) {
    g_auto(GStrv) programs = program_list ? g_strsplit(program_list, ",", -1) : NULL;
    km_sequences_request request = {operands[0],
                                    (const char *const *)programs,
                                    km_option_choice(options, &objective),
                                    NULL,
                                    agent,
                                    compile,
                                    {.unconfined = unconfined, .progress = &km_terminal}};
    if (compile && request.objective != KM_PASS_TIME)
        return km_fail_usage(error, "--compile goes with --objective time");
    bool has_list = from || !agent;
    g_auto(GStrv) sequences = request.sequences =
        has_list ? km_sequences_read(from, request.objective, error) : NULL;
    if (has_list && !sequences)
        return false;
    g_autoptr(json_t) made = km_sequences_add(&request, error);
    if (made && as_json)
        km_print_json(json_incref(made));
    else if (made)
        print_summary(made);
    return made;
}

const km_command km_sequences_command = {
    .name = "sequences",
    .operands = "FILE",
    .summary = "Add pass sequences as variants of a dataset's whole programs",
    .details = "A size is measured at once, and run time by 'kernelmill label'. Then\n"
               "'kernelmill eval --task passes --model coreset' scores the choice among them.\n",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run};
