/* Turns evaluations, as `eval --json` gives them, into tables of text for any medium. */
#ifndef KM_REPORTS_SCORES_H
#define KM_REPORTS_SCORES_H

#include "base/json.h"

enum { KM_SCORE_COLUMNS = 7, KM_SCORE_ACCURACY_COLUMN = 1 };
extern const char *const km_score_headings[KM_SCORE_COLUMNS];

typedef struct {
    char *cells[KM_SCORE_COLUMNS];
    double accuracy;
    bool control;
} km_score_row;

typedef struct {
    char *platform, *title;
    char *notes;  /* sentences, a line each */
    GArray *rows; /* km_score_row: the models in the order given, then the controls */
} km_score_table;

/* One table for each set of evaluations that differ in their model alone. */
GPtrArray *km_score_tables(const json_t *evaluations);

#endif
