#include "labeler/drivers.h"

#include "base/compare.h"
#include "base/system.h"
#include "labeler/native.h"

#include <glob.h>
#include <sched.h>
#include <string.h>

static const struct driver {
    const char *mark;      /* in its library's name */
    const char *variables; /* a pattern for those that can change its speed */
    bool caches;
} known[] = {{"pocl", "^POCL_", true},
             {"nvidia", "^CUDA_", true},
             {"intelocl", "^(CL_CONFIG|DPCPP_CPU)_", false},
             {"amdocl", "^AMD_OCL_", false},
             {"libomp", "^OMP_", true},
             {KM_PROGRAM_LIBRARY, "^OMP_", true}};

static const struct driver *driver_of(const char *library) {
    g_autofree char *name = g_path_get_basename(library);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (strstr(name, known[i].mark))
            return &known[i];
    return NULL;
}

bool km_driver_caches(const char *library) {
    const struct driver *driver = driver_of(library);
    return driver && driver->caches;
}

static void add_library(GPtrArray *libraries, const char *library, const char *folder) {
    char *full =
        strchr(library, '/') ? g_canonicalize_filename(library, folder) : g_strdup(library);
    if (*full && !g_ptr_array_find_with_equal_func(libraries, full, g_str_equal, NULL))
        g_ptr_array_add(libraries, full);
    else
        g_free(full);
}

static void add_icd_file(GPtrArray *libraries, const char *path) {
    g_autofree char *full = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(full), *library = km_read_attribute(full, NULL);
    if (!library)
        return;
    g_autofree char *beside = g_build_filename(folder, library, NULL);
    add_library(libraries, g_file_test(beside, G_FILE_TEST_IS_REGULAR) ? beside : library, folder);
}

static void add_folder(GPtrArray *libraries, const char *folder) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, ".icd"))
            g_ptr_array_add(files, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(files, km_compare_strings);
    for (guint i = 0; i < files->len; i++)
        add_icd_file(libraries, files->pdata[i]);
}

/* Containers usually have NVIDIA's library and no ICD file for it. */
static void add_nvidia(GPtrArray *libraries) {
    if (!g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS))
        return;
    glob_t found = {0};
    bool mounted =
        glob("/usr/local/nvidia/lib{64,}/libnvidia-opencl.so.1", GLOB_BRACE, NULL, &found) == 0;
    add_library(libraries, mounted ? found.gl_pathv[0] : "libnvidia-opencl.so.1", NULL);
    globfree(&found);
}

static void add_installed(GPtrArray *libraries) {
    g_autofree char *bundled = km_resource_path("drivers");
    add_folder(libraries, bundled);
    add_folder(libraries, "/etc/OpenCL/vendors");
    if (g_getenv("CONDA_PREFIX")) {
        g_autofree char *conda =
            g_build_filename(g_getenv("CONDA_PREFIX"), "etc/OpenCL/vendors", NULL);
        add_folder(libraries, conda);
    }
    add_nvidia(libraries);
}

/* The two variables mean what they mean to the OpenCL loaders. */
GPtrArray *km_drivers_find(void) {
    GPtrArray *libraries = g_ptr_array_new_with_free_func(g_free);
    const char *only = g_getenv("OCL_ICD_VENDORS"), *more = g_getenv("OCL_ICD_FILENAMES");
    if (!only || !*only)
        add_installed(libraries);
    else if (g_file_test(only, G_FILE_TEST_IS_DIR))
        add_folder(libraries, only);
    else if (g_str_has_suffix(only, ".icd"))
        add_icd_file(libraries, only);
    else
        add_library(libraries, only, NULL);
    g_auto(GStrv) names = g_strsplit(more ? more : "", ":", -1);
    for (char **name = names; *name; name++)
        add_library(libraries, *name, NULL);
    return libraries;
}

static bool is_for_drivers(const char *variable) {
    static const char *const prefixes[] = {"PATH=",
                                           "LD_LIBRARY_PATH=",
                                           "POCL_",
                                           "CUDA_",
                                           "NVIDIA_",
                                           "CL_",
                                           "AMD_",
                                           "GPU_",
                                           "HSA_",
                                           "ROC",
                                           "NEO",
                                           "ZE_",
                                           "IGC_",
                                           "RUSTICL_",
                                           "OCLGRIND_",
                                           "QEMU_",
                                           "DPCPP_CPU_",
                                           "OMP_PLACES=",
                                           "OMP_PROC_BIND=",
                                           "OMP_WAIT_POLICY="};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(variable, prefixes[i]))
            return true;
    return false;
}

