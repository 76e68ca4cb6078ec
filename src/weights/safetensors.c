/* The format: a header's length in eight bytes, little-endian; the header, a JSON object that gives
 * each name a dtype, a shape and data_offsets; and the elements, row-major and little-endian. */
#include "run/npy.h"
#include "weights/reader.h"

#include <jansson.h>

enum { LENGTH_BYTES = 8, LONGEST_HEADER = 100000000 /* The format's own limit. */ };

static const char *const dtypes[TYPE_COUNT] = {
    [TYPE_PRED] = "BOOL",        [TYPE_S8] = "I8",          [TYPE_S16] = "I16",
    [TYPE_S32] = "I32",          [TYPE_S64] = "I64",        [TYPE_U8] = "U8",
    [TYPE_U16] = "U16",          [TYPE_U32] = "U32",        [TYPE_U64] = "U64",
    [TYPE_F8E4M3FN] = "F8_E4M3", [TYPE_F8E5M2] = "F8_E5M2", [TYPE_F8E8M0FNU] = "F8_E8M0",
    [TYPE_BF16] = "BF16",        [TYPE_F16] = "F16",        [TYPE_F32] = "F32",
    [TYPE_F64] = "F64",          [TYPE_C64] = "C64",
};

typedef struct {
    Type type;
    int64_t dims[MAX_RANK], rank;
    json_int_t begin, end;
} Entry;

static bool parse_entry(WeightReader *r, const char *name, json_t *fields, Entry *entry)
{
    const char *dtype;
    json_t *shape;
    bool ok = json_unpack(fields, "{s:s, s:o, s:[II!]}", "dtype", &dtype, "shape", &shape,
                          "data_offsets", &entry->begin, &entry->end) == 0 &&
              json_is_array(shape) && json_array_size(shape) <= MAX_RANK && entry->begin >= 0 &&
              entry->begin <= entry->end;
    for (entry->rank = 0; ok && entry->rank < (int64_t)json_array_size(shape); entry->rank++) {
        json_t *size = json_array_get(shape, entry->rank);
        ok = json_is_integer(size) && (entry->dims[entry->rank] = json_integer_value(size)) >= 0;
    }
    if (!ok)
        return weights_fail(r, "the header's entry for '%s' is damaged", name);
    for (entry->type = 0; entry->type < TYPE_COUNT; entry->type++)
        if (dtypes[entry->type] && strcmp(dtypes[entry->type], dtype) == 0)
            return true;
    return weights_fail(r, "'%s' has the dtype %s, which is not supported", name, dtype);
}

/* Arrays may not overlap, so `*unclaimed` bytes must last for all of them. */
static bool read_entry(WeightReader *r, const char *name, json_t *fields, int64_t start,
                       int64_t *unclaimed)
{
    Entry entry = {0};
    if (!parse_entry(r, name, fields, &entry))
        return false;
    Ints dims = {entry.dims, entry.rank};
    int64_t count = ints_product(dims), bytes;
    if (count < 0 || !checked_multiply(count, type_bytes(entry.type), &bytes) ||
        bytes != entry.end - entry.begin)
        return weights_fail(r, "the shape of '%s' does not match its %lld bytes", name,
                            entry.end - entry.begin);
    if (entry.end > r->size - start)
        return weights_fail(
            r, "the file is truncated: '%s' ends at byte %lld of its data, which has %lld", name,
            entry.end, (long long)(r->size - start));
    if ((*unclaimed -= bytes) < 0)
        return weights_fail(r, "its arrays overlap");
    Tensor *array = tensor_new(entry.type, dims);
    if (!array)
        return weights_fail(r, "there is not enough memory for '%s'", name);
    weights_add(r, str_of(name), array, false);
    if (fseeko(r->file, start + entry.begin, SEEK_SET) != 0 ||
        fread(array->data, 1, bytes, r->file) != (size_t)bytes)
        return weights_fail(r, "'%s' could not be read whole", name);
    tensor_clear_spare_bits(array);
    return true;
}

/* Returns NULL after adding an error. `*start` is where the elements begin. */
static json_t *read_header(WeightReader *r, int64_t *start)
{
    uint64_t length = 0;
    if (fread(&length, LENGTH_BYTES, 1, r->file) != 1 ||
        length > (uint64_t)r->size - LENGTH_BYTES) {
        weights_fail(r, "the file is truncated: its header claims %llu bytes, and it has %lld",
                     (unsigned long long)length, (long long)r->size);
        return NULL;
    }
    if (length > LONGEST_HEADER) {
        weights_fail(r, "its header is over the limit of %d bytes", LONGEST_HEADER);
        return NULL;
    }
    *start = LENGTH_BYTES + (int64_t)length;
    Buf text = {0};
    text.count = (int64_t)fread(buf_reserve(&text, (int64_t)length), 1, length, r->file);
    json_error_t error;
    json_t *header = json_loadb(text.at, text.count, JSON_REJECT_DUPLICATES, &error);
    buf_free(&text);
    if (!header)
        weights_fail(r, "its header is damaged at byte %d: %s", error.position, error.text);
    return header;
}

bool safetensors_read(WeightReader *r)
{
    int64_t start = 0;
    json_t *header = read_header(r, &start);
    int64_t unclaimed = r->size - start;
    bool ok = header;
    for (void *at = json_object_iter(header); ok && at; at = json_object_iter_next(header, at)) {
        const char *name = json_object_iter_key(at);
        ok = strcmp(name, "__metadata__") == 0 ||
             read_entry(r, name, json_object_iter_value(at), start, &unclaimed);
    }
    json_decref(header);
    return ok &&
           (!unclaimed || weights_fail(r, "%lld bytes belong to no array", (long long)unclaimed));
}
