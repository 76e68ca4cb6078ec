/* The converters for what annotates: frontend attributes, accuracy, statistics and origins. */
#include "proto/mapping.h"
#include "text/printer.h"
#include "text/reader.h"
#include "text/syntax.h"

#include <stdlib.h>

static const Record pair_record =
    RECORD(Pair, MEMBER("key", STR, Pair, key), MEMBER("value", STR, Pair, value));

static int compare_keys(const void *a, const void *b)
{
    return str_compare(((const Pair *)a)->key, ((const Pair *)b)->key);
}

static bool read_pairs(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    int64_t count;
    Pair *pairs = records_from_pb(d->home, &pair_record, owner, b->path, &count);
    for (int64_t i = 0; i < count; i++)
        pairs[i].key = str_of(name_from_pb(d->home, pairs[i].key));
    if (count > 1)
        qsort(pairs, count, sizeof *pairs, compare_keys);
    v->pairs = (Pairs){pairs, count};
    return count;
}

static void write_pairs(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    records_to_pb(e->arena, &pair_record, v.pairs.at, v.pairs.count, owner, b->path);
}

static const Record accuracy_record = RECORD(Accuracy, MEMBER("mode", INT, Accuracy, highest),
                                             MEMBER("tolerance.atol", REAL, Accuracy, atol),
                                             MEMBER("tolerance.rtol", REAL, Accuracy, rtol),
                                             MEMBER("tolerance.ulps", INT, Accuracy, ulps));

/* A tolerance of all zeros is still one. */
static bool read_accuracy(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *pb = pb_child(owner, b->path);
    if (!pb_int(pb, "mode") && !pb_has(pb, "tolerance"))
        return false;
    Accuracy *accuracy = NEW(d->home, Accuracy);
    record_from_pb(d->home, &accuracy_record, pb, accuracy);
    v->accuracy = accuracy;
    return true;
}

static void write_accuracy(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    Pb *pb = pb_make_child(e->arena, owner, b->path);
    record_to_pb(e->arena, &accuracy_record, v.accuracy, pb);
    if (!v.accuracy->highest)
        pb_make_child(e->arena, pb, "tolerance");
}

static const Record statistic_record = RECORD(Statistic, MEMBER("stat_name", STR, Statistic, name),
                                              MEMBER("stat_val", REAL, Statistic, value));

static bool read_statistics(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *pb = pb_child(owner, b->path);
    if (!pb_has(pb, "statistics"))
        return false;
    Statistics *s = NEW(d->home, Statistics);
    s->visualizing_index = pb_int(pb, "stat_index_to_visualize");
    Statistic *values =
        records_from_pb(d->home, &statistic_record, pb, "statistics", &s->values.count);
    for (int64_t i = 0; i < s->values.count; i++)
        values[i].name = str_of(name_from_pb(d->home, values[i].name));
    s->values.at = values;
    v->statistics = s;
    return true;
}

static void write_statistics(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    Pb *pb = pb_make_child(e->arena, owner, b->path);
    const Statistics *s = v.statistics;
    pb_set_int(e->arena, pb, "stat_index_to_visualize", s->visualizing_index);
    records_to_pb(e->arena, &statistic_record, s->values.at, s->values.count, pb, "statistics");
}

/* An origin is a tree in the form of the instruction's shape; a proto lists its leaves. */

static const Record array_record =
    RECORD(Origin, MEMBER("instruction_name", STR, Origin, instruction),
           MEMBER("shape_index", INTS, Origin, index));

static Origin array_from_pb(Decoder *d, const Pb *pb)
{
    Origin origin = {.kind = pb ? ORIGIN_ARRAY : ORIGIN_LOST};
    record_from_pb(d->home, &array_record, pb, &origin);
    return origin;
}

static void array_to_pb(Encoder *e, const Origin *origin, Pb *owner, const char *path)
{
    if (origin->kind == ORIGIN_ARRAY)
        record_to_pb(e->arena, &array_record, origin, pb_make_child(e->arena, owner, path));
}

static Origin all_lost(Arena *arena, const Shape *s)
{
    if (!shape_is_tuple(s))
        return (Origin){.kind = ORIGIN_LOST};
    Origin *elements = NEW_ARRAY(arena, Origin, s->elements.count);
    for (int64_t i = 0; i < s->elements.count; i++)
        elements[i] = all_lost(arena, s->elements.at[i]);
    return (Origin){ORIGIN_TUPLE, .elements = {elements, s->elements.count}};
}

static bool read_origin(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    const Pb *pb = pb_child(owner, b->path);
    if (!pb)
        return false;
    Origin *root = NEW(d->home, Origin);
    v->origin = root;
    *root = pb_int(pb, "is_synthetic_call") ? (Origin){.kind = ORIGIN_SYNTHETIC_CALL}
                                            : all_lost(d->home, d->in->shape);
    Pbs leaves = pb_children(pb, "elements");
    FOR_EACH(leaf, leaves) {
        Origin *node = root;
        Ints index = pb_ints(*leaf, "shape_index");
        FOR_EACH(i, index) {
            if (*i < 0 || *i >= node->elements.count)
                return decode_fail(d, "its origin has a part that its shape lacks");
            node = (Origin *)&node->elements.at[*i];
        }
        if (pb_has(*leaf, "original_array"))
            *node = array_from_pb(d, pb_child(*leaf, "original_array"));
    }
    return true;
}

typedef struct {
    Ints index;
    const Origin *origin;
} Leaf;
typedef VEC(Leaf) Leaves;

