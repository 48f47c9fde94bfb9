/* The meters, and the real libpowercap, over a simulated /sys/class in a private mount namespace.
 * The wattages lie far apart, so that a loose tolerance still tells which were added. */
#include "labeler/energy/meters.h"

#include "base/system.h"
#include "tests/labeler/simulated_nvml.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <math.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

#define RAPL "powercap/intel-rapl/intel-rapl:"
#define PACKAGE RAPL "1"

typedef struct {
    char *path;
    double watts, range_j, joules;
} counter;

static bool isolated;
static char *home;
static void *nvml;
static struct {
    counter counters[8];
    atomic_size_t count;
    atomic_bool stop, loaded, frozen;
    double load_began;
    GThread *thread;
} machine;

static void put(const char *folder, const char *name, const char *text) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_mkdir_with_parents(folder, 0700);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

/* At rest, each counter draws a quarter of its power. */
static void *run_counters(void *data G_GNUC_UNUSED) {
    for (double last = km_now(); !machine.stop; g_usleep(2000)) {
        double now = km_now(), share = machine.loaded ? 1 : 0.25;
        for (size_t i = 0; i < machine.count && !machine.frozen; i++) {
            counter *at = &machine.counters[i];
            at->joules = fmod(at->joules + at->watts * share * (now - last), at->range_j);
            g_autofree char *text = g_strdup_printf("%.0f\n", at->joules * 1e6);
            put(".", at->path, text);
        }
        last = now;
    }
    return NULL;
}

static void add_counter(const char *folder, const char *name, double watts, double range_j) {
    put(folder, name, "0\n");
    machine.counters[machine.count] =
        (counter){g_build_filename(folder, name, NULL), watts, range_j, 0};
    machine.count++;
}

/* Its counter wraps every half second under load. */
static void add_zone(const char *folder, const char *name, double watts) {
    g_autofree char *range = g_strdup_printf("%.0f\n", watts / 2 * 1e6);
    put(folder, "name", name);
    put(folder, "max_energy_range_uj", range);
    put(folder, "constraint_0_name", "peak_power\n");
    add_counter(folder, "energy_uj", watts, watts / 2);
}

static void add_gpu_chip(const char *folder, const char *name, const char *address) {
    g_autofree char *target = g_strconcat("../../../", address, NULL);
    g_autofree char *link = g_build_filename(folder, "device", NULL);
    put(folder, "name", name);
    assert_int_equal(symlink(target, link), 0);
}

static void add_rail(const char *chip, int channel, const char *label, const char *milliamperes) {
    g_autofree char *labelled = g_strdup_printf("in%d_label", channel);
    g_autofree char *volts = g_strdup_printf("in%d_input", channel);
    g_autofree char *amperes = g_strdup_printf("curr%d_input", channel);
    put(chip, "name", "ina3221\n");
    put(chip, labelled, label);
    put(chip, volts, "5000\n");
    put(chip, amperes, milliamperes);
}

static bool load(double seconds, void *data G_GNUC_UNUSED) {
    machine.loaded = true;
    machine.load_began = km_now();
    g_usleep((gulong)(seconds * 1e6));
    return true;
}

/* Of a launch that takes two seconds. */
static km_measurement measure(km_meters *meters) {
    km_measurement row;
    km_row_clear(&km_measurements, &row);
    row.time_s = 2;
    km_meters_measure(meters, load, NULL, &row);
    return row;
}

static double domain(const km_measurement *row, const char *name) {
    g_autoptr(json_t) domains = json_loads(row->energy_domains, 0, NULL);
    return km_json_get_real(domains, name);
}

#define assert_near(value, expected) assert_true(near(value, expected))
static bool near(double value, double expected) {
    bool close = fabs(value - expected) <= 0.15 * expected;
    if (!close)
        print_error("%g is not near %g\n", value, expected);
    return close;
}

static const km_device discrete = {.name = "card", .type = KM_DEVICE_GPU},
                       integrated = {.name = "chip", .type = KM_DEVICE_GPU, .shares_memory = 1};
#define GPU(kind, address, id)                                                                     \
    (&(km_local_device){.row = &(kind), .pci_address = (address), .uuid = (id)})

