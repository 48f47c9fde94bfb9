#include "synth/generate/touches.h"

#include "synth/generate/stages.h"

#include <string.h>

/* $a and $b are two unsigned integers that change places after each touch of theirs, so that the
 * optimizer cannot fold one into the next. $f, $d and $v are a float, a double and a vector, and $e
 * is far smaller than any of them; factors $c and $k take turns above and below 1, so they stay in
 * range. $i is the element's index, $n a number that is new each time, $x a dimension and $p a
 * small prime. Capitals are arrays (see `declare`), and M, N, Y and Z new ones. No work-item shares
 * what it writes, atomics aside. */
static const char *const statements[KM_TOUCH_COUNT] = {
    "$a += $b;",
    "$a -= $b;",
    "$a *= $b;",
    "$a ^= $b + $p;",
    "$a += $b & 0x$p$p;",
    "$a += $b | $p;",
    "$a += $b << 3;",
    "$a += $b >> 3;",
    "$a += (int)$b >> 2;",
    "$a += (int)$b / $p;",
    "$a += (int)$b % $p;",
    "$a += $b / $p;",
    "$a += $b % $p;",
    "$a = $b > $p$p$p ? $a : $b;",
    "$a += (uint)(get_global_size($x) * $b >> 20);",
    "$a += (uint)((long)(int)$b * $p$p >> 20);",
    "$a += get_global_size($x);",
    "$a += get_group_id($x) * get_local_size($x) + get_local_id($x);",
    "$a += $I[$n];",
    "$a += $I[$i + $n];",
    "$a += $I[$i * $p + $n];",
    "$a += $I[$b & 63];",
    "$a += $B[$i + $n];",
    "$a += min($a, $b);",
    "$a += (uint)($F[$n] * 8);",
    "$a += (int)($F[$n] * 8);",
    "$a += as_uint($F[$n] * 2);",
    "{ const uint held[] = {$b, $p}; $a += held[$b & 1]; }",
    "switch ($b) { case 0: $a += $I[$n]; break; case 1: $a++; break; case 5: $a--; }",
    "$a += $M[$i];",
    "$Z = $a;",
    "$W = $a;",
    "if ($b & 4) $W = $a;",
    "if ($b > $p$p$p) $a += $I[$i + $n];",
    "if ($b > $p$p$p && $a > $p) $a += $I[$n];",
    "for (int turn = 0; turn < $p; turn++) $a = $a * 3 + turn;",
    "atomic_add(&$C[$n & 15], $a);",
    "$P[$b & 7] = $a;",
    "$a += $P[$b & 7];",
    "$L[$b & 1] = $a;",
    "$a += $L[$b & 1];",
    "barrier(CLK_LOCAL_MEM_FENCE); $L[0] += $a;",
    "$f += $c;",
    "$f -= $e;",
    "$f *= $c;",
    "$f /= $c;",
    "$f = $f * $c + $e;",
    "$f = fma(-$f, $e, $f);",
    "$f = sqrt($f);",
    "$f = $f > $c ? $f : $c;",
    "$f += $F[$n];",
    "$f += $F[$i + $n];",
    "$f += $T[$n];",
    "$f += 0.25f + 1e-10f * (int)$b;",
    "$f = $f * $k + 0.01;",
    "$f += 1e-10f * $b;",
    "$f += $N[$i];",
    "$f *= $N[$i] + 0.5f;",
    "$f += $N[$i] * $e;",
    "$f -= $N[$i] * 0.001f;",
    "$Y = $f;",
    "$X = $f;",
    "$X = $F[$n] * $f;",
    "if ($F[$i + $n] > 0.5f) $f += $F[$n];",
    "for (int turn = 0; turn < $p; turn++) $f += $F[$i + turn];",
    "$d += $k;",
    "$d += $F[$n];",
    "$d += $D[$n];",
    "$d += $D[$i + $n];",
    "$d -= $e;",
    "$d *= $k;",
    "$d /= $k;",
    "$d = $d * $k + 0.01;",
    "$v *= $c;",
    "$v = $v * $c + 0.01f;",
    "$v += $V[$n];",
    "$v += (float4)($f, $e, 1, 1); $f += $c;",
    "$f += $V[$n].y * $v.z;",
    "$v = sqrt($v);",
    "$v += $v.yzwx; $v *= 0.5f;",
    "$v.y += $v.z; $v /= $c;"};

