/* The one exported function, and the tables that it leads to. */
#include "pjrt/plugin.h"

/* A newer client's struct is longer than ours, which does no harm. An older one's may lack the
 * later fields: the function then works on a copy in which they are zero. */
static PjrtError *call_with_short(PjrtFunction *function, const char *name, PjrtHead *arguments,
                                  size_t required)
{
    enum { LONGEST = 32 };
    size_t copy[LONGEST] = {0}, size = arguments->struct_size;
    if (size < required)
        return error_printf(PJRT_INVALID_ARGUMENT,
                            "the struct_size of PJRT_%s_Args is %zu, but must be at least %zu",
                            name, size, required);
    assert(size <= sizeof copy);
    PjrtError *error = function(memcpy(copy, arguments, size));
    memcpy(arguments, copy, size);
    return error;
}

#define CALL(name, ...)                                                                            \
    static PjrtError *run_##name(void *a)                                                          \
    {                                                                                              \
        return pjrt_##name(a);                                                                     \
    }                                                                                              \
    static PjrtError *enter_##name(void *a)                                                        \
    {                                                                                              \
        return ((PjrtHead *)a)->struct_size >= offsetof(name##_Args, end)                          \
                   ? run_##name(a)                                                                 \
                   : call_with_short(run_##name, #name, a, offsetof(name##_Args, required_end));   \
    }
#define GET(name, Owner, Type, expression)                                                         \
    PJRT(name)                                                                                     \
    {                                                                                              \
        UNUSED Owner *self = a->self;                                                              \
        a->value = expression;                                                                     \
        return NULL;                                                                               \
    }                                                                                              \
    CALL(name, )
#define ABSENT(name)                                                                               \
    static PjrtError *enter_##name(UNUSED void *a)                                                 \
    {                                                                                              \
        return error_printf(PJRT_UNIMPLEMENTED, "hlo-tools does not implement PJRT_" #name);       \
    }
#include "pjrt/api.def"

static PjrtFunction *const functions[SLOT_COUNT] = {
#define CALL(name, ...) enter_##name,
#define GET(name, ...) enter_##name,
#define ABSENT(name) enter_##name,
#include "pjrt/api.def"
};

static PjrtApi api;

static struct {
    PjrtExtension base;
    PjrtFunction *functions[SLOT_OF_SHARDINGS - SLOT_OF_LAYOUTS];
} layouts;

static struct {
    PjrtExtension base;
    PjrtFunction *functions[SLOT_COUNT - SLOT_OF_SHARDINGS];
} shardings;

static void fill_tables(void)
{
    api = (PjrtApi){.head = {sizeof api, &layouts.base},
                    .version = {{.struct_size = sizeof api.version}, PJRT_MAJOR, PJRT_MINOR}};
    layouts.base = (PjrtExtension){sizeof layouts, PJRT_LAYOUTS, &shardings.base};
    shardings.base = (PjrtExtension){sizeof shardings, PJRT_SHARDINGS, NULL};
    memcpy(api.functions, functions, sizeof api.functions);
    memcpy(layouts.functions, functions + SLOT_OF_LAYOUTS, sizeof layouts.functions);
    memcpy(shardings.functions, functions + SLOT_OF_SHARDINGS, sizeof shardings.functions);
}

const PjrtApi *GetPjrtApi(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    return &api;
}

PJRT(Plugin_Initialize)
{
    return NULL;
}

/* A newer client writes its programs in the version of StableHLO that this names. */
PJRT(Plugin_Attributes)
{
    static const int64_t newest[] = {1, 17, 0};
    static const char name[] = "stablehlo_current_version";
    static const PjrtValue version = {{.struct_size = sizeof version},
                                      {name, sizeof name - 1},
                                      PJRT_INTS,
                                      .numbers = newest,
                                      .count = COUNT_OF(newest)};
    a->attributes = (PjrtValues){&version, 1};
    return NULL;
}
