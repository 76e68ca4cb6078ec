/* sort and topk. Both order the positions of a line's elements, and then move the elements. */
#include "interp/element.h"
#include "interp/eval.h"

typedef struct Sorter Sorter;

struct Sorter {
    Step *step;
    /* Whether the element at one position goes before that at another. */
    bool (*before)(Sorter *sorter, int64_t a, int64_t b);
    Applier *comparator;
    Tensor **keys; /* For each of its parameters. */
    char **arguments;
    bool largest, failed;
    int64_t length, *positions, *spare;
};

static bool before_by_comparator(Sorter *sorter, int64_t a, int64_t b)
{
    Step *s = sorter->step;
    for (int k = 0; k < 2 * s->in->operand_count; k++)
        sorter->arguments[k] = tensor_at(sorter->keys[k], k % 2 ? b : a);
    char before = 0;
    sorter->failed = sorter->failed ||
                     !applier_call(s, sorter->comparator, sorter->arguments, (char *[]){&before});
    return before;
}

/* Floats are in their total order, where NaN is beyond infinity. */
static int64_t key_at(const Tensor *x, int64_t position)
{
    if (type_is(x->type, CLASS_INEXACT))
        return element_total_order(x->type, x->data, position);
    ScalarInt value = element_int(x->type, x->data, position);
    return (int64_t)(type_is(x->type, CLASS_SIGNED) ? value : value ^ 1ULL << 63);
}

static bool before_by_key(Sorter *sorter, int64_t a, int64_t b)
{
    const Tensor *x = sorter->step->operands[0];
    return sorter->largest ? key_at(x, a) > key_at(x, b) : key_at(x, a) < key_at(x, b);
}

/* A merge sort: stable, and safe with a comparator that is no order. */
static void merge_sort(Sorter *sorter, int64_t *at, int64_t count)
{
    if (count < 2)
        return;
    int64_t half = count / 2, *left = sorter->spare;
    merge_sort(sorter, at, half);
    merge_sort(sorter, at + half, count - half);
    memcpy(left, at, half * sizeof *at);
    for (int64_t i = 0, j = half, out = 0; i < half; out++)
        at[out] = j < count && sorter->before(sorter, at[j], left[i]) ? at[j++] : left[i++];
}

static bool sorter_reserve(Sorter *sorter, int64_t length)
{
    Tensor *room = step_temporary(sorter->step, TYPE_S64, INTS(2, length));
    if (!room)
        return false;
    sorter->length = length;
    sorter->positions = (int64_t *)room->data;
    sorter->spare = sorter->positions + length;
    return true;
}

static void sort_line(Sorter *sorter, int64_t first, int64_t stride)
{
    for (int64_t i = 0; i < sorter->length; i++)
        sorter->positions[i] = first + i * stride;
    merge_sort(sorter, sorter->positions, sorter->length);
}

static void move_element(Tensor *to, int64_t target, const Tensor *from, int64_t source)
{
    element_convert(to->type, tensor_at(to, target), from->type, tensor_at(from, source));
}

/* Every sort is stable, whether or not it has to be. */
bool eval_sort(Step *s)
{
    int count = s->in->operand_count;
    const Computation *comparator = attr_computation(s->in, ATTR_TO_APPLY);
    if (s->operands[0]->count == 0)
        return true;
    Sorter sorter = {.step = s,
                     .before = before_by_comparator,
                     .comparator = applier_of(s, comparator),
                     .keys = NEW_ARRAY(&s->arena, Tensor *, 2 * count),
                     .arguments = NEW_ARRAY(&s->arena, char *, 2 * count)};
    for (int k = 0; k < 2 * count; k++)
        if (!(sorter.keys[k] = applier_argument(s, sorter.comparator, k, s->operands[k / 2])))
            return false;
    int64_t axis = attr_ints(s->in, ATTR_DIMENSIONS).at[0];
    View lines = view_of(s->operands[0]);
    if (!sorter_reserve(&sorter, lines.dims[axis]))
        return false;
    view_slice(&lines, axis, 0, 1, 1);
    FOR_EACH_INDEX(line, view_dims(&lines))
    {
        int64_t first = view_position(&lines, line.at), stride = lines.strides[axis];
        sort_line(&sorter, first, stride);
        if (sorter.failed)
            return false;
        for (int k = 0; k < count; k++)
            for (int64_t i = 0; i < sorter.length; i++)
                move_element(step_output(s, k), first + i * stride, s->operands[k],
                             sorter.positions[i]);
    }
    return true;
}

/* (values, indices) along the last axis. Of equal elements, the earlier comes first. If a
 * dynamic line has fewer than k, the places past its end follow, with zeros. */
bool eval_topk(Step *s)
{
    Tensor *x = s->operands[0], *values = step_output(s, 0), *indices = step_output(s, 1);
    if (values->count == 0)
        return true;
    int64_t last = x->dims.count - 1, k = values->dims.at[last];
    Sorter sorter = {.step = s, .before = before_by_key, .largest = attr_int(s->in, ATTR_LARGEST)};
    if (!step_spend(s, x->count, 1) || !sorter_reserve(&sorter, x->dims.at[last]))
        return false;
    for (int64_t line = 0; line < values->count / k; line++) {
        sort_line(&sorter, line * sorter.length, 1);
        for (int64_t i = 0; i < k; i++) {
            int64_t place = i < sorter.length ? sorter.positions[i] - line * sorter.length : i;
            if (i < sorter.length)
                move_element(values, line * k + i, x, sorter.positions[i]);
            element_set_int(indices->type, indices->data, line * k + i, place);
        }
    }
    return true;
}
