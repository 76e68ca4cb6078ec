/* The pipeline of -O: simplifications that suit every target. */
#include "passes/plan.h"

static const PipelineStep simplify[] = {
    STEP(dce),
    STEP(tuple_simplifier),
    STEP(algsimp, .settings = {{"canonicalize", false}}),
    STEP(reshape_mover, .settings = {{"only-to-merge", true}}),
    STEP(constant_folding),
    STEP(computation_deduplicator),
    STEP(cse),
    STEP(sort_simplifier),
    STEP(conditional_simplifier, .settings = {{"max-elements", 1024}}),
    STEP(loop_simplifier),
};

static const PipelineStep steps[] = {STEP(call_inliner), FIXED_POINT("simplify", simplify)};

const PipelineStep default_steps = ONCE("pipeline", steps);

static void print_pass(Buf *out, const PipelineStep *step)
{
    const PassSetting *setting = step->settings;
    buf_printf(out, setting->name ? "{pass: %s, options: {" : "%s\n", step->pass->name);
    for (; setting < step->settings + MAX_PASS_OPTIONS && setting->name; setting++) {
        buf_printf(out, "%s%s: ", setting == step->settings ? "" : ", ", setting->name);
        if (setting->value > 1)
            buf_int(out, setting->value);
        else
            buf_text(out, setting->value ? "true" : "false");
    }
    buf_text(out, step->settings->name ? "}}\n" : "");
}

static void print_steps(Buf *out, const PipelineStep *group, int indent)
{
    buf_printf(out, "%*spasses:\n", indent, "");
    FOR_EACH(step, group->steps) {
        buf_printf(out, "%*s  - ", indent, "");
        if (step->pass) {
            print_pass(out, step);
            continue;
        }
        buf_printf(out, "group: %s\n", step->group);
        if (step->seeks_fixed_point)
            buf_printf(out, "%*s    repeat: fixed-point\n", indent, "");
        print_steps(out, step, indent + 4);
    }
}

void pipeline_print_default(Buf *out)
{
    buf_text(out, "# The pipeline of -O: simplifications that suit every target.\n");
    print_steps(out, &default_steps, 0);
}
