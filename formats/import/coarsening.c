/* The thread-coarsening times of Magni, Dubach and O'Boyle (PACT 2014), as Cummins, Petoumenos,
 * Wang and Leather published them (PACT 2017). The hardware is from the later paper's table. */
#include "formats/import/import.h"
#include "formats/import/imported.h"
#include "formats/text/sheet.h"
#include "formats/variant.h"

#include <math.h>
#include <string.h>

enum { COMPONENTS = 7, PLATFORMS = 4 };
enum { KERNEL, SOURCE, FACTOR, FIRST_COMPONENT, FIRST_TIME = FIRST_COMPONENT + COMPONENTS };
enum { COLUMN_COUNT = FIRST_TIME + PLATFORMS };

#define NUMBER(text) {.name = (text), .numeric = true}
#define TIME(platform) {.name = "runtime_" platform, .numeric = true, .optional = true}
static const km_sheet_column columns[COLUMN_COUNT] = {
    {.name = "kernel"}, {.name = "src"}, NUMBER("cf"),   NUMBER("pca1"), NUMBER("pca2"),
    NUMBER("pca3"),     NUMBER("pca4"),  NUMBER("pca5"), NUMBER("pca6"), NUMBER("pca7"),
    TIME("cypress"),    TIME("tahiti"),  TIME("fermi"),  TIME("kepler"),
};

static const struct {
    const char *platform, *name, *vendor, *driver;
    int64_t clock_mhz, memory_mib;
} hardware[PLATFORMS] = {
    {"cypress", "AMD Radeon HD 5900", "AMD", "AMD 1124.2", 725, 2048},
    {"tahiti", "AMD Tahiti 7970", "AMD", "AMD 1084.4", 1000, 3072},
    {"fermi", "NVIDIA GTX 480", "NVIDIA", "NVIDIA 304.54", 700, 1536},
    {"kepler", "NVIDIA Tesla K20c", "NVIDIA", "NVIDIA 331.20", 706, 5120},
};

static const double units_per_second = 1e9;

/* Spreadsheets save the components with as few as nine digits, so only six decimals count. */
static const double component_scale = 1e6;

typedef struct {
    const char *name, *source;
    double numbers[COLUMN_COUNT];
    km_id kernel, build;
} row;

typedef struct {
    const km_sheet *sheet;
    row *rows;
    size_t count;
    km_id code; /* a hash of all but the times */
    km_ir_files *ir;
    km_batch *into;
} table;

static bool wants(const char *file_name) {
    g_autofree char *name = g_ascii_strdown(file_name, -1);
    return *name != '.' && strstr(name, "runtimes") && g_str_has_suffix(name, ".csv");
}

static bool read_number(const km_sheet *sheet, size_t index, size_t column, double *value,
                        GError **error) {
    if (!km_sheet_number(sheet, index, column, value, error))
        return false;
    if (column >= FIRST_TIME)
        return !(*value <= 0) ||
               km_sheet_refuse(sheet, index, column, "is not a positive time", error);
    if (column == FACTOR)
        return (*value >= 1 && *value <= KM_MOST_COARSENING && *value == floor(*value)) ||
               km_sheet_refuse(sheet, index, column, "is not a coarsening factor", error);
    *value = round(*value * component_scale) / component_scale;
    return fabs(*value) < component_scale ||
           km_sheet_refuse(sheet, index, column, "is not a principal component", error);
}

static km_id hash_numbers(km_id so_far, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        so_far = km_id_of(km_hex(so_far).text,
                          g_ascii_formatd(text, sizeof text, "%.15g", numbers[i]), NULL);
    }
    return so_far;
}

static bool read_row(table *file, size_t index, GError **error) {
    row *own = &file->rows[index];
    for (size_t c = 0; c < COLUMN_COUNT; c++) {
        if (c < FACTOR && !*km_sheet_text(file->sheet, index, c))
            return km_sheet_refuse(file->sheet, index, c, "is empty", error);
        if (c >= FACTOR && !read_number(file->sheet, index, c, &own->numbers[c], error))
            return false;
    }
    own->name = km_sheet_text(file->sheet, index, KERNEL);
    own->source = km_sheet_text(file->sheet, index, SOURCE);
    own->kernel = km_id_of("coarsening kernel", own->name, own->source, NULL);
    own->build = hash_numbers(own->kernel, own->numbers + FACTOR, 1 + COMPONENTS);
    file->code = km_id_of(km_hex(file->code).text, km_hex(own->build).text, NULL);
    return true;
}

