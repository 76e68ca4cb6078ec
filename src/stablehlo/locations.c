/* Locations as metadata. JAX writes "op_name"(callsite("function"("file":line:column) at ...)),
 * perhaps within "op_type:"(...). */
#include "stablehlo/translator.h"

#include "ir/names.h"
#include "text/cursor.h"

enum { MAX_STEPS = 2 * MAX_NESTING /* For one location; aliases can make it endless. */ };

typedef struct {
    Translator *t;
    int steps;
    Buf names;
    Metadata metadata;
} Walk;

static const Term *inner(const Term *location)
{
    return location->items.count ? location->items.at[0].value : NULL;
}

static bool is_frame(const Term *location)
{
    return location->kind == TERM_NAMED && inner(location) &&
           inner(location)->kind == TERM_POSITION;
}

/* The id of a row in one of the tables of stack frames, which is `next` if it is a new one. */
static int64_t row_id(Translator *t, char table, const void *row, int64_t size, int64_t next)
{
    Buf key = {0};
    buf_char(&key, table);
    buf_bytes(&key, row, size);
    const int64_t *id = map_str_get(&t->frame_parts, buf_view(&key));
    if (!id)
        id = *map_str_slot(&t->frame_parts, (Str){str_copy(t->arena, buf_view(&key)), key.count}) =
            COPY_ARRAY(t->arena, &next, 1);
    buf_free(&key);
    return *id;
}

#define ROW_ID(t, table, bytes, size, row)                                                         \
    ({                                                                                             \
        __auto_type rows_ = &(t)->module->stack_frames.table;                                      \
        int64_t id_ =                                                                              \
            row_id(t, (char)offsetof(StackFrames, table), bytes, size, rows_->count + 1);          \
        if (id_ > rows_->count)                                                                    \
            VEC_PUSH(&(t)->module->arena, rows_, row);                                             \
        id_;                                                                                       \
    })

static int64_t add_frame(Translator *t, const Term *named, int64_t parent)
{
    const Term *at = inner(named);
    FileLocation location = {
        ROW_ID(t, file_names, at->text.at, at->text.count, lasting(t, at->text)),
        ROW_ID(t, function_names, named->text.at, named->text.count, lasting(t, named->text)),
        at->position.line,
        at->position.end_line,
        at->position.column,
        at->position.end_column};
    StackFrame frame = {ROW_ID(t, locations, &location, sizeof location, location), parent};
    return ROW_ID(t, frames, &frame, sizeof frame, frame);
}

/* The innermost frame of a stack that `parent` calls. Whole stacks are remembered. */
static int64_t add_frames(Walk *w, const Term *location, int64_t parent)
{
    const int64_t *known = parent ? NULL : map_get(&w->t->frames, location);
    if (known || ++w->steps > MAX_STEPS)
        return known ? *known : parent;
    int64_t id = parent;
    if (location->kind == TERM_CALL)
        id = add_frames(w, inner(location), add_frames(w, location->items.at[1].value, parent));
    else if (is_frame(location))
        id = add_frame(w->t, location, parent);
    if (!parent)
        map_put(&w->t->frames, location, COPY_ARRAY(w->t->arena, &id, 1));
    return id;
}

static void add_name(Walk *w, Str name)
{
    const char *at = memchr(name.at, '@', name.count);
    name.count = at ? at - name.at : name.count;
    if (w->names.count < 4096)
        buf_printf(&w->names, "%s%.*s", w->names.count ? ";" : "", (int)min64(name.count, 4096),
                   name.at);
}

static void walk(Walk *w, const Term *location, bool is_named)
{
    Metadata *m = &w->metadata;
    if (!location || ++w->steps > MAX_STEPS)
        return;
    if (location->kind == TERM_FUSED) {
        for (int64_t i = 0; i < location->items.count && w->steps <= MAX_STEPS; i++)
            walk(w, location->items.at[i].value, is_named);
    } else if (location->kind == TERM_POSITION && !m->source_line) {
        m->source_file = lasting(w->t, location->text);
        m->source_line = location->position.line;
        m->source_end_line = location->position.end_line;
        m->source_column = location->position.column;
        m->source_end_column = location->position.end_column;
    } else if (location->kind == TERM_CALL || (is_named && is_frame(location))) {
        m->stack_frame_id =
            m->stack_frame_id ? m->stack_frame_id : (int32_t)add_frames(w, location, 0);
        if (!m->stack_frame_id)
            walk(w, inner(location), is_named);
    } else if (location->kind == TERM_NAMED) {
        bool is_type = str_ends_with(location->text, ":");
        if (is_type && !m->op_type.count)
            m->op_type = lasting(w->t, (Str){location->text.at, location->text.count - 1});
        else if (!is_type && !is_named)
            add_name(w, location->text);
        walk(w, inner(location), is_named || !is_type);
    }
}

const char *word_from_text(Translator *t, Str text)
{
    char *name = str_copy(&t->module->arena, text);
    for (int64_t i = 0; i < text.count; i++)
        name[i] = is_name_char(name[i]) ? name[i] : '_';
    return is_letter(*name) ? name : arena_printf(&t->module->arena, "_%s", name);
}

const char *name_from_text(Translator *t, Str text)
{
    return name_for_xla(&t->module->arena, word_from_text(t, text));
}

/* An instruction is named after the last part of its op_name. */
static const char *name_of(Translator *t, Str op_name)
{
    const char *slash = memrchr(op_name.at, '/', op_name.count);
    Str last = slash ? (Str){slash + 1, op_name.at + op_name.count - slash - 1} : op_name;
    return last.count ? name_from_text(t, (Str){last.at, min64(last.count, 80)}) : NULL;
}

SourceOrigin location_origin(Translator *t, const Term *location)
{
    if (!location || location->kind <= TERM_NOWHERE)
        return (SourceOrigin){0};
    SourceOrigin *origin = map_get(&t->origins, location);
    if (origin)
        return *origin;
    Walk w = {.t = t};
    if (t->folding > 0)
        walk(&w, location, false);
    t->folding -= w.steps + w.names.count;
    w.metadata.op_name.count = w.names.count;
    w.metadata.op_name.at = buf_finish(&w.names, &t->module->arena);
    map_put(&t->origins, location, origin = NEW(t->arena, SourceOrigin));
    if (w.metadata.op_name.count || w.metadata.stack_frame_id || w.metadata.source_line)
        *origin = (SourceOrigin){COPY_ARRAY(&t->module->arena, &w.metadata, 1),
                                 name_of(t, w.metadata.op_name)};
    return *origin;
}
