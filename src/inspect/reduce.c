/* Delta debugging over several shrinkers. Each cuts its sites into parts and tries one part at a
 * time. While that pays it goes on; otherwise it doubles its parts and lets the next have a turn,
 * so that no shrinker works in small steps while another could take a large one. */
#include "inspect/reduce.h"

#include "inspect/shrink.h"
#include "text/printer.h"
#include "text/reader.h"
#include "verify/verify.h"

/* Compared in this order. Every accepted candidate is smaller, so the search ends. */
enum { SIZE_WORK, SIZE_INSTRUCTIONS, SIZE_NON_PARAMETERS, SIZE_TEXT, SIZE_PARTS };

typedef struct {
    int64_t at[SIZE_PARTS];
} Size;

typedef struct {
    ReduceOptions options;
    Arena arena;
    const Module *best;
    Module *owned; /* The same, once a candidate was accepted. */
    Size size;
    Map judged; /* Hashes of texts. */
    int64_t accepted;
    bool stopped;
} Reducer;

typedef struct {
    int64_t parts;
    int64_t exhausted_at; /* Reducer.accepted when single sites last gave nothing. */
} Progress;

static Size size_of(const Module *m, Str text)
{
    Size size = {.at[SIZE_TEXT] = text.count};
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            size.at[SIZE_WORK] += !instr_is_filler(in);
            size.at[SIZE_INSTRUCTIONS]++;
            size.at[SIZE_NON_PARAMETERS] += in->op != OP_PARAMETER;
        }
    }
    return size;
}

static bool is_smaller(Size a, Size b)
{
    for (int i = 0; i < SIZE_PARTS; i++)
        if (a.at[i] != b.at[i])
            return a.at[i] < b.at[i];
    return false;
}

static bool is_new(Reducer *r, Str text)
{
    uint64_t hash = hash_bytes(0, text.at, text.count);
    void **slot = map_str_slot(&r->judged, (Str){COPY_ARRAY(&r->arena, &hash, 1), sizeof hash});
    bool new = !*slot;
    *slot = r;
    return new;
}

static CandidateVec find_sites(Surgery *s, const Shrinker *shrinker)
{
    CandidateVec sites = {0};
    FOR_EACH_COMPUTATION(c, s->module)
        FOR_EACH_INSTR(in, c)
            shrinker->find(s, in, &sites);
    return sites;
}

static int64_t count_sites(const Reducer *r, const Shrinker *shrinker)
{
    Surgery s = {.module = (Module *)r->best}; /* Finding changes nothing. */
    int64_t count = find_sites(&s, shrinker).count;
    arena_free(&s.arena);
    return count;
}

/* The candidate is read back, so that what is judged and kept is just what the text says. */
static bool judge(Reducer *r, Str text, Size size)
{
    Diags diags = {0};
    Module *m = module_parse_printed("candidate", text, &diags);
    Judgement judgement = m && (r->options.allow_invalid || module_verify(m, VERIFY_SHAPES, &diags))
                              ? r->options.judge(r->options.user, m, text)
                              : CANDIDATE_REJECTED;
    diags_free(&diags);
    r->stopped = judgement == REDUCTION_STOPPED;
    if (judgement != CANDIDATE_ACCEPTED) {
        module_free(m);
        return false;
    }
    module_free(r->owned);
    r->best = r->owned = m;
    r->size = size;
    r->accepted++;
    return true;
}

static bool try_part(Reducer *r, const Shrinker *shrinker, int64_t from, int64_t count)
{
    Surgery s = surgery_begin(module_clone(r->best));
    CandidateVec sites = find_sites(&s, shrinker);
    shrinker->apply(&s, (Candidates){sites.at + from, min64(count, sites.count - from)});
    surgery_finish(&s);
    Buf text = {0};
    module_print(&text, s.module, (PrintOptions){0});
    Size size = size_of(s.module, buf_view(&text));
    module_free(s.module);
    bool accepted =
        is_smaller(size, r->size) && is_new(r, buf_view(&text)) && judge(r, buf_view(&text), size);
    buf_free(&text);
    return accepted;
}

/* Tries each part once, and returns whether the same number of parts is worth another sweep. */
static bool sweep(Reducer *r, const Shrinker *shrinker, Progress *progress)
{
    int64_t count = count_sites(r, shrinker), before = count, accepted = r->accepted;
    int64_t length = max64((count + progress->parts - 1) / progress->parts, 1);
    for (int64_t from = 0; from < count && !r->stopped;) {
        if (!try_part(r, shrinker, from, length)) {
            from += length;
            continue;
        }

        count = count_sites(r, shrinker);
        if (count <= length)
            return length > 1;
    }
    if (length == 1 && r->accepted == accepted)
        progress->exhausted_at = accepted;
    return length > 1 && 4 * count <= 3 * before;
}

void module_reduce(const Module *m, ReduceOptions options)
{
    Reducer r = {options, .best = m, .judged.arena = &r.arena};
    Buf text = {0};
    module_print(&text, m, (PrintOptions){0});
    r.size = size_of(m, buf_view(&text));
    buf_free(&text);

    Shrinkers all = shrinkers();
    Progress *progress = NEW_ARRAY(&r.arena, Progress, all.count);
    for (int64_t i = 0; i < all.count; i++)
        progress[i] = (Progress){1, -1};
    for (int64_t i = 0, idle = 0; idle < all.count && !r.stopped; i = (i + 1) % all.count) {
        idle = progress[i].exhausted_at == r.accepted ? idle + 1 : 0;
        if (idle)
            continue;
        while (sweep(&r, &all.at[i], &progress[i]))
            continue;
        progress[i].parts = min64(2 * progress[i].parts, max64(count_sites(&r, &all.at[i]), 1));
    }
    module_free(r.owned);
    arena_free(&r.arena);
}
