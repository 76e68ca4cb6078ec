/* Names while reading: finding instructions, and making names unique as XLA's reader does. */
#include "base/suggest.h"
#include "ir/names.h"
#include "text/parser.h"

static bool has_name(const void *item, const void *key)
{
    const char *name = ((const Instr *)item)->name;
    const Str *wanted = key;
    return strncmp(name, wanted->at, wanted->count) == 0 && !name[wanted->count];
}

static uint64_t hash_name(Str name)
{
    return hash_bytes(0, name.at, name.count);
}

Instr *parser_lookup_instr(const Parser *p, Str name)
{
    Instr *in = map_find(&p->instrs, hash_name(name), has_name, &name);
    return in && in->parent == VEC_LAST(&p->scopes).c ? in : NULL;
}

Instr *parser_find_instr(Parser *p, Str name, Span span)
{
    Instr *in = parser_lookup_instr(p, name);
    if (in)
        return in;
    Suggestion near = {.word = name};
    FOR_EACH_INSTR_REVERSE(candidate, VEC_LAST(&p->scopes).c)
        suggest_consider(&near, candidate->name);
    cursor_fail_at(&p->text, span,
                   "no instruction named '%.*s' is defined above in this computation%s",
                   STR_ARGS(name), suggest_text(&near));
    return NULL;
}

/* "a.0" and "a.007" can clash with names that are spelled differently. */
static bool has_odd_number(Str name)
{
    const char *dot = memrchr(name.at, '.', name.count);
    return dot && dot[1] == '0' && name_split(name).number >= 0;
}

/* The table outgrows the cache, and the rest of the line takes as long as a miss. */
void parser_expect_instr(Parser *p, Str name)
{
    map_prefetch(&p->instrs, hash_name(name));
}

/* JAX numbers from 0, so "a.0" is common. It clashes only with "a", which may be yet to come. */
static void note_odd_number(Parser *p, Str name)
{
    if (str_ends_with(name, ".0"))
        VEC_PUSH(parser_scratch(p), &p->zeroed, name_split(name).stem);
    else
        p->names_clash = true;
}

bool parser_define_instr(Parser *p, Instr *in, Str name)
{
    void **slot = map_slot(&p->instrs, hash_name(name), has_name, &name);
    Instr *earlier = *slot;
    *slot = in;
    p->names_clash |= earlier != NULL;
    if (has_odd_number(name))
        note_odd_number(p, name);
    if (earlier && earlier->parent == in->parent) {
        cursor_fail_at(&p->text, (Span){in->span.begin, in->span.begin + name.count},
                       "'%.*s' is defined twice", STR_ARGS(name));
        diag_note(p->text.diags, instr_place(earlier), "it is first defined here");
        return false;
    }
    if (earlier && p->scopes.count > 1)
        VEC_PUSH(parser_scratch(p), &VEC_LAST(&p->scopes).hidden, earlier);
    return true;
}

void parser_leave_scope(Parser *p)
{
    Scope scope = VEC_POP(&p->scopes);
    FOR_EACH(in, scope.hidden) {
        Str name = str_of((*in)->name);
        *map_slot(&p->instrs, hash_name(name), has_name, &name) = *in;
    }
}

/* A name keeps its number if that is free, and otherwise gets its stem's lowest free one. */
typedef struct {
    Arena *home;
    Map lowest; /* From a stem to a number below which none is free. */
    Map taken;  /* Of TakenNames. */
} Uniquer;

typedef struct {
    const int64_t *stem;
    int64_t number;
} TakenName;

static bool is_same_name(const void *item, const void *key)
{
    return memcmp(item, key, sizeof(TakenName)) == 0;
}

static bool take(Uniquer *u, TakenName name)
{
    uint64_t hash = hash_word(hash_word(0, (uintptr_t)name.stem), name.number);
    void **slot = map_slot(&u->taken, hash, is_same_name, &name);
    if (*slot)
        return false;
    *slot = COPY_ARRAY(u->taken.arena, &name, 1);
    return true;
}

static const char *unique_name(Uniquer *u, const char *name)
{
    SplitName split = name_split(str_of(name));
    void **slot = map_str_slot(&u->lowest, split.stem);
    int64_t *lowest = *slot = *slot ? *slot : NEW(u->lowest.arena, int64_t);
    int64_t number = max64(split.number, 0);
    if (!take(u, (TakenName){lowest, number})) {
        while (!take(u, (TakenName){lowest, *lowest}))
            ++*lowest;
        number = *lowest;
    } else if (!has_odd_number(str_of(name))) {
        return name;
    }
    Buf text = {0};
    buf_str(&text, split.stem);
    buf_char(&text, '.');
    buf_int(&text, number);
    return buf_finish(&text, u->home);
}

void parser_make_names_unique(Parser *p)
{
    Module *m = p->text.module;
    Uniquer instrs = {&m->arena, {.arena = parser_scratch(p)}, {.arena = parser_scratch(p)}};
    Uniquer computations = instrs;
    FOR_EACH(stem, p->zeroed)
        p->names_clash |= map_find(&p->instrs, hash_name(*stem), has_name, stem) != NULL;
    FOR_EACH_COMPUTATION(c, m) {
        c->name = unique_name(&computations, name_for_xla(&m->arena, c->name));
        for (Instr *in = p->names_clash ? c->first : NULL; in; in = in->next)
            if (!in->provisional) /* Those yield to the names in the text. */
                in->name = unique_name(&instrs, in->name);
    }
}
