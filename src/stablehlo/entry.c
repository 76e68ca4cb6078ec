/* What the entry's arguments and results say about themselves: layouts, names and donation. JAX
 * puts that on each of them. XLA's exporter, which PyTorch and TensorFlow use, lists it on the
 * module. */
#include "stablehlo/translator.h"

#include "text/reader.h"

Entries attributes_at(Translator *t, const Operation *op, const char *list, int64_t index)
{
    Entries all = entry_term(t, FIELD_OF(op, list), TERM_LIST)->items;
    Entries found =
        entry_term(t, index < all.count ? &all.at[index] : NULL, TERM_DICTIONARY)->items;
    return spend(t, found.count) ? found : (Entries){0};
}

/* `layout` is as HLO writes it. */
static const Shape *with_layout_text(Translator *t, const Shape *shape, Str layout,
                                     const Entry *entry)
{
    Buf text = {0};
    Diags diags = {0};
    shape_print(&text, shape, false);
    buf_str(&text, layout);
    const Shape *laid = shape_parse(t->module, "", buf_view(&text), &diags);
    if (!laid)
        entry_fail(t, entry, "is no layout: %s", diags.list.at[0].message);
    buf_free(&text);
    diags_free(&diags);
    return laid ? laid : shape;
}

/* mhlo.layout_mode is "default", "auto", or a layout. */
static const Shape *laid_out(Translator *t, const Shape *shape, Entries attributes)
{
    const Entry *entry = entries_find(attributes, "mhlo.layout_mode");
    Str mode = entry_term(t, entry, TERM_STRING)->text;
    return str_starts_with(mode, "{") && shape_is_array(shape) && spend(t, mode.count)
               ? with_layout_text(t, shape, mode, entry)
               : shape;
}

/* A list's item; NULL if the list is absent or shorter. */
static const Entry *item_at(Translator *t, const Entry *list, int64_t index)
{
    Entries items = entry_term(t, list, TERM_LIST)->items;
    return index < items.count && spend(t, 1) ? &items.at[index] : NULL;
}

/* An array has its axes from minor to major, and a list of tiles. A tuple has a list of each. */
static const Shape *laid_out_by_lists(Translator *t, const Shape *shape, const Entry *order,
                                      const Entry *tiles)
{
    if ((!order && !tiles) || !(shape_is_array(shape) || shape_is_tuple(shape)))
        return shape;
    if (shape_is_tuple(shape)) {
        const Shape **parts = COPY_ARRAY(t->arena, shape->elements.at, shape->elements.count);
        for (int64_t i = 0; i < shape->elements.count && spend(t, 1); i++)
            parts[i] = laid_out_by_lists(t, parts[i], item_at(t, order, i), item_at(t, tiles, i));
        return shape_tuple(shape->table, (ShapeList){parts, shape->elements.count});
    }
    Ints axes = entry_ints(t, order);
    IntLists sizes = entry_table(t, tiles);
    Buf text = {0};
    buf_char(&text, '{');
    ints_print(&text, axes.count ? axes : shape->layout.minor_to_major);
    FOR_EACH(tile, sizes) {
        buf_text(&text, tile == sizes.at ? ":T(" : "(");
        ints_print(&text, *tile);
        buf_char(&text, ')');
    }
    buf_char(&text, '}');
    shape = with_layout_text(t, shape, buf_view(&text), order ? order : tiles);
    buf_free(&text);
    return shape;
}

static void describe_layouts(Translator *t, const Operation *module, const Operation *op)
{
    static const char *const lists[2][2] = {
        {"mhlo.xla_entry_computation_parameter_layouts",
         "mhlo.xla_entry_computation_parameter_tiles"},
        {"mhlo.xla_entry_computation_result_layout", "mhlo.xla_entry_computation_result_tiles"}};
    Signature own = computation_signature(t->module->entry);
    bool is_one = op->regions.at[0]->last->operands.count == 1;
    ShapeList sides[] = {own.parameters->elements,
                         is_one ? SHAPES(own.result) : own.result->elements};
    const Shape *tuples[2];
    for (int side = 0; side < 2; side++) {
        const Shape **shapes = COPY_ARRAY(t->arena, sides[side].at, sides[side].count);
        for (int64_t i = 0; i < sides[side].count; i++)
            shapes[i] =
                laid_out(t, shapes[i], attributes_at(t, op, side ? "res_attrs" : "arg_attrs", i));
        const Entry *order = FIELD_OF(module, lists[side][0]),
                    *tiles = FIELD_OF(module, lists[side][1]);
        if (side && !is_one) /* They are listed as one tuple. */
            order = item_at(t, order, 0), tiles = item_at(t, tiles, 0);
        tuples[side] = laid_out_by_lists(
            t, shape_tuple(t->module->shapes, (ShapeList){shapes, sides[side].count}), order,
            tiles);
    }
    module_set_attr(
        t->module, ATTR_ENTRY_LAYOUT,
        (AttrValue){.signature = {tuples[0], is_one ? tuples[1]->elements.at[0] : tuples[1]}});
}

