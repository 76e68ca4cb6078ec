/* The actions of MLIR's grammar: operations, regions, and the names of values. */
#include "stablehlo/parser.h"

#include "text/decimal.h"

static Str text_at(const Parser *p, Span span)
{
    return (Str){p->text.source->text + span.begin, span.end - span.begin};
}

Binding read_value_name(Parser *p)
{
    Cursor *c = &p->text;
    const char *start = cursor_mark(c);
    if (!cursor_eat(c, '%'))
        cursor_expected(c, "a value");
    while (is_name_char(*c->at) || *c->at == '$')
        c->at++;
    return (Binding){{start, c->at - start}, cursor_span(c, start, c->at), .count = 1};
}

static void bind(Parser *p, Binding name, Value *values)
{
    void **slot = map_str_slot(&p->bindings, name.name);
    Binding *binding = *slot = *slot ? *slot : NEW(parser_arena(p), Binding);
    if (binding->values)
        cursor_fail_at(&p->text, name.span, "'%.*s' is defined twice", STR_ARGS(name.name));
    *binding = name;
    binding->values = values;
    VEC_PUSH(parser_arena(p), &p->in_scope, binding);
}

Value *read_operand(Parser *p)
{
    Cursor *c = &p->text;
    Binding use = read_value_name(p);
    int64_t index = *c->at == '#' && cursor_eat(c, '#') ? cursor_int(c) : 0;
    const Binding *binding = map_str_get(&p->bindings, use.name);
    if (!binding || !binding->values)
        cursor_fail_at(c, use.span, "no value named '%.*s' is defined here", STR_ARGS(use.name));
    else if (index < 0 || index >= binding->count)
        cursor_fail(c, use.name.at, "'%.*s' has only %lld", STR_ARGS(use.name),
                    (long long)binding->count);
    else
        return &binding->values[index];
    return NULL;
}

Argument read_argument(Parser *p, const Term **attributes)
{
    Argument argument = {.name = read_value_name(p)};
    cursor_expect(&p->text, ':');
    argument.shape = read_shape(p);
    if (attributes && cursor_peek(&p->text) == '{')
        *attributes = read_term(p);
    argument.location = read_location(p);
    return argument;
}

static void define_argument(Parser *p, Region *region, Argument argument)
{
    bind(p, argument.name, region_add_argument(p->tree, region, argument.shape, argument.location));
}

bool parse_result(Parser *p, Span name, Span count)
{
    uint64_t number = 1;
    const char *digits = text_at(p, count).at;
    digits += count.end ? strspn(digits, ": ") : 0;
    if (count.end && !(decimal_read_digits(&digits, &number) && number && number <= INT32_MAX))
        return cursor_fail_at(&p->text, count, "this is no possible number of results");
    VEC_PUSH(parser_arena(p), &p->results, {text_at(p, name), name, .count = (int64_t)number});
    return true;
}

bool parse_operation(Parser *p, Span span)
{
    Str name = text_at(p, span);
    bool is_generic = name.at[0] == '"';
    if (is_generic)
        name = (Str){name.at + 1, name.count - 2};
    const char *problem = "VHLO is read only as bytecode; use stablehlo-translate --deserialize";
    const OperationInfo *info =
        str_starts_with(name, "vhlo.") ? NULL : operation_named(p->tree, name, &problem);
    if (!info)
        return cursor_fail_at(&p->text, span, "%s", problem);
    if (!is_generic && !info->syntax)
        return cursor_fail_at(&p->text, span, "%s has no short syntax; its name needs quotes",
                              info->name);
    Operation *op = NEW(parser_arena(p), Operation);
    *op = (Operation){.info = info, .span = span};
    VEC_PUSH(parser_arena(p), &p->statements,
             {op, is_generic ? generic_syntax : info->syntax, .first_result = p->results_taken});
    p->results_taken = p->results.count;
    syntax_resume(p, &VEC_LAST(&p->statements));
    return !p->text.failed;
}

bool parse_operation_end(Parser *p)
{
    Statement s = VEC_POP(&p->statements);
    int64_t named = 0;
    for (int64_t i = s.first_result; i < p->results.count; i++) {
        if (named + p->results.at[i].count <= s.op->result_count)
            bind(p, p->results.at[i], s.op->results + named);
        named += p->results.at[i].count;
    }
    if (named && named != s.op->result_count)
        cursor_fail_at(&p->text, s.op->span, "this has %lld results, but names for %lld",
                       (long long)s.op->result_count, (long long)named);
    p->results.count = p->results_taken = s.first_result;
    region_append(p->statements.count ? VEC_LAST(&p->statements).region : &p->tree->top, s.op);
    return !p->text.failed;
}

