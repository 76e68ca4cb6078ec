/* A .npz file is a zip archive of .npy files, stored or deflated. */
#include "run/npy.h"
#include "weights/reader.h"

#include <errno.h>
#include <zip.h>

enum { GREATEST_DEFLATION = 1032 }; /* 258 bytes in two bits. */

static ssize_t read_member(void *member, char *to, size_t size)
{
    zip_int64_t count = zip_fread(member, to, size);
    if (count < 0)
        errno = EIO;
    return count;
}

/* Reading past the end has libzip compare the checksum. */
static bool read_array(WeightReader *r, zip_file_t *member, const zip_stat_t *entry)
{
    FILE *stream = fopencookie(member, "r", (cookie_io_functions_t){.read = read_member});
    if (!stream)
        out_of_memory();
    const char *label = arena_printf(&r->arrays->arena, "%s/%s", r->path, entry->name);
    Tensor *array = npy_read_stream(stream, (int64_t)entry->size, label, TYPE_RAW_BYTE, r->diags);
    bool ok =
        array && ((fgetc(stream) == EOF && !ferror(stream)) ||
                  weights_fail(r, "'%s' is damaged: %s", entry->name, zip_file_strerror(member)));
    if (array)
        weights_add(r, (Str){entry->name, (int64_t)(strlen(entry->name) - strlen(".npy"))}, array,
                    array->type == TYPE_RAW_BYTE);
    fclose(stream);
    return ok;
}

/* Members may not overlap, so `*unclaimed` bytes must last for all of them. */
static bool read_entry(WeightReader *r, zip_t *archive, zip_uint64_t index, uint64_t *unclaimed)
{
    zip_stat_t entry;
    if (zip_stat_index(archive, index, 0, &entry) != 0)
        return weights_fail(r, "%s", zip_strerror(archive));
    if (str_ends_with(str_of(entry.name), "/"))
        return true;
    if (!str_ends_with(str_of(entry.name), ".npy"))
        return weights_fail(r, "it holds '%s', which is no .npy file", entry.name);
    if (entry.comp_size > *unclaimed ||
        entry.size > entry.comp_size * (entry.comp_method == ZIP_CM_STORE ? 1 : GREATEST_DEFLATION))
        return weights_fail(r, "'%s' claims %llu bytes, more than the file can hold", entry.name,
                            (unsigned long long)entry.size);
    *unclaimed -= entry.comp_size;
    zip_file_t *member = zip_fopen_index(archive, index, 0);
    if (!member)
        return weights_fail(r, "'%s': %s", entry.name, zip_strerror(archive));
    bool ok = read_array(r, member, &entry);
    zip_fclose(member);
    return ok;
}

static zip_t *open_archive(const char *path, int flags, Diags *diags)
{
    int code;
    zip_t *archive = zip_open(path, flags, &code);
    if (archive)
        return archive;
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    diag_error(diags, NOWHERE, "cannot %s '%s': %s", flags == ZIP_RDONLY ? "read" : "write", path,
               code == ZIP_ER_NOZIP ? "the file is truncated: it lacks a zip archive's directory"
                                    : zip_error_strerror(&error));
    zip_error_fini(&error);
    return NULL;
}

bool npz_read(WeightReader *r)
{
    zip_t *archive = open_archive(r->path, ZIP_RDONLY, r->diags);
    if (!archive)
        return false;
    uint64_t unclaimed = r->size;
    bool ok = true;
    for (zip_int64_t i = 0; ok && i < zip_get_num_entries(archive, 0); i++)
        ok = read_entry(r, archive, i, &unclaimed);
    zip_discard(archive);
    return ok;
}

/* With a fixed date, so that equal results are equal files. */
static bool add_member(zip_t *archive, Arena *arena, const char *name, const Tensor *array)
{
    Buf header = {0};
    npy_print_header(&header, array);
    zip_uint64_t length = header.count;
    zip_buffer_fragment_t parts[] = {{(zip_uint8_t *)buf_finish(&header, arena), length},
                                     {(zip_uint8_t *)array->data, tensor_bytes(array)}};
    zip_source_t *source = zip_source_buffer_fragment(archive, parts, array->count ? 2 : 1, 0);
    zip_int64_t index = source ? zip_file_add(archive, name, source, 0) : -1;
    if (index < 0)
        zip_source_free(source);
    time_t date = mktime(&(struct tm){.tm_year = 80, .tm_mday = 2});
    return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_mtime(archive, index, date, 0) == 0;
}

bool npz_write(const char *path, Tensors arrays, Diags *diags)
{
    if (!arrays.count) /* libzip would remove the file. */
        return diag_error(diags, NOWHERE, "cannot write '%s': the result has no arrays", path);
    zip_t *archive = open_archive(path, ZIP_CREATE | ZIP_TRUNCATE, diags);
    if (!archive)
        return false;
    Arena arena = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < arrays.count; i++)
        ok = add_member(archive, &arena, arena_printf(&arena, "out%lld.npy", (long long)i),
                        arrays.at[i]);
    ok = ok && zip_close(archive) == 0;
    if (!ok) {
        diag_error(diags, NOWHERE, "cannot write '%s': %s", path, zip_strerror(archive));
        zip_discard(archive);
    }
    arena_free(&arena);
    return ok;
}
