/* A launch as JSON. Case ids hash this text, so members keep their order, and those at their
 * default are left out. */
#include "formats/launch/launch.h"

#include <string.h>

/* Also the version of the contents' recipes: a change to either needs a new number. */
enum { LAUNCH_VERSION = 1 };

static const char *const fill_names[] = {"constant", "uniform",  "ascending",
                                         "ragged",   "shuffled", NULL};
static const char *const compare_names[] = {"ordered", "unordered", "nothing", NULL};
static const char *const kind_names[] = {"value", "buffer", "local", "image", "sampler", NULL};

static void put_count(json_t *object, const char *key, uint64_t value) {
    if (value)
        json_object_set_new(object, key, json_integer((json_int_t)value));
}

static void put_real(json_t *object, const char *key, double value) {
    if (value != 0)
        json_object_set_new(object, key, km_json_real(value));
}

static json_t *sizes_to_json(const uint64_t sizes[3], unsigned count) {
    json_t *array = json_array();
    for (unsigned i = 0; i < count; i++)
        json_array_append_new(array, json_integer((json_int_t)sizes[i]));
    return array;
}

static json_t *field_to_json(const km_field *field) {
    json_t *json = json_pack("{ss si ss}", "type", km_scalar_names[field->type], "count",
                             (int)field->count, "fill", fill_names[field->fill]);
    put_count(json, "offset", field->offset);
    put_real(json, "low", field->low);
    put_real(json, "high", field->high);
    put_real(json, "step", field->step);
    return json;
}

static json_t *allocation_to_json(const km_allocation *allocation) {
    json_t *fields = json_array();
    for (size_t i = 0; i < allocation->field_count; i++)
        json_array_append_new(fields, field_to_json(&allocation->fields[i]));
    json_t *json = json_pack("{sI sI sb sb so}", "bytes", (json_int_t)allocation->bytes, "stride",
                             (json_int_t)allocation->stride, "read", allocation->read, "written",
                             allocation->written, "fields", fields);
    put_count(json, "seed", allocation->seed);
    if (!km_id_is_none(allocation->blob))
        json_object_set_new(json, "blob", json_string(km_hex(allocation->blob).text));
    if (allocation->compare != KM_COMPARE_ORDERED)
        json_object_set_new(json, "compare", json_string(compare_names[allocation->compare]));
    return json;
}

static json_t *argument_to_json(const km_argument *argument) {
    json_t *json = json_pack("{so ss}", "name", km_json_string(argument->name), "kind",
                             kind_names[argument->kind]);
    if (argument->kind == KM_ARGUMENT_VALUE) {
        gsize size;
        const void *value = g_bytes_get_data(argument->value, &size);
        json_object_set_new(json, "type", json_string(km_scalar_names[argument->type]));
        json_object_set_new(json, "value", km_json_bytes(value, size));
    }
    if (argument->kind == KM_ARGUMENT_BUFFER || argument->kind == KM_ARGUMENT_IMAGE)
        json_object_set_new(json, "allocation", json_integer(argument->allocation));
    if (argument->kind == KM_ARGUMENT_IMAGE) {
        json_object_set_new(json, "size", sizes_to_json(argument->image.size, 3));
        put_count(json, "channel_order", argument->image.channel_order);
        put_count(json, "channel_type", argument->image.channel_type);
    }
    put_count(json, "offset", argument->offset);
    put_count(json, "bytes", argument->bytes);
    put_count(json, "bytes_per_item", argument->bytes_per_item);
    put_count(json, "sampler", argument->sampler);
    put_count(json, "pointer_levels", argument->pointer_levels);
    return json;
}

json_t *km_launch_to_json(const km_launch *launch) {
    json_t *groups = json_array(), *arguments = json_array(), *allocations = json_array();
    for (size_t i = 0; i < launch->work_group_count; i++)
        json_array_append_new(groups,
                              sizes_to_json(launch->work_groups[i].size, launch->dimensions));
    for (size_t i = 0; i < launch->argument_count; i++)
        json_array_append_new(arguments, argument_to_json(&launch->arguments[i]));
    for (size_t i = 0; i < launch->allocation_count; i++)
        json_array_append_new(allocations, allocation_to_json(&launch->allocations[i]));
    json_t *json = json_pack("{si so so so so}", "version", LAUNCH_VERSION, "global",
                             sizes_to_json(launch->global.size, launch->dimensions), "work_groups",
                             groups, "arguments", arguments, "allocations", allocations);
    const uint64_t *offset = launch->global_offset;
    if (offset[0] || offset[1] || offset[2])
        json_object_set_new(json, "global_offset", sizes_to_json(offset, launch->dimensions));
    if (launch->is_loop)
        json_object_set_new(json, "loop", json_true());
    put_count(json, "most_threads", launch->most_threads);
    if (launch->command)
        json_object_set_new(json, "command", json_array());
    for (char **word = launch->command; word && *word; word++)
        json_array_append_new(json_object_get(json, "command"), km_json_string(*word));
    return json;
}

