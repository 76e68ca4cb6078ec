/* From the IR to a proto. Ids count on through the module, which XLA of any year reads. */
#include "proto/mapping.h"

enum { MOST_ASSIGNED = 1 << 20 };

static Ints ids_of(Encoder *e, Instrs instrs, int64_t first_id)
{
    int64_t *ids = NEW_ARRAY(e->arena, int64_t, instrs.count);
    for (int64_t i = 0; i < instrs.count; i++)
        ids[i] = first_id + instrs.at[i]->id;
    return (Ints){ids, instrs.count};
}

static bool is_in_older_form(const Instr *in)
{
    if (op_has(in->op, TRAIT_TRANSFER))
        return instr_transfer_form(in) != FORM_TODAY;
    return (in->op == OP_SORT && !attr_present(in, ATTR_TO_APPLY)) ||
           (in->op == OP_TOPK && attr_present(in, ATTR_TO_APPLY)) || in->op == OP_TUPLE_SELECT;
}

/* The messages that XLA writes even if they are empty. */
static void spell_out(Encoder *e, Pb *pb, const char *const paths[3])
{
    for (int i = 0; e->as_xla_prints && i < 3; i++)
        pb_make_child(e->arena, pb, paths[i]);
}

static void instr_to_pb(Encoder *e, const Instr *in, int64_t first_id, Pb *pb)
{
    e->in = in;
    if (is_in_older_form(in))
        diag_error(e->diags, instr_place(in),
                   "a proto cannot hold this older form of %s; add --passes=upgrade",
                   op_name(in->op));
    pb_set_str(e->arena, pb, "name", str_of(in->name));
    pb_set_str(e->arena, pb, "opcode", op_table[in->op].name);
    shape_to_pb(e, in->shape, pb_make_child(e->arena, pb, "shape"));
    pb_set_unless_zero(e->arena, pb, "id", first_id + in->id);
    pb_set_ints(e->arena, pb, "operand_ids", ids_of(e, instr_operands(in), first_id));
    pb_set_ints(e->arena, pb, "control_predecessor_ids",
                ids_of(e, instr_predecessors(in), first_id));
    attrs_to_pb(e, in->attrs, in->op, op_table[in->op].attrs, pb);
    attrs_to_pb(e, in->attrs, in->op, common_attrs, pb);
    spell_out(e, pb, (const char *[]){"metadata", "frontend_attributes", "statistics_viz"});
}

static void computation_to_pb(Encoder *e, const Computation *c, int64_t first_id, Pb *pb)
{
    pb_set_str(e->arena, pb, "name", str_of(c->name));
    pb_set_unless_zero(e->arena, pb, "id", computation_id_to_pb(e, c));
    pb_set_int(e->arena, pb, "root_id", first_id + c->root->id);
    pb_set_unless_zero(e->arena, pb, "is_fusion_computation", computation_is_fused(c));
    if (c->thread.count)
        pb_set_str(e->arena, pb, "execution_thread", c->thread);
    signature_to_pb(e, computation_signature(c), c, pb_make_child(e->arena, pb, "program_shape"));
    Pb **next = pb_make_children(e->arena, pb, "instructions", c->instr_count);
    FOR_EACH_INSTR(in, c)
        instr_to_pb(e, in, first_id, *next++);
}

static void schedule_to_pb(Encoder *e, Pb *pb)
{
    int64_t count = 0, first_id = !e->as_xla_prints;
    FOR_EACH_COMPUTATION(c, e->m)
        count += !computation_is_fused(c);
    Pb **next = pb_make_children(e->arena, pb, "schedule.sequences", count);
    FOR_EACH_COMPUTATION(c, e->m) {
        Ints ids = ints_range(e->arena, first_id, first_id + c->instr_count);
        first_id += c->instr_count;
        if (computation_is_fused(c))
            continue;
        pb_set_int(e->arena, *next, "key", computation_id_to_pb(e, c));
        pb_set_ints(e->arena, *next++, "value.instruction_ids", ids);
    }
}

void assignment_to_pb(Arena *arena, Ints ids, int64_t partitions, Pb *pb)
{
    int64_t replicas = ids.count / partitions;
    pb_set_int(arena, pb, "replica_count", replicas);
    pb_set_int(arena, pb, "computation_count", partitions);
    Pb **lists = pb_make_children(arena, pb, "computation_devices", partitions);
    for (int64_t partition = 0; partition < partitions; partition++) {
        int64_t *devices = NEW_ARRAY(arena, int64_t, replicas);
        for (int64_t replica = 0; replica < replicas; replica++)
            devices[replica] = ids.at[replica * partitions + partition];
        pb_set_ints(arena, lists[partition], "replica_device_ids", (Ints){devices, replicas});
    }
}

/* A proto holds the counts of replicas and partitions only as part of an assignment of devices. */
static void complete_assignment(Encoder *e, Pb *module)
{
    Pb *pb = (Pb *)pb_child(module, "device_assignment");
    if (!pb)
        return;
    int64_t replicas = module_attr(e->m, ATTR_REPLICA_COUNT).number;
    int64_t partitions = module_attr(e->m, ATTR_NUM_PARTITIONS).number;
    int64_t count = ints_product(INTS(replicas, partitions));
    if (count <= 0 || count > MOST_ASSIGNED) {
        diag_error(e->diags, (Place){e->m->source, e->m->span},
                   "in a proto, replica_count times num_partitions must be from 1 to %d",
                   MOST_ASSIGNED);
        return;
    }
    assignment_to_pb(e->arena, ints_range(e->arena, 0, count), partitions, pb);
}

void module_to_pb(Encoder *e, const Module *m, Pb *pb)
{
    const Module *outer = e->m;
    e->m = m;
    pb_set_str(e->arena, pb, "name", str_of(m->name));
    pb_set_str(e->arena, pb, "entry_computation_name", str_of(m->entry->name));
    pb_set_unless_zero(e->arena, pb, "entry_computation_id", computation_id_to_pb(e, m->entry));
    Pb **next = pb_make_children(e->arena, pb, "computations", m->computation_count);
    int64_t first_id = !e->as_xla_prints;
    FOR_EACH_COMPUTATION(c, m) {
        computation_to_pb(e, c, first_id, *next++);
        first_id += c->instr_count;
    }
    e->in = NULL;
    Attr layout = {.id = ATTR_ENTRY_LAYOUT, .value.signature = module_entry_layout(m)};
    attrs_to_pb(e, attrs_with(e->arena, m->attrs, layout), OP_COUNT, module_attrs, pb);
    spell_out(e, pb, (const char *[]){"input_output_alias", "buffer_donor", "frontend_attributes"});
    complete_assignment(e, pb);
    frames_to_pb(e, pb);
    if (module_is_scheduled(m))
        schedule_to_pb(e, pb);
    e->m = outer;
}
