#include "verify/round_trip.h"

#include "base/file.h"
#include "base/test.h"

#include <glob.h>

enum { EDITS_PER_FILE = 600 };

/* The word, number or sign at a random place. */
static Str pick_token(Str text, uint64_t random)
{
    static const char word[] = "abcdefghijklmnopqrstuvwxyz0123456789_-.";
    int64_t start = (int64_t)(random % text.count);
    while (start > 0 && strchr(word, text.at[start]) && strchr(word, text.at[start - 1]))
        start--;
    return (Str){text.at + start, max64((int64_t)strspn(text.at + start, word), 1)};
}

/* Puts another token of the text, an awkward number or nothing in place of one token. */
static void edit(Buf *out, Str text, uint64_t seed)
{
    static const char *const others[] = {
        "", "0", "-1", "2", "65", "2147483648", "9223372036854775807"};
    Str old = pick_token(text, hash_word(seed, 1));
    uint64_t choice = hash_word(seed, 2) % (2 * COUNT_OF(others));
    buf_bytes(out, text.at, old.at - text.at);
    buf_str(out, choice < COUNT_OF(others) ? str_of(others[choice])
                                           : pick_token(text, hash_word(seed, 3)));
    buf_text(out, old.at + old.count);
}

TEST(printed_text_reads_back_and_prints_the_same)
{
    glob_t files;
    int accepted = 0;
    ck_assert_int_eq(glob("testdata/{text,upgrade}/*.hlo", GLOB_BRACE, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Diags diags = {0};
        Buf original = {0}, edited = {0};
        ck_assert(file_read(files.gl_pathv[i], INT32_MAX, &original, &diags));
        for (int seed = 0; seed < EDITS_PER_FILE; seed++) {
            bool read;
            edited.count = 0;
            edit(&edited, buf_view(&original), hash_word(seed, 0));
            const char *fault = round_trip_fault(buf_view(&edited), &read);
            ck_assert_msg(!fault, "%s, edit %d: %s", files.gl_pathv[i], seed, fault);
            accepted += read;
        }
        buf_free(&original);
        buf_free(&edited);
    }
    ck_assert_int_gt(accepted, EDITS_PER_FILE);
    globfree(&files);
}
