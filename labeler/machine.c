#include "labeler/machine.h"

#include "base/system.h"

#include <glob.h>
#include <sys/utsname.h>
#include <unistd.h>

/* ARM kernels give part numbers in place of a name. */
static char *processor_model(void) {
    g_autofree char *info = NULL;
    g_file_get_contents("/proc/cpuinfo", &info, NULL, NULL);
    g_autoptr(GRegex) line =
        g_regex_new("^(?:model name|cpu family|model|CPU implementer|CPU part)\\s*: *(.*)$",
                    G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    g_regex_match(line, info ? info : "", 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *part = g_strstrip(g_match_info_fetch(match, 1));
        bool number = g_ascii_isdigit(*part);
        if (!g_ptr_array_find_with_equal_func(parts, part, g_str_equal, NULL))
            g_ptr_array_insert(parts, number ? -1 : 0, g_steal_pointer(&part));
    }
    /* Virtual machines give many generations one name, so the numbers stay beside it. */
    g_ptr_array_add(parts, NULL);
    return g_strjoinv(" / ", (char **)parts->pdata);
}

static char *accelerator_ids(void) {
    glob_t devices = {0};
    glob("/sys/bus/pci/devices/*", 0, NULL, &devices);
    GString *ids = g_string_new(NULL);
    for (size_t i = 0; i < devices.gl_pathc; i++) {
        g_autofree char *kind = km_read_attribute(devices.gl_pathv[i], "class");
        g_autofree char *vendor = km_read_attribute(devices.gl_pathv[i], "vendor");
        g_autofree char *model = km_read_attribute(devices.gl_pathv[i], "device");
        /* PCI's classes of display controllers and of processing accelerators. */
        if (kind && vendor && model &&
            (g_str_has_prefix(kind, "0x03") || g_str_has_prefix(kind, "0x12")))
            g_string_append_printf(ids, "%s%s:%s", ids->len ? " " : "", vendor + 2, model + 2);
    }
    globfree(&devices);
    return g_string_free(ids, false);
}

const km_machine *km_machine_describe(km_batch *into) {
    struct utsname system;
    uname(&system);
    g_autofree char *processor = processor_model(), *accelerators = accelerator_ids();
    g_autofree char *governor =
        km_read_attribute("/sys/devices/system/cpu/cpu0/cpufreq", "scaling_governor");
    int64_t gibibytes = (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) + (1 << 29)) >> 30;
    km_machine machine = {.architecture = system.machine,
                          .processor = processor,
                          .accelerators = accelerators,
                          .governor = governor ? governor : "",
                          .cores = km_processor_count(),
                          .memory_bytes = gibibytes << 30};
    g_autofree char *sizes = g_strdup_printf("%u %ld", km_processor_count(), gibibytes);
    machine.id = km_id_of("machine", machine.architecture, processor, accelerators,
                          machine.governor, sizes, NULL);
    g_autofree char *name = g_strdup_printf("%s-%ucore-%.6s", machine.architecture,
                                            km_processor_count(), km_hex(machine.id).text);
    machine.name = name;
    return km_batch_add(into, &km_machines, &machine);
}
