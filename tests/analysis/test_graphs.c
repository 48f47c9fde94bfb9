#include "api/represent.h"
#include "formats/code/graph.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static km_graph *graph_of(const char *name, km_code code) {
    g_autoptr(km_batch) rows = km_batch_new();
    g_autoptr(GError) error = NULL;
    km_id build = {{1}};
    if (!km_represent_code(&code, name, build, rows, &error))
        fail_msg("%s", error->message);
    km_graph *graph = km_graph_unpack(km_represented(rows, name, build)->data, NULL);
    assert_non_null(graph);
    return graph;
}

static km_graph *graph_of_ir(const char *name, const char *ir) {
    return graph_of(name, (km_code){.source = "", .ir = {ir, strlen(ir)}});
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* An instruction's result or opcode; for other nodes their detail, or else their text. */
static char *name_of(const km_graph *graph, int32_t index) {
    const km_vertex *node = km_graph_node(graph, (size_t)index);
    const char *text = km_graph_text(graph, node->text),
               *detail = km_graph_text(graph, node->detail);
    if (node->kind == KM_VERTEX_INSTRUCTION)
        return *detail == '%' ? g_strndup(detail, strcspn(detail, " ")) : g_strdup(text);
    if (node->kind == KM_VERTEX_SYNTAX && *detail)
        return g_strdup_printf("%s %s", text, detail);
    return g_strdup(*detail ? detail : text);
}

/* `expected` has "SOURCE > TARGET", with ":POSITION" unless that is 0, and " | " between, in any
 * order.
 */
static void expect_edges(const km_graph *graph, km_flow flow, const char *expected) {
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < graph->edges->len; i++) {
        const km_edge *edge = km_graph_edge(graph, i);
        g_autofree char *from = name_of(graph, edge->source), *to = name_of(graph, edge->target);
        if (edge->flow == (int32_t)flow)
            g_ptr_array_add(found, edge->position
                                       ? g_strdup_printf("%s > %s:%d", from, to, edge->position)
                                       : g_strdup_printf("%s > %s", from, to));
    }
    g_ptr_array_sort(found, by_text);
    g_ptr_array_add(found, NULL);
    g_auto(GStrv) wanted = g_strsplit(expected, " | ", -1);
    qsort(wanted, g_strv_length(wanted), sizeof *wanted, by_text);
    g_autofree char *left = g_strjoinv("\n", (char **)found->pdata);
    g_autofree char *right = g_strjoinv("\n", wanted);
    assert_string_equal(left, right);
}

static size_t count_nodes(const km_graph *graph, km_vertex_kind kind, const char *text) {
    size_t count = 0;
    for (size_t i = 0; i < graph->nodes->len; i++) {
        const km_vertex *node = km_graph_node(graph, i);
        count += node->kind == (int32_t)kind &&
                 (!text || strcmp(km_graph_text(graph, node->text), text) == 0);
    }
    return count;
}

static const char branching[] = "declare i32 @far(i32) memory(none)\n"
                                "define i32 @f(i32 %x, i32, i32 %idle) {\n"
                                "  %a = add i32 %x, %x\n"
                                "  %b = mul i32 %a, %a\n"
                                "  switch i32 %0, label %out [ i32 1, label %more\n"
                                "                              i32 2, label %out ]\n"
                                "more:\n"
                                "  %c = call i32 @far(i32 1)\n"
                                "  unreachable\n"
                                "lost:\n"
                                "  br label %out\n"
                                "out:\n"
                                "  ret i32 %b\n"
                                "}\n";

