#include "run/io.h"

#include "base/file.h"
#include "base/folder.h"
#include "run/data.h"
#include "run/npy.h"
#include "run/whole.h"
#include "text/printer.h"
#include "text/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_LISTED = 40 };

typedef struct {
    const Program *program;
    ShapeList wanted;
    Tensor **inputs;
    int64_t
        count; /* Given so far: negative during those of earlier programs, and maybe too many. */
    Diags *diags;
    const Worker *worker;
    const char *origin; /* Of the file that is being read. */
    Module *scratch;    /* Holds literals, and the text of messages. */
} Loader;

static bool lacks_memory(Loader *l)
{
    return diag_error(l->diags, NOWHERE, "not enough memory for %s, which is %s",
                      program_input_name(&l->scratch->arena, l->program, l->count),
                      shape_text(&l->scratch->arena, l->wanted.at[l->count]));
}

static bool is_own_input(const Loader *l)
{
    return l->count >= 0 && l->count < l->wanted.count;
}

/* Counts the next input, and no more, if it is not one of this program's. */
static bool skips_input(Loader *l)
{
    bool skips = !is_own_input(l);
    l->count += skips;
    return skips;
}

/* Moves past the inputs that were given by name. */
static void skip_named(Loader *l)
{
    while (is_own_input(l) && l->inputs[l->count])
        l->count++;
}

/* Takes over a reference to the next input; NULL if an error has been added. */
static bool add_own(Loader *l, Tensor *array, const char *origin)
{
    l->inputs[l->count] = array;
    bool ok = array && program_check_input(l->program, l->count++, array, origin, l->diags);
    skip_named(l);
    return ok;
}

/* The same for an array that may be whole. */
static bool add_input(Loader *l, Tensor *array, const char *origin)
{
    if (!l->worker->whole)
        return add_own(l, array, origin);
    Tensor *shard = whole_input_cut(l->worker, l->count, array, origin);
    tensor_release(array);
    return add_own(l, shard, origin);
}

static Tensor *cut_file(const Tensor *array, void *loader)
{
    Loader *l = loader;
    return whole_input_cut(l->worker, l->count, array, l->origin);
}

static bool add_file(Loader *l, const char *path)
{
    Arena *arena = &l->scratch->arena;
    const Shape *shape = l->wanted.at[l->count];
    l->origin = arena_printf(arena, "'%s'", path);
    Tensor *array =
        npy_read_part(path, shape->type, l->worker->whole ? cut_file : NULL, l, l->diags);
    if (!array)
        diag_note(l->diags, NOWHERE, "it is for %s, which wants %s",
                  program_input_name(arena, l->program, l->count), shape_text(arena, shape));
    if (!array && strpbrk(path, "[,") && access(path, F_OK) != 0)
        diag_note(l->diags, NOWHERE, "a literal is written like f32[2,2] {{1, 2}, {3, 4}}");
    return add_own(l, array, l->origin);
}

static bool add_literal(Loader *l, const Literal *literal, const char *origin)
{
    if (shape_is_tuple(literal->shape)) {
        for (int64_t i = 0; i < literal->shape->elements.count; i++)
            if (!add_literal(l, &literal->elements[i], origin))
                return false;
        return true;
    }
    if (!shape_is_array(literal->shape))
        return true;
    if (skips_input(l))
        return true;
    if (!literal_is_known(literal))
        return diag_error(l->diags, NOWHERE, "an input needs values, and {...} has none");
    Tensor *array = tensor_new(literal->shape->type, literal->shape->dims);
    if (!array)
        return lacks_memory(l);
    memcpy(array->data, literal->data, tensor_bytes(array));
    return add_input(l, array, origin);
}

static bool starts_with_shape(const char *text)
{
    text += strspn(text, " \t\n(");
    Str word = {text, (int64_t)strcspn(text, "[ ,)")};
    return type_named(word) != TYPE_COUNT;
}

