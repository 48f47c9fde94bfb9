/* A plot of the share of cases that each device wins, by payload size. */
#ifndef KM_REPORTS_WINS_H
#define KM_REPORTS_WINS_H

#include "formats/schema.h"

typedef struct {
    double bytes;  /* NaN if unknown */
    size_t winner; /* the number of devices stands for a tie */
} km_win;

typedef struct {
    GPtrArray *devices; /* km_device */
    GArray *cases;      /* km_win; at least one */
} km_wins;

/* Appends a figure with an inline SVG, which takes its colours from the page's style. */
void km_wins_draw(GString *page, const km_wins *wins);

#endif
