/* A region's text in its chosen shapes. Statements keep their own text. */
#include "analysis/edits/region.h"

/* One element, or one array of them, that is held in a variable. */
typedef struct {
    km_held held;
    char *name, *use; /* with its subscripts */
    GString *extents;
} variable;

typedef struct {
    km_heads heads;
    const km_part *core;
    GArray *variables;
    unsigned copies; /* the first of them */
} band_text;

static void clear_variable(void *item) {
    variable *own = item;
    g_free(own->name);
    g_free(own->use);
    g_string_free(own->extents, true);
}

static bool varies_in_block(const band_text *state, const km_c_node *place, int depth) {
    return state->heads.blocks[depth] &&
           (!place || km_c_mentions(place, state->heads.band->loops[depth]->counted.counter));
}

static variable variable_for(const band_text *state, km_held held, const char *role) {
    const km_c_node *named = held.place;
    while (named->kind != KM_C_NAME && named->count)
        named = named->children[0];
    unsigned number = state->variables->len - (g_str_equal(role, "held") ? state->copies : 0);
    g_autofree char *ending = number ? g_strdup_printf("%s_%u", role, number + 1) : g_strdup(role);
    return (variable){held,
                      km_fresh_name(state->heads.band->region->all,
                                    named->symbol ? named->symbol->name : "km", ending),
                      NULL, g_string_new(NULL)};
}

/* Writes the copy of a tile of an operand, with the middle loop's turns side by side. */
static void add_copy(band_text *state, const km_c_node *place) {
    km_heads *heads = &state->heads;
    const km_band *band = heads->band;
    variable made = variable_for(state, (km_held){.place = place}, "packed");
    int row = heads->shape->order[band->last], column = heads->shape->order[band->last - 1];
    made.use = g_strdup_printf("%s[%s - %s][%s - %s]", made.name, band->names[row],
                               band->names[KM_TILE_TERMS + row], band->names[column],
                               band->names[KM_TILE_TERMS + column]);
    if (!state->copies++)
        km_open_lines(heads->lines, true, "%s", "");
    km_write_line(heads->lines, "%s %s[%u][%u];", place->type->name, made.name,
                  heads->shape->tiles[row], heads->shape->tiles[column]);
    unsigned depth = heads->lines->depth;
    g_autofree char *text = km_copy_of(&place->span);
    km_open_face(heads);
    km_write_line(heads->lines, "%s = %s;", made.use, text);
    km_close_lines(heads->lines, depth);
    g_array_append_val(state->variables, made);
}

static void add_variable(band_text *state, km_held held) {
    const km_heads *heads = &state->heads;
    variable made = variable_for(state, held, "held");
    GString *use = g_string_new(made.name);
    for (int place = heads->band->top; place <= heads->band->last; place++) {
        int depth = heads->shape->order[place];
        if (!varies_in_block(state, held.place, depth))
            continue;
        g_autofree char *offset = km_offset_in_block(heads, depth, true);
        g_string_append_printf(made.extents, "[%u]", heads->blocks[depth]);
        g_string_append_printf(use, "[%s]", offset);
    }
    made.use = g_string_free(use, false);
    g_array_append_val(state->variables, made);
}

/* Opens the loops of the blocks that a place varies in; with none given, of all. */
static void open_blocks(band_text *state, const km_c_node *place, bool is_whole, bool with_brace) {
    const km_band *band = state->heads.band;
    for (int at = band->top; at < band->last; at++)
        if (varies_in_block(state, place, state->heads.shape->order[at]))
            km_open_block(&state->heads, state->heads.shape->order[at], is_whole,
                          with_brace && at + 1 == band->last);
}

static void move_variables(band_text *state, bool across_loop, bool loads) {
    km_lines *lines = state->heads.lines;
    for (unsigned i = state->copies, depth = lines->depth; i < state->variables->len; i++) {
        const variable *own = &g_array_index(state->variables, variable, i);
        const km_c_node *place = own->held.place;
        if (own->held.across_loop != across_loop)
            continue;
        g_autofree char *text = km_copy_of(&place->span);
        if (loads && !own->extents->len) {
            km_write_line(lines, "%s %s = %s;", place->type->spelling, own->name, text);
            continue;
        }
        if (loads)
            km_write_line(lines, "%s %s%s;", place->type->spelling, own->name, own->extents->str);
        open_blocks(state, place, true, false);
        km_write_line(lines, "%s = %s;", loads ? own->use : text, loads ? text : own->use);
        km_close_lines(lines, depth);
    }
}

