/* The rules of loops, branches and calls. */
#include "stablehlo/translator.h"

#include "infer/infer.h"

Instr *translate_misplaced(Translator *t, UNUSED Operation *op)
{
    return FAIL(t, "it belongs directly in a module");
}

/* Whether the values have the types of the operation's results. */
static bool are_like_results(Values values, const Operation *op)
{
    for (int64_t i = 0; i < values.count && values.count == op->result_count; i++)
        if (!shapes_agree(values.at[i]->shape, op->results[i].shape))
            return false;
    return values.count == op->result_count;
}

static bool returns_results(const Region *region, const Operation *op)
{
    return region->last && are_like_results(region->last->operands, op);
}

typedef struct {
    Operation *op;
    bool *is_invariant; /* The body hands it on unchanged, so it is not carried but captured. */
    Scope scopes[2];    /* The condition's and the body's. */
    InstrVec arguments[2];
} Loop;

/* Returns whether it found more values to be invariant. */
static bool translate_loop_region(Translator *t, Loop *loop, bool is_body)
{
    const Operation *op = loop->op;
    const Region *region = op->regions.at[is_body];
    InstrVec arguments = {0}, carried = {0};
    scope_open(t, &loop->scopes[is_body], NULL);
    for (int64_t i = 0; i < op->result_count; i++) {
        Value *argument = region->arguments.at[i];
        argument->instr =
            loop->is_invariant[i] ? op->operands.at[i]->instr : scope_stand_in(t, argument->shape);
        if (!loop->is_invariant[i])
            VEC_PUSH(t->arena, &arguments, argument->instr);
    }
    Instrs results = translate_region(t, op, region);
    bool found = false;
    for (int64_t i = 0; is_body && i < results.count; i++) {
        if (loop->is_invariant[i])
            continue;
        VEC_PUSH(t->arena, &carried, results.at[i]);
        if (!t->is_annotated && t->folding > 0 && results.at[i] == region->arguments.at[i]->instr)
            found = loop->is_invariant[i] = true;
    }
    scope_leave(t, is_body ? instrs_of(carried) : results);
    loop->arguments[is_body] = arguments;
    return found;
}

/* What is plainly invariant is known beforehand. The rest shows once the body is simplified, and
 * then the loop is translated again. */
static void translate_loop_regions(Translator *t, Loop *loop)
{
    const Operation *op = loop->op;
    const Region *body = op->regions.at[1];
    for (int64_t i = 0; i < op->result_count && !t->is_annotated; i++) {
        const Value *next = body->last->operands.at[i];
        loop->is_invariant[i] = next == body->arguments.at[i] || next == op->operands.at[i];
    }
    do
        translate_loop_region(t, loop, false);
    while (translate_loop_region(t, loop, true));
}

/* The state is what is carried, and then what either region captures. */
Instr *translate_while(Translator *t, Operation *op)
{
    if (!are_like_results(op->operands, op) ||
        !are_like_results(op->regions.at[0]->arguments, op) ||
        !are_like_results(op->regions.at[1]->arguments, op) ||
        !returns_results(op->regions.at[1], op))
        return FAIL(t, "its operands, its regions' arguments, what its body returns and its "
                       "results must all have the same types");
    Loop loop = {op, .is_invariant = NEW_ARRAY(t->arena, bool, op->result_count)};
    translate_loop_regions(t, &loop);
    InstrVec captures = {0}, state = {0};
    for (int side = 0; side < 2; side++)
        FOR_EACH(in, loop.scopes[side].captured)
            if (!side || !map_get(&loop.scopes[0].stand_ins, *in))
                VEC_PUSH(t->arena, &captures, *in);
    for (int64_t i = 0; i < op->result_count; i++)
        if (!loop.is_invariant[i])
            VEC_PUSH(t->arena, &state, operand_of(t, op, i));
    FOR_EACH(in, captures)
        VEC_PUSH(t->arena, &state, *in);

    Computation *parts[2];
    for (int side = 0; side < 2; side++)
        parts[side] = scope_close_packed(t, &loop.scopes[side], instrs_of(loop.arguments[side]),
                                         instrs_of(captures), side);
    Instr *in = build_while(&t->b, emit_packed(t, instrs_of(state)), parts[0], parts[1]);
    const Literal *verdict = in ? splat_of(parts[0]->root) : NULL;
    bool never_runs = verdict && !element_int(TYPE_PRED, verdict->data, 0);
    for (int64_t i = 0, position = 0; in && i < op->result_count; i++)
        set_result(t, op, i,
                   loop.is_invariant[i] || never_runs ? op->operands.at[i]->instr
                   : state.count == 1                 ? in
                                      : build_get_tuple_element(&t->b, in, position++));
    return NULL;
}

