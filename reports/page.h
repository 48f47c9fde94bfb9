/* A dataset's report or a leaderboard, as one HTML file that needs nothing else. */
#ifndef KM_REPORTS_PAGE_H
#define KM_REPORTS_PAGE_H

#include "base/json.h"
#include "reports/kernels.h"
#include "reports/wins.h"

typedef struct {
    const km_machine *machine;
    const char *name;
    km_wins wins;
    json_t *results; /* an array of standings */
    char *unscored;  /* why there are none; may be NULL */
} km_page_platform;

typedef struct {
    const char *title;
    const json_t *boards; /* an array of benchmarks' standings */
    /* The rest is for a dataset, and a leaderboard has none of it. */
    const json_t *summary; /* as km_summarize gives it */
    const km_page_platform *platforms;
    size_t platform_count;
    km_kernel_book kernels;
    const json_t *analyses; /* an array of standings for each dataflow analysis, by its name */
} km_page;

GString *km_page_render(const km_page *report);

#endif
