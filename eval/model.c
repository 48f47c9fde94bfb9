#include "eval/model.h"

#include "base/named.h"

/* Each of these is a file in models/ that defines km_NAME_model. */
/* clang-format off */
#define MODELS(X) \
    X(deeptune) \
    X(inst2vec) \
    X(llvm_lstm) \
    X(deepllvm) \
    X(siamese) \
    X(magni) \
    X(cdfg) \
    X(ast) \
    X(programl) \
    X(ir2vec) \
    X(forest) \
    X(mill) \
    X(edits) \
    X(coreset) \
    X(ggnn) \
    /* a new one goes above */
/* clang-format on */
#define DECLARE(name) extern const km_model km_##name##_model;
#define ADDRESS(name) &km_##name##_model,
MODELS(DECLARE)

#define DEFAULT_MODELS &km_static_model, &km_blind_model, &km_grewe_model, &km_boosted_model
const km_model *const km_default_models[] = {DEFAULT_MODELS, NULL};
const km_model *const km_models[] = {DEFAULT_MODELS, MODELS(ADDRESS) NULL};
const km_model *const km_node_models[] = {&km_ggnn_model, NULL};

const km_model *km_model_find(const char *name) {
    return km_named_find(km_models, "model", name, NULL);
}
