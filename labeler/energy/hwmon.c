#include "labeler/energy/hwmon.h"

#include "base/system.h"

#include <errno.h>
#include <glob.h>
#include <math.h>

GPtrArray *km_hwmon_chips(const char *const *patterns) {
    GPtrArray *chips = g_ptr_array_new_with_free_func(g_free);
    glob_t found = {0};
    (void)glob("/sys/class/hwmon/hwmon*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *name = km_read_attribute(found.gl_pathv[i], "name");
        for (const char *const *pattern = patterns; name && *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, name))
                g_ptr_array_add(chips, g_strdup(found.gl_pathv[i]));
    }
    globfree(&found);
    return chips;
}

bool km_hwmon_has(const char *chip, const char *attribute) {
    g_autofree char *path = g_build_filename(chip, attribute, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

double km_hwmon_number(const char *chip, const char *attribute) {
    g_autofree char *text = km_read_attribute(chip, attribute);
    gint64 value;
    if (!text)
        return NAN;
    if (g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &value, NULL))
        return (double)value;
    errno = ENODATA;
    return NAN;
}

char *km_hwmon_fault(const char *chip, const char *attribute) {
    if (!isnan(km_hwmon_number(chip, attribute)))
        return NULL;
    if (errno == EACCES)
        return g_strdup_printf("an administrator grants it with `chmod a+r %s/%s`", chip,
                               attribute);
    return g_strdup_printf("%s/%s: %s", chip, attribute, g_strerror(errno));
}

double km_hwmon_celsius(const void *chip) {
    return km_hwmon_number(chip, "temp1_input") * 1e-3;
}
