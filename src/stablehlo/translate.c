/* What every operation goes through: its counts are checked, its rule emits instructions, and its
 * results and annotations are attached to those. */
#include "stablehlo/translator.h"

#include "infer/infer.h"
#include "text/cursor.h"
#include "text/reader.h"

/* Copies a shape rule's message, with each shape such as f32[2] written as MLIR's type. */
static void print_with_types(Translator *t, Buf *out, const char *message)
{
    while (*message) {
        const char *end = message + 1;
        while (is_letter(*message) && (is_letter(*end) || is_digit(*end)))
            end++;
        const char *close = *end == '[' ? strchr(end, ']') : NULL;
        Diags ignored = {0};
        const Shape *shape =
            close ? shape_parse(t->module, "", (Str){message, close + 1 - message}, &ignored)
                  : NULL;
        diags_free(&ignored);
        if (shape)
            type_print(out, shape);
        else
            buf_bytes(out, message, end - message);
        message = shape ? close + 1 : end;
    }
}

void report_failure(Translator *t, const Operation *op)
{
    if (!failed(t) || t->is_reported)
        return;
    t->is_reported = true;
    const char *message = t->b.error, *colon = strchr(message, ':');
    if (colon && colon[1] == ' ' && op_named((Str){message, colon - message}) != OP_COUNT)
        message = colon + 2;
    Buf text = {0};
    buf_text(&text, op->info->name);
    if (!t->module->source->text)
        buf_printf(&text, " at offset %u", op->span.begin);
    buf_text(&text, ": ");
    print_with_types(t, &text, message);
    diag_error(t->diags, (Place){t->module->source, t->blame.end ? t->blame : op->span}, "%s",
               buf_finish(&text, t->arena));
    UserLine line =
        t->origin.attrs.count && t->origin.parent ? instr_user_line(&t->origin) : (UserLine){0};
    if (line.line)
        diag_note(t->diags, NOWHERE, "it comes from %.*s:%lld", STR_ARGS(line.file),
                  (long long)line.line);
}

bool spend(Translator *t, int64_t work)
{
    if (work > t->allowance)
        return FAIL(t, "this stands for too much data, compared with the size of the file");
    t->allowance -= work;
    return true;
}

void set_origin(Translator *t, Span span, const Term *location)
{
    const Metadata *metadata = location_origin(t, location).metadata;
    t->origin.span = span;
    t->origin.attrs =
        metadata ? attrs_with(t->arena, NO_ATTRIBUTES, WITH(METADATA, .metadata = metadata))
                 : NO_ATTRIBUTES;
}

static bool check_count(Translator *t, const char *what, int64_t count, int wanted)
{
    if (wanted < 0 ? count >= AT_LEAST(wanted) : count == wanted)
        return true;
    return FAIL(t, "it takes %s%d %s%s, not %lld", wanted < 0 ? "at least " : "",
                wanted < 0 ? AT_LEAST(wanted) : wanted, what,
                wanted == 1 || wanted == AT_LEAST(1) ? "" : "s", (long long)count);
}

bool check_counts(Translator *t, const Operation *op)
{
    for (const OperationField *field = op->info->fields; field->name; field++)
        if (field->traits & FIELD_NEEDED && !FIELD_OF(op, field->name))
            return FAIL(t, "it needs the attribute '%s'", field->name);
    return check_count(t, "operand", op->operands.count, op->info->operands) &&
           check_count(t, "region", op->regions.count, op->info->regions);
}

/* Whatever uses a future waits for it. */
Instr *operand_of(Translator *t, const Operation *op, int64_t index)
{
    Value *value = op->operands.at[index];
    if (op_has(value->instr->op, TRAIT_STARTS) && !failed(t))
        value->instr = emit_done(t, value->instr, value->shape);
    return scope_import(t, value->instr);
}

Instrs operands_of(Translator *t, const Operation *op)
{
    Instr **operands = NEW_ARRAY(t->arena, Instr *, op->operands.count);
    for (int64_t i = 0; i < op->operands.count; i++)
        operands[i] = operand_of(t, op, i);
    return (Instrs){operands, op->operands.count};
}

const Shape *declared_shape(Translator *t, const Operation *op)
{
    if (op->result_count == 1)
        return op->results[0].shape;
    const Shape **shapes = NEW_ARRAY(t->arena, const Shape *, op->result_count);
    for (int64_t i = 0; i < op->result_count; i++)
        shapes[i] = op->results[i].shape;
    return shape_tuple(t->module->shapes, (ShapeList){shapes, op->result_count});
}

