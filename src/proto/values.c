/* The converters for numbers, texts, lists and computations. */
#include "proto/mapping.h"
#include "text/printer.h"
#include "text/reader.h"

AttrValue reread(Decoder *d, AttrId id, AttrValue v)
{
    if (d->error)
        return (AttrValue){0};
    Buf text = {0};
    Diags diags = {0};
    attr_print(&text, id, v);
    if (!attr_parse(d->m, id, buf_view(&text), &v, &diags))
        decode_fail(d, "in its %s, %s", attr_table[id].name.at, diags.list.at[0].message);
    diags_free(&diags);
    buf_free(&text);
    return v;
}

/* Numbers. */

static bool check_choice(Decoder *d, AttrId id, int64_t number)
{
    const char *const *name = attr_table[id].names;
    for (int64_t i = 0; *name; i++, name++)
        if (i == number)
            return true;
    return decode_fail(d, "its %s is unknown", attr_table[id].name.at);
}

static bool read_number(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    int64_t number = pb_int(owner, b->path);
    AttrKind kind = attr_table[b->id].kind;
    v->number = kind == KIND_BOOL ? number != 0 : number > 0 ? number - b->shift : number;
    return kind != KIND_ENUM || check_choice(d, b->id, v->number);
}

/* XLA wants the message around a number even if that is zero. */
static void write_number(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    pb_set_unless_zero(e->arena, owner, b->path, v.number + b->shift);
}

static bool read_positive(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    return pb_int(owner, b->path) > 0 && read_number(d, b, owner, v);
}

static bool read_optional(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    return pb_has(owner, b->path) && read_number(d, b, owner, v);
}

static void write_optional(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    pb_set_int(e->arena, owner, b->path, v.number);
}

enum { TRISTATE_TRUE = 1, TRISTATE_FALSE = 2 };

static bool read_tristate(UNUSED Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    v->number = pb_int(owner, b->path) == TRISTATE_TRUE;
    return pb_int(owner, b->path);
}

static void write_tristate(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    pb_set_int(e->arena, owner, b->path, v.number ? TRISTATE_TRUE : TRISTATE_FALSE);
}

/* Channel 0 is no channel. An all-reduce once had a field of its own. */
static bool read_channel(UNUSED Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    v->number = max64(pb_int(owner, b->path), pb_int(owner, "all_reduce_id"));
    return v->number > 0;
}

static bool read_real(UNUSED Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    v->real = pb_real(owner, b->path);
    return true;
}

static void write_real(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    pb_set_real(e->arena, owner, b->path, v.real);
}

const Converter convert_number = {read_number, write_number};
const Converter convert_positive = {read_positive, write_number};
const Converter convert_optional = {read_optional, write_optional};
const Converter convert_tristate = {read_tristate, write_tristate};
const Converter convert_channel = {read_channel, write_number};
const Converter convert_real = {read_real, write_real};

/* Texts. */

/* An enumeration that is stored by its spelling. */
static bool read_spelling(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const char *const *names = attr_table[b->id].names;
    Str given = pb_str(owner, b->path);
    for (v->number = 0; names[v->number] && !str_is(given, names[v->number]);)
        v->number++;
    return check_choice(d, b->id, v->number);
}

static void write_spelling(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    pb_set_str(e->arena, owner, b->path, str_of(attr_table[b->id].names[v.number]));
}

static bool keep_text(Decoder *d, Str text, AttrValue *v)
{
    v->text = text.count ? (Str){str_copy(d->home, text), text.count} : STR("");
    return text.count;
}

static bool read_text(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    return keep_text(d, pb_str(owner, b->path), v);
}

static void write_text(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    pb_set_str(e->arena, owner, b->path, v.text);
}

Str payload_from_pb(Decoder *d, const Pb *pb)
{
    AttrValue v;
    int64_t id = pb_int(pb, "id");
    keep_text(d, pb_str(pb, "value"), &v);
    if (pb_has(pb, "id") && (id < 0 || id >= d->payloads.count))
        decode_fail(d, "it refers to payload %lld, which does not exist", (long long)id);
    return pb_has(pb, "id") && !d->error ? d->payloads.at[id] : v.text;
}

static bool read_config(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *payload = pb_child(owner, "backend_config_payload");
    return payload ? (v->text = payload_from_pb(d, payload)).count : read_text(d, b, owner, v);
}