/* Users know the entry's arguments by name, so those have the first choice. */
static void claim_names(Translator *t)
{
    Map taken = {.arena = t->arena};
    FOR_EACH(parameter, t->module->entry->parameters) {
        void **owner = map_str_slot(&taken, str_of((*parameter)->name));
        (*parameter)->provisional = *owner;
        *owner = *parameter;
    }
}

static void describe_arguments(Translator *t, const Operation *op)
{
    Arena *arena = &t->module->arena;
    InstrVec parameters = t->module->entry->parameters;
    int64_t results = op->regions.at[0]->last->operands.count;
    VEC(Alias) aliases = {0}, donors = {0};
    for (int64_t i = 0; i < parameters.count; i++) {
        Entries attributes = attributes_at(t, op, "arg_attrs", i);
        const Entry *alias = entries_find(attributes, "tf.aliasing_output");
        int64_t output = entry_int(t, alias, 0);
        if (alias && (output < 0 || output >= results))
            entry_fail(t, alias, "must be the number of a result");
        if (alias)
            VEC_PUSH(arena, &aliases,
                     {results == 1 ? NO_INTS : ints_copy(arena, INTS(output)), .operand = i});
        else if (entry_int(t, entries_find(attributes, "jax.buffer_donor"), 0))
            VEC_PUSH(arena, &donors, {.operand = i});
        Ints replication = entry_ints(t, entries_find(attributes, "mhlo.parameter_replication"));
        if (entry_int(t, entries_find(attributes, "mhlo.is_same_data_across_replicas"), 0))
            replication = ints_repeat(t->arena, true, parameters.at[i]->shape->leaf_count);
        attr_set_ints(parameters.at[i], ATTR_PARAMETER_REPLICATION, replication);
    }
    module_set_attr(t->module, ATTR_INPUT_OUTPUT_ALIAS,
                    (AttrValue){.aliases = {aliases.at, aliases.count}});
    module_set_attr(t->module, ATTR_BUFFER_DONOR,
                    (AttrValue){.aliases = {donors.at, donors.count}});
}

static Ints lasting_ints(Translator *t, Entries entries, const char *key)
{
    return ints_copy(&t->module->arena, entry_ints(t, entries_find(entries, key)));
}

/* [{alias = {kind = "may_alias", parameter_index = ..., parameter_number = 0}, output_index = ...}]
 */
static void describe_aliases(Translator *t, const Entry *listed)
{
    VEC(Alias) aliases = {0};
    for (const Entry *item; (item = item_at(t, listed, aliases.count));) {
        Entries outer = entry_term(t, item, TERM_DICTIONARY)->items;
        Entries inner = entry_term(t, entries_find(outer, "alias"), TERM_DICTIONARY)->items;
        if (!spend(t, outer.count + inner.count))
            return;
        Str kind = entry_term(t, entries_find(inner, "kind"), TERM_STRING)->text;
        VEC_PUSH(&t->module->arena, &aliases,
                 {lasting_ints(t, outer, "output_index"),
                  entry_int(t, entries_find(inner, "parameter_number"), 0),
                  lasting_ints(t, inner, "parameter_index"), str_is(kind, "must_alias")});
    }
    if (aliases.count)
        module_set_attr(t->module, ATTR_INPUT_OUTPUT_ALIAS,
                        (AttrValue){.aliases = {aliases.at, aliases.count}});
}

/* A result that has no sharding takes the one that reaches it, as JAX asks when it compiles. */
static void describe_results(Translator *t, const Operation *op)
{
    Module *m = t->module;
    IntVec open = {0};
    for (int64_t i = 0; i < op->regions.at[0]->last->operands.count; i++) {
        Entries attributes = attributes_at(t, op, "res_attrs", i);
        VEC_PUSH(&m->arena, &open,
                 !entries_get(attributes, "sdy.sharding") &&
                     !entries_get(attributes, "mhlo.sharding"));
    }
    if (module_attr(m, ATTR_NUM_PARTITIONS).number == 1 || !ints_contain(ints_of(open), true))
        return;
    open.count = ints_contain(ints_of(open), false) ? open.count : 1;
    module_set_attr(m, ATTR_PROPAGATE_TO_OUTPUT, (AttrValue){.ints = ints_of(open)});
}

void describe_entry(Translator *t, const Operation *module, const Operation *function)
{
    describe_layouts(t, module, function);
    describe_arguments(t, function);
    report_failure(t, function);
    describe_aliases(t, FIELD_OF(module, "mhlo.input_output_alias"));
    describe_results(t, function);
    claim_names(t);
}
