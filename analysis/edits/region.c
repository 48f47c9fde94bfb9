/* Divides a nest into the loops that may be moved and the statements that they hold. */
#include "analysis/edits/region.h"

#include "analysis/loops/patterns.h"
#include "formats/c/tokens.h"

enum { MOST_STATEMENTS = 200 };

bool km_is_invariant(const km_region *region, const km_c_node *node, const km_c_node *scope) {
    const km_usage *usage = region->all->plan.usage;
    bool is_place = node->kind == KM_C_NAME || node->kind == KM_C_SUBSCRIPT ||
                    node->kind == KM_C_MEMBER || node->kind == KM_C_DEREFERENCE;
    const km_c_symbol *variable = node->kind == KM_C_NAME ? km_c_variable(node) : NULL;
    if (variable && km_c_declared_in(variable, scope))
        return false;
    if (variable && km_is_plain_scalar(usage, variable))
        return !km_is_assigned_in(usage, variable, scope);
    if (node->kind == KM_C_SIZEOF || (node->kind == KM_C_NAME && !variable))
        return node->integer >= 0;
    bool is_loaded =
        is_place && node->type->kind != KM_C_TYPE_ARRAY && node->type->kind != KM_C_TYPE_RECORD;
    if (is_loaded && !g_hash_table_contains(region->pinned, node))
        return false;
    bool is_steady = is_place || node->kind == KM_C_INTEGER || node->kind == KM_C_REAL ||
                     node->kind == KM_C_UNARY || node->kind == KM_C_BINARY ||
                     node->kind == KM_C_CHOICE || node->kind == KM_C_CAST;
    for (size_t i = 0; is_steady && i < node->count; i++)
        is_steady = km_is_invariant(region, node->children[i], scope);
    return is_steady;
}

bool km_jumps_out(const km_c_node *node, bool in_switch) {
    if (!node || km_c_is_loop(node))
        return false;
    bool jumps = node->kind == KM_C_CONTINUE || (node->kind == KM_C_BREAK && !in_switch);
    for (size_t i = 0; !jumps && i < node->count; i++)
        jumps = km_jumps_out(node->children[i], in_switch || node->kind == KM_C_SWITCH);
    return jumps;
}

/* The statements that make up a loop's body. */
static const km_c_node *const *body_of(const km_c_node *loop, size_t *count) {
    const km_c_node *const *list = &loop->children[KM_C_FOR_BODY];
    for (*count = 1; *count == 1 && (*list)->kind == KM_C_BLOCK; list = (*list)->children)
        *count = (*list)->count;
    return list;
}

/* Whether only braces and comments lie between two offsets. */
static bool is_gap(const km_c_file *file, uint32_t begin, uint32_t end) {
    const char *at = file->text + begin;
    while (begin <= end && (at = km_c_skip_blanks(at)) < file->text + end && strchr("{}", *at))
        at++;
    return begin <= end && at >= file->text + end;
}

/* Finds the end of the head, and tells whether each statement has a text of its own. */
static bool has_plain_text(km_part *loop) {
    const km_c_span *span = &loop->node->span;
    const char *text = span->file->text;
    uint32_t at = loop->node->children[KM_C_FOR_STEP]->span.end;
    while (*km_c_skip_blanks(text + at) == ')')
        at = loop->head_end = (uint32_t)(km_c_skip_blanks(text + at) - text) + 1;
    size_t count = 0;
    const km_c_node *const *body = body_of(loop->node, &count);
    for (size_t i = 0; i < count; at = body[i++]->span.end) {
        if (body[i]->span.file != span->file || body[i]->span.ends_in_macro ||
            !is_gap(span->file, at, body[i]->span.begin))
            return false;
        for (size_t k = 0; body[i]->kind == KM_C_DECLARATIONS && k < body[i]->count; k++)
            if (body[i]->children[k]->symbol->kind != KM_C_SYMBOL_VARIABLE ||
                km_c_is_global(body[i]->children[k]->symbol))
                return false;
    }
    return count && loop->head_end && !span->begins_in_macro && is_gap(span->file, at, span->end);
}

static bool is_movable(const km_region *region, km_part *loop) {
    const km_c_node *node = loop->node;
    const km_survey *survey = &region->verdict->survey;
    km_c_counted *counted = &loop->counted;
    for (unsigned i = 0; i < survey->nests->len; i++)
        if (((const km_nest *)survey->nests->pdata[i])->node == node)
            loop->nest = survey->nests->pdata[i];
    if (loop->depth == KM_DEEPEST || !loop->nest || !loop->nest->counter ||
        !km_c_counted_loop(node, counted))
        return false;
    const km_c_symbol *counter = counted->counter;
    return counted->step && counter->type->kind == KM_C_TYPE_INTEGER && counter->type->size >= 4 &&
           counter->type->size <= 8 && !counter->is_thread_local && !counter->is_threadprivate &&
           km_is_invariant(region, counted->first, node) &&
           km_is_invariant(region, counted->limit, node) &&
           !km_jumps_out(node->children[KM_C_FOR_BODY], false) && has_plain_text(loop) &&
           (km_c_declared_in(counter, node) || !km_is_live_after(survey->usage, counter, node));
}