/* These are the edges that ProGraML's llvm2graph gives. */
static void test_programl_has_the_authors_edges(G_GNUC_UNUSED void **state) {
    g_autoptr(km_graph) graph = graph_of_ir("programl", branching);
    expect_edges(graph, KM_FLOW_CONTROL,
                 "%a > %b | %b > switch | switch > ret | switch > %c:1 | switch > ret:2 | "
                 "%c > unreachable");
    expect_edges(graph, KM_FLOW_DATA,
                 "i32 %x > %a | i32 %x > %a:1 | %a > i32 %a | %a > i32 %a | i32 %a > %b | "
                 "i32 %a > %b:1 | i32 %0 > switch | i32 1 > switch:2 | i32 2 > switch:4 | "
                 "i32 1 > %c | %b > i32 %b | i32 %b > ret");
    expect_edges(graph, KM_FLOW_CALL,
                 "[external] > ; undefined function | ; undefined function > [external] | "
                 "[external] > %a | ret > [external] | unreachable > [external] | "
                 "%c > ; undefined function | ; undefined function > %c");
    assert_int_equal(count_nodes(graph, KM_VERTEX_INSTRUCTION, NULL), 9);
    assert_int_equal(count_nodes(graph, KM_VERTEX_VARIABLE, "i32"), 5);
    assert_int_equal(count_nodes(graph, KM_VERTEX_CONSTANT, "i32"), 2);
}

static void test_programl_reads_masks_structures_and_debug_records(G_GNUC_UNUSED void **state) {
    g_autoptr(km_graph) graph = graph_of_ir(
        "programl",
        "%pair = type { i32, i32 }\n"
        "define void @f(<2 x float> %v, %pair %p) !dbg !3 {\n"
        "  %s = shufflevector <2 x float> %v, <2 x float> undef, <2 x i32> <i32 1, i32 undef>\n"
        "    #dbg_value(i32 0, !4, !DIExpression(), !5)\n"
        "  %e = extractvalue %pair %p, 0\n"
        "  ret void\n"
        "}\n"
        "!llvm.module.flags = !{!0}\n"
        "!llvm.dbg.cu = !{!1}\n"
        "!0 = !{i32 2, !\"Debug Info Version\", i32 3}\n"
        "!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2)\n"
        "!2 = !DIFile(filename: \"f.c\", directory: \"\")\n"
        "!3 = distinct !DISubprogram(name: \"f\", unit: !1, spFlags: DISPFlagDefinition)\n"
        "!4 = !DILocalVariable(name: \"i\", scope: !3)\n"
        "!5 = !DILocation(line: 1, scope: !3)\n");
    expect_edges(graph, KM_FLOW_CONTROL, "%s > %e | %e > ret");
    expect_edges(graph, KM_FLOW_DATA,
                 "<2 x float> %v > %s | <2 x float> undef > %s:1 | "
                 "<2 x i32> <i32 1, i32 undef> > %s:2 | %pair %p > %e");
    assert_int_equal(count_nodes(graph, KM_VERTEX_VARIABLE, "struct"), 1);
}

static void test_cdfg_has_no_repeated_edges(G_GNUC_UNUSED void **state) {
    g_autoptr(km_graph) graph = graph_of_ir("cdfg", branching);
    expect_edges(graph, KM_FLOW_CONTROL,
                 "%a > %b | %b > switch | switch > ret | switch > %c:1 | %c > unreachable");
    expect_edges(graph, KM_FLOW_DATA, "%a > %b | %b > ret");
    expect_edges(graph, KM_FLOW_CALL, "%c > far");
    expect_edges(graph, KM_FLOW_MEMORY, "");
}

static void test_cdfg_knows_what_calls_touch(G_GNUC_UNUSED void **state) {
    g_autoptr(km_graph) graph = graph_of_ir("cdfg", "declare i32 @pure() memory(none)\n"
                                                    "declare i32 @reads(ptr) memory(read)\n"
                                                    "declare i32 @any(ptr)\n"
                                                    "define void @f(ptr %far) {\n"
                                                    "  %near = alloca [4 x i32]\n"
                                                    "  %in = getelementptr i32, ptr %near, i32 1\n"
                                                    "  %a = atomicrmw add ptr %far, i32 1 seq_cst\n"
                                                    "  %b = call i32 @pure()\n"
                                                    "  %c = call i32 @reads(ptr %far)\n"
                                                    "  %d = load i32, ptr %near\n"
                                                    "  %e = call i32 @any(ptr %in)\n"
                                                    "  %f = load i32, ptr %near\n"
                                                    "  %g = load i32, ptr %far\n"
                                                    "  ret void\n"
                                                    "}\n");
    expect_edges(graph, KM_FLOW_MEMORY, "%a > %c | %a > %e | %e > %f | %e > %g");
}

