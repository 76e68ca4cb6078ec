/* The opcodes that apply a computation across arrays: map, the reductions, and scan. */
#include "interp/element.h"
#include "interp/eval.h"

bool eval_map(Step *s)
{
    int count = s->in->operand_count;
    Applier *f = applier_of(s, attr_computation(s->in, ATTR_TO_APPLY));
    Tensor **arrays = NEW_ARRAY(&s->arena, Tensor *, count);
    char **arguments = NEW_ARRAY(&s->arena, char *, count);
    for (int k = 0; k < count; k++)
        if (!(arrays[k] = applier_argument(s, f, k, s->operands[k])))
            return false;
    for (int64_t i = 0; i < s->result->count; i++) {
        Cell value;
        for (int k = 0; k < count; k++)
            arguments[k] = tensor_at(arrays[k], i);
        if (!applier_call(s, f, arguments, (char *[]){value.bytes}))
            return false;
        element_convert(s->result->type, tensor_at(s->result, i), applier_result_type(f, 0),
                        value.bytes);
    }
    return true;
}

Reducer reducer_begin(Step *s, AttrId computation, int count)
{
    const Computation *c = attr_computation(s->in, computation);
    Reducer f = {applier_of(s, c), c, count, NEW_ARRAY(&s->arena, char *, 3 * count)};
    for (int k = 0; k < 3 * count; k++)
        f.cells[k] = NEW(&s->arena, Cell)->bytes;
    return f;
}

/* Sets `count` parameters, from `first` on, to the arrays' elements at a position. */
static void reducer_load(Reducer *f, int first, Tensor *const *arrays, int64_t position)
{
    for (int k = 0; k < f->count; k++)
        element_convert(f->computation->parameters.at[first + k]->shape->type, f->cells[first + k],
                        arrays[k]->type, tensor_at(arrays[k], position));
}

static bool reducer_add(Step *s, Reducer *f, Tensor *const *arrays, int64_t position)
{
    reducer_load(f, f->count, arrays, position);
    char **results = f->cells + 2 * f->count;
    if (!applier_call(s, f->applier, f->cells, results))
        return false;
    for (int k = 0; k < f->count; k++)
        element_convert(f->computation->parameters.at[k]->shape->type, f->cells[k],
                        applier_result_type(f->applier, k), results[k]);
    return true;
}

static void reducer_store(Step *s, const Reducer *f, int64_t position)
{
    for (int k = 0; k < f->count; k++)
        element_convert(step_output(s, k)->type, tensor_at(step_output(s, k), position),
                        f->computation->parameters.at[k]->shape->type, f->cells[k]);
}

bool reducer_into(Step *s, Reducer *f, int64_t target, Tensor *const *arrays, int64_t source)
{
    reducer_load(f, 0, tensor_parts(&s->result).at, target);
    if (!reducer_add(s, f, arrays, source))
        return false;
    reducer_store(s, f, target);
    return true;
}

static bool is_float_sum(const Computation *c)
{
    const Instr *root = c->root;
    return root->op == OP_ADD && type_is(root->shape->type, CLASS_FLOAT) &&
           root->operands[0]->op == OP_PARAMETER && root->operands[1]->op == OP_PARAMETER &&
           root->operands[0] != root->operands[1];
}

/* Any order of summation is allowed, and this one is nearest to them all: in f64, rounding once. */
static bool sum_rows(Step *s, const Tensor *rows, int64_t length)
{
    Tensor *init = s->operands[1], *result = step_output(s, 0);
    for (int64_t i = 0; i < result->count; i++) {
        double sum = load_real(init->type, init->data);
        for (int64_t j = 0; j < length; j++)
            sum += load_real(rows->type, tensor_at(rows, i * length + j));
        store_real(result->type, tensor_at(result, i), sum);
    }
    return true;
}

