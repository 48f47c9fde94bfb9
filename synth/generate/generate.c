#include "synth/generate/generate.h"

#include "formats/launch/contents.h"
#include "synth/generate/loops.h"

#include <math.h>

enum {
    MAP,
    STENCIL,
    REDUCTION,
    SCAN,
    CONTRACTION,
    GATHER,
    SCATTER,
    SPARSE,
    HISTOGRAM,
    ITERATIVE,
    FAMILY_COUNT
};

const char *const km_family_names[] = {"map",         "stencil",   "reduction", "scan",
                                       "contraction", "gather",    "scatter",   "sparse",
                                       "histogram",   "iterative", NULL};

/* Sets of dimensions and of walks. */
enum { D1 = 1, D2 = 2, D3 = 4, ANY_D = D1 | D2 | D3 };
enum {
    ONCE = 1 << KM_WALK_ONCE,
    RUNS = 1 << KM_WALK_RUNS,
    TOGETHER = 1 << KM_WALK_TOGETHER,
    ALONE = ONCE | RUNS | 1 << KM_WALK_STRIDED,
    ANY_WALK = ALONE | TOGETHER
};

/* A fetch or a sink, and the grids that it can work in. */
typedef struct {
    km_fetch *fetch;
    km_sink *sink;
    unsigned family, dimensions, walks;
    unsigned as_main,
        as_extra; /* how often it makes a kernel of its family, and joins any kernel */
    const char *verbs, *description;
} stage;

static const stage stages[] = {
    {km_fetch_element, NULL, MAP, ANY_D, ALONE, 10, 0, "update transform adjust", "each element"},
    {km_fetch_element, NULL, ITERATIVE, ANY_D, ALONE, 10, 0, "solve integrate refine",
     "each element"},
    {km_fetch_element, NULL, MAP, ANY_D, ANY_WALK, 0, 50, NULL, "each element"},
    {km_fetch_fields, NULL, MAP, ANY_D, ANY_WALK, 4, 7, "convert evaluate", "each record"},
    {km_fetch_struct, NULL, MAP, ANY_D, ANY_WALK, 3, 4, "advance score", "each record"},
    {km_fetch_broadcast, NULL, MAP, ANY_D, ANY_WALK, 0, 10, NULL, "shared factors"},
    {km_fetch_lookup, NULL, GATHER, ANY_D, ANY_WALK, 2, 5, "remap translate", "a look-up table"},
    {km_fetch_neighbours, NULL, STENCIL, ANY_D, ANY_WALK, 7, 5, "diffuse relax",
     "direct neighbours"},
    {km_fetch_window, NULL, STENCIL, ANY_D, ANY_WALK, 6, 3, "smooth convolve", "a sliding window"},
    {km_fetch_tiled_window, NULL, STENCIL, D1 | D2, TOGETHER, 5, 3, "blur filter",
     "a window in local memory"},
    {km_fetch_row, NULL, REDUCTION, D1 | D2, ANY_WALK, 6, 3, "summarize project",
     "a row of a matrix"},
    {km_fetch_product, NULL, CONTRACTION, D2, ONCE, 4, 0, "multiply correlate", "a matrix product"},
    {km_fetch_tiled_product, NULL, CONTRACTION, D2, TOGETHER, 3, 0, "multiply contract",
     "a tiled product"},
    {km_fetch_centres, NULL, CONTRACTION, ANY_D, ANY_WALK, 3, 2, "compare match",
     "a table of centres"},
    {km_fetch_centres, NULL, CONTRACTION, D1, TOGETHER, 2, 0, "interact weigh",
     "centres in local memory"},
    {km_fetch_indexed, NULL, GATHER, D1, ANY_WALK, 3, 6, "gather resample", "indexed elements"},
    {km_fetch_list, NULL, GATHER, D1, ONCE | TOGETHER, 3, 1, "couple collect", "a neighbour list"},
    {km_fetch_chain, NULL, GATHER, D1, ONCE | TOGETHER, 1, 1, "follow walk", "a chain of links"},
    {km_fetch_sparse_row, NULL, SPARSE, D1, ONCE | TOGETHER, 5, 1, "propagate spread",
     "a compressed row"},
    {km_fetch_padded_row, NULL, SPARSE, D1, ONCE | TOGETHER, 2, 0, "propagate apply",
     "a padded row"},
    {NULL, km_sink_store, MAP, ANY_D, ANY_WALK, 0, 88, NULL, "stores the result"},
    {NULL, km_sink_scatter, SCATTER, D1, ONCE, 4, 5, "scatter reorder", "scatters the result"},
    {NULL, km_sink_histogram, HISTOGRAM, ANY_D, ALONE, 2, 0, "count tally",
     "counts the results in bins"},
    {NULL, km_sink_histogram, HISTOGRAM, D1, TOGETHER, 3, 0, "count bin",
     "counts the results in local bins"},
    {NULL, km_sink_reduce, REDUCTION, D1, TOGETHER, 7, 25, "reduce total",
     "reduces the results in a tree"},
    {NULL, km_sink_scan, SCAN, D1, TOGETHER, 4, 10, "scan accumulate",
     "scans the results in segments"},
    {NULL, km_sink_running, SCAN, D1, RUNS, 3, 10, "accumulate track", "keeps a running result"}};

