#include "inspect/dump.h"

#include "base/escape.h"
#include "inspect/describe.h"
#include "inspect/dump_files.h"
#include "inspect/stat.h"

#include <stdlib.h>

enum { OPCODES_NAMED = 4 };

typedef struct {
    Buf *out;
    DumpOptions options;
    Opcode followed_op; /* OP_COUNT if an op_name is followed. */
    Diags *diags;
    const char *heading; /* Of the module, until it is printed. */
    int64_t files, changing;
    bool followed_any;
} Lister;

typedef struct {
    const DumpFile *file;
    Module *module;
} Snapshot;

static void print_heading(Lister *l)
{
    if (l->heading) {
        escape_line(l->out, str_of(l->heading));
        buf_char(l->out, '\n');
    }
    l->heading = NULL;
}

static void begin_pass(Lister *l, const DumpFile *file)
{
    print_heading(l);
    l->changing++;
    buf_text(l->out, l->options.colour ? "  \033[1m" : "  ");
    escape_line(l->out, str_of(file->step));
    buf_text(l->out, l->options.colour ? "\033[0m: " : ": ");
}

/* The opcodes whose counts moved most. */
static void print_opcode_changes(Buf *out, const Snapshot s[SIDES])
{
    long long moved[OP_COUNT] = {0};
    for (int side = BEFORE; side < SIDES; side++)
        FOR_EACH_COMPUTATION(c, s[side].module)
            FOR_EACH_INSTR(in, c)
                moved[in->op] += side == AFTER ? 1 : -1;
    for (int named = 0; named <= OPCODES_NAMED; named++) {
        Opcode most = 0;
        for (Opcode op = 0; op < OP_COUNT; op++)
            most = llabs(moved[op]) > llabs(moved[most]) ? op : most;
        if (!moved[most])
            return;
        if (named == OPCODES_NAMED)
            buf_text(out, ", ...");
        else
            buf_printf(out, "%s %+lld %s", named ? "," : ";", moved[most], op_name(most));
        moved[most] = 0;
    }
}

static void list_pass(Lister *l, Arena *arena, const Snapshot s[SIDES])
{
    Diff diff = modules_diff(arena, s[BEFORE].module, s[AFTER].module, l->options.blind);
    if (!diff.changes.count)
        return;
    long long edited = 0, old = module_instr_count(s[BEFORE].module),
              new = module_instr_count(s[AFTER].module);
    FOR_EACH(change, diff.changes)
        edited += change->kind == CHANGE_EDITED;
    begin_pass(l, s[AFTER].file);
    buf_printf(l->out, "%lld -> %lld instructions, %lld changed", old, new, edited);
    print_opcode_changes(l->out, s);
    buf_char(l->out, '\n');
    if (l->options.details)
        diff_print(l->out, &diff, (const char *[]){s[BEFORE].file->path, s[AFTER].file->path},
                   INT64_MAX, l->options.colour);
}

static bool is_followed(const Lister *l, const Instr *in)
{
    if (l->followed_op != OP_COUNT)
        return in->op == l->followed_op || opcode_without_start(in->op) == l->followed_op;
    const Metadata *m = attr(in, ATTR_METADATA).metadata;
    Str wanted = str_of(l->options.follow);
    return m && m->op_name.count &&
           memmem(m->op_name.at, m->op_name.count, wanted.at, wanted.count);
}

/* Instructions are followed into and out of fusions, where matching does not go. They are known by
 * their label and by whether they are fused, and first by their name too. */
