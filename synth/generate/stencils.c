/* Fetches from around the work-item's place. */
#include "synth/generate/stages.h"

#include <math.h>
#include <string.h>

/* The largest work-groups that tiles have room for. */
enum { MOST_ROW_ITEMS = 256, MOST_SIDE_ITEMS = 32 };

static km_value neighbour(km_draft *draft, km_source source, unsigned d, int offset, bool wraps) {
    static const char *const names[][2] = {
        {"west", "east"}, {"north", "south"}, {"below", "above"}};
    const char *at[3], *own = draft->grid.at[d], *extent = draft->grid.extent[d];
    memcpy(at, draft->grid.at, sizeof at);
    int reach = ABS(offset);
    if (offset < 0)
        at[d] = wraps ? km_text_of(draft, "(%s >= %d ? %s - %d : %s - 1)", own, reach, own, reach,
                                   extent)
                      : km_text_of(draft, "max(%s - %d, 0)", own, reach);
    else
        at[d] = wraps ? km_text_of(draft, "(%s + %d < %s ? %s + %d : 0)", own, reach, extent, own,
                                   reach)
                      : km_text_of(draft, "min(%s + %d, %s - 1)", own, reach, extent);
    km_value value = km_load(draft, source, km_grid_place(draft, at));
    const char *name = km_name(draft, names[d][offset > 0]);
    km_line(draft, "const %s %s = %s;", draft->type, name, value.text);
    return km_renamed(value, name);
}

void km_fetch_neighbours(km_draft *draft, G_GNUC_UNUSED double work) {
    km_source source = km_source_new(draft);
    unsigned dimensions = draft->grid.dimensions;
    int radius = 1 + (int)km_below(draft, 4 - dimensions);
    bool wraps = km_chance(draft, 25), sums = km_chance(draft, 50);
    km_let(draft, "centre", km_load(draft, source, draft->grid.index));
    for (int reach = 1; reach <= radius; reach++) {
        km_value ring = {0};
        for (unsigned d = 0; d < dimensions; d++) {
            km_value before = neighbour(draft, source, d, -reach, wraps);
            km_value after = neighbour(draft, source, d, reach, wraps);
            if (sums)
                ring = km_plus(draft, d ? km_plus(draft, ring, before) : before, after);
            else
                km_let(draft, NULL, km_combine(draft, before, after));
        }
        if (sums)
            km_let(draft, "ring around", ring);
    }
}

typedef struct {
    const char *radius, *offsets[3];
    unsigned first, end; /* the dimensions that it spans */
    double points;
} window;

static window choose_window(km_draft *draft, bool whole) {
    unsigned dimensions = draft->grid.dimensions;
    window made = {.end = dimensions};
    if (!whole && km_chance(draft, 30)) {
        made.first = km_below(draft, dimensions);
        made.end = made.first + 1;
    }
    unsigned span = made.end - made.first;
    unsigned radius = span == 1   ? KM_PICK(draft, 2, 3, 4, 8, 12)
                      : span == 2 ? KM_PICK(draft, 1, 1, 2, 3)
                                  : 1;
    made.radius = km_define(draft, "RADIUS HALO", radius);
    made.points = pow(2 * radius + 1, span);
    return made;
}

static void open_window(km_draft *draft, window *shape) {
    for (unsigned d = shape->end; d-- > shape->first;) {
        const char *k = shape->offsets[d] = km_name(draft, km_text_of(draft, "d%c", "xyz"[d]));
        km_line(draft, "for (int %s = -%s; %s <= %s; %s++) {", k, shape->radius, k, shape->radius,
                k);
    }
}

