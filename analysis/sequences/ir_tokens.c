/* The tokens of optimized IR, with names and numbers made general; after Barchi et al., DAC 2019.
 */
#include "analysis/ir/lexeme.h"
#include "analysis/ir/listing.h"
#include "analysis/ir/subject.h"
#include "analysis/ir/symbol.h"
#include "analysis/load.h"
#include "formats/code/sequence.h"

#include <llvm-c/Core.h>

enum { LARGEST_EXACT = 16 };

/* A library function keeps its name, which says what it does. */
static char *global_token(LLVMModuleRef module, km_lexeme global) {
    g_autofree char *name = km_lexeme_name(global);
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    g_autofree char *plain =
        function && LLVMIsDeclaration(function) ? km_plain_name(function, NULL) : NULL;
    return g_strconcat("@", plain, NULL);
}

static char *integer_token(km_lexeme integer) {
    bool negative = *integer.text == '-';
    guint64 size = g_ascii_strtoull(integer.text + negative, NULL, 10);
    if (size <= LARGEST_EXACT)
        return g_strndup(integer.text, integer.length);
    return g_strdup_printf("%s2^%u", negative ? "-" : "", g_bit_storage(size) - 1);
}

static char *token_of(LLVMModuleRef module, km_lexeme lexeme, bool masked) {
    switch (lexeme.kind) {
    case KM_LEXEME_LOCAL:
        return g_strdup("%");
    case KM_LEXEME_GLOBAL:
        return global_token(module, lexeme);
    case KM_LEXEME_INTEGER:
        return masked ? g_strdup("<int>") : integer_token(lexeme);
    case KM_LEXEME_FLOAT:
        return g_strdup("<float>");
    case KM_LEXEME_STRING:
        return g_strdup("<string>");
    default:
        return g_strndup(lexeme.text, lexeme.length);
    }
}

static void add_instruction(km_sequence_builder *tokens, LLVMModuleRef module, const char *text,
                            bool masked) {
    km_lexeme at = km_lexeme_first(text);
    if (at.kind == KM_LEXEME_LOCAL)
        at = km_lexeme_next(km_lexeme_next(at));
    for (; at.kind; at = km_lexeme_next_plain(at)) {
        if (km_lexeme_is(at, "align")) {
            at = km_lexeme_next(at);
        } else if (at.kind != KM_LEXEME_MARK) {
            g_autofree char *token = token_of(module, at, masked);
            km_sequence_add(tokens, token);
        }
    }
}

static bool tokenize(km_subject *subject, bool masked, km_form *form, GError **error) {
    LLVMModuleRef module = km_subject_module(subject, KM_IR_OPTIMIZED, error);
    if (!module)
        return false;
    g_autoptr(GHashTable) listing = km_listing_new(module);
    g_autoptr(km_sequence_builder) tokens = km_sequence_builder_new();
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        if (!LLVMIsDeclaration(f))
            km_sequence_add(tokens, "define");
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
            for (LLVMValueRef at = LLVMGetFirstInstruction(b); at; at = LLVMGetNextInstruction(at))
                add_instruction(tokens, module, g_hash_table_lookup(listing, at), masked);
    }
    km_sequence_write(tokens, form->data);
    return true;
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    return tokenize(subject, false, form, error);
}

static bool extract_masked(km_subject *subject, km_form *form, GError **error) {
    return tokenize(subject, true, form, error);
}

KM_ANALYSIS_TABLE const km_extractor km_extract_ir_tokens = {.extract = extract};
KM_ANALYSIS_TABLE const km_extractor km_extract_masked_tokens = {.extract = extract_masked};
