#include "analysis/load.h"
#include "analysis/rewrite/plan.h"

/* The code is read as a compiler with OpenMP will read it. */
static km_c_tree *lower_for_openmp(const km_c_source *source, GError **error) {
    g_autoptr(GPtrArray) options = g_ptr_array_new();
    g_ptr_array_add(options, KM_DEFINE_OPENMP);
    for (const char *const *option = source->options; option && *option; option++)
        g_ptr_array_add(options, (char *)*option);
    g_ptr_array_add(options, NULL);
    km_c_source with_openmp = *source;
    with_openmp.options = (const char *const *)options->pdata;
    return km_c_lower(&with_openmp, error);
}

static json_t *describe_work(const km_worth *worth) {
#define NAME(value, name) name,
    static const char *const names[] = {KM_WORK_KINDS(NAME)};
    json_t *work = json_object();
    for (size_t kind = 0; kind < KM_WORK_COUNT; kind++)
        json_object_set_new(work, names[kind], km_json_real(worth->work[kind]));
    return work;
}

static json_t *describe(const km_file_plan *file, const km_loop_plan *plan) {
    const km_c_symbol *function = km_c_function_of(plan->loop);
    json_t *loop = json_pack("{si si so sb sb ss}", "line", (int)plan->loop->span.line, "column",
                             (int)plan->loop->span.column, "function",
                             km_json_string(function ? function->name : ""), "safe", plan->is_safe,
                             "parallel", plan->is_chosen, "target",
                             plan->launch      ? "opencl"
                             : plan->is_chosen ? "openmp"
                                               : "serial");
    json_object_set_new(loop, "reason", plan->reason ? km_json_string(plan->reason) : json_null());
    if (plan->within)
        json_object_set_new(loop, "within", json_integer(plan->within->loop->span.line));
    bool decided = plan->is_safe || (plan->verdict && plan->verdict->survey.is_ordered);
    g_autofree char *code =
        file->options.with_code && decided ? km_loop_alone(file->usage, plan->loop) : NULL;
    if (code)
        json_object_set_new(loop, "code", km_json_string(code));
    if (!plan->is_safe)
        return loop;
    g_autofree char *directive = km_directive_for(plan);
    json_t *guards = json_array();
    for (unsigned i = 0; i < plan->verdict->guards->len; i++)
        json_array_append_new(guards, km_json_string(plan->verdict->guards->pdata[i]));
    const km_worth *worth = &plan->worth;
    json_object_update_new(
        loop, json_pack("{so so sb sb so so sb so}", "directive", km_json_string(directive),
                        "guards", guards, "reorders_reals", plan->verdict->reorders_reals,
                        "profitable", worth->pays, "profitable_if",
                        worth->condition ? km_json_string(worth->condition) : json_null(),
                        "estimate_s", km_json_real(worth->time_ns / 1e9), "sizes_known",
                        !worth->is_guess, "work", describe_work(worth)));
    return loop;
}

static void write_loops(km_edits *edits, km_file_plan *plan) {
    const km_c_file *file = plan->tree->unit->span.file;
    bool tests_overlap = false;
    for (unsigned i = 0; i < plan->loops->len; i++) {
        const km_loop_plan *loop = plan->loops->pdata[i];
        tests_overlap |= loop->is_chosen && loop->verdict->tests_overlap;
    }
    if (tests_overlap && !strstr(file->text, "#define KM_APART("))
        km_edits_insert_lines(edits, km_first_code(file), km_overlap_macro);
    g_autofree char *ending = plan->options.to_opencl ? km_plan_offloading(plan) : NULL;
    if (ending)
        km_edits_insert_lines(edits, km_first_code(file), km_runtime_declarations);
    for (unsigned i = 0; i < plan->loops->len; i++) {
        const km_loop_plan *loop = plan->loops->pdata[i];
        const km_c_span *span = &loop->loop->span;
        const km_c_pragma *directive = km_c_directive(loop->loop, "for");
        if (loop->launch) {
            km_edits_insert_lines(edits, directive ? directive->span.begin : span->begin,
                                  loop->launch);
            /* An else after the loop must keep its own if. */
            bool in_block = loop->loop->parent->kind == KM_C_BLOCK;
            km_edits_append_lines(edits, span->end, span->begin, in_block ? "}" : "} else {\n}");
        } else if (loop->is_chosen && !directive) {
            km_write_openmp(edits, loop);
        }
    }
    if (ending)
        km_edits_replace(edits, file->size, file->size, ending);
}

static GString *parallelize(const km_c_source *source, const km_parallel_options *options,
                            json_t *loops, GError **error) {
    g_autoptr(km_c_tree) tree = lower_for_openmp(source, error);
    if (!tree)
        return NULL;
    g_auto(km_file_plan) plan = {.tree = tree, .options = *options};
    km_plan_file(&plan);
    const km_c_file *file = tree->unit->span.file;
    g_autoptr(km_edits) edits = km_edits_new(file->text, file->size);
    write_loops(edits, &plan);
    for (unsigned i = 0; i < plan.loops->len; i++)
        json_array_append_new(loops, describe(&plan, plan.loops->pdata[i]));
    return options->as_diff ? km_edits_diff(edits, source->path) : km_edits_apply(edits);
}

static char *for_harvest(const km_c_source *source, GError **error) {
    g_autoptr(km_c_tree) tree = km_c_lower(source, error);
    if (!tree)
        return NULL;
    g_auto(km_file_plan) plan = {.tree = tree,
                                 .options = {.every_safe_loop = true, .distinct_pointers = true},
                                 .unguarded = true};
    km_plan_file(&plan);
    const km_c_file *file = tree->unit->span.file;
    g_autoptr(km_edits) edits = km_edits_new(file->text, file->size);
    for (unsigned i = 0; i < plan.loops->len; i++) {
        const km_loop_plan *loop = plan.loops->pdata[i];
        g_autofree char *directive = loop->is_chosen ? km_directive_for(loop) : NULL;
        g_autofree char *text = directive ? g_strdup_printf("_Pragma(\"%s\") ", directive) : NULL;
        if (text)
            km_edits_replace(edits, loop->loop->span.begin, loop->loop->span.begin, text);
    }
    return g_string_free(km_edits_apply(edits), false);
}

KM_ANALYSIS_TABLE const km_parallelizer_table km_parallelizer = {parallelize, for_harvest};
