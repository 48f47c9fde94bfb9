/* Chooses the work-groups, and runs their items in turn from barrier to barrier. */
#include "analysis/trace/machine.h"

enum { COPY_OPERANDS = KM_FIXED_REGISTERS - KM_COPY_TO };

typedef struct {
    km_interpreter *machine;
    uint64_t items;
    uint64_t frames;   /* one for each item, or one for all if none ever waits */
    km_frame private;  /* all of the frames */
    km_value *kept;    /* for each frame: its item's live registers */
    uint64_t *efforts; /* for each item */
    /* What the first item to arrive waits at, and with which operands. */
    const km_instruction *stop;
    uint64_t fences;
    km_value copy[COPY_OPERANDS];
} group_runner;

/* Starts a new interval, with a stamp for each item and one for the group's own copies. */
static bool pass_fence(const group_runner *group, km_clock *clock) {
    uint64_t span = (group->items + 1) * KM_STAMP_STEP;
    if (clock->interval + 2 * span > UINT32_MAX)
        return km_raise(group->machine, KM_FAULT_MEMORY_LIMIT,
                        "has too many work-items and barriers to be traced");
    clock->interval += (uint32_t)span;
    return true;
}

static void take_turn(km_interpreter *machine, uint64_t item) {
    machine->local_clock.item = machine->local_clock.interval + (uint32_t)item * KM_STAMP_STEP;
    machine->global_clock.item = machine->global_clock.interval + (uint32_t)item * KM_STAMP_STEP;
}

/* Sets three ids from their number, in which the first runs fastest. */
static void set_ids(km_value *ids, const km_value *sizes, uint64_t number) {
    for (unsigned axis = 0; axis < 3; axis++) {
        uint64_t size = MAX(sizes[axis].bits, 1);
        ids[axis].bits = number < size ? number : number % size;
        number = number < size ? 0 : number / size;
    }
}

static void enter_item(const group_runner *group, uint64_t item) {
    km_interpreter *machine = group->machine;
    km_value *registers = machine->registers;
    set_ids(&registers[KM_LOCAL_ID], &registers[KM_LOCAL_SIZE], item);
    for (unsigned axis = 0; axis < 3; axis++)
        registers[KM_GLOBAL_ID + axis].bits =
            registers[KM_GLOBAL_OFFSET + axis].bits + registers[KM_LOCAL_ID + axis].bits +
            registers[KM_GROUP_ID + axis].bits * registers[KM_LOCAL_SIZE + axis].bits;
    uint64_t start = group->frames > 1 ? item * machine->kernel->private_bytes : 0;
    machine->frame = (km_frame){group->private.data + start, group->private.unset + start,
                                group->private.sources + start / 4};
    machine->effort = 0;
    take_turn(machine, item);
}

static void exchange_registers(const group_runner *group, uint64_t item, const km_instruction *at,
                               bool restore) {
    const km_traced_kernel *kernel = group->machine->kernel;
    km_value *kept = group->kept + item * kernel->most_live, *registers = group->machine->registers;
    for (const km_register *live = &g_array_index(kernel->live, km_register, at->live); *live;
         live++, kept++) {
        if (restore)
            registers[*live] = *kept;
        else
            *kept = km_value_at(&registers[*live]);
    }
}

/* Checks that an item stopped where the first did, and for the same purpose. */
static bool arrive(group_runner *group, const km_instruction *stop, bool first) {
    const km_value *registers = group->machine->registers;
    if (first) {
        group->stop = stop;
        group->fences = registers[stop->a].bits;
        memcpy(group->copy, &registers[KM_COPY_TO], sizeof group->copy);
    }
    bool same = stop == group->stop ||
                (stop->operation == KM_OP_RETURN && group->stop->operation == KM_OP_RETURN);
    if (!same || group->fences != registers[stop->a].bits)
        return km_raise(group->machine, KM_FAULT_DIVERGENCE,
                        "not all work-items of a group reach the same barrier");
    for (unsigned i = 0; stop->operation == KM_OP_GROUP_COPY && i < COPY_OPERANDS; i++)
        if (group->copy[i].bits != registers[KM_COPY_TO + i].bits)
            return km_raise(group->machine, KM_FAULT_DIVERGENCE,
                            "the work-items of a group ask for different asynchronous copies");
    return true;
}

/* Runs each item on from the barrier `from`, or from the start. */
static bool run_items(group_runner *group, const km_instruction *from) {
    km_interpreter *machine = group->machine;
    const km_instruction *start = from ? from + 1 : (km_instruction *)machine->kernel->code->data;
    for (uint64_t turn = 0; turn < group->items; turn++) {
        uint64_t item = machine->options->reversed ? group->items - 1 - turn : turn;
        enter_item(group, item);
        if (from) {
            exchange_registers(group, item, from, true);
            machine->effort = group->efforts[item];
        }
        const km_instruction *stop = km_execute(machine, start);
        if (!stop || !arrive(group, stop, turn == 0))
            return false;
        if (stop->operation == KM_OP_RETURN) {
            machine->trace->items++;
            machine->trace->active_items += machine->effort >= KM_ACTIVE_EFFORT;
        } else {
            exchange_registers(group, item, stop, false);
            group->efforts[item] = machine->effort;
        }
    }
    return true;
}

