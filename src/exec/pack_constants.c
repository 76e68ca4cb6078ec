/* A product copies its rhs into panels at every run, unless it is laid out in panels already. So a
 * constant that nothing else reads is replaced by one that is. A narrow one changes its form in
 * that copy, so the runtime makes it. */
#include "exec/executable.h"

#include "exec/product.h"
#include "runtime/axes.h"
#include "runtime/host.h"

enum {
    LEAST_BYTES = 16 << 10,
    MOST_ROWS = 512, /* With more, copying takes too small a share to be worth the memory. */
};

static bool packing_pays(const Contraction *c, const Literal *constant)
{
    const RtContraction *loops = &c->loops;
    const Index *start = c->operands[!c->swapped].start;
    int64_t rows = axes_size(loops->rows);
    return !c->winograd && !loops->batch.count && loops->columns.count == 1 &&
           loops->depth.count == 1 && rows > 1 && rows <= MOST_ROWS && index_is_constant(start) &&
           start->constant == 0 && shape_bytes(constant->shape) >= LEAST_BYTES &&
           loops->columns.at[0].size * loops->depth.at[0].size == constant->shape->element_count;
}

static char *new_aligned(Arena *arena, int64_t bytes)
{
    char *memory = NEW_ARRAY(arena, char, bytes + BUFFER_ALIGNMENT);
    return memory + -(uintptr_t)memory % BUFFER_ALIGNMENT;
}

static void pack_narrow(Arena *arena, Contraction *c, const Literal *constant)
{
    Runtime *rt = runtime_new(1);
    if (!rt)
        return;
    RtPrepack *prepack = c->result.type == TYPE_F32 ? rt->prepack_f32 : rt->prepack_u32;
    int64_t bytes = prepack(rt, &c->loops, constant->data, NULL);
    if (bytes) {
        char *packed = new_aligned(arena, bytes);
        prepack(rt, &c->loops, constant->data, packed);
        c->loops.packed_rhs = packed;
    }
    runtime_free(rt);
}

/* Whether the other operand, or the epilogue, reads that parameter of a fusion too. */
static bool is_read_otherwise(const Step *s, int parameter)
{
    const Instr *product = product_within(s->in);
    if (product == s->in)
        return false;
    const Instr *view = product->parent->parameters.at[parameter];
    while (view != product && view->use_count == 1)
        view = view->first_use->user;
    return view != product;
}

/* Returns the constant as [panel][depth][column], and makes the loops read that. */
static const Literal *pack(Arena *arena, RtContraction *loops, const Literal *constant,
                           int64_t panel)
{
    RtAxis across = loops->columns.at[0], down = loops->depth.at[0];
    int64_t bytes = type_bytes(constant->shape->type);
    Literal *packed = NEW(arena, Literal);
    char *to = new_aligned(arena, shape_bytes(constant->shape));
    *packed = (Literal){constant->shape, .data = to};
    for (int64_t first = 0; first < across.size; first += panel)
        for (int64_t k = 0; k < down.size; k++)
            for (int64_t j = first; j < first + panel; j++, to += bytes)
                memcpy(to, (char *)constant->data + (j * across.rhs + k * down.rhs) * bytes, bytes);
    const RtAxis axes[] = {{across.size / panel, 0, panel * down.size, panel * across.out},
                           {panel, 0, 1, across.out},
                           {down.size, down.lhs, panel, 0}};
    loops->columns = (RtAxes){2, COPY_ARRAY(arena, axes, 2)};
    loops->depth = (RtAxes){1, COPY_ARRAY(arena, axes + 2, 1)};
    return packed;
}

void executable_pack_constants(Executable *exe, int vector_bytes, bool for_this_machine)
{
    int *readers = NEW_ARRAY(&exe->arena, int, exe->constants.count);
    FOR_EACH(sequence, exe->sequences)
        FOR_EACH(s, **sequence)
            FOR_EACH(array, s->arrays)
                if (array->location.kind == LOCATION_CONSTANT)
                    readers[array->location.at]++;
    FOR_EACH(sequence, exe->sequences)
        FOR_EACH(s, **sequence) {
            if (s->kind != STEP_CONTRACTION)
                continue;
            Contraction *c = s->contraction;
            int rhs = c->operands[!c->swapped].array;
            Location at = s->arrays.at[rhs].location;
            int64_t panel = PANEL_VECTORS(vector_bytes) * vector_bytes / type_bytes(c->result.type);
            if (at.kind != LOCATION_CONSTANT || readers[at.at] > 1 || !packing_pays(c, at.literal))
                continue;
            if (c->loops.rhs_format) {
                if (for_this_machine)
                    pack_narrow(&exe->arena, c, at.literal);
            } else if (c->loops.columns.at[0].size % panel == 0 && !is_read_otherwise(s, rhs)) {
                ((const Literal **)exe->constants.at)[at.at] =
                    pack(&exe->arena, &c->loops, at.literal, panel);
                exe->constant_data[at.at] = exe->constants.at[at.at]->data;
            }
        }
}
