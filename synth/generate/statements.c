#include "synth/generate/statements.h"

#include <math.h>

/* Costs are in operations; a statement has about STATEMENT_COST. */
enum { STATEMENT_COST = 4, MOST_STATEMENTS = 7, LOOP_WORK = 36, MOST_INDENT = 4, MOST_TURNS = 96 };

static void write_constant(km_draft *draft) {
    km_let(draft, NULL, km_expression(draft, KM_PICK(draft, 1, 2, 2)));
}

km_folding km_fold_begin(km_draft *draft, double turns) {
    /* The extreme of many terms would hardly depend on them. */
    km_fold_kind kind = turns <= 32 && km_chance(draft, 25) ? KM_FOLD_LARGEST + km_below(draft, 2)
                        : km_chance(draft, 20)              ? KM_FOLD_SQUARES
                                                            : KM_FOLD_SUM;
    static const char *const names[] = {"sum total acc", "sum total acc", "largest peak best",
                                        "smallest nearest lowest"};
    bool real = draft->element.real;
    km_value first = km_number(draft, kind != KM_FOLD_SMALLEST ? 0
                                      : real                   ? KM_MOST_VALUE
                                                               : UINT32_MAX);
    if (!real && kind == KM_FOLD_SMALLEST && draft->element.bytes == 8)
        first.text = "ULONG_MAX";
    const char *name = km_name(draft, names[kind]);
    km_line(draft, "%s %s = %s;", draft->type, name, first.text);
    return (km_folding){kind, km_renamed(first, name), turns, draft->scope->len, false};
}

void km_fold_term(km_draft *draft, km_folding *fold, double work) {
    if (work >= STATEMENT_COST)
        km_compute(draft, work);
    if (fold->kind == KM_FOLD_SQUARES && draft->element.real)
        km_keep(draft, km_conclude(draft, fold->mark));
    km_value term = km_conclude(draft, fold->mark);
    const char *total = fold->total.text;
    if (fold->kind == KM_FOLD_LARGEST)
        km_line(draft, "%s = %s;", total, km_larger(draft, fold->total, term).text);
    else if (fold->kind == KM_FOLD_SMALLEST)
        km_line(draft, "%s = %s;", total, km_smaller(draft, fold->total, term).text);
    else if (fold->kind == KM_FOLD_SUM)
        km_line(draft, "%s += %s;", total, term.text);
    else if (draft->element.real)
        km_line(draft, "%s += %s;", total, km_times(draft, term, term).text);
    else
        km_line(draft, "%s = %s * 31u + %s;", total, total,
                km_within(draft, term, KM_RANK_PRODUCT));
    fold->total = km_renamed(term, total);
}

void km_fold_end(km_draft *draft, const km_folding *fold, const char *count) {
    km_value result = fold->total;
    result.error += result.typical * KM_ROUNDING * (4 + sqrt(fold->turns));
    if (draft->element.real && fold->kind <= KM_FOLD_SQUARES) {
        /* A mean lies between the bounds of its terms. */
        result.text = km_text_of(draft, fold->may_be_empty ? "%s / max(%s, 1)" : "%s / %s",
                                 result.text, count);
        result.rank = KM_RANK_PRODUCT;
        if (fold->kind == KM_FOLD_SQUARES)
            result = km_call(draft, "sqrt", result, 1, &result);
    }
    if (fold->may_be_empty && fold->kind == KM_FOLD_SMALLEST)
        result.high = KM_MOST_VALUE;
    else if (fold->may_be_empty)
        result.low = 0;
    km_keep(draft, result);
}

/* An int from 0 to `count` (a power of two) that differs between work-items; NULL if none can be
 * had that is the same on every device. */
static const char *selector(km_draft *draft, unsigned count) {
    const km_value *exact = km_exact_variable(draft);
    if (exact && (draft->in_helper || km_chance(draft, 80))) {
        const char *lane = km_lane(draft, *exact);
        if (draft->element.real)
            return km_text_of(draft, "(int)(%s * %u.0%s)", lane, count, draft->element.suffix);
        return km_text_of(draft, "(int)(%s & %u)", lane, count - 1);
    }
    return draft->in_helper ? NULL
                            : km_text_of(draft, "(int)(%s & %u)", draft->grid.index, count - 1);
}

const char *km_condition_of(km_draft *draft) {
    const km_value *exact = km_exact_variable(draft);
    if (!exact || km_chance(draft, 20))
        return km_text_of(draft, "%s & %u", draft->grid.index, KM_PICK(draft, 1, 2, 8, 32, 64));
    const char *lane = km_lane(draft, *exact);
    if (!draft->element.real)
        return km_text_of(draft, "%s & %u", lane, KM_PICK(draft, 1, 2, 3, 4));
    km_value threshold = km_number(draft, km_between(draft, 0.2, 0.9));
    return km_text_of(draft, "%s %s %s", lane, km_word(draft, "< >"), threshold.text);
}

