/* Rules about called computations, beyond their signatures. */
#include "verify/verifier.h"

static Str thread_name(Str thread)
{
    return thread.count ? thread : STR("main");
}

static bool check_threads(Verifier *v, const Instr *in)
{
    Str thread = in->parent->thread;
    FOR_EACH(a, in->attrs) {
        Computations callees = attr_callees(a);
        FOR_EACH(callee, callees)
            if (!str_equal(thread_name((*callee)->thread), thread_name(thread)))
                return instr_error(v->diags, in, attr_place(in, a->id),
                                   "'%.200s' must be on the thread \"%.*s\", not \"%.*s\"",
                                   (*callee)->name, STR_ARGS(thread_name(thread)),
                                   STR_ARGS(thread_name((*callee)->thread)));
    }
    return true;
}

static bool check_fusion(Verifier *v, const Instr *fusion)
{
    const Computation *fused = attr_computation(fusion, ATTR_CALLS);
    if (fused == v->module->entry)
        return instr_error(v->diags, fusion, attr_place(fusion, ATTR_CALLS),
                           "the entry computation cannot be fused");
    if (fused->caller != fusion)
        return instr_error(v->diags, fusion, attr_place(fusion, ATTR_CALLS),
                           "a fusion owns its computation, but '%.200s' also calls '%.200s'",
                           fused->caller->name, fused->name);
    FOR_EACH_INSTR(in, fused) {
        if (instr_is_root(in) ? in->use_count == 0 : in->use_count || instr_has_effect(in))
            continue;
        return instr_error(v->diags, in, instr_place(in),
                           "within the fusion '%.200s' the root alone must be without users",
                           fusion->name);
    }
    return true;
}

/* A backend runs more than one instruction at once only on another thread, or as a marked group. */
static bool check_async_computation(Verifier *v, const Instr *start)
{
    const Computation *wrapped = attr_computation(start, ATTR_CALLS);
    Pairs marks = attr(start, ATTR_FRONTEND_ATTRIBUTES).pairs;
    if (!str_is(thread_name(wrapped->thread), "main") || attr_present(start, ATTR_ASYNC_THREAD) ||
        pairs_get(marks, "_collectives_group").at || wrapped->caller != start)
        return true;
    FOR_EACH_INSTR(in, wrapped)
        if (!instr_is_root(in) && in->op != OP_PARAMETER && in->op != OP_GET_TUPLE_ELEMENT &&
            in->op != OP_SEND && in->op != OP_RECV)
            return instr_error(
                v->diags, in, instr_place(in),
                "'%.200s' is asynchronous, and may hold only parameters, sends, recvs and its root",
                wrapped->name);
    return true;
}

static bool is_decimal(Str text)
{
    for (int64_t i = 0; i < text.count; i++)
        if (text.at[i] < '0' || text.at[i] > '9')
            return false;
    return text.count > 0;
}

static bool check_composite(Verifier *v, const Instr *call)
{
    Pairs pairs = attr(call, ATTR_FRONTEND_ATTRIBUTES).pairs;
    Str attributes = pairs_get(pairs, "composite.attributes");
    Str version = pairs_get(pairs, "composite.version");
    const char *need = NULL;
    if (pairs_get(pairs, "composite.name").count == 0)
        need = "a composite.name";
    else if (attributes.at && attributes.count == 0)
        need = "composite.attributes, if given, not to be empty";
    else if (version.at && !is_decimal(version))
        need = "composite.version, if given, to be a number from 0";
    return !need || instr_error(v->diags, call, attr_place(call, ATTR_FRONTEND_ATTRIBUTES),
                                "in frontend_attributes, a composite call needs %s", need);
}

static bool devices_equal(const Devices *a, const Devices *b)
{
    if (!ints_equal(a->dims, b->dims))
        return false;
    /* Of two compact forms, which may be vast, only a sample is compared. */
    bool listed = a->ids.count || b->ids.count;
    int64_t count = ints_product(a->dims);
    for (int64_t at = count - 1; at > 0; at = listed ? at - 1 : at / 2)
        if (devices_at(a, at) != devices_at(b, at))
            return false;
    return true;
}

/* Metadata, and the form in which the devices are written, do not matter. */
static bool shardings_place_alike(const Sharding *a, const Sharding *b)
{
    if (a->named || b->named)
        return true;
    if (a->kind != b->kind || a->device != b->device || a->elements.count != b->elements.count ||
        a->last_tile_replicated != b->last_tile_replicated ||
        !ints_equal(a->subgroups, b->subgroups) || !devices_equal(&a->tiles, &b->tiles))
        return false;
    for (int64_t i = 0; i < a->elements.count; i++)
        if (!shardings_place_alike(a->elements.at[i], b->elements.at[i]))
            return false;
    return true;
}

/* One value passes through all of these instructions. `*first` is the first that has a sharding. */
static bool check_same_sharding(Verifier *v, const Instr **first, const Instr *in)
{
    if (!attr_present(in, ATTR_SHARDING))
        return true;
    if (!*first)
        *first = in;
    return shardings_place_alike(attr(*first, ATTR_SHARDING).sharding,
                                 attr(in, ATTR_SHARDING).sharding) ||
           instr_error(v->diags, in, attr_place(in, ATTR_SHARDING),
                       "it holds the same value as '%.200s', and must have the same sharding",
                       (*first)->name);
}

static bool check_while_sharding(Verifier *v, const Instr *loop)
{
    const Computation *body = attr_computation(loop, ATTR_BODY);
    const Instr *first = NULL;
    return check_same_sharding(v, &first, loop) && check_same_sharding(v, &first, body->root) &&
           check_same_sharding(v, &first, body->parameters.at[0]) &&
           check_same_sharding(v, &first, attr_computation(loop, ATTR_CONDITION)->parameters.at[0]);
}

static bool check_branch_sharding(Verifier *v, const Instr *conditional)
{
    Computations branches = attr(conditional, ATTR_BRANCHES).computations;
    const Instr *first = NULL;
    bool ok = check_same_sharding(v, &first, conditional);
    FOR_EACH(branch, branches)
        ok = ok && check_same_sharding(v, &first, (*branch)->root);
    return ok;
}

bool verify_callees(Verifier *v, const Instr *in)
{
    switch (in->op) {
    case OP_FUSION:
        return check_threads(v, in) && check_fusion(v, in);
    case OP_WHILE:
        return check_threads(v, in) && check_while_sharding(v, in);
    case OP_CONDITIONAL:
        return check_threads(v, in) && check_branch_sharding(v, in);
    case OP_ASYNC_START:
        return check_async_computation(v, in);
    case OP_CALL:
        return !attr_int(in, ATTR_IS_COMPOSITE) || check_composite(v, in);
    default:
        return true;
    }
}
