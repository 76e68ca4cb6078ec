#include "cpu/emit.h"

#include "analysis/access.h"
#include "analysis/dataflow.h"
#include "analysis/in_place.h"
#include "cpu/library.h"
#include "cpu/pack.h"
#include "cpu/print.h"
#include "custom/custom_call.h"
#include "device/describe.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    INLINE_CYCLES = 2000,
    MAX_FUNCTION_BYTES = 8000,
    LARGE_COPY = 256 << 10,
};

#define TEXT(e, ...) arena_printf((e)->arena, __VA_ARGS__)

void emit_line(Emitter *e, const char *format, ...)
{
    e->indent -= format[0] == '}';
    buf_repeat(&e->statements, ' ', 4 * e->indent);
    va_list args;
    va_start(args, format);
    buf_vprintf(&e->statements, format, args);
    va_end(args);
    e->indent += e->statements.at[e->statements.count - 1] == '{';
    buf_char(&e->statements, '\n');
}

const char *emit_address(Emitter *e, Location location)
{
    switch (location.kind) {
    case LOCATION_PARAMETER:
        return TEXT(e, "in[%" PRId64 "]", location.at);
    case LOCATION_RESULT:
        return TEXT(e, "out[%" PRId64 "]", location.at);
    case LOCATION_CONSTANT:
        e->constants[location.at] = location.literal;
        return TEXT(e, e->self_contained ? "(void *)constant_%" PRId64 : "constants[%" PRId64 "]",
                    location.at);
    case LOCATION_WORKSPACE:
        return TEXT(e, "ws + %" PRId64, location.at);
    default:
        return NULL;
    }
}

const char *emit_array_address(Emitter *e, Location location, int64_t bytes)
{
    FOR_EACH(local, e->locals)
        if (location_equal(local->home, location) && bytes <= local->bytes)
            return TEXT(e, "state%d", (int)(local - e->locals.at));
    return emit_address(e, location);
}

static void add_addresses(Emitter *e, const Instr *in, Addresses *list)
{
    Locations leaves = buffers_leaves(e->arena, e->plan, in);
    ShapeList shapes = shape_leaves(e->arena, in->shape);
    for (int64_t i = 0; i < leaves.count; i++)
        if (leaves.at[i].kind != LOCATION_NONE)
            VEC_PUSH(e->arena, list,
                     emit_array_address(e, leaves.at[i], shape_bytes(shapes.at[i])));
}

Addresses emit_addresses_of(Emitter *e, const Instr *in)
{
    Addresses list = {0};
    for (int i = 0; i < in->operand_count; i++)
        add_addresses(e, in->operands[i], &list);
    add_addresses(e, in, &list);
    return list;
}

const char *emit_address_list(Emitter *e, const char *const *addresses, int64_t count)
{
    Buf out = {0};
    buf_text(&out, count ? "(void *[]){" : "(void *[]){0");
    for (int64_t i = 0; i < count; i++)
        buf_printf(&out, "%s%s", i ? ", " : "", addresses[i]);
    buf_char(&out, '}');
    return buf_finish(&out, e->arena);
}

const Function *emit_function(Emitter *e, const Region *region, bool in_place, int64_t *tasks)
{
    Arena scratch = {0};
    Nest nest;
    if (!region_lower(&scratch, region, &nest, e->diags)) {
        arena_free(&scratch);
        return NULL;
    }
    if (!region->updates)
        nest_pack(&nest, e->vector_bytes);
    Kernel kernel = loops_arrange(&scratch, &nest);
    loops_tune(&scratch, &kernel, e->vector_bytes, !region->columns);
    Buf body = {0};
    kernel_print(&body, &scratch, &kernel, in_place);
    arena_free(&scratch);
    *tasks = kernel.tasks;

    Function *f = map_str_get(&e->functions_by_body, buf_view(&body));
    if (!f) {
        f = NEW(e->arena, Function);
        *f = (Function){region->columns ? "EPILOGUE" : "TASK",
                        TEXT(e, "kernel_%" PRId64, e->functions.count),
                        str_of(str_copy(e->arena, buf_view(&body))),
                        e->in_loop && !region->columns && kernel.cycles < INLINE_CYCLES};
        *map_str_slot(&e->functions_by_body, f->body) = f;
        VEC_PUSH(e->arena, &e->functions, f);
    }
    buf_free(&body);
    return f;
}

bool emit_kernel_call(Emitter *e, const Region *region, Addresses arrays, bool in_place)
{
    int64_t tasks;
    const Function *f = emit_function(e, region, in_place, &tasks);
    const char *list = emit_address_list(e, arrays.at, arrays.count);
    if (f && tasks > 1)
        emit_line(e, "rt->parallel(rt, %s, %s, %" PRId64 ", 1);", f->name, list, tasks);
    else if (f)
        emit_line(e, "%s(rt, %s, 0, 1);", f->name, list);
    return f;
}

