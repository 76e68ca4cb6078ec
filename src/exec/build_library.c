/* The steps that call the runtime or a custom call. What fusion put around a product becomes part
 * of its step: views of the operands become strides, a transpose of the result does too, and the
 * rest is an epilogue. */
#include "exec/builder.h"

#include "analysis/access.h"
#include "exec/product.h"
#include "exec/sorting.h"
#include "runtime/fft_plan.h"
#include "runtime/sort.h"

enum { MIN_EPILOGUE_COLUMNS = 16 };

static const Index *start_in_memory(Accessor *self, const Instr *operand,
                                    UNUSED const Index *offset, int64_t low, int64_t high)
{
    StartIndex *start = NEW(self->indices->interned.arena, StartIndex);
    *start = (StartIndex){(int)attr_int(operand, ATTR_NUMBER), operand->shape->type};
    return index_value(self->indices, start, 0, low, high);
}

static StridedArray whole_array(Indices *table, int array, const Instr *of)
{
    return (StridedArray){{array, of->shape->type, index_constant(table, 0)}, NO_INTS};
}

/* An instruction of a fusion that only picks elements of a parameter, at even steps. */
static StridedArray view_as_strides(TableBuilder *b, Indices *table, const Instr *view)
{
    if (view->op == OP_PARAMETER)
        return whole_array(table, (int)attr_int(view, ATTR_NUMBER), view);
    const Shape *shape = view->shape;
    const Index *offset = index_of_axes(table, shape->dims);
    for (Accessor a = {table, start_in_memory}; view->op != OP_PARAMETER; view = view->operands[0])
        offset = access_operand(&a, view, 0, offset, NULL).offset;
    int64_t *strides = NEW_ARRAY(b->scratch, int64_t, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        index_stride(offset, axis, &strides[axis]);
        offset = index_add(table, offset, index_counter(table, axis, 0, shape->dims.at[axis]),
                           -strides[axis]);
    }
    return (StridedArray){{(int)attr_int(view, ATTR_NUMBER), shape->type, offset},
                          {strides, shape->rank}};
}

/* The strides with which an operand is written if it is to end up transposed. */
static Ints transposed_strides(Arena *arena, const Instr *transpose)
{
    Ints dims = transpose->shape->dims, permutation = attr_ints(transpose, ATTR_DIMENSIONS);
    int64_t *strides = NEW_ARRAY(arena, int64_t, dims.count);
    for (int64_t axis = dims.count - 1, stride = 1; axis >= 0; stride *= dims.at[axis--])
        strides[permutation.at[axis]] = stride;
    return (Ints){strides, dims.count};
}

/* The output that holds the hero's result until the epilogue has been over it. */
static int hero_leaf(const Instr *root, const Instr *hero)
{
    int found = 0;
    for (int i = root->op == OP_TUPLE ? root->operand_count - 1 : -1; i >= 0; i--) {
        if (root->operands[i] == hero)
            return i;
        found =
            type_bytes(root->operands[i]->shape->type) == type_bytes(hero->shape->type) ? i : found;
    }
    return found;
}

static bool add_contractions(TableBuilder *b, const Instr *in, Indices *table,
                             const StridedArray *arrays)
{
    const Instr *product = product_within(in);
    if (!product_is_prepared(product))
        return diag_error(b->diags, instr_place(product),
                          "the cpu backend cannot compute %s: its operands, once padded and "
                          "converted, would be too large",
                          product->name);
    Contractions all = product_contractions(b->arena, table, product, arrays);
    FOR_EACH(c, all)
        table_add(b, STEP_CONTRACTION, in, true)->contraction = c;
    return true;
}

/* An epilogue runs on each block of the product while that is in the cache, if it can; and
 * otherwise as a kernel of its own. */
static bool add_epilogue(TableBuilder *b, const Instr *in, Region *epilogue)
{
    const Instr *product = product_within(in);
    int axis = epilogue->hero == product ? product_epilogue_axis(product) : -1;
    Ints dims = product->shape->dims;
    int64_t columns = axis < 0 ? 0 : ints_product((Ints){dims.at + axis, dims.count - axis});
    if (columns < MIN_EPILOGUE_COLUMNS)
        return table_add_kernel(b, table_add(b, STEP_KERNEL, in, false), KERNEL_TASK, epilogue);
    epilogue->columns = columns;
    return table_add_kernel(b, &VEC_LAST(&b->steps), KERNEL_EPILOGUE, epilogue);
}

