/* From a module to its table of steps. */
#include "exec/builder.h"

#include "analysis/access.h"
#include "analysis/dataflow.h"
#include "analysis/in_place.h"
#include "analysis/trip_count.h"
#include "device/describe.h"

#include <math.h>

/* What a loop of unknown length is taken to have. To overrate one costs a compilation; to underrate
 * one has no bound. */
enum { UNKNOWN_TRIPS = 10000 };

/* Appends the arrays of an instruction's result. */
static void add_slices(TableBuilder *b, const Instr *in, SliceVec *slices)
{
    Locations leaves = buffers_leaves(b->scratch, b->plan, in);
    ShapeList shapes = shape_leaves(b->scratch, in->shape);
    for (int64_t i = 0; i < leaves.count; i++)
        if (leaves.at[i].kind != LOCATION_NONE)
            VEC_PUSH(b->scratch, slices,
                     {leaves.at[i], shapes.at[i]->type, shape_bytes(shapes.at[i])});
}

static SliceVec slices_of(TableBuilder *b, const Instr *in)
{
    SliceVec slices = {0};
    add_slices(b, in, &slices);
    return slices;
}

static Step *add_step(TableBuilder *b, StepKind kind, const Instr *in, SliceVec arrays)
{
    Executable *exe = b->exe;
    VEC_PUSH(b->scratch, &b->steps,
             {kind, .in = in,
              .arrays = {COPY_ARRAY(b->arena, arrays.at, arrays.count), arrays.count},
              .number = exe->step_count++, .first_array = exe->array_count});
    exe->array_count += arrays.count;
    FOR_EACH(array, arrays)
        if (array->location.kind == LOCATION_CONSTANT)
            b->constants[array->location.at] = array->location.literal;
    return &VEC_LAST(&b->steps);
}

Step *table_add(TableBuilder *b, StepKind kind, const Instr *in, bool scratch)
{
    SliceVec arrays = {0};
    for (int i = 0; i < in->operand_count; i++)
        add_slices(b, in->operands[i], &arrays);
    int operand_count = (int)arrays.count;
    add_slices(b, in, &arrays);
    if (scratch)
        VEC_PUSH(b->scratch, &arrays, {buffers_scratch(b->plan, in), .type = TYPE_U8});
    Step *s = add_step(b, kind, in, arrays);
    s->operand_count = operand_count;
    return s;
}

static bool may_coincide(const TableBuilder *b, Location operand, Location result)
{
    if (operand.kind != LOCATION_PARAMETER || result.kind != LOCATION_RESULT)
        return location_equal(operand, result);
    OutputDonor donor = b->exe->donors.at[result.at];
    return donor.in_place && donor.input == operand.at;
}

bool table_add_kernel(TableBuilder *b, Step *s, KernelRole role, const Region *region)
{
    KernelCode *k = s->kernel = NEW(b->arena, KernelCode);
    *k = (KernelCode){role, region->updates || region->hero, region->updates,
                      .nest = NEW(b->scratch, Nest)};
    for (int64_t result = s->operand_count; role == KERNEL_TASK && result < s->arrays.count;
         result++)
        for (int operand = 0; operand < s->operand_count; operand++)
            k->in_place |=
                may_coincide(b, s->arrays.at[operand].location, s->arrays.at[result].location);
    return region_lower(b->scratch, region, k->nest, b->diags);
}

static void add_copy(TableBuilder *b, const Instr *in, BufferSlice from, BufferSlice to, Copy copy)
{
    if (copy.bytes > 0 && !location_equal(to.location, from.location))
        add_step(b, STEP_COPY, in, (SliceVec){(BufferSlice[]){from, to}, 2, 2})->copy = copy;
}

static void add_whole_copy(TableBuilder *b, const Instr *in, BufferSlice from, BufferSlice to)
{
    add_copy(b, in, from, to, (Copy){.rows = 1, .bytes = to.bytes});
}

static bool steps_for_copy(TableBuilder *b, const Instr *in)
{
    SliceVec from = slices_of(b, in->operands[0]), to = slices_of(b, in);
    for (int64_t i = 0; i < to.count; i++)
        add_whole_copy(b, in, from.at[i], to.at[i]);
    return true;
}

/* One kernel for very many operands would take long to compile. */
static bool steps_for_wide_concatenate(TableBuilder *b, const Instr *in)
{
    BufferSlice result = slices_of(b, in).at[0];
    int64_t rows = ints_product((Ints){in->shape->dims.at, attr_ints(in, ATTR_DIMENSIONS).at[0]});
    Copy copy = {rows, .stride = result.bytes / rows};
    for (int i = 0; i < in->operand_count; i++, copy.offset += copy.bytes) {
        BufferSlice operand = slices_of(b, in->operands[i]).at[0];
        copy.bytes = operand.bytes / rows;
        add_copy(b, in, operand, result, copy);
    }
    return true;
}

