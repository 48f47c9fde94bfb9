/* A graph as node-link JSON, with ProGraML's keys. networkx reads it. */
#ifndef KM_FORMATS_EXPORT_NODE_LINK_H
#define KM_FORMATS_EXPORT_NODE_LINK_H

#include "base/json.h"
#include "formats/code/graph.h"

/* On one line. `module` is the code's name; `features`, which may be NULL, describes the graph. */
GString *km_node_link_text(const km_graph *graph, const char *module, json_t *features);

/* The same of a packed graph, as a value, with its edges under "links" alone. */
json_t *km_graph_describe(km_bytes data, GError **error);

#endif
