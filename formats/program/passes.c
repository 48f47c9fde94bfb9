#include "formats/program/passes.h"

#include "formats/c/tokens.h"

#include <string.h>

/* Passes that change meaning (lower-invoke, lower-atomic), instrument, print or read files are left
 * out, and so are the experimental newgvn and attributor: a search for small code seeks out the
 * places where they go wrong. Those in the second list accept parameters. */
/* clang-format off */
#define PLAIN_PASSES \
    "adce", "aggressive-instcombine", "alignment-from-assumptions", "always-inline", \
    "argpromotion", "attributor-light", "bdce", "break-crit-edges", \
    "called-value-propagation", "callsite-splitting", "consthoist", "constmerge", \
    "constraint-elimination", "correlated-propagation", "dce", "deadargelim", \
    "dfa-jump-threading", "div-rem-pairs", "dse", "elim-avail-extern", "flatten-cfg", "float2int", \
    "function-attrs", "globaldce", "globalopt", "gvn-hoist", "gvn-sink", "hotcoldsplit", \
    "indvars", "infer-alignment", "inferattrs", "inline", "instsimplify", "irce", "iroutliner", \
    "jump-threading", "lcssa", "libcalls-shrinkwrap", "load-store-vectorizer", "loop-deletion", \
    "loop-distribute", "loop-flatten", "loop-fusion", "loop-idiom", "loop-instsimplify", \
    "loop-interchange", "loop-load-elim", "loop-reduce", "loop-simplify", "loop-simplifycfg", \
    "loop-sink", "loop-unroll-and-jam", "loop-unroll-full", "loop-vectorize", "loop-versioning", \
    "loop-versioning-licm", "lower-constant-intrinsics", "lower-expect", "lower-switch", \
    "mem2reg", "memcpyopt", "mergefunc", "mergeicmps", "mergereturn", "nary-reassociate", \
    "partial-inliner", "partially-inline-libcalls", "reassociate", "reg2mem", \
    "rpo-function-attrs", "scalarizer", "sccp", "separate-const-offset-from-gep", "sink", \
    "slp-vectorizer", "slsr", "speculative-execution", "strip-dead-prototypes", "tailcallelim", \
    "vector-combine"
#define TUNABLE_PASSES \
    "early-cse", "gvn", "instcombine", "ipsccp", "licm", "loop-rotate", "loop-unroll", \
    "mldst-motion", "simple-loop-unswitch", "simplifycfg", "sroa"
/* clang-format on */

static const char *const slices[KM_SLICE_COUNT + 1] = {"o3-early", "o3-globals", "o3-inline",
                                                       "o3-prune", "o3-loops",   "o3-vectorize",
                                                       "o3-slp",   "o3-unroll"};
static const char *const tunable[] = {TUNABLE_PASSES, NULL};
static const char *const passes[] = {PLAIN_PASSES, TUNABLE_PASSES, NULL};
static const char *const with_parameters[] = {
    PLAIN_PASSES,
    TUNABLE_PASSES,
    "early-cse<memssa>",
    "gvn<no-pre>",
    "gvn<no-pre;no-load-pre>",
    "gvn<split-backedge-load-pre>",
    "indvars@indvars-widen-indvars=0@disable-lftr=1",
    "inline@inline-threshold=-15",
    "inline@inline-threshold=0",
    "inline@inline-threshold=25",
    "inline@inline-threshold=75",
    "inline@inline-threshold=1000",
    "instcombine<max-iterations=4>",
    "ipsccp<no-func-spec>",
    "iroutliner@ir-outlining-no-cost=1",
    "jump-threading@jump-threading-threshold=0",
    "jump-threading@jump-threading-threshold=2",
    "jump-threading@jump-threading-threshold=20",
    "licm<no-allowspeculation>",
    "licm@disable-licm-promotion=1",
    "loop-rotate<no-header-duplication>",
    "loop-rotate@rotation-max-header-size=2",
    "loop-unroll<O3>",
    "loop-unroll<O3>@unroll-count=2",
    "loop-unroll<O3>@unroll-count=4",
    "loop-unroll<O3>@unroll-count=8",
    "loop-unroll<no-partial;no-runtime>",
    "loop-unroll-full@unroll-threshold=12",
    "loop-unroll-full@unroll-threshold=1000",
    "loop-vectorize@force-vector-interleave=1",
    "loop-vectorize@force-vector-interleave=4",
    "loop-vectorize@force-vector-width=4",
    "loop-vectorize@force-vector-width=8",
    "loop-vectorize@force-vector-width=16",
    "mldst-motion<split-footer-bb>",
    "simple-loop-unswitch<nontrivial>",
    "simplifycfg<hoist-common-insts;sink-common-insts>",
    "simplifycfg<no-keep-loops;forward-switch-cond;switch-range-to-icmp;switch-to-lookup>",
    "simplifycfg<no-keep-loops;hoist-common-insts;sink-common-insts;bonus-inst-threshold=8>",
    ("simplifycfg<no-keep-loops>@phi-node-folding-threshold=30"
     "@two-entry-phi-node-folding-threshold=30"),
    "slp-vectorizer@slp-threshold=-4",
    "slp-vectorizer@slp-threshold=-20",
    "slp-vectorizer@slp-threshold=-2@slp-min-reg-size=16@slp-min-tree-size=1",
    "slp-vectorizer@slp-threshold=-8@slp-min-reg-size=16",
    "sroa<preserve-cfg>",
    NULL};

