/* Attribute values that annotate: metadata, frontend attributes, statistics and origins. */
#include "text/decimal.h"
#include "text/reader.h"
#include "text/syntax.h"

#include <stdlib.h>

static const Field metadata_fields[] = {
    FIELD("op_type", STRING, Metadata, op_type),
    FIELD("op_name", STRING, Metadata, op_name),
    FIELD("source_file", STRING, Metadata, source_file),
    FIELD("source_line", INT32, Metadata, source_line),
    FIELD("source_end_line", INT32, Metadata, source_end_line),
    FIELD("source_column", INT32, Metadata, source_column),
    FIELD("source_end_column", INT32, Metadata, source_end_column),
    FIELD("profile_type", INTS, Metadata, profile_type),
    FIELD("deduplicated_name", STRING, Metadata, deduplicated_name),
    FIELD("scheduling_name", STRING, Metadata, scheduling_name),
    FIELD("stack_frame_id", INT32, Metadata, stack_frame_id),
    FIELD("metadata_payload", STRING, Metadata, payload),
    FIELD("preserve_layout", RETIRED, Metadata, op_type),
    FIELD("creation_pass_id", RETIRED, Metadata, op_type),
    FIELD("logical_creation_pass_id", RETIRED, Metadata, op_type),
    {.offset = 0}};

enum { PROFILE_TYPES = 4 };

const Metadata *metadata_read(Cursor *c)
{
    Metadata *metadata = NEW(cursor_arena(c), Metadata);
    const char *start = cursor_mark(c);
    metadata->unknown = record_read(c, metadata_fields, metadata, true);
    FOR_EACH(type, metadata->profile_type)
        if (*type < 0 || *type >= PROFILE_TYPES)
            cursor_fail(c, start, "a profile_type is a number from 0 to %d", PROFILE_TYPES - 1);
    return metadata;
}

void metadata_print(Buf *out, const Metadata *metadata)
{
    buf_char(out, '{');
    record_print(out, metadata_fields, metadata, ' ', false);
    buf_text(out, metadata->unknown.count && VEC_LAST(out) != '{' ? " " : "");
    buf_str(out, metadata->unknown);
    buf_char(out, '}');
}

static AttrValue read_metadata(Cursor *c, UNUSED const AttrInfo *info)
{
    return (AttrValue){.metadata = metadata_read(c)};
}

static void print_metadata(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    metadata_print(out, v.metadata);
}

const Syntax syntax_metadata = {read_metadata, print_metadata};

/* By key, and equal keys by their place in the text. */
static int compare_pairs(const void *left, const void *right)
{
    const Pair *a = left, *b = right;
    int order = str_compare(a->key, b->key);
    return order ? order : (a->key.at > b->key.at) - (a->key.at < b->key.at);
}

/* As in XLA, the last value for a key wins. */
static AttrValue read_pairs(Cursor *c, UNUSED const AttrInfo *info)
{
    VEC(Pair) pairs = {0};
    FOR_EACH_ITEM(c, '{', '}') {
        Pair pair = {.key = cursor_word(c, "an attribute's name")};
        cursor_expect(c, '=');
        pair.value = config_read(c);
        VEC_PUSH(cursor_arena(c), &pairs, pair);
    }
    if (pairs.count > 1)
        qsort(pairs.at, pairs.count, sizeof *pairs.at, compare_pairs);
    int64_t count = 0;
    FOR_EACH(pair, pairs) {
        count -= count && str_equal(pairs.at[count - 1].key, pair->key);
        pairs.at[count++] = *pair;
    }
    return (AttrValue){.pairs = {pairs.at, count}};
}

static void print_pairs(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_char(out, '{');
    FOR_EACH(pair, v.pairs) {
        buf_text(out, pair == v.pairs.at ? "" : ",");
        buf_str(out, pair->key);
        buf_char(out, '=');
        config_print(out, pair->value);
    }
    buf_char(out, '}');
}

const Syntax syntax_pairs = {read_pairs, print_pairs};