static void cancel_equals(Arena *arena, InstrVec lists[SIDES], Fingerprints *prints[SIDES],
                          bool by_name)
{
    Map counts = {.arena = arena};
    for (int keeping = false; keeping <= true; keeping++) {
        for (int side = BEFORE; side < SIDES; side++) {
            int64_t kept = 0;
            FOR_EACH(in, lists[side]) {
                const char *key = arena_printf(
                    arena, "%llx %d %s", (unsigned long long)fingerprint(prints[side], *in)->label,
                    computation_is_fused((*in)->parent), by_name ? (*in)->name : "");
                void **slot = map_str_slot(&counts, str_of(key));
                int64_t *count = *slot = *slot ? *slot : NEW_ARRAY(arena, int64_t, SIDES);
                count[side] += !keeping;
                if (!keeping || count[!side]-- <= 0)
                    lists[side].at[kept++] = *in;
            }
            lists[side].count = kept;
        }
    }
}

static void print_followed(Lister *l, char sign, const Instr *in)
{
    Buf line = {0};
    buf_printf(&line, "    %c ", sign);
    describe_instr(&line, in);
    if (computation_is_fused(in->parent))
        buf_printf(&line, " in %s", in->parent->caller->name);
    describe_origin(&line, in);
    escape_line(l->out, buf_view(&line));
    buf_char(l->out, '\n');
    buf_free(&line);
}

static void follow_pass(Lister *l, Arena *arena, const Snapshot s[SIDES])
{
    InstrVec lists[SIDES] = {0};
    Fingerprints *prints[SIDES];
    for (int side = BEFORE; side < SIDES; side++) {
        prints[side] = module_fingerprints(arena, s[side].module, l->options.blind);
        FOR_EACH_COMPUTATION(c, s[side].module)
            FOR_EACH_INSTR(in, c)
                if (is_followed(l, in))
                    VEC_PUSH(arena, &lists[side], in);
    }
    long long old = lists[BEFORE].count, new = lists[AFTER].count;
    l->followed_any |= old || new;
    cancel_equals(arena, lists, prints, true);
    cancel_equals(arena, lists, prints, false);
    if (!lists[BEFORE].count && !lists[AFTER].count)
        return;
    begin_pass(l, s[AFTER].file);
    buf_printf(l->out, "%lld -> %lld\n", old, new);
    for (int side = BEFORE; side < SIDES; side++)
        FOR_EACH(in, lists[side])
            print_followed(l, side == BEFORE ? '-' : '+', *in);
}

/* `s[BEFORE]` is the last file that could be read. */
static bool list_file(Lister *l, const DumpFile *file, Snapshot s[SIDES])
{
    if (s[BEFORE].module && strcmp(s[BEFORE].file->module, file->module) != 0) {
        module_free(s[BEFORE].module);
        s[BEFORE].module = NULL;
    }
    Diags found = {0};
    s[AFTER] = (Snapshot){file, module_load(file->path, l->options.load, &found)};
    if (!s[AFTER].module)
        diags_merge(l->diags, &found);
    diags_free(&found);
    if (!s[AFTER].module)
        return false;
    l->files++;
    Arena arena = {0};
    if (!s[BEFORE].module)
        l->heading = file->module;
    else
        (l->options.follow ? follow_pass : list_pass)(l, &arena, s);
    arena_free(&arena);
    module_free(s[BEFORE].module);
    s[BEFORE] = s[AFTER];
    return true;
}

bool dump_folder_print(Buf *out, const char *folder, DumpOptions options, bool *changed,
                       Diags *diags)
{
    Arena arena = {0};
    DumpFiles files = {0};
    Lister l = {out, options, options.follow ? op_named(str_of(options.follow)) : OP_COUNT,
                .diags = diags};
    bool ok = dump_files_find(&arena, folder, options.module, &files, diags);
    Snapshot s[SIDES] = {0};
    FOR_EACH(file, files)
        ok &= list_file(&l, file, s);
    module_free(s[BEFORE].module);
    if (l.files)
        buf_printf(out, "%lld of %lld dumps differ from the one before\n", (long long)l.changing,
                   (long long)l.files);
    if (l.files && options.follow && !l.followed_any)
        diag_warning(diags, NOWHERE, "no instruction has the opcode or op_name '%s'",
                     options.follow);
    *changed = l.changing > 0;
    arena_free(&arena);
    return ok;
}
