/* A convolution is a contraction whose loops over the result and over the window both step through
 * the input. */
#include "exec/product.h"

#include "ir/dot.h"
#include "runtime/winograd_plan.h"

#include <stdlib.h>

typedef struct {
    RtAxis at[MAX_RANK + 1];
    int64_t count;
} LoopGroup;

typedef struct {
    LoopGroup batch, rows, columns, depth;
    int64_t lhs_offset, rhs_offset, out_offset;
    bool swapped; /* The contraction's lhs is the instruction's rhs. */
} ProductLoops;

typedef struct {
    int64_t lhs[MAX_RANK], rhs[MAX_RANK], out[MAX_RANK];
} Strides;

static void strides_fill(int64_t *strides, const Shape *shape, const StridedArray *array)
{
    int64_t dense = shape->element_count > 0;
    for (int i = shape->rank - 1; i >= 0; dense *= shape->dims.at[i--])
        strides[i] = array && array->strides.count ? array->strides.at[i] : dense;
}

/* Without `arrays`, all are row-major. */
static Strides strides_of(const Instr *in, const StridedArray *arrays)
{
    Strides s;
    strides_fill(s.lhs, in->operands[0]->shape, arrays ? &arrays[0] : NULL);
    strides_fill(s.rhs, in->operands[1]->shape, arrays ? &arrays[1] : NULL);
    strides_fill(s.out, in->shape, arrays ? &arrays[2] : NULL);
    return s;
}

static void loops_add(LoopGroup *loops, int64_t size, int64_t lhs, int64_t rhs, int64_t out)
{
    if (size != 1)
        loops->at[loops->count++] = (RtAxis){size, lhs, rhs, out};
}

static int64_t loops_size(const LoopGroup *loops)
{
    int64_t size = 1;
    for (int64_t i = 0; i < loops->count; i++)
        size *= loops->at[i].size;
    return size;
}

static void dot_nest(const Instr *in, const Strides *s, ProductLoops *n)
{
    Arena arena = {0};
    const int64_t *lhs = in->operands[0]->shape->dims.at, *rhs = in->operands[1]->shape->dims.at;
    DotAxes l = dot_axes(&arena, in, 0), r = dot_axes(&arena, in, 1);
    const int64_t *out = s->out;
    for (int64_t i = 0; i < l.batch.count; i++)
        loops_add(&n->batch, lhs[l.batch.at[i]], s->lhs[l.batch.at[i]], s->rhs[r.batch.at[i]],
                  *out++);
    FOR_EACH(axis, l.free)
        loops_add(&n->rows, lhs[*axis], s->lhs[*axis], 0, *out++);
    FOR_EACH(axis, r.free)
        loops_add(&n->columns, rhs[*axis], 0, s->rhs[*axis], *out++);
    for (int64_t i = 0; i < l.contracting.count; i++)
        loops_add(&n->depth, lhs[l.contracting.at[i]], s->lhs[l.contracting.at[i]],
                  s->rhs[r.contracting.at[i]], 0);
    arena_free(&arena);
}

/* After how many steps of this size one is back at the same place among the input's holes. */
static int64_t period(WindowDim w, int64_t step)
{
    return w.base_dilation / gcd64(step, w.base_dilation);
}

int64_t window_phase_count(Window window)
{
    int64_t count = 1;
    FOR_EACH(w, window)
        count = min64(count * min64(period(*w, w->stride), MAX_PHASES + 1), MAX_PHASES + 1);
    return count;
}

/* Adds the loops of spatial axis `d` for the results phase, phase + period, ..., and for the taps
 * of the window that meet elements of the input there, not holes. */
static void conv_add_spatial(const Instr *in, const Strides *s, int d, int64_t phase,
                             ProductLoops *n)
{
    const DimLabels *labels = attr(in, ATTR_DIM_LABELS).labels;
    WindowDim w = attr(in, ATTR_WINDOW).window.at[d];
    int64_t lhs = s->lhs[labels->input.spatial[d]], rhs = s->rhs[labels->kernel.spatial[d]],
            out = s->out[labels->output.spatial[d]];
    int64_t every = period(w, w.stride), tap_every = period(w, w.window_dilation);
    int64_t size = (in->shape->dims.at[labels->output.spatial[d]] - phase + every - 1) / every;
    if (size != 1)
        loops_add(&n->rows, size, size ? lhs * (w.stride * every / w.base_dilation) : 0, 0,
                  out * every);
    n->out_offset += phase * out;

    int64_t tap = 0, origin = size ? phase * w.stride - w.pad_low : 0;
    while (tap < min64(w.size, tap_every) && (origin + tap * w.window_dilation) % w.base_dilation)
        tap++;
    int64_t taps = tap < min64(w.size, tap_every) ? (w.size - tap - 1) / tap_every + 1 : 0;
    if (taps != 1)
        loops_add(&n->depth, taps,
                  taps ? lhs * (w.window_dilation * tap_every / w.base_dilation) : 0,
                  (w.reversed ? -rhs : rhs) * tap_every, 0);
    if (taps > 0) {
        n->lhs_offset += lhs * ((origin + tap * w.window_dilation) / w.base_dilation);
        n->rhs_offset += rhs * (w.reversed ? w.size - 1 - tap : tap);
    }
}

