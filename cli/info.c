#include "cli/command.h"
#include "cli/grid.h"
#include "formats/views/summary.h"

#include <stdio.h>

/* Ranking reads every time. Past this many measurements it waits to be asked for. */
enum { QUICKLY_RANKED = 500000 };

static gboolean json, wins, each_kernel;

static const GOptionEntry options[] = {
    {"wins", 0, 0, G_OPTION_ARG_NONE, &wins,
     "Count each device's wins even past 500,000 measurements", NULL},
    {"kernels", 0, 0, G_OPTION_ARG_NONE, &each_kernel,
     "List every kernel, with how far it got and what stopped it", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
    G_OPTION_ENTRY_NULL};

static void print_section(const json_t *summary, const char *key, const km_grid_column *columns) {
    const json_t *list = json_object_get(summary, key);
    if (json_array_size(list))
        putchar('\n');
    km_print_grid(list, columns, 0);
}

static void print_stage(const char *name, const json_t *outcomes) {
    if (json_array_size(outcomes))
        printf("\n%s\n", name);
    size_t i, j;
    const json_t *outcome, *reason;
    json_array_foreach(outcomes, i, outcome) {
        printf("%9" G_GINT64_FORMAT "  %s\n", km_json_get_int(outcome, "count"),
               km_json_get_text(outcome, "outcome"));
        json_array_foreach(json_object_get(outcome, "reasons"), j, reason) {
            km_print_safely("%18" G_GINT64_FORMAT "  %s\n", km_json_get_int(reason, "count"),
                            km_json_get_text(reason, "reason"));
        }
    }
}

static void print_summary(const json_t *summary) {
    static const km_grid_column suites[] = {{"suite", "name", NULL},
                                            {"found", "kernels", NULL},
                                            {"built", "built", NULL},
                                            {"planned", "planned", NULL},
                                            {"at 3+ sizes", "three_sizes", NULL},
                                            {"labelled", "labelled", NULL},
                                            {0}};
    static const km_grid_column platforms[] = {{"platform", "name", NULL},
                                               {"processor", "processor", NULL},
                                               {"cores", "cores", NULL},
                                               {"cases compared", "compared", NULL},
                                               {"decided", "decided_share", km_format_share},
                                               {0}};
    static const km_grid_column devices[] = {{"device", "name", NULL},
                                             {"type", "type", NULL},
                                             {"platform", "platform", NULL},
                                             {"driver", "driver", NULL},
                                             {"wins", "wins", NULL},
                                             {"of decided", "win_share", km_format_share},
                                             {0}};
    static const km_grid_column kernels[] = {
        {"kernel", "id", NULL},       {"suite", "suite", NULL},
        {"program", "program", NULL}, {"name", "name", NULL},
        {"reached", "reached", NULL}, {"outcome", "outcome", NULL},
        {"reason", "reason", NULL},   {0}};
    printf("kernels       %" G_GINT64_FORMAT " found, %" G_GINT64_FORMAT " built, %" G_GINT64_FORMAT
           " planned, %" G_GINT64_FORMAT " labelled\n",
           km_json_get_int(summary, "kernels"), km_json_get_int(summary, "built"),
           km_json_get_int(summary, "planned"), km_json_get_int(summary, "labelled"));
    printf("cases         %" G_GINT64_FORMAT "\n", km_json_get_int(summary, "cases"));
    printf("measurements  %" G_GINT64_FORMAT " ok, of %" G_GINT64_FORMAT " attempts\n",
           km_json_get_int(summary, "measurements"), km_json_get_int(summary, "attempts"));
    print_section(summary, "suites", suites);
    print_section(summary, "platforms", platforms);
    print_section(summary, "devices", devices);
    const json_t *stages = json_object_get(summary, "stages");
    print_stage("harvest, by kernel", json_object_get(stages, "harvest"));
    print_stage("plan, by kernel and size", json_object_get(stages, "plan"));
    print_stage("label, by case and choice", json_object_get(stages, "label"));
    print_section(summary, "kernel_list", kernels);
}

static bool run(char **operands, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(operands[0], error);
    if (!dataset)
        return false;
    bool ranked = wins || km_dataset_stored_rows(dataset, &km_measurements) <= QUICKLY_RANKED;
    g_autoptr(km_ranking) ranking = ranked ? km_ranking_read(dataset, NULL, error) : NULL;
    g_autoptr(json_t) summary =
        ranked && !ranking ? NULL : km_summarize(dataset, ranking, each_kernel, error);
    if (!summary)
        return false;
    if (json)
        km_print_json(g_steal_pointer(&summary));
    else
        print_summary(summary);
    if (!json && !ranked)
        puts("\n--wins also counts each device's wins, which takes longer at this size.");
    return true;
}

const km_command km_info_command = {.name = "info",
                                    .operands = "FILE",
                                    .summary = "Count a dataset's kernels, devices and outcomes",
                                    .options = options,
                                    .least_operands = 1,
                                    .most_operands = 1,
                                    .run = run};
