/* Statements that only accumulate, and variables that only count. */
#ifndef KM_ANALYSIS_LOOPS_PATTERNS_H
#define KM_ANALYSIS_LOOPS_PATTERNS_H

#include "analysis/loops/usage.h"

enum { KM_MOST_OPERANDS = 16 };

typedef struct {
    const km_c_node *target;
    const char *operation; /* as a reduction clause names it; interned */
    size_t count;
    const km_c_node *operands[KM_MOST_OPERANDS]; /* all else that it evaluates */
    bool is_skippable[KM_MOST_OPERANDS];         /* it follows the target in && or || */
} km_accumulation;

/* Whether the turns that follow the deciding one skip their operands. `operation` may be NULL. */
static inline bool km_is_lazy(const char *operation) {
    return !g_strcmp0(operation, "&&") || !g_strcmp0(operation, "||");
}

bool km_accumulation_of(const km_usage *usage, const km_c_node *statement, km_accumulation *found);

/* What each turn of a loop adds to a variable, in one place that it always reaches; else 0. */
int64_t km_induction_step(const km_usage *usage, const km_c_symbol *variable,
                          const km_c_node *loop);

/* Whether it assigns, or calls anything but the library's functions that have no effect. */
bool km_has_effects(const km_c_node *node);

bool km_has_kind(const km_c_node *node, km_c_kind kind);

#endif
