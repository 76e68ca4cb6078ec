/* hlo.h: building. This turns text into the values that the builder of src/infer takes. */
#include "infer/builder.h"
#include "api/handles.h"
#include "base/suggest.h"
#include "ir/tiling.h"
#include "text/reader.h"

#include <stdlib.h>

struct hlo_builder {
    hlo_module *module; /* NULL if it adds to an existing computation. */
    Builder core;
    Arena arena;
};

static Module *module_of(const hlo_builder *b)
{
    return b->core.computation->module;
}

const char *api_name(Arena *arena, const char *wish)
{
    static const char letters[] = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    char *name = arena_printf(arena, "%s%s", *wish && strchr(letters, *wish) ? "" : "_", wish);
    for (char *c = name; *c; c++)
        if (!strchr(letters, *c) && !strchr("0123456789.-", *c))
            *c = '_';
    return name;
}

hlo_builder *hlo_builder_new(hlo_module *module, const char *name)
{
    hlo_builder *b = api_alloc(sizeof *b);
    b->module = module;
    b->core = builder_at_end(computation_new(module->ir, api_name(&b->arena, name)), &b->arena);
    module->builders++;
    return b;
}

hlo_builder *hlo_builder_before(hlo_instruction *instruction)
{
    hlo_builder *b = api_alloc(sizeof *b);
    b->core = builder_before(instr_behind(instruction), &b->arena);
    if (b->core.before->removed)
        builder_fail(&b->core, "'%.200s' has been removed", b->core.before->name);
    return b;
}

hlo_computation *hlo_builder_finish(hlo_builder *builder, hlo_instruction *root, char **error)
{
    Diags diags = {0};
    Computation *c = builder->core.computation;
    bool keeps_root = !builder->module && !root && !builder->core.error;
    bool ok = keeps_root || builder_finish(&builder->core, instr_behind(root), &diags);
    if (builder->module && !ok)
        computation_remove(c);
    if (builder->module)
        builder->module->builders--;
    arena_free(&builder->arena);
    free(builder);
    return api_return(ok, &diags, error) ? computation_handle(c) : NULL;
}

hlo_computation *hlo_builder_finish_entry(hlo_builder *builder, hlo_instruction *root, char **error)
{
    Module *m = module_of(builder);
    Computation *c = computation_behind(hlo_builder_finish(builder, root, error));
    if (c) {
        m->entry = c;
        module_set_attr(m, ATTR_ENTRY_LAYOUT, (AttrValue){.signature = computation_signature(c)});
    }
    return computation_handle(c);
}

/* Makes the reader's first error the builder's, and frees `diags`. */
static void adopt_error(hlo_builder *b, Str text, Diags *diags)
{
    FOR_EACH(diag, diags->list)
        if (diag->severity == SEVERITY_ERROR)
            builder_fail(&b->core, "in \"%.*s\": %s", STR_ARGS(text), diag->message);
    diags_free(diags);
}

static const Shape *read_shape(hlo_builder *b, const char *text)
{
    if (!text || b->core.error)
        return NULL;
    Diags diags = {0};
    const Shape *shape = shape_parse(module_of(b), "shape", str_of(text), &diags);
    adopt_error(b, str_of(text), &diags);
    return shape;
}

static Opcode read_opcode(hlo_builder *b, const char *name)
{
    Opcode op = op_named(str_of(name));
    if (op != OP_COUNT)
        return op;
    Suggestion suggestion = {.word = str_of(name)};
    for (op = 0; op < OP_COUNT; op++)
        suggest_consider(&suggestion, op_name(op));
    builder_fail(&b->core, "unknown opcode '%.200s'%s", name, suggest_text(&suggestion));
    return OP_TUPLE;
}

static Str trimmed(Str s, const char *before, const char *after)
{
    for (; s.count && strchr(before, s.at[0]); s.count--)
        s.at++;
    while (s.count && strchr(after, s.at[s.count - 1]))
        s.count--;
    return s;
}

/* Takes from `rest` what comes before the next `separator` outside brackets and strings. */
static Str take_until(Str *rest, char separator)
{
    int64_t length = 0, depth = 0;
    for (bool quoted = false; length < rest->count; length++) {
        char c = rest->at[length];
        if (quoted && c == '\\' && length + 1 < rest->count)
            length++;
        else if (c == '"')
            quoted = !quoted;
        else if (!quoted && depth == 0 && c == separator)
            break;
        else if (!quoted)
            depth += (strchr("{[(", c) != NULL) - (strchr("}])", c) != NULL);
    }
    Str taken = {rest->at, length};
    length += length < rest->count;
    *rest = (Str){rest->at + length, rest->count - length};
    return trimmed(taken, " \t\r\n", " \t\r\n");
}