/* A fusion, or an instruction that could be in one. */
static bool steps_for_kernel(TableBuilder *b, const Instr *in)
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
    SliceVec results = slices_of(b, in);
    for (int i = 0; region.updates && i < results.count; i++) {
        const Instr *target = root->operands[i];
        target = in == root ? target : in->operands[attr_int(target, ATTR_NUMBER)];
        add_whole_copy(b, in, slices_of(b, target).at[0], results.at[i]);
    }
    return table_add_kernel(b, table_add(b, STEP_KERNEL, in, false), KERNEL_TASK, &region);
}

static bool steps_for_random_state(TableBuilder *b, const Instr *in)
{
    table_add(b, STEP_RANDOM_STATE, in, false)->random_delta = attr_int(in, ATTR_DELTA);
    return true;
}

static bool steps_for_exchange(TableBuilder *b, const Instr *in)
{
    b->exe->communicates = true;
    Step *s = table_add(b, STEP_EXCHANGE, in, false);
    return (s->exchange = exchange_describe(b->arena, in, b->diags));
}

static void add_callees(TableBuilder *b, Step *s, Computations callees)
{
    Sequence **sequences = NEW_ARRAY(b->arena, Sequence *, callees.count);
    for (int64_t i = 0; i < callees.count; i++)
        sequences[i] = b->sequences[callees.at[i]->id];
    s->sequences.at = sequences;
    s->sequences.count = callees.count;
}

static bool steps_for_while(TableBuilder *b, const Instr *in)
{
    Computation *parts[] = {attr_computation(in, ATTR_CONDITION), attr_computation(in, ATTR_BODY)};
    SliceVec arrays = slices_of(b, parts[0]->root);
    Locations state = buffers_leaves(b->scratch, b->plan, in);
    ShapeList shapes = shape_leaves(b->scratch, in->shape);
    for (int64_t i = 0; i < state.count; i++) {
        int64_t leaf = i, bytes = shape_bytes(shapes.at[i]);
        if (bytes && leaf_source(parts[1]->root, &leaf)->op != OP_PARAMETER)
            VEC_PUSH(b->scratch, &arrays, {state.at[i], shapes.at[i]->type, bytes});
    }
    Step *s = add_step(b, STEP_WHILE, in, arrays);
    add_callees(b, s, (Computations){parts, COUNT_OF(parts)});
    s->parallel = parallel_loop_of(b, s, slices_of(b, in));
    return true;
}

static bool steps_for_conditional(TableBuilder *b, const Instr *in)
{
    add_callees(b, add_step(b, STEP_CASE, in, slices_of(b, in->operands[0])),
                attr(in, ATTR_BRANCHES).computations);
    return true;
}

static bool steps_for_call(TableBuilder *b, const Instr *in)
{
    Computation *callee = attr_computation(in, ATTR_TO_APPLY);
    add_callees(b, add_step(b, STEP_CASE, in, (SliceVec){0}), (Computations){&callee, 1});
    return true;
}

static bool check_constant(TableBuilder *b, const Instr *in)
{
    return literal_is_known(attr(in, ATTR_VALUE).literal) ||
           diag_error(b->diags, instr_place(in),
                      "constant '%s' was printed as {...}, so its value is unknown; dump the "
                      "module again with --xla_dump_large_constants=true",
                      in->name);
}

static bool refuse(TableBuilder *b, const Instr *in)
{
    return diag_error(b->diags, instr_place(in), "the CPU backend cannot compile this %s",
                      op_name(in->op));
}

/* NULL if it needs none. */
static StepsFor *steps_for(const Instr *in)
{
    static StepsFor *const by_opcode[OP_COUNT] = {
        [OP_CONSTANT] = check_constant,
        [OP_WHILE] = steps_for_while,
        [OP_CONDITIONAL] = steps_for_conditional,
        [OP_CALL] = steps_for_call,
        [OP_COPY] = steps_for_copy,
        [OP_RNG_GET_AND_UPDATE_STATE] = steps_for_random_state,
    };
    if (op_is_exchange(in->op))
        return steps_for_exchange;
    if (in->op == OP_PARAMETER || instr_only_forwards(in))
        return NULL;
    if (by_opcode[in->op])
        return by_opcode[in->op];
    if (shape_bytes(in->shape) == 0 && in->op != OP_CUSTOM_CALL)
        return NULL;
    if (library_steps_for(in))
        return library_steps_for(in);
    if (in->op == OP_CONCATENATE && !instr_is_loopable(in))
        return steps_for_wide_concatenate;
    return in->op == OP_FUSION || in->op == OP_SCATTER || instr_is_loopable(in) ? steps_for_kernel
                                                                                : refuse;
}

