#include "analysis/index.h"

#include <stdlib.h>

int64_t gcd64(int64_t a, int64_t b)
{
    return b ? gcd64(b, a % b) : llabs(a);
}

static bool same_index(const void *item, const void *key)
{
    const Index *a = item, *b = key;
    if (a->kind != b->kind || a->low != b->low || a->high != b->high || a->loops != b->loops)
        return false;
    if (a->kind != INDEX_SUM)
        return a->value == b->value && a->operand == b->operand && a->divisor == b->divisor;
    return a->constant == b->constant && a->terms.count == b->terms.count &&
           (!a->terms.count || !memcmp(a->terms.at, b->terms.at, a->terms.count * sizeof(Term)));
}

static const Index *intern(Indices *table, Index x)
{
    uint64_t hash = hash_word(hash_word(hash_word(x.kind, x.low), x.high), x.loops);
    hash = hash_word(hash_word(hash, (uintptr_t)x.value ^ (uintptr_t)x.operand), x.divisor);
    FOR_EACH(term, x.terms)
        hash = hash_word(hash_word(hash, term->atom->id), term->scale);
    void **slot = map_slot(&table->interned, hash, same_index, &x);
    if (!*slot) {
        Arena *arena = table->interned.arena;
        Index *made = *slot = COPY_ARRAY(arena, &x, 1);
        made->id = (int)table->interned.count;
        made->size = x.kind != INDEX_SUM ? 1 + (x.operand ? x.operand->size : 0) : 0;
        FOR_EACH(term, x.terms)
            made->size += term->atom->size;
        made->terms.count = x.kind == INDEX_SUM ? x.terms.count : 1;
        made->terms.at = COPY_ARRAY(arena, x.kind == INDEX_SUM ? x.terms.at : &((Term){made, 1}),
                                    made->terms.count);
    }
    return *slot;
}

/* The terms are in the order of their atoms' ids, and none has a scale of 0. */
static const Index *sum(Indices *table, const Term *terms, int64_t count, int64_t constant)
{
    if (count == 1 && terms[0].scale == 1 && constant == 0)
        return terms[0].atom;
    Index x = {.low = constant, .high = constant, .constant = constant, .terms = {terms, count}};
    FOR_EACH(term, x.terms) {
        x.low += term->scale * (term->scale > 0 ? term->atom->low : term->atom->high);
        x.high += term->scale * (term->scale > 0 ? term->atom->high : term->atom->low);
        x.loops |= term->atom->loops;
    }
    return intern(table, x);
}

const Index *index_constant(Indices *table, int64_t constant)
{
    return sum(table, NULL, 0, constant);
}

static const Index *atom(Indices *table, Index x)
{
    return x.low == x.high ? index_constant(table, x.low) : intern(table, x);
}

const Index *index_counter(Indices *table, int depth, int64_t begin, int64_t end)
{
    return atom(table, (Index){INDEX_COUNTER, .low = begin, .high = end - 1,
                               .loops = loop_bit(depth), .depth = depth});
}

const Index *index_value(Indices *table, const void *value, LoopSet loops, int64_t low,
                         int64_t high)
{
    return atom(table,
                (Index){INDEX_VALUE, .low = low, .high = high, .loops = loops, .value = value});
}

const Index *index_add(Indices *table, const Index *a, const Index *b, int64_t b_scale)
{
    Term terms[a->terms.count + b->terms.count + 1];
    int64_t count = 0, i = 0, j = 0;
    while (i < a->terms.count || j < b->terms.count) {
        int a_id = i < a->terms.count ? a->terms.at[i].atom->id : INT32_MAX;
        int b_id = j < b->terms.count ? b->terms.at[j].atom->id : INT32_MAX;
        Term term = a_id <= b_id ? a->terms.at[i++] : (Term){b->terms.at[j].atom, 0};
        if (b_id <= a_id)
            term.scale += b->terms.at[j++].scale * b_scale;
        if (term.scale)
            terms[count++] = term;
    }
    return sum(table, terms, count, a->constant + b->constant * b_scale);
}

const Index *index_affine(Indices *table, const Index *x, int64_t scale, int64_t constant)
{
    return index_add(table, index_constant(table, constant), x, scale);
}

const Index *index_clamp(Indices *table, const Index *x, int64_t low, int64_t high)
{
    if (low <= x->low && x->high <= high)
        return x;
    /* A value and a clamp are clamps already. */
    bool narrows = x->kind == INDEX_VALUE || x->kind == INDEX_CLAMP;
    Index made = narrows ? *x : (Index){INDEX_CLAMP, .loops = x->loops, .operand = x};
    made.low = min64(max64(x->low, low), high);
    made.high = max64(min64(x->high, high), low);
    made.terms.count = 0;
    return atom(table, made);
}

typedef struct {
    const Index *quotient, *remainder;
} Division;

/* x = divisor * quotient + remainder, where the quotient takes the terms that divide evenly and the
 * remainder's least value is in [0, divisor). */