static bool copy_for_group(const group_runner *group) {
    const km_value *registers = group->machine->registers;
    km_value to = registers[KM_COPY_TO], from = registers[KM_COPY_FROM];
    km_value size = {group->stop->size, registers[KM_COPY_COUNT].sources |
                                            registers[KM_COPY_TO_STRIDE].sources |
                                            registers[KM_COPY_FROM_STRIDE].sources};
    take_turn(group->machine, group->items);
    for (uint64_t i = 0; i < registers[KM_COPY_COUNT].bits; i++) {
        group->machine->trace->steps++;
        if (!km_copy(group->machine, to, from, size))
            return false;
        to = km_pointer_plus(to, size.bits * registers[KM_COPY_TO_STRIDE].bits);
        from = km_pointer_plus(from, size.bits * registers[KM_COPY_FROM_STRIDE].bits);
    }
    /* The items share this work. */
    for (uint64_t item = 0; item < group->items && registers[KM_COPY_COUNT].bits; item++)
        group->efforts[item] += KM_ACTIVE_EFFORT;
    return true;
}

static bool pass_fences(const group_runner *group, uint64_t fences) {
    return (!(fences & KM_LOCAL_FENCE) || pass_fence(group, &group->machine->local_clock)) &&
           (!(fences & KM_GLOBAL_FENCE) || pass_fence(group, &group->machine->global_clock));
}

static bool run_group(group_runner *group, uint64_t number) {
    km_interpreter *machine = group->machine;
    set_ids(&machine->registers[KM_GROUP_ID], &machine->registers[KM_GROUP_COUNT], number);
    if (!pass_fences(group, KM_LOCAL_FENCE | KM_GLOBAL_FENCE))
        return false;
    machine->local_clock.group = machine->local_clock.interval;
    machine->global_clock.foreign = machine->global_clock.interval - 1;
    for (const km_instruction *from = NULL;; from = group->stop) {
        if (!run_items(group, from))
            return false;
        if (group->stop->operation == KM_OP_RETURN)
            break;
        bool copies = group->stop->operation == KM_OP_GROUP_COPY;
        if (!(copies ? copy_for_group(group) : pass_fences(group, group->fences)))
            return false;
    }
    machine->trace->groups++;
    return true;
}

static int by_number(gconstpointer a, gconstpointer b) {
    return (a > b) - (a < b);
}

/* Edges show stray accesses, and neighbours show races. */
GList *km_sample_groups(const km_value *counts, uint64_t total, uint64_t wanted) {
    const uint64_t strides[3] = {1, counts[0].bits, counts[0].bits * counts[1].bits};
    uint64_t telling[14] = {0, total - 1};
    for (unsigned axis = 0; axis < 3; axis++) {
        uint64_t far = (counts[axis].bits - 1) * strides[axis];
        telling[2 + axis] = far;
        telling[5 + axis] = total - 1 - far;
        telling[8 + axis] = strides[axis] % total;
        telling[11 + axis] = total - 1 - strides[axis] % total;
    }
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (uint64_t i = 0; g_hash_table_size(chosen) < wanted; i++) {
        uint64_t number = i < G_N_ELEMENTS(telling) ? telling[i] : (km_mix(i / 2) + i % 2) % total;
        g_hash_table_add(chosen, GSIZE_TO_POINTER(number));
    }
    return g_list_sort(g_hash_table_get_keys(chosen), by_number);
}

/* One thread runs the whole function, and asks for the iterations itself. */
static bool run_loop(group_runner *group) {
    km_interpreter *machine = group->machine;
    if (!pass_fences(group, KM_LOCAL_FENCE | KM_GLOBAL_FENCE))
        return false;
    machine->local_clock.group = machine->local_clock.interval;
    machine->frame = group->private;
    take_turn(machine, 0);
    bool ran = km_execute(machine, (km_instruction *)machine->kernel->code->data) != NULL;
    if (ran)
        machine->trace->serial_steps += machine->trace->steps - machine->loop.last_step;
    g_list_free(machine->loop.sample);
    return ran;
}

static bool run_chosen(group_runner *group) {
    const km_trace_options *options = group->machine->options;
    uint64_t total = km_shape_items(group->machine->launch->global) / group->items;
    if (!options->group_limit || options->group_limit >= total) {
        for (uint64_t i = 0; i < total; i++)
            if (!run_group(group, options->reversed ? total - 1 - i : i))
                return false;
        return true;
    }
    g_autoptr(GList) sample =
        km_sample_groups(&group->machine->registers[KM_GROUP_COUNT], total, options->group_limit);
    if (options->reversed)
        sample = g_list_reverse(sample);
    for (const GList *at = sample; at; at = at->next)
        if (!run_group(group, GPOINTER_TO_SIZE(at->data)))
            return false;
    return true;
}

bool km_run_groups(km_interpreter *machine) {
    const km_traced_kernel *kernel = machine->kernel;
    group_runner group = {machine, .items = km_shape_items(machine->options->work_group)};
    group.frames = kernel->gathers ? group.items : 1;
    /* For each byte of private memory: itself, its flag, and two bytes of its word's sources. */
    uint64_t each =
        4 * kernel->private_bytes + kernel->most_live * sizeof(km_value) + sizeof(uint64_t);
    g_autofree uint8_t *memory = km_claim(machine, group.frames, each);
    if (!memory)
        return false;
    uint64_t bytes = group.frames * kernel->private_bytes;
    group.private = (km_frame){memory, memory + bytes, (km_sources *)(memory + 2 * bytes)};
    group.kept = (km_value *)(memory + 4 * bytes);
    group.efforts = (uint64_t *)(group.kept + group.frames * kernel->most_live);
    return kernel->arrays ? run_loop(&group) : run_chosen(&group);
}