static AttrValue read_statistics(Cursor *c, UNUSED const AttrInfo *info)
{
    Statistics *statistics = NEW(cursor_arena(c), Statistics);
    VEC(Statistic) values = {0};
    FOR_EACH_ITEM(c, '{', '}') {
        Str name = cursor_word(c, "a statistic's name");
        cursor_expect(c, '=');
        if (str_is(name, "visualizing_index"))
            statistics->visualizing_index = cursor_int(c);
        else
            VEC_PUSH(cursor_arena(c), &values, {name, cursor_real(c)});
    }
    statistics->values.at = values.at;
    statistics->values.count = values.count;
    return (AttrValue){.statistics = values.count ? statistics : NULL};
}

static void print_statistics(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_text(out, "{visualizing_index=");
    buf_int(out, v.statistics->visualizing_index);
    FOR_EACH(statistic, v.statistics->values) {
        buf_char(out, ',');
        buf_str(out, statistic->name);
        buf_char(out, '=');
        decimal_print(out, statistic->value, 6);
    }
    buf_char(out, '}');
}

const Syntax syntax_statistics = {read_statistics, print_statistics};

/* {"name" {1,0}}, {} for a value that was lost, or a tuple of origins. */
static Origin read_origin_tree(Cursor *c)
{
    Origin origin = {.kind = ORIGIN_LOST};
    if (cursor_peek(c) == '(') {
        VEC(Origin) elements = {0};
        cursor_enter(c);
        FOR_EACH_ITEM(c, '(', ')')
            VEC_PUSH(cursor_arena(c), &elements, read_origin_tree(c));
        cursor_leave(c);
        return (Origin){ORIGIN_TUPLE, .elements = {elements.at, elements.count}};
    }
    if (cursor_eat_text(c, "[synthetic_call]"))
        return (Origin){.kind = ORIGIN_SYNTHETIC_CALL};
    cursor_expect(c, '{');
    if (cursor_peek(c) == '"') {
        origin = (Origin){ORIGIN_ARRAY, .instruction = string_read(c)};
        origin.index = cursor_peek(c) == '{' ? cursor_ints(c, '{', '}') : NO_INTS;
    }
    cursor_expect(c, '}');
    return origin;
}

static void print_origin_tree(Buf *out, const Origin *origin)
{
    if (origin->kind == ORIGIN_SYNTHETIC_CALL) {
        buf_text(out, "[synthetic_call]");
        return;
    }
    buf_char(out, origin->kind == ORIGIN_TUPLE ? '(' : '{');
    FOR_EACH(element, origin->elements) {
        buf_text(out, element == origin->elements.at ? "" : ", ");
        print_origin_tree(out, element);
    }
    if (origin->kind == ORIGIN_ARRAY)
        string_print(out, origin->instruction);
    if (origin->index.count) {
        buf_char(out, ' ');
        braced_ints_print(out, origin->index);
    }
    buf_char(out, origin->kind == ORIGIN_TUPLE ? ')' : '}');
}

static AttrValue read_origin(Cursor *c, UNUSED const AttrInfo *info)
{
    Origin *origin = NEW(cursor_arena(c), Origin);
    cursor_expect(c, '{');
    *origin = read_origin_tree(c);
    cursor_expect(c, '}');
    return (AttrValue){.origin = origin};
}

static void print_origin(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_char(out, '{');
    print_origin_tree(out, v.origin);
    buf_char(out, '}');
}

const Syntax syntax_origin = {read_origin, print_origin};

/* XLA reads the module and prints it anew, indented. Text that is no module stays as it is. */
static Str read_quoted_module(Cursor *c)
{
    Str text = string_read(c);
    Diags ignored = {0};
    Module *m = module_parse_text("", text, &ignored);
    diags_free(&ignored);
    if (!m)
        return text;
    Buf printed = {0}, indented = {0};
    module_print(&printed, m, (PrintOptions){0});
    buf_char(&indented, '\n');
    FOR_EACH(byte, printed) {
        if (*byte != '\n' && (byte == printed.at || byte[-1] == '\n'))
            buf_text(&indented, "    ");
        buf_char(&indented, *byte);
    }
    buf_text(&indented, "\n  ");
    buf_free(&printed);
    module_free(m);
    text.count = indented.count;
    text.at = buf_finish(&indented, cursor_arena(c));
    return text;
}

