/* Errors, and keeping the library's last resorts from ending the client's process. */
#include "pjrt/plugin.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

static PjrtError no_memory = {PJRT_RESOURCE_EXHAUSTED,
                              {"out of memory", sizeof "out of memory" - 1}};

PjrtError *error_new(PjrtCode code, const char *message, size_t size)
{
    PjrtError *error = malloc(sizeof *error + size);
    if (!error)
        return &no_memory;
    *error = (PjrtError){code, {memcpy(error + 1, message, size), size}};
    return error;
}

PjrtError *error_printf(PjrtCode code, const char *format, ...)
{
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    return error_new(code, message, strlen(message));
}

PjrtError *error_of_diags(PjrtCode code, const Diags *diags)
{
    Buf text = {0};
    diags_print(&text, diags, "hlo-tools", false);
    PjrtError *error = error_new(code, buf_view(&text).at, max64(text.count - 1, 0));
    buf_free(&text);
    return error;
}

PjrtError *error_of_deleted(void)
{
    return error_printf(PJRT_INVALID_ARGUMENT, "Buffer has been deleted or donated.");
}

PJRT(Error_Destroy)
{
    if (a->error != &no_memory)
        free(a->error);
    return NULL;
}

PJRT(Error_ForEachPayload)
{
    return NULL;
}

void *small_alloc(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        out_of_memory();
    return memory;
}

PjrtHandout hand_out(Str bytes)
{
    char *copy = small_alloc(bytes.count + 1);
    if (bytes.count)
        memcpy(copy, bytes.at, bytes.count);
    return (PjrtHandout){{copy, bytes.count}, copy, free};
}

static _Thread_local jmp_buf *guard;
static _Thread_local PjrtError *caught;

PjrtError *guarded(PjrtFunction *function, void *argument)
{
    jmp_buf here;
    guard = &here;
    if (setjmp(here) == 0)
        caught = function(argument);
    guard = NULL;
    return caught;
}

static _Noreturn void give_up(PjrtError *error)
{
    caught = error;
    if (guard)
        longjmp(*guard, 1);
    fprintf(stderr, "hlo-tools: %.*s\n", (int)error->message.count, error->message.at);
    abort();
}

void out_of_memory(void)
{
    give_up(&no_memory);
}

/* The Makefile has the plug-in's assertions come here. */
_Noreturn void __wrap___assert_fail(const char *claim, const char *file, unsigned line);

void __wrap___assert_fail(const char *claim, const char *file, unsigned line)
{
    give_up(error_printf(PJRT_INTERNAL, "this is a bug in hlo-tools: at %s:%u, not %s", file, line,
                         claim));
}
