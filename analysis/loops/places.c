/* Memory: where lvalues and pointers lie, and the accesses to them. */
#include "analysis/loops/walker.h"

#include "formats/c/print.h"

/* `steady`: the type was declared before the loop, with the values that its lengths had then. */
static const km_layout *layout_of(km_walker *walker, const km_c_type *type, bool steady) {
    km_layout *layout = KM_WALK_NEW(walker, km_layout);
    layout->type = type;
    if (type->kind != KM_C_TYPE_ARRAY)
        return layout;
    layout->element = layout_of(walker, type->element, steady);
    if (type->length >= 0)
        layout->length = km_poly_constant(walker->algebra, type->length);
    else if (type->extent && steady && km_is_steady(walker->survey->usage, type->extent, NULL))
        layout->length = km_walk_outside(walker, type->extent).poly;
    else if (type->extent && !steady && !km_has_effects(type->extent))
        layout->length = km_walk_value(walker, type->extent).poly;
    return layout;
}

bool km_layouts_match(const km_layout *a, const km_layout *b) {
    if (a == b || !a || !b)
        return a == b;
    if (a->element || b->element)
        return a->length && a->length == b->length && km_layouts_match(a->element, b->element);
    return a->type->size && a->type->size == b->type->size && a->type->record == b->type->record;
}

static km_base *new_base(km_walker *walker, km_base base) {
    km_base *made = KM_WALK_NEW(walker, km_base);
    *made = base;
    made->accesses = g_ptr_array_new();
    g_ptr_array_add(walker->survey->bases, made);
    return made;
}

km_base *km_walk_base(km_walker *walker, const km_c_symbol *variable, bool is_pointer) {
    const void **slot =
        km_algebra_slot(walker->algebra, is_pointer ? "pointer" : "object", variable, NULL);
    if (!*slot) {
        bool visible = km_c_lookup(walker->survey->loop, variable->name) == variable;
        const km_c_type *type = is_pointer ? variable->type->element : variable->type;
        *slot = new_base(walker, (km_base){.variable = variable,
                                           .name = variable->name,
                                           .text = visible ? variable->name : NULL,
                                           .layout = layout_of(walker, type, true),
                                           .is_pointer = is_pointer,
                                           .is_private = km_walk_is_local(walker, variable),
                                           .reached_otherwise = !visible});
    }
    return (km_base *)*slot;
}

static km_place *copy(km_walker *walker, const km_place *place) {
    return km_algebra_keep(walker->algebra, g_memdup2(place, sizeof *place));
}

static km_place *selected(km_walker *walker, const km_place *place, km_selector selector,
                          const km_layout *layout) {
    km_place *inner = copy(walker, place);
    inner->layout = layout;
    inner->is_sealed |= place->count == KM_MOST_SELECTORS || !selector.index;
    if (!inner->is_sealed)
        inner->at[inner->count++] = selector;
    return inner;
}

static km_selector first_element(km_walker *walker) {
    return (km_selector){.index = km_poly_constant(walker->algebra, 0)};
}

const km_place *km_walk_start(km_walker *walker, km_base *base) {
    km_place whole = {.base = base, .layout = base->layout};
    return base->is_pointer ? selected(walker, &whole, first_element(walker), base->layout)
                            : copy(walker, &whole);
}

int km_place_depth(const km_place *place) {
    int depth = place->base->is_unknown || place->base->is_private || place->is_sealed
                    ? G_MAXINT
                    : KM_INVARIANT;
    for (size_t i = 0; i < place->count; i++)
        depth = MAX(depth, place->at[i].index->depth);
    return depth;
}

bool km_place_is_linear(const km_place *place) {
    bool linear = !place->is_sealed && !place->view;
    for (size_t i = 0; i < place->count; i++)
        linear &= km_is_made_of_counters(place->at[i].index, NULL);
    return linear;
}

km_symbolic km_walk_pointer(const km_place *place) {
    return (km_symbolic){.place = place, .depth = km_place_depth(place), .is_set = true};
}

const km_place *km_walk_anywhere(km_walker *walker, const km_place *place) {
    return copy(walker,
                &(km_place){.base = place->base, .layout = place->layout, .is_sealed = true});
}

const km_place *km_walk_fresh(km_walker *walker, const km_c_type *type, bool is_private) {
    const void **slot = km_algebra_slot(walker->algebra, is_private ? "own" : "any", NULL, NULL);
    if (!*slot)
        *slot = new_base(walker, (km_base){.name = "a pointer that may change",
                                           .is_pointer = true,
                                           .is_private = is_private,
                                           .is_unknown = !is_private});
    return km_walk_anywhere(
        walker, &(km_place){.base = (km_base *)*slot, .layout = layout_of(walker, type, true)});
}