static GStrv put_first(GStrv environment, const char *variable, const char *folder) {
    g_autofree char *list = g_strjoin(":", folder, g_environ_getenv(environment, variable), NULL);
    return g_environ_setenv(environment, variable, list, true);
}

/* Left to the scheduler, two of a driver's threads often share one processor for tenths of a
 * second, which doubles a time and reverses labels. PoCL pins its n-th thread to processor n
 * whatever the process may use, so there is no pinning within another set of processors. */
static GStrv pin_threads(GStrv environment) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return environment;
    for (unsigned i = km_processor_count(); i-- > 0;)
        if (!CPU_ISSET(i, &allowed))
            return environment;
    environment = g_environ_setenv(environment, "POCL_AFFINITY", "1", false);
    environment = g_environ_setenv(environment, "DPCPP_CPU_CU_AFFINITY", "close", false);
    return g_environ_setenv(environment, "DPCPP_CPU_PLACES", "threads", false);
}

/* Planning runs a worker on each processor, so their threads must neither spin nor be pinned. */
static GStrv place_openmp_threads(GStrv environment, bool planning) {
    if (planning)
        environment = g_environ_setenv(environment, "OMP_WAIT_POLICY", "passive", true);
    environment = g_environ_setenv(environment, "OMP_PLACES", "threads", false);
    return g_environ_setenv(environment, "OMP_PROC_BIND", planning ? "false" : "spread", planning);
}

GStrv km_driver_environment(const char *library, const char *scratch, bool planning) {
    g_auto(GStrv) all = g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **variable = all; *variable; variable++)
        if (is_for_drivers(*variable))
            g_strv_builder_add(kept, *variable);
    GStrv result = g_strv_builder_end(kept);

    static const char *const writable[] = {"HOME", "TMPDIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"};
    for (size_t i = 0; i < G_N_ELEMENTS(writable); i++)
        result = g_environ_setenv(result, writable[i], scratch, true);
    result = g_environ_setenv(result, "OCL_ICD_VENDORS", library, true);
    result = g_environ_setenv(result, "PATH", "/usr/bin:/bin", false);
    g_autofree char *tools = km_resource_path("drivers/bin");
    result = put_first(result, "PATH", tools);
    if (g_str_has_prefix(library, "/usr/local/nvidia/")) {
        g_autofree char *folder = g_path_get_dirname(library);
        result = put_first(result, "LD_LIBRARY_PATH", folder);
    }

    if (strcmp(library, KM_OPENMP_LIBRARY) == 0 || strcmp(library, KM_PROGRAM_LIBRARY) == 0)
        return place_openmp_threads(result, planning);

    /* PoCL hides its single-threaded device, and counts processors that it may not use. */
    g_autofree char *threads = g_strdup_printf("%u", km_processor_count());
    result = g_environ_setenv(result, "POCL_DEVICES", "pthread basic", false);
    result = g_environ_setenv(result, "POCL_MAX_PTHREAD_COUNT", threads, false);
    if (planning) {
        result = g_environ_setenv(result, "POCL_WORK_GROUP_SPECIALIZATION", "0", true);
        result = g_environ_setenv(result, "POCL_SIGFPE_HANDLER", "0", true);
    }
    return planning ? result : pin_threads(result);
}

json_t *km_driver_settings(const char *library) {
    /* These say which devices to show or where files are, and leave speed alone. */
    static const char harmless[] = "_(DEVICES|DIR|PATH|HOME|VERSION|DEBUG)$";
    const struct driver *driver = driver_of(library);
    g_auto(GStrv) environment = km_driver_environment(library, "", false);
    qsort((void *)environment, g_strv_length(environment), sizeof *environment, km_compare_strings);
    json_t *settings = json_object();
    for (char **variable = environment; driver && *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        if (g_regex_match_simple(driver->variables, parts[0], G_REGEX_RAW, 0) &&
            !g_regex_match_simple(harmless, parts[0], G_REGEX_RAW, 0))
            json_object_set_new(settings, parts[0], km_json_string(parts[1]));
    }
    return settings;
}
