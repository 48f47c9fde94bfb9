#include "api/select.h"
#include "cli/command.h"
#include "cli/shards.h"
#include "cli/study.h"

#include <math.h>
#include <stdio.h>

enum { MOST_VISITS = 1000 };

static km_label_options settings = {.timeout_s = KM_DEFAULT_TIMEOUT_S,
                                    .compile_timeout_s = KM_DEFAULT_COMPILE_TIMEOUT_S,
                                    .progress = &km_terminal};
static char *kernel_list, *sizes, *energy;
static gint64 active;
static gint visits;
static double budget_s = INFINITY;
static gboolean again, again_busy, unconfined, as_json;

static const GOptionEntry options[] = {
    {"devices", 0, 0, G_OPTION_ARG_STRING, &settings.devices,
     "Devices by number, type or part of the name (default: all hardware)", "LIST"},
    {"kernels", 0, 0, G_OPTION_ARG_STRING, &kernel_list,
     "Only these kernels, by name, id, program or suite", "LIST"},
    {"sizes", 0, 0, G_OPTION_ARG_STRING, &sizes,
     "Payload sizes to plan and measure, such as 16K,1M (default: every case)", "LIST"},
    {"work-groups", 0, 0, G_OPTION_ARG_STRING, &settings.work_groups,
     "all (the default), first, or those of the legal sizes in a list such as 64,16x16", "LIST"},
    {"threads", 0, 0, G_OPTION_ARG_STRING, &settings.threads,
     "OpenMP thread counts (default: the powers of two, and all processors)", "LIST"},
    {"schedules", 0, 0, G_OPTION_ARG_STRING, &settings.schedules,
     "OpenMP schedules, such as static,dynamic:64 (default: static,dynamic,guided)", "LIST"},
    {"energy", 0, 0, G_OPTION_ARG_STRING, &energy,
     "Measure energy at each device's or thread count's fastest choice (the default), at all, or "
     "none",
     "fastest|all|none"},
    {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &budget_s,
     "Stop after this long, spread evenly over the kernels", "SECONDS"},
    {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &settings.timeout_s,
     "Give up on a launch after this long (default: 10)", "SECONDS"},
    {"compile-timeout", 0, 0, G_OPTION_ARG_DOUBLE, &settings.compile_timeout_s,
     "Give up on a build after this long (default: 60)", "SECONDS"},
    {"visits", 0, 0, G_OPTION_ARG_INT, &visits,
     "Visit every choice this often (default: until the best is clear)", "N"},
    {"again", 0, 0, G_OPTION_ARG_NONE, &again, "Measure anew what is already measured", NULL},
    {"again-busy", 0, 0, G_OPTION_ARG_NONE, &again_busy,
     "Measure anew what was measured on a busy machine", NULL},
    {"unconfined", 0, 0, G_OPTION_ARG_NONE, &unconfined,
     "Run kernels with your own rights, without a sandbox", NULL},
    KM_SHARD_OPTIONS("kernels"),
    {"active", 0, 0, G_OPTION_ARG_INT64, &active,
     "Label N new kernels, first those on which models disagree", "N"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the summary as JSON", NULL},
    {0}};

static bool read_settings(GError **error) {
    if (visits > MOST_VISITS)
        return km_fail_usage(error, "--visits takes a number from 1 to %d", MOST_VISITS);
    if (km_sharding.slurm && as_json)
        return km_fail_usage(error, "--slurm does not go with --json");
    if (!km_sharding_read(error))
        return false;
    if (active && (km_sharding.shards || km_sharding.slurm || again || isfinite(budget_s)))
        return km_fail_usage(error,
                             "--active goes with none of --shard, --slurm, --again and --budget");
    settings.energy = km_option_choice(options, &energy);
    settings.shard = km_sharding.shard;
    settings.shards = km_sharding.shards;
    settings.budget_s = isfinite(budget_s) ? budget_s : 0;
    settings.visits = (unsigned)visits;
    settings.again = again;
    settings.again_busy = again_busy;
    settings.unconfined = unconfined;
    return true;
}

static bool run_on_slurm(const char *file, GError **error) {
    g_autofree char *path = g_canonicalize_filename(file, NULL);
    km_plan_options planning = km_label_planning(&settings);
    return km_plan_dataset(file, &planning, error) &&
           km_sharding_submit((const char *[]){"label", path, NULL}, options, path, error);
}

static void print_summary(const char *path, const km_label_summary *summary) {
    if (as_json) {
        km_print_json(
            json_pack("{sI sI sI sI sI sI sf sf}", "cases", (json_int_t)summary->cases, "decided",
                      (json_int_t)summary->decided, "disturbed", (json_int_t)summary->disturbed,
                      "measurements", (json_int_t)summary->measurements, "failures",
                      (json_int_t)summary->failures, "cases_left", (json_int_t)summary->cases_left,
                      "seconds", summary->seconds, "driver_seconds", summary->driver_s));
        return;
    }
    printf("Measured %zu choices in %.1f s.\n", summary->measurements, summary->seconds);
    if (summary->failures)
        printf("%zu more failed; 'kernelmill info' gives the reasons.\n", summary->failures);
    if (summary->cases_left)
        printf("The budget left %zu cases unfinished; the same command goes on with them.\n",
               summary->cases_left);
    if (settings.shards)
        printf("The rows are in %s.parts; 'kernelmill merge' folds them into a file.\n", path);
}

static bool label_actively(const char *path, km_label_summary *summary, GError **error) {
    km_evaluate_request request = km_evaluate_defaults(path, &km_terminal);
    g_autoptr(GPtrArray) committee = km_read_candidates(KM_COMMITTEE, error);
    if (!committee)
        return false;
    request.candidates = (const km_candidate *const *)committee->pdata;
    return km_label_actively(&request, &settings, (size_t)active, summary, error);
}

static bool run(char **operands, GError **error) {
    g_autoptr(GArray) ladder = sizes ? km_plan_parse_sizes(sizes, error) : NULL;
    if ((sizes && !ladder) || !read_settings(error))
        return false;
    g_auto(GStrv) kernels = kernel_list ? g_strsplit(kernel_list, ",", -1) : NULL;
    settings.sizes = ladder;
    settings.kernels = (const char *const *)kernels;
    if (km_sharding.slurm)
        return run_on_slurm(operands[0], error);
    km_label_summary summary;
    if (active ? !label_actively(operands[0], &summary, error)
               : !km_label_dataset(operands[0], &settings, &summary, error))
        return false;
    print_summary(operands[0], &summary);
    return as_json || settings.shards || km_print_coverage(operands[0], false, error);
}

const km_command km_label_command = {
    .name = "label",
    .operands = "FILE",
    .summary = "Measure a dataset's cases on this machine's devices",
    .details = "It plans first where needed, and measures only what has no row yet, so an\n"
               "interrupted command is simply run again.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run};