enum { BLOCKS = 7, PLACES = 2, FUNCTIONS = 60, NONE = -1 };

/* A block has one access and a branch, so that its nodes are 2 * block + 3 and the next. */
typedef struct {
    int place[BLOCKS], next[BLOCKS][2];
    bool writes[BLOCKS];
} maze;

static maze draw_maze(GRand *random, int number, GString *ir) {
    maze drawn;
    g_string_append_printf(ir,
                           "define void @f%d(i1 %%c) {\n%%p0 = alloca i32\n%%p1 = alloca i32\n"
                           "br label %%b0\n",
                           number);
    for (int b = 0; b < BLOCKS; b++) {
        drawn.place[b] = g_rand_int_range(random, 0, PLACES);
        drawn.writes[b] = g_rand_boolean(random);
        drawn.next[b][0] = (b + 1) % BLOCKS;
        drawn.next[b][1] =
            g_rand_boolean(random) ? drawn.next[b][0] : g_rand_int_range(random, 0, BLOCKS);
        g_string_append_printf(ir, "b%d:\n%s, ptr %%p%d\nbr i1 %%c, label %%b%d, label %%b%d\n", b,
                               drawn.writes[b] ? "store i32 0" : "load i32", drawn.place[b],
                               drawn.next[b][0], drawn.next[b][1]);
    }
    g_string_append(ir, "}\n");
    return drawn;
}

/* Follows every path. Bit w + 1 of seen[b] says that block b can be entered after the write of w.
 */
static void walk(const maze *drawn, int place, int block, int last, unsigned *seen) {
    if (seen[block] >> (last + 1) & 1)
        return;
    seen[block] |= 1U << (last + 1);
    if (drawn->writes[block] && drawn->place[block] == place)
        last = block;
    for (int i = 0; i < 2; i++)
        walk(drawn, place, drawn->next[block][i], last, seen);
}

static int only_last_write(const maze *drawn, int block) {
    unsigned seen[BLOCKS] = {0};
    walk(drawn, drawn->place[block], 0, NONE, seen);
    return __builtin_popcount(seen[block]) == 1 ? __builtin_ctz(seen[block]) - 1 : NONE;
}

static void test_memory_edges_agree_with_every_path(G_GNUC_UNUSED void **state) {
    enum { FIRST = 3, NODES = FIRST + 2 * BLOCKS };
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    g_autoptr(GString) ir = g_string_new(NULL);
    maze mazes[FUNCTIONS];
    size_t expected = 0, found = 0;
    for (int f = 0; f < FUNCTIONS; f++) {
        mazes[f] = draw_maze(random, f, ir);
        for (int b = 0; b < BLOCKS; b++)
            expected += only_last_write(&mazes[f], b) != NONE;
    }
    g_autoptr(km_graph) graph = graph_of_ir("cdfg", ir->str);
    assert_int_equal(graph->nodes->len, FUNCTIONS * NODES);
    for (size_t i = 0; i < graph->edges->len; i++) {
        km_edge edge = *km_graph_edge(graph, i);
        if (edge.flow != KM_FLOW_MEMORY)
            continue;
        int f = edge.target / NODES,
            write = only_last_write(&mazes[f], (edge.target % NODES - FIRST) / 2);
        assert_int_equal(edge.source, f * NODES + FIRST + 2 * write);
        found++;
    }
    assert_true(expected > FUNCTIONS);
    assert_int_equal(found, expected);
}

static const char kernels[] = "constant float scale = 2.0f;\n"
                              "float twice(float x) { return x * scale; }\n"
                              "kernel void other(global int *b) { b[0] /= 3; }\n"
                              "kernel void k(global float *a) {\n"
                              "    int i = get_global_id(0);\n"
                              "    a[i] += twice(-i);\n"
                              "}\n";