static km_value write_arm(km_draft *draft, const char *name, double work) {
    unsigned mark = draft->scope->len;
    draft->in_branch = true;
    if (work >= 2 * STATEMENT_COST)
        km_compute(draft, work - STATEMENT_COST);
    draft->in_branch = false;
    km_offer(draft, km_settle(draft, km_expression(draft, 1)));
    km_value value = km_conclude(draft, mark);
    km_line(draft, "%s = %s;", name, value.text);
    return km_renamed(value, name);
}

static void write_branch(km_draft *draft, double work) {
    const char *name = km_name(draft, draft->theme->variables), *test = km_condition_of(draft);
    km_value otherwise = km_operand(draft);
    bool both = km_chance(draft, 60);
    km_line(draft, "%s %s%s%s;", draft->type, name, both ? "" : " = ", both ? "" : otherwise.text);
    if (both)
        km_offer(draft, otherwise);
    km_line(draft, "if (%s) {", test);
    km_value result = write_arm(draft, name, work);
    if (both) {
        km_line(draft, "} else {");
        otherwise = write_arm(draft, name, work * km_between(draft, 0, 0.7));
    }
    km_line(draft, "}");
    km_offer(draft, km_either(result, otherwise));
}

static void write_switch(km_draft *draft) {
    const char *name = km_name(draft, draft->theme->variables), *chosen = selector(draft, 4);
    km_line(draft, "%s %s;", draft->type, name);
    km_line(draft, "switch (%s) {", chosen);
    km_value result = {0};
    for (unsigned i = 0, cases = 2 + km_below(draft, 2); i <= cases; i++) {
        km_line(draft, "%s:", i < cases ? km_text_of(draft, "case %u", i) : "default");
        draft->indent++;
        km_value arm = write_arm(draft, name, 0);
        result = i ? km_either(result, arm) : arm;
        km_line(draft, "break;");
        draft->indent--;
    }
    km_line(draft, "}");
    km_offer(draft, result);
}

/* A branch on a rounded value, whose sides meet at the threshold. */
static void write_knee(km_draft *draft) {
    km_value value = km_settle(draft, km_expression(draft, 1));
    const char *name = km_name(draft, draft->theme->variables);
    km_value knee = km_number(draft, value.typical * km_between(draft, 0.8, 1.1));
    km_value slope = km_number(draft, km_between(draft, 0.2, 0.7));
    km_line(draft, "%s %s = %s;", draft->type, name, value.text);
    km_line(draft, "if (%s > %s)", name, knee.text);
    km_line(draft, "    %s = %s + %s * (%s - %s);", name, knee.text, slope.text, name, knee.text);
    km_offer(draft, km_either(km_renamed(value, name), value));
}

km_helper km_define_helper(km_draft *draft, double work) {
    km_draft outer = *draft;
    g_autoptr(GString) body = draft->parts[KM_PART_BODY] = g_string_new(NULL);
    draft->floor = draft->scope->len;
    draft->indent = 1;
    draft->in_helper = true;
    km_helper helper = {.arity = 1 + km_below(draft, 3), .cost = work};
    const char *name = km_name(draft, draft->theme->helpers), *list = "";
    for (unsigned i = 0; i < helper.arity; i++) {
        const char *parameter = km_name(draft, "a b c u v w");
        list = km_text_of(draft, "%s%s%s %s", list, i ? ", " : "", draft->type, parameter);
        km_offer(draft, (km_value){parameter, KM_RANK_ATOM, true, KM_LEAST_VALUE, KM_MOST_VALUE,
                                   0.7, 0.7 * KM_MOST_ERROR / 10});
    }
    km_compute(draft, work);
    km_value result = km_conclude(draft, draft->floor);
    km_line(draft, "return %s;", result.text);
    g_string_append_printf(draft->parts[KM_PART_HELPERS], "%s%s %s(%s)\n{\n%s}\n\n",
                           km_chance(draft, 50) ? "static " : "", draft->type, name, list,
                           body->str);
    helper.result = km_renamed(result, name);
    draft->parts[KM_PART_BODY] = outer.parts[KM_PART_BODY];
    draft->floor = outer.floor;
    draft->indent = outer.indent;
    draft->in_helper = false;
    return helper;
}

