#include "ir/attr.h"

typedef const char *const Names[];

static Names fusion_kinds = {"kLoop", "kInput", "kOutput", "kCustom", NULL};
static Names directions = {"EQ", "NE", "GE", "GT", "LE", "LT", NULL};
static Names compare_orders = {"", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED", NULL};
static Names precisions = {"default", "high", "highest", "packed_nibble", NULL};
static Names convolution_kinds = {"unset", "fprop", "dgrad", "wgrad", NULL};
static Names fft_types = {"FFT", "IFFT", "RFFT", "IRFFT", NULL};
static Names solve_transposes = {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT", NULL};
static Names rng_distributions = {"rng_uniform", "rng_normal", NULL};
static Names rng_algorithms = {"rng_default", "rng_three_fry", "rng_philox", NULL};
static Names padding_types = {"PADDING_INVALID", "PADDING_VALID", "PADDING_SAME", NULL};
static Names schedules = {"SCHEDULE_NONE", "SCHEDULE_LATEST", "SCHEDULE_EARLIEST", NULL};
static Names api_versions = {"API_VERSION_UNSPECIFIED",      "API_VERSION_ORIGINAL",
                             "API_VERSION_STATUS_RETURNING", "API_VERSION_STATUS_RETURNING_UNIFIED",
                             "API_VERSION_TYPED_FFI",        NULL};
static Names dot_algorithms = {"unset",
                               "dot_any_f8_any_f8_f32",
                               "dot_any_f8_any_f8_f32_fast_accum",
                               "dot_f16_f16_f16",
                               "dot_f16_f16_f32",
                               "dot_bf16_bf16_bf16",
                               "dot_bf16_bf16_f32",
                               "dot_bf16_bf16_f32_x3",
                               "dot_bf16_bf16_f32_x6",
                               "dot_tf32_tf32_f32",
                               "dot_tf32_tf32_f32_x3",
                               "dot_f32_f32_f32",
                               "dot_f64_f64_f64",
                               "dot_bf16_bf16_f32_x9",
                               NULL};

const AttrInfo attr_table[ATTR_COUNT] = {
#define ATTR(id, text, ...)                                                                        \
    [ATTR_##id] = {.name = {text, sizeof(text) - 1}, .kind = KIND_##__VA_ARGS__},
#include "ir/attr.def"
#undef ATTR
};

const AttrSlot *attr_slot(const AttrSlot *row, AttrId id)
{
    for (; row->id != ATTR_NONE; row++)
        if (row->id == id)
            return row;
    return NULL;
}

static AttrValue fallback(AttrId id)
{
    AttrValue value = {0};
    value.number = attr_table[id].fallback;
    return value;
}

AttrValue attrs_get(Attrs attrs, AttrId id)
{
    const Attr *attr = attrs_find(attrs, id);
    return attr ? attr->value : fallback(id);
}

/* A copy in which `attr`, or nothing if it is NULL, takes the place of `id`. */
static Attrs replace(Arena *arena, Attrs attrs, AttrId id, const Attr *attr)
{
    Attr *copy = NEW_ARRAY(arena, Attr, attrs.count + 1);
    int64_t count = 0;
    FOR_EACH(old, attrs)
        if (old->id < id)
            copy[count++] = *old;
    if (attr)
        copy[count++] = *attr;
    FOR_EACH(old, attrs)
        if (old->id > id)
            copy[count++] = *old;
    return (Attrs){copy, count};
}

Attrs attrs_with(Arena *arena, Attrs attrs, Attr attr)
{
    return replace(arena, attrs, attr.id, &attr);
}

Attrs attrs_without(Arena *arena, Attrs attrs, AttrId id)
{
    return attrs_find(attrs, id) ? replace(arena, attrs, id, NULL) : attrs;
}

static bool is_list(AttrKind kind)
{
    static const bool lists[KIND_COUNT] = {
        [KIND_STRING] = true,  [KIND_CONFIG] = true,         [KIND_INTS] = true,
        [KIND_BOOLS] = true,   [KIND_INT_LISTS] = true,      [KIND_WINDOW] = true,
        [KIND_PADDING] = true, [KIND_SLICE] = true,          [KIND_COMPUTATIONS] = true,
        [KIND_PAIRS] = true,   [KIND_OUTPUT_ALIASES] = true, [KIND_INPUT_ALIASES] = true,
        [KIND_DONORS] = true,  [KIND_RECOVERIES] = true,     [KIND_VERBATIM] = true,
        [KIND_WATCHES] = true};
    return lists[kind];
}

bool attr_is_redundant(AttrSlot slot, AttrValue value)
{
    AttrKind kind = attr_table[slot.id].kind;
    if (slot.mode == MODE_NEEDED || slot.mode == MODE_KEPT)
        return false;
    if (kind == KIND_ENUMS) {
        FOR_EACH(item, value.ints)
            if (*item)
                return false;
        return true;
    }
    return is_list(kind) ? value.array.count == 0 : value.number == attr_table[slot.id].fallback;
}

Computations attr_callees(const Attr *attr)
{
    AttrKind kind = attr_table[attr->id].kind;
    if (kind == KIND_COMPUTATION)
        return (Computations){&attr->value.computation, 1};
    return kind == KIND_COMPUTATIONS ? attr->value.computations : (Computations){0};
}

Str pairs_get(Pairs pairs, const char *key)
{
    FOR_EACH(pair, pairs)
        if (str_is(pair->key, key))
            return pair->value.at ? pair->value : STR("");
    return (Str){0};
}
