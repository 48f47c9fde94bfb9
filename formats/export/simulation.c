#include "formats/export/simulation.h"

#include "base/words.h"
#include "formats/files.h"
#include "formats/launch/contents.h"
#include "formats/launch/output.h"

#include <inttypes.h>
#include <string.h>

enum { PIECE = 1 << 14, LINE_BYTES = 64 };

static const char *argument_obstacle(const km_launch *launch, size_t index) {
    const km_argument *argument = &launch->arguments[index];
    if (argument->kind == KM_ARGUMENT_IMAGE || argument->kind == KM_ARGUMENT_SAMPLER)
        return "an image or a sampler";
    if (argument->kind != KM_ARGUMENT_BUFFER || argument->allocation == KM_NULL_BUFFER)
        return NULL;
    for (size_t i = 0; i < index; i++)
        if (launch->arguments[i].kind == KM_ARGUMENT_BUFFER &&
            launch->arguments[i].allocation == argument->allocation)
            return "arguments that share memory";
    return NULL;
}

const char *km_oclgrind_obstacle(const km_simulation *simulation) {
    const km_launch *launch = simulation->launch;
    if (launch->global_offset[0] || launch->global_offset[1] || launch->global_offset[2])
        return "a global offset";
    if (launch->dimensions < 3 && strstr(simulation->source, "get_work_dim"))
        return "get_work_dim in fewer than three dimensions";
    const char *obstacle = NULL;
    for (size_t i = 0; i < launch->argument_count && !obstacle; i++)
        obstacle = argument_obstacle(launch, i);
    return obstacle;
}

/* A .sim file has no place for build options, so their macros go into the source. */
static bool write_source(FILE *stream, const km_simulation *simulation, GError **error) {
    g_auto(GStrv) words = km_words_split(simulation->options, error);
    if (!words)
        return false;
    for (char **word = words; *word; word++) {
        bool defines = g_str_has_prefix(*word, "-D");
        if (!defines && !g_str_has_prefix(*word, "-U"))
            continue;
        char *macro = g_strdelimit((*word)[2] || !word[1] ? *word + 2 : *++word, "\r\n", ' ');
        const char *value = strchr(macro, '=');
        fprintf(stream, "#undef %.*s\n", (int)strcspn(macro, "=("), macro);
        if (defines)
            fprintf(stream, "#define %.*s %s\n", (int)strcspn(macro, "="), macro,
                    value ? value + 1 : "1");
    }
    fprintf(stream, "#line 1\n%s", simulation->source);
    return true;
}

/* Numbers are written as their bits, so that none is rounded and structs need no layout. */
static void write_words(FILE *stream, const uint8_t *bytes, size_t size, size_t word) {
    for (size_t at = 0; at < size; at += word) {
        uint32_t bits = 0;
        memcpy(&bits, bytes + at, word);
        bool ends_line = (at + word) % LINE_BYTES == 0 || at + word == size;
        fprintf(stream, "%" PRIu32 "%c", bits, ends_line ? '\n' : ' ');
    }
}

/* Returns the size of its words. */
static size_t write_header(FILE *stream, uint64_t bytes) {
    fprintf(stream, "<size=%" PRIu64 " %s>\n", bytes, bytes % 4 ? "uchar" : "uint");
    return bytes % 4 ? 1 : 4;
}

/* With a word size of 0, the bytes themselves. */
static void write_contents(FILE *stream, const km_simulation *simulation, size_t index,
                           uint64_t from, size_t word) {
    const km_allocation *allocation = &simulation->launch->allocations[index];
    const uint8_t *blob =
        simulation->blobs && simulation->blobs[index].size ? simulation->blobs[index].data : NULL;
    uint8_t piece[PIECE];
    for (; from < allocation->bytes && !ferror(stream); from += PIECE) {
        size_t size = MIN(PIECE, allocation->bytes - from);
        if (!blob)
            km_contents_fill(allocation, from, size, piece);
        if (word)
            write_words(stream, blob ? blob + from : piece, size, word);
        else
            fwrite(blob ? blob + from : piece, 1, size, stream);
    }
}