static void begin(void) {
    if (!isolated) {
        print_message("user namespaces are not available here\n");
        skip();
    }
    machine.thread = g_thread_new("counters", run_counters, NULL);
}

static int end(void **state G_GNUC_UNUSED) {
    if (!machine.thread)
        return 0;
    machine.stop = true;
    g_thread_join(g_steal_pointer(&machine.thread));
    while (machine.count > 0)
        g_free(machine.counters[--machine.count].path);
    machine.stop = machine.loaded = machine.frozen = false;
    km_remove_tree("powercap");
    km_remove_tree("hwmon");
    g_unsetenv("KERNELMILL_INPUT_RAIL");
    return 0;
}

static void no_meter_gives_no_energy(void **state G_GNUC_UNUSED) {
    begin();
    g_autoptr(km_meters) meters = km_meters_open(NULL, 0);
    assert_false(km_meters_any(meters));
    assert_non_null(strstr(km_meters_gap(meters), "no power meter"));
    assert_true(isnan(measure(meters).energy_j));
    assert_false(machine.loaded);
}

static void rapl_adds_packages_and_dram_only(void **state G_GNUC_UNUSED) {
    begin();
    add_zone(RAPL "0", "psys\n", 500);
    add_zone(PACKAGE, "package-0\n", 100);
    add_zone(PACKAGE "/intel-rapl:1:0", "core\n", 60);
    put(PACKAGE "/intel-rapl:1:1", "name", "uncore\n");
    put(PACKAGE "/intel-rapl:1:1", "energy_uj", "0\n");
    add_zone(PACKAGE "/intel-rapl:1:2", "dram\n", 50);
    add_zone(RAPL "3", "package-1\n", 80);
    add_zone("powercap/intel-rapl-mmio/intel-rapl-mmio:0", "package-0\n", 100);
    put("hwmon/hwmon0", "name", "coretemp\n");
    put("hwmon/hwmon0", "temp1_input", "54000\n");
    g_autoptr(km_meters) meters =
        km_meters_open((const km_local_device *[]){GPU(integrated, "0000:00:02.0", "")}, 1);
    assert_null(km_meters_gap(meters));
    km_meters_calibrate(meters);
    for (int i = 0; i < 2; i++) { /* together, longer than a wrap */
        km_measurement row = measure(meters);
        assert_near(row.energy_j, 2 * 230);
        assert_near(row.idle_power_w, 230.0 / 4);
        assert_true(row.peak_power_w >= row.energy_j / 2);
        assert_near(row.temperature_c, 54);
        assert_near(domain(&row, "rapl:psys"), 500);
        assert_near(domain(&row, "rapl:package-0/core"), 60);
        assert_true(isnan(domain(&row, "rapl:package-0/uncore")));
    }
    machine.frozen = true;
    assert_true(isnan(measure(meters).energy_j));
}

static void unreadable_rapl_names_the_remedy(void **state G_GNUC_UNUSED) {
    begin();
    add_zone(RAPL "0", "package-0\n", 100);
    put(PACKAGE, "name", "package-1\n");
    put(PACKAGE, "energy_uj", "5\n");
    assert_int_equal(chmod(PACKAGE "/energy_uj", 0), 0);
    g_autoptr(km_meters) meters = km_meters_open(NULL, 0);
    assert_non_null(strstr(km_meters_gap(meters), "chmod a+r"));
    g_autoptr(json_t) list = km_meters_describe(meters);
    assert_true(json_is_true(json_object_get(json_array_get(list, 0), "readable")));
    assert_true(json_is_false(json_object_get(json_array_get(list, 1), "readable")));
    km_measurement row = measure(meters);
    assert_true(isnan(row.energy_j) && isnan(row.peak_power_w));
    assert_near(domain(&row, "rapl:package-0"), 100);
}

