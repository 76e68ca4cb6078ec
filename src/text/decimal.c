#include "text/decimal.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

/* The powers of ten that a double holds exactly. */
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static locale_t c_locale(void)
{
    locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!locale)
        out_of_memory();
    return locale;
}

static bool is_digit_at(const char *at)
{
    return *at >= '0' && *at <= '9';
}

bool decimal_read_digits(const char **at, uint64_t *value)
{
    bool overflow = false;
    uint64_t sum = 0; /* In locals, since a store might change the text. */
    const char *digit = *at;
    for (; is_digit_at(digit); digit++) {
        overflow |= __builtin_mul_overflow(sum, 10, &sum);
        overflow |= __builtin_add_overflow(sum, *digit - '0', &sum);
    }
    *at = digit;
    *value = sum;
    return !overflow;
}

/* A number of up to 15 digits and no exponent is one exact division, so it rounds correctly. */
static bool read_plain(const char **at, double *value)
{
    const char *end = *at + (**at == '-');
    int64_t digits = 0, count = 0, point = -1;
    for (; count <= 15 && (is_digit_at(end) || (*end == '.' && point < 0)); end++) {
        if (*end == '.')
            point = count;
        else
            digits = 10 * digits + (*end - '0'), count++;
    }
    if (count == 0 || count > 15 || (*end | 0x20) == 'e')
        return false;
    *value = copysign((double)digits / powers[point < 0 ? 0 : count - point], **at == '-' ? -1 : 1);
    *at = end;
    return true;
}

bool decimal_read(const char **at, double *value)
{
    if (read_plain(at, value))
        return true;
    char *end;
    locale_t locale = c_locale();
    *value = strtod_l(*at, &end, locale);
    freelocale(locale);
    bool found = end != *at;
    *at = end;
    return found;
}

void decimal_print(Buf *out, double value, int digits)
{
    if (fabs(value) < powers[digits] && value == (double)(int64_t)value) {
        buf_text(out, value == 0 && signbit(value) ? "-" : "");
        buf_int(out, (int64_t)value);
        return;
    }
    locale_t locale = c_locale(), before = uselocale(locale);
    buf_printf(out, "%.*g", digits, value);
    uselocale(before);
    freelocale(locale);
}

/* %.*g for a float that needs no exponent. Its 24 bits times a power of ten up to 10^12 fit in a
 * double, so the digits are exact. Prints nothing unless they read back as the same float. */
static bool print_fixed(Buf *out, float value, int digits)
{
    double size = fabsf(value);
    int decimals = digits - 6;
    while (size * powers[decimals] < powers[digits - 1])
        decimals++;
    uint64_t scaled = (uint64_t)rint(size * powers[decimals]);
    if ((float)((double)scaled / powers[decimals]) != (float)size)
        return false;
    for (; decimals && scaled % 10 == 0; decimals--)
        scaled /= 10;
    buf_text(out, value < 0 ? "-" : "");
    buf_uint(out, scaled / (uint64_t)powers[decimals]);
    if (decimals) {
        int64_t point = out->count; /* A leading 1 keeps the zeros, and becomes the point. */
        buf_uint(out, scaled % (uint64_t)powers[decimals] + (uint64_t)powers[decimals]);
        out->at[point] = '.';
    }
    return true;
}

/* Prints, and returns what the text reads back as. */
static double print_and_read(Buf *out, double value, int digits)
{
    int64_t start = out->count;
    decimal_print(out, value, digits);
    const char *at = buf_view(out).at + start;
    decimal_read(&at, &value);
    return value;
}

void decimal_print_float(Buf *out, float value)
{
    bool is_fixed = fabsf(value) >= 1e-4 && fabsf(value) < 999999;
    if (is_fixed && (print_fixed(out, value, 6) || print_fixed(out, value, 9)))
        return;
    int64_t start = out->count;
    if ((float)print_and_read(out, value, 6) == value)
        return;
    out->count = start;
    decimal_print(out, value, 9);
}

void decimal_print_double(Buf *out, double value)
{
    int64_t start = out->count;
    if (print_and_read(out, value, 15) == value)
        return;
    out->count = start;
    decimal_print(out, value, 17);
}
