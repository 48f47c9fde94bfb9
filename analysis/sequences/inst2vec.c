/* inst2vec's statements and contextual flow graph (Ben-Nun, Jakobovits and Hoefler, NeurIPS 2018).
 * The graph's nodes are values and labels, and its edges the statements that lead between them. */
#include "analysis/ir/lexeme.h"
#include "analysis/ir/listing.h"
#include "analysis/ir/queries.h"
#include "analysis/ir/subject.h"
#include "analysis/load.h"
#include "formats/code/sequence.h"

#include <string.h>

/* Structs that each hold the next twice would otherwise double the text at every level. */
enum { LONGEST_INLINED = 4096 };

typedef struct {
    LLVMModuleRef module;
    km_sequence_builder *sequence;
    GHashTable *nodes; /* value -> its number + 1 */
    GString *text;
} builder;

static void append_struct(builder *work, LLVMTypeRef type);

static void append_local(builder *work, km_lexeme local) {
    g_autofree char *name = km_lexeme_name(local);
    LLVMTypeRef type = LLVMGetTypeByName2(LLVMGetModuleContext(work->module), name);
    if (!type)
        g_string_append(work->text, "<%ID>");
    else if (work->text->len > LONGEST_INLINED)
        g_string_append(work->text, "<STRUCT>");
    else
        append_struct(work, type);
}

/* A number stays where it is part of a type or an attribute, or the first input of a phi. */
static bool is_kept(km_lexeme previous, km_lexeme integer) {
    return !integer.spaced || km_lexeme_is(previous, "align") || km_lexeme_is(previous, "[");
}

static bool is_integer_type(km_lexeme word) {
    return word.kind == KM_LEXEME_WORD && word.text[0] == 'i' && g_ascii_isdigit(word.text[1]);
}

static void append_general(builder *work, km_lexeme at) {
    km_lexeme opcode = km_lexeme_next(km_lexeme_next(at)), previous = {0};
    bool element = km_lexeme_is(opcode, "extractelement") || km_lexeme_is(opcode, "insertelement");
    bool indexed =
        element || km_lexeme_is(opcode, "extractvalue") || km_lexeme_is(opcode, "insertvalue");
    for (; at.kind; previous = at, at = km_lexeme_next_plain(at)) {
        if (at.spaced && previous.kind)
            g_string_append_c(work->text, ' ');
        if (at.kind == KM_LEXEME_LOCAL)
            append_local(work, at);
        else if (at.kind == KM_LEXEME_GLOBAL)
            g_string_append(work->text, "<@ID>");
        else if (at.kind == KM_LEXEME_FLOAT)
            g_string_append(work->text, "<FLOAT>");
        else if (at.kind == KM_LEXEME_STRING && *at.text == 'c')
            g_string_append(work->text, "<STRING>");
        else if (at.kind == KM_LEXEME_INTEGER && !indexed && !is_kept(previous, at))
            g_string_append(work->text, "<INT>");
        else if (element && is_integer_type(at) && at.text[at.length] == ' ')
            g_string_append(work->text, "<TYP>");
        else
            g_string_append_len(work->text, at.text, (gssize)at.length);
    }
}

static void append_struct(builder *work, LLVMTypeRef type) {
    char *definition = LLVMPrintTypeToString(type);
    km_lexeme at = km_lexeme_first(definition);
    while (at.kind && !km_lexeme_is(at, "type"))
        at = km_lexeme_next(at);
    append_general(work, km_lexeme_next(at));
    LLVMDisposeMessage(definition);
}

static uint32_t add_statement(builder *work, const char *text) {
    g_string_truncate(work->text, 0);
    append_general(work, km_lexeme_first(text));
    return km_sequence_add(work->sequence, work->text->str);
}

/* Adds the next line that starts in this way, without a brace that ends it. */
static uint32_t add_line(builder *work, const char **at, const char *start) {
    *at = strstr(*at, start) + 1;
    size_t length = strcspn(*at, "\n");
    g_autofree char *line = g_strndup(*at, length - ((*at)[length - 1] == '{'));
    return add_statement(work, line);
}

