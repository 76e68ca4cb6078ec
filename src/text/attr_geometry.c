/* Attribute values with an entry for each axis: windows, padding, slices and dimension labels. */
#include "text/syntax.h"

/* A window is written field by field, each with a value per axis: size=3x3 pad=0_1x0_1. */
static const char *const window_names[] = {"size",       "stride",       "pad", "lhs_dilate",
                                           "rhs_dilate", "rhs_reversal", NULL};
static const size_t window_offsets[] = {offsetof(WindowDim, size),
                                        offsetof(WindowDim, stride),
                                        offsetof(WindowDim, pad_low),
                                        offsetof(WindowDim, base_dilation),
                                        offsetof(WindowDim, window_dilation),
                                        offsetof(WindowDim, reversed)};
static const WindowDim plain_dim = {.stride = 1, .base_dilation = 1, .window_dilation = 1};

enum { WINDOW_SIZE = 0, WINDOW_PAD = 2, WINDOW_FIELDS = COUNT_OF(window_offsets) };

static int64_t *window_field(const WindowDim *dim, int64_t field)
{
    return (int64_t *)((char *)dim + window_offsets[field]);
}

/* The x between axes, or the _ within one. No blank may come before it. */
static bool eat_joiner(Cursor *c, char joiner)
{
    return *c->at == joiner && cursor_eat(c, joiner);
}

static int read_window_field(Cursor *c, int64_t field, WindowDim *dims)
{
    int rank = 0;
    do {
        if (rank == MAX_RANK)
            return cursor_fail(c, c->at, "a window has at most %d dimensions", MAX_RANK);
        *window_field(&dims[rank], field) = cursor_int(c);
        if (field == WINDOW_PAD && cursor_expect(c, '_'))
            dims[rank].pad_high = cursor_int(c);
        rank++;
    } while (eat_joiner(c, 'x'));
    return rank;
}

static AttrValue read_window(Cursor *c, UNUSED const AttrInfo *info)
{
    WindowDim dims[MAX_RANK];
    int ranks[WINDOW_FIELDS] = {0};
    for (int i = 0; i < MAX_RANK; i++)
        dims[i] = plain_dim;
    const char *start = cursor_mark(c);
    for (cursor_expect(c, '{'); !c->failed && !cursor_eat(c, '}'); cursor_eat(c, ',')) {
        const char *name = cursor_mark(c);
        int64_t field = cursor_choice(c, window_names);
        if (ranks[field])
            cursor_fail(c, name, "%s is given twice", window_names[field]);
        cursor_expect(c, '=');
        ranks[field] = read_window_field(c, field, dims);
    }
    int rank = ranks[WINDOW_SIZE];
    for (int field = 0; field < WINDOW_FIELDS; field++)
        if (ranks[field] && ranks[field] != rank)
            cursor_fail(c, start, "the window's size has %d dimensions, but its %s has %d", rank,
                        window_names[field], ranks[field]);
    return (AttrValue){.window = {COPY_ARRAY(cursor_arena(c), dims, rank), rank}};
}

static bool window_shows(Window window, int field)
{
    FOR_EACH(dim, window)
        if (field == WINDOW_SIZE || *window_field(dim, field) != *window_field(&plain_dim, field) ||
            (field == WINDOW_PAD && dim->pad_high))
            return true;
    return false;
}

static void print_window(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    buf_char(out, '{');
    for (int field = 0; field < WINDOW_FIELDS; field++) {
        if (!window_shows(v.window, field))
            continue;
        buf_text(out, field ? " " : "");
        buf_text(out, window_names[field]);
        FOR_EACH(dim, v.window) {
            buf_char(out, dim == v.window.at ? '=' : 'x');
            buf_int(out, *window_field(dim, field));
            if (field == WINDOW_PAD) {
                buf_char(out, '_');
                buf_int(out, dim->pad_high);
            }
        }
    }
    buf_char(out, '}');
}

const Syntax syntax_window = {read_window, print_window};

/* low_high or low_high_interior for each axis. A scalar's padding is nothing at all. */
static AttrValue read_padding(Cursor *c, UNUSED const AttrInfo *info)
{
    VEC(PadDim) dims = {0};
    const char *start = c->at;
    if (!is_digit(cursor_peek(c)) && *c->at != '-' && (c->at != start || *start == ','))
        return (AttrValue){0};
    do {
        PadDim dim = {.low = cursor_int(c)};
        cursor_expect(c, '_');
        dim.high = cursor_int(c);
        dim.interior = eat_joiner(c, '_') ? cursor_int(c) : 0;
        VEC_PUSH(cursor_arena(c), &dims, dim);
    } while (eat_joiner(c, 'x'));
    return (AttrValue){.padding = {dims.at, dims.count}};
}