static void list_leaves(Arena *arena, const Origin *origin, Ints index, Leaves *leaves)
{
    if (origin->kind == ORIGIN_LOST || origin->kind == ORIGIN_ARRAY)
        VEC_PUSH(arena, leaves, {index, origin});
    for (int64_t i = 0; i < origin->elements.count; i++)
        list_leaves(arena, &origin->elements.at[i], ints_concat(arena, index, INTS(i)), leaves);
}

static void write_origin(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    Pb *pb = pb_make_child(e->arena, owner, b->path);
    pb_set_int(e->arena, pb, "is_synthetic_call", v.origin->kind == ORIGIN_SYNTHETIC_CALL);
    Leaves leaves = {0};
    list_leaves(e->arena, v.origin, NO_INTS, &leaves);
    Pb **next = pb_make_children(e->arena, pb, "elements", leaves.count);
    FOR_EACH(leaf, leaves) {
        pb_set_ints(e->arena, *next, "shape_index", leaf->index);
        array_to_pb(e, leaf->origin, *next++, "original_array");
    }
}

/* A recovery's module is a message in a proto, and in the IR its text, indented as XLA does. */

static Str module_text_from_pb(Decoder *d, const Pb *pb)
{
    Module *inner = pb ? module_from_pb(d->scratch, d->m->source->path, pb, d->diags) : NULL;
    if (pb && !inner)
        decode_fail(d, "a module in its origin_recovery_table is damaged");
    if (!inner)
        return STR("");
    Buf plain = {0}, text = {0};
    module_print(&plain, inner, (PrintOptions){0});
    module_free(inner);
    buf_char(&text, '\n');
    FOR_EACH(c, plain) {
        buf_repeat(&text, ' ', VEC_LAST(&text) == '\n' && *c != '\n' ? 4 : 0);
        buf_char(&text, *c);
    }
    buf_text(&text, "\n  ");
    buf_free(&plain);
    int64_t size = text.count;
    return (Str){buf_finish(&text, d->home), size};
}

static bool read_recoveries(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    Pbs given = pb_children(owner, b->path);
    Recovery *list = NEW_ARRAY(d->home, Recovery, given.count);
    for (int64_t i = 0; i < given.count; i++)
        list[i] = (Recovery){array_from_pb(d, pb_child(given.at[i], "old_original_array")),
                             array_from_pb(d, pb_child(given.at[i], "new_original_array")),
                             module_text_from_pb(d, pb_child(given.at[i], "recovery_module"))};
    v->recoveries = (Recoveries){list, given.count};
    return given.count;
}

static void write_recoveries(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    Pb **next = pb_make_children(e->arena, owner, b->path, v.recoveries.count);
    FOR_EACH(recovery, v.recoveries) {
        Pb *pb = *next++;
        array_to_pb(e, &recovery->lost, pb, "old_original_array");
        array_to_pb(e, &recovery->replacement, pb, "new_original_array");
        Module *inner = recovery->module.count ? module_parse_text(attr_table[b->id].name.at,
                                                                   recovery->module, e->diags)
                                               : NULL;
        if (!inner)
            continue;
        VEC_PUSH(e->arena, &e->borrowed, inner);
        module_to_pb(e, inner, pb_make_child(e->arena, pb, "recovery_module"));
    }
}

/* A proto has a list of watches for each array. */

static const Record watch_record = RECORD(
    Watch, MEMBER("log_mode", INT, Watch, log_mode), MEMBER("callback_id", INT, Watch, callback_id),
    MEMBER("partitioned", INT, Watch, partitioned), MEMBER("op_id", INT, Watch, op_id));

static bool read_watches(Decoder *d, const Binding *b, const Pb *owner, AttrValue *v)
{
    enum { LAST_MODE_IN_TEXT = 2 }; /* XLA reads the others as none. */
    VEC(Watch) list = {0};
    Pbs entries = pb_children(owner, b->path);
    FOR_EACH(entry, entries) {
        Pbs given = pb_children(*entry, "debug_attributes");
        Watch watch = {.array = array_from_pb(d, pb_child(*entry, "original_array"))};
        watch.array.kind = ORIGIN_ARRAY;
        FOR_EACH(pb, given) {
            record_from_pb(d->home, &watch_record, *pb, &watch);
            watch.log_mode = (uint64_t)watch.log_mode > LAST_MODE_IN_TEXT ? 0 : watch.log_mode;
            VEC_PUSH(d->home, &list, watch);
        }
    }
    v->watches = (Watches){list.at, list.count};
    return list.count;
}

static void write_watches(Encoder *e, const Binding *b, AttrValue v, Pb *owner)
{
    IntVec starts = {0};
    for (int64_t i = 0; i <= v.watches.count; i++)
        if (i == v.watches.count || watch_starts_array(v.watches, i))
            VEC_PUSH(e->arena, &starts, i);
    Pb **entries = pb_make_children(e->arena, owner, b->path, starts.count - 1);
    for (int64_t i = 0; i + 1 < starts.count; i++) {
        const Watch *first = &v.watches.at[starts.at[i]];
        array_to_pb(e, &first->array, entries[i], "original_array");
        records_to_pb(e->arena, &watch_record, first, starts.at[i + 1] - starts.at[i], entries[i],
                      "debug_attributes");
    }
}

const Converter convert_watches = {read_watches, write_watches};
const Converter convert_pairs = {read_pairs, write_pairs};
const Converter convert_accuracy = {read_accuracy, write_accuracy};
const Converter convert_statistics = {read_statistics, write_statistics};
const Converter convert_origin = {read_origin, write_origin};
const Converter convert_recoveries = {read_recoveries, write_recoveries};
