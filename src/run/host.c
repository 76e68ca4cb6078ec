#include "run/host.h"

#include "base/file.h"
#include "run/io.h"
#include "run/npy.h"
#include "text/printer.h"
#include "text/reader.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const char *stem;  /* Of its files' names: "infeed", "recv3_". */
    const char *title; /* "infeed", "recv on channel 3". */
    VEC(const char *) texts;
    int64_t position;
} Stream;

/* What follows the channel's number and '=', or NULL if that is not how the text starts. */
static const char *split_channel(const char *text, int64_t *channel)
{
    char *end;
    *channel = strtoll(text, &end, 10);
    return end != text && *end == '=' ? end + 1 : NULL;
}

bool host_options_check(HostOptions options, Diags *diags)
{
    int64_t channel;
    FOR_EACH(text, options.receives)
        if (!split_channel(*text, &channel))
            return diag_error(diags, NOWHERE,
                              "--host-recv takes a channel and its data, such as 1=x.npy, not '%s'",
                              *text);
    return true;
}

static Stream *stream_new(Host *host, const Instr *in, const char *stem)
{
    Arena *arena = &host->arena;
    Stream *s = NEW(arena, Stream);
    int64_t channel = attr_int(in, ATTR_CHANNEL_ID), given;
    s->stem = stem;
    s->title = channel < 0
                   ? op_name(in->op)
                   : arena_printf(arena, "%s on channel %lld", op_name(in->op), (long long)channel);
    Texts texts = in->op == OP_INFEED ? host->options.infeed : host->options.receives;
    FOR_EACH(text, texts) {
        const char *data = in->op == OP_INFEED ? *text : split_channel(*text, &given);
        if (in->op == OP_INFEED || given == channel)
            VEC_PUSH(arena, &s->texts, data);
    }
    return s;
}

static Stream *stream_of(Host *host, const Instr *in)
{
    host->streams.arena = &host->arena;
    Stream *s = map_get(&host->streams, in);
    if (s)
        return s;
    long long channel = attr_int(in, ATTR_CHANNEL_ID);
    const char *stem = channel < 0
                           ? op_name(in->op)
                           : arena_printf(&host->arena, "%s%lld_", op_name(in->op), channel);
    Map *by_stem = &host->streams_by_stem;
    by_stem->arena = &host->arena;
    void **slot = map_str_slot(by_stem, str_of(stem));
    if (!*slot)
        *slot = stream_new(host, in, stem);
    map_put(&host->streams, in, *slot);
    return *slot;
}

static const char *next_path(Arena *arena, const Host *host, const char *folder, const Stream *s)
{
    return arena_printf(arena, "%s%s/%s%lld.npy", folder, host->subfolder, s->stem,
                        (long long)s->position);
}

/* The next file or literal, or NULL after adding an error. */
static const char *next_text(Arena *arena, Host *host, const Instr *in, const Stream *s,
                             const Shape *shape)
{
    const char *folder = s->texts.count ? NULL : host->options.input_dir;
    const char *path = folder ? next_path(arena, host, folder, s) : NULL;
    if (s->position < s->texts.count)
        return s->texts.at[s->position];
    if (path && access(path, F_OK) == 0)
        return path;
    const char *flag = in->op == OP_INFEED ? "--infeed" : "--host-recv";
    diag_error(host->diags, instr_place(in),
               "the %s ran dry after %lld array%s: it wants %s next, %s %s", s->title,
               (long long)s->position, s->position == 1 ? "" : "s", shape_text(arena, shape),
               path ? "from" : "by", path ? path : flag);
    return NULL;
}

static Tensor *read_text(Arena *arena, Host *host, const Stream *s, const char *given,
                         const Shape *shape)
{
    const char *text = input_literal_text(arena, given, shape);
    if (!text)
        return npy_read(given, shape->type, host->diags);
    if (!host->literals)
        host->literals = module_new("host");
    const Literal *l = literal_parse(host->literals, s->title, str_of(text), host->diags);
    if (l && (!shape_is_array(l->shape) || !literal_is_known(l))) {
        diag_error(host->diags, NOWHERE,
                   "the %s takes one array at a time, with all its elements, not '%s'", s->title,
                   text);
        return NULL;
    }
    return l ? tensor_borrow_literal(l) : NULL;
}

static bool read_array(Arena *arena, Host *host, const Instr *in, Stream *s, const Shape *shape,
                       void *out)
{
    const char *text = next_text(arena, host, in, s, shape);
    Tensor *t = text ? read_text(arena, host, s, text, shape) : NULL;
    if (!t)
        return false;
    bool ok =
        tensor_fits(t, shape) ||
        diag_error(host->diags, instr_place(in), "the %s wants %s as array %lld, but %s is %s",
                   s->title, shape_text(arena, shape), (long long)s->position, text,
                   tensor_shape_text(arena, t));
    if (ok && t->count)
        memcpy(out, t->data, tensor_bytes(t));
    tensor_release(t);
    return ok;
}

static bool write_array(Arena *arena, Host *host, Stream *s, const Shape *shape, const void *data)
{
    const char *folder = host->options.output_dir;
    if (host->options.discard)
        return true;
    if (!folder) {
        buf_printf(host->printed, "%s: ", s->title);
        literal_print(host->printed,
                      &(Literal){.shape = shape->plain, .data = data ? (void *)data : ""});
        buf_char(host->printed, '\n');
        return true;
    }
    Tensor array = {shape->type, shape->dims, shape->element_count, {(char *)data}, 1, true};
    const char *inner = arena_printf(arena, "%s%s", folder, host->subfolder);
    return (s->position || file_make_folder(inner, 0777, host->diags)) &&
           npy_write(next_path(arena, host, folder, s), &array, host->diags);
}

bool host_transfer(void *context, const Exchange *x, const void *const *inputs,
                   void *const *outputs)
{
    Host *host = context;
    const Instr *in = x->instr;
    Arena arena = {0};
    Stream *s = stream_of(host, in);
    bool reads = x->kind == EXCHANGE_HOST_READ, ok = true;
    ShapeList shapes = shape_arrays(&arena, reads ? in->shape : in->operands[0]->shape);
    for (int i = 0; ok && i < x->part_count; i++, s->position++)
        ok = reads ? read_array(&arena, host, in, s, shapes.at[i], outputs[i])
                   : write_array(&arena, host, s, shapes.at[i], inputs[i]);
    arena_free(&arena);
    return ok;
}

void host_rewind(Host *host)
{
    module_free(host->literals);
    arena_free(&host->arena);
    host->literals = NULL;
    host->streams = host->streams_by_stem = (Map){0};
}
