#include "labeler/devices.h"

#include "labeler/drivers.h"
#include "labeler/machine.h"
#include "labeler/native.h"
#include "labeler/worker.h"

#include <string.h>

bool km_device_is_openmp(const km_local_device *device) {
    return strcmp(device->library, KM_OPENMP_LIBRARY) == 0;
}

bool km_device_is_for_programs(const km_local_device *device) {
    return strcmp(device->library, KM_PROGRAM_LIBRARY) == 0;
}

static const char *keep(km_host *host, const char *text) {
    return g_string_chunk_insert_const(host->strings, text);
}

static bool name_is_taken(const km_host *host, const char *name) {
    for (size_t i = 0; i < host->count; i++)
        if (strcmp(host->devices[i].row->name, name) == 0)
            return true;
    return false;
}

/* Several drivers offer the same processor, so a CPU device's name includes its driver's. */
static char *unique_name(const km_host *host, const json_t *facts, km_device_type type) {
    const char *own = km_json_get_text(facts, "name"),
               *driver = km_json_get_text(facts, "platform");
    if (strcmp(driver, "Portable Computing Language") == 0)
        driver = "PoCL";
    g_autofree char *stem =
        type == KM_DEVICE_CPU ? g_strdup_printf("%s (%s)", own, driver) : g_strdup(own);
    char *name = g_strdup(stem);
    for (unsigned twin = 2; name_is_taken(host, name); twin++) {
        g_free(name);
        name = g_strdup_printf("%s #%u", stem, twin);
    }
    return name;
}

static void add_device(km_host *host, const char *library, unsigned index, json_t *facts) {
    bool cpu = json_is_true(json_object_get(facts, "is_cpu"));
    bool gpu = json_is_true(json_object_get(facts, "is_gpu"));
    km_device_type type = cpu ? KM_DEVICE_CPU : gpu ? KM_DEVICE_GPU : KM_DEVICE_ACCELERATOR;
    json_object_set_new(facts, "settings", km_driver_settings(library));
    g_autofree char *name = unique_name(host, facts, type), *properties = km_json_text(facts);
    g_autofree char *settings = km_json_text(json_object_get(facts, "settings"));
    g_autofree char *driver = g_strjoin(" ", km_json_get_text(facts, "platform"),
                                        km_json_get_text(facts, "driver_version"), NULL);
    km_device row = {
        .id = km_id_of("device", km_hex(host->machine->id).text, name, driver, settings, NULL),
        .machine = host->machine->id,
        .name = name,
        .type = type,
        .vendor = km_json_get_text(facts, "vendor"),
        .driver = driver,
        .compute_units = km_json_get_int(facts, "compute_units"),
        .clock_mhz = km_json_get_int(facts, "clock_mhz"),
        .memory_bytes = km_json_get_int(facts, "memory_bytes"),
        .shares_memory = json_is_true(json_object_get(facts, "shares_memory")),
        .properties = properties};
    km_local_device device = {
        .row = km_batch_add(host->rows, &km_devices, &row),
        .library = keep(host, library),
        .index = index,
        .pci_address = keep(host, km_json_get_text(facts, "pci_address")),
        .uuid = keep(host, km_json_get_text(facts, "uuid")),
        /* No hardware is both; Oclgrind claims to be. Emulators say so in their driver's name. */
        .simulator = (cpu && gpu) || strstr(driver, "Emulation") != NULL,
        .max_allocation = (uint64_t)km_json_get_int(facts, "max_allocation"),
        .max_work_group = (uint64_t)km_json_get_int(facts, "max_work_group")};
    for (size_t i = 0; i < 3; i++)
        device.max_work_items[i] = (uint64_t)json_integer_value(
            json_array_get(json_object_get(facts, "max_work_items"), i));
    host->devices = g_renew(km_local_device, host->devices, host->count + 1);
    host->devices[host->count++] = device;
}

/* `seen` holds earlier answers, since one driver can be installed under two names. */
static void ask_driver(km_host *host, const char *library, GHashTable *seen,
                       const km_progress *progress) {
    km_local_device any = {.library = library};
    g_autoptr(km_worker) worker = km_worker_new(host, &any, KM_WORKER_MEASURING);
    g_autoptr(json_t) devices = NULL;
    /* A worker that is killed from outside must not make a driver's devices vanish. */
    for (int tries = 0; !devices && tries < 3; tries++)
        devices = km_worker_list(worker);
    if (json_array_size(devices) == 0) {
        km_progress_note(progress, "the driver %s offers no device%s%s", library,
                         devices ? "" : ": ", devices ? "" : km_worker_reason(worker));
        return;
    }
    if (!g_hash_table_add(seen, km_json_text(devices)))
        return;
    for (unsigned i = 0; i < json_array_size(devices); i++)
        add_device(host, library, i, json_array_get(devices, i));
}

