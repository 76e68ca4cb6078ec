#include "filecheck_main.h"

#include "base/file.h"
#include "cli.h"
#include "golden/filecheck.h"

#include <ctype.h>

static Words words_of(Args args)
{
    return (Words){args.at, args.count};
}

static Words split_prefixes(Arena *arena, Args lists)
{
    Args prefixes = {0};
    FOR_EACH(list, lists) {
        char *rest = str_copy(arena, str_of(*list));
        for (char *prefix; (prefix = strsep(&rest, ","));) {
            if (!isalnum((unsigned char)*prefix))
                cli_usage_error("a prefix starts with a letter, unlike '%s'", prefix);
            VEC_PUSH(arena, &prefixes, prefix);
        }
    }
    return words_of(prefixes);
}

static Args parse(Arena *arena, int argc, char **argv, CheckOptions *o, const char **input)
{
    Args prefixes = {0}, definitions = {0}, implicit_nots = {0};
    const char *ignored;
    const Flag flags[] = {
        {"check-prefix", "PREFIX", "read these lines instead of CHECK", .list = &prefixes},
        {"check-prefixes", "A,B", "the same, for several", .list = &prefixes},
        {"input-file", "FILE", "check this instead of standard input", .text = input},
        {"D", "NAME=VALUE", "define a variable", .list = &definitions},
        {"implicit-check-not", "PATTERN", "refuse it between matches", .list = &implicit_nots},
        {"match-full-lines", .help = "a match must be a whole line", .on = &o->match_full_lines},
        {"strict-whitespace", .help = "blanks must match exactly", .on = &o->strict_whitespace},
        {"enable-var-scope", .help = "a label forgets all variables but $globals",
         .on = &o->scope_variables},
        {"allow-empty", .help = "the input may be empty", .on = &o->allow_empty},
        {"allow-unused-prefixes", .help = "a prefix may have no line",
         .on = &o->allow_unused_prefixes},
        {"dump-input", "WHEN", "ignored", .text = &ignored},
        {0},
    };
    Tool tool = {"FileCheck", "[OPTION...] CHECKS",
                 "Matches standard input against the CHECK lines of a file, as LLVM's tool does.",
                 "  hlo-opt -O model.hlo | hlo-test --filecheck model.hlo\n", .flags = flags};
    for (int i = 1; i < argc; i++)
        if (str_starts_with(str_of(argv[i]), "-D") && argv[i][2] && argv[i][2] != '=')
            argv[i] = arena_printf(arena, "-D=%s", argv[i] + 2);
    Args files = cli_parse(&tool, argc, argv);
    o->prefixes = split_prefixes(arena, prefixes);
    o->definitions = words_of(definitions);
    o->implicit_nots = words_of(implicit_nots);
    return files;
}

int filecheck_main(int argc, char **argv)
{
    Arena arena = {0};
    CheckOptions options = {0};
    const char *input_path = NULL;
    Args files = parse(&arena, argc, argv, &options, &input_path);
    if (files.count != 1)
        cli_usage_error("name one file of checks");

    Diags diags = {0};
    Source checks = {0}, input = {0};
    CheckVerdict verdict = CHECKS_INVALID;
    if (source_read(&checks, files.at[0], &diags) && source_read(&input, input_path, &diags))
        verdict = filecheck(&checks, &input, options, &diags);
    source_free(&checks);
    source_free(&input);
    arena_free(&arena);
    cli_finish(&diags, true);
    return verdict;
}
