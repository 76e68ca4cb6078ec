/* An RtContract: a template, with the parameters of lanes.h. */
#include "runtime/lanes.h"

#include "runtime/direct.h"
#include "runtime/tile.h"

#include "runtime/gemm.h"

static void TYPED(contract_nothing)(const Product *p)
{
    const RtContraction *c = p->c;
    for (int64_t i = 0; i < p->batch * p->rows; i++) {
        Element *row = (Element *)p->out + axes_point(c->batch, i / p->rows).out +
                       axes_point(c->rows, i % p->rows).out;
        for (int64_t j = 0; j < p->columns; j++)
            row[axes_point(c->columns, j).out] = 0;
    }
}

static void TYPED(contract)(Runtime *rt, const RtContraction *c, const void *lhs, const void *rhs,
                            void *out, RtEpilogue *epilogue, void *env)
{
    Product p = product_of(c, lhs, rhs, out, epilogue, env);
    if (p.batch == 0 || p.rows == 0 || p.columns == 0)
        return;
    if (p.depth == 0) {
        TYPED(contract_nothing)(&p);
    } else if (p.rows == 1 || p.columns == 1) {
        direct_multiply(rt, &p);
    } else if (!thin_multiply(rt, &p)) {
        gemm_multiply(rt, &(Gemm){p, tile_compute, .group = 1});
        return; /* It calls the epilogue block by block. */
    }
    if (epilogue)
        epilogue(env, 0, p.batch * p.rows, 0, p.columns);
}
