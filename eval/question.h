/* What is to be chosen, and what is to be minimized. */
#ifndef KM_EVAL_QUESTION_H
#define KM_EVAL_QUESTION_H

#include "eval/task.h"

typedef struct km_question km_question;

typedef struct {
    const char *name;
    const char *columns; /* of `measurements`, beside the outcome and the time */
    const char *lacking; /* why a dataset may not have it */
    /* Of a measurement that finished or timed out. The value is NaN if it is not known. */
    km_cost (*cost)(const km_measurement *measurement, const km_question *question);
} km_objective;

/* A row of `choices` with its device. */
typedef struct {
    const km_choice *choice;
    const km_device *device;
    const char *variant; /* its build's recipe; empty for the code as it is */
    const char *options; /* that build's */
} km_option;

/* The axis along which a task's choices differ. Options that compare equal are one choice, which
 * costs what the best of them does. */
typedef struct {
    const char *name;
    bool one_device;
    int (*compare)(const km_option *a, const km_option *b);
    char *(*label)(const km_option *option);
    bool (*offers)(const km_option *option); /* whether it belongs to the task */
    km_protocol published;                   /* that applies to imported cases */
    /* If set, the answers are the annotations of this name, and nothing is measured. A value of n
     * makes right the option whose device is called `classes[n]`. */
    const char *annotation;
    const char *const *classes;
    bool whole_programs; /* its choices are theirs, which no other task sees */
    bool labels_nodes;   /* it has examples in place of cases, and needs none of the above */
    /* The next two may be NULL: whether an option that it offers goes with the objective; and the
     * name of the choice that users take today, over which speedups are then given. */
    bool (*suits)(const km_option *option, const km_question *question);
    const char *(*baseline)(const km_question *question);
    bool only_common; /* what a search tried on a few programs is no choice */
    /* If set, whether a benchmark's entries are any pass sequences, and not picks. */
    bool (*replays)(const km_question *question);
} km_axis;

/* The first of each is the default. Both end with NULL. */
extern const km_objective *const km_objectives[];
extern const km_axis *const km_axes[];

extern const km_axis km_dataflow_axis;

struct km_question {
    const km_axis *axis;
    const km_objective *objective;
    const char *device; /* a name, a part of one or a type; NULL takes the largest */
    int64_t work_group; /* the number of work-items that every choice must have, or KM_MISSING */
    int64_t launches;   /* over which transfers are spread */
    double deadline_s;  /* NaN for none */
    int64_t steps;      /* the most rounds of messages that an example may need */
};

static inline bool km_question_is_replayed(const km_question *question) {
    return question->axis->replays && question->axis->replays(question);
}

km_question km_question_default(void);

/* Refuses settings that do not go together. */
bool km_question_check(const km_question *question, GError **error);

/* Refuses a task that labels nodes, for a command that works on cases. */
bool km_question_has_cases(const km_question *question, GError **error);

km_cost km_cost_scaled(km_cost cost, double factor);

/* The work-items in a choice's work-group; 0 if the driver chooses, KM_MISSING if unknown. */
int64_t km_choice_items(const km_choice *choice);

#endif
