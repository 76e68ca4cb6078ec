#include "cpu/standalone.h"

#include "cpu/units.h"
#include "ir/names.h"
#include "ir/trail.h"
#include "runtime/pool.h"

#include <ctype.h>
#include <inttypes.h>

enum { ALIGNMENT = 64 };

/* One array of the entry's parameters or result. */
typedef struct {
    const Shape *shape;
    const Instr *parameter; /* NULL for a result. */
    int64_t number;         /* Among the inputs, or among the outputs. */
    const char *name;
} Argument;

typedef struct {
    Arena arena;
    Executable *exe;
    Str source;
    unsigned uses; /* RuntimeUses */
    const char *name, *capitals;
    VEC(Argument) arguments; /* The inputs, then the outputs. */
    int64_t model_bytes, thread_scratch_bytes;
} Model;

static char *identifier(Arena *arena, const char *name)
{
    char *text = arena_printf(arena, "%s%s", isalpha((unsigned char)*name) ? "" : "model_", name);
    for (char *c = text; *c; c++)
        if (!isascii(*c) || !isalnum(*c))
            *c = '_';
    return text;
}

/* in3_params_dense_bias: the number keeps it apart from other arguments, keywords and macros. */
static const char *argument_name(Arena *arena, const Instr *parameter, int64_t number)
{
    Buf name = {0};
    buf_printf(&name, "%s%" PRId64, parameter ? "in" : "out", number);
    Str words = parameter ? parameter_user_name(parameter) : STR("");
    if (parameter && !words.count)
        words = name_split(str_of(parameter->name)).stem;
    bool in_word = false;
    FOR_EACH(c, words) {
        bool fits = isascii(*c) && isalnum(*c);
        if (fits)
            buf_printf(&name, "%s%c", in_word ? "" : "_", *c);
        in_word = fits;
    }
    return buf_finish(&name, arena);
}

static void add_arguments(Model *model, const Shape *shape, const Instr *parameter, int64_t *count)
{
    ShapeList leaves = shape_leaves(&model->arena, shape);
    FOR_EACH(leaf, leaves) {
        if (!shape_is_array(*leaf))
            continue;
        const char *name = argument_name(&model->arena, parameter, *count);
        VEC_PUSH(&model->arena, &model->arguments, {*leaf, parameter, (*count)++, name});
    }
}

/* A donated input that is still read after its output has been written is copied aside, if the
 * caller gives one buffer for both. */
static int64_t aside_bytes(OutputDonor donor)
{
    return donor.input < 0 || donor.in_place ? 0 : rt_round_up(donor.bytes, ALIGNMENT);
}

static bool model_emit(Model *model, const Module *m, int vector_bytes, Diags *diags)
{
    if (!(model->exe = executable_build(&model->arena, m, NULL, diags)))
        return false;
    if (vector_bytes > 16) /* Or else the machine is not known. */
        executable_pack_constants(model->exe, vector_bytes, false);
    Emitter e = {&model->arena, vector_bytes, .self_contained = true};
    bool ok = emit_table(&e, model->exe, diags);
    if (ok)
        model->source = units_whole(&e, model->exe);
    emitter_free(&e);
    model->uses = e.uses;
    model->model_bytes = rt_round_up(model->exe->workspace_bytes, ALIGNMENT);
    FOR_EACH(donor, model->exe->donors)
        model->model_bytes += aside_bytes(*donor);
    model->thread_scratch_bytes = e.uses & ~USES_LAPACK ? RT_THREAD_SCRATCH_BYTES : 0;
    return ok;
}

static void model_free(Model *model)
{
    executable_free(model->exe);
    arena_free(&model->arena);
}

static bool model_make(Model *model, const Module *m, StandaloneOptions options, Diags *diags)
{
    const char *name = options.name ? options.name : m->name;
    if (strcmp(name, "lapack") == 0 && options.name)
        return diag_error(diags, NOWHERE, "choose another name: the runtime has a lapack_run");
    char *capitals = identifier(&model->arena, strcmp(name, "lapack") ? name : "model_lapack");
    if (options.name && strcmp(capitals, options.name) != 0)
        return diag_error(diags, NOWHERE,
                          "'%s' cannot start a name in C: use a letter, then letters, digits and _",
                          options.name);
    model->name = str_copy(&model->arena, str_of(capitals));
    for (char *c = capitals; *c; c++)
        *c = (char)toupper(*c);
    model->capitals = capitals;
    int64_t inputs = 0, outputs = 0;
    FOR_EACH(parameter, m->entry->parameters)
        add_arguments(model, (*parameter)->shape, *parameter, &inputs);
    add_arguments(model, m->entry->root->shape, NULL, &outputs);
    return model_emit(model, m, options.vector_bytes ? options.vector_bytes : 16, diags);
}

/* What C has no type for is passed as its bits, and a complex number as two parts. */
static void print_element_type(Buf *out, Type type)
{
    type = type_real_part(type);
    if (type == TYPE_F32 || type == TYPE_F64)
        buf_text(out, type == TYPE_F32 ? "float" : "double");
    else
        buf_printf(out, "%sint%d_t", type_is(type, CLASS_SIGNED) && type_bits(type) >= 8 ? "" : "u",
                   8 * type_bytes(type));
}

