/* Shardy's attributes, from bytecode to the text in which XLA carries them. */
#include "stablehlo/decoder.h"

/* By code. Each %x reads one thing and prints it; print_part says how. In %?x...*...; the part goes
 * at the star, and if it is empty so is all of that. */
static const char *const templates[] = {
    [0] = "{%A}",
    [1] = "%s=%i",
    [2] = "<[%A]%?I, device_ids=[*];>",
    [3] = "(%i)%i",
    [4] = "%s%?o:*;",
    [5] = "{%d}%?pp*;",
    [6] = "<%m, [%A]%?A, replicated={*};>",
    [7] = "<[%A]>",
    [8] = "%f",
    [9] = "[%A]",
    [10] = ("<%r%?F reduction={*};%?F need_replication={*};%?F permutation={*};%?F "
            "blocked_propagation={*};%c>"),
    [15] = "<%m, [%A]%?A, replicated={*};%?A, unreduced={*};>",
    [16] = "<[%A]>",
};

/* i to z, and then z_1, z_2, ... */
static void print_factor(Buf *out, int64_t factor)
{
    if (factor >= 0 && factor <= 'z' - 'i')
        buf_char(out, (char)('i' + factor));
    else
        buf_printf(out, "z_%lld", (long long)((uint64_t)factor - ('z' - 'i')));
}

static void print_term(Decoder *d, const Bytes *b, Buf *out, const Term *term)
{
    int64_t start = out->count;
    if (term && !d->failed)
        term_print(out, term, start + d->allowance);
    decoder_spend(d, b, out->count - start);
}

/* A: attributes. I: integers. F: factors. f: the same, with nothing between them. */
static void print_list(Decoder *d, Bytes *b, Buf *out, char form)
{
    const char *separator = "";
    FOR_EACH_TAKEN(d, b)
    {
        buf_text(out, separator);
        separator = form == 'f' ? "" : ", ";
        if (form == 'A')
            print_term(d, b, out, take_attribute(d, b));
        else if (form == 'I')
            buf_int(out, take_signed(d, b));
        else
            print_factor(out, take_signed(d, b));
    }
}

/* ([i, j], [j])->([i]) {i=2, j=4}, whose sizes come first in bytecode. */
static void print_rule(Decoder *d, Bytes *b, Buf *out)
{
    Ints sizes = take_ints(d, b);
    for (int side = 0; side < 2; side++) {
        buf_text(out, side ? "->(" : "(");
        print_list(d, b, out, 'A');
        buf_char(out, ')');
    }
    for (int64_t i = 0; i < sizes.count; i++) {
        buf_text(out, i ? ", " : " {");
        print_factor(out, i);
        buf_printf(out, "=%lld%s", (long long)sizes.at[i], i + 1 < sizes.count ? "" : "}");
    }
}

static void print_part(Decoder *d, Bytes *b, Buf *out, char form)
{
    int64_t start = out->count;
    bool is_given;
    switch (form) {
    case 's':
        print_term(d, b, out, TERM(d->tree, STRING, .text = take_string(d, b)));
        break;
    case 'i':
        buf_int(out, take_signed(d, b));
        break;
    case 'o':
        print_term(d, b, out, take_optional_attribute(d, b));
        break;
    case 'm': { /* A mesh, or its name. */
        const Term *mesh = take_attribute(d, b);
        buf_text(out, mesh->kind == TERM_VERBATIM ? "mesh" : "");
        print_term(d, b, out, mesh);
        break;
    }
    case 'd': /* A dimension's axes, and whether it is closed. */
        print_list(d, b, out, 'A');
        buf_text(out, take_byte(d, b) ? "" : out->count > start ? ", ?" : "?");
        break;
    case 'p': { /* A priority. */
        uint64_t priority = take_flagged(d, b, &is_given);
        if (is_given)
            buf_uint(out, priority);
        break;
    }
    case 'r':
        print_rule(d, b, out);
        break;
    case 'c':
        buf_text(out, take_byte(d, b) ? ", custom" : "");
        break;
    default:
        print_list(d, b, out, form);
    }
}

/* `at` is at the part's letter. Returns where its semicolon is. */
static const char *print_optional(Decoder *d, Bytes *b, Buf *out, const char *at)
{
    const char *star = strchr(at, '*'), *end = strchr(at, ';');
    int64_t start = out->count;
    buf_bytes(out, at + 1, star - at - 1);
    int64_t before = out->count;
    print_part(d, b, out, *at);
    if (out->count == before)
        out->count = start;
    else
        buf_bytes(out, star + 1, end - star - 1);
    return end;
}

const Term *decode_shardy(Decoder *d, Bytes *b, uint64_t code)
{
    if (code >= COUNT_OF(templates) || !templates[code])
        return NULL;
    Buf out = {0};
    for (const char *at = templates[code]; *at; at++) {
        if (*at != '%')
            buf_char(&out, *at);
        else if (*++at == '?')
            at = print_optional(d, b, &out, at + 1);
        else
            print_part(d, b, &out, *at);
    }
    int64_t size = out.count;
    return TERM(d->tree, VERBATIM, .text = {buf_finish(&out, &d->tree->arena), size});
}
