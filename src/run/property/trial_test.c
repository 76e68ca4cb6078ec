/* Runs claims in child processes, so that a crash is a result, and cuts failing modules down. */
#include "run/property/trial.h"

#include "passes/pass.h"
#include "text/printer.h"
#include "verify/verify.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HANG_CPU_SECONDS = 60, DEADLOCK_SECONDS = 500, MOST_FAILURES = 40 };

static void show(Buf *text)
{
    fputs(buf_view(text).at, stderr);
    buf_free(text);
}

static bool all_hold_here(Claims claims, const Module *m, uint64_t seed, bool quiet)
{
    Diags diags = {0};
    bool ok = true;
    FOR_EACH(claim, claims)
        ok = ok && claim->holds(m, seed, claim->subject, &diags);
    Buf text = {0};
    if (!quiet)
        diags_print(&text, &diags, "//", false);
    show(&text);
    diags_free(&diags);
    return ok;
}

static bool all_hold(Claims claims, const Module *m, uint64_t seed, bool quiet)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CPU, &(struct rlimit){HANG_CPU_SECONDS, HANG_CPU_SECONDS});
        alarm(DEADLOCK_SECONDS);
        if (quiet)
            close(STDERR_FILENO);
        _exit(!all_hold_here(claims, m, seed, quiet));
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return false;
    if (!quiet && WIFSIGNALED(status))
        fprintf(stderr, "//: error: %s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

/* A cut changes the instruction in a copy of the module, and says whether it could. */
typedef bool Cut(Instr *in);

static bool make_root(Instr *in)
{
    bool can = in->parent == in->parent->module->entry && !instr_is_root(in) &&
               !in->shape->has_dynamic && !op_has(in->op, TRAIT_TRANSFER | TRAIT_STARTS);
    if (can)
        computation_set_root(in->parent, in);
    return can;
}

static bool make_parameter(Instr *in)
{
    bool can = in->parent == in->parent->module->entry && shape_is_array(in->shape) &&
               !in->shape->has_dynamic && in->operand_count;
    if (can)
        instr_replace_uses(in, computation_add_parameter(in->parent, in->shape));
    return can;
}

/* Outside the entry, an s32[] may count a loop's turns. */
static bool make_ones(Instr *in)
{
    if (!shape_is_array(in->shape) || in->shape->rank == 0 || in->shape->has_dynamic ||
        in->operand_count == 0)
        return false;
    Arena scratch = {0};
    Builder b = builder_before(in, &scratch);
    instr_replace_uses(in, build_splat_int(&b, in->shape, 1));
    arena_free(&scratch);
    return true;
}

/* The generator's recv waits for the token of its own send, so all four can go together. */
static bool drop_loopback(Instr *in)
{
    if (in->op != OP_RECV_DONE || in->use_count || instr_is_root(in))
        return false;
    for (int i = 0; i < 4; i++) {
        Instr *before = in->operands[0];
        instr_remove(in);
        in = before;
    }
    return true;
}

static void tidy(Module *m)
{
    FOR_EACH_COMPUTATION(c, m)
        computation_sweep(c);
    FOR_EACH(parameter, m->entry->parameters)
        if (!(*parameter)->use_count && !instr_is_root(*parameter))
            instr_remove(*parameter);
    computation_renumber_parameters(m->entry);
    module_set_attr(m, ATTR_ENTRY_LAYOUT,
                    (AttrValue){.signature = computation_signature(m->entry)});
    pass_remove_uncalled(m);
    module_normalize(m);
}

/* Counts from the module's start, or from its end if `number` is negative. */
static Instr *instr_numbered(const Module *m, int64_t number)
{
    number += number < 0 ? module_instr_count(m) : 0;
    FOR_EACH_COMPUTATION(c, m)
        FOR_EACH_INSTR(in, c)
            if (number-- == 0)
                return in;
    return NULL;
}

static bool is_valid(const Module *m)
{
    Diags diags = {0};
    bool valid = module_verify(m, VERIFY_RUNNABLE, &diags);
    diags_free(&diags);
    return valid;
}

typedef VEC(Module *) Copies;

/* Adds each smaller module that still fails to `chain`, since a copy needs its original. */
static void cut_down(Claims claim, uint64_t seed, Arena *arena, Copies *chain)
{
    static Cut *const cuts[] = {make_root, make_parameter, drop_loopback, make_ones};
    for (int c = 0; c < COUNT_OF(cuts); c++) {
        for (int64_t i = 0; i < module_instr_count(VEC_LAST(chain)); i++) {
            Module *smaller = module_clone(VEC_LAST(chain));
            bool made = cuts[c](instr_numbered(smaller, cuts[c] == make_root ? i : -1 - i));
            if (made)
                tidy(smaller);
            if (made && module_instr_count(smaller) < module_instr_count(VEC_LAST(chain)) &&
                is_valid(smaller) && !all_hold(claim, smaller, seed, true))
                VEC_PUSH(arena, chain, smaller);
            else
                module_free(smaller);
        }
    }
}

static void show_failure(const Claim *claim, const Module *m, uint64_t seed)
{
    Arena arena = {0};
    Copies chain = {0};
    Buf text = {0};
    VEC_PUSH(&arena, &chain, module_clone(m));
    fprintf(stderr, "// %s fails on seed %" PRIu64 "\n", claim->subject, seed);
    all_hold((Claims){claim, 1}, m, seed, false); /* Cutting may arrive at another failure. */
    cut_down((Claims){claim, 1}, seed, &arena, &chain);
    all_hold((Claims){claim, 1}, VEC_LAST(&chain), seed, false);
    buf_text(&text, "//");
    inputs_print(&text, VEC_LAST(&chain), seed);
    buf_char(&text, '\n');
    module_print(&text, VEC_LAST(&chain), (PrintOptions){.style = STYLE_SHORT});
    show(&text);
    while (chain.count)
        module_free(VEC_POP(&chain));
    arena_free(&arena);
}

int trial_run(Claims claims, ModuleScale scale, int64_t count, const char *variable)
{
    char *rest = getenv(variable);
    uint64_t first = rest ? strtoull(rest, &rest, 10) : (uint64_t)count, last = first;
    if (rest && *rest == '-')
        last = strtoull(rest + 1, NULL, 10);
    else
        first = 1;
    int failures = 0;
    for (uint64_t seed = first; seed <= last; seed++) {
        Module *m = module_generate(seed, scale);
        if (!all_hold(claims, m, seed, true)) {
            const Claim *guilty = claims.at;
            while (guilty < claims.at + claims.count - 1 &&
                   all_hold((Claims){guilty, 1}, m, seed, true))
                guilty++;
            show_failure(guilty, m, seed);
            failures++;
        }
        module_free(m);
        if (failures == MOST_FAILURES)
            break;
    }
    return failures;
}
