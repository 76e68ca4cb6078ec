#include "stages.h"

#include "analysis/aliasing.h"
#include "analysis/call_graph.h"
#include "analysis/liveness.h"
#include "cpu/cpu.h"
#include "proto/codec.h"
#include "stablehlo/stablehlo.h"

static bool print_hlo(Buf *out, const Module *m, const StageOptions *options, UNUSED Diags *diags)
{
    module_print(out, m, options->print);
    return true;
}

static bool print_proto(Buf *out, const Module *m, UNUSED const StageOptions *options, Diags *diags)
{
    return module_serialize(out, m, PROTO_MODULE, diags);
}

static bool print_proto_text(Buf *out, const Module *m, UNUSED const StageOptions *options,
                             Diags *diags)
{
    return module_serialize(out, m, PROTO_TEXT, diags);
}

static bool print_stablehlo(Buf *out, const Module *m, UNUSED const StageOptions *options,
                            Diags *diags)
{
    return stablehlo_print(out, m, diags);
}

static bool print_dot(Buf *out, const Module *m, const StageOptions *options, Diags *diags)
{
    return picture_print_dot(out, m, options->picture, diags);
}

static bool print_html(Buf *out, const Module *m, const StageOptions *options, Diags *diags)
{
    return picture_print_html(out, m, options->picture, diags);
}

static bool print_buffers(Buf *out, const Module *m, UNUSED const StageOptions *options,
                          Diags *diags)
{
    return cpu_print_buffers(out, m, diags);
}

static bool print_c(Buf *out, const Module *m, const StageOptions *options, Diags *diags)
{
    return standalone_print_source(out, m, options->standalone, diags);
}

static bool print_h(Buf *out, const Module *m, const StageOptions *options, Diags *diags)
{
    return standalone_print_header(out, m, options->standalone, diags);
}

#define ANALYSIS(name)                                                                             \
    static bool print_##name(Buf *out, const Module *m, UNUSED const StageOptions *options,        \
                             UNUSED Diags *diags)                                                  \
    {                                                                                              \
        name##_print(out, m);                                                                      \
        return true;                                                                               \
    }
ANALYSIS(call_graph)
ANALYSIS(dataflow)
ANALYSIS(points_to)
ANALYSIS(liveness)
ANALYSIS(aliasing)

static const Stage stages[] = {
    {"hlo", .print = print_hlo},
    {"pb", .print = print_proto},
    {"pbtxt", .print = print_proto_text},
    {"stablehlo", print_stablehlo, .needs_valid = true},
    {"call-graph", print_call_graph, .needs_valid = true},
    {"dataflow", print_dataflow, .needs_valid = true},
    {"points-to", print_points_to, .needs_valid = true},
    {"liveness", print_liveness, .needs_valid = true},
    {"alias", print_aliasing, .needs_valid = true},
    {"buffer-assignment", print_buffers, .needs_backend = true},
    {"c", print_c, .needs_backend = true},
    {"h", print_h, .needs_backend = true},
    {"dot", print_dot, .needs_disarmed = true},
    {"html", print_html, .needs_disarmed = true},
};

const Stage *stage_named(const char *name)
{
    for (int i = 0; i < COUNT_OF(stages); i++)
        if (strcmp(stages[i].name, name) == 0)
            return &stages[i];
    return NULL;
}

void stages_print_names(Buf *out)
{
    for (int i = 0; i < COUNT_OF(stages); i++)
        buf_printf(out, "%s\n", stages[i].name);
}
