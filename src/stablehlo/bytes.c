/* The primitives of MLIR's bytecode, and the wrapper that jax.export puts around it. */
#include "stablehlo/decoder.h"

bool decoder_fail(Decoder *d, const Bytes *where, const char *format, ...)
{
    if (d->failed)
        return false;
    Buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    d->failed = true;
    return diag_error(d->diags, (Place){.source = d->tree->module->source}, "at offset %lld: %s",
                      (long long)(where->at - d->file), buf_finish(&text, &d->tree->arena));
}

bool decoder_spend(Decoder *d, const Bytes *where, int64_t work)
{
    return (d->allowance -= work) >= 0 ||
           decoder_fail(d, where,
                        "this stands for too much data, compared with the size of the file");
}

bool check_index(Decoder *d, const Bytes *where, uint64_t index, int64_t count, const char *what)
{
    if (index >= (uint64_t)count)
        decoder_fail(d, where, "the file is damaged: it has no %s %llu", what,
                     (unsigned long long)index);
    return !d->failed;
}

Bytes take_bytes(Decoder *d, Bytes *b, uint64_t count)
{
    if (count > (uint64_t)(b->end - b->at))
        decoder_fail(d, b, "the file is damaged or cut short: %llu bytes should follow",
                     (unsigned long long)count);
    const uint8_t *start = b->at;
    b->at += d->failed ? 0 : count;
    return (Bytes){start, b->at};
}

uint8_t take_byte(Decoder *d, Bytes *b)
{
    Bytes one = take_bytes(d, b, 1);
    return d->failed ? 0 : *one.at;
}

static uint64_t little_endian(const uint8_t *at, int64_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | at[size];
    return value;
}

/* The zeros at the low end of the first byte count the bytes that follow. */
uint64_t take_varint(Decoder *d, Bytes *b)
{
    uint8_t first = take_byte(d, b);
    if (first & 1)
        return first >> 1;
    int more = first ? __builtin_ctz(first) : 8;
    Bytes rest = take_bytes(d, b, more);
    uint64_t high = little_endian(rest.at, rest.end - rest.at);
    return d->failed ? 0 : first ? (high << 8 | first) >> (more + 1) : high;
}

int64_t take_signed(Decoder *d, Bytes *b)
{
    uint64_t zigzag = take_varint(d, b);
    return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

uint64_t take_flagged(Decoder *d, Bytes *b, bool *flag)
{
    uint64_t both = take_varint(d, b);
    *flag = both & 1;
    return both >> 1;
}

int64_t take_count(Decoder *d, Bytes *b)
{
    uint64_t count = take_varint(d, b);
    take_bytes(d, &(Bytes){b->at, b->end}, count);
    return d->failed ? 0 : (int64_t)count;
}

Str take_string(Decoder *d, Bytes *b)
{
    uint64_t index = take_varint(d, b);
    return check_index(d, b, index, d->strings.count, "string") ? d->strings.at[index] : STR("");
}

Str take_blob(Decoder *d, Bytes *b)
{
    return bytes_text(take_bytes(d, b, take_varint(d, b)));
}

Ints take_ints(Decoder *d, Bytes *b)
{
    IntVec ints = {0};
    FOR_EACH_TAKEN(d, b)
    VEC_PUSH(&d->tree->arena, &ints, take_signed(d, b));
    return ints_of(ints);
}

bool is_bytecode(Str bytes)
{
    return str_starts_with(bytes, "ML\xefR");
}

/* The number of `size` bytes at an offset; -1 if that is outside the file. */
static int64_t number_at(Str file, int64_t offset, int size)
{
    return offset < 0 || offset > file.count - size
               ? -1
               : (int64_t)little_endian((const uint8_t *)file.at + offset, size);
}

/* jax.export writes a FlatBuffer. Its root table starts with the distance back to a list of where
 * its fields are, and one of those leads to the vector of the module's bytes. If only that much is
 * whole, the result is what lies there, for the decoder to refuse. */
Str bytecode_within(Str file)
{
    enum { MODULE_FIELD = 13, SLOT = 4 + 2 * MODULE_FIELD };
    if (is_bytecode(file))
        return file;
    int64_t table = number_at(file, 0, 4), slots = table - (int32_t)number_at(file, table, 4);
    int64_t slots_size = number_at(file, slots, 2);
    if (table < 4 || slots_size < SLOT + 2)
        return (Str){0};
    int64_t field = table + number_at(file, slots + SLOT, 2), distance = number_at(file, field, 4);
    int64_t size = distance > 0 ? number_at(file, field + distance, 4) : -1;
    int64_t start = size < 0 ? file.count : field + distance + 4;
    Str module = {file.at + start, min64(max64(size, 0), file.count - start)};
    bool is_export = table <= UINT8_MAX && slots + slots_size == table;
    return is_export || is_bytecode(module) ? module : (Str){0};
}