/* Returns false if there are no more than `phase` phases. */
static bool conv_nest(const Instr *in, const Strides *s, int64_t phase, ProductLoops *n)
{
    const DimLabels *l = attr(in, ATTR_DIM_LABELS).labels;
    int64_t feature_groups = attr_int(in, ATTR_FEATURE_GROUP_COUNT),
            batch_groups = attr_int(in, ATTR_BATCH_GROUP_COUNT);
    int64_t inputs = in->operands[1]->shape->dims.at[l->kernel.feature],
            batch = in->shape->dims.at[l->output.batch];
    int64_t outputs = in->shape->dims.at[l->output.feature] / feature_groups / batch_groups;
    int64_t rhs = s->rhs[l->kernel.batch], out = s->out[l->output.feature];
    int64_t group =
        feature_groups > 1 ? inputs * s->lhs[l->input.feature] : batch * s->lhs[l->input.batch];
    loops_add(&n->batch, feature_groups * batch_groups, group, outputs * rhs, outputs * out);
    loops_add(&n->rows, batch, s->lhs[l->input.batch], 0, s->out[l->output.batch]);
    loops_add(&n->columns, outputs, 0, rhs, out);
    loops_add(&n->depth, inputs, s->lhs[l->input.feature], s->rhs[l->kernel.feature], 0);
    for (int d = 0; d < l->spatial_count; d++) {
        WindowDim w = attr(in, ATTR_WINDOW).window.at[d];
        conv_add_spatial(in, s, d, phase % period(w, w.stride), n);
        phase /= period(w, w.stride);
    }
    return phase == 0;
}

static void loops_swap_operands(LoopGroup *loops)
{
    for (RtAxis *a = loops->at; a != loops->at + loops->count; a++)
        *a = (RtAxis){a->size, a->rhs, a->lhs, a->out};
}

static int64_t axis_weight(RtAxis a)
{
    return llabs(a.out ? a.out : a.lhs ? a.lhs : a.rhs);
}

/* Puts short strides innermost, and joins loops that step as one. */
static void loops_simplify(LoopGroup *loops)
{
    RtAxis *at = loops->at;
    for (int64_t i = 1; i < loops->count; i++)
        for (int64_t j = i; j > 0 && axis_weight(at[j - 1]) < axis_weight(at[j]); j--) {
            RtAxis outer = at[j];
            at[j] = at[j - 1];
            at[j - 1] = outer;
        }
    int64_t kept = 0;
    for (int64_t i = 0; i < loops->count; i++) {
        RtAxis a = at[i], *outer = kept ? &at[kept - 1] : NULL;
        if (outer && outer->lhs == a.lhs * a.size && outer->rhs == a.rhs * a.size &&
            outer->out == a.out * a.size)
            *outer = (RtAxis){outer->size * a.size, a.lhs, a.rhs, a.out};
        else
            at[kept++] = a;
    }
    loops->count = kept;
}

static int64_t least_out_stride(const LoopGroup *loops)
{
    int64_t least = INT64_MAX;
    for (int64_t i = 0; i < loops->count; i++)
        least = min64(least, loops->at[i].out);
    return least;
}

/* The runtime's vectors run along the columns, which should be side by side in the result. */
static void nest_simplify(ProductLoops *n)
{
    enum { ENOUGH_COLUMNS = 48 };
    n->swapped = least_out_stride(&n->rows) < least_out_stride(&n->columns);
    if (n->swapped) {
        *n = (ProductLoops){n->batch,      n->columns,    n->rows,       n->depth,
                            n->rhs_offset, n->lhs_offset, n->out_offset, true};
        loops_swap_operands(&n->batch);
        loops_swap_operands(&n->rows);
        loops_swap_operands(&n->columns);
        loops_swap_operands(&n->depth);
    }
    loops_simplify(&n->rows);
    loops_simplify(&n->columns);
    loops_simplify(&n->depth);
    /* With features before space, each image is a product of its own. */
    LoopGroup *columns = &n->columns;
    if (n->rows.count && columns->count > 1 && columns->at[0].out > n->rows.at[0].out &&
        loops_size(columns) >= ENOUGH_COLUMNS * columns->at[0].size) {
        n->batch.at[n->batch.count++] = columns->at[0];
        memmove(columns->at, columns->at + 1, --columns->count * sizeof *columns->at);
    }
    loops_simplify(&n->batch);
}

