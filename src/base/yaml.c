#include "base/yaml.h"

#include "base/map.h"
#include "base/suggest.h"

#include <errno.h>
#include <stdlib.h>
#include <yaml.h>

/* Aliases can make a small file describe a huge tree, which its reader would then walk. */
enum { DEPTH_LIMIT = 100, ALIASED_NODE_LIMIT = 1000000 };

typedef struct {
    Yaml *node;
    int64_t size; /* Nodes, with aliases expanded. */
} Anchor;

typedef struct {
    Arena *arena;
    const Source *source;
    Diags *diags;
    yaml_parser_t parser;
    yaml_event_t event;
    Map anchors;
    int64_t nodes, aliased_nodes;
    int64_t start;             /* Past a byte order mark. */
    int64_t character, offset; /* libyaml counts characters, and we count bytes. */
} Reader;

static bool is_continuation(char c)
{
    return (c & 0xc0) == 0x80;
}

static uint32_t offset_of(Reader *r, yaml_mark_t mark)
{
    const char *text = r->source->text;
    for (; r->character < (int64_t)mark.index && r->offset < r->source->size; r->character++)
        while (is_continuation(text[++r->offset]))
            continue;
    for (; r->character > (int64_t)mark.index && r->offset > r->start; r->character--)
        while (is_continuation(text[--r->offset]))
            continue;
    return r->offset;
}

static Place place_of(Reader *r, yaml_mark_t begin, yaml_mark_t end)
{
    uint32_t from = offset_of(r, begin);
    return (Place){r->source, {from, offset_of(r, end)}};
}

static bool syntax_error(Reader *r)
{
    const yaml_parser_t *p = &r->parser;
    if (p->error == YAML_MEMORY_ERROR)
        out_of_memory();
    if (p->error == YAML_READER_ERROR) {
        uint32_t at = r->start + p->problem_offset;
        return diag_error(r->diags, (Place){r->source, {at, at}}, "%s: YAML must be UTF-8 text",
                          p->problem);
    }
    Place place = place_of(r, p->problem_mark, p->problem_mark);
    if (r->source->text[place.span.begin] == '\t')
        return diag_error(r->diags, place, "YAML is indented with spaces, not tabs");
    diag_error(r->diags, place, "invalid YAML: %s", p->problem);
    if (p->context && p->context_mark.index != p->problem_mark.index)
        diag_note(r->diags, place_of(r, p->context_mark, p->context_mark), "%s", p->context);
    const char *space = strstr(r->source->text, "\xc2\xa0");
    uint32_t at = space ? space - r->source->text : 0;
    if (space)
        diag_note(r->diags, (Place){r->source, {at, at}}, "this is a no-break space, not a blank");
    return false;
}

static bool advance(Reader *r)
{
    yaml_event_delete(&r->event);
    return yaml_parser_parse(&r->parser, &r->event) || syntax_error(r);
}

static Yaml *read_node(Reader *r, int depth);

static bool read_key(Reader *r, Yaml *map, Map *seen, int depth)
{
    Yaml *key = read_node(r, depth);
    if (!key || !yaml_expect(key, YAML_SCALAR, "a key", r->diags))
        return false;
    void **slot = map_str_slot(seen, str_of(key->text));
    if (*slot)
        return diag_error(r->diags, key->place, "the key '%s' appears twice", key->text);
    *slot = key;
    VEC_PUSH(r->arena, &map->keys, key);
    return advance(r);
}

/* `<<: *other`, or a list of such maps, gives a map the keys that it lacks. */
static bool merge_keys(Reader *r, Yaml *map, Map *seen)
{
    Yaml own = *map, *merged = (Yaml *)yaml_get(map, "<<");
    if (!merged)
        return true;
    *map = (Yaml){YAML_MAP, own.place, .text = ""};
    YamlList others = merged->kind == YAML_LIST ? (YamlList){merged->items.at, merged->items.count}
                                                : (YamlList){&merged, 1};
    for (int64_t i = -1; i < others.count; i++) {
        const Yaml *from = i < 0 ? &own : others.at[i];
        if (!yaml_expect(from, YAML_MAP, "what << merges", r->diags))
            return false;
        for (int64_t k = 0; k < from->keys.count; k++) {
            Yaml *key = from->keys.at[k];
            void **slot = map_str_slot(seen, str_of(key->text));
            if (i < 0 ? strcmp(key->text, "<<") == 0 : *slot != NULL)
                continue;
            *slot = key;
            VEC_PUSH(r->arena, &map->keys, key);
            VEC_PUSH(r->arena, &map->items, from->items.at[k]);
        }
    }
    return true;
}

