#include "analysis/index.h"

#include "base/test.h"

enum { ROWS = 6, COLUMNS = 20 };

static int64_t evaluate(const Index *x, const int64_t *counters)
{
    int64_t sum = x->constant;
    FOR_EACH(term, x->terms) {
        const Index *atom = term->atom;
        int64_t value = atom->operand ? evaluate(atom->operand, counters) : counters[atom->depth];
        if (atom->divisor)
            value = atom->kind == INDEX_DIV ? value / atom->divisor : value % atom->divisor;
        else
            value = min64(max64(value, atom->low), atom->high);
        sum += term->scale * value;
    }
    return sum;
}

static int64_t next_below(uint64_t *state, int64_t limit)
{
    *state = hash_word(*state, 1);
    return (int64_t)(*state % (uint64_t)limit);
}

/* Applies one random operation to an index and to the table of what it should come to. */
static const Index *mutate(Indices *table, const Index *x, int64_t *values, uint64_t *state)
{
    int64_t choice = next_below(state, 4), k = 1 + next_below(state, 12);
    int64_t scale = next_below(state, 9) - 4, depth = next_below(state, 2);
    for (int64_t i = 0; i < ROWS * COLUMNS; i++) {
        int64_t v = values[i], counter = depth ? i % COLUMNS : i / COLUMNS;
        int64_t results[] = {floor_div(v, k), v - k * floor_div(v, k),
                             min64(max64(v, scale), 5 * k), k * v + scale * counter - 7};
        values[i] = results[choice];
    }
    const Index *counter = index_counter(table, (int)depth, 0, depth ? COLUMNS : ROWS);
    const Index *results[] = {index_div(table, x, k), index_mod(table, x, k),
                              index_clamp(table, x, scale, 5 * k),
                              index_add(table, index_affine(table, x, k, -7), counter, scale)};
    return results[choice];
}

TEST(simplifying_keeps_values_within_their_ranges)
{
    Arena arena = {0};
    Indices table = {{.arena = &arena}};
    int wrong = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t state = seed;
        int64_t values[ROWS * COLUMNS];
        for (int64_t i = 0; i < ROWS * COLUMNS; i++)
            values[i] = i;
        const Index *x = index_of_axes(&table, INTS(ROWS, COLUMNS));
        for (int step = 0; step < 6; step++) {
            x = mutate(&table, x, values, &state);
            for (int64_t i = 0; i < ROWS * COLUMNS; i++)
                wrong += evaluate(x, (int64_t[]){i / COLUMNS, i % COLUMNS}) != values[i] ||
                         values[i] < x->low || values[i] > x->high;
        }
    }
    ck_assert_int_eq(wrong, 0);
    arena_free(&arena);
}

TEST(transposing_twice_leaves_no_division)
{
    Arena arena = {0};
    Indices table = {{.arena = &arena}};
    const Index *x = index_of_axes(&table, INTS(ROWS, COLUMNS));
    const Index *once = index_restride(&table, x, INTS(ROWS, COLUMNS), (int64_t[]){1, ROWS});
    int64_t stride;
    ck_assert(index_stride(once, 1, &stride));
    ck_assert_int_eq(stride, ROWS);
    ck_assert_ptr_eq(index_restride(&table, once, INTS(COLUMNS, ROWS), (int64_t[]){1, COLUMNS}), x);
    arena_free(&arena);
}
