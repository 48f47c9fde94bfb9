/* Fetches that pair the work-item's data with every entry along an inner dimension. */
#include "synth/generate/stages.h"

/* With a parameter for the inner size, work outgrows the payload, so most sizes are constants. */
static const char *inner_size(km_draft *draft, unsigned turns, double *work) {
    if (km_chance(draft, 85))
        return km_define(draft, "INNER RANK FEATURES", turns);
    *work = 0;
    return km_parameter_of(draft, KM_PART_SCALARS, "const int ", "inner");
}

static void offer_pair(km_draft *draft, km_value left, km_value right, double work) {
    if (work == 0 || km_chance(draft, 50)) {
        km_offer(draft, km_times(draft, left, right));
        return;
    }
    km_let(draft, "lhs", left);
    km_let(draft, "rhs", right);
}

void km_fetch_product(km_draft *draft, double work) {
    const km_grid *grid = &draft->grid;
    unsigned turns = KM_PICK(draft, 8, 16, 24, 32, 64);
    const char *inner = inner_size(draft, turns, &work);
    const char *a = km_input_of(draft, draft->type, draft->theme->inputs);
    const char *b = km_input_of(draft, draft->type, "weights basis_set");
    km_folding fold = km_fold_begin(draft, work == 0 ? 1024 : turns);
    const char *k = km_count_to(draft, "k", inner);
    const char *places[2];
    for (unsigned d = 0; d < 2; d++)
        places[d] = km_chance(draft, d ? 80 : 30)
                        ? km_text_of(draft, "%s * %s + %s", grid->at[d], inner, k)
                        : km_text_of(draft, "%s * %s + %s", k, grid->extent[d], grid->at[d]);
    offer_pair(draft, km_element_at(draft, a, places[1]), km_element_at(draft, b, places[0]), work);
    km_fold_term(draft, &fold, work / turns);
    km_line(draft, "}");
    km_fold_end(draft, &fold, inner);
}

void km_fetch_tiled_product(km_draft *draft, double work) {
    const km_grid *grid = &draft->grid;
    unsigned turns = KM_PICK(draft, 16, 32, 48, 64);
    const char *side = km_define(draft, "TILE BLOCK", KM_PICK(draft, 8, 16, 16));
    const char *inner = inner_size(draft, turns, &work);
    g_string_printf(draft->parts[KM_PART_ATTRIBUTES],
                    "__attribute__((reqd_work_group_size(%s, %s, 1)))\n", side, side);
    const char *shape =
        km_text_of(draft, "[%s][%s%s]", side, side, km_chance(draft, 30) ? " + 1" : "");
    const char *left = km_local_array(draft, draft->type, "left_tile", shape);
    const char *right = km_local_array(draft, draft->type, "right_tile", shape);
    const char *a = km_input_of(draft, draft->type, draft->theme->inputs);
    const char *b = km_input_of(draft, draft->type, "weights basis_set");
    km_folding fold = km_fold_begin(draft, work == 0 ? 1024 : turns);
    km_line(draft, "for (int base = 0; base < %s; base += %s) {", inner, side);
    km_line(draft, "%s[ly][lx] = %s[%s * %s + base + lx];", left, a, grid->at[1], inner);
    km_line(draft, "%s[ly][lx] = %s[(base + ly) * %s + %s];", right, b, grid->extent[0],
            grid->at[0]);
    km_barrier(draft);
    const char *k = km_count_to(draft, "k", side);
    offer_pair(draft, km_datum(km_text_of(draft, "%s[ly][%s]", left, k), true),
               km_datum(km_text_of(draft, "%s[%s][lx]", right, k), true), work);
    km_fold_term(draft, &fold, work / turns);
    km_line(draft, "}");
    km_barrier(draft);
    km_line(draft, "}");
    km_fold_end(draft, &fold, inner);
}

/* Every element meets every entry of a small table, which a work-group may copy first. */
void km_fetch_centres(km_draft *draft, double work) {
    unsigned turns = KM_PICK(draft, 8, 16, 32, 64);
    const char *count = km_define(draft, "CENTRES SOURCES ANCHORS", turns);
    const char *table = km_table_new(draft, "centres anchors sites");
    if (draft->grid.walk == KM_WALK_TOGETHER && draft->grid.dimensions == 1) {
        const char *copy =
            km_local_array(draft, draft->type, "staged", km_text_of(draft, "[%s]", count));
        const char *q = km_name(draft, "q");
        km_line(draft, "for (int %s = lx; %s < %s; %s += get_local_size(0))", q, q, count, q);
        km_line(draft, "    %s[%s] = %s[%s];", copy, q, table, q);
        km_barrier(draft);
        table = copy;
    }
    km_value own =
        km_let(draft, "own query", km_load(draft, km_source_new(draft), draft->grid.index));
    km_folding fold = km_fold_begin(draft, turns);
    km_value entry = km_element_at(draft, table, km_count_to(draft, "k", count));
    km_let(draft, NULL, km_combine(draft, own, entry));
    km_fold_term(draft, &fold, work / turns);
    km_line(draft, "}");
    km_fold_end(draft, &fold, count);
}
