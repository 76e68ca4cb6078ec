/* Attribute values that say which results share storage with which inputs:
 *
 *     output_to_operand_aliasing={{0}: (1, {})}
 *     input_output_alias={ {0}: (1, {}, may-alias) }
 *     buffer_donor={ (1, {}) }
 */
#include "text/syntax.h"

#include <stdlib.h>

static Alias read_alias(Cursor *c, AttrKind kind)
{
    /* Until 2020 the two were called SYSTEM and USER. */
    static const char *const strengths[] = {"may-alias", "must-alias", "SYSTEM", "USER", NULL};
    Alias alias = {0};
    if (kind != KIND_DONORS) {
        alias.output = cursor_ints(c, '{', '}');
        cursor_expect(c, ':');
    }
    if (kind == KIND_INPUT_ALIASES && is_digit(cursor_peek(c))) {
        alias.operand = cursor_int(c);
        return alias;
    }
    cursor_expect(c, '(');
    alias.operand = cursor_int(c);
    cursor_expect(c, ',');
    alias.index = cursor_ints(c, '{', '}');
    if (kind == KIND_INPUT_ALIASES && cursor_eat(c, ','))
        alias.must = cursor_choice(c, strengths) % 2;
    cursor_expect(c, ')');
    return alias;
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_indices(Ints a, Ints b)
{
    for (int64_t i = 0; i < min64(a.count, b.count); i++)
        if (a.at[i] != b.at[i])
            return compare_numbers(a.at[i], b.at[i]);
    return compare_numbers(a.count, b.count);
}

static int compare_aliases(const void *left, const void *right)
{
    const Alias *a = left, *b = right;
    int order = compare_indices(a->output, b->output);
    order = order ? order : compare_numbers(a->operand, b->operand);
    order = order ? order : compare_indices(a->index, b->index);
    return order ? order : a->must - b->must;
}

/* A module's lists are sorted; an instruction's stays as written. */
static AttrValue read_aliases(Cursor *c, const AttrInfo *info)
{
    VEC(Alias) list = {0};
    FOR_EACH_ITEM(c, '{', '}')
        VEC_PUSH(cursor_arena(c), &list, read_alias(c, info->kind));
    if (info->kind != KIND_OUTPUT_ALIASES && list.count)
        qsort(list.at, list.count, sizeof *list.at, compare_aliases);
    return (AttrValue){.aliases = {list.at, list.count}};
}

static void print_aliases(Buf *out, AttrValue v, const AttrInfo *info)
{
    buf_text(out, info->kind == KIND_OUTPUT_ALIASES ? "{" : "{ ");
    FOR_EACH(alias, v.aliases) {
        buf_text(out, alias == v.aliases.at ? "" : ", ");
        if (info->kind != KIND_DONORS) {
            braced_ints_print(out, alias->output);
            buf_text(out, ": ");
        }
        buf_char(out, '(');
        buf_int(out, alias->operand);
        buf_text(out, ", ");
        braced_ints_print(out, alias->index);
        if (info->kind == KIND_INPUT_ALIASES)
            buf_text(out, alias->must ? ", must-alias" : ", may-alias");
        buf_char(out, ')');
    }
    buf_text(out, info->kind == KIND_OUTPUT_ALIASES ? "}" : " }");
}

const Syntax syntax_output_aliases = {read_aliases, print_aliases};
const Syntax syntax_input_aliases = {read_aliases, print_aliases};
const Syntax syntax_donors = {read_aliases, print_aliases};
