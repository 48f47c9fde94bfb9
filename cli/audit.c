#include "api/board/audit.h"
#include "base/named.h"
#include "cli/board.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "reports/standings.h"

static char *format;
static gboolean as_json;

static const GOptionEntry options[] = {
    KM_SPLIT_OPTIONS("Audit one split (default: suite, program, kernel, random and published)"),
    {"benchmark", 0, 0, G_OPTION_ARG_STRING, &km_board_given.benchmark, "Audit a benchmark's folds",
     "BENCHMARK"},
    KM_QUESTION_OPTIONS,
    {"seed", 0, 0, G_OPTION_ARG_STRING, &km_given.seed, "Seeds the split (default: 204)", "N"},
    {"format", 0, 0, G_OPTION_ARG_STRING, &format, "How to print the tables (default: text)",
     "STYLE"},
    KM_BOARD_OPTION,
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print an object for each platform and split",
     NULL},
    G_OPTION_ENTRY_NULL,
};

static json_t *audit_benchmark(km_evaluate_request request, GError **error) {
    g_autoptr(km_board) board = NULL;
    const km_benchmark *benchmark = km_read_benchmark(&board, error);
    g_autoptr(km_arena) arena = benchmark ? km_arena_open(benchmark, request.path, error) : NULL;
    if (!arena)
        return NULL;
    km_arena_ask(arena, &request);
    return km_audit(&request, error);
}

static bool run(char **operands, GError **error) {
    const km_medium *medium = format ? km_named_find(km_media, "format", format, error) : *km_media;
    km_evaluate_request request = km_evaluate_defaults(operands[0], &km_terminal);
    g_auto(km_split_method) own = {0};
    request.split = NULL;
    g_autoptr(json_t) audits = NULL;
    if (medium && km_read_request(&request, error) && km_read_split(&request, &own, error))
        audits =
            km_board_given.benchmark ? audit_benchmark(request, error) : km_audit(&request, error);
    if (audits && as_json)
        km_print_json(json_incref(audits));
    else if (audits)
        km_print_table(km_audit_table(audits), medium);
    return audits;
}

const km_command km_audit_command = {
    .name = "audit",
    .operands = "FILE",
    .summary = "Show what a split leaks, and what a model that reads no code scores on it",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
