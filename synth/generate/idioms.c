/* Small habits of hand-written kernels, which widen what a search can reach. */
#include "synth/generate/stages.h"

#include <string.h>

/* Reads each block of elements backwards. */
static void read_mirrored(km_draft *draft) {
    const char *size = km_define(draft, "PERIOD", KM_PICK(draft, 3, 5, 6, 12, 20));
    const char *block = km_name(draft, "block_no"), *within = km_name(draft, "within");
    km_line(draft, "const int %s = %s / %s;", block, draft->grid.index, size);
    if (km_chance(draft, 60))
        km_line(draft, "const int %s = %s %% %s;", within, draft->grid.index, size);
    else
        km_line(draft, "const int %s = %s - %s * %s;", within, draft->grid.index, block, size);
    const char *place = km_text_of(draft, "(%s + 1) * %s - 1 - %s", block, size, within);
    km_let(draft, NULL, km_load(draft, km_source_new(draft), place));
}

static void read_flipped(km_draft *draft) {
    const km_grid *grid = &draft->grid;
    const char *at[3] = {grid->at[0], grid->at[1], grid->at[2]};
    unsigned d = km_below(draft, grid->dimensions);
    at[d] = km_text_of(draft, "(%s - %s)", grid->extent[d], at[d]);
    km_let(draft, NULL, km_load(draft, km_source_new(draft), km_grid_place(draft, at)));
}

static void add_position(km_draft *draft) {
    unsigned d = km_below(draft, draft->grid.dimensions);
    km_offer_share(draft, draft->grid.at[d], draft->grid.extent[d]);
}

static void choose_between(km_draft *draft) {
    const char *test = km_condition_of(draft);
    km_value a = km_settle(draft, km_expression(draft, 1)), b = km_operand(draft);
    const char *text = km_text_of(draft, "(%s) ? %s : %s", test, a.text, b.text);
    km_value either = km_renamed(km_either(a, b), text);
    either.rank = KM_RANK_BITS;
    km_let(draft, NULL, either);
}

/* A literal without its suffix drags a float into double precision. */
static void promote(km_draft *draft) {
    km_value factor = km_number(draft, km_between(draft, 0.3, 0.9));
    if (g_str_equal(draft->type, "float"))
        factor.text = km_text_of(draft, "%.*s", (int)strlen(factor.text) - 1, factor.text);
    km_value scaled = km_times(draft, factor, km_operand(draft));
    km_value sum = km_plus(draft, scaled, km_operand(draft));
    sum.text = km_text_of(draft, "(%s)(%s)", draft->type, sum.text);
    sum.rank = KM_RANK_PRODUCT;
    km_let(draft, NULL, sum);
}

static void store_interior(km_draft *draft) {
    const km_grid *grid = &draft->grid;
    km_value value = km_settle(draft, km_expression(draft, km_below(draft, 2)));
    unsigned d = km_below(draft, grid->dimensions);
    km_line(draft, "if (%s > 0 && %s < %s - 1) {", grid->at[d], grid->at[d], grid->extent[d]);
    km_sink_store(draft, value);
    km_line(draft, "}");
}

void km_write_idiom(km_draft *draft) {
    static void (*const idioms[])(km_draft *) = {read_mirrored,  read_flipped, add_position,
                                                 choose_between, promote,      store_interior};
    idioms[km_below(draft, G_N_ELEMENTS(idioms))](draft);
}
