#include "harvest/openmp/region.h"

#include "formats/c/print.h"
#include "formats/c/tokens.h"
#include "harvest/openmp/outline.h"

#include <stdlib.h>

enum { LONGEST_FIXED = 32, LEAST_SIZE = 8, DEEPEST_FORMULA = 8 };

const km_c_pragma *km_loop_directive(const km_c_node *statement) {
    static const char *const words[] = {"for", "simd", "distribute", "loop", "taskloop"};
    const km_c_pragma *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(words) && !found; i++)
        found = km_c_directive(statement, words[i]);
    return found;
}

km_region km_region_of(const km_c_tree *tree, const km_c_node *loop,
                       const GPtrArray *thread_private) {
    km_region region = {.tree = tree,
                        .loop = loop,
                        .directive = km_loop_directive(loop),
                        .function = km_c_function_of(loop),
                        .thread_private = thread_private,
                        .helpers = g_ptr_array_new()};
    for (const km_c_node *at = loop; at && !region.team; at = at->parent) {
        region.team = km_c_directive(at, "parallel");
        region.team = region.team ? region.team : km_c_directive(at, "teams");
    }
    const km_c_clause *collapse = km_c_clause_named(region.directive, "collapse");
    long depth = collapse && collapse->text ? strtol(collapse->text, NULL, 10) : 1;
    region.depth = (unsigned)CLAMP(depth, 1, 16);
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    km_c_add_needs(needs, loop);
    for (guint i = 0; i < needs->len; i++) {
        const km_c_symbol *need = needs->pdata[i];
        if (need->kind == KM_C_SYMBOL_FUNCTION && need->value)
            g_ptr_array_add(region.helpers, (void *)need);
    }
    return region;
}

void km_region_clear(km_region *region) {
    g_ptr_array_unref(region->helpers);
}

const km_c_clause *km_region_clause(const km_region *region, const char *name,
                                    const km_c_symbol *variable, const char **item) {
    const km_c_pragma *pragmas[] = {region->directive, region->team};
    for (size_t p = 0; p < G_N_ELEMENTS(pragmas) && pragmas[p]; p++)
        for (size_t c = 0; c < pragmas[p]->clause_count; c++) {
            const km_c_clause *clause = &pragmas[p]->clauses[c];
            for (size_t i = 0; i < clause->count && g_str_equal(clause->name, name); i++) {
                if (clause->symbols[i] != variable)
                    continue;
                if (item)
                    *item = clause->items[i];
                return clause;
            }
        }
    return NULL;
}

/* Whether one of the loops that the directive shares out has the variable in such a place. */
static bool heads_have(const km_region *region, const km_c_symbol *variable, bool as_counter) {
    const km_c_node *loop = region->loop;
    for (unsigned d = 0; loop && d < region->depth; d++, loop = km_c_only_inner_loop(loop)) {
        km_c_counted counted;
        if (km_c_counted_loop(loop, &counted) &&
            (as_counter ? counted.counter == variable
                        : km_c_mentions(counted.first, variable) ||
                              km_c_mentions(counted.limit, variable)))
            return true;
    }
    return false;
}

bool km_region_counts_with(const km_region *region, const km_c_symbol *variable) {
    return heads_have(region, variable, true);
}

bool km_region_is_bounded_by(const km_region *region, const km_c_symbol *variable) {
    return heads_have(region, variable, false);
}

bool km_region_is_thread_private(const km_region *region, const km_c_symbol *variable) {
    return km_c_is_global(variable) &&
           (variable->is_thread_local ||
            g_ptr_array_find_with_equal_func((GPtrArray *)region->thread_private, variable->name,
                                             g_str_equal, NULL));
}

