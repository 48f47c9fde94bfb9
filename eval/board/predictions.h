/* Reads per-case predictions from CSV, and insists on exactly one for each case and seed. */
#ifndef KM_EVAL_BOARD_PREDICTIONS_H
#define KM_EVAL_BOARD_PREDICTIONS_H

#include "base/id.h"

typedef struct {
    char text[35];
} km_case_name;

/* "c_" and the id in hex, which no spreadsheet takes for a number. */
km_case_name km_name_case(km_id id);

/* Takes the bare hex too, and either letter case. */
bool km_case_name_parse(const char *text, km_id *id);

/* The column `nodes`, given whether each node is positive. */
char *km_list_nodes(const bool *positive, size_t count);

typedef struct {
    const km_id *cases;
    const size_t *folds; /* each case's, against which a column `fold` is checked; may be NULL */
    size_t case_count;
    char *const *choice_names;
    const uint32_t *seeds;
    size_t seed_count;
    /* As in km_task. If it is set, the column `nodes` lists each case's positive nodes. */
    const size_t *starts;
    /* Gets a score for each choice, of each node if there are any. A choice that is named has the
     * highest. */
    void (*take)(size_t seed_index, size_t case_index, const double *scores, void *data);
    void *data;
    /* If set, it stands for `take`, and owns the valid sequence from the column `sequence`. */
    void (*take_sequence)(size_t seed_index, size_t case_index, char *sequence, void *data);
} km_prediction_form;

/* `paths` ends with NULL. Messages call a file `shown_as`, or by its path if that is NULL. */
bool km_predictions_read(const km_prediction_form *form, const char *const *paths,
                         const char *shown_as, GError **error);

#endif