static bool check_result(Translator *t, const Shape *declared, const Shape *derived)
{
    return shapes_agree(declared, derived) ||
           FAIL(t, "the result is declared as %s, but would be %s", TYPE_TEXT(t, declared),
                TYPE_TEXT(t, derived));
}

void set_result(Translator *t, Operation *op, int64_t index, Instr *in)
{
    if (in && check_result(t, op->results[index].shape, in->shape))
        op->results[index].instr = in;
}

/* The shape that HLO's rule allows: that of the result before any axis of size 1 is stretched. */
static const Shape *unstretched(const Shape *shape, const Instr *x, Ints axes)
{
    if (!shape_is_array(shape) || !x || x->shape->rank != axes.count ||
        !ints_are_axes(axes, shape->rank))
        return shape;
    int64_t dims[MAX_RANK];
    for (int i = 0; i < shape->rank; i++)
        dims[i] = shape->dims.at[i];
    for (int i = 0; i < axes.count; i++)
        if (x->shape->dims.at[i] == 1)
            dims[axes.at[i]] = 1;
    return shape_dynamic_array(shape->table, shape->type, (Ints){dims, shape->rank},
                               shape->dynamic);
}

/* HLO lets the precisions of floating-point types differ from what its rules derive. */
static bool may_differ_in_precision(const Instr *in)
{
    for (int i = 0; i < in->operand_count; i++)
        if (in->operands[i]->shape->type != in->shape->type)
            return true;
    return attr_present(in, ATTR_TO_APPLY);
}

Instr *emit_as_is(Translator *t, Opcode op, const Shape *shape, Instrs operands, Attrs attrs)
{
    const Shape *checked = shape;
    if (op == OP_BROADCAST && shape)
        checked = unstretched(shape, operands.at[0], attrs_get(attrs, ATTR_DIMENSIONS).ints);
    Instr *in = build(&t->b, op, checked, operands, attrs);
    if (!in)
        return NULL;
    if (shape && may_differ_in_precision(in) &&
        !check_result(t, checked, infer_shape(in, t->diags)))
        return NULL;
    in->shape = shape ? shape : in->shape->plain;
    return in;
}

Instr *emit(Translator *t, Opcode op, const Shape *shape, Instrs operands, Attrs attrs)
{
    return emit_simpler(t, emit_as_is(t, op, shape, operands, attrs));
}

/* StableHLO lets a reducer be wider than its inputs, which HLO then needs converted. */
static Instrs promoted(Translator *t, Opcode op, Instrs operands, const Computation *reducer)
{
    int64_t count = reducer->parameters.count / 2;
    if (op == OP_SORT || op == OP_MAP || op == OP_SCAN || !count || failed(t))
        return operands;
    Instr **wide = COPY_ARRAY(t->arena, operands.at, operands.count);
    for (int64_t i = 0, n = 0; i < operands.count && !failed(t); i++) {
        if (op == OP_SCATTER && i == count)
            continue;
        Type from = wide[i]->shape->type, to = reducer->parameters.at[n++ % count]->shape->type;
        bool is_alike = type_table[from].class == type_table[to].class ||
                        (type_is(from, CLASS_INTEGER) && type_is(to, CLASS_INTEGER));
        if (from != to &&
            (!is_alike || !type_is(from, CLASS_ANY) || type_bits(to) < type_bits(from)))
            FAIL(t, "its region must take operand %d's element type, or a wider one", (int)i);
        else
            wide[i] = emit_convert(t, wide[i], to);
    }
    return (Instrs){wide, operands.count};
}

/* A selection then gets wide elements too, and narrows them again. */
static void widen_parameters(Translator *t, Computation *c, Type from, Type to)
{
    FOR_EACH(parameter, c->parameters) {
        Instr *in = *parameter;
        if (from == to || in->shape->type != from)
            continue;
        Instr *narrow = instr_new(c, in->next, OP_CONVERT, in->shape, INSTRS(in));
        instr_replace_uses(in, narrow);
        in->shape = shape_scalar(t->module->shapes, to);
    }
}

