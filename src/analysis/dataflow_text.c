/* The dataflow and points-to stages. */
#include "analysis/dataflow.h"

static void print_place(Buf *out, const Instr *in, Ints index)
{
    buf_char(out, '%');
    buf_text(out, in->name);
    if (!shape_is_tuple(in->shape))
        return;
    buf_char(out, '{');
    ints_print(out, index);
    buf_char(out, '}');
}

void value_print(Buf *out, const Value *v)
{
    print_place(out, v->instr, v->index);
}

static void print_flow_of(Buf *out, const Value *v)
{
    buf_text(out, "  ");
    value_print(out, v);
    buf_text(out, ": ");
    buf_str(out, shape_is_tuple(v->shape) ? STR("tuple") : v->shape->text);
    FOR_EACH(source, v->sources) {
        buf_text(out, source == v->sources.at ? ", from " : " or ");
        value_print(out, *source);
    }
    FOR_EACH(reader, v->readers)
        buf_printf(out, "%s %%%s", reader == v->readers.at ? ", read by" : "", (*reader)->name);
    buf_text(out, v->escapes ? ", escapes\n" : "\n");
}

void dataflow_print(Buf *out, const Module *m)
{
    Arena arena = {0};
    const Dataflow *flow = dataflow_analyze(&arena, m);
    FOR_EACH_COMPUTATION(c, m) {
        if (computation_is_fused(c))
            continue;
        ValueVec values = flow->locals[c->id];
        buf_printf(out, "%%%s: %lld value%s\n", c->name, (long long)values.count,
                   values.count == 1 ? "" : "s");
        FOR_EACH(v, values)
            print_flow_of(out, *v);
    }
    arena_free(&arena);
}

/* A tuple that is forwarded whole takes one line, so the text is no longer than the module's. */
static void print_targets(Buf *out, Arena *arena, const Instr *in, IntVec *index, const Value *v)
{
    buf_text(out, "  ");
    print_place(out, in, ints_of(*index));
    if (v->instr != in) {
        buf_text(out, " -> ");
        value_print(out, v);
        buf_char(out, '\n');
        return;
    }
    buf_text(out, " is defined here\n");
    for (int64_t i = 0; shape_is_tuple(v->shape) && i < v->shape->elements.count; i++) {
        VEC_PUSH(arena, index, i);
        print_targets(out, arena, in, index, v->elements[i]);
        index->count--;
    }
}

void points_to_print(Buf *out, const Module *m)
{
    Arena arena = {0};
    const Dataflow *flow = points_to_analyze(&arena, m);
    IntVec index = {0};
    FOR_EACH_COMPUTATION(c, m) {
        if (computation_is_fused(c))
            continue;
        buf_printf(out, "%%%s:\n", c->name);
        FOR_EACH_INSTR(in, c)
            print_targets(out, &arena, in, &index, dataflow_value(flow, in));
    }
    arena_free(&arena);
}