/* More of one would leave the reals' range, take too many parameters or repeat a call. */
enum { MOST_OF_ONE = 600, MOST_ARRAYS = 6, DIMENSIONS = 3, MOST_GROUP_ITEMS = 256 };

typedef struct {
    km_draft *draft;
    km_value result;
    const char *names[128]; /* by the letter after the dollar; NULL until declared */
    unsigned number, stores[2];
} toucher;

static bool uses(const char *statement, const char *letters) {
    for (const char *at = strchr(statement, '$'); at; at = strchr(at + 1, '$'))
        if (strchr(letters, at[1]))
            return true;
    return false;
}

km_touches km_touches_allowed(const km_draft *draft) {
    km_touches most = {0};
    for (size_t i = 0; i < KM_TOUCH_COUNT; i++) {
        const char *statement = statements[i];
        /* No integer output may come from a real. */
        bool fits = (draft->element.real || !uses(statement, "fdv")) &&
                    (draft->grid.walk == KM_WALK_TOGETHER || !strstr(statement, "barrier"));
        most.counts[i] = !fits                     ? 0
                         : uses(statement, "x")    ? DIMENSIONS
                         : uses(statement, "MNYZ") ? MOST_ARRAYS
                                                   : MOST_OF_ONE;
    }
    return most;
}

static const char *declare_variable(toucher *work, const char *type, const char *words,
                                    const char *value) {
    const char *name = km_name(work->draft, words);
    km_line(work->draft, "%s %s = %s;", type, name, value);
    return name;
}

/* Two slots of its own for each work-item. */
static const char *declare_slots(toucher *work) {
    km_draft *draft = work->draft;
    const char *slots =
        km_local_array(draft, "uint", "slots", km_text_of(draft, "[%d][2]", MOST_GROUP_ITEMS));
    const char *item = "get_local_id(0)";
    for (unsigned d = 1; d < draft->grid.dimensions; d++)
        item = km_text_of(draft, "(%s) * get_local_size(%u) + get_local_id(%u)", item, d, d);
    const char *own = declare_variable(work, "__local uint *", "own_slots",
                                       km_text_of(draft, "%s[%s]", slots, item));
    km_line(draft, "%s[0] = %s[1] = 1;", own, own);
    return own;
}

static const char *declare(toucher *work, char letter) {
    km_draft *draft = work->draft;
    const char *lane = km_lane(draft, work->result), *index = draft->grid.index;
    switch (letter) {
    case 'a':
        return declare_variable(work, "uint", "code tag",
                                draft->element.real ? km_text_of(draft, "%s + 7", index) : lane);
    case 'b':
        return declare_variable(work, "uint", "stamp mark", index);
    case 'f':
        return declare_variable(work, "float", "level", lane);
    case 'd':
        return declare_variable(work, "double", "precise", lane);
    case 'v':
        return declare_variable(work, "float4", "lanes",
                                km_text_of(draft, "(float)%s * (float4)(1, 2, 3, 4)", lane));
    case 'e':
        return declare_variable(work, "const float", "slack",
                                km_text_of(draft, "1e-5f * %s", lane));
    case 'I':
        return km_input_of(draft, "uint", "marks");
    case 'B':
        return km_input_of(draft, "uchar", "flags");
    case 'F':
        return km_input_of(draft, "float", "extras");
    case 'D':
        return km_input_of(draft, "double", "fine_extras");
    case 'V':
        return km_input_of(draft, "float4", "vectors");
    case 'T':
        return km_parameter_of(draft, KM_PART_INPUTS, "__constant float *", "terms");
    case 'C':
        return km_output_of(draft, "uint", "tallies");
    case 'W':
        return km_output_of(draft, "uint", "codes_out");
    case 'X':
        return km_output_of(draft, "float", "levels_out");
    case 'L':
        return declare_slots(work);
    default: {
        const char *name = km_name(draft, "recent");
        km_line(draft, "uint %s[8] = {0};", name);
        return name;
    }
    }
}

static unsigned count_stores(const km_touches *touches, const char *letter) {
    unsigned count = 0;
    for (size_t i = 0; i < KM_TOUCH_COUNT; i++)
        count += uses(statements[i], letter) ? touches->counts[i] : 0;
    return count;
}

