#include "inspect/budget.h"

#include "base/suggest.h"
#include "inspect/describe.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static const char *const figure_names[] = {
    "instructions",    "collectives", "unknown-loops",    "flops",
    "transcendentals", "bytes",       "collective-bytes", "peak-memory",
};

/* Longer spellings first. */
static const struct {
    const char *sign;
    Direction direction;
} comparisons[] = {{"<=", COMPARE_LE}, {">=", COMPARE_GE}, {"==", COMPARE_EQ},
                   {"<", COMPARE_LT},  {">", COMPARE_GT},  {"=", COMPARE_EQ}};

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t\n");
}

static bool read_figure(Budget *b, Str name, Diags *diags)
{
    Suggestion near = {.word = name};
    for (b->figure = 0; b->figure < FIGURE_OPCODE; b->figure++) {
        if (str_is(name, figure_names[b->figure]))
            return true;
        suggest_consider(&near, figure_names[b->figure]);
    }
    if (str_ends_with(name, "-bytes")) {
        b->figure = FIGURE_OPCODE_BYTES;
        name.count -= (int64_t)strlen("-bytes");
    }
    b->op = op_named(name);
    if (b->op != OP_COUNT && (b->figure == FIGURE_OPCODE || op_has(b->op, TRAIT_COLLECTIVE)))
        return true;
    for (Opcode op = 0; op < OP_COUNT; op++)
        suggest_consider(&near, op_name(op));
    return diag_error(diags, b->place, "budget '%s': '%.*s' is neither a figure nor an opcode%s",
                      b->text, STR_ARGS(near.word), suggest_text(&near));
}

/* 12, 1.5e9, 4 G, 4 GB, 2 GiB */
static bool read_limit(Budget *b, const char *at)
{
    static const char prefixes[] = "KMGTPE";
    if (!isdigit((unsigned char)*at) && *at != '.')
        return false;
    char *end;
    b->limit = strtod(at, &end);
    at = skip_blanks(end);
    const char *prefix = *at ? strchr(prefixes, *at == 'k' ? 'K' : *at) : NULL;
    if (prefix) {
        bool binary = *++at == 'i';
        at += binary;
        b->limit *= pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
    }
    return !*skip_blanks(at + (*at == 'B'));
}

bool budget_parse(Budget *budget, const char *text, Place place, Diags *diags)
{
    *budget = (Budget){text, place, .direction = COMPARE_EQ};
    const char *at = skip_blanks(text);
    bool none = strncmp(at, "no ", 3) == 0;
    at = none ? skip_blanks(at + 3) : at;
    Str name = {at, (int64_t)strcspn(at, "<>=")};
    at += name.count;
    while (name.count && isspace((unsigned char)name.at[name.count - 1]))
        name.count--;
    if (none && !*at)
        return read_figure(budget, name, diags);
    for (int i = 0; !none && i < COUNT_OF(comparisons); i++) {
        budget->direction = comparisons[i].direction;
        if (str_starts_with(str_of(at), comparisons[i].sign) &&
            read_limit(budget, skip_blanks(at + strlen(comparisons[i].sign))))
            return read_figure(budget, name, diags);
    }
    return diag_error(diags, place,
                      "budget '%s': write it as 'no all-gather' or 'peak-memory < 2 GiB'", text);
}

static bool covers(const Budget *b, Opcode op)
{
    if (b->figure == FIGURE_COLLECTIVES)
        return op_has(op, TRAIT_COLLECTIVE) && !op_has(op, TRAIT_FINISHES);
    return b->figure >= FIGURE_OPCODE && (op == b->op || opcode_without_start(op) == b->op);
}

/* `*example` gets an instruction that adds to the figure, or NULL. */
static double measure(const Budget *b, const Stats *s, const Instr **example)
{
    double figures[FIGURE_OPCODE_BYTES + 1] = {
        [FIGURE_INSTRUCTIONS] = (double)s->instructions,
        [FIGURE_UNKNOWN_LOOPS] = (double)s->costs.unknown_loops.count,
        [FIGURE_FLOPS] = s->total.flops,
        [FIGURE_TRANSCENDENTALS] = s->total.transcendentals,
        [FIGURE_BYTES] = s->total.bytes,
        [FIGURE_COLLECTIVE_BYTES] = s->total.collective_bytes,
        [FIGURE_PEAK_MEMORY] = (double)s->peak.bytes,
    };
    double value = figures[b->figure];
    *example = b->figure == FIGURE_PEAK_MEMORY              ? s->peak.at
               : b->figure == FIGURE_UNKNOWN_LOOPS && value ? s->costs.unknown_loops.at[0]
                                                            : NULL;
    for (Opcode op = 0; op < OP_COUNT; op++) {
        const OpcodeStats *opcode = &s->opcodes[op];
        if (!opcode->count || !covers(b, op))
            continue;
        value += b->figure == FIGURE_OPCODE_BYTES ? opcode->bytes : (double)opcode->count;
        *example = *example ? *example : opcode->first;
    }
    return value;
}

static bool holds(const Budget *b, double value)
{
    return value < b->limit   ? b->direction == COMPARE_LT || b->direction == COMPARE_LE
           : value > b->limit ? b->direction == COMPARE_GT || b->direction == COMPARE_GE
                              : b->direction != COMPARE_LT && b->direction != COMPARE_GT;
}

static void report(const Budget *b, double value, const Instr *example, Diags *diags)
{
    Arena arena = {0};
    bool in_bytes = b->figure >= FIGURE_BYTES && b->figure != FIGURE_OPCODE;
    const char *found = (in_bytes ? describe_bytes : describe_count)(&arena, value);
    if (value >= 1000 && value < 1e18)
        found = arena_printf(&arena, "%.0f (%s)", value, found);
    diag_error(diags, b->place, "budget '%s' is broken: found %s", b->text, found);
    if (example) {
        Buf text = {0};
        describe_instr(&text, example);
        describe_origin(&text, example);
        diag_note(diags, NOWHERE, "%s %s", b->figure == FIGURE_PEAK_MEMORY ? "at" : "such as",
                  buf_finish(&text, &arena));
    }
    arena_free(&arena);
}

static bool grows_with_trips(Figure figure)
{
    return (figure >= FIGURE_FLOPS && figure <= FIGURE_COLLECTIVE_BYTES) ||
           figure == FIGURE_OPCODE_BYTES;
}

bool budgets_check(Budgets budgets, const Stats *stats, Diags *diags)
{
    bool ok = true;
    const Budget *doubtful = NULL;
    FOR_EACH(b, budgets) {
        const Instr *example;
        double value = measure(b, stats, &example);
        ok &= holds(b, value);
        if (!holds(b, value))
            report(b, value, example, diags);
        else if (!doubtful && grows_with_trips(b->figure))
            doubtful = b;
    }
    if (doubtful && stats->costs.unknown_loops.count)
        diag_warning(diags, doubtful->place,
                     "budget '%s' counts one trip of %s, whose length is unknown", doubtful->text,
                     stats->costs.unknown_loops.at[0]->name);
    return ok;
}
