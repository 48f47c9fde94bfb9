#include "eval/board/predictions.h"

#include "eval/board/sequences.h"
#include "formats/text/sheet.h"
#include "formats/text/text.h"

#include <math.h>
#include <string.h>

enum { ID, CHOICE, SEED, FOLD, FIRST_SCORE };
enum { MOST_NAMED = 5 };

static const char prefix[] = "c_";

km_case_name km_name_case(km_id id) {
    km_case_name name;
    g_snprintf(name.text, sizeof name.text, "%s%s", prefix, km_hex(id).text);
    return name;
}

bool km_case_name_parse(const char *text, km_id *id) {
    bool prefixed = g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0;
    return km_id_parse(text + (prefixed ? strlen(prefix) : 0), id);
}

char *km_list_nodes(const bool *positive, size_t count) {
    GString *list = g_string_new(NULL);
    for (size_t node = 0; node < count; node++)
        if (positive[node])
            g_string_append_printf(list, "%s%zu", list->len ? " " : "", node);
    return g_string_free(list, false);
}

typedef struct {
    const km_prediction_form *form;
    size_t choice_count;
    GHashTable *cases; /* a set of pointers into the form's */
    GHashTable *seeds; /* each one's index */
    bool *seen;        /* a row of cases for each seed */
    double *scores;
    const km_sheet *sheet;
} reading;

static bool read_case(const reading *state, size_t row, size_t *index, GError **error) {
    const char *text = km_sheet_text(state->sheet, row, ID);
    km_id id;
    const km_id *found =
        km_case_name_parse(text, &id) ? g_hash_table_lookup(state->cases, &id) : NULL;
    if (found) {
        *index = (size_t)(found - state->form->cases);
        return true;
    }
    return km_sheet_refuse(
        state->sheet, row, ID,
        g_regex_match_simple("^[0-9][.,]?[0-9]*e\\+[0-9]+$", text, G_REGEX_CASELESS, 0)
            ? "is an unknown id; a spreadsheet has taken it for a number, which "
              "cannot happen to ids that begin with c_"
            : "is an unknown id",
        error);
}

static bool read_seed(const reading *state, size_t row, size_t *index, GError **error) {
    const km_prediction_form *form = state->form;
    size_t seed = form->seed_count == 1 ? *form->seeds : SIZE_MAX;
    if (!km_sheet_whole(state->sheet, row, SEED, &seed, error))
        return false;
    void *found = NULL;
    if (g_hash_table_lookup_extended(state->seeds, GSIZE_TO_POINTER(seed), NULL, &found)) {
        *index = GPOINTER_TO_SIZE(found);
        return true;
    }
    return km_sheet_refuse(state->sheet, row, SEED,
                           seed == SIZE_MAX ? "must say which of the manifest's seeds the row is of"
                                            : "is not among the seeds of this run",
                           error);
}

static bool check_fold(const reading *state, size_t row, size_t index, GError **error) {
    if (!state->form->folds)
        return true;
    size_t expected = state->form->folds[index], fold = expected;
    if (!km_sheet_whole(state->sheet, row, FOLD, &fold, error))
        return false;
    g_autofree char *problem =
        fold == expected ? NULL
                         : g_strdup_printf("is not the benchmark's fold for %s, which is %zu",
                                           km_name_case(state->form->cases[index]).text, expected);
    return !problem || km_sheet_refuse(state->sheet, row, FOLD, problem, error);
}

static bool refuse_choice(const reading *state, size_t row, GError **error) {
    g_autoptr(GString) problem = g_string_new("is not a choice; give one of");
    for (size_t c = 0; c < state->choice_count; c++)
        g_string_append_printf(problem, "%s %zu (%s)", c ? "," : "", c,
                               state->form->choice_names[c]);
    g_string_append_printf(problem, ", or columns score_0 to score_%zu", state->choice_count - 1);
    return km_sheet_refuse(state->sheet, row, CHOICE, problem->str, error);
}

