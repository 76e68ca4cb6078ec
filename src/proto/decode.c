/* From a proto to the IR. */
#include "proto/mapping.h"
#include "text/spellings.h"

#include <ctype.h>

bool decode_fail(Decoder *d, const char *format, ...)
{
    if (d->error)
        return false;
    Buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    d->error = buf_finish(&text, d->scratch);
    return false;
}

static bool report(const Decoder *d, const char *what, const char *name)
{
    return !d->error || diag_error(d->diags, (Place){.source = d->m->source}, "%s '%s': %s", what,
                                   name, d->error);
}

char *name_from_pb(Arena *arena, Str name)
{
    char *text = str_copy(arena, name.count ? name : STR("_"));
    for (int64_t i = 0; i < name.count; i++) {
        unsigned char c = text[i];
        if (c >= 128 || !(isalpha(c) || (i && (isdigit(c) || c == '.' || c == '-'))))
            text[i] = '_';
    }
    return text;
}

Strs texts_from_pb(Decoder *d, const Pb *pb, const char *path)
{
    Strs texts = pb_strs(d->scratch, pb, path);
    FOR_EACH(text, texts)
        ((Str *)text)->at = str_copy(d->home, *text);
    return texts;
}

/* Since 2025 the upper half of an instruction's id is its computation's, and references omit it. */
static const void *instr_key(int64_t id)
{
    return id_key(id & INT32_MAX);
}

static Instrs instrs_from_pb(Decoder *d, const Map *by_id, Ints ids, const char *role)
{
    Instr **found = NEW_ARRAY(d->scratch, Instr *, ids.count);
    for (int64_t i = 0; i < ids.count; i++) {
        if (!(found[i] = map_get(by_id, instr_key(ids.at[i])))) {
            decode_fail(
                d, "its %s has the id %lld, which no earlier instruction of the computation has",
                role, (long long)ids.at[i]);
            return NO_INSTRS;
        }
    }
    return (Instrs){found, ids.count};
}

/* Returns OP_COUNT after failing. The comparisons were opcodes of their own until 2019. */
static Opcode opcode_from_pb(Decoder *d, Pb *pb, int64_t operand_count)
{
    Str name = pb_str(pb, "opcode");
    Spelling spelling = spelling_find(name);
    Opcode op = spelling.wrapped == OP_COUNT ? spelling.op : OP_COUNT;
    if (spelling.implied.id == ATTR_DIRECTION)
        pb_set_str(d->scratch, pb, "comparison_direction",
                   str_of(attr_table[ATTR_DIRECTION].names[spelling.implied.value.number]));
    if (op == OP_COUNT)
        decode_fail(d, "unknown opcode '%.60s'", name_from_pb(d->scratch, name));
    else if (op_table[op].arity != ANY_ARITY && operand_count != op_table[op].arity)
        decode_fail(d, "%s takes %d operand%s, not %lld", op_name(op), op_table[op].arity,
                    op_table[op].arity == 1 ? "" : "s", (long long)operand_count);
    return d->error ? OP_COUNT : op;
}

/* What a proto spells out and the IR leaves implied. */
static void tidy(Decoder *d, Instr *in)
{
    if (in->op == OP_COMPARE)
        compare_drop_natural_order(in);
    if (in->op == OP_CONSTANT && !shape_same(attr(in, ATTR_VALUE).literal->shape, in->shape))
        decode_fail(d, "its literal is a %s",
                    shape_text(d->scratch, attr(in, ATTR_VALUE).literal->shape));
}

static void instr_from_pb(Decoder *d, Computation *c, Map *by_id, Pb *pb, const char *name)
{
    Opcode op = opcode_from_pb(d, pb, pb_ints(pb, "operand_ids").count);
    Instrs operands = instrs_from_pb(d, by_id, pb_ints(pb, "operand_ids"), "operand");
    Instrs before =
        instrs_from_pb(d, by_id, pb_ints(pb, "control_predecessor_ids"), "control predecessor");
    const Shape *shape = shape_from_pb(d, pb_child(pb, "shape"));
    const void *key = instr_key(pb_int(pb, "id"));
    if (map_get(by_id, key))
        decode_fail(d, "an earlier instruction has its id too");
    if (d->error)
        return;
    Instr *in = instr_new(c, NULL, op, shape, operands);
    void **namesake = map_str_slot(&d->names, str_of(name));
    in->name = name;
    in->provisional = *namesake;
    *namesake = in;
    d->in = in;
    map_put(by_id, key, in);
    FOR_EACH(first, before)
        instr_add_control_edge(*first, in);
    Attrs own = attrs_from_pb(d, (Attrs){0}, op, op_table[op].attrs, pb);
    in->attrs = attrs_from_pb(d, own, op, common_attrs, pb);
    if (!d->error)
        tidy(d, in);
}

