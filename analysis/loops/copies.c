/* Arrays and records of which each thread can have its own. */
#include "analysis/loops/patterns.h"
#include "analysis/loops/verdict.h"

static void share(km_verdict *verdict, km_sharing sharing) {
    g_array_append_val(verdict->sharing, sharing);
}

static bool fits_on_stack(km_verdict *verdict, const km_base *base) {
    const km_c_type *type = base->variable->type;
    if (type->size)
        return type->size <= KM_LARGEST_COPY;
    if (type->length < 0 && !type->is_variable)
        return false;
    km_add_guard(verdict, "sizeof %s <= %d", base->text, KM_LARGEST_COPY);
    return true;
}

static bool find_section(km_survey *survey, km_base *base, km_sharing *sharing) {
    km_algebra *algebra = &survey->algebra;
    for (unsigned i = 0; i < base->accesses->len; i++) {
        const km_place *place = &((const km_access *)base->accesses->pdata[i])->place;
        if (place->count != 1 || place->is_sealed || place->view)
            return false;
    }
    km_extent extent;
    if (!km_is_plain_scalar(survey->usage, base->variable) ||
        !km_c_is_arithmetic(base->layout->type) ||
        km_is_assigned_in(survey->usage, base->variable, survey->loop) ||
        !km_extent_of(survey, base, &extent))
        return false;
    const km_poly *beyond_first = km_poly_add(algebra, extent.high, -1, extent.low);
    int64_t most = KM_LARGEST_COPY / base->layout->type->size;
    sharing->low = extent.low;
    sharing->count = km_poly_affine(algebra, 1, beyond_first, 1);
    return km_poly_text(survey, sharing->count) &&
           km_need(survey, km_spare_turns(survey), NULL, survey->needs) &&
           km_need(survey, beyond_first, NULL, survey->needs) &&
           km_need(survey, km_poly_affine(algebra, -1, sharing->count, most), NULL, survey->needs);
}

/* The copies are combined over the whole section, so all of it must be known to exist. A function
 * would reach the original through a global pointer. */
static bool reduce_section(km_verdict *verdict, km_base *base, km_sharing *sharing) {
    for (unsigned i = 0; i < base->accesses->len; i++) {
        const km_access *access = base->accesses->pdata[i];
        if (access->is_conditional || !access->place.count ||
            !km_is_made_of_counters(access->place.at[0].index, NULL))
            return false;
    }
    return !km_c_is_global(base->variable) && find_section(&verdict->survey, base, sharing);
}

bool km_reduce_base(km_verdict *verdict, km_base *base) {
    km_sharing sharing = {.kind = KM_REDUCTION,
                          .variable = base->variable,
                          .operation = ((km_access *)base->accesses->pdata[0])->reduction};
    if (!base->variable || base->reached_otherwise || !sharing.operation ||
        km_is_lazy(sharing.operation))
        return false;
    const km_layout *element = base->layout;
    while (element->element)
        element = element->element;
    for (unsigned i = 0; i < base->accesses->len; i++) {
        const km_access *access = base->accesses->pdata[i];
        if (access->reduction != sharing.operation || access->place.view ||
            g_strcmp0(access->node->type->name, element->type->name) != 0)
            return false;
    }
    if (base->is_pointer ? !reduce_section(verdict, base, &sharing) : !fits_on_stack(verdict, base))
        return false;
    bool many = base->is_pointer ? sharing.count != km_poly_constant(&verdict->survey.algebra, 1)
                                 : element != base->layout;
    verdict->reorders_reals |= element->type->kind == KM_C_TYPE_REAL;
    verdict->reorders_array |= element->type->kind == KM_C_TYPE_REAL && many;
    share(verdict, sharing);
    return true;
}

static const km_nest *common_nest(const km_nest *a, const km_nest *b) {
    while (a != b) {
        if (a->depth >= b->depth)
            a = a->outer;
        else
            b = b->outer;
    }
    return a;
}

/* That `write` reaches what `read` does, with its atoms from `depth` on its own. */
static km_witness reaching(km_algebra *algebra, const km_access *write, const km_access *read,
                           int depth) {
    const km_formula *all = km_formula_twin(algebra, write->condition, depth);
    for (size_t i = 0; i < write->place.count; i++) {
        const km_poly *gap = km_poly_add(algebra, read->place.at[i].index, -1,
                                         km_poly_twin(algebra, write->place.at[i].index, depth));
        all = km_both(algebra, all,
                      gap ? km_same(algebra, gap, km_poly_constant(algebra, 0))
                          : km_not(algebra, NULL));
    }
    return (km_witness){all, depth};
}