typedef struct {
    const GArray *variables;
    unsigned count;
    km_edits *edits;
} substitution;

static bool substitute(const km_c_node *node, void *data) {
    const substitution *state = data;
    for (unsigned i = 0; i < state->count; i++) {
        const variable *own = &g_array_index(state->variables, variable, i);
        if (km_c_equal(node, own->held.place))
            return !km_edits_replace(state->edits, node->span.begin, node->span.end, own->use);
    }
    return true;
}

/* With this many of the variables in place of their elements. */
static void write_core(band_text *state, unsigned count) {
    const km_c_file *file = state->core->node->span.file;
    for (unsigned i = 0; i < state->core->parts->len; i++) {
        const km_part *statement = state->core->parts->pdata[i];
        g_autoptr(km_edits) edits = count ? km_edits_new(file->text, file->size) : NULL;
        if (edits)
            km_c_walk(statement->node, substitute, &(substitution){state->variables, count, edits});
        km_write_statement(state->heads.lines, statement, edits);
    }
}

/* The innermost loop around whole blocks, and beside it the plain loops for what is left over. */
static void write_blocks(band_text *state, int innermost) {
    km_heads *heads = &state->heads;
    km_lines *lines = heads->lines;
    bool holds_across = false, jams = km_has_sizes(heads->blocks);
    for (unsigned i = 0; i < state->variables->len; i++)
        holds_across |= g_array_index(state->variables, variable, i).held.across_loop;
    km_open_if_whole(heads, holds_across ? innermost : -1);
    unsigned depth = lines->depth;
    move_variables(state, true, true);
    km_open_loop(heads, innermost, true);
    move_variables(state, false, true);
    open_blocks(state, NULL, true, true);
    write_core(state, state->variables->len);
    km_close_lines(lines, depth + 1);
    move_variables(state, false, false);
    km_close_lines(lines, depth);
    move_variables(state, true, false);
    if (!jams)
        return;
    km_write_else(lines);
    /* A loop that accumulates stays outside, so that each turn need not wait for the one before. */
    if (holds_across)
        km_open_loop(heads, innermost, false);
    open_blocks(state, NULL, false, holds_across);
    if (!holds_across)
        km_open_loop(heads, innermost, true);
    write_core(state, state->copies);
}

static void write_band(km_lines *lines, const km_shape *shape) {
    const km_band *band = shape->band;
    g_autoptr(GArray) variables = g_array_new(false, false, sizeof(variable)),
                      held = km_find_held(shape);
    g_array_set_clear_func(variables, clear_variable);
    band_text state = {{.shape = shape, .band = band, .lines = lines, .blocks = shape->jams},
                       band->loops[band->last],
                       variables,
                       0};

    for (int depth = band->top; depth <= band->last; depth++)
        km_write_comments(lines, band->loops[depth]);
    int innermost = shape->order[band->last];
    km_open_tiles(&state.heads);
    g_autoptr(GPtrArray) packed = km_find_packed(shape);
    for (unsigned i = 0; i < packed->len; i++)
        add_copy(&state, packed->pdata[i]);
    for (unsigned i = 0; i < held->len; i++)
        add_variable(&state, g_array_index(held, km_held, i));
    km_open_outer_loops(&state.heads, band->last - 1);
    if (held->len || km_has_sizes(shape->jams)) {
        write_blocks(&state, innermost);
    } else {
        km_open_loop(&state.heads, innermost, true);
        write_core(&state, state.copies);
    }
}

typedef struct {
    km_heads heads;
    GPtrArray *scalars;
    bool is_whole;
} strip_text;

