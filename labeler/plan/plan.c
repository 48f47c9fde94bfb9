#include "labeler/plan/plan.h"

#include "analysis/load.h"
#include "base/pool.h"
#include "base/system.h"
#include "formats/writer.h"
#include "labeler/native.h"
#include "labeler/plan/backlog.h"
#include "labeler/plan/kernel.h"

#include <math.h>
#include <string.h>

/* The default cap on work, which grows in proportion when larger sizes are asked for. */
#define DEFAULT_MOST_STEPS 1e8
#define DEFAULT_LARGEST_SIZE 0x1p24
#define MOST_SIZE 0x1p36
#define KERNEL_DEADLINE_S 1800.0

/* Sources are held for this many kernels at a time. */
enum { ROUND_KERNELS = 2048 };

/* A child's answer: what stopped it or "", its log, and its packed rows. */
#define ANSWER "(^ay^ay@ay)"

typedef struct {
    const km_plan_options *options;
    const km_tracer *tracer;
    const km_inspector *inspector;
    const km_translator_table *translator;
    km_host *host;
    km_writer *writer;
    km_plan_job **jobs;
    km_batch *inputs;                       /* the jobs' kernels, builds and captured cases */
    km_worker *workers[KM_KIND_OPENMP + 1]; /* in a child, for each kind of kernel */
} planning;

static int ascending(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static bool parse_size(const char *text, int64_t *size) {
    static const char units[] = "KMG";
    char *rest;
    double bytes = g_ascii_strtod(text, &rest);
    rest += *rest == ' ';
    const char *unit = *rest ? strchr(units, g_ascii_toupper(*rest)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        rest += g_ascii_tolower(rest[1]) == 'i' ? 2 : 1;
    }
    rest += g_ascii_toupper(*rest) == 'B';
    bool valid = !*rest && bytes >= 1 && bytes <= MOST_SIZE;
    *size = valid ? (int64_t)bytes : 0;
    return valid;
}

GArray *km_plan_parse_sizes(const char *list, GError **error) {
    if (g_regex_match_simple("(^|,) *\\d{1,3},\\d", list, G_REGEX_RAW, 0)) {
        km_fail_usage(error,
                      "a comma in '%s' may be part of a number; write decimals as in 1.5M, no "
                      "thousands separators, and a few bytes as in 512B",
                      list);
        return NULL;
    }
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(int64_t));
    g_auto(GStrv) words = g_strsplit(*list ? list : " ", ",", -1);
    for (char **word = words; *word; word++) {
        int64_t size;
        if (!parse_size(g_strstrip(*word), &size)) {
            km_fail_usage(error, "'%s' is not a size from 1 byte to 64G, such as 16K or 1.5M",
                          *word);
            return NULL;
        }
        if (!g_array_binary_search(sizes, &size, ascending, NULL))
            g_array_sort(g_array_append_val(sizes, size), ascending);
    }
    return g_steal_pointer(&sizes);
}

static bool is_late(const planning *p) {
    return p->options->deadline > 0 && km_now() > p->options->deadline;
}

static double most_steps(const km_plan_options *options) {
    const GArray *sizes = options->sizes;
    double largest =
        sizes && sizes->len ? (double)g_array_index(sizes, int64_t, sizes->len - 1) : 0;
    if (options->most_steps > 0)
        return options->most_steps;
    return DEFAULT_MOST_STEPS * MAX(largest / DEFAULT_LARGEST_SIZE, 1);
}

static km_batch *plan_job(planning *p, const km_plan_job *job, GString *log, GError **error) {
    km_worker **worker = &p->workers[job->kind];
    if (!*worker)
        *worker =
            km_worker_new(p->host, km_host_planning_device(p->host, job->kind), KM_WORKER_PLANNING);
    const km_case *input = km_batch_find(p->inputs, &km_cases, job->captured);
    g_autoptr(km_launch) captured = input ? km_launch_parse(input->launch, NULL) : NULL;
    km_subject subject = {.tracer = p->tracer,
                          .inspector = p->inspector,
                          .translator = p->translator,
                          .kernel = km_batch_find(p->inputs, &km_kernels, job->kernel),
                          .build = km_batch_find(p->inputs, &km_builds, job->build),
                          .most_steps = most_steps(p->options),
                          .log = p->options->verbose ? log : NULL};
    km_batch *rows = km_plan_kernel(&subject, captured, job->sizes, *worker, error);
    km_subject_clear(&subject);
    return rows;
}

static GBytes *work(size_t index, void *data) {
    planning *p = data;
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(km_batch) rows = is_late(p) ? NULL : plan_job(p, p->jobs[index], log, &error);
    if (!rows)
        rows = km_batch_new();
    g_autoptr(GBytes) packed = km_batch_pack(rows);
    g_autoptr(GVariant) answer = g_variant_ref_sink(
        g_variant_new(ANSWER, error ? error->message : "", log->str,
                      g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, packed, true)));
    return g_variant_get_data_as_bytes(answer);
}

