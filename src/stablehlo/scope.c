/* Regions as computations. A region may use the values around it, and a computation may not. So a
 * constant is made again inside, and any other value gets a stand-in, which becomes part of the
 * parameter once it is known which of them are still used. */
#include "stablehlo/translator.h"

static void enter(Translator *t, Scope *scope)
{
    t->scope = scope;
    t->b.computation = t->origin.parent = scope ? scope->computation : t->b.computation;
}

void scope_open(Translator *t, Scope *scope, const char *name)
{
    name = name ? name : arena_printf(t->arena, "region_%d", t->regions++);
    *scope = (Scope){t->scope, computation_new(t->module, name), .constants.arena = t->arena,
                     .stand_ins.arena = t->arena};
    scope->computation->span = t->origin.span;
    enter(t, scope);
}

static Instr *new_stand_in(Scope *scope, const Shape *shape)
{
    return instr_new(scope->computation, NULL, OP_PARAMETER, shape->plain, NO_INSTRS);
}

Instr *scope_stand_in(Translator *t, const Shape *shape)
{
    return new_stand_in(t->scope, shape);
}

static Instr *capture(Translator *t, Scope *scope, Instr *in)
{
    if (in->parent == scope->computation)
        return in;
    Instr *outer = capture(t, scope->outer, in), *stand_in = map_get(&scope->stand_ins, outer);
    if (!stand_in) {
        map_put(&scope->stand_ins, outer, stand_in = new_stand_in(scope, outer->shape));
        VEC_PUSH(t->arena, &scope->captured, outer);
    }
    return stand_in;
}

Instr *scope_import(Translator *t, Instr *in)
{
    if (!in || in->parent == t->scope->computation)
        return in;
    const Literal *literal = constant_of(in);
    return literal ? emit_literal(t, in->shape, literal) : capture(t, t->scope, in);
}

void scope_add_parameters(Translator *t, const Region *region)
{
    FOR_EACH(argument, region->arguments) {
        SourceOrigin origin = location_origin(t, (*argument)->location);
        Instr *in = computation_add_parameter(t->scope->computation, (*argument)->shape);
        in->span = t->origin.span;
        in->name = origin.name ? origin.name
                               : arena_printf(&t->module->arena, "Arg_%d",
                                              (int)(argument - region->arguments.at));
        if (origin.name) {
            Metadata *metadata = NEW(&t->module->arena, Metadata);
            metadata->op_name = origin.metadata->op_name;
            attr_set(in, ATTR_METADATA, (AttrValue){.metadata = metadata});
        }
        (*argument)->instr = in;
    }
}

Instr *translate_return(Translator *t, UNUSED Operation *op)
{
    return FAIL(t, "it must be the last operation of its region");
}

Instrs translate_region(Translator *t, const Operation *owner, const Region *region)
{
    if (!region->last || region->last->info->rule != translate_return) {
        FAIL(t, "its region must end with a return");
        return NO_INSTRS;
    }
    bool was_annotated = t->is_annotated;
    t->is_annotated = false;
    for (Operation *op = region->first; op != region->last && !failed(t); op = op->next)
        translate_operation(t, op);
    Instrs results = failed(t) ? NO_INSTRS : operands_of(t, region->last);
    t->is_annotated = was_annotated;
    set_origin(t, owner->span, owner->location);
    return results;
}

/* Until the scope closes, its root is the tuple of its results. */
void scope_leave(Translator *t, Instrs results)
{
    Scope *scope = t->scope;
    Instr *root = build_tuple(&t->b, results);
    enter(t, scope->outer);
    if (!root)
        return;
    computation_set_root(scope->computation, root);
    computation_prune(t, scope->computation);
    int64_t kept = 0;
    FOR_EACH(outer, scope->captured) {
        Instr *stand_in = map_get(&scope->stand_ins, *outer);
        if (stand_in->use_count) {
            scope->captured.at[kept++] = *outer;
        } else {
            instr_remove(stand_in);
            map_put(&scope->stand_ins, *outer, NULL);
        }
    }
    scope->captured.count = kept;
}

static Computation *finish(Translator *t, Computation *c)
{
    Instr *tuple = c->root;
    if (tuple->operand_count == 1) {
        computation_set_root(c, tuple->operands[0]);
        instr_remove(tuple);
    }
    computation_legalize(t, c);
    return failed(t) ? NULL : c;
}

Computation *scope_close(Translator *t, Scope *scope)
{
    if (scope->captured.count)
        FAIL(t,
             "its region uses a value from outside that is not a constant, which HLO cannot hold");
    return failed(t) ? NULL : finish(t, scope->computation);
}

Computation *scope_close_packed(Translator *t, Scope *scope, Instrs arguments, Instrs captures,
                                bool returns_captures)
{
    if (failed(t))
        return NULL;
    Computation *c = scope->computation;
    Instrs parts[] = {arguments, captures};
    VEC(const Shape *) shapes = {0};
    for (int i = 0; i < COUNT_OF(parts); i++)
        FOR_EACH(part, parts[i])
            VEC_PUSH(t->arena, &shapes, (*part)->shape->plain);
    Builder b = builder_before(c->first, t->arena);
    b.origin = &t->origin;
    Instr *parameter =
        build_parameter(&b, shapes.count == 1 ? shapes.at[0]
                                              : shape_tuple(t->module->shapes,
                                                            (ShapeList){shapes.at, shapes.count}));
    parameter->name = shapes.count == 1 ? "Arg_0" : "arg_tuple";
    instr_move_before(parameter, b.before);

    InstrVec unpacked = {0}, results = {0};
    for (int64_t i = 0; i < shapes.count; i++)
        VEC_PUSH(t->arena, &unpacked,
                 shapes.count == 1 ? parameter : build_get_tuple_element(&b, parameter, i));
    for (int64_t i = 0; i < shapes.count; i++) {
        Instr *stand_in = i < arguments.count
                              ? arguments.at[i]
                              : map_get(&scope->stand_ins, captures.at[i - arguments.count]);
        if (stand_in) {
            instr_replace_uses(stand_in, unpacked.at[i]);
            instr_remove(stand_in);
        }
    }
    if (returns_captures) {
        for (int64_t i = 0; i < shapes.count; i++)
            VEC_PUSH(t->arena, &results,
                     i < arguments.count ? c->root->operands[i] : unpacked.at[i]);
        instr_set_operands(c->root, instrs_of(results));
        c->root->shape = shape_tuple(t->module->shapes, (ShapeList){shapes.at, shapes.count});
    }
    return finish(t, c);
}

Computation *region_computation(Translator *t, const Operation *owner, const Region *region)
{
    Scope scope;
    scope_open(t, &scope, NULL);
    scope_add_parameters(t, region);
    Instrs results = translate_region(t, owner, region);
    if (!failed(t) && results.count == 1 && shape_is_tuple(results.at[0]->shape) &&
        owner->info->opcode != OP_COUNT)
        FAIL(t, "its region must return tensors, not a tuple");
    scope_leave(t, results);
    return scope_close(t, &scope);
}