/* The write may be earlier in the text, or in an earlier turn of an inner loop around both. */
static void add_witnesses(km_algebra *algebra, const km_access *write, const km_access *read,
                          bool precedes, GArray *witnesses) {
    if (!write->writes || write->place.is_sealed || write->place.count > read->place.count ||
        write->place.view || read->place.view)
        return;
    const km_nest *nest = common_nest(write->nest, read->nest);
    if (precedes) {
        km_witness witness = reaching(algebra, write, read, nest->depth + 1);
        g_array_append_val(witnesses, witness);
    }
    for (; nest->depth > 0; nest = nest->outer) {
        if (!nest->counter)
            continue;
        km_witness witness = reaching(algebra, write, read, nest->depth);
        const km_poly *now = km_poly_of(algebra, nest->counter),
                      *then = km_poly_twin(algebra, now, nest->depth);
        witness.formula =
            km_both(algebra, witness.formula,
                    km_at_least(algebra, nest->rises ? now : then, nest->rises ? then : now, 1));
        g_array_append_val(witnesses, witness);
    }
}

static bool is_written_first(km_survey *survey, const km_base *base, unsigned index) {
    const km_access *read = base->accesses->pdata[index];
    g_autoptr(GArray) witnesses = g_array_new(false, false, sizeof(km_witness));
    for (unsigned i = 0; i < base->accesses->len; i++)
        if (i != index || !read->reduction)
            add_witnesses(&survey->algebra, base->accesses->pdata[i], read, i < index, witnesses);
    return witnesses->len && km_is_witnessed(survey->solver, read->condition,
                                             (const km_witness *)witnesses->data, witnesses->len);
}

static bool is_same_in_each_turn(const km_survey *survey, const km_formula *formula) {
    const km_atom *counter = km_own_nest(survey)->counter;
    if (!formula || formula == survey->runs)
        return true;
    return formula->poly ? km_is_made_of_counters(formula->poly, counter)
                         : is_same_in_each_turn(survey, formula->left) &&
                               is_same_in_each_turn(survey, formula->right);
}

/* Then the last turn's copy holds all that the loop would have left. */
static bool each_turn_writes_the_same(const km_survey *survey, const km_base *base) {
    const km_atom *counter = km_own_nest(survey)->counter;
    for (unsigned i = 0; i < base->accesses->len; i++) {
        const km_access *access = base->accesses->pdata[i];
        bool same = !access->place.is_sealed && is_same_in_each_turn(survey, access->condition);
        for (size_t k = 0; k < access->place.count; k++)
            same &= km_is_made_of_counters(access->place.at[k].index, counter);
        if (access->writes && !same)
            return false;
    }
    return true;
}

bool km_privatize_base(km_verdict *verdict, km_base *base) {
    km_survey *survey = &verdict->survey;
    if (base->is_pointer || base->reached_otherwise || base->variable->type->size > KM_LARGEST_COPY)
        return false;
    bool keeps_values = false;
    for (unsigned i = 0; i < base->accesses->len; i++) {
        const km_access *access = base->accesses->pdata[i];
        if (!access->reads || (!access->in_head && is_written_first(survey, base, i)))
            continue;
        if (access->in_head || km_is_ever_written(survey, access))
            return false;
        keeps_values = true;
    }
    bool live = keeps_values || km_is_live_after(survey->usage, base->variable, survey->loop);
    if ((live && !each_turn_writes_the_same(survey, base)) || !fits_on_stack(verdict, base))
        return false;
    if (live)
        share(verdict, (km_sharing){.kind = KM_FIRSTPRIVATE, .variable = base->variable});
    share(verdict,
          (km_sharing){.kind = live ? KM_LASTPRIVATE : KM_PRIVATE, .variable = base->variable});
    return true;
}

/* The last turn works in the original, and so leaves there what the serial loop would. */
bool km_replace_workspace(km_verdict *verdict, km_base *base) {
    km_survey *survey = &verdict->survey;
    const km_c_symbol *counter = survey->counted.counter,
                      *hidden = km_c_lookup(survey->loop, counter->name);
    const km_nest *own = km_own_nest(survey);
    if (!base->is_pointer || !base->variable || base->reached_otherwise ||
        km_c_is_global(base->variable) || ABS(own->step) != 1 ||
        counter->type->kind != KM_C_TYPE_INTEGER || (hidden && hidden != counter) ||
        survey->loop->children[KM_C_FOR_BODY]->span.begins_in_macro ||
        survey->loop->children[KM_C_FOR_BODY]->pragma_count ||
        !km_poly_text(survey, own->rises ? own->counter->high : own->counter->low) ||
        !each_turn_writes_the_same(survey, base))
        return false;
    for (unsigned i = 0; i < base->accesses->len; i++) {
        const km_access *access = base->accesses->pdata[i];
        if (access->reads && (access->in_head || !is_written_first(survey, base, i)))
            return false;
    }
    km_sharing sharing = {.kind = KM_WORKSPACE, .variable = base->variable};
    if (!find_section(survey, base, &sharing))
        return false;
    km_add_guard(verdict, "%s != 0", base->text);
    share(verdict, sharing);
    return true;
}
