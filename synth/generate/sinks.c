/* What becomes of each work-item's result. */
#include "synth/generate/loops.h"

enum { MOST_GROUP_ITEMS = 256 };

/* Writes a statement that work-items past the edge must skip. */
static void write_own(km_draft *draft, const char *statement) {
    if (draft->grid.inside)
        km_line(draft, "if (%s)", draft->grid.inside);
    km_line(draft, "%s%s", draft->grid.inside ? "    " : "", statement);
}

static void store_at(km_draft *draft, const char *place, const char *text) {
    const char *output = km_output_of(draft, draft->type, draft->theme->outputs);
    write_own(draft, km_text_of(draft, "%s[%s] = %s;", output, place, text));
}

void km_sink_store(km_draft *draft, km_value result) {
    const km_grid *grid = &draft->grid;
    const char *place = grid->index;
    if (grid->dimensions == 2 && km_chance(draft, 12))
        place = km_text_of(draft, "%s * %s + %s", grid->at[0], grid->extent[1], grid->at[1]);
    if (km_chance(draft, 80)) {
        store_at(draft, place, result.text);
        return;
    }
    /* An update in place stays bounded however often it is run. */
    const char *output = km_output_of(draft, draft->type, draft->theme->outputs);
    km_value old = km_element_at(draft, output, place), kept = old;
    if (draft->element.real)
        kept = km_times(draft, km_number(draft, km_between(draft, 0.2, 0.9)), old);
    write_own(draft, km_text_of(draft, "%s = %s;", old.text, km_plus(draft, kept, result).text));
}

void km_sink_fields(km_draft *draft, km_value result) {
    const char *output = km_output_of(draft, draft->type, draft->theme->outputs);
    for (unsigned count = KM_PICK(draft, 2, 3, 5, 5, 8), i = 0; i < count; i++) {
        km_value field = i ? km_combine(draft, result, km_coefficient(draft)) : result;
        write_own(draft, km_text_of(draft, "%s[%u * %s + %u] = %s;", output, count,
                                    draft->grid.index, i, field.text));
    }
}

void km_sink_scatter(km_draft *draft, km_value result) {
    const char *places = km_input_of(draft, "int", "destinations permutation new_place");
    store_at(draft, km_text_of(draft, "%s[%s]", places, draft->grid.index), result.text);
}

void km_sink_histogram(km_draft *draft, km_value result) {
    unsigned bits = KM_PICK(draft, 4, 6, 8, 8, 10);
    const char *bins = km_define(draft, "BINS", 1U << bits);
    const char *counts = km_output_of(draft, "uint", "histogram bin_counts"), *target = counts;
    bool staged = draft->grid.walk == KM_WALK_TOGETHER;
    km_line(draft, "const uint bin = ((uint)%s * 0x9E3779B1u) >> %u;", km_lane(draft, result),
            32 - bits);
    if (staged) {
        target = km_local_array(draft, "uint", "local_counts", km_text_of(draft, "[%s]", bins));
        km_line(draft, "for (int slot_no = lx; slot_no < %s; slot_no += get_local_size(0))", bins);
        km_line(draft, "    %s[slot_no] = 0;", target);
        km_barrier(draft);
    }
    const char *index = staged || km_chance(draft, 50)
                            ? "bin"
                            : km_text_of(draft, "(%s & 7) * %s + bin", draft->grid.index, bins);
    if (draft->is_loop)
        km_loop_count(draft, km_text_of(draft, "%s[%s]", target, index), "1");
    else if (km_chance(draft, 60))
        write_own(draft, km_text_of(draft, "atomic_inc(&%s[%s]);", target, index));
    else
        write_own(draft, km_text_of(draft, "atomic_add(&%s[%s], 1 + ((uint)%s & 7));", target,
                                    index, km_lane(draft, result)));
    if (staged) {
        km_barrier(draft);
        km_line(draft, "for (int slot_no = lx; slot_no < %s; slot_no += get_local_size(0))", bins);
        km_line(draft, "    atomic_add(&%s[slot_no], %s[slot_no]);", counts, target);
    }
}

/* Puts each result in local memory. Zero changes neither a sum nor a maximum of these values. */
static const char *share(km_draft *draft, km_value result) {
    const char *scratch;
    if (km_chance(draft, 50)) {
        const char *type = km_text_of(draft, "__local %s *", draft->type);
        scratch = km_parameter_of(draft, KM_PART_OUTPUTS, type, "scratch shared");
    } else {
        const char *most = km_define(draft, "MAX_GROUP", MOST_GROUP_ITEMS);
        scratch =
            km_local_array(draft, draft->type, "scratch shared", km_text_of(draft, "[%s]", most));
    }
    km_line(draft, "%s[lx] = %s ? %s : (%s)0;", scratch, draft->grid.inside, result.text,
            draft->type);
    km_barrier(draft);
    return scratch;
}

static const char *merged(km_draft *draft, km_value a, km_value b) {
    return (km_chance(draft, 75) ? km_plus(draft, a, b) : km_larger(draft, a, b)).text;
}

/* Segments of a fixed length give the same output at every work-group size that they divide. */
static const char *define_segment(km_draft *draft) {
    const char *length = km_define(draft, "SEGMENT", KM_PICK(draft, 4, 8, 16, 32, 32, 64));
    km_line(draft, "const int lane = lx %% %s;", length);
    return length;
}

void km_sink_reduce(km_draft *draft, km_value result) {
    bool atomic = g_str_equal(draft->type, "uint") && km_chance(draft, 60);
    const char *length = atomic || km_chance(draft, 15) ? NULL : define_segment(draft);
    const char *lane = length ? "lane" : "lx", *scratch = share(draft, result);
    km_value own = km_element_at(draft, scratch, "lx"),
             other = km_element_at(draft, scratch, "lx + span");
    km_line(draft, "for (int span = %s / 2; span > 0; span >>= 1) {",
            length ? length : "get_local_size(0)");
    km_line(draft, "if (%s < span)", lane);
    km_line(draft, "    %s = %s;", own.text,
            atomic ? km_plus(draft, own, other).text : merged(draft, own, other));
    km_barrier(draft);
    km_line(draft, "}");
    const char *output = km_output_of(draft, draft->type, "totals partials");
    km_line(draft, "if (%s == 0)", lane);
    if (atomic)
        km_line(draft, "    atomic_add(%s, %s);", output, own.text);
    else if (length)
        km_line(draft, "    %s[global_x / %s] = %s;", output, length, own.text);
    else
        km_line(draft, "    %s[get_group_id(0)] = %s;", output, own.text);
}

void km_sink_scan(km_draft *draft, km_value result) {
    const char *length = define_segment(draft), *scratch = share(draft, result);
    km_value own = km_element_at(draft, scratch, "lx");
    km_line(draft, "for (int span = 1; span < %s; span <<= 1) {", length);
    km_line(draft, "const %s earlier = lane >= span ? %s[lx - span] : (%s)0;", draft->type, scratch,
            draft->type);
    km_barrier(draft);
    km_line(draft, "%s = %s;", own.text, merged(draft, own, km_datum("earlier", true)));
    km_barrier(draft);
    km_line(draft, "}");
    km_sink_store(draft, own);
}

void km_sink_running(km_draft *draft, km_value result) {
    km_value carry = km_datum(draft->grid.carry, true), kept = carry;
    if (km_chance(draft, 40))
        kept = km_times(draft, km_coefficient(draft), carry);
    km_line(draft, "%s = %s;", carry.text, merged(draft, kept, result));
    km_sink_store(draft, carry);
}
