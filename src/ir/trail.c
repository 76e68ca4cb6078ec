#include "ir/trail.h"

/* These keep the work for one instruction bounded, however deep its calls. */
enum { MOST_CALLERS = 32, LONGEST_OP_NAME = 1024 };

typedef VEC(Crumb) CrumbVec;

bool crumb_equal(Crumb a, Crumb b)
{
    return a.line == b.line && str_equal(a.name, b.name) && str_equal(a.file, b.file);
}

uint64_t crumb_hash(uint64_t seed, Crumb crumb)
{
    uint64_t hash = hash_bytes(hash_word(seed, crumb.line), crumb.name.at, crumb.name.count);
    return hash_bytes(hash, crumb.file.at, crumb.file.count);
}

static const Metadata *metadata_of(const Instr *in)
{
    static const Metadata none;
    return attr_present(in, ATTR_METADATA) ? attr(in, ATTR_METADATA).metadata : &none;
}

/* Ids count from 1, and the reader does not check them. */
#define ROW(table, id) ((id) >= 1 && (id) <= (table).count ? &(table).at[(id)-1] : NULL)

/* A frame and those around it, innermost first. Returns their number. */
static int list_frames(const StackFrames *tables, int64_t id, const StackFrame **frames)
{
    int count = 0;
    while (count < LONGEST_TRAIL && id >= 1 && id <= tables->frames.count) {
        frames[count++] = &tables->frames.at[id - 1];
        id = frames[count - 1]->parent == id ? 0 : frames[count - 1]->parent;
    }
    return count;
}

static CrumbVec own_stack(Arena *arena, const Instr *in)
{
    const Metadata *metadata = metadata_of(in);
    const StackFrames *tables = &in->parent->module->stack_frames;
    const StackFrame *frames[LONGEST_TRAIL];
    CrumbVec stack = {0};
    for (int i = list_frames(tables, metadata->stack_frame_id, frames); i-- > 0;) {
        const FileLocation *at = ROW(tables->locations, frames[i]->location);
        const Str *file = at ? ROW(tables->file_names, at->file_name) : NULL;
        const Str *function = at ? ROW(tables->function_names, at->function_name) : NULL;
        if (file && file->count && at->line)
            VEC_PUSH(arena, &stack, {function ? *function : STR(""), *file, at->line});
    }
    if (!stack.count && metadata->source_file.count && metadata->source_line)
        VEC_PUSH(arena, &stack, {STR(""), metadata->source_file, metadata->source_line});
    return stack;
}

/* Slashes part an op_name, but not within brackets. The last part is the operation's own, and a
 * scope only for what it calls. XLA joins the names of merged instructions with semicolons. */
static CrumbVec own_scopes(Arena *arena, const Instr *in)
{
    Str name = in->op == OP_PARAMETER ? STR("") : metadata_of(in)->op_name;
    CrumbVec scopes = {0};
    int64_t begin = 0, end = 0;
    for (int64_t depth = 0; end < name.count && (depth || name.at[end] != ';'); end++) {
        char c = name.at[end];
        depth = max64(depth + (c == '(' || c == '[') - (c == ')' || c == ']'), 0);
        if (c == '/' && !depth && end > begin && scopes.count < LONGEST_TRAIL - 1)
            VEC_PUSH(arena, &scopes, {.name = {name.at + begin, end - begin}});
        begin = c == '/' && !depth ? end + 1 : begin;
    }
    if (end > begin && (op_has(in->op, TRAIT_CONTROL_FLOW) || name.at[end - 1] == ')'))
        VEC_PUSH(arena, &scopes, {.name = {name.at + begin, end - begin}});
    return scopes;
}

static const Instr *first_user(const Instr *in)
{
    const Instr *first = NULL;
    FOR_EACH_USE(use, in)
        first = first && first->id < use->user->id ? first : use->user;
    return first;
}

/* A fusion and what it holds stand in for each other. JAX's broadcast constants have no metadata,
 * and take their first user's. */
static Trail own_trail(Arena *arena, const Instr *in, TrailKind kind)
{
    CrumbVec (*read)(Arena *, const Instr *) = kind == TRAIL_STACK ? own_stack : own_scopes;
    CrumbVec own = read(arena, in);
    if (in->op == OP_BROADCAST && in->use_count && !attr_present(in, ATTR_METADATA))
        own = read(arena, first_user(in));
    if (!own.count && computation_is_fused(in->parent) && in->op != OP_PARAMETER)
        own = read(arena, in->parent->caller);
    else if (!own.count && in->op == OP_FUSION && attr_present(in, ATTR_CALLS))
        own = read(arena, attr_computation(in, ATTR_CALLS)->root);
    return (Trail){own.at, own.count};
}

/* How much of `outer` comes before `own`, which may be whole already, or repeat outer's end, as in
 * the body of a loop. */
