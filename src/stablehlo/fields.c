/* MLIR's attributes as values of HLO's. */
#include "stablehlo/translator.h"

#include "proto/codec.h"
#include "text/reader.h"

#include <strings.h>

void *entry_fail(Translator *t, const Entry *entry, const char *format, ...)
{
    if (failed(t))
        return NULL;
    Buf text = {0};
    if (entry && entry->key.count)
        buf_printf(&text, "'%.*s' ", STR_ARGS(entry->key));
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    t->blame = entry ? entry->span : t->blame;
    return FAIL(t, "%s", buf_finish(&text, t->arena));
}

/* An item of a list, under the list's name. */
static Entry item_of(const Entry *list, const Entry *item)
{
    return (Entry){list->key, item->value, item->span.end ? item->span : list->span};
}

const Term *entry_term(Translator *t, const Entry *entry, TermKind kind)
{
    static const Term empty = {.text = {"", 0}};
    static const char *const kinds[] = {
        [TERM_STRING] = "a string",         [TERM_WORD] = "a case of its enumeration",
        [TERM_SYMBOL] = "a symbol",         [TERM_LIST] = "a list",
        [TERM_DICTIONARY] = "a dictionary", [TERM_RECORD] = "one of StableHLO's attributes",
        [TERM_DENSE] = "a dense tensor",    [TERM_VERBATIM] = "one of Shardy's attributes",
        [TERM_FUNCTION] = "a function type"};
    if (entry && entry->value->kind != kind)
        entry_fail(t, entry, "must be %s", kinds[kind]);
    return entry && !failed(t) ? entry->value : &empty;
}

int64_t entry_int(Translator *t, const Entry *entry, int64_t fallback)
{
    TermKind kind = entry ? entry->value->kind : TERM_INT;
    if (kind != TERM_INT && kind != TERM_BOOL && kind != TERM_UNIT)
        entry_fail(t, entry, "must be an integer");
    return !entry || failed(t) ? fallback : kind == TERM_UNIT ? 1 : entry->value->number;
}

static double entry_real(Translator *t, const Entry *entry)
{
    return entry && entry->value->kind == TERM_REAL ? entry->value->real
                                                    : (double)entry_int(t, entry, 0);
}

static Ints dense_ints(Translator *t, const Entry *entry, int rank)
{
    const Shape *shape = entry->value->shape;
    const Literal *l = entry->value->literal;
    if (!type_is(shape->type, CLASS_INTEGER | CLASS_PRED) || shape->rank != rank)
        entry_fail(t, entry, "must be a tensor of integers of rank %d", rank);
    if (failed(t) || !spend(t, shape->element_count))
        return NO_INTS;
    int64_t *ints = NEW_ARRAY(t->arena, int64_t, shape->element_count);
    for (int64_t i = 0; i < shape->element_count; i++)
        ints[i] = element_int(shape->type, l->data, l->shape->rank ? i : 0);
    return (Ints){ints, shape->element_count};
}

Ints entry_ints(Translator *t, const Entry *entry)
{
    if (!entry)
        return NO_INTS;
    const Term *term = entry->value;
    if (term->kind == TERM_DENSE)
        return dense_ints(t, entry, term->shape->rank != 0);
    if (term->kind == TERM_INT)
        return (Ints){&term->number, 1};
    if (term->kind != TERM_ARRAY)
        term = entry_term(t, entry, TERM_LIST);
    if (!spend(t, term->items.count))
        return NO_INTS;
    int64_t *ints = NEW_ARRAY(t->arena, int64_t, term->items.count);
    for (int64_t i = 0; i < term->items.count; i++) {
        Entry item = item_of(entry, &term->items.at[i]);
        ints[i] = entry_int(t, &item, 0);
    }
    return failed(t) ? NO_INTS : (Ints){ints, term->items.count};
}

