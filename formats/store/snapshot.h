/* The inside of a dataset: a list of sources, of which the first to have a key gives its row. */
#ifndef KM_FORMATS_STORE_SNAPSHOT_H
#define KM_FORMATS_STORE_SNAPSHOT_H

#include "formats/dataset.h"
#include "formats/store/cursor.h"

struct km_dataset {
    char *file;          /* with links resolved */
    GPtrArray *sources;  /* the file, then its parts */
    GHashTable *indexes; /* for fetching, by table name */
};

/* One with no sources. */
km_dataset *km_dataset_new(const char *path);
void km_dataset_move_sources(km_dataset *to, km_dataset *from);

/* The sources that have rows of the table, with their repeated rows marked. No source may be added
 * to the dataset afterwards. */
GPtrArray *km_dataset_holders(km_dataset *dataset, const km_table *table, GError **error);

/* Visits a holder's rows that are not marked. */
bool km_source_scan(km_source *source, const km_table *table, km_columns columns,
                    km_row_visitor visit, void *data, GError **error);

/* The keys of all of a holder's rows. */
km_id *km_source_keys(km_source *source, const km_table *table, GError **error);

#endif
