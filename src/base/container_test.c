/* Here and not beside its source, since it needs this folder's files and processes. */
#include "base/folder.h"
#include "base/process.h"
#include "base/test.h"
#include "runtime/container.h"

#include <math.h>

/* The script fills a mock of /sys/fs/cgroup, and prints one of /proc/self/cgroup. */
static void assert_limits(const char *script, double cpus, double bytes)
{
    Arena arena = {0};
    Diags diags = {0};
    const char *root = scratch_folder_new(&arena, &diags);
    const char *setup = "mkdir -p proc/self sys/fs/cgroup; (cd sys/fs/cgroup; eval \"$0\") "
                        ">proc/self/cgroup";
    Process p = {.argv = ARGV("sh", "-ec", setup, script), .folder = root};
    ck_assert(process_run(&p, &diags) && process_succeeded(&p));
    ck_assert(container_cpus(root) == cpus && container_bytes(root) == bytes);
    process_free(&p);
    scratch_folder_remove(root);
    arena_free(&arena);
}

TEST(the_tightest_limit_of_a_group_and_its_ancestors_counts)
{
    assert_limits("echo 0::/a/b; mkdir -p a/b; echo max 100000 >a/b/cpu.max; "
                  "echo 150000 100000 >a/cpu.max; echo 1000 >a/b/memory.max; echo 2000 >memory.max",
                  1.5, 1000);
    assert_limits("echo 0::/; echo max 100000 >cpu.max; echo max >memory.max", INFINITY, INFINITY);
}

TEST(a_container_of_version_1_has_its_limits_at_the_mount)
{
    assert_limits("echo 4:cpu,cpuacct:/docker/c; echo 3:memory:/docker/c; mkdir cpu memory; "
                  "echo 200 >cpu/cpu.cfs_quota_us; echo 100 >cpu/cpu.cfs_period_us; "
                  "echo 4096 >memory/memory.limit_in_bytes",
                  2, 4096);
    assert_limits("echo 4:cpu:/; mkdir cpu; echo -1 >cpu/cpu.cfs_quota_us", INFINITY, INFINITY);
}
