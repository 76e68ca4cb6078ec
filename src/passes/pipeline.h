/* Pipelines: passes in order, with options, groups and repetition. docs/passes.md has the format:
 *
 *     passes:
 *       - call-inliner
 *       - {pass: constant_folding, options: {max-elements: 4096}}
 *       - {group: simplify, repeat: fixed-point, passes: [algsimp, cse, dce]}
 *       - pipeline: default   # What -O runs.
 */
#pragma once

#include "verify/verify.h"

typedef struct Pipeline Pipeline;

/* A user's own passes, beside the built-in ones. They outlive a pipeline that names them. */
typedef SLICE(struct Pass) OwnPasses;

/* Each returns a pipeline that the caller owns, or NULL after adding an error. A pipeline may be
 * run any number of times, from any thread. */
Pipeline *pipeline_from_names(const char *names, Diags *diags); /* "algsimp,dce" */
Pipeline *pipeline_from_names_with(const char *names, OwnPasses own, Diags *diags);
Pipeline *pipeline_from_file(const char *path, OwnPasses own, Diags *diags);
Pipeline *pipeline_from_text(const char *path, Str yaml, Diags *diags);
Pipeline *pipeline_default(Diags *diags); /* -O */
void pipeline_free(Pipeline *pipeline);   /* Accepts NULL. */

/* The YAML file of -O. */
void pipeline_print_default(Buf *out);

/* Called after each pass that changed the module, which is normal. Returning false stops the run
 * and makes pipeline_run return false. */
typedef bool AfterPass(void *user, const char *pass, const Module *m, Diags *diags);

/* Writes one dump, as files whose paths are `stem` and an extension. */
typedef bool WriteDump(const char *stem, const Module *m, Diags *diags);
WriteDump dump_as_text;

/* `(PipelineOptions){0}` just runs the passes. */
typedef struct {
    bool fast_math;
    bool has_peers;   /* Other devices run other modules, so every collective is a side effect. */
    bool verify_each; /* After each pass that changed something; an error names the pass. */
    VerifyLevel verify_level;
    /* A folder for the module as it was before and after the pipeline, and after each pass that
     * matches dump_pass_re, an extended regular expression, and changed something. */
    const char *dump_to, *dump_pass_re;
    WriteDump *write_dump; /* NULL is dump_as_text. */
    const char *disabled;  /* Passes and groups to skip, as "cse,dce"; may be NULL. */
    int module_number;     /* Tells apart the dumps of several modules. */
    Buf *timing;           /* Gets a table of each pass's runs, time and effect on the size. */
    AfterPass *after_pass;
    void *user;
} PipelineOptions;

/* The module must be normal and valid, and stays so. Returns false after adding an error; the
 * module is then fit only to be freed. */
bool pipeline_run(const Pipeline *pipeline, Module *m, PipelineOptions options, Diags *diags);

/* The same for two in turn, with one series of dumps and one table of times. Either may be NULL. */
bool pipelines_run(const Pipeline *first, const Pipeline *second, Module *m,
                   PipelineOptions options, Diags *diags);

/* The names of all passes in order: on one line between commas, as upstream lists them, or else
 * each with its summary and options. */
void passes_print_names(Buf *out, OwnPasses own);
void passes_print_help(Buf *out, OwnPasses own);
