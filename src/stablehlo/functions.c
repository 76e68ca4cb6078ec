/* A module's functions, callees first, and what the module says about itself. */
#include "stablehlo/translator.h"

typedef struct Function Function;
struct Function {
    Operation *op;
    Str name;
    enum { UNSEEN, OPEN, DONE } state;
    VEC(Function *) callees; /* That have yet to be visited. */
    Computation *computation;
};

Computation *function_named(Translator *t, const Entry *symbol)
{
    Str name =
        entry_term(t, symbol, symbol->value->kind == TERM_STRING ? TERM_STRING : TERM_SYMBOL)->text;
    const Function *f = map_str_get(&t->functions, name);
    if (f && f->computation)
        return f->computation;
    return entry_fail(t, symbol,
                      !f                 ? "names @%.*s, which is no function of this module"
                      : f->state == OPEN ? "names @%.*s, which leads back here; HLO cannot recurse"
                                         : "names @%.*s, which has no body",
                      STR_ARGS(name));
}

static void add_callee(Translator *t, Function *f, const Term *symbol)
{
    Function *callee = map_str_get(&t->functions, symbol->text);
    if (callee && spend(t, 1))
        VEC_PUSH(t->arena, &f->callees, callee);
}

static void find_callees(Translator *t, Function *f, const Operation *op)
{
    Opcode opcode = op->info->opcode;
    if ((opcode == OP_CALL || opcode == OP_CUSTOM_CALL) && !wrapped_operation(t, op))
        for (const OperationField *field = op->info->fields; field->name; field++) {
            bool calls = field->attr == ATTR_TO_APPLY || field->attr == ATTR_CALLED_COMPUTATIONS;
            const Term *term = calls ? operation_get(op, field->name) : NULL;
            if (!term)
                continue;
            add_callee(t, f, term);
            for (int64_t i = 0; i < term->items.count && spend(t, 1); i++)
                add_callee(t, f, term->items.at[i].value);
        }
    FOR_EACH(region, op->regions)
        for (const Operation *inner = (*region)->first; inner; inner = inner->next)
            find_callees(t, f, inner);
}

static bool have_types(Values values, const Shape *tuple)
{
    for (int64_t i = 0; i < values.count && values.count == tuple->elements.count; i++)
        if (values.at[i]->shape != tuple->elements.at[i])
            return false;
    return values.count == tuple->elements.count;
}

static void check_signature(Translator *t, const Operation *op)
{
    const Region *body = op->regions.at[0];
    const Shape *type = entry_term(t, FIELD_OF(op, "function_type"), TERM_FUNCTION)->shape;
    if (type && !have_types(body->arguments, type->elements.at[0]))
        FAIL(t, "its block's arguments are not those of its type");
    if (!failed(t) && body->last->info->rule == translate_return &&
        !have_types(body->last->operands, type->elements.at[1])) {
        const char *results = TYPE_TEXT(t, type->elements.at[1]) + strlen("tuple<");
        FAIL(t, "it must return its function's results, (%.*s)", (int)strlen(results) - 1, results);
        report_failure(t, body->last);
    }
}

/* XLA marks each result that has a sharding of Shardy's, and holds a lone one's on an instruction
 * of its own. Returns those of several results, which go on their tuple. */
static const Sharding **shard_results(Translator *t, const Operation *op, Instr **results,
                                      int64_t count)
{
    const Sharding **shardings = NEW_ARRAY(&t->module->arena, const Sharding *, count);
    for (int64_t i = 0; i < count && !failed(t); i++) {
        Entries attributes = attributes_at(t, op, "res_attrs", i);
        const Term *shardy = entries_get(attributes, "sdy.sharding");
        shardings[i] = read_annotations(t, attributes, true).sharding;
        if (shardy && !failed(t))
            results[i] = shardy_result(t, results[i], shardy->text);
    }
    if (count == 1 && shardings[0]) {
        results[0] = build_get_tuple_element(&t->b, build_tuple(&t->b, INSTRS(results[0])), 0);
        annotate(t, results[0], &(InstrAnnotations){.sharding = shardings[0]});
    }
    return shardings;
}

