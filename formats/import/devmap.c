/* DevMap: Cummins, Petoumenos, Wang and Leather, "End-to-end Deep Learning of Optimization
 * Heuristics", PACT 2017. The hardware is as that paper's table of platforms gives it. */
#include "formats/devmap.h"
#include "formats/import/import.h"
#include "formats/import/imported.h"

#include <math.h>
#include <string.h>

const km_sheet_column km_devmap_columns[] = {
    {.name = "benchmark"},
    {.name = "dataset"},
    {.name = "comp", .numeric = true},
    {.name = "rational", .numeric = true},
    {.name = "mem", .numeric = true},
    {.name = "localmem", .numeric = true},
    {.name = "coalesced", .numeric = true},
    {.name = "atomic", .numeric = true},
    {.name = "transfer", .numeric = true},
    {.name = "wgsize", .numeric = true},
    {.name = "oracle", .optional = true},
    {.name = "runtime_cpu", .numeric = true},
    {.name = "runtime_gpu", .numeric = true},
    {.name = "src"},
    {.name = "seq", .optional = true},
    {.name = "device_cpu", .optional = true},
    {.name = "device_gpu", .optional = true},
    {.name = "type_cpu", .optional = true},
    {.name = "type_gpu", .optional = true},
};
const char *const km_devmap_sides[] = {"CPU", "GPU"};

typedef struct {
    const char *name, *vendor, *driver;
    int64_t clock_mhz, memory_gib;
} hardware;

static const hardware host = {"Intel Core i7-3820", "Intel", "AMD 1526.3", 3600, 8};
static const struct {
    const char *platform;
    hardware gpu;
} published[] = {
    {"amd", {"AMD Tahiti 7970", "AMD", "AMD 1526.3", 1000, 3}},
    {"nvidia", {"NVIDIA GTX 970", "NVIDIA", "NVIDIA 361.42", 1050, 4}},
};

typedef struct {
    const km_sheet *sheet;
    size_t row_count;
    double (*numbers)[KM_DEVMAP_COLUMN_COUNT];
    km_id cases; /* a hash of what the platforms' files share */
    km_id machine, devices[2];
    km_ir_files *ir;
    km_batch *into;
} platform_file;

static char *platform_name(const char *file_name) {
    g_autofree char *name = g_ascii_strdown(file_name, -1);
    char *extension = strrchr(name, '.');
    if (extension && extension != name)
        *extension = 0;
    bool prefixed = g_str_has_prefix(name, KM_DEVMAP_FILE_PREFIX);
    return g_strdup(name + (prefixed ? strlen(KM_DEVMAP_FILE_PREFIX) : 0));
}

static const hardware *published_gpu(const char *platform) {
    for (size_t i = 0; i < G_N_ELEMENTS(published); i++)
        if (strcmp(platform, published[i].platform) == 0)
            return &published[i].gpu;
    return NULL;
}

static const hardware *published_device(const char *platform, size_t side) {
    const hardware *gpu = published_gpu(platform);
    return side || !gpu ? gpu : &host;
}

const char *km_devmap_implied_device(const char *platform, size_t side) {
    const hardware *known = published_device(platform, side);
    return known ? known->name : km_devmap_sides[side];
}

static bool wants(const char *file_name) {
    g_autofree char *name = g_ascii_strdown(file_name, -1);
    g_autofree char *platform = platform_name(name);
    return g_str_has_suffix(name, ".csv") &&
           (g_str_has_prefix(name, KM_DEVMAP_FILE_PREFIX) || published_gpu(platform));
}

static bool read_number(const km_sheet *sheet, size_t row, size_t column, double *value,
                        GError **error) {
    if (!km_sheet_number(sheet, row, column, value, error))
        return false;
    if (column == KM_DEVMAP_RUNTIME_CPU || column == KM_DEVMAP_RUNTIME_GPU) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(text, sizeof text, KM_DEVMAP_NUMBER_FORMAT, *value);
        *value = g_ascii_strtod(text, NULL);
        return *value > 0 || km_sheet_refuse(sheet, row, column, "is not a positive time", error);
    }
    return isnan(*value) || (*value >= 0 && *value < 1e15 && *value == floor(*value)) ||
           km_sheet_refuse(sheet, row, column, "is not a count", error);
}

