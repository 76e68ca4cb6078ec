/* MLIR's bytecode, versions 0 to 6: its sections, and the operations in them. */
#include "stablehlo/decoder.h"

#include "text/decimal.h"

enum {
    STRINGS,
    DIALECTS,
    TERMS,
    TERM_SIZES,
    IR,
    RESOURCES,
    RESOURCE_SIZES,
    DIALECT_VERSIONS,
    PROPERTIES,
    SECTION_COUNT
};

/* The version of the format in which each came. */
enum {
    HAS_DIALECT_VERSIONS = 1,
    HAS_NESTED_SECTIONS,
    HAS_USE_ORDERS,
    HAS_COUNTED_NAMES,
    HAS_PROPERTIES,
    NEWEST = 6
};

enum {
    WITH_ATTRIBUTES = 1 << 0,
    WITH_RESULTS = 1 << 1,
    WITH_OPERANDS = 1 << 2,
    WITH_SUCCESSORS = 1 << 3,
    WITH_REGIONS = 1 << 4,
    WITH_USE_ORDERS = 1 << 5,
    WITH_PROPERTIES = 1 << 6,
};

/* Alignment counts from the start of the bytecode. */
static void align(Decoder *d, Bytes *b, uint64_t alignment)
{
    if (!alignment || alignment & (alignment - 1))
        decoder_fail(d, b, "the file is damaged: an alignment is no power of 2");
    take_bytes(d, b, -(uint64_t)(b->at - d->start) & (alignment - 1));
}

static Bytes take_section(Decoder *d, Bytes *b, int *id)
{
    uint8_t head = take_byte(d, b);
    uint64_t size = take_varint(d, b);
    if (head & 0x80)
        align(d, b, take_varint(d, b));
    *id = head & 0x7f;
    return take_bytes(d, b, size);
}

/* Their sizes are in reverse order, and each ends with a NUL. */
static void read_strings(Decoder *d, Bytes b)
{
    d->strings.count = take_count(d, &b);
    d->strings.at = NEW_ARRAY(&d->tree->arena, Str, d->strings.count);
    for (int64_t i = d->strings.count - 1; i >= 0; i--)
        d->strings.at[i].count = (int64_t)take_varint(d, &b);
    FOR_EACH(string, d->strings) {
        *string = bytes_text(take_bytes(d, &b, string->count));
        string->count -= string->count > 0;
    }
}

static Str take_dialect(Decoder *d, Bytes *b)
{
    uint64_t index = take_varint(d, b);
    return check_index(d, b, index, d->dialects.count, "dialect") ? d->dialects.at[index] : STR("");
}

/* A string whose number has had a flag beside it since some version. */
static Str take_name(Decoder *d, Bytes *b, uint64_t since, bool *flag)
{
    *flag = false;
    uint64_t index = d->version >= since ? take_flagged(d, b, flag) : take_varint(d, b);
    return check_index(d, b, index, d->strings.count, "string") ? d->strings.at[index] : STR("");
}

static void read_dialects(Decoder *d, Bytes b)
{
    Arena *arena = &d->tree->arena;
    bool flag;
    FOR_EACH_TAKEN(d, &b)
    {
        VEC_PUSH(arena, &d->dialects, take_name(d, &b, HAS_DIALECT_VERSIONS, &flag));
        if (flag)
            take_section(d, &b, &(int){0});
    }
    if (d->version >= HAS_COUNTED_NAMES)
        take_varint(d, &b);
    while (b.at < b.end && !d->failed) {
        Str dialect = take_dialect(d, &b);
        FOR_EACH_TAKEN(d, &b)
        {
            Str name = take_name(d, &b, HAS_PROPERTIES, &flag);
            VEC_PUSH(arena, &d->names,
                     {.name = str_of(
                          arena_printf(arena, "%.*s.%.*s", STR_ARGS(dialect), STR_ARGS(name)))});
        }
    }
}

