/* A module, its functions and their regions, as StableHLO. */
#include "stablehlo/stablehlo.h"

#include "infer/infer.h"
#include "stablehlo/printing.h"

/* A region holds its computation's statements if that is no deeper than this, and either small or
 * not called elsewhere. Otherwise it calls a function. */
enum { MAX_INLINE_DEPTH = 32, SMALL = 24 };

bool cannot_express(Exporter *x, const Instr *in, const char *what)
{
    if (!x->failed)
        instr_error(x->diags, in, instr_place(in), "StableHLO cannot express %s", what);
    x->failed = true;
    return false;
}

Statement statement_for(Exporter *x, const char *name, const Instr *in)
{
    const char *problem;
    return (Statement){operation_named(&x->tree, str_of(name), &problem), .in = in};
}

const char *function_symbol(Exporter *x, const Computation *c)
{
    if (!x->is_function[c->id])
        VEC_PUSH(SCRATCH(x), &x->functions, c);
    x->is_function[c->id] = true;

    bool is_entry = c == c->module->entry;
    return symbol_text(x, str_of(is_entry                       ? "main"
                                 : strcmp(c->name, "main") == 0 ? "main$"
                                                                : c->name));
}

NamedVec new_arguments(Exporter *x, ShapeList shapes)
{
    NamedVec arguments = {0};
    FOR_EACH(shape, shapes)
        VEC_PUSH(SCRATCH(x), &arguments,
                 {arena_printf(SCRATCH(x), "%%arg%d", x->arguments++), *shape});
    return arguments;
}

/* The value of a shape, from the leaves at `*leaves`, which moves past them. */
static Named pack(Exporter *x, const Shape *shape, const Named **leaves)
{
    if (!shape_is_tuple(shape))
        return *(*leaves)++;
    Statement s = statement_for(x, "stablehlo.tuple", NULL);
    FOR_EACH(element, shape->elements)
        VEC_PUSH(SCRATCH(x), &s.operands, pack(x, *element, leaves));
    s.results = SHAPES(shape);
    return statement_print(x, &s).at[0];
}

static void unpack(Exporter *x, Named value, NamedVec *leaves)
{
    if (!shape_is_tuple(value.shape))
        VEC_PUSH(SCRATCH(x), leaves, value);
    for (int64_t i = 0; shape_is_tuple(value.shape) && i < value.shape->elements.count; i++) {
        Statement s = statement_for(x, "stablehlo.get_tuple_element", NULL);
        VEC_PUSH(SCRATCH(x), &s.operands, value);
        spell_int(x, &s, "index", i);
        s.results = (ShapeList){&value.shape->elements.at[i], 1};
        unpack(x, statement_print(x, &s).at[0], leaves);
    }
}

/* A tuple is several results, unless that would be just one. */
static ShapeList results_of(const Shape *const *shape)
{
    return shape_is_tuple(*shape) && (*shape)->elements.count != 1 ? (*shape)->elements
                                                                   : (ShapeList){shape, 1};
}

static NamedVec pack_all(Exporter *x, ShapeList shapes, NamedVec leaves)
{
    NamedVec packed = {0};
    const Named *next = leaves.at;
    FOR_EACH(shape, shapes)
        VEC_PUSH(SCRATCH(x), &packed, pack(x, *shape, &next));
    return packed;
}

static NamedVec unpack_all(Exporter *x, NamedVec values)
{
    NamedVec leaves = {0};
    FOR_EACH(value, values)
        unpack(x, *value, &leaves);
    return leaves;
}

NamedVec print_keeping_tuples(Exporter *x, Statement *s, Signature signature)
{
    s->operands = pack_all(x, signature.parameters->elements, s->operands);
    s->results = results_of(&signature.result);
    return unpack_all(x, statement_print(x, s));
}

static bool is_expressible(const Shape *shape)
{
    FOR_EACH(element, shape->elements)
        if (!is_expressible(*element))
            return false;
    return shape->elements.count || shape_is_tuple(shape) || shape_is_token(shape) ||
           element_spelling(shape->type);
}

