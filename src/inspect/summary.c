#include "inspect/summary.h"

#include "base/escape.h"
#include "inspect/causes.h"
#include "inspect/describe.h"
#include "inspect/figure.h"
#include "verify/verify.h"

/* The last two keep a comment within GitHub's 65,536 characters. */
enum { CAUSES_SHOWN = 10, NAMES_SHOWN = 5, CHANGES_FOLDED = 150, LONGEST_LINE = 300 };

typedef struct {
    Buf *out;
    bool markdown;
    Arena arena;
    const Stats *stats[SIDES]; /* NULL unless both are valid. */
    int items;
} Summary;

/* Users' text. In a span of code, nothing but a backquote means anything. */
static void print_quoted(Summary *s, const char *text)
{
    buf_text(s->out, s->markdown ? "`" : "");
    int64_t start = s->out->count;
    escape_line(s->out, str_of(text));
    describe_cut(s->out, start, LONGEST_LINE);
    for (int64_t i = start; s->markdown && i < s->out->count; i++)
        if (s->out->at[i] == '`')
            s->out->at[i] = '\'';
    buf_text(s->out, s->markdown ? "`" : "");
}

static void begin_item(Summary *s)
{
    buf_text(s->out, s->markdown ? "- " : "");
    s->items++;
}

/* A parameter is known by its name if it has one, and by its place. */
static Str parameter_key(Summary *s, const Value *v, bool by_name)
{
    Buf key = {0};
    if (by_name && parameter_user_name(v->instr).count)
        describe_value(&key, v);
    else
        buf_printf(&key, "%lld %lld", (long long)attr_int(v->instr, ATTR_NUMBER),
                   (long long)v->leaf);
    return str_of(buf_finish(&key, &s->arena));
}

/* The parameters of one side that it keeps, though the other side donates them. */
static ValueVec kept_only_by(Summary *s, int side)
{
    const Stats *own = s->stats[side], *other = s->stats[!side];
    bool by_name = own->module->entry->parameters.count != other->module->entry->parameters.count;
    Map donated = {.arena = &s->arena};
    FOR_EACH(d, other->donations)
        *map_str_slot(&donated, parameter_key(s, d->parameter, by_name)) = d;
    FOR_EACH(d, own->donations)
        *map_str_slot(&donated, parameter_key(s, d->parameter, by_name)) = NULL;
    ValueVec kept = {0};
    FOR_EACH(v, own->live)
        if ((*v)->instr->op == OP_PARAMETER && map_str_get(&donated, parameter_key(s, *v, by_name)))
            VEC_PUSH(&s->arena, &kept, *v);
    return kept;
}

static void print_parameters(Summary *s, const char *what, ValueVec parameters)
{
    if (!parameters.count)
        return;
    double bytes = 0;
    FOR_EACH(v, parameters)
        bytes += (double)(*v)->bytes;
    begin_item(s);
    buf_printf(s->out, "%s, %s: ", what, describe_bytes(&s->arena, bytes));
    for (int64_t i = 0; i < min64(parameters.count, NAMES_SHOWN); i++) {
        Buf name = {0};
        describe_value(&name, parameters.at[i]);
        buf_text(s->out, i ? ", " : "");
        print_quoted(s, buf_finish(&name, &s->arena));
    }
    if (parameters.count > NAMES_SHOWN)
        buf_printf(s->out, " and %lld more", (long long)(parameters.count - NAMES_SHOWN));
    buf_char(s->out, '\n');
}

static void print_cause(Summary *s, const Cause *cause)
{
    begin_item(s);
    print_quoted(s, cause->what);
    if (*cause->where) {
        buf_printf(s->out, " %s ", cause->preposition);
        print_quoted(s, cause->where);
    }
    if (cause->followers)
        buf_printf(s->out, ", %lld %s", (long long)cause->followers,
                   cause->followers == 1 ? "instruction follows" : "instructions follow");
    buf_char(s->out, '\n');
}

static void print_causes(Summary *s, const Diff *diff)
{
    Causes causes = diff_causes(&s->arena, diff);
    for (int64_t i = 0; i < min64(causes.count, CAUSES_SHOWN); i++)
        print_cause(s, &causes.at[i]);
    if (causes.count > CAUSES_SHOWN) {
        begin_item(s);
        buf_printf(s->out, "(and %lld more)\n", (long long)(causes.count - CAUSES_SHOWN));
    }
}

/* Calls are inlined, so that a change reaches across what jax.jit wrapped. What the header says of
 * parameters and results is told with those, and channels are renumbered by any new one, so both
 * count only if nothing else differs. */
