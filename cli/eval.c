#include "api/evaluate.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "reports/scores.h"

#include <stdio.h>
#include <string.h>

static char **model_lists, *task, *objective, *split, *platform, *device;
static char *work_group, *launches, *seed, *deadline;
static gboolean as_json;

static const GOptionEntry options[] = {
    {"model", 'm', 0, G_OPTION_ARG_STRING_ARRAY, &model_lists,
     "static, blind, grewe, boosted (default: all)", "M[,M..]"},
    {"task", 0, 0, G_OPTION_ARG_STRING, &task, "device (default), work-group", "T"},
    {"objective", 0, 0, G_OPTION_ARG_STRING, &objective,
     "time (default), kernel-time, energy, edp, peak-power, memory", "O"},
    {"split", 0, 0, G_OPTION_ARG_STRING, &split,
     "program (default), suite, kernel, random, published", "S"},
    {"platform", 0, 0, G_OPTION_ARG_STRING, &platform, "Score one platform (default: each)", "P"},
    {"device", 0, 0, G_OPTION_ARG_STRING, &device,
     "The work-group task's device (default: the largest)", "NAME"},
    {"work-group", 0, 0, G_OPTION_ARG_STRING, &work_group,
     "Compare devices at N work-items a group, not each at its best", "N"},
    {"deadline", 0, 0, G_OPTION_ARG_STRING, &deadline, "Seek the least energy within this time",
     "SECONDS"},
    {"launches", 0, 0, G_OPTION_ARG_STRING, &launches, "Spread the transfers over N launches", "N"},
    {"seed", 0, 0, G_OPTION_ARG_STRING, &seed, "Seeds the split and the models (default: 204)",
     "N"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print an object for each platform and model",
     NULL},
    G_OPTION_ENTRY_NULL,
};

/* Finds an entry in a NULL-terminated array of pointers to structs that begin with their name. */
static const void *find_named(const void *table, const char *kind, const char *name,
                              GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const void *const *entry = table; *entry; entry++) {
        const char *own = *(const char *const *)*entry;
        if (g_ascii_strcasecmp(own, name) == 0)
            return *entry;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", own);
    }
    km_fail_usage(error, "there is no %s '%s'; choose from %s", kind, name, names->str);
    return NULL;
}

static bool read_models(GPtrArray *models, GError **error) {
    g_autofree char *all = g_strjoinv(",", model_lists);
    g_auto(GStrv) names = g_strsplit(all, ",", -1);
    for (char **name = names; *name; name++) {
        const void *model = find_named(km_models, "model", g_strstrip(*name), error);
        if (!model)
            return false;
        if (!g_ptr_array_find(models, model, NULL))
            g_ptr_array_add(models, (void *)model);
    }
    g_ptr_array_add(models, NULL);
    return *names || km_fail_usage(error, "--model names no model");
}

/* Leaves the value alone if the option was not given. */
static bool read_count(const char *option, const char *text, int64_t *value, GError **error) {
    return !text || g_ascii_string_to_signed(text, 10, 0, G_MAXUINT32, value, NULL) ||
           km_fail_usage(error, "%s takes a whole number from 0 to %u, not '%s'", option,
                         G_MAXUINT32, text);
}

static bool read_question(km_question *question, GError **error) {
    if (deadline) {
        char *end;
        question->deadline_s = g_ascii_strtod(deadline, &end);
        if (*end || !isfinite(question->deadline_s))
            return km_fail_usage(error, "--deadline takes a number of seconds, not '%s'", deadline);
    }
    question->device = device;
    if (task)
        question->axis = find_named(km_axes, "task", task, error);
    if (question->axis && (objective || deadline))
        question->objective =
            find_named(km_objectives, "objective", objective ? objective : "energy", error);
    return question->axis && question->objective &&
           read_count("--work-group", work_group, &question->work_group, error) &&
           read_count("--launches", launches, &question->launches, error);
}

static void print_row(char *const *cells) {
    enum { NAME_WIDTH = 16, WIDTH = 10 };
    printf("  %-*s", NAME_WIDTH, cells[0]);
    for (size_t c = 1; c < KM_SCORE_COLUMNS; c++)
        printf(" %*s", WIDTH, cells[c]);
    putchar('\n');
}

static void print_table(const km_score_table *table) {
    km_print_safely("%s: %s\n\n", table->platform, table->title);
    print_row((char *const *)km_score_headings);
    for (guint i = 0; i < table->rows->len; i++)
        print_row(g_array_index(table->rows, km_score_row, i).cells);
    km_print_safely("\n%s", table->notes);
}

static bool run(char **operands, GError **error) {
    km_evaluate_request request = km_evaluate_defaults(operands[0], &km_terminal);
    g_autoptr(GPtrArray) models = g_ptr_array_new();
    int64_t seed_value = request.seed;
    if (!read_question(&request.question, error) || (model_lists && !read_models(models, error)) ||
        !read_count("--seed", seed, &seed_value, error))
        return false;
    if (split)
        request.split = find_named(km_split_methods, "split", split, error);
    if (model_lists)
        request.models = (const km_model *const *)models->pdata;
    request.platform = platform;
    request.seed = (uint32_t)seed_value;
    g_autoptr(json_t) results = request.split ? km_evaluate_dataset(&request, error) : NULL;
    if (!results)
        return false;
    if (as_json) {
        km_print_json(g_steal_pointer(&results));
        return true;
    }
    g_autoptr(GPtrArray) tables = km_score_tables(results);
    for (guint i = 0; i < tables->len; i++) {
        printf("%s", i ? "\n" : "");
        print_table(tables->pdata[i]);
    }
    return true;
}

const km_command km_eval_command = {
    .name = "eval",
    .operands = "FILE",
    .summary = "Cross-validate models, beside the best fixed choice and a code-blind control",
    .details = "Platforms are never mixed. The results are kept in FILE if it can be written.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
