/* Fetches whose addresses follow from the work-item's own place, or from one table. */
#include "synth/generate/stages.h"

km_source km_source_new(km_draft *draft) {
    bool narrow = km_chance(draft, draft->element.real ? 7 : 35);
    const char *scalar = draft->element.real || km_chance(draft, 60) ? "uchar" : "ushort";
    const char *type = narrow ? km_vector_of(draft, scalar) : draft->type;
    return (km_source){km_input_of(draft, type, draft->theme->inputs), narrow};
}

km_value km_element_at(km_draft *draft, const char *array, const char *place) {
    return km_datum(km_text_of(draft, "%s[%s]", array, place), true);
}

km_value km_load(km_draft *draft, km_source source, const char *place) {
    km_value value = km_element_at(draft, source.name, place);
    if (!source.narrow)
        return value;
    value.text = km_text_of(draft, "convert_%s(%s)", draft->type, value.text);
    if (draft->element.real) {
        /* Both steps are exact. */
        const char *f = draft->element.suffix;
        value.text = km_text_of(draft, "(%s + 1.0%s) * 0.00390625%s", value.text, f, f);
        value.rank = KM_RANK_PRODUCT;
        value.low = 1.0 / 256;
    }
    return value;
}

const char *km_table_new(km_draft *draft, const char *words) {
    if (km_chance(draft, 50))
        return km_input_of(draft, draft->type, words);
    return km_parameter_of(draft, KM_PART_INPUTS, km_text_of(draft, "__constant %s *", draft->type),
                           words);
}

void km_fetch_element(km_draft *draft, G_GNUC_UNUSED double work) {
    const km_grid *grid = &draft->grid;
    const char *place = grid->index;
    if (grid->dimensions == 2 && km_chance(draft, 15))
        place = km_text_of(draft, "%s * %s + %s", grid->at[0], grid->extent[1], grid->at[1]);
    else if (km_chance(draft, 10))
        place = km_text_of(draft, "%u * %s", KM_PICK(draft, 2, 3, 4, 8), place);
    km_let(draft, NULL, km_load(draft, km_source_new(draft), place));
}

/* A record of a few fields, interleaved or in planes. */
void km_fetch_fields(km_draft *draft, G_GNUC_UNUSED double work) {
    const km_grid *grid = &draft->grid;
    km_source source = km_source_new(draft);
    unsigned count = KM_PICK(draft, 2, 3, 3, 4, 5);
    bool planes = grid->dimensions == 1 && km_chance(draft, 40);
    for (unsigned i = 0; i < count; i++) {
        const char *place = planes
                                ? km_text_of(draft, "%u * %s + %s", i, grid->extent[0], grid->index)
                                : km_text_of(draft, "%u * %s + %u", count, grid->index, i);
        km_let(draft, NULL, km_load(draft, source, place));
    }
}

/* Many planes in straight-line code, as generated solvers have. */
void km_fetch_planes(km_draft *draft, double work) {
    km_source source = km_source_new(draft);
    for (unsigned i = 0; i < (unsigned)work; i++) {
        const char *place =
            km_text_of(draft, "%u * %s + %s", i, draft->grid.extent[0], draft->grid.index);
        km_let(draft, NULL, km_load(draft, source, place));
        km_let(draft, NULL, km_expression(draft, 1));
    }
}

void km_fetch_struct(km_draft *draft, G_GNUC_UNUSED double work) {
    const char *type = km_name(draft, "Record Node Cell Sample");
    const char *records = km_input_of(draft, type, "records nodes cells");
    GString *types = draft->parts[KM_PART_HELPERS];
    g_string_append(types, "typedef struct {\n");
    for (unsigned left = KM_PICK(draft, 2, 3, 4, 6), i = 0; i < left; i++) {
        const char *member = km_name(draft, draft->theme->variables);
        g_string_append_printf(types, "    %s %s;\n", draft->type, member);
        if (i > 1 && km_chance(draft, 30))
            continue;
        km_line(draft, "const %s %s = %s[%s].%s;", draft->type, member, records, draft->grid.index,
                member);
        km_offer(draft, km_datum(member, true));
    }
    g_string_append_printf(types, "} %s;\n\n", type);
}

void km_fetch_broadcast(km_draft *draft, G_GNUC_UNUSED double work) {
    const km_grid *grid = &draft->grid;
    const char *place = grid->dimensions > 1 ? grid->at[km_below(draft, grid->dimensions)]
                        : km_chance(draft, 50)
                            ? km_text_of(draft, "%s / %u", grid->index, KM_PICK(draft, 4, 16, 64))
                            : km_text_of(draft, "%s %% %u", grid->index, KM_PICK(draft, 3, 16, 64));
    const char *factors = km_input_of(draft, draft->type, "scales factors profile");
    km_let(draft, NULL, km_element_at(draft, factors, place));
}

void km_fetch_lookup(km_draft *draft, double work) {
    if (!km_exact_variable(draft))
        km_fetch_element(draft, work);
    const char *key = km_lane(draft, *km_exact_variable(draft));
    const char *size = km_define(draft, "TABLE_SIZE", KM_PICK(draft, 16, 64, 256));
    const char *table = km_table_new(draft, "table lut curve");
    if (draft->element.real)
        key = km_text_of(draft, "(int)(%s * %s)", key, size);
    km_let(draft, NULL, km_element_at(draft, table, km_text_of(draft, "%s & (%s - 1)", key, size)));
}

/* Folds a row or a column of a matrix, perhaps against a vector. */
void km_fetch_row(km_draft *draft, double work) {
    const km_grid *grid = &draft->grid;
    bool flat = grid->dimensions == 1;
    bool square = flat && grid->walk == KM_WALK_ONCE && !draft->scope->len && km_chance(draft, 40);
    unsigned turns = square ? 256 : KM_PICK(draft, 4, 8, 12, 16, 32);
    const char *length =
        square ? km_parameter_of(draft, KM_PART_SCALARS, "const int ", "columns row_size")
               : km_define(draft, "ROW_SIZE CHANNELS BANDS", turns);
    km_source source = km_source_new(draft);
    km_folding fold = km_fold_begin(draft, turns);
    const char *j = km_count_to(draft, "j", length);
    const char *place = flat && km_chance(draft, 50)
                            ? km_text_of(draft, "%s * %s + %s", j, grid->extent[0], grid->index)
                            : km_text_of(draft, "%s * %s + %s", grid->index, length, j);
    km_let(draft, "entry value", km_load(draft, source, place));
    if (km_chance(draft, 50))
        km_offer(draft,
                 km_element_at(draft, km_input_of(draft, draft->type, "weights basis_row"), j));
    km_fold_term(draft, &fold, MIN(work / 4, 24));
    km_line(draft, "}");
    km_fold_end(draft, &fold, length);
}
