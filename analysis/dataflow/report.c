/* Runs analyses on a module's functions. Each becomes text at once, so that only the functions at
 * hand are held as JSON. */
#include "analysis/dataflow.h"
#include "analysis/dataflow/names.h"
#include "analysis/dataflow/notes.h"
#include "analysis/dataflow/print.h"
#include "analysis/ir/compile.h"
#include "analysis/ir/listing.h"
#include "analysis/ir/queries.h"
#include "analysis/ir/subject.h"
#include "analysis/load.h"

#include <stdatomic.h>
#include <string.h>

enum { MOST_MEBIBYTES = 512 };

typedef struct {
    km_annotator *annotate;
    enum { NEEDS_NOTHING, NEEDS_POINTERS, NEEDS_FOOTPRINTS } needs;
} method;

static const method methods[KM_ANALYSIS_COUNT] = {
    [KM_ANALYSIS_REACHABILITY] = {km_note_reachability, NEEDS_NOTHING},
    [KM_ANALYSIS_DOMINANCE] = {km_note_dominance, NEEDS_NOTHING},
    [KM_ANALYSIS_LIVENESS] = {km_note_liveness, NEEDS_NOTHING},
    [KM_ANALYSIS_DEFINITIONS] = {km_note_definitions, NEEDS_FOOTPRINTS},
    [KM_ANALYSIS_DEPENDENCE] = {km_note_dependence, NEEDS_FOOTPRINTS},
    [KM_ANALYSIS_AVAILABLE] = {km_note_available, NEEDS_FOOTPRINTS},
    [KM_ANALYSIS_CONSTANTS] = {km_note_constants, NEEDS_FOOTPRINTS},
    [KM_ANALYSIS_COPIES] = {km_note_copies, NEEDS_FOOTPRINTS},
    [KM_ANALYSIS_DEAD_CODE] = {km_note_dead_code, NEEDS_FOOTPRINTS},
    [KM_ANALYSIS_POINTS_TO] = {km_note_points_to, NEEDS_POINTERS}};

/* The code in one form. */
typedef struct {
    GPtrArray *subjects;
    km_flat_module *flat;
    km_noted_module module;
} edition;

/* Clang's markers of lifetimes would double the length of a listing. */
static void drop_markers(LLVMModuleRef module) {
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        while (g_str_has_prefix(km_ir_name(at), "llvm.lifetime.") && LLVMGetFirstUse(at))
            LLVMInstructionEraseFromParent(LLVMGetUser(LLVMGetFirstUse(at)));
}

static bool promote_variables(LLVMModuleRef module, GError **error) {
    unsigned optnone = km_attribute_kind("optnone");
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        LLVMRemoveEnumAttributeAtIndex(at, KM_WHOLE_FUNCTION, optnone);
    return km_run_passes(module, "function(mem2reg)", error);
}

static bool prepare(edition *code, const km_code *source, km_ir_form form, GError **error) {
    code->subjects = km_subjects.open(source, 1, false);
    LLVMModuleRef module = km_subject_module(code->subjects->pdata[0], KM_IR_PLAIN, error);
    if (module && !source->ir.size)
        drop_markers(module);
    if (!module || (form == KM_FORM_SSA && !promote_variables(module, error)))
        return false;
    code->flat = km_flat_module_new(module);
    code->module =
        (km_noted_module){code->flat, km_names_new(code->flat), km_listing_new(module), NULL};
    return true;
}

static void clear_edition(edition *code) {
    km_module_memory_free(code->module.memory);
    g_clear_pointer(&code->module.names, g_hash_table_unref);
    g_clear_pointer(&code->module.listing, g_hash_table_unref);
    g_clear_pointer(&code->flat, km_flat_module_free);
    g_clear_pointer(&code->subjects, g_ptr_array_unref);
}

/* Without the alignment, the attributes and the metadata, which say nothing here. */
static json_t *instruction_text(const km_noted_module *module, LLVMValueRef instruction) {
    const char *text = g_hash_table_lookup(module->listing, instruction);
    size_t length = strlen(text);
    for (size_t end = length; end && !strchr("\"()[]", text[end - 1]); end--) {
        const char *rest = text + end - 1;
        if (g_str_has_prefix(rest, ", !") || g_str_has_prefix(rest, ", align ") ||
            g_str_has_prefix(rest, " #"))
            length = end - 1;
    }
    return json_stringn_nocheck(text, length);
}

static void start_notes(km_notes *notes) {
    const km_flat_function *function = notes->function;
    notes->whole =
        json_pack("{sos[]}", "name", km_name_of(notes->module, function->source), "arguments");
    for (uint32_t i = function->instruction_count; i < function->value_count; i++)
        if (function->values[i].is_variable)
            km_note_member(notes->whole, "arguments",
                           km_name_of(notes->module, function->values[i].source));
    for (uint32_t i = 0; i < function->block_count; i++)
        notes->blocks[i] =
            json_pack("{so}", "name",
                      km_name_of(notes->module, LLVMBasicBlockAsValue(function->blocks[i].source)));
    for (uint32_t i = 0; i < function->instruction_count; i++)
        notes->instructions[i] =
            json_pack("{siso}", "number", i, "text",
                      instruction_text(notes->module, function->values[i].source));
}

