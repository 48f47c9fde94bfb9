/* Writes random OpenCL kernels and OpenMP loops that are valid by construction. */
#ifndef KM_SYNTH_GENERATE_GENERATE_H
#define KM_SYNTH_GENERATE_GENERATE_H

#include "formats/schema.h"
#include "synth/generate/touches.h"

/* Ends with NULL. A set of families has a bit for each; the empty set stands for all. */
extern const char *const km_family_names[];

typedef struct {
    char *entry, *source;
    const char *family;
    km_touches allowed; /* the most that it could take */
    km_kernel_kind kind;
} km_generated;

/* Heavy kernels mostly compute, and light ones mostly move data. A mixed stream has some of each
 * stream's kernels. */
typedef enum { KM_INTENSITY_MIXED, KM_INTENSITY_HEAVY, KM_INTENSITY_LIGHT } km_intensity;

/* The kernel depends on these numbers and nothing else. */
km_generated km_generate(uint64_t seed, uint64_t index, unsigned families, km_intensity intensity);
km_generated km_generate_loop(uint64_t seed, uint64_t index, unsigned families,
                              km_intensity intensity);

/* Each gene seeds one choice or one part of a kernel, so that a change to it leaves the rest much
 * as it was. A part whose gene is 0 is left out. */
enum {
    KM_GENE_MAIN,
    KM_GENE_GRID,
    KM_GENE_ELEMENT,
    KM_GENE_SINK,
    KM_GENE_OPENING,
    KM_GENE_FETCH,
    KM_GENE_RESULT,
    KM_GENE_PARTS,
    KM_GENE_COUNT = KM_GENE_PARTS + 24
};

typedef struct {
    uint64_t genes[KM_GENE_COUNT];
    km_touches touches;
} km_genome;

km_generated km_generate_from(const km_genome *genome, unsigned families);

/* A plain kernel that takes every touch, on which their effects are measured. */
km_generated km_generate_probe(const km_touches *touches);

void km_generated_clear(km_generated *kernel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_generated, km_generated_clear)

#endif
