/* The elements of memory that an innermost loop may keep in variables: those that it accumulates
 * into, and copies of those that it only reads. */
#include "analysis/edits/region.h"

static bool is_place(const km_part *core, const km_access *access, const km_c_node *place) {
    return km_c_contains(core->node, access->node) && km_c_equal(access->node, place);
}

/* Whether nothing else can touch the element while it is held, its own other copies included. */
static bool is_undisturbed(const km_shape *shape, km_held held) {
    const km_band *band = shape->band;
    const km_part *core = band->loops[band->last];
    const GArray *dependences = band->region->dependences;
    for (unsigned i = 0; i < dependences->len; i++) {
        const km_dependence *dependence = &g_array_index(dependences, km_dependence, i);
        bool is_within = km_lies_in(dependence, core, band->top), crosses_copies = false;
        for (int depth = band->top; depth <= band->last; depth++) {
            if (!dependence->directions[depth])
                continue;
            is_within &=
                shape->jams[depth] || (held.across_loop && depth == shape->order[band->last]);
            crosses_copies |= km_c_mentions(held.place, band->loops[depth]->counted.counter);
        }
        bool first = is_place(core, dependence->earlier, held.place),
             second = is_place(core, dependence->later, held.place);
        if (is_within && (first != second || (first && crosses_copies)))
            return false;
    }
    return true;
}

typedef struct {
    const km_c_node *place;
    unsigned count;
    bool are_spelled;
} occurrences;

static bool note_occurrence(const km_c_node *node, void *data) {
    occurrences *found = data;
    bool is_same = km_c_equal(node, found->place);
    found->count += is_same;
    found->are_spelled &= !is_same || (km_is_spelled(node) && node->parent->kind != KM_C_ADDRESS);
    return true;
}

/* The element that a statement always updates, if only the counters decide which it is. */
static const km_c_node *updated_by(const km_region *region, const km_part *statement) {
    const km_c_node *update =
        statement->node->kind == KM_C_EVALUATE ? statement->node->children[0] : NULL;
    if (!update || (update->kind != KM_C_ASSIGN && update->kind != KM_C_STEP))
        return NULL;
    const km_c_node *place = update->children[0],
                    *body = statement->outer->node->children[KM_C_FOR_BODY];
    bool is_usable = place->kind != KM_C_NAME && place->kind != KM_C_OPAQUE &&
                     km_c_is_arithmetic(place->type) && place->type->size > 1 &&
                     (place->kind != KM_C_MEMBER || !place->symbol->bits);
    for (size_t i = 0; is_usable && i < place->count; i++)
        is_usable = km_is_invariant(region, place->children[i], body);
    occurrences found = {place, 0, true};
    km_c_walk(body, note_occurrence, &found);
    return is_usable && found.are_spelled && (found.count > 1 || !km_c_is(update, KM_C_ASSIGN, "="))
               ? place
               : NULL;
}

GArray *km_find_held(const km_shape *shape) {
    const km_band *band = shape->band;
    const km_part *core = band->loops[band->last];
    int innermost = shape->order[band->last];
    GArray *all = g_array_new(false, false, sizeof(km_held));
    for (unsigned i = 0; shape->holds && i < core->parts->len; i++) {
        km_held held = {.place = updated_by(band->region, core->parts->pdata[i])};
        bool is_new = held.place, is_reused = false;
        for (unsigned k = 0; is_new && k < all->len; k++)
            is_new = !km_c_equal(g_array_index(all, km_held, k).place, held.place);
        if (!is_new)
            continue;
        held.across_loop = band->is_linear[innermost] &&
                           !km_c_mentions(held.place, band->loops[innermost]->counted.counter);
        for (int depth = band->top; depth <= band->last; depth++)
            is_reused |= shape->jams[depth] &&
                         !km_c_mentions(held.place, band->loops[depth]->counted.counter);
        if ((held.across_loop || is_reused) && is_undisturbed(shape, held))
            g_array_append_val(all, held);
    }
    return all;
}

km_shape km_face_first(const km_shape *shape) {
    km_shape face = *shape;
    for (int place = 0, top = shape->band->top; place < 3; place++)
        face.order[top + place] = shape->order[top + (place + 1) % 3];
    return face;
}

static bool may_pack(const km_shape *shape, const km_access *access) {
    const km_band *band = shape->band;
    const km_c_node *place = access->node,
                    *body = band->loops[band->last]->node->children[KM_C_FOR_BODY];
    bool may = !access->writes && !access->is_conditional &&
               access->nest == band->loops[band->last]->nest && place->kind == KM_C_SUBSCRIPT &&
               km_c_contains(body, place) && place->type->size > 1 &&
               km_c_is_arithmetic(place->type) &&
               km_lies_apart(access, band->loops[shape->order[band->top + 1]]);
    for (int at = band->top; may && at <= band->last; at++)
        may = km_c_mentions(place, band->loops[shape->order[at]]->counted.counter) ==
              (at > band->top);
    for (size_t i = 0; may && i < place->count; i++)
        may = km_is_invariant(band->region, place->children[i], body);
    const GArray *dependences = band->region->dependences;
    for (unsigned i = 0; may && i < dependences->len; i++) {
        const km_dependence *dependence = &g_array_index(dependences, km_dependence, i);
        may = !km_lies_in(dependence, band->loops[band->last], band->top) ||
              (dependence->earlier != access && dependence->later != access);
    }
    occurrences found = {place, 0, true};
    if (may)
        km_c_walk(body, note_occurrence, &found);
    return may && found.are_spelled;
}

static gboolean are_equal(const void *a, const void *b) {
    return km_c_equal(a, b);
}

GPtrArray *km_find_packed(const km_shape *shape) {
    GPtrArray *places = g_ptr_array_new();
    const GPtrArray *bases = shape->band->region->verdict->survey.bases;
    for (unsigned i = 0; shape->packs && i < bases->len; i++) {
        const GPtrArray *accesses = ((const km_base *)bases->pdata[i])->accesses;
        for (unsigned k = 0; k < accesses->len; k++) {
            const km_access *access = accesses->pdata[k];
            if (may_pack(shape, access) &&
                !g_ptr_array_find_with_equal_func(places, access->node, are_equal, NULL))
                g_ptr_array_add(places, (void *)access->node);
        }
    }
    return places;
}
