/* The grammar's actions for modules, computations and tuple shapes. */
#include "base/suggest.h"
#include "infer/infer.h"
#include "text/parser.h"

static Place place_of(const Parser *p, Span span)
{
    return (Place){p->text.source, span};
}

void parse_header(Parser *p, Span span, Str name)
{
    Module *m = p->text.module;
    m->name = str_copy(&m->arena, name);
    m->span = span;
    p->has_header = true;
    parser_push_draft(p, DRAFT_MODULE);
}

bool parse_header_end(Parser *p)
{
    p->text.module->attrs = parser_take_attrs(p, module_attrs, NULL, "a module");
    parser_pop_draft(p);
    return !p->text.failed;
}

bool parse_second_module(Parser *p, Span span)
{
    return cursor_fail_at(&p->text, span,
                          "a second module starts here; use --split-input-file to read each");
}

bool parse_module_end(Parser *p)
{
    Module *m = p->text.module;
    if (p->text.failed)
        return false;
    if (!m->entry)
        m->entry = m->last;
    if (!p->has_header) {
        m->name = arena_printf(&m->arena, "module_%s", m->entry->name);
        m->span = m->entry->span;
    }
    module_set_attr(m, ATTR_ENTRY_LAYOUT, (AttrValue){.signature = module_entry_layout(m)});
    parser_make_names_unique(p);
    module_normalize(m);
    return true;
}

static bool open_scope(Parser *p, const char *name, Span span)
{
    if (p->scopes.count > MAX_NESTING)
        return cursor_fail_at(&p->text, span, "computations nest deeper than the limit of %d",
                              MAX_NESTING);
    Computation *c = computation_new(p->text.module, name);
    c->span = span;
    c->provisional = false;
    VEC_PUSH(parser_scratch(p), &p->scopes, {.c = c});
    return true;
}

/* Computations are listed in the order in which they end. */
static Computation *close_scope(Parser *p)
{
    Computation *c = VEC_LAST(&p->scopes).c;
    parser_leave_scope(p);
    computation_move_to_end(c);
    if (!c->root)
        c->root = c->last;
    const Instr *stray = computation_sort_parameters(c);
    if (!stray)
        return c;
    int64_t number = attr_int(stray, ATTR_NUMBER), count = c->parameters.count;
    Span span = attr_place(stray, ATTR_NUMBER).span;
    if (number < 0 || number >= count) {
        cursor_fail_at(&p->text, span,
                       "parameter %lld leaves a gap: there are %lld, numbered from 0",
                       (long long)number, (long long)count);
    } else {
        cursor_fail_at(&p->text, span, "parameter %lld is defined twice", (long long)number);
        diag_note(p->text.diags, instr_place(c->parameters.at[number]), "it is first defined here");
    }
    return NULL;
}

bool parse_computation(Parser *p, bool is_entry, Span entry_span, Str name, Span span)
{
    Module *m = p->text.module;
    const Computation *earlier = map_str_get(&p->computations, name);
    if (earlier || (is_entry && m->entry)) {
        if (earlier)
            cursor_fail_at(&p->text, span, "computation '%.*s' is defined twice", STR_ARGS(name));
        else
            cursor_fail_at(&p->text, entry_span, "a module has only one ENTRY");
        diag_note(p->text.diags, place_of(p, earlier ? earlier->span : p->entry_span),
                  "the first is here");
        return false;
    }
    open_scope(p, str_copy(parser_scratch(p), name), span);
    if (is_entry) {
        m->entry = m->last;
        p->entry_span = entry_span;
    }
    return true;
}

bool parse_mismatch(Parser *p, Span span, const char *what, const Shape *said, const Shape *actual)
{
    const char *message = arena_printf(
        parser_scratch(p), "the shape written here is %s, but %s is %s",
        shape_text(parser_scratch(p), said), what, shape_text(parser_scratch(p), actual));
    if (!p->lenient)
        return cursor_fail_at(&p->text, span, "%s", message);
    cursor_warn(&p->text, span, "%s", message);
    return true;
}

bool parse_body_end(Parser *p, const Shape *result, Span result_span)
{
    Computation *c = close_scope(p);
    if (!c || (result && !shapes_agree(result, c->root->shape) &&
               !parse_mismatch(p, result_span, "the root's", result, c->root->shape)))
        return false;
    *map_str_slot(&p->computations, str_of(c->name)) = c;
    parser_push_draft(p, DRAFT_COMPUTATION);
    return true;
}

