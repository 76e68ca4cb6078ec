/* A row is sorted as a list of items, each a position in the row below 32 bits of a key, and the
 * operands are then gathered in that order. Every step is stable, so wider keys and several keys
 * are sorted 32 bits at a time, from the least significant. */
#include "runtime/sort.h"

typedef uint64_t Item;

enum {
    RANKED_RUN = 16, /* Runs this short are sorted by counting each item's rank, */
    RADIX_FROM = 48, /* lists this long by digits, and those in between by merging. */
    DIGIT_BITS = 11, /* At most. */
    SPARE_BITS = 10, /* Digits cover so many more bits than it takes to count the items. */
};

/* The items, and as much room again. Sorting may exchange the two. */
typedef struct {
    Item *items, *spare;
    int64_t count;
} ItemList;

static ItemList list_for_row(Runtime *rt, void *scratch, int64_t row, int64_t count)
{
    Item *items =
        sort_lists_bytes(1, count) ? (Item *)scratch + 2 * count * row : (Item *)rt->thread_scratch;
    return (ItemList){items, items + count, count};
}

static void list_exchange(ItemList *list)
{
    *list = (ItemList){list->spare, list->items, list->count};
}

/* Whether item a belongs strictly before item b. */
typedef bool ItemLess(const void *context, Item a, Item b);

/* Merges sorted runs of `width` items until one is left. */
static inline __attribute__((always_inline)) void list_merge(ItemList *list, int64_t width,
                                                             ItemLess *less, const void *context)
{
    for (const int64_t count = list->count; width < count; width *= 2, list_exchange(list))
        for (int64_t first = 0; first < count; first += 2 * width) {
            const Item *left = list->items + first,
                       *right = list->items + rt_min(first + width, count);
            const Item *left_end = right,
                       *right_end = list->items + rt_min(first + 2 * width, count);
            Item *to = list->spare + first;
            while (left != left_end && right != right_end) {
                Item a = *left, b = *right;
                bool take_right = less(context, b, a);
                *to++ = take_right ? b : a;
                right += take_right;
                left += !take_right;
            }
            while (left != left_end)
                *to++ = *left++;
            while (right != right_end)
                *to++ = *right++;
        }
}

static bool item_key_less(const void *context, Item a, Item b)
{
    (void)context;
    return a >> 32 < b >> 32;
}

typedef int32_t KeyLanes __attribute__((vector_size(16)));

/* Sorts each run of RANKED_RUN items, without a branch that depends on a key. */
static void list_sort_runs(ItemList *list)
{
    for (int64_t first = 0; first < list->count; first += RANKED_RUN) {
        const Item *items = list->items + first;
        int count = (int)rt_min(RANKED_RUN, list->count - first);
        union {
            KeyLanes lanes[RANKED_RUN / 4];
            int32_t at[RANKED_RUN];
        } keys = {0}, ranks = {0};
        for (int i = 0; i < count; i++)
            keys.at[i] = (int32_t)(items[i] >> 32 ^ 1U << 31);
        for (int v = 0; 4 * v < count; v++) {
            KeyLanes own = keys.lanes[v], place = 4 * v + (KeyLanes){0, 1, 2, 3}, rank = {0};
            for (int i = 0; i < count; i++)
                rank -= (keys.at[i] < own) | ((keys.at[i] == own) & (i < place));
            ranks.lanes[v] = rank;
        }
        for (int i = 0; i < count; i++)
            list->spare[first + ranks.at[i]] = items[i];
    }
    list_exchange(list);
}

