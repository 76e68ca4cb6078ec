/* The evaluator's loop, and the primitives that are the same on every machine. */
#include "kernel/eval/op.h"

#include "runtime/pool.h"

static void run_ops(const Op *op, int64_t count, const EvalFrame *f, int64_t lanes)
{
    for (const Op *end = op + count; op < end; op += 1 + op->body)
        op->run(op, f, op->lanes ? op->lanes : lanes);
}

static void run_range(const Op *op, const EvalFrame *f, int64_t lanes, Range range)
{
    int64_t *counter = REGISTER(int64_t, out), step = op->with[2];
    for (int64_t i = range.begin; i < range.end; i += step) {
        *counter = i;
        run_ops(op + 1, op->body, f, step > 1 ? min64(step, range.end - i) : lanes);
    }
}

void primitive_loop(const Op *op, const EvalFrame *f, int64_t lanes)
{
    run_range(op, f, lanes, (Range){op->with[0], op->with[1]});
}

void primitive_shared_loop(const Op *op, const EvalFrame *f, int64_t lanes)
{
    int64_t first = op->with[0], end = op->with[1], step = op->with[2];
    int64_t trips = rt_pieces(end - first, step);
    run_range(op, f, lanes,
              (Range){first + trips * f->given[0].begin / f->tasks * step,
                      min64(first + trips * f->given[0].end / f->tasks * step, end)});
}

void primitive_given_loop(const Op *op, const EvalFrame *f, int64_t lanes)
{
    run_range(op, f, lanes, f->given[op->with[0]]);
}

void primitive_first_task(const Op *op, const EvalFrame *f, int64_t lanes)
{
    if (f->given[0].begin == 0)
        run_ops(op + 1, op->body, f, lanes);
}

/* In whole vectors, since a vector that is read just after a part of it was written must wait. */
void primitive_copy(const Op *op, const EvalFrame *f, int64_t lanes)
{
    const char *from = REGISTER(char, x) + op->with[1] * op->with[0];
    char *to = REGISTER(char, out);
    for (int64_t at = 0, bytes = lanes * op->with[0]; at < bytes; at += WIDEST_VECTOR)
        memmove(to + at, from + at, WIDEST_VECTOR);
}

void primitive_pad(const Op *op, const EvalFrame *f, int64_t lanes)
{
    int64_t bytes = lanes * op->with[0];
    memcpy(REGISTER(char, out), REGISTER(char, x), bytes);
    memcpy(REGISTER(char, out) + bytes, REGISTER(char, y), -bytes & (WIDEST_VECTOR - 1));
}

void primitive_splat_complex(const Op *op, const EvalFrame *f, int64_t lanes)
{
    for (int64_t i = 0; i < lanes; i++)
        REGISTER(Cell, out)[i] = *REGISTER(Cell, x);
}

void primitive_divide(const Op *op, const EvalFrame *f, int64_t lanes)
{
    for (int64_t i = 0; i < lanes; i++)
        REGISTER(uint64_t, out)[i] = REGISTER(uint64_t, x)[i] / op->with[0];
}

void primitive_modulo(const Op *op, const EvalFrame *f, int64_t lanes)
{
    for (int64_t i = 0; i < lanes; i++)
        REGISTER(uint64_t, out)[i] = REGISTER(uint64_t, x)[i] % op->with[0];
}

void primitive_lane_by_lane(const Op *op, const EvalFrame *f, int64_t lanes)
{
    const Operation *operation = op->operation;
    Type from = operation->type, to = operation->result_type;
    Type held = (Type)op->with[0], yielded = carrier_of(to);
    const char *sources[] = {REGISTER(char, x), REGISTER(char, y)};
    for (int64_t i = 0; i < lanes; i++) {
        Cell x[2], result;
        for (int k = 0; k < op->with[1]; k++)
            element_convert(from, x[k].bytes, held, sources[k] + i * type_bytes(held));
        operation->apply(operation, result.bytes, (char *[]){x[0].bytes, x[1].bytes});
        element_convert(yielded, REGISTER(char, out) + i * type_bytes(yielded), to, result.bytes);
    }
}

static void evaluate(const Evaluator *e, void *const *arrays, Range first, Range second)
{
    _Alignas(WIDEST_VECTOR) char registers[e->frame_bytes];
    run_ops(e->ops.at, e->ops.count, &(EvalFrame){arrays, {first, second}, e->tasks, registers}, 1);
}

void evaluate_task(UNUSED Runtime *rt, void *env, int64_t begin, int64_t end)
{
    const Evaluation *e = env;
    evaluate(e->evaluator, e->arrays, (Range){begin, end}, (Range){0});
}

void evaluate_epilogue(void *env, int64_t row_begin, int64_t row_end, int64_t column_begin,
                       int64_t column_end)
{
    const Evaluation *e = env;
    evaluate(e->evaluator, e->arrays, (Range){row_begin, row_end},
             (Range){column_begin, column_end});
}

void evaluate_comparator(const void *context, void *elements)
{
    evaluate(context, elements, (Range){0, 1}, (Range){0});
}