/* A constant index chooses now, so the branches for other platforms are never looked at. */
static Instr *inline_branch(Translator *t, Operation *op, const Literal *index)
{
    int64_t chosen = element_int(TYPE_S32, index->data, 0);
    if (chosen < 0 || chosen >= op->regions.count)
        chosen = op->regions.count - 1;
    Instrs results = translate_region(t, op, op->regions.at[chosen]);
    for (int64_t i = 0; i < results.count; i++)
        set_result(t, op, i, results.at[i]);
    return NULL;
}

Instr *translate_conditional(Translator *t, Operation *op)
{
    const Value *selector = op->operands.at[0];
    Type type = operation_is(op, "stablehlo.if") ? TYPE_PRED : TYPE_S32;
    if (selector->shape != shape_scalar(t->module->shapes, type))
        return FAIL(t, "its operand must be a tensor<%s>", element_spelling(type));
    FOR_EACH(region, op->regions)
        if ((*region)->arguments.count || !returns_results(*region, op))
            return FAIL(t,
                        "each branch must take no arguments, and return the types of its results");
    if (type == TYPE_S32 && splat_of(selector->instr) && !t->is_annotated)
        return inline_branch(t, op, splat_of(selector->instr));

    VEC(Computation *) branches = {0};
    InstrVec arguments = {0};
    FOR_EACH(region, op->regions) {
        Scope scope;
        scope_open(t, &scope, NULL);
        scope_leave(t, translate_region(t, op, *region));
        Instrs captures = instrs_of(scope.captured);
        VEC_PUSH(t->arena, &branches, scope_close_packed(t, &scope, NO_INSTRS, captures, false));
        VEC_PUSH(t->arena, &arguments, emit_packed(t, captures));
    }
    return build_conditional(&t->b, operand_of(t, op, 0), instrs_of(arguments),
                             (Computations){branches.at, branches.count});
}

Instr *translate_barrier(Translator *t, Operation *op)
{
    if (!op->operands.count && !op->result_count)
        return NULL;
    return build_unary(&t->b, OP_OPT_BARRIER, emit_packed(t, operands_of(t, op)));
}

/* A portable artifact has CHLO's operations, and some of MHLO's, as calls that bear their names. */
const OperationInfo *wrapped_operation(Translator *t, const Operation *op)
{
    const Term *name = operation_get(op, op->info->opcode == OP_CALL ? "name" : "call_target_name");
    const char *problem;
    if (!name || !(str_starts_with(name->text, "chlo.") || str_starts_with(name->text, "mhlo.")))
        return NULL;
    const OperationInfo *info = operation_named(t->tree, name->text, &problem);
    bool is_simple = info && (info->rule == translate_formula || info->opcode == OP_TOPK);
    return is_simple || (info && info->opcode == OP_TAN) ? info : NULL;
}

Instr *translate_composite(Translator *t, Operation *op)
{
    const Entry *attributes = FIELD_OF(op, "composite_attributes"), *name = FIELD_OF(op, "name");
    Entries items = entry_term(t, attributes, TERM_DICTIONARY)->items;
    const OperationInfo *wrapped = wrapped_operation(t, op);
    if (wrapped)
        return translate_as(t, op, wrapped, items);
    if (op->regions.count)
        return FAIL(t, "HLO cannot hold a composite's regions; replace it by its decomposition");
    Str text = entry_term(t, name, TERM_STRING)->text;
    const char *dot = memchr(text.at, '.', text.count);
    if (!dot || dot == text.at || text.at[text.count - 1] == '.' ||
        memmem(text.at, text.count, "..", 2))
        return entry_fail(t, name, "must have a namespace, as in \"my.name\"");
    Instr *call =
        emit_declared(t, op, operands_of(t, op), ATTRS(WITH(IS_COMPOSITE, .number = true)));
    long long version = entry_int(t, FIELD_OF(op, "version"), 0);
    frontend_set(t, call, "composite.attributes",
                 attributes ? entry_text(t, attributes) : STR("{}"));
    frontend_set(t, call, "composite.name", text);
    frontend_set(t, call, "composite.version", str_of(arena_printf(t->arena, "%lld", version)));
    return call;
}

static const Shape *with_layout(Translator *t, const Shape *shape, const Entry *entry)
{
    Ints order = entry_ints(t, entry);
    if (shape_is_tuple(shape) || !ints_is_permutation(order, shape->rank))
        entry_fail(t, entry, "must name each dimension of %s once", TYPE_TEXT(t, shape));
    return failed(t) || !shape_is_array(shape)
               ? shape
               : shape_with_layout(shape, (Layout){.minor_to_major = order});
}

/* The tuple of `shapes`, each with the layout that a list of them gives it. */
static const Shape *with_layouts(Translator *t, ShapeList shapes, const Entry *entry)
{
    Entries layouts = entry_term(t, entry, TERM_LIST)->items;
    const Shape **laid = COPY_ARRAY(t->arena, shapes.at, shapes.count);
    if (layouts.count != shapes.count)
        entry_fail(t, entry, "must have a layout for each of %lld values", (long long)shapes.count);
    for (int64_t i = 0; i < shapes.count && !failed(t); i++)
        laid[i] = with_layout(t, laid[i], &(Entry){entry->key, layouts.at[i].value, entry->span});
    return shape_tuple(t->module->shapes, (ShapeList){laid, shapes.count});
}

