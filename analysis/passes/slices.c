#include "analysis/passes/slices.h"

#include <string.h>

/* The pass that starts each slice after the first. */
static const char *const landmarks[KM_SLICE_COUNT - 1] = {
    "ipsccp",         "require<globals-aa>", "deadargelim", "recompute-globalsaa",
    "inject-tli-map", "slp-vectorizer",      "loop-unroll<"};

enum { INLINING = 2, PRUNING, LOOPS };

/* The comma or closing bracket after the pass that starts here, or the end of the text. */
static const char *pass_end(const char *at) {
    for (int depth = 0; *at && (depth || !strchr(",)", *at)); at++)
        depth += (*at == '(') - (*at == ')');
    return at;
}

static char *printed_pipeline(GError **error) {
    const char *command[] = {KM_CLANG,    "-O3", "-mllvm",    "-print-pipeline-passes",
                             "-xc",       "-c",  "/dev/null", "-o",
                             "/dev/null", NULL};
    char *text = NULL;
    if (!g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &text,
                      NULL, NULL, error))
        return NULL;
    return g_strstrip(text);
}

/* The printed form loses some settings of the passes that run between inlinings, such as the level
 * of full unrolling. LLVM has a name for that whole stretch. */
static void name_simplification(GString *slice) {
    const char *group = strstr(slice->str, "no-rerun>(");
    if (!group)
        return;
    const char *first = strchr(group, '(') + 1, *close = pass_end(group) - 1;
    gssize at = first - slice->str;
    g_string_insert(g_string_erase(slice, at, close - first), at, "function-simplification<O3>");
}

typedef struct {
    GString *slices[KM_SLICE_COUNT];
    size_t current;
} cutter;

/* `group` opens the list of function passes that is being cut, or is NULL at the top. */
static void cut(cutter *state, const char *list, const char *group) {
    for (const char *at = list, *end; at; at = *end == ',' ? end + 1 : NULL) {
        end = pass_end(at);
        g_autofree char *pass = g_strndup(at, (gsize)(end - at));
        GString *slice = state->slices[state->current];
        if (state->current + 1 < KM_SLICE_COUNT &&
            g_str_has_prefix(pass, landmarks[state->current])) {
            g_string_append(slice, group ? ")" : "");
            slice = state->slices[++state->current];
            /* What the passes before would have left in LLVM's caches. */
            if (group)
                g_string_printf(slice, "require<globals-aa>,require<profile-summary>,%s", group);
        }
        if (slice->len && slice->str[slice->len - 1] != '(')
            g_string_append_c(slice, ',');
        if (!group && state->current == LOOPS && strstr(pass, landmarks[LOOPS])) {
            g_autofree char *opening = g_strndup(pass, strcspn(pass, "(") + 1);
            g_string_append(slice, opening);
            cut(state, pass + strlen(opening), opening);
            g_string_append_c(state->slices[state->current], ')');
        } else {
            g_string_append(slice, pass);
        }
    }
}

static bool find_slices(char **found, GError **error) {
    g_autofree char *pipeline = printed_pipeline(error);
    if (!pipeline)
        return false;
    cutter state = {0};
    for (size_t i = 0; i < KM_SLICE_COUNT; i++)
        state.slices[i] = g_string_new(NULL);
    cut(&state, pipeline, NULL);
    name_simplification(state.slices[INLINING]);
    g_string_replace(state.slices[PRUNING], "elim-avail-extern", KM_DROP_EXTERNAL_BODIES, 1);
    /* Alone, it would compute nothing. */
    g_string_replace(state.slices[LOOPS], "recompute-globalsaa",
                     "require<globals-aa>,require<profile-summary>", 1);
    bool whole = state.current == KM_SLICE_COUNT - 1;
    for (size_t i = 0; i < KM_SLICE_COUNT; i++)
        found[i] = g_string_free(state.slices[i], !whole);
    return whole || km_fail(error, "cannot slice this Clang's O3, where %s is not in its place",
                            landmarks[state.current]);
}

bool km_slice_resolve(km_step *step, GError **error) {
    static char *slices[KM_SLICE_COUNT];
    if (!slices[0] && !find_slices(slices, error))
        return false;
    step->pipeline = g_strdup(slices[step->slice]);
    /* The inliner's settings at O3, which are not printed either. */
    if (step->slice == INLINING) {
        g_ptr_array_add(step->options, g_strdup("-inlinedefault-threshold=250"));
        g_ptr_array_add(step->options, g_strdup("-locally-hot-callsite-threshold=525"));
    }
    return true;
}
