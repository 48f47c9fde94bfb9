#include "api/represent.h"

#include "analysis/extractor.h"
#include "analysis/load.h"
#include "base/pool.h"
#include "base/scratch.h"
#include "base/system.h"
#include "formats/code/node_labels.h"
#include "formats/code/sequence.h"
#include "formats/code/work.h"
#include "formats/export/node_link.h"
#include "formats/program/program.h"
#include "formats/variant.h"

#include <string.h>

const km_representation_kind km_representation_kinds[] = {
    {"grewe", 1, "km_extract_grewe", NULL, "Grewe's six counts, from the source"},
    {"ir-counts", 1, "km_extract_ir_counts", NULL, "Counts of opcodes and kinds of operation"},
    {"tokens", 1, "km_extract_tokens", km_sequence_describe, "DeepTune's tokens of the source"},
    {"ir-tokens", 1, "km_extract_ir_tokens", km_sequence_describe, "Tokens of the IR"},
    {"ir-tokens-masked", 1, "km_extract_masked_tokens", km_sequence_describe,
     "The same without integers' values"},
    {"inst2vec", 2, "km_extract_inst2vec", km_sequence_describe,
     "inst2vec's statements and contextual flow graph"},
    {"work", 4, "km_extract_work", km_work_describe,
     "Operations and accesses as a function of the launch"},
    {"magni", 1, "km_extract_magni", NULL, "Magni's 17 features for coarsening"},
    {"autophase", 1, "km_extract_autophase", NULL, "AutoPhase's 56 features"},
    {"inst-count", 1, "km_extract_inst_count", NULL, "CompilerGym's counts of instructions"},
    {"cdfg", 1, "km_extract_cdfg", km_graph_describe, "The control and data flow graph"},
    {"ast", 1, "km_extract_ast", km_graph_describe, "The syntax tree, with data edges"},
    {"programl", 1, "km_extract_programl", km_graph_describe, "ProGraML's graph"},
    {"dataflow-graph", 1, "km_extract_dataflow_graph", km_graph_describe,
     "That graph, with what the dataflow analyses need"},
    {"dataflow", 1, "km_extract_dataflow", km_node_labels_describe,
     "Labels on its nodes, for DeepDataFlow's five tasks"},
    {"dataflow-extra", 1, "km_extract_dataflow_extra", km_node_labels_describe,
     "Labels on its nodes, for six more analyses"},
    {"ir2vec", 1, "km_extract_ir2vec", km_sequence_describe, "IR2Vec's flow-aware encoding"},
    {"ir2vec-symbolic", 1, "km_extract_ir2vec_symbolic", km_sequence_describe,
     "IR2Vec's symbolic encoding"},
    {"edits", 1, "km_extract_edits", NULL,
     "How much of a whole program's time each kind of edit bears on"},
    {0},
};

enum { KINDS = G_N_ELEMENTS(km_representation_kinds) - 1 };

/* A bit for each of those. */
typedef unsigned kind_set;
G_STATIC_ASSERT(KINDS <= 32);

/* The version of rows that came with imported data. They are preferred to any that are computed. */
enum { PUBLISHED = 0 };

enum { FEW_IN_A_JOB = 8, MOST_IN_A_JOB = 64 };
static const double deadline_s = 60;
static const uint64_t memory_bytes = 4ULL << 30;

typedef struct {
    km_id build;
    kind_set kinds;
    km_code code;
} order;

typedef struct {
    const km_subjects_table *subjects;
    const km_extractor *extractors[KINDS];
    const km_progress *progress;
    km_writer *cache;
    km_batch *into;
    GArray *orders;
    size_t job_size; /* how many orders a job holds */
    GArray *retries; /* order: those of failed jobs, a kind at a time */
} workshop;

const km_representation_kind *km_representation_kind_find(const char *name, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const km_representation_kind *kind = km_representation_kinds; kind->name; kind++) {
        if (strcmp(name, kind->name) == 0)
            return kind;
        if (error)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", kind->name);
    }
    km_fail_usage(error, "there is no representation '%s'; there are %s", name, names->str);
    return NULL;
}

static kind_set bit_of(const km_representation_kind *kind) {
    return 1U << (kind - km_representation_kinds);
}

/* None if a name is wrong. */
static kind_set parse_kinds(const char *names, GError **error) {
    g_auto(GStrv) each = g_strsplit(*names ? names : ",", ",", -1);
    kind_set kinds = 0;
    for (char **name = each; *name; name++) {
        const km_representation_kind *kind = km_representation_kind_find(*name, error);
        if (!kind)
            return 0;
        kinds |= bit_of(kind);
    }
    return kinds;
}