/* With the reduced axes moved last, each result is a fold of one row. */
bool eval_reduce(Step *s)
{
    int count = s->in->operand_count / 2;
    Ints reduced = ints_sorted(&s->arena, attr_ints(s->in, ATTR_DIMENSIONS));
    Ints kept = ints_complement(&s->arena, reduced, s->operands[0]->dims.count);
    Ints order = ints_concat(&s->arena, kept, reduced);
    Tensor **rows = NEW_ARRAY(&s->arena, Tensor *, count);
    for (int k = 0; k < count; k++)
        if (!(rows[k] = step_arrange(s, s->operands[k], order, s->operands[k]->type)))
            return false;
    int64_t results = step_output(s, 0)->count, length = results ? rows[0]->count / results : 0;
    if (is_float_sum(attr_computation(s->in, ATTR_TO_APPLY)))
        return step_spend(s, results, length) && sum_rows(s, rows[0], length);
    Reducer f = reducer_begin(s, ATTR_TO_APPLY, count);
    for (int64_t i = 0; i < results; i++) {
        reducer_load(&f, 0, s->operands + count, 0);
        for (int64_t j = 0; j < length; j++)
            if (!reducer_add(s, &f, rows, i * length + j))
                return false;
        reducer_store(s, &f, i);
    }
    return true;
}

Ints window_sizes(Arena *arena, Window window)
{
    int64_t *sizes = NEW_ARRAY(arena, int64_t, window.count);
    for (int64_t axis = 0; axis < window.count; axis++)
        sizes[axis] = window.at[axis].size;
    return (Ints){sizes, window.count};
}

int64_t window_position(Window window, const Index *output, const Index *tap, Ints dims)
{
    int64_t position = 0;
    for (int64_t axis = 0; axis < window.count; axis++) {
        int64_t at =
            window_source(&window.at[axis], output->at[axis], tap->at[axis], dims.at[axis]);
        if (at < 0)
            return -1;
        position = position * dims.at[axis] + at;
    }
    return position;
}

/* The axis along which each window is the whole line up to its own index, as in a cumulative sum;
 * or -1. */
static int64_t cumulative_axis(Window window, Ints dims)
{
    int64_t found = -1;
    for (int64_t axis = 0; axis < window.count; axis++) {
        WindowDim w = window.at[axis];
        if (w.stride != 1 || w.base_dilation != 1 || w.window_dilation != 1 || w.pad_high != 0 ||
            w.pad_low != w.size - 1 || (w.size > 1 && (found >= 0 || w.size < dims.at[axis])))
            return -1;
        found = w.size > 1 ? axis : found;
    }
    return found;
}

/* Each such window goes on from the one before, so a line takes linear time. */
static bool accumulate_lines(Step *s, Reducer *f, int64_t axis)
{
    View lines = view_of(s->operands[0]);
    int64_t length = lines.dims[axis];
    view_slice(&lines, axis, 0, 1, 1);
    FOR_EACH_INDEX(line, view_dims(&lines))
    {
        reducer_load(f, 0, s->operands + f->count, 0);
        for (int64_t i = 0, at = view_position(&lines, line.at); i < length;
             i++, at += lines.strides[axis]) {
            if (!reducer_add(s, f, s->operands, at))
                return false;
            reducer_store(s, f, at);
        }
    }
    return true;
}

/* Padding takes no part: it is as if the initial value were an identity, which it should be. */
bool eval_reduce_window(Step *s)
{
    int count = s->in->operand_count / 2;
    Window window = attr(s->in, ATTR_WINDOW).window;
    Ints taps = window_sizes(&s->arena, window);
    Reducer f = reducer_begin(s, ATTR_TO_APPLY, count);
    int64_t axis = cumulative_axis(window, s->operands[0]->dims);
    if (axis >= 0 && s->operands[0]->count > 0)
        return accumulate_lines(s, &f, axis);
    if (!step_spend(s, step_output(s, 0)->count, ints_product(taps)))
        return false;
    FOR_EACH_INDEX(i, step_output(s, 0)->dims)
    {
        reducer_load(&f, 0, s->operands + count, 0);
        FOR_EACH_INDEX(tap, taps)
        {
            int64_t source = window_position(window, &i, &tap, s->operands[0]->dims);
            if (source >= 0 && !reducer_add(s, &f, s->operands, source))
                return false;
        }
        reducer_store(s, &f, i.position);
    }
    return true;
}

/* In each window, `select` keeps the element chosen so far or else takes the next. The window's
 * element of the source is then combined into the result at that place. */