static uint32_t node_of(builder *work, LLVMValueRef value) {
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(work->nodes, value));
    if (!number) {
        number = g_hash_table_size(work->nodes) + 1;
        g_hash_table_insert(work->nodes, value, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

/* The module's root is NULL. */
static void join(builder *work, LLVMValueRef from, LLVMValueRef to, uint32_t position) {
    uint32_t first = node_of(work, from);
    km_sequence_link(work->sequence, (km_link){first, node_of(work, to), position});
}

static bool is_identifier(LLVMValueRef value) {
    return LLVMIsAInstruction(value) || LLVMIsAArgument(value) || LLVMIsAGlobalVariable(value);
}

/* Operands lead to `target`. So does the block's label, unless one of them is made in the block. */
static void join_inputs(builder *work, LLVMValueRef instruction, LLVMValueRef target,
                        uint32_t position) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
    bool anchored = false;
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, (unsigned)i);
        if (!is_identifier(operand) || operand == target)
            continue;
        anchored |= LLVMIsAInstruction(operand) && LLVMGetInstructionParent(operand) == block;
        join(work, operand, target, position);
    }
    if (!anchored || LLVMIsAPHINode(instruction))
        join(work, LLVMBasicBlockAsValue(block), target, position);
}

/* A call leads into the function's first block, and from its returns, which end at the function's
 * own node, to the result. */
static void join_call(builder *work, LLVMValueRef call, uint32_t position) {
    LLVMValueRef callee = km_direct_callee(call);
    if (!callee || LLVMIsDeclaration(callee)) {
        join_inputs(work, call, call, position);
        return;
    }
    join_inputs(work, call, LLVMBasicBlockAsValue(LLVMGetEntryBasicBlock(callee)), position);
    join(work, callee, call, position);
}

static void join_instruction(builder *work, LLVMValueRef instruction, uint32_t position) {
    unsigned successors =
        LLVMIsATerminatorInst(instruction) ? LLVMGetNumSuccessors(instruction) : 0;
    LLVMValueRef target = instruction;
    if (LLVMIsAStoreInst(instruction) && is_identifier(LLVMGetOperand(instruction, 1)))
        target = LLVMGetOperand(instruction, 1);
    if (LLVMIsAReturnInst(instruction))
        target = km_ir_function_of(instruction);
    for (unsigned i = 0; i < successors; i++)
        join_inputs(work, instruction, LLVMBasicBlockAsValue(LLVMGetSuccessor(instruction, i)),
                    position);
    if (LLVMIsACallInst(instruction))
        join_call(work, instruction, position);
    else if (!successors)
        join_inputs(work, instruction, target, position);
}

static void add_function(builder *work, LLVMValueRef function, GHashTable *listing,
                         const char **text) {
    uint32_t position = add_line(work, text, "\ndefine ");
    LLVMValueRef entry = LLVMBasicBlockAsValue(LLVMGetEntryBasicBlock(function));
    join(work, NULL, entry, position);
    for (LLVMValueRef p = LLVMGetFirstParam(function); p; p = LLVMGetNextParam(p))
        join(work, entry, p, position);
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
        for (LLVMValueRef at = LLVMGetFirstInstruction(b); at; at = LLVMGetNextInstruction(at))
            join_instruction(work, at, add_statement(work, g_hash_table_lookup(listing, at)));
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    LLVMModuleRef module = km_subject_module(subject, KM_IR_OPTIMIZED, error);
    if (!module)
        return false;
    g_autoptr(km_sequence_builder) sequence = km_sequence_builder_new();
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL), listing = km_listing_new(module);
    g_autoptr(GString) statement = g_string_new(NULL);
    builder work = {module, sequence, nodes, statement};
    char *text = LLVMPrintModuleToString(module);
    const char *at = text;
    for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g))
        join(&work, NULL, g, add_line(&work, &at, "\n@"));
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f))
            add_function(&work, f, listing, &at);
    LLVMDisposeMessage(text);
    km_sequence_write(sequence, form->data);
    return true;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_inst2vec = {.extract = extract};
