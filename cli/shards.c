#include "cli/shards.h"

#include "base/system.h"
#include "cli/command.h"
#include "formats/writer.h"
#include "labeler/slurm.h"

#include <math.h>

km_shard_options km_sharding;

bool km_sharding_read(GError **error) {
    const char *text = km_sharding.text;
    if ((km_sharding.slurm && text) || (km_sharding.sbatch && !km_sharding.slurm))
        return km_fail_usage(error, "--slurm does not go with --shard, and --sbatch needs it");
    if (!text)
        return true;
    g_auto(GStrv) numbers = g_strsplit(text, "/", 2);
    guint64 index, count;
    if (g_strv_length(numbers) != 2 ||
        !g_ascii_string_to_unsigned(numbers[1], 10, 1, G_MAXINT, &count, NULL) ||
        !g_ascii_string_to_unsigned(numbers[0], 10, 1, count, &index, NULL))
        return km_fail_usage(error, "--shard takes I/N with I from 1 to N, not '%s'", text);
    km_sharding.shard = (unsigned)index;
    km_sharding.shards = (unsigned)count;
    return true;
}

static void pass_on(const GOptionEntry *option, GPtrArray *words) {
    const char *name = option->long_name;
    const void *value = option->arg_data;
    GOptionArg kind = option->arg;
    if (kind == G_OPTION_ARG_NONE && *(const gboolean *)value)
        g_ptr_array_add(words, g_strconcat("--", name, NULL));
    if ((kind == G_OPTION_ARG_STRING || kind == G_OPTION_ARG_FILENAME) && *(char *const *)value)
        g_ptr_array_add(words, g_strconcat("--", name, "=", *(char *const *)value, NULL));
    if (kind == G_OPTION_ARG_DOUBLE && isfinite(*(const double *)value))
        g_ptr_array_add(words, g_strdup_printf("--%s=%g", name, *(const double *)value));
    gint64 count = kind == G_OPTION_ARG_INT     ? *(const int *)value
                   : kind == G_OPTION_ARG_INT64 ? *(const gint64 *)value
                                                : -1;
    if (count >= 0)
        g_ptr_array_add(words, g_strdup_printf("--%s=%" G_GINT64_FORMAT, name, count));
    char **list = kind == G_OPTION_ARG_STRING_ARRAY ? *(char **const *)value : NULL;
    for (; list && *list; list++)
        g_ptr_array_add(words, g_strconcat("--", name, "=", *list, NULL));
}

bool km_sharding_submit(const char *const *words, const GOptionEntry *options, const char *dataset,
                        GError **error) {
    g_autoptr(GPtrArray) command = g_ptr_array_new_null_terminated(1, g_free, true);
    g_ptr_array_add(command, km_resource_path("kernelmill"));
    for (; *words; words++)
        g_ptr_array_add(command, g_strdup(*words));
    for (; options->arg_data != (void *)&km_sharding.text; options++)
        pass_on(options, command);
    km_job_array array = {.command = (const char *const *)command->pdata,
                          .shards = (unsigned)km_sharding.slurm,
                          .options = (const char *const *)km_sharding.sbatch,
                          .beside = dataset,
                          .progress = &km_terminal};
    /* What the other shards made is folded in even if one failed. */
    bool ran = km_slurm_run(&array, error);
    g_autoptr(km_writer) writer = km_writer_open(dataset, ran ? error : NULL);
    return writer && km_writer_finish(writer, ran ? error : NULL) && ran;
}
