#include "base/suggest.h"

#include <stdio.h>

/* Case, and the choice between - and _, cost nothing. */
static char fold(char c)
{
    if (c == '_')
        return '-';
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

/* Counts insertions, deletions, replacements and swaps of neighbours. */
static int edit_distance(Str a, Str b)
{
    int cost[SUGGEST_LONGEST + 1][SUGGEST_LONGEST + 1];
    for (int i = 0; i <= a.count; i++) {
        for (int j = 0; j <= b.count; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int replace = cost[i - 1][j - 1] + (fold(a.at[i - 1]) != fold(b.at[j - 1]));
            cost[i][j] = min64(replace, min64(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.at[i - 1] == b.at[j - 2] && a.at[i - 2] == b.at[j - 1])
                cost[i][j] = min64(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.count][b.count];
}

void suggest_consider(Suggestion *s, const char *candidate)
{
    Str other = str_of(candidate);
    if (s->word.count > SUGGEST_LONGEST || other.count > SUGGEST_LONGEST)
        return;
    int distance = edit_distance(s->word, other);
    bool abbreviates = s->word.count >= 3 &&
                       str_equal((Str){other.at, min64(other.count, s->word.count)}, s->word);
    bool near = abbreviates || distance <= (s->word.count + 1) / 3;
    if (near && (!s->text[0] || distance < s->distance)) {
        s->distance = distance;
        snprintf(s->text, sizeof s->text, "; did you mean '%s'?", candidate);
    }
}

const char *suggest_text(const Suggestion *s)
{
    return s->text;
}