/* A number is always a choice's number, never its name. */
static size_t find_choice(const reading *state, size_t row) {
    const char *text = km_sheet_text(state->sheet, row, CHOICE);
    size_t choice = SIZE_MAX, alike = 0;
    if (km_sheet_whole(state->sheet, row, CHOICE, &choice, NULL))
        return choice;
    for (size_t c = 0; c < state->choice_count; c++) {
        const char *name = state->form->choice_names[c];
        if (strcmp(text, name) == 0)
            return c;
        if (g_ascii_strcasecmp(text + (*text == '\''), name) == 0)
            choice = alike++ ? SIZE_MAX : c;
    }
    return choice;
}

static bool read_scores(const reading *state, size_t row, GError **error) {
    bool named = *km_sheet_text(state->sheet, row, CHOICE);
    size_t given = 0, lacking = 0;
    for (size_t c = 0; c < state->choice_count; c++) {
        if (!km_sheet_number(state->sheet, row, FIRST_SCORE + c, &state->scores[c], error))
            return false;
        given += isnan(state->scores[c]) ? 0 : 1;
        lacking = isnan(state->scores[c]) ? c : lacking;
        state->scores[c] = isnan(state->scores[c]) ? 0 : state->scores[c];
    }
    if (given && given < state->choice_count)
        return km_sheet_refuse(state->sheet, row, FIRST_SCORE + lacking,
                               "is missing; give a score for every choice, or for none", error);
    if (given && !named)
        return true;
    size_t choice = find_choice(state, row);
    if (choice >= state->choice_count)
        return refuse_choice(state, row, error);
    state->scores[choice] = INFINITY;
    return true;
}

/* A list of one may have been saved as a number, such as 3.0. */
static bool read_nodes(const reading *state, size_t row, size_t count, GError **error) {
    memset(state->scores, 0, count * KM_NODE_CHOICES * sizeof *state->scores);
    g_auto(GStrv) words = g_strsplit(km_sheet_text(state->sheet, row, CHOICE), " ", -1);
    for (char **word = words; *word; word++) {
        size_t node = SIZE_MAX;
        guint64 listed;
        if (!words[1])
            km_sheet_whole(state->sheet, row, CHOICE, &node, NULL);
        else if (g_ascii_string_to_unsigned(*word, 10, 0, count, &listed, NULL))
            node = listed;
        if (node < count) {
            state->scores[node * KM_NODE_CHOICES + 1] = 1;
        } else if (**word) {
            g_autofree char *problem = g_strdup_printf(
                "must list nodes from 0 to %zu, with spaces between and nothing else", count - 1);
            return km_sheet_refuse(state->sheet, row, CHOICE, problem, error);
        }
    }
    return true;
}

static size_t span_of(const km_prediction_form *form, size_t index) {
    return form->starts ? form->starts[index + 1] - form->starts[index] : 1;
}

static char *read_sequence(const reading *state, size_t row, GError **error) {
    g_autoptr(GError) why = NULL;
    g_autofree char *sequence = km_sequence_tidy(km_sheet_text(state->sheet, row, CHOICE), &why);
    if (sequence && *sequence)
        return g_steal_pointer(&sequence);
    g_autofree char *problem =
        g_strconcat("is no sequence of passes", why ? ": " : NULL, why ? why->message : NULL, NULL);
    km_sheet_refuse(state->sheet, row, CHOICE, problem, error);
    return NULL;
}

static bool read_answer(const reading *state, size_t row, size_t index, char **sequence,
                        GError **error) {
    if (state->form->take_sequence)
        return (*sequence = read_sequence(state, row, error));
    return state->form->starts ? read_nodes(state, row, span_of(state->form, index), error)
                               : read_scores(state, row, error);
}