/* Each kernel has one source, each factor once, and factor 1 among them. */
static bool check_kernels(const table *file, GError **error) {
    g_autoptr(GHashTable) plain = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < file->count; i++) {
        const row *own = &file->rows[i];
        if (!g_hash_table_add(seen, g_strdup_printf("%.0f %s", own->numbers[FACTOR], own->name)))
            return km_sheet_refuse(file->sheet, i, FACTOR, "is given twice for its kernel", error);
        if (own->numbers[FACTOR] == 1)
            g_hash_table_insert(plain, (void *)own->name, (void *)own->source);
    }
    for (size_t i = 0; i < file->count; i++) {
        const char *source = g_hash_table_lookup(plain, file->rows[i].name);
        if (!source)
            return km_sheet_refuse(file->sheet, i, KERNEL, "has no row for factor 1", error);
        if (strcmp(source, file->rows[i].source) != 0)
            return km_sheet_refuse(file->sheet, i, KERNEL, "has two different sources", error);
    }
    return true;
}

static km_id case_of(const table *file, const row *own) {
    return km_id_of("coarsening case", km_hex(file->code).text, own->name, NULL);
}

/* The file does not say which suite a kernel is from. */
static void add_case(const table *file, const row *own) {
    km_import_kernel(file->into, own->kernel, own->source);
    km_origin origin;
    km_row_clear(&km_origins, &origin);
    origin.kernel = own->kernel;
    origin.suite = "pact-2014";
    origin.program = origin.name = own->name;
    origin.id = km_origin_id(&origin);
    km_batch_add(file->into, &km_origins, &origin);

    km_case imported;
    km_row_clear(&km_cases, &imported);
    imported.id = case_of(file, own);
    imported.kernel = own->kernel;
    imported.build = own->build;
    imported.source = KM_CASE_IMPORTED;
    imported.name = own->name;
    km_batch_add(file->into, &km_cases, &imported);
}

static void add_build(const table *file, row *own) {
    unsigned factor = (unsigned)own->numbers[FACTOR];
    g_autofree char *recipe = factor > 1 ? km_coarsening_recipe(factor) : NULL;
    km_build build;
    km_row_clear(&km_builds, &build);
    build.id = own->build;
    build.kernel = own->kernel;
    build.recipe = recipe;
    if (factor == 1 && km_ir_files_take(file->ir, own->name, &build))
        own->build = build.id;
    km_batch_add(file->into, &km_builds, &build);

    km_representation features;
    km_row_clear(&km_representations, &features);
    features.build = own->build;
    features.name = "magni";
    features.version = 0;
    features.labels = "pca1 pca2 pca3 pca4 pca5 pca6 pca7";
    features.values = (km_reals){own->numbers + FIRST_COMPONENT, COMPONENTS};
    km_batch_add(file->into, &km_representations, &features);
    if (factor == 1)
        add_case(file, own);
}

static void add_measurement(const table *file, const row *own, const km_device *device,
                            double time) {
    km_choice choice;
    km_row_clear(&km_choices, &choice);
    choice.device = device->id;
    choice.build = own->numbers[FACTOR] > 1 ? own->build : choice.build;
    choice.id = km_choice_id(&choice);
    km_batch_add(file->into, &km_choices, &choice);

    km_measurement measurement;
    km_row_clear(&km_measurements, &measurement);
    measurement.case_id = case_of(file, own);
    measurement.choice = choice.id;
    measurement.run = device->machine;
    measurement.outcome = isnan(time) ? KM_UNKNOWN : KM_OK;
    measurement.reason = isnan(time) ? "the published file has no time" : "";
    measurement.time_s = time / units_per_second;
    km_batch_add(file->into, &km_measurements, &measurement);
}

