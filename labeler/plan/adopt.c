#include "labeler/plan/adopt.h"

#include "formats/launch/contents.h"

#include <math.h>

/* A number up to this is a property of the algorithm, however small the launch. */
enum { SMALL_COUNT = 16 };

static void put_first(km_knob *knob, km_setting setting) {
    int known = km_knob_find(knob, &setting);
    if (known >= 0)
        g_array_remove_index(knob->settings, (unsigned)known);
    g_array_prepend_val(knob->settings, setting);
}

/* A captured number scales as was guessed, if it is of about that size; else it stays. */
static void adopt_number(km_knob *knob, double value, double n) {
    km_term term = km_knob_setting(knob, 0)->low;
    double ratio = value / pow(n, term.power);
    bool scales = term.power > 0 && ratio >= 1 / 32.0 && value > SMALL_COUNT;
    term.factor = exp2(round(log2(ratio)));
    put_first(knob, (km_setting){.low = scales ? term : (km_term){.plus = value}});
}

static void adopt_member(const km_space *space, km_knob *knob, const km_launch *captured,
                         double n) {
    const km_member *member = km_signature_member(space->signature, knob->target);
    const km_parameter *parameter = &space->signature->parameters[member->parameter];
    GBytes *value = captured->arguments[member->parameter].value;
    if (!value || g_bytes_get_size(value) != parameter->size)
        return;
    const km_piece *piece = &g_array_index(parameter->pieces, km_piece, 0);
    while (piece->member != knob->target)
        piece++;
    double number =
        km_scalar_load(member->type, (const char *)g_bytes_get_data(value, NULL) + piece->offset);
    if (isfinite(number))
        adopt_number(knob, number, n);
}

static double captured_size(const km_knob *axis, const km_launch *captured) {
    uint64_t group = MAX(captured->work_groups->size[axis->target], 1);
    bool group_wise = km_knob_setting(axis, 0)->low.unit == KM_UNIT_GROUP;
    return (double)captured->global.size[axis->target] / (double)(group_wise ? group : 1);
}

void km_space_adopt(km_space *space, const km_launch *captured) {
    if (captured->argument_count != space->signature->parameter_count ||
        !captured->work_group_count)
        return;
    double n = 0;
    for (size_t d = 0; d < space->signature->dimensions; d++) {
        const km_knob *axis = km_space_knob(space, KM_KNOB_AXIS + d);
        km_term term = km_knob_setting(axis, 0)->low;
        if (term.power)
            n = MAX(n, pow(captured_size(axis, captured) / term.factor, 1.0 / term.power));
    }
    for (size_t i = 0; i < space->knobs->len; i++) {
        km_knob *knob = km_space_knob(space, i);
        km_shape group = captured->work_groups[0];
        if (knob->kind == KM_KNOB_GROUP && space->signature->uses_groups && group.size[0] &&
            captured->dimensions == space->signature->dimensions)
            put_first(knob, (km_setting){.shape = group});
        else if (n > 0 && knob->kind == KM_KNOB_AXIS && km_knob_setting(knob, 0)->low.power &&
                 km_knob_setting(knob, 0)->low.unit != KM_UNIT_GROUP)
            adopt_number(knob, captured_size(knob, captured), n);
        else if (n > 0 && knob->kind == KM_KNOB_MEMBER)
            adopt_member(space, knob, captured, n);
    }
}
