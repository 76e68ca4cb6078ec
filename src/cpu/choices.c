/* Choices nest, so they form a tree whose root is the loop. A value belongs to the innermost choice
 * that holds all its uses. */
#include "cpu/choices.h"

#include "cpu/chains.h"

enum { LEAST_CYCLES = 20 }; /* What a mispredicted branch costs. */

typedef struct Choice Choice;
struct Choice {
    Choice *outer; /* NULL for the loop. */
    const Loop *loop;
    int depth;
    double cycles; /* Of its statements, without those of the choices in it that are deferred. */
    bool is_deferred;
    Statements statements;
};

typedef struct {
    Arena *arena;
    Choice **home; /* By node id; stale if it is of another loop. */
} Deferrer;

static void add_use(Deferrer *d, const Node *n, Choice *in)
{
    Choice *home = d->home[n->id] && d->home[n->id]->loop == in->loop ? d->home[n->id] : in;
    while (home != in) {
        if (home->depth > in->depth)
            home = home->outer;
        else
            in = in->outer;
    }
    d->home[n->id] = home;
}

static void add_uses(Deferrer *d, Nodes used, Choice *in)
{
    FOR_EACH(n, used)
        add_use(d, *n, in);
}

static void add_uses_within(Deferrer *d, const Loop *inner, Choice *in)
{
    FOR_EACH(owner, inner->owners)
        add_uses(d, (*owner)->operands, in);
    FOR_EACH(statement, inner->statements) {
        if (statement->loop)
            add_uses_within(d, statement->loop, in);
        else
            add_uses(d, statement->node->operands, in);
    }
}

/* A load stays where it is, before whatever overwrites its element. */
static bool only_computes(const Statement *statement)
{
    return statement->node && statement->node->kind == NODE_OP && !statement->reloaded;
}

/* Two floats are seldom equal, and one is seldom NaN. */
static bool is_usual(const Node *condition, bool truth)
{
    if (condition->kind != NODE_OP || condition->op != OP_COMPARE ||
        (condition->number != COMPARE_EQ && condition->number != COMPARE_NE) ||
        !type_is(condition->operands.at[0]->type, CLASS_FLOAT))
        return false;
    bool are_equal = condition->operands.at[0] == condition->operands.at[1];
    return truth == (are_equal == (condition->number == COMPARE_EQ));
}

/* Finds the choice that a statement belongs to, once those after it have theirs. Returns that, and
 * for a select, makes its own two. */
static Choice *place(Deferrer *d, const Statement *statement, Choice *root, Choice **own)
{
    const Node *n = statement->node;
    if (statement->loop) {
        add_uses_within(d, statement->loop, root);
        return root;
    }
    Choice *home = d->home[n->id];
    if (!only_computes(statement) || statement->kept || !home || home->loop != root->loop)
        home = root;
    if (!only_computes(statement) || n->op != OP_SELECT) {
        add_uses(d, n->operands, home);
        return home;
    }
    *own = NEW_ARRAY(d->arena, Choice, 2);
    add_use(d, n->operands.at[0], home);
    for (int i = 0; i < 2; i++) {
        (*own)[i] = (Choice){home, root->loop, .depth = home->depth + 1};
        add_use(d, n->operands.at[1 + i], *own + i);
    }
    return home;
}

/* All that belongs to a select's choices comes before it. */
static void decide(const Statement *statement, Choice *home, Choice *own)
{
    for (int i = 0; own && i < 2; i++) {
        own[i].is_deferred =
            own[i].cycles >= LEAST_CYCLES && !is_usual(statement->node->operands.at[0], i == 0);
        home->cycles += own[i].is_deferred ? 0 : own[i].cycles;
    }
    home->cycles += only_computes(statement) ? operation_cycles(statement->node) : 0;
}

static void defer_in(Deferrer *d, Loop *loop)
{
    Statements all = loop->statements;
    Choice *root = NEW(d->arena, Choice);
    Choice **homes = NEW_ARRAY(d->arena, Choice *, 2 * all.count), **own = homes + all.count;
    *root = (Choice){.loop = loop, .is_deferred = true};
    FOR_EACH(owner, loop->owners)
        add_uses(d, (*owner)->operands, root);
    for (int64_t i = all.count - 1; i >= 0; i--)
        homes[i] = place(d, &all.at[i], root, &own[i]);
    for (int64_t i = 0; i < all.count; i++)
        decide(&all.at[i], homes[i], own[i]);
    for (int64_t i = 0; i < all.count; i++) {
        for (int k = 0; own[i] && k < 2; k++)
            all.at[i].choices[k] = own[i][k].is_deferred ? &own[i][k].statements : NULL;
        while (!homes[i]->is_deferred)
            homes[i] = homes[i]->outer;
        VEC_PUSH(d->arena, &homes[i]->statements, all.at[i]);
    }
    loop->statements = root->statements;
    FOR_EACH(statement, loop->statements)
        if (statement->loop)
            defer_in(d, statement->loop);
}

void loops_defer_choices(Arena *arena, Kernel *kernel)
{
    if (kernel->mask_bits >= 32)
        defer_in(&(Deferrer){arena, NEW_ARRAY(arena, Choice *, kernel->node_count)}, kernel->body);
}
