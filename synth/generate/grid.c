#include "synth/generate/loops.h"

const char *km_grid_place(km_draft *draft, const char *const at[3]) {
    const char *const *extent = draft->grid.extent;
    if (draft->grid.dimensions == 1)
        return at[0];
    const char *row = draft->grid.dimensions == 2
                          ? at[1]
                          : km_text_of(draft, "(%s * %s + %s)", at[2], extent[1], at[1]);
    return km_text_of(draft, "%s * %s + %s", row, extent[0], at[0]);
}

static void name_axes(km_draft *draft) {
    static const char *const names[][2][3] = {{{"i"}, {"n"}},
                                              {{"gid"}, {"count"}},
                                              {{"x", "y", "z"}, {"width", "height", "depth"}},
                                              {{"col", "row", "slice"}, {"cols", "rows", "slices"}},
                                              {{"ix", "iy", "iz"}, {"nx", "ny", "nz"}}};
    km_grid *grid = &draft->grid;
    unsigned style = grid->dimensions == 1 ? km_below(draft, 2) : 2 + km_below(draft, 3);
    for (unsigned d = 0; d < grid->dimensions; d++) {
        grid->at[d] = km_name(draft, names[style][0][d]);
        grid->extent[d] = km_parameter_of(draft, KM_PART_SCALARS, "const int ", names[style][1][d]);
    }
}

/* Declares the global ids, and returns their comparisons with the extents, joined. */
static const char *declare_ids(km_draft *draft, const char *const ids[3], const char *comparison,
                               const char *joint) {
    const char *test = "";
    for (unsigned d = 0; d < draft->grid.dimensions; d++) {
        km_line(draft, "const int %s = get_global_id(%u);", ids[d], d);
        test = km_text_of(draft, "%s%s%s %s %s", test, d ? joint : "", ids[d], comparison,
                          draft->grid.extent[d]);
    }
    return test;
}

static void leave_if_outside(km_draft *draft, const char *const ids[3]) {
    if (draft->is_loop) {
        km_loop_open(draft, ids);
        return;
    }
    km_line(draft, "if (%s)", declare_ids(draft, ids, ">=", " || "));
    km_line(draft, "    return;");
    km_blank_line(draft);
}

static void open_runs(km_draft *draft, bool carries) {
    km_grid *grid = &draft->grid;
    const char *item = km_name(draft, "item"), *items = grid->extent[0];
    const char *length =
        grid->sweeps ? km_parameter_of(draft, KM_PART_SCALARS, "const int ", "length row_size")
                     : km_define(draft, "RUN PER_ITEM", KM_PICK(draft, 2, 4, 4, 8, 16));
    leave_if_outside(draft, (const char *[3]){item});
    grid->extent[0] = km_text_of(draft, "(%s * %s)", items, length);
    if (carries) {
        grid->carry = km_name(draft, "running carried");
        km_line(draft, "%s %s = %s;", draft->type, grid->carry, km_number(draft, 0).text);
    }
    const char *turn = km_count_to(draft, "e", length);
    if (km_chance(draft, 60))
        km_line(draft, "const int %s = %s * %s + %s;", grid->at[0], item, length, turn);
    else
        km_line(draft, "const int %s = %s * %s + %s;", grid->at[0], turn, items, item);
}

static void open_chunks(km_draft *draft) {
    const char *at = draft->grid.at[0], *extent = draft->grid.extent[0];
    const char *chunk = km_name(draft, "chunk"), *start = km_name(draft, "start");
    km_line(draft, "const int %s = (%s + get_global_size(0) - 1) / get_global_size(0);", chunk,
            extent);
    km_line(draft, "const int %s = get_global_id(0) * %s;", start, chunk);
    km_line(draft, "for (int %s = %s; %s < min(%s + %s, %s); %s++) {", at, start, at, start, chunk,
            extent, at);
}

/* The axes from `first` to below `end` are loops, and the others are the launch's dimensions. */
static void open_lines(km_draft *draft) {
    const km_grid *grid = &draft->grid;
    unsigned looped = 1 + km_below(draft, grid->dimensions - 1);
    unsigned first = km_chance(draft, 60) ? 0 : grid->dimensions - looped, end = first + looped;
    for (unsigned d = 0, launched = 0; d < grid->dimensions; d++) {
        if (d >= first && d < end)
            continue;
        km_line(draft, "const int %s = get_global_id(%u);", grid->at[d], launched++);
        km_line(draft, "if (%s >= %s)", grid->at[d], grid->extent[d]);
        km_line(draft, "    return;");
    }
    for (unsigned d = end; d-- > first;)
        km_line(draft, "for (int %s = 0; %s < %s; %s++) {", grid->at[d], grid->at[d],
                grid->extent[d], grid->at[d]);
}

/* A work-group shares a row. */
static void open_teams(km_draft *draft) {
    const km_grid *grid = &draft->grid;
    km_line(draft, "const int %s = get_group_id(0);", grid->at[1]);
    km_line(draft, "if (%s >= %s)", grid->at[1], grid->extent[1]);
    km_line(draft, "    return;");
    km_line(draft, "for (int %s = get_local_id(0); %s < %s; %s += get_local_size(0)) {",
            grid->at[0], grid->at[0], grid->extent[0], grid->at[0]);
}

static void open_sweep(km_draft *draft) {
    unsigned dimensions = draft->grid.dimensions;
    if (dimensions == 1 && km_chance(draft, 35))
        open_chunks(draft);
    else if (dimensions == 1)
        open_runs(draft, false);
    else if (dimensions == 2 && km_chance(draft, 25))
        open_teams(draft);
    else
        open_lines(draft);
}

static void open_together(km_draft *draft) {
    km_grid *grid = &draft->grid;
    const char *ids[3] = {0};
    for (unsigned d = 0; d < grid->dimensions; d++)
        ids[d] = km_text_of(draft, "global_%c", "xyz"[d]);
    grid->inside = declare_ids(draft, ids, "<", " && ");
    for (unsigned d = 0; d < grid->dimensions; d++) {
        km_line(draft, "const int l%c = get_local_id(%u);", "xyz"[d], d);
        km_line(draft, "const int %s = min(%s, %s - 1);", grid->at[d], ids[d], grid->extent[d]);
    }
}

void km_grid_open(km_draft *draft, bool carries) {
    km_grid *grid = &draft->grid;
    name_axes(draft);
    const char *at = grid->at[0];
    if (grid->sweeps)
        open_sweep(draft);
    else if (grid->walk == KM_WALK_TOGETHER)
        open_together(draft);
    else if (grid->walk == KM_WALK_RUNS)
        open_runs(draft, carries);
    else if (grid->walk == KM_WALK_STRIDED)
        km_line(draft, "for (int %s = get_global_id(0); %s < %s; %s += get_global_size(0)) {", at,
                at, grid->extent[0], at);
    else if (grid->unguarded && grid->dimensions == 1)
        km_line(draft, "const int %s = get_global_id(0);", at);
    else if (draft->is_loop || km_chance(draft, 70))
        leave_if_outside(draft, grid->at);
    else
        km_line(draft, "if (%s) {", declare_ids(draft, grid->at, "<", " && "));
    grid->index = grid->dimensions == 1 ? at : km_name(draft, "idx cell");
    if (grid->dimensions > 1)
        km_line(draft, "const int %s = %s;", grid->index, km_grid_place(draft, grid->at));
    km_blank_line(draft);
}

void km_grid_close(km_draft *draft) {
    while (draft->indent > 1)
        km_line(draft, "}");
}