static Computation *read_callee(hlo_builder *b, Str name)
{
    name = trimmed(name, "%", "");
    for (Computation *c = module_of(b)->last; c; c = c->previous)
        if (c->root && str_is(name, c->name))
            return c;
    builder_fail(&b->core, "no finished computation is named '%.*s'", STR_ARGS(name));
    return NULL;
}

static AttrValue read_value(hlo_builder *b, AttrId id, Str text)
{
    AttrValue value = {0};
    if (attr_table[id].kind == KIND_COMPUTATION) {
        value.computation = read_callee(b, text);
    } else if (attr_table[id].kind == KIND_COMPUTATIONS) {
        VEC(Computation *) callees = {0};
        for (Str rest = trimmed(text, "{ ", "} "); rest.count;)
            VEC_PUSH(&module_of(b)->arena, &callees, read_callee(b, take_until(&rest, ',')));
        value.computations = (Computations){callees.at, callees.count};
    } else {
        Diags diags = {0};
        attr_parse(module_of(b), id, text, &value, &diags);
        adopt_error(b, text, &diags);
    }
    return value;
}

static AttrId read_attr_name(hlo_builder *b, Opcode op, Str name)
{
    Suggestion suggestion = {.word = name};
    for (AttrId id = ATTR_NONE + 1; id < ATTR_COUNT; id++) {
        if (!op_attr_slot(op, id) || id == ATTR_UNKNOWN)
            continue;
        if (str_equal(attr_table[id].name, name))
            return id;
        suggest_consider(&suggestion, attr_table[id].name.at);
    }
    builder_fail(&b->core, "%s takes no attribute '%.*s'%s", op_name(op), STR_ARGS(name),
                 suggest_text(&suggestion));
    return ATTR_NONE;
}

static Attrs read_attrs(hlo_builder *b, Opcode op, const char *text)
{
    Attrs attrs = {0};
    for (Str rest = trimmed(str_of(text ? text : ""), " ", " "); rest.count && !b->core.error;) {
        Str name = take_until(&rest, '='), value = take_until(&rest, ',');
        AttrId id = read_attr_name(b, op, name);
        if (attrs_find(attrs, id))
            builder_fail(&b->core, "%s: %.*s is given twice", op_name(op), STR_ARGS(name));
        if (!b->core.error)
            attrs = attrs_with(&b->arena, attrs, (Attr){id, .value = read_value(b, id, value)});
    }
    return attrs;
}

static void set_attribute(hlo_builder *b, Instr *in, const char *name, const char *text)
{
    AttrId id = read_attr_name(b, in->op, str_of(name));
    if (id == ATTR_NUMBER || (id && !text && op_attr_slot(in->op, id)->mode == MODE_NEEDED))
        builder_fail(&b->core, "%s cannot do without its %s", op_name(in->op), name);
    AttrValue value = text && !b->core.error ? read_value(b, id, str_of(text)) : (AttrValue){0};
    if (b->core.error)
        return;
    if (text && id == ATTR_SHARDING && shape_is_tuple(in->shape))
        value.sharding =
            sharding_for_leaves(&module_of(b)->arena, value.sharding, in->shape->leaf_count);
    if (text && attr_present(in, id) && attr_equal(id, value, attr(in, id)))
        return; /* No change, so that a repeated pass comes to rest. */
    const Attr *before = in->attrs.at;
    if (text)
        attr_set(in, id, value);
    else
        attr_clear(in, id);
    in->parent->edited |= in->attrs.at != before;
}

bool hlo_instruction_set_attribute(hlo_instruction *instruction, const char *name,
                                   const char *value, char **error)
{
    hlo_builder *b = hlo_builder_before(instruction);
    set_attribute(b, instr_behind(instruction), name, value);
    return hlo_builder_finish(b, NULL, error);
}

static Instrs instrs_behind(hlo_builder *b, hlo_instruction *const *handles, size_t count)
{
    Instr **instrs = NEW_ARRAY(&b->arena, Instr *, count);
    for (size_t i = 0; i < count; i++)
        instrs[i] = instr_behind(handles[i]);
    return (Instrs){instrs, (int64_t)count};
}