Instr *emit_declared(Translator *t, Operation *op, Instrs operands, Attrs more)
{
    Opcode opcode = op->info->opcode;
    AttrVec attrs = fields_of(t, op);
    FOR_EACH(a, more)
        VEC_PUSH(t->arena, &attrs, *a);
    for (int i = 0; i < op->info->regions; i++) {
        AttrId id = opcode != OP_SELECT_AND_SCATTER ? ATTR_TO_APPLY
                    : i                             ? ATTR_SCATTER
                                                    : ATTR_SELECT;
        Computation *c = region_computation(t, op, op->regions.at[i]);
        VEC_PUSH(t->arena, &attrs, {.id = id, .value.computation = c});
        if (c && id != ATTR_SELECT)
            operands = promoted(t, opcode, operands, c);
        if (id == ATTR_SCATTER && !failed(t))
            widen_parameters(t, attrs.at[attrs.count - 2].value.computation,
                             op->operands.at[0]->shape->type, operands.at[0]->shape->type);
    }
    Instr *in =
        emit_as_is(t, opcode, declared_shape(t, op), operands, (Attrs){attrs.at, attrs.count});
    const char *broken = in ? broken_constraint(t->arena, in) : NULL;
    if (broken)
        FAIL(t, "%s", broken);
    return failed(t) ? NULL : emit_simpler(t, in);
}

Instr *emit_broadcast(Translator *t, Instr *x, Ints dims, Ints axes)
{
    return x ? emit(t, OP_BROADCAST, shape_with_dims(x->shape, dims), INSTRS(x),
                    ATTRS(WITH(DIMENSIONS, .ints = axes)))
             : NULL;
}

Instr *emit_reshape(Translator *t, Instr *x, Ints dims)
{
    return x ? emit(t, OP_RESHAPE, shape_with_dims(x->shape, dims), INSTRS(x), NO_ATTRIBUTES)
             : NULL;
}

Instr *emit_convert(Translator *t, Instr *x, Type type)
{
    if (!x || x->shape->type == type)
        return x;
    return emit(t, OP_CONVERT, shape_with_type(x->shape->plain, type), INSTRS(x), NO_ATTRIBUTES);
}

Instr *emit_packed(Translator *t, Instrs values)
{
    return values.count == 1 ? values.at[0] : build_tuple(&t->b, values);
}

Instr *translate_as(Translator *t, const Operation *op, const OperationInfo *info,
                    Entries attributes)
{
    Operation other = *op;
    other.info = info;
    other.attributes = attributes;
    return check_counts(t, &other) ? info->rule(t, &other) : NULL;
}

/* Several results are the first elements of a tuple. */
static void set_results(Translator *t, Operation *op, Instr *in, InstrAnnotations annotations)
{
    const Sharding *sharding = annotations.sharding;
    if (op->result_count == 1) {
        set_result(t, op, 0, in);
        return;
    }
    if (!shape_is_tuple(in->shape) || in->shape->elements.count != op->result_count)
        check_result(t, declared_shape(t, op), in->shape);
    bool is_split = sharding && sharding->elements.count == op->result_count;
    for (int64_t i = 0; i < op->result_count && !failed(t); i++) {
        Instr *element = build_get_tuple_element(&t->b, in, i);
        annotations.sharding = is_split ? sharding->elements.at[i] : sharding;
        annotate(t, element, &annotations);
        set_result(t, op, i,
                   element->shape->element_count || t->is_annotated || has_effects(t, in)
                       ? element
                       : emit_simpler(t, element));
    }
}

void translate_operation(Translator *t, Operation *op)
{
    t->folding--;
    set_origin(t, op->span, op->location);
    InstrAnnotations annotations = read_annotations(t, op->attributes, false);
    bool was_annotated = t->is_annotated;
    t->is_annotated = annotations.sharding || annotations.frontend.count;
    Computation *c = t->scope->computation;
    int first_new = c->id_limit;
    Instr *in = check_counts(t, op) ? op->info->rule(t, op) : NULL;
    const char *name = location_origin(t, op->location).name;
    if (in && !failed(t) && in->id >= first_new && in->op != OP_PARAMETER) {
        annotate(t, in, &annotations);
        if (name && in->op != OP_CONSTANT)
            in->name = name;
    }
    if (in && !failed(t))
        set_results(t, op, in, annotations);
    for (Instr *made = c->last; t->is_annotated && made && made->id >= first_new;
         made = made->previous)
        if (made != in && (op_has(made->op, TRAIT_TRANSFER) ||
                           (made->op == op->info->opcode && made->op != OP_CONSTANT)))
            annotate(t, made, &annotations);
    t->is_annotated = was_annotated;
    report_failure(t, op);
}