/* Sorts by the digit of `bits` bits at `shift`. */
static void list_sort_digit(ItemList *list, int shift, int bits)
{
    uint32_t starts[1 << DIGIT_BITS], total = 0;
    const uint32_t mask = (1U << bits) - 1;
    const Item *items = list->items, *end = items + list->count;
    Item *to = list->spare;
    memset(starts, 0, sizeof *starts << bits);
    for (const Item *item = items; item != end; item++)
        starts[*item >> shift & mask]++;
    for (uint32_t digit = 0; digit <= mask; digit++) {
        uint32_t here = starts[digit];
        starts[digit] = total;
        total += here;
    }
    for (const Item *item = items; item != end; item++)
        to[starts[*item >> shift & mask]++] = *item;
    list_exchange(list);
}

static void list_sort(ItemList *list);

/* Finishes a list that is sorted by its bits from `shift` up. */
static void list_sort_ties(const ItemList *list, int shift)
{
    Item *items = list->items;
    for (int64_t i = 1, count = list->count; i < count; i++) {
        if (items[i - 1] >> 32 <= items[i] >> 32)
            continue;
        int64_t first = i - 1, end = i + 1;
        while (first > 0 && (items[first - 1] ^ items[i]) >> shift == 0)
            first--;
        while (end < count && (items[end] ^ items[i]) >> shift == 0)
            end++;
        ItemList tie = {items + first, list->spare, end - first};
        list_sort(&tie);
        if (tie.items != items + first)
            memcpy(items + first, tie.items, tie.count * sizeof *items);
        i = end;
    }
}

/* Digits cover only the leading bits in which keys differ, which as a rule leaves few ties. */
static void list_sort(ItemList *list)
{
    if (list->count < RADIX_FROM) {
        list_sort_runs(list);
        list_merge(list, RANKED_RUN, item_key_less, NULL);
        return;
    }
    Item varying = 0;
    for (const Item *item = list->items, *end = item + list->count; item != end; item++)
        varying |= *item ^ list->items[0];
    if (varying >> 32 == 0)
        return;
    int top = 64 - __builtin_clzll(varying), count_bits = 64 - __builtin_clzll(list->count - 1);
    int low = (int)rt_max(32, top - count_bits - SPARE_BITS);
    int digits = (int)rt_pieces(top - low, rt_min(DIGIT_BITS, count_bits + 2));
    for (int shift = low, bits; digits > 0; shift += bits, digits--) {
        bits = (top - shift) / digits;
        list_sort_digit(list, shift, bits);
    }
    if (low > 32)
        list_sort_ties(list, low);
}

/* One row of one array. */
typedef struct {
    const char *first;
    int64_t step; /* In bytes. */
    int bytes;
} Row;

static inline uint64_t row_bits(Row row, int64_t position)
{
    const void *at = row.first + position * row.step;
    return row.bytes == 4   ? *(const uint32_t *)at
           : row.bytes == 8 ? *(const uint64_t *)at
           : row.bytes == 2 ? *(const uint16_t *)at
                            : *(const uint8_t *)at;
}

/* Maps an element's bits to a number whose order is the key's. */
static inline uint64_t key_rank(RtKey key, uint64_t bits)
{
    uint64_t sign = 1ULL << (key.bits - 1), all = sign | (sign - 1);
    uint64_t magnitude = bits & (sign - 1), negative = -(bits >> (key.bits - 1));
    if (key.order == RT_FLOAT_CANONICAL)
        bits = magnitude > key.infinity ? all : sign + ((magnitude ^ negative) - negative);
    else if (key.order == RT_FLOAT_TOTAL)
        bits ^= sign | (negative & all);
    else if (key.order == RT_SIGNED)
        bits ^= sign;
    return key.descending ? bits ^ all : bits;
}

/* The same for four elements of 32 bits, less 2^31, since signed lanes compare faster. */
static inline KeyLanes key_rank_lanes(RtKey key, const char *elements)
{
    KeyLanes bits;
    memcpy(&bits, elements, sizeof bits);
    KeyLanes magnitude = bits & INT32_MAX, negative = bits >> 31;
    if (key.order == RT_FLOAT_CANONICAL) {
        KeyLanes nan = magnitude > (int32_t)key.infinity;
        bits = (((magnitude ^ negative) - negative) & ~nan) | (nan & INT32_MAX);
    } else if (key.order == RT_FLOAT_TOTAL) {
        bits ^= negative & INT32_MAX;
    } else if (key.order == RT_UNSIGNED) {
        bits ^= INT32_MIN;
    }
    return bits ^ -key.descending;
}

