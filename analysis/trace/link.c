/* The last steps of decoding, which look at the whole code. */
#include "analysis/trace/code.h"

static bool jumps(const km_instruction *instruction) {
    return instruction->operation >= KM_OP_JUMP;
}

static bool gathers(const km_instruction *instruction) {
    return instruction->operation == KM_OP_BARRIER || instruction->operation == KM_OP_GROUP_COPY;
}

static bool falls_through(const km_instruction *instruction) {
    return instruction->operation < KM_OP_RETURN || instruction->operation > KM_OP_JUMP;
}

static void count_uses(const km_instruction *instruction, int *uses, int change) {
    uses[instruction->a] += change;
    uses[instruction->b] += change;
    uses[instruction->c] += change;
}

void km_trace_link(km_traced_kernel *kernel, GArray *labels) {
    km_instruction *code = (km_instruction *)kernel->code->data;
    uint32_t count = kernel->code->len, kept = 0;
    g_autofree int *uses = g_new0(int, kernel->registers->len);
    g_autofree bool *unused = g_new0(bool, count);
    g_autofree uint32_t *places = g_new0(uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        count_uses(&code[i], uses, 1);
    for (uint32_t i = count; i-- > 0;) {
        unused[i] = code[i].operation <= KM_OP_INTEGER && code[i].d >= KM_FIXED_REGISTERS &&
                    !uses[code[i].d];
        if (unused[i])
            count_uses(&code[i], uses, -1);
    }
    for (uint32_t i = 0; i < count; i++) {
        places[i] = kept;
        if (!unused[i])
            code[kept++] = code[i];
    }
    for (uint32_t i = 0; i < kept; i++)
        if (jumps(&code[i]))
            code[i].target = places[g_array_index(labels, uint32_t, code[i].target)];
    g_array_set_size(kernel->code, kept);
}

void km_trace_count_blocks(const km_traced_kernel *kernel, const bool *entered, km_trace *trace) {
    const km_instruction *code = (km_instruction *)kernel->code->data;
    g_autofree bool *targeted = g_new0(bool, kernel->code->len);
    for (uint32_t i = 0; i < kernel->code->len; i++)
        if (jumps(&code[i]))
            targeted[code[i].target] = true;
    bool ran = false;
    for (uint32_t i = 0; i < kernel->code->len; i++) {
        bool continues = i > 0 && code[i - 1].operation < KM_OP_RETURN;
        ran = entered[i] || (ran && continues);
        trace->blocks += targeted[i] || !continues;
        trace->blocks_run += ran && (targeted[i] || !continues);
    }
}

/* Sets of registers, as bits. */
typedef struct {
    size_t words;
    uint64_t *current, *written;
    uint64_t **at_target; /* for each instruction that is jumped to: what is live before it */
} liveness;

static void include(uint64_t *set, km_register member) {
    set[member / 64] |= (uint64_t)1 << member % 64;
}

static bool merge(uint64_t *into, const uint64_t *from, size_t words) {
    uint64_t added = 0;
    for (size_t i = 0; i < words; i++) {
        added |= from[i] & ~into[i];
        into[i] |= from[i];
    }
    return added != 0;
}

static void list_live(km_traced_kernel *kernel, km_instruction *instruction, const liveness *sets) {
    instruction->live = kernel->live->len;
    for (size_t word = 0; word < sets->words; word++)
        for (uint64_t bits = sets->current[word] & sets->written[word]; bits; bits &= bits - 1) {
            km_register member = (km_register)(64 * word) + (km_register)__builtin_ctzll(bits);
            g_array_append_val(kernel->live, member);
        }
    kernel->most_live = MAX(kernel->most_live, kernel->live->len - instruction->live);
    g_array_set_size(kernel->live, kernel->live->len + 1);
}

/* One pass from the end. If it adds nothing, the lists that it made are complete. */
static bool sweep(km_traced_kernel *kernel, const liveness *sets) {
    bool grew = false;
    g_array_set_size(kernel->live, 0);
    for (uint32_t i = kernel->code->len; i-- > 0;) {
        km_instruction *instruction = &g_array_index(kernel->code, km_instruction, i);
        if (!falls_through(instruction))
            memset(sets->current, 0, sets->words * sizeof *sets->current);
        if (jumps(instruction))
            merge(sets->current, sets->at_target[instruction->target], sets->words);
        if (gathers(instruction))
            list_live(kernel, instruction, sets);
        sets->current[instruction->d / 64] &= ~((uint64_t)1 << instruction->d % 64);
        include(sets->current, instruction->a);
        include(sets->current, instruction->b);
        include(sets->current, instruction->c);
        if (sets->at_target[i])
            grew |= merge(sets->at_target[i], sets->current, sets->words);
    }
    return grew;
}

void km_trace_find_live(km_traced_kernel *kernel) {
    const km_instruction *code = (km_instruction *)kernel->code->data;
    uint32_t count = kernel->code->len;
    for (uint32_t i = 0; i < count; i++)
        kernel->gathers |= gathers(&code[i]);
    if (!kernel->gathers)
        return;
    size_t words = kernel->registers->len / 64 + 1;
    g_autofree uint64_t *current = g_new0(uint64_t, words), *written = g_new0(uint64_t, words);
    g_autoptr(GPtrArray) at_target = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(at_target, (int)count);
    for (uint32_t i = 0; i < count; i++) {
        if (code[i].d >= KM_FIXED_REGISTERS)
            include(written, code[i].d);
        if (jumps(&code[i]) && !at_target->pdata[code[i].target])
            at_target->pdata[code[i].target] = g_new0(uint64_t, words);
    }
    liveness sets = {words, current, written, (uint64_t **)at_target->pdata};
    while (sweep(kernel, &sets))
        continue;
}
