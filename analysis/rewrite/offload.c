/* A loop of a user's file as a kernel, with the call that runs it. The loop stays, for the host. */
#include "analysis/rewrite/device.h"
#include "analysis/rewrite/plan.h"

#include "formats/c/tokens.h"

enum { MOST_ARGUMENTS = 100 };

typedef struct {
    km_device_code code;
    km_verdict *verdict;
    GPtrArray *arguments; /* the host's initializers */
    GString *parameters, *declarations;
    GHashTable *buffers; /* km_base to its argument's number, plus 1 */
    GStringChunk *texts;
} offload;

static void offload_clear(offload *job) {
    km_device_code_clear(&job->code);
    g_ptr_array_unref(job->arguments);
    g_string_free(job->parameters, true);
    g_string_free(job->declarations, true);
    g_hash_table_unref(job->buffers);
    g_string_chunk_free(job->texts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(offload, offload_clear)

static const km_sharing *sharing_of(const km_verdict *verdict, const km_c_symbol *variable) {
    for (unsigned i = verdict->sharing->len; i-- > 0;)
        if (g_array_index(verdict->sharing, km_sharing, i).variable == variable)
            return &g_array_index(verdict->sharing, km_sharing, i);
    return NULL;
}

/* Whether an inner loop's turns can be spread over work-items along with the outer ones'. */
static bool joins(const km_file_plan *file, const km_verdict *outer, const km_loop_plan *inner) {
    const km_c_counted *counted = inner->is_safe ? &inner->verdict->survey.counted : NULL;
    const km_c_node *scope = outer->survey.loop;
    if (!counted || inner->verdict->survey.needs->len || inner->loop->pragma_count ||
        !counted->step || !km_is_steady(file->usage, counted->first, scope) ||
        !km_is_steady(file->usage, counted->limit, scope))
        return false;
    for (unsigned i = 0; i < inner->verdict->sharing->len; i++) {
        const km_sharing *own = &g_array_index(inner->verdict->sharing, km_sharing, i);
        const km_sharing *around = sharing_of(outer, own->variable);
        if (!around || around->kind != own->kind ||
            (own->kind != KM_PRIVATE && own->kind != KM_REDUCTION))
            return false;
    }
    return true;
}

static char *declarator(offload *job, const km_c_type *type, const char *name) {
    GString *outer = job->code.printer.text, *text = job->code.printer.text = g_string_new(NULL);
    km_device_declarator(&job->code, type, "__global ", name);
    job->code.printer.text = outer;
    return g_string_free(text, false);
}

/* Takes the initializer. */
static void add_argument(offload *job, const char *parameter, char *initializer) {
    g_string_append_printf(job->parameters, "%s%s", job->parameters->len ? ", " : "", parameter);
    g_ptr_array_add(job->arguments, initializer);
}

static unsigned buffer_for(offload *job, km_base *base) {
    unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(job->buffers, base));
    if (known)
        return known - 1;
    const char *range = base->variable && !base->variable->is_register
                            ? km_range_text(&job->verdict->survey, base)
                            : NULL;
    if (!range)
        km_device_refuse(&job->code, "how much of %s it uses is not known beforehand", base->name);
    unsigned number = job->arguments->len;
    g_autofree char *parameter = g_strdup_printf("__global char *km_buffer%u", number);
    add_argument(job, parameter,
                 g_strdup_printf("{%s, 0, -1, %d}", range ? range : "", base->is_written));
    g_hash_table_insert(job->buffers, base, GUINT_TO_POINTER(number + 1));
    return number;
}

/* The kernel gets a pointer that lies as far from the buffer's start as the host's does. */
static void pass_memory(offload *job, const km_c_symbol *variable) {
    km_base *base = km_base_behind(&job->verdict->survey, variable);
    if (!base || !base->accesses->len) {
        km_device_refuse(&job->code, "it uses %s without reading or writing through it",
                         variable->name);
        return;
    }
    unsigned buffer = buffer_for(job, base), number = job->arguments->len;
    bool decays = variable->type->element != NULL;
    km_c_type pointer = {.kind = KM_C_TYPE_POINTER,
                         .element = decays ? variable->type->element : variable->type};
    g_autofree char *name = g_strconcat(decays ? "" : "km_at_", variable->name, NULL);
    g_autofree char *declared = declarator(job, &pointer, name),
                    *parameter = g_strdup_printf("long km_offset%u", number);
    add_argument(job, parameter,
                 g_strdup_printf("{%s%s, 0, 0, %u, 0}", decays ? "" : "&", variable->name, buffer));
    g_string_append_printf(job->declarations,
                           "    %s = (__global void *)(km_buffer%u + km_offset%u);\n", declared,
                           buffer, number);
    if (!decays)
        g_hash_table_insert(job->code.indirect, (void *)variable,
                            g_string_chunk_insert(job->texts, name));
}

static void pass_result(offload *job, const km_sharing *sharing) {
    const km_c_symbol *variable = sharing->variable;
    g_autofree char *cell = g_strconcat("km_result_", variable->name, NULL);
    g_autofree char *parameter =
        declarator(job, &(km_c_type){.kind = KM_C_TYPE_POINTER, .element = variable->type}, cell);
    km_result_cell result = {variable, g_string_chunk_insert(job->texts, cell),
                             sharing->kind == KM_REDUCTION ? sharing->operation : NULL};
    if (sharing->kind == KM_LINEAR || variable->is_register ||
        !km_is_plain_scalar(job->code.usage, variable))
        km_device_refuse(&job->code, "%s is linear, or is not a plain number", variable->name);
    g_array_append_val(job->code.results, result);
    add_argument(job, parameter,
                 g_strdup_printf("{&%s, &%s + 1, 0, -1, 1}", variable->name, variable->name));
}

static bool is_value(const offload *job, const km_c_symbol *variable) {
    return km_c_is_arithmetic(variable->type) && km_is_plain_scalar(job->code.usage, variable);
}

static bool is_passed(const offload *job, const km_c_symbol *variable) {
    return variable != job->verdict->survey.counted.counter &&
           !km_is_table(job->code.usage, variable);
}

static void pass(offload *job, const km_c_symbol *variable) {
    const km_sharing *sharing = sharing_of(job->verdict, variable);
    const km_c_type *type = variable->type;
    if (sharing && sharing->kind == KM_PRIVATE) {
        GString *outer = job->code.printer.text;
        job->code.printer.text = g_string_append(job->declarations, "    ");
        km_device_declarator(&job->code, type, g_hash_table_lookup(job->code.spaces, variable),
                             variable->name);
        g_string_append(job->declarations, ";\n");
        job->code.printer.text = outer;
    } else if (sharing) {
        pass_result(job, sharing);
    } else if (!is_passed(job, variable)) {
        return;
    } else if (is_value(job, variable)) {
        bool truth = g_str_equal(type->name, "_Bool");
        g_autofree char *parameter = truth ? g_strconcat("char ", variable->name, NULL)
                                           : declarator(job, type, variable->name);
        add_argument(job, parameter,
                     g_strdup_printf("{&(%s){%s}, 0, sizeof(%s), 0, 0}", type->name, variable->name,
                                     type->name));
    } else {
        pass_memory(job, variable);
    }
}

static GPtrArray *captured_by(offload *job, const km_c_node *loop) {
    GPtrArray *variables = km_captured_by(loop);
    for (unsigned i = 0; i < variables->len; i++) {
        const km_c_symbol *variable = variables->pdata[i];
        if (km_c_lookup(loop, variable->name) != variable)
            km_device_refuse(&job->code, "%s is hidden where the loop starts", variable->name);
        if (is_passed(job, variable) && !is_value(job, variable) &&
            !sharing_of(job->verdict, variable))
            g_hash_table_insert(job->code.spaces, (void *)variable, "__global ");
    }
    return variables;
}

static char *make_kernel(offload *job, GError **error) {
    km_device_code *code = &job->code;
    g_autoptr(GPtrArray) variables = captured_by(job, code->loops[0]);
    for (unsigned i = 0; i < variables->len; i++)
        if (!sharing_of(job->verdict, variables->pdata[i]))
            pass(job, variables->pdata[i]);
    g_string_append(code->printer.text, "#pragma OPENCL FP_CONTRACT OFF\n");
    km_device_begin(code, code->loops[0]);
    for (unsigned i = 0; i < variables->len; i++)
        if (sharing_of(job->verdict, variables->pdata[i]))
            pass(job, variables->pdata[i]);
    if (!job->arguments->len || job->arguments->len > MOST_ARGUMENTS)
        km_device_refuse(code, "it uses no variable, or too many");
    g_string_append_printf(code->printer.text, "__kernel void km_loop(%s) {\n%s",
                           job->parameters->str, job->declarations->str);
    code->printer.depth = 1;
    return km_device_finish(code, error);
}

static char *make_call(offload *job, const km_loop_plan *plan, unsigned number,
                       unsigned needs_before) {
    g_autofree char *condition = km_condition_for(plan, "\n      ");
    km_c_printer call = {.text = g_string_new("if (!(")};
    if (condition)
        g_string_append_printf(call.text, "%s &&\n      ", condition);
    km_survey *survey = &job->verdict->survey;
    for (unsigned i = needs_before; i < survey->needs->len; i++)
        g_string_append_printf(call.text, "%s >= 0 && ",
                               km_poly_text(survey, survey->needs->pdata[i]));
    km_print_trip_count(&call, plan->loop);
    g_string_append_printf(call.text, " > 0 &&\n      km_offload(%u, (double)", number);
    for (size_t i = 0; i < job->code.depth; i++) {
        g_string_append(call.text, i ? " * " : "");
        km_print_trip_count(&call, job->code.loops[i]);
    }
    g_string_append(call.text, ", (struct km_argument[]){\n");
    for (unsigned i = 0; i < job->arguments->len; i++)
        g_string_append_printf(call.text, "          %s,\n", (char *)job->arguments->pdata[i]);
    g_string_append_printf(call.text, "      }, %u))) {", job->arguments->len);
    return g_string_free(call.text, false);
}

static void offload_loop(const km_file_plan *file, unsigned index, GPtrArray *kernels) {
    km_loop_plan *plan = file->loops->pdata[index];
    g_auto(offload) job = {.verdict = plan->verdict,
                           .arguments = g_ptr_array_new_with_free_func(g_free),
                           .parameters = g_string_new(NULL),
                           .declarations = g_string_new(NULL),
                           .buffers = g_hash_table_new(NULL, NULL),
                           .texts = g_string_chunk_new(64)};
    km_device_code *code = &job.code;
    km_device_code_init(code, file->usage, plan->loop);
    while (code->depth < KM_MOST_FLATTENED && km_c_only_inner_loop(code->loops[code->depth - 1]) &&
           joins(file, plan->verdict, file->loops->pdata[index + code->depth])) {
        code->loops[code->depth] = km_c_only_inner_loop(code->loops[code->depth - 1]);
        code->depth++;
    }
    if (plan->loop->span.ends_in_macro)
        km_device_refuse(code, "it ends inside a macro");
    unsigned needs = plan->verdict->survey.needs->len;
    km_solver_refill(plan->verdict->survey.solver);
    g_autoptr(GError) error = NULL;
    char *kernel = make_kernel(&job, &error);
    if (!kernel) {
        plan->reason = g_strdup(error->message);
        return;
    }
    plan->launch = make_call(&job, plan, kernels->len, needs);
    g_ptr_array_add(kernels, kernel);
}

/* The user's macros could upset the headers that follow. */
static void undefine_macros(GString *text, const km_c_tree *tree) {
    for (unsigned i = 0; i < tree->files->len; i++) {
        g_autoptr(km_tokens) tokens =
            km_tokenize(((const km_c_file *)tree->files->pdata[i])->text, 1);
        for (const km_token *token = tokens->at; token->kind != KM_TOKEN_END; token++)
            if (km_token_is_directive(token) && km_token_is(token + 1, "define") &&
                token[2].kind == KM_TOKEN_NAME && token[2].text[0] != '_' &&
                !g_str_has_prefix(token[2].text, "CL_") && !km_token_is(token + 2, "NULL"))
                g_string_append_printf(text, "#undef %s\n", token[2].text);
    }
}

char *km_plan_offloading(km_file_plan *file) {
    g_autoptr(GPtrArray) kernels = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < file->loops->len; i++)
        if (((km_loop_plan *)file->loops->pdata[i])->is_chosen)
            offload_loop(file, i, kernels);
    if (!kernels->len)
        return NULL;
    GString *text = g_string_new(
        "\n\n/* OpenCL kernels for the loops above, and the code that runs them. */\n");
    undefine_macros(text, file->tree);
    g_string_append_printf(
        text, "%s\nenum { KM_MOST_ARGUMENTS = %d };\nstatic const char *const km_sources[] = {",
        km_runtime_headers, MOST_ARGUMENTS);
    for (unsigned i = 0; i < kernels->len; i++) {
        g_auto(GStrv) lines = g_strsplit(kernels->pdata[i], "\n", -1);
        for (char **line = lines; line[1]; line++) {
            g_autofree char *escaped = g_strescape(*line, NULL);
            g_string_append_printf(text, "\n    \"%s\\n\"", escaped);
        }
        g_string_append(text, ",\n");
    }
    g_string_append_printf(text, "};\n%s%s", km_runtime, km_runtime_launch);
    return g_string_free(text, false);
}
