/* The power rails of embedded boards, through the hwmon drivers of TI's INA monitors. sysfs does
 * not say which rail feeds which, so that is taken from their labels. */
#include "labeler/energy/hwmon.h"
#include "labeler/energy/meter.h"

#include "base/system.h"

/* Rails that feed a whole module, and rails that another feeds on boards with no such input. */
static const char *const inputs[] = {"VDD_IN", "POM_5V_IN", "VIN", NULL};
static const char *const fed[] = {"VDDQ_VDD2_1V8AO", NULL};
static const char prefix[] = "rail:";

typedef struct {
    char *chip;
    char power[16], volts[16], amperes[16]; /* `power` is empty where the chip has none */
} rail;

static void release_rail(void *state) {
    g_free(((rail *)state)->chip);
    g_free(state);
}

static double read_watts(const void *state) {
    const rail *at = state;
    if (*at->power)
        return km_hwmon_number(at->chip, at->power) * 1e-6;
    return km_hwmon_number(at->chip, at->volts) * km_hwmon_number(at->chip, at->amperes) * 1e-6;
}

static void add_rail(km_meter_search *search, const rail *at, const char *label) {
    km_meter *meter = km_meter_add(search, g_strconcat(prefix, label, NULL), KM_METER_DETAIL,
                                   g_memdup2(at, sizeof *at), release_rail);
    meter->watts = read_watts;
    meter->least_window_s = 1;
    /* The chip averages over its update interval. */
    double interval_s = km_hwmon_number(at->chip, "update_interval") * 1e-3;
    meter->lag_s = interval_s > 0.1 ? 2 * interval_s : 0.2;
    meter->fault = km_hwmon_fault(at->chip, *at->power ? at->power : at->amperes);
}

static char *chip_label(const char *chip) {
    char *label = km_read_attribute(chip, "label");
    return label ? label : g_path_get_basename(chip);
}

static void add_chip(km_meter_search *search, const char *chip) {
    g_autofree char *whole = chip_label(chip);
    if (km_hwmon_has(chip, "power1_input")) {
        add_rail(search, &(rail){.chip = g_strdup(chip), .power = "power1_input"}, whole);
        return;
    }
    /* An INA3221. Its fourth current is the sum of these three. */
    for (int channel = 1; channel <= 3; channel++) {
        g_autofree char *enable = g_strdup_printf("in%d_enable", channel);
        g_autofree char *labelled = g_strdup_printf("in%d_label", channel);
        g_autofree char *label = km_read_attribute(chip, labelled);
        g_autofree char *numbered = g_strdup_printf("%s/%d", whole, channel);
        rail at = {0};
        g_snprintf(at.volts, sizeof at.volts, "in%d_input", channel);
        g_snprintf(at.amperes, sizeof at.amperes, "curr%d_input", channel);
        if (!km_hwmon_has(chip, at.amperes) || km_hwmon_number(chip, enable) == 0 ||
            g_strcmp0(label, "NC") == 0)
            continue;
        at.chip = g_strdup(chip);
        add_rail(search, &at, label ? label : numbered);
    }
}

/* The input rail alone is the total. Without one, the rails are taken to lie side by side, but only
 * where the processor's is among them: a lone monitor may watch anything. */
static void choose_total(km_meter **rails, size_t count) {
    const char *named = g_getenv("KERNELMILL_INPUT_RAIL");
    bool processor = false;
    for (size_t i = 0; i < count; i++) {
        const char *label = rails[i]->name + strlen(prefix);
        if (named ? g_str_equal(label, named) : g_strv_contains(inputs, label)) {
            rails[i]->role = KM_METER_HOST;
            return;
        }
        processor |= strstr(label, "CPU") != NULL;
    }
    for (size_t i = 0; processor && !named && i < count; i++)
        if (!g_strv_contains(fed, rails[i]->name + strlen(prefix)))
            rails[i]->role = KM_METER_HOST;
}

static void find(km_meter_search *search) {
    g_autoptr(GPtrArray) chips = km_hwmon_chips((const char *[]){"ina2*", "ina3221", NULL});
    guint first = search->meters->len;
    for (guint i = 0; i < chips->len; i++)
        add_chip(search, chips->pdata[i]);
    if (search->meters->len > first)
        choose_total((km_meter **)search->meters->pdata + first, search->meters->len - first);
}

const km_meter_kind km_rail_meters = {find};
