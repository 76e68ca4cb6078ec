/* The format is that of numpy.lib.format: a magic string, a version, the length of the header, the
 * header, which is a Python dictionary, and then the elements. */
#include "run/npy.h"

#include "base/file.h"
#include "interp/view.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = 6, HEADER_ALIGNMENT = 64, LONGEST_HEADER = 1 << 20 };

/* NumPy's own types. Any other is saved as raw bytes, V1 or V2. */
static const char *const dtypes[TYPE_COUNT] = {
    [TYPE_PRED] = "b1", [TYPE_S8] = "i1",    [TYPE_S16] = "i2", [TYPE_S32] = "i4",
    [TYPE_S64] = "i8",  [TYPE_U8] = "u1",    [TYPE_U16] = "u2", [TYPE_U32] = "u4",
    [TYPE_U64] = "u8",  [TYPE_F16] = "f2",   [TYPE_F32] = "f4", [TYPE_F64] = "f8",
    [TYPE_C64] = "c8",  [TYPE_C128] = "c16",
};

typedef struct {
    const char *path;
    FILE *file;
    int64_t size, header_size;
    Diags *diags;
    Arena arena;
    const char *at; /* In the header. */
    Str dtype;
    bool big_endian, fortran_order;
    IntVec dims;
    Cutter *cut;
    void *context;
} Reader;

static bool fail(Reader *r, const char *why)
{
    return diag_error(r->diags, NOWHERE, "cannot read '%s': %s", r->path, why);
}

static bool read_bytes(Reader *r, void *to, int64_t count)
{
    return fread(to, 1, count, r->file) == (size_t)count ||
           fail(r, ferror(r->file) ? strerror(errno) : "the file is truncated");
}

static bool accept(Reader *r, const char *word)
{
    while (isspace((unsigned char)*r->at))
        r->at++;
    bool found = strncmp(r->at, word, strlen(word)) == 0;
    r->at += found ? strlen(word) : 0;
    return found;
}

static bool parse_string(Reader *r, Str *text)
{
    if (!accept(r, "'") && !accept(r, "\""))
        return false;
    const char *end = strchr(r->at, r->at[-1]);
    if (!end)
        return false;
    *text = (Str){r->at, end - r->at};
    r->at = end + 1;
    return true;
}

/* Python 2 wrote an L after a long. */
static bool parse_shape(Reader *r)
{
    if (!accept(r, "("))
        return false;
    while (!accept(r, ")")) {
        if (!isdigit((unsigned char)*r->at))
            return false;
        char *end;
        VEC_PUSH(&r->arena, &r->dims, strtoll(r->at, &end, 10));
        r->at = end;
        accept(r, "L");
        if (!accept(r, ",") && *r->at != ')')
            return false;
    }
    return true;
}

static bool parse_header(Reader *r)
{
    bool has_order = false, has_shape = false, ok = accept(r, "{");
    while (ok && !accept(r, "}")) {
        Str key;
        ok = parse_string(r, &key) && accept(r, ":");
        if (ok && str_is(key, "descr") && accept(r, "["))
            return fail(r, "it holds records, not an array of numbers");
        if (ok && str_is(key, "descr"))
            ok = parse_string(r, &r->dtype);
        else if (ok && str_is(key, "fortran_order"))
            ok = has_order = (r->fortran_order = accept(r, "True")) || accept(r, "False");
        else
            ok = has_shape = ok && str_is(key, "shape") && !has_shape && parse_shape(r);
        accept(r, ",");
    }
    return (ok && r->dtype.count && has_order && has_shape) || fail(r, "its header is damaged");
}

