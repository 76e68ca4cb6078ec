/* Computations with equal fingerprints are the same. The others are paired through the
 * instructions that call them, from the entry down, and compared instruction by instruction. */
#include "inspect/diff.h"

#include "base/escape.h"
#include "inspect/describe.h"
#include "inspect/edits.h"

/* How many computations of each side have one fingerprint. */
typedef struct {
    int all[SIDES], uncalled[SIDES];
} Census;

typedef struct {
    const Computation *c[SIDES];
} ComputationPair;

typedef struct {
    Arena *arena;
    Diff diff;
    Fingerprints *prints[SIDES];
    Map census;
    const Computation **partners[SIDES]; /* By Computation.id. */
    VEC(ComputationPair) pairs;
} Differ;

static uint64_t *hash_of(const Differ *d, int side, const Computation *c)
{
    return &d->prints[side]->computations[c->id];
}

static Census *census_of(Differ *d, int side, const Computation *c)
{
    void **slot = map_str_slot(&d->census, (Str){(char *)hash_of(d, side, c), sizeof(uint64_t)});
    return *slot = *slot ? *slot : NEW(d->arena, Census);
}

/* Whether the other side has fewer computations like it. */
static bool is_surplus(Differ *d, int side, const Computation *c)
{
    const Census *census = census_of(d, side, c);
    return census->all[side] > census->all[!side];
}

static bool is_uncalled(const Computation *c)
{
    return !c->caller && c != c->module->entry;
}

static void add_change(Differ *d, ChangeKind kind, const Instr *in, Span span, Buf *text)
{
    VEC_PUSH(d->arena, &d->diff.changes, {kind, in, span, .text = buf_finish(text, d->arena)});
}

static void add_edits(Differ *d, const Instr *in, Span span, const char *name, Edits *edits)
{
    if (!edits->text.count)
        return;
    Buf text = {0};
    buf_printf(&text, "%s: ", name);
    buf_str(&text, buf_view(&edits->text));
    buf_free(&edits->text);
    add_change(d, CHANGE_EDITED, in, span, &text);
}

static void pair_computations(Differ *d, const Computation *old, const Computation *new)
{
    d->partners[BEFORE][old->id] = new;
    d->partners[AFTER][new->id] = old;
    VEC_PUSH(d->arena, &d->pairs, {{old, new}});
}

/* False if the caller turned to another computation; true if its callee is the same or was edited.
 * Whether equal computations are shared makes no difference. */
static bool follow_callees(Differ *d, const Computation *old, const Computation *new)
{
    uint64_t x = *hash_of(d, BEFORE, old), y = *hash_of(d, AFTER, new);
    const Computation *became = d->partners[BEFORE][old->id], *was = d->partners[AFTER][new->id];
    if (x == y || (became && *hash_of(d, AFTER, became) == y) ||
        (was && *hash_of(d, BEFORE, was) == x))
        return true;
    if (became || was || !is_surplus(d, BEFORE, old) || !is_surplus(d, AFTER, new))
        return false;
    pair_computations(d, old, new);
    return true;
}

static void compare_callees(Differ *d, Edits *edits, const Instr *old, const Instr *new)
{
    FOR_EACH(a, old->attrs) {
        const Attr *b = attrs_find(new->attrs, a->id);
        if (!b || d->prints[BEFORE]->blind->attrs[a->id])
            continue;
        Computations x = attr_callees(a), y = attr_callees(b);
        for (int64_t i = 0; x.count == y.count && i < x.count; i++)
            if (!follow_callees(d, x.at[i], y.at[i]))
                edits_add(edits, "%s %s -> %s, which differs", attr_table[a->id].name.at,
                          x.at[i]->name, y.at[i]->name);
    }
}

static void compare_instrs(Differ *d, const Matching *matching, const Instr *old, const Instr *new)
{
    Edits edits = {.prints = d->prints};
    edits_add_instr(&edits, matching, old, new);
    compare_callees(d, &edits, old, new);
    if (!edits.text.count)
        return;
    bool renamed = strcmp(old->name, new->name) != 0;
    add_edits(d, new, new->span,
              renamed ? arena_printf(d->arena, "%s (was %s)", new->name, old->name) : new->name,
              &edits);
    edits_add_attrs(&edits, old->attrs, new->attrs);
    VEC_LAST(&d->diff.changes).was = old;
    VEC_LAST(&d->diff.changes).attrs = buf_finish(&edits.text, d->arena);
}

static void add_lone_instr(Differ *d, ChangeKind kind, const Instr *in)
{
    Buf text = {0};
    describe_instr(&text, in);
    add_change(d, kind, in, in->span, &text);
}