/* Returns the leaves of its root. */
static NamedVec print_statements(Exporter *x, const Computation *c, NamedVec arguments)
{
    NamedVec *outer = x->leaves, *own = x->leaves = NEW_ARRAY(SCRATCH(x), NamedVec, c->id_limit);
    int64_t taken = 0;
    FOR_EACH(parameter, c->parameters) {
        int64_t count = (*parameter)->shape->leaf_count;
        own[(*parameter)->id] = (NamedVec){count ? arguments.at + taken : NULL, count, count};
        taken += count;
    }
    for (const Instr *in = c->first; in && !x->failed; in = instr_next(in)) {
        if (in->op != OP_GET_TUPLE_ELEMENT && !is_expressible(in->shape))
            cannot_express(x, in, "its type");
        else if (in->op != OP_PARAMETER)
            own[in->id] = export_instr(x, in);
    }
    x->leaves = outer;
    return own[c->root->id];
}

static void print_return(Exporter *x, const char *name, NamedVec values)
{
    Statement s = statement_for(x, name, NULL);
    s.operands = values;
    statement_print(x, &s);
}

static bool is_small(const Computation *c)
{
    for (const Instr *in = c->first; in && c->instr_count <= SMALL; in = instr_next(in))
        if (instr_callee_count(in))
            return false;
    return c->instr_count <= SMALL;
}

void print_region_body(Exporter *x, const Computation *c, NamedVec arguments)
{
    x->depth++;
    if (is_small(c) || (x->calls[c->id] == 1 && x->depth < MAX_INLINE_DEPTH)) {
        print_return(x, "stablehlo.return", print_statements(x, c, arguments));
    } else {
        Statement s = statement_for(x, "func.call", NULL);
        s.operands = arguments;
        spell(x, &s, "callee", NULL, function_symbol(x, c));
        print_return(x, "stablehlo.return", print_keeping_tuples(x, &s, computation_signature(c)));
    }
    x->depth--;
}

/* For each of the entry's arguments, the attributes that say whether it is donated. */
static Statement *spell_donations(Exporter *x)
{
    const Module *m = x->tree.module;
    const Shape *const *result = &m->entry->root->shape;
    Statement *all = NEW_ARRAY(SCRATCH(x), Statement, m->entry->parameters.count);
    Aliases aliases = module_attr(m, ATTR_INPUT_OUTPUT_ALIAS).aliases;
    Aliases donors = module_attr(m, ATTR_BUFFER_DONOR).aliases;
    FOR_EACH(alias, aliases)
        if (!alias->index.count && alias->output.count == (results_of(result).at != result))
            spell(x, &all[alias->operand], "tf.aliasing_output",
                  arena_printf(SCRATCH(x), "%d : i32",
                               alias->output.count ? (int)alias->output.at[0] : 0),
                  NULL);
    FOR_EACH(donor, donors)
        if (!donor->index.count)
            spell(x, &all[donor->operand], "jax.buffer_donor", "true", NULL);
    return all;
}

static void spell_layout(Exporter *x, Statement *s, const Shape *laid)
{
    if (shape_is_array(laid) && laid != laid->plain)
        spell(x, s, "mhlo.layout_mode",
              quoted(x, str_of(strchr(shape_text_with_layout(SCRATCH(x), laid), '{'))), NULL);
}

static void print_argument(Exporter *x, const Instr *in, Named argument, Statement s)
{
    const Module *m = x->tree.module;
    int64_t number = attr_int(in, ATTR_NUMBER);
    buf_printf(x->out, "%s%s: ", number ? ", " : "", argument.name);
    type_print(x->out, argument.shape);
    spell_annotations(x, &s, attr(in, ATTR_SHARDING).sharding,
                      attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs);
    if (in->parent == m->entry) {
        spell_layout(x, &s, module_entry_layout(m).parameters->elements.at[number]);
        if (ints_equal(attr_ints(in, ATTR_PARAMETER_REPLICATION), INTS(true)))
            spell(x, &s, "mhlo.is_same_data_across_replicas", "true", NULL);
    }
    dictionary_print(x, &s, " ");
    location_print(x, in);
}

/* Whether the entry asks for a result's layout. An order of axes that is also the root's own is
 * only what a transpose left there. */
static bool is_laid_out(const Shape *asked, const Shape *own)
{
    return asked != asked->plain && (asked != own || asked->layout.details);
}

/* Tuples and their elements leave no statement, so their shardings go on the results. A result of
 * the entry that is open to propagation has none. */
