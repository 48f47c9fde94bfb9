/* How an OpenMP loop's iterations should be dealt out: each schedule at its best team of two or
 * more.
 */
#include "eval/question.h"
#include "formats/launch/team.h"

#include <string.h>

static bool offers(const km_option *option) {
    return option->choice->threads > 1 && !*option->variant;
}

static char *label(const km_option *option) {
    return km_settings_schedule(option->choice->settings);
}

static int compare(const km_option *a, const km_option *b) {
    return strcmp(a->choice->settings, b->choice->settings);
}

const km_axis km_schedule_axis = {
    .name = "schedule", .one_device = true, .compare = compare, .label = label, .offers = offers};
