/* Random shardings on random modules: partitioning must change no result. */
#include "base/test.h"
#include "passes/partition/partition.h"
#include "run/property/trial.h"

#define SHARDABLE ((ModuleScale){.steps = 12, .sizes = INTS(1, 2, 3, 4, 4, 5, 6, 8, 9, 12), 1200})

static void shuffle(Random *r, int64_t *items, int64_t count)
{
    for (int64_t i = count - 1; i > 0; i--) {
        int64_t k = random_below(r, i + 1), item = items[k];
        items[k] = items[i];
        items[i] = item;
    }
}

/* Each prime of the count of devices cuts some dimension, or replicates. The devices are in the
 * order of a mesh, or now and then in any. */
static const Sharding *random_sharding(Arena *arena, Random *r, int rank, int64_t devices)
{
    IntVec primes = {0};
    for (int64_t prime = 2, rest = devices; rest > 1; prime++)
        for (; rest % prime == 0; rest /= prime)
            VEC_PUSH(arena, &primes, prime);
    int64_t *dims = (int64_t *)ints_repeat(arena, 1, rank + 1).at;
    int64_t *order = (int64_t *)ints_range(arena, 0, primes.count).at;
    FOR_EACH(prime, primes)
        dims[random_below(r, 4) ? random_below(r, rank) : rank] *= *prime;
    shuffle(r, order, primes.count);
    Devices tiles = {{dims, rank + 1}, .iota_dims = ints_of(primes), {order, primes.count}};
    if (random_below(r, 6) == 0) {
        tiles = (Devices){tiles.dims, .ids = ints_range(arena, 0, devices)};
        shuffle(r, (int64_t *)tiles.ids.at, devices);
    }
    Sharding s = {SHARDING_TILED, .tiles = tiles, .last_tile_replicated = true};
    return COPY_ARRAY(arena, &s, 1);
}

/* A sharding depends on its instruction's name, so cutting the module down leaves the others. */
static void shard_at_random(Module *m, uint64_t seed, int64_t devices)
{
    module_set_attr(m, ATTR_NUM_PARTITIONS, (AttrValue){.number = devices});
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            Random r = {hash_bytes(seed, in->name, strlen(in->name))};
            bool is_source = in->operand_count == 0 || in == m->entry->root;
            bool is_tied = instr_is_root(in) && c != m->entry; /* To its caller's sharding. */
            if (in->shape->rank && !is_tied && random_below(&r, is_source ? 1 : 1 + seed % 5) == 0)
                attr_set(in, ATTR_SHARDING,
                         (AttrValue){.sharding =
                                         random_sharding(&m->arena, &r, in->shape->rank, devices)});
        }
    }
}

static bool partitions_alike(const Module *m, uint64_t seed, const char *devices, Diags *diags)
{
    Module *sharded = module_clone(m);
    shard_at_random(sharded, seed, *devices - '0');
    PipelineOptions options = {.verify_each = true, .verify_level = VERIFY_RUNNABLE};
    bool ok = module_partition(sharded, options, diags) &&
              results_agree(m, sharded, (RunOptions){.backend = BACKEND_INTERPRETER}, seed, diags);
    module_free(sharded);
    return ok;
}

TEST(partitioning_keeps_results)
{
    static const Claim claims[] = {{partitions_alike, "2 devices"},
                                   {partitions_alike, "4 devices"},
                                   {partitions_alike, "6 devices"},
                                   {partitions_alike, "8 devices"}};
    int failures = trial_run((Claims){claims, COUNT_OF(claims)}, SHARDABLE, 150, "HLO_TEST_SEEDS");
    ck_assert_int_eq(failures, 0);
}
