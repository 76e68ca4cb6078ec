/* What the command-line tools share: flags from a table, --help, --version, and exit statuses. */
#pragma once

#include "base/diag.h"

enum { EXIT_BAD_INPUT = 1, EXIT_USAGE = 2 };

typedef VEC(const char *) Args;

/* One row of a tool's table, which ends with an empty row. Set one of the four targets. */
typedef struct {
    const char *name;     /* Without dashes. One letter is shown as -o. */
    const char *argument; /* As --help shows it: FILE, a|b|c, or [SEED] if it may be left out. */
    const char *help;     /* Lines after the first are indented to match. */
    bool *on;             /* A switch; --name=false turns it off. */
    const char **text;    /* Without its optional argument, "". */
    Args *list;           /* May be repeated. */
    int64_t *number;      /* At least `least`; or, for a|b|c, the position of the choice. */
    int64_t least;
    const char *synonyms; /* Of choices: "txt=hlo|text=hlo", in any case. */
} Flag;

typedef struct {
    const char *name;
    const char *synopsis;    /* What follows the name: "[OPTION...] [FILE]". */
    const char *description; /* --help prints this, the flags, and then the examples. */
    const char *examples;
    const Flag *flags;
    bool ignores_xla_flags; /* Other --xla_* flags get a warning, and XLA_FLAGS is read first. */
    int dashes_at;          /* Set by cli_parse: how many operands came before `--`, or -1. */
} Tool;

/* Sets the flags' targets and returns the other arguments. It exits for --help, --version and wrong
 * usage. The lists live until cli_finish. */
Args cli_parse(Tool *tool, int argc, char **argv);

/* Whether a flag was on the command line. */
bool cli_was_given(const char *name);

/* Reports wrong usage, and exits with EXIT_USAGE. */
_Noreturn void cli_usage_error(const char *format, ...) PRINTF_LIKE(1);

/* Whether the descriptor is a terminal and NO_COLOR is not set. */
bool cli_wants_colour(int fd);

/* Writes the diagnostics to standard error and empties them. */
void cli_report(Diags *diags);

/* Reports, and returns the exit status for `ok`. */
int cli_finish(Diags *diags, bool ok);