static bool read_row(const reading *state, size_t row, GError **error) {
    size_t index = 0, seed = 0;
    g_autofree char *sequence = NULL;
    if (!read_case(state, row, &index, error) || !read_seed(state, row, &seed, error) ||
        !check_fold(state, row, index, error) || !read_answer(state, row, index, &sequence, error))
        return false;
    bool *seen = &state->seen[seed * state->form->case_count + index];
    if (*seen)
        return km_sheet_refuse(state->sheet, row, ID, "is a duplicate id", error);
    *seen = true;
    if (sequence)
        state->form->take_sequence(seed, index, g_steal_pointer(&sequence), state->form->data);
    else
        state->form->take(seed, index, state->scores, state->form->data);
    return true;
}

static bool read_file(reading *state, const char *path, const char *name, GError **error) {
    size_t count = FIRST_SCORE + state->choice_count;
    g_autofree km_sheet_column *columns = g_new(km_sheet_column, count);
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    columns[ID] = (km_sheet_column){"id", false, false};
    columns[CHOICE] = state->form->starts          ? (km_sheet_column){"nodes", false, false}
                      : state->form->take_sequence ? (km_sheet_column){"sequence", false, false}
                                                   : (km_sheet_column){"choice", true, true};
    columns[SEED] = (km_sheet_column){"seed", true, true};
    columns[FOLD] = (km_sheet_column){"fold", true, true};
    for (size_t c = 0; c < state->choice_count; c++) {
        g_autofree char *heading = g_strdup_printf("score_%zu", c);
        columns[FIRST_SCORE + c] =
            (km_sheet_column){g_string_chunk_insert(names, heading), true, true};
    }
    g_autoptr(GBytes) contents = km_read_file(path, KM_MOST_SHEET_MEBIBYTES, error);
    g_autoptr(km_sheet) sheet =
        contents ? km_sheet_parse(name, contents, columns, count, error) : NULL;
    state->sheet = sheet;
    for (size_t row = 0; sheet && row < km_sheet_row_count(sheet); row++)
        if (!read_row(state, row, error))
            return false;
    return sheet;
}

static bool check_complete(const reading *state, size_t seed, GError **error) {
    const km_prediction_form *form = state->form;
    g_autoptr(GString) names = g_string_new(NULL);
    size_t missing = 0;
    for (size_t i = 0; i < form->case_count; i++)
        if (!state->seen[seed * form->case_count + i] && missing++ < MOST_NAMED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   km_name_case(form->cases[i]).text);
    return !missing ||
           km_fail(error, "%zu of the %zu ids %s missing for seed %" G_GUINT32_FORMAT ": %s%s",
                   missing, form->case_count, missing == 1 ? "is" : "are", form->seeds[seed],
                   names->str, missing > MOST_NAMED ? " and others" : "");
}

bool km_predictions_read(const km_prediction_form *form, const char *const *paths,
                         const char *shown_as, GError **error) {
    size_t choice_count = g_strv_length((char **)form->choice_names);
    g_autoptr(GHashTable) cases = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < form->case_count; i++)
        g_hash_table_add(cases, (km_id *)&form->cases[i]);
    g_autoptr(GHashTable) seeds = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < form->seed_count; i++)
        g_hash_table_insert(seeds, GSIZE_TO_POINTER(form->seeds[i]), GSIZE_TO_POINTER(i));
    g_autofree bool *seen = g_malloc0_n(form->seed_count, form->case_count * sizeof *seen);
    size_t widest = 1;
    for (size_t i = 0; form->starts && i < form->case_count; i++)
        widest = MAX(widest, span_of(form, i));
    g_autofree double *scores = g_malloc_n(widest, choice_count * sizeof *scores);
    reading state = {form, choice_count, cases, seeds, seen, scores, NULL};
    for (; *paths; paths++)
        if (!read_file(&state, *paths, shown_as ? shown_as : *paths, error))
            return false;
    for (size_t seed = 0; seed < form->seed_count; seed++)
        if (!check_complete(&state, seed, error))
            return false;
    return true;
}
