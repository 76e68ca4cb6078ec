/* hlo.h: editing. These check what the IR's own functions assume. */
#include "api/handles.h"
#include "passes/pass.h"

#include <stdlib.h>

static int compare_ids(const void *a, const void *b)
{
    return instr_behind(*(hlo_instruction *const *)a)->id -
           instr_behind(*(hlo_instruction *const *)b)->id;
}

hlo_instruction **hlo_instruction_users(const hlo_instruction *instruction)
{
    const Instr *in = instr_behind(instruction);
    hlo_instruction **users = api_alloc((in->use_count + 1) * sizeof(hlo_instruction *));
    int count = 0, distinct = 0;
    FOR_EACH_USE(use, in)
        users[count++] = instr_handle(use->user);
    qsort(users, count, sizeof(hlo_instruction *), compare_ids);
    for (int i = 0; i < count; i++)
        if (users[i] != users[i + 1])
            users[distinct++] = users[i];
    users[distinct] = NULL;
    return users;
}

/* Whether both are there, and in one computation. */
static bool check_pair(const Instr *in, const Instr *other, Diags *diags)
{
    if (!in || !other)
        return diag_error(diags, NOWHERE, "an instruction is NULL");
    if (in->removed || other->removed)
        return diag_error(diags, NOWHERE, "'%.200s' has been removed",
                          (in->removed ? in : other)->name);
    return in->parent == other->parent ||
           diag_error(diags, instr_place(in), "'%.200s' is in another computation than '%.200s'",
                      other->name, in->name);
}

/* Collects `top` and the new instructions that it is built from. None that is older than every new
 * user of `in` can lead to one, so the walk stays near. */
static void find_supports(Map *found, const Instr *in, Instr *top)
{
    int oldest = INT32_MAX;
    FOR_EACH_USE(use, in)
        oldest = use->user->provisional ? (int)min64(oldest, use->user->id) : oldest;
    InstrVec pending = {0};
    VEC_PUSH(found->arena, &pending, top);
    while (pending.count) {
        Instr *next = VEC_POP(&pending);
        if (map_get(found, next))
            continue;
        map_put(found, next, next);
        for (int i = 0; i < next->operand_count; i++)
            if (next->operands[i]->provisional && next->operands[i]->id >= oldest)
                VEC_PUSH(found->arena, &pending, next->operands[i]);
    }
}

static void replace(Instr *in, Instr *replacement)
{
    Arena arena = {0};
    Map supports = {.arena = &arena};
    find_supports(&supports, in, replacement);
    bool stays = in->op == OP_PARAMETER;
    FOR_EACH_USE(use, in)
        stays |= map_get(&supports, use->user) != NULL;
    if (stays) {
        FOR_EACH_USE(use, in)
            if (!map_get(&supports, use->user))
                instr_set_operand(use->user, use_operand_index(use), replacement);
        if (instr_is_root(in))
            computation_set_root(in->parent, replacement);
    } else {
        instr_copy_control_edges(in, replacement);
        pass_replace(&(PassContext){in->parent->module, .scratch = &arena, .lasting = &arena}, in,
                     replacement);
    }
    arena_free(&arena);
}

bool hlo_instruction_replace(hlo_instruction *instruction, hlo_instruction *replacement,
                             char **error)
{
    Diags diags = {0};
    Instr *in = instr_behind(instruction), *heir = instr_behind(replacement);
    bool ok = check_pair(in, heir, &diags);
    if (ok && !shape_same(in->shape, heir->shape))
        ok = diag_error(&diags, instr_place(in), "'%.200s' is %s, but its replacement is %s",
                        in->name, shape_text(&diags.arena, in->shape),
                        shape_text(&diags.arena, heir->shape));
    if (ok && in != heir)
        replace(in, heir);
    return api_return(ok, &diags, error);
}

bool hlo_instruction_remove(hlo_instruction *instruction, char **error)
{
    Diags diags = {0};
    Instr *in = instr_behind(instruction);
    bool ok = check_pair(in, in, &diags);
    if (ok && (in->use_count || instr_is_root(in) || in->op == OP_PARAMETER))
        ok = diag_error(&diags, instr_place(in), "'%.200s' cannot be removed: it %s", in->name,
                        in->use_count       ? "has users"
                        : instr_is_root(in) ? "is the root"
                                            : "is a parameter");
    if (ok)
        instr_remove(in);
    return api_return(ok, &diags, error);
}

bool hlo_instruction_set_operand(hlo_instruction *instruction, size_t index,
                                 hlo_instruction *operand, char **error)
{
    Diags diags = {0};
    Instr *in = instr_behind(instruction);
    bool ok = check_pair(in, instr_behind(operand), &diags);
    if (ok && index >= (size_t)in->operand_count)
        ok = diag_error(&diags, instr_place(in), "'%.200s' has no operand %zu", in->name, index);
    if (ok && in->operands[index] != instr_behind(operand))
        instr_set_operand(in, (int)index, instr_behind(operand));
    return api_return(ok, &diags, error);
}
