/* The heads of a band's loops in a new shape: over tiles, over blocks that are unrolled, and within
 * those. Tiles and blocks count in a long, so that stepping past an int's limit cannot overflow. */
#include "analysis/edits/region.h"

static km_sum term_plus(int term, int64_t offset) {
    km_sum sum = {.constant = offset};
    sum.of[term] = 1;
    return sum;
}

static char *extreme_of(const km_band *band, const km_sums *sums, const char *macro) {
    char *text = km_sum_text(band, &sums->at[0]);
    for (unsigned i = 1; i < sums->count; i++) {
        g_autofree char *before = text, *next = km_sum_text(band, &sums->at[i]);
        text = g_strdup_printf("%s(%s, %s)", macro, before, next);
    }
    return text;
}

/* A bound at the turn of the tiles or blocks around it that makes it least, or greatest. */
static km_sum over_pieces(km_sum sum, const unsigned *sizes, int terms, bool greatest) {
    for (int depth = 0; depth < KM_DEEPEST; depth++) {
        if (!sizes[depth])
            continue;
        if ((sum.of[depth] > 0) == greatest)
            sum.constant += sum.of[depth] * (sizes[depth] - 1);
        sum.of[terms + depth] += sum.of[depth];
        sum.of[depth] = 0;
    }
    return sum;
}

static km_sum over_blocks(const km_heads *heads, km_sum sum, bool greatest) {
    return over_pieces(sum, heads->blocks, KM_BLOCK_TERMS, greatest);
}

static void open_strides(km_heads *heads, int depth, int term, const km_range *range,
                         unsigned size) {
    const km_band *band = heads->band;
    const km_c_type *compared = band->loops[depth]->counted.limit->type;
    g_autofree char *lower = extreme_of(band, &range->lower, "KM_MAX"),
                    *upper = extreme_of(band, &range->upper, "KM_MIN");
    const char *name = band->names[term];
    km_open_lines(heads->lines, false, "for (%s %s = %s; %s < %s; %s += %u)",
                  compared->size == 8 && !compared->is_signed ? "unsigned long" : "long", name,
                  lower, name, upper, name, size);
}

static void open_range(km_heads *heads, int depth, const char *first, const char *relation,
                       const char *limit, bool with_brace) {
    const km_part *loop = heads->band->loops[depth];
    const km_c_symbol *counter = loop->counted.counter;
    bool declares = km_c_declared_in(counter, loop->node);
    km_open_lines(heads->lines, with_brace, "for (%s%s%s = %s; %s %s %s; %s%s)",
                  declares ? counter->type->spelling : "", declares ? " " : "", counter->name,
                  first, counter->name, relation, limit, counter->name,
                  *relation == '<' ? "++" : "--");
}

static void open_within(km_heads *heads, int depth, km_range range, bool with_brace) {
    bool rises = heads->band->loops[depth]->counted.step > 0;
    for (unsigned i = 0; !rises && i < range.upper.count; i++)
        range.upper.at[i].constant--;
    g_autofree char *lower = extreme_of(heads->band, &range.lower, "KM_MAX"),
                    *upper = extreme_of(heads->band, &range.upper, "KM_MIN");
    open_range(heads, depth, rises ? lower : upper, rises ? "<" : ">=", rises ? upper : lower,
               with_brace);
}

void km_open_loop(km_heads *heads, int depth, bool with_brace) {
    const km_band *band = heads->band;
    const km_range *range = &heads->ranges[depth];
    if (!band->is_linear[depth] || (range->lower.count == 1 && range->upper.count == 1 &&
                                    !memcmp(range->lower.at, &band->lower[depth], sizeof(km_sum)) &&
                                    !memcmp(range->upper.at, &band->upper[depth], sizeof(km_sum))))
        km_write_head(heads->lines, band->loops[depth], with_brace);
    else
        open_within(heads, depth, *range, with_brace);
}