static Division divide_terms(Indices *table, const Index *x, int64_t divisor)
{
    Term whole[x->terms.count + 1], rest[x->terms.count + 1];
    int64_t whole_count = 0, rest_count = 0;
    FOR_EACH(term, x->terms) {
        if (term->scale % divisor == 0)
            whole[whole_count++] = (Term){term->atom, term->scale / divisor};
        else
            rest[rest_count++] = *term;
    }
    int64_t carry = floor_div(sum(table, rest, rest_count, x->constant)->low, divisor);
    return (Division){sum(table, whole, whole_count, carry),
                      sum(table, rest, rest_count, x->constant - carry * divisor)};
}

static Division divide(Indices *table, const Index *x, int64_t divisor);

/* x is not negative, and no term of it divides evenly. */
static Division divide_rest(Indices *table, const Index *x, int64_t divisor)
{
    if (x->high < divisor)
        return (Division){index_constant(table, 0), x};
    /* (g a + b) / (g c) = a / c, where b is in [0, g). */
    FOR_EACH(term, x->terms) {
        int64_t g = gcd64(term->scale, divisor);
        if (g == 1)
            continue;
        Division by_g = divide_terms(table, x, g);
        if (by_g.remainder->high < g) {
            Division d = divide(table, by_g.quotient, divisor / g);
            return (Division){d.quotient, index_add(table, by_g.remainder, d.remainder, g)};
        }
    }
    /* (a % (c m)) / c = (a / c) % m */
    if (x->kind == INDEX_MOD && x->divisor % divisor == 0) {
        Division d = divide(table, x->operand, divisor);
        return (Division){index_mod(table, d.quotient, x->divisor / divisor), d.remainder};
    }
    Index made = {INDEX_MOD, .high = divisor - 1, .loops = x->loops, .operand = x,
                  .divisor = divisor};
    const Index *remainder = atom(table, made);
    if (x->kind == INDEX_DIV)
        return (Division){index_div(table, x->operand, x->divisor * divisor), remainder};
    made.kind = INDEX_DIV;
    made.high = x->high / divisor;
    return (Division){atom(table, made), remainder};
}

static Division divide(Indices *table, const Index *x, int64_t divisor)
{
    Division even = divide_terms(table, x, divisor);
    Division rest = divide_rest(table, even.remainder, divisor);
    return (Division){index_add(table, even.quotient, rest.quotient, 1), rest.remainder};
}

const Index *index_div(Indices *table, const Index *x, int64_t divisor)
{
    return divisor == 1 ? x : divide(table, x, divisor).quotient;
}

const Index *index_mod(Indices *table, const Index *x, int64_t divisor)
{
    return divide(table, x, divisor).remainder;
}

int64_t index_free_divisor(Indices *table, const Index *x, int64_t size)
{
    int64_t largest = 1;
    FOR_EACH(term, x->terms) {
        int64_t divisor = gcd64(term->scale, size);
        if (divisor > largest && divide_terms(table, x, divisor).remainder->high < divisor)
            largest = divisor;
    }
    return largest;
}

const Index *index_substitute(Indices *table, const Index *x, const Index *const *by_depth)
{
    const Index *total = index_constant(table, x->constant);
    FOR_EACH(term, x->terms) {
        const Index *old = term->atom;
        const Index *made =
            old->operand ? index_substitute(table, old->operand, by_depth) : by_depth[old->depth];
        if (old->kind == INDEX_CLAMP)
            made = index_clamp(table, made, old->low, old->high);
        else if (old->divisor)
            made = (old->kind == INDEX_DIV ? index_div : index_mod)(table, made, old->divisor);
        total = index_add(table, total, made, term->scale);
    }
    return total;
}

const Index *index_of_axes(Indices *table, Ints dims)
{
    const Index *offset = index_constant(table, 0);
    for (int axis = 0; axis < dims.count; axis++)
        offset =
            index_add(table, index_counter(table, axis, 0, dims.at[axis]), offset, dims.at[axis]);
    return offset;
}

const Index *index_coordinate(Indices *table, const Index *offset, Ints dims, int64_t axis)
{
    int64_t minor = ints_product((Ints){dims.at + axis + 1, dims.count - axis - 1});
    return index_mod(table, index_div(table, offset, minor), dims.at[axis]);
}

const Index *index_restride(Indices *table, const Index *offset, Ints dims, const int64_t *strides)
{
    const Index *result = index_constant(table, 0);
    int64_t minor = 1;
    for (int64_t axis = dims.count - 1; axis >= 0;) {
        /* Axes that stay adjacent count as one, which spares a division. */
        int64_t stride = strides[axis], size = dims.at[axis--];
        while (size > 1 && axis >= 0 && (dims.at[axis] == 1 || strides[axis] == stride * size))
            size *= dims.at[axis--];
        if (stride && size > 1) {
            const Index *along = index_mod(table, index_div(table, offset, minor), size);
            result = index_add(table, result, along, stride);
        }
        minor *= size;
    }
    return result;
}

bool index_stride(const Index *x, int depth, int64_t *stride)
{
    *stride = 0;
    FOR_EACH(term, x->terms) {
        if (!(term->atom->loops & loop_bit(depth)))
            continue;
        if (term->atom->kind != INDEX_COUNTER)
            return false;
        *stride = term->scale;
    }
    return true;
}