static void emit_move(Emitter *e, Location to, Location from, int64_t bytes)
{
    if (bytes > 0 && !location_equal(to, from))
        emit_line(e, "%s%s, %s, %" PRId64 ");",
                  bytes < LARGE_COPY ? "__builtin_memcpy(" : "copy_large(rt, ",
                  emit_array_address(e, to, bytes), emit_array_address(e, from, bytes), bytes);
}

static bool emit_copy(Emitter *e, const Instr *in)
{
    Locations to = buffers_leaves(e->arena, e->plan, in);
    Locations from = buffers_leaves(e->arena, e->plan, in->operands[0]);
    ShapeList shapes = shape_leaves(e->arena, in->shape);
    for (int64_t i = 0; i < shapes.count; i++)
        emit_move(e, to.at[i], from.at[i], shape_bytes(shapes.at[i]));
    return true;
}

/* One kernel for very many operands would take long to compile. */
static bool emit_wide_concatenate(Emitter *e, const Instr *in)
{
    Addresses arrays = emit_addresses_of(e, in);
    int64_t rows = ints_product((Ints){in->shape->dims.at, attr_ints(in, ATTR_DIMENSIONS).at[0]});
    int64_t offset = 0;
    for (int i = 0; i < in->operand_count; i++) {
        int64_t bytes = shape_bytes(in->operands[i]->shape) / rows;
        emit_line(
            e, "copy_rows((char *)(%s) + %" PRId64 ", %" PRId64 ", %s, %" PRId64 ", %" PRId64 ");",
            VEC_LAST(&arrays), offset, shape_bytes(in->shape) / rows, arrays.at[i], bytes, rows);
        offset += bytes;
        emit_may_break(e);
    }
    return true;
}

/* A fusion, or an instruction that could be in one. */
static bool emit_loops(Emitter *e, const Instr *in)
{
    Region region = {instr_operands(in), .root = in};
    if (in->op == OP_FUSION) {
        const Computation *fused = attr_computation(in, ATTR_CALLS);
        region = (Region){instrs_of(fused->parameters), fused->root,
                          .unrolled = attr_int(in, ATTR_FUSION_KIND) == FUSION_CUSTOM};
    }
    const Instr *root = region.root;
    region.updates = root->op == OP_SCATTER ||
                     (root->op == OP_DYNAMIC_UPDATE_SLICE && instr_updated_operand(in, 0) >= 0 &&
                      (in == root || root->operands[0]->op == OP_PARAMETER));
    Locations results = buffers_leaves(e->arena, e->plan, in);
    for (int i = 0; region.updates && i < results.count; i++) {
        const Instr *target = root->operands[i];
        target = in == root ? target : in->operands[attr_int(target, ATTR_NUMBER)];
        emit_move(e, results.at[i], buffers_location(e->plan, target), shape_bytes(target->shape));
    }
    bool in_place = region.updates;
    for (int i = 0; i < in->operand_count; i++)
        FOR_EACH(result, results)
            in_place |= location_equal(*result, buffers_location(e->plan, in->operands[i]));
    return emit_kernel_call(e, &region, emit_addresses_of(e, in), in_place);
}

static bool communicates(const Module *m)
{
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            if (op_is_exchange(in->op))
                return true;
    return false;
}

static bool emit_random_state(Emitter *e, const Instr *in)
{
    emit_line(e, "__builtin_memcpy(%s, run->random, %" PRId64 ");",
              emit_address(e, buffers_location(e->plan, in)), min64(shape_bytes(in->shape), 16));
    emit_line(e, "random_advance(run->random, %" PRIu64 "ULL);",
              (uint64_t)attr_int(in, ATTR_DELTA));
    return true;
}

static bool emit_exchange(Emitter *e, const Instr *in)
{
    if (e->self_contained)
        return diag_error(e->diags, instr_place(in),
                          "stand-alone C has no other devices and no host, so it cannot run %s",
                          op_name(in->op));
    const Exchange *exchange = exchange_describe(e->arena, in, e->diags);
    Addresses inputs = {0}, outputs = {0};
    for (int i = 0; i < in->operand_count; i++)
        add_addresses(e, in->operands[i], &inputs);
    add_addresses(e, in, &outputs);
    emit_line(e,
              "if (!((Device *)run->device)->exchange(run->device, run->exchanges[%" PRId64
              "], (const void *const *)%s, %s)) return 0;",
              e->exchanges.count, emit_address_list(e, inputs.at, inputs.count),
              emit_address_list(e, outputs.at, outputs.count));
    VEC_PUSH(e->arena, &e->exchanges, exchange);
    return exchange;
}

static bool emit_unknown(Emitter *e, const Instr *in)
{
    CustomCall call;
    if (in->op == OP_CUSTOM_CALL && !custom_call_describe(e->arena, in, NULL, &call, e->diags))
        return false;
    return diag_error(e->diags, instr_place(in), "the CPU backend cannot compile this %s",
                      op_name(in->op));
}

typedef bool Emit(Emitter *e, const Instr *in);

