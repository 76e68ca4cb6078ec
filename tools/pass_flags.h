/* The flags with which hlo-opt and hlo-run choose passes, load them and dump what they do. */
#pragma once

#include "api/own_pass.h"
#include "cli.h"

typedef struct {
    const char *names, *file, *disabled, *dump_to, *dump_pass_re;
    Args libraries;
    int64_t base_length, distance; /* Options of passes; 0 if not given. */
    bool partition, optimize, fast_math, as_text, as_proto, as_dot, as_html;
} PassFlags;

extern PassFlags pass_flags;

// clang-format off
#define PASS_FLAGS                                                                                 \
    {"partition", .help = "first make the module of one device from a sharded one",                \
     .on = &pass_flags.partition},                                                                 \
    {"passes", "NAME,...", "run these passes", .text = &pass_flags.names},                         \
    {"pipeline", "FILE.yaml", "run the passes of a pipeline file", .text = &pass_flags.file},      \
    {"O", .help = "run the default, target-independent pipeline", .on = &pass_flags.optimize},     \
    {"fast-math", .help = "allow rewrites such as log(exp(x)) = x", .on = &pass_flags.fast_math},  \
    {"load", "PASS.so", "add a library's passes to those that can be named",                       \
     .list = &pass_flags.libraries},                                                               \
    {"xla_disable_hlo_passes", "NAME,...", "skip these passes", .text = &pass_flags.disabled},     \
    {"xla_reduce_window_rewrite_base_length", "N", "with --passes: the option base-length",        \
     .number = &pass_flags.base_length},                                                           \
    {"xla_gpu_experimental_collective_cse_distance_threshold", "N",                                \
     "with --passes: the option distance-threshold", .number = &pass_flags.distance},              \
    {"xla_dump_to", "DIR", "save the module there before and after the passes",                    \
     .text = &pass_flags.dump_to},                                                                 \
    {"xla_dump_hlo_pass_re", "REGEX", "and after each pass that matches",                          \
     .text = &pass_flags.dump_pass_re},                                                            \
    {"xla_dump_hlo_as_text", .help = "dump text (the default)", .on = &pass_flags.as_text},        \
    {"xla_dump_hlo_as_proto", .help = "dump binary HloProtos", .on = &pass_flags.as_proto},        \
    {"xla_dump_hlo_as_dot", .help = "dump graphs for Graphviz", .on = &pass_flags.as_dot},         \
    {"xla_dump_hlo_as_html", .help = "dump pictures", .on = &pass_flags.as_html}
// clang-format on

/* Whether they ask for passes. Exits if they do so twice. */
bool pass_flags_name_passes(void);

/* Whether the module is dumped even if no pass runs. XLA_FLAGS alone does not ask for that, since
 * the module often comes from the very folder that it names. */
bool pass_flags_always_dump(void);

/* The passes of the libraries, which stay loaded. Adds an error for one that is unfit. */
OwnPasses pass_flags_load(Diags *diags);

/* NULL if there are no passes to run, or after adding an error. */
Pipeline *pass_flags_pipeline(OwnPasses own, Diags *diags);

PipelineOptions pass_flags_options(void);