/* False if the file has no time for it. */
static bool add_platform(const table *file, size_t platform) {
    km_id times = {0};
    bool timed = false;
    for (size_t i = 0; i < file->count; i++) {
        times = hash_numbers(times, file->rows[i].numbers + FIRST_TIME + platform, 1);
        timed |= !isnan(file->rows[i].numbers[FIRST_TIME + platform]);
    }
    if (!timed)
        return false;
    km_machine machine;
    km_row_clear(&km_machines, &machine);
    machine.name = hardware[platform].platform;
    machine.id = km_id_of("coarsening machine", machine.name, km_hex(file->code).text,
                          km_hex(times).text, NULL);
    km_import_machine(file->into, &machine, "the PACT 2017 coarsening data");

    km_device device;
    km_row_clear(&km_devices, &device);
    device.id = km_id_of("coarsening device", km_hex(machine.id).text, NULL);
    device.machine = machine.id;
    device.name = hardware[platform].name;
    device.type = KM_DEVICE_GPU;
    device.vendor = hardware[platform].vendor;
    device.driver = hardware[platform].driver;
    device.clock_mhz = hardware[platform].clock_mhz;
    device.memory_bytes = hardware[platform].memory_mib << 20;
    km_batch_add(file->into, &km_devices, &device);
    for (size_t i = 0; i < file->count; i++)
        add_measurement(file, &file->rows[i], &device,
                        file->rows[i].numbers[FIRST_TIME + platform]);
    return true;
}

static bool read_times(const char *file_name, GBytes *contents, km_ir_files *ir, km_batch *into,
                       GError **error) {
    g_autoptr(km_sheet) sheet = km_sheet_parse(file_name, contents, columns, COLUMN_COUNT, error);
    if (!sheet)
        return false;
    g_autofree row *rows = g_new0(row, km_sheet_row_count(sheet));
    table file = {
        .sheet = sheet, .rows = rows, .count = km_sheet_row_count(sheet), .ir = ir, .into = into};
    for (size_t i = 0; i < file.count; i++)
        if (!read_row(&file, i, error))
            return false;
    if (!check_kernels(&file, error))
        return false;
    for (size_t i = 0; i < file.count; i++)
        add_build(&file, &rows[i]);
    bool timed = false;
    for (size_t platform = 0; platform < PLATFORMS; platform++)
        timed |= add_platform(&file, platform);
    return timed || km_fail(error,
                            "%s has no time under runtime_Cypress, runtime_Tahiti, "
                            "runtime_Fermi or runtime_Kepler",
                            file_name);
}

static const km_pinned_file files[] = {
    {"pact-2014-runtimes.csv", 222162,
     "a939931e48a98fab3bf2a76079e9233f16045be39b3046288a228de88329ecaf"},
};

const km_importer km_coarsening_importer = {
    .name = "coarsening",
    .terms = "The thread-coarsening data is by Alberto Magni, Christophe Dubach and Michael "
             "O'Boyle (PACT 2014), as published by Chris Cummins, Pavlos Petoumenos, Zheng Wang "
             "and Hugh Leather (PACT 2017). Its terms: no licence is granted for the data, and its "
             "publishers ask to be contacted before it is used. Its kernels derive from three "
             "benchmark suites with terms of their own.",
    .url = "https://raw.githubusercontent.com/ChrisCummins/paper-end2end-dl/"
           "df6fa690cbf18bdcab23f26c5832f36884f037b5/data/case-study-b/",
    .files = files,
    .file_count = G_N_ELEMENTS(files),
    .ir = {.url = KM_IR2VEC_EXPERIMENTS "Thread_Coarsening/data/",
           .list = {"all.txt", 378,
                    "865274423cb17af082cffb53598d3aae1a6c43f9a906e3b6cf9fed1a776de608"},
           .size = 110057,
           .sha256 = "81c45d86215b983628e98213753efab5fc9345c69062cf5839b3c65b04cb50d2"},
    .wants = wants,
    .read = read_times,
};