/* Copies the scalars of statements [first, end) of a loop in from their arrays, or out to them. */
static void copy_scalars(const strip_text *state, const km_part *loop, unsigned first, unsigned end,
                         bool loads) {
    const km_candidates *all = state->heads.band->region->all;
    const km_part *striped = state->heads.shape->loop;
    g_autofree char *offset = km_offset_in_block(&state->heads, striped->depth, state->is_whole);
    for (unsigned i = 0; i < state->scalars->len; i++) {
        const km_c_symbol *scalar = state->scalars->pdata[i];
        bool is_named = false, is_declared = false, is_set = false;
        for (unsigned k = first; k < end; k++) {
            const km_c_node *node = ((const km_part *)loop->parts->pdata[k])->node;
            is_named |= km_c_mentions(node, scalar);
            is_declared |= km_c_declared_in(scalar, node);
            is_set |=
                km_is_assigned_in(all->plan.usage, scalar, node) || (is_declared && scalar->value);
        }
        g_autofree char *array = km_fresh_name(all, scalar->name, "each");
        bool declares = km_c_declared_in(scalar, striped->node);
        if (loads && is_named && !is_declared)
            km_write_line(state->heads.lines, "%s%s%s = %s[%s];",
                          declares ? km_copy_type(scalar) : "", declares ? " " : "", scalar->name,
                          array, offset);
        else if (!loads && is_set)
            km_write_line(state->heads.lines, "%s[%s] = %s;", array, offset, scalar->name);
    }
}

static void write_side_by_side(strip_text *state, const km_part *loop) {
    km_lines *lines = state->heads.lines;
    for (unsigned first = 0, end = 0, depth = lines->depth; first < loop->parts->len; first = end) {
        const km_part *part = loop->parts->pdata[end++];
        if (part->parts) {
            km_write_comments(lines, part);
            km_write_head(lines, part, true);
            write_side_by_side(state, part);
        } else {
            while (end < loop->parts->len && !((const km_part *)loop->parts->pdata[end])->parts)
                end++;
            km_open_block(&state->heads, state->heads.band->top, state->is_whole, true);
            copy_scalars(state, loop, first, end, true);
            for (unsigned i = first; i < end; i++)
                km_write_statement(lines, loop->parts->pdata[i], NULL);
            copy_scalars(state, loop, first, end, false);
        }
        km_close_lines(lines, depth);
    }
}

static void write_parts(km_lines *lines, const GPtrArray *shapes, const km_part *loop,
                        unsigned first, unsigned end);

static void write_strips(km_lines *lines, const km_shape *shape) {
    const km_part *loop = shape->loop;
    const km_region *region = shape->band->region;
    unsigned blocks[KM_DEEPEST] = {0};
    blocks[loop->depth] = shape->strip;
    g_autoptr(GPtrArray) scalars = km_strip_scalars(region, loop);
    strip_text state = {{.shape = shape, .band = shape->band, .lines = lines, .blocks = blocks},
                        scalars,
                        shape->strip <= KM_LONGEST_UNROLLED};
    km_write_comments(lines, loop);
    km_open_tiles(&state.heads);
    km_open_outer_loops(&state.heads, loop->depth);
    if (state.is_whole)
        km_open_if_whole(&state.heads, -1);
    else
        km_open_lines(lines, true, "%s", "");
    for (unsigned i = 0; i < scalars->len; i++) {
        const km_c_symbol *scalar = scalars->pdata[i];
        g_autofree char *array = km_fresh_name(region->all, scalar->name, "each");
        km_write_line(lines, "%s %s[%u] = {0};", km_copy_type(scalar), array, shape->strip);
    }
    write_side_by_side(&state, loop);
    if (!state.is_whole)
        return;
    km_write_else(lines);
    km_open_block(&state.heads, loop->depth, false, true);
    write_parts(lines, &(GPtrArray){0}, loop, loop->first, loop->end);
}

/* The sum of the chosen shapes of one piece of a loop; it has no band if there are none. */
static km_shape shape_of(const GPtrArray *shapes, const km_part *loop, unsigned first) {
    km_shape sum = {0};
    for (unsigned i = 0; i < shapes->len; i++) {
        const km_shape *shape = shapes->pdata[i];
        if (!shape->band || shape->loop != loop || shape->first != first)
            continue;
        sum = sum.band ? sum : *shape;
        for (int depth = 0; depth < KM_DEEPEST; depth++) {
            sum.tiles[depth] |= shape->tiles[depth];
            sum.jams[depth] |= shape->jams[depth];
        }
        sum.strip |= shape->strip;
        sum.packs |= shape->packs;
        sum.holds |= shape->holds;
        sum.threads |= shape->threads;
        sum.rotates |= shape->rotates;
    }
    return sum;
}

