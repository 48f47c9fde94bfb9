/* The tables that papers printed, as figures to stand beside reproduced ones. */
#ifndef KM_EVAL_SCORES_PUBLISHED_H
#define KM_EVAL_SCORES_PUBLISHED_H

#include "base/error.h"

enum { KM_MOST_PUBLISHED_PLATFORMS = 4 };

typedef struct {
    const char *model;
    const char *split; /* the authors' protocol; NULL for "published" */
    bool without_sizes;
    /* For each platform; 0 where none was printed. Accuracy is in percent, and speedup is the
     * arithmetic mean. */
    double accuracy[KM_MOST_PUBLISHED_PLATFORMS], speedup[KM_MOST_PUBLISHED_PLATFORMS];
} km_published_row;

typedef struct {
    const char *suite;
    int programs, kernels;
} km_published_suite;

typedef struct {
    const char *name; /* of its importer */
    const char *task;
    size_t cases;
    const char *platforms[KM_MOST_PUBLISHED_PLATFORMS + 1]; /* ends with NULL */
    const char *headings[KM_MOST_PUBLISHED_PLATFORMS];
    bool leaks;      /* its protocols do, so the models also run in other ways */
    bool over_first; /* speedups are over the first choice, and not the best fixed one */
} km_published_data;

typedef struct {
    const char *name, *title;
    const km_published_data *data;
    bool has_accuracy, has_speedup;
    /* One of these two. Each ends with one that has no name. */
    const km_published_row *rows;
    const km_published_suite *suites;
    const char *note;
} km_published_table;

/* The first takes the models that no table lists. Ends with NULL. */
extern const km_published_table *const km_published_tables[];

#endif
