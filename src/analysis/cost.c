#include "analysis/cost.h"

#include "analysis/trip_count.h"

#include <math.h>

enum { EXACT_WINDOW_WORK = 4096 };

void cost_add(Cost *sum, Cost more, double times)
{
    /* Zero times infinity is zero here. */
    sum->flops += more.flops && times ? more.flops * times : 0;
    sum->transcendentals += more.transcendentals && times ? more.transcendentals * times : 0;
    sum->bytes += more.bytes && times ? more.bytes * times : 0;
    sum->collective_bytes += more.collective_bytes && times ? more.collective_bytes * times : 0;
}

/* It stands for the others in a variadic result, or in a sparse operand. */
static const Shape *first_array(const Shape *s)
{
    while (s->elements.count)
        s = s->elements.at[0];
    return s;
}

/* Unbounded sizes count as nothing. */
static double elements(const Shape *s)
{
    return (double)max64(first_array(s)->element_count, 0);
}

static double bytes(const Shape *s)
{
    return (double)max64(shape_bytes(s), 0);
}

static const Shape *operand(const Instr *in, int index)
{
    return in->operands[index]->shape;
}

static double dim(const Shape *s, int64_t axis)
{
    return (double)max64(first_array(s)->dims.at[axis], 0);
}

static double operand_bytes(const Instr *in, int from)
{
    double sum = 0;
    for (int i = from; i < in->operand_count; i++)
        sum += bytes(operand(in, i));
    return sum;
}

/* Arithmetic. */

static double dot_flops(const Instr *in)
{
    double flops = 2 * elements(in->shape);
    Ints contracted = attr_ints(in, ATTR_LHS_CONTRACTING_DIMS);
    FOR_EACH(axis, contracted)
        flops *= dim(operand(in, 0), *axis);
    return flops;
}

/* The pairs of a window element and an output position that meet an input, not padding or a hole.
 * Padding is ignored for windows too large to count. */
static double window_meetings(WindowDim w, double inputs, double outputs)
{
    double stride = (double)w.stride, holes = (double)w.base_dilation, count = 0;
    if ((double)w.size * holes > EXACT_WINDOW_WORK)
        return (double)w.size * outputs / holes;
    for (int64_t k = 0; k < w.size; k++) {
        double offset = (double)k * (double)w.window_dilation - (double)w.pad_low;
        double first = fmax(ceil(-offset / stride), 0);
        double last = fmin(floor(((inputs - 1) * holes - offset) / stride), outputs - 1);
        for (int64_t phase = 0; phase < w.base_dilation; phase++) {
            double position = first + (double)phase;
            if (position <= last && fmod(position * stride + offset, holes) == 0)
                count += floor((last - position) / holes) + 1;
        }
    }
    return count;
}

static double convolution_flops(const Instr *in)
{
    const DimLabels *labels = attr(in, ATTR_DIM_LABELS).labels;
    Window window = attr(in, ATTR_WINDOW).window;
    double flops = 2 * dim(operand(in, 1), labels->kernel.feature) *
                   dim(in->shape, labels->output.feature) * dim(in->shape, labels->output.batch);
    for (int64_t i = 0; i < window.count; i++)
        flops *= window_meetings(window.at[i], dim(operand(in, 0), labels->input.spatial[i]),
                                 dim(in->shape, labels->output.spatial[i]));
    return flops;
}

static double fft_flops(const Instr *in)
{
    double stages = 0;
    Ints lengths = attr_ints(in, ATTR_FFT_LENGTH);
    FOR_EACH(length, lengths)
        stages += floor(log2((double)max64(*length, 1)));
    return 8 * stages * elements(operand(in, 0));
}

static double last_dim(const Shape *s)
{
    return dim(s, s->rank - 1);
}

static bool is_transcendental(Opcode op)
{
    return op_has(op, TRAIT_COSTLY) && op != OP_DIVIDE && op != OP_REMAINDER;
}