/* Narrows a range to a piece that starts no earlier than any of `passed`. */
static void narrow(km_range *range, int term, unsigned size, const km_sums *passed) {
    km_range narrowed = {0};
    km_add_sum(&narrowed.lower, term_plus(term, 0));
    km_add_sum(&narrowed.upper, term_plus(term, size));
    for (unsigned i = 0; i < range->lower.count; i++) {
        bool is_passed = false;
        for (unsigned k = 0; k < passed->count; k++)
            is_passed |= !memcmp(&passed->at[k], &range->lower.at[i], sizeof(km_sum));
        if (!is_passed)
            km_add_sum(&narrowed.lower, range->lower.at[i]);
    }
    for (unsigned i = 0; i < range->upper.count; i++)
        km_add_sum(&narrowed.upper, range->upper.at[i]);
    *range = narrowed;
}

static km_range range_of_blocks(const km_heads *heads, int depth) {
    km_range range = heads->ranges[depth];
    for (unsigned i = 0; i < range.lower.count; i++)
        range.lower.at[i] = over_blocks(heads, range.lower.at[i], false);
    for (unsigned i = 0; i < range.upper.count; i++)
        range.upper.at[i] = over_blocks(heads, range.upper.at[i], true);
    return range;
}

static void add_less(GString *condition, const km_band *band, km_sum less, const char *relation,
                     km_sum more) {
    g_autofree char *left = km_sum_text(band, &less), *right = km_sum_text(band, &more);
    bool is_constant = !memcmp(less.of, more.of, sizeof less.of);
    if (!is_constant || less.constant >= more.constant)
        g_string_append_printf(condition, "%s%s %s %s", condition->len ? " && " : "", left,
                               relation, right);
}

/* A bound that may trap was evaluated only if the loops around it ran. */
static void open_if_reached(km_heads *heads) {
    const km_band *band = heads->band;
    g_autoptr(GString) condition = g_string_new(NULL);
    for (int depth = band->top; depth < band->deepest_risk; depth++)
        add_less(condition, band, band->lower[depth], "<", band->upper[depth]);
    if (condition->len)
        km_open_lines(heads->lines, true, "if (%s)", condition->str);
}

void km_write_directive(const km_heads *heads) {
    const km_shape *shape = heads->shape;
    const km_region *region = heads->band->region;
    const km_part *last = heads->band->loops[heads->band->last];
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    for (unsigned i = 0; i < region->loops->len; i++) {
        const km_part *loop = region->loops->pdata[i];
        if (loop->depth >= shape->loop->depth && loop->first < shape->end &&
            shape->first < loop->end)
            g_ptr_array_add(variables, (void *)loop->counted.counter);
    }
    g_ptr_array_extend_and_steal(variables, km_scalars_of(region, last));
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0, first = 0; i < variables->len; i++) {
        const km_c_symbol *variable = variables->pdata[i];
        if (!km_c_declared_in(variable, shape->loop->node) &&
            g_ptr_array_find(variables, variable, &first) && first == i)
            g_string_append_printf(names, "%s%s", names->len ? ", " : " private(", variable->name);
    }
    int outermost = shape->order[shape->loop->depth];
    km_write_line(heads->lines, "#pragma omp parallel for%s%s%s", names->str, names->len ? ")" : "",
                  !shape->rotates                                       ? ""
                  : shape->tiles[outermost] || heads->blocks[outermost] ? " schedule(static, 1)"
                                                                        : " schedule(static, 8)");
}

static void narrow_to_tile(const km_heads *heads, int depth, km_range *range, km_range *extent) {
    km_band_extent(heads->band, depth, extent);
    narrow(range, KM_TILE_TERMS + depth, heads->shape->tiles[depth], &extent->lower);
}

void km_open_tiles(km_heads *heads) {
    const km_shape *shape = heads->shape;
    const km_band *band = heads->band;
    km_band_ranges(band, shape->order, heads->ranges);
    open_if_reached(heads);
    if (shape->threads)
        km_write_directive(heads);
    for (int place = band->top; place <= band->last; place++) {
        int depth = shape->order[place];
        km_range extent;
        if (!shape->tiles[depth])
            continue;
        km_sums upper = heads->ranges[depth].upper;
        narrow_to_tile(heads, depth, &heads->ranges[depth], &extent);
        /* Tiles beyond a diagonal are empty. */
        for (unsigned i = 0; i < upper.count; i++) {
            km_sum greatest = over_pieces(upper.at[i], shape->tiles, KM_TILE_TERMS, true);
            if (!memcmp(greatest.of, (int64_t[KM_DEEPEST]){0}, sizeof(int64_t[KM_DEEPEST])))
                km_add_sum(&extent.upper, greatest);
        }
        open_strides(heads, depth, KM_TILE_TERMS + depth, &extent, shape->tiles[depth]);
    }
}

