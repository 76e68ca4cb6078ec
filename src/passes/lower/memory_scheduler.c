/* Orders instructions so that they need little memory; analysis/schedule.h says how. */
#include "analysis/schedule.h"
#include "passes/pass.h"

bool pass_memory_scheduler(UNUSED PassContext *cx, Module *m)
{
    return module_schedule(m);
}