hlo_instruction *hlo_build(hlo_builder *builder, const char *opcode, const char *shape,
                           hlo_instruction *const *operands, size_t operand_count,
                           const char *attributes)
{
    Opcode op = read_opcode(builder, opcode);
    const Shape *declared = read_shape(builder, shape);
    Attrs attrs = read_attrs(builder, op, attributes);
    return instr_handle(build(&builder->core, op, declared,
                              instrs_behind(builder, operands, operand_count), attrs));
}

hlo_instruction *hlo_build_parameter(hlo_builder *builder, const char *shape)
{
    return instr_handle(build_parameter(&builder->core, read_shape(builder, shape)));
}

hlo_instruction *hlo_build_constant(hlo_builder *builder, const char *literal)
{
    Diags diags = {0};
    const Literal *value = literal_parse(module_of(builder), "literal", str_of(literal), &diags);
    adopt_error(builder, str_of(literal), &diags);
    return instr_handle(build_constant(&builder->core, value));
}

hlo_instruction *hlo_build_array(hlo_builder *builder, const char *shape, const void *elements,
                                 size_t size)
{
    const Shape *s = read_shape(builder, shape);
    if (!s || !shape_is_array(s) || s->has_dynamic || (size_t)shape_bytes(s) != size)
        return instr_handle(builder_fail(&builder->core,
                                         "constant: %.200s is not a static array of %zu bytes",
                                         shape ? shape : "NULL", size));
    Literal *literal = literal_new(&module_of(builder)->arena, s);
    if (size)
        memcpy(literal->data, elements, size);
    return instr_handle(build_constant(&builder->core, literal));
}

hlo_instruction *hlo_build_unary(hlo_builder *builder, const char *opcode, hlo_instruction *x)
{
    return hlo_build(builder, opcode, NULL, &x, 1, NULL);
}

hlo_instruction *hlo_build_binary(hlo_builder *builder, const char *opcode, hlo_instruction *x,
                                  hlo_instruction *y)
{
    return hlo_build(builder, opcode, NULL, (hlo_instruction *[]){x, y}, 2, NULL);
}

hlo_instruction *hlo_build_get_tuple_element(hlo_builder *builder, hlo_instruction *tuple,
                                             size_t index)
{
    return instr_handle(
        build_get_tuple_element(&builder->core, instr_behind(tuple), (int64_t)index));
}

hlo_instruction *hlo_build_token(hlo_builder *builder)
{
    return instr_handle(build_token(&builder->core));
}

hlo_instruction *hlo_build_after_all(hlo_builder *builder, hlo_instruction *const *tokens,
                                     size_t count)
{
    return instr_handle(build_after_all(&builder->core, instrs_behind(builder, tokens, count)));
}

hlo_instruction *hlo_build_send_with_token(hlo_builder *builder, hlo_instruction *data,
                                           hlo_instruction *token, int64_t channel)
{
    return instr_handle(
        build_send_with_token(&builder->core, instr_behind(data), instr_behind(token), channel));
}

hlo_instruction *hlo_build_recv_with_token(hlo_builder *builder, const char *shape,
                                           hlo_instruction *token, int64_t channel)
{
    return instr_handle(build_recv_with_token(&builder->core, read_shape(builder, shape),
                                              instr_behind(token), channel));
}

hlo_instruction *hlo_build_outfeed_with_token(hlo_builder *builder, hlo_instruction *data,
                                              hlo_instruction *token)
{
    return instr_handle(
        build_outfeed_with_token(&builder->core, instr_behind(data), instr_behind(token)));
}

hlo_instruction *hlo_build_infeed_with_token(hlo_builder *builder, const char *shape,
                                             hlo_instruction *token)
{
    return instr_handle(
        build_infeed_with_token(&builder->core, read_shape(builder, shape), instr_behind(token)));
}

hlo_instruction *hlo_build_send(hlo_builder *builder, hlo_instruction *data, int64_t channel)
{
    return instr_handle(build_send(&builder->core, instr_behind(data), channel));
}

hlo_instruction *hlo_build_recv(hlo_builder *builder, const char *shape, int64_t channel)
{
    return instr_handle(build_recv(&builder->core, read_shape(builder, shape), channel));
}

hlo_instruction *hlo_build_outfeed(hlo_builder *builder, hlo_instruction *data)
{
    return instr_handle(build_outfeed(&builder->core, instr_behind(data)));
}

hlo_instruction *hlo_build_infeed(hlo_builder *builder, const char *shape)
{
    return instr_handle(build_infeed(&builder->core, read_shape(builder, shape)));
}
