/* Control flow. It moves no data: buffer assignment has put each argument where it is wanted. */
#include "analysis/call_graph.h"
#include "cpu/emit.h"
#include "device/describe.h"

#include <inttypes.h>

enum {
    MAX_TIGHT_LOOP = 200, /* Instructions. */
    MAX_LOCALS = 32,
    MAX_LOCAL_BYTES = 64,
};

static const char *call_of(Emitter *e, const Computation *c)
{
    return arena_printf(e->arena, "if (!computation_%d(run)) return 0;", c->id);
}

static const char *scalar_at(Emitter *e, const Instr *in)
{
    return arena_printf(
        e->arena, "*(%s *)(%s)", type_name(type_in_memory(in->shape->type)),
        emit_array_address(e, buffers_location(e->plan, in), shape_bytes(in->shape)));
}

static bool only_computes(const Computation *c)
{
    FOR_EACH_INSTR(in, c)
        if (instr_is_control_flow(in) || op_is_exchange(in->op) || instr_has_effect(in) ||
            library_core(in))
            return false;
    return c->instr_count <= MAX_TIGHT_LOOP;
}

bool is_tight_loop(const Instr *in)
{
    return in->op == OP_WHILE && only_computes(attr_computation(in, ATTR_CONDITION)) &&
           only_computes(attr_computation(in, ATTR_BODY));
}

/* The small state that it changes moves into variables, which the C compiler can keep in registers.
 */
static void open_locals(Emitter *e, const Instr *loop)
{
    Locations leaves = buffers_leaves(e->arena, e->plan, loop);
    ShapeList shapes = shape_leaves(e->arena, loop->shape);
    for (int64_t i = 0; i < leaves.count && e->locals.count < MAX_LOCALS; i++) {
        Local local = {leaves.at[i], shape_bytes(shapes.at[i])};
        int64_t leaf = i;
        const Instr *next = leaf_source(attr_computation(loop, ATTR_BODY)->root, &leaf);
        if (next->op == OP_PARAMETER || local.bytes == 0 || local.bytes > MAX_LOCAL_BYTES)
            continue;
        emit_line(e, "LOCAL(state%d, %s, %" PRId64 ");", (int)e->locals.count,
                  emit_address(e, local.home), local.bytes);
        VEC_PUSH(e->arena, &e->locals, local);
    }
}

static void close_locals(Emitter *e)
{
    FOR_EACH(local, e->locals)
        emit_line(e, "__builtin_memcpy(%s, state%d, %" PRId64 ");", emit_address(e, local->home),
                  (int)(local - e->locals.at), local->bytes);
    e->locals.count = 0;
}

bool emit_while(Emitter *e, const Instr *in)
{
    const Computation *parts[] = {attr_computation(in, ATTR_CONDITION),
                                  attr_computation(in, ATTR_BODY)};
    bool tight = is_tight_loop(in), was_in_loop = e->in_loop, ok = true;
    e->in_loop = true;
    if (tight) {
        emit_line(e, "{");
        open_locals(e, in);
    }
    emit_line(e, "for (;;) {");
    if (e->communicates)
        emit_line(e, "if (DEVICE_STOPPED((Device *)run->device)) return 0;");
    for (int i = 0; i < 2 && ok; i++) {
        if (tight)
            ok = emit_statements(e, parts[i]);
        else
            emit_line(e, "%s", call_of(e, parts[i]));
        if (i == 0)
            emit_line(e, "if (!%s) break;", scalar_at(e, parts[0]->root));
    }
    emit_line(e, "}");
    if (tight) {
        close_locals(e);
        emit_line(e, "}");
    }
    e->in_loop = was_in_loop;
    return ok;
}

/* A pred picks the first of two branches if it is true; a number out of range picks the last. */
bool emit_conditional(Emitter *e, const Instr *in)
{
    Computations branches = attr(in, ATTR_BRANCHES).computations;
    emit_line(e, "switch (%s%s) {", in->operands[0]->shape->type == TYPE_PRED ? "(int)!" : "",
              scalar_at(e, in->operands[0]));
    for (int64_t i = 0; i < branches.count; i++)
        emit_line(e, "%s: %s break;",
                  i + 1 < branches.count ? arena_printf(e->arena, "case %" PRId64, i) : "default",
                  call_of(e, branches.at[i]));
    emit_line(e, "}");
    return true;
}

bool emit_call(Emitter *e, const Instr *in)
{
    emit_line(e, "%s", call_of(e, attr_computation(in, ATTR_TO_APPLY)));
    return true;
}