static bool is_bare_value(const char *text, Type type)
{
    char *end;
    (void)strtod(text, &end);
    return (end > text && !*end) || *text == '{' ||
           (*text == '(' && type_is(type, CLASS_COMPLEX)) || !strcmp(text, "true") ||
           !strcmp(text, "false");
}

const char *input_literal_text(Arena *arena, const char *text, const Shape *wanted)
{
    if (str_ends_with(str_of(text), ".npy") || access(text, F_OK) == 0)
        return NULL;
    if (starts_with_shape(text))
        return text;
    if (wanted && is_bare_value(text, wanted->type))
        return arena_printf(arena, "%s %s", shape_text(arena, wanted), text);
    return NULL;
}

static bool add_given(Loader *l, const char *given)
{
    const Shape *wanted = is_own_input(l) ? l->wanted.at[l->count] : NULL;
    const char *text = input_literal_text(&l->scratch->arena, given, wanted);
    if (!text)
        return skips_input(l) || add_file(l, given);
    const Literal *literal = literal_parse(l->scratch, "--input", str_of(text), l->diags);
    return literal && add_literal(l, literal, "the literal given");
}

static const char *numbered_file(Arena *arena, const char *folder, const char *stem, int64_t number)
{
    return path_join(arena, folder, arena_printf(arena, "%s%lld.npy", stem, (long long)number));
}

static bool add_random(Loader *l, uint64_t seed)
{
    Tensor *array = tensor_random(l->wanted.at[l->count], seed, l->count);
    return array ? add_input(l, array, "") : lacks_memory(l);
}

static bool add_folder(Loader *l, InputSources sources)
{
    if (!path_is_folder(sources.folder))
        return diag_error(l->diags, NOWHERE, "cannot read inputs from '%s': %s", sources.folder,
                          strerror(access(sources.folder, F_OK) == 0 ? ENOTDIR : errno));
    for (;;) {
        const char *path = numbered_file(&l->scratch->arena, sources.folder, "arg", l->count);
        bool is_there = access(path, F_OK) == 0;
        if (l->count >= l->wanted.count && !is_there)
            return true;
        if (l->count >= l->wanted.count)
            l->count++;
        else if (!(is_there || !sources.random ? add_file(l, path) : add_random(l, sources.seed)))
            return false;
    }
}

static bool add_recorded(Loader *l, const Worker *w, Literals recorded)
{
    if (recorded.count > 1 && recorded.count != w->count)
        return diag_error(l->diags, NOWHERE, "the snapshot has arguments for %lld devices, not %d",
                          (long long)recorded.count, w->count);
    return add_literal(l, &recorded.at[w->number % recorded.count], "the snapshot's argument");
}

static bool add_named(Loader *l, const NamedArrays *named)
{
    bool ok = named_arrays_match(named, program_module(l->program), l->wanted, l->inputs, l->diags);
    for (int64_t i = 0; ok && l->worker->whole && i < l->wanted.count; i++) {
        Tensor *array = l->inputs[i];
        l->inputs[i] = array ? whole_input_cut(l->worker, i, array, "the named array") : NULL;
        ok = l->inputs[i] || !array;
        tensor_release(array);
    }
    skip_named(l);
    return ok;
}

static bool wrong_count(Loader *l)
{
    Arena *arena = &l->scratch->arena;
    const Computation *entry = program_module(l->program)->entry;
    long long wanted = l->wanted.count, given = l->count;
    diag_error(l->diags, computation_place(entry), "'%s' takes %lld input%s, but %lld %s given",
               entry->name, wanted, wanted == 1 ? "" : "s", given, given == 1 ? "was" : "were");
    int64_t first = wanted > MOST_LISTED && given < wanted ? given : 0;
    for (int64_t i = first; i < min64(wanted, first + MOST_LISTED); i++)
        diag_note(l->diags, NOWHERE, "%s wants %s", program_input_name(arena, l->program, i),
                  shape_text(arena, l->wanted.at[i]));
    if (wanted > first + MOST_LISTED)
        diag_note(l->diags, NOWHERE, "and there are %lld more", wanted - first - MOST_LISTED);
    if (given < wanted)
        diag_note(l->diags, NOWHERE, "give each with --input, or use --input-dir or --random");
    return false;
}