static void nvml_cards_are_matched_and_read_once(void **state G_GNUC_UNUSED) {
    begin();
    add_zone(PACKAGE, "package-0\n", 100);
    const km_local_device *devices[] = {
        GPU(discrete, "0000:02:00.0", ""), GPU(discrete, "0000:03:00.0", ""),
        GPU(discrete, "0000:01:00.0", ""), GPU(discrete, "", "00112233445566778899aabbccddeeff")};
    g_autoptr(km_meters) meters = km_meters_open(devices, 4);
    assert_null(km_meters_gap(meters));
    km_measurement row = measure(meters);
    assert_near(row.energy_j, 2 * (100 + 300 + 120 + 70));
    assert_near(domain(&row, "nvml:0000:01:00.0"), 300);
    assert_near(domain(&row, "nvml:0000:02:00.0"), 120);
    assert_near(domain(&row, "nvml:0000:03:00.0"), 70); /* its counter is stuck */
    assert_non_null(strstr(row.energy_method, "nvml:0000:01:00.0: counter"));
    assert_non_null(strstr(row.energy_method, "nvml:0000:03:00.0: integrated power"));
    assert_true(row.temperature_c == 62);
}

static bool read_recording(recording *readings) {
    g_autofree char *path = g_build_filename(home, "tests/labeler/h100_readings.csv", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;
    for (char *at = strchr(text, '\n'); at[1] && readings->count < G_N_ELEMENTS(readings->rows);
         readings->count++) {
        readings->rows[readings->count].time_s = g_ascii_strtod(at + 1, &at);
        readings->rows[readings->count].counter_mj = g_ascii_strtod(at + 1, &at);
        readings->rows[readings->count].instant_mw = g_ascii_strtod(at + 1, &at);
    }
    return true;
}

static double mean_instant_watts(const recording *readings, double from, double to) {
    double millijoules = 0;
    for (size_t i = 0; i + 1 < readings->count; i++) {
        double held = fmin(to, readings->rows[i + 1].time_s) - fmax(from, readings->rows[i].time_s);
        millijoules += fmax(held, 0) * readings->rows[i].instant_mw;
    }
    return millijoules * 1e-3 / (to - from);
}

/* Only the counter is replayed. The card's own power readings are the oracle. */
static void a_real_cards_counter_gives_its_power(void **state G_GNUC_UNUSED) {
    static recording readings;
    begin();
    if (!read_recording(&readings)) {
        print_message("there is no recording of a real card\n");
        skip();
    }
    void (*replay)(const recording *) = dlsym(nvml, "simulated_nvml_replay");
    readings.start = km_now();
    replay(&readings);
    g_autoptr(km_meters) meters =
        km_meters_open((const km_local_device *[]){GPU(discrete, "0000:05:00.0", "")}, 1);
    km_measurement row = measure(meters);
    assert_near(domain(&row, "nvml:0000:05:00.0"),
                mean_instant_watts(&readings, machine.load_began - readings.start,
                                   km_now() - readings.start));
    g_autoptr(json_t) list = km_meters_describe(meters);
    assert_near(km_json_get_real(json_array_get(list, 0), "period_s"), 0.1);
    assert_true(isnan(row.energy_j)); /* that machine's host had no meter either */
    assert_non_null(strstr(row.energy_method, ", peak "));
}

static void a_device_without_a_meter_leaves_energy_missing(void **state G_GNUC_UNUSED) {
    begin();
    add_zone(PACKAGE, "package-0\n", 100);
    const km_local_device *devices[] = {GPU(discrete, "0000:04:00.0", ""), GPU(discrete, "", "")};
    for (int i = 0; i < 2; i++) {
        g_autoptr(km_meters) meters = km_meters_open(devices + i, 1);
        assert_non_null(strstr(km_meters_gap(meters), "card"));
        km_measurement row = measure(meters);
        assert_true(isnan(row.energy_j));
        assert_near(domain(&row, "rapl:package-0"), 100);
    }
}

static void gpu_chips_count_whole_cards_only(void **state G_GNUC_UNUSED) {
    begin();
    add_zone(PACKAGE, "package-0\n", 100);
    add_gpu_chip("hwmon/hwmon0", "i915\n", "0000:0a:00.0");
    add_counter("hwmon/hwmon0", "energy1_input", 150, 1e9);
    add_gpu_chip("hwmon/hwmon1", "i915_gt0\n", "0000:0a:00.0");
    add_counter("hwmon/hwmon1", "energy1_input", 140, 1e9);
    const char *amd[][2] = {{"hwmon/hwmon2", "0000:0b:00.0"},
                            {"hwmon/hwmon3", "0000:0c:00.0"},  /* an APU */
                            {"hwmon/hwmon4", "0000:0d:00.0"}}; /* not a device of this run */
    for (int i = 0; i < 3; i++) {
        add_gpu_chip(amd[i][0], "amdgpu\n", amd[i][1]);
        put(amd[i][0], "power1_input", "200000000\n");
    }
    put("hwmon/hwmon2", "temp1_input", "71000\n");
    put("hwmon/hwmon3", "in1_label", "vddnb\n");
    const km_local_device *devices[] = {GPU(discrete, "0000:0a:00.0", ""),
                                        GPU(discrete, "0000:0b:00.0", ""),
                                        GPU(discrete, "0000:0c:00.0", "")};
    g_autoptr(km_meters) meters = km_meters_open(devices, 3);
    km_measurement row = measure(meters);
    assert_near(row.energy_j, 2 * (100 + 150 + 200));
    assert_near(domain(&row, "hwmon:0000:0c:00.0"), 200);
    assert_near(row.temperature_c, 71);
}

static double board_watts(void) {
    g_autoptr(km_meters) meters =
        km_meters_open((const km_local_device *[]){GPU(integrated, "", "")}, 1);
    return km_meters_gap(meters) ? NAN : measure(meters).energy_j / 2;
}

static void rails_under_an_input_are_not_added(void **state G_GNUC_UNUSED) {
    begin();
    put("hwmon/hwmon2", "name", "ina260\n");
    put("hwmon/hwmon2", "power1_input", "3000000\n");
    assert_true(isnan(board_watts()));
    g_setenv("KERNELMILL_INPUT_RAIL", "hwmon2", TRUE);
    assert_near(board_watts(), 3);
    g_unsetenv("KERNELMILL_INPUT_RAIL");
    add_rail("hwmon/hwmon0", 1, "VDD_GPU_SOC\n", "1000\n");
    add_rail("hwmon/hwmon0", 2, "VDD_CPU_CV\n", "600\n");
    add_rail("hwmon/hwmon0", 4, "sum\n", "1600\n");
    add_rail("hwmon/hwmon1", 2, "VDDQ_VDD2_1V8AO\n", "500\n");
    assert_near(board_watts(), 3 + 5 + 3);
    add_rail("hwmon/hwmon1", 3, "VDD_IN\n", "4000\n");
    assert_near(board_watts(), 20);
}

static bool write_once(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) > 0 && close(fd) == 0;
}

