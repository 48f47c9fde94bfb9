#include "labeler/plan/rule.h"

#include "formats/launch/contents.h"
#include "labeler/plan/macros.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* OpenCL's values, and the sides of images that every device with images supports. */
enum { RGBA = 0x10B5, SIGNED_INT32 = 0x10D9, UNSIGNED_INT8 = 0x10DA, FLOAT = 0x10DE };
enum { NEAREST_CLAMPED_TO_EDGE = 0x12, MOST_SIDE_2D = 8192, MOST_SIDE_3D = 2048 };
#define MOST_ITEMS 0x1p31

typedef struct {
    double n;
    km_shape global, group;
} scale;

const km_shape *km_ordinary_groups(unsigned dimensions) {
    static const km_shape groups[3][7] = {
        {{{256, 1, 1}}, {{128, 1, 1}}, {{64, 1, 1}}, {{32, 1, 1}}, {{1024, 1, 1}}, {{16, 1, 1}}},
        {{{16, 16, 1}}, {{32, 4, 1}}, {{8, 8, 1}}, {{64, 1, 1}}, {{32, 32, 1}}, {{4, 4, 1}}},
        {{{8, 8, 4}}, {{32, 4, 1}}, {{4, 4, 4}}, {{16, 2, 1}}, {{16, 8, 8}}, {{1, 8, 8}}}};
    return groups[dimensions - 1];
}

static bool same_term(km_term a, km_term b) {
    return a.factor == b.factor && a.plus == b.plus && a.power == b.power && a.unit == b.unit;
}

int km_knob_find(const km_knob *knob, const km_setting *setting) {
    for (unsigned i = 0; i < knob->settings->len; i++) {
        const km_setting *known = km_knob_setting(knob, i);
        if (known->fill == setting->fill && known->text == setting->text &&
            same_term(known->low, setting->low) && same_term(known->high, setting->high) &&
            same_term(known->step, setting->step) &&
            memcmp(&known->shape, &setting->shape, sizeof known->shape) == 0)
            return (int)i;
    }
    return -1;
}

static const km_setting *setting_of(const km_space *space, km_rule rule, size_t knob) {
    return km_knob_setting(km_space_knob(space, knob), rule[knob]);
}

/* The members' knobs follow the axes', in order. */
static size_t member_knob(const km_space *space, size_t member) {
    return KM_KNOB_AXIS + space->signature->dimensions + member;
}

static double term_value(km_term term, const scale *at) {
    double items = (double)km_shape_items(at->global), group = (double)km_shape_items(at->group);
    const double units[] = {1, log2(at->n), items, items / group, group};
    return term.factor * pow(at->n, term.power) * units[term.unit] + term.plus;
}

static km_term axis_term(const km_space *space, km_rule rule, size_t d) {
    return setting_of(space, rule, KM_KNOB_AXIS + d)->low;
}

static double axis_size(km_term term, double n, uint64_t group) {
    scale along = {n, {{1, 1, 1}}, {{group, 1, 1}}};
    return CLAMP(floor(term_value(term, &along)), 1, MOST_ITEMS);
}

/* A kernel that cannot tell work-group sizes apart gets one that suits its global size. */
static km_shape fitting_group(km_shape global, unsigned dimensions) {
    for (const km_shape *group = km_ordinary_groups(dimensions); group->size[0]; group++)
        if (km_shape_items(*group) <= 256 && km_shape_divides(*group, global))
            return *group;
    km_shape group = km_ordinary_groups(dimensions)[0];
    for (size_t d = 0; d < 3; d++)
        while (global.size[d] % group.size[d])
            group.size[d] /= 2;
    return group;
}

static scale scale_at(const km_space *space, km_rule rule, uint64_t n, km_shape required) {
    scale at = {(double)n, {{1, 1, 1}}, setting_of(space, rule, KM_KNOB_GROUP)->shape};
    at.group = required.size[0] ? required : at.group;
    bool is_free = at.group.size[0] == 0;
    for (size_t d = 0; d < space->signature->dimensions; d++) {
        uint64_t group = is_free ? 1 : at.group.size[d];
        uint64_t size = (uint64_t)axis_size(axis_term(space, rule, d), at.n, group);
        at.global.size[d] = (size + group - 1) / group * group;
    }
    if (is_free)
        at.group = fitting_group(at.global, space->signature->dimensions);
    return at;
}

uint64_t km_rule_start(const km_space *space, km_rule rule) {
    double n = setting_of(space, rule, KM_KNOB_START)->low.plus;
    km_shape group = setting_of(space, rule, KM_KNOB_GROUP)->shape;
    for (size_t d = 0; d < space->signature->dimensions && group.size[0]; d++) {
        km_term term = axis_term(space, rule, d);
        double least = (double)group.size[d];
        /* Where a group shares one row, its items usually stride along n columns. */
        if (term.unit == KM_UNIT_GROUP && rule[KM_KNOB_START])
            continue;
        while (term.power &&
               (term.unit == KM_UNIT_GROUP ? n : axis_size(term, n, 1) - term.plus) < least)
            n *= 2;
    }
    return (uint64_t)n;
}