/* If `fresh`, the list is yet to be filled, with the positions from 0. */
static void list_sort_by_key(ItemList *list, RtKey key, Row row, bool fresh)
{
    for (int shift = 0; shift < key.bits; shift += 32) {
        Item *items = list->items;
        int64_t i = 0, count = list->count;
        for (; fresh && key.bits == 32 && row.step == 4 && i + 4 <= count; i += 4) {
            KeyLanes ranks = key_rank_lanes(key, row.first + 4 * i) ^ INT32_MIN;
#pragma GCC unroll 4
            for (int lane = 0; lane < 4; lane++)
                items[i + lane] = (Item)(uint32_t)ranks[lane] << 32 | (i + lane);
        }
        for (; i < count; i++) {
            uint32_t position = fresh && !shift ? (uint32_t)i : (uint32_t)items[i];
            items[i] = key_rank(key, row_bits(row, position)) >> shift << 32 | position;
        }
        list_sort(list);
    }
}

/* Copies the elements at the items' positions, which `mask` extracts, to a row of the same step. */
static void row_gather(Row from, ItemList list, Item mask, char *to)
{
    const Item *item = list.items, *end = item + list.count;
    if (from.step == 4 && from.bytes == 4)
        for (; item != end; item++, to += 4)
            memcpy(to, from.first + 4 * (*item & mask), 4);
    for (; item != end; item++, to += from.step)
        if (from.bytes == 8)
            memcpy(to, from.first + (*item & mask) * from.step, 8);
        else
            memcpy(to, from.first + (*item & mask) * from.step, from.bytes);
}

typedef struct {
    const RtSort *s;
    void *const *operands, *const *results;
    void *scratch;
    int64_t origin; /* The flat index where the current row starts. */
} Sorting;

static Row sorting_row(const Sorting *job, int operand)
{
    int bytes = job->s->element_bytes[operand];
    return (Row){(const char *)job->operands[operand] + job->origin * bytes, job->s->inner * bytes,
                 bytes};
}

static bool sorting_less(const void *context, Item a, Item b)
{
    const Sorting *job = context;
    int count = 2 * job->s->operand_count;
    const void *elements[count + 1];
    char is_less = 0;
    for (int i = 0; i < count; i += 2) {
        Row row = sorting_row(job, i / 2);
        elements[i] = row.first + (int64_t)a * row.step;
        elements[i + 1] = row.first + (int64_t)b * row.step;
    }
    elements[count] = &is_less;
    job->s->less(job->s->context, elements);
    return is_less;
}

static void sort_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    Sorting job = *(const Sorting *)env;
    const RtSort *s = job.s;
    for (int64_t row = begin; row < end; row++) {
        job.origin = row / s->inner * s->length * s->inner + row % s->inner;
        ItemList list = list_for_row(rt, job.scratch, row, s->length);
        if (s->key_count == 0) {
            for (int64_t i = 0; i < list.count; i++)
                list.items[i] = i;
            list_merge(&list, 1, sorting_less, &job);
        }
        for (int k = s->key_count - 1; k >= 0; k--)
            list_sort_by_key(&list, s->keys[k], sorting_row(&job, s->keys[k].operand),
                             k == s->key_count - 1);
        for (int i = 0; i < s->operand_count; i++)
            if (job.results[i])
                row_gather(sorting_row(&job, i), list, s->key_count ? UINT32_MAX : UINT64_MAX,
                           (char *)job.results[i] + job.origin * s->element_bytes[i]);
    }
}