static bool steps_for_product(TableBuilder *b, const Instr *in)
{
    Indices table = {{.arena = b->arena}};
    const Instr *product = product_within(in);
    if (in == product)
        return add_contractions(b, in, &table,
                                (StridedArray[]){whole_array(&table, 0, in->operands[0]),
                                                 whole_array(&table, 1, in->operands[1]),
                                                 whole_array(&table, 2, in)});
    const Computation *fused = product->parent;
    const Instr *user = instr_only_user(product);
    const Instr *hero = user && user->op == OP_TRANSPOSE ? user : product;
    Region epilogue = {instrs_of(fused->parameters), fused->root, .hero = hero,
                       .hero_array = in->operand_count + hero_leaf(fused->root, hero)};
    StridedArray arrays[] = {view_as_strides(b, &table, product->operands[0]),
                             view_as_strides(b, &table, product->operands[1]),
                             whole_array(&table, epilogue.hero_array, hero)};
    if (hero != product)
        arrays[2].strides = transposed_strides(b->scratch, hero);
    return add_contractions(b, in, &table, arrays) &&
           (hero == fused->root || add_epilogue(b, in, &epilogue));
}

static bool steps_for_sort(TableBuilder *b, const Instr *in)
{
    Step *s = table_add(b, STEP_SORT, in, true);
    const Computation *c = attr_computation(in, ATTR_TO_APPLY);
    s->sort = sort_describe(b->arena, in);
    return s->sort->key_count > 0 ||
           table_add_kernel(b, s, KERNEL_COMPARATOR,
                            &(Region){instrs_of(c->parameters), .root = c->root});
}

static bool steps_for_top_k(TableBuilder *b, const Instr *in)
{
    return (table_add(b, STEP_TOP_K, in, true)->top_k = top_k_describe(b->arena, in, b->diags));
}

static const RtFft *fft_describe(Arena *arena, const Instr *in)
{
    static const RtFftKind kinds[] = {
        [FFT_FFT] = RT_FFT, [FFT_IFFT] = RT_IFFT, [FFT_RFFT] = RT_RFFT, [FFT_IRFFT] = RT_IRFFT};
    Ints lengths = attr_ints(in, ATTR_FFT_LENGTH), dims = in->shape->dims;
    RtFft f = {.kind = kinds[attr_int(in, ATTR_FFT_TYPE)],
               .is_double = type_real_part(in->shape->type) == TYPE_F64,
               .rank = (int)lengths.count};
    f.batch = ints_product((Ints){dims.at, dims.count - f.rank});
    memcpy(f.lengths, lengths.at, f.rank * sizeof *lengths.at);
    return COPY_ARRAY(arena, &f, 1);
}

static bool steps_for_fft(TableBuilder *b, const Instr *in)
{
    table_add(b, STEP_FFT, in, true)->fft = fft_describe(b->arena, in);
    return true;
}

static bool steps_for_custom_call(TableBuilder *b, const Instr *in)
{
    CustomCall *call = NEW(b->arena, CustomCall);
    table_add(b, STEP_CUSTOM_CALL, in, false)->custom_call = call;
    return custom_call_describe(b->arena, in, b->custom_calls, call, b->diags);
}

StepsFor *library_steps_for(const Instr *in)
{
    static StepsFor *const by_opcode[OP_COUNT] = {
        [OP_SORT] = steps_for_sort,
        [OP_FFT] = steps_for_fft,
        [OP_CUSTOM_CALL] = steps_for_custom_call,
    };
    return product_within(in) ? steps_for_product
           : is_top_k(in)     ? steps_for_top_k
                              : by_opcode[in->op];
}

int64_t library_scratch_bytes(Arena *arena, const Instr *in)
{
    if (product_within(in))
        return product_scratch_bytes(product_within(in));
    if (in->op == OP_SORT)
        return sort_scratch_bytes(sort_describe(arena, in));
    if (in->op == OP_FFT)
        return in->shape->element_count ? fft_scratch_bytes(fft_describe(arena, in)) : 0;
    Diags ignored = {0}; /* Its step will say so. */
    const RtTopK *top_k = is_top_k(in) ? top_k_describe(arena, in, &ignored) : NULL;
    diags_free(&ignored);
    return top_k ? top_k_scratch_bytes(top_k) : 0;
}
