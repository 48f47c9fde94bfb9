/* The stages of a kernel: a grid that gives each work-item its elements, fetches that offer
 * values, and a sink that takes the result. `work` is about how many operations to spend. */
#ifndef KM_SYNTH_GENERATE_STAGES_H
#define KM_SYNTH_GENERATE_STAGES_H

#include "synth/generate/statements.h"

/* The draft's grid has its dimensions and walk set. */
void km_grid_open(km_draft *draft, bool carries);
void km_grid_close(km_draft *draft);
/* The place in a row-major array of some coordinates. */
const char *km_grid_place(km_draft *draft, const char *const at[3]);

/* An input whose elements may be stored in a narrower type. */
typedef struct {
    const char *name;
    bool narrow;
} km_source;

km_source km_source_new(km_draft *draft);
km_value km_load(km_draft *draft, km_source source, const char *place);
/* An element of an array of the elements' own type. */
km_value km_element_at(km_draft *draft, const char *array, const char *place);
/* Declares a small input that all work-items read. */
const char *km_table_new(km_draft *draft, const char *words);

typedef void km_fetch(km_draft *draft, double work);
km_fetch km_fetch_element, km_fetch_fields, km_fetch_struct, km_fetch_broadcast, km_fetch_lookup,
    km_fetch_row, km_fetch_planes;
km_fetch km_fetch_indexed, km_fetch_list, km_fetch_chain, km_fetch_sparse_row, km_fetch_padded_row;
km_fetch km_fetch_neighbours, km_fetch_window, km_fetch_tiled_window;
km_fetch km_fetch_product, km_fetch_tiled_product, km_fetch_centres;

/* One more load, statement or store, of a kind that only searches use. */
void km_write_idiom(km_draft *draft);

typedef void km_sink(km_draft *draft, km_value result);
km_sink km_sink_store, km_sink_fields, km_sink_scatter, km_sink_histogram, km_sink_reduce,
    km_sink_scan, km_sink_running;

#endif