static bool add_sequence(TableBuilder *b, Sequence *sequence)
{
    b->steps.count = 0;
    FOR_EACH_INSTR(in, sequence->computation) {
        StepsFor *add = steps_for(in);
        if (add && !add(b, in))
            return false;
    }
    sequence->count = b->steps.count;
    add_step(b, STEP_RETURN, NULL, (SliceVec){0});
    sequence->at = COPY_ARRAY(b->arena, b->steps.at, b->steps.count);
    FOR_EACH(s, *sequence)
        for (int64_t i = 0; step_is_control_flow(s) && i < s->sequences.count; i++) {
            Step *end = &s->sequences.at[i]->at[s->sequences.at[i]->count];
            end->kind = s->kind != STEP_WHILE ? STEP_RETURN : i ? STEP_REPEAT : STEP_TEST;
            end->caller = s;
        }
    VEC_PUSH(b->arena, &b->exe->sequences, sequence);
    return true;
}

static void plan_callees(TableBuilder *b, const Sequence *caller, const Instr *in)
{
    int64_t trips = in->op == OP_WHILE ? loop_trip_estimate(in) : 1;
    double fewest = in->op == OP_CONDITIONAL || trips < 0 ? 0 : (double)trips;
    double most = trips < 0 ? UNKNOWN_TRIPS : (double)trips;
    for (int i = 0; i < instr_callee_count(in); i++) {
        Sequence *callee = b->sequences[instr_callee(in, i)->id] = NEW(b->arena, Sequence);
        *callee = (Sequence){instr_callee(in, i),
                             .fewest_runs = fmin(caller->fewest_runs * fewest, (double)INT64_MAX),
                             .runs = fmin(caller->runs * most, (double)INT64_MAX)};
    }
}

/* Finds the computations that run, and how often. */
static void plan_sequences(TableBuilder *b, const Module *m)
{
    b->sequences[m->entry->id] = NEW(b->arena, Sequence);
    *b->sequences[m->entry->id] = (Sequence){m->entry, .fewest_runs = 1, .runs = 1};
    for (const Computation *c = m->last; c; c = c->previous)
        FOR_EACH_INSTR(in, c)
            if (b->sequences[c->id] && instr_is_control_flow(in))
                plan_callees(b, b->sequences[c->id], in);
}

static bool build_table(TableBuilder *b, const Module *m)
{
    Executable *exe = b->exe;
    int64_t constant_count = buffers_constant_count(b->plan);
    OutputDonors donors = buffers_donors(b->plan);
    exe->workspace_bytes = buffers_workspace_bytes(b->plan);
    exe->donors = (OutputDonors){COPY_ARRAY(b->arena, donors.at, donors.count), donors.count};
    exe->constants.at = b->constants = NEW_ARRAY(b->arena, const Literal *, constant_count);
    exe->constants.count = constant_count;
    plan_sequences(b, m);
    FOR_EACH_COMPUTATION(c, m)
        if (b->sequences[c->id] && !add_sequence(b, b->sequences[c->id]))
            return false;
    exe->constant_data = NEW_ARRAY(b->arena, const void *, constant_count);
    for (int64_t i = 0; i < constant_count; i++)
        exe->constant_data[i] = b->constants[i] ? b->constants[i]->data : NULL;
    return true;
}

const BufferPlan *executable_assign_buffers(Arena *arena, const Module *m, Diags *diags)
{
    return buffers_assign(arena, m, library_scratch_bytes, diags);
}

Executable *executable_build(Arena *scratch, const Module *m, const CustomCalls *custom_calls,
                             Diags *diags)
{
    Arena arena = {0};
    Executable *exe = NEW(&arena, Executable);
    exe->arena = arena;
    TableBuilder b = {exe,
                      &exe->arena,
                      scratch,
                      diags,
                      custom_calls,
                      executable_assign_buffers(scratch, m, diags),
                      .sequences = NEW_ARRAY(scratch, Sequence *, m->id_limit)};
    if (b.plan && build_table(&b, m))
        return exe;
    executable_free(exe);
    return NULL;
}

void executable_free(Executable *exe)
{
    if (!exe)
        return;
    if (exe->code)
        exe->free_code(exe->code);
    Arena arena = exe->arena;
    arena_free(&arena);
}