/* Returns false if there are no more than `phase` contractions. */
static bool nest_of(const Instr *in, const Strides *s, int64_t phase, ProductLoops *n)
{
    *n = (ProductLoops){0};
    if (in->op == OP_DOT)
        dot_nest(in, s, n);
    bool exists = in->op == OP_DOT ? phase == 0 : conv_nest(in, s, phase, n);
    nest_simplify(n);
    return exists;
}

/* The result has the batch axes, then the rows, then the columns. */
static ProductSizes dot_sizes(const Instr *in)
{
    Ints lhs = in->operands[0]->shape->dims, out = in->shape->dims;
    Ints contracting = attr_ints(in, ATTR_LHS_CONTRACTING_DIMS);
    int64_t first_row = attr_ints(in, ATTR_LHS_BATCH_DIMS).count;
    int64_t first_column = lhs.count - contracting.count;
    ProductSizes s = {1, 1, 1, 1};
    for (int64_t i = 0; i < out.count; i++)
        *(i < first_row ? &s.batch : i < first_column ? &s.rows : &s.columns) *= out.at[i];
    FOR_EACH(axis, contracting)
        s.depth *= lhs.at[*axis];
    return s;
}

ProductSizes product_sizes(const Instr *in)
{
    if (in->op == OP_DOT)
        return dot_sizes(in);
    Strides s = strides_of(in, NULL);
    ProductLoops n = {0};
    conv_nest(in, &s, 0, &n);
    return (ProductSizes){loops_size(&n.batch), loops_size(&n.rows), loops_size(&n.columns),
                          loops_size(&n.depth)};
}

static RtFormat format_of(Type type)
{
    static const RtFormat formats[TYPE_COUNT] = {
        [TYPE_BF16] = RT_BF16, [TYPE_F16] = RT_F16, [TYPE_S8] = RT_S8,
        [TYPE_U8] = RT_U8,     [TYPE_S4] = RT_S4,   [TYPE_U4] = RT_U8};
    return formats[type];
}

bool product_widens(Type operand, Type sum)
{
    return format_of(operand) && product_takes_type(sum) && type_bits(sum) == 32 &&
           (sum == TYPE_F32 || type_is(operand, CLASS_INTEGER));
}

bool product_takes_type(Type type)
{
    return type_is(type, CLASS_INTEGER | CLASS_FLOAT) && type_bits(type) >= 32;
}

bool product_is_prepared(const Instr *in)
{
    Type type = in->shape->type;
    bool ok = product_takes_type(type);
    for (int i = 0; i < 2; i++)
        ok &= in->operands[i]->shape->type == type ||
              product_widens(in->operands[i]->shape->type, type);
    if (in->op == OP_CONVOLUTION) {
        Window window = attr(in, ATTR_WINDOW).window;
        ok = ok && window_phase_count(window) <= MAX_PHASES;
        FOR_EACH(w, window)
            ok = ok && max64(w->pad_low, w->pad_high) < w->base_dilation;
    }
    return ok;
}

/* Whether Winograd's method fits a product of f32 and pays. It rounds more than a plain sum, so
 * it is not for those who ask for the highest precision. */