const km_representation *km_represented(const km_batch *batch, const char *name, km_id build) {
    const km_representation_kind *kind = km_representation_kind_find(name, NULL);
    km_representation key = {.build = build, .name = name, .version = PUBLISHED};
    const km_representation *row =
        km_batch_find(batch, &km_representations, km_row_key(&km_representations, &key));
    if (row || !kind)
        return row;
    key.version = km_cached_version(kind->version);
    return km_batch_find(batch, &km_representations, km_row_key(&km_representations, &key));
}

static bool load_extractors(workshop *shop, kind_set kinds, GError **error) {
    shop->subjects = km_analysis_load("km_subjects", error);
    bool loaded = shop->subjects != NULL;
    for (size_t i = 0; loaded && i < KINDS; i++) {
        if (kinds >> i & 1) {
            shop->extractors[i] = km_analysis_load(km_representation_kinds[i].table, error);
            loaded = shop->extractors[i] != NULL;
        }
    }
    return loaded;
}

static km_representation row_for(km_id build, size_t kind) {
    return (km_representation){.build = build,
                               .name = km_representation_kinds[kind].name,
                               .version = km_cached_version(km_representation_kinds[kind].version)};
}

static void extract(const km_extractor *extractor, km_subject *subject, km_representation row,
                    km_batch *into) {
    g_autoptr(GString) labels = g_string_new(NULL);
    g_autoptr(GArray) values = g_array_new(false, true, sizeof(double));
    g_autoptr(GByteArray) data = g_byte_array_new();
    g_autoptr(GError) failure = NULL;
    if (extractor->extract(subject, &(km_form){labels, values, data}, &failure)) {
        row.labels = labels->str;
        row.values = (km_reals){(const void *)values->data, values->len};
        row.data = (km_bytes){data->data, data->len};
    } else {
        row.reason = failure->message;
    }
    km_batch_add(into, &km_representations, &row);
}

static bool needs_clang(const workshop *shop, const order *orders, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t kind = 0; kind < KINDS && !orders[i].code.ir.size; kind++)
            if ((orders[i].kinds >> kind & 1) && !shop->extractors[kind]->source_only)
                return true;
    return false;
}

static void fill_orders(const workshop *shop, const order *orders, size_t count, km_batch *into) {
    g_autofree km_code *codes = g_new(km_code, count);
    g_autoptr(GPtrArray) trees = g_ptr_array_new_with_free_func((GDestroyNotify)km_scratch_free),
                         includes = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (size_t i = 0; i < count; i++) {
        codes[i] = orders[i].code;
        km_scratch *tree = codes[i].program ? km_scratch_new(NULL) : NULL;
        if (!tree)
            continue;
        codes[i].includes = km_program_unpack_headers(codes[i].program, codes[i].options, tree);
        g_ptr_array_add(trees, tree);
        g_ptr_array_add(includes, codes[i].includes);
    }
    g_autoptr(GPtrArray) subjects =
        shop->subjects->open(codes, count, needs_clang(shop, orders, count));
    for (size_t i = 0; i < count; i++) {
        for (size_t kind = 0; kind < KINDS; kind++) {
            km_representation row = row_for(orders[i].build, kind);
            if (!(orders[i].kinds >> kind & 1))
                continue;
            if (shop->extractors[kind]->source_only && !*codes[i].source) {
                row.reason = "there is no source";
                km_batch_add(into, &km_representations, &row);
            } else {
                extract(shop->extractors[kind], subjects->pdata[0], row, into);
            }
        }
        g_ptr_array_remove_index(subjects, 0);
    }
}

static const order *job_orders(const workshop *shop, size_t job, size_t *count) {
    size_t first = job * shop->job_size;
    *count = MIN(shop->job_size, shop->orders->len - first);
    return &g_array_index(shop->orders, order, first);
}

static GBytes *work(size_t job, void *data) {
    size_t count;
    const order *orders = job_orders(data, job, &count);
    g_autoptr(km_batch) rows = km_batch_new();
    fill_orders(data, orders, count, rows);
    return km_batch_pack(rows);
}

/* A crash is narrowed down to one kind of one build. That row is not cached, since a child that
 * died or was late may do better another time. */
