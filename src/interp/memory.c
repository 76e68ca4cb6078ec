/* Linux lends more memory than it has, and kills the process that fills it. So a large request is
 * first held against what is free, on the machine and in the container. */
#include "interp/tensor.h"
#include "runtime/container.h"

#include <stdio.h>
#include <stdlib.h>

/* The number after `label` at the start of a line of a file, times `unit`; or else `absent`. */
static int64_t read_figure(const char *path, const char *label, int64_t unit, int64_t absent)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return absent;
    int64_t figure = absent;
    for (char line[256]; fgets(line, sizeof line, file);) {
        if (!str_starts_with(str_of(line), label))
            continue;
        char *start = line + strlen(label), *end;
        int64_t number = strtoll(start, &end, 10);
        figure = end == start ? absent : number * unit;
        break;
    }
    fclose(file);
    return figure;
}

bool memory_has_room(int64_t bytes)
{
    int64_t available = read_figure("/proc/meminfo", "MemAvailable:", 1024, INT64_MAX);
    int64_t in_use = read_figure("/proc/self/status", "RssAnon:", 1024, 0);
    return bytes <= available && (double)(bytes + in_use) <= container_bytes("");
}