void parse_computation_end(Parser *p)
{
    Attrs given = draft_attrs(p, parser_draft(p));
    Str thread = attrs_get(given, ATTR_ASYNC_THREAD).text;
    p->text.module->last->unknown = attrs_get(given, ATTR_UNKNOWN).text;
    if (!str_is(thread, "main"))
        p->text.module->last->thread = thread;
    parser_pop_draft(p);
}

bool parse_inline_computation(Parser *p, Span span)
{
    return open_scope(p, "_", span);
}

bool parse_inline_computation_end(Parser *p)
{
    Computation *c = close_scope(p);
    VEC_PUSH(parser_scratch(p), &p->callees, c);
    return c;
}

bool parse_callee(Parser *p, Str name, Span span)
{
    Computation *callee = map_str_get(&p->computations, name);
    VEC_PUSH(parser_scratch(p), &p->callees, callee);
    if (callee)
        return true;
    if (str_is(name, p->scopes.at[0].c->name))
        return cursor_fail_at(&p->text, span, "'%.*s' calls itself, and HLO has no recursion",
                              STR_ARGS(name));
    Suggestion near = {.word = name};
    FOR_EACH_COMPUTATION(c, p->text.module)
        if (c->root)
            suggest_consider(&near, c->name);
    return cursor_fail_at(&p->text, span, "no computation named '%.*s' is defined above%s",
                          STR_ARGS(name), suggest_text(&near));
}

/* Where operands show their shapes, a loop's whole state is repeated for each element that is taken
 * from it. Then this skips to the ')'. */
bool parse_tuple(Parser *p)
{
    Cursor *c = &p->text;
    Str known = p->last_tuple_text;
    if (c->depth == 0 && known.count && known.count <= c->end - c->at &&
        memcmp(c->at, known.at, known.count) == 0) {
        FOR_EACH(element, p->last_tuple->elements)
            parse_tuple_element(p, *element);
        c->at += known.count - 1;
    }
    return cursor_enter(c);
}

void parse_tuple_element(Parser *p, const Shape *shape)
{
    VEC_PUSH(parser_scratch(p), &p->elements, shape);
}

const Shape *parse_tuple_end(Parser *p, int64_t first, Span span)
{
    int64_t count = p->elements.count - first;
    cursor_leave(&p->text);
    p->elements.count = first;
    const Shape *tuple = shape_tuple(p->text.module->shapes,
                                     (ShapeList){count ? p->elements.at + first : NULL, count});
    if (p->text.depth == 0) {
        p->last_tuple = tuple;
        p->last_tuple_text =
            (Str){p->text.source->text + span.begin + 1, span.end - span.begin - 1};
    }
    return tuple;
}

static bool expects(const char **expected, int count, const char *token)
{
    for (int i = 0; i < count; i++)
        if (strcmp(expected[i], token) == 0)
            return true;
    return false;
}

/* Several tokens often stand for one thing that a reader would name. */
static const char *describe_expected(Parser *p, const char **expected, int count)
{
    bool takes_name = expects(expected, count, "a name"),
         takes_shape = expects(expected, count, "a shape");
    if (takes_name && takes_shape)
        return "an operand";
    if (takes_shape)
        return expects(expected, count, "a word") ? "a shape or an opcode" : "a shape";
    if (takes_name && !expects(expected, count, "')'") && p->drafts.count == 0 &&
        p->text.module->first)
        return p->scopes.count ? "an instruction or '}'" : "a computation";
    if (takes_name)
        return p->text.module->first || p->drafts.count ? "a name" : "'HloModule' or a computation";
    if (expects(expected, count, "a word"))
        return p->drafts.count && p->text.depth == 0 ? "an opcode or an attribute's name"
                                                     : "an opcode";
    if (expects(expected, count, "'#'"))
        return "')' or ','";
    Buf list = {0};
    for (int i = 0; i < count; i++)
        buf_printf(&list, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", expected[i]);
    return buf_finish(&list, parser_scratch(p));
}

void parse_syntax_error(Parser *p, Span span, const char **expected, int count)
{
    p->text.at = p->text.source->text + span.begin;
    cursor_expected(&p->text, describe_expected(p, expected, count));
}
