#include "runtime/container.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A limit is the first number of one file, divided by the last of another if that is named. */
typedef struct {
    const char *controller; /* Version 2 has one hierarchy, without a name. */
    const char *amount, *period;
} Limit;

/* Leaves the line empty if the file is missing. */
static char *read_line(const char *group, const char *name, char line[64])
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, 64, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    return line;
}

/* No limit is written as "max" or as -1. */
static double limit_of_group(const char *group, Limit limit)
{
    char line[64];
    double amount = (double)strtoll(read_line(group, limit.amount, line), NULL, 10), period = 1;
    if (amount > 0 && limit.period) {
        const char *blank = strchr(read_line(group, limit.period, line), ' ');
        period = (double)strtoll(blank ? blank : line, NULL, 10);
    }
    return amount > 0 && period > 0 ? amount / period : INFINITY;
}

/* A group's ancestors limit it too. In a container, the mount may start at one of them. */
static double tightest_above(const char *root, const char *path, Limit limit)
{
    char group[PATH_MAX];
    size_t mount = strlen(root) + strlen("/sys/fs/cgroup/") + strlen(limit.controller);
    snprintf(group, sizeof group, "%s/sys/fs/cgroup/%s%s", root, limit.controller, path);
    double least = limit_of_group(group, limit);
    for (char *slash; (slash = strrchr(group + mount, '/'));) {
        *slash = '\0';
        least = fmin(least, limit_of_group(group, limit));
    }
    return least;
}

/* Each line of the list is `number:controller,controller:path`. */
static double tightest(const char *root, Limit version_1, Limit version_2)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *list = fopen(line, "re");
    double least = INFINITY;
    while (list && fgets(line, sizeof line, list)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        for (char *name; path && (name = strsep(&controllers, ","));)
            if (!*name || strcmp(name, version_1.controller) == 0)
                least = fmin(least, tightest_above(root, path, *name ? version_1 : version_2));
    }
    if (list)
        fclose(list);
    return least;
}

double container_cpus(const char *root)
{
    return tightest(root, (Limit){"cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"},
                    (Limit){"", "cpu.max", "cpu.max"});
}

double container_bytes(const char *root)
{
    return tightest(root, (Limit){"memory", "memory.limit_in_bytes", NULL},
                    (Limit){"", "memory.max", NULL});
}
