#include "formats/store/cells.h"

#include <math.h>
#include <string.h>

enum { WINDOW_ROWS = 8192, WINDOW_BYTES = 128 << 10, WINDOW_STRINGS = 1024 };

struct km_cells {
    const km_column *column;
    km_stored_column stored;
    bool (*read)(km_cells *in, size_t slot, void *row);
    hid_t type;                             /* of the data, in memory */
    hid_t transfer;                         /* refuses a conversion that would change a value */
    size_t width;                           /* of one item of the data */
    uint64_t rows, window_rows, first, end; /* rows [first, end) are in the window */
    /* For the rows in the window: their values, or their offsets and the next row's. */
    char *window;
    GPtrArray *strings; /* or these, where HDF5's strings stand for text or names */
    /* Ragged: items [data_first, data_end) of the data, and the current text. */
    char *data;
    uint64_t data_first, data_end;
    GString *text;
    /* Enum: the file's values, `width` bytes each, and the column's value of the same name. */
    char *codes;
    int *values, code_count;
};

km_cells *km_cells_new(const km_column *column) {
    km_cells *in = g_new(km_cells, 1);
    *in = (km_cells){.column = column, .window_rows = WINDOW_ROWS, .text = g_string_new(NULL)};
    return in;
}

void km_cells_free(km_cells *in) {
    km_stored_column_close(&in->stored);
    km_h5_close(in->type);
    km_h5_close(in->transfer);
    g_clear_pointer(&in->strings, g_ptr_array_unref);
    g_string_free(in->text, true);
    g_free(in->window);
    g_free(in->data);
    g_free(in->codes);
    g_free(in->values);
    g_free(in);
}

const char *km_cells_fault(const km_cells *in) {
    return in->stored.fault;
}

static bool refuse(km_cells *in, const char *fault) {
    in->stored.fault = fault;
    return false;
}

static H5T_conv_ret_t refuse_change(H5T_conv_except_t kind, hid_t from G_GNUC_UNUSED,
                                    hid_t to G_GNUC_UNUSED, void *value G_GNUC_UNUSED,
                                    void *result G_GNUC_UNUSED, void *in) {
    if (kind != H5T_CONV_EXCEPT_RANGE_HI && kind != H5T_CONV_EXCEPT_RANGE_LOW)
        return H5T_CONV_UNHANDLED;
    refuse(in, "holds a number that its type cannot");
    return H5T_CONV_ABORT;
}

static void *member(const km_cells *in, void *row) {
    return (char *)row + in->column->offset;
}

static bool read_id(km_cells *in, size_t slot, void *row) {
    return memcpy(member(in, row), in->window + slot * sizeof(km_id), sizeof(km_id));
}

static bool read_number(km_cells *in, size_t slot, void *row) {
    return memcpy(member(in, row), in->window + slot * sizeof(int64_t), sizeof(int64_t));
}

/* pandas turns integers into reals as soon as one is missing. */
static bool read_whole_real(km_cells *in, size_t slot, void *row) {
    double value = ((const double *)(void *)in->window)[slot];
    if (!isnan(value) && (value != floor(value) || fabs(value) >= 0x1p63))
        return refuse(in, "holds a number that is not whole");
    *(int64_t *)member(in, row) = isnan(value) ? KM_MISSING : (int64_t)value;
    return true;
}

static int value_named(const km_column *column, const char *name) {
    for (int value = 0; name && column->names[value]; value++)
        if (g_ascii_strcasecmp(name, column->names[value]) == 0)
            return value;
    return -1;
}

static bool read_enum(km_cells *in, size_t slot, void *row) {
    const char *stored = in->window + slot * in->width;
    for (int i = 0; i < in->code_count; i++) {
        const char *code = in->codes + (size_t)i * in->width;
        if (code[0] == stored[0] && (in->width == 1 || memcmp(code, stored, in->width) == 0)) {
            *(int *)member(in, row) = in->values[i];
            return true;
        }
    }
    return refuse(in, "holds a number that its enum has no name for");
}

static bool read_name(km_cells *in, size_t slot, void *row) {
    int value = value_named(in->column, in->strings->pdata[slot]);
    *(int *)member(in, row) = MAX(value, 0);
    return value >= 0 || refuse(in, "holds a string that names none of its values");
}

static bool set_text(km_cells *in, km_bytes text, void *row) {
    if (!g_utf8_validate_len(text.data, text.size, NULL))
        return refuse(in, "holds text that is not UTF-8");
    g_string_append_len(g_string_truncate(in->text, 0), text.data, (gssize)text.size);
    km_cell_set(in->column, row, (km_bytes){in->text->str, text.size});
    return true;
}

static bool read_string(km_cells *in, size_t slot, void *row) {
    const char *text = in->strings->pdata[slot];
    return set_text(in, (km_bytes){text, strlen(text)}, row);
}

static bool load_data(km_cells *in, uint64_t first, uint64_t end) {
    end = MIN(MAX(end, first + WINDOW_BYTES / in->width), in->stored.extent.size[0]);
    g_free(in->data);
    in->data = g_try_malloc_n(end - first, in->width);
    in->data_first = in->data_end = first;
    if (!in->data)
        return refuse(in, "has a cell that does not fit in memory");
    if (!km_h5_transfer(in->stored.data, in->type, in->transfer, first, end - first, in->data))
        return false;
    in->data_end = end;
    return true;
}

