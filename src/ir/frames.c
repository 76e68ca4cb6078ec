#include "ir/frames.h"

typedef struct {
    Arena *arena;
    const StackFrames *old;
    StackFrames new;
    int64_t *ids;
    bool *seen;
    Map file_names, function_names, locations, frames; /* From a row's bytes to its new id. */
    IntVec path;
} Collector;

/* The id of an equal row, or else `count + 1`, which the caller then adds. */
static int64_t row_id(Map *map, const void *row, int64_t size, int64_t count)
{
    void **slot = map_str_slot(map, (Str){arena_copy(map->arena, row, size, 1), size});
    if (!*slot)
        *slot = COPY_ARRAY(map->arena, &(int64_t){count + 1}, 1);
    return *(int64_t *)*slot;
}

#define INTERN(c, table, row, bytes, size, id)                                                     \
    do {                                                                                           \
        id = row_id(&(c)->table, bytes, size, (c)->new.table.count);                               \
        if (id > (c)->new.table.count)                                                             \
            VEC_PUSH((c)->arena, &(c)->new.table, row);                                            \
    } while (0)

static bool in_range(int64_t id, int64_t count)
{
    return id >= 1 && id <= count;
}

/* Returns the new id, or 0 if the location is broken. */
static int64_t add_frame(Collector *c, StackFrame frame)
{
    if (!in_range(frame.location, c->old->locations.count))
        return 0;
    FileLocation at = c->old->locations.at[frame.location - 1];
    if (!in_range(at.file_name, c->old->file_names.count) ||
        !in_range(at.function_name, c->old->function_names.count))
        return 0;
    Str file = c->old->file_names.at[at.file_name - 1];
    Str function = c->old->function_names.at[at.function_name - 1];
    int64_t id;
    INTERN(c, file_names, file, file.at, file.count, at.file_name);
    INTERN(c, function_names, function, function.at, function.count, at.function_name);
    INTERN(c, locations, at, &at, sizeof at, frame.location);
    INTERN(c, frames, frame, &frame, sizeof frame, id);
    return id;
}

/* Outer frames come first. */
static void add_stack(Collector *c, int64_t id)
{
    for (; in_range(id, c->old->frames.count) && !c->seen[id - 1];
         id = c->old->frames.at[id - 1].parent) {
        c->seen[id - 1] = true;
        VEC_PUSH(c->arena, &c->path, id);
    }
    int64_t parent = in_range(id, c->old->frames.count) ? c->ids[id - 1] : 0;
    while (c->path.count) {
        id = VEC_POP(&c->path);
        parent = c->ids[id - 1] =
            add_frame(c, (StackFrame){c->old->frames.at[id - 1].location, parent});
    }
}

LiveFrames live_frames(Arena *arena, const Module *m, const bool *hidden)
{
    int64_t count = m->stack_frames.frames.count;
    if (count == 0)
        return (LiveFrames){0};
    Collector collector = {arena, &m->stack_frames, .ids = NEW_ARRAY(arena, int64_t, count),
                           .seen = NEW_ARRAY(arena, bool, count)};
    collector.file_names = collector.function_names = collector.locations = collector.frames =
        (Map){.arena = arena};
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            if (!hidden[c->id] && attr_present(in, ATTR_METADATA))
                add_stack(&collector, attr(in, ATTR_METADATA).metadata->stack_frame_id);
    return (LiveFrames){collector.new, {collector.ids, count}};
}