const char *const km_other_steps[] = {"O1", "O2", "O3", "Os", "Oz", "internalize", NULL};

static const char *const grain_names[] = {"slices", "passes", "parameters"};

const km_pass_knob km_pass_knobs[] = {
    {"allow-unroll-and-jam", 0, 1},
    {"disable-lftr", 0, 1},
    {"disable-licm-promotion", 0, 1},
    {"enable-dfa-jump-thread", 0, 1},
    {"enable-epilogue-vectorization", 0, 1},
    {"enable-gvn-hoist", 0, 1},
    {"enable-gvn-sink", 0, 1},
    {"enable-interleaved-mem-accesses", 0, 1},
    {"enable-linkonceodr-ir-outlining", 0, 1},
    {"enable-load-pre", 0, 1},
    {"enable-loop-distribute", 0, 1},
    {"enable-loop-flatten", 0, 1},
    {"enable-loop-header-duplication", 0, 1},
    {"enable-loopinterchange", 0, 1},
    {"enable-noalias-to-md-conversion", 0, 1},
    {"enable-partial-inlining", 0, 1},
    {"enable-pre", 0, 1},
    {"enable-unroll-and-jam", 0, 1},
    {"extra-vectorizer-passes", 0, 1},
    {"force-ordered-reductions", 0, 1},
    {"force-specialization", 0, 1},
    {"force-target-max-vector-interleave", 1, 16},
    {"force-vector-interleave", 1, 16},
    {"force-vector-width", 1, 64},
    {"funcspec-for-literal-constant", 0, 1},
    {"funcspec-min-function-size", 0, 10000},
    {"indvars-widen-indvars", 0, 1},
    {"inline-threshold", -10000, 100000},
    {"instcombine-code-sinking", 0, 1},
    {"ir-outlining-no-cost", 0, 1},
    {"jump-threading-threshold", 0, 1000},
    {"loop-interchange-threshold", -1000, 1000},
    {"phi-node-folding-threshold", 0, 1000},
    {"rotation-max-header-size", 0, 1000},
    {"runtime-memory-check-threshold", 0, 1000},
    {"simplifycfg-merge-cond-stores-aggressively", 0, 1},
    {"slp-min-reg-size", 8, 512},
    {"slp-min-tree-size", 0, 100},
    {"slp-threshold", -10000, 10000},
    {"two-entry-phi-node-folding-threshold", 0, 1000},
    {"unroll-and-jam-count", 1, 64},
    {"unroll-count", 1, 64},
    {"unroll-max-count", 1, 1024},
    {"unroll-partial-threshold", 0, 100000},
    {"unroll-runtime", 0, 1},
    {"unroll-runtime-multi-exit", 0, 1},
    {"unroll-threshold", 0, 100000},
    {"unswitch-threshold", 0, 10000},
    {"vectorize-loops", 0, 1},
    {"vectorizer-maximize-bandwidth", 0, 1},
    {0},
};

bool km_grain_parse(const char *name, km_grain *grain, GError **error) {
    for (*grain = 0; *grain < KM_GRAIN_COUNT; ++*grain)
        if (g_ascii_strcasecmp(name, grain_names[*grain]) == 0)
            return true;
    return km_fail_usage(error, "there is no grain '%s'; there are slices, passes, parameters",
                         name);
}

const char *const *km_grain_actions(km_grain grain) {
    return (const char *const *[]){slices, passes, with_parameters}[grain];
}

void km_step_free(km_step *step) {
    if (!step)
        return;
    g_free(step->pipeline);
    g_ptr_array_unref(step->options);
    g_free(step);
}

