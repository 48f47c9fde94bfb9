/* The stages that make a draft an OpenMP loop in C. All others are those of OpenCL kernels. */
#ifndef KM_SYNTH_GENERATE_LOOPS_H
#define KM_SYNTH_GENERATE_LOOPS_H

#include "synth/generate/stages.h"

/* Writes the directive and a loop for each of the grid's dimensions, the last outermost. */
void km_loop_open(km_draft *draft, const char *const counters[3]);

km_sink km_loop_reduce;

/* Writes an atomic addition. */
void km_loop_count(km_draft *draft, const char *counter, const char *amount);

/* Ends the draft, and gives its text in C's own words, with macros for OpenCL C's functions. */
char *km_loop_source(km_draft *draft, const char *comment, const char *entry);

#endif