/* The label follows from the times, so one that disagrees shows a damaged or misread file. */
static bool check_oracle(const km_sheet *sheet, size_t row, const double *numbers, GError **error) {
    g_autofree char *oracle = g_strstrip(g_strdup(km_sheet_text(sheet, row, KM_DEVMAP_ORACLE)));
    const double *times = numbers + KM_DEVMAP_RUNTIME_CPU;
    for (size_t side = 0; side < 2; side++)
        if (g_ascii_strcasecmp(oracle, km_devmap_sides[side]) == 0 && times[side] > times[!side])
            return km_sheet_refuse(sheet, row, KM_DEVMAP_ORACLE, "names the slower device", error);
    return true;
}

static bool read_row(const km_sheet *sheet, size_t row, double *numbers, GError **error) {
    for (size_t c = 0; c < KM_DEVMAP_COLUMN_COUNT; c++) {
        if (km_devmap_columns[c].numeric && !read_number(sheet, row, c, &numbers[c], error))
            return false;
        if ((c == KM_DEVMAP_BENCHMARK || c == KM_DEVMAP_SOURCE) && !*km_sheet_text(sheet, row, c))
            return km_sheet_refuse(sheet, row, c, "is empty", error);
    }
    return check_oracle(sheet, row, numbers, error);
}

/* Folds some cells of a row into a hash, by their values and not their spelling. */
static km_id hash_cells(const platform_file *file, km_id so_far, size_t row, size_t first,
                        size_t last) {
    for (size_t c = first; c <= last; c++) {
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(number, sizeof number, KM_DEVMAP_NUMBER_FORMAT, file->numbers[row][c]);
        so_far = km_id_of(
            km_hex(so_far).text,
            km_devmap_columns[c].numeric ? number : km_sheet_text(file->sheet, row, c), NULL);
    }
    return so_far;
}

static void hash_contents(platform_file *file, const char *platform) {
    km_id measured = {0};
    for (size_t row = 0; row < file->row_count; row++) {
        file->cases = hash_cells(file, file->cases, row, 0, KM_DEVMAP_TRANSFER - 1);
        file->cases = hash_cells(file, file->cases, row, KM_DEVMAP_SOURCE, KM_DEVMAP_SOURCE);
        measured = hash_cells(file, measured, row, KM_DEVMAP_TRANSFER, KM_DEVMAP_WORK_GROUP);
        measured = hash_cells(file, measured, row, KM_DEVMAP_RUNTIME_CPU, KM_DEVMAP_RUNTIME_GPU);
    }
    file->machine =
        km_id_of("devmap machine", platform, km_hex(file->cases).text, km_hex(measured).text, NULL);
}

static int64_t count_or_missing(double value) {
    return isnan(value) ? KM_MISSING : (int64_t)value;
}

static const km_device *add_device(platform_file *file, const char *platform, size_t side) {
    const hardware *known = published_device(platform, side);
    const char *name = km_sheet_text(file->sheet, 0, KM_DEVMAP_DEVICE_CPU + side);
    const char *type = km_sheet_text(file->sheet, 0, KM_DEVMAP_TYPE_CPU + side);
    km_device device;
    km_row_clear(&km_devices, &device);
    device.id = km_id_of("devmap device", km_hex(file->machine).text, km_devmap_sides[side], NULL);
    device.machine = file->machine;
    device.name = *name ? name : km_devmap_implied_device(platform, side);
    device.type = side ? KM_DEVICE_GPU : KM_DEVICE_CPU;
    for (int i = 0; km_device_type_names[i]; i++)
        if (g_ascii_strcasecmp(type, km_device_type_names[i]) == 0)
            device.type = (km_device_type)i;
    if (known && strcmp(device.name, known->name) == 0) {
        device.vendor = known->vendor;
        device.driver = known->driver;
        device.clock_mhz = known->clock_mhz;
        device.memory_bytes = known->memory_gib << 30;
    }
    file->devices[side] = device.id;
    return km_batch_add(file->into, &km_devices, &device);
}

