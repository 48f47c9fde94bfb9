/* What becomes of each loop of a file. */
#ifndef KM_ANALYSIS_REWRITE_PLAN_H
#define KM_ANALYSIS_REWRITE_PLAN_H

#include "analysis/loops/worth.h"
#include "analysis/parallelize.h"
#include "formats/c/edits.h"

typedef struct km_loop_plan km_loop_plan;
struct km_loop_plan {
    const km_c_node *loop;
    km_verdict *verdict; /* NULL for a loop that is not a for statement */
    km_worth worth;      /* of a safe one */
    bool is_safe, is_chosen;
    char *launch;               /* the lines that try it on an OpenCL device, or NULL */
    const km_loop_plan *within; /* the chosen loop that runs it */
    char *reason;               /* why it is not chosen, or not offloaded */
};

typedef struct {
    const km_c_tree *tree;
    km_parallel_options options;
    bool unguarded; /* only loops that need no test are chosen */
    km_usage *usage;
    km_solver solver;
    GPtrArray *loops; /* km_loop_plan, in the text's order */
} km_file_plan;

/* The first three members are set beforehand, and `usage` may be. */
void km_plan_file(km_file_plan *plan);
/* Why a loop could not be chosen, whatever became of the others and whether or not it pays. */
char *km_obstacle_to(const km_file_plan *file, const km_loop_plan *plan);
/* Why the text leaves no room for a line before the loop; why it cannot be repeated. Or NULL. */
const char *km_text_fault(const km_file_plan *file, const km_c_node *loop);
const char *km_copying_fault(const km_c_node *loop);
void km_file_plan_clear(km_file_plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_file_plan, km_file_plan_clear)

/* openmp.c. The directive from "omp" on, without an if clause. */
char *km_directive_for(const km_loop_plan *plan);
/* All that must hold for the loop to run in parallel, or NULL. Lines are joined by `joint`. */
char *km_condition_for(const km_loop_plan *plan, const char *joint);
void km_write_openmp(km_edits *edits, const km_loop_plan *plan);
extern const char km_overlap_macro[];
/* The indentation of a span's first line; and its text, with that taken off the other lines. */
char *km_margin_of(const km_c_span *span);
char *km_copy_of(const km_c_span *span);
/* After the comment that opens the file, which is often its licence. */
size_t km_first_code(const km_c_file *file);

/* offload.c. Gives a launch to each chosen loop that can have one, and returns the text that must
 * then end the file, or NULL. */
char *km_plan_offloading(km_file_plan *file);

/* alone.c. The variables that a loop uses from outside, and those that size them, as declared. */
GPtrArray *km_captured_by(const km_c_node *loop);
/* A file whose function `loop` holds only this loop; NULL if none can be made. */
char *km_loop_alone(const km_usage *usage, const km_c_node *loop);

/* runtime.c */
extern const char km_runtime_declarations[], km_runtime_headers[], km_runtime[],
    km_runtime_launch[];

#endif