static unsigned next_cut(const GPtrArray *shapes, const km_part *loop, unsigned first,
                         unsigned end) {
    for (unsigned i = 0; i < shapes->len; i++) {
        const km_shape *shape = shapes->pdata[i];
        if (!shape->band && shape->loop == loop && shape->first > first)
            end = MIN(end, shape->first);
    }
    return end;
}

/* Writes those of a loop's pieces that hold statements [first, end). */
static void write_loop(km_lines *lines, const GPtrArray *shapes, const km_part *loop,
                       unsigned first, unsigned end) {
    for (unsigned cut = first, depth = lines->depth; first < end; first = cut) {
        cut = next_cut(shapes, loop, first, end);
        km_shape shape = shape_of(shapes, loop, first);
        if (shape.strip) {
            write_strips(lines, &shape);
        } else if (shape.holds || (shape.band && shape.band->top < shape.band->last)) {
            write_band(lines, &shape);
        } else {
            km_write_comments(lines, loop);
            if (shape.threads)
                km_write_directive(&(km_heads){
                    .shape = &shape, .band = shape.band, .lines = lines, .blocks = shape.jams});
            km_write_head(lines, loop, true);
            write_parts(lines, shapes, loop, first, cut);
        }
        km_close_lines(lines, depth);
    }
}

static void write_parts(km_lines *lines, const GPtrArray *shapes, const km_part *loop,
                        unsigned first, unsigned end) {
    for (unsigned i = 0; i < loop->parts->len; i++) {
        const km_part *part = loop->parts->pdata[i];
        if (part->parts)
            write_loop(lines, shapes, part, MAX(first, part->first), MIN(end, part->end));
        else if (part->first >= first && part->first < end)
            km_write_statement(lines, part, NULL);
    }
}

static void write_changed(const GPtrArray *shapes, const km_part *loop, km_edits *edits) {
    bool is_changed = false;
    for (unsigned i = 0; i < shapes->len; i++)
        is_changed |= ((const km_shape *)shapes->pdata[i])->loop == loop;
    for (unsigned i = 0; !is_changed && loop->parts && i < loop->parts->len; i++)
        write_changed(shapes, loop->parts->pdata[i], edits);
    if (!is_changed)
        return;
    km_lines lines = km_lines_for(loop);
    /* Several pieces must stay one statement, and an else that follows must keep its if. */
    const km_c_span *span = &loop->node->span;
    if (loop->node->parent->kind != KM_C_BLOCK &&
        (next_cut(shapes, loop, loop->first, loop->end) < loop->end ||
         g_str_has_prefix(km_c_skip_blanks(span->file->text + span->end), "else")))
        km_open_lines(&lines, true, "%s", "");
    write_loop(&lines, shapes, loop, loop->first, loop->end);
    km_close_lines(&lines, 0);
    km_lines_finish(&lines, edits);
}

void km_write_shapes(const km_region *region, const GPtrArray *shapes, km_edits *edits) {
    write_changed(shapes, region->root, edits);
}

void km_write_guarded(const km_region *region, const km_edits *inside, km_edits *edits) {
    const km_c_span *span = &region->root->node->span;
    g_autofree char *changed = km_edited_copy(inside, span), *original = km_copy_of(span);
    g_autofree char *condition =
        km_condition_for(&(km_loop_plan){.verdict = region->verdict}, "\n    ");
    km_lines lines = km_lines_for(region->root);
    lines.read = span->end;
    if (condition)
        km_open_lines(&lines, true, "if (%s)", condition);
    km_write_line(&lines, "%s", g_strstrip(changed));
    if (condition) {
        km_write_else(&lines);
        km_write_line(&lines, "%s", original);
    }
    km_close_lines(&lines, 0);
    km_lines_finish(&lines, edits);
}