static km_part *add_part(km_region *region, const km_c_node *node, km_part *outer) {
    km_part *part = g_new(km_part, 1);
    *part = (km_part){.node = node,
                      .outer = outer,
                      .depth = outer ? outer->depth + 1 : 0,
                      .first = region->statements->len};
    bool is_loop = node->kind == KM_C_FOR && is_movable(region, part);
    g_ptr_array_add(is_loop ? region->loops : region->statements, part);
    if (is_loop) {
        size_t count = 0;
        const km_c_node *const *body = body_of(node, &count);
        part->parts = g_ptr_array_new();
        part->is_threaded = !region->all->one_thread && km_plan_of(region->all, node)->is_chosen;
        for (size_t i = 0; i < count; i++)
            g_ptr_array_add(part->parts, add_part(region, body[i], part));
    }
    part->end = region->statements->len;
    return part;
}

const km_part *km_part_at(const km_region *region, const km_c_node *node) {
    const km_part *found = km_c_contains(region->root->node, node) ? region->root : NULL;
    for (unsigned i = 0; found && found->parts && i < found->parts->len;) {
        const km_part *part = found->parts->pdata[i++];
        if (km_c_contains(part->node, node))
            found = part, i = 0;
    }
    return found;
}

typedef struct {
    const km_region *region;
    GPtrArray *found;
} scalar_search;

static bool note_scalar(const km_c_node *node, void *data) {
    scalar_search *search = data;
    const km_c_symbol *variable = node->kind == KM_C_DECLARE ? node->symbol
                                  : km_c_is_written(node)    ? km_c_variable(node)
                                                             : NULL;
    if (variable && km_c_is_variable(variable) && !km_part_at(search->region, node)->parts &&
        km_is_plain_scalar(search->region->all->plan.usage, variable) &&
        !g_ptr_array_find(search->found, variable, NULL))
        g_ptr_array_add(search->found, (void *)variable);
    return true;
}

GPtrArray *km_scalars_of(const km_region *region, const km_part *part) {
    scalar_search search = {region, g_ptr_array_new()};
    km_c_walk(part->node, note_scalar, &search);
    return search.found;
}

bool km_has_private_scalars(const km_region *region, const km_part *loop) {
    const km_verdict *verdict = km_plan_of(region->all, loop->node)->verdict;
    const km_survey *survey = &verdict->survey;
    for (unsigned i = 0; verdict->is_surveyed && i < survey->scalars->len; i++) {
        const km_scalar_use *use = survey->scalars->pdata[i];
        const km_c_symbol *variable = use->variable;
        if (!use->is_local && (use->is_assigned || use->reduction) &&
            (use->exposed || use->reduction || use->induction || variable->is_thread_local ||
             variable->is_threadprivate || km_is_live_after(survey->usage, variable, loop->node)))
            return false;
    }
    return verdict->is_surveyed;
}

/* Notes the pinned loads. False where a pointer that is not followed may lead to a turn's own
 * memory, which the guards do not cover. */
static bool read_bases(km_region *region) {
    const GPtrArray *bases = region->verdict->survey.bases;
    bool has_private = false, has_unknown = false;
    for (unsigned i = 0; i < bases->len; i++) {
        const km_base *base = bases->pdata[i];
        has_private |= base->is_private && base->accesses->len;
        has_unknown |= base->is_unknown && base->accesses->len;
        for (unsigned k = 0; k < base->accesses->len; k++) {
            const km_access *access = base->accesses->pdata[k];
            if (access->is_pinned)
                g_hash_table_add(region->pinned, (void *)access->node);
        }
    }
    return !has_private || !has_unknown;
}

/* Pragmas would lose their places, and a raw string its indentation. */
static bool may_be_rewritten(const km_candidates *all, const km_c_node *loop) {
    if (km_text_fault(&all->plan, loop) || km_copying_fault(loop) || km_shares_text(loop))
        return false;
    g_autofree char *text = km_copy_of(&loop->span);
    g_autoptr(km_tokens) tokens = km_tokenize(text, 1);
    for (size_t i = 0; i < tokens->count; i++)
        if (km_token_in(&tokens->at[i], "# _Pragma __LINE__ __COUNTER__") ||
            g_str_has_prefix(tokens->at[i].text, "R\""))
            return false;
    return true;
}

static void free_part(void *item) {
    km_part *part = item;
    if (part->parts)
        g_ptr_array_unref(part->parts);
    g_free(part);
}

static void free_band(void *item) {
    for (size_t i = 0; i < KM_TERMS; i++)
        g_free(((km_band *)item)->names[i]);
    g_free(item);
}

km_region *km_region_new(km_candidates *all, const km_c_node *loop) {
    const km_verdict *known = km_plan_of(all, loop)->verdict;
    if (!known || !known->is_surveyed || !may_be_rewritten(all, loop))
        return NULL;
    km_region *region = g_new(km_region, 1);
    *region =
        (km_region){.all = all,
                    .statements = g_ptr_array_new_with_free_func(free_part),
                    .loops = g_ptr_array_new_with_free_func(free_part),
                    .verdict = km_survey_loop(all->plan.usage, &all->plan.solver, loop, false),
                    .pinned = g_hash_table_new(NULL, NULL),
                    .dependences = g_array_new(false, false, sizeof(km_dependence)),
                    .bands = g_ptr_array_new_with_free_func(free_band)};
    if (read_bases(region))
        region->root = add_part(region, loop, NULL);
    if (region->loops->len && region->statements->len <= MOST_STATEMENTS &&
        km_find_dependences(region) && km_guard_loop(region->verdict))
        return region;
    km_region_free(region);
    return NULL;
}

void km_region_free(void *item) {
    km_region *region = item;
    g_ptr_array_unref(region->bands);
    g_array_unref(region->dependences);
    g_hash_table_unref(region->pinned);
    km_verdict_free(region->verdict);
    g_ptr_array_unref(region->loops);
    g_ptr_array_unref(region->statements);
    g_free(region);
}
