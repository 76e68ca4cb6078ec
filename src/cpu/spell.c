#include "cpu/spell.h"

#include <math.h>

/* In a pattern, $0, $1 and $2 are the operands, $T is the result's carrier and $W its bits. The
 * last operand's carrier is $A, and $F, $S and $U are the float, signed and unsigned types of that
 * carrier's $B bits. $C is the first operand as a mask for $F, $X selects by such a mask, and $f
 * ends a libm name. $E is the function in runtime/scalar.def. */
typedef struct {
    Opcode op;
    unsigned classes;   /* Of the last operand. */
    const char *scalar; /* NULL for the function in runtime/scalar.def. */
    const char *vector; /* NULL for lane by lane. */
} Pattern;

#define BOTH(text) text, text
#define WRAPPING(operator) BOTH("($T)(($U)$0 " #operator" ($U)$1)")
#define CHOOSE(mask, yes, no) "($T)$X(($S)(" mask "), ($F)(" yes "), ($F)(" no "))"
#define MATH(op, libm, vector)                                                                     \
    {                                                                                              \
        OP_##op, CLASS_FLOAT, "__builtin_" libm "$f($0)", vector "_$F($0)"                         \
    }
#define COMPLEX(op, vector)                                                                        \
    {                                                                                              \
        OP_##op, CLASS_COMPLEX, NULL, "complex_" vector "_$F($0, $E)"                              \
    }
#define IN_RANGE " & ($T)(($U)$1 < $W)"