static bool read_thread(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    return !str_is(pb_str(owner, b->path), "main") && read_text(d, b, owner, v);
}

const Converter convert_spelling = {read_spelling, write_spelling};
const Converter convert_text = {read_text, write_text};
const Converter convert_config = {read_config, write_text};
const Converter convert_thread = {read_thread, write_text};

/* Lists and records. */

static bool read_ints(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    v->ints = pb_copy_ints(d->home, owner, b->path);
    return v->ints.count;
}

static void write_ints(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    pb_set_ints(e->arena, owner, b->path, v.ints);
}

static bool read_enums(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    read_ints(d, b, owner, v);
    FOR_EACH(choice, v->ints)
        check_choice(d, b->id, *choice);
    return v->ints.count;
}

static bool read_source_targets(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    Pbs given = pb_children(owner, b->path);
    Ints *pairs = NEW_ARRAY(d->home, Ints, given.count);
    for (int64_t i = 0; i < given.count; i++)
        pairs[i] =
            ints_copy(d->home, INTS(pb_int(given.at[i], "source"), pb_int(given.at[i], "target")));
    v->lists = (IntLists){pairs, given.count};
    return true;
}

static void write_source_targets(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    Pb **next = pb_make_children(e->arena, owner, b->path, v.lists.count);
    FOR_EACH(pair, v.lists) {
        pb_set_int(e->arena, *next, "source", pair->count > 0 ? pair->at[0] : 0);
        pb_set_int(e->arena, *next++, "target", pair->count > 1 ? pair->at[1] : 0);
    }
}

/* The lists are stored end to end. Each is as long as the rank of the first operand's arrays. */
static bool read_slice_sizes(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    Ints all = ints_copy(d->home, pb_ints(owner, b->path));
    if (!all.count || !d->in->operand_count)
        return false;
    const Shape *array = d->in->operands[0]->shape;
    while (array->elements.count)
        array = array->elements.at[0];
    VEC(Ints) lists = {0};
    for (int64_t at = 0, rank = max64(array->rank, 1); at < all.count; at += rank)
        VEC_PUSH(d->home, &lists, {all.at + at, min64(rank, all.count - at)});
    v->lists = (IntLists){lists.at, lists.count};
    return true;
}

static void write_slice_sizes(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    IntVec all = {0};
    FOR_EACH(list, v.lists)
        FOR_EACH(size, *list)
            VEC_PUSH(e->arena, &all, *size);
    pb_set_ints(e->arena, owner, b->path, ints_of(all));
}

/* XLA writes such a message even if it has nothing to say. */
static bool read_record(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *pb = pb_child(owner, b->path);
    if (!pb || !protobuf_c_message_get_packed_size(pb))
        return false;
    void *record = arena_alloc(d->home, 1, b->record->size);
    record_from_pb(d->home, b->record, pb, record);
    v->record = record;
    return true;
}

static void write_record(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    record_to_pb(e->arena, b->record, v.record, pb_make_child(e->arena, owner, b->path));
}

static bool read_metadata(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    if (!read_record(d, b, owner, v))
        return false;
    ((Metadata *)v->metadata)->payload =
        payload_from_pb(d, pb_child(owner, "metadata.metadata_payload"));
    return true;
}

static void write_metadata(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    if (v.metadata->unknown.count)
        diag_warning(e->diags, attr_place(e->in, b->id),
                     "a proto has no place for an unknown field, which is dropped");
    write_record(e, b, v, owner);
}

static bool read_records(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    v->array.at = records_from_pb(d->home, b->record, owner, b->path, &v->array.count);
    if (b->id != ATTR_WINDOW)
        return v->array.count;
    if (v->array.count > MAX_RANK)
        return decode_fail(d, "a window has at most %d dimensions", MAX_RANK);
    return pb_has(owner, "window");
}

static void write_records(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    records_to_pb(e->arena, b->record, v.array.at, v.array.count, owner, b->path);
}

enum { ALIAS_MAY = 1, ALIAS_MUST = 2 };

static bool read_input_aliases(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    Pbs given = pb_children(owner, b->path);
    Alias *aliases = records_from_pb(d->home, b->record, owner, b->path, &v->aliases.count);
    for (int64_t i = 0; i < given.count; i++)
        aliases[i].must = pb_int(given.at[i], "kind") == ALIAS_MUST;
    v->aliases.at = aliases;
    return given.count;
}

