#include "run/solo.h"

#include "run/outcome.h"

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

static bool refuse_host(void *diags, const Exchange *x, UNUSED const void *const *inputs,
                        UNUSED void *const *outputs)
{
    return diag_error(diags, instr_place(x->instr), "%s needs a host, such as hlo-run",
                      x->site.title);
}

bool solo_run(const Solo *solo, Tensor *const *inputs, Tensor **outputs, Diags *diags)
{
    if (!solo->plan.communicates)
        return program_run(solo->program, NULL, inputs, outputs, diags);
    Transport *transport;
    Endpoint *e = transport_open_threads(&transport, 1) ? endpoint_new(transport) : NULL;
    if (!e)
        out_of_memory();
    Diags own = {0};
    e->host_transfer = refuse_host;
    e->host = &own;
    if (!program_run(solo->program, &e->device, inputs, outputs, &own))
        endpoint_fail(e, STATUS_FAILED, NO_DEVICE, NULL);
    endpoint_check_channels(e);
    bool ok = endpoint_settle(e, "", 0);
    if (ok)
        diags_merge(diags, &own);
    else
        outcome_report(e, &solo->plan, &own, diags);
    diags_free(&own);
    endpoint_free(e);
    transport->close(transport, true);
    return ok;
}
