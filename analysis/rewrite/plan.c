#include "analysis/rewrite/plan.h"

#include "formats/c/tokens.h"

/* A device is further away than a thread. */
enum { OFFLOAD_CAUTION = 100 };
enum { FEW_TURNS = 8 };

static bool has_directive_line(const km_c_span *span) {
    g_autofree char *text = g_strndup(span->file->text + span->begin, span->end - span->begin);
    g_autoptr(km_tokens) tokens = km_tokenize(text, 1);
    for (size_t i = 0; i < tokens->count; i++)
        if (km_token_is_directive(&tokens->at[i]) && !km_token_is(&tokens->at[i + 1], "pragma"))
            return true;
    return false;
}

const char *km_copying_fault(const km_c_node *loop) {
    g_autoptr(GPtrArray) declarations = km_c_find(loop, KM_C_DECLARE);
    for (unsigned i = 0; i < declarations->len; i++)
        if (((const km_c_node *)declarations->pdata[i])->symbol->is_static)
            return "it declares a static variable";
    if (loop->span.ends_in_macro)
        return "it ends inside a macro";
    return has_directive_line(&loop->span) ? "it has preprocessor lines" : NULL;
}

/* Translation takes over a plain directive. */
static bool is_taken_over(const km_file_plan *file, const km_c_pragma *pragma) {
    return file->options.to_opencl && !g_strcmp0(pragma->directive, "parallel for");
}

const char *km_text_fault(const km_file_plan *file, const km_c_node *loop) {
    for (const km_c_node *node = loop; node->parent; node = node->parent)
        for (size_t i = 0; i < node->pragma_count; i++) {
            const km_c_pragma *pragma = node->pragmas[i];
            if (pragma->directive && !(node == loop && is_taken_over(file, pragma)))
                return node == loop ? "it has an OpenMP directive already"
                                    : "it lies under an OpenMP directive";
            if (node == loop && !pragma->directive && !km_word_in(pragma->text, "scop endscop"))
                return "it has another pragma, which a directive would displace";
        }
    return loop->span.begins_in_macro ? "it comes from a macro" : NULL;
}

char *km_obstacle_to(const km_file_plan *file, const km_loop_plan *plan) {
    km_verdict *verdict = plan->verdict;
    const char *fault = km_text_fault(file, plan->loop);
    if (fault || !plan->is_safe)
        return g_strdup(fault ? fault : verdict ? verdict->survey.refusal : "it is not a for loop");
    if (file->options.exact && verdict->reorders_reals)
        return g_strdup("its reduction would round differently");
    if (verdict->reorders_array && !file->options.every_safe_loop)
        return g_strdup("it would change the rounding of a whole array, which only --all allows");
    if (file->unguarded && verdict->guards->len)
        return g_strdup("it needs a test at run time");
    fault = verdict->needs_original ? km_copying_fault(plan->loop) : NULL;
    return fault ? g_strconcat("it needs a serial copy beside it, and ", fault, NULL) : NULL;
}

static char *reason_against(const km_file_plan *file, km_loop_plan *plan) {
    if (plan->within && plan->is_safe && !km_text_fault(file, plan->loop))
        return g_strdup_printf("it runs inside the parallel loop at line %u",
                               plan->within->loop->span.line);
    char *obstacle = km_obstacle_to(file, plan);
    if (obstacle)
        return obstacle;
    if (!plan->worth.pays && !file->options.every_safe_loop && !km_c_directive(plan->loop, "for"))
        return g_strdup_printf("too little work: %s %.2g microseconds a run",
                               plan->worth.is_guess ? "likely under" : "about",
                               plan->worth.time_ns / 1e3);
    return NULL;
}