static const Pattern patterns[] = {
    {OP_ADD, CLASS_FLOAT, BOTH("$0 + $1")},
    {OP_SUBTRACT, CLASS_FLOAT, BOTH("$0 - $1")},
    {OP_NEGATE, CLASS_FLOAT, BOTH("-$0")},
    {OP_MULTIPLY, CLASS_FLOAT, BOTH("$0 * $1")},
    {OP_DIVIDE, CLASS_FLOAT, BOTH("$0 / $1")},
    {OP_MAXIMUM, CLASS_FLOAT, NULL, "maximum_$F($0, $1)"},
    {OP_MINIMUM, CLASS_FLOAT, NULL, "minimum_$F($0, $1)"},
    {OP_SIGN, CLASS_FLOAT, NULL, CHOOSE("abs_$F($0) > 0", "times_sign_$F(1 + ($F){0}, $0)", "$0")},
    {OP_RSQRT, CLASS_FLOAT, "1 / __builtin_sqrt$f($0)", "rsqrt_$F($0)"},
    {OP_LOGISTIC, CLASS_FLOAT, "1 / (1 + __builtin_exp$f(-$0))", "logistic_$F($0)"},
    {OP_POWER, CLASS_FLOAT, "__builtin_pow$f($0, $1)", "power_$F($0, $1)"},
    {OP_ATAN2, CLASS_FLOAT, "__builtin_atan2$f($0, $1)", "atan2_$F($0, $1)"},
    {OP_REMAINDER, CLASS_FLOAT, NULL, "remainder_$F($0, $1)"},
    MATH(ABS, "fabs", "abs"),
    MATH(CBRT, "cbrt", "cbrt"),
    MATH(CEIL, "ceil", "ceil"),
    MATH(COS, "cos", "cosine"),
    MATH(ERF, "erf", "erf"),
    MATH(EXP, "exp", "exponential"),
    MATH(EXPM1, "expm1", "exponential_minus_one"),
    MATH(FLOOR, "floor", "floor"),
    MATH(LOG, "log", "log"),
    MATH(LOG1P, "log1p", "log_plus_one"),
    MATH(ROUND_NEAREST_AFZ, "round", "round_nearest_afz"),
    MATH(ROUND_NEAREST_EVEN, "rint", "round_nearest_even"),
    MATH(SIN, "sin", "sine"),
    MATH(SQRT, "sqrt", "sqrt"),
    MATH(TAN, "tan", "tan"),
    MATH(TANH, "tanh", "tanh"),
    {OP_COMPLEX, CLASS_FLOAT, "($T)scalar_complex($0, $1)", "($T){$0, $1}"},

    {OP_REAL, CLASS_COMPLEX, NULL, "$0.re"},
    {OP_IMAG, CLASS_COMPLEX, NULL, "$0.im"},
    {OP_ABS, CLASS_COMPLEX, NULL, "complex_abs_$F($0, $E).re"},
    {OP_DIVIDE, CLASS_COMPLEX, NULL, "complex_divide_$F($0, $1, $E)"},
    {OP_POWER, CLASS_COMPLEX, NULL, "complex_power_$F($0, $1, $E)"},
    {OP_ATAN2, CLASS_COMPLEX, NULL, "complex_exact_pairs_$F(~($S){0}, $0, $0, $1, $E)"},
    COMPLEX(COS, "cosine"),
    COMPLEX(COSH, "cosh"),
    COMPLEX(EXP, "exponential"),
    COMPLEX(EXPM1, "exponential_minus_one"),
    COMPLEX(LOG, "log"),
    COMPLEX(LOG1P, "log_plus_one"),
    COMPLEX(LOGISTIC, "logistic"),
    COMPLEX(RSQRT, "rsqrt"),
    COMPLEX(SIGN, "sign"),
    COMPLEX(SIN, "sine"),
    COMPLEX(SINH, "sinh"),
    COMPLEX(SQRT, "sqrt"),
    COMPLEX(TAN, "tan"),
    COMPLEX(TANH, "tanh"),

    {OP_ADD, CLASS_INTEGER, WRAPPING(+)},
    {OP_SUBTRACT, CLASS_INTEGER, WRAPPING(-)},
    {OP_MULTIPLY, CLASS_INTEGER, WRAPPING(*)},
    {OP_NEGATE, CLASS_INTEGER, BOTH("($T)-($U)$0")},
    {OP_NOT, CLASS_INTEGER, BOTH("~$0")},
    {OP_ABS, CLASS_SIGNED, NULL, CHOOSE("$0 < 0", "-($U)$0", "$0")},
    {OP_SIGN, CLASS_SIGNED, NULL, "($T)($0 < 0) - ($T)($0 > 0)"},
    {OP_MAXIMUM, CLASS_INTEGER, "$0 > $1 ? $0 : $1", CHOOSE("$0 > $1", "$0", "$1")},
    {OP_MINIMUM, CLASS_INTEGER, "$0 < $1 ? $0 : $1", CHOOSE("$0 < $1", "$0", "$1")},
    {OP_SHIFT_LEFT, CLASS_INTEGER, NULL, "($T)(($U)$0 << (($U)$1 & ($B - 1)))" IN_RANGE},
    {OP_SHIFT_RIGHT_LOGICAL, CLASS_INTEGER, NULL,
     "($T)(($U)$0 << ($B - $W) >> ($B - $W) >> (($U)$1 & ($B - 1)))" IN_RANGE},
    {OP_SHIFT_RIGHT_ARITHMETIC, CLASS_SIGNED, NULL, "$0 >> (($1 | ($T)(($U)$1 >= $B)) & ($B - 1))"},

    {OP_AND, CLASS_INTEGER | CLASS_PRED, BOTH("$0 & $1")},
    {OP_OR, CLASS_INTEGER | CLASS_PRED, BOTH("$0 | $1")},
    {OP_XOR, CLASS_INTEGER | CLASS_PRED, BOTH("$0 ^ $1")},
    {OP_NOT, CLASS_PRED, "!$0", "~$0"},
    {OP_SELECT, CLASS_PRED, "$0 ? $1 : $2", "($0 & $1) | (~$0 & $2)"},
    {OP_SELECT, CLASS_FLOAT, "$0 ? $1 : $2", "select_$F($C, $1, $2)"},
    {OP_SELECT, CLASS_ANY, "$0 ? $1 : $2", "($T)$X($C, ($F)$1, ($F)$2)"},
};