static bool is_given(const Entry *entry)
{
    return entry && (entry->value->items.count || entry->value->text.count ||
                     entry->value->kind == TERM_DICTIONARY);
}

static void set_layouts(Translator *t, const Operation *op, Instr *call)
{
    const Entry *operands = FIELD_OF(op, "operand_layouts"),
                *results = FIELD_OF(op, "result_layouts");
    if (!is_given(operands) && !is_given(results))
        return;
    if (!operands || !results) {
        FAIL(t, "it needs layouts for both its operands and its results, or for neither");
        return;
    }
    const Shape **shapes = NEW_ARRAY(t->arena, const Shape *, call->operand_count);
    for (int i = 0; i < call->operand_count; i++)
        shapes[i] = call->operands[i]->shape->plain;
    attr_set(
        call, ATTR_LAYOUT_CONSTRAINTS,
        (AttrValue){.shape = with_layouts(t, (ShapeList){shapes, call->operand_count}, operands)});
    call->shape = shape_is_tuple(call->shape)
                      ? with_layouts(t, call->shape->elements, results)
                      : with_layouts(t, SHAPES(call->shape), results)->elements.at[0];
}

/* The exact result, by sorting. */
static Instr *approximate_top_k(Translator *t, Operation *op, Entries config)
{
    Entries callees = entry_term(t, FIELD_OF(op, "called_computations"), TERM_LIST)->items;
    int64_t axis = entry_int(t, entries_find(config, "reduction_dim"), -1);
    if (callees.count != 1 || op->operands.count != 2 * op->result_count || op->result_count < 2)
        return FAIL(
            t, "ApproxTopK takes a comparator, and an input and an initial value for each result");
    Instr *sorted = build(&t->b, OP_SORT, NULL, (Instrs){operands_of(t, op).at, op->result_count},
                          ATTRS(WITH(DIMENSIONS, .ints = INTS(axis)),
                                WITH(TO_APPLY, .computation = function_named(t, callees.at))));
    InstrVec tops = {0};
    for (int64_t i = 0; sorted && i < op->result_count; i++) {
        const Shape *shape = op->results[i].shape;
        VEC_PUSH(t->arena, &tops,
                 build_slice_axis(&t->b, build_get_tuple_element(&t->b, sorted, i), axis, 0,
                                  axis < shape->rank ? shape->dims.at[axis] : 0));
    }
    return build_tuple(&t->b, instrs_of(tops));
}

static Instr *ragged_all_to_all(Translator *t, Operation *op, Entries config)
{
    const Entry *groups = entries_find(config, "replica_groups");
    return emit(
        t, OP_RAGGED_ALL_TO_ALL, declared_shape(t, op), operands_of(t, op),
        ATTRS(WITH(CHANNEL_ID, .number = entry_int(t, entries_find(config, "channel_id"), -1)),
              WITH(REPLICA_GROUPS,
                   .groups = groups ? entry_value(t, groups, ATTR_REPLICA_GROUPS).groups : NULL)));
}

/* Before StableHLO had typed configs, JAX put them in mhlo.backend_config, and it still does. */
Instr *translate_custom_call(Translator *t, Operation *op)
{
    const OperationInfo *wrapped = wrapped_operation(t, op);
    if (wrapped)
        return translate_as(t, op, wrapped,
                            entry_term(t, FIELD_OF(op, "mhlo.attributes"), TERM_DICTIONARY)->items);
    const Entry *config = FIELD_OF(op, "backend_config"),
                *typed = FIELD_OF(op, "mhlo.backend_config");
    bool is_retyped = typed && !is_given(config);
    config = is_retyped ? typed : config;
    Str target = operation_get(op, "call_target_name")->text;
    if (str_is(target, "ApproxTopK") || str_is(target, "ragged_all_to_all"))
        return (target.at[0] == 'A' ? approximate_top_k : ragged_all_to_all)(
            t, op, entry_term(t, config, TERM_DICTIONARY)->items);

    Instr *call = emit_declared(t, op, operands_of(t, op),
                                ATTRS(WITH(BACKEND_CONFIG, .text = entry_text(t, config))));
    if (!call || call->op != OP_CUSTOM_CALL)
        return call;
    if (is_retyped)
        attr_set_int(call, ATTR_API_VERSION, API_TYPED_FFI);
    if (is_given(config) && !is_retyped &&
        (config->value->kind == TERM_DICTIONARY) !=
            (attr_int(call, ATTR_API_VERSION) == API_TYPED_FFI))
        return entry_fail(t, config, "must be a dictionary if api_version is 4, and else a string");
    set_layouts(t, op, call);
    return call;
}