static void read_term_tables(Decoder *d, Bytes sizes, Bytes terms)
{
    int64_t attribute_count = take_count(d, &sizes), type_count = take_count(d, &sizes);
    while (d->attributes.count + d->types.count < attribute_count + type_count && !d->failed) {
        Str dialect = take_dialect(d, &sizes);
        FOR_EACH_TAKEN(d, &sizes)
        {
            Encoded entry = {.dialect = dialect};
            entry.bytes = take_bytes(d, &terms, take_flagged(d, &sizes, &entry.is_encoded));
            EncodedTable *table =
                d->attributes.count < attribute_count ? &d->attributes : &d->types;
            VEC_PUSH(&d->tree->arena, table, entry);
        }
    }
}

/* Groups of external resources come first, and then those of dialects, which attributes count. */
static void read_resources(Decoder *d, Bytes sizes, Bytes data)
{
    enum { BLOB };
    Arena *arena = &d->tree->arena;
    for (int64_t external = take_count(d, &sizes); sizes.at < sizes.end && !d->failed; external--) {
        take_varint(d, &sizes);
        FOR_EACH_TAKEN(d, &sizes)
        {
            Str name = take_string(d, &sizes);
            Bytes entry = take_bytes(d, &data, take_varint(d, &sizes));
            bool is_blob = take_byte(d, &sizes) == BLOB && entry.at < entry.end;
            if (external <= 0)
                VEC_PUSH(arena, &d->resources, name);
            if (external > 0 || !is_blob)
                continue;
            uint64_t alignment = take_varint(d, &entry), size = take_varint(d, &entry);
            align(d, &entry, alignment);
            Str blob = bytes_text(take_bytes(d, &entry, size));
            *map_str_slot(&d->tree->resources, name) = COPY_ARRAY(arena, &blob, 1);
        }
    }
}

static void read_property_table(Decoder *d, Bytes b)
{
    FOR_EACH_TAKEN(d, &b)
    VEC_PUSH(&d->tree->arena, &d->properties, take_bytes(d, &b, take_varint(d, &b)));
}

/* VHLO's names end in a version, as in vhlo.add_v1. */
static const OperationName *take_operation_name(Decoder *d, Bytes *b)
{
    Bytes start = *b;
    uint64_t index = take_varint(d, b), version = 1;
    if (!check_index(d, &start, index, d->names.count, "operation name"))
        return NULL;
    OperationName *known = &d->names.at[index];
    if (known->info)
        return known;
    Str name = known->name;
    const char *problem = NULL, *suffix = memrchr(name.at, '_', name.count);
    bool is_versioned = str_starts_with(name, "vhlo.") && suffix && suffix[1] == 'v';
    if (is_versioned) {
        name.count = suffix - name.at;
        suffix += 2;
        decimal_read_digits(&suffix, &version);
    }
    const OperationInfo *info = operation_named(d->tree, name, &problem);
    if (is_versioned &&
        (info ? !version || version > (uint64_t)info->versions : problem != quantized_problem))
        decoder_fail(d, &start, "'%s' of %.*s is not known here; serialize for an older version",
                     known->name.at, STR_ARGS(d->producer));
    else if (!info)
        decoder_fail(d, &start, "%s", problem);
    else if (!is_versioned && (info->versions || !str_starts_with(name, "sdy.")) &&
             !str_starts_with(name, "builtin."))
        decoder_fail(d, &start,
                     "'%s' is in bytecode that is not portable; write the module as text, or with "
                     "stablehlo-translate --serialize",
                     name.at);
    *known = (OperationName){known->name, info, (int)version};
    return d->failed ? NULL : known;
}

