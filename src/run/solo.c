#include "run/solo.h"

#include "run/crew.h"

#include <stdlib.h>

struct Solo {
    Plan plan;
    Program *program;
};

Solo *solo_new(const Module *m, RunOptions options, Diags *diags)
{
    Solo *solo = calloc(1, sizeof *solo);
    if (!solo)
        out_of_memory();
    if (plan_make(&solo->plan, (Modules){&m, 1}, 1, diags) &&
        (solo->program = program_new(solo->plan.modules.at[0], options, diags)))
        return solo;
    solo_free(solo);
    return NULL;
}

void solo_free(Solo *solo)
{
    if (!solo)
        return;
    program_free(solo->program);
    plan_free(&solo->plan);
    free(solo);
}

const Program *solo_program(const Solo *solo)
{
    return solo->program;
}

typedef struct {
    const Program *program;
    Tensor *const *inputs;
    Tensor **outputs;
} Call;

static bool run_call(Hand *hand)
{
    const Call *c = hand->context;
    return program_run(c->program, hand->device, c->inputs, c->outputs, &hand->diags);
}

static bool refuse_host(void *hand, const Exchange *x, UNUSED const void *const *inputs,
                        UNUSED void *const *outputs)
{
    return diag_error(&((Hand *)hand)->diags, instr_place(x->instr),
                      "%s needs a host, such as hlo-run", x->site.title);
}

bool solo_run(const Solo *solo, Tensor *const *inputs, Tensor **outputs, Diags *diags)
{
    return crew_run(&solo->plan, run_call, refuse_host, &(Call){solo->program, inputs, outputs},
                    diags);
}
