#include "formats/merge.h"
#include "cli/command.h"

static char *output;
static gboolean slim;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The dataset to create or add to", "FILE"},
    {"slim", 0, 0, G_OPTION_ARG_NONE, &slim,
     "Leave out raw samples and cached representations; the output must be new", NULL},
    G_OPTION_ENTRY_NULL};

static bool run(char **operands, GError **error) {
    return km_merge((const char *const *)operands, output, slim, error);
}

const km_command km_merge_command = {
    .name = "merge",
    .operands = "FILE... -o FILE",
    .summary = "Join datasets into one",
    .details = "An input is a dataset with its unfolded parts, or a single part. Rows that several "
               "have are\nkept once. No input is changed, unless it is also the output.",
    .options = options,
    .least_operands = 1,
    .most_operands = G_MAXUINT,
    .run = run};