/* The fields that this version of the operation has, in the table's order. */
static void read_properties(Decoder *d, Bytes *b, Operation *op, int version)
{
    uint64_t index = take_varint(d, b);
    if (!check_index(d, b, index, d->properties.count, "list of properties"))
        return;
    Bytes list = d->properties.at[index];
    for (const OperationField *field = op->info->fields; field->name; field++) {
        if (field->traits & (version == 1 ? FIELD_FROM_V2 : FIELD_ONLY_V1))
            continue;
        const Term *term = field->traits & FIELD_MAYBE ? take_optional_attribute(d, &list)
                                                       : take_attribute(d, &list);
        if (term)
            entries_add(d->tree, &op->attributes, str_of(field->name), term);
    }
}

/* The order of each value's uses, which means nothing here. */
static void skip_use_orders(Decoder *d, Bytes *b, int64_t values)
{
    for (int64_t left = values > 1 ? take_count(d, b) : 1; left > 0 && !d->failed; left--) {
        if (values > 1)
            take_varint(d, b);
        for (uint64_t count = take_flagged(d, b, &(bool){0}); count && !d->failed; count--)
            take_varint(d, b);
    }
}

/* The numbers that are left for a region's values. Those of inner regions come after all of them.
 */
typedef struct {
    int64_t next, end;
} Numbers;

static void define(Decoder *d, const Bytes *where, Numbers *numbers, Value *value)
{
    if (check_index(d, where, numbers->next, numbers->end, "room for value"))
        d->values.at[numbers->next++] = value;
}

static void read_block(Decoder *d, Bytes *b, Region *region, Numbers numbers);

static Region *read_region(Decoder *d, Bytes *b)
{
    Region *region = NEW(&d->tree->arena, Region);
    uint64_t blocks = take_varint(d, b);
    if (blocks > 1)
        decoder_fail(d, b, "a region of StableHLO has only one block");
    if (!blocks || d->failed)
        return region;
    Numbers numbers = {d->values.count, d->values.count + take_count(d, b)};
    if (decoder_spend(d, b, numbers.end - numbers.next))
        while (d->values.count < numbers.end)
            VEC_PUSH(&d->tree->arena, &d->values, NULL);
    read_block(d, b, region, numbers);
    d->values.count = numbers.next;
    return region;
}

/* Regions that use no outer values number theirs from 0, and are in a section of their own. */
static void read_regions(Decoder *d, Bytes *b, Operation *op)
{
    bool is_isolated;
    uint64_t count = take_flagged(d, b, &is_isolated);
    int64_t first_visible = d->first_visible;
    Bytes section;
    if (is_isolated)
        d->first_visible = d->values.count;
    if (is_isolated && d->version >= HAS_NESTED_SECTIONS) {
        section = take_section(d, b, &(int){0});
        b = &section;
    }
    if (++d->depth > MAX_NESTING)
        decoder_fail(d, b, "nesting is deeper than the limit of %d", MAX_NESTING);
    for (; count && !d->failed; count--)
        VEC_PUSH(&d->tree->arena, &op->regions, read_region(d, b));
    d->depth--;
    d->first_visible = first_visible;
}

static void read_operands(Decoder *d, Bytes *b, Operation *op)
{
    FOR_EACH_TAKEN(d, b)
    {
        uint64_t index = take_varint(d, b);
        if (!check_index(d, b, index, d->values.count - d->first_visible, "value"))
            return;
        Value *value = d->values.at[d->first_visible + index];
        if (!value)
            decoder_fail(d, b, "a value is used before it is defined");
        VEC_PUSH(&d->tree->arena, &op->operands, value);
    }
}

