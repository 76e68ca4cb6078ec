/* Which way a vector's elements take between memory and a register. */
#include "cpu/spell.h"
#include "cpu/tune.h"

#include <stdlib.h>

bool index_fits_vectors(const Index *x, const Index *counter)
{
    double reach = 0;
    FOR_EACH(term, x->terms) {
        const Index *atom = term->atom, *operand = atom->operand;
        if (!(atom->loops & counter->loops))
            continue;
        if (atom->high < 0 ||
            (operand && (index_type(operand) != TYPE_S32 || !index_fits_vectors(operand, counter))))
            return false;
        reach +=
            (double)llabs(term->scale) * (double)(max64(llabs(atom->low), atom->high) + MAX_LANES);
    }
    return reach <= INT32_MAX / 2.0;
}

const Index *clamped_ramp(const Index *x, const Index *counter)
{
    const Index *found = NULL;
    FOR_EACH(term, x->terms) {
        int64_t stride;
        if (!(term->atom->loops & counter->loops))
            continue;
        if (found || term->scale != 1 || term->atom->kind != INDEX_CLAMP ||
            !index_stride(term->atom->operand, counter->depth, &stride) || stride != 1)
            return NULL;
        found = term->atom;
    }
    return found;
}

static bool differ_by_a_constant(const Index *x, const Index *y)
{
    return x->terms.count == y->terms.count &&
           !memcmp(x->terms.at, y->terms.at, x->terms.count * sizeof(Term));
}

bool find_interleaved(const Loop *loop, const Node *store, int64_t stride, const Node **stores)
{
    if (stride < 2 || stride > MAX_INTERLEAVED)
        return false;
    int64_t lowest = INT64_MAX, found = 0;
    for (int pass = 0; pass < 2; pass++)
        FOR_EACH(statement, loop->statements) {
            const Node *n = statement->node;
            if (!n || n->kind != NODE_STORE || n->number != store->number || statement->prefetches)
                continue;
            if (n->operands.at[1]->kind != NODE_CONSTANT ||
                !differ_by_a_constant(n->index, store->index))
                return false;
            lowest = min64(lowest, n->index->constant);
            int64_t place = n->index->constant - lowest;
            if (pass && (place >= stride || found >> place & 1))
                return false;
            if (pass) {
                stores[place] = n;
                found |= 1 << place;
            }
        }
    return found == (1 << stride) - 1;
}

static bool is_side_of_square(const Kernel *kernel, const Loop *loop)
{
    return loop->counter && loop->counter->low == 0 &&
           index_extent(loop->counter) == kernel->lanes &&
           loop->iteration == ITERATE_ON_ONE_THREAD && !loop->reduces && !loop->folds;
}

static bool is_transposed(const Kernel *kernel, const Loop *vector, const Node *load)
{
    int64_t across;
    return kernel->mask_bits >= 32 && is_side_of_square(kernel, vector) &&
           is_side_of_square(kernel, vector->outer) &&
           index_stride(load->index, vector->outer->counter->depth, &across) && across == 1;
}

Move move_of(const Kernel *kernel, const Loop *loop, const Loop *vector, const Node *access)
{
    int64_t stride;
    bool is_even = index_stride(access->index, vector->counter->depth, &stride);
    if (access->kind == NODE_STORE) {
        if (!is_even || access->operands.at[1]->loops & vector->counter->loops)
            return MOVE_BY_LANE;
        return stride == 1 ? MOVE_WHOLE
               : find_interleaved(loop, access, stride, (const Node *[MAX_INTERLEAVED]){0})
                   ? MOVE_INTERLEAVED
                   : MOVE_BY_LANE;
    }
    if (is_even && stride == 1)
        return MOVE_WHOLE;
    if (is_even && stride && llabs(stride) <= min64(MAX_INTERLEAVED, max64(kernel->lanes / 2, 2)))
        return MOVE_PICKED;
    if (is_even && loop == vector && is_transposed(kernel, vector, access))
        return MOVE_TRANSPOSED;
    if (spell_moves_as_float(access->type) && clamped_ramp(access->index, vector->counter) &&
        index_extent(vector->counter) >= 4 * kernel->lanes)
        return MOVE_CLAMPED;
    bool varies = access->index->loops & vector->counter->loops;
    return varies && spell_moves_as_float(access->type) && kernel->lanes >= 4 &&
                   index_fits_vectors(access->index, vector->counter)
               ? MOVE_GATHERED
               : MOVE_BY_LANE;
}
