/* Hash tables in an arena: `Map map = {.arena = arena}` is empty. None can be iterated, so no
 * output depends on hash order. Use each table through one of the three interfaces. */
#pragma once

#include "base/str.h"

typedef struct {
    uint64_t hash;
    void *item;
} MapSlot;

typedef struct {
    Arena *arena;
    MapSlot *slots;
    int64_t count, capacity;
} Map;

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

/* Adds a word to a hash. For a given seed, different words give different results. */
static inline uint64_t hash_word(uint64_t seed, uint64_t word)
{
    uint64_t h = (seed ^ word) * 0x9e3779b97f4a7c15U + 1;
    return h ^ h >> 32;
}

/* Makes room for `count` items in all, which saves growing step by step. */
void map_reserve(Map *map, int64_t count);

/* A set of items that hold their own keys. map_slot returns where the item is, or the NULL in which
 * to store it; the pointer is good until the next insertion. Of several that match, it finds the
 * oldest. */
typedef bool MapMatches(const void *item, const void *key);
void **map_slot(Map *map, uint64_t hash, MapMatches *matches, const void *key);
void *map_find(const Map *map, uint64_t hash, MapMatches *matches, const void *key);

/* Starts to load the slot that a later call with this hash will look at. */
void map_prefetch(const Map *map, uint64_t hash);

/* From a pointer to a pointer. An absent key gives NULL. */
void map_put(Map *map, const void *key, void *value);
void *map_get(const Map *map, const void *key);

/* From a string to a pointer. The key is not copied, and the slot never moves. */
void **map_str_slot(Map *map, Str key);
void *map_str_get(const Map *map, Str key);