static bool read_items(Reader *r, Yaml *node, int depth)
{
    if (depth > DEPTH_LIMIT)
        return diag_error(r->diags, node->place, "YAML nests more than %d deep", DEPTH_LIMIT);
    Map seen = {.arena = r->arena};
    while (advance(r)) {
        if (r->event.type == YAML_SEQUENCE_END_EVENT || r->event.type == YAML_MAPPING_END_EVENT)
            return merge_keys(r, node, &seen);
        if (node->kind == YAML_MAP && !read_key(r, node, &seen, depth))
            return false;
        Yaml *item = read_node(r, depth);
        if (!item)
            return false;
        VEC_PUSH(r->arena, &node->items, item);
    }
    return false;
}

static bool read_scalar(Reader *r, Yaml *node)
{
    Str text = {(const char *)r->event.data.scalar.value, (int64_t)r->event.data.scalar.length};
    if (memchr(text.at, '\0', text.count))
        return diag_error(r->diags, node->place, "this text holds a NUL");
    bool is_null = r->event.data.scalar.plain_implicit &&
                   (!text.count || str_is(text, "~") || str_is(text, "null"));
    node->kind = is_null ? YAML_NULL : YAML_SCALAR;
    node->text = is_null ? "" : str_copy(r->arena, text);
    return true;
}

static Yaml *read_alias(Reader *r, Place place)
{
    const char *name = (const char *)r->event.data.alias.anchor;
    const Anchor *anchor = map_str_get(&r->anchors, str_of(name));
    if (!anchor) {
        diag_error(r->diags, place, "no anchor named '%s'; quote text that starts with *", name);
        return NULL;
    }
    r->nodes += anchor->size;
    r->aliased_nodes += anchor->size;
    if (r->aliased_nodes <= ALIASED_NODE_LIMIT)
        return anchor->node;
    diag_error(r->diags, place, "aliases stand for more than %d values", ALIASED_NODE_LIMIT);
    return NULL;
}

/* The anchor or the tag of the node that an event starts; NULL if it has none. */
#define EVENT_PROPERTY(e, property)                                                                \
    ((const char *)((e)->type == YAML_SCALAR_EVENT          ? (e)->data.scalar.property            \
                    : (e)->type == YAML_MAPPING_START_EVENT ? (e)->data.mapping_start.property     \
                                                            : (e)->data.sequence_start.property))

/* Starts at the node's first event and stops at its last. */
static Yaml *read_node(Reader *r, int depth)
{
    Place place = place_of(r, r->event.start_mark, r->event.end_mark);
    if (r->event.type == YAML_ALIAS_EVENT)
        return read_alias(r, place);
    const char *tag = EVENT_PROPERTY(&r->event, tag), *name = EVENT_PROPERTY(&r->event, anchor);
    if (tag && !str_starts_with(str_of(tag), "tag:yaml.org,")) {
        diag_error(r->diags, place,
                   "YAML reads this ! as a tag, and would drop it; put the text in quotes, or "
                   "write 'not' before a command");
        return NULL;
    }
    name = name ? str_copy(r->arena, str_of(name)) : NULL;
    int64_t nodes_before = r->nodes++;
    Yaml *node = NEW(r->arena, Yaml);
    *node =
        (Yaml){r->event.type == YAML_MAPPING_START_EVENT ? YAML_MAP : YAML_LIST, place, .text = ""};
    if (r->event.type == YAML_SCALAR_EVENT ? !read_scalar(r, node)
                                           : !read_items(r, node, depth + 1))
        return NULL;
    if (name) {
        Anchor *anchor = NEW(r->arena, Anchor);
        *anchor = (Anchor){node, r->nodes - nodes_before};
        *map_str_slot(&r->anchors, str_of(name)) = anchor;
    }
    return node;
}

