#include "formats/launch/launch.h"

#include <string.h>

const char *const km_scalar_names[] = {"char", "uchar", "short", "ushort", "int",    "uint",
                                       "long", "ulong", "half",  "float",  "double", NULL};

size_t km_scalar_size(km_scalar type) {
    static const uint8_t sizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
    return sizes[type];
}

bool km_scalar_is_real(km_scalar type) {
    return type >= KM_F16;
}

void km_launch_free(km_launch *launch) {
    if (!launch)
        return;
    for (size_t i = 0; i < launch->argument_count; i++) {
        g_free(launch->arguments[i].name);
        g_bytes_unref(launch->arguments[i].value);
    }
    for (size_t i = 0; i < launch->allocation_count; i++)
        g_free(launch->allocations[i].fields);
    g_free(launch->arguments);
    g_free(launch->allocations);
    g_free(launch->work_groups);
    g_strfreev(launch->command);
    g_free(launch);
}

#define COPY(array, count) g_memdup2(array, (count) * sizeof *(array))

km_launch *km_launch_copy(const km_launch *launch) {
    km_launch *copy = COPY(launch, 1);
    copy->arguments = COPY(launch->arguments, launch->argument_count);
    copy->allocations = COPY(launch->allocations, launch->allocation_count);
    copy->work_groups = COPY(launch->work_groups, launch->work_group_count);
    copy->command = g_strdupv(launch->command);
    for (size_t i = 0; i < copy->argument_count; i++) {
        km_argument *argument = &copy->arguments[i];
        argument->name = g_strdup(argument->name);
        if (argument->value)
            g_bytes_ref(argument->value);
    }
    for (size_t i = 0; i < copy->allocation_count; i++) {
        km_allocation *allocation = &copy->allocations[i];
        allocation->fields = COPY(allocation->fields, allocation->field_count);
    }
    return copy;
}

uint64_t km_shape_items(km_shape shape) {
    return shape.size[0] * shape.size[1] * shape.size[2];
}

bool km_shape_divides(km_shape group, km_shape global) {
    for (size_t d = 0; d < 3; d++)
        if (group.size[d] && global.size[d] % group.size[d])
            return false;
    return true;
}

uint64_t km_argument_local_bytes(const km_argument *argument, km_shape work_group) {
    return argument->bytes + argument->bytes_per_item * km_shape_items(work_group);
}

uint64_t km_launch_extent(const km_launch *launch, size_t argument) {
    GBytes *value = argument < launch->argument_count ? launch->arguments[argument].value : NULL;
    uint64_t extent = 0;
    if (value && g_bytes_get_size(value) == sizeof extent)
        memcpy(&extent, g_bytes_get_data(value, NULL), sizeof extent);
    return extent <= INT32_MAX ? extent : 0;
}

uint64_t km_launch_payload(const km_launch *launch) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < launch->allocation_count; i++)
        bytes += launch->allocations[i].bytes;
    return bytes;
}

uint64_t km_launch_transfer(const km_launch *launch) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < launch->allocation_count; i++) {
        const km_allocation *allocation = &launch->allocations[i];
        bytes += allocation->bytes * ((uint64_t)allocation->read + allocation->written);
    }
    return bytes;
}