/* Ends without capabilities, so that file modes bind even root. */
static bool isolate(void) {
    g_autofree char *user = g_strdup_printf("%u %u 1", getuid(), getuid());
    g_autofree char *group = g_strdup_printf("%u %u 1", getgid(), getgid());
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {0};
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_once("/proc/self/uid_map", user) &&
           write_once("/proc/self/setgroups", "deny") && write_once("/proc/self/gid_map", group) &&
           mount("simulated", "/sys/class", "tmpfs", 0, NULL) == 0 && chdir("/sys/class") == 0 &&
           syscall(SYS_capset, &header, none) == 0;
}

int main(void) {
    /* Once loaded, it answers to its name before any real one. */
    g_autofree char *library = km_resource_path("simulated/libnvidia-ml.so.1");
    nvml = dlopen(library, RTLD_NOW);
    g_assert_nonnull(nvml);
    home = g_get_current_dir();
    isolated = isolate();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(no_meter_gives_no_energy, end),
        cmocka_unit_test_teardown(rapl_adds_packages_and_dram_only, end),
        cmocka_unit_test_teardown(unreadable_rapl_names_the_remedy, end),
        cmocka_unit_test_teardown(nvml_cards_are_matched_and_read_once, end),
        cmocka_unit_test_teardown(a_real_cards_counter_gives_its_power, end),
        cmocka_unit_test_teardown(a_device_without_a_meter_leaves_energy_missing, end),
        cmocka_unit_test_teardown(gpu_chips_count_whole_cards_only, end),
        cmocka_unit_test_teardown(rails_under_an_input_are_not_added, end)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    /* The leak checker reads its suppressions from there at exit. */
    return chdir(home) != 0 || failed;
}
