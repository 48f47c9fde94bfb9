/* The world outside the modules of tests/support/flow_runs.py. It does all that unknown code may:
 * it keeps the pointers that it gets, writes through them, hands them back, and calls back. */
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    KEPT = 8,
    SLOT_BYTES = 16,
    MOST_SLOTS = 1 << 20,
    MOST_NAMES = 1 << 14,
    MOST_CODES = 1 << 20
};
enum { BLOCKS_IN_A_RUN = 200, RUNS = 12 };

typedef int *function(int, int *, int **);

void *make(int code, int size);
void name(int code, void *start, int size);
void visit(int code);
void saw_number(int code, int value);
void saw_pointer(int code, void *pointer);
void start(function *entry);
int *trade(int *cell);
void later(function *callback);
void emit(int value);
int peek(const int *cell);
int hash(int value);

static _Alignas(SLOT_BYTES) char slots[MOST_SLOTS][SLOT_BYTES];
static int makers[MOST_SLOTS], slot_count, name_count, fuel, turn;
static struct {
    uintptr_t start, size;
    int code;
} names[MOST_NAMES];
static int64_t last_seen[MOST_CODES];
static int own[2], *held, *kept[KEPT];
static uint64_t trace;
static jmp_buf exhausted;

void *make(int code, int size) {
    makers[slot_count] = code;
    return memset(slots[slot_count++], 0, (size_t)size);
}

void name(int code, void *start, int size) {
    names[name_count].start = (uintptr_t)start;
    names[name_count].size = (uintptr_t)size;
    names[name_count++].code = code;
}

void emit(int value) {
    trace = (trace ^ (uint32_t)value) * 0x100000001B3U;
}

void visit(int code) {
    emit(code);
    if (--fuel < 0)
        longjmp(exhausted, 1);
}

static void report(const char *kind, int code, int value) {
    int64_t seen = (int64_t)value + (INT64_C(1) << 32);
    if (last_seen[code] != seen)
        printf("%s %d %d\n", kind, code, value);
    last_seen[code] = seen;
}

void saw_number(int code, int value) {
    report("number", code, value);
}

void saw_pointer(int code, void *pointer) {
    uintptr_t at = (uintptr_t)pointer, offset = at - (uintptr_t)slots;
    int object = offset < sizeof slots ? makers[offset / SLOT_BYTES] : 0;
    for (int i = 0; !object && i < name_count; i++)
        if (at - names[i].start < names[i].size)
            object = names[i].code;
    report("pointer", code, object);
}

int *trade(int *cell) {
    emit(*cell);
    kept[turn++ % KEPT] = cell;
    for (int i = 0; i < KEPT; i++)
        *kept[i] = (int)((unsigned)*kept[i] + 1);
    return kept[turn * 3 % KEPT];
}

void later(function *callback) {
    emit(*trade(callback(turn % 4, kept[turn % KEPT], &held)));
    emit(*held);
}

int peek(const int *cell) {
    return *cell ^ own[0];
}

int hash(int value) {
    return value >> 1;
}

void start(function *entry) {
    for (volatile int run = 0; run < RUNS; run++) {
        for (int i = 0; i < KEPT; i++)
            kept[i] = held = &own[i % 2];
        own[0] = run / 2;
        own[1] = turn = run;
        fuel = BLOCKS_IN_A_RUN;
        if (!setjmp(exhausted))
            later(entry);
        printf("trace %llx %d %d\n", (unsigned long long)trace, own[0], own[1]);
    }
}