static bool computation_from_pb(Decoder *d, const Pb *pb, const Map *sequences)
{
    Computation *c = computation_new(d->m, name_from_pb(d->scratch, pb_str(pb, "name")));
    Map by_id = {.arena = d->scratch};
    Pbs instrs = pb_children(pb, "instructions");
    FOR_EACH(instr, instrs) {
        const char *name = name_from_pb(d->home, pb_str(*instr, "name"));
        instr_from_pb(d, c, &by_id, *instr, name);
        if (!report(d, "instruction", name))
            return false;
    }
    Str thread = pb_str(pb, "execution_thread");
    if (thread.count && !str_is(thread, "main"))
        c->thread = (Str){str_copy(d->home, thread), thread.count};

    const void *key = id_key(pb_int(pb, "id"));
    Ints sequence = pb_ints(map_get(sequences, key), "value.instruction_ids");
    Instrs schedule = instrs_from_pb(d, &by_id, sequence, "schedule");
    FOR_EACH(in, schedule)
        instr_move_before(*in, NULL);
    Instrs root = instrs_from_pb(d, &by_id, INTS(pb_int(pb, "root_id")), "root");
    c->root = root.count ? root.at[0] : NULL;
    const Instr *stray = computation_index_parameters(c);
    if (stray)
        decode_fail(d, "the number of parameter '%s' is repeated or leaves a gap", stray->name);
    if (map_get(&d->computations, key))
        decode_fail(d, "an earlier computation has its id too");
    map_put(&d->computations, key, c);
    return report(d, "computation", c->name);
}

/* XLA starts from the order of the ids, which is the order in which they were made. */
static void sort_computations(Decoder *d, Pbs computations)
{
    IntVec ids = {0};
    FOR_EACH(c, computations)
        VEC_PUSH(d->scratch, &ids, pb_int(*c, "id"));
    Ints sorted = ints_sorted(d->scratch, ints_of(ids));
    FOR_EACH(id, sorted)
        computation_move_to_end(map_get(&d->computations, id_key(*id)));
}

static bool fill_module(Decoder *d, const Pb *pb)
{
    Module *m = d->m;
    Map sequences = {.arena = d->scratch};
    Pbs schedule = pb_children(pb, "schedule.sequences"),
        computations = pb_children(pb, "computations");
    FOR_EACH(sequence, schedule)
        map_put(&sequences, id_key(pb_int(*sequence, "key")), *sequence);
    d->payloads = texts_from_pb(d, pb, "payloads");
    FOR_EACH(c, computations)
        if (!computation_from_pb(d, *c, &sequences))
            return false;
    sort_computations(d, computations);
    d->in = NULL;
    m->attrs = attrs_from_pb(d, (Attrs){0}, OP_COUNT, module_attrs, pb);
    module_set_attr(m, ATTR_IS_SCHEDULED, (AttrValue){.number = pb_has(pb, "schedule")});
    frames_from_pb(d, pb);
    int64_t entry = pb_int(pb, "entry_computation_id");
    if (!(m->entry = map_get(&d->computations, id_key(entry))))
        decode_fail(d, "its entry has the id %lld, which no computation has", (long long)entry);
    return report(d, "module", m->name);
}

Module *module_from_pb(Arena *arena, const char *path, const Pb *pb, Diags *diags)
{
    Module *m = module_new(name_from_pb(arena, pb_str(pb, "name")));
    Source *source = NEW(&m->arena, Source);
    source->path = str_copy(&m->arena, str_of(path));
    m->source = source;
    Decoder d = {m, &m->arena, arena, diags, .computations.arena = arena, .names.arena = arena};
    if (!fill_module(&d, pb)) {
        module_free(m);
        return NULL;
    }
    module_normalize(m);
    return m;
}