static double own_flops(const Instr *in)
{
    switch (in->op) {
    case OP_DOT:
    case OP_RAGGED_DOT:
    case OP_SCALED_DOT:
        return dot_flops(in);
    case OP_CONVOLUTION:
        return convolution_flops(in);
    case OP_FFT:
        return fft_flops(in);
    case OP_CHOLESKY:
        return elements(in->shape) * last_dim(in->shape) / 3;
    case OP_TRIANGULAR_SOLVE:
        return 2 * elements(in->shape) * last_dim(operand(in, 0));
    case OP_SORT:
        return elements(in->shape) * ceil(log2(fmax(elements(in->shape), 1)));
    case OP_BITCAST_CONVERT:
        return elements(in->shape);
    default:
        return op_has(in->op, TRAIT_ELEMENTWISE) && !is_transcendental(in->op) ? elements(in->shape)
                                                                               : 0;
    }
}

static double window_steps(const Instr *in)
{
    double size = 1;
    Window window = attr(in, ATTR_WINDOW).window;
    FOR_EACH(w, window)
        size *= (double)w->size;
    return fmax(size - 1, 0);
}

static double loop_trips(const Instr *loop)
{
    int64_t trips = loop_trip_estimate(loop);
    return trips < 0 ? 1 : (double)trips;
}

double instr_call_count(const Instr *in, AttrId id)
{
    switch (in->op) {
    case OP_WHILE:
        return loop_trips(in) + (id == ATTR_CONDITION);
    case OP_MAP:
        return elements(in->shape);
    case OP_REDUCE:
        return fmax(elements(operand(in, 0)) - elements(in->shape), 0);
    case OP_REDUCE_WINDOW:
        return elements(in->shape) * window_steps(in);
    case OP_SELECT_AND_SCATTER:
        return elements(operand(in, 1)) * (id == ATTR_SELECT ? window_steps(in) : 1);
    case OP_SCATTER:
        return elements(operand(in, in->operand_count - 1));
    case OP_SCAN:
        return in->operand_count > attr_int(in, ATTR_NUM_CARRIES)
                   ? dim(operand(in, 0), attr_ints(in, ATTR_DIMENSIONS).at[0])
                   : 0;
    case OP_SORT:
    case OP_CUSTOM_CALL:
        return 0;
    default:
        return op_has(in->op, TRAIT_COLLECTIVE) ? elements(operand(in, 0)) : 1;
    }
}

/* Memory. */

/* How much of an operand an instruction reads. An update in place does not read its target. */
static double bytes_read(const Instr *in, int index)
{
    bool slices = in->op == OP_SLICE || in->op == OP_DYNAMIC_SLICE || in->op == OP_GATHER;
    if (slices && index == 0)
        return bytes(in->shape);
    if (in->op == OP_DYNAMIC_UPDATE_SLICE && index == 0)
        return 0;
    if (in->op == OP_SCATTER && index < in->operand_count / 2)
        return bytes(operand(in, in->operand_count / 2 + 1 + index));
    return bytes(operand(in, index));
}

static double bytes_written(const Instr *in)
{
    if (in->op == OP_DYNAMIC_UPDATE_SLICE)
        return bytes(operand(in, 1));
    return in->op == OP_SCATTER ? operand_bytes(in, in->operand_count / 2 + 1) : bytes(in->shape);
}

/* Only what crosses its boundary. */
static double fusion_bytes(const Computation *fused)
{
    double sum = bytes_written(fused->root);
    FOR_EACH(parameter, fused->parameters) {
        double read = 0;
        FOR_EACH_USE(use, *parameter)
            read += bytes_read(use->user, use_operand_index(use));
        sum += fmin(read, bytes((*parameter)->shape));
    }
    return sum;
}