static bool read_header(Reader *r)
{
    char magic[MAGIC_BYTES] = {0};
    size_t found = fread(magic, 1, sizeof magic, r->file);
    if (ferror(r->file))
        return fail(r, strerror(errno));
    if (found == 0)
        return fail(r, "the file is empty");
    if (memcmp(magic, "PK", 2) == 0)
        return fail(r,
                    "it is a zip archive, such as an .npz file; hlo-run takes one with --inputs");
    if (memcmp(magic, MAGIC, found) != 0)
        return fail(r, "it is not a .npy file, as numpy.save writes");
    unsigned char version[2];
    uint32_t length = 0;
    if (!read_bytes(r, version, 2))
        return false;
    if (version[0] < 1 || version[0] > 3)
        return fail(r,
                    arena_printf(&r->arena, "its format version is %d, not 1, 2 or 3", version[0]));
    if (!read_bytes(r, &length, version[0] == 1 ? 2 : 4))
        return false;
    if (length > LONGEST_HEADER)
        return fail(r, "its header is damaged");
    r->header_size = MAGIC_BYTES + 2 + (version[0] == 1 ? 2 : 4) + length;
    char *header = arena_alloc(&r->arena, length + 1, 1);
    r->at = header;
    return read_bytes(r, header, length) && parse_header(r);
}

/* TYPE_COUNT after adding an error. ml_dtypes calls its float8_e5m2 f1. */
static Type stated_type(Reader *r, Type expected)
{
    Str code = r->dtype;
    r->big_endian = code.at[0] == '>';
    if (strchr("<>|=", code.at[0]))
        code = (Str){code.at + 1, code.count - 1};
    for (Type type = 0; type < TYPE_COUNT; type++)
        if (dtypes[type] && str_is(code, dtypes[type]))
            return type;
    if (str_is(code, "f1"))
        return TYPE_F8E5M2;
    if (str_is(code, "V2"))
        return TYPE_BF16;
    if (str_is(code, "V1") && !dtypes[expected] && type_bytes(expected) == 1)
        return expected;
    fail(r, arena_printf(&r->arena, "its dtype is '%.*s', where %s is wanted", STR_ARGS(r->dtype),
                         expected == TYPE_RAW_BYTE ? "a number" : type_name(expected)));
    return TYPE_COUNT;
}

/* A file's size is checked before memory is taken for what it claims to hold. */
static bool has_right_size(Reader *r, Type type)
{
    int64_t count = ints_product(ints_of(r->dims)), bytes;
    if (r->dims.count > MAX_RANK || count < 0 || !checked_multiply(count, type_bytes(type), &bytes))
        return fail(r, "its shape is too large");
    if (r->size < 0)
        return true;
    long long left = r->size - r->header_size;
    const char *why = left < bytes ? "the file is truncated" : "there is more after the array";
    return left == bytes ||
           fail(r, arena_printf(&r->arena, "%s: it has %lld bytes of data, not %lld", why, left,
                                (long long)bytes));
}

static void swap_bytes(Tensor *array)
{
    int size = type_bytes(type_real_part(array->type));
    for (char *part = array->data; part < tensor_at(array, array->count); part += size) {
        for (int i = 0; i < size / 2; i++) {
            char byte = part[i];
            part[i] = part[size - 1 - i];
            part[size - 1 - i] = byte;
        }
    }
}

void tensor_clear_spare_bits(Tensor *array)
{
    int bits = type_bits(array->type);
    for (int64_t i = 0; array->type == TYPE_PRED && i < array->count; i++)
        array->data[i] = (char)(array->data[i] != 0);
    for (int64_t i = 0; bits < 8 && i < array->count; i++)
        array->data[i] = (char)(array->data[i] & ((1 << bits) - 1));
}

/* Takes over an array whose elements are in Fortran's order. */
static Tensor *to_row_major(Tensor *stored)
{
    Tensor *array = tensor_new(stored->type, stored->dims);
    if (array && array->count) {
        View to = view_of(array), from = view_of(stored);
        for (int axis = 0; axis < from.rank; axis++)
            from.strides[axis] = axis ? from.strides[axis - 1] * from.dims[axis - 1] : 1;
        view_copy(&to, &from);
    }
    tensor_release(stored);
    return array;
}