static void explain(Summary *s, const Diff *diff, Blindness blind)
{
    bool has_calls = s->stats[AFTER] && (s->stats[BEFORE]->opcodes[OP_CALL].count ||
                                         s->stats[AFTER]->opcodes[OP_CALL].count);
    Module *flat[SIDES] = {0};
    for (int side = BEFORE; has_calls && side < SIDES; side++)
        flat[side] = module_after(diff->modules[side], "call-inliner,tuple-simplifier,cse");
    bool is_flat = flat[BEFORE] && flat[AFTER];
    const Module *old = is_flat ? flat[BEFORE] : diff->modules[BEFORE];
    const Module *new = is_flat ? flat[AFTER] : diff->modules[AFTER];
    Blindness to_echoes = blind;
    to_echoes.attrs[ATTR_ENTRY_LAYOUT] = to_echoes.attrs[ATTR_CHANNEL_ID] = true;
    to_echoes.attrs[ATTR_INPUT_OUTPUT_ALIAS] = to_echoes.attrs[ATTR_BUFFER_DONOR] = true;
    for (int attempt = 0; attempt == 0 || (attempt == 1 && !s->items); attempt++) {
        Diff changes = modules_diff(&s->arena, old, new, attempt ? &blind : &to_echoes);
        print_causes(s, &changes);
    }
    if (!s->items) {
        begin_item(s);
        buf_text(s->out, "the same once calls are inlined and repeats merged\n");
    }
    module_free(flat[BEFORE]);
    module_free(flat[AFTER]);
}

static void print_costs(Summary *s)
{
    const char *heading = s->markdown ? "\n| | Before | After | Change |\n|---|--:|--:|--:|\n" : "";
    for (FigureKind kind = 0; kind < FIGURE_KINDS; kind++) {
        Figure figure = figure_of_kind(kind);
        double old = figure_measure(figure, s->stats[BEFORE]),
               new = figure_measure(figure, s->stats[AFTER]);
        if (old == new)
            continue;
        buf_printf(s->out, s->markdown ? "%s| %s | %s | %s | %s |\n" : "%s%-17s %s → %s (%s)\n",
                   heading, figure_names[kind], figure_text(&s->arena, figure, old),
                   figure_text(&s->arena, figure, new), describe_change(&s->arena, old, new));
        heading = "";
    }
}

static void summarize(Buf *out, const Diff *diff, const Blindness *blind, bool markdown)
{
    Summary s = {out, .markdown = markdown};
    Diags ignored = {0};
    if (module_verify(diff->modules[BEFORE], VERIFY_SHAPES, &ignored) &&
        module_verify(diff->modules[AFTER], VERIFY_SHAPES, &ignored)) {
        for (int side = BEFORE; side < SIDES; side++)
            s.stats[side] = module_stats(&s.arena, diff->modules[side]);
        if (!blind->attrs[ATTR_INPUT_OUTPUT_ALIAS]) {
            print_parameters(&s, "no longer donated", kept_only_by(&s, AFTER));
            print_parameters(&s, "now donated", kept_only_by(&s, BEFORE));
        }
    }
    explain(&s, diff, *blind);
    if (s.stats[AFTER])
        print_costs(&s);
    if (s.stats[AFTER] && !s.stats[AFTER]->has_lines && !markdown)
        buf_text(out, "note: the module has no source lines; " HOW_TO_GET_LINES "\n");
    stats_free(s.stats[BEFORE]);
    stats_free(s.stats[AFTER]);
    diags_free(&ignored);
    arena_free(&s.arena);
}

void summary_print(Buf *out, const Diff *diff, const Blindness *blind)
{
    if (diff->changes.count)
        summarize(out, diff, blind, false);
}

/* The changes are an indented block of code, which no text can end. */
void summary_print_markdown(Buf *out, const Diff *diff, const Blindness *blind,
                            const char *const paths[SIDES])
{
    if (!diff->changes.count)
        return;
    buf_text(out, "### Changes in ");
    print_quoted(&(Summary){out, .markdown = true}, diff->modules[AFTER]->name);
    buf_text(out, "\n\n");
    summarize(out, diff, blind, true);
    buf_printf(out, "\n<details><summary>%lld in detail</summary>\n\n",
               (long long)diff->changes.count);
    Buf lines = {0};
    diff_print(&lines, diff, paths, CHANGES_FOLDED, false);
    for (const char *line = buf_view(&lines).at; *line; line = strchr(line, '\n') + 1) {
        int64_t start = out->count;
        buf_printf(out, "    %.*s", (int)strcspn(line, "\n"), line);
        describe_cut(out, start, LONGEST_LINE);
        buf_char(out, '\n');
    }
    buf_free(&lines);
    buf_text(out, "\n</details>\n");
}
