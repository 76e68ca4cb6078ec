/* hlo-diff: what differs between two modules, or from pass to pass in a folder of dumps. */
#include "base/file.h"
#include "base/folder.h"
#include "cli.h"
#include "inspect/dump.h"
#include "inspect/summary.h"
#include "load/load.h"

#include <stdlib.h>
#include <unistd.h>

enum { EXIT_SAME, EXIT_DIFFERENT, EXIT_TROUBLE };

/* What git passes an external diff: path, then file, hash and mode for each side; after a rename,
 * the new path and a description. For a file in conflict, only the path. */
enum { GIT_OLD_FILE = 1, GIT_NEW_FILE = 4, GIT_ARGUMENTS = 7, GIT_RENAME_ARGUMENTS = 9 };

typedef struct {
    Args files;
    Blindness blind;
    DumpOptions dump;
    LoadOptions load;
    bool quiet, summary, markdown;
} Options;

static void parse(Options *o, int argc, char **argv)
{
    Args ignored = {0};
    const Flag flags[] = {
        {"ignore", "A,B",
         "attributes to disregard, such as channel_id, sharding\n"
         "or backend_config; or layout",
         .list = &ignored},
        {"summary", .help = "give the causes, by source line, and the change in cost",
         .on = &o->summary},
        {"markdown", .help = "the same, as a comment for a pull request", .on = &o->markdown},
        {"quiet", .help = "only set the exit status", .on = &o->quiet},
        LOAD_FLAGS(o->load),
        {"module", "TEXT", "in a folder: only files whose names have this",
         .text = &o->dump.module},
        {"follow", "OPCODE|OP_NAME",
         "in a folder: what becomes of the instructions with\n"
         "this opcode, or with this in their op_name",
         .text = &o->dump.follow},
        {"details", .help = "in a folder: list each pass's changes too", .on = &o->dump.details},
        {0},
    };
    Tool tool = {
        "hlo-diff", "[OPTION...] OLD NEW | FOLDER",
        "Lists the instructions that were added, removed or changed, whatever their names,\n"
        "order and metadata. For a folder of XLA's dumps, lists the passes that changed\n"
        "something. Exit status: 0 the same, 1 different, 2 trouble.",
        "  hlo-diff before.hlo after.hlo\n"
        "  hlo-diff --markdown main.hlo branch.hlo > comment.md\n"
        "  hlo-diff --module=train_step --follow=all-gather /tmp/dump\n"
        "  git config diff.hlo.command hlo-diff  # With '*.hlo diff=hlo' in .gitattributes\n",
        .flags = flags};
    o->files = cli_parse(&tool, argc, argv);
    Diags diags = {0};
    FOR_EACH(names, ignored)
        if (!blindness_add(&o->blind, *names, NOWHERE, &diags))
            cli_usage_error("%s", diags.list.at->message);
    if (o->files.count != 1 && (o->dump.module || o->dump.follow || o->dump.details))
        cli_usage_error("--module, --follow and --details are for a folder");
    if (o->files.count == 1 && path_is_folder(o->files.at[0]) && (o->summary || o->markdown))
        cli_usage_error("--summary and --markdown are for two modules");
    o->dump.blind = &o->blind;
    o->dump.load = o->load;
    o->dump.colour = cli_wants_colour(STDOUT_FILENO);
}

static int diff_files(Buf *out, const Options *o, const char *const files[SIDES],
                      const char *const labels[SIDES], Diags *diags)
{
    Module *m[SIDES];
    for (int side = BEFORE; side < SIDES; side++)
        m[side] = module_load(files[side], o->load, diags);
    int status = EXIT_TROUBLE;
    if (m[BEFORE] && m[AFTER]) {
        Arena arena = {0};
        Diff diff = modules_diff(&arena, m[BEFORE], m[AFTER], &o->blind);
        const char *paths[SIDES];
        for (int side = BEFORE; side < SIDES; side++)
            paths[side] = strcmp(labels[side], "-") ? labels[side] : "<stdin>";
        if (o->markdown)
            summary_print_markdown(out, &diff, &o->blind, paths);
        else if (o->summary)
            summary_print(out, &diff, &o->blind);
        else
            diff_print(out, &diff, paths, INT64_MAX, o->dump.colour);
        status = diff.changes.count ? EXIT_DIFFERENT : EXIT_SAME;
        arena_free(&arena);
    }
    module_free(m[BEFORE]);
    module_free(m[AFTER]);
    return status;
}

/* Git stops at any status but 0, so that one unreadable file would hide all the rest. */
static int diff_for_git(Buf *out, const Options *o, Diags *diags)
{
    const char **arg = o->files.at;
    Arena arena = {0};
    const char *files[] = {arg[GIT_OLD_FILE], arg[GIT_NEW_FILE]};
    const char *new_path = arg[o->files.count == GIT_ARGUMENTS ? 0 : GIT_ARGUMENTS];
    const char *labels[] = {arena_printf(&arena, "a/%s", arg[0]),
                            arena_printf(&arena, "b/%s", new_path)};
    if (strcmp(files[BEFORE], "/dev/null") == 0)
        buf_printf(out, "%s: added the module\n", labels[AFTER]);
    else if (strcmp(files[AFTER], "/dev/null") == 0)
        buf_printf(out, "%s: removed the module\n", labels[BEFORE]);
    else if (diff_files(out, o, files, labels, diags) == EXIT_TROUBLE)
        buf_printf(out, "%s: cannot be compared; try git diff --no-ext-diff\n", labels[AFTER]);
    arena_free(&arena);
    return EXIT_SAME;
}

static bool called_by_git(Args files)
{
    return (files.count == GIT_ARGUMENTS || files.count == GIT_RENAME_ARGUMENTS) &&
           !files.at[GIT_OLD_FILE + 2][strspn(files.at[GIT_OLD_FILE + 2], ".01234567")];
}

static int run(Buf *out, const Options *o, Diags *diags)
{
    if (called_by_git(o->files))
        return diff_for_git(out, o, diags);
    if (o->files.count == SIDES)
        return diff_files(out, o, o->files.at, o->files.at, diags);
    if (o->files.count == 1 && path_is_folder(o->files.at[0])) {
        bool changed;
        return dump_folder_print(out, o->files.at[0], o->dump, &changed, diags) ? changed
                                                                                : EXIT_TROUBLE;
    }
    if (o->files.count == 1 && getenv("GIT_DIFF_PATH_TOTAL")) {
        buf_printf(out, "%s: unmerged\n", o->files.at[0]);
        return EXIT_SAME;
    }
    if (o->files.count == 1)
        cli_usage_error("%s is not a folder of dumps; to compare modules, name two",
                        o->files.at[0]);
    cli_usage_error("name two modules, or one folder of dumps");
}

int main(int argc, char **argv)
{
    Options o = {0};
    parse(&o, argc, argv);
    Diags diags = {0};
    Buf out = {0};
    int status = run(&out, &o, &diags);
    if (!o.quiet && !file_write(NULL, buf_view(&out), &diags))
        status = EXIT_TROUBLE;
    buf_free(&out);
    cli_finish(&diags, true);
    return status;
}
