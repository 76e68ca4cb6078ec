/* Batch normalization and its gradient, in f64, one feature at a time. */
#include "interp/element.h"
#include "interp/eval.h"

#include <math.h>

/* The elements of the first operand that have one index along the feature axis. */
typedef struct {
    int64_t index, features, run, count; /* They come `run` in a row, `count` in all. */
    double epsilon;
} Feature;

static Feature first_feature(const Step *s)
{
    const Tensor *x = s->operands[0];
    int64_t axis = attr_int(s->in, ATTR_FEATURE_INDEX), features = x->dims.at[axis];
    return (Feature){.features = features,
                     .run = view_of(x).strides[axis],
                     .count = features ? x->count / features : 0,
                     .epsilon = attr(s->in, ATTR_EPSILON).real};
}

static int64_t position_of(Feature f, int64_t i)
{
    return (i / f.run * f.features + f.index) * f.run + i % f.run;
}

static double get(const Tensor *array, int64_t position)
{
    return element_real(array->type, array->data, position);
}

static void set(Tensor *array, int64_t position, double value)
{
    element_set_real(array->type, array->data, position, value);
}

/* The operands begin with x, scale, offset. */
static void normalize(Step *s, Feature f, double mean, double variance)
{
    double factor = get(s->operands[1], f.index) / sqrt(variance + f.epsilon);
    for (int64_t i = 0; i < f.count; i++) {
        int64_t at = position_of(f, i);
        set(step_output(s, 0), at,
            (get(s->operands[0], at) - mean) * factor + get(s->operands[2], f.index));
    }
}

bool eval_batch_norm_inference(Step *s)
{
    for (Feature f = first_feature(s); f.index < f.features; f.index++)
        normalize(s, f, get(s->operands[3], f.index), get(s->operands[4], f.index));
    return true;
}

/* (normalized, mean, variance) */
bool eval_batch_norm_training(Step *s)
{
    for (Feature f = first_feature(s); f.index < f.features; f.index++) {
        double sum = 0, squares = 0;
        for (int64_t i = 0; i < f.count; i++)
            sum += get(s->operands[0], position_of(f, i));
        double mean = sum / (double)f.count;
        for (int64_t i = 0; i < f.count; i++)
            squares += pow(get(s->operands[0], position_of(f, i)) - mean, 2);
        double variance = squares / (double)f.count;
        normalize(s, f, mean, variance);
        set(step_output(s, 1), f.index, mean);
        set(step_output(s, 2), f.index, variance);
    }
    return true;
}

/* From x, scale, mean, variance and the output's gradient: the gradients of (x, scale, offset). */
bool eval_batch_norm_grad(Step *s)
{
    const Tensor *x = s->operands[0], *gradient = s->operands[4];
    for (Feature f = first_feature(s); f.index < f.features; f.index++) {
        double scale = get(s->operands[1], f.index), mean = get(s->operands[2], f.index);
        double deviation = sqrt(get(s->operands[3], f.index) + f.epsilon);
        double of_scale = 0, of_offset = 0;
        for (int64_t i = 0; i < f.count; i++) {
            int64_t at = position_of(f, i);
            of_scale += get(gradient, at) * (get(x, at) - mean) / deviation;
            of_offset += get(gradient, at);
        }
        for (int64_t i = 0; i < f.count; i++) {
            int64_t at = position_of(f, i);
            double shared = of_offset + of_scale * (get(x, at) - mean) / deviation;
            set(step_output(s, 0), at,
                scale / deviation * (get(gradient, at) - shared / (double)f.count));
        }
        set(step_output(s, 1), f.index, of_scale);
        set(step_output(s, 2), f.index, of_offset);
    }
    return true;
}
