/* A scene in Graphviz's DOT. Labels are of its HTML-like kind, and ids are numbers, so that no name
 * is ever read as syntax. */
#include "base/escape.h"
#include "inspect/describe.h"
#include "inspect/scene.h"
#include "text/printer.h"

enum { LONGEST_LINE = 44, MANY_NODES = 150 };

#define TOKEN_COLOUR "\"#c2410c\""
#define CHANNEL_COLOUR "\"#7e22ce\""
#define QUIET_COLOUR "\"#64748b\""

typedef struct {
    Buf *out;
    const Scene *scene;
    Arena arena;
    Buf line; /* Of a label, before it is escaped. */
} Artist;

static void print_id(Buf *out, const Instr *in)
{
    buf_printf(out, "n%d_%d", in->parent->id, in->id);
}

/* Even in such a label a backslash begins one of Graphviz's own escapes. */
static void print_text(Artist *a)
{
    Buf safe = {0};
    describe_cut(&a->line, 0, LONGEST_LINE);
    escape_xml(&safe, buf_view(&a->line));
    for (int64_t i = 0; i < safe.count; i++)
        buf_str(a->out, safe.at[i] == '\\' ? STR("\\\\") : (Str){safe.at + i, 1});
    buf_free(&safe);
    a->line.count = 0;
}

static void end_line(Artist *a, bool quiet)
{
    if (!a->line.count)
        return;
    buf_text(a->out, quiet ? "<br/><font point-size=\"9\" color=" QUIET_COLOUR ">" : "<br/>");
    print_text(a);
    buf_text(a->out, quiet ? "</font>" : "");
}

static void add_cost(Artist *a, const Instr *in)
{
    Cost cost = instr_cost(&a->scene->costs, in);
    if (cost.flops + cost.transcendentals > 0)
        buf_printf(&a->line, "%s flop",
                   describe_count(&a->arena, cost.flops + cost.transcendentals));
    if (cost.bytes > 0 && !computation_is_fused(in->parent))
        buf_printf(&a->line, "%s%s", a->line.count ? ", " : "",
                   describe_bytes(&a->arena, cost.bytes));
}

static void add_hidden(Artist *a, const Instr *in)
{
    int operands = 0, users = 0;
    for (int i = 0; i < in->operand_count; i++)
        operands += !scene_shows(a->scene, in->operands[i]);
    FOR_EACH_USE(use, in)
        users += !scene_shows(a->scene, use->user);
    if (operands || users)
        buf_printf(&a->line, "not shown: %d in, %d out", operands, users);
}

static const char *fill_of(const Instr *in)
{
    return op_has(in->op, TRAIT_TRANSFER) || in->op == OP_AFTER_ALL ? "#ffedd5"
           : op_has(in->op, TRAIT_COLLECTIVE)                       ? "#f3e8ff"
           : in->op == OP_PARAMETER                                 ? "#dcfce7"
           : in->op == OP_DOT || in->op == OP_CONVOLUTION           ? "#dbeafe"
           : instr_has_boxes(in)                                    ? "#e2e8f0"
                                                                    : "#ffffff";
}

static bool is_drawn_in(const Artist *a, const Computation *callee, const Instr *caller)
{
    return map_get(&a->scene->owners, callee) == caller;
}

static void draw_node(Artist *a, const Instr *in)
{
    print_id(a->out, in);
    buf_text(a->out, " [label=<<b>");
    buf_printf(&a->line, "%s%s", instr_is_root(in) ? "ROOT " : "", in->name);
    print_text(a);
    buf_text(a->out, "</b>");
    scene_print_operation(&a->line, in);
    end_line(a, false);
    buf_text(&a->line, shape_text(&a->arena, in->shape));
    end_line(a, false);
    add_cost(a, in);
    end_line(a, true);
    describe_user_line(&a->line, in, false);
    end_line(a, true);
    for (int i = 0; instr_has_boxes(in) && i < min64(instr_callee_count(in), 4); i++) {
        if (!is_drawn_in(a, instr_callee(in, i), in))
            buf_printf(&a->line, "calls %s", instr_callee(in, i)->name);
        end_line(a, true);
    }
    add_hidden(a, in);
    end_line(a, true);
    buf_printf(a->out, ">, fillcolor=\"%s\"%s];\n", fill_of(in),
               in == a->scene->focus ? ", penwidth=3, class=focus" : "");
}

static void draw_edge(Artist *a, const Instr *from, const Instr *to, const char *style)
{
    if (!scene_shows(a->scene, from) || !scene_shows(a->scene, to))
        return;
    print_id(a->out, from);
    buf_text(a->out, " -> ");
    print_id(a->out, to);
    buf_printf(a->out, "%s%s%s;\n", *style ? " [" : "", style, *style ? "]" : "");
}

/* A tuple that holds a token carries data and order at once. */
static void draw_value(Artist *a, const Instr *from, const Instr *to, int number)
{
    const char *style = shape_is_token(from->shape) ? "style=dashed, color=" TOKEN_COLOUR
                        : from->shape->has_token    ? "color=" TOKEN_COLOUR
                                                    : "";
    if (number >= 0)
        style = arena_printf(&a->arena, "%s%slabel=\" %d\"", style, *style ? ", " : "", number);
    draw_edge(a, from, to, style);
}

