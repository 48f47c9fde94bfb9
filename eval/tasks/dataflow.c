/* Dataflow analyses as labels on the nodes of a graph; eval/examples.c makes the samples. */
#include "eval/question.h"

const km_axis km_dataflow_axis = {.name = "dataflow", .labels_nodes = true};