static bool judge_loop(const km_c_node *node, void *data) {
    km_file_plan *file = data;
    if (!km_c_is_loop(node) || node->span.file != file->tree->unit->span.file)
        return true;
    km_loop_plan *plan = g_new0(km_loop_plan, 1);
    plan->loop = node;
    g_ptr_array_add(file->loops, plan);
    bool is_hidden = false; /* in a lambda, say, whose variables are not the function's */
    for (const km_c_node *outer = node; outer; outer = outer->parent)
        is_hidden |= file->tree->is_cplusplus && outer->kind == KM_C_OPAQUE;
    if (node->kind == KM_C_FOR && km_c_function_of(node) && !is_hidden)
        plan->verdict = km_judge(file->usage, &file->solver, node, file->options.distinct_pointers);
    plan->is_safe = plan->verdict && !plan->verdict->survey.refusal;
    if (plan->is_safe)
        plan->worth = km_weigh(plan->verdict, file->options.to_opencl ? OFFLOAD_CAUTION : 1);
    if (file->options.every_safe_loop)
        plan->worth.condition = NULL;
    return true;
}

/* A few turns would leave most threads idle. A device takes such loops together. */
static bool yields_to(const km_file_plan *file, const km_loop_plan *plan, km_loop_plan *inner) {
    if (!inner || inner->loop != km_c_only_inner_loop(plan->loop) ||
        plan->worth.turns >= FEW_TURNS || file->options.every_safe_loop || file->options.to_opencl)
        return false;
    g_autofree char *reason = reason_against(file, inner);
    return !reason && inner->worth.turns > plan->worth.turns;
}

static void choose_loops(km_file_plan *file) {
    const km_loop_plan *chosen = NULL;
    for (unsigned i = 0; i < file->loops->len; i++) {
        km_loop_plan *plan = file->loops->pdata[i];
        plan->within = chosen && km_c_contains(chosen->loop, plan->loop) ? chosen : NULL;
        plan->reason = reason_against(file, plan);
        if (!plan->reason &&
            yields_to(file, plan, i + 1 < file->loops->len ? file->loops->pdata[i + 1] : NULL))
            plan->reason = g_strdup("it has few turns, and the loop inside has more");
        plan->is_chosen = !plan->reason;
        chosen = plan->is_chosen ? plan : chosen;
    }
}

static void note_callees(GHashTable *callers, const km_c_node *node, const km_loop_plan *caller) {
    g_autoptr(GPtrArray) calls = km_c_find(node, KM_C_CALL);
    for (unsigned i = 0; i < calls->len; i++) {
        const km_c_symbol *function = ((const km_c_node *)calls->pdata[i])->symbol;
        if (function && function->value && !g_hash_table_contains(callers, function)) {
            g_hash_table_insert(callers, (void *)function, (void *)caller);
            note_callees(callers, function->value, caller);
        }
    }
}

/* A region inside another gets one thread, and costs time. */
static void leave_callees_serial(km_file_plan *file) {
    g_autoptr(GHashTable) callers = g_hash_table_new(NULL, NULL);
    for (unsigned i = file->loops->len; i-- > 0;) {
        const km_loop_plan *plan = file->loops->pdata[i];
        if (plan->is_chosen)
            note_callees(callers, plan->loop->children[KM_C_FOR_BODY], plan);
    }
    for (unsigned i = 0; i < file->loops->len; i++) {
        km_loop_plan *plan = file->loops->pdata[i];
        const km_loop_plan *caller = g_hash_table_lookup(callers, km_c_function_of(plan->loop));
        if (caller && plan->is_chosen) {
            plan->is_chosen = false;
            plan->within = caller;
            plan->reason = reason_against(file, plan);
        }
    }
}

static void free_plan(void *item) {
    km_loop_plan *plan = item;
    km_verdict_free(plan->verdict);
    g_free(plan->reason);
    g_free(plan->launch);
    g_free(plan);
}

void km_plan_file(km_file_plan *plan) {
    plan->usage = plan->usage ? plan->usage : km_usage_new(plan->tree);
    plan->loops = g_ptr_array_new_with_free_func(free_plan);
    km_solver_init(&plan->solver);
    km_c_walk(plan->tree->unit, judge_loop, plan);
    choose_loops(plan);
    leave_callees_serial(plan);
}

void km_file_plan_clear(km_file_plan *plan) {
    g_ptr_array_unref(plan->loops);
    km_solver_clear(&plan->solver);
    km_usage_free(plan->usage);
}