void sort_rows(Runtime *rt, const RtSort *s, void *const *operands, void *const *results,
               void *scratch)
{
    Sorting job = {s, operands, results, scratch, 0};
    if (s->length > 0)
        rt->parallel(rt, sort_task, &job, s->outer * s->inner, rt_grain(20 * s->length));
}

enum { SCAN_GROUP = 16 };

/* Passes over whole groups of 32-bit elements of which none ranks below `limit`. */
static inline int64_t row_skip(Row row, int64_t position, int64_t length, RtKey key, uint64_t limit)
{
    for (; position + SCAN_GROUP <= length; position += SCAN_GROUP) {
        KeyLanes below = {0};
#pragma GCC unroll 4
        for (int i = 0; i < SCAN_GROUP; i += 4)
            below |=
                key_rank_lanes(key, row.first + 4 * (position + i)) < ((int32_t)limit ^ INT32_MIN);
        uint64_t halves[2];
        memcpy(halves, &below, sizeof halves);
        if (halves[0] | halves[1])
            break;
    }
    return position;
}

/* Fills the list up with positions from `position` on that rank before its last. Returns the next.
 */
static inline __attribute__((always_inline)) int64_t
list_add_candidates(ItemList *list, const RtTopK *t, RtKey key, Row row, int64_t position)
{
    Item *items = list->items;
    const int64_t length = t->length, capacity = top_k_capacity(t);
    int64_t count = list->count;
    uint64_t limit = key_rank(key, row_bits(row, (uint32_t)items[count - 1]));
    while (position < length && count < capacity) {
        if (key.bits == 32)
            position = row_skip(row, position, length, key, limit);
        int64_t end = rt_min(position + rt_min(SCAN_GROUP, capacity - count), length);
        for (; position < end; position++) {
            items[count] = position;
            count += key_rank(key, row_bits(row, position)) < limit;
        }
    }
    list->count = count;
    return position;
}

/* Leaves the first k of the row in the list. After the first sort, only what beats the kth so far
 * is a candidate, which in a row in no special order is little. */
static void list_select(ItemList *list, const RtTopK *t, Row row)
{
    static const RtKey largest_f32 = {.order = RT_FLOAT_TOTAL, .bits = 32, .descending = true};
    bool usual = t->key.order == RT_FLOAT_TOTAL && t->key.bits == 32 && t->key.descending;
    int64_t position = list->count;
    list_sort_by_key(list, t->key, row, true);
    for (list->count = t->k; position < t->length; list->count = t->k) {
        position = usual
                       ? list_add_candidates(list, t, largest_f32, (Row){row.first, 4, 4}, position)
                       : list_add_candidates(list, t, t->key, row, position);
        list_sort_by_key(list, t->key, row, false);
    }
}

typedef struct {
    const RtTopK *t;
    const char *operand;
    char *values;
    int *indices;
    void *scratch;
} Selection;

static void top_k_task(Runtime *rt, void *env, int64_t begin, int64_t end)
{
    const Selection *job = env;
    const RtTopK *t = job->t;
    int bytes = (t->key.bits + 7) / 8;
    for (int64_t r = begin; r < end; r++) {
        Row row = {job->operand + r * t->length * bytes, bytes, bytes};
        ItemList list = list_for_row(rt, job->scratch, r, top_k_capacity(t));
        list_select(&list, t, row);
        row_gather(row, list, UINT32_MAX, job->values + r * t->k * bytes);
        for (int64_t i = 0; i < t->k; i++)
            job->indices[r * t->k + i] = (int)(uint32_t)list.items[i];
    }
}

void top_k_rows(Runtime *rt, const RtTopK *t, const void *operand, void *values, int *indices,
                void *scratch)
{
    Selection job = {t, operand, values, indices, scratch};
    if (t->k > 0)
        rt->parallel(rt, top_k_task, &job, t->rows, rt_grain(t->length + 50 * t->k));
}
