/* Shardings and frontend attributes, which any operation, argument or result may carry. */
#include "stablehlo/translator.h"

#include "ir/tiling.h"

#include <stdlib.h>

static void add_pair(Translator *t, InstrAnnotations *a, Str key, Str value)
{
    VEC_PUSH(t->arena, &a->frontend, {str_of(word_from_text(t, key)), value});
}

/* XLA carries Shardy's attributes as text, and a sharding in its own form too. */
static void add_shardy(Translator *t, InstrAnnotations *a, const Entry *entry, bool is_argument)
{
    Str text = entry_term(t, entry, TERM_VERBATIM)->text, body = shardy_body(text, '<', '>');
    bool is_rule = str_is(entry->key, "sdy.sharding_rule");
    Buf value = {0};
    buf_text(&value, is_rule       ? "#sdy.op_sharding_rule"
                     : is_argument ? "#sdy.sharding"
                                   : "#sdy.sharding_per_value");
    buf_str(&value, body);
    if (spend(t, value.count))
        add_pair(t, a, is_rule ? STR("xla.sdy.sharding_rule") : STR("xla.sdy.sharding"),
                 lasting(t, buf_view(&value)));
    if (!is_rule && !a->sharding)
        a->sharding = shardy_sharding(t, buf_view(&value));
    buf_free(&value);
}

InstrAnnotations read_annotations(Translator *t, Entries attributes, bool is_argument)
{
    InstrAnnotations a = {0};
    FOR_EACH(entry, attributes) {
        if (str_is(entry->key, "mhlo.sharding")) {
            a.sharding = entry_value(t, entry, ATTR_SHARDING).sharding;
        } else if (str_is(entry->key, "sdy.sharding") || str_is(entry->key, "sdy.sharding_rule")) {
            add_shardy(t, &a, entry, is_argument);
        } else if (str_is(entry->key, "mhlo.frontend_attributes")) {
            const Term *dictionary = entry_term(t, entry, TERM_DICTIONARY);
            FOR_EACH(item, dictionary->items)
                if (spend(t, item->key.count + 1))
                    add_pair(t, &a, item->key, entry_text(t, item));
        }
    }
    return a;
}

static int by_key(const void *a, const void *b)
{
    const Pair *x = a, *y = b;
    int order = str_compare(x->key, y->key);
    return order ? order : str_compare(x->value, y->value);
}

Pairs pairs_sorted(Translator *t, const InstrAnnotations *annotations)
{
    int64_t count = annotations->frontend.count, kept = 0;
    Pair *pairs = COPY_ARRAY(&t->module->arena, annotations->frontend.at, count);
    if (count)
        qsort(pairs, count, sizeof *pairs, by_key);
    for (int64_t i = 0; i < count; i++)
        if (!kept || !str_equal(pairs[kept - 1].key, pairs[i].key))
            pairs[kept++] = pairs[i];
    return (Pairs){pairs, kept};
}

/* A transfer has more parts than the operation has results, and they share the first's sharding. */
static const Sharding *sharding_for(Translator *t, const Instr *in, const Sharding *sharding)
{
    bool is_tuple = shape_is_tuple(in->shape);
    if (sharding->kind == SHARDING_TILED && !sharding->named &&
        ints_product(sharding->tiles.dims) == 1)
        sharding = NEW(&t->module->arena, Sharding); /* Older JAX writes one tile for replicated. */
    if (sharding->kind == SHARDING_TUPLE && is_tuple &&
        sharding->elements.count == in->shape->leaf_count)
        return sharding;
    if (sharding->kind == SHARDING_TUPLE) {
        if (!sharding->elements.count ||
            !(op_has(in->op, TRAIT_TRANSFER) || sharding->elements.count == 1))
            return NULL;
        sharding = sharding->elements.at[0];
    }
    return is_tuple ? sharding_for_leaves(&t->module->arena, sharding, in->shape->leaf_count)
                    : sharding;
}

void annotate(Translator *t, Instr *in, const InstrAnnotations *annotations)
{
    if (!in || failed(t))
        return;
    if (annotations->sharding)
        attr_set(in, ATTR_SHARDING,
                 (AttrValue){.sharding = sharding_for(t, in, annotations->sharding)});
    if (!annotations->frontend.count)
        return;
    InstrAnnotations all = {0};
    Pairs lists[] = {attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs,
                     {annotations->frontend.at, annotations->frontend.count}};
    for (int i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH(pair, lists[i])
            VEC_PUSH(t->arena, &all.frontend, *pair);
    attr_set(in, ATTR_FRONTEND_ATTRIBUTES, (AttrValue){.pairs = pairs_sorted(t, &all)});
}

void frontend_set(Translator *t, Instr *in, const char *key, Str value)
{
    InstrAnnotations one = {0};
    add_pair(t, &one, str_of(key), lasting(t, value));
    annotate(t, in, &one);
}
