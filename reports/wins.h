/* A plot of the share of cases that each choice wins, by payload size. */
#ifndef KM_REPORTS_WINS_H
#define KM_REPORTS_WINS_H

#include "base/error.h"

typedef struct {
    double bytes;  /* NaN if unknown */
    size_t winner; /* the number of choices stands for a tie */
} km_win;

typedef struct {
    char **choices; /* ends with NULL */
    km_win *cases;
    size_t case_count;
} km_wins;

/* Appends a figure with an inline SVG, which takes its colours from the page's style. */
void km_wins_draw(GString *page, const km_wins *wins);

#endif