/* NULL if it needs no code. */
static Emit *emitter_for(const Instr *in)
{
    static Emit *const by_opcode[OP_COUNT] = {
        [OP_WHILE] = emit_while,
        [OP_CONDITIONAL] = emit_conditional,
        [OP_CALL] = emit_call,
        [OP_COPY] = emit_copy,
        [OP_RNG_GET_AND_UPDATE_STATE] = emit_random_state,
    };
    if (op_is_exchange(in->op))
        return emit_exchange;
    if (in->op == OP_PARAMETER || in->op == OP_CONSTANT || instr_only_forwards(in))
        return NULL;
    if (by_opcode[in->op])
        return by_opcode[in->op];
    if (shape_bytes(in->shape) == 0 && in->op != OP_CUSTOM_CALL)
        return NULL;
    if (library_core(in))
        return emit_library_call;
    if (in->op == OP_CONCATENATE && !instr_is_loopable(in))
        return emit_wide_concatenate;
    return in->op == OP_FUSION || in->op == OP_SCATTER || instr_is_loopable(in) ? emit_loops
                                                                                : emit_unknown;
}

/* A name may hold anything, and must stay a comment. */
static void append_comment(Buf *out, int indent, const char *name)
{
    buf_repeat(out, ' ', 4 * indent);
    buf_text(out, "/* ");
    for (const char *at = name; *at && at < name + 80; at++)
        buf_char(out, isalnum((unsigned char)*at) || strchr("._-", *at) ? *at : '_');
    buf_text(out, " */\n");
}

static bool emit_instr(Emitter *e, const Instr *in)
{
    if (in->op == OP_CONSTANT && !literal_is_known(attr(in, ATTR_VALUE).literal))
        return diag_error(e->diags, instr_place(in),
                          "constant '%s' was printed as {...}, so its value is unknown; dump the "
                          "module again with --xla_dump_large_constants=true",
                          in->name);
    Emit *emit = emitter_for(in);
    if (!emit)
        return true;
    append_comment(&e->statements, e->indent, in->name);
    bool ok = emit(e, in);
    if (e->profile && !instr_is_control_flow(in)) {
        emit_line(e, "run->tick(run, %" PRId64 ");", e->steps.count);
        VEC_PUSH(e->arena, &e->steps, in);
    }
    emit_may_break(e);
    return ok;
}

bool emit_statements(Emitter *e, const Computation *c)
{
    FOR_EACH_INSTR(in, c)
        if (!emit_instr(e, in))
            return false;
    return true;
}

/* Moves the statements so far into a function. */
static void close_function(Emitter *e, const char *linkage, const char *suffix)
{
    buf_printf(&e->program, "%s int computation_%d%s(Run *run)\n{\n    OPEN(run);\n", linkage,
               e->computation->id, suffix);
    buf_str(&e->program, buf_view(&e->statements));
    buf_text(&e->program, "    return 1;\n}\n\n");
    e->statements.count = 0;
}

static void close_part(Emitter *e)
{
    close_function(e, "OUTLINE", TEXT(e, "_part_%d", e->parts++));
}

void emit_may_break(Emitter *e)
{
    if (e->indent == 1 && e->statements.count > MAX_FUNCTION_BYTES)
        close_part(e);
}

static bool emit_computation(Emitter *e, const Computation *c)
{
    e->computation = c;
    e->parts = 0;
    e->indent = 1;
    if (!emit_statements(e, c))
        return false;
    if (e->parts)
        close_part(e);
    for (int i = 0; i < e->parts; i++)
        emit_line(e, "if (!computation_%d_part_%d(run)) return 0;", c->id, i);
    append_comment(&e->program, 0, c->name);
    close_function(e, e->in_loop ? "static inline" : "static", "");
    return true;
}

int64_t emit_scratch_bytes(const Instr *in, UNUSED void *context)
{
    return library_core(in) ? library_scratch_bytes(library_core(in)) : 0;
}

bool emit_module(Emitter *e, const Module *m)
{
    e->plan = buffers_assign(e->arena, m, emit_scratch_bytes, NULL, e->diags);
    if (!e->plan)
        return false;
    e->constants = NEW_ARRAY(e->arena, const Literal *, buffers_constant_count(e->plan));
    e->functions_by_body.arena = e->arena;
    e->communicates = communicates(m);
    enum { NEVER, ONCE, IN_LOOP } *runs = arena_alloc(e->arena, m->id_limit, sizeof *runs);
    runs[m->entry->id] = ONCE;
    for (const Computation *c = m->last; c; c = c->previous)
        FOR_EACH_INSTR(in, c)
            if (runs[c->id] && instr_is_control_flow(in) && !is_tight_loop(in))
                for (int i = 0; i < instr_callee_count(in); i++)
                    runs[instr_callee(in, i)->id] = in->op == OP_WHILE ? IN_LOOP : runs[c->id];
    bool ok = true;
    FOR_EACH_COMPUTATION(c, m) {
        e->in_loop = runs[c->id] == IN_LOOP;
        ok = ok && (runs[c->id] == NEVER || emit_computation(e, c));
    }
    buf_free(&e->statements);
    return ok;
}