/* An entry is `{"lost"} : {"replacement"}`, perhaps with a comma and a module in quotes. */
static AttrValue read_recoveries(Cursor *c, UNUSED const AttrInfo *info)
{
    VEC(Recovery) list = {0};
    for (cursor_expect(c, '{'); !c->failed && !cursor_eat(c, '}');) {
        Recovery recovery = {.lost = read_origin_tree(c)};
        cursor_expect(c, ':');
        recovery.replacement = read_origin_tree(c);
        if (cursor_eat(c, ',') && cursor_peek(c) == '"')
            recovery.module = read_quoted_module(c);
        VEC_PUSH(cursor_arena(c), &list, recovery);
    }
    return (AttrValue){.recoveries = {list.at, list.count}};
}

/* The module keeps its line breaks. */
static void print_quoted_module(Buf *out, Str text)
{
    buf_text(out, ",\n  \"");
    FOR_EACH(byte, text) {
        buf_text(out, *byte == '"' || *byte == '\\' ? "\\" : "");
        buf_char(out, *byte);
    }
    buf_char(out, '"');
}

static void print_recoveries(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_text(out, "{\n");
    FOR_EACH(recovery, v.recoveries) {
        buf_text(out, "  ");
        print_origin_tree(out, &recovery->lost);
        buf_text(out, " : ");
        print_origin_tree(out, &recovery->replacement);
        if (recovery->module.count)
            print_quoted_module(out, recovery->module);
        buf_char(out, '\n');
    }
    buf_text(out, "}\n");
}

const Syntax syntax_recoveries = {read_recoveries, print_recoveries};

static const char *const log_modes[] = {"none", "default", "fusion_debugger", NULL};
static const char *const truths[] = {"false", "true", NULL};
static const Field watch_fields[] = {FIELD("log_mode", CHOICE, Watch, log_mode, log_modes),
                                     FIELD("callback_id", INT, Watch, callback_id),
                                     FIELD("partitioned", CHOICE, Watch, partitioned, truths),
                                     FIELD("op_id", INT, Watch, op_id),
                                     {.offset = 0}};

typedef VEC(Watch) WatchVec;

static void read_watch(Cursor *c, Origin array, WatchVec *list)
{
    VEC_PUSH(cursor_arena(c), list, {.array = array});
    record_read(c, watch_fields, &VEC_LAST(list), false);
}

/* `{"name"}:`, and a record or a list of those in parentheses. */
static void read_watches_of_array(Cursor *c, WatchVec *list)
{
    const char *start = cursor_mark(c);
    Origin array = read_origin_tree(c);
    if (array.kind != ORIGIN_ARRAY)
        cursor_fail(c, start, "expected the name of one array");
    if (cursor_expect(c, ':') && cursor_peek(c) != '(')
        read_watch(c, array, list);
    else
        FOR_EACH_ITEM(c, '(', ')')
            read_watch(c, array, list);
}

static AttrValue read_watches(Cursor *c, UNUSED const AttrInfo *info)
{
    WatchVec list = {0};
    FOR_EACH_ITEM(c, '{', '}')
        read_watches_of_array(c, &list);
    return (AttrValue){.watches = {list.at, list.count}};
}

bool watch_starts_array(Watches list, int64_t index)
{
    return index == 0 || !attr_equal(ATTR_ORIGIN, (AttrValue){.origin = &list.at[index].array},
                                     (AttrValue){.origin = &list.at[index - 1].array});
}

static void print_watches(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_char(out, '{');
    FOR_EACH(watch, v.watches) {
        if (watch_starts_array(v.watches, watch - v.watches.at)) {
            buf_text(out, watch == v.watches.at ? "\n  " : "),\n  ");
            print_origin_tree(out, &watch->array);
            buf_text(out, ":({");
        } else {
            buf_text(out, ",{");
        }
        record_print(out, watch_fields, watch, ',', false);
        buf_char(out, '}');
    }
    buf_text(out, v.watches.count ? ")\n}" : "}");
}

const Syntax syntax_watches = {read_watches, print_watches};
