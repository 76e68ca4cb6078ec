/* Builds a file of the source tree into the program. */
#pragma once

/* Defines `const char name[]`: the file's bytes and a NUL. The path starts at the project's root.
 * Keep each use on one line of its own, where the Makefile finds it to record the dependency. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");       \
    extern const char name[] __attribute__((visibility("hidden")))