static int64_t join_point(Trail outer, Trail own)
{
    for (int64_t start = 0; start < outer.count; start++) {
        int64_t same = 0, left = outer.count - start;
        while (same < min64(left, own.count) && crumb_equal(outer.at[start + same], own.at[same]))
            same++;
        if (same == left || (same && !start))
            return start;
    }
    return outer.count;
}

Trail trail_extend(Arena *arena, Trail callers, const Instr *in, TrailKind kind)
{
    Trail own = own_trail(arena, in, kind);
    int64_t kept = min64(join_point(callers, own), LONGEST_TRAIL - own.count);
    if (!own.count || !kept)
        return own.count ? own : callers;
    Crumb *joined = NEW_ARRAY(arena, Crumb, kept + own.count);
    memcpy(joined, callers.at, kept * sizeof *joined);
    memcpy(joined + kept, own.at, own.count * sizeof *joined);
    return (Trail){joined, kept + own.count};
}

Trail trail_through(Arena *arena, Instrs calls, TrailKind kind)
{
    Trail trail = {0};
    for (int64_t i = calls.count; i-- > 0;)
        if (i == 0 || calls.at[i]->op != OP_FUSION)
            trail = trail_extend(arena, trail, calls.at[i], kind);
    return trail;
}

Trail instr_trail(Arena *arena, const Instr *in, TrailKind kind)
{
    Instr *calls[MOST_CALLERS];
    int count = 0;
    for (; in && count < MOST_CALLERS; in = in->parent->caller)
        calls[count++] = (Instr *)in;
    return trail_through(arena, (Instrs){calls, count}, kind);
}

static bool is_installed(Str file)
{
    static const char *const signs[] = {"site-packages", "dist-packages", "/lib/python3",
                                        "<frozen "};
    for (int i = 0; i < COUNT_OF(signs); i++)
        if (memmem(file.at, file.count, signs[i], strlen(signs[i])))
            return true;
    return false;
}

Trail trail_user_frames(Arena *arena, Trail stack)
{
    CrumbVec own = {0};
    FOR_EACH(frame, stack)
        if (!is_installed(frame->file))
            VEC_PUSH(arena, &own, *frame);
    return own.count ? (Trail){own.at, own.count} : stack;
}

UserLine instr_user_line(const Instr *in)
{
    Arena arena = {0};
    Trail stack = trail_user_frames(&arena, instr_trail(&arena, in, TRAIL_STACK));
    Crumb frame = stack.count ? VEC_LAST(&stack) : (Crumb){0};
    arena_free(&arena);
    return (UserLine){frame.file, frame.line};
}

Str parameter_user_name(const Instr *in)
{
    bool is_input = in->op == OP_PARAMETER && in->parent == in->parent->module->entry;
    return is_input ? metadata_of(in)->op_name : STR("");
}

static bool is_relative(Arena *arena, const Instr *copy, const Instr *call, TrailKind kind)
{
    Trail outer = own_trail(arena, call, kind);
    return join_point(outer, own_trail(arena, copy, kind)) > 0;
}

/* The frames of `inner` again, within the frame `outer`. The printer merges equal ones. */
static int32_t graft_frames(Module *m, int32_t outer, int32_t inner)
{
    const StackFrame *frames[LONGEST_TRAIL];
    for (int i = list_frames(&m->stack_frames, inner, frames); i-- > 0;) {
        VEC_PUSH(&m->arena, &m->stack_frames.frames, {frames[i]->location, outer});
        outer = (int32_t)m->stack_frames.frames.count;
    }
    return outer;
}

void instr_join_metadata(Instr *copy, const Instr *call)
{
    if (!attr_present(call, ATTR_METADATA) || !attr_present(copy, ATTR_METADATA)) {
        if (attr_present(call, ATTR_METADATA) && copy->op != OP_CONSTANT)
            attr_set(copy, ATTR_METADATA, attr(call, ATTR_METADATA));
        return;
    }
    Arena scratch = {0};
    Module *m = copy->parent->module;
    const Metadata *outer = metadata_of(call);
    Metadata *own = COPY_ARRAY(&m->arena, metadata_of(copy), 1);
    if (is_relative(&scratch, copy, call, TRAIL_SCOPES) &&
        outer->op_name.count + own->op_name.count < LONGEST_OP_NAME) {
        Buf name = {0};
        buf_str(&name, outer->op_name);
        buf_text(&name, own->op_name.count ? "/" : "");
        buf_str(&name, own->op_name);
        own->op_name.count = name.count;
        own->op_name.at = buf_finish(&name, &m->arena);
    }
    if (!own->source_line && is_relative(&scratch, copy, call, TRAIL_STACK)) {
        if (outer->stack_frame_id)
            own->stack_frame_id = graft_frames(m, outer->stack_frame_id, own->stack_frame_id);
        own->source_file = outer->source_file;
        own->source_line = outer->source_line;
    }
    attr_set(copy, ATTR_METADATA, (AttrValue){.metadata = own});
    arena_free(&scratch);
}