static const stage store = {.sink = km_sink_store, .description = "stores the result"};

static const stage loop_reduction = {NULL,  km_loop_reduce, REDUCTION,
                                     ANY_D, ONCE | RUNS,    0,
                                     0,     "reduce total", "reduces the results"};

/* The walks that a stage has in this kind of kernel. */
static unsigned walks_of(const km_draft *draft, const stage *one) {
    return one->walks & (draft->is_loop ? ONCE | RUNS : ANY_WALK);
}

/* A loop has a clause where a kernel has a tree. */
static const stage *stage_at(const km_draft *draft, size_t index) {
    return draft->is_loop && stages[index].sink == km_sink_reduce ? &loop_reduction
                                                                  : &stages[index];
}

/* An index, with chances in proportion to the weights. */
static unsigned weighted(km_draft *draft, const unsigned *weights, unsigned count) {
    unsigned total = 0, chosen = 0;
    for (unsigned i = 0; i < count; i++)
        total += weights[i];
    for (unsigned roll = km_below(draft, total); roll >= weights[chosen]; chosen++)
        roll -= weights[chosen];
    return chosen;
}

static const stage *choose_main(km_draft *draft, unsigned families) {
    unsigned weights[G_N_ELEMENTS(stages)];
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
        weights[i] =
            (!families || families >> stages[i].family & 1) && walks_of(draft, stage_at(draft, i))
                ? stages[i].as_main
                : 0;
    /* Most real kernels that are light are plain maps. */
    for (size_t i = 0; i < G_N_ELEMENTS(stages) && draft->light; i++)
        weights[i] *= stages[i].family == MAP ? 4 : 1;
    return stage_at(draft, weighted(draft, weights, G_N_ELEMENTS(stages)));
}

static const stage *choose_extra(km_draft *draft, bool sink) {
    unsigned weights[G_N_ELEMENTS(stages)];
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        const stage *one = stage_at(draft, i);
        bool fits =
            one->dimensions >> (draft->grid.dimensions - 1) & one->walks >> draft->grid.walk & 1;
        weights[i] = fits && (one->sink != NULL) == sink ? stages[i].as_extra : 0;
    }
    return stage_at(draft, weighted(draft, weights, G_N_ELEMENTS(stages)));
}

static void choose_grid(km_draft *draft, const stage *chief) {
    unsigned dimensions[] = {chief->family == STENCIL ? 25 : 55, 40, 14}, walks[] = {80, 8, 9, 8};
    for (unsigned d = 0; d < 3; d++)
        dimensions[d] *= chief->dimensions >> d & 1;
    draft->grid.dimensions = 1 + weighted(draft, dimensions, 3);
    unsigned allowed = walks_of(draft, chief);
    if (draft->grid.dimensions > 1)
        allowed &= allowed & ONCE ? ONCE : TOGETHER;
    for (unsigned w = 0; w < G_N_ELEMENTS(walks); w++)
        walks[w] *= allowed >> w & 1;
    draft->grid.walk = weighted(draft, walks, G_N_ELEMENTS(walks));
}