static bool load(Loader *l, const Worker *w, InputSources sources)
{
    if (sources.folder && !add_folder(l, sources))
        return false;
    l->count -= sources.folder ? 0 : w->first_input;
    if (sources.named && !add_named(l, sources.named))
        return false;
    FOR_EACH(text, sources.given)
        if (!add_given(l, *text))
            return false;
    if (sources.recorded.count && !add_recorded(l, w, sources.recorded))
        return false;
    l->count = max64(l->count, 0);
    if (!sources.folder && l->count > l->wanted.count &&
        w->first_input + l->count <= w->input_total)
        l->count = l->wanted.count;
    while (sources.random && l->count < l->wanted.count)
        if (!add_random(l, sources.seed))
            return false;
    if (sources.named && l->count < l->wanted.count)
        return named_arrays_report_missing(program_module(l->program), l->wanted, l->inputs,
                                           l->diags);
    return l->count == l->wanted.count || wrong_count(l);
}

bool inputs_load(const Worker *w, InputSources sources, Tensor **inputs)
{
    Loader l = {w->program,  program_inputs(w->program),     inputs, .diags = w->diags,
                .worker = w, .scratch = module_new("inputs")};
    if (w->whole) {
        const Shape **shapes = NEW_ARRAY(&l.scratch->arena, const Shape *, l.wanted.count);
        for (int64_t i = 0; i < l.wanted.count; i++)
            shapes[i] = w->whole->inputs.at[i].shape;
        l.wanted.at = shapes;
    }
    if (sources.folder)
        sources.folder = arena_printf(&l.scratch->arena, "%s%s", sources.folder, w->subfolder);
    if (*w->subfolder) /* Devices with inputs of their own get different random ones. */
        sources.seed += (uint64_t)w->number << 32;
    bool ok = load(&l, w, sources);
    module_free(l.scratch);
    return ok;
}

bool outputs_save(const Program *p, Tensor *const *outputs, const char *folder, Diags *diags)
{
    Arena arena = {0};
    bool ok = file_make_folder(folder, 0777, diags);
    for (int64_t i = 0; ok && i < program_outputs(p).count; i++)
        ok = npy_write(numbered_file(&arena, folder, "out", i), outputs[i], diags);
    arena_free(&arena);
    return ok;
}

/* How many numbers an array prints as; or, if it is empty, how many pairs of braces. */
static double printed_items(const Tensor *array)
{
    double items = 1;
    for (int64_t axis = 0; axis < array->dims.count && array->dims.at[axis]; axis++)
        items *= (double)array->dims.at[axis];
    return items;
}

bool outputs_print(Buf *out, const Program *p, Tensor *const *outputs, Diags *diags)
{
    enum { BYTES_PER_ITEM = 32 }; /* Of text, and of the room that it grows in. */
    double items = 0;
    for (int64_t i = 0; i < program_outputs(p).count; i++)
        items += printed_items(outputs[i]);
    Tensor *result = NULL;
    if (items < 1e6 || (items < 1e15 && memory_has_room((int64_t)items * BYTES_PER_ITEM)))
        result = tensor_assemble(program_module(p)->entry->root->shape, &outputs);
    if (!result)
        return diag_error(diags, NOWHERE,
                          "not enough memory to print the result; save it with --output-dir");
    Module *scratch = module_new("outputs");
    Literal literal = tensor_as_literal(scratch->shapes, result);
    literal_print(out, &literal);
    buf_char(out, '\n');
    module_free(scratch);
    tensor_release(result);
    return true;
}