static void write_argument(FILE *stream, const km_simulation *simulation,
                           const km_argument *argument) {
    g_autofree char *name = g_strescape(argument->name, NULL);
    fprintf(stream, "\n# %s\n", name);
    if (argument->kind == KM_ARGUMENT_VALUE) {
        km_bytes value = km_bytes_view(argument->value);
        write_words(stream, value.data, value.size, write_header(stream, value.size));
    } else if (argument->kind == KM_ARGUMENT_LOCAL) {
        write_header(stream, km_argument_local_bytes(argument, simulation->work_group));
    } else if (argument->allocation == KM_NULL_BUFFER) {
        fputs("<null uchar>\n", stream);
    } else {
        size_t index = (size_t)argument->allocation;
        size_t word =
            write_header(stream, simulation->launch->allocations[index].bytes - argument->offset);
        write_contents(stream, simulation, index, argument->offset, word);
    }
}

static void write_sim(FILE *stream, const km_simulation *simulation, const char *name) {
    g_autofree char *entry = g_strdelimit(g_strdup(simulation->entry), " \t\r\n#", '_');
    fprintf(stream, "%s.cl\n%s\n", name, entry);
    const km_shape shapes[] = {simulation->launch->global, simulation->work_group};
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        fprintf(stream, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", shapes[i].size[0],
                shapes[i].size[1], shapes[i].size[2]);
    for (size_t i = 0; i < simulation->launch->argument_count; i++)
        write_argument(stream, simulation, &simulation->launch->arguments[i]);
}

static void write_json(FILE *stream, const km_simulation *simulation) {
    km_launch launch = *simulation->launch;
    km_shape work_group = simulation->work_group;
    launch.work_groups = &work_group;
    launch.work_group_count = 1;
    g_autoptr(json_t) json = km_launch_to_json(&launch);
    json_object_set_new(json, "entry", km_json_string(simulation->entry));
    json_dumpf(json, stream, JSON_INDENT(1));
}

typedef enum { PART_SOURCE, PART_SIM, PART_JSON, PART_CONTENTS } part_kind;

typedef struct {
    const km_simulation *simulation;
    const char *name;
    part_kind kind;
    size_t allocation;
} part;

static bool write_part(FILE *stream, void *data, GError **error) {
    const part *file = data;
    if (file->kind == PART_SOURCE)
        return write_source(stream, file->simulation, error);
    if (file->kind == PART_SIM)
        write_sim(stream, file->simulation, file->name);
    else if (file->kind == PART_JSON)
        write_json(stream, file->simulation);
    else
        write_contents(stream, file->simulation, file->allocation, 0, 0);
    return true;
}

static bool save(part file, const char *folder, GError **error) {
    static const char *const endings[] = {"cl", "sim", "json"};
    g_autofree char *path =
        file.kind == PART_CONTENTS
            ? g_strdup_printf("%s/%s.%zu.bin", folder, file.name, file.allocation)
            : g_strdup_printf("%s/%s.%s", folder, file.name, endings[file.kind]);
    return km_file_write(path, write_part, &file, error);
}

bool km_oclgrind_write(const km_simulation *simulation, const char *folder, const char *name,
                       GError **error) {
    const km_launch *launch = simulation->launch;
    bool hosted = km_oclgrind_obstacle(simulation);
    for (size_t i = 0; i < launch->allocation_count; i++) {
        size_t given = simulation->blobs ? simulation->blobs[i].size : 0;
        if ((given || !km_id_is_none(launch->allocations[i].blob)) &&
            given < launch->allocations[i].bytes)
            return km_fail(error, "the stored contents of a buffer are shorter than the buffer");
        if (hosted && !save((part){simulation, name, PART_CONTENTS, i}, folder, error))
            return false;
    }
    return save((part){simulation, name, PART_SOURCE, 0}, folder, error) &&
           save((part){simulation, name, hosted ? PART_JSON : PART_SIM, 0}, folder, error);
}