static bool moves_no_data(Opcode op)
{
    return op_has(op, TRAIT_FORWARDS | TRAIT_CONTROL_FLOW | TRAIT_FINISHES) || op == OP_PARAMETER ||
           op == OP_CONSTANT || op == OP_TUPLE || op == OP_GET_TUPLE_ELEMENT || op == OP_BITCAST ||
           op == OP_ASYNC_UPDATE || op == OP_GET_DIMENSION_SIZE;
}

static double own_bytes(const Instr *in)
{
    if (moves_no_data(in->op))
        return 0;
    if (in->op == OP_FUSION)
        return fusion_bytes(attr_computation(in, ATTR_CALLS));
    double read = 0;
    for (int i = 0; i < in->operand_count; i++)
        read += bytes_read(in, i);
    /* Most starts hand their operands on as part of their result. */
    bool holds_operands = op_has(in->op, TRAIT_STARTS) && in->op != OP_ALL_REDUCE_START;
    return bytes_written(in) + (holds_operands ? 0 : read);
}

/* The larger end of a collective, on one device. */
static double collective_bytes(const Instr *in)
{
    if (!op_has(in->op, TRAIT_COLLECTIVE) || op_has(in->op, TRAIT_FINISHES))
        return 0;
    if (in->op == OP_ALL_GATHER_START)
        return bytes(in->shape) - operand_bytes(in, 0);
    if (in->op == OP_RAGGED_ALL_TO_ALL)
        return bytes(operand(in, 0));
    return in->op == OP_ALL_GATHER ? bytes(in->shape) : operand_bytes(in, 0);
}

static Cost dearest(const Costs *costs, Computations choices)
{
    Cost most = {0};
    FOR_EACH(choice, choices) {
        Cost c = costs->computations[(*choice)->id];
        most = (Cost){fmax(most.flops, c.flops), fmax(most.transcendentals, c.transcendentals),
                      fmax(most.bytes, c.bytes), fmax(most.collective_bytes, c.collective_bytes)};
    }
    return most;
}

Cost instr_cost(const Costs *costs, const Instr *in)
{
    bool draws = in->op == OP_RNG || in->op == OP_RNG_BIT_GENERATOR;
    const Shape *result =
        draws && shape_is_tuple(in->shape) ? in->shape->elements.at[1] : in->shape;
    Cost cost = {own_flops(in), draws || is_transcendental(in->op) ? elements(result) : 0,
                 own_bytes(in), collective_bytes(in)};
    FOR_EACH(a, in->attrs) {
        Computations called = attr_callees(a);
        if (!called.count)
            continue;
        Cost inner = dearest(costs, called);
        inner.bytes = op_has(in->op, TRAIT_CONTROL_FLOW) ? inner.bytes : 0;
        cost_add(&cost, inner, instr_call_count(in, a->id));
    }
    return cost;
}

static void count_runs(Arena *arena, Costs *costs, Instr *in)
{
    if (!op_has(in->op, TRAIT_CONTROL_FLOW) && in->op != OP_FUSION)
        return;
    if (in->op == OP_WHILE && loop_trip_estimate(in) < 0)
        VEC_PUSH(arena, &costs->unknown_loops, in);
    FOR_EACH(a, in->attrs) {
        Computations called = attr_callees(a);
        double times = called.count ? instr_call_count(in, a->id) : 0;
        FOR_EACH(callee, called)
            costs->runs[(*callee)->id] += times ? costs->runs[in->parent->id] * times : 0;
    }
}

Costs costs_analyze(Arena *arena, const Module *m)
{
    Costs costs = {NEW_ARRAY(arena, Cost, m->id_limit),
                   .runs = NEW_ARRAY(arena, double, m->id_limit)};
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            cost_add(&costs.computations[c->id], instr_cost(&costs, in), 1);
    costs.runs[m->entry->id] = 1;
    for (const Computation *c = m->last; c; c = c->previous)
        for (Instr *in = c->first; in && costs.runs[c->id] > 0; in = in->next)
            count_runs(arena, &costs, in);
    return costs;
}