static void leave(void *data) {
    planning *p = data;
    for (size_t i = 0; i < G_N_ELEMENTS(p->workers); i++)
        g_clear_pointer(&p->workers[i], km_worker_free);
}

static km_batch *rows_of(const planning *p, const km_plan_job *job, const km_job_end *end,
                         GError **error) {
    if (end->was_killed) {
        km_fail(error, "the process that planned %s was killed; run the command again to go on",
                job->name);
        return NULL;
    }
    if (!end->result) {
        g_autofree char *reason = g_strconcat("its analysis ", end->failure, NULL);
        return km_plan_refusal(job->kernel, job->sizes, end->timed_out ? KM_TIMEOUT : KM_CRASHED,
                               reason);
    }
    g_autoptr(GVariant) answer =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(ayayay)"), end->result, true));
    g_autofree char *failure = NULL;
    g_autofree char *log = NULL;
    g_autoptr(GVariant) rows = NULL;
    g_variant_get(answer, ANSWER, &failure, &log, &rows);
    if (*log)
        km_progress_note(p->options->progress, "%s (%.8s):%s", job->name, km_hex(job->kernel).text,
                         log);
    if (*failure) {
        km_fail(error, "cannot plan %s: %s", job->name, failure);
        return NULL;
    }
    g_autoptr(GBytes) packed = g_variant_get_data_as_bytes(rows);
    return km_batch_unpack(packed);
}

static bool collect(size_t index, const km_job_end *end, void *data, GError **error) {
    planning *p = data;
    g_autoptr(km_batch) rows = rows_of(p, p->jobs[index], end, error);
    if (!rows) {
        km_writer_flush(p->writer, NULL);
        return false;
    }
    km_writer_add_batch(p->writer, rows);
    return km_writer_checkpoint(p->writer, error);
}

static bool plan_round(planning *p, km_dataset *dataset, size_t count, GError **error) {
    g_autoptr(km_batch) inputs = km_batch_new();
    for (size_t i = 0; i < count; i++) {
        const km_plan_job *job = p->jobs[i];
        if (!km_dataset_fetch(dataset, &km_kernels, job->kernel, inputs, error) ||
            !km_dataset_fetch(dataset, &km_builds, job->build, inputs, error) ||
            (!km_id_is_none(job->captured) &&
             !km_dataset_fetch(dataset, &km_cases, job->captured, inputs, error)))
            return false;
    }
    p->inputs = inputs;
    km_pool pool = {.jobs = count,
                    .deadline_s = KERNEL_DEADLINE_S,
                    .memory_bytes = km_worker_memory_cap(),
                    .stage = "planning",
                    .progress = p->options->progress,
                    .data = p,
                    .work = work,
                    .leave = leave,
                    .collect = collect};
    return km_pool_run(&pool, error);
}

static bool plan_backlog(planning *p, km_dataset *dataset, GPtrArray *jobs, GError **error) {
    for (unsigned i = 0; i < jobs->len; i++) {
        km_kernel_kind kind = ((km_plan_job *)jobs->pdata[i])->kind;
        if (!km_host_planning_device(p->host, kind))
            return km_fail(error,
                           "planning needs %s; a dataset can be planned on one machine and "
                           "labelled on another",
                           kind == KM_KIND_OPENMP ? "LLVM's OpenMP library, " KM_OPENMP_LIBRARY
                                                  : "an OpenCL CPU device, such as PoCL's");
    }
    for (unsigned first = 0; first < jobs->len && !is_late(p); first += ROUND_KERNELS) {
        p->jobs = (km_plan_job **)jobs->pdata + first;
        if (!plan_round(p, dataset, MIN(ROUND_KERNELS, jobs->len - first), error))
            return false;
    }
    return km_writer_finish(p->writer, error);
}

bool km_plan_dataset(const char *path, const km_plan_options *options, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    g_autoptr(GPtrArray) jobs = dataset ? km_plan_backlog(dataset, options, error) : NULL;
    if (!jobs || jobs->len == 0)
        return jobs != NULL;
    planning p = {.options = options, .tracer = km_analysis_load("km_tracer_table", error)};
    p.inspector = p.tracer ? km_analysis_load("km_inspector_table", error) : NULL;
    p.translator = p.inspector ? km_analysis_load("km_translator", error) : NULL;
    g_autoptr(km_host) host =
        p.translator ? km_host_discover(options->unconfined, options->progress, error) : NULL;
    g_autoptr(km_writer) writer = host ? km_writer_open(path, error) : NULL;
    p.host = host;
    p.writer = writer;
    return writer && plan_backlog(&p, dataset, jobs, error);
}
