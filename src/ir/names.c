#include "ir/names.h"

SplitName name_split(Str name)
{
    enum { MOST_DIGITS = 18 };
    int64_t start = name.count, number = 0;
    while (start > 0 && name.at[start - 1] >= '0' && name.at[start - 1] <= '9')
        start--;
    if (start < 2 || start == name.count || name.at[start - 1] != '.' ||
        name.count - start > MOST_DIGITS)
        return (SplitName){name, -1};
    for (int64_t i = start; i < name.count; i++)
        number = 10 * number + (name.at[i] - '0');
    return (SplitName){{name.at, start - 1}, number};
}

const char *name_for_xla(Arena *arena, const char *name)
{
    Str text = str_of(name);
    if (type_named(text) < TYPE_TUPLE)
        return arena_printf(arena, "%s_", name);
    if (str_starts_with(text, "__") && !str_starts_with(text, "__xla_"))
        return arena_printf(arena, "a%s", name + 1);
    return strchr("0123456789.-", name[0]) ? arena_printf(arena, "_%s", name + !!name[0]) : name;
}

typedef struct {
    const char **name;
    bool *provisional;
} Holder;

/* One namespace. It follows only the stems and the names that someone wishes for. */
typedef struct {
    Arena *arena;
    VEC(Holder) wishers;
    Map highest; /* From a stem to the highest number in use. */
    Map taken;   /* From a wished name to a flag. */
} Namespace;

static void *flag_for(Map *map, Str key, size_t size)
{
    void **slot = map_str_slot(map, key);
    if (!*slot)
        *slot = arena_alloc(map->arena, 1, size);
    return *slot;
}

/* "add" counts as "add.0", as it does for XLA's reader. */
static Str identity(Str name, SplitName split)
{
    return split.number == 0 ? split.stem : name;
}

static void wish(Namespace *space, Holder holder)
{
    Str name = str_of(*holder.name);
    SplitName split = name_split(name);
    VEC_PUSH(space->arena, &space->wishers, holder);
    flag_for(&space->highest, split.stem, sizeof(int64_t));
    flag_for(&space->taken, identity(name, split), sizeof(bool));
}

/* Records a name as in use. Returns false if it was wished for and is already taken. */
static bool claim(Namespace *space, const char *text)
{
    Str name = str_of(text);
    SplitName split = name_split(name);
    int64_t *highest = map_str_get(&space->highest, split.stem);
    if (!highest)
        return true;
    *highest = max64(*highest, split.number);
    bool *taken = map_str_get(&space->taken, identity(name, split)), was_free = !taken || !*taken;
    if (taken)
        *taken = true;
    return was_free;
}

static void grant(Namespace *space, Arena *home)
{
    FOR_EACH(holder, space->wishers)
        *holder->provisional = !claim(space, *holder->name);
    FOR_EACH(holder, space->wishers) {
        if (!*holder->provisional)
            continue;
        Str stem = name_split(str_of(*holder->name)).stem;
        int64_t *highest = map_str_get(&space->highest, stem);
        *holder->name =
            arena_printf(home, "%.*s.%lld", (int)stem.count, stem.at, (long long)++*highest);
        *holder->provisional = false;
    }
}

void module_settle_names(Module *m)
{
    Arena scratch = {0};
    Namespace instrs = {&scratch, .highest.arena = &scratch, .taken.arena = &scratch};
    Namespace computations = instrs;
    FOR_EACH_COMPUTATION(c, m) {
        if (c->provisional)
            wish(&computations, (Holder){&c->name, &c->provisional});
        for (Instr *in = c->has_names_to_settle ? c->first : NULL; in; in = in->next)
            if (in->provisional)
                wish(&instrs, (Holder){&in->name, &in->provisional});
    }
    FOR_EACH_COMPUTATION(c, m) {
        if (computations.wishers.count && !c->provisional)
            claim(&computations, c->name);
        for (Instr *in = instrs.wishers.count ? c->first : NULL; in; in = in->next)
            if (!in->provisional)
                claim(&instrs, in->name);
    }
    grant(&computations, &m->arena);
    grant(&instrs, &m->arena);
    arena_free(&scratch);
}