bool km_region_is_own(const km_region *region, const km_c_symbol *variable) {
    if (km_region_clause(region, "private", variable, NULL) ||
        km_region_clause(region, "firstprivate", variable, NULL) ||
        km_region_is_thread_private(region, variable))
        return true;
    /* A loop that is only vectorized has one thread, and so has nothing but its own variables. */
    if (g_str_equal(region->directive->directive, "simd") && km_c_is_arithmetic(variable->type))
        return true;
    return !km_c_is_global(variable) &&
           (!region->team || km_c_declared_in(variable, region->team->statement));
}

static GPtrArray *uses_of(const km_c_node *code, const km_c_symbol *symbol) {
    GPtrArray *uses = km_c_find(code, symbol->kind == KM_C_SYMBOL_FIELD ? KM_C_MEMBER : KM_C_NAME);
    guint kept = 0;
    for (guint i = 0; i < uses->len; i++)
        if (((const km_c_node *)uses->pdata[i])->symbol == symbol)
            uses->pdata[kept++] = uses->pdata[i];
    g_ptr_array_set_size(uses, (gint)kept);
    return uses;
}

/* The largest expression that takes members and elements of `node`, also `through` pointers. */
static const km_c_node *whole_access(const km_c_node *node, bool through) {
    for (; node->parent->children[0] == node && (through || node->type->kind != KM_C_TYPE_POINTER);
         node = node->parent) {
        km_c_kind kind = node->parent->kind;
        if (kind != KM_C_SUBSCRIPT && kind != KM_C_MEMBER && kind != KM_C_DEREFERENCE)
            break;
    }
    return node;
}

bool km_may_change(const km_c_node *code, const km_c_symbol *variable) {
    g_autoptr(GPtrArray) uses = uses_of(code, variable);
    for (guint i = 0; i < uses->len; i++) {
        const km_c_node *access = whole_access(uses->pdata[i], false);
        if (km_c_is_written(access) || access->parent->kind == KM_C_ADDRESS ||
            (access->type->kind == KM_C_TYPE_ARRAY && access->parent->kind != KM_C_SIZEOF))
            return true;
    }
    return false;
}

bool km_writes_through(const km_c_node *code, const km_c_symbol *pointer) {
    g_autoptr(GPtrArray) uses = uses_of(code, pointer);
    for (guint i = 0; i < uses->len; i++) {
        const km_c_node *access = whole_access(uses->pdata[i], true);
        if (access != uses->pdata[i] && km_c_is_written(access))
            return true;
    }
    return false;
}

bool km_region_sets_first(const km_region *region, const km_c_symbol *variable) {
    g_autoptr(GPtrArray) uses = uses_of(region->loop, variable);
    const km_c_node *access = uses->len ? whole_access(uses->pdata[0], false) : NULL;
    if (!access || access->parent->kind == KM_C_ADDRESS || access->type->kind == KM_C_TYPE_ARRAY)
        return true;
    return km_c_is_written(access) && km_c_is(access->parent, KM_C_ASSIGN, "=") &&
           !km_c_mentions(access->parent->children[1], variable);
}

bool km_region_only_adds_to(const km_region *region, const km_c_symbol *variable) {
    g_autoptr(GPtrArray) uses = uses_of(region->loop, variable);
    for (guint i = 0; i < uses->len; i++) {
        const km_c_node *access = whole_access(uses->pdata[i], false), *update = access->parent;
        if (!km_c_is_written(access) || update->parent->kind != KM_C_EVALUATE ||
            !km_c_is_arithmetic(access->type))
            return false;
        if (update->kind == KM_C_STEP || km_c_is(update, KM_C_ASSIGN, "+= -="))
            continue;
        const km_c_node *sum = km_c_bare(update->children[1]);
        while (km_c_is(sum, KM_C_BINARY, "+ -"))
            sum = km_c_bare(sum->children[0]);
        if (!km_c_is(update, KM_C_ASSIGN, "=") || !km_c_equal(sum, access))
            return false;
        i++; /* the use that starts the sum */
    }
    return true;
}

