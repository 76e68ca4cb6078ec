/* The four tables after a module's header, which metadata's stack_frame_id refers to. */
#include "text/parser.h"
#include "text/printing.h"

static const Field location_fields[] = {FIELD("file_name_id", INT, FileLocation, file_name),
                                        FIELD("function_name_id", INT, FileLocation, function_name),
                                        FIELD("line", INT, FileLocation, line),
                                        FIELD("end_line", INT, FileLocation, end_line),
                                        FIELD("column", INT, FileLocation, column),
                                        FIELD("end_column", INT, FileLocation, end_column),
                                        {.offset = 0}};

/* The text has a parent's id plus one. */
static const Field frame_fields[] = {FIELD("file_location_id", INT, StackFrame, location),
                                     FIELD("parent_frame_id", INT, StackFrame, parent),
                                     {.offset = 0}};

/* Reads the number that starts the next row, if the table has one more. */
static bool next_row(Cursor *c, int64_t count)
{
    const char *start = cursor_mark(c);
    return is_digit(cursor_peek(c)) &&
           (cursor_int(c) == count + 1 ||
            cursor_fail(c, start, "expected row %lld", (long long)count + 1));
}

bool stack_frames_read(Cursor *c)
{
    StackFrames *tables = &c->module->stack_frames;
    while (next_row(c, tables->file_names.count))
        VEC_PUSH(cursor_arena(c), &tables->file_names, string_read(c));
    cursor_expect_text(c, "FunctionNames");
    while (next_row(c, tables->function_names.count))
        VEC_PUSH(cursor_arena(c), &tables->function_names, string_read(c));
    cursor_expect_text(c, "FileLocations");
    for (FileLocation row = {0}; next_row(c, tables->locations.count); row = (FileLocation){0}) {
        record_read(c, location_fields, &row, false);
        VEC_PUSH(cursor_arena(c), &tables->locations, row);
    }
    cursor_expect_text(c, "StackFrames");
    for (StackFrame row = {0}; next_row(c, tables->frames.count); row = (StackFrame){0}) {
        record_read(c, frame_fields, &row, false);
        VEC_PUSH(cursor_arena(c), &tables->frames, {row.location, max64(row.parent, 1) - 1});
    }
    return !c->failed;
}

static void start_row(Buf *out, const char *title, int64_t index)
{
    if (index == 0)
        buf_printf(out, "%s\n", title);
    buf_int(out, index + 1);
    buf_char(out, ' ');
}

static void print_names(Buf *out, const char *title, const Str *names, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        start_row(out, title, i);
        string_print(out, names[i]);
        buf_char(out, '\n');
    }
    buf_char(out, '\n');
}

static void print_row(Buf *out, const char *title, int64_t index, const Field *fields,
                      const void *row)
{
    start_row(out, title, index);
    buf_char(out, '{');
    record_print(out, fields, row, ' ', true);
    buf_text(out, "}\n");
}

void stack_frames_print(Buf *out, const StackFrames *tables)
{
    if (tables->frames.count == 0)
        return;
    print_names(out, "FileNames", tables->file_names.at, tables->file_names.count);
    print_names(out, "FunctionNames", tables->function_names.at, tables->function_names.count);
    for (int64_t i = 0; i < tables->locations.count; i++)
        print_row(out, "FileLocations", i, location_fields, &tables->locations.at[i]);
    buf_char(out, '\n');
    for (int64_t i = 0; i < tables->frames.count; i++)
        print_row(out, "StackFrames", i, frame_fields,
                  &(StackFrame){tables->frames.at[i].location, tables->frames.at[i].parent + 1});
    buf_text(out, "\n\n");
}