/* XLA's entry also has a reshape for each, which nothing uses. */
static void shard_tuple(Translator *t, const Function *f, Instr *root, const Sharding **shardings)
{
    bool is_sharded = false;
    for (int i = 0; i < root->operand_count; i++)
        is_sharded |= shardings[i] != NULL;
    if (!is_sharded)
        return;
    Builder b = builder_before(root, t->arena);
    for (int i = 0; i < root->operand_count; i++) {
        Instr *result = root->operands[i];
        if (str_is(f->name, "main") && shape_is_array(result->shape))
            annotate(t, build(&b, OP_RESHAPE, result->shape->plain, INSTRS(result), NO_ATTRIBUTES),
                     &(InstrAnnotations){.sharding = shardings[i]});
        shardings[i] = shardings[i] ? shardings[i] : NEW(&t->module->arena, Sharding);
    }
    Sharding tuple = {SHARDING_TUPLE, .elements = {shardings, root->operand_count}};
    annotate(t, root, &(InstrAnnotations){.sharding = COPY_ARRAY(&t->module->arena, &tuple, 1)});
}

static void translate_function(Translator *t, Function *f)
{
    const Operation *op = f->op;
    if (!op->regions.count || !op->regions.at[0]->first)
        return;
    const Region *body = op->regions.at[0];
    set_origin(t, op->span, NULL);
    check_signature(t, op);
    Scope scope;
    scope_open(t, &scope, name_from_text(t, f->name));
    scope_add_parameters(t, body);
    for (int64_t i = 0; i < body->arguments.count; i++) {
        InstrAnnotations annotations =
            read_annotations(t, attributes_at(t, op, "arg_attrs", i), true);
        annotate(t, body->arguments.at[i]->instr, &annotations);
    }
    Instrs returned = translate_region(t, op, body);
    set_origin(t, body->last->span, NULL);
    Instr **results = COPY_ARRAY(t->arena, returned.at, returned.count);
    const Sharding **shardings = shard_results(t, op, results, returned.count);
    scope_leave(t, (Instrs){results, returned.count});
    if (returned.count > 1 && !failed(t))
        shard_tuple(t, f, scope.computation->root, shardings);
    f->computation = scope_close(t, &scope);
    report_failure(t, op);
}

static void translate_from(Translator *t, Function *root)
{
    VEC(Function *) path = {0};
    VEC_PUSH(t->arena, &path, root);
    while (path.count && !failed(t)) {
        Function *f = VEC_LAST(&path);
        if (f->state == UNSEEN) {
            f->state = OPEN;
            find_callees(t, f, f->op);
        }
        Function *callee = f->callees.count ? VEC_POP(&f->callees) : NULL;
        if (callee && callee->state == UNSEEN)
            VEC_PUSH(t->arena, &path, callee);
        if (callee)
            continue;
        if (f->state == OPEN)
            translate_function(t, f);
        f->state = DONE;
        path.count--;
    }
}

static void describe_module(Translator *t, const Operation *op, Str meshes)
{
    Module *m = t->module;
    const Term *name = operation_get(op, "sym_name");
    m->name = name ? name_from_text(t, name->text) : "main";
    m->span = op->span;
    int64_t replicas = entry_int(t, FIELD_OF(op, "mhlo.num_replicas"), 1);
    int64_t partitions = entry_int(t, FIELD_OF(op, "mhlo.num_partitions"), 1);
    if (min64(replicas, partitions) < 1)
        FAIL(t, "its numbers of replicas and partitions must be positive");
    module_set_attr(m, ATTR_REPLICA_COUNT, (AttrValue){.number = replicas});
    module_set_attr(m, ATTR_NUM_PARTITIONS, (AttrValue){.number = partitions});

    InstrAnnotations annotations = read_annotations(t, op->attributes, false);
    if (meshes.count)
        VEC_PUSH(t->arena, &annotations.frontend, {STR("xla.sdy.meshes"), lasting(t, meshes)});
    module_set_attr(m, ATTR_FRONTEND_ATTRIBUTES,
                    (AttrValue){.pairs = pairs_sorted(t, &annotations)});
}

static void declare_mesh(Translator *t, const Operation *op, Str name, Buf *meshes)
{
    Str text = shardy_body(entry_term(t, FIELD_OF(op, "mesh"), TERM_VERBATIM)->text, '<', '>');
    buf_text(meshes, meshes->count ? ", " : "{");
    int64_t start = meshes->count;
    identifier_print(meshes, name);
    buf_text(meshes, " = #sdy.mesh");
    buf_str(meshes, text);
    if (spend(t, text.count))
        shardy_declare(t, (Str){meshes->at + start, meshes->count - start});
}