char *km_rule_options(const km_space *space, km_rule rule, uint64_t n, const char *options) {
    scale at = scale_at(space, rule, n, (km_shape){0});
    char *changed = g_strdup(options);
    for (size_t i = 0; i < space->knobs->len; i++) {
        const km_setting *setting = setting_of(space, rule, i);
        if (km_space_knob(space, i)->kind != KM_KNOB_MACRO || (rule[i] == 0 && setting->text))
            continue;
        g_autofree char *number = g_strdup_printf("%.0f", term_value(setting->low, &at));
        g_autofree char *before = changed;
        changed = km_macro_set(before, km_space_knob(space, i)->name,
                               setting->text ? setting->text : number);
    }
    return changed;
}

static double largest(km_scalar type) {
    bool is_signed = type == KM_I8 || type == KM_I16 || type == KM_I32 || type == KM_I64;
    double bits = 8 * (double)km_scalar_size(type) - is_signed;
    return type == KM_F16 ? 6e4 : km_scalar_is_real(type) ? 1e38 : exp2(MIN(bits, 53)) - 1;
}

static km_field field_of(const km_setting *setting, const km_piece *piece, km_scalar type,
                         const scale *at) {
    km_field field = {piece->offset,
                      piece->count,
                      type,
                      setting->fill,
                      term_value(setting->low, at),
                      term_value(setting->high, at),
                      term_value(setting->step, at)};
    if (!km_scalar_is_real(type)) {
        field.low = floor(field.low);
        field.high = floor(field.high);
    }
    field.high = CLAMP(field.high, field.low, largest(type));
    return field;
}

/* The fields of a parameter; false if one's least value does not fit. */
static bool fill_fields(const km_space *space, km_rule rule, size_t index, const scale *at,
                        km_allocation *into) {
    const km_parameter *parameter = &space->signature->parameters[index];
    *into = (km_allocation){.bytes = parameter->size,
                            .stride = parameter->size,
                            .seed = index + 1,
                            .field_count = parameter->pieces->len,
                            .fields = g_new0(km_field, parameter->pieces->len),
                            .compare = parameter->ordered_by_races ? KM_COMPARE_UNORDERED
                                                                   : KM_COMPARE_ORDERED};
    bool fits = true;
    for (size_t i = 0; i < into->field_count; i++) {
        const km_piece *piece = &g_array_index(parameter->pieces, km_piece, i);
        size_t knob = member_knob(space, piece->member);
        km_scalar type = km_signature_member(space->signature, piece->member)->type;
        into->fields[i] = field_of(setting_of(space, rule, knob), piece, type, at);
        fits &= into->fields[i].low <= largest(type);
    }
    return fits;
}

static bool size_image(const km_space *space, km_rule rule, size_t index, const scale *at,
                       km_argument *argument, km_allocation *allocation) {
    size_t knob = 0;
    while (km_space_knob(space, knob)->kind != KM_KNOB_IMAGE ||
           km_space_knob(space, knob)->target != index)
        knob++;
    unsigned dimensions = space->signature->parameters[index].image_dimensions;
    double side = MAX(ceil(term_value(setting_of(space, rule, knob)->low, at)), 2);
    if (side > (dimensions == 3 ? MOST_SIDE_3D : MOST_SIDE_2D))
        return false;
    for (size_t d = 0; d < dimensions; d++) {
        argument->image.size[d] = (uint64_t)side;
        allocation->bytes *= (uint64_t)side;
    }
    km_scalar type = allocation->fields->type;
    argument->image.channel_order = RGBA;
    argument->image.channel_type = type == KM_F32  ? FLOAT
                                   : type == KM_U8 ? UNSIGNED_INT8
                                                   : SIGNED_INT32;
    return true;
}

/* Whether a constant picks one row or plane of a problem of size n. A real program passes the
 * whole array, although the launch touches one slice. */
static bool picks_slice(const km_space *space, km_rule rule) {
    bool index = false, length = false;
    for (size_t i = 0; i < space->signature->members->len; i++) {
        const km_setting *setting = setting_of(space, rule, member_knob(space, i));
        unsigned roles = km_signature_member(space->signature, i)->roles;
        if (!(roles & KM_ROLE_SLICE) || setting->fill != KM_FILL_CONSTANT)
            continue;
        if (setting->low.power > 1)
            return false;
        index |= setting->low.factor == 0 && setting->low.plus <= 1;
        length |= setting->low.power == 1;
    }
    return index && length;
}