bool parse_region(Parser *p)
{
    Statement *s = &VEC_LAST(&p->statements);
    cursor_enter(&p->text);
    cursor_expect(&p->text, '{');
    s->region = NEW(parser_arena(p), Region);
    s->first_binding = p->in_scope.count;
    VEC_PUSH(parser_arena(p), &s->op->regions, s->region);
    FOR_EACH(argument, s->arguments)
        define_argument(p, s->region, *argument);
    return !p->text.failed;
}

bool parse_label(Parser *p)
{
    Cursor *c = &p->text;
    if (cursor_peek(c) == '(')
        FOR_EACH_ITEM(c, '(', ')')
            define_argument(p, VEC_LAST(&p->statements).region, read_argument(p, NULL));
    return cursor_expect(c, ':');
}

bool parse_region_end(Parser *p)
{
    Statement *s = &VEC_LAST(&p->statements);
    while (p->in_scope.count > s->first_binding)
        VEC_POP(&p->in_scope)->values = NULL;
    cursor_leave(&p->text);
    syntax_resume(p, s);
    return !p->text.failed;
}

/* A location's alias may have been used already, and has a blank term to fill then. */
bool parse_alias(Parser *p, Span span)
{
    Str name = text_at(p, span);
    const Term *term = name.at[0] == '!' ? read_type(p) : read_term(p);
    void **slot = map_str_slot(&p->aliases, name);
    Term *blank = *slot;
    if (blank && blank->kind == TERM_NOWHERE && term->kind >= TERM_NOWHERE)
        *blank = *term;
    else if (blank)
        cursor_fail_at(&p->text, span, "'%.*s' is defined twice", STR_ARGS(name));
    else
        *slot = (void *)term;
    return !p->text.failed;
}

static Str read_resource_key(Parser *p)
{
    Str key = cursor_peek(&p->text) == '"' ? read_quoted(p) : read_word(p, "a name");
    cursor_expect(&p->text, ':');
    return key;
}

/* A blob starts with four bytes that give its alignment. */
static void read_blobs(Parser *p)
{
    FOR_EACH_ITEM(&p->text, '{', '}') {
        Str name = read_resource_key(p), blob = read_hex_string(p, parser_arena(p));
        int64_t skipped = min64(blob.count, 4);
        blob = (Str){blob.at + skipped, blob.count - skipped};
        *map_str_slot(&p->tree->resources, name) = COPY_ARRAY(parser_arena(p), &blob, 1);
    }
}

/* {-# dialect_resources: { builtin: { name: "0x..." } } #-} */
bool parse_resources(Parser *p)
{
    Cursor *c = &p->text;
    while (!c->failed && !cursor_eat_text(c, "#-}")) {
        read_resource_key(p);
        FOR_EACH_ITEM(c, '{', '}') {
            if (str_is(read_resource_key(p), "builtin"))
                read_blobs(p);
            else
                read_bracketed(p);
        }
        cursor_eat(c, ',');
    }
    return !c->failed;
}

static void parser_open(Parser *p, Tree *tree, const Source *source, Diags *diags)
{
    *p = (Parser){.tree = tree, .bindings.arena = &tree->arena, .aliases.arena = &tree->arena};
    cursor_open(&p->text, tree->module, source, source->text, diags);
}

/* The scanner needs two NULs after its text, and borrows the bytes that follow a part. */
bool tree_parse(Tree *tree, Source *source, Span part, Diags *diags)
{
    Parser p;
    parser_open(&p, tree, source, diags);
    Borrowed borrowed = source_borrow_after(source, part);
    p.text.at += part.begin;
    p.text.end = source->text + part.end;
    mlir_scanner_open(&p);
    bool ok = mlir_grammar_run(&p);
    source_give_back(borrowed);
    cursor_close(&p.text);
    return ok;
}

const Term *term_parse(Tree *tree, Str text, Diags *diags)
{
    Source source = {"", str_copy(&tree->arena, text), text.count};
    Parser p;
    parser_open(&p, tree, &source, diags);
    const Term *term = read_term(&p);
    cursor_close(&p.text);
    return p.text.failed ? NULL : term;
}
