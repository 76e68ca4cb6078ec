#include "api/handles.h"
#include "passes/plan.h"

#include <stdlib.h>

/* Unlike a built-in pass, it is not trusted, and need not say what it changed. */
static bool run_own_pass(PassContext *cx, Module *m)
{
    const hlo_pass *pass = cx->pass->data;
    hlo_module module = {.ir = m};
    char *error = NULL;
    if (!pass->run(&module, pass->data, &error)) {
        diag_error(cx->diags, NOWHERE, "pass '%s' failed%s%s", cx->pass->name, error ? ": " : "",
                   error ? error : "");
        free(error);
        return false;
    }
    api_settled(&module);
    if ((module.changed || module.builders || module.spoiled) && !api_verify(&module, cx->diags))
        return diag_error(cx->diags, NOWHERE, "the module is invalid after pass '%s'",
                          cx->pass->name);
    FOR_EACH_COMPUTATION(c, m)
        c->edited = module.changed;
    return module.changed;
}

bool own_pass_add(Arena *arena, PassList *list, const hlo_pass *pass, Diags *diags)
{
    static const char fit[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    const char *name = pass->name ? pass->name : "";
    if (!*name || name[strspn(name, fit)] || !pass->run)
        return diag_error(diags, NOWHERE,
                          "pass '%.200s' needs a function, and a name of letters, digits, - and _",
                          name);
    Diags ignored = {0};
    bool is_taken = pass_named(str_of(name), own_passes(*list), NOWHERE, &ignored);
    diags_free(&ignored);
    if (is_taken)
        return diag_error(diags, NOWHERE, "there is a pass named '%s' already", name);
    VEC_PUSH(arena, list,
             {.name = str_copy(arena, str_of(name)),
              .summary = str_copy(arena, str_of(pass->summary ? pass->summary : "")),
              .on_module = run_own_pass,
              .data = COPY_ARRAY(arena, pass, 1)});
    return true;
}

bool hlo_module_register_pass(hlo_module *module, const hlo_pass *pass, char **error)
{
    Diags diags = {0};
    return api_return(own_pass_add(&module->ir->arena, &module->passes, pass, &diags), &diags,
                      error);
}
