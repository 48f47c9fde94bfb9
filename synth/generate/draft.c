#include "synth/generate/draft.h"

#include "formats/launch/contents.h"

#include <string.h>

enum { INDENT = 4, NAME_ATTEMPTS = 8, LINE_WIDTH = 100 };

void km_draft_init(km_draft *draft, uint64_t seed) {
    *draft = (km_draft){.state = seed,
                        .texts = g_string_chunk_new(8192),
                        .names = g_hash_table_new(g_str_hash, g_str_equal),
                        .indent = 1,
                        .scope = g_array_new(false, false, sizeof(km_variable))};
    for (size_t i = 0; i < KM_PART_COUNT; i++)
        draft->parts[i] = g_string_new(NULL);
}

void km_draft_clear(km_draft *draft) {
    for (size_t i = 0; i < KM_PART_COUNT; i++)
        g_string_free(draft->parts[i], true);
    g_array_unref(draft->scope);
    g_hash_table_unref(draft->names);
    g_string_chunk_free(draft->texts);
}

/* The parts hold a parameter on each line. */
static void append_parameters(GString *source, const km_draft *draft, size_t margin) {
    size_t column = margin;
    for (km_part part = KM_PART_INPUTS; part <= KM_PART_SCALARS; part++) {
        for (const char *at = draft->parts[part]->str; *at; at = strchr(at, '\n') + 1) {
            size_t length = strcspn(at, "\n");
            if (column > margin && column + length + 3 > LINE_WIDTH) {
                g_string_append_printf(source, ",\n%*s", (int)margin, "");
                column = margin;
            } else if (column > margin) {
                g_string_append(source, ", ");
            }
            g_string_append_len(source, at, (gssize)length);
            column += length + 2;
        }
    }
}

char *km_draft_source(const km_draft *draft, const char *comment, const char *entry) {
    GString *const *parts = draft->parts;
    GString *source = g_string_new(parts[KM_PART_MACROS]->str);
    const char *type = draft->is_loop ? "void" : "__kernel void";
    g_string_append_printf(source, "%s%s// %s\n%s%s %s(", source->len ? "\n" : "",
                           parts[KM_PART_HELPERS]->str, comment, parts[KM_PART_ATTRIBUTES]->str,
                           type, entry);
    append_parameters(source, draft, strlen(type) + strlen(" (") + strlen(entry));
    g_string_append_printf(source, ")\n{\n%s%s}\n", parts[KM_PART_LOCALS]->str,
                           parts[KM_PART_BODY]->str);
    return g_string_free(source, false);
}

unsigned km_below(km_draft *draft, unsigned count) {
    draft->state += 0x9e3779b97f4a7c15U;
    return (unsigned)((km_mix(draft->state) >> 32) * count >> 32);
}

bool km_chance(km_draft *draft, unsigned percent) {
    return km_below(draft, 100) < percent;
}

double km_between(km_draft *draft, double low, double high) {
    return low + (high - low) * km_below(draft, 1 << 16) / (1 << 16);
}

const char *km_text_of(km_draft *draft, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(draft->texts, text);
}

const char *km_word(km_draft *draft, const char *words) {
    unsigned count = 1;
    for (const char *at = words; *at; at++)
        count += *at == ' ';
    for (unsigned skip = km_below(draft, count); skip; words++)
        skip -= *words == ' ';
    return g_string_chunk_insert_len(draft->texts, words, (gssize)strcspn(words, " "));
}

const char *km_name(km_draft *draft, const char *words) {
    const char *word = km_word(draft, words);
    for (int i = 0; i < NAME_ATTEMPTS && g_hash_table_contains(draft->names, word); i++)
        word = km_word(draft, words);
    const char *name = word;
    for (unsigned number = 2; g_hash_table_contains(draft->names, name); number++)
        name = km_text_of(draft, "%s%u", word, number);
    g_hash_table_add(draft->names, (char *)name);
    return name;
}

const char *km_define(km_draft *draft, const char *words, unsigned value) {
    const char *name = km_name(draft, words);
    g_string_append_printf(draft->parts[KM_PART_MACROS], "#define %s %u\n", name, value);
    return name;
}

const char *km_parameter_of(km_draft *draft, km_part part, const char *type, const char *words) {
    const char *name = km_name(draft, words);
    g_string_append_printf(draft->parts[part], "%s%s\n", type, name);
    return name;
}

static const char *buffer_of(km_draft *draft, km_part part, const char *type, const char *words) {
    const char *pointer = km_text_of(draft, "%s%s%s *%s", draft->is_loop ? "" : "__global ",
                                     part == KM_PART_INPUTS ? "const " : "", type,
                                     draft->restricts ? "restrict " : "");
    return km_parameter_of(draft, part, pointer, words);
}

const char *km_input_of(km_draft *draft, const char *type, const char *words) {
    return buffer_of(draft, KM_PART_INPUTS, type, words);
}

const char *km_output_of(km_draft *draft, const char *type, const char *words) {
    return buffer_of(draft, KM_PART_OUTPUTS, type, words);
}

const char *km_local_array(km_draft *draft, const char *type, const char *words,
                           const char *shape) {
    const char *name = km_name(draft, words);
    g_string_append_printf(draft->parts[KM_PART_LOCALS], "    __local %s %s%s;\n", type, name,
                           shape);
    return name;
}

void km_line(km_draft *draft, const char *format, ...) {
    GString *body = draft->parts[KM_PART_BODY];
    draft->indent -= format[0] == '}';
    for (int i = 0; i < draft->indent * INDENT; i++)
        g_string_append_c(body, ' ');
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(body, format, arguments);
    va_end(arguments);
    draft->indent += body->str[body->len - 1] == '{';
    g_string_append_c(body, '\n');
}

void km_blank_line(km_draft *draft) {
    GString *body = draft->parts[KM_PART_BODY];
    if (body->len > 1 && !strchr("{\n", body->str[body->len - 2]))
        g_string_append_c(body, '\n');
}

void km_barrier(km_draft *draft) {
    km_line(draft, "barrier(CLK_LOCAL_MEM_FENCE);");
}

const char *km_count_to(km_draft *draft, const char *words, const char *end) {
    const char *counter = km_name(draft, words);
    km_line(draft, "for (int %s = 0; %s < %s; %s++) {", counter, counter, end, counter);
    return counter;
}

const char *km_vector_of(km_draft *draft, const char *scalar) {
    unsigned width = draft->element.width;
    return width == 1 ? scalar : km_text_of(draft, "%s%u", scalar, width);
}