bool eval_select_and_scatter(Step *s)
{
    Tensor *x = s->operands[0], *source = s->operands[1];
    Window window = attr(s->in, ATTR_WINDOW).window;
    Ints taps = window_sizes(&s->arena, window);
    if (!step_spend(s, source->count, ints_product(taps)))
        return false;
    View init = view_of(s->operands[2]), result = view_of(s->result);
    view_broadcast(&init, s->result->dims, NO_INTS);
    view_copy(&result, &init);
    Applier *select = applier_of(s, attr_computation(s->in, ATTR_SELECT));
    Tensor *left = applier_argument(s, select, 0, x), *right = applier_argument(s, select, 1, x);
    if (!left || !right)
        return false;
    Reducer scatter = reducer_begin(s, ATTR_SCATTER, 1);
    FOR_EACH_INDEX(i, source->dims)
    {
        int64_t chosen = -1;
        FOR_EACH_INDEX(tap, taps)
        {
            int64_t next = window_position(window, &i, &tap, x->dims);
            char keep = next < 0 ? 1 : 0;
            if (next >= 0 && chosen >= 0 &&
                !applier_call(s, select,
                              (char *[]){tensor_at(left, chosen), tensor_at(right, next)},
                              (char *[]){&keep}))
                return false;
            chosen = keep ? chosen : next;
        }
        if (chosen >= 0 && !reducer_into(s, &scatter, chosen, &source, i.position))
            return false;
    }
    return true;
}

/* The part of an array at one index of an axis, without that axis. */
static View cross_section(const Tensor *array, int64_t axis, int64_t index)
{
    int64_t others[MAX_RANK];
    View v = view_of(array);
    for (int i = 0; i < v.rank - 1; i++)
        others[i] = i + (i >= axis);
    view_slice(&v, axis, index, 1, 1);
    view_select(&v, (Ints){others, v.rank - 1});
    return v;
}

static void copy_array(Tensor *to, const Tensor *from)
{
    View target = view_of(to), source = view_of(from);
    view_copy(&target, &source);
}

/* One step of a scan. `arguments` has room for each input's cross-section, and then the carries. */
static bool scan_at(Step *s, int64_t axis, int64_t index, Tensor **arguments, int inputs)
{
    for (int k = 0; k < inputs; k++) {
        View from = cross_section(s->operands[k], axis, index), to = view_of(arguments[k]);
        view_copy(&to, &from);
    }
    Tensor *value = step_call(s, attr_computation(s->in, ATTR_TO_APPLY), arguments);
    if (!value)
        return false;
    Tensors parts = tensor_parts(&value);
    int64_t outputs = parts.count - (s->in->operand_count - inputs);
    for (int64_t k = 0; k < outputs; k++) {
        View from = view_of(parts.at[k]), to = cross_section(step_output(s, k), axis, index);
        view_copy(&to, &from);
    }
    for (int64_t k = outputs; k < parts.count; k++)
        copy_array(step_output(s, k), parts.at[k]);
    tensor_release(value);
    for (int64_t k = outputs; k < parts.count; k++)
        copy_array(arguments[inputs + k - outputs], step_output(s, k));
    return true;
}

/* (outputs[i]..., carries...) = f(inputs[i]..., carries...) for each index i along the axis. */
bool eval_scan(Step *s)
{
    int count = s->in->operand_count, carries = (int)attr_int(s->in, ATTR_NUM_CARRIES);
    int64_t results = tensor_parts(&s->result).count,
            axis = attr_ints(s->in, ATTR_DIMENSIONS).at[0];
    Tensor **arguments = NEW_ARRAY(&s->arena, Tensor *, count);
    for (int k = 0; k < count; k++) {
        const Shape *shape = attr_computation(s->in, ATTR_TO_APPLY)->parameters.at[k]->shape;
        if (!shape_is_array(shape))
            return step_error(s, "cannot run a scan that carries anything but arrays");
        if (!(arguments[k] = step_temporary(s, shape->type, shape->dims)))
            return false;
        if (k >= count - carries) {
            copy_array(arguments[k], s->operands[k]);
            copy_array(step_output(s, results - count + k), s->operands[k]);
        }
    }
    int64_t length = s->operands[0]->dims.at[axis];
    bool backwards = attr_int(s->in, ATTR_IS_REVERSE);
    for (int64_t i = 0; i < length; i++)
        if (!scan_at(s, axis, backwards ? length - 1 - i : i, arguments, count - carries))
            return false;
    return true;
}