static void print_prototype(Buf *out, Model *model)
{
    buf_printf(out, "int %s_run(\n", model->name);
    FOR_EACH(a, model->arguments) {
        buf_text(out, a->parameter ? "    const " : "    ");
        print_element_type(out, a->shape->type);
        buf_printf(out, " *%s, /* ", a->name);
        shape_print(out, a->shape, false);
        int64_t donor = a->parameter ? -1 : model->exe->donors.at[a->number].input;
        if (donor >= 0)
            buf_printf(out, ", which may be %s", model->arguments.at[donor].name);
        buf_text(out, " */\n");
    }
    buf_text(out, "    void *workspace, int threads)");
}

static void print_declarations(Buf *out, Model *model)
{
    int64_t fixed = pool_bytes(0, 0), each = pool_bytes(1, model->thread_scratch_bytes) - fixed;
    buf_printf(out,
               "#define %s_WORKSPACE_BYTES(threads) ((size_t)%" PRId64
               " + (size_t)(threads) * %" PRId64 ")\n\n",
               model->capitals, ALIGNMENT + model->model_bytes + fixed, each);
    buf_printf(
        out,
        "/* Runs the model on `threads` threads, counting the caller's. Arrays are row-major, and "
        "no output\n"
        " * overlaps another array. The workspace is any memory of %s_WORKSPACE_BYTES(threads);\n"
        " * calls with different workspaces may run at once. Returns 0, or 1 if `threads` is below "
        "1%s. */\n",
        model->capitals,
        model->uses & USES_LAPACK ? "\n * or if liblapack.so.3, which is loaded when "
                                    "needed, is missing or runs out of memory"
                                  : "");
    print_prototype(out, model);
    buf_text(out, ";\n");
}

static void print_opening(Buf *out, const Model *model, const char *what)
{
    buf_printf(out, "/* The model %s, as hlo-opt wrote it. %s */\n", model->name, what);
}

static void print_array_list(Buf *out, const Model *model, bool inputs)
{
    buf_text(out, inputs ? "    const void *inputs[] = {" : "    void *const outputs[] = {");
    FOR_EACH(a, model->arguments)
        if (!a->parameter == !inputs)
            buf_printf(out, "%s,%s", a->name, a->number % 8 == 7 ? "\n        " : " ");
    buf_text(out, "NULL};\n");
}

static void print_copies_aside(Buf *out, const Model *model)
{
    int64_t offset = rt_round_up(model->exe->workspace_bytes, ALIGNMENT);
    for (int64_t i = 0; i < model->exe->donors.count; i++) {
        OutputDonor donor = model->exe->donors.at[i];
        if (aside_bytes(donor))
            buf_printf(out,
                       "    if (inputs[%" PRId64 "] == outputs[%" PRId64 "])\n"
                       "        inputs[%" PRId64 "] = memcpy(memory + %" PRId64 ", outputs[%" PRId64
                       "], %" PRId64 ");\n",
                       donor.input, i, donor.input, offset, i, donor.bytes);
        offset += aside_bytes(donor);
    }
}

static void print_entry(Buf *out, Model *model)
{
    buf_char(out, '\n');
    print_prototype(out, model);
    buf_text(out, "\n{\n");
    print_array_list(out, model, true);
    print_array_list(out, model, false);
    buf_printf(out,
               "    if (threads < 1)\n        return 1;\n"
               "    char *memory = (char *)workspace + -(uintptr_t)workspace %% %d;\n",
               ALIGNMENT);
    print_copies_aside(out, model);
    buf_printf(out, "    Runtime *rt = pool_start(memory + %" PRId64 ", threads, %" PRId64 ");\n",
               model->model_bytes, model->thread_scratch_bytes);
    buf_text(out, "    runtime_install(rt);\n"
                  "    int done = run_entry(rt, inputs, outputs, memory);\n"
                  "    pool_stop(rt);\n"
                  "    return !done;\n}\n");
}

bool standalone_print_source(Buf *out, const Module *m, StandaloneOptions options, Diags *diags)
{
    Model model = {0};
    bool ok = model_make(&model, m, options, diags);
    if (ok) {
        print_opening(out, &model,
                      "Build it with gcc or clang, -O2 and if you can\n * -march=native; link with "
                      "-lm -lpthread. Its own loops come first, then the runtime that they call.");
        buf_text(out, "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n#include "
                      "<stddef.h>\n#include <stdint.h>\n\n");
        print_declarations(out, &model);
        buf_text(out, "\n/* What follows began as headers, of which no model uses everything. */\n"
                      "#pragma GCC diagnostic ignored \"-Wunused-function\"\n\n");
        buf_str(out, model.source);
        runtime_text_implementation(out, model.uses);
        print_entry(out, &model);
    }
    model_free(&model);
    return ok;
}

bool standalone_print_header(Buf *out, const Module *m, StandaloneOptions options, Diags *diags)
{
    Model model = {0};
    bool ok = model_make(&model, m, options, diags);
    if (ok) {
        print_opening(out, &model, "--stage=c writes the function itself.");
        buf_text(out, "#pragma once\n\n#include <stddef.h>\n#include <stdint.h>\n\n"
                      "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
        print_declarations(out, &model);
        buf_text(out, "\n#ifdef __cplusplus\n}\n#endif\n");
    }
    model_free(&model);
    return ok;
}
