#include "analysis/loops/walker.h"

enum { DEEPEST_CALL = 12, MOST_ARGUMENTS = 64 };

static km_symbolic unknown_result(km_walker *walker, const km_c_node *call) {
    return km_walk_unknown(walker, call->type, km_walk_depth(walker));
}

/* The elements that `bytes` bytes from a pointer take up, as if a loop went over them. */
static void touch_range(km_walker *walker, const km_c_node *pointer, const km_place *place,
                        const km_poly *bytes, bool writes) {
    const km_poly *size = km_poly_constant(walker->algebra, place->layout->type->size),
                  *rest = NULL;
    const km_poly *count =
        size && size->count ? km_poly_divide(walker->algebra, bytes, size, &rest) : NULL;
    km_walker before = *walker;
    if (count && !rest->count && count != km_poly_constant(walker->algebra, 1)) {
        km_walk_enter(walker, pointer);
        const km_poly *turns =
            km_walk_counter(walker, rest, km_poly_affine(walker->algebra, 1, count, -1));
        place = km_walk_offset(walker, km_walk_loosen(walker, place), turns);
    } else if (!count || rest->count) {
        place = km_walk_anywhere(walker, place);
    }
    km_walk_access(walker, place, pointer, writes)->type = NULL;
    *walker = before;
}

static km_symbolic call_library(km_walker *walker, const km_c_node *call, km_library_kind kind,
                                const km_symbolic *arguments) {
    int depth = KM_INVARIANT;
    for (size_t i = call->count; --i > 0;) { /* a copy reads before it writes */
        const km_place *place = arguments[i].place;
        depth = MAX(depth, place ? km_walk_depth(walker) : arguments[i].depth);
        if (!place)
            continue;
        if (kind == KM_LIBRARY_FREES && !place->base->is_private)
            km_refuse_loop(walker->survey, "it frees memory that may be shared");
        else if (kind == KM_LIBRARY_COPIES)
            touch_range(walker, call->children[i], place,
                        call->count == 4 ? arguments[3].poly : NULL, i == 1);
        else
            km_walk_access(walker,
                           kind == KM_LIBRARY_RETURNS ? place : km_walk_anywhere(walker, place),
                           call->children[i], kind == KM_LIBRARY_RETURNS)
                ->type = NULL;
    }
    km_walk_count(walker,
                  kind == KM_LIBRARY_CHEAP  ? KM_WORK_ARITHMETIC
                  : kind == KM_LIBRARY_ROOT ? KM_WORK_DIVISION
                                            : KM_WORK_CALL,
                  kind != KM_LIBRARY_COPIES);
    if (kind == KM_LIBRARY_ALLOCATES && call->type->element)
        return km_walk_pointer(km_walk_fresh(walker, call->type->element, true));
    return km_walk_unknown(walker, call->type, depth);
}

/* `arguments` is NULL where they are unknown. */
static km_symbolic run_body(km_walker *walker, const km_c_node *call,
                            const km_symbolic *arguments) {
    const km_c_symbol *function = call->symbol;
    km_walker before = *walker;
    km_frame frame = {.caller = walker->frame,
                      .function = function,
                      .site = walker->frame ? walker->frame->site : call,
                      .is_general = !arguments,
                      .depth = walker->frame ? walker->frame->depth + 1 : 0};
    g_autoptr(GArray) values = walker->values = g_array_copy(before.values);
    walker->frame = &frame;
    if (!arguments) {
        /* It stands for any number of calls, as the body of a loop would. */
        km_walk_enter(walker, call);
        km_walk_assume(walker, km_walk_unknown_truth(walker, km_walk_depth(walker)));
        walker->branches++;
    }
    for (size_t i = 0; i < function->member_count; i++) {
        const km_c_symbol *parameter = function->members[i];
        const km_c_type *given = call->children[i + 1]->type;
        bool followed = km_is_plain_scalar(walker->survey->usage, parameter);
        if (arguments && arguments[i + 1].place && !followed)
            arguments[i + 1].place->base->reached_otherwise = true;
        if (followed)
            km_walk_declare(walker, parameter,
                            arguments
                                ? km_walk_convert(walker, arguments[i + 1], given, parameter->type)
                                : km_walk_unknown(walker, parameter->type, km_walk_depth(walker)));
    }
    for (size_t i = 1; i < function->declaration->count; i++)
        km_walk_value(walker, function->declaration->children[i]);
    km_walk_statement(walker, function->value);
    before.steps = walker->steps;
    *walker = before;
    return arguments && frame.returns == 1 && frame.result.is_set ? frame.result
                                                                  : unknown_result(walker, call);
}

km_symbolic km_walk_call(km_walker *walker, const km_c_node *call) {
    const km_c_symbol *function = call->symbol;
    km_survey *survey = walker->survey;
    km_library_kind kind = km_library_kind_of(function);
    if (!function)
        km_refuse_loop(survey, "it calls a function through a pointer");
    else if (kind == KM_LIBRARY_STREAMS && !survey->refusal)
        survey->is_ordered =
            !km_refuse_loop(survey, "it calls %s, whose order matters", function->name);
    else if (!kind && !function->value)
        km_refuse_loop(survey, "it calls %s, whose effects are unknown", function->name);
    else if (call->count > MOST_ARGUMENTS || function == km_c_function_of(survey->loop) ||
             (walker->frame && walker->frame->depth == DEEPEST_CALL) ||
             (!kind && call->count <= function->member_count))
        km_refuse_loop(survey, "its call of %s cannot be followed", function->name);
    if (survey->refusal)
        return unknown_result(walker, call);
    km_symbolic arguments[MOST_ARGUMENTS];
    for (size_t i = 1; i < call->count; i++)
        arguments[i] = km_walk_value(walker, call->children[i]);
    if (kind)
        return call_library(walker, call, kind, arguments);
    const km_frame *same = walker->frame;
    while (same && same->function != function)
        same = same->caller;
    if (same && same->is_general)
        return unknown_result(walker, call);
    return run_body(walker, call, same ? NULL : arguments);
}
