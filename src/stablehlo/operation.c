#include "stablehlo/operation.h"

#include "base/suggest.h"
#include "stablehlo/translator.h"

const char generic_syntax[] = "( % ) <properties> (? ( <region> <regions> ) ?) <function>";

const char *const label_fields[3][3] = {
    {"input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"},
    {"kernel_output_feature_dimension", "kernel_input_feature_dimension",
     "kernel_spatial_dimensions"},
    {"output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"},
};

const char *const window_keys[5][2] = {{"stride", "window_strides"},
                                       {"pad", "padding"},
                                       {"lhs_dilate", "lhs_dilation"},
                                       {"rhs_dilate", "rhs_dilation"},
                                       {"reverse", "window_reversal"}};

enum {
    ANY = AT_LEAST(0),
    SOME = AT_LEAST(1),
    NEEDED = FIELD_NEEDED,
    NESTED = FIELD_NESTED,
    ONLY_V1 = FIELD_ONLY_V1,
    FROM_V2 = FIELD_FROM_V2,
    MAYBE = FIELD_MAYBE,
};

// clang-format off
#define F(name, attr, traits) {#name, ATTR_##attr, traits}
#define OP_NONE OP_COUNT
#define OPERATION(name, versions, opcode, operands, regions, rule, syntax, ...) \
    {name, versions, OP_##opcode, operands, regions, translate_##rule, syntax, {__VA_ARGS__}},

const OperationInfo operation_table[] = {
#include "stablehlo/operation.def"
    {0},
};
// clang-format on

static const OperationInfo *find(const char *dialect, Str name)
{
    size_t length = strlen(dialect);
    for (const OperationInfo *info = operation_table; info->name; info++)
        if (strncmp(info->name, dialect, length) == 0 && str_is(name, info->name + length))
            return info;
    return NULL;
}

/* Within a module, `builtin.` and `func.` may be left out. Some producers write their constants as
 * arith's, which XLA takes too. */
static const OperationInfo *look_up(Str name)
{
    static const struct {
        const char *written, *meant;
    } dialects[] = {
        {"", ""},           {"", "func."},           {"", "builtin."},  {"mhlo.", "stablehlo."},
        {"mhlo.", "chlo."}, {"vhlo.", "stablehlo."}, {"vhlo.", "func."}};
    const OperationInfo *info = str_is(name, "arith.constant") ? operation_for(OP_CONSTANT) : NULL;
    for (int i = 0; !info && i < COUNT_OF(dialects); i++) {
        int64_t skipped = (int64_t)strlen(dialects[i].written);
        if (str_starts_with(name, dialects[i].written))
            info = find(dialects[i].meant, (Str){name.at + skipped, name.count - skipped});
    }
    return info;
}

static const char *advice(Arena *arena, Str name)
{
    const char *dot = memchr(name.at, '.', name.count);
    Str dialect = {name.at, dot ? dot - name.at : 0};
    Suggestion near = {.word = name};
    bool is_read = !dot;
    for (const OperationInfo *info = operation_table; info->name; info++) {
        suggest_consider(&near, info->name);
        is_read |= dot && strncmp(info->name, name.at, dialect.count + 1) == 0;
    }
    if (memmem(name.at, name.count, "quantize", strlen("quantize")))
        return quantized_problem;
    if (str_is(dialect, "mhlo"))
        return arena_printf(arena,
                            "'%.*s' is no operation that StableHLO has too; give the module as HLO",
                            STR_ARGS(name));
    if (is_read)
        return arena_printf(arena, "unknown operation '%.*s'%s", STR_ARGS(name),
                            suggest_text(&near));
    return arena_printf(arena,
                        "'%.*s' is of the dialect '%.*s', which HLO cannot hold; convert the "
                        "module to StableHLO first",
                        STR_ARGS(name), STR_ARGS(dialect));
}

const OperationInfo *operation_named(Tree *tree, Str name, const char **problem)
{
    void **known = map_str_slot(&tree->operations, name);
    if (!*known)
        *known = (void *)look_up(name);
    if (!*known)
        *problem = advice(&tree->arena, name);
    return *known;
}

const OperationInfo *operation_for(Opcode opcode)
{
    for (const OperationInfo *info = operation_table; info->name; info++)
        if (info->opcode == opcode && !str_starts_with(str_of(info->name), "mhlo."))
            return info;
    return NULL;
}

const OperationField *operation_field(const OperationInfo *info, Str name)
{
    for (const OperationField *field = info->fields; field->name; field++)
        if (str_is(name, field->name))
            return field;
    return NULL;
}

const char *enum_case_name(AttrId id, int64_t value)
{
    const char *own = attr_table[id].names[value];
    return str_starts_with(str_of(own), "rng_") ? own + strlen("rng_") : own;
}
