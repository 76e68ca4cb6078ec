/* The tables of stack frames. */
#include "proto/mapping.h"

static const Record location =
    RECORD(FileLocation, MEMBER("file_name_id", INT, FileLocation, file_name),
           MEMBER("function_name_id", INT, FileLocation, function_name),
           MEMBER("line", INT, FileLocation, line), MEMBER("end_line", INT, FileLocation, end_line),
           MEMBER("column", INT, FileLocation, column),
           MEMBER("end_column", INT, FileLocation, end_column));

static const Record frame =
    RECORD(StackFrame, MEMBER("file_location_id", INT, StackFrame, location),
           MEMBER("parent_frame_id", INT, StackFrame, parent));

void frames_from_pb(Decoder *d, const Pb *module)
{
    const Pb *pb = pb_child(module, "stack_frame_index");
    StackFrames *t = &d->m->stack_frames;
    Strs files = texts_from_pb(d, pb, "file_names"),
         functions = texts_from_pb(d, pb, "function_names");
    FOR_EACH(name, files)
        VEC_PUSH(d->home, &t->file_names, *name);
    FOR_EACH(name, functions)
        VEC_PUSH(d->home, &t->function_names, *name);
    t->locations.at =
        records_from_pb(d->home, &location, pb, "file_locations", &t->locations.count);
    t->frames.at = records_from_pb(d->home, &frame, pb, "stack_frames", &t->frames.count);
    t->locations.capacity = t->locations.count;
    t->frames.capacity = t->frames.count;
}

void frames_to_pb(Encoder *e, Pb *module)
{
    const StackFrames *t = &e->m->stack_frames;
    if (!t->frames.count)
        return;
    Pb *pb = pb_make_child(e->arena, module, "stack_frame_index");
    pb_set_strs(e->arena, pb, "file_names", (Strs){t->file_names.at, t->file_names.count});
    pb_set_strs(e->arena, pb, "function_names",
                (Strs){t->function_names.at, t->function_names.count});
    records_to_pb(e->arena, &location, t->locations.at, t->locations.count, pb, "file_locations");
    records_to_pb(e->arena, &frame, t->frames.at, t->frames.count, pb, "stack_frames");
}