static void note_failure(const workshop *shop, size_t job, const char *failure) {
    size_t count;
    const order *orders = job_orders(shop, job, &count);
    for (size_t i = 0; i < count; i++) {
        for (size_t kind = 0; kind < KINDS; kind++) {
            order part = {orders[i].build, orders[i].kinds & 1U << kind, orders[i].code};
            km_representation row = row_for(part.build, kind);
            row.reason = failure;
            if (part.kinds && shop->retries && (count > 1 || part.kinds != orders[i].kinds))
                g_array_append_val(shop->retries, part);
            else if (part.kinds && shop->into)
                km_batch_add(shop->into, &km_representations, &row);
        }
    }
}

static bool collect(size_t job, const km_job_end *end, void *data, GError **error) {
    const workshop *shop = data;
    g_autoptr(km_batch) rows = end->result ? km_batch_unpack(end->result) : NULL;
    if (!rows) {
        g_autofree char *failure = g_strconcat("the analysis failed: ", end->failure, NULL);
        note_failure(shop, job, failure);
        return true;
    }
    if (shop->into)
        km_batch_add_all(shop->into, rows);
    if (shop->cache)
        km_writer_add_batch(shop->cache, rows);
    return !shop->cache || km_writer_checkpoint(shop->cache, error);
}

static bool run_pool(workshop *shop, GError **error) {
    km_pool pool = {.jobs = (shop->orders->len + shop->job_size - 1) / shop->job_size,
                    .deadline_s = deadline_s,
                    .memory_bytes = memory_bytes,
                    .stage = "extracting features",
                    .progress = shop->progress,
                    .data = shop,
                    .work = work,
                    .collect = collect};
    return km_pool_run(&pool, error);
}

/* Otherwise every build would be remembered as one that does not compile. */
static bool check_clang(const workshop *shop, GError **error) {
    return g_file_test(KM_CLANG, G_FILE_TEST_IS_EXECUTABLE) ||
           !needs_clang(shop, (const void *)shop->orders->data, shop->orders->len) ||
           km_fail(error, "this step needs %s, which is not installed", KM_CLANG);
}

static bool compute(workshop shop, kind_set kinds, GError **error) {
    g_autoptr(GArray) retries = shop.retries = g_array_new(false, false, sizeof(order));
    /* Starting Clang costs as much as a few kernels do, so short lists are not cut finely. */
    size_t share = (shop.orders->len + km_processor_count() - 1) / km_processor_count();
    shop.job_size = CLAMP(share / 4, CLAMP(share, 1, FEW_IN_A_JOB), MOST_IN_A_JOB);
    if (!load_extractors(&shop, kinds, error) || !check_clang(&shop, error) ||
        !run_pool(&shop, error))
        return false;
    shop.orders = g_steal_pointer(&shop.retries);
    shop.job_size = 1;
    return run_pool(&shop, error);
}

/* What a dataset lacks, and the code to make it from. */
typedef struct {
    GHashTable *missing; /* build -> kind_set */
    GHashTable *kernels; /* the ids of those that are needed */
    km_batch *code, *into;
    kind_set kinds;
} survey;

static kind_set missing_kinds(const survey *found, const km_id *build) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(found->missing, build));
}

static bool take_cached(const void *stored, void *data, G_GNUC_UNUSED GError **error) {
    survey *found = data;
    const km_representation *row = stored;
    const km_representation_kind *kind = km_representation_kind_find(row->name, NULL);
    void *build, *kinds;
    if (!kind || !(found->kinds & bit_of(kind)) ||
        (row->version != PUBLISHED && row->version != km_cached_version(kind->version)) ||
        !g_hash_table_lookup_extended(found->missing, &row->build, &build, &kinds))
        return true;
    g_hash_table_insert(found->missing, build,
                        GUINT_TO_POINTER(GPOINTER_TO_UINT(kinds) & ~bit_of(kind)));
    if (found->into)
        km_batch_add(found->into, &km_representations, row);
    return true;
}

static bool take_build(const void *stored, void *data, G_GNUC_UNUSED GError **error) {
    survey *found = data;
    if (missing_kinds(found, &((const km_build *)stored)->id)) {
        const km_build *build = km_batch_add(found->code, &km_builds, stored);
        g_hash_table_add(found->kernels, (km_id *)&build->kernel);
    }
    return true;
}

static bool take_kernel(const void *stored, void *data, G_GNUC_UNUSED GError **error) {
    survey *found = data;
    if (g_hash_table_contains(found->kernels, &((const km_kernel *)stored)->id))
        km_batch_add(found->code, &km_kernels, stored);
    return true;
}

