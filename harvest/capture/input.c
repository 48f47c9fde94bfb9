/* Reads a record, and gives its arguments their meaning by the kernel's signature. */
#include "harvest/capture/rows.h"

#include <string.h>

static bool lies_within(km_span span, size_t size) {
    return span.start <= size && span.size <= size - span.start;
}

/* The program that wrote it may have had stray pointers. */
static bool is_sound_argument(const km_spooled_argument *argument, size_t size) {
    return lies_within(argument->value, size) && argument->value.size <= argument->size &&
           lies_within(argument->before, size) && lies_within(argument->after, size) &&
           argument->before.size == argument->after.size && argument->origin <= INT64_MAX;
}

static bool is_sound(const km_spooled_launch *launch, size_t size) {
    if (size < sizeof *launch || launch->state >= KM_SPOOLED_STATE_COUNT ||
        launch->dimensions < 1 || launch->dimensions > 3 || !lies_within(launch->units, size) ||
        !lies_within(launch->entry, size) ||
        launch->argument_count > (size - sizeof *launch) / sizeof *launch->arguments)
        return false;
    for (uint32_t i = 0; launch->state == KM_SPOOLED_CONTENTS && i < launch->argument_count; i++) {
        if (!is_sound_argument(&launch->arguments[i], size))
            return false;
    }
    return true;
}

km_capture_record *km_capture_record_open(const char *spool, uint64_t number) {
    g_autofree char *path = g_strdup_printf("%s/" KM_SPOOL_LAUNCH_NAME, spool, number);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
    const km_spooled_launch *launch = (const void *)bytes;
    if (!launch || !is_sound(launch, g_mapped_file_get_length(file)))
        return NULL;
    km_capture_record record = {g_steal_pointer(&file), launch,
                                g_strndup(bytes + launch->units.start, launch->units.size),
                                g_strndup(bytes + launch->entry.start, launch->entry.size)};
    return g_memdup2(&record, sizeof record);
}

void km_capture_record_free(km_capture_record *record) {
    g_mapped_file_unref(record->file);
    g_free(record->units);
    g_free(record->entry);
    g_free(record);
}

static GBytes *bytes_of(const km_capture_record *record, km_span span) {
    g_autoptr(GBytes) whole = g_mapped_file_get_bytes(record->file);
    return g_bytes_new_from_bytes(whole, span.start, span.size);
}

/* Bytes [from, to) of a memory object. */
typedef struct {
    uint64_t root, from, to;
} region;

static bool overlaps(region area, const km_spooled_argument *argument) {
    return argument->root == area.root && argument->origin < area.to &&
           argument->origin + argument->before.size > area.from;
}

/* Arguments that overlap, directly or through others, share an allocation. Parts of one buffer that
 * lie apart do not, so that the bytes between them are not counted as payload. */
static region region_around(const km_spooled_launch *launch, const km_spooled_argument *first) {
    region area = {first->root, first->origin, first->origin + first->before.size}, last;
    do {
        last = area;
        for (const km_spooled_argument *other = launch->arguments;
             other < launch->arguments + launch->argument_count; other++) {
            if (overlaps(area, other)) {
                area.from = MIN(area.from, other->origin);
                area.to = MAX(area.to, other->origin + other->before.size);
            }
        }
    } while (area.from != last.from || area.to != last.to);
    return area;
}

static GBytes *contents_of(const km_capture_record *record, region area, bool after) {
    size_t size = area.to - area.from;
    g_autofree char *joined = NULL;
    for (uint32_t i = 0; i < record->launch->argument_count; i++) {
        const km_spooled_argument *argument = &record->launch->arguments[i];
        km_span span = after ? argument->after : argument->before;
        if (!overlaps(area, argument))
            continue;
        if (span.size == size)
            return bytes_of(record, span);
        joined = joined ? joined : g_malloc(size);
        memcpy(joined + (argument->origin - area.from), (const char *)record->launch + span.start,
               span.size);
    }
    return g_bytes_new_take(g_steal_pointer(&joined), size);
}

/* How a channel is stored, for OpenCL's channel types from CL_SNORM_INT8 on. A packed pixel counts
 * as one number. */
static km_scalar channel_scalar(uint32_t channel_type) {
    enum { FIRST_TYPE = 0x10D0 };
    static const km_scalar stored[] = {KM_I8,  KM_I16, KM_U8, KM_U16, KM_U16, KM_U16, KM_U32, KM_I8,
                                       KM_I16, KM_I32, KM_U8, KM_U16, KM_U32, KM_F16, KM_F32};
    uint32_t index = channel_type - FIRST_TYPE;
    return index < G_N_ELEMENTS(stored) ? stored[index] : KM_U8;
}

static void set_pixel_type(km_allocation *allocation, const km_spooled_argument *image) {
    km_scalar type = channel_scalar(image->image.channel_type);
    km_field channels = {.count = image->pixel_bytes / (uint32_t)km_scalar_size(type),
                         .type = type};
    allocation->stride = image->pixel_bytes;
    allocation->field_count = 1;
    allocation->fields = g_memdup2(&channels, sizeof channels);
}