static bool winograd_fits(const Instr *in, const Strides *s, RtWinograd *w)
{
    if (in->op != OP_CONVOLUTION || in->shape->rank != 4 || in->shape->element_count == 0 ||
        attr_int(in, ATTR_FEATURE_GROUP_COUNT) > 1 || attr_int(in, ATTR_BATCH_GROUP_COUNT) > 1 ||
        ints_contain(attr_ints(in, ATTR_OPERAND_PRECISION), PRECISION_HIGHEST))
        return false;
    const DimLabels *l = attr(in, ATTR_DIM_LABELS).labels;
    const int64_t *dims = in->shape->dims.at;
    for (int d = 0; d < 2; d++) {
        WindowDim window = attr(in, ATTR_WINDOW).window.at[d];
        if (window.size != 3 || window.stride != 1 || window.base_dilation != 1 ||
            window.window_dilation != 1)
            return false;
        int64_t tap = s->rhs[l->kernel.spatial[d]], axis = l->output.spatial[d];
        *(d ? &w->x : &w->y) = (RtAxis){dims[axis], s->lhs[l->input.spatial[d]],
                                        window.reversed ? -tap : tap, s->out[axis]};
    }
    w->batch = (RtAxis){dims[l->output.batch], s->lhs[l->input.batch], 0, s->out[l->output.batch]};
    w->inputs = (RtAxis){in->operands[0]->shape->dims.at[l->input.feature],
                         s->lhs[l->input.feature], s->rhs[l->kernel.feature], 0};
    w->outputs =
        (RtAxis){dims[l->output.feature], 0, s->rhs[l->kernel.batch], s->out[l->output.feature]};
    return winograd_pays(w);
}

bool product_suits_winograd(const Instr *in)
{
    Strides s = strides_of(in, NULL);
    return winograd_fits(in, &s, &(RtWinograd){0});
}

static bool winograd_of(const Instr *in, const Strides *s, RtWinograd *w)
{
    return in->shape->type == TYPE_F32 && in->operands[0]->shape->type == TYPE_F32 &&
           in->operands[1]->shape->type == TYPE_F32 && winograd_fits(in, s, w);
}

int64_t product_scratch_bytes(const Instr *in)
{
    Strides s = strides_of(in, NULL);
    RtWinograd w;
    return winograd_of(in, &s, &w) ? winograd_scratch_bytes(&w) : 0;
}

int product_epilogue_axis(const Instr *in)
{
    Strides s = strides_of(in, NULL);
    ProductLoops n;
    if (!product_is_prepared(in) || product_scratch_bytes(in) || nest_of(in, &s, 1, &n))
        return -1;
    nest_of(in, &s, 0, &n);
    if (!n.rows.count || !n.columns.count)
        return -1;
    /* The loops must meet the elements in the order of memory. */
    const LoopGroup *groups[] = {&n.columns, &n.rows, &n.batch};
    int64_t dense = 1;
    for (int g = 0; g < COUNT_OF(groups); g++)
        for (int64_t i = groups[g]->count - 1; i >= 0; dense *= groups[g]->at[i--].size)
            if (groups[g]->at[i].out != dense)
                return -1;
    for (int axis = 1; axis < in->shape->rank; axis++)
        if (s.out[axis - 1] == loops_size(&n.columns))
            return axis;
    return -1;
}

const Instr *product_within(const Instr *in)
{
    if (in->op == OP_FUSION && attr_int(in, ATTR_FUSION_KIND) == FUSION_OUTPUT)
        FOR_EACH_INSTR(inner, attr_computation(in, ATTR_CALLS))
            if (product_within(inner))
                return inner;
    return in->op == OP_DOT || in->op == OP_CONVOLUTION ? in : NULL;
}

static RtAxes axes_kept(Arena *arena, const LoopGroup *list)
{
    return (RtAxes){list->count, COPY_ARRAY(arena, list->at, list->count)};
}

static Subarray further_on(Indices *indices, Subarray part, int64_t elements)
{
    return (Subarray){part.array, part.type, index_affine(indices, part.start, 1, elements)};
}

Contractions product_contractions(Arena *arena, Indices *indices, const Instr *in,
                                  const StridedArray *arrays)
{
    Contractions all = {0};
    Strides s = strides_of(in, arrays);
    ProductLoops n;
    RtWinograd w;
    for (int phase = 0; nest_of(in, &s, phase, &n); phase++) {
        if (loops_size(&n.rows) == 0 || loops_size(&n.columns) == 0)
            continue;
        Contraction c = {{axes_kept(arena, &n.batch), axes_kept(arena, &n.rows),
                          axes_kept(arena, &n.columns), axes_kept(arena, &n.depth),
                          format_of(arrays[n.swapped].part.type),
                          format_of(arrays[!n.swapped].part.type), NULL},
                         .result = further_on(indices, arrays[2].part, n.out_offset),
                         .swapped = n.swapped,
                         .winograd = winograd_of(in, &s, &w) ? COPY_ARRAY(arena, &w, 1) : NULL};
        c.operands[n.swapped] = further_on(indices, arrays[n.swapped].part, n.lhs_offset);
        c.operands[!n.swapped] = further_on(indices, arrays[!n.swapped].part, n.rhs_offset);
        VEC_PUSH(arena, &all, c);
    }
    return all;
}