static Tensor *read_elements(Reader *r, Type type)
{
    Tensor *array = tensor_new(type, ints_of(r->dims));
    if (array && !read_bytes(r, array->data, tensor_bytes(array))) {
        tensor_release(array);
        return NULL;
    }
    if (array && r->fortran_order)
        array = to_row_major(array);
    if (!array)
        fail(r, "there is not enough memory");
    return array;
}

/* Of a mapped file, only the pages that the part is on are read. */
static Tensor *read_part(Reader *r, Type type)
{
    int64_t start = ftello(r->file);
    char *mapped = r->fortran_order || r->size < 0 || start % HEADER_ALIGNMENT
                       ? MAP_FAILED
                       : mmap(NULL, r->size, PROT_READ, MAP_PRIVATE, fileno(r->file), 0);
    Tensor *whole = mapped == MAP_FAILED ? read_elements(r, type)
                                         : tensor_borrow(type, ints_of(r->dims), mapped + start);
    if (!whole && mapped != MAP_FAILED)
        out_of_memory();
    Tensor *part = whole ? r->cut(whole, r->context) : NULL;
    tensor_release(whole);
    if (mapped != MAP_FAILED)
        munmap(mapped, r->size);
    return part;
}

static Tensor *read_array(Reader *r, Type expected)
{
    Type type = read_header(r) ? stated_type(r, expected) : TYPE_COUNT;
    if (type == TYPE_COUNT || !has_right_size(r, type))
        return NULL;
    Tensor *array = (r->cut ? read_part : read_elements)(r, type);
    if (array && r->big_endian)
        swap_bytes(array);
    if (array)
        tensor_clear_spare_bits(array);
    return array;
}

Tensor *npy_read_stream(FILE *file, int64_t size, const char *name, Type expected, Diags *diags)
{
    Reader r = {name, file, size, .diags = diags};
    Tensor *array = read_array(&r, expected);
    arena_free(&r.arena);
    return array;
}

Tensor *npy_read(const char *path, Type expected, Diags *diags)
{
    return npy_read_part(path, expected, NULL, NULL, diags);
}

Tensor *npy_read_part(const char *path, Type expected, Cutter *cut, void *context, Diags *diags)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        fail(&(Reader){path, .diags = diags}, strerror(errno));
        return NULL;
    }
    struct stat status;
    bool has_size = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
    Reader r = {path,           file,       has_size ? status.st_size : -1,
                .diags = diags, .cut = cut, .context = context};
    Tensor *array = read_array(&r, expected);
    arena_free(&r.arena);
    fclose(file);
    return array;
}

/* Rank is at most 64, so the header always fits version 1. */
void npy_print_header(Buf *out, const Tensor *array)
{
    int size = type_bytes(array->type);
    const char *dtype = dtypes[array->type];
    int64_t begin = out->count;
    buf_str(out, STR(MAGIC "\1\0\0\0"));
    int64_t start = out->count;
    buf_printf(out, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
               dtype && size == 1 ? '|' : '<',
               dtype       ? dtype
               : size == 1 ? "V1"
                           : "V2");
    for (int64_t axis = 0; axis < array->dims.count; axis++)
        buf_printf(out, "%s%lld", axis ? ", " : "", (long long)array->dims.at[axis]);
    buf_text(out, array->dims.count == 1 ? ",), }" : "), }");
    buf_repeat(out, ' ', HEADER_ALIGNMENT - 1 - (out->count - begin) % HEADER_ALIGNMENT);
    buf_char(out, '\n');
    uint16_t length = out->count - start;
    memcpy(out->at + start - sizeof length, &length, sizeof length);
}

bool npy_write(const char *path, const Tensor *array, Diags *diags)
{
    Buf header = {0};
    npy_print_header(&header, array);
    Str parts[] = {buf_view(&header), {array->data, tensor_bytes(array)}};
    bool ok = file_write_parts(path, parts, COUNT_OF(parts), diags);
    buf_free(&header);
    return ok;
}
