#include "api/report.h"
#include "base/named.h"
#include "cli/board.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "reports/standings.h"

static char *format;
static gboolean as_json, by_suite;

static const GOptionEntry options[] = {
    {"benchmark", 0, 0, G_OPTION_ARG_STRING, &km_board_given.benchmark, "Show only this one",
     "BENCHMARK"},
    {"suites", 0, 0, G_OPTION_ARG_NONE, &by_suite, "Add a table of the scores in each suite", NULL},
    {"format", 0, 0, G_OPTION_ARG_STRING, &format, "How to print the tables (default: text)",
     "STYLE"},
    KM_BOARD_OPTION,
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print an object for each benchmark", NULL},
    G_OPTION_ENTRY_NULL,
};

static void print_boards(json_t *boards, const km_medium *medium) {
    if (as_json) {
        km_print_json(json_incref(boards));
    } else if (medium == &km_html_medium) {
        km_report_boards(boards, stdout);
    } else if (medium == &km_csv_medium) {
        km_print_table(km_standings_sheet(boards), medium);
    } else {
        for (size_t i = 0; i < json_array_size(boards); i++) {
            const json_t *standings = json_array_get(boards, i);
            printf("%s", i ? "\n" : "");
            km_print_table(km_standings_table(standings, true), medium);
            if (!by_suite)
                continue;
            putchar('\n');
            km_print_table(km_suites_table(standings, km_json_get_text(standings, "ranked_by")),
                           medium);
        }
    }
}

static bool run(char **operands, GError **error) {
    const km_medium *medium = format ? km_named_find(km_media, "format", format, error) : *km_media;
    g_autoptr(km_board) board = medium ? km_board_open(km_board_given.folder, error) : NULL;
    g_autoptr(GString) faults = g_string_new(NULL);
    km_board_query query = {operands, km_board_given.benchmark, &km_terminal};
    g_autoptr(json_t) boards = board ? km_board_survey(board, &query, faults, error) : NULL;
    if (!boards)
        return false;
    if (!json_array_size(boards))
        return km_fail(error, "no benchmark %s; 'kernelmill benchmark' lists and defines them",
                       *operands ? "has the hash of that data" : "has its dataset here");
    print_boards(boards, medium);
    (void)fflush(stdout);
    return !faults->len || km_fail(error, "%s", faults->str);
}

const km_command km_leaderboard_command = {
    .name = "leaderboard",
    .operands = "[FILE...]",
    .summary = "Re-score and rank the entries of each benchmark",
    .details =
        "It takes the benchmarks whose data a FILE holds, or else those released with their\n"
        "dataset. An entry that does not check out is named, and makes the command fail.",
    .options = options,
    .most_operands = G_MAXUINT,
    .run = run,
};
