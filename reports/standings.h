/* Turns standings and audits, as `leaderboard --json` and `audit --json` give them, into tables. */
#ifndef KM_REPORTS_STANDINGS_H
#define KM_REPORTS_STANDINGS_H

#include "base/json.h"
#include "reports/tabular.h"

/* `named` puts the benchmark's name in the title. */
km_tabular *km_standings_table(const json_t *standings, bool named);

/* Of the two metrics that could rank the entries, the one that does not. */
const char *km_second_metric(const json_t *standings);

/* "accuracy", "regret" or "f1" in each suite. */
km_tabular *km_suites_table(const json_t *standings, const char *metric);

/* Every figure of every entry of an array of standings, unrounded and not in percent. */
km_tabular *km_standings_sheet(const json_t *all);

/* The table, and the suites, learning curves, paired tests and manifests, as part of a page. */
void km_standings_draw(const json_t *standings, GString *page);

km_tabular *km_audit_table(const json_t *audits);

#endif