static void read_operation(Decoder *d, Bytes *b, Region *region, Numbers *numbers)
{
    Operation *op = NEW(&d->tree->arena, Operation);
    op->span = (Span){b->at - d->file, b->at - d->file};
    const OperationName *name = take_operation_name(d, b);
    if (!name)
        return;
    op->info = name->info;
    uint8_t has = take_byte(d, b);
    op->location = take_attribute(d, b);
    Entries others = has & WITH_ATTRIBUTES ? take_attribute(d, b)->items : (Entries){0};
    if (has & WITH_PROPERTIES)
        read_properties(d, b, op, name->version);
    for (int64_t i = 0; i < others.count && decoder_spend(d, b, 1); i++)
        VEC_PUSH(&d->tree->arena, &op->attributes, others.at[i]);
    op->result_count = has & WITH_RESULTS ? take_count(d, b) : 0;
    op->results = NEW_ARRAY(&d->tree->arena, Value, op->result_count);
    for (int64_t i = 0; i < op->result_count; i++)
        op->results[i].shape = take_shape(d, b);
    if (has & WITH_OPERANDS)
        read_operands(d, b, op);
    if (has & WITH_SUCCESSORS)
        decoder_fail(d, b, "a region of StableHLO has only one block");
    if (has & WITH_USE_ORDERS)
        skip_use_orders(d, b, op->result_count);
    if (has & WITH_REGIONS)
        read_regions(d, b, op);
    for (int64_t i = 0; i < op->result_count; i++)
        define(d, b, numbers, &op->results[i]);
    region_append(region, op);
}

static void read_block(Decoder *d, Bytes *b, Region *region, Numbers numbers)
{
    bool has_arguments, has_location = true;
    uint64_t count = take_flagged(d, b, &has_arguments);
    if (has_arguments) {
        FOR_EACH_TAKEN(d, b)
        {
            uint64_t type = d->version >= HAS_COUNTED_NAMES ? take_flagged(d, b, &has_location)
                                                            : take_varint(d, b);
            const Shape *shape = shape_at_index(d, b, type);
            define(d, b, &numbers,
                   region_add_argument(d->tree, region, shape,
                                       has_location ? take_attribute(d, b) : NULL));
        }
        if (d->version >= HAS_USE_ORDERS && take_byte(d, b))
            skip_use_orders(d, b, region->arguments.count);
    }
    for (; count && !d->failed; count--)
        read_operation(d, b, region, &numbers);
}

static void read_header(Decoder *d, Bytes *b)
{
    Bytes magic = take_bytes(d, b, 4);
    if (!is_bytecode(bytes_text(magic)))
        decoder_fail(d, &magic, "the file is damaged: MLIR's bytecode should start here");
    d->version = take_varint(d, b);
    int64_t length = (int64_t)strnlen((const char *)b->at, b->end - b->at);
    d->producer = (Str){(const char *)b->at, length};
    take_bytes(d, b, length + 1);
    if (d->version > NEWEST)
        decoder_fail(d, b,
                     "%.*s wrote version %llu of MLIR's bytecode, and %d is the newest known here",
                     STR_ARGS(d->producer), (unsigned long long)d->version, NEWEST);
}

bool tree_decode(Tree *tree, const Source *source, Str bytes, Diags *diags)
{
    Bytes b = {(const uint8_t *)bytes.at, (const uint8_t *)bytes.at + bytes.count};
    Decoder d = {tree, diags, (const uint8_t *)source->text, b.at,
                 .allowance = work_allowed(bytes.count)};
    Bytes sections[SECTION_COUNT] = {0};
    read_header(&d, &b);
    while (b.at < b.end && !d.failed) {
        int id;
        Bytes start = b, section = take_section(&d, &b, &id);
        if (check_index(&d, &start, id, SECTION_COUNT, "kind of section"))
            sections[id] = section;
    }
    for (int id = 0; id <= IR; id++)
        if (!sections[id].at)
            return decoder_fail(&d, &b, "the file is damaged or cut short: section %d is missing",
                                id);
    read_strings(&d, sections[STRINGS]);
    read_dialects(&d, sections[DIALECTS]);
    read_term_tables(&d, sections[TERM_SIZES], sections[TERMS]);
    if (sections[RESOURCE_SIZES].at && sections[RESOURCES].at)
        read_resources(&d, sections[RESOURCE_SIZES], sections[RESOURCES]);
    if (sections[PROPERTIES].at)
        read_property_table(&d, sections[PROPERTIES]);
    read_block(&d, &sections[IR], &tree->top, (Numbers){0});
    return !d.failed;
}
