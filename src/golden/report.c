/* Outcomes, for a terminal and for CI. */
#include "base/escape.h"
#include "golden/suite.h"

static void print_indented(Buf *out, Str text, bool colour)
{
    for (int64_t at = 0, length; at < text.count; at += length + 1) {
        const char *line = text.at + at, *end = memchr(line, '\n', text.count - at);
        length = end ? end - line : text.count - at;
        const char *paint = !colour        ? ""
                            : *line == '-' ? "\033[31m"
                            : *line == '+' ? "\033[32m"
                                           : "";
        buf_printf(out, "%s%s", length ? "  " : "", paint);
        escape_terminal(out, (Str){line, length});
        buf_text(out, *paint ? "\033[0m\n" : "\n");
    }
}

void outcome_print(Buf *out, const Outcome *outcome, bool colour)
{
    static const struct {
        const char *word, *paint;
    } verdicts[] = {{"PASS", "\033[32m"}, {"FAIL", "\033[1;31m"}, {"SKIP", "\033[33m"}};
    const Case *test = outcome->test;
    buf_printf(out, "%s%s%s ", colour ? verdicts[outcome->verdict].paint : "",
               verdicts[outcome->verdict].word, colour ? "\033[0m" : "");
    escape_terminal(out, str_of(test->file));
    if (test->name) {
        buf_printf(out, ":%lld: ", (long long)place_line(test->place));
        escape_terminal(out, str_of(test->name));
    }
    if (outcome->verdict == VERDICT_SKIPPED) {
        buf_text(out, ": ");
        escape_terminal(out, str_of(outcome->reason));
    }
    buf_char(out, '\n');
    print_indented(out, (Str){outcome->details.at, outcome->details.count}, colour);
}

static void print_attribute(Buf *out, const char *name, const char *value)
{
    buf_printf(out, " %s=\"", name);
    escape_xml(out, str_of(value));
    buf_char(out, '"');
}

/* CI shows one result for each name, so a namesake could hide a failure. */
static const char *distinct_name(Map *counts, const Case *test)
{
    const char *name = test->name ? test->name : test->input;
    for (;;) {
        void **slot =
            map_str_slot(counts, str_of(arena_printf(counts->arena, "%s\n%s", test->file, name)));
        int64_t *count = *slot = *slot ? *slot : NEW(counts->arena, int64_t);
        if (++*count == 1)
            return name;
        name = arena_printf(counts->arena, "%s #%lld", name, (long long)*count);
    }
}

static void print_testcase(Buf *out, const Outcome *outcome, Map *counts)
{
    const Case *test = outcome->test;
    buf_text(out, "    <testcase");
    print_attribute(out, "classname", test->file);
    print_attribute(out, "name", distinct_name(counts, test));
    buf_printf(out, " time=\"%.3f\"", outcome->seconds);
    if (outcome->verdict == VERDICT_PASSED) {
        buf_text(out, "/>\n");
        return;
    }
    const char *element = outcome->verdict == VERDICT_FAILED ? "failure" : "skipped";
    buf_printf(out, ">\n      <%s", element);
    print_attribute(out, "message", outcome->reason);
    buf_char(out, '>');
    escape_xml(out, (Str){outcome->details.at, outcome->details.count});
    buf_printf(out, "</%s>\n    </testcase>\n", element);
}

void outcomes_print_junit(Buf *out, const Outcome *outcomes, int64_t count)
{
    long long totals[VERDICT_COUNT] = {0};
    double seconds = 0;
    for (int64_t i = 0; i < count; i++) {
        totals[outcomes[i].verdict]++;
        seconds += outcomes[i].seconds;
    }
    buf_printf(out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
               "  <testsuite name=\"hlo-test\" tests=\"%lld\" failures=\"%lld\" errors=\"0\" "
               "skipped=\"%lld\" time=\"%.3f\">\n",
               (long long)count, totals[VERDICT_FAILED], totals[VERDICT_SKIPPED], seconds);
    Arena arena = {0};
    Map counts = {.arena = &arena};
    for (int64_t i = 0; i < count; i++)
        print_testcase(out, &outcomes[i], &counts);
    arena_free(&arena);
    buf_text(out, "  </testsuite>\n</testsuites>\n");
}
