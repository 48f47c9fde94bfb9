#include "analysis/dataflow/fold.h"

#include <math.h>
#include <string.h>

int64_t km_signed_value(uint64_t bits, km_number_type type) {
    return (int64_t)(bits << (64 - type.width)) >> (64 - type.width);
}

double km_real_value(uint64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

/* A double has over twice a float's digits, so that rounding twice does no harm. */
static bool give_real(double real, km_number_type type, uint64_t *result) {
    real = type.width == 32 ? (float)real : real;
    memcpy(result, &real, sizeof real);
    return !isnan(real);
}

static bool give(uint64_t bits, km_number_type type, uint64_t *result) {
    *result = bits & UINT64_MAX >> (64 - type.width);
    return true;
}

/* Each predicate is the set of outcomes that it accepts. LLVM numbers those of reals that way. */
static bool accepts(const km_flat_value *comparison, bool is_less, bool is_equal) {
    enum { EQUAL = 1, GREATER = 2, LESS = 4 };
    static const int of_integers[] = {EQUAL, LESS | GREATER, GREATER, GREATER | EQUAL,
                                      LESS,  LESS | EQUAL,   GREATER, GREATER | EQUAL,
                                      LESS,  LESS | EQUAL};
    int accepted = comparison->opcode == LLVMICmp ? of_integers[comparison->predicate - LLVMIntEQ]
                                                  : comparison->predicate;
    return accepted & (is_equal ? EQUAL : is_less ? LESS : GREATER);
}

static bool fold_reals(const km_flat_value *instruction, double a, double b, uint64_t *result) {
    km_number_type type = instruction->number;
    switch (instruction->opcode) {
    case LLVMFNeg:
        return give_real(-a, type, result);
    case LLVMFAdd:
        return give_real(a + b, type, result);
    case LLVMFSub:
        return give_real(a - b, type, result);
    case LLVMFMul:
        return give_real(a * b, type, result);
    case LLVMFDiv:
        return give_real(a / b, type, result);
    case LLVMFRem:
        return give_real(fmod(a, b), type, result);
    case LLVMFPExt:
    case LLVMFPTrunc:
        return give_real(a, type, result);
    case LLVMFCmp:
        return give(accepts(instruction, a < b, a == b), type, result);
    case LLVMFPToSI:
        return trunc(a) >= -ldexp(1, type.width - 1) && a < ldexp(1, type.width - 1) &&
               give((uint64_t)(int64_t)a, type, result);
    case LLVMFPToUI:
        return a > -1 && a < ldexp(1, type.width) && give((uint64_t)a, type, result);
    default:
        return false;
    }
}

static bool fold_integers(const km_flat_value *instruction, km_number_type from, uint64_t a,
                          uint64_t b, uint64_t *result) {
    km_number_type type = instruction->number;
    int64_t x = km_signed_value(a, from), y = km_signed_value(b, from);
    bool divides = y && (y != -1 || a != UINT64_C(1) << (from.width - 1)), shifts = b < from.width;
    switch (instruction->opcode) {
    case LLVMAdd:
        return give(a + b, type, result);
    case LLVMSub:
        return give(a - b, type, result);
    case LLVMMul:
        return give(a * b, type, result);
    case LLVMUDiv:
        return b && give(a / b, type, result);
    case LLVMURem:
        return b && give(a % b, type, result);
    case LLVMSDiv:
        return divides && give((uint64_t)(x / y), type, result);
    case LLVMSRem:
        return divides && give((uint64_t)(x % y), type, result);
    case LLVMShl:
        return shifts && give(a << b, type, result);
    case LLVMLShr:
        return shifts && give(a >> b, type, result);
    case LLVMAShr:
        return shifts && give((uint64_t)(x >> b), type, result);
    case LLVMAnd:
        return give(a & b, type, result);
    case LLVMOr:
        return give(a | b, type, result);
    case LLVMXor:
        return give(a ^ b, type, result);
    case LLVMICmp:
        return give(
            accepts(instruction, instruction->predicate >= LLVMIntSGT ? x < y : a < b, a == b),
            type, result);
    case LLVMTrunc:
    case LLVMZExt:
        return give(a, type, result);
    case LLVMSExt:
        return give((uint64_t)x, type, result);
    case LLVMSIToFP:
        return give_real(type.width == 32 ? (float)x : (double)x, type, result);
    case LLVMUIToFP:
        return give_real(type.width == 32 ? (float)a : (double)a, type, result);
    default:
        return false;
    }
}

bool km_fold(const km_flat_value *instruction, km_number_type from, uint64_t a, uint64_t b,
             uint64_t *result) {
    if (!from.width || !instruction->number.width)
        return false;
    return from.is_real ? fold_reals(instruction, km_real_value(a), km_real_value(b), result)
                        : fold_integers(instruction, from, a, b, result);
}
