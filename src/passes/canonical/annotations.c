/* Passes that write down what they find: trip counts, origins, and which buffers can be reused. */
#include "analysis/trip_count.h"
#include "passes/expand/expand.h"
#include "passes/simplify/tuples.h"

#include <inttypes.h>
#include <stdlib.h>

static bool forward_final_count(PassContext *cx, Instr *loop, int64_t slot, int64_t value)
{
    Instrs reads = tuple_reads(cx->scratch, loop);
    bool changed = false;
    FOR_EACH(read, reads) {
        Builder b = builder_before(*read, cx->scratch);
        if (attr_int(*read, ATTR_INDEX) == slot)
            changed |=
                expand_replace(cx, &b, *read, build_scalar_int(&b, (*read)->shape->type, value));
    }
    return changed;
}

/* The note is XLA's WhileLoopBackendConfig, as JSON. It has a start and a step only where the
 * counter rises from 0 or above. */
static bool annotate_loop(PassContext *cx, Instr *loop)
{
    LoopCounter counter;
    if (!loop_counter(loop, &counter))
        return false;
    int64_t trips = loop_trip_count(loop), last;
    bool rises = trips > 0 && counter.is_known && counter.start >= 0 && counter.step > 0 &&
                 checked_multiply(trips, counter.step, &last) &&
                 checked_add(last, counter.start, &last);
    Buf json = {0};
    buf_char(&json, '{');
    if (trips >= 0)
        buf_printf(&json, "\"known_trip_count\":{\"n\":\"%" PRId64 "\"},", trips);
    if (rises)
        buf_printf(&json,
                   "\"known_init_step\":{\"init\":\"%" PRId64 "\",\"step\":\"%" PRId64 "\"},",
                   counter.start, counter.step);
    buf_printf(&json,
               "\"known_induction_variable\":{\"tuple_index\":\"%" PRId64
               "\"},\"dynamic_variables\":[]}",
               counter.slot);
    Str note = str_of(buf_finish(&json, &cx->module->arena));
    bool is_new = !str_equal(note, attr(loop, ATTR_BACKEND_CONFIG).text);
    attr_set(loop, ATTR_BACKEND_CONFIG, (AttrValue){.text = note});
    return (rises && forward_final_count(cx, loop, counter.slot, last)) || is_new;
}

bool pass_trip_count_annotator(PassContext *cx, Computation *c)
{
    bool changed = false;
    FOR_EACH_INSTR(in, c)
        changed |= in->op == OP_WHILE && annotate_loop(cx, in);
    return changed;
}

/* Each array within `shape`, the part at `index`, comes from the instruction of that name. */
static Origin own_origin(Arena *arena, const char *name, const Shape *shape, Ints index)
{
    if (!shape_is_tuple(shape))
        return (Origin){ORIGIN_ARRAY, str_of(name), .index = index};
    Origin *elements = NEW_ARRAY(arena, Origin, shape->elements.count);
    for (int64_t i = 0; i < shape->elements.count; i++)
        elements[i] =
            own_origin(arena, name, shape->elements.at[i], ints_concat(arena, index, INTS(i)));
    return (Origin){ORIGIN_TUPLE, .elements = {elements, shape->elements.count}};
}

/* tuple and get-tuple-element only pass on the origins of their operands. */
static Origin origin_of(Arena *arena, const Instr *in)
{
    const Origin *whole =
        in->op == OP_GET_TUPLE_ELEMENT ? attr(in->operands[0], ATTR_ORIGIN).origin : NULL;
    if (whole && attr_int(in, ATTR_INDEX) < whole->elements.count)
        return whole->elements.at[attr_int(in, ATTR_INDEX)];
    Origin origin = own_origin(arena, in->name, in->shape, NO_INTS);
    for (int i = 0; in->op == OP_TUPLE && i < in->operand_count; i++) {
        const Origin *part = attr(in->operands[i], ATTR_ORIGIN).origin;
        if (part && part->kind != ORIGIN_SYNTHETIC_CALL)
            ((Origin *)origin.elements.at)[i] = *part;
    }
    return origin;
}

/* The text of an asynchronous shorthand does not name what it wraps. */
bool pass_add_original_value(PassContext *cx, Computation *c)
{
    bool changed = false;
    if (c->caller && c->caller->op == OP_ASYNC_START)
        return false;
    FOR_EACH_INSTR(in, c) {
        if (attr_present(in, ATTR_ORIGIN) || in->shape->leaf_count == 0)
            continue;
        Origin *origin = NEW(&cx->module->arena, Origin);
        *origin = origin_of(&cx->module->arena, in);
        attr_set(in, ATTR_ORIGIN, (AttrValue){.origin = origin});
        changed = true;
    }
    return changed;
}