static void add_platform(platform_file *file, const char *platform) {
    const km_device *cpu = add_device(file, platform, 0);
    add_device(file, platform, 1);

    km_machine machine;
    km_row_clear(&km_machines, &machine);
    machine.id = file->machine;
    machine.name = platform;
    machine.processor = *cpu->vendor ? cpu->name : "";
    machine.memory_bytes = cpu->memory_bytes;
    km_import_machine(file->into, &machine, "DevMap's format");
}

/* Splits off the text after the last hyphen. */
static const char *take_last_part(char *name) {
    char *hyphen = strrchr(name, '-');
    if (!hyphen)
        return name;
    *hyphen = 0;
    return hyphen + 1;
}

/* A benchmark is named suite-program-kernel, and only the suite may hold hyphens. */
static void add_origin(km_batch *into, km_id kernel, const char *benchmark) {
    g_autofree char *name = g_strdup(benchmark), *rest = NULL;
    km_origin origin;
    km_row_clear(&km_origins, &origin);
    origin.kernel = kernel;
    origin.name = take_last_part(name);
    origin.suite = rest = g_strdup(name);
    origin.program = take_last_part(rest);
    origin.id = km_origin_id(&origin);
    km_batch_add(into, &km_origins, &origin);
}

static km_id add_kernel(const platform_file *file, size_t row) {
    const char *benchmark = km_sheet_text(file->sheet, row, KM_DEVMAP_BENCHMARK);
    const char *source = km_sheet_text(file->sheet, row, KM_DEVMAP_SOURCE);
    km_id id = km_id_of("devmap kernel", benchmark, source, NULL);
    if (km_import_kernel(file->into, id, source))
        add_origin(file->into, id, benchmark);
    return id;
}

/* An IR file is named after its benchmark, and after the dataset too where each has its own. */
static void take_ir(const platform_file *file, size_t row, km_build *build) {
    const char *benchmark = km_sheet_text(file->sheet, row, KM_DEVMAP_BENCHMARK);
    g_autofree char *own =
        g_strconcat(benchmark, "_", km_sheet_text(file->sheet, row, KM_DEVMAP_DATASET), NULL);
    if (!km_ir_files_take(file->ir, own, build))
        km_ir_files_take(file->ir, benchmark, build);
}

static km_id add_build(const platform_file *file, size_t row, km_id kernel) {
    km_build build;
    km_row_clear(&km_builds, &build);
    build.id = hash_cells(file, kernel, row, KM_DEVMAP_FIRST_FEATURE, KM_DEVMAP_TRANSFER - 1);
    build.kernel = kernel;
    take_ir(file, row, &build);
    km_batch_add(file->into, &km_builds, &build);

    km_representation features;
    km_row_clear(&km_representations, &features);
    features.build = build.id;
    features.name = "grewe";
    features.version = 0;
    features.labels = "comp rational mem localmem coalesced atomic";
    features.values =
        (km_reals){file->numbers[row] + KM_DEVMAP_FIRST_FEATURE, KM_DEVMAP_FEATURE_COUNT};
    km_batch_add(file->into, &km_representations, &features);
    return build.id;
}

static void add_measurement(const platform_file *file, size_t row, size_t side,
                            const km_input *input) {
    km_choice choice;
    km_row_clear(&km_choices, &choice);
    choice.device = file->devices[side];
    choice.local_x = input->work_group; /* only the product of its sides is known */
    choice.id = km_choice_id(&choice);
    km_batch_add(file->into, &km_choices, &choice);

    km_measurement measurement;
    km_row_clear(&km_measurements, &measurement);
    measurement.case_id = input->case_id;
    measurement.choice = choice.id;
    measurement.run = file->machine;
    measurement.outcome = KM_OK;
    measurement.time_s =
        file->numbers[row][KM_DEVMAP_RUNTIME_CPU + side] / KM_DEVMAP_UNITS_PER_SECOND;
    measurement.transfer_bytes = input->transfer_bytes;
    km_batch_add(file->into, &km_measurements, &measurement);
}