static void print_padding(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    bool has_interior = false;
    FOR_EACH(dim, v.padding)
        has_interior |= dim->interior != 0;
    FOR_EACH(dim, v.padding) {
        buf_text(out, dim == v.padding.at ? "" : "x");
        buf_int(out, dim->low);
        buf_char(out, '_');
        buf_int(out, dim->high);
        if (has_interior) {
            buf_char(out, '_');
            buf_int(out, dim->interior);
        }
    }
}

const Syntax syntax_padding = {read_padding, print_padding};

static AttrValue read_slice(Cursor *c, UNUSED const AttrInfo *info)
{
    VEC(SliceDim) dims = {0};
    FOR_EACH_ITEM(c, '{', '}') {
        cursor_expect(c, '[');
        SliceDim dim = {.start = cursor_int(c)};
        cursor_expect(c, ':');
        dim.limit = cursor_int(c);
        dim.stride = cursor_eat(c, ':') ? cursor_int(c) : 1;
        cursor_expect(c, ']');
        VEC_PUSH(cursor_arena(c), &dims, dim);
    }
    return (AttrValue){.slice = {dims.at, dims.count}};
}

static void print_slice(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    bool has_strides = false;
    FOR_EACH(dim, v.slice)
        has_strides |= dim->stride != 1;
    buf_char(out, '{');
    FOR_EACH(dim, v.slice) {
        buf_text(out, dim == v.slice.at ? "[" : ", [");
        buf_int(out, dim->start);
        buf_char(out, ':');
        buf_int(out, dim->limit);
        if (has_strides) {
            buf_char(out, ':');
            buf_int(out, dim->stride);
        }
        buf_char(out, ']');
    }
    buf_char(out, '}');
}

const Syntax syntax_slice = {read_slice, print_slice};

/* Reads one array's labels, such as b01f, and returns how many are spatial. `letters` are its
 * labels for `batch` and `feature`; a ? marks an axis without a role. */
static int64_t read_labels(Cursor *c, ConvAxes *axes, const char *letters)
{
    const char *start = c->at;
    uint64_t seen = 0;
    for (int64_t axis = 0; axis < MAX_RANK && *c->at && *c->at != '_' && *c->at != '-'; axis++) {
        const char *letter = strchr(letters, *c->at);
        if (!letter && !is_digit(*c->at) && *c->at != '?')
            break;
        if (*c->at++ == '?')
            continue;
        int64_t slot = letter ? letter - letters : 2 + c->at[-1] - '0';
        seen |= seen >> slot & 1 ? UINT64_MAX : (uint64_t)1 << slot;
        *(slot == 0 ? &axes->batch : slot == 1 ? &axes->feature : &axes->spatial[slot - 2]) = axis;
    }
    if (seen < 3 || seen == UINT64_MAX || (seen & (seen + 1)))
        return cursor_fail(c, start, "dim_labels need %c, %c and digits from 0 up here, once each",
                           letters[0], letters[1]);
    return __builtin_popcountll(seen) - 2;
}

static AttrValue read_dim_labels(Cursor *c, UNUSED const AttrInfo *info)
{
    DimLabels *labels = NEW(cursor_arena(c), DimLabels);
    const char *start = cursor_mark(c);
    labels->spatial_count = read_labels(c, &labels->input, "bf");
    cursor_expect(c, '_');
    int64_t kernel = read_labels(c, &labels->kernel, "oi");
    cursor_expect_text(c, "->");
    int64_t output = read_labels(c, &labels->output, "bf");
    if (kernel != labels->spatial_count || output != kernel)
        cursor_fail(c, start, "dim_labels must give each array as many spatial dimensions");
    return (AttrValue){.labels = labels};
}

static void print_labels(Buf *out, const ConvAxes *axes, int64_t spatial_count, const char *letters)
{
    char text[MAX_RANK];
    int64_t last = max64(axes->batch, axes->feature);
    memset(text, '?', sizeof text);
    text[axes->batch % MAX_RANK] = letters[0];
    text[axes->feature % MAX_RANK] = letters[1];
    for (int i = 0; i < spatial_count; i++) {
        text[axes->spatial[i] % MAX_RANK] = (char)('0' + i);
        last = max64(last, axes->spatial[i]);
    }
    buf_bytes(out, text, min64(last + 1, MAX_RANK));
}

static void print_dim_labels(Buf *out, AttrValue v, UNUSED const AttrInfo *info)
{
    print_labels(out, &v.labels->input, v.labels->spatial_count, "bf");
    buf_char(out, '_');
    print_labels(out, &v.labels->kernel, v.labels->spatial_count, "oi");
    buf_text(out, "->");
    print_labels(out, &v.labels->output, v.labels->spatial_count, "bf");
}

const Syntax syntax_dim_labels = {read_dim_labels, print_dim_labels};