typedef VEC(Alias) AliasVec;

/* Donated arrays of one size in one memory space, which are given out in turn. */
typedef struct {
    AliasVec arrays;
    int64_t used;
} Shelf;

typedef struct {
    Arena *arena; /* The module's. */
    Map shelves;
    Map parts; /* What is known of a parameter's or the result's part, by slot_for. */
    AliasVec aliases;
    bool takes_any;
} Matcher;

enum { RESULT = -1 };
static char is_donor, is_aliased; /* Their addresses are the values of `parts`. */

static void **slot_for(Map *map, int64_t first, Ints rest)
{
    Ints key = ints_concat(map->arena, INTS(first), rest);
    return map_str_slot(map, (Str){(const char *)key.at, key.count * (int64_t)sizeof *key.at});
}

static Shelf *shelf_for(Matcher *m, const Shape *array)
{
    int64_t space = array->layout.details ? array->layout.details->memory_space : 0;
    void **slot = slot_for(&m->shelves, shape_bytes(array), INTS(space));
    return *slot = *slot ? *slot : NEW(m->shelves.arena, Shelf);
}

/* Shelves the free arrays of a parameter, or gives those of the RESULT one from the shelves. */
static void match_arrays(Matcher *m, int64_t owner, const Shape *shape, Ints index)
{
    void *known = *slot_for(&m->parts, owner, index);
    if (known == &is_aliased)
        return;
    for (int64_t i = 0; shape_is_tuple(shape) && i < shape->elements.count; i++)
        match_arrays(m, owner, shape->elements.at[i], ints_concat(m->arena, index, INTS(i)));
    if (!shape_is_array(shape) || shape->has_dynamic)
        return;
    Shelf *shelf = shelf_for(m, shape);
    if (owner != RESULT && (known == &is_donor || m->takes_any)) {
        VEC_PUSH(m->shelves.arena, &shelf->arrays, (Alias){.operand = owner, .index = index});
    } else if (owner == RESULT && shelf->used < shelf->arrays.count) {
        Alias alias = shelf->arrays.at[shelf->used++];
        alias.output = index;
        *slot_for(&m->parts, alias.operand, alias.index) = &is_aliased;
        VEC_PUSH(m->arena, &m->aliases, alias);
    }
}

static int compare_outputs(const void *a, const void *b)
{
    Ints x = ((const Alias *)a)->output, y = ((const Alias *)b)->output;
    for (int64_t i = 0; i < x.count && i < y.count; i++)
        if (x.at[i] != y.at[i])
            return x.at[i] < y.at[i] ? -1 : 1;
    return (int)(x.count - y.count);
}

bool pass_optimize_buffer_alias(PassContext *cx, Module *module)
{
    Aliases given = module_attr(module, ATTR_INPUT_OUTPUT_ALIAS).aliases;
    Aliases donors = module_attr(module, ATTR_BUFFER_DONOR).aliases;
    Matcher m = {&module->arena,
                 {.arena = cx->scratch},
                 {.arena = cx->scratch},
                 .takes_any = !pass_option(cx, "only-donors")};
    FOR_EACH(donor, donors)
        *slot_for(&m.parts, donor->operand, donor->index) = &is_donor;
    FOR_EACH(alias, given) {
        *slot_for(&m.parts, alias->operand, alias->index) = &is_aliased;
        *slot_for(&m.parts, RESULT, alias->output) = &is_aliased;
        VEC_PUSH(m.arena, &m.aliases, *alias);
    }
    Signature entry = module_entry_layout(module);
    for (int64_t i = 0; i < entry.parameters->elements.count; i++)
        match_arrays(&m, i, entry.parameters->elements.at[i], NO_INTS);
    match_arrays(&m, RESULT, entry.result, NO_INTS);
    if (m.aliases.count == given.count)
        return false;
    AliasVec left = {0};
    FOR_EACH(donor, donors)
        if (*slot_for(&m.parts, donor->operand, donor->index) == &is_donor)
            VEC_PUSH(m.arena, &left, *donor);
    qsort(m.aliases.at, m.aliases.count, sizeof *m.aliases.at, compare_outputs);
    module_set_attr(module, ATTR_INPUT_OUTPUT_ALIAS,
                    (AttrValue){.aliases = {m.aliases.at, m.aliases.count}});
    module_set_attr(module, ATTR_BUFFER_DONOR, (AttrValue){.aliases = {left.at, left.count}});
    return true;
}
