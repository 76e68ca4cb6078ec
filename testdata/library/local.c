/* A host that has no libm of its own, and loads libhlo as Python's ctypes does. */
#include "hlo.h"

#include <dlfcn.h>
#include <stdio.h>

#define CALL(function, ...) ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

int main(int argc, char **argv)
{
    void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    char *error = NULL;
    hlo_module *module = CALL(hlo_module_parse, "e { x = f64[] parameter(0) y = cbrt(x) }", &error);
    hlo_program *program = CALL(hlo_program_new, module, "cpu", &error);
    double x = 8, y = 0;
    if (!program || !CALL(hlo_program_run, program, (const void *[]){&x}, (void *[]){&y}, &error))
        puts(error);
    CALL(hlo_program_free, program);
    CALL(hlo_module_free, module);
    return y != 2;
}
