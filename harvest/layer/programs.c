/* Follows each program back to its source: through builds, links and binaries. */
#include "harvest/layer/layer.h"

typedef struct {
    bool from_source;
    char *units;
} program_state;

/* An entry outlives its program, and is replaced when the driver uses the handle again. */
static GHashTable *programs;

static void free_state(gpointer state) {
    g_free(((program_state *)state)->units);
    g_free(state);
}

/* Takes over `units`. */
static cl_program remember(cl_program program, bool from_source, char *units) {
    program_state state = {from_source, units};
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    g_hash_table_replace(programs, program, g_memdup2(&state, sizeof state));
    return program;
}

char *km_program_units(cl_program program) {
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    const program_state *state = g_hash_table_lookup(programs, program);
    return g_strdup(state && state->units ? state->units : "");
}

static bool is_from_source(cl_program program) {
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    const program_state *state = g_hash_table_lookup(programs, program);
    return program && state && state->from_source;
}

static char *source_of(cl_program program) {
    size_t size = 0;
    km_next->clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
    char *text = g_malloc0(size + 1);
    km_next->clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, text, NULL);
    return text;
}

/* Comes before the driver's build, whose callback may already launch kernels. */
static void note_compilation(cl_program program, const char *options, cl_uint header_count,
                             const cl_program *headers, const char **names) {
    if (!is_from_source(program))
        return;
    g_autoptr(GPtrArray) given = g_ptr_array_new_with_free_func(g_free);
    for (cl_uint i = 0; headers && names && i < header_count; i++) {
        g_ptr_array_add(given, g_strdup(names[i] ? names[i] : ""));
        g_ptr_array_add(given, source_of(headers[i]));
    }
    g_autofree char *text = source_of(program);
    remember(program, true, km_unit_spool(text, options ? options : "", given));
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *status) {
    return remember(km_next->clCreateProgramWithSource(context, count, strings, lengths, status),
                    true, NULL);
}

static cl_program create_with_il(cl_context context, const void *il, size_t size, cl_int *status) {
    return remember(km_next->clCreateProgramWithIL(context, il, size, status), false, NULL);
}

static cl_program create_built_in(cl_context context, cl_uint count, const cl_device_id *devices,
                                  const char *names, cl_int *status) {
    return remember(
        km_next->clCreateProgramWithBuiltInKernels(context, count, devices, names, status), false,
        NULL);
}

typedef void (*build_callback)(cl_program program, void *data);

/* A program that has kernels refuses another build, and stays as it was. */
static cl_int keep_if_refused(cl_int status, cl_program program, const char *units) {
    if (status == CL_INVALID_OPERATION)
        remember(program, is_from_source(program), g_strdup(units));
    return status;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, build_callback notify, void *data) {
    g_autofree char *earlier = km_program_units(program);
    note_compilation(program, options, 0, NULL, NULL);
    cl_int status = km_next->clBuildProgram(program, count, devices, options, notify, data);
    return keep_if_refused(status, program, earlier);
}

static cl_int compile(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, cl_uint header_count, const cl_program *headers,
                      const char **names, build_callback notify, void *data) {
    g_autofree char *earlier = km_program_units(program);
    note_compilation(program, options, header_count, headers, names);
    cl_int status = km_next->clCompileProgram(program, count, devices, options, header_count,
                                              headers, names, notify, data);
    return keep_if_refused(status, program, earlier);
}

/* NULL unless every input's source is known. */
static char *joined_units(cl_uint count, const cl_program *inputs) {
    g_autoptr(GString) all = g_string_new(NULL);
    for (cl_uint i = 0; i < count; i++) {
        g_autofree char *units = km_program_units(inputs[i]);
        if (!*units)
            return NULL;
        g_string_append_printf(all, i ? " %s" : "%s", units);
    }
    return g_strdup(all->str);
}

static cl_program link_programs(cl_context context, cl_uint count, const cl_device_id *devices,
                                const char *options, cl_uint input_count, const cl_program *inputs,
                                build_callback notify, void *data, cl_int *status) {
    cl_program linked = km_next->clLinkProgram(context, count, devices, options, input_count,
                                               inputs, notify, data, status);
    return linked ? remember(linked, false, joined_units(input_count, inputs)) : NULL;
}

/* Binaries are noted in the spool, because another process of the run may load them. */
static char *binary_note_path(const void *binary, size_t size) {
    return g_strconcat(km_layer_spool, "/binary-", km_hex(km_id_of_bytes(binary, size)).text, NULL);
}

static void note_binaries(cl_program program, unsigned char *const *binaries) {
    g_autofree char *units = km_program_units(program);
    size_t size = 0;
    km_next->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, 0, NULL, &size);
    g_autofree size_t *sizes = g_malloc0(size);
    km_next->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, size, sizes, NULL);
    for (size_t i = 0; *units && i < size / sizeof *sizes; i++) {
        if (!binaries[i] || !sizes[i])
            continue;
        g_autofree char *path = binary_note_path(binaries[i], sizes[i]);
        g_file_set_contents(path, units, -1, NULL);
    }
}

static cl_int get_info(cl_program program, cl_program_info name, size_t size, void *value,
                       size_t *size_needed) {
    cl_int status = km_next->clGetProgramInfo(program, name, size, value, size_needed);
    if (status == CL_SUCCESS && name == CL_PROGRAM_BINARIES && value)
        note_binaries(program, value);
    return status;
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *status) {
    cl_program program = km_next->clCreateProgramWithBinary(context, count, devices, sizes,
                                                            binaries, statuses, status);
    if (!program)
        return NULL;
    g_autofree char *path = binary_note_path(binaries[0], sizes[0]);
    char *units = NULL;
    g_file_get_contents(path, &units, NULL, NULL);
    return remember(program, false, units);
}

void km_programs_install(cl_icd_dispatch *layer) {
    programs = g_hash_table_new_full(NULL, NULL, NULL, free_state);
    layer->clCreateProgramWithSource = create_with_source;
    layer->clCreateProgramWithBinary = create_with_binary;
    layer->clCreateProgramWithIL = create_with_il;
    layer->clCreateProgramWithBuiltInKernels = create_built_in;
    layer->clBuildProgram = build;
    layer->clCompileProgram = compile;
    layer->clLinkProgram = link_programs;
    layer->clGetProgramInfo = get_info;
}