static void test_cdfg_follows_calls_from_the_kernel(G_GNUC_UNUSED void **state) {
    g_autoptr(km_graph) graph = graph_of("cdfg", (km_code){.source = kernels, .entry = "k"});
    expect_edges(graph, KM_FLOW_CALL,
                 "%call > _Z13get_global_idj | %call2 > twice | twice > %x.addr");
    assert_int_equal(count_nodes(graph, KM_VERTEX_INSTRUCTION, "sdiv"), 0);
    assert_int_equal(count_nodes(graph, KM_VERTEX_INSTRUCTION, "call"), 2);
}

static void test_ast_splices_out_casts_and_names(G_GNUC_UNUSED void **state) {
    g_autoptr(km_graph) graph = graph_of("ast", (km_code){.source = kernels, .entry = "k"});
    expect_edges(
        graph, KM_FLOW_CHILD,
        "FunctionDecl void k > ParmDecl pointer a | FunctionDecl void k > CompoundStmt:1 | "
        "CompoundStmt > VarDecl int i | VarDecl int i > CallExpr get_global_id | "
        "CompoundStmt > CompoundAssignOperator +=:1 | "
        "CompoundAssignOperator += > ArraySubscriptExpr | "
        "CompoundAssignOperator += > CallExpr twice:1 | CallExpr twice > UnaryOperator - | "
        "FunctionDecl float twice > ParmDecl float x | "
        "FunctionDecl float twice > CompoundStmt:1 | CompoundStmt > ReturnStmt | "
        "ReturnStmt > BinaryOperator *");
    expect_edges(
        graph, KM_FLOW_DATA,
        "IntegerLiteral > CallExpr get_global_id | ParmDecl pointer a > ArraySubscriptExpr | "
        "VarDecl int i > ArraySubscriptExpr:1 | VarDecl int i > UnaryOperator - | "
        "ParmDecl float x > BinaryOperator * | VarDecl float scale > BinaryOperator *:1");
    expect_edges(graph, KM_FLOW_CALL, "CallExpr twice > FunctionDecl float twice");
}

static void test_ast_keeps_what_is_around_and_in_errors(G_GNUC_UNUSED void **state) {
    g_autoptr(GString) source = g_string_new("kernel void k(global float *a, unknown u) {\n");
    for (int i = 0; i < 300; i++)
        g_string_append(source, "a[0] = absent(a[1] * 2.0f) + k(a[2] / 3.0f);\n");
    g_string_append(source, "for (;;) a[3]++;\n}\n");
    g_autoptr(km_graph) graph = graph_of("ast", (km_code){.source = source->str, .entry = "k"});
    assert_int_equal(count_nodes(graph, KM_VERTEX_SYNTAX, "BinaryOperator *"), 300);
    assert_int_equal(count_nodes(graph, KM_VERTEX_SYNTAX, "BinaryOperator /"), 300);
    assert_int_equal(count_nodes(graph, KM_VERTEX_SYNTAX, "ForStmt"), 1);
}

static void test_ast_needs_source_and_the_kernel(G_GNUC_UNUSED void **state) {
    const km_code codes[] = {{.source = "", .ir = {branching, sizeof branching - 1}},
                             {.source = kernels, .entry = "absent"}};
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        g_autoptr(km_batch) rows = km_batch_new();
        g_autoptr(GError) error = NULL;
        assert_false(km_represent_code(&codes[i], "ast", (km_id){{1}}, rows, &error));
        assert_non_null(strstr(error->message, i ? "no function absent" : "no source"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_programl_has_the_authors_edges),
        cmocka_unit_test(test_programl_reads_masks_structures_and_debug_records),
        cmocka_unit_test(test_cdfg_has_no_repeated_edges),
        cmocka_unit_test(test_cdfg_knows_what_calls_touch),
        cmocka_unit_test(test_memory_edges_agree_with_every_path),
        cmocka_unit_test(test_cdfg_follows_calls_from_the_kernel),
        cmocka_unit_test(test_ast_splices_out_casts_and_names),
        cmocka_unit_test(test_ast_keeps_what_is_around_and_in_errors),
        cmocka_unit_test(test_ast_needs_source_and_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