IntLists entry_table(Translator *t, const Entry *entry)
{
    VEC(Ints) rows = {0};
    if (entry && entry->value->kind == TERM_DENSE) {
        Ints all = dense_ints(t, entry, 2);
        int64_t width = all.count ? entry->value->shape->dims.at[1] : 0;
        for (int64_t i = 0; i < all.count; i += width)
            VEC_PUSH(t->arena, &rows, {all.at + i, width});
    } else {
        const Term *list = entry_term(t, entry, TERM_LIST);
        FOR_EACH(row, list->items) {
            Entry item = item_of(entry, row);
            VEC_PUSH(t->arena, &rows, entry_ints(t, &item));
        }
    }
    return (IntLists){rows.at, rows.count};
}

Str entry_text(Translator *t, const Entry *entry)
{
    if (!entry || failed(t))
        return STR("");
    Buf text = {0};
    if (entry->value->kind == TERM_STRING)
        buf_str(&text, entry->value->text);
    else
        term_print(&text, entry->value, t->allowance);
    int64_t size = text.count;
    spend(t, size);
    return (Str){buf_finish(&text, &t->module->arena), size};
}

/* HLO spells the cases as StableHLO does, but for their case and a prefix. */
static int64_t enum_case(Translator *t, const Entry *entry, AttrId id)
{
    const Term *term = entry->value;
    if (term->kind == TERM_RECORD && term->items.count == 1) /* #mhlo.rng_algorithm<PHILOX> */
        term = term->items.at[0].value;
    bool is_number = id == ATTR_API_VERSION && term->kind == TERM_INT;
    Str word = is_number || term->kind == TERM_STRING || term->kind == TERM_WORD
                   ? term->text
                   : entry_term(t, entry, TERM_WORD)->text;
    for (int64_t i = 0; attr_table[id].names[i]; i++) {
        const char *name = enum_case_name(id, i);
        name = *name ? name : "NOTYPE";
        if (is_number
                ? term->number == i
                : word.count == (int64_t)strlen(name) && !strncasecmp(word.at, name, word.count))
            return i;
    }
    entry_fail(t, entry, "is no case that HLO knows");
    return 0;
}

/* Rows are padded with -1. */
static IntLists lasting_table(Translator *t, const Entry *entry, bool is_padded)
{
    IntLists table = entry_table(t, entry);
    Ints *rows = NEW_ARRAY(&t->module->arena, Ints, table.count);
    for (int64_t i = 0; i < table.count; i++) {
        IntVec row = {0};
        FOR_EACH(id, table.at[i]) {
            if (*id < -is_padded)
                entry_fail(t, entry, "cannot hold a negative id");
            if (*id >= 0)
                VEC_PUSH(&t->module->arena, &row, *id);
        }
        rows[i] = ints_of(row);
    }
    return (IntLists){rows, table.count};
}

/* #stablehlo.mesh<axes = [#stablehlo.mesh_axis<name = "x", size = 2>], device_ids = ...> */
static const Mesh *inline_mesh(Translator *t, const Entry *entry)
{
    Arena *arena = &t->module->arena;
    Entries axes = entry_term(t, entries_find(entry->value->items, "axes"), TERM_LIST)->items;
    VEC(Str) names = {0};
    IntVec sizes = {0};
    for (int64_t i = 0; i < min64(axes.count, MAX_RANK); i++) {
        Entries parts = entry_term(t, &axes.at[i], TERM_RECORD)->items;
        Str name = entry_term(t, entries_find(parts, "name"), TERM_STRING)->text;
        VEC_PUSH(arena, &names, (Str){str_copy(arena, name), name.count});
        VEC_PUSH(arena, &sizes, entry_int(t, entries_find(parts, "size"), 0));
    }
    Ints ids = ints_copy(arena, entry_ints(t, entries_find(entry->value->items, "device_ids")));
    Mesh mesh = {{names.at, names.count}, {ints_of(sizes), .ids = ids}};
    int64_t count = ints_product(mesh.devices.dims);
    bool is_whole = axes.count <= MAX_RANK && count > 0 && (!ids.count || ids.count == count);
    return is_whole ? COPY_ARRAY(arena, &mesh, 1) : NULL;
}

