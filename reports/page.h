/* A dataset's report: one HTML page that needs no script and no network. */
#ifndef KM_REPORTS_PAGE_H
#define KM_REPORTS_PAGE_H

#include "base/json.h"
#include "reports/wins.h"

typedef struct {
    const km_machine *machine;
    const char *name;
    km_wins wins;
    json_t *evaluations; /* as `eval --json` gives them */
    char *unscored;      /* why there are none */
} km_page_platform;

typedef struct {
    const char *title;
    const json_t *summary; /* from km_summarize */
    const km_page_platform *platforms;
    size_t platform_count;
} km_page;

GString *km_page_render(const km_page *report);

#endif
