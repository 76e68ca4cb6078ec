#include "base/map.h"

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    const unsigned char *at = bytes;
    uint64_t hash = hash_word(seed, size), word = 0;
    if (size < sizeof word) {
        for (size_t i = 0; i < size; i++)
            word = word << 8 | at[i];
        return hash_word(hash, word);
    }
    for (size_t i = 0; i + sizeof word < size; i += sizeof word) {
        memcpy(&word, at + i, sizeof word);
        hash = hash_word(hash, word);
    }
    memcpy(&word, at + size - sizeof word, sizeof word); /* May overlap the word before. */
    return hash_word(hash, word);
}

static uint64_t first_position(uint64_t hash)
{
    return hash * 0x9e3779b97f4a7c15U >> 32;
}

/* The slot that matches, else the first empty one. Without `matches`, equal hashes match. */
static inline MapSlot *probe(const Map *map, uint64_t hash, MapMatches *matches, const void *key)
{
    uint64_t mask = map->capacity - 1;
    for (uint64_t i = first_position(hash);; i++) {
        MapSlot *slot = &map->slots[i & mask];
        if (slot->hash == 0 && !slot->item)
            return slot;
        if (slot->hash == hash && (!matches || !slot->item || matches(slot->item, key)))
            return slot;
    }
}

/* Items with one hash keep their order, since the walk starts between two runs of slots. */
static void resize(Map *map, int64_t capacity)
{
    Map old = *map;
    *map = (Map){map->arena, NEW_ARRAY(map->arena, MapSlot, capacity), 0, capacity};
    int64_t start = 0;
    while (start < old.capacity && (old.slots[start].hash || old.slots[start].item))
        start++;
    for (int64_t at = start; at < start + old.capacity; at++) {
        const MapSlot *slot = &old.slots[at & (old.capacity - 1)];
        if (!slot->item)
            continue;
        uint64_t i = first_position(slot->hash);
        while (map->slots[i & (capacity - 1)].item)
            i++;
        map->slots[i & (capacity - 1)] = *slot;
        map->count++;
    }
}

void map_reserve(Map *map, int64_t count)
{
    int64_t capacity = max64(map->capacity, 8);
    while (3 * count >= 2 * capacity)
        capacity *= 2;
    if (capacity > map->capacity)
        resize(map, capacity);
}

static inline void **claim(Map *map, uint64_t hash, MapMatches *matches, const void *key)
{
    if (3 * map->count >= 2 * map->capacity)
        map_reserve(map, map->count);
    MapSlot *slot = probe(map, hash, matches, key);
    map->count += slot->hash == 0 && !slot->item;
    slot->hash = hash;
    return &slot->item;
}

void **map_slot(Map *map, uint64_t hash, MapMatches *matches, const void *key)
{
    return claim(map, hash, matches, key);
}

void *map_find(const Map *map, uint64_t hash, MapMatches *matches, const void *key)
{
    return map->capacity ? probe(map, hash, matches, key)->item : NULL;
}

void map_prefetch(const Map *map, uint64_t hash)
{
    if (map->capacity)
        __builtin_prefetch(&map->slots[first_position(hash) & (map->capacity - 1)]);
}

void map_put(Map *map, const void *key, void *value)
{
    *map_slot(map, hash_word(0, (uintptr_t)key), NULL, NULL) = value;
}

void *map_get(const Map *map, const void *key)
{
    return map_find(map, hash_word(0, (uintptr_t)key), NULL, NULL);
}

typedef struct {
    Str key;
    void *value;
} StrEntry;

static bool entry_matches(const void *item, const void *key)
{
    return str_equal(((const StrEntry *)item)->key, *(const Str *)key);
}

void **map_str_slot(Map *map, Str key)
{
    void **slot = claim(map, hash_bytes(0, key.at, key.count), entry_matches, &key);
    if (!*slot)
        *slot = COPY_ARRAY(map->arena, &((StrEntry){key, NULL}), 1);
    return &((StrEntry *)*slot)->value;
}

void *map_str_get(const Map *map, Str key)
{
    const StrEntry *entry = map_find(map, hash_bytes(0, key.at, key.count), entry_matches, &key);
    return entry ? entry->value : NULL;
}
