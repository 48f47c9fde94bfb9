#include "labeler/slurm.h"

#include "base/system.h"

#include <gio/gio.h>

/* sbatch takes directives from a script's leading comments only, and every word is quoted, so
 * users' text stays text. Tasks leave their own exit status: Slurm's accounting is optional. */
static char *batch_script(const km_job_array *array, const char *folder) {
    g_autofree char *quoted_folder = g_shell_quote(folder);
    GString *script = g_string_new("#!/bin/sh\n");
    g_string_append_printf(script, "shard=%s/$SLURM_ARRAY_TASK_ID\n", quoted_folder);
    for (const char *const *word = array->command; *word; word++) {
        g_autofree char *quoted = g_shell_quote(*word);
        g_string_append_printf(script, "%s ", quoted);
    }
    g_string_append_printf(script,
                           "--shard \"$SLURM_ARRAY_TASK_ID/%u\" >\"$shard.log\" 2>&1\n"
                           "status=$?\n"
                           "echo $status >\"$shard.status\"\n"
                           "exit $status\n",
                           array->shards);
    return g_string_free(script, FALSE);
}

static GStrv sbatch_words(const km_job_array *array, const char *script) {
    g_autofree char *tasks = g_strdup_printf("--array=1-%u", array->shards);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "sbatch", "--job-name=kernelmill", "--exclusive", "--nodes=1",
                            "--output=/dev/null", NULL);
    /* Later options win: users may replace those above, but not those below. */
    if (array->options)
        g_strv_builder_addv(words, (const char **)array->options);
    g_strv_builder_add_many(words, tasks, "--parsable", "--wait", script, NULL);
    return g_strv_builder_end(words);
}

/* sbatch prints the job's number at once, and ends when the array has. */
static bool submit_and_wait(const km_job_array *array, const char *script, GError **error) {
    g_auto(GStrv) words = sbatch_words(array, script);
    g_autoptr(GSubprocess) sbatch =
        g_subprocess_newv((const char *const *)words,
                          G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE, error);
    if (!sbatch) {
        g_prefix_error(error, "Slurm is needed here: ");
        return false;
    }
    g_autoptr(GDataInputStream) lines =
        g_data_input_stream_new(g_subprocess_get_stdout_pipe(sbatch));
    g_autoptr(GString) messages = g_string_new(NULL);
    bool submitted = false;
    for (char *line; (line = g_data_input_stream_read_line(lines, NULL, NULL, NULL));
         g_free(line)) {
        int digits = (int)strspn(line, "0123456789");
        if (digits > 0 && (line[digits] == '\0' || line[digits] == ';')) {
            submitted = true;
            km_progress_note(array->progress,
                             "waiting for Slurm job %.*s, of %u shards; `scancel %.*s` stops it",
                             digits, line, array->shards, digits, line);
        } else {
            g_string_append_printf(messages, "\n%s", line);
        }
    }
    if (!g_subprocess_wait(sbatch, NULL, error))
        return false;
    return submitted || km_fail(error, "Slurm did not take the job:%s", messages->str);
}

static bool check_shards(unsigned shards, const char *folder, GError **error) {
    g_autoptr(GString) causes = g_string_new(NULL);
    unsigned failed = 0;
    for (unsigned shard = 1; shard <= shards; shard++) {
        g_autofree char *name = g_strdup_printf("%u.status", shard);
        g_autofree char *status = km_read_attribute(folder, name);
        if (g_strcmp0(status, "0") == 0)
            continue;
        failed++;
        if (status)
            g_string_append_printf(causes, "\nshard %u ended with status %s", shard, status);
        else
            g_string_append_printf(causes,
                                   "\nshard %u did not finish: it was cancelled, ran out of time, "
                                   "or its node cannot write to that folder",
                                   shard);
    }
    return failed == 0 || km_fail(error, "%u of %u shards failed; their output is in %s%s", failed,
                                  shards, folder, causes->str);
}

bool km_slurm_run(const km_job_array *array, GError **error) {
    if (array->shards == 0)
        return km_fail_usage(error, "a job array needs at least one shard");
    g_autofree char *beside = g_canonicalize_filename(array->beside, NULL);
    g_autofree char *folder = g_strconcat(beside, ".slurm-XXXXXX", NULL);
    if (!g_mkdtemp(folder))
        return km_fail_errno(error, "cannot make a folder beside %s", array->beside);
    g_autofree char *path = g_build_filename(folder, "job.sh", NULL);
    g_autofree char *script = batch_script(array, folder);
    bool submitted =
        g_file_set_contents(path, script, -1, error) && submit_and_wait(array, path, error);
    if (submitted && !check_shards(array->shards, folder, error))
        return false;
    km_remove_tree(folder);
    return submitted;
}