char *km_launch_to_text(const km_launch *launch) {
    g_autoptr(json_t) json = km_launch_to_json(launch);
    return km_json_text(json);
}

/* Reading goes on past a fault with harmless values, and remembers what the first one was. */
typedef struct {
    const char *fault;
} reader;

static void require(reader *in, bool condition, const char *what) {
    if (!condition && !in->fault)
        in->fault = what;
}

static uint64_t to_count(reader *in, const json_t *json, const char *what, uint64_t most) {
    json_int_t value = json_integer_value(json);
    bool fits = (!json || json_is_integer(json)) && value >= 0 && (uint64_t)value <= most;
    require(in, fits, what);
    return fits ? (uint64_t)value : 0;
}

static uint64_t get_count(reader *in, const json_t *object, const char *key) {
    return to_count(in, json_object_get(object, key), key, UINT64_C(1) << 48);
}

static uint32_t get_small(reader *in, const json_t *object, const char *key) {
    return (uint32_t)to_count(in, json_object_get(object, key), key, INT32_MAX);
}

static unsigned get_name(reader *in, const json_t *object, const char *key,
                         const char *const *names) {
    for (unsigned i = 0; names[i]; i++)
        if (strcmp(names[i], km_json_get_text(object, key)) == 0)
            return i;
    require(in, !json_object_get(object, key), key);
    return 0;
}

static void get_sizes(reader *in, const json_t *array, const char *what, unsigned count,
                      uint64_t sizes[3]) {
    require(in, json_array_size(array) == count, what);
    for (unsigned i = 0; i < count; i++)
        sizes[i] = to_count(in, json_array_get(array, i), what, UINT64_C(1) << 40);
}

static km_field read_field(reader *in, const json_t *json, uint32_t stride) {
    km_field field = {.offset = get_small(in, json, "offset"),
                      .count = get_small(in, json, "count"),
                      .type = (km_scalar)get_name(in, json, "type", km_scalar_names),
                      .fill = (km_fill)get_name(in, json, "fill", fill_names),
                      .low = json_number_value(json_object_get(json, "low")),
                      .high = json_number_value(json_object_get(json, "high")),
                      .step = json_number_value(json_object_get(json, "step"))};
    require(in, field.count && field.offset + field.count * km_scalar_size(field.type) <= stride,
            "field");
    return field;
}

static km_allocation read_allocation(reader *in, const json_t *json) {
    const json_t *fields = json_object_get(json, "fields");
    km_allocation allocation = {.bytes = get_count(in, json, "bytes"),
                                .stride = get_small(in, json, "stride"),
                                .field_count = json_array_size(fields),
                                .seed = (uint64_t)km_json_get_int(json, "seed"),
                                .read = json_is_true(json_object_get(json, "read")),
                                .written = json_is_true(json_object_get(json, "written")),
                                .compare =
                                    (km_compare)get_name(in, json, "compare", compare_names)};
    require(in, allocation.stride > 0, "stride");
    const char *blob = km_json_get_text(json, "blob");
    require(in, !*blob || km_id_parse(blob, &allocation.blob), "blob");
    allocation.fields = g_new(km_field, allocation.field_count);
    for (size_t i = 0; i < allocation.field_count; i++)
        allocation.fields[i] = read_field(in, json_array_get(fields, i), allocation.stride);
    return allocation;
}