/* HLO writes the name of an axis between single quotes, with no escapes. */
static bool has_printable_names(const Mesh *mesh)
{
    FOR_EACH(name, mesh->names) {
        for (int64_t i = 0; i < name->count; i++)
            if (name->at[i] == '\'' || (unsigned char)name->at[i] < ' ')
                return false;
        if (mesh_find_axis(mesh, *name) != name - mesh->names.at)
            return false;
    }
    return true;
}

/* A group varies along some axes of a mesh. */
static void groups_from_mesh(Translator *t, const Entry *entry, ReplicaGroups *groups)
{
    const Entry *where = entries_find(entry->value->items, "mesh");
    const Mesh *mesh = !where ? NULL
                       : where->value->kind == TERM_RECORD
                           ? inline_mesh(t, where)
                           : map_str_get(&t->shardy.meshes, where->value->text);
    if (!mesh) {
        entry_fail(t, entry, "names no mesh of this module");
        return;
    }
    if (!has_printable_names(mesh))
        entry_fail(t, entry, "needs axes with distinct names, without ' or control characters");
    VEC(AxisRef) refs = {0};
    const Term *axes = entry_term(t, entries_find(entry->value->items, "axes"), TERM_LIST);
    uint64_t used = 0;
    FOR_EACH(axis, axes->items) {
        Entries parts = entry_term(t, axis, TERM_RECORD)->items;
        int64_t index = mesh_find_axis(mesh, entry_text(t, entries_find(parts, "name")));
        if (index < 0 || used >> index & 1 || entries_find(parts, "sub_axis_info"))
            entry_fail(t, entry, "must name whole axes of its mesh, each once");
        used |= (uint64_t)1 << max64(index, 0);
        VEC_PUSH(&t->module->arena, &refs, {.axis = index});
    }
    *groups = (ReplicaGroups){GROUPS_MESH, .mesh = *mesh, .axes.refs = {refs.at, refs.count}};
}

static const ReplicaGroups *replica_groups(Translator *t, const Entry *entry)
{
    ReplicaGroups *groups = NEW(&t->module->arena, ReplicaGroups);
    if (entry->value->kind == TERM_RECORD)
        groups_from_mesh(t, entry, groups);
    else
        groups->listed = lasting_table(t, entry, true);
    return groups->form == GROUPS_MESH || groups->listed.count ? groups : NULL;
}

static const Accuracy *accuracy(Translator *t, const Entry *entry)
{
    Entries parts = entry_term(t, entry, TERM_RECORD)->items;
    const Term *mode = entries_get(parts, "mode");
    if (mode && mode->items.count)
        mode = mode->items.at[0].value;
    Accuracy a = {.highest = mode && str_is(mode->text, "HIGHEST"),
                  .atol = entry_real(t, entries_find(parts, "atol")),
                  .rtol = entry_real(t, entries_find(parts, "rtol")),
                  .ulps = entry_int(t, entries_find(parts, "ulps"), 0)};
    bool is_tolerance = a.atol != 0 || a.rtol != 0 || a.ulps;
    if (is_tolerance != (mode && str_is(mode->text, "TOLERANCE")) || !(a.atol >= 0) ||
        !(a.rtol >= 0) || a.ulps < 0)
        entry_fail(t, entry,
                   "needs a positive tolerance in the mode TOLERANCE, and none in others");
    return is_tolerance || a.highest ? COPY_ARRAY(&t->module->arena, &a, 1) : NULL;
}

static Alias output_alias(Translator *t, const Entry *entry)
{
    Entries parts = entry_term(t, entry, TERM_RECORD)->items;
    Arena *arena = &t->module->arena;
    return (Alias){
        .output = ints_copy(arena, entry_ints(t, entries_find(parts, "output_tuple_indices"))),
        .operand = entry_int(t, entries_find(parts, "operand_index"), 0),
        .index = ints_copy(arena, entry_ints(t, entries_find(parts, "operand_tuple_indices")))};
}