void km_open_face(km_heads *heads) {
    const km_band *band = heads->band;
    g_autofree km_range *ranges = g_new0(km_range, KM_DEEPEST + 1);
    km_shape face = km_face_first(heads->shape);
    km_band_ranges(band, face.order, ranges);
    for (int place = band->top; place < band->last; place++) {
        int depth = face.order[place];
        narrow_to_tile(heads, depth, &ranges[depth], &ranges[KM_DEEPEST]);
        open_within(heads, depth, ranges[depth], false);
    }
}

void km_open_outer_loops(km_heads *heads, int last_place) {
    for (int place = heads->band->top; place <= last_place; place++) {
        int depth = heads->shape->order[place];
        km_range range = range_of_blocks(heads, depth);
        if (heads->blocks[depth])
            open_strides(heads, depth, KM_BLOCK_TERMS + depth, &range, heads->blocks[depth]);
        else
            km_open_loop(heads, depth, false);
    }
}

static char *start_of_block(const km_heads *heads, int depth) {
    return km_fresh_name(heads->band->region->all, heads->band->names[depth], "first");
}

void km_open_if_whole(km_heads *heads, int running) {
    const km_band *band = heads->band;
    g_autoptr(GString) condition = g_string_new(NULL);
    for (int depth = band->top; depth <= band->last; depth++) {
        const km_range *range = &heads->ranges[depth];
        int term = KM_BLOCK_TERMS + depth;
        for (unsigned i = 0; heads->blocks[depth] && i < range->lower.count; i++) {
            km_sum greatest = over_blocks(heads, range->lower.at[i], true);
            if (memcmp(&greatest, &range->lower.at[i], sizeof greatest) != 0)
                add_less(condition, band, greatest, "<=", term_plus(term, 0));
        }
        for (unsigned i = 0; heads->blocks[depth] && i < range->upper.count; i++)
            add_less(condition, band, term_plus(term, heads->blocks[depth]),
                     "<=", over_blocks(heads, range->upper.at[i], false));
        for (unsigned i = 0; depth == running && i < range->lower.count * range->upper.count; i++)
            add_less(condition, band, range->lower.at[i % range->lower.count], "<",
                     range->upper.at[i / range->lower.count]);
    }
    km_open_lines(heads->lines, true, condition->len ? "if (%s)" : "%s", condition->str);
    for (int depth = band->top; depth <= band->last; depth++) {
        g_autofree char *start = heads->blocks[depth] ? start_of_block(heads, depth) : NULL;
        if (start)
            km_write_line(heads->lines, "const %s %s = %s;",
                          band->loops[depth]->counted.counter->type->name, start,
                          band->names[KM_BLOCK_TERMS + depth]);
    }
}

void km_open_block(km_heads *heads, int depth, bool is_whole, bool with_brace) {
    unsigned size = heads->blocks[depth];
    if (is_whole) {
        g_autofree char *start = start_of_block(heads, depth),
                        *limit = g_strdup_printf("%s + %u", start, size);
        km_write_line(heads->lines, "#pragma GCC unroll %u", size);
        open_range(heads, depth, start, "<", limit, with_brace);
        return;
    }
    km_range range = heads->ranges[depth], blocks = range_of_blocks(heads, depth);
    narrow(&range, KM_BLOCK_TERMS + depth, size, &blocks.lower);
    open_within(heads, depth, range, with_brace);
}

char *km_offset_in_block(const km_heads *heads, int depth, bool is_whole) {
    g_autofree char *start = start_of_block(heads, depth);
    return g_strdup_printf("%s - %s", heads->band->names[depth],
                           is_whole ? start : heads->band->names[KM_BLOCK_TERMS + depth]);
}
