#include "eval/scores/published.h"

static const km_published_data devmap = {
    .name = "devmap",
    .task = "device",
    .cases = 680,
    .platforms = {"amd", "nvidia"},
    .headings = {"AMD", "NVIDIA"},
    .leaks = true,
};

static const km_published_data coarsening = {
    .name = "coarsening",
    .task = "coarsening",
    .cases = 17,
    .platforms = {"cypress", "tahiti", "fermi", "kepler"},
    .headings = {"HD 5900", "Tahiti", "GTX 480", "K20c"},
    .over_first = true,
};

/* Barchi, Parisi, Bartolini and Acquaviva, J. Low Power Electron. Appl. 12(3), 2022. */
static const km_published_table survey = {
    .name = "survey",
    .title = "Table 5 of Barchi et al., 2022",
    .data = &devmap,
    .has_accuracy = true,
    .rows =
        (const km_published_row[]){
            {.model = "deeptune", .accuracy = {81.4, 80.5}},
            {.model = "inst2vec", .accuracy = {80.2, 81.0}},
            {.model = "cdfg", .accuracy = {86.4, 81.4}},
            {.model = "programl", .split = "programl", .accuracy = {86.6, 80.0}},
            {.model = "deepllvm", .accuracy = {85.3, 82.3}},
            {.model = "siamese", .accuracy = {91.7, 88.8}},
            {.model = "ir2vec", .split = "ir2vec", .accuracy = {92.4, 87.0}},
            {0},
        },
    .note = "The published rows come from different protocols. Each runs under its authors' where "
            "that is known, and otherwise on the PACT 2017 folds.",
};

/* The next three are of Cummins, Petoumenos, Wang and Leather, PACT 2017. */
static const km_published_table mapping = {
    .name = "mapping",
    .title = "Device mapping in Cummins et al., PACT 2017",
    .data = &devmap,
    .has_accuracy = true,
    .has_speedup = true,
    .rows =
        (const km_published_row[]){
            {.model = "grewe", .accuracy = {73.38, 72.94}, .speedup = {2.9058, 1.2648}},
            {.model = "deeptune", .accuracy = {83.68, 80.29}, .speedup = {3.3356, 1.4122}},
            {.model = "deeptune",
             .without_sizes = true,
             .accuracy = {66.03, 78.09},
             .speedup = {3.0444, 1.3870}},
            {.model = "static", .accuracy = {58.82, 56.91}, .speedup = {1, 1}},
            {0},
        },
    .note = "Speedups are over the best fixed device.",
};

static const km_published_table factors = {
    .name = "coarsening",
    .title = "Thread coarsening in Cummins et al., PACT 2017",
    .data = &coarsening,
    .has_speedup = true,
    .rows =
        (const km_published_row[]){
            {.model = "magni", .speedup = {1.21, 1.01, 0.86, 0.94}},
            {.model = "deeptune", .speedup = {1.10, 1.05, 1.10, 0.99}},
            /* Ben-Nun, Jakobovits and Hoefler, NeurIPS 2018. */
            {.model = "inst2vec", .speedup = {1.25, 1.07, 1.02, 1.03}},
            {0},
        },
    .note = "Speedups are over no coarsening, with one kernel left out at a time.",
};

static const km_published_table composition = {
    .name = "composition",
    .title = "DevMap's composition, beside Cummins et al., PACT 2017",
    .data = &devmap,
    .suites =
        (const km_published_suite[]){
            {"npb-3.3", 7, 114},
            {"rodinia-3.1", 14, 31},
            {"nvidia-4.2", 6, 12},
            {"amd-app-sdk-3.0", 12, 16},
            {"parboil-0.2", 6, 8},
            {"polybench-gpu-1.0", 14, 27},
            {"shoc-1.1.5", 12, 48},
            {0},
        },
};

const km_published_table *const km_published_tables[] = {&survey, &mapping, &factors, &composition,
                                                         NULL};