/* The kinds whose values are lists, of items that are read one by one. */
static AttrValue list_value(Translator *t, const Entry *entry, AttrId id)
{
    IntVec cases = {0};
    VEC(Alias) aliases = {0};
    VEC(Computation *) callees = {0};
    AttrKind kind = attr_table[id].kind;
    const Term *list = entry_term(t, entry, TERM_LIST);
    for (int64_t i = 0; i < list->items.count && spend(t, 1); i++) {
        Entry item = item_of(entry, &list->items.at[i]);
        if (kind == KIND_ENUMS)
            VEC_PUSH(t->arena, &cases, enum_case(t, &item, id));
        else if (kind == KIND_COMPUTATIONS)
            VEC_PUSH(t->arena, &callees, function_named(t, &item));
        else
            VEC_PUSH(&t->module->arena, &aliases, output_alias(t, &item));
    }
    if (cases.count > 2)
        entry_fail(t, entry, "has more entries than there are operands");
    if (cases.count == 1)
        VEC_PUSH(t->arena, &cases, 0);
    return kind == KIND_ENUMS          ? (AttrValue){.ints = ints_of(cases)}
           : kind == KIND_COMPUTATIONS ? (AttrValue){.computations = {callees.at, callees.count}}
                                       : (AttrValue){.aliases = {aliases.at, aliases.count}};
}

/* As HLO text has it or, from TensorFlow and older JAX, as a serialized OpSharding. */
static const Sharding *sharding_from_string(Translator *t, const Entry *entry)
{
    Str text = entry_term(t, entry, TERM_STRING)->text;
    AttrValue value = {0};
    Diags diags = {0};
    if (!spend(t, text.count))
        return NULL;
    if (str_starts_with(text, "{"))
        attr_parse(t->module, ATTR_SHARDING, text, &value, &diags);
    else
        value.sharding = text.count ? sharding_deserialize(t->module, text, &diags)
                                    : NEW(&t->module->arena, Sharding);
    if (diags.errors)
        entry_fail(t, entry, "is no sharding: %s", VEC_LAST(&diags.list).message);
    diags_free(&diags);
    return failed(t) ? NULL : value.sharding;
}

AttrValue entry_value(Translator *t, const Entry *entry, AttrId id)
{
    switch (attr_table[id].kind) {
    case KIND_INT:
        return (AttrValue){.number = entry_int(t, entry, 0)};
    case KIND_BOOL:
        return (AttrValue){.number = entry_int(t, entry, 0) != 0};
    case KIND_ENUM:
        return (AttrValue){.number = enum_case(t, entry, id)};
    case KIND_FLOAT:
        return (AttrValue){.real = (float)entry_real(t, entry)};
    case KIND_STRING:
        return (AttrValue){
            .text =
                entry_term(t, entry, entry->value->kind == TERM_SYMBOL ? TERM_SYMBOL : TERM_STRING)
                    ->text};
    case KIND_INTS:
    case KIND_BOOLS:
        return (AttrValue){.ints = entry_ints(t, entry)};
    case KIND_INT_LISTS:
        return (AttrValue){.lists = lasting_table(t, entry, false)};
    case KIND_REPLICA_GROUPS:
        return (AttrValue){.groups = replica_groups(t, entry)};
    case KIND_ACCURACY:
        return (AttrValue){.accuracy = accuracy(t, entry)};
    case KIND_COMPUTATION:
        return (AttrValue){.computation = function_named(t, entry)};
    case KIND_SHARDING:
        return (AttrValue){.sharding = sharding_from_string(t, entry)};
    default:
        return list_value(t, entry, id);
    }
}

/* A record leaves out its empty fields, and VHLO has channel 0 for none. */
AttrVec fields_of(Translator *t, const Operation *op)
{
    AttrVec attrs = {0};
    for (const OperationField *field = op->info->fields; field->name; field++) {
        const Entry *entry = field->attr ? FIELD_OF(op, field->name) : NULL;
        AttrValue value = entry ? entry_value(t, entry, field->attr) : (AttrValue){0};
        if (field->attr == ATTR_CHANNEL_ID && value.number <= 0 && !(field->traits & FIELD_NEEDED))
            continue;
        if (entry || field->traits & FIELD_NESTED)
            VEC_PUSH(t->arena, &attrs, {.id = field->attr, .value = value});
    }
    return attrs;
}
