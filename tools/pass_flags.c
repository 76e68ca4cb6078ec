#include "pass_flags.h"

#include "base/file.h"
#include "base/plugin.h"
#include "inspect/picture.h"
#include "passes/plan.h"
#include "proto/codec.h"

PassFlags pass_flags;

bool pass_flags_name_passes(void)
{
    int count = pass_flags.optimize + !!pass_flags.names + !!pass_flags.file;
    if (count > 1)
        cli_usage_error("give only one of -O, --passes and --pipeline");
    return count;
}

bool pass_flags_always_dump(void)
{
    return cli_was_given("xla_dump_to");
}

OwnPasses pass_flags_load(Diags *diags)
{
    static Arena arena;
    PassList list = {0};
    FOR_EACH(path, pass_flags.libraries) {
        const hlo_pass *pass = plugin_symbol(*path, "hlo_passes", "passes", diags);
        for (; pass && pass->name; pass++)
            own_pass_add(&arena, &list, pass, diags);
    }
    return own_passes(list);
}

static Pipeline *pipeline_of_names(OwnPasses own, Diags *diags)
{
    Pipeline *pipeline = pipeline_from_names_with(pass_flags.names, own, diags);
    for (int64_t i = 0; pipeline && i < pipeline->top.steps.count; i++) {
        PipelineStep *step = (PipelineStep *)&pipeline->top.steps.at[i];
        if (step->pass->on_computation == pass_reduce_window_rewriter && pass_flags.base_length)
            step->settings[0] = (PassSetting){"base-length", pass_flags.base_length};
        if (step->pass->on_computation == pass_schedule_aware_cse && pass_flags.distance)
            step->settings[0] = (PassSetting){"distance-threshold", pass_flags.distance};
    }
    return pipeline;
}

Pipeline *pass_flags_pipeline(OwnPasses own, Diags *diags)
{
    return diags->errors         ? NULL
           : pass_flags.file     ? pipeline_from_file(pass_flags.file, own, diags)
           : pass_flags.names    ? pipeline_of_names(own, diags)
           : pass_flags.optimize ? pipeline_default(diags)
                                 : NULL;
}

typedef bool Render(Buf *out, const Module *m, PictureOptions options, Diags *diags);

static bool render_proto(Buf *out, const Module *m, UNUSED PictureOptions options, Diags *diags)
{
    return module_serialize(out, m, PROTO_HLO, diags);
}

/* A form that cannot hold the module, as a picture cannot hold a large one, is only a warning. */
static bool dump_rendered(const char *stem, const char *extension, Render *render, const Module *m,
                          Diags *diags)
{
    Buf out = {0};
    Diags trouble = {0};
    const char *path = arena_printf(&trouble.arena, "%s.%s", stem, extension);
    bool ok =
        !render(&out, m, (PictureOptions){0}, &trouble) || file_write(path, buf_view(&out), diags);
    FOR_EACH(diag, trouble.list)
        if (diag->severity != SEVERITY_NOTE)
            diag_warning(diags, NOWHERE, "%s%s: %s", path, trouble.errors ? " is not written" : "",
                         diag->message);
    buf_free(&out);
    diags_free(&trouble);
    return ok;
}

static bool write_dump(const char *stem, const Module *m, Diags *diags)
{
    const PassFlags *f = &pass_flags;
    bool as_text = f->as_text || !(f->as_proto || f->as_dot || f->as_html);
    return (!as_text || dump_as_text(stem, m, diags)) &&
           (!f->as_proto || dump_rendered(stem, "hlo.pb", render_proto, m, diags)) &&
           (!f->as_dot || dump_rendered(stem, "dot", picture_print_dot, m, diags)) &&
           (!f->as_html || dump_rendered(stem, "html", picture_print_html, m, diags));
}

PipelineOptions pass_flags_options(void)
{
    return (PipelineOptions){.fast_math = pass_flags.fast_math,
                             .disabled = pass_flags.disabled,
                             .dump_to = pass_flags.dump_to,
                             .dump_pass_re = pass_flags.dump_to ? pass_flags.dump_pass_re : NULL,
                             .write_dump = write_dump};
}