static bool read_ragged(km_cells *in, size_t slot, void *row) {
    const uint64_t *offsets = (const uint64_t *)(void *)in->window + slot;
    bool is_text = in->column->type == KM_COLUMN_TEXT;
    km_bytes value = {is_text ? "" : NULL, 0};
    if (offsets[0] > offsets[1] || offsets[1] > in->stored.extent.size[0])
        return refuse(in, "has offsets that do not ascend");
    if (offsets[0] < offsets[1]) {
        if ((offsets[0] < in->data_first || offsets[1] > in->data_end) &&
            !load_data(in, offsets[0], offsets[1]))
            return false;
        value = (km_bytes){in->data + (offsets[0] - in->data_first) * in->width,
                           (offsets[1] - offsets[0]) * in->width};
    }
    if (value.size && is_text)
        return set_text(in, value, row);
    km_cell_set(in->column, row, value);
    return true;
}

static void match_names(km_cells *in) {
    in->code_count = MAX(H5Tget_nmembers(in->type), 0);
    in->codes = g_malloc_n((size_t)in->code_count, in->width);
    in->values = g_new0(int, (size_t)in->code_count);
    for (unsigned i = 0; i < (unsigned)in->code_count; i++) {
        char *name = H5Tget_member_name(in->type, i);
        H5Tget_member_value(in->type, i, in->codes + i * in->width);
        in->values[i] = MAX(value_named(in->column, name), 0);
        H5free_memory(name);
    }
}

static bool use(km_cells *in, bool (*read)(km_cells *, size_t, void *), hid_t type) {
    in->read = read;
    in->type = H5Tcopy(type);
    in->width = km_h5_item_bytes(type, &in->stored.extent);
    return true;
}

static bool choose_reading(km_cells *in, hid_t stored) {
    const km_extent *extent = &in->stored.extent;
    H5T_class_t class = H5Tget_class(stored);
    bool plain = in->stored.offsets < 0 && extent->rank == 1;
    bool ragged = in->stored.offsets >= 0 && extent->rank == 1;
    bool numbers = class == H5T_INTEGER || class == H5T_FLOAT;
    /* Bytes are the same whether or not they were given a sign. */
    hid_t byte = H5Tget_size(stored) == 1 ? stored : H5T_NATIVE_UINT8;
    switch (in->column->type) {
    case KM_COLUMN_ID:
        return in->stored.offsets < 0 && class == H5T_INTEGER && extent->rank == 2 &&
                       extent->size[1] == sizeof(km_id)
                   ? use(in, read_id, byte)
                   : refuse(in, "is not an array of n by 16 bytes");
    case KM_COLUMN_ENUM:
        return plain && (class == H5T_ENUM || class == H5T_STRING)
                   ? use(in, class == H5T_ENUM ? read_enum : read_name, stored)
                   : refuse(in, "is neither an enum nor strings, so its values have no names");
    case KM_COLUMN_INT:
        if (plain && class == H5T_FLOAT)
            return use(in, read_whole_real, H5T_NATIVE_DOUBLE);
        /* h5py stores booleans as an enum. */
        return plain && (numbers || class == H5T_ENUM) ? use(in, read_number, H5T_NATIVE_INT64)
                                                       : refuse(in, "is not a list of numbers");
    case KM_COLUMN_REAL:
        return plain && numbers ? use(in, read_number, H5T_NATIVE_DOUBLE)
                                : refuse(in, "is not a list of numbers");
    case KM_COLUMN_REALS:
        return ragged && numbers ? use(in, read_ragged, H5T_NATIVE_DOUBLE)
                                 : refuse(in, "is not a group of numbers with their offsets");
    default:
        if (plain && class == H5T_STRING && in->column->type == KM_COLUMN_TEXT)
            return use(in, read_string, stored);
        return ragged && class == H5T_INTEGER
                   ? use(in, read_ragged, byte)
                   : refuse(in, "is not a group of bytes with their offsets");
    }
}

static bool has_strings(const km_cells *in) {
    return in->read == read_name || in->read == read_string;
}

bool km_cells_open(km_cells *in, hid_t table, uint64_t rows) {
    if (!km_stored_column_open(&in->stored, table, in->column->name, rows))
        return false;
    g_auto(km_h5) stored = H5Dget_type(in->stored.data);
    if (!choose_reading(in, stored))
        return false;
    in->rows = rows;
    in->transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_type_conv_cb(in->transfer, refuse_change, in);
    if (in->read == read_enum)
        match_names(in);
    if (has_strings(in))
        in->window_rows = CLAMP(WINDOW_BYTES / in->width, 1, WINDOW_STRINGS);
    else
        in->window = g_malloc_n(MIN(rows, WINDOW_ROWS) + 1, MAX(in->width, sizeof(uint64_t)));
    return true;
}

static bool load_window(km_cells *in, uint64_t first, uint64_t count) {
    if (has_strings(in)) {
        g_clear_pointer(&in->strings, g_ptr_array_unref);
        return (in->strings = km_h5_read_strings(in->stored.data, first, count));
    }
    if (in->stored.offsets >= 0)
        return km_h5_transfer(in->stored.offsets, H5T_NATIVE_UINT64, in->transfer, first, count + 1,
                              in->window);
    return km_h5_transfer(in->stored.data, in->type, in->transfer, first, count, in->window);
}

bool km_cells_read(km_cells *in, uint64_t index, void *row) {
    if (index < in->first || index >= in->end) {
        in->first = in->end = index - index % in->window_rows;
        uint64_t count = MIN(in->window_rows, in->rows - in->first);
        if (!load_window(in, in->first, count))
            return false;
        in->end += count;
    }
    return in->read(in, index - in->first, row);
}