km_host *km_host_new(bool unconfined, GError **error) {
    g_autoptr(GError) why = NULL;
    km_confinement confinement = unconfined ? KM_CONFINE_NONE : km_confinement_find(&why);
    if (why) {
        km_fail(error, "%s. If you trust every kernel, go on with --unconfined", why->message);
        return NULL;
    }
    km_host *host = g_new0(km_host, 1);
    host->confinement = confinement;
    host->rows = km_batch_new();
    host->strings = g_string_chunk_new(256);
    host->machine = km_machine_describe(host->rows);
    return host;
}

bool km_host_add_programs(km_host *host, GError **error) {
    if (!km_native_compiler_present())
        return km_fail(error, "whole programs are built by %s, which is not installed", KM_CLANG);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t before = host->count;
    ask_driver(host, KM_PROGRAM_LIBRARY, seen, NULL);
    return host->count > before || km_fail(error, "the worker for whole programs did not start");
}

km_host *km_host_discover(bool unconfined, const km_progress *progress, GError **error) {
    km_host *host = km_host_new(unconfined, error);
    if (!host)
        return NULL;
    g_autoptr(GPtrArray) libraries = km_drivers_find();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < libraries->len; i++)
        ask_driver(host, libraries->pdata[i], seen, progress);
    /* Those who have only OpenCL kernels need not hear that this library is missing. */
    ask_driver(host, KM_OPENMP_LIBRARY, seen, NULL);
    return host;
}

void km_host_free(km_host *host) {
    if (!host)
        return;
    km_batch_free(host->rows);
    g_string_chunk_free(host->strings);
    g_free(host->devices);
    g_free(host);
}

const km_local_device *km_host_planning_device(const km_host *host, km_kernel_kind kind) {
    const km_local_device *best = NULL;
    for (size_t i = 0; i < host->count; i++) {
        const km_local_device *device = &host->devices[i];
        if (device->row->type == KM_DEVICE_CPU && !device->simulator &&
            km_device_is_openmp(device) == (kind == KM_KIND_OPENMP) &&
            (!best || device->row->compute_units < best->row->compute_units))
            best = device;
    }
    return best;
}

static bool mentions(const char *text, const char *word) {
    return strcasestr(text, word) != NULL;
}

/* A simulator is chosen only by its number or its name. */
static bool matches(const km_local_device *device, size_t number, const char *word) {
    guint64 wanted;
    if (g_ascii_string_to_unsigned(word, 10, 0, 99, &wanted, NULL))
        return wanted == number;
    for (size_t type = 0; km_device_type_names[type]; type++)
        if (g_ascii_strcasecmp(word, km_device_type_names[type]) == 0)
            return device->row->type == type && !device->simulator;
    return *word && mentions(device->row->name, word);
}

GPtrArray *km_host_select(const km_host *host, const char *list, bool with_openmp, GError **error) {
    g_auto(GStrv) words = g_strsplit(list ? list : "", ",", -1);
    g_autofree bool *chosen = g_new0(bool, host->count);
    for (char **word = words; *word; word++) {
        bool found = false;
        for (size_t i = 0; i < host->count; i++)
            if (matches(&host->devices[i], i, g_strstrip(*word)))
                found = chosen[i] = true;
        if (!found) {
            km_fail(error, "no device here matches '%s'; 'kernelmill devices' lists them", *word);
            return NULL;
        }
    }
    g_autoptr(GPtrArray) selected = g_ptr_array_new();
    for (size_t i = 0; i < host->count; i++)
        if ((*words ? chosen[i] : !host->devices[i].simulator) &&
            (with_openmp || !km_device_is_openmp(&host->devices[i])))
            g_ptr_array_add(selected, &host->devices[i]);
    if (selected->len)
        return g_steal_pointer(&selected);
    km_fail(error, *words ? "the OpenMP host runs only OpenMP kernels, and the dataset has none"
                          : "there is no OpenCL device here; Debian's pocl-opencl-icd offers two");
    return NULL;
}
