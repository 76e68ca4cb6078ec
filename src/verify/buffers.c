/* Rules about buffers, b(f32[2]): arrays pinned in memory, which custom calls update in place. A
 * buffer is passed from one writer to the next, so each of its values has at most one. */
#include "verify/verifier.h"

/* For each tuple, buffer_shapes remembers a buffer within it, or else the tuple itself. */
static bool holds_buffer(Verifier *v, const Shape *s)
{
    if (!shape_is_tuple(s))
        return s->type == TYPE_BUFFER;
    const Shape *known = map_get(&v->buffer_shapes, s);
    if (known)
        return known->type == TYPE_BUFFER;
    known = s;
    FOR_EACH(element, s->elements)
        if (holds_buffer(v, *element))
            known = shape_is_tuple(*element) ? map_get(&v->buffer_shapes, *element) : *element;
    map_put(&v->buffer_shapes, s, (void *)known);
    return known != s;
}

/* The index of each buffer within a shape. */
typedef VEC(Ints) Parts;

static void find_buffers(Verifier *v, const Shape *s, Ints index, Parts *parts)
{
    if (s->type == TYPE_BUFFER)
        VEC_PUSH(&v->arena, parts, index);
    for (int64_t i = 0; shape_is_tuple(s) && i < s->elements.count; i++)
        if (holds_buffer(v, s->elements.at[i]))
            find_buffers(v, s->elements.at[i], ints_concat(&v->arena, index, INTS(i)), parts);
}

static Parts buffers_in(Verifier *v, const Shape *s)
{
    Parts parts = {0};
    if (holds_buffer(v, s))
        find_buffers(v, s, NO_INTS, &parts);
    return parts;
}

typedef struct {
    const Instr *in;
    Ints index;
} Holder;

static bool writes_operands(const Instr *in)
{
    return op_has(in->op, TRAIT_CONTROL_FLOW) || in->op == OP_CUSTOM_CALL || in->op == OP_FUSION ||
           in->op == OP_DYNAMIC_UPDATE_SLICE;
}

/* Follows a buffer through tuples. The next turn of a loop counts as a writer. */
static bool has_several_writers(Verifier *v, Holder origin)
{
    enum { MOST_STEPS = 1 << 12 }; /* Copies of copies of a tuple multiply the paths. */
    const Instr *caller = origin.in->parent->caller;
    VEC(Holder) pending = {0};
    int64_t writers = 0, steps = 0;
    VEC_PUSH(&v->arena, &pending, origin);
    while (pending.count && writers < 2) {
        Holder at = VEC_POP(&pending);
        FOR_EACH_USE(use, at.in) {
            const Instr *user = use->user;
            if (steps++ == MOST_STEPS)
                return writers > 1;
            if (user->op == OP_TUPLE && instr_is_root(user)) {
                writers += caller && caller->op == OP_WHILE;
            } else if (user->op == OP_TUPLE) {
                Ints index = ints_concat(&v->arena, INTS(use_operand_index(use)), at.index);
                VEC_PUSH(&v->arena, &pending, (Holder){user, index});
            } else if (user->op == OP_GET_TUPLE_ELEMENT) {
                if (at.index.count && at.index.at[0] == attr_int(user, ATTR_INDEX))
                    VEC_PUSH(&v->arena, &pending,
                             (Holder){user, {at.index.at + 1, at.index.count - 1}});
            } else {
                writers += writes_operands(user);
            }
        }
    }
    return writers > 1;
}

static bool check_writers(Verifier *v, const Instr *in)
{
    Parts parts = buffers_in(v, in->shape);
    FOR_EACH(index, parts)
        if (has_several_writers(v, (Holder){in, *index}))
            return instr_error(v->diags, in, instr_place(in),
                               "the buffer at %s of its result has more than one writer",
                               ints_text(&v->arena, *index));
    return true;
}

enum { THE_RESULT = -1 };

