/* Builds programs, and keeps the latest ones so that they can be built ahead of measuring. */
#include "labeler/worker/opencl.h"

#include "base/id.h"
#include "base/system.h"

#include <string.h>

typedef struct {
    km_id id;
    cl_kernel kernel;
    km_prepared prepared;
} built;

static built kept[KM_WORKER_PROGRAMS];
static size_t oldest;

static bool fail_with_log(cl_program program, GError **error) {
    size_t size = 0;
    clGetProgramBuildInfo(program, opencl.device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    g_autofree char *log = g_malloc0(size + 1);
    clGetProgramBuildInfo(program, opencl.device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    /* What precedes the first error is warnings, and the name of a file in the user's cache. */
    const char *first = strstr(log, "error");
    g_autoptr(GString) reason = g_string_new(g_strstrip(first ? log + (first - log) : log));
    g_autofree char *scratch = g_get_current_dir();
    g_string_replace(reason, scratch, ".", 0);
    return km_fail_as(error, KM_BUILD_FAILED, "%.400s",
                      reason->len ? reason->str : "the driver gave no reason");
}

static cl_program build_source(const km_code *code, GError **error) {
    cl_int status;
    const char *source = code->source;
    cl_program program = clCreateProgramWithSource(opencl.context, 1, &source, NULL, &status);
    if (!km_opencl_ok(status, "clCreateProgramWithSource", error))
        return NULL;
    status = clBuildProgram(program, 1, &opencl.device, code->options, NULL, NULL);
    if (status == CL_BUILD_PROGRAM_FAILURE ? fail_with_log(program, error)
                                           : km_opencl_ok(status, "clBuildProgram", error))
        return program;
    clReleaseProgram(program);
    return NULL;
}

static cl_program load_binary(const char *path, const km_code *code) {
    g_autofree char *binary = NULL;
    size_t size;
    if (!g_file_get_contents(path, &binary, &size, NULL))
        return NULL;
    const unsigned char *bytes = (unsigned char *)binary;
    cl_program program =
        clCreateProgramWithBinary(opencl.context, 1, &opencl.device, &size, &bytes, NULL, NULL);
    if (program && clBuildProgram(program, 1, &opencl.device, code->options, NULL, NULL)) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

static void save_binary(const char *path, cl_program program) {
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    g_autofree char *binary = g_malloc(size);
    if (size && !clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))
        g_file_set_contents_full(path, binary, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                                 NULL);
}

static bool build(const km_code *code, built *made, GError **error) {
    double began = km_now();
    km_id_hex path = km_hex(made->id);
    cl_program program = code->cache ? load_binary(path.text, code) : NULL;
    if (!program) {
        program = build_source(code, error);
        if (!program)
            return false;
        if (code->cache)
            save_binary(path.text, program);
    }
    cl_int status;
    made->kernel = clCreateKernel(program, code->entry, &status);
    clReleaseProgram(program);
    made->prepared.compile_s = km_now() - began;
    return km_opencl_ok(status, "clCreateKernel", error) &&
           km_opencl_ok(clGetKernelWorkGroupInfo(made->kernel, opencl.device,
                                                 CL_KERNEL_WORK_GROUP_SIZE, sizeof(size_t),
                                                 &made->prepared.max_work_group, NULL),
                        "clGetKernelWorkGroupInfo", error);
}

bool km_opencl_prepare(const km_code *code, km_prepared *prepared, GError **error) {
    built wanted = {.id = km_id_of(code->entry, code->source, code->options, NULL)};
    for (size_t i = 0; i < KM_WORKER_PROGRAMS; i++)
        if (km_id_same(kept[i].id, wanted.id))
            wanted = kept[i];
    opencl.kernel = NULL;
    if (!wanted.kernel) {
        if (!build(code, &wanted, error))
            return false;
        if (kept[oldest].kernel)
            clReleaseKernel(kept[oldest].kernel);
        kept[oldest] = wanted;
        oldest = (oldest + 1) % KM_WORKER_PROGRAMS;
    }
    opencl.kernel = wanted.kernel;
    opencl.max_work_group = wanted.prepared.max_work_group;
    *prepared = wanted.prepared;
    return true;
}