static const char *expand(toucher *work, const km_touches *touches, char letter, unsigned turn) {
    km_draft *draft = work->draft;
    switch (letter) {
    case 'i':
        return draft->grid.index;
    case 'n':
        return km_text_of(draft, "%u", work->number);
    case 'x':
        return km_text_of(draft, "%u", turn);
    case 'p':
        return km_word(draft, "3 5 7");
    case 'c':
        return turn % 2 ? "0.8f" : "1.25f";
    case 'k':
        return turn % 2 ? "0.8" : "1.25";
    case 'M':
    case 'N':
        return declare(work, letter == 'M' ? 'I' : 'F');
    case 'Y':
    case 'Z':
        return km_text_of(draft, "%s[%s]", declare(work, letter == 'Y' ? 'X' : 'W'),
                          draft->grid.index);
    default:
        break;
    }
    const char **name = &work->names[(unsigned char)letter];
    if (letter != 'W' && letter != 'X')
        return *name = *name ? *name : declare(work, letter);
    if (!*name)
        *name = declare_variable(
            work, letter == 'W' ? "__global uint *" : "__global float *", "record",
            km_text_of(draft, "%s + %s * %u", declare(work, letter), draft->grid.index,
                       count_stores(touches, (char[]){letter, 0})));
    return km_text_of(draft, "%s[%u]", *name, work->stores[letter == 'X']++);
}

static void write_touch(toucher *work, const km_touches *touches, const char *statement,
                        unsigned turn) {
    km_draft *draft = work->draft;
    g_autoptr(GString) line = g_string_new(NULL);
    if (draft->grid.inside && uses(statement, "WXYZC"))
        g_string_printf(line, "if (%s) ", draft->grid.inside);
    work->number += uses(statement, "n");
    for (const char *at = statement; *at; at++)
        if (*at == '$')
            g_string_append(line, expand(work, touches, *++at, turn));
        else
            g_string_append_c(line, *at);
    km_line(draft, "%s", line->str);
    if (uses(statement, "b") && strstr(statement, "$a ") == statement) {
        const char *changed = work->names['a'];
        work->names['a'] = work->names['b'];
        work->names['b'] = changed;
    }
}

/* What the integers add to a real result; NULL if they are stored instead. */
static const char *ending(toucher *work, const km_touches *touches, const char *code) {
    if (touches->ending == 1)
        return km_text_of(work->draft, "1e-10f * %s", code);
    if (touches->ending == 2)
        return km_text_of(work->draft, "%s[%s & 63]", declare(work, 'F'), code);
    write_touch(work, touches, km_text_of(work->draft, "$Z = %s;", code), 0);
    return NULL;
}

static km_value joined(toucher *work, const km_touches *touches) {
    km_draft *draft = work->draft;
    const char *const *names = work->names;
    const char *code = names['a'] && names['b']
                           ? km_text_of(draft, "(%s + %s)", names['a'], names['b'])
                           : names['a'];
    const char *parts[] = {code && draft->element.real ? ending(work, touches, code) : code,
                           names['f'], names['d'],
                           names['v'] ? km_text_of(draft, "length(%s)", names['v']) : NULL};
    km_value result = work->result;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i])
            result.text =
                km_text_of(draft, "%s + (%s)(%s)", result.text, draft->element.scalar, parts[i]);
    return km_renamed(result, result.text == work->result.text
                                  ? result.text
                                  : declare_variable(work, draft->type, "outcome", result.text));
}

km_value km_write_touches(km_draft *draft, const km_touches *touches, km_value result) {
    km_touches taken = km_touches_allowed(draft);
    unsigned most = 0;
    bool doubles = false;
    for (size_t i = 0; i < KM_TOUCH_COUNT; i++) {
        taken.counts[i] = MIN(taken.counts[i], touches->counts[i]);
        most = MAX(most, taken.counts[i]);
        doubles |= taken.counts[i] && uses(statements[i], "dk");
    }
    if (!most)
        return result;
    if (doubles && !strstr(draft->parts[KM_PART_MACROS]->str, "fp64"))
        g_string_append(draft->parts[KM_PART_MACROS],
                        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    toucher work = {.draft = draft};
    work.result = km_renamed(result, declare_variable(&work, draft->type, "plain", result.text));
    for (unsigned turn = 0; turn < most; turn++)
        for (size_t i = 0; i < KM_TOUCH_COUNT; i++)
            if (turn < taken.counts[i])
                write_touch(&work, &taken, statements[i], turn);
    return joined(&work, touches);
}