static bool make_argument(const km_space *space, km_rule rule, size_t index, const scale *at,
                          km_launch *launch) {
    const km_parameter *parameter = &space->signature->parameters[index];
    km_argument *argument = &launch->arguments[index];
    *argument = (km_argument){.kind = parameter->kind, .name = g_strdup(parameter->name)};
    if (parameter->kind == KM_ARGUMENT_SAMPLER) {
        argument->sampler = NEAREST_CLAMPED_TO_EDGE;
        return true;
    }
    if (parameter->kind == KM_ARGUMENT_LOCAL) {
        argument->bytes = parameter->size;
        return true;
    }
    km_allocation contents;
    bool fits = fill_fields(space, rule, index, at, &contents);
    if (parameter->kind == KM_ARGUMENT_VALUE) {
        void *bytes = g_malloc(parameter->size);
        km_contents_fill(&contents, 0, parameter->size, bytes);
        argument->value = g_bytes_new_take(bytes, parameter->size);
        argument->type = parameter->is_struct ? KM_U8 : contents.fields->type;
        g_free(contents.fields);
        return fits;
    }
    if (parameter->kind == KM_ARGUMENT_IMAGE)
        fits &= size_image(space, rule, index, at, argument, &contents);
    else if (parameter->slice_degree && picks_slice(space, rule))
        contents.bytes *= (uint64_t)MIN(pow(at->n, MIN(parameter->slice_degree, 3)), 0x1p36);
    argument->pointer_levels = parameter->row_pointers ? parameter->extents : 0;
    argument->allocation = (int)launch->allocation_count;
    launch->allocations[launch->allocation_count++] = contents;
    return fits;
}

km_launch *km_rule_launch(const km_space *space, km_rule rule, uint64_t n,
                          const km_signature *variant) {
    scale at = scale_at(space, rule, n, variant->required);
    size_t count = space->signature->parameter_count;
    g_autoptr(km_launch) launch = g_new(km_launch, 1);
    *launch = (km_launch){.dimensions = space->signature->dimensions,
                          .global = at.global,
                          .argument_count = count,
                          .work_group_count = 1,
                          .arguments = g_new0(km_argument, count),
                          .allocations = g_new0(km_allocation, count),
                          .work_groups = g_memdup2(&at.group, sizeof at.group),
                          .is_loop = space->signature->is_loop};
    const uint64_t *size = at.global.size;
    bool fits = (double)size[0] * (double)size[1] * (double)size[2] < MOST_ITEMS;
    for (size_t i = 0; i < count && fits; i++)
        fits = make_argument(space, rule, i, &at, launch);
    return fits ? g_steal_pointer(&launch) : NULL;
}

static void describe_term(GString *text, km_term term) {
    static const char *const powers[] = {"", "n", "n^2", "n^3"};
    static const char *const units[] = {"", "(log n)", "(items)", "(groups)", "(group)"};
    if (term.factor != 0 && term.factor != 1)
        g_string_append_printf(text, "%g", term.factor);
    if (term.factor != 0)
        g_string_append_printf(text, "%s%s", powers[term.power], units[term.unit]);
    if (term.factor == 0 || term.plus != 0)
        g_string_append_printf(text, term.factor != 0 ? "%+g" : "%g", term.plus);
}

static void describe_setting(GString *text, const km_knob *knob, const km_setting *setting) {
    const uint64_t *size = setting->shape.size;
    if (knob->kind == KM_KNOB_GROUP && size[0]) {
        g_string_append_printf(text, "%" PRIu64 "x%" PRIu64 "x%" PRIu64, size[0], size[1], size[2]);
    } else if (knob->kind == KM_KNOB_GROUP || setting->text) {
        g_string_append(text, setting->text ? setting->text : "any");
    } else {
        describe_term(text, setting->low);
        bool rises = setting->fill == KM_FILL_ASCENDING || setting->fill == KM_FILL_RAGGED;
        if (setting->fill != KM_FILL_CONSTANT) {
            g_string_append(text, rises                               ? "..by"
                                  : setting->fill == KM_FILL_SHUFFLED ? "..each.."
                                                                      : "..");
            describe_term(text, rises ? setting->step : setting->high);
        }
    }
}

char *km_rule_describe(const km_space *space, km_rule rule) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < space->knobs->len; i++) {
        const km_knob *knob = km_space_knob(space, i);
        bool plain =
            knob->kind == KM_KNOB_START ||
            (knob->kind == KM_KNOB_MEMBER &&
             !km_signature_member(space->signature, knob->target)->roles) ||
            (knob->kind == KM_KNOB_MEMBER &&
             km_signature_member(space->signature, knob->target)->roles == KM_ROLE_VARYING);
        bool observed = space->signature->is_loop && knob->settings->len == 1;
        if ((plain && rule[i] == 0) || observed)
            continue;
        g_string_append_printf(text, "%s%s=", text->len ? " " : "", knob->name);
        describe_setting(text, knob, setting_of(space, rule, i));
    }
    return g_string_free(text, false);
}
