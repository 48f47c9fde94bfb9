/* Croissant 1.0 metadata. It cannot address HDF5's columns, so the dataset is listed by its hash,
 * and the compressed CSV export beside it is the record set. */
#include "base/json.h"
#include "formats/export/export.h"
#include "formats/store/snapshot.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define METADATA "croissant.json"
#define RECORDS "measurements.csv.gz"

extern const km_exporter km_csv_exporter;

/* The CSV's columns that `measurements` lacks. */
static const km_column derived[] = {
    {"kernel", KM_COLUMN_ID, .meaning = "the kernel's id"},
    {"suite", KM_COLUMN_TEXT, .meaning = "the suite of the kernel's first origin"},
    {"program", KM_COLUMN_TEXT, .meaning = "its program"},
    {"name", KM_COLUMN_TEXT, .meaning = "its name"},
    {"payload_bytes", KM_COLUMN_INT, .meaning = "the size of the case's buffers"},
    {"work_items", KM_COLUMN_INT, .meaning = "the case's number of work-items"},
    {"platform", KM_COLUMN_TEXT, .meaning = "the name of the devices' machine"},
    {"machine", KM_COLUMN_ID, .meaning = "that machine's id"},
    {"device", KM_COLUMN_TEXT, .meaning = "the device's name"},
    {"work_group", KM_COLUMN_TEXT, .meaning = "the work-group size, such as 64 or 16x16"},
    {"variant", KM_COLUMN_TEXT, .meaning = "the recipe of the variant that ran, if one did"},
    {"threads", KM_COLUMN_INT, .meaning = "an OpenMP kernel's number of threads"},
    {"schedule", KM_COLUMN_TEXT, .meaning = "its loops' schedule"},
    {"best", KM_COLUMN_INT, .meaning = "1 on the winning row of the case on this platform"},
    {"tie", KM_COLUMN_INT, .meaning = "1 if the case's best device is not decided"},
    {"devices", KM_COLUMN_INT, .meaning = "how many devices could run the case"}};

static json_t *context(void) {
    json_t *terms =
        json_pack("{ss ss ss ss ss ss ss s{ssss} s{ssss} s{ssss}}", "@language", "en", "@vocab",
                  "https://schema.org/", "sc", "https://schema.org/", "cr",
                  "http://mlcommons.org/croissant/", "rai", "http://mlcommons.org/croissant/RAI/",
                  "dct", "http://purl.org/dc/terms/", "conformsTo", "dct:conformsTo", "data", "@id",
                  "cr:data", "@type", "@json", "dataType", "@id", "cr:dataType", "@type", "@vocab",
                  "examples", "@id", "cr:examples", "@type", "@json");
    g_auto(GStrv) names = g_strsplit("citeAs column equivalentProperty extract field fileObject "
                                     "fileProperty fileSet format includes isLiveDataset "
                                     "jsonPath key md5 parentField path recordSet references regex "
                                     "repeated replace samplingRate separator "
                                     "source subField transform",
                                     " ", -1);
    for (char **name = names; *name; name++)
        json_object_set_new(terms, *name, json_sprintf("cr:%s", *name));
    return terms;
}

static json_t *describe_file(const char *id, const char *name, json_t *type, GMappedFile *file) {
    size_t size = g_mapped_file_get_length(file);
    g_autofree char *hash = g_compute_checksum_for_data(
        G_CHECKSUM_SHA256, (guchar *)g_mapped_file_get_contents(file), size);
    g_autofree char *address = g_uri_escape_string(name, NULL, false);
    return json_pack("{ss ss so ss so so ss}", "@type", "cr:FileObject", "@id", id, "name",
                     km_json_string(name), "contentUrl", address, "encodingFormat", type,
                     "contentSize", json_sprintf("%zu B", size), "sha256", hash);
}

static json_t *describe_field(const char *name) {
    const km_column *column = km_table_column(&km_measurements, name);
    for (size_t i = 0; i < G_N_ELEMENTS(derived) && !column; i++)
        column = strcmp(derived[i].name, name) == 0 ? &derived[i] : NULL;
    km_column_type type = column ? column->type : KM_COLUMN_TEXT;
    json_t *meaning = !column        ? NULL
                      : column->unit ? json_sprintf("%s (%s)", column->meaning, column->unit)
                                     : json_string(column->meaning);
    return json_pack("{ss so ss so* ss s{s{ss} s{ss}}}", "@type", "cr:Field", "@id",
                     json_sprintf("measurements/%s", name), "name", name, "description", meaning,
                     "dataType",
                     type == KM_COLUMN_INT    ? "sc:Integer"
                     : type == KM_COLUMN_REAL ? "sc:Float"
                                              : "sc:Text",
                     "source", "fileObject", "@id", RECORDS, "extract", "column", name);
}

