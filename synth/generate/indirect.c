/* Fetches through indices that are data. */
#include "synth/generate/stages.h"

enum { TYPICAL_ROW = 16 };

static const char *load_index(km_draft *draft, const char *words, const char *place) {
    const char *indices = km_input_of(draft, "int", words), *name = km_name(draft, "other from");
    km_line(draft, "const int %s = %s[%s];", name, indices, place);
    return name;
}

static void load_through(km_draft *draft, const char *index) {
    for (unsigned left = KM_PICK(draft, 1, 1, 2); left; left--)
        km_let(draft, NULL, km_load(draft, km_source_new(draft), index));
}

void km_fetch_indexed(km_draft *draft, G_GNUC_UNUSED double work) {
    load_through(draft, load_index(draft, "indices owners parents", draft->grid.index));
}

/* Slot `k` of the work-item's list, with the lists side by side or one after another. */
static const char *list_place(km_draft *draft, const char *k, const char *length) {
    const km_grid *grid = &draft->grid;
    return km_chance(draft, 50) ? km_text_of(draft, "%s * %s + %s", k, grid->extent[0], grid->index)
                                : km_text_of(draft, "%s * %s + %s", grid->index, length, k);
}

void km_fetch_list(km_draft *draft, double work) {
    unsigned turns = KM_PICK(draft, 3, 4, 6, 8, 12, 16);
    const char *length = km_define(draft, "NEIGHBOURS DEGREE", turns);
    km_source source = km_source_new(draft);
    km_value own = km_let(draft, "own centre", km_load(draft, source, draft->grid.index));
    km_folding fold = km_fold_begin(draft, turns);
    const char *place = list_place(draft, km_count_to(draft, "j", length), length);
    const char *other = load_index(draft, "neighbours adjacency", place);
    km_offer(draft, own);
    km_let(draft, "theirs partner", km_load(draft, source, other));
    km_fold_term(draft, &fold, work / 3);
    km_line(draft, "}");
    km_fold_end(draft, &fold, length);
}

void km_fetch_chain(km_draft *draft, double work) {
    unsigned turns = KM_PICK(draft, 2, 3, 4, 8);
    const char *hops = km_define(draft, "HOPS", turns), *node = km_name(draft, "node");
    const char *links = km_input_of(draft, "int", "links successors");
    km_line(draft, "int %s = %s;", node, draft->grid.index);
    km_folding fold = km_fold_begin(draft, turns);
    km_count_to(draft, "hop", hops);
    km_line(draft, "%s = %s[%s];", node, links, node);
    load_through(draft, node);
    km_fold_term(draft, &fold, work / turns);
    km_line(draft, "}");
    km_fold_end(draft, &fold, hops);
}

static void fold_entry(km_draft *draft, km_folding *fold, const char *place, double work) {
    if (km_chance(draft, 80))
        km_offer(draft,
                 km_element_at(draft, km_input_of(draft, draft->type, "values nonzeros"), place));
    if (km_chance(draft, 80))
        load_through(draft, load_index(draft, "column_of targets", place));
    else
        load_through(draft, place);
    fold->may_be_empty = true;
    km_fold_term(draft, fold, work / 6);
    km_line(draft, "}");
}

void km_fetch_sparse_row(km_draft *draft, double work) {
    const char *starts = km_input_of(draft, "int", "row_start offsets"), *row = draft->grid.index;
    const char *begin = km_name(draft, "begin"), *end = km_name(draft, "end"),
               *p = km_name(draft, "p");
    km_line(draft, "const int %s = %s[%s];", begin, starts, row);
    km_line(draft, "const int %s = %s[%s + 1];", end, starts, row);
    km_folding fold = km_fold_begin(draft, TYPICAL_ROW);
    km_line(draft, "for (int %s = %s; %s < %s; %s++) {", p, begin, p, end, p);
    fold_entry(draft, &fold, p, work);
    km_fold_end(draft, &fold, km_text_of(draft, "%s - %s", end, begin));
}

void km_fetch_padded_row(km_draft *draft, double work) {
    const km_grid *grid = &draft->grid;
    const char *lengths = km_input_of(draft, "int", "row_length degrees_of"),
               *used = km_name(draft, "filled");
    km_line(draft, "const int %s = %s[%s];", used, lengths, grid->index);
    km_folding fold = km_fold_begin(draft, TYPICAL_ROW);
    const char *k = km_count_to(draft, "j", used), *slot = km_name(draft, "slot");
    km_line(draft, "const int %s = %s * %s + %s;", slot, k, grid->extent[0], grid->index);
    fold_entry(draft, &fold, slot, work);
    km_fold_end(draft, &fold, used);
}
