#include "analysis/loops/verdict.h"

#include "formats/c/print.h"

enum { MOST_SURVEYS = 8 };

void km_add_guard(km_verdict *verdict, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(verdict->guards, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void share(km_verdict *verdict, km_sharing_kind kind, const km_scalar_use *use) {
    km_sharing sharing = {.kind = kind,
                          .variable = use->variable,
                          .operation = use->reduction,
                          .step = use->induction};
    g_array_append_val(verdict->sharing, sharing);
}

/* With no turn, OpenMP does not give the counter its first value. */
static bool judge_counter(km_verdict *verdict, const km_scalar_use *use) {
    km_survey *survey = &verdict->survey;
    if (!km_is_live_after(survey->usage, use->variable, survey->loop))
        return true;
    unsigned needs = survey->needs->len;
    if (!km_need(survey, km_spare_turns(survey), NULL, survey->needs))
        return km_refuse_loop(survey, "%s is used after it, and it may have no turn",
                              use->variable->name);
    verdict->needs_original |= survey->needs->len > needs;
    share(verdict, KM_LASTPRIVATE, use);
    return true;
}

static bool judge_scalar(km_verdict *verdict, const km_scalar_use *use) {
    km_survey *survey = &verdict->survey;
    const km_c_symbol *variable = use->variable;
    if (use->is_local || (!use->is_assigned && !use->reduction))
        return true;
    survey->is_ordered = use->exposed || (use->reduction && use->is_assigned);
    if (survey->is_ordered)
        return km_refuse_loop(survey, "%s carries a value from one turn to the next",
                              variable->name);
    if (km_c_lookup(survey->loop, variable->name) != variable || variable->is_thread_local ||
        variable->is_threadprivate)
        return km_refuse_loop(survey, "%s is shared by all turns", variable->name);
    if (variable == survey->counted.counter)
        return judge_counter(verdict, use);
    if (use->reduction || use->induction) {
        verdict->reorders_reals |= variable->type->kind == KM_C_TYPE_REAL;
        share(verdict, use->reduction ? KM_REDUCTION : KM_LINEAR, use);
    } else if (!km_is_live_after(survey->usage, variable, survey->loop)) {
        share(verdict, KM_PRIVATE, use);
    } else if (use->sometimes_unset) {
        return km_refuse_loop(survey, "%s is used after it, and only some turns set it",
                              variable->name);
    } else {
        const km_poly *spare = km_spare_turns(survey),
                      *zero = km_poly_constant(&survey->algebra, 0);
        if (!spare || !km_follows(survey->solver, &survey->algebra, NULL,
                                  km_at_least(&survey->algebra, spare, zero, 0)))
            share(verdict, KM_FIRSTPRIVATE, use);
        share(verdict, KM_LASTPRIVATE, use);
    }
    return true;
}

static bool refuse_conflict(km_survey *survey, const km_base *base, km_conflict conflict) {
    g_autofree char *written = km_c_text(conflict.write->node),
                    *other = km_c_text(conflict.other->node);
    if (base->is_unknown)
        return km_refuse_loop(survey, "%s (line %u) is written through pointers that may overlap",
                              written, conflict.write->node->span.line);
    if (survey->solver->gave_up)
        return km_refuse_loop(survey, "the accesses to %s are too intricate to analyse",
                              base->name);
    survey->is_ordered =
        km_place_is_linear(&conflict.write->place) && km_place_is_linear(&conflict.other->place);
    if (conflict.write == conflict.other)
        return km_refuse_loop(survey, "two turns may write the same %s (line %u)", written,
                              conflict.write->node->span.line);
    return km_refuse_loop(survey, "one turn may write %s (line %u) where another %s %s (line %u)",
                          written, conflict.write->node->span.line,
                          conflict.other->writes ? "writes" : "reads", other,
                          conflict.other->node->span.line);
}

static bool judge_base(km_verdict *verdict, km_base *base) {
    km_survey *survey = &verdict->survey;
    km_conflict conflict;
    if (!base->is_written || base->is_private || base->is_ghost ||
        !km_find_conflict(survey, base, NULL, &conflict))
        return true;
    unsigned needs = survey->needs->len;
    if (km_reduce_base(verdict, base) || km_privatize_base(verdict, base) ||
        km_replace_workspace(verdict, base))
        return verdict->needs_original = true;
    g_ptr_array_set_size(survey->needs, (int)needs);
    return !km_find_conflict(survey, base, survey->needs, &conflict) ||
           refuse_conflict(survey, base, conflict);
}

/* Whether a load was taken to be invariant wrongly. It will not be again. */
static bool unpin(km_survey *survey) {
    bool any = false;
    for (unsigned i = 0; i < survey->bases->len; i++) {
        km_base *base = survey->bases->pdata[i];
        if (!base->is_written || base->is_private)
            continue;
        km_settle(survey, base);
        for (unsigned k = 0; k < base->accesses->len; k++) {
            const km_access *access = base->accesses->pdata[k];
            if (access->is_pinned && km_is_ever_written(survey, access)) {
                g_hash_table_add(survey->unsteady, (void *)access->node);
                any = true;
            }
        }
    }
    return any;
}

static bool run_survey(km_verdict *verdict) {
    km_survey *survey = &verdict->survey;
    for (unsigned round = 1;; round++) {
        km_solver_refill(survey->solver);
        km_survey_run(survey);
        verdict->needs_original = survey->needs->len > 0;
        if (survey->refusal || !unpin(survey))
            return !survey->refusal;
        if (round == MOST_SURVEYS)
            return km_refuse_loop(survey, "its subscripts depend on memory that it writes");
        km_survey_clear(survey);
    }
}

static char *comparison(km_survey *survey, const km_poly *not_negative) {
    km_algebra *algebra = &survey->algebra;
    const km_poly *less = km_poly_constant(algebra, 0);
    for (unsigned i = 0; i < not_negative->count; i++)
        if (not_negative->terms[i].coefficient < 0)
            less = km_poly_add(algebra, less, -1, km_poly_term(algebra, not_negative->terms[i]));
    const km_poly *more = km_poly_add(algebra, not_negative, 1, less);
    bool mirrored = km_poly_is_constant(more, &(int64_t){0});
    return g_strconcat(km_poly_text(survey, mirrored ? less : more),
                       mirrored ? " <= " : " >= ", km_poly_text(survey, mirrored ? more : less),
                       NULL);
}

/* What the guards load, the loop loads only if it has a turn. */
static void finish_guards(km_verdict *verdict) {
    km_survey *survey = &verdict->survey;
    for (unsigned i = 0; i < survey->needs->len; i++)
        g_ptr_array_insert(verdict->guards, (int)i, comparison(survey, survey->needs->pdata[i]));
    bool loads = false;
    for (unsigned i = 0; i < verdict->guards->len; i++)
        loads |= strchr(verdict->guards->pdata[i], '[') != NULL;
    const km_poly *spare = km_spare_turns(survey);
    int64_t constant = 0;
    if (loads && km_poly_is_constant(spare, &constant) ? constant < 0
                                                       : loads && !km_poly_text(survey, spare))
        km_refuse_loop(survey, "the tests that it needs cannot be made before it");
    else if (loads && !km_poly_is_constant(spare, &constant))
        g_ptr_array_insert(verdict->guards, 0, comparison(survey, spare));
    verdict->needs_original &= verdict->guards->len > 0;
}

km_verdict *km_survey_loop(const km_usage *usage, km_solver *solver, const km_c_node *loop,
                           bool distinct_pointers) {
    km_verdict *verdict = g_new(km_verdict, 1);
    *verdict = (km_verdict){.survey = {.usage = usage,
                                       .solver = solver,
                                       .loop = loop,
                                       .distinct_pointers = distinct_pointers,
                                       .unsteady = g_hash_table_new(NULL, NULL)},
                            .sharing = g_array_new(false, false, sizeof(km_sharing)),
                            .guards = g_ptr_array_new_with_free_func(g_free)};
    verdict->is_surveyed = run_survey(verdict);
    return verdict;
}

bool km_guard_loop(km_verdict *verdict) {
    if (km_rule_out_overlap(verdict))
        finish_guards(verdict);
    return !verdict->survey.refusal;
}

km_verdict *km_judge(const km_usage *usage, km_solver *solver, const km_c_node *loop,
                     bool distinct_pointers) {
    km_verdict *verdict = km_survey_loop(usage, solver, loop, distinct_pointers);
    const km_survey *survey = &verdict->survey;
    bool safe = verdict->is_surveyed;
    for (unsigned i = 0; safe && i < survey->scalars->len; i++)
        safe = judge_scalar(verdict, survey->scalars->pdata[i]);
    for (unsigned i = 0; safe && i < survey->bases->len; i++)
        safe = judge_base(verdict, survey->bases->pdata[i]);
    if (safe)
        km_guard_loop(verdict);
    return verdict;
}

void km_verdict_free(km_verdict *verdict) {
    if (!verdict)
        return;
    km_survey_clear(&verdict->survey);
    g_hash_table_unref(verdict->survey.unsteady);
    g_array_unref(verdict->sharing);
    g_ptr_array_unref(verdict->guards);
    g_free(verdict);
}