static json_t *describe_records(void) {
    g_autofree char *header = km_csv_export_header();
    g_auto(GStrv) names = g_strsplit(header, ",", -1);
    json_t *fields = json_array();
    for (char **name = names; *name; name++)
        json_array_append_new(fields, describe_field(*name));
    return json_pack("{ss ss ss ss so}", "@type", "cr:RecordSet", "@id", "measurements", "name",
                     "measurements", "description",
                     "A row for each case on each device at each work-group size.", "field",
                     fields);
}

static bool note_licence(const void *row, void *data, G_GNUC_UNUSED GError **error) {
    const char *licence = ((const km_origin *)row)->licence;
    json_object_set_new(data, *licence ? licence : "NOASSERTION", json_true());
    return true;
}

/* Those of the kernels, with SPDX's word for one that is not known. */
static json_t *list_licences(km_dataset *dataset, GError **error) {
    g_autoptr(json_t) found = json_object();
    if (!km_dataset_scan(dataset, &km_origins, "id licence", note_licence, found, error))
        return NULL;
    json_t *list = json_array();
    for (void *at = json_object_iter(found); at; at = json_object_iter_next(found, at))
        json_array_append_new(list, json_string(json_object_iter_key(at)));
    return list;
}

/* What the folder's metadata already says, so that a publisher's own words are kept. */
static json_t *read_earlier(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, METADATA, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return json_object();
    json_error_t problem;
    g_autoptr(json_t) earlier = json_load_file(path, 0, &problem);
    if (json_is_object(earlier))
        return g_steal_pointer(&earlier);
    km_fail(error, "%s is not a JSON object%s%s", path, earlier ? "" : ": ",
            earlier ? "" : problem.text);
    return NULL;
}

static ssize_t compress_into(void *packed, const char *bytes, size_t size) {
    return (ssize_t)gzfwrite(bytes, 1, size, packed);
}

static bool write_records(FILE *stream, void *job, GError **error) {
    gzFile packed = gzdopen(dup(fileno(stream)), "wb");
    FILE *text =
        packed ? fopencookie(packed, "w", (cookie_io_functions_t){.write = compress_into}) : NULL;
    bool written = text && km_csv_exporter.write_stream(job, text, error);
    bool flushed = text && !ferror(text) & (fclose(text) == 0);
    flushed &= gzclose(packed) == Z_OK;
    if (text && !written)
        return false;
    return flushed || km_fail_errno(error, "cannot write " RECORDS);
}

static bool write_metadata(FILE *stream, void *metadata, G_GNUC_UNUSED GError **error) {
    (void)json_dumpf(metadata, stream, JSON_INDENT(2));
    (void)fputc('\n', stream);
    return true;
}

static void note_gaps(const km_export *job, const json_t *metadata) {
    static const char *const wanted[] = {"url", "creator", "datePublished", "version", "citeAs"};
    g_autoptr(GString) gaps = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (!json_object_get(metadata, wanted[i]))
            g_string_append_printf(gaps, "%s%s", gaps->len ? ", " : "", wanted[i]);
    if (gaps->len)
        km_progress_note(job->request->progress,
                         "before publishing, add %s to " METADATA "; later exports keep them",
                         gaps->str);
}

static bool write_croissant(const km_export *job, GError **error) {
    const char *folder = job->request->path, *file = job->dataset->file;
    if (job->dataset->sources->len > 1)
        return km_fail(
            error,
            "%s has parts that its hash would not cover; fold them in with 'kernelmill merge'",
            file);
    g_autoptr(json_t) metadata = read_earlier(folder, error);
    g_autoptr(json_t) licences = metadata ? list_licences(job->dataset, error) : NULL;
    if (!licences || !km_export_file(job, RECORDS, write_records, (void *)job, error))
        return false;
    g_autofree char *csv_path = g_build_filename(folder, RECORDS, NULL);
    g_autoptr(GMappedFile) csv = g_mapped_file_new(csv_path, false, error);
    g_autoptr(GMappedFile) dataset = csv ? g_mapped_file_new(file, false, error) : NULL;
    if (!dataset)
        return false;

    g_autofree char *name = g_path_get_basename(file);
    g_autofree char *stem = g_strndup(name, strlen(name) - (g_str_has_suffix(name, ".h5") ? 3 : 0));
    json_object_update_missing_new(
        metadata,
        json_pack("{so ss so ss}", "@context", context(), "@type", "sc:Dataset", "name",
                  km_json_string(stem), "description",
                  "Kernels, and what they cost on each device, as stored by kernelmill."));
    json_object_update_new(
        metadata,
        json_pack(
            "{ss sO s[oo] s[o]}", "conformsTo", "http://mlcommons.org/croissant/1.0", "license",
            licences, "distribution",
            describe_file("dataset", name, json_string("application/x-hdf5"), dataset),
            describe_file(RECORDS, RECORDS, json_pack("[ss]", "text/csv", "application/gzip"), csv),
            "recordSet", describe_records()));
    note_gaps(job, metadata);
    return km_export_file(job, METADATA, write_metadata, metadata, error);
}

const km_exporter km_croissant_exporter = {
    .name = "croissant",
    .summary = "Croissant metadata and the CSV that it describes, in a folder",
    .write_folder = write_croissant};