bool km_region_result_is_read(const km_region *region, const km_c_symbol *variable) {
    g_autoptr(GPtrArray) uses = uses_of(region->function->value, variable);
    for (guint i = 0; i < uses->len; i++) {
        const km_c_node *use = uses->pdata[i];
        if (!km_c_contains(region->loop, use) &&
            !(km_c_is_written(use) && km_c_is(use->parent, KM_C_ASSIGN, "=")))
            return true;
    }
    return km_c_is_global(variable);
}

/* In the helpers, and in the loop too if `with_loop`. */
static bool is_used(const km_region *region, const km_c_symbol *symbol, bool with_loop,
                    bool as_target) {
    for (guint i = 0; i < region->helpers->len + with_loop; i++) {
        const km_c_node *code = i < region->helpers->len
                                    ? ((const km_c_symbol *)region->helpers->pdata[i])->value
                                    : region->loop;
        g_autoptr(GPtrArray) uses = uses_of(code, symbol);
        for (guint k = 0; k < uses->len; k++)
            if (!as_target || km_c_is_written(whole_access(uses->pdata[k], false)))
                return true;
    }
    return false;
}

bool km_region_uses(const km_region *region, const km_c_symbol *symbol) {
    return is_used(region, symbol, true, false);
}

bool km_region_helper_uses(const km_region *region, const km_c_symbol *symbol) {
    return is_used(region, symbol, false, false);
}

bool km_region_assigns_field(const km_region *region, const km_c_symbol *field) {
    return is_used(region, field, true, true);
}

/* What a statement sets the variable to, if that is all it does to it. */
static const km_c_node *value_given(const km_c_node *statement, const km_c_symbol *variable) {
    const km_c_node *first = statement->count ? statement->children[0] : NULL;
    if (statement->kind == KM_C_DECLARATIONS)
        return km_c_declared_in(variable, statement) ? variable->value : NULL;
    return first && statement->kind == KM_C_EVALUATE && km_c_is(first, KM_C_ASSIGN, "=") &&
                   km_c_variable(first->children[0]) == variable
               ? first->children[1]
               : NULL;
}

/* The last value that a variable gets on every way to the loop. `later` receives the statements
 * that run between the two. */
static const km_c_node *last_value(const km_region *region, const km_c_symbol *variable,
                                   GPtrArray *later) {
    for (const km_c_node *at = region->loop; at != region->function->value; at = at->parent) {
        if (km_may_change(at, variable) && at->kind != KM_C_BLOCK)
            return NULL;
        if (at->kind != KM_C_BLOCK)
            g_ptr_array_add(later, (void *)at);
        for (size_t i = at->parent->kind == KM_C_BLOCK ? at->parent->count : 0; i-- > 0;) {
            const km_c_node *before = at->parent->children[i];
            if (before->order >= at->order)
                continue;
            if (km_may_change(before, variable) || km_c_declared_in(variable, before))
                return value_given(before, variable);
            g_ptr_array_add(later, (void *)before);
        }
    }
    return NULL;
}

static bool is_thread_query(const km_c_node *call) {
    return call->symbol && km_word_in(call->symbol->name, "omp_get_thread_num omp_get_num_threads");
}

static bool follows_thread(const km_region *region, const km_c_node *expression, unsigned depth) {
    g_autoptr(GPtrArray) calls = km_c_find(expression, KM_C_CALL);
    for (guint i = 0; i < calls->len; i++)
        if (!is_thread_query(calls->pdata[i]))
            return false;
    g_autoptr(GPtrArray) variables = km_c_free_variables(expression);
    for (guint i = 0; i < variables->len && depth < DEEPEST_FORMULA; i++) {
        g_autoptr(GPtrArray) later = g_ptr_array_new();
        const km_c_node *value = last_value(region, variables->pdata[i], later);
        if (value && follows_thread(region, value, depth + 1))
            return true;
    }
    return calls->len > 0;
}

bool km_region_follows_thread(const km_region *region, const km_c_node *expression) {
    return follows_thread(region, expression, 0);
}