static void print_results(Exporter *x, const Instr *root)
{
    ShapeList results = results_of(&root->shape);
    bool is_elided = root->op == OP_TUPLE || root->op == OP_GET_TUPLE_ELEMENT;
    const Sharding *all = is_elided ? attr(root, ATTR_SHARDING).sharding : NULL;
    bool is_entry = root->parent == x->tree.module->entry;
    Ints open = is_entry ? module_attr(x->tree.module, ATTR_PROPAGATE_TO_OUTPUT).ints : NO_INTS;
    const Shape *laid = is_entry ? module_entry_layout(x->tree.module).result : root->shape->plain;
    bool is_listed =
        results.count > 1 || (results.count && (all || is_laid_out(laid, root->shape)));
    for (int64_t i = 0; i < results.count; i++) {
        Statement s = {0};
        bool is_open = open.count && open.at[min64(i, open.count - 1)];
        buf_text(x->out, i ? ", " : is_listed ? " -> (" : " -> ");
        type_print(x->out, results.at[i]);
        if (all && !is_open && (results.count == 1 || all->elements.count == results.count))
            spell_annotations(x, &s, results.count == 1 ? all : all->elements.at[i], (Pairs){0});
        const Shape *asked = results_of(&laid).at[i];
        if (is_laid_out(asked, results.at[i]))
            spell_layout(x, &s, asked);
        dictionary_print(x, &s, " ");
    }
    buf_text(x->out, is_listed ? ")" : "");
}

static void print_function(Exporter *x, const Computation *c)
{
    Signature signature = computation_signature(c);
    x->values = x->arguments = 0;
    NamedVec arguments = new_arguments(x, signature.parameters->elements);
    buf_printf(x->out, "  func.func %s %s(", c == c->module->entry ? "public" : "private",
               function_symbol(x, c));
    const Statement *donations = c == c->module->entry ? spell_donations(x) : NULL;
    for (int64_t i = 0; i < arguments.count; i++)
        print_argument(x, c->parameters.at[i], arguments.at[i],
                       donations ? donations[i] : (Statement){0});
    buf_char(x->out, ')');
    print_results(x, c->root);
    buf_text(x->out, " {\n");
    NamedVec leaves = print_statements(x, c, unpack_all(x, arguments));
    if (!x->failed)
        print_return(x, "func.return", pack_all(x, results_of(&signature.result), leaves));
    buf_text(x->out, "  }\n");
}

static void print_module(Exporter *x, const Module *m)
{
    Statement s = {0};
    spell_annotations(x, &s, NULL, module_attr(m, ATTR_FRONTEND_ATTRIBUTES).pairs);
    spell(x, &s, "mhlo.num_partitions",
          arena_printf(SCRATCH(x), "%lld : i32",
                       (long long)module_attr(m, ATTR_NUM_PARTITIONS).number),
          NULL);
    spell(x, &s, "mhlo.num_replicas",
          arena_printf(SCRATCH(x), "%lld : i32",
                       (long long)module_attr(m, ATTR_REPLICA_COUNT).number),
          NULL);
    buf_printf(x->out, "module %s", symbol_text(x, str_of(m->name)));
    dictionary_print(x, &s, " attributes ");
    buf_text(x->out, " {\n");
    function_symbol(x, m->entry);
    for (int64_t i = 0; i < x->functions.count && !x->failed; i++)
        print_function(x, x->functions.at[i]);
    buf_text(x->out, "}\n");
}

bool stablehlo_print(Buf *out, const Module *original, Diags *diags)
{
    Module *m = module_clone(original);
    Exporter x = {out, diags, {.module = m}, .failed = !lower_for_stablehlo(m, diags), .depth = 2};
    x.tree.operations.arena = SCRATCH(&x);
    x.calls = NEW_ARRAY(SCRATCH(&x), int, m->id_limit);
    x.is_function = NEW_ARRAY(SCRATCH(&x), bool, m->id_limit);
    int64_t start = out->count;
    if (!x.failed) {
        FOR_EACH_COMPUTATION(c, m)
            FOR_EACH_INSTR(in, c)
                for (int i = 0; i < instr_callee_count(in); i++)
                    x.calls[instr_callee(in, i)->id]++;
        print_module(&x, m);
    }
    out->count = x.failed ? start : out->count;
    arena_free(SCRATCH(&x));
    module_free(m);
    return !x.failed;
}
