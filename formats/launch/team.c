#include "formats/launch/team.h"

#include "base/json.h"

static const char *const kind_names[] = {[KM_SCHEDULE_STATIC] = "static", "dynamic", "guided"};

bool km_schedule_parse(const char *text, km_schedule *schedule) {
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    guint64 chunk = 0;
    if (!parts[0] ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 1, G_MAXINT, &chunk, NULL)))
        return false;
    for (km_schedule_kind kind = KM_SCHEDULE_STATIC; kind <= KM_SCHEDULE_GUIDED; kind++)
        if (g_ascii_strcasecmp(parts[0], kind_names[kind]) == 0) {
            *schedule = (km_schedule){kind, (int)chunk};
            return true;
        }
    return false;
}

char *km_schedule_settings(km_schedule schedule) {
    const char *name = kind_names[schedule.kind];
    return schedule.chunk ? g_strdup_printf("{\"schedule\":\"%s:%d\"}", name, schedule.chunk)
                          : g_strdup_printf("{\"schedule\":\"%s\"}", name);
}

char *km_settings_schedule(const char *settings) {
    g_autoptr(json_t) json = json_loads(settings ? settings : "", 0, NULL);
    return g_strdup(km_json_get_text(json, "schedule"));
}