typedef VEC(Function *) Functions;

/* Returns the functions that are not private. */
static Functions declare_symbols(Translator *t, const Operation *module)
{
    Functions public = {0};
    Buf meshes = {0};
    for (Operation *op = module->regions.at[0]->first; op && !failed(t); op = op->next) {
        bool is_mesh = operation_is(op, "sdy.mesh");
        if (!is_mesh && !operation_is(op, "func.func"))
            FAIL(t, "a module holds only functions and meshes");
        Str name =
            !failed(t) && check_counts(t, op) ? operation_get(op, "sym_name")->text : STR("");
        if (map_str_get(&t->functions, name) || map_str_get(&t->shardy.meshes, name))
            FAIL(t, "@%.*s is defined twice", STR_ARGS(name));
        if (is_mesh && !failed(t)) {
            declare_mesh(t, op, name, &meshes);
        } else if (!failed(t)) {
            const Term *visibility = operation_get(op, "sym_visibility");
            Function *f = *map_str_slot(&t->functions, name) = NEW(t->arena, Function);
            *f = (Function){.op = op, .name = name};
            if (!visibility || !str_is(visibility->text, "private"))
                VEC_PUSH(t->arena, &public, f);
        }
        report_failure(t, op);
    }
    buf_text(&meshes, meshes.count ? "}" : "");
    describe_module(t, module, buf_view(&meshes));
    buf_free(&meshes);
    return public;
}

/* Dead loops and calls leave computations behind. */
static void remove_uncalled(Translator *t)
{
    Module *m = t->module;
    bool *is_called = NEW_ARRAY(t->arena, bool, m->id_limit);
    VEC(Computation *) pending = {0};
    VEC_PUSH(t->arena, &pending, m->entry);
    while (pending.count) {
        Computation *c = VEC_POP(&pending);
        if (is_called[c->id])
            continue;
        is_called[c->id] = true;
        FOR_EACH_INSTR(in, c)
            for (int i = 0; i < instr_callee_count(in); i++)
                VEC_PUSH(t->arena, &pending, instr_callee(in, i));
    }
    FOR_EACH_COMPUTATION(c, m)
        if (!is_called[c->id])
            computation_remove(c);
}

static void translate_module(Translator *t, const Operation *module)
{
    Functions public = declare_symbols(t, module);
    Function *entry = map_str_get(&t->functions, STR("main"));
    entry = entry ? entry : public.count == 1 ? public.at[0] : NULL;
    FOR_EACH(f, public)
        translate_from(t, *f);
    if (entry)
        translate_from(t, entry);
    if (!entry || !entry->computation)
        FAIL(t, "it needs a function @main, or just one public function");
    if (failed(t))
        return;
    t->module->entry = entry->computation;
    describe_entry(t, module, entry->op);
    remove_uncalled(t);
    module_normalize(t->module);
}

bool tree_translate(Tree *tree, int64_t input_size, Diags *diags)
{
    Arena *arena = &tree->arena;
    int64_t work = work_allowed(input_size);
    Diags of_shardy = {0};
    Translator t = {tree,
                    tree->module,
                    arena,
                    diags,
                    .allowance = work,
                    .folding = work,
                    .shardy = {tree->module, .diags = &of_shardy}};
    t.functions.arena = t.shardy.meshes.arena = t.effects.arena = t.origins.arena = t.frames.arena =
        t.frame_parts.arena = arena;
    t.b = (Builder){.origin = &t.origin, .arena = arena};

    /* What is not one module is in an implicit one. */
    const char *problem;
    Operation *first = tree->top.first;
    Operation implicit = {operation_named(tree, STR("module"), &problem),
                          .span = first ? first->span : (Span){0}};
    VEC_PUSH(arena, &implicit.regions, &tree->top);
    const Operation *module =
        first && !first->next && first->info == implicit.info ? first : &implicit;
    if (check_counts(&t, module))
        translate_module(&t, module);
    report_failure(&t, module);
    diags_free(&of_shardy);
    return !failed(&t);
}