const km_place *km_walk_offset(km_walker *walker, const km_place *place, const km_poly *offset) {
    if (offset && !offset->count)
        return place;
    km_place *moved = copy(walker, place);
    km_selector *last = moved->count ? &moved->at[moved->count - 1] : NULL;
    if (place->is_sealed)
        return place;
    if (!last || last->field)
        return km_walk_anywhere(walker, place);
    last->index = km_poly_add(walker->algebra, last->index, 1, offset);
    return last->index ? moved : km_walk_anywhere(walker, place);
}

const km_place *km_walk_decay(km_walker *walker, const km_place *array) {
    if (!array->layout->element)
        return km_walk_anywhere(walker, array);
    km_selector selector = first_element(walker);
    selector.extent = array->layout->length;
    return selected(walker, array, selector, array->layout->element);
}

const km_place *km_walk_loosen(km_walker *walker, const km_place *place) {
    if (place->count < 2 || place->is_sealed)
        return place->is_sealed ? km_walk_anywhere(walker, place) : place;
    km_place *loose = copy(walker, place);
    loose->at[loose->count - 1].is_loose = true;
    return loose;
}

static bool is_fixed(const km_layout *layout) {
    for (; layout->element; layout = layout->element)
        if (!layout->length || layout->length->depth != KM_INVARIANT)
            return false;
    return layout->type->size > 0;
}

/* A pointer to void remembers what it came from. Any other new type starts a new view if the
 * pointer is at the base's start, and otherwise loses its place. */
const km_place *km_walk_retype(km_walker *walker, const km_place *place, const km_c_type *type) {
    if (type->kind == KM_C_TYPE_VOID || type == place->layout->type)
        return place;
    const km_layout *layout = layout_of(walker, type, walker->outside);
    km_place start = {.base = place->base, .layout = layout, .view = layout};
    if (km_layouts_match(layout, place->layout))
        return place;
    bool at_start = !place->is_sealed && is_fixed(layout);
    for (size_t i = 0; i < place->count; i++)
        at_start &= !place->at[i].index->count;
    if (!at_start)
        return km_walk_anywhere(walker, &start);
    if (place->base->is_pointer && km_layouts_match(layout, place->base->layout))
        start.view = NULL;
    return selected(walker, &start, first_element(walker), layout);
}

/* Members of a union share their bytes, and bit-fields their word. */
const km_place *km_walk_field(km_walker *walker, const km_place *record, const km_c_symbol *field) {
    bool apart = field->owner == record->layout->type->record && field->owner &&
                 field->owner->kind == KM_C_SYMBOL_STRUCT && !field->bits;
    km_selector selector = {
        .index = apart ? km_poly_constant(walker->algebra, field->number) : NULL, .field = field};
    return selected(walker, record, selector, layout_of(walker, field->type, true));
}

static void count_access(km_walker *walker, const km_place *place) {
    int depth = km_walk_depth(walker);
    size_t moving = 0, where = 0;
    for (size_t i = 0; i < place->count; i++)
        if (place->at[i].index->depth >= depth)
            moving++, where = i;
    if (!moving && !(place->is_sealed && !place->base->is_private))
        return;
    const km_poly *rest = NULL, *stride = NULL;
    if (moving == 1 && walker->nest->counter &&
        (where + 1 == place->count || place->at[where + 1].field))
        stride = km_poly_divide(walker->algebra, place->at[where].index,
                                km_poly_of(walker->algebra, walker->nest->counter), &rest);
    int64_t apart = 0;
    if (rest && km_poly_is_constant(stride, &apart) && rest->depth < depth && ABS(apart) <= 4)
        km_walk_count(walker, KM_WORK_ADJACENT,
                      (double)(ABS(apart) * place->layout->type->size) / 8);
    else
        km_walk_count(walker, KM_WORK_SCATTERED, 1);
}

/* Even if the program never goes there. How much lies behind a pointer is not known. */
static bool surely_exists(km_walker *walker, const km_place *place) {
    bool exists = !place->base->is_pointer && km_place_is_linear(place);
    for (const km_selector *at = place->at; exists && at < place->at + place->count; at++) {
        const km_poly *last = km_poly_affine(walker->algebra, 1, at->extent, -1);
        exists = at->field ||
                 (km_walk_proves(walker, at->index) &&
                  km_walk_proves(walker, km_poly_add(walker->algebra, last, -1, at->index)));
    }
    return exists;
}