/* Every buffer of an operand, or of the result, is named by exactly one alias. */
static bool check_aliased_once(Verifier *v, const Instr *in, const Map *counts, int operand)
{
    Parts parts = buffers_in(v, operand == THE_RESULT ? in->shape : in->operands[operand]->shape);
    FOR_EACH(index, parts) {
        const int64_t *count = map_str_get(counts, verifier_part_key(v, operand, *index));
        if (!count || *count != 1)
            return instr_error(
                v->diags, in, operand == THE_RESULT ? instr_place(in) : operand_place(in, operand),
                "output_to_operand_aliasing must name the buffer at %s of this %s once",
                ints_text(&v->arena, *index), operand == THE_RESULT ? "result" : "operand");
    }
    return true;
}

static void count_part(Verifier *v, Map *counts, int64_t operand, Ints index)
{
    void **slot = map_str_slot(counts, verifier_part_key(v, operand, index));
    if (!*slot)
        *slot = NEW(&v->arena, int64_t);
    ++*(int64_t *)*slot;
}

static bool check_updates_in_place(Verifier *v, const Instr *in)
{
    Aliases aliases = attr(in, ATTR_OUTPUT_ALIASING).aliases;
    Map counts = {.arena = &v->arena};
    FOR_EACH(alias, aliases) {
        count_part(v, &counts, alias->operand, alias->index);
        count_part(v, &counts, THE_RESULT, alias->output);
    }
    for (int i = THE_RESULT; i < in->operand_count; i++)
        if (!check_aliased_once(v, in, &counts, i))
            return false;
    return true;
}

static bool check_custom_call(Verifier *v, const Instr *in)
{
    bool pins = is_custom_call(in, "Pin"), yields_buffer = in->shape->type == TYPE_BUFFER;
    if (is_custom_call(in, "CreateBuffer"))
        return (in->operand_count == 0 && yields_buffer) ||
               instr_error(v->diags, in, instr_place(in),
                           "CreateBuffer takes no operands and yields a buffer");
    if (!pins && !is_custom_call(in, "Unpin"))
        return check_updates_in_place(v, in);
    const Shape *operand = in->operand_count == 1 ? in->operands[0]->shape : in->shape;
    const Shape *array = pins ? operand : in->shape, *buffer = pins ? in->shape : operand;
    return (shape_is_array(array) && buffer->type == TYPE_BUFFER &&
            attr(in, ATTR_OUTPUT_ALIASING).aliases.count == 1) ||
           instr_error(v->diags, in, instr_place(in), "%s, which it must alias",
                       pins ? "Pin makes a buffer of one array"
                            : "Unpin makes an array of one buffer");
}

static bool touches_buffer(Verifier *v, const Instr *in)
{
    bool found = holds_buffer(v, in->shape);
    for (int i = 0; i < in->operand_count && !found; i++)
        found = holds_buffer(v, in->operands[i]->shape);
    return found;
}

/* Instructions that hand buffers on, to be checked where they arrive. */
static bool only_carries(const Instr *in)
{
    return in->op == OP_TUPLE || in->op == OP_GET_TUPLE_ELEMENT || in->op == OP_ASYNC_START ||
           in->op == OP_ASYNC_UPDATE || in->op == OP_ASYNC_DONE ||
           computation_is_async(in->parent) ||
           (in->op == OP_CALL &&
            pairs_get(attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs, "_xla_stream_annotation").at);
}

bool verify_buffers(Verifier *v, const Instr *in)
{
    if (in->op == OP_CUSTOM_CALL)
        return check_custom_call(v, in) && check_writers(v, in);
    if (only_carries(in) || !touches_buffer(v, in))
        return true;
    if (in->op == OP_WHILE || in->op == OP_DYNAMIC_UPDATE_SLICE ||
        (in->op == OP_PARAMETER && in->parent != v->module->entry))
        return check_writers(v, in);
    return instr_error(v->diags, in, instr_place(in), "%s cannot take or yield a buffer",
                       in->op == OP_PARAMETER ? "the entry computation" : "this opcode");
}