static void write_call(km_draft *draft, double work) {
    unsigned which = km_below(draft, KM_MOST_HELPERS);
    if (which >= draft->helper_count || draft->helpers[which].cost > 2 * work) {
        if (draft->helper_count == KM_MOST_HELPERS) {
            write_constant(draft);
            return;
        }
        which = draft->helper_count++;
        draft->helpers[which] = km_define_helper(draft, work);
    }
    const km_helper *helper = &draft->helpers[which];
    km_value arguments[3], result = helper->result;
    double excess = 1;
    for (unsigned i = 0; i < helper->arity; i++) {
        arguments[i] = km_operand(draft);
        excess = fmax(excess, arguments[i].error / arguments[i].typical / (KM_MOST_ERROR / 10));
    }
    result.error *= excess;
    result = km_call(draft, result.text, result, helper->arity, arguments);
    result.wide = true;
    km_let(draft, NULL, result);
}

/* Each of these steps shrinks the state's relative error, so none is chaotic. */
static km_value advance_real(km_draft *draft, km_value state, km_value drive) {
    km_value result = km_either(state, drive);
    const char *x = state.text, *a = km_within(draft, drive, KM_RANK_ATOM);
    const char *one = km_number(draft, 1).text;
    switch (km_below(draft, draft->function_percent ? 5 : 3)) {
    case 0:
    case 1:
        km_line(draft, "%s += %s * (%s - %s);", x,
                km_number(draft, km_between(draft, 0.05, 0.4)).text, a, x);
        break;
    case 2:
        km_line(draft, "%s = %s / (%s + %s);", x, a, one, x);
        result.low /= 1 + result.high;
        result.typical = sqrt(0.25 + drive.typical) - 0.5;
        break;
    case 3:
        km_line(draft, "%s = sqrt(%s * %s);", x, x, a);
        break;
    default:
        km_line(draft, "%s = %s * (%s + %s / %s);", x, km_number(draft, 0.5).text, x, a, x);
        result.low = fmin(state.low, sqrt(drive.low));
        result.high = fmax(result.high, drive.high / result.low);
        result.typical = sqrt(drive.typical);
    }
    result.error += 20 * KM_ROUNDING * result.typical;
    return result;
}

void km_offer_share(km_draft *draft, const char *counter, const char *turns) {
    const char *scalar = draft->element.scalar;
    km_value phase = {km_text_of(draft, "(%s)%s", scalar, counter), .low = 0, .high = 1,
                      .typical = 0.5, .error = 4 * KM_ROUNDING};
    if (draft->element.real) {
        phase.text = km_text_of(draft, "%s / (%s)%s", phase.text, scalar, turns);
        phase.rank = KM_RANK_PRODUCT;
    }
    km_value base = km_operand(draft);
    km_let(draft, NULL, km_plus(draft, base, phase));
}

static void write_recurrence(km_draft *draft, const char *turns, double work) {
    km_value first = km_operand(draft);
    km_value state = km_renamed(first, km_name(draft, "state estimate level current"));
    km_line(draft, "%s %s = %s;", draft->type, state.text, first.text);
    unsigned mark = draft->scope->len;
    km_offer_share(draft, km_count_to(draft, "it iter pass round_no", turns), turns);
    if (!draft->element.real)
        km_offer(draft, km_either(state, state));
    km_compute(draft, work);
    km_value drive = km_conclude(draft, mark);
    if (draft->element.real)
        state = advance_real(draft, state, drive);
    else
        km_line(draft, "%s = %s * %s + %s;", state.text, state.text,
                km_number(draft, KM_PICK(draft, 33, 1664525, 16777619)).text,
                km_within(draft, drive, KM_RANK_PRODUCT));
    km_line(draft, "}");
    km_keep(draft, km_either(state, state));
}

/* Loops that stop when their data says so. One turn more or less changes a real by a millionth. */
static void write_search(km_draft *draft) {
    km_value a = km_operand(draft), result = a;
    const char *type = draft->type, *x = km_name(draft, "root guess rest"),
               *f = draft->element.suffix;
    const char *k = km_name(draft, "tries turns");
    km_line(draft, "%s %s = %s;", type, x, a.text);
    if (draft->element.real) {
        km_line(draft, "for (int %s = 0; %s < 24 && fabs(%s * %s - %s) > 2e-6%s * %s; %s++)", k, k,
                x, x, a.text, f, a.text, k);
        km_line(draft, "    %s = 0.5%s * (%s + %s / %s);", x, f, x, a.text, x);
        result = km_renamed(km_monotone(draft, "sqrt", sqrt, a), x);
        result.error += 20 * KM_ROUNDING * result.typical;
    } else {
        km_line(draft, "%s %s = 0;", type, k);
        km_line(draft, "while (%s > 1 && %s < %u) {", x, k, KM_PICK(draft, 16, 24, 48));
        if (km_chance(draft, 50))
            km_line(draft, "%s = (%s & 1) ? 3 * %s + 1 : %s / 2;", x, x, x, x);
        else
            km_line(draft, "%s &= %s - 1;", x, x);
        km_line(draft, "%s++;", k);
        km_line(draft, "}");
        result = km_plus(draft, a, km_renamed(a, k));
    }
    km_keep(draft, result);
}

