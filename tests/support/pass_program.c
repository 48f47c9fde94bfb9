#include "tests/support/pass_program.h"

#include "base/system.h"

static const char source[] =
    "#include <stdio.h>\n"
    "static float table[40][40];\n"
    "static int pick(int x, int y) {\n"
    "    switch (x % 5) { case 0: return y; case 1: case 2: return y * 3; case 4: x = -x; }\n"
    "    return x > y ? x - y : y / (x | 1);\n"
    "}\n"
    "float total(const float *row, int n) {\n"
    "    float sum = 0;\n"
    "    for (int i = 0; i < n; i++) sum += row[i];\n"
    "    return sum;\n"
    "}\n"
    "int main(int argc, char **argv) {\n"
    "    for (int j = 0; j < 40; j++)\n"
    "        for (int i = 0; i < 39 + argc; i++)\n"
    "            table[i][j] = i & 1 ? pick(i, j) / 7.0f : pick(j, i + argc) * 1e4f;\n"
    "    for (int i = 0; i < 40; i += 13) printf(\"%a\\n\", total(table[i], 39 + argc));\n"
    "    return 0;\n"
    "}\n";

int km_pass_program_write(void **state) {
    g_autofree char *folder = g_dir_make_tmp("kernelmill-XXXXXX", NULL);
    *state = g_build_filename(folder, "program.c", NULL);
    return !g_file_set_contents(*state, source, -1, NULL);
}

int km_pass_program_remove(void **state) {
    g_autofree char *path = *state, *folder = g_path_get_dirname(path);
    km_remove_tree(folder);
    return 0;
}
