#include "eval/board/sequences.h"

#include "eval/board/predictions.h"
#include "formats/program/passes.h"

char *km_sequence_tidy(const char *sequence, GError **error) {
    g_autoptr(GError) why = NULL;
    g_auto(GStrv) steps = km_passes_split(sequence, &why);
    if (!steps)
        km_fail(error, "%s", why->message);
    return steps ? g_strjoinv(" ", steps) : NULL;
}

GStrv km_sequences_of_picks(const km_task *task, const size_t *picks) {
    GStrv sequences = g_new0(char *, task->sample_count + 1);
    for (size_t i = 0; i < task->sample_count; i++)
        sequences[i] = g_strdup(task->choice_names[picks[i]]);
    return sequences;
}

json_t *km_sequences_pack(const km_roster *roster, char *const *sequences) {
    json_t *packed = json_object();
    for (size_t i = 0; i < roster->task->sample_count; i++) {
        size_t sample = roster->order[i];
        json_object_set_new(packed, km_name_case(roster->task->samples[sample].case_id).text,
                            km_json_string(sequences[sample]));
    }
    return packed;
}

GStrv km_sequences_unpack(const km_roster *roster, const json_t *packed, GError **error) {
    size_t count = roster->task->sample_count;
    g_auto(GStrv) sequences = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        km_case_name name = km_name_case(roster->task->samples[i].case_id);
        const char *text = json_string_value(json_object_get(packed, name.text));
        sequences[i] = text ? km_sequence_tidy(text, error) : NULL;
        if (!text)
            km_fail(error, "it has no sequence");
        if (!sequences[i]) {
            g_prefix_error(error, "case %s: ", name.text);
            return NULL;
        }
    }
    if (json_object_size(packed) == count)
        return g_steal_pointer(&sequences);
    km_fail(error, "it has sequences for cases that the benchmark lacks");
    return NULL;
}
