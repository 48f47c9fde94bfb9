#include "tests/support/random_nests.h"

#include <stdbool.h>

enum { NESTS = 8, DEEPEST = 3 };

typedef struct {
    GRand *random;
    GString *text;
    unsigned comments, locals;
    bool is_unsigned, is_flat;
    double tangle; /* the chance that a statement reads what the nest writes */
} generator;

static const char counters[] = "ijk";

static int below(generator *state, int limit) {
    return g_rand_int_range(state->random, 0, limit);
}

static bool chance(generator *state, double probability) {
    return g_rand_double(state->random) < probability;
}

static void put_index(generator *state, int depth, int counter) {
    g_string_append_c(state->text, counters[counter]);
    if (chance(state, 0.04))
        g_string_append_printf(state->text, " + %c", counters[below(state, depth)]);
    else if (chance(state, state->tangle / 2))
        g_string_append_printf(state->text, " + %d", 1 + below(state, 2));
}

static void put_element(generator *state, int depth, bool is_written) {
    int row = below(state, depth),
        column = depth > 1 ? (row + 1 + below(state, depth - 1)) % depth : 0;
    char name = (is_written ? "ab" : "cd")[below(state, 2)];
    bool has_rows = chance(state, 0.85),
         is_macro = has_rows && !state->is_flat && chance(state, 0.1);
    if (is_macro)
        g_string_append_printf(state->text, "AT(%c, ", name);
    else
        g_string_append_printf(state->text, state->is_flat ? "%c[(" : "%c[", name);
    if (has_rows)
        put_index(state, depth, row);
    else
        g_string_append(state->text, "0");
    g_string_append(state->text, is_macro ? ", " : state->is_flat ? ") * w + " : "][");
    put_index(state, depth, column);
    g_string_append(state->text, is_macro ? ")" : "]");
}

static void put_value(generator *state, int depth) {
    put_element(state, depth, chance(state, state->tangle));
    g_string_append(state->text, " * ");
    put_element(state, depth, chance(state, state->tangle / 2));
}

static void end_statement(generator *state) {
    g_string_append(state->text, ";");
    if (chance(state, 0.15))
        g_string_append_printf(state->text,
                               chance(state, 0.5) ? " // note %u." : "\n/* note %u. */",
                               state->comments++);
    g_string_append(state->text, "\n");
}

static void put_statement(generator *state, int depth, const char *scalar) {
    if (chance(state, 0.05))
        g_string_append_printf(state->text, "if (%c %% 3) ", counters[below(state, depth)]);
    size_t start = state->text->len;
    if (scalar)
        g_string_append(state->text, scalar);
    else
        put_element(state, depth, true);
    g_autofree char *target = g_strdup(state->text->str + start);
    g_string_append_printf(state->text, " = %s * 3 + ", chance(state, 0.85) ? target : "1");
    put_value(state, depth);
    end_statement(state);
}

static void put_head(generator *state, int depth) {
    char name = counters[depth], outer = counters[depth ? below(state, depth) : 0];
    static const char *const limits[] = {"n", "m", "n", "LIMIT", "size->turns"};
    g_autofree char *lower = depth && chance(state, 0.2)
                                 ? g_strdup_printf(chance(state, 0.5) ? "%c" : "%c + 1", outer)
                                 : g_strdup(chance(state, 0.8) ? "0" : "1");
    g_autofree char *upper = depth && chance(state, 0.2)
                                 ? g_strdup_printf(chance(state, 0.5) ? "%c" : "%c + 1", outer)
                                 : g_strdup(limits[below(state, chance(state, 0.1) ? 5 : 4)]);
    const char *type = chance(state, 0.5) ? "" : state->is_unsigned ? "size_t " : "int ";
    if (!state->is_unsigned && chance(state, 0.1))
        g_string_append_printf(state->text, "for (%s%c = %s - 1; %c >= %s; %c--)", type, name,
                               upper, name, lower, name);
    else
        g_string_append_printf(state->text, "for (%s%c = %s; %c %s %s; %c%s)", type, name, lower,
                               name, chance(state, 0.9) ? "<" : "<=", upper, name,
                               chance(state, 0.93) ? "++" : " += 2");
}

static void put_loop(generator *state, int depth, int deepest, const char *scalar);

/* An inner loop that accumulates into a scalar: one of its own, a shared one, or one that is
 * carried. */
static void put_sum(generator *state, int depth, int deepest) {
    bool declares = chance(state, 0.5);
    g_autofree char *name = declares ? g_strdup_printf("t%u", state->locals++) : g_strdup("s");
    if (declares || chance(state, 0.85)) {
        g_string_append_printf(state->text, "%s%s = ", declares ? "unsigned " : "", name);
        put_value(state, depth);
        end_statement(state);
    }
    put_loop(state, depth, deepest, name);
    put_element(state, depth, true);
    g_string_append_printf(state->text, " ^= %s", name);
    end_statement(state);
}

