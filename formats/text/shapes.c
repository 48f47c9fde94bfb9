#include "formats/text/shapes.h"

#include <string.h>

static const double most_items = 0x1p40;

bool km_shape_parse(const char *text, km_written_shape *written) {
    g_autofree char *bare = g_strstrip(g_ascii_strdown(text, -1));
    *written = (km_written_shape){0};
    if (strcmp(bare, "auto") == 0)
        return true;
    g_auto(GStrv) sides = g_regex_split_simple(" *(?:x|\\*|×) *", bare, G_REGEX_RAW, 0);
    *written = (km_written_shape){{{1, 1, 1}}, g_strv_length(sides)};
    double items = 1;
    for (unsigned d = 0; d < written->sides; d++) {
        /* A leading zero is the trace of a thousands separator, as in 1,024. */
        if (d == 3 || *sides[d] == '0' ||
            !g_ascii_string_to_unsigned(sides[d], 10, 1, G_MAXINT32, &written->shape.size[d], NULL))
            return false;
        items *= (double)written->shape.size[d];
    }
    return written->sides > 0 && items <= most_items;
}

GArray *km_shapes_parse(const char *list) {
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    g_autoptr(GArray) shapes = g_array_new(false, false, sizeof(km_written_shape));
    for (char **word = words; *word; word++) {
        km_written_shape written;
        if (!km_shape_parse(*word, &written))
            return NULL;
        g_array_append_val(shapes, written);
    }
    return shapes->len ? g_steal_pointer(&shapes) : NULL;
}

bool km_shape_matches(const km_written_shape *written, km_shape shape) {
    return written->sides > 1 ? memcmp(&written->shape, &shape, sizeof shape) == 0
                              : written->shape.size[0] == km_shape_items(shape);
}
