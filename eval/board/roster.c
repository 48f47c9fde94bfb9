#include "eval/board/roster.h"

#include "base/compare.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { LINE_DIGITS = 90, LOOK_AHEAD = 16 };

typedef struct {
    km_id id;
    size_t sample;
} listed;

static size_t *sort_by_id(const km_task *task) {
    g_autofree listed *cases = g_new(listed, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        cases[i] = (listed){task->samples[i].case_id, i};
    qsort(cases, task->sample_count, sizeof *cases, km_compare_ids);
    size_t *order = g_new(size_t, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        order[i] = cases[i].sample;
    return order;
}

static void add_number(GString *bytes, uint64_t number) {
    number = GUINT64_TO_LE(number);
    g_string_append_len(bytes, (const char *)&number, sizeof number);
}

/* All NaNs hash alike. */
static void add_real(GString *bytes, double value) {
    uint64_t bits = UINT64_MAX;
    if (!isnan(value))
        memcpy(&bits, &value, sizeof bits);
    add_number(bytes, bits);
}

static void add_text(GString *bytes, const char *text) {
    add_number(bytes, strlen(text));
    g_string_append(bytes, text);
}

static void add_sample(GString *bytes, const km_task *task, size_t index) {
    const km_sample *sample = &task->samples[index];
    g_string_append_len(bytes, (const char *)&sample->case_id, sizeof(km_id));
    g_string_append_len(bytes, (const char *)&sample->kernel, sizeof(km_id));
    for (size_t size = 0; size <= KM_SIZE_WORK_ITEMS; size++)
        add_real(bytes, sample->sizes[size]);
    for (size_t c = 0; c < task->choice_count; c++) {
        km_cost cost = km_task_row(task, index)[c].cost;
        add_real(bytes, cost.value);
        add_real(bytes, cost.low);
        add_real(bytes, cost.high);
    }
    if (sample->example)
        g_string_append_len(bytes, (const char *)sample->example->positive,
                            (gssize)sample->example->node_count);
    add_number(bytes, sample->groups.suite_count);
    for (size_t s = 0; s < sample->groups.suite_count; s++)
        add_text(bytes, sample->groups.origins ? sample->groups.origins[s]->suite : "");
}

/* The order of ids is a random one in memory. */
static void fetch_ahead(const km_task *task, const size_t *order, size_t place) {
    if (place + LOOK_AHEAD >= task->sample_count)
        return;
    const km_sample *far = &task->samples[order[place + LOOK_AHEAD]];
    __builtin_prefetch(far);
    __builtin_prefetch(&far->groups);
    __builtin_prefetch(km_task_row(task, order[place + LOOK_AHEAD]));
    __builtin_prefetch(task->samples[order[place + LOOK_AHEAD / 2]].groups.origins);
}

static km_id hash_task(const km_task *task, const size_t *order) {
    size_t count = task->sample_count;
    g_autofree size_t *families = g_new(size_t, count), *programs = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        families[i] = task->samples[order[i]].groups.family;
        programs[i] = task->samples[order[i]].groups.program;
    }
    km_groups_renumber(families, count);
    km_groups_renumber(programs, count);

    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GString) bytes = g_string_new(NULL);
    add_number(bytes, task->choice_count);
    for (size_t c = 0; c < task->choice_count; c++)
        add_text(bytes, task->choice_names[c]);
    for (size_t i = 0; i < count; i++) {
        fetch_ahead(task, order, i);
        add_sample(bytes, task, order[i]);
        add_number(bytes, families[i]);
        add_number(bytes, programs[i]);
        g_checksum_update(sum, (const guchar *)bytes->str, (gssize)bytes->len);
        g_string_truncate(bytes, 0);
    }
    return km_id_of(g_checksum_get_string(sum), NULL);
}

km_roster *km_roster_new(const km_task *task) {
    km_roster *roster = g_new(km_roster, 1);
    size_t *order = sort_by_id(task);
    *roster = (km_roster){task, order, hash_task(task, order)};
    return roster;
}

void km_roster_free(km_roster *roster) {
    g_free(roster->order);
    g_free(roster);
}

static size_t digits_for(size_t limit) {
    size_t digits = 1;
    for (size_t reach = 10; reach < limit; reach *= 10)
        digits++;
    return digits;
}

