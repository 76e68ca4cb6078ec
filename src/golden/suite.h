/* Golden tests: cases from manifests and from files with RUN lines, and their outcomes.
 * docs/golden-tests.md has both formats. */
#pragma once

#include "base/map.h"
#include "base/process.h"
#include "golden/filecheck.h"
#include "inspect/budget.h"
#include "inspect/fingerprint.h"

typedef VEC(const char *) WordVec;

typedef struct {
    const char *command; /* For bash. */
    Place place;
} ScriptLine;

/* Paths are relative to `folder`, and NULL where there is nothing to check. */
typedef struct {
    const char *file, *name; /* A file with RUN lines is one case, without a name. */
    Place place;
    const char *folder;

    /* What to run: a command or a script. */
    WordVec command;
    VEC(ScriptLine) script;
    const char *input, *stem; /* $input and $name. */
    const char *stdin_path;
    double seconds; /* 0 for the suite's limit. */

    const char *skipped; /* Why it cannot run here. */
    const char *skip_on; /* It is also skipped if the command fails with this in its errors. */

    /* What to expect. */
    bool is_known_to_fail;
    int64_t status;
    const char *error;
    const char *stdout_path, *stderr_path, *check_path;

    /* And of the module that it prints. */
    const char *golden_path;
    bool partition; /* It is partitioned, and runs on whole arrays. */
    Blindness blind;
    Budgets budgets, relative_budgets;
    const char *baseline_path;  /* For the relative ones; if it is NULL, the golden serves. */
    WordVec arguments, results; /* For hlo-run; literals or .npy files. */
    double atol, rtol;          /* Negative if not given. */
} Case;

/* `Suite suite = {0}` is empty. */
typedef struct {
    Arena arena;
    VEC(Case) cases;
    VEC(Source *) sources;
    Map loaded; /* Real paths, so that nothing runs twice. */
} Suite;

/* Adds the cases of a manifest, of a file with RUN lines, or of all such below a folder. Returns
 * false after adding an error. */
bool suite_load(Suite *suite, const char *path, Diags *diags);

const char *case_title(Arena *arena, const Case *test); /* "file: name" */

/* Whether a program is in PATH or, with a slash, at that path from the case's folder. */
bool case_finds_program(Arena *arena, const Case *test, const char *name);

/* The text with `value` in place of each `$name`. NULL stays NULL. */
const char *case_expand(Arena *arena, const char *text, const char *name, const char *value);

/* Keeps the cases whose title an extended regular expression matches. */
bool suite_filter(Suite *suite, const char *regex, Diags *diags);
void suite_free(Suite *suite);

typedef enum { VERDICT_PASSED, VERDICT_FAILED, VERDICT_SKIPPED, VERDICT_COUNT } Verdict;

typedef struct {
    const Case *test;
    Verdict verdict;
    const char *reason; /* One line: why it failed or was skipped. */
    Buf details;        /* Diffs and errors; or, with `update`, the files that changed. */
    double seconds;
    Arena arena;
} Outcome;

typedef struct {
    int jobs;
    double seconds;   /* For each case that sets no limit of its own. */
    bool update;      /* Rewrite the goldens that differ. */
    const char *self; /* The path of hlo-test, which scripts call for FileCheck. */
    const atomic_bool *cancel;
    void (*report)(void *user, const Outcome *outcome); /* Called in order, one at a time. */
    void *user;
} SuiteOptions;

/* Fills one outcome per case, which the caller frees with outcome_free. */
void suite_run(const Suite *suite, SuiteOptions options, Outcome *outcomes);
void outcome_free(Outcome *outcome);

/* For a terminal: a heading, and the details indented. */
void outcome_print(Buf *out, const Outcome *outcome, bool colour);
void outcomes_print_junit(Buf *out, const Outcome *outcomes, int64_t count);

/* The readers of the two formats, for suite_load. */
bool manifest_read(Suite *suite, const Source *source, const char *folder, Diags *diags);
bool run_lines_read(Suite *suite, const Source *source, const char *folder, Diags *diags);
bool source_has_run_lines(const Source *source);
