/* Targets for own.hlo. */
#include <hlo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Prints all that a target is told. It fills its first result, and adds to its second. */
static bool describe(const hlo_custom_call *call, const void *const *operands, void *const *results,
                     char **error)
{
    (void)error;
    printf("%s %s %s %zu:", (const char *)call->data, call->target, call->config,
           call->config_size);
    for (size_t i = 0; i < call->operand_count + call->result_count; i++) {
        const hlo_array_shape *array =
            i < call->operand_count ? &call->operands[i] : &call->results[i - call->operand_count];
        printf("%s %s", i == call->operand_count ? " ->" : "", array->type);
        for (size_t axis = 0; axis < array->rank; axis++)
            printf(",%d", (int)array->dimensions[axis]);
        printf("(%zu)", array->size);
    }
    putchar('\n');
    fflush(stdout);
    memcpy(results[0], operands[0], call->results[0].size);
    *(int32_t *)results[1] += 100;
    return true;
}

static bool fail(const hlo_custom_call *call, const void *const *operands, void *const *results,
                 char **error)
{
    (void)operands, (void)results;
    *error = strdup(call->config);
    return false;
}

const hlo_custom_target hlo_custom_targets[] = {
    {"describe", describe, "data"}, {"dce_sink", fail, NULL}, {0}};