json_t *km_roster_encode(const km_roster *roster, const size_t *numbers, size_t limit) {
    size_t digits = digits_for(limit), count = roster->task->sample_count, used = 0;
    json_t *lines = json_array();
    char line[LINE_DIGITS];
    for (size_t i = 0; i < count; i++) {
        size_t number = numbers[roster->order[i]];
        for (size_t place = digits; place-- > 0; number /= 10)
            line[used + place] = (char)('0' + number % 10);
        used += digits;
        if (used + digits > LINE_DIGITS || i + 1 == count) {
            json_array_append_new(lines, json_stringn(line, used));
            used = 0;
        }
    }
    return lines;
}

static GString *join_lines(const json_t *lines) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *line = json_string_value(json_array_get(lines, i));
        g_string_append(text, line ? line : "?");
    }
    return text;
}

size_t *km_roster_decode(const km_roster *roster, const json_t *lines, size_t limit,
                         const char *what, GError **error) {
    size_t digits = digits_for(limit), count = roster->task->sample_count;
    g_autoptr(GString) text = join_lines(lines);
    if (text->len != count * digits || text->str[strspn(text->str, "0123456789")]) {
        km_fail(error, "its %s must be %zu digits, for %zu cases", what, count * digits, count);
        return NULL;
    }
    g_autofree size_t *numbers = g_new0(size_t, count);
    for (size_t i = 0; i < count; i++) {
        size_t sample = roster->order[i];
        for (size_t place = 0; place < digits; place++)
            numbers[sample] = numbers[sample] * 10 + (size_t)(text->str[i * digits + place] - '0');
        if (numbers[sample] >= limit) {
            km_fail(error, "its %s give case %s the number %zu, and the highest is %zu", what,
                    km_hex(roster->task->samples[sample].case_id).text, numbers[sample], limit - 1);
            return NULL;
        }
    }
    return g_steal_pointer(&numbers);
}

json_t *km_roster_encode_picks(const km_roster *roster, const size_t *picks) {
    const km_task *task = roster->task;
    if (!km_task_labels_nodes(task))
        return km_roster_encode(roster, picks, task->choice_count);
    uLong count = km_task_pick_count(task), size = compressBound(count);
    g_autofree Bytef *bytes = g_malloc(count), *packed = g_malloc(size);
    for (size_t i = 0, next = 0; i < task->sample_count; i++)
        for (size_t k = 0; k < km_task_span(task, roster->order[i]); k++)
            bytes[next++] = (Bytef)picks[km_task_first_pick(task, roster->order[i]) + k];
    if (compress2(packed, &size, bytes, count, Z_BEST_COMPRESSION) != Z_OK)
        g_error("out of memory");
    g_autofree char *text = g_base64_encode(packed, size);
    json_t *lines = json_array();
    for (size_t first = 0, length = strlen(text); first < length; first += LINE_DIGITS)
        json_array_append_new(lines, json_stringn(text + first, MIN(LINE_DIGITS, length - first)));
    return lines;
}

size_t *km_roster_decode_picks(const km_roster *roster, const json_t *lines, GError **error) {
    const km_task *task = roster->task;
    if (!km_task_labels_nodes(task))
        return km_roster_decode(roster, lines, task->choice_count, "picks", error);
    g_autoptr(GString) text = join_lines(lines);
    gsize size;
    g_autofree guchar *packed = g_base64_decode(text->str, &size);
    uLong count = km_task_pick_count(task), got = count;
    g_autofree Bytef *bytes = g_malloc(count);
    g_autofree size_t *picks = g_new(size_t, count);
    bool fits = uncompress(bytes, &got, packed, size) == Z_OK && got == count;
    for (size_t i = 0, next = 0; fits && i < task->sample_count; i++) {
        for (size_t k = 0; k < km_task_span(task, roster->order[i]); k++, next++) {
            picks[km_task_first_pick(task, roster->order[i]) + k] = bytes[next];
            fits &= bytes[next] < KM_NODE_CHOICES;
        }
    }
    if (fits)
        return g_steal_pointer(&picks);
    km_fail(error, "its picks must unpack to a 0 or 1 for each of %lu nodes", count);
    return NULL;
}

km_id km_roster_hash_numbers(const km_roster *roster, const size_t *numbers) {
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (size_t i = 0; i < roster->task->sample_count; i++)
        add_number(bytes, numbers[roster->order[i]]);
    return km_id_of_bytes(bytes->str, bytes->len);
}

const char *km_sample_suite(const km_sample *sample) {
    return sample->groups.origins ? sample->groups.origins[0]->suite : "";
}
