/* Remembers the arguments that each kernel was given, which OpenCL offers no way to ask for. */
#include "harvest/layer/layer.h"

/* An entry outlives its kernel, and is replaced when the driver uses the handle again. */
static GHashTable *kernels;

static void clear_argument(gpointer argument) {
    g_bytes_unref(((km_set_argument *)argument)->value);
}

/* Takes over the texts. */
static km_kernel_state *new_state(char *units, char *entry, guint argument_count) {
    km_kernel_state state = {units, entry, g_array_new(false, true, sizeof(km_set_argument))};
    g_array_set_clear_func(state.arguments, clear_argument);
    g_array_set_size(state.arguments, argument_count);
    return g_memdup2(&state, sizeof state);
}

void km_kernel_state_free(km_kernel_state *state) {
    g_free(state->units);
    g_free(state->entry);
    g_array_unref(state->arguments);
    g_free(state);
}

static void free_state(gpointer state) {
    km_kernel_state_free(state);
}

km_kernel_state *km_kernel_state_of(cl_kernel kernel) {
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    const km_kernel_state *held = g_hash_table_lookup(kernels, kernel);
    if (!held)
        return NULL;
    km_kernel_state *copy = new_state(g_strdup(held->units), g_strdup(held->entry), 0);
    g_array_append_vals(copy->arguments, held->arguments->data, held->arguments->len);
    for (guint i = 0; i < copy->arguments->len; i++) {
        GBytes *value = g_array_index(copy->arguments, km_set_argument, i).value;
        if (value)
            g_bytes_ref(value);
    }
    return copy;
}

static void remember(cl_kernel kernel, km_kernel_state *state) {
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    g_hash_table_replace(kernels, kernel, state);
}

static void note_kernel(cl_kernel kernel, cl_program program) {
    size_t size = 0;
    km_next->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    char *entry = g_malloc0(size + 1);
    km_next->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, entry, NULL);
    cl_uint count = 0;
    km_next->clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    remember(kernel, new_state(km_program_units(program), entry, count));
}

static cl_kernel create(cl_program program, const char *name, cl_int *status) {
    cl_kernel kernel = km_next->clCreateKernel(program, name, status);
    if (kernel)
        note_kernel(kernel, program);
    return kernel;
}

static cl_int create_all(cl_program program, cl_uint room, cl_kernel *made, cl_uint *count) {
    cl_uint own_count = 0;
    count = count ? count : &own_count;
    cl_int status = km_next->clCreateKernelsInProgram(program, room, made, count);
    for (cl_uint i = 0; status == CL_SUCCESS && made && i < MIN(*count, room); i++)
        note_kernel(made[i], program);
    return status;
}

static cl_kernel clone_kernel(cl_kernel original, cl_int *status) {
    cl_kernel kernel = km_next->clCloneKernel(original, status);
    km_kernel_state *state = kernel ? km_kernel_state_of(original) : NULL;
    if (state)
        remember(kernel, state);
    return kernel;
}

static void note_argument(cl_kernel kernel, cl_uint index, km_set_argument argument) {
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    km_kernel_state *state = g_hash_table_lookup(kernels, kernel);
    if (state && index < state->arguments->len) {
        km_set_argument *held = &g_array_index(state->arguments, km_set_argument, index);
        clear_argument(held);
        *held = argument;
    } else {
        clear_argument(&argument);
    }
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    cl_int status = km_next->clSetKernelArg(kernel, index, size, value);
    if (status == CL_SUCCESS)
        note_argument(
            kernel, index,
            (km_set_argument){.size = size, .value = value ? g_bytes_new(value, size) : NULL});
    return status;
}

static cl_int set_shared_pointer(cl_kernel kernel, cl_uint index, const void *pointer) {
    cl_int status = km_next->clSetKernelArgSVMPointer(kernel, index, pointer);
    if (status == CL_SUCCESS)
        note_argument(kernel, index, (km_set_argument){.shared_memory = true});
    return status;
}

void km_kernels_install(cl_icd_dispatch *layer) {
    kernels = g_hash_table_new_full(NULL, NULL, NULL, free_state);
    layer->clCreateKernel = create;
    layer->clCreateKernelsInProgram = create_all;
    layer->clCloneKernel = clone_kernel;
    layer->clSetKernelArg = set_argument;
    layer->clSetKernelArgSVMPointer = set_shared_pointer;
}
