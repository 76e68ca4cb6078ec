/* Finding a call's target, and the targets that compute nothing. */
#include "custom/target.h"
#include "text/printer.h"

#include <stdio.h>

static const char *const markers[] = {
    "Sharding",
    "SPMDFullToShardShape",
    "SPMDShardToFullShape",
    "ShardBarrierFrom",
    "ShardBarrierTo",
    "LayoutConstraint",
    "annotate_device_placement",
    "MoveToHost",
    "MoveToDevice",
    "__xla_internal_call_marker_before",
    "__xla_internal_call_marker_after",
    "xla.sdy.FuncResultSharding",
    "xla.sdy.PropagationBarrier",
    "xla.sdy.GlobalToLocalShape",
    "xla.sdy.LocalToGlobalShape",
};

static bool names_marker(Str target)
{
    for (int i = 0; i < COUNT_OF(markers); i++)
        if (str_is(target, markers[i]))
            return true;
    return false;
}

bool target_is_reserved(Str name)
{
    return names_marker(name) || str_is(name, "TopK");
}

bool description_misfits(Description *d)
{
    return diag_error(d->diags, instr_place(d->in), "the operands and result of '%s' do not fit %s",
                      d->in->name, d->call->target);
}

bool custom_call_fails(const CustomCall *call, Diags *diags, const char *reason)
{
    return diag_error(diags, NOWHERE, "the call '%s' to %s failed: %s", call->name, call->target,
                      reason);
}

static bool keeps_shape(const Instr *in)
{
    if (in->operand_count == 1 && shape_same(in->shape, in->operands[0]->shape))
        return true;
    bool same = shape_is_tuple(in->shape) && in->shape->elements.count == in->operand_count;
    for (int i = 0; same && i < in->operand_count; i++)
        same = shape_same(in->shape->elements.at[i], in->operands[i]->shape);
    return same;
}

bool custom_call_is_marker(const Instr *in)
{
    return in->op == OP_CUSTOM_CALL && names_marker(attr(in, ATTR_CUSTOM_CALL_TARGET).text) &&
           keeps_shape(in);
}

static bool describe_marker(Description *d)
{
    d->call->kind = CUSTOM_MARKER;
    return keeps_shape(d->in) ||
           diag_error(d->diags, instr_place(d->in),
                      "this %s changes its operand's shape, which only partitioning can do; "
                      "run the module that XLA dumps after optimizations",
                      d->call->target);
}

static bool describe_top_k(Description *d)
{
    const Instr *in = d->in;
    d->call->kind = CUSTOM_TOP_K;
    if (in->operand_count != 1 || !shape_is_tuple(in->shape) || in->shape->elements.count != 2)
        return description_misfits(d);
    const Shape *x = in->operands[0]->shape, *values = in->shape->elements.at[0];
    const Shape *indices = in->shape->elements.at[1];
    int last = x->rank - 1;
    return (last >= 0 && values->type == x->type && values->rank == x->rank &&
            ints_equal((Ints){values->dims.at, last}, (Ints){x->dims.at, last}) &&
            values->dims.at[last] <= x->dims.at[last] && indices->type == TYPE_S32 &&
            ints_equal(indices->dims, values->dims)) ||
           description_misfits(d);
}

/* One line in one write, so that devices do not cut into each other's. */
static bool print_operands(const CustomCall *call, void *const *operands,
                           UNUSED void *const *results, UNUSED Diags *diags)
{
    Buf line = {0};
    buf_printf(&line, "%s:", call->name);
    for (int64_t i = 0; i < call->operands.count; i++) {
        buf_text(&line, i ? ", " : " ");
        literal_print(&line, &(Literal){call->operands.at[i], operands[i], NULL});
    }
    buf_char(&line, '\n');
    fwrite(line.at, 1, line.count, stderr);
    buf_free(&line);
    return true;
}

/* The module holds only the callback's number in the Python process that made it. */
static bool describe_callback(Description *d)
{
    d->call->run = print_operands;
    return d->call->results.count == 0 ||
           diag_error(d->diags, instr_place(d->in),
                      "cannot run '%s': its result comes from a Python callback, which is not in "
                      "the module",
                      d->in->name);
}

static bool do_nothing(UNUSED const CustomCall *call, UNUSED void *const *operands,
                       UNUSED void *const *results, UNUSED Diags *diags)
{
    return true;
}

/* It only keeps its operand from being removed. */
static bool describe_sink(Description *d)
{
    d->call->run = do_nothing;
    return d->call->results.count == 0 || description_misfits(d);
}

static const struct {
    const char *name;
    Describe *describe;
} targets[] = {
    {"TopK", describe_top_k},
    {"cpu_csr_sparse_dense_ffi", describe_csr_product},
    {"dce_sink", describe_sink},
    {"tridiagonal_solve_perturbed_ffi", describe_perturbed_solve},
    {"xla_buffer_python_cpu_callback", describe_callback},
    {"xla_ffi_partitioned_python_cpu_callback", describe_callback},
    {"xla_ffi_python_cpu_callback", describe_callback},
    {"xla_ffi_python_gpu_callback", describe_callback},
    {"xla_python_cpu_callback", describe_callback},
};

static Describe *find_built_in(Str name, const char *text)
{
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (str_is(name, targets[i].name))
            return targets[i].describe;
    return names_marker(name) ? describe_marker : is_lapack_target(text) ? describe_lapack : NULL;
}

/* The arrays within the shapes of some instructions, made again in `table`. */
static ShapeList copy_arrays(Shapes *table, const Instr *const *values, int count)
{
    VEC(const Shape *) copies = {0};
    for (int i = 0; i < count; i++) {
        ShapeList arrays = shape_arrays(table->arena, values[i]->shape);
        FOR_EACH(array, arrays)
            VEC_PUSH(table->arena, &copies, shape_array(table, (*array)->type, (*array)->dims));
    }
    return (ShapeList){copies.at, copies.count};
}

bool custom_call_describe(Arena *arena, const Instr *in, const CustomCalls *registry,
                          CustomCall *call, Diags *diags)
{
    Str name = attr(in, ATTR_CUSTOM_CALL_TARGET).text;
    Shapes *table = NEW(arena, Shapes);
    table->arena = table->interned.arena = arena;
    *call = (CustomCall){
        .kind = CUSTOM_HOST,
        .name = str_copy(arena, str_of(in->name)),
        .target = str_copy(arena, name),
        .operands = copy_arrays(table, (const Instr *const *)in->operands, in->operand_count),
        .results = copy_arrays(table, &in, 1)};
    Description d = {arena, in, call, diags};
    const UserTarget *own = user_target_find(registry, name);
    if (own)
        return describe_user_target(&d, own);
    Describe *describe = find_built_in(name, call->target);
    if (describe)
        return describe(&d);
    diag_error(diags, attr_place(in, ATTR_CUSTOM_CALL_TARGET),
               "cannot run custom-call target '%.*s'", STR_ARGS(name));
    diag_note(diags, NOWHERE,
              "the targets of jaxlib on CPU are built in; add others with hlo-run "
              "--custom-calls=LIB.so, or through hlo.h");
    return false;
}

bool custom_call_run(const CustomCall *call, void *const *operands, void *const *results,
                     Diags *diags)
{
    assert(call->run);
    return call->run(call, operands, results, diags);
}
