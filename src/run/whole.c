#include "run/whole.h"

#include "interp/view.h"

const Boundary *whole_boundary(Modules modules, Module *owner, Diags *diags)
{
    const Module *m = modules.at[0];
    Boundary *boundary = NEW(&owner->arena, Boundary);
    Place header = {m->source, m->span};
    if (module_attr(m, ATTR_NUM_PARTITIONS).number <= 1)
        return NULL;
    if (modules.count > 1 || module_attr(m, ATTR_REPLICA_COUNT).number > 1)
        diag_error(diags, header,
                   "whole arrays need one module and one replica; to give each device its own "
                   "arrays, partition with hlo-opt, and run the result without --partition");
    else if (!module_boundary(m, owner, boundary))
        diag_error(diags, header,
                   "the module is partitioned already, and does not say what its whole arrays are; "
                   "run it without --partition");
    else
        return boundary;
    return NULL;
}

/* The shard within the whole array, or within the device's own, which may have padding. */
static View view_of_shard(View v, const Shard *shard, bool is_whole)
{
    for (int dim = 0; dim < v.rank; dim++)
        view_slice(&v, dim, is_whole ? shard->starts[dim] : 0, shard->sizes[dim], 1);
    return v;
}

static bool is_cut(WholeArray array)
{
    return array.sharding->kind == SHARDING_TILED;
}

/* Of an unreduced input, the first term is the array and the others are zeros. */
Tensor *whole_input_cut(const Worker *w, int64_t input, const Tensor *array, const char *origin)
{
    WholeArray whole = w->whole->inputs.at[input];
    if (!tensor_fits(array, whole.shape)) {
        program_refuse_input(w->program, input, whole.shape, array, origin, w->diags);
        return NULL;
    }
    Shard shard = shard_of(whole, w->number);
    Tensor *own = is_cut(whole) || shard.term
                      ? tensor_new(array->type, program_inputs(w->program).at[input]->dims)
                      : tensor_copy(array);
    if (!own)
        diag_error(w->diags, NOWHERE, "not enough memory for a shard of %s", origin);
    if (own && is_cut(whole) && !shard.term) {
        View to = view_of_shard(view_of(own), &shard, false);
        View from = view_of_shard(view_of(array), &shard, true);
        view_copy(&to, &from);
    }
    return own;
}

static void view_add(const View *to, const View *from)
{
    Type part = type_real_part(to->type);
    int parts = type_bytes(to->type) / type_bytes(part);
    FOR_EACH_INDEX(index, view_dims(to))
    {
        int64_t i = view_position(to, index.at) * parts, k = view_position(from, index.at) * parts;
        for (int64_t end = i + parts; i < end; i++, k++)
            if (type_is(part, CLASS_FLOAT))
                element_set_real(part, to->data, i,
                                 element_real(part, to->data, i) +
                                     element_real(part, from->data, k));
            else
                element_set_int(part, to->data, i,
                                (int64_t)((uint64_t)element_int(part, to->data, i) +
                                          (uint64_t)element_int(part, from->data, k)));
    }
}

/* Device 0 has all of a replicated array. Of any other, one holder of each shard sends it. */
static bool is_sent(WholeArray array, const Shard *shard)
{
    return array.sharding->kind != SHARDING_REPLICATED && shard->copy == 0;
}

/* Takes in the shards of one device that are first terms, or else those that are added to them. */
static bool take_shards(Worker *w, int device, bool adds, Tensor *const *outputs, Tensor **joined)
{
    Str bytes = worker_gathered(w, device);
    for (int64_t i = 0; i < w->whole->outputs.count; i++) {
        Shard shard = shard_of(w->whole->outputs.at[i], device);
        int64_t size = tensor_bytes(outputs[i]);
        if (!is_sent(w->whole->outputs.at[i], &shard) || !size)
            continue;
        Tensor *own = tensor_new(outputs[i]->type, outputs[i]->dims);
        if (!own || bytes.count < size) {
            tensor_release(own);
            return diag_error(w->diags, NOWHERE, "cannot take the result of device %d", device);
        }
        memcpy(own->data, bytes.at, size);
        bytes = (Str){bytes.at + size, bytes.count - size};
        View to = view_of_shard(view_of(joined[i]), &shard, true);
        View from = view_of_shard(view_of(own), &shard, false);
        if (adds == (shard.term > 0))
            (adds ? view_add : view_copy)(&to, &from);
        tensor_release(own);
    }
    return true;
}

static bool send_shards(Worker *w, Tensor *const *outputs)
{
    Buf own = {0};
    for (int64_t i = 0; i < w->whole->outputs.count; i++) {
        Shard shard = shard_of(w->whole->outputs.at[i], w->number);
        if (is_sent(w->whole->outputs.at[i], &shard))
            buf_bytes(&own, outputs[i]->data, tensor_bytes(outputs[i]));
    }
    bool ok = worker_gather(w, buf_view(&own));
    buf_free(&own);
    return ok;
}

bool outputs_join(Worker *w, Tensor *const *outputs, Tensor **joined)
{
    bool ok = !w->whole || send_shards(w, outputs), has_sums = false;
    for (int64_t i = 0; ok && w->has_result && i < program_outputs(w->program).count; i++) {
        const WholeArray *whole = w->whole ? &w->whole->outputs.at[i] : NULL;
        bool is_here = !whole || whole->sharding->kind == SHARDING_REPLICATED;
        joined[i] = is_here ? tensor_retain(outputs[i]) : tensor_of_shape(whole->shape);
        ok = joined[i] || diag_error(w->diags, NOWHERE, "not enough memory for the whole result");
        has_sums |= !is_here && (!is_cut(*whole) || whole->sharding->subgroups.count);
    }
    for (int adds = 0; w->whole && w->has_result && adds <= has_sums; adds++)
        for (int device = 0; ok && device < w->count; device++)
            ok = take_shards(w, device, adds, outputs, joined);
    return ok;
}