static void close_window(km_draft *draft, const window *shape, km_folding *fold, km_value centre,
                         double work) {
    if (km_chance(draft, 40))
        km_offer(draft, centre);
    if (km_chance(draft, 50)) {
        const char *taps = km_table_new(draft, "taps mask");
        for (unsigned d = shape->first; d < shape->end; d++)
            km_offer(draft,
                     km_element_at(draft, taps,
                                   km_text_of(draft, "%s + %s", shape->offsets[d], shape->radius)));
    }
    km_fold_term(draft, fold, work / shape->points);
    for (unsigned d = shape->first; d < shape->end; d++)
        km_line(draft, "}");
    km_fold_end(draft, fold, km_text_of(draft, "%.0f", shape->points));
}

static const char *clamped(km_draft *draft, unsigned d, const char *base, const char *offset) {
    const char *name = km_name(draft, km_text_of(draft, "s%c", "xyz"[d]));
    km_line(draft, "const int %s = clamp(%s + %s, 0, %s - 1);", name, base, offset,
            draft->grid.extent[d]);
    return name;
}

void km_fetch_window(km_draft *draft, double work) {
    km_source source = km_source_new(draft);
    window shape = choose_window(draft, false);
    km_value centre = km_let(draft, "centre", km_load(draft, source, draft->grid.index));
    km_folding fold = km_fold_begin(draft, shape.points);
    open_window(draft, &shape);
    const char *at[3];
    memcpy(at, draft->grid.at, sizeof at);
    for (unsigned d = shape.first; d < shape.end; d++)
        at[d] = clamped(draft, d, at[d], shape.offsets[d]);
    km_let(draft, "near_by sampled", km_load(draft, source, km_grid_place(draft, at)));
    close_window(draft, &shape, &fold, centre, work);
}

/* The work-group copies its block and a halo to local memory. Returns what the tile holds. */
static km_value fill_tile(km_draft *draft, const char *tile, const char *radius) {
    km_source source = km_source_new(draft);
    const char *at[3] = {0}, *slot = tile;
    for (unsigned d = draft->grid.dimensions; d--;) {
        char axis = "xyz"[d];
        const char *t = km_name(draft, km_text_of(draft, "t%c", axis));
        km_line(
            draft,
            "for (int %s = l%c; %s < (int)get_local_size(%u) + 2 * %s; %s += get_local_size(%u)) {",
            t, axis, t, d, radius, t, d);
        at[d] = clamped(draft, d, km_text_of(draft, "global_%c - l%c - %s", axis, axis, radius), t);
        slot = km_text_of(draft, "%s[%s]", slot, t);
    }
    km_value value = km_load(draft, source, km_grid_place(draft, at));
    km_line(draft, "%s = %s;", slot, value.text);
    for (unsigned d = 0; d < draft->grid.dimensions; d++)
        km_line(draft, "}");
    km_barrier(draft);
    km_blank_line(draft);
    return value;
}

static const char *tile_slot(km_draft *draft, const char *tile, const window *shape) {
    for (unsigned d = draft->grid.dimensions; d--;)
        tile = km_text_of(draft, "%s[l%c + %s%s%s]", tile, "xyz"[d], shape -> radius,
                          shape -> offsets[d] ? " + " : "",
                          shape->offsets[d] ? shape->offsets[d] : "");
    return tile;
}

void km_fetch_tiled_window(km_draft *draft, double work) {
    bool flat = draft->grid.dimensions == 1;
    window shape = choose_window(draft, true);
    const char *most = km_define(draft, "MAX_BLOCK", flat ? MOST_ROW_ITEMS : MOST_SIDE_ITEMS);
    const char *side = km_text_of(draft, "[%s + 2 * %s]", most, shape.radius);
    const char *tile = km_local_array(draft, draft->type, "tile cache",
                                      km_text_of(draft, "%s%s", side, flat ? "" : side));
    km_value held = fill_tile(draft, tile, shape.radius);
    km_value centre = km_let(draft, "centre", km_renamed(held, tile_slot(draft, tile, &shape)));
    km_folding fold = km_fold_begin(draft, shape.points);
    open_window(draft, &shape);
    km_let(draft, "near_by sampled", km_renamed(held, tile_slot(draft, tile, &shape)));
    close_window(draft, &shape, &fold, centre, work);
}