static km_argument read_argument(reader *in, const json_t *json, const km_launch *launch) {
    km_argument argument = {.kind = (km_argument_kind)get_name(in, json, "kind", kind_names),
                            .name = g_strdup(km_json_get_text(json, "name")),
                            .type = (km_scalar)get_name(in, json, "type", km_scalar_names),
                            .allocation = KM_NULL_BUFFER,
                            .offset = get_count(in, json, "offset"),
                            .bytes = get_count(in, json, "bytes"),
                            .bytes_per_item = get_small(in, json, "bytes_per_item"),
                            .sampler = get_small(in, json, "sampler"),
                            .pointer_levels =
                                (uint32_t)to_count(in, json_object_get(json, "pointer_levels"),
                                                   "pointer_levels", KM_MOST_EXTENTS)};
    if (argument.kind == KM_ARGUMENT_VALUE) {
        argument.value = km_json_get_bytes(json, "value");
        require(in, g_bytes_get_size(argument.value) > 0, "value");
    }
    if (argument.kind == KM_ARGUMENT_IMAGE) {
        get_sizes(in, json_object_get(json, "size"), "image size", 3, argument.image.size);
        argument.image.channel_order = get_small(in, json, "channel_order");
        argument.image.channel_type = get_small(in, json, "channel_type");
    }
    int64_t index = km_json_get_int(json, "allocation");
    if (argument.kind == KM_ARGUMENT_IMAGE ||
        (argument.kind == KM_ARGUMENT_BUFFER && index != KM_NULL_BUFFER)) {
        bool known = (uint64_t)index < launch->allocation_count;
        require(in, known && argument.offset <= launch->allocations[index].bytes, "allocation");
        argument.allocation = (int)index;
    }
    return argument;
}

static void read_shapes(reader *in, const json_t *json, km_launch *launch) {
    const json_t *global = json_object_get(json, "global");
    const json_t *offset = json_object_get(json, "global_offset");
    const json_t *groups = json_object_get(json, "work_groups");
    launch->dimensions = (unsigned)CLAMP(json_array_size(global), 1, 3);
    launch->global = (km_shape){{1, 1, 1}};
    get_sizes(in, global, "global size", launch->dimensions, launch->global.size);
    require(in, km_shape_items(launch->global) > 0, "global size");
    if (offset)
        get_sizes(in, offset, "global offset", launch->dimensions, launch->global_offset);
    launch->work_group_count = json_array_size(groups);
    launch->work_groups = g_new(km_shape, launch->work_group_count);
    for (size_t i = 0; i < launch->work_group_count; i++) {
        km_shape *group = &launch->work_groups[i];
        *group = (km_shape){{1, 1, 1}};
        get_sizes(in, json_array_get(groups, i), "work-group", launch->dimensions, group->size);
        if (km_shape_items(*group) == 0)
            *group = (km_shape){0};
    }
}

static GStrv read_command(reader *in, const json_t *words, const km_launch *launch) {
    GStrv command = g_new0(char *, json_array_size(words) + 1);
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        require(in, word != NULL, "command");
        command[i] = g_strdup(word ? word : "");
    }
    for (size_t i = 0; i < launch->argument_count; i++) {
        int index = launch->arguments[i].allocation;
        require(in,
                (size_t)index < launch->allocation_count &&
                    !km_id_is_none(launch->allocations[index].blob),
                "input file");
    }
    return command;
}

km_launch *km_launch_from_json(const json_t *json, GError **error) {
    reader in = {0};
    require(&in, km_json_get_int(json, "version") == LAUNCH_VERSION, "version");
    g_autoptr(km_launch) launch = g_new0(km_launch, 1);
    read_shapes(&in, json, launch);

    const json_t *allocations = json_object_get(json, "allocations");
    launch->allocation_count = json_array_size(allocations);
    launch->allocations = g_new(km_allocation, launch->allocation_count);
    for (size_t i = 0; i < launch->allocation_count; i++)
        launch->allocations[i] = read_allocation(&in, json_array_get(allocations, i));

    const json_t *arguments = json_object_get(json, "arguments");
    launch->argument_count = json_array_size(arguments);
    launch->arguments = g_new(km_argument, launch->argument_count);
    for (size_t i = 0; i < launch->argument_count; i++)
        launch->arguments[i] = read_argument(&in, json_array_get(arguments, i), launch);
    for (size_t i = 0; i < launch->argument_count; i++)
        for (size_t level = 1; level <= launch->arguments[i].pointer_levels; level++)
            require(&in, km_launch_extent(launch, i - level) > 0, "row length");
    launch->is_loop = json_is_true(json_object_get(json, "loop"));
    launch->most_threads = get_small(&in, json, "most_threads");
    if (json_object_get(json, "command"))
        launch->command = read_command(&in, json_object_get(json, "command"), launch);

    if (!in.fault)
        return g_steal_pointer(&launch);
    km_fail(error, "the launch has an invalid %s", in.fault);
    return NULL;
}

km_launch *km_launch_parse(const char *text, GError **error) {
    json_error_t syntax;
    g_autoptr(json_t) json = json_loads(text, 0, &syntax);
    if (json)
        return km_launch_from_json(json, error);
    km_fail(error, "the launch is not JSON: %s", syntax.text);
    return NULL;
}