/* The parts come after the facts, and then all belongs to the whole. */
static void finish_notes(const km_notes *notes) {
    for (uint32_t i = 0; i < notes->function->instruction_count; i++)
        km_note_member(notes->blocks[notes->function->values[i].block], "instructions",
                       notes->instructions[i]);
    for (uint32_t i = 0; i < notes->function->block_count; i++)
        km_note_member(notes->whole, "blocks", notes->blocks[i]);
}

typedef struct {
    GString *text;
    GError *failure;
} outcome;

typedef struct {
    const km_noted_module *module;
    const method *how;
    bool as_json;
    outcome *outcomes;    /* by function */
    atomic_size_t *bytes; /* of the report so far */
} run;

static void append_json(GString *out, const json_t *value) {
    g_autofree char *text = km_json_text(value);
    g_string_append(out, text);
}

static bool is_too_long(const run *job) {
    return *job->bytes >> 20 >= MOST_MEBIBYTES;
}

static void analyse_function(size_t index, void *data) {
    const run *job = data;
    if (is_too_long(job))
        return;
    outcome *end = &job->outcomes[index];
    const km_flat_function *function = &job->module->flat->functions[index];
    g_autoptr(km_footprints) memory =
        job->how->needs == NEEDS_FOOTPRINTS
            ? km_footprints_new(job->module->memory, index, &end->failure)
            : NULL;
    if (end->failure)
        return;
    g_autofree json_t **blocks = g_new(json_t *, function->block_count),
                      **instructions = g_new(json_t *, function->instruction_count);
    km_notes notes = {job->module, function, memory, NULL, blocks, instructions};
    start_notes(&notes);
    bool noted = job->how->annotate(&notes, &end->failure);
    finish_notes(&notes);
    if (noted && job->as_json)
        append_json(end->text = g_string_new(index ? ",\n" : "\n"), notes.whole);
    else if (noted)
        km_print_function(end->text = g_string_new(NULL), notes.whole);
    json_decref(notes.whole);
    *job->bytes += noted ? end->text->len : 0;
}

static bool write_functions(run job, GString *out, GError **error) {
    const km_flat_module *flat = job.module->flat;
    g_autofree outcome *outcomes = job.outcomes = g_new0(outcome, flat->function_count);
    km_flat_each_function(flat, analyse_function, &job);
    bool written = !is_too_long(&job) || km_fail(error,
                                                 "the report would be over %d MiB; ask for fewer "
                                                 "analyses, or name a function with --kernel",
                                                 MOST_MEBIBYTES);
    for (size_t i = 0; i < flat->function_count; i++) {
        g_autoptr(GString) text = outcomes[i].text;
        g_autoptr(GError) failure = outcomes[i].failure;
        const char *name = g_hash_table_lookup(job.module->names, flat->functions[i].source);
        if (written && text)
            g_string_append_len(out, text->str, (gssize)text->len);
        else if (written)
            written = km_fail(error, "%s is too large: %s", name, failure->message);
    }
    return written;
}

static bool write_analysis(edition *code, km_ir_form form, const km_dataflow_request *request,
                           km_dataflow_analysis analysis, GString *out, GError **error) {
    km_noted_module *module = &code->module;
    if (methods[analysis].needs != NEEDS_NOTHING && !module->memory)
        module->memory = km_module_memory_new(code->flat, error);
    if (methods[analysis].needs != NEEDS_NOTHING && !module->memory)
        return false;
    g_autoptr(json_t) objects = analysis == KM_ANALYSIS_POINTS_TO ? km_note_objects(module) : NULL;
    const char *name = request->names[analysis], *form_name = form == KM_FORM_SSA ? "ssa" : "plain";
    if (request->as_json) {
        g_string_append_printf(out, "\"%s\":{\"form\":\"%s\",", name, form_name);
        if (objects)
            append_json(g_string_append(out, "\"objects\":"), objects);
        g_string_append(out, objects ? ",\"functions\":[" : "\"functions\":[");
    } else {
        g_string_append_printf(out, "; %s, on %s form\n", name, form_name);
        km_print_facts(out, "", objects);
    }
    atomic_size_t bytes = out->len;
    if (!write_functions((run){module, &methods[analysis], request->as_json, NULL, &bytes}, out,
                         error))
        return false;
    g_string_append(out, request->as_json ? "]}" : "");
    return true;
}

static bool write_report(const km_code *source, const km_dataflow_request *request, GString *out,
                         GError **error) {
    edition editions[KM_FORM_USUAL] = {0};
    const char *before = request->as_json ? "{" : "";
    bool written = true;
    for (km_dataflow_analysis each = 0; written && each < KM_ANALYSIS_COUNT; each++) {
        if (!request->names[each])
            continue;
        km_ir_form form = request->form;
        if (form == KM_FORM_USUAL)
            form = source->ir.size || each == KM_ANALYSIS_DEFINITIONS ? KM_FORM_PLAIN : KM_FORM_SSA;
        g_string_append(out, before);
        before = request->as_json ? ",\n" : "\n";
        written = (editions[form].flat || prepare(&editions[form], source, form, error)) &&
                  write_analysis(&editions[form], form, request, each, out, error);
    }
    g_string_append(out, request->as_json ? "}\n" : "");
    for (size_t i = 0; i < G_N_ELEMENTS(editions); i++)
        clear_edition(&editions[i]);
    return written;
}

KM_ANALYSIS_TABLE const km_dataflow_reports_table km_dataflow_reports = {write_report};
