/* An RtContract: a template, with the parameters of lanes.h. */
#include "runtime/lanes.h"

#include "runtime/direct.h"
#include "runtime/gemm.h"

static void TYPED(contract)(Runtime *rt, const RtContraction *c, const void *lhs, const void *rhs,
                            void *out, RtEpilogue *epilogue, void *env)
{
    Product p = {c,
                 lhs,
                 rhs,
                 out,
                 epilogue,
                 env,
                 axes_size(c->batch),
                 axes_size(c->rows),
                 axes_size(c->columns),
                 axes_size(c->depth)};
    if (p.batch == 0 || p.rows == 0 || p.columns == 0)
        return;
    if (p.depth > 0 && p.rows > 1 && p.columns > 1) {
        gemm_multiply(rt, &p);
        return;
    }
    if (p.depth > 0)
        direct_multiply(rt, &p);
    else
        for (int64_t i = 0; i < p.batch * p.rows; i++) {
            Element *row = (Element *)out + axes_point(c->batch, i / p.rows).out +
                           axes_point(c->rows, i % p.rows).out;
            for (int64_t j = 0; j < p.columns; j++)
                row[axes_point(c->columns, j).out] = 0;
        }
    if (epilogue)
        epilogue(env, 0, p.batch * p.rows, 0, p.columns);
}