static char *spell_pass(const char *name, const char *parameters) {
    /* Alone, instcombine aborts where one round does not reach a fixed point. */
    if (strcmp(name, "instcombine") == 0)
        return g_strdup_printf("instcombine<no-verify-fixpoint;%s>", parameters);
    if (strcmp(name, "elim-avail-extern") == 0)
        return g_strdup(KM_DROP_EXTERNAL_BODIES);
    g_autofree char *pass =
        *parameters ? g_strdup_printf("%s<%s>", name, parameters) : g_strdup(name);
    /* These lean on what O3 has computed of globals by the time it runs them. */
    if (km_word_in(name, "dse gvn loop-vectorize slp-vectorizer"))
        return g_strdup_printf("require<globals-aa>,function(%s)", pass);
    if (strcmp(name, "licm") == 0)
        return g_strdup_printf("require<globals-aa>,function(loop-mssa(%s))", pass);
    return g_steal_pointer(&pass);
}

static bool parse_name(km_step *step, const char *name, const char *parameters, GError **error) {
    for (int i = 0; i < KM_SLICE_COUNT; i++)
        if (strcmp(name, slices[i]) == 0)
            step->slice = i;
    step->needs_main = strcmp(name, "internalize") == 0;
    if (step->needs_main)
        step->pipeline = g_strdup("internalize<preserve-gv=main>");
    else if (g_strv_contains(km_other_steps, name))
        step->pipeline = g_strdup_printf("default<%s>", name);
    else if (g_strv_contains(passes, name))
        step->pipeline = spell_pass(name, parameters);
    else if (step->slice < 0)
        return km_fail_usage(error, "there is no step '%.80s'; 'kernelmill passes' lists them",
                             name);
    /* No target that runs programs here asks for it, so the pass would do nothing. */
    if (strcmp(name, "loop-unroll-and-jam") == 0)
        g_ptr_array_add(step->options, g_strdup("-allow-unroll-and-jam=1"));
    return !*parameters || g_strv_contains(tunable, name) ||
           km_fail_usage(error, "%s takes no parameters", name);
}

static bool parse_knob(km_step *step, const char *setting, GError **error) {
    size_t length = strcspn(setting, "=");
    g_autofree char *name = g_strndup(setting, length);
    const km_pass_knob *knob = km_pass_knobs;
    while (knob->name && strcmp(knob->name, name) != 0)
        knob++;
    if (!knob->name)
        return km_fail_usage(error, "there is no knob '%.80s'; 'kernelmill passes' lists them",
                             name);
    gint64 value;
    if (!setting[length] ||
        !g_ascii_string_to_signed(setting + length + 1, 10, knob->least, knob->most, &value, NULL))
        return km_fail_usage(error, "%s takes a number from %d to %d", name, knob->least,
                             knob->most);
    g_ptr_array_add(step->options, g_strdup_printf("-%s=%d", name, (int)value));
    /* LLVM takes a forced width as leave to reorder floating-point sums. */
    if (strcmp(name, "force-vector-width") == 0)
        g_ptr_array_add(step->options, g_strdup("-hints-allow-reordering=0"));
    return true;
}

/* Cuts NAME<PARAMETERS> in two, and returns the parameters. */
static const char *cut_parameters(char *head, GError **error) {
    char *open = strchr(head, '<');
    if (!open)
        return "";
    *open++ = '\0';
    char *close = open + strspn(open, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ";=-");
    if (strcmp(close, ">") != 0) {
        km_fail_usage(error, "the parameters of %.80s should be as in gvn<no-pre;memdep>", head);
        return NULL;
    }
    *close = '\0';
    return open;
}

km_step *km_step_parse(const char *text, GError **error) {
    g_autoptr(km_step) step = g_new(km_step, 1);
    *step = (km_step){.slice = -1, .options = g_ptr_array_new_with_free_func(g_free)};
    g_auto(GStrv) parts = g_strsplit(*text ? text : "@", "@", -1);
    const char *parameters = cut_parameters(parts[0], error);
    if (!parameters || !parse_name(step, parts[0], parameters, error))
        return NULL;
    for (char **setting = parts + 1; *setting; setting++)
        if (!parse_knob(step, *setting, error))
            return NULL;
    return g_steal_pointer(&step);
}

GStrv km_passes_split(const char *sequence, GError **error) {
    g_auto(GStrv) words = g_strsplit_set(sequence, " \t\r\n", -1);
    g_autoptr(GStrvBuilder) steps = g_strv_builder_new();
    size_t count = 0;
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        g_autoptr(km_step) step = km_step_parse(*word, error);
        if (!step)
            return NULL;
        if (++count > KM_MOST_STEPS) {
            km_fail_usage(error, "a sequence may have at most %d steps", KM_MOST_STEPS);
            return NULL;
        }
        g_strv_builder_add(steps, *word);
    }
    return g_strv_builder_end(steps);
}
