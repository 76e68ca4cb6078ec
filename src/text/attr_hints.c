/* Attribute values that tell a backend how it may compute: accuracy and sparsity. */
#include "text/syntax.h"

static const Field tolerance_fields[] = {FIELD("atol", REAL, Accuracy, atol),
                                         FIELD("rtol", REAL, Accuracy, rtol),
                                         FIELD("ulps", INT, Accuracy, ulps),
                                         {.offset = 0}};

static AttrValue read_accuracy(Cursor *c, UNUSED const AttrInfo *info)
{
    static const char *const forms[] = {"mode", "tolerance", NULL};
    static const char *const modes[] = {"default", "highest", NULL};
    Accuracy *accuracy = NEW(cursor_arena(c), Accuracy);
    cursor_expect(c, '{');
    bool has_tolerance = cursor_choice(c, forms);
    cursor_expect(c, '=');
    if (has_tolerance)
        record_read(c, tolerance_fields, accuracy, false);
    else
        accuracy->highest = cursor_choice(c, modes);
    cursor_expect(c, '}');
    return (AttrValue){.accuracy = has_tolerance || accuracy->highest ? accuracy : NULL};
}

static void print_accuracy(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    if (v.accuracy->highest) {
        buf_text(out, "{mode=highest}");
        return;
    }
    buf_text(out, "{tolerance={");
    record_print(out, tolerance_fields, v.accuracy, ',', true);
    buf_text(out, "}}");
}

const Syntax syntax_accuracy = {read_accuracy, print_accuracy};

static const char *const sides[] = {"lhs", "rhs", NULL};

static void read_sparse_operand(Cursor *c, Sparsity *sparsity, int64_t side)
{
    static const char *const names[] = {"sparsity", "dimension", "stride", NULL};
    __typeof__(&sparsity->operands[0]) operand = &sparsity->operands[side];
    int64_t *targets[] = {&operand->nonzero, &operand->dimension, &operand->stride};
    const char *start = cursor_mark(c);
    for (cursor_expect(c, '{'); !c->failed && !cursor_eat(c, '}'); cursor_eat(c, ',')) {
        int64_t field = cursor_choice(c, names);
        cursor_expect(c, '=');
        *targets[field] = cursor_int(c);
        if (field == 0 && cursor_expect(c, 'x'))
            operand->block = cursor_int(c);
    }
    if (operand->block == 0)
        cursor_fail(c, start, "a sparse operand needs a pattern such as sparsity=2x4");
}

static AttrValue read_sparsity(Cursor *c, UNUSED const AttrInfo *info)
{
    Sparsity *sparsity = NULL;
    for (cursor_expect(c, '{'); !c->failed && !cursor_eat(c, '}'); cursor_eat(c, ',')) {
        sparsity = sparsity ? sparsity : NEW(cursor_arena(c), Sparsity);
        int64_t side = cursor_choice(c, sides);
        cursor_expect(c, '=');
        read_sparse_operand(c, sparsity, side);
    }
    return (AttrValue){.sparsity = sparsity};
}

static void print_sparsity(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_char(out, '{');
    for (int side = 0; side < 2; side++) {
        __typeof__(&v.sparsity->operands[0]) operand = &v.sparsity->operands[side];
        if (operand->block)
            buf_printf(out, "%s%s={sparsity=%lldx%lld dimension=%lld stride=%lld}",
                       side && v.sparsity->operands[0].block ? " " : "", sides[side],
                       (long long)operand->nonzero, (long long)operand->block,
                       (long long)operand->dimension, (long long)operand->stride);
    }
    buf_char(out, '}');
}

const Syntax syntax_sparsity = {read_sparsity, print_sparsity};