/* Sorts some terms in a private array, without a branch, and takes the middle one. */
static void write_median(km_draft *draft, double work) {
    unsigned count = KM_PICK(draft, 5, 7, 9), mark = draft->scope->len;
    const char *length = km_define(draft, "CANDIDATES", count);
    const char *array = km_name(draft, "ranked sorted");
    km_line(draft, "%s %s[%s];", draft->type, array, length);
    const char *k = km_count_to(draft, "k t s m", length);
    km_offer_share(draft, k, length);
    km_compute(draft, work / count);
    km_value term = km_conclude(draft, mark);
    km_line(draft, "%s[%s] = %s;", array, k, term.text);
    km_line(draft, "}");
    const char *sweep = km_count_to(draft, "sweep", km_text_of(draft, "%s - 1", length));
    k = km_count_to(draft, "pos", km_text_of(draft, "%s - 1 - %s", length, sweep));
    km_value first = km_renamed(term, km_text_of(draft, "%s[%s]", array, k));
    km_value second = km_renamed(term, km_text_of(draft, "%s[%s + 1]", array, k));
    km_line(draft, "const %s lower = %s;", draft->type, km_smaller(draft, first, second).text);
    km_line(draft, "%s = %s;", second.text, km_larger(draft, first, second).text);
    km_line(draft, "%s = lower;", first.text);
    km_line(draft, "}");
    km_line(draft, "}");
    term.text = km_text_of(draft, "%s[%s / 2]", array, length);
    km_let(draft, "median middle", km_either(term, term));
}

void km_iterate(km_draft *draft, double work, bool uneven) {
    double each = fmax(km_between(draft, 1, 4) * STATEMENT_COST, work / MOST_TURNS);
    unsigned count = (unsigned)fmax(work / (each + STATEMENT_COST), 3);
    const char *spread = uneven ? selector(draft, 1U << g_bit_storage(count)) : NULL, *turns;
    km_blank_line(draft);
    if (spread) {
        turns = km_name(draft, "steps terms rounds");
        km_line(draft, "const int %s = %u + %s;", turns, 1 + count / 4, spread);
    } else if (count >= 10 && count <= 24 && !draft->in_helper && km_chance(draft, 50)) {
        turns = km_parameter_of(draft, KM_PART_SCALARS, "const int ", "iterations substeps");
    } else {
        turns = km_define(draft, "STEPS TERMS ROUNDS PASSES", count);
    }
    if (km_chance(draft, 50)) {
        write_recurrence(draft, turns, each);
    } else {
        km_folding fold = km_fold_begin(draft, count);
        km_offer_share(draft, km_count_to(draft, "k t s m", turns), turns);
        km_fold_term(draft, &fold, each);
        km_line(draft, "}");
        km_fold_end(draft, &fold, turns);
    }
    km_blank_line(draft);
}

static void write_statement(km_draft *draft, double work) {
    bool nests = draft->indent < MOST_INDENT, scalar = draft->element.width == 1;
    /* A test inside a branch could contradict the branch's own. */
    bool decides = nests && !draft->in_helper && !draft->in_branch;
    unsigned roll = km_below(draft, 100);
    if (roll < 13 && !draft->in_helper)
        write_call(draft, fmax(work, 2.5 * STATEMENT_COST));
    else if (roll < 26 && decides)
        write_branch(draft, work);
    else if (roll < 38 && work >= LOOP_WORK && work < 4 * LOOP_WORK && draft->indent == 1)
        write_median(draft, work / 2);
    else if (work >= LOOP_WORK && nests)
        km_iterate(draft, work, km_chance(draft, 25));
    else if (roll < 29 && decides)
        write_switch(draft);
    else if (roll < 33 && scalar && draft->element.real)
        write_knee(draft);
    else if (roll >= 96 && scalar && draft->indent == 1 && !draft->in_helper)
        write_search(draft);
    else
        write_constant(draft);
}

void km_compute(km_draft *draft, double work) {
    unsigned most =
        draft->indent > 1 || draft->in_helper ? MOST_STATEMENTS / 2 + 1 : MOST_STATEMENTS;
    unsigned count = (unsigned)CLAMP(work / STATEMENT_COST, 1, most);
    count -= km_below(draft, count / 2 + 1) * (count > 1);
    /* One statement takes what the others leave. */
    unsigned heavy = km_below(draft, count);
    for (unsigned i = 0; i < count; i++)
        write_statement(draft, i == heavy ? work - (count - 1) * STATEMENT_COST : STATEMENT_COST);
}
