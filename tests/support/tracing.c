#include "tests/support/tracing.h"

#include "analysis/load.h"
#include "formats/launch/contents.h"

#include <stdlib.h>
#include <string.h>

const km_tracer *test_tracer(void) {
    g_autoptr(GError) error = NULL;
    const km_tracer *tracer = km_analysis_load("km_tracer_table", &error);
    g_assert_no_error(error);
    return tracer;
}

static void add_argument(km_launch *launch, const char *word) {
    km_argument *argument = &launch->arguments[launch->argument_count];
    argument->name = g_strdup_printf("%c", (int)('a' + launch->argument_count++));
    argument->allocation = KM_NULL_BUFFER;
    const char *count = strchr(word, '['), *low = strchr(word, '='), *high = strchr(word, ':');
    g_autofree char *type = g_strndup(word, strcspn(word, "[="));
    double value = low ? strtod(low + 1, NULL) : 0;
    if (g_str_equal(type, "local")) {
        argument->kind = KM_ARGUMENT_LOCAL;
        argument->bytes = (uint64_t)value;
        return;
    }
    while (!g_str_equal(km_scalar_names[argument->type], type))
        argument->type++;
    size_t size = km_scalar_size(argument->type);
    if (!count) {
        uint64_t bits;
        km_scalar_store(argument->type, value, &bits);
        argument->value = g_bytes_new(&bits, size);
        return;
    }
    km_field field = {
        0, 1, argument->type, KM_FILL_UNIFORM, value, high ? strtod(high + 1, NULL) : value, 0};
    argument->kind = KM_ARGUMENT_BUFFER;
    argument->allocation = (int)launch->allocation_count++;
    launch->allocations[argument->allocation] = (km_allocation){strtoul(count + 1, NULL, 10) * size,
                                                                (uint32_t)size,
                                                                1,
                                                                g_memdup2(&field, sizeof field),
                                                                launch->allocation_count,
                                                                .read = true,
                                                                .written = true};
}

km_launch *test_launch(uint64_t items, uint64_t group, const char *arguments) {
    g_auto(GStrv) words = g_strsplit(arguments, " ", 0);
    km_launch *launch = g_new(km_launch, 1);
    *launch = (km_launch){1,
                          {{items, 1, 1}},
                          .work_group_count = 1,
                          .arguments = g_new0(km_argument, g_strv_length(words)),
                          .allocations = g_new0(km_allocation, g_strv_length(words)),
                          .work_groups = g_new(km_shape, 1)};
    launch->work_groups[0] = (km_shape){{group, 1, 1}};
    for (char **word = words; *word; word++)
        add_argument(launch, *word);
    return launch;
}

km_trace *test_trace(const char *source, const km_launch *launch, km_trace_options options) {
    g_autoptr(GError) error = NULL;
    km_outcome outcome;
    km_traced_kernel *kernel = test_tracer()->load(source, "", "k", &outcome, &error);
    g_assert_no_error(error);
    if (!options.work_group.size[0])
        options.work_group = launch->work_groups[0];
    km_trace *trace = test_tracer()->run(kernel, launch, &options);
    test_tracer()->unload(kernel);
    return trace;
}