static const Yaml *read_stream(Reader *r)
{
    Yaml *root = NULL;
    while (advance(r)) {
        if (r->event.type == YAML_STREAM_END_EVENT) {
            Yaml nothing = {YAML_NULL, {r->source, {0, 0}}, .text = ""};
            return root ? root : COPY_ARRAY(r->arena, &nothing, 1);
        }
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        Place start = place_of(r, r->event.start_mark, r->event.end_mark);
        Yaml *document = advance(r) ? read_node(r, 0) : NULL;
        if (!document)
            return NULL;
        if (document->kind == YAML_NULL)
            continue;
        if (root) {
            diag_error(r->diags, start, "a second YAML document starts here; one is expected");
            return NULL;
        }
        root = document;
    }
    return NULL;
}

const Yaml *yaml_parse(Arena *arena, const Source *source, Diags *diags)
{
    Reader r = {arena, source, diags, .anchors = {.arena = arena}};
    r.start = r.offset = str_starts_with((Str){source->text, source->size}, "\xef\xbb\xbf") ? 3 : 0;
    if (!yaml_parser_initialize(&r.parser))
        out_of_memory();
    yaml_parser_set_encoding(&r.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)source->text + r.start,
                                 source->size - r.start);
    const Yaml *root = read_stream(&r);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    return root;
}

const Yaml *yaml_get(const Yaml *map, const char *key)
{
    for (int64_t i = 0; i < map->keys.count; i++)
        if (strcmp(map->keys.at[i]->text, key) == 0)
            return map->items.at[i];
    return NULL;
}

bool yaml_expect(const Yaml *node, YamlKind kind, const char *what, Diags *diags)
{
    static const char *const names[] = {"empty", "a single value", "a list", "a map"};
    return node->kind == kind || diag_error(diags, node->place, "%s must be %s, but is %s", what,
                                            names[kind], names[node->kind]);
}

static bool check_key(const Yaml *key, const char *known, const char *what, Diags *diags)
{
    Suggestion near = {.word = str_of(key->text)};
    for (const char *at = known; *at; at += *at == ' ') {
        Str word = {at, (int64_t)strcspn(at, " ")};
        if (str_equal(word, near.word))
            return true;
        char candidate[SUGGEST_LONGEST + 1] = {0};
        suggest_consider(&near, memcpy(candidate, word.at, min64(word.count, SUGGEST_LONGEST)));
        at += word.count;
    }
    if (*suggest_text(&near))
        return diag_error(diags, key->place, "unknown key '%s'%s", key->text, suggest_text(&near));
    return diag_error(diags, key->place, "unknown key '%s'; %s has: %s", key->text, what, known);
}

bool yaml_check_keys(const Yaml *node, const char *known, const char *what, Diags *diags)
{
    bool ok = yaml_expect(node, YAML_MAP, what, diags);
    FOR_EACH(key, node->keys)
        ok &= check_key(*key, known, what, diags);
    return ok;
}

bool yaml_get_text(const Yaml *map, const char *key, const char **value, Diags *diags)
{
    const Yaml *node = yaml_get(map, key);
    if (node && !yaml_expect(node, YAML_SCALAR, key, diags))
        return false;
    *value = node ? node->text : *value;
    return true;
}

bool yaml_get_int(const Yaml *map, const char *key, int64_t least, int64_t *value, Diags *diags)
{
    const Yaml *node = yaml_get(map, key);
    if (!node)
        return true;
    char *end;
    errno = 0;
    *value = strtoll(node->text, &end, 10);
    return (!errno && end != node->text && !*end && *value >= least) ||
           diag_error(diags, node->place, "%s must be a whole number of at least %lld", key,
                      (long long)least);
}

bool yaml_get_real(const Yaml *map, const char *key, double least, double *value, Diags *diags)
{
    const Yaml *node = yaml_get(map, key);
    if (!node)
        return true;
    char *end;
    *value = strtod(node->text, &end);
    return (end != node->text && !*end && *value >= least) ||
           diag_error(diags, node->place, "%s must be a number of at least %g", key, least);
}

bool yaml_get_scalars(Arena *arena, const Yaml *map, const char *key, YamlList *value, Diags *diags)
{
    Yaml *node = (Yaml *)yaml_get(map, key);
    if (!node)
        return true;
    if (node->kind != YAML_SCALAR && !yaml_expect(node, YAML_LIST, key, diags))
        return false;
    *value = node->kind == YAML_LIST ? (YamlList){node->items.at, node->items.count}
                                     : (YamlList){COPY_ARRAY(arena, &node, 1), 1};
    FOR_EACH(item, *value)
        if (!yaml_expect(*item, YAML_SCALAR, arena_printf(arena, "an item of %s", key), diags))
            return false;
    return true;
}