static void add_case(const platform_file *file, size_t row) {
    g_autofree char *number = g_strdup_printf("%zu", row);
    km_case imported;
    km_row_clear(&km_cases, &imported);
    imported.id = km_id_of("devmap case", km_hex(file->cases).text, number, NULL);
    imported.kernel = add_kernel(file, row);
    imported.build = add_build(file, row, imported.kernel);
    imported.source = KM_CASE_IMPORTED;
    imported.name = km_sheet_text(file->sheet, row, KM_DEVMAP_DATASET);
    km_batch_add(file->into, &km_cases, &imported);

    km_input input = {
        .case_id = imported.id,
        .machine = file->machine,
        .transfer_bytes = count_or_missing(file->numbers[row][KM_DEVMAP_TRANSFER]),
        .work_group = count_or_missing(file->numbers[row][KM_DEVMAP_WORK_GROUP]),
    };
    km_batch_add(file->into, &km_inputs, &input);
    for (size_t side = 0; side < 2; side++)
        add_measurement(file, row, side, &input);
}

static bool read_platform(const char *file_name, GBytes *contents, km_ir_files *ir, km_batch *into,
                          GError **error) {
    g_autoptr(km_sheet) sheet =
        km_sheet_parse(file_name, contents, km_devmap_columns, KM_DEVMAP_COLUMN_COUNT, error);
    if (!sheet)
        return false;
    size_t count = km_sheet_row_count(sheet);
    if (!count)
        return km_fail(error, "%s has a header but no rows", file_name);
    g_autofree void *numbers = g_new0(double, count *KM_DEVMAP_COLUMN_COUNT);
    platform_file file = {
        .sheet = sheet, .row_count = count, .numbers = numbers, .ir = ir, .into = into};
    for (size_t row = 0; row < count; row++)
        if (!read_row(sheet, row, file.numbers[row], error))
            return false;
    g_autofree char *platform = platform_name(file_name);
    hash_contents(&file, platform);
    add_platform(&file, platform);
    for (size_t row = 0; row < count; row++)
        add_case(&file, row);
    return true;
}

static const km_pinned_file files[] = {
    {"cgo17-amd.csv", 2147324, "0076271192aa9a0a7c21aa9a637e34cd4460f8e21e756215dd23ffb2ae62dc62"},
    {"cgo17-nvidia.csv", 2147529,
     "095c1ccef333e0a65e0e70b3ebde0aef851b61528ec46496a5d1687905abd099"},
};

const km_importer km_devmap_importer = {
    .name = "devmap",
    .terms = "DevMap is by Chris Cummins, Pavlos Petoumenos, Zheng Wang and Hugh Leather "
             "(\"End-to-end Deep Learning of Optimization Heuristics\", PACT 2017). Its terms: no "
             "licence is granted for the data, and its authors ask to be contacted before it is "
             "used. Its kernels derive from seven benchmark suites with terms of their own.",
    .url = "https://raw.githubusercontent.com/ChrisCummins/paper-end2end-dl/"
           "df6fa690cbf18bdcab23f26c5832f36884f037b5/data/case-study-a/",
    .files = files,
    .file_count = G_N_ELEMENTS(files),
    .ir = {.url = KM_IR2VEC_EXPERIMENTS "Device_Mapping/data/",
           .list = {"all.txt", 26272,
                    "3dd9ce5048ae56d36752e061f21c4a528bfc9e6fb8897100b4bd0aa9bcf18b27"},
           .size = 12684397,
           .sha256 = "b5265aba1b0a663e788877c72ecf226638428538d6e1dc09edf37d1a4e8f94d2"},
    .wants = wants,
    .read = read_platform,
};
