/* The small languages of HLO text. Each is read and printed in one file. */
#pragma once

#include "base/suggest.h"
#include "text/cursor.h"
#include "text/printer.h"

/* strings.c. A config is a string, or a text in balanced braces such as JSON. */
Str string_read(Cursor *c);
void string_print(Buf *out, Str s);
Str config_read(Cursor *c);
void config_print(Buf *out, Str s);

/* unknown.c: attributes and fields of an XLA that is newer than this reader. unknown_keep reads the
 * value that comes next, and appends `name=value` as it is written. unknown_advise follows the
 * error about such a name with the way to keep it, unless it looks misspelt, and returns false. */
typedef VEC(char) Verbatim;
void unknown_keep(Cursor *c, Verbatim *kept, Str name, const char *separator);
bool unknown_advise(Cursor *c, const Suggestion *near);

/* shape_read.c. Both give a shape even after an error. In a literal, `f32[1] {0}` has no layout. */
const Shape *shape_read(Cursor *c);
const Shape *shape_read_before_literal(Cursor *c);
bool shape_is_next(Cursor *c);

/* The shape that is written at `text`, which the scanner has found to be one token. */
const Shape *shape_of_token(Cursor *c, Str text);

/* literal_read.c and literal_print.c. A bare literal is what stands in constant(...). */
const Literal *literal_read_bare(Cursor *c, const Shape *shape);
const Literal *literal_read(Cursor *c);
void literal_print_bare(Buf *out, const Literal *l);
void literal_print_with_layout(Buf *out, const Literal *l);

/* record.c: `{name=value name=value}`, to and from a struct. */
typedef struct {
    Str name; /* A table of fields ends with an empty one. */
    enum {
        FIELD_INT32,
        FIELD_INT,
        FIELD_REAL,
        FIELD_STRING,
        FIELD_INTS,
        FIELD_CHOICE,
        FIELD_RETIRED
    } type;
    size_t offset;
    const char *const *choices; /* The spellings of a FIELD_CHOICE, which is an int64_t. */
} Field;

#define FIELD(spelling, type, Record, member, ...)                                                 \
    {                                                                                              \
        {spelling, sizeof(spelling) - 1}, FIELD_##type, .offset = offsetof(Record, member),        \
                                                        __VA_ARGS__                                \
    }

/* Returns the fields that the table lacks, if the cursor allows those and `is_open`. */
Str record_read(Cursor *c, const Field *fields, void *record, bool is_open);

/* Without the braces. Zeros and empty values are left out, unless `all`. */
void record_print(Buf *out, const Field *fields, const void *record, char separator, bool all);

/* attr_notes.c */
const Metadata *metadata_read(Cursor *c);
void metadata_print(Buf *out, const Metadata *metadata);
bool watch_starts_array(Watches list, int64_t index); /* The one before is for another. */

/* attr_devices.c */
Devices devices_read(Cursor *c, Ints dims); /* What follows [dims]. */
void devices_print(Buf *out, const Devices *devices);
Mesh mesh_read(Cursor *c);
void mesh_print(Buf *out, const Mesh *mesh);
AxisList axes_read(Cursor *c, const Mesh *mesh);
typedef Str AxisNameReader(Cursor *c); /* Shardy quotes a name in another way. */
AxisList axes_read_named(Cursor *c, const Mesh *mesh, AxisNameReader *read_name);
void axes_print(Buf *out, const Mesh *mesh, const AxisList *axes);

/* attr_sharding.c */
void sharding_print(Buf *out, const Sharding *s, bool with_metadata);

/* Lists print as XLA's do: some with a blank after each comma, some without. */
void braced_ints_print(Buf *out, Ints list);
void int_lists_print(Buf *out, IntLists lists);
IntLists int_lists_read(Cursor *c);

/* The syntax of one kind of attribute value. Computations are the grammar's. */
typedef struct {
    AttrValue (*read)(Cursor *c, const AttrInfo *info);
    void (*print)(Buf *out, AttrValue value, const AttrInfo *info);
} Syntax;

extern const Syntax syntax_int, syntax_bool, syntax_enum, syntax_float, syntax_string,
    syntax_config, syntax_ints, syntax_bools, syntax_enums, syntax_int_lists, syntax_shape,
    syntax_shapes, syntax_signature, syntax_literal, syntax_window, syntax_padding, syntax_slice,
    syntax_dim_labels, syntax_sparsity, syntax_accuracy, syntax_sharding, syntax_domain,
    syntax_replica_groups, syntax_output_aliases, syntax_input_aliases, syntax_donors, syntax_pairs,
    syntax_metadata, syntax_statistics, syntax_origin, syntax_recoveries, syntax_watches,
    syntax_verbatim;

/* attr_syntax.c */
AttrValue attr_read(Cursor *c, AttrId id);