static void set_element_type(km_allocation *allocation, const km_signature *signature,
                             const km_parameter *parameter) {
    allocation->stride = parameter->size;
    allocation->field_count = parameter->pieces->len;
    allocation->fields = g_new(km_field, allocation->field_count);
    for (guint i = 0; i < parameter->pieces->len; i++) {
        const km_piece *piece = &g_array_index(parameter->pieces, km_piece, i);
        allocation->fields[i] =
            (km_field){.offset = piece->offset,
                       .count = piece->count,
                       .type = km_signature_member(signature, piece->member)->type};
    }
}

typedef struct {
    const km_capture_record *record;
    const km_signature *signature;
    km_capture_input *input;
    GArray *regions; /* of each allocation */
} assembly;

static guint allocation_for(assembly *parts, const km_spooled_argument *seen) {
    guint index = 0;
    while (index < parts->regions->len &&
           !overlaps(g_array_index(parts->regions, region, index), seen))
        index++;
    if (index == parts->regions->len) {
        region area = region_around(parts->record->launch, seen);
        g_array_append_val(parts->regions, area);
        g_ptr_array_add(parts->input->before, contents_of(parts->record, area, false));
        g_ptr_array_add(parts->input->after, contents_of(parts->record, area, true));
        km_launch *launch = parts->input->launch;
        launch->allocations[launch->allocation_count++] =
            (km_allocation){.bytes = area.to - area.from, .stride = 1};
    }
    return index;
}

/* An allocation takes its type from the first argument whose elements line up with its start. */
static void place_memory(assembly *parts, const km_spooled_argument *seen,
                         const km_parameter *parameter, km_argument *argument) {
    guint index = allocation_for(parts, seen);
    argument->allocation = (int)index;
    argument->offset = seen->origin - g_array_index(parts->regions, region, index).from;
    argument->image = seen->image;
    km_allocation *allocation = &parts->input->launch->allocations[index];
    if (allocation->field_count)
        return;
    if (seen->pixel_bytes)
        set_pixel_type(allocation, seen);
    else if (parameter->size && argument->offset % parameter->size == 0)
        set_element_type(allocation, parts->signature, parameter);
}

static bool is_null_pointer(const km_capture_record *record, const km_spooled_argument *seen) {
    static const char null[sizeof(void *)];
    return seen->size == sizeof null &&
           memcmp((const char *)record->launch + seen->value.start, null, seen->value.size) == 0;
}

/* Whether what the program gave is what the parameter takes. */
static bool read_argument(assembly *parts, size_t index) {
    const km_spooled_argument *seen = &parts->record->launch->arguments[index];
    const km_parameter *parameter = &parts->signature->parameters[index];
    km_argument *argument = &parts->input->launch->arguments[index];
    *argument = (km_argument){
        .kind = parameter->kind, .name = g_strdup(parameter->name), .allocation = KM_NULL_BUFFER};
    switch (parameter->kind) {
    case KM_ARGUMENT_VALUE:
        argument->value = bytes_of(parts->record, seen->value);
        argument->type = KM_U8;
        if (!parameter->is_struct && parameter->pieces->len) {
            size_t member = g_array_index(parameter->pieces, km_piece, 0).member;
            argument->type = km_signature_member(parts->signature, member)->type;
        }
        return seen->value.size > 0;
    case KM_ARGUMENT_LOCAL:
        argument->bytes = seen->size;
        return true;
    case KM_ARGUMENT_SAMPLER:
        argument->sampler = seen->sampler;
        return seen->sampler != 0;
    default:
        if (!seen->root)
            return parameter->kind == KM_ARGUMENT_BUFFER && is_null_pointer(parts->record, seen);
        place_memory(parts, seen, parameter, argument);
        return (parameter->kind == KM_ARGUMENT_IMAGE) == (seen->pixel_bytes != 0);
    }
}

static km_launch *empty_launch(const km_spooled_launch *seen) {
    km_launch launch = {.dimensions = seen->dimensions,
                        .global = seen->global,
                        .argument_count = seen->argument_count,
                        .arguments = g_new0(km_argument, seen->argument_count),
                        .allocations = g_new0(km_allocation, seen->argument_count),
                        .work_group_count = 1,
                        .work_groups = g_memdup2(&seen->local, sizeof seen->local)};
    memcpy(launch.global_offset, seen->global_offset, sizeof launch.global_offset);
    return g_memdup2(&launch, sizeof launch);
}

km_capture_input *km_capture_input_new(const km_capture_record *record,
                                       const km_signature *signature, GError **error) {
    if (signature->parameter_count != record->launch->argument_count) {
        km_fail(error, "the driver saw %u parameters, and Clang sees %zu",
                record->launch->argument_count, signature->parameter_count);
        return NULL;
    }
    g_autoptr(km_capture_input) input = g_new(km_capture_input, 1);
    *input =
        (km_capture_input){.launch = empty_launch(record->launch),
                           .before = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                           .after = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    g_autoptr(GArray) regions = g_array_new(false, false, sizeof(region));
    assembly parts = {record, signature, input, regions};
    for (size_t i = 0; i < signature->parameter_count; i++) {
        if (!read_argument(&parts, i)) {
            km_fail(error, "argument %s is not an object that core OpenCL made",
                    signature->parameters[i].name);
            return NULL;
        }
    }
    return g_steal_pointer(&input);
}

void km_capture_input_free(km_capture_input *input) {
    km_launch_free(input->launch);
    g_ptr_array_unref(input->before);
    g_ptr_array_unref(input->after);
    g_free(input);
}