static void write_input_aliases(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    write_records(e, b, v, owner);
    Pbs made = pb_children(owner, b->path);
    for (int64_t i = 0; i < made.count; i++)
        pb_set_int(e->arena, made.at[i], "kind", v.aliases.at[i].must ? ALIAS_MUST : ALIAS_MAY);
}

const Converter convert_ints = {read_ints, write_ints};
const Converter convert_enums = {read_enums, write_ints};
const Converter convert_source_targets = {read_source_targets, write_source_targets};
const Converter convert_slice_sizes = {read_slice_sizes, write_slice_sizes};
const Converter convert_record = {read_record, write_record};
const Converter convert_metadata = {read_metadata, write_metadata};
const Converter convert_records = {read_records, write_records};
const Converter convert_input_aliases = {read_input_aliases, write_input_aliases};

/* Dimension labels. Each row has the fields for `batch`, `feature` and `spatial`. */

static const char *const label_fields[3][3] = {
    {"input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"},
    {"kernel_output_feature_dimension", "kernel_input_feature_dimension",
     "kernel_spatial_dimensions"},
    {"output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"}};

static bool read_labels(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *pb = pb_child(owner, b->path);
    if (!pb)
        return false;
    DimLabels *labels = NEW(d->home, DimLabels);
    ConvAxes *arrays[] = {&labels->input, &labels->kernel, &labels->output};
    labels->spatial_count = pb_ints(pb, label_fields[0][2]).count;
    for (int i = 0; i < 3; i++) {
        *arrays[i] =
            (ConvAxes){pb_int(pb, label_fields[i][0]), pb_int(pb, label_fields[i][1]), {0}};
        Ints spatial = pb_ints(pb, label_fields[i][2]);
        Ints all = ints_concat(d->scratch, INTS(arrays[i]->batch, arrays[i]->feature), spatial);
        if (spatial.count != labels->spatial_count || spatial.count > MAX_SPATIAL ||
            !ints_are_axes(all, MAX_RANK))
            return decode_fail(d,
                               "its dimension numbers must give each array distinct axes, and "
                               "equally many spatial ones, at most %d",
                               MAX_SPATIAL);
        memcpy(arrays[i]->spatial, all.at + 2, spatial.count * sizeof *all.at);
    }
    v->labels = labels;
    return true;
}

static void write_labels(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    Pb *pb = pb_make_child(e->arena, owner, b->path);
    const ConvAxes *arrays[] = {&v.labels->input, &v.labels->kernel, &v.labels->output};
    for (int i = 0; i < 3; i++) {
        pb_set_int(e->arena, pb, label_fields[i][0], arrays[i]->batch);
        pb_set_int(e->arena, pb, label_fields[i][1], arrays[i]->feature);
        pb_set_ints(e->arena, pb, label_fields[i][2],
                    (Ints){arrays[i]->spatial, v.labels->spatial_count});
    }
}

const Converter convert_labels = {read_labels, write_labels};

/* Computations. */

static Computation *callee_with_id(Decoder *d, int64_t id)
{
    Computation *c = map_get(&d->computations, id_key(id));
    if (!c)
        decode_fail(d, "it calls the computation with id %lld, but none comes before it",
                    (long long)id);
    return c;
}

static bool read_callee(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    Ints ids = pb_ints(owner, b->path);
    return b->shift < ids.count && (v->computation = callee_with_id(d, ids.at[b->shift]));
}

static void write_callee(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    if (!pb_has(owner, b->path))
        pb_set_ints(e->arena, owner, b->path, ints_repeat(e->arena, 0, instr_callee_count(e->in)));
    ((int64_t *)pb_ints(owner, b->path).at)[b->shift] = computation_id_to_pb(e, v.computation);
}

static bool read_callees(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    Ints ids = pb_ints(owner, b->path);
    Computation **callees = NEW_ARRAY(d->home, Computation *, ids.count);
    for (int64_t i = 0; i < ids.count; i++)
        callees[i] = callee_with_id(d, ids.at[i]);
    v->computations = (Computations){callees, ids.count};
    return true;
}

static void write_callees(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    IntVec ids = {0};
    FOR_EACH(c, v.computations)
        VEC_PUSH(e->arena, &ids, computation_id_to_pb(e, *c));
    pb_set_ints(e->arena, owner, b->path, ints_of(ids));
}

const Converter convert_callee = {read_callee, write_callee};
const Converter convert_callees = {read_callees, write_callees};