static bool note_other_than_integers(const km_c_node *node, void *found) {
    bool computes = node->kind == KM_C_INTEGER || node->kind == KM_C_NAME ||
                    node->kind == KM_C_UNARY || node->kind == KM_C_BINARY ||
                    node->kind == KM_C_CHOICE || node->kind == KM_C_CAST;
    *(bool *)found |= !computes || node->type->kind != KM_C_TYPE_INTEGER;
    return true;
}

const km_c_node *km_region_formula(const km_region *region, const km_c_symbol *variable) {
    g_autoptr(GPtrArray) later = g_ptr_array_new();
    const km_c_node *value = variable->address_taken ? NULL : last_value(region, variable, later);
    if (!value || km_c_mentions(value, variable))
        return NULL;
    g_autoptr(GPtrArray) operands = km_c_free_variables(value);
    for (guint i = 0; i < operands->len; i++) {
        const km_c_symbol *operand = operands->pdata[i];
        for (guint k = 0; k < later->len; k++)
            if (operand->type->kind != KM_C_TYPE_ARRAY && km_may_change(later->pdata[k], operand))
                return NULL;
    }
    bool is_other = !operands->len;
    km_c_walk(value, note_other_than_integers, &is_other);
    return !is_other || km_region_follows_thread(region, value) ? value : NULL;
}

bool km_region_is_allocated(const km_region *region, const km_c_symbol *pointer) {
    g_autoptr(GPtrArray) later = g_ptr_array_new();
    const km_c_node *value = last_value(region, pointer, later);
    while (value && value->kind == KM_C_CAST)
        value = value->children[0];
    return value && value->kind == KM_C_CALL;
}

static bool has_constant_bounds(const km_c_node *loop, km_c_counted *counted) {
    int64_t trips;
    return km_c_counted_loop(loop, counted) && km_c_trip_count(counted, NULL, &trips);
}

bool km_region_is_fixed(const km_region *region) {
    km_c_counted counted;
    return has_constant_bounds(region->loop, &counted);
}

/* Whether an index is made of constants, and of counters that run between constants. */
static bool is_fixed_index(const km_region *region, const km_c_node *index) {
    g_autoptr(GPtrArray) variables = km_c_free_variables(index);
    for (const km_c_node *at = index; at != region->loop; at = at->parent) {
        km_c_counted counted;
        if (has_constant_bounds(at, &counted))
            g_ptr_array_remove(variables, (void *)counted.counter);
    }
    return variables->len == 0;
}

unsigned km_region_open_dimensions(const km_region *region, const km_c_symbol *array) {
    /* The macro that gives a fixed loop its length will change, and may give these theirs too. */
    int64_t longest = km_region_is_fixed(region) ? LEAST_SIZE - 1 : LONGEST_FIXED;
    unsigned wanted = 0, allowed = G_MAXUINT;
    g_autoptr(GPtrArray) uses = uses_of(region->loop, array);
    for (guint i = 0; i < uses->len; i++) {
        const km_c_node *at = uses->pdata[i];
        unsigned subscripts = 0;
        for (; at->parent->kind == KM_C_SUBSCRIPT && at->parent->children[0] == at &&
               (!subscripts || at->type->kind == KM_C_TYPE_ARRAY);
             at = at->parent, subscripts++)
            if (subscripts && (at->type->length < 0 || at->type->length > longest ||
                               !is_fixed_index(region, at->parent->children[1])))
                wanted = MAX(wanted, subscripts);
        /* Whoever is given a part of the array counts on the lengths in that part's type. */
        if (at->type->element && (!subscripts || at->type->kind == KM_C_TYPE_ARRAY)) {
            allowed = MIN(allowed, subscripts);
            if (subscripts && (at->type->length < 0 || at->type->length > longest))
                wanted = MAX(wanted, subscripts);
        }
    }
    return MIN(wanted, allowed);
}
