/* Calls to the runtime, with what fusion put around them: views of the operands become strides, a
 * transpose of the result does too, and the rest is an epilogue. */
#include "analysis/access.h"
#include "cpu/emit.h"
#include "cpu/library.h"
#include "cpu/print.h"

#include <inttypes.h>

enum { MIN_EPILOGUE_COLUMNS = 16 };

typedef struct {
    Accessor accessor;
    Emitter *e;
    Addresses arrays; /* Of the fusion. */
} Viewer;

const Instr *library_core(const Instr *in)
{
    if (in->op != OP_FUSION)
        return library_handles(in) ? in : NULL;
    if (attr_int(in, ATTR_FUSION_KIND) == FUSION_OUTPUT)
        FOR_EACH_INSTR(inner, attr_computation(in, ATTR_CALLS))
            if (library_handles(inner))
                return inner;
    return NULL;
}

static const Index *start_in_memory(Accessor *self, const Instr *operand,
                                    UNUSED const Index *offset, int64_t low, int64_t high)
{
    return index_value(self->indices, operand, 0, low, high);
}

static const char *spell_start(const void *context, const Index *atom)
{
    const Viewer *v = context;
    const Instr *start = atom->value;
    const char *address = v->arrays.at[attr_int(start, ATTR_NUMBER)];
    if (start->shape->type == TYPE_U64)
        return arena_printf(v->e->arena, "*(s64 *)(%s) < 0 ? %" PRId64 " : *(s64 *)(%s)", address,
                            atom->high, address);
    return arena_printf(v->e->arena, "*(%s *)(%s)", type_name(start->shape->type), address);
}

static LibraryArray view_as_strides(Viewer *v, const Instr *view)
{
    Indices *table = v->accessor.indices;
    const Shape *shape = view->shape;
    const Index *offset = index_of_axes(table, shape->dims);
    const Instr *source = view;
    for (; source->op != OP_PARAMETER; source = source->operands[0])
        offset = access_operand(&v->accessor, source, 0, offset, NULL).offset;
    const char *address = v->arrays.at[attr_int(source, ATTR_NUMBER)];
    if (source == view)
        return (LibraryArray){address, NO_INTS};
    int64_t *strides = NEW_ARRAY(v->e->arena, int64_t, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        index_stride(offset, axis, &strides[axis]);
        offset = index_add(table, offset, index_counter(table, axis, 0, shape->dims.at[axis]),
                           -strides[axis]);
    }
    return (LibraryArray){arena_printf(v->e->arena, "(%s *)(%s) + %s", type_name(shape->type),
                                       address, index_spell(v->e->arena, offset, spell_start, v)),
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
        found = root->operands[i]->shape->type == hero->shape->type ? i : found;
    }
    return found;
}

static bool append_call(Emitter *e, const Instr *in, LibraryCall call)
{
    call.scratch = emit_address(e, buffers_scratch(e->plan, in));
    Buf text = {0};
    bool ok = library_emit(&text, &call, &e->uses, e->diags);
    for (int64_t i = 0; i < text.count; i++) {
        if (i == 0 || text.at[i - 1] == '\n')
            buf_repeat(&e->statements, ' ', 4 * e->indent);
        buf_char(&e->statements, text.at[i]);
    }
    buf_free(&text);
    return ok;
}

static bool emit_fused(Emitter *e, const Instr *in, const Instr *core)
{
    const Computation *fused = core->parent;
    Indices indices = {{.arena = e->arena}};
    Viewer v = {{&indices, start_in_memory}, e, emit_addresses_of(e, in)};
    const Instr *user = instr_only_user(core);
    const Instr *hero = user && user->op == OP_TRANSPOSE ? user : core;
    Region epilogue = {instrs_of(fused->parameters), fused->root, .hero = hero,
                       .hero_array = in->operand_count + hero_leaf(fused->root, hero)};
    LibraryArray operands[] = {view_as_strides(&v, core->operands[0]),
                               view_as_strides(&v, core->operands[1])};
    LibraryArray result = {v.arrays.at[epilogue.hero_array],
                           hero == core ? NO_INTS : transposed_strides(e->arena, hero)};
    LibraryCall call = {core, operands, .results = &result};
    if (hero == fused->root)
        return append_call(e, in, call);

    int axis = hero == core ? library_epilogue_axis(core) : -1;
    Ints dims = core->shape->dims;
    int64_t tasks, columns = axis < 0 ? 0 : ints_product((Ints){dims.at + axis, dims.count - axis});
    if (columns < MIN_EPILOGUE_COLUMNS)
        return append_call(e, in, call) && emit_kernel_call(e, &epilogue, v.arrays, true);
    epilogue.columns = columns;
    const Function *f = emit_function(e, &epilogue, true, &tasks);
    if (!f)
        return false;
    call.epilogue = f->name;
    call.epilogue_env = emit_address_list(e, v.arrays.at, v.arrays.count);
    return append_call(e, in, call);
}

/* An RtLess around a kernel whose arrays are single elements. Returns its name. */
static const char *emit_comparator(Emitter *e, const Instr *sort)
{
    const Computation *c = attr_computation(sort, ATTR_TO_APPLY);
    int64_t tasks;
    bool in_loop = e->in_loop;
    e->in_loop = true;
    const Function *f =
        emit_function(e, &(Region){instrs_of(c->parameters), .root = c->root}, false, &tasks);
    e->in_loop = in_loop;
    if (!f)
        return NULL;
    const char *name = arena_printf(e->arena, "less_%d_%d", sort->parent->id, sort->id);
    buf_printf(&e->program,
               "static int %s(void *const *operands, int64_t i, int64_t j)\n{\n    u8 less;\n"
               "    %s(0, (void *[]){",
               name, f->name);
    for (int k = 0; k < c->parameters.count; k++)
        buf_printf(&e->program, "(char *)operands[%d] + %d * %c, ", k / 2,
                   type_bytes(sort->operands[k / 2]->shape->type), "ij"[k % 2]);
    buf_text(&e->program, "&less}, 0, 1);\n    return less;\n}\n\n");
    return name;
}

bool emit_library_call(Emitter *e, const Instr *in)
{
    if (in->op == OP_FUSION)
        return emit_fused(e, in, library_core(in));
    Addresses addresses = emit_addresses_of(e, in);
    LibraryArray *arrays = NEW_ARRAY(e->arena, LibraryArray, addresses.count);
    for (int64_t i = 0; i < addresses.count; i++)
        arrays[i].address = addresses.at[i];
    LibraryCall call = {in, arrays, .results = arrays + in->operand_count};
    if (library_needs_comparator(in) && !(call.comparator = emit_comparator(e, in)))
        return false;
    return append_call(e, in, call);
}
