#include "formats/table.h"

#include "formats/launch/contents.h"

#include <math.h>
#include <string.h>

const km_column *km_table_column(const km_table *table, const char *name) {
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    return NULL;
}

bool km_column_is_ragged(const km_column *column) {
    return column->type == KM_COLUMN_TEXT || column->type == KM_COLUMN_BYTES ||
           column->type == KM_COLUMN_REALS;
}

km_bytes km_cell_get(const km_column *column, const void *row) {
    const void *cell = (const char *)row + column->offset;
    switch (column->type) {
    case KM_COLUMN_ID:
        return (km_bytes){cell, sizeof(km_id)};
    case KM_COLUMN_ENUM:
        return (km_bytes){cell, sizeof(int)};
    case KM_COLUMN_TEXT: {
        const char *text = *(const char *const *)cell;
        return text ? (km_bytes){text, strlen(text)} : (km_bytes){"", 0};
    }
    case KM_COLUMN_BYTES:
        return *(const km_bytes *)cell;
    case KM_COLUMN_REALS: {
        const km_reals *reals = cell;
        return (km_bytes){reals->values, reals->count * sizeof(double)};
    }
    default:
        return (km_bytes){cell, sizeof(int64_t)};
    }
}

void km_cell_set(const km_column *column, void *row, km_bytes value) {
    void *cell = (char *)row + column->offset;
    if (column->type == KM_COLUMN_TEXT)
        *(const char **)cell = value.data;
    else if (column->type == KM_COLUMN_BYTES)
        *(km_bytes *)cell = value;
    else if (column->type == KM_COLUMN_REALS)
        *(km_reals *)cell = (km_reals){value.data, value.size / sizeof(double)};
    else
        memcpy(cell, value.data, value.size);
}

void km_row_clear(const km_table *table, void *row) {
    memset(row, 0, table->row_size);
    for (size_t i = 0; i < table->column_count; i++) {
        const km_column *column = &table->columns[i];
        void *cell = (char *)row + column->offset;
        if (column->type == KM_COLUMN_INT)
            *(int64_t *)cell = KM_MISSING;
        else if (column->type == KM_COLUMN_REAL)
            *(double *)cell = NAN;
        else if (column->type == KM_COLUMN_TEXT)
            *(const char **)cell = "";
    }
}

/* For any one word, this maps distinct states to distinct states. */
static void absorb(uint64_t state[2], uint64_t word) {
    state[0] = km_mix(state[0] ^ word) + state[1];
    state[1] = km_mix(state[1] + word) ^ km_mix(state[0]);
}

km_id km_row_key(const km_table *table, const void *row) {
    if (table->key_columns == 1 && table->columns[0].type == KM_COLUMN_ID)
        return *(const km_id *)km_cell_get(&table->columns[0], row).data;
    /* SHA-256 would take seconds over millions of measurements, whose keys are hashes already. */
    uint64_t state[2] = {1, 2};
    for (size_t i = 0; i < table->key_columns; i++) {
        km_bytes cell = km_cell_get(&table->columns[i], row);
        absorb(state, cell.size);
        for (size_t at = 0; at < cell.size; at += sizeof(uint64_t)) {
            uint64_t word = 0;
            memcpy(&word, (const char *)cell.data + at, MIN(sizeof word, cell.size - at));
            absorb(state, word);
        }
    }
    km_id key;
    memcpy(key.bytes, state, sizeof key.bytes);
    return key;
}