km_code km_code_of(const km_kernel *kernel, const km_build *build) {
    km_code code = {.source = "", .options = build->options, .ir = build->ir};
    if (!kernel)
        return code;
    const char *main_file = km_program_main_file(kernel);
    code.source = km_build_source(build, kernel);
    code.entry = kernel->entry;
    code.kind = km_build_kind(build, kernel);
    code.is_cpp = main_file && km_is_cxx_source(main_file);
    code.program = main_file ? kernel : NULL;
    return code;
}

static km_code code_of(const km_batch *rows, km_id id) {
    const km_build *build = km_batch_find(rows, &km_builds, id);
    return build ? km_code_of(km_batch_find(rows, &km_kernels, build->kernel), build)
                 : (km_code){.source = ""};
}

/* Whether any build lacks a kind, once those that `into` holds are struck off. */
static bool strike_held(const survey *found) {
    bool lacking = false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, found->missing);
    for (void *build, *value; g_hash_table_iter_next(&each, &build, &value);) {
        kind_set kinds = GPOINTER_TO_UINT(value);
        for (size_t i = 0; found->into && i < KINDS; i++)
            if ((kinds >> i & 1) &&
                km_represented(found->into, km_representation_kinds[i].name, *(km_id *)build))
                kinds &= ~(1U << i);
        g_hash_table_iter_replace(&each, GUINT_TO_POINTER(kinds));
        lacking |= kinds != 0;
    }
    return lacking;
}

bool km_represent(km_dataset *dataset, const km_represent_request *request, km_batch *into,
                  GError **error) {
    kind_set kinds = parse_kinds(request->name, error);
    if (!kinds)
        return false;
    g_autoptr(GHashTable) missing = g_hash_table_new(km_id_hash, km_id_equal),
                          kernels = g_hash_table_new(km_id_hash, km_id_equal);
    g_autoptr(km_batch) code = km_batch_new();
    survey found = {missing, kernels, code, into, kinds};
    for (size_t i = 0; i < request->build_count; i++)
        g_hash_table_insert(missing, (km_id *)&request->builds[i], GUINT_TO_POINTER(kinds));
    if (strike_held(&found) &&
        !km_dataset_scan(dataset, &km_representations, into ? NULL : "build name version",
                         take_cached, &found, error))
        return false;
    if (!strike_held(&found))
        return true;
    if (!km_dataset_scan(dataset, &km_builds, NULL, take_build, &found, error) ||
        !km_dataset_scan(dataset, &km_kernels, "id kind entry source files", take_kernel, &found,
                         error))
        return false;
    g_autoptr(GArray) orders = g_array_new(false, false, sizeof(order));
    for (size_t i = 0; i < request->build_count; i++) {
        const km_id *build = &request->builds[i];
        order wanted = {*build, missing_kinds(&found, build), code_of(code, *build)};
        if (wanted.kinds)
            g_array_append_val(orders, wanted);
        g_hash_table_remove(missing, build);
    }
    workshop shop = {
        .progress = request->progress, .cache = request->cache, .into = into, .orders = orders};
    return compute(shop, kinds, error);
}

static bool check_made(const km_batch *rows, const order *wanted, GError **error) {
    for (size_t i = 0; i < KINDS; i++) {
        const char *name = km_representation_kinds[i].name;
        const char *reason =
            wanted->kinds >> i & 1 ? km_represented(rows, name, wanted->build)->reason : "";
        if (*reason)
            return km_fail(error, "%s", reason);
    }
    return true;
}

bool km_represent_code(const km_code *code, const char *name, km_id build, km_batch *into,
                       GError **error) {
    order wanted = {build, parse_kinds(name, error), *code};
    g_autoptr(GArray) orders = g_array_new(false, false, sizeof(order));
    g_array_append_val(orders, wanted);
    return wanted.kinds &&
           compute((workshop){.into = into, .orders = orders}, wanted.kinds, error) &&
           check_made(into, &wanted, error);
}

bool km_represent_here(const km_code *code, const char *name, km_id build, km_batch *into,
                       GError **error) {
    order wanted = {build, parse_kinds(name, error), *code};
    workshop shop = {0};
    if (!wanted.kinds || !load_extractors(&shop, wanted.kinds, error))
        return false;
    fill_orders(&shop, &wanted, 1, into);
    return check_made(into, &wanted, error);
}
