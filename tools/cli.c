#include "cli.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/suggest.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { FIRST_FLAG = 256, HELP_COLUMN = 30 };

static const char *program = "hlo";
static Arena arena;
static Args given;              /* The names of the flags on the command line. */
static const char *origin = ""; /* Of the flag being read, for messages. */

_Noreturn void out_of_memory(void)
{
    fprintf(stderr, "%s: error: out of memory\n", program);
    _exit(EXIT_BAD_INPUT);
}

_Noreturn void cli_usage_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(stderr, "%s: error: %s", program, origin);
    vfprintf(stderr, format, args);
    fprintf(stderr, "\nTry '%s --help'.\n", program);
    va_end(args);
    exit(EXIT_USAGE);
}

bool cli_wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    return isatty(fd) && !(refusal && *refusal);
}

void cli_report(Diags *diags)
{
    Buf text = {0};
    diags_print(&text, diags, program, cli_wants_colour(STDERR_FILENO));
    fputs(buf_view(&text).at, stderr);
    buf_free(&text);
    diags_free(diags);
}

int cli_finish(Diags *diags, bool ok)
{
    cli_report(diags);
    arena_free(&arena);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static const char *dashes(const Flag *flag)
{
    return flag->name[1] ? "--" : "-";
}

static bool is_optional(const Flag *flag)
{
    return flag->on || flag->argument[0] == '[';
}

static void describe_flag(Buf *out, const Flag *flag)
{
    int64_t start = out->count;
    buf_printf(out, "  %s%s", dashes(flag), flag->name);
    if (!flag->on && is_optional(flag))
        buf_printf(out, "[=%s", flag->argument + 1);
    else if (!flag->on)
        buf_printf(out, "%c%s", flag->name[1] ? '=' : ' ', flag->argument);
    if (out->count - start > HELP_COLUMN - 2) {
        buf_char(out, '\n');
        start = out->count;
    }
    buf_repeat(out, ' ', HELP_COLUMN - (out->count - start));
    for (const char *c = flag->help; *c; c++) {
        buf_char(out, *c);
        buf_repeat(out, ' ', *c == '\n' ? HELP_COLUMN : 0);
    }
    buf_char(out, '\n');
}

static _Noreturn void print_and_exit(Buf *text)
{
    Diags diags = {0};
    bool ok = file_write(NULL, buf_view(text), &diags);
    buf_free(text);
    exit(cli_finish(&diags, ok));
}

static _Noreturn void show_help(const Tool *tool)
{
    Buf out = {0};
    bool unused;
    buf_printf(&out, "Usage: %s %s\n\n%s\n\nOptions:\n", tool->name, tool->synopsis,
               tool->description);
    for (const Flag *flag = tool->flags; flag->name; flag++)
        describe_flag(&out, flag);
    describe_flag(&out, &(Flag){"help", .help = "show this help", .on = &unused});
    describe_flag(&out, &(Flag){"version", .help = "show the version", .on = &unused});
    buf_printf(&out, "\nExamples:\n%s", tool->examples);
    print_and_exit(&out);
}

static _Noreturn void show_version(void)
{
    Buf out = {0};
    buf_printf(&out, "%s (hlo-tools) %s\n", program, HLO_TOOLS_VERSION);
    print_and_exit(&out);
}

static const char *without_synonym(const Flag *flag, const char *value)
{
    char *rest = str_copy(&arena, str_of(flag->synonyms));
    for (char *pair; (pair = strsep(&rest, "|"));)
        if (strcasecmp(strsep(&pair, "="), value) == 0)
            return pair;
    return value;
}

static int64_t read_choice(const Flag *flag, const char *choices, const char *value)
{
    value = flag->synonyms ? without_synonym(flag, value) : value;
    int64_t position = 0;
    for (const char *at = choices; *at; position++) {
        Str choice = {at, (int64_t)strcspn(at, "|")};
        if (str_is(choice, value))
            return position;
        at += choice.count + (at[choice.count] == '|');
    }
    cli_usage_error("%s%s takes %s, not '%s'", dashes(flag), flag->name, choices, value);
}

static int64_t read_number(const Flag *flag, const char *value)
{
    if (strchr(flag->argument, '|'))
        return read_choice(flag, flag->argument, value);
    char *end;
    errno = 0;
    long long number = strtoll(value, &end, 10);
    if (errno || end == value || *end || number < flag->least)
        cli_usage_error("%s%s takes a whole number of at least %lld, not '%s'", dashes(flag),
                        flag->name, (long long)flag->least, value);
    return number;
}

static void set_flag(const Flag *flag, const char *value)
{
    if (!*origin)
        VEC_PUSH(&arena, &given, flag->name);
    if (flag->on)
        *flag->on = !value || read_choice(&(Flag){flag->name, .synonyms = "false=false|true=true"},
                                          "false|true|0|1", value) %
                                  2;
    else if (flag->text)
        *flag->text = value ? value : "";
    else if (flag->list)
        VEC_PUSH(&arena, flag->list, value);
    else
        *flag->number = read_number(flag, value ? value : "");
}

static void unknown_flag(const Tool *tool, const char *argument)
{
    const char *name = argument + strspn(argument, "-");
    Suggestion near = {.word = {name, (int64_t)strcspn(name, "=")}};
    if (tool->ignores_xla_flags && str_starts_with(near.word, "xla_")) {
        fprintf(stderr, "%s: warning: --%.*s is ignored\n", program, STR_ARGS(near.word));
        return;
    }
    for (const Flag *flag = tool->flags; flag->name; flag++)
        suggest_consider(&near, flag->name);
    cli_usage_error("unknown option '%s'%s", argument, suggest_text(&near));
}

static struct option *getopt_table(const Tool *tool)
{
    VEC(struct option) table = {0};
    for (const Flag *flag = tool->flags; flag->name; flag++)
        VEC_PUSH(&arena, &table,
                 {flag->name, is_optional(flag) ? optional_argument : required_argument, NULL,
                  FIRST_FLAG + (int)table.count});
    VEC_PUSH(&arena, &table, {"help", no_argument, NULL, 'h'});
    VEC_PUSH(&arena, &table, {"version", no_argument, NULL, 'V'});
    VEC_PUSH(&arena, &table, {0});
    return table.at;
}

/* Cuts off the next word, in which quotes keep blanks together. NULL at the end. */
static char *take_word(char **rest)
{
    char *word = *rest + strspn(*rest, " \t\r\n"), *from = word, *to = word, quote = '\0';
    for (; *from && (quote || !strchr(" \t\r\n", *from)); from++) {
        if (quote ? *from == quote : strchr("'\"", *from) && from > word && from[-1] == '=')
            quote = quote ? '\0' : *from;
        else
            *to++ = *from;
    }
    *rest = from + (*from != '\0');
    *to = '\0';
    return from > word ? word : NULL;
}

/* The variable holds flags, or else the name of a file of them. It is shared with XLA, so a flag
 * that we lack is no mistake. */
static void read_xla_flags(const Tool *tool, const char *text)
{
    Buf file = {0};
    Diags ignored = {0};
    text += strspn(text, " \t\r\n");
    if (*text && *text != '-' && file_read(text, INT32_MAX, &file, &ignored))
        text = buf_view(&file).at;
    origin = "in XLA_FLAGS, ";
    for (char *rest = str_copy(&arena, str_of(text)), *value; (value = take_word(&rest));) {
        const char *name = strsep(&value, "=");
        for (const Flag *flag = tool->flags; flag->name; flag++)
            if (str_starts_with(str_of(name), "--xla_") && strcmp(name + 2, flag->name) == 0 &&
                (value ? *value : flag->on != NULL))
                set_flag(flag, value);
    }
    origin = "";
    buf_free(&file);
    diags_free(&ignored);
}

bool cli_was_given(const char *name)
{
    FOR_EACH(flag, given)
        if (strcmp(*flag, name) == 0)
            return true;
    return false;
}

/* An abbreviation that works today would break when a flag is added, so none is accepted. */
static bool spelled_in_full(const char *argument, const Flag *flag)
{
    const char *name = argument + strspn(argument, "-");
    return strcspn(name, "=") == strlen(flag->name);
}

Args cli_parse(Tool *tool, int argc, char **argv)
{
    program = tool->name;
    interrupt_catch();
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, the exit statuses of children are lost. */
    const char *xla_flags = tool->ignores_xla_flags ? getenv("XLA_FLAGS") : NULL;
    if (xla_flags)
        read_xla_flags(tool, xla_flags);
    const struct option *table = getopt_table(tool);
    Args operands = {0};
    int at = optind;
    for (int code; (code = getopt_long_only(argc, argv, "-:h", table, NULL)) != -1; at = optind) {
        if (code == 1)
            VEC_PUSH(&arena, &operands, optarg);
        else if (code == 'h')
            show_help(tool);
        else if (code == 'V')
            show_version();
        else if (code == ':')
            cli_usage_error("%s needs a value", argv[at]);
        else if (code < FIRST_FLAG || !spelled_in_full(argv[at], &tool->flags[code - FIRST_FLAG]))
            unknown_flag(tool, argv[at]);
        else
            set_flag(&tool->flags[code - FIRST_FLAG], optarg);
    }
    tool->dashes_at = at < argc ? (int)operands.count : -1;
    for (int i = optind; i < argc; i++)
        VEC_PUSH(&arena, &operands, argv[i]);
    return operands;
}