/* An operand goes to the parameters that receive it, if those are drawn. */
static void draw_operand(Artist *a, const Instr *in, int index)
{
    bool is_branch = in->op == OP_CONDITIONAL, passed = false;
    int first = is_branch ? index - 1 : 0, number = is_branch ? 0 : index;
    int end = !instr_has_boxes(in) || first < 0 ? 0 : is_branch ? index : instr_callee_count(in);
    for (int i = max64(first, 0); i < end; i++) {
        const Computation *callee = instr_callee(in, i);
        if (is_drawn_in(a, callee, in) && number < callee->parameters.count) {
            draw_value(a, in->operands[index], callee->parameters.at[number], -1);
            passed = true;
        }
    }
    bool order_matters = in->operand_count > 1 &&
                         !op_has(in->op, TRAIT_COMMUTES | TRAIT_TRANSFER) && in->op != OP_AFTER_ALL;
    if (!passed)
        draw_value(a, in->operands[index], in, order_matters ? index : -1);
}

static void draw_edges(Artist *a, const Instr *in)
{
    for (int i = 0; i < in->operand_count; i++)
        draw_operand(a, in, i);
    for (int i = 0, count = instr_has_boxes(in) ? instr_callee_count(in) : 0; i < count; i++)
        if (is_drawn_in(a, instr_callee(in, i), in))
            draw_value(a, instr_callee(in, i)->root, in, -1);
    Instrs before = instr_predecessors(in);
    FOR_EACH(predecessor, before)
        draw_edge(a, *predecessor, in, "style=dotted, arrowhead=empty, color=\"#0369a1\"");
}

static void draw_channels(Artist *a, const Instr *send)
{
    int64_t channel = attr_int(send, ATTR_CHANNEL_ID);
    FOR_EACH(recv, a->scene->instrs)
        if ((*recv)->op == OP_RECV && channel >= 0 && attr_int(*recv, ATTR_CHANNEL_ID) == channel)
            draw_edge(a, send, *recv,
                      arena_printf(&a->arena,
                                   "label=\" channel %lld\", constraint=false, penwidth=2, "
                                   "color=" CHANNEL_COLOUR ", fontcolor=" CHANNEL_COLOUR,
                                   (long long)channel));
}

static void draw_nodes(Artist *a, const Computation *c);

static void open_box(Artist *a, const char *id, const char *fill)
{
    buf_printf(a->out, "subgraph cluster_%s {\nstyle=\"rounded,filled\"; fillcolor=\"%s\"; label=<",
               id, fill);
    print_text(a);
    buf_text(a->out, ">;\n");
}

/* A box holds the instruction and what it calls; several callees get boxes of their own. */
static void draw_box(Artist *a, const Instr *in)
{
    buf_printf(&a->line, "%s %s", op_name(in->op), in->name);
    open_box(a, arena_printf(&a->arena, "%d_%d", in->parent->id, in->id), "#f1f5f9");
    Map drawn = {.arena = &a->arena};
    for (int i = 0, count = instr_callee_count(in); i < count; i++) {
        Computation *callee = instr_callee(in, i);
        if (!is_drawn_in(a, callee, in) || map_get(&drawn, callee))
            continue;
        map_put(&drawn, callee, callee);
        if (count > 1) {
            buf_printf(&a->line, "%s: %s", callee_role(&a->arena, in, i), callee->name);
            open_box(a, arena_printf(&a->arena, "%d", callee->id), "#f8fafc");
        }
        draw_nodes(a, callee);
        buf_text(a->out, count > 1 ? "}\n" : "");
    }
    draw_node(a, in);
    buf_text(a->out, "}\n");
}

/* The recursion is no deeper than the scene has nodes. */
static void draw_nodes(Artist *a, const Computation *c)
{
    FOR_EACH_INSTR(in, c) {
        if (!scene_shows(a->scene, in))
            continue;
        bool is_open = false;
        for (int i = 0, count = instr_callee_count(in); i < count; i++)
            is_open |= is_drawn_in(a, instr_callee(in, i), in);
        (is_open ? draw_box : draw_node)(a, in);
    }
}

void scene_print_dot(Buf *out, const Scene *scene)
{
    Artist a = {out, .scene = scene};
    buf_text(out, "digraph hlo {\n"
                  "graph [fontname=Helvetica, fontsize=10, labeljust=l, color=\"#94a3b8\", "
                  "ranksep=0.3, newrank=true];\n"
                  "node [fontname=Helvetica, fontsize=10, shape=box, style=\"rounded,filled\", "
                  "color=" QUIET_COLOUR "];\n"
                  "edge [fontname=Helvetica, fontsize=9, color=\"#334155\", arrowsize=0.7];\n");
    if (scene->instrs.count > MANY_NODES)
        buf_text(out, "graph [nslimit=4];\n"); /* Less straightening, in a quarter of the time. */
    draw_nodes(&a, scene->top);
    FOR_EACH(in, scene->instrs) {
        draw_edges(&a, *in);
        if ((*in)->op == OP_SEND)
            draw_channels(&a, *in);
    }
    buf_text(out, "}\n");
    buf_free(&a.line);
    arena_free(&a.arena);
}
