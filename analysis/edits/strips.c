/* Whether some turns of a loop may run side by side, one statement at a time, when each has its own
 * copy of the scalars. This moves a loop inwards where its scalars forbid a cut. */
#include "analysis/edits/region.h"

#include "analysis/loops/patterns.h"

/* Whether the inner loops are the same in every turn, and the statements hold no other loops. */
static bool has_even_parts(const km_region *region, const km_part *loop, const GPtrArray *scalars) {
    for (unsigned i = 0; i < region->loops->len; i++) {
        const km_part *inner = region->loops->pdata[i];
        if (inner == loop || !km_c_contains(loop->node, inner->node))
            continue;
        for (unsigned k = 0; k <= scalars->len; k++)
            for (size_t part = 0; part < KM_C_FOR_BODY; part++)
                if (km_c_mentions(inner->node->children[part],
                                  k < scalars->len ? scalars->pdata[k] : loop->counted.counter))
                    return false;
        if (g_str_equal(inner->counted.counter->name, loop->counted.counter->name))
            return false;
    }
    for (unsigned i = loop->first; i < loop->end; i++) {
        const km_c_node *statement = ((const km_part *)region->statements->pdata[i])->node;
        if (km_has_kind(statement, KM_C_FOR) || km_has_kind(statement, KM_C_WHILE))
            return false;
        for (size_t k = 0; statement->kind == KM_C_DECLARATIONS && k < statement->count; k++)
            if (!g_ptr_array_find((GPtrArray *)scalars, statement->children[k]->symbol, NULL))
                return false;
    }
    return true;
}

/* Whether its whole life is one statement, or statements with no loop between them. */
static bool lives_in_one_run(const km_region *region, const km_part *loop,
                             const km_c_symbol *scalar) {
    const km_part *home = km_c_declared_in(scalar, loop->node)
                              ? km_part_at(region, scalar->declaration)->outer
                              : loop;
    bool has_begun = false, has_ended = false;
    for (unsigned i = 0; i < home->parts->len; i++) {
        const km_part *part = home->parts->pdata[i];
        bool is_named = km_c_mentions(part->node, scalar) || km_c_declared_in(scalar, part->node);
        has_begun |= is_named;
        has_ended |= has_begun && part->parts;
        if (is_named && has_ended)
            return false;
    }
    return true;
}

/* Whether an array of its type can be declared before the loop, and its name means nothing else. */
static bool may_be_copied(const km_part *loop, const km_c_symbol *scalar) {
    if (km_has_namesake(loop->node, scalar))
        return false;
    const km_c_type *type = scalar->type;
    return type->element
               ? km_c_is_arithmetic(type->element) && !type->is_const && !type->is_restrict
               : !g_str_equal(type->name, "_Bool");
}

const char *km_copy_type(const km_c_symbol *scalar) {
    return scalar->type->element ? scalar->type->spelling : scalar->type->name;
}

GPtrArray *km_strip_scalars(const km_region *region, const km_part *loop) {
    for (unsigned i = 0; i < region->dependences->len; i++) {
        const km_dependence *dependence = &g_array_index(region->dependences, km_dependence, i);
        if (km_lies_in(dependence, loop, 0) && km_carrier_of(dependence) == loop->depth)
            return NULL;
    }
    g_autoptr(GPtrArray) scalars = km_scalars_of(region, loop);
    if (!km_has_private_scalars(region, loop) || !has_even_parts(region, loop, scalars))
        return NULL;
    for (unsigned i = scalars->len; i-- > 0;)
        if (lives_in_one_run(region, loop, scalars->pdata[i]))
            g_ptr_array_remove_index(scalars, i);
        else if (!may_be_copied(loop, scalars->pdata[i]))
            return NULL;
    return scalars->len ? g_steal_pointer(&scalars) : NULL;
}