static void compare_computations(Differ *d, ComputationPair pair)
{
    const Computation *old = pair.c[BEFORE], *new = pair.c[AFTER];
    if (*hash_of(d, BEFORE, old) == *hash_of(d, AFTER, new))
        return;
    Edits edits = {.prints = d->prints};
    if (!str_equal(old->thread, new->thread))
        edits_add(&edits, "execution_thread \"%.*s\" -> \"%.*s\"", STR_ARGS(old->thread),
                  STR_ARGS(new->thread));
    add_edits(d, NULL, new->span, new->name, &edits);

    Matching matching = computations_match(d->arena, pair.c, d->prints);
    FOR_EACH_INSTR(in, old)
        if (!matching.partners[BEFORE][in->id])
            add_lone_instr(d, CHANGE_REMOVED, in);
    FOR_EACH_INSTR(in, new) {
        if (matching.partners[AFTER][in->id])
            compare_instrs(d, &matching, matching.partners[AFTER][in->id], in);
        else
            add_lone_instr(d, CHANGE_ADDED, in);
    }
}

/* Computations that nothing calls cancel out if they are equal. One that is left on each side is
 * taken for an edit. */
static void pair_uncalled(Differ *d)
{
    VEC(const Computation *) left[SIDES] = {0};
    for (int side = BEFORE; side < SIDES; side++) {
        FOR_EACH_COMPUTATION(c, d->diff.modules[side]) {
            Census *census = census_of(d, side, c);
            if (is_uncalled(c) && census->uncalled[!side]-- <= 0 && is_surplus(d, side, c))
                VEC_PUSH(d->arena, &left[side], c);
        }
    }
    if (left[BEFORE].count == 1 && left[AFTER].count == 1) {
        pair_computations(d, left[BEFORE].at[0], left[AFTER].at[0]);
        return;
    }
    for (int side = BEFORE; side < SIDES; side++) {
        FOR_EACH(c, left[side]) {
            Buf text = {0};
            buf_printf(&text, "computation %s, which nothing calls", (*c)->name);
            add_change(d, side == BEFORE ? CHANGE_REMOVED : CHANGE_ADDED, NULL, (*c)->span, &text);
        }
    }
}

Diff modules_diff(Arena *arena, const Module *old, const Module *new, const Blindness *blind)
{
    Differ d = {arena, {.modules = {old, new}}, .census = {.arena = arena}};
    for (int side = BEFORE; side < SIDES; side++) {
        const Module *m = d.diff.modules[side];
        d.prints[side] = module_fingerprints(arena, m, blind);
        d.partners[side] = NEW_ARRAY(arena, const Computation *, m->id_limit);
        FOR_EACH_COMPUTATION(c, m) {
            census_of(&d, side, c)->all[side]++;
            census_of(&d, side, c)->uncalled[side] += is_uncalled(c);
        }
    }
    Edits edits = {.prints = d.prints};
    edits_add_attrs(&edits, old->attrs, new->attrs);
    add_edits(&d, NULL, new->span, "the module", &edits);
    pair_computations(&d, old->entry, new->entry);
    pair_uncalled(&d);
    for (int64_t i = 0; i < d.pairs.count; i++)
        compare_computations(&d, d.pairs.at[i]);
    return d.diff;
}

static void print_change(Buf *out, const Change *change, const char *path, int64_t line_number)
{
    static const char *const verbs[] = {"removed", "added", "changed"};
    Buf line = {0};
    buf_text(&line, path);
    if (line_number)
        buf_printf(&line, ":%lld", (long long)line_number);
    buf_printf(&line, ": %s %s", verbs[change->kind], change->text);
    if (change->instr)
        describe_origin(&line, change->instr);
    escape_line(out, buf_view(&line));
    buf_free(&line);
}

void diff_print(Buf *out, const Diff *diff, const char *const paths[SIDES], int64_t limit,
                bool colour)
{
    static const char *const paints[] = {"\033[31m", "\033[32m", "\033[33m"};
    Arena scratch = {0};
    LineStarts starts[SIDES] = {0};
    for (int side = BEFORE; side < SIDES && diff->changes.count; side++) {
        const Source *source = diff->modules[side]->source;
        if (source && source->text)
            starts[side] = source_line_starts(&scratch, source);
    }
    for (int64_t i = 0; i < min64(diff->changes.count, limit); i++) {
        const Change *change = &diff->changes.at[i];
        int side = change->kind == CHANGE_REMOVED ? BEFORE : AFTER;
        buf_text(out, colour ? paints[change->kind] : "");
        print_change(out, change, paths[side], line_at(starts[side], change->span.begin));
        buf_text(out, colour ? "\033[0m\n" : "\n");
    }
    if (diff->changes.count > limit)
        buf_printf(out, "(and %lld more)\n", (long long)(diff->changes.count - limit));
    arena_free(&scratch);
}