static void put_loop(generator *state, int depth, int deepest, const char *scalar) {
    put_head(state, depth++);
    bool is_perfect = depth < deepest && chance(state, 0.4);
    g_string_append(state->text, is_perfect ? "\n" : " {\n");
    if (is_perfect) {
        put_loop(state, depth, deepest, scalar);
        return;
    }
    if (chance(state, 0.35))
        put_statement(state, depth, NULL);
    if (depth == deepest)
        put_statement(state, depth, scalar);
    else if (!scalar && chance(state, 0.25))
        put_sum(state, depth, deepest);
    else
        put_loop(state, depth, deepest, scalar);
    if (depth < deepest && chance(state, 0.2))
        put_loop(state, depth, deepest, NULL);
    else if (depth < deepest && chance(state, 0.3))
        put_statement(state, depth, NULL);
    g_string_append(state->text, "}\n");
}

static void put_nest(generator *state, int number, int deepest) {
    state->is_unsigned = chance(state, 0.15);
    state->is_flat = chance(state, 0.2);
    state->tangle = chance(state, 0.4) ? 0.05 : 0.4;
    const char *shape = state->is_flat ? "*%c = %c_start" : "(*%c)[SIDE] = %c_start";
    g_string_append_printf(
        state->text,
        "static unsigned nest%d(int n, int m, int w, const struct size *size, void *a_start, "
        "void *b_start, void *c_start, void *d_start) {\n%s i = 0, j = 0, k = 0;\nunsigned s = 1",
        number, state->is_unsigned ? "size_t" : "int");
    for (const char *name = "abcd"; *name; name++) {
        GString *declarator = g_string_new(shape);
        g_string_replace(declarator, "%c", (char[]){*name, 0}, 0);
        g_string_append_printf(state->text, ", %s", declarator->str);
        g_string_free(declarator, true);
    }
    g_string_append(state->text, ";\n");
    put_loop(state, 0, deepest, NULL);
    g_string_append_printf(state->text, "return %s;\n}\n", chance(state, 0.9) ? "0" : "s + j");
}

static const char driver[] =
    "};\n"
    "static unsigned memory[4][SIDE][SIDE];\n"
    "static volatile int sizes[][3] = {{0, 3, SIDE}, {4, 0, SIDE}, {1, 2, SIDE}, {13, 9, 5}, {37, "
    "53, SIDE}, {LARGE, 67, SIDE}};\n"
    "static int run(int nest, int size, int overlap) {\n"
    "    unsigned *all = (unsigned *)memory, hash = 1, at = 0;\n"
    "    do all[at] = at * 2654435761u >> 7; while (++at < 4 * SIDE * SIDE);\n"
    "    struct size turns = {sizes[size][1]};\n"
    "    hash = nests[nest](sizes[size][0], sizes[size][1], sizes[size][2], &turns, memory[0],\n"
    "                       memory[overlap != 1], overlap == 2 ? &memory[0][1] : memory[2], "
    "memory[3]);\n"
    "    do hash = hash * 16777619u ^ all[--at]; while (at);\n"
    "    return printf(\"%d %d %d %u\\n\", nest, size, overlap, hash);\n"
    "}\n"
    "int main(void) {\n"
    "    for (int nest = 0; nest < (int)(sizeof nests / sizeof *nests); nest++)\n"
    "        run(nest, 0, 0), run(nest, 1, 0), run(nest, 2, 0), run(nest, 3, 0), run(nest, 4, 0),\n"
    "        run(nest, 5, 0), run(nest, 4, 1), run(nest, 4, 2);\n"
    "}\n";

char *km_random_nests(unsigned seed, unsigned *comments) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    generator state = {
        .random = random,
        .text = g_string_new(
            "#include <stdio.h>\n#define LARGE 101\n#define SIDE 216\n#define LIMIT n\n"
            "#define AT(x, row, column) x[row][column]\nstruct size { long turns; };\n")};
    int deepest = seed % 3 ? DEEPEST : DEEPEST - 1;
    for (int nest = 0; nest < NESTS; nest++)
        put_nest(&state, nest, deepest);
    g_string_append(state.text, "static __typeof__(nest0) *const nests[] = {");
    for (int nest = 0; nest < NESTS; nest++)
        g_string_append_printf(state.text, "nest%d, ", nest);
    *comments = state.comments;
    return g_string_free(g_string_append(state.text, driver), false);
}
