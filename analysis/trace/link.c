/* The last steps of decoding, which look at the whole code. */
#include "analysis/trace/code.h"
#include "base/dataflow.h"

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

typedef struct {
    const km_traced_kernel *kernel;
    GArray
        *found; /* km_arc, from an instruction that gathers to a register that is live after it */
} liveness;

static void read_live(const km_bit_sets *arriving, size_t offset, void *data) {
    const liveness *live = data;
    size_t end = arriving->bit_count;
    for (uint32_t i = 0; i < live->kernel->code->len; i++)
        if (gathers(&g_array_index(live->kernel->code, km_instruction, i)))
            for (size_t bit = 0; (bit = km_bits_next(arriving, i, bit, end)) < end; bit++)
                km_add_arc(live->found, i, (uint32_t)(offset + bit));
}

/* Registers that no instruction writes are the same for all work-items, and are left out. */
static km_neighbours *solve_liveness(const km_traced_kernel *kernel) {
    const km_instruction *code = (km_instruction *)kernel->code->data;
    uint32_t count = kernel->code->len;
    g_autofree bool *written = g_new0(bool, kernel->registers->len);
    for (uint32_t i = 0; i < count; i++)
        written[code[i].d] = code[i].d >= KM_FIXED_REGISTERS;
    g_autoptr(GArray) arcs = g_array_new(false, false, sizeof(km_arc)),
                      found = g_array_new(false, false, sizeof(km_arc)),
                      uses = g_array_new(false, false, sizeof(km_bit_range)),
                      writes = g_array_new(false, false, sizeof(km_bit_range));
    for (uint32_t i = 0; i < count; i++) {
        if (falls_through(&code[i]) && i + 1 < count)
            km_add_arc(arcs, i, i + 1);
        if (jumps(&code[i]))
            km_add_arc(arcs, i, code[i].target);
        km_register read[] = {code[i].a, code[i].b, code[i].c};
        for (size_t n = 0; n < G_N_ELEMENTS(read); n++)
            if (written[read[n]])
                km_add_range(uses, i, read[n], read[n] + 1);
        km_add_range(writes, i, code[i].d, code[i].d + 1);
    }
    km_dataflow problem = {km_digraph_of(count, arcs),
                           kernel->registers->len,
                           KM_BACKWARD,
                           KM_MEET_UNION,
                           uses,
                           writes};
    km_dataflow_solve_in_slices(&problem, read_live, &(liveness){kernel, found});
    return km_neighbours_new(km_digraph_of(count, found), KM_FORWARD);
}

void km_trace_find_live(km_traced_kernel *kernel) {
    km_instruction *code = (km_instruction *)kernel->code->data;
    for (uint32_t i = 0; i < kernel->code->len; i++)
        kernel->gathers |= gathers(&code[i]);
    if (!kernel->gathers)
        return;
    g_autofree km_neighbours *live = solve_liveness(kernel);
    for (uint32_t i = 0; i < kernel->code->len; i++) {
        if (!gathers(&code[i]))
            continue;
        uint32_t count = live->first[i + 1] - live->first[i];
        code[i].live = kernel->live->len;
        kernel->most_live = MAX(kernel->most_live, count);
        g_array_append_vals(kernel->live, live->nodes + live->first[i], count);
        g_array_set_size(kernel->live, kernel->live->len + 1);
    }
}