static const char *const scalar_functions[OP_COUNT][5] = {
#define UNARY(op, pred, signed, unsigned, real, complex)                                           \
    [OP_##op] = {#pred, #signed, #unsigned, #real, #complex},
#define BINARY UNARY
#include "runtime/scalar.def"
#undef UNARY
#undef BINARY
};

/* Of a complex number, those of a part. */
static int carrier_bits(Speller s, Type type)
{
    if (type == TYPE_PRED && s.lanes)
        return s.mask_bits;
    return (int)max64(type_bits(type_real_part(type)), s.lanes ? min64(s.mask_bits, 32) : 32);
}

static const char *type_text(Speller s, char letter, int bits)
{
    return s.lanes ? arena_printf(s.arena, "%c%dx%d", letter, bits, s.lanes)
                   : arena_printf(s.arena, "%c%d", letter, bits);
}

static char type_letter(Type type)
{
    return type == TYPE_PRED ? 's' : type_is(type, CLASS_FLOAT) ? 'f' : type_name(type)[0];
}

const char *spell_carrier(Speller s, Type type)
{
    if (type_is(type, CLASS_COMPLEX) && !s.lanes)
        return type_name(type);
    return type_text(s, type_letter(type), carrier_bits(s, type));
}

const char *spell_function(Speller s, const char *name, Type type)
{
    return arena_printf(s.arena, "%s_%s", name, type_text(s, 'f', carrier_bits(s, type)));
}

static const char *spell_real(Arena *arena, double x, bool is_double)
{
    const char *sign = signbit(x) ? "-" : "", *f = is_double ? "" : "f";
    if (!isfinite(x))
        return arena_printf(arena, isnan(x) ? "(%s__builtin_nan%s(\"\"))" : "(%s__builtin_inf%s())",
                            sign, f);
    char *digits = arena_printf(arena, "%.*g", is_double ? 17 : 9, x);
    if (strchr(digits, ',')) /* The locale's decimal point. */
        *strchr(digits, ',') = '.';
    return arena_printf(arena, *sign ? "(%s%s%s)" : "%s%s%s", digits,
                        strpbrk(digits, ".e") ? "" : ".0", f);
}

const char *spell_constant(Arena *arena, const Node *n)
{
    if (type_is(n->type, CLASS_FLOAT) && type_bits(n->type) >= 32 &&
        isnan(element_real(n->type, n->bits, 0))) /* With its payload. */
        return arena_printf(arena, "((union { u%d bits; %s nan; }){%#llx}).nan", type_bits(n->type),
                            type_name(n->type), (unsigned long long)n->bits[0]);
    if (type_is(n->type, CLASS_FLOAT))
        return spell_real(arena, element_real(n->type, n->bits, 0), n->type == TYPE_F64);
    long long value = element_int(n->type, n->bits, 0);
    if (type_bits(n->type) == 64)
        return arena_printf(arena, "((%s)%lluULL)", type_name(n->type), (unsigned long long)value);
    if (value == INT32_MIN)
        return "(-2147483647 - 1)";
    return arena_printf(arena,
                        type_is(n->type, CLASS_UNSIGNED) ? "%lldU"
                        : value < 0                      ? "(%lld)"
                                                         : "%lld",
                        value);
}

static const char *resize_mask(Speller s, const char *mask, int from_bits, int to_bits)
{
    if (from_bits == to_bits)
        return mask;
    return arena_printf(s.arena, "__builtin_convertvector(%s, %s)", mask,
                        type_text(s, 's', to_bits));
}

const char *spell_mask(Speller s, Type compared, const char *comparison)
{
    if (!s.lanes)
        return comparison;
    int bits = carrier_bits(s, compared);
    return resize_mask(s, arena_printf(s.arena, "(%s)(%s)", type_text(s, 's', bits), comparison),
                       bits, s.mask_bits);
}

static Type subject_of(const Node *n)
{
    return n->operands.at[n->operands.count - 1]->type;
}

static const char *scalar_function(Arena *arena, const Node *n)
{
    TypeClass class = type_table[subject_of(n)].class;
    return arena_printf(arena, "scalar_%s", scalar_functions[n->op][__builtin_ctz(class)]);
}

static const char *pattern_variable(Speller s, const Node *n, const char *const *operands,
                                    char name)
{
    int bits = carrier_bits(s, subject_of(n));
    switch (name) {
    case 'T':
        return spell_carrier(s, n->type);
    case 'W':
        return arena_printf(s.arena, "%d", type_bits(n->type));
    case 'A':
        return spell_carrier(s, subject_of(n));
    case 'B':
        return arena_printf(s.arena, "%d", bits);
    case 'E':
        return scalar_function(s.arena, n);
    case 'X':
        return bits < 32 ? "BLEND" : spell_function(s, "select", subject_of(n));
    case 'F':
        return type_text(s, bits < 32 ? 'u' : 'f', bits);
    case 'S':
    case 'U':
        return type_text(s, (char)(name - 'A' + 'a'), bits);
    case 'C':
        return resize_mask(s, operands[0], s.mask_bits, bits);
    case 'f':
        return bits == 32 ? "f" : "";
    default:
        return operands[name - '0'];
    }
}

static const char *fill(Speller s, const char *pattern, const Node *n, const char *const *operands)
{
    Buf out = {0};
    for (const char *at = pattern; *at; at++) {
        if (*at == '$')
            buf_text(&out, pattern_variable(s, n, operands, *++at));
        else
            buf_char(&out, *at);
    }
    return buf_finish(&out, s.arena);
}

static const char *format_of(Arena *arena, Type type)
{
    FloatFormat f = type_table[type].format;
    return arena_printf(arena, "(FloatFormat){%d, %d, %d, %d}", f.exponent_bits, f.mantissa_bits,
                        f.bias, f.specials);
}

/* Whether it is arithmetic on bf16s, whose NaNs have no bits that rounding could carry from. */
static bool is_bf16_arithmetic(const Node *n)
{
    if (n->kind != NODE_OP ||
        (n->op != OP_ADD && n->op != OP_SUBTRACT && n->op != OP_MULTIPLY && n->op != OP_DIVIDE))
        return false;
    FOR_EACH(x, n->operands)
        if ((*x)->op != OP_CONVERT || (*x)->operands.at[0]->type != TYPE_BF16)
            return false;
    return true;
}

static Pattern convert_pattern(Arena *arena, const Node *x, Type to)
{
    Type from = x->type;
    Pattern p = {.scalar = "($T)$0", .vector = "__builtin_convertvector($0, $T)"};
    if (type_is_narrow_float(from)) {
        p.scalar = p.vector = "$0";
    } else if (type_is_narrow_float(to)) {
        const char *format = format_of(arena, to);
        p.scalar =
            arena_printf(arena, "(f32)float_decode(%s, float_encode(%s, $0))", format, format);
        const char *to_bf16 =
            is_bf16_arithmetic(x) ? "round_bf16_number_$F($0)" : "round_bf16_$F($0)";
        p.vector = from != TYPE_F32  ? NULL
                   : to == TYPE_BF16 ? to_bf16
                   : to == TYPE_F16  ? "from_f16_$F(to_f16_$F($0))"
                                     : NULL;
    } else if (type_is(from, CLASS_FLOAT) && type_is(to, CLASS_INTEGER)) {
        bool is_signed = type_is(to, CLASS_SIGNED);
        p.scalar =
            is_signed ? "($T)scalar_signed_of_real($0, $W)" : "($T)scalar_unsigned_of_real($0, $W)";
        p.vector = is_signed && type_bits(from) == type_bits(to) ? "to_signed_$F($0)" : NULL;
    }
    return p;
}

static Pattern bitcast_pattern(Arena *arena, Type from, Type to)
{
    if (type_is_narrow_float(to))
        return (Pattern){.scalar =
                             arena_printf(arena, "(f32)float_decode(%s, $0)", format_of(arena, to)),
                         .vector = to == TYPE_BF16  ? "($T)($0 << 16)"
                                   : to == TYPE_F16 ? "from_f16_$T($0)"
                                                    : NULL};
    if (type_is_narrow_float(from))
        return (Pattern){.scalar =
                             arena_printf(arena, "float_encode(%s, $0)", format_of(arena, from)),
                         .vector = from == TYPE_BF16  ? "($T)$0 >> 16"
                                   : from == TYPE_F16 ? "to_f16_$F($0)"
                                                      : NULL};
    return (Pattern){.scalar = "((union { $A from; $T to; }){$0}).to", .vector = "($T)$0"};
}

static Pattern compare_pattern(Direction direction)
{
    static const char *const texts[] = {"$0 == $1", "$0 != $1", "$0 >= $1",
                                        "$0 > $1",  "$0 <= $1", "$0 < $1"};
    return (Pattern){.scalar = texts[direction], .vector = texts[direction]};
}

static bool is_safe_divisor(const Node *n)
{
    return n->kind == NODE_CONSTANT && type_is(n->type, CLASS_INTEGER) &&
           element_int(n->type, n->bits, 0) > 0;
}

/* The maximum or minimum of a float and a constant, where the machine's own instruction gives NaN
 * and zeros their due; else NULL. It yields its second operand unless the first beats it. */
static const char *bound_pattern(Arena *arena, const Node *n)
{
    for (int i = 0; i < 2; i++) {
        const Node *bound = n->operands.at[i];
        double value = bound->kind == NODE_CONSTANT ? element_real(n->type, bound->bits, 0) : NAN;
        if (isnan(value) || (value == 0 && signbit(value)))
            continue;
        return arena_printf(arena,
                            n->op == OP_MINIMUM ? "lesser_$F($%d, $%d)"
                            : value == 0        ? "abs_$F(greater_$F($%d, $%d))"
                                                : "greater_$F($%d, $%d)",
                            i, !i);
    }
    return NULL;
}

static bool is_extremum(const Node *n, unsigned classes)
{
    return (n->op == OP_MAXIMUM || n->op == OP_MINIMUM) && type_is(n->type, classes);
}

/* Whether it takes from each of many products one value, which may be the largest of them. A fused
 * multiply-add would then leave that product's rounding error, and softmax would overflow. */
static bool shifts_products(const Node *n)
{
    const Node *x = n->operands.at[0], *y = n->operands.at[n->operands.count - 1];
    return n->op == OP_SUBTRACT && type_is(n->type, CLASS_FLOAT) && x->kind == NODE_OP &&
           x->op == OP_MULTIPLY && y->kind != NODE_CONSTANT && x->loops & ~y->loops;
}

static Pattern pattern_of(Arena *arena, const Node *n)
{
    Type subject = subject_of(n);
    if (n->op == OP_CONVERT)
        return convert_pattern(arena, n->operands.at[0], n->type);
    if (n->op == OP_BITCAST_CONVERT)
        return bitcast_pattern(arena, subject, n->type);
    if (n->op == OP_COMPARE)
        return compare_pattern(n->number);
    if (n->op == OP_REDUCE_PRECISION) {
        FloatFormat own = type_table[n->number].format;
        return (Pattern){
            .scalar = arena_printf(arena, "($T)scalar_reduce_precision($0, %d, %d, %d, %d)",
                                   own.exponent_bits, own.bias, (int)n->bits[0], (int)n->bits[1])};
    }
    if ((n->op == OP_DIVIDE || n->op == OP_REMAINDER) && is_safe_divisor(n->operands.at[1])) {
        const char *text = n->op == OP_DIVIDE ? "$0 / $1" : "$0 % $1";
        return (Pattern){.scalar = text, .vector = text};
    }
    if (n->kind == NODE_OP && is_extremum(n, CLASS_FLOAT) && bound_pattern(arena, n))
        return (Pattern){.vector = bound_pattern(arena, n)};
    if ((n->op == OP_POPCNT || n->op == OP_CLZ) && type_bits(subject) >= 32)
        return (Pattern){.vector = n->op == OP_POPCNT ? "($T)count_ones_$F(($U)$0)"
                                                      : "($T)count_leading_zeros_$F(($U)$0)"};
    if (shifts_products(n)) /* The zero takes the fusing upon itself. */
        return (Pattern){.scalar = "($0 + 0) - $1", .vector = "($0 + 0) - $1"};
    for (const Pattern *p = patterns; p < patterns + COUNT_OF(patterns); p++)
        if (p->op == n->op && type_is(subject, p->classes))
            return *p;
    return (Pattern){.vector = type_is(subject, CLASS_COMPLEX)
                                   ? "complex_exact_$F(~($S){0}, $0, $0, $E)"
                                   : NULL};
}

bool spell_has_vector_form(const Node *n)
{
    Arena arena = {0};
    bool has = pattern_of(&arena, n).vector;
    arena_free(&arena);
    return has;
}

static const char *function_pattern(Arena *arena, const Node *n)
{
    return arena_printf(arena, "($T)$E($0%s%s)", n->operands.count > 1 ? ", $1" : "",
                        type_is(subject_of(n), CLASS_INEXACT) ? "" : ", $W");
}

/* Whether the result may have bits set that its type lacks. */
static bool needs_wrapping(Speller s, const Node *n)
{
    Type from = subject_of(n);
    if (!type_is(n->type, CLASS_INTEGER) || type_bits(n->type) >= carrier_bits(s, n->type))
        return false;
    if (n->op == OP_CONVERT && type_is(from, CLASS_INTEGER) && type_bits(from) < type_bits(n->type))
        return type_is(from, CLASS_SIGNED) && type_is(n->type, CLASS_UNSIGNED);
    return n->op != OP_SELECT && n->op != OP_MAXIMUM && n->op != OP_MINIMUM && n->op != OP_AND &&
           n->op != OP_OR && n->op != OP_XOR && n->op != OP_BITCAST_CONVERT;
}

/* As in the names of x86's instructions. */
static char size_letter(int bits)
{
    return "bwd"[__builtin_ctz(bits / 8)];
}

const char *spell_op(Speller s, const Node *n, const char *const *operands)
{
    Pattern p = pattern_of(s.arena, n);
    const char *pattern = s.lanes ? p.vector : p.scalar ? p.scalar : function_pattern(s.arena, n);
    const char *text = fill(s, pattern, n, operands);
    if (n->op == OP_COMPARE)
        return spell_mask(s, subject_of(n), text);
    int bits = carrier_bits(s, n->type), spare = bits - type_bits(n->type);
    if (is_extremum(n, CLASS_INTEGER) && bits <= 32 && bits / 8 * s.lanes >= 32)
        return arena_printf(s.arena, "EXTREMUM_%d(\"%.3s%c%c\", %s, %s, %s)", bits / 8 * s.lanes,
                            op_name(n->op), type_letter(n->type), size_letter(bits), operands[0],
                            operands[1], text);
    if (!needs_wrapping(s, n))
        return text;
    return arena_printf(s.arena, "(%s)((%s)(%s) << %d) >> %d", spell_carrier(s, n->type),
                        type_text(s, 'u', bits), text, spare, spare);
}

const char *spell_splat(Speller s, Type type, const char *scalar)
{
    Type part = type_real_part(type);
    if (part != type)
        return arena_printf(s.arena, "((%s){%s, %s})", spell_carrier(s, type),
                            spell_splat(s, part, arena_printf(s.arena, "__real__ %s", scalar)),
                            spell_splat(s, part, arena_printf(s.arena, "__imag__ %s", scalar)));
    int bits = carrier_bits(s, type);
    return arena_printf(s.arena, "SPLAT(%s, %s%s%s)", spell_carrier(s, type),
                        bits < 32 ? arena_printf(s.arena, "(%c%d)", type_letter(type), bits) : "",
                        type == TYPE_PRED ? "-" : "", scalar);
}

const char *spell_shuffle(Speller s, Type type, const char *low, const char *high, const int *from)
{
    Buf out = {0};
    buf_printf(&out, "SHUFFLE(%s, %s, %s", type_text(s, 's', carrier_bits(s, type)), low, high);
    for (int lane = 0; lane < s.lanes; lane++)
        buf_printf(&out, ", %d", from[lane]);
    buf_char(&out, ')');
    return buf_finish(&out, s.arena);
}

/* Compilers only do well at doubling or halving the width. */
static const char *resize(Speller s, Type type, const char *vector, int from_bits, int to_bits)
{
    while (from_bits != to_bits) {
        from_bits = from_bits < to_bits ? from_bits * 2 : from_bits / 2;
        vector = arena_printf(s.arena, "__builtin_convertvector(%s, %s)", vector,
                              type_text(s, type_letter(type), from_bits));
    }
    return vector;
}

static const char *vector_at(Speller s, Type type, const char *address)
{
    return arena_printf(s.arena, "*(%s_at *)(%s)", type_text(s, type_letter(type), type_bits(type)),
                        address);
}

const char *spell_load(Speller s, Type type, const char *address)
{
    int from = type_bits(type), to = carrier_bits(s, type), bytes = to / 8 * s.lanes;
    const char *stored = vector_at(s, type, address), *portable = resize(s, type, stored, from, to);
    if (from == to || bytes < 32)
        return portable;
    return arena_printf(s.arena, "WIDEN_%d(%s, \"%cx%c%c\", %s, %s)", bytes, spell_carrier(s, type),
                        type_is(type, CLASS_SIGNED) ? 's' : 'z', size_letter(from), size_letter(to),
                        stored, portable);
}

const char *spell_store(Speller s, Type type, const char *address, const char *value)
{
    int from = carrier_bits(s, type), to = type_bits(type);
    const char *stored = vector_at(s, type, address), *portable = resize(s, type, value, from, to);
    if (from == to || from / 8 * s.lanes < 64)
        return arena_printf(s.arena, "%s = %s", stored, portable);
    return arena_printf(s.arena, "NARROW_64(\"%c%c\", %s, %s, %s)", size_letter(from),
                        size_letter(to), stored, value, portable);
}
