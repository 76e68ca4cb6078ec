/* The limits that Linux's control groups, of either version, set for this process. `root` is "" but
 * in tests. Each is infinite if there is none. */
#pragma once

double container_cpus(const char *root); /* A quota of CPU time, which need not be whole. */
double container_bytes(const char *root);