static void choose_sweep(km_draft *draft, const stage *chief, unsigned percent) {
    km_grid *grid = &draft->grid;
    grid->sweeps = walks_of(draft, chief) >> KM_WALK_STRIDED & 1 &&
                   grid->walk != KM_WALK_TOGETHER && km_chance(draft, percent);
    grid->walk = grid->sweeps ? KM_WALK_STRIDED : grid->walk;
}

/* No element is larger than 16 bytes, so that tiles fit the least local memory that OpenCL allows.
 */
static void choose_element(km_draft *draft, const stage *chief) {
    static const km_element elements[] = {
        {"float", "f", 4, 1, true}, {"float", "f", 4, 2, true}, {"float", "f", 4, 4, true},
        {"double", "", 8, 1, true}, {"double", "", 8, 2, true}, {"uint", "u", 4, 1, false},
        {"uint", "u", 4, 2, false}, {"uint", "u", 4, 4, false}, {"ulong", "UL", 8, 1, false}};
    unsigned weights[] = {50, 4, 11, draft->light ? 45 : 12, 2, draft->light ? 30 : 14, 1, 3, 3};
    /* A bin that came from a rounded real could differ between devices. */
    for (size_t i = 0; i < G_N_ELEMENTS(elements) && chief->family == HISTOGRAM; i++)
        weights[i] *= !elements[i].real && elements[i].width == 1;
    for (size_t i = 0; i < G_N_ELEMENTS(elements) && draft->is_loop; i++)
        weights[i] *= elements[i].width == 1;
    draft->element = elements[weighted(draft, weights, G_N_ELEMENTS(elements))];
    draft->type = km_vector_of(draft, draft->element.scalar);
    draft->theme = draft->element.real ? &km_real_themes[km_below(draft, KM_REAL_THEMES)]
                                       : &km_integer_themes[km_below(draft, KM_INTEGER_THEMES)];
    if (draft->element.real && draft->element.bytes == 8 && !draft->is_loop)
        g_string_append(draft->parts[KM_PART_MACROS],
                        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    draft->function_percent = draft->element.real ? KM_PICK(draft, 0, 0, 10, 20, 40) : 35;
    draft->restricts = km_chance(draft, 35);
}

static void write_results(km_draft *draft, const stage *sink, const km_touches *touches) {
    km_blank_line(draft);
    if (km_chance(draft, 20))
        km_sink_store(draft, km_settle(draft, km_expression(draft, 1)));
    /* Long chains of means and roots forget their inputs. */
    g_array_index(draft->scope, km_variable, 0).used &= km_chance(draft, 40);
    km_value result = km_conclude(draft, 0);
    if (sink->sink != km_sink_store && sink->sink != km_sink_scatter)
        result = km_keep(draft, result);
    sink->sink(draft, touches ? km_write_touches(draft, touches, result) : result);
}

static km_generated finish(km_draft *draft, const stage *chief, const stage *fetch,
                           const stage *sink, const km_touches *touches) {
    write_results(draft, sink, touches);
    km_grid_close(draft);
    const char *verb = km_word(draft, chief->verbs);
    char *entry = g_strdup_printf("%s_%s", verb, km_word(draft, draft->theme->subjects));
    const char *comment =
        km_text_of(draft, "Works on %s, and %s.", fetch->description, sink->description);
    char *source = draft->is_loop ? km_loop_source(draft, comment, entry)
                                  : km_draft_source(draft, comment, entry);
    return (km_generated){entry, source, km_family_names[chief->family], km_touches_allowed(draft),
                          draft->is_loop ? KM_KIND_OPENMP : KM_KIND_OPENCL};
}

/* Shapes of map that stages do not compose into: a bare statement, and a long straight line. */
typedef enum { SHAPE_BARE, SHAPE_STRAIGHT, SHAPE_COUNT } shape;

static km_generated write_shape(km_draft *draft, shape form) {
    const stage *chief = &stages[0];
    km_grid *grid = &draft->grid;
    *grid = (km_grid){.dimensions = form == SHAPE_BARE ? KM_PICK(draft, 1, 1, 1, 2) : 1};
    grid->unguarded = km_chance(draft, 30) && !draft->is_loop;
    choose_element(draft, chief);
    km_grid_open(draft, false);
    draft->function_percent = KM_PICK(draft, 0, 0, 50);
    if (form == SHAPE_STRAIGHT)
        km_fetch_planes(draft, exp2(km_between(draft, 2.5, 5.5)));
    else
        (form == SHAPE_BARE && km_chance(draft, 60) ? chief : choose_extra(draft, false))
            ->fetch(draft, 1);
    draft->function_percent = km_chance(draft, 45) ? 100 : 0;
    km_let(draft, NULL, km_expression(draft, 1));
    draft->function_percent = 0;
    return finish(draft, chief, chief, &store, NULL);
}

static km_generated write_light(km_draft *draft, const stage *chief) {
    static const stage fields = {.sink = km_sink_fields, .description = "stores a record"};
    choose_grid(draft, chief);
    choose_sweep(draft, chief, 45);
    choose_element(draft, chief);
    const stage *fetch = chief->fetch ? chief : choose_extra(draft, false);
    const stage *sink = chief->sink ? chief : choose_extra(draft, true);
    sink = sink->sink == km_sink_store && km_chance(draft, 20) ? &fields : sink;

    draft->function_percent = 0;
    km_grid_open(draft, sink->sink == km_sink_running);
    fetch->fetch(draft, 1);
    if (chief->family == ITERATIVE)
        km_iterate(draft, exp2(km_between(draft, 3, 6)), km_chance(draft, 50));
    for (unsigned left = KM_PICK(draft, 0, 0, 0, 1, 1, 2, 4); left; left--)
        choose_extra(draft, false)->fetch(draft, 1);
    for (unsigned left = KM_PICK(draft, 0, 0, 0, 1, 2, 6); left; left--)
        km_let(draft, NULL, km_expression(draft, 1));
    /* One call of the mathematical library can decide between drivers. */
    draft->function_percent = km_chance(draft, 18) ? 100 : 0;
    if (draft->function_percent)
        km_let(draft, NULL, km_expression(draft, 1));
    draft->function_percent = 0;
    return finish(draft, chief, fetch, sink, NULL);
}

static km_generated generate(uint64_t seed, uint64_t index, unsigned families,
                             km_intensity intensity, bool is_loop) {
    enum { LIGHT_PERCENT = 25, SHAPE_ODDS = 10 };
    g_auto(km_draft) draft;
    uint64_t state = km_mix(km_mix(seed + 1) + index);
    bool light = intensity == KM_INTENSITY_MIXED ? km_mix(state) % 100 < LIGHT_PERCENT
                                                 : intensity == KM_INTENSITY_LIGHT;
    km_draft_init(&draft, light ? ~state : state);
    draft.light = light;
    draft.is_loop = is_loop;
    uint64_t form = km_mix(~state) % SHAPE_ODDS;
    if (light && form < SHAPE_COUNT && (!families || families >> MAP & 1))
        return write_shape(&draft, (shape)form);
    const stage *chief = choose_main(&draft, families);
    if (light)
        return write_light(&draft, chief);
    choose_grid(&draft, chief);
    choose_element(&draft, chief);
    const stage *fetch = chief->fetch ? chief : choose_extra(&draft, false);
    const stage *sink = chief->sink ? chief : choose_extra(&draft, true);
    double work = exp2(km_between(&draft, chief->family == ITERATIVE ? 5.5 : 2, 10));
    double in_fetch = km_between(&draft, 0, 0.8);

    km_grid_open(&draft, sink->sink == km_sink_running);
    fetch->fetch(&draft, work * in_fetch + 1);
    for (unsigned left = KM_PICK(&draft, 0, 1, 1, 1, 2, 2, 3); left; left--)
        choose_extra(&draft, false)->fetch(&draft, work / 8);
    km_blank_line(&draft);
    if (chief->family == ITERATIVE)
        km_iterate(&draft, work, km_chance(&draft, 70));
    km_compute(&draft, chief->family == ITERATIVE ? 12 : work * (1 - in_fetch));
    return finish(&draft, chief, fetch, sink, NULL);
}

km_generated km_generate(uint64_t seed, uint64_t index, unsigned families, km_intensity intensity) {
    return generate(seed, index, families, intensity, false);
}

km_generated km_generate_loop(uint64_t seed, uint64_t index, unsigned families,
                              km_intensity intensity) {
    return generate(seed, index, families, intensity, true);
}

/* Makes the draft draw from one gene's stream. */
static km_draft *express(km_draft *draft, const km_genome *genome, unsigned gene) {
    draft->state = genome->genes[gene];
    return draft;
}

static void write_part(km_draft *draft) {
    double work = exp2(km_between(draft, 0, 6));
    switch (km_below(draft, 14)) {
    case 0:
    case 1:
    case 2:
        choose_extra(draft, false)->fetch(draft, work);
        break;
    case 3:
        km_sink_store(draft, km_settle(draft, km_expression(draft, km_below(draft, 2))));
        break;
    case 4:
        km_let(draft, NULL, km_expression(draft, 1));
        break;
    case 5:
    case 6:
    case 7:
        km_compute(draft, work);
        break;
    default:
        km_write_idiom(draft);
    }
}

km_generated km_generate_from(const km_genome *genome, unsigned families) {
    g_auto(km_draft) draft;
    km_draft_init(&draft, 0);
    const stage *chief = choose_main(express(&draft, genome, KM_GENE_MAIN), families);
    choose_grid(express(&draft, genome, KM_GENE_GRID), chief);
    choose_sweep(&draft, chief, 20);
    draft.light = km_chance(express(&draft, genome, KM_GENE_ELEMENT), 50);
    choose_element(&draft, chief);
    draft.grid.unguarded = km_chance(&draft, 40) && chief->family == MAP;
    const stage *sink =
        chief->sink ? chief : choose_extra(express(&draft, genome, KM_GENE_SINK), true);
    km_grid_open(express(&draft, genome, KM_GENE_OPENING), sink->sink == km_sink_running);
    express(&draft, genome, KM_GENE_FETCH);
    const stage *fetch = chief->fetch ? chief : choose_extra(&draft, false);
    fetch->fetch(&draft, exp2(km_between(&draft, 0, 8)));
    if (chief->family == ITERATIVE)
        km_iterate(&draft, exp2(km_between(&draft, 5, 8)), true);
    for (unsigned gene = KM_GENE_PARTS; gene < KM_GENE_COUNT; gene++)
        if (genome->genes[gene])
            write_part(express(&draft, genome, gene));
    return finish(express(&draft, genome, KM_GENE_RESULT), chief, fetch, sink, &genome->touches);
}

km_generated km_generate_probe(const km_touches *touches) {
    g_auto(km_draft) draft;
    km_draft_init(&draft, 0);
    draft.element = (km_element){"float", "f", 4, 1, true};
    draft.type = "float";
    draft.theme = km_real_themes;
    draft.grid = (km_grid){.dimensions = 1, .walk = KM_WALK_TOGETHER};
    km_grid_open(&draft, false);
    /* It is only counted, and a guard on each store would be counted too. */
    draft.grid.inside = NULL;
    km_fetch_element(&draft, 1);
    return finish(&draft, &stages[0], &stages[0], &store, touches);
}

void km_generated_clear(km_generated *kernel) {
    g_free(kernel->entry);
    g_free(kernel->source);
}