km_access *km_walk_access(km_walker *walker, const km_place *place, const km_c_node *node,
                          bool writes) {
    km_base *base = place->base;
    if (node->type->is_volatile) {
        g_autofree char *text = km_c_text(node);
        km_refuse_loop(walker->survey, "%s is volatile", text);
    }
    if (writes && walker->in_head && !base->is_private)
        km_refuse_loop(walker->survey, "its head changes more than its counter");
    if (walker->lazy && !surely_exists(walker, place))
        km_walk_risk(walker);
    count_access(walker, place);
    km_access *access = KM_WALK_NEW(walker, km_access);
    *access = (km_access){.place = *place,
                          .node = node,
                          .site = walker->frame ? walker->frame->site : node,
                          .type = place->count && place->is_sealed ? NULL : node->type,
                          .condition = walker->condition,
                          .nest = walker->nest,
                          .reads = !writes,
                          .writes = writes,
                          .is_conditional = walker->branches > 0,
                          .in_head = walker->in_head};
    g_ptr_array_add(base->accesses, access);
    base->is_written |= writes;
    base->always_used |=
        !walker->branches && !km_walk_depth(walker) && place->count && !place->at[0].index->count;
    return access;
}

/* The C for an invariant place, and what must hold for it to be evaluated early. */
static const char *text_of(km_walker *walker, const km_place *place, const bool **evaluable) {
    const km_base *base = place->base;
    const char *text = place->view ? NULL : base->text;
    bool certain = !walker->branches && !km_walk_depth(walker), fixed = true;
    for (size_t i = 0; text && i < place->count; i++) {
        const km_selector *selector = &place->at[i];
        const char *index = selector->field ? "" : km_poly_text(walker->survey, selector->index);
        fixed &= selector->field || !selector->index->count;
        text = !index            ? NULL
               : selector->field ? km_walk_format(walker, "%s.%s", text, selector->field->name)
                                 : km_walk_format(walker, "%s[%s]", text, index);
    }
    *evaluable = certain || !base->is_pointer ? NULL : &base->always_used;
    return certain || fixed ? text : NULL;
}

static km_symbolic load_invariant(km_walker *walker, const km_place *place, const km_c_node *node) {
    const void *key = km_algebra_slot(walker->algebra, "load", place->base, place->view);
    for (size_t i = 0; i < place->count; i++)
        key = km_algebra_slot(walker->algebra, "at", key, place->at[i].index);
    const km_c_type *type = node->type;
    const void **slot =
        km_algebra_slot(walker->algebra, type->name ? type->name : type->spelling, key, NULL);
    if (*slot)
        return *(const km_symbolic *)*slot;
    km_symbolic *value = KM_WALK_NEW(walker, km_symbolic);
    const bool *evaluable = NULL;
    const char *text = text_of(walker, place, &evaluable);
    if (type->kind == KM_C_TYPE_POINTER) {
        km_base loaded = {.name = km_algebra_keep(walker->algebra, km_c_text(node)),
                          .text = text,
                          .evaluable = evaluable,
                          .layout = layout_of(walker, type->element, true),
                          .is_pointer = true,
                          .reached_otherwise = true};
        *value = km_walk_pointer(km_walk_start(walker, new_base(walker, loaded)));
    } else {
        *value = km_walk_unknown(walker, type, KM_INVARIANT);
        km_atom *atom = (km_atom *)km_poly_atom(value->poly);
        atom->text = text;
        atom->evaluable = evaluable;
    }
    *slot = value;
    return *value;
}

/* Where pointers are distinct, those in a table are too, and so act as one more subscript. */
static km_symbolic load_row(km_walker *walker, const km_place *place, const km_c_node *node) {
    const void **slot = km_algebra_slot(walker->algebra, "rows", place->base, NULL);
    if (!*slot)
        *slot = new_base(
            walker,
            (km_base){.name = place->base->name, .is_pointer = true, .reached_otherwise = true});
    km_walk_risk(walker);
    km_place row = *place;
    row.base = (km_base *)*slot;
    km_selector first = first_element(walker);
    first.is_row = true;
    return km_walk_pointer(
        selected(walker, &row, first, layout_of(walker, node->type->element, true)));
}

km_symbolic km_walk_load(km_walker *walker, const km_place *place, const km_c_node *node) {
    km_access *access = km_walk_access(walker, place, node, false);
    int depth = km_place_depth(place);
    bool pointer = node->type->kind == KM_C_TYPE_POINTER;
    bool is_row = pointer && walker->survey->distinct_pointers && depth != G_MAXINT &&
                  place->count && !place->view;
    access->is_pinned = (pointer || node->type->kind == KM_C_TYPE_INTEGER) &&
                        (depth == KM_INVARIANT || is_row) &&
                        !g_hash_table_contains(walker->survey->unsteady, node);
    if (!access->is_pinned)
        return km_walk_unknown(walker, node->type, km_walk_depth(walker));
    return is_row ? load_row(walker, place, node) : load_invariant(walker, place, node);
}
