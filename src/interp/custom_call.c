#include "interp/custom_call.h"

#include "interp/eval.h"

#include <stdlib.h>

static const char *const markers[] = {
    "Sharding",
    "SPMDFullToShardShape",
    "SPMDShardToFullShape",
    "ShardBarrierFrom",
    "ShardBarrierTo",
    "LayoutConstraint",
    "annotate_device_placement",
    "MoveToHost",
    "MoveToDevice",
    "__xla_internal_call_marker_before",
    "__xla_internal_call_marker_after",
    "xla.sdy.FuncResultSharding",
    "xla.sdy.PropagationBarrier",
    "xla.sdy.GlobalToLocalShape",
    "xla.sdy.LocalToGlobalShape",
};

/* A signature is a word for each operand, then `>` and one for each result. A word is a type (x the
 * call's, r its real part, i s32) and the dimensions that follow the batch: see runtime/lapack.h.
 * `o` is the order of trsm's triangle, and `v` the height of gesdd's vt. */
typedef struct {
    const char *real_name, *complex_name;
    LapackRoutine routine;
    const char *signature, *options;
} Routine;

static const Routine routines[] = {
    {"potrf", "potrf", LAPACK_POTRF, "xnn > xnn i", "uplo"},
    {"trsm", "trsm", LAPACK_TRSM, "xoo xmn > xmn", "uplo side trans_x diag"},
    {"getrf", "getrf", LAPACK_GETRF, "xmn > xmn ir i", ""},
    {"geqrf", "geqrf", LAPACK_GEQRF, "xmn > xmn xr", ""},
    {"orgqr", "ungqr", LAPACK_ORGQR, "xmn xk > xmn", ""},
    {"syevd", "heevd", LAPACK_SYEVD, "xnn > xnn rn i", "uplo mode"},
    {"gesdd", "gesdd", LAPACK_GESDD, "xmn > xmn rr xmk xvn i", "mode"},
};

static const char lapack_letters[] = "sdcz";
static const Type lapack_types[] = {TYPE_F32, TYPE_F64, TYPE_C64, TYPE_C128};

typedef struct {
    const Instr *in;
    Str target;
    Diags *diags;
    Arena arena;
    const Routine *routine;
    Type type;
    Ints batch;
    LapackCall *call;
} Reading;

static bool find_routine(Reading *r)
{
    for (const Routine *row = routines; row < routines + COUNT_OF(routines); row++) {
        for (int i = 0; i < COUNT_OF(lapack_types); i++) {
            const char *name = i < 2 ? row->real_name : row->complex_name;
            if (!str_is(r->target,
                        arena_printf(&r->arena, "lapack_%c%s_ffi", lapack_letters[i], name)))
                continue;
            r->routine = row;
            r->type = lapack_types[i];
            *r->call = (LapackCall){.routine = row->routine, .type = lapack_letters[i]};
            return true;
        }
    }
    return false;
}

/* Options are character codes in an MLIR dictionary: {uplo = 76 : ui8}. */
static bool read_option(Reading *r, const char *name, const char *choices, char *letter)
{
    if (!strstr(r->routine->options, name))
        return true;
    const char *at = strstr(str_copy(&r->arena, attr(r->in, ATTR_BACKEND_CONFIG).text), name);
    at = at ? at + strlen(name) : "";
    long code = strtol(at + strspn(at, " ="), NULL, 10);
    *letter = (char)code;
    return (code >= 'A' && code <= 'Z' && strchr(choices, *letter)) ||
           diag_error(r->diags, attr_place(r->in, ATTR_BACKEND_CONFIG),
                      "%.*s needs '%s' in its backend_config: the code of one of the letters %s",
                      STR_ARGS(r->target), name, choices);
}

static bool read_options(Reading *r)
{
    LapackCall *c = r->call;
    return read_option(r, "uplo", "LU", &c->uplo) && read_option(r, "side", "LR", &c->side) &&
           read_option(r, "trans_x", "NTC", &c->trans) && read_option(r, "diag", "NU", &c->diag) &&
           read_option(r, "mode", c->routine == LAPACK_SYEVD ? "NV" : "ASN", &c->mode);
}

/* When gesdd computes no vectors, only its result says whether they would be the thin ones. */
static bool has_thin_vectors(Reading *r, int64_t m, int64_t n)
{
    const Shape *longer = shape_at(r->in->shape, INTS(m > n ? 2 : 3));
    if (r->call->mode == 'N' && longer && longer->rank >= 2 &&
        longer->dims.at[longer->rank - 1] != longer->dims.at[longer->rank - 2])
        r->call->mode = 'n';
    return r->call->mode == 'S' || r->call->mode == 'n';
}

/* The sizes follow from the matrix that is overwritten, and for orgqr from tau. */
static bool read_sizes(Reading *r)
{
    LapackCall *c = r->call;
    const Instr *in = r->in;
    int matrix = c->routine == LAPACK_TRSM;
    if (in->operand_count <= matrix || in->operands[matrix]->shape->rank < 2)
        return false;
    Ints dims = in->operands[matrix]->shape->dims,
         last = in->operands[in->operand_count - 1]->shape->dims;
    int64_t m = dims.at[dims.count - 2], n = dims.at[dims.count - 1], k = 0;
    if (c->routine == LAPACK_ORGQR)
        k = last.count ? last.at[last.count - 1] : -1;
    else if (c->routine == LAPACK_GESDD)
        k = has_thin_vectors(r, m, n) ? min64(m, n) : m;
    else if (c->routine == LAPACK_TRSM)
        k = in->operand_count == 3 && !last.count && in->operands[2]->shape->type == r->type;
    r->batch = (Ints){dims.at, dims.count - 2};
    c->batch = ints_product(r->batch);
    c->m = (int)m;
    c->n = (int)n;
    c->k = (int)k;
    return c->batch >= 0 && min64(m, n) >= 0 && max64(m, n) < INT32_MAX / 8 &&
           (c->routine != LAPACK_ORGQR || (m >= n && n >= k && k >= 0));
}

static int64_t size_named(const LapackCall *c, char letter)
{
    int64_t r = min64(c->m, c->n);
    const int64_t sizes[] = {c->m,
                             c->n,
                             c->k,
                             r,
                             c->side == 'L' ? c->m : c->n,
                             c->mode == 'S' || c->mode == 'n' ? r : c->n};
    return sizes[strcspn("mnkrov", (char[]){letter, 0})];
}

/* Matches the shapes against the words at `*word`, up to `>` or the end, and moves past that. */
static bool match_words(Reading *r, const char **word, ShapeList shapes)
{
    int64_t count = 0;
    for (; **word && **word != '>'; *word += strspn(*word, " "), count++) {
        char kind = *(*word)++;
        Type type = kind == 'x' ? r->type : kind == 'r' ? type_real_part(r->type) : TYPE_S32;
        Ints dims = r->batch;
        for (; **word && **word != ' '; ++*word)
            dims = ints_concat(&r->arena, dims, INTS(size_named(r->call, **word)));
        if (count == shapes.count || shapes.at[count]->type != type ||
            !ints_equal(shapes.at[count]->dims, dims))
            return false;
    }
    *word += strspn(*word, "> ");
    return count == shapes.count;
}

static bool has_signature(Reading *r)
{
    const Instr *in = r->in;
    int64_t count = in->operand_count - (r->call->routine == LAPACK_TRSM && r->call->k);
    const Shape **operands = NEW_ARRAY(&r->arena, const Shape *, count);
    for (int64_t i = 0; i < count; i++)
        operands[i] = in->operands[i]->shape;
    const char *word = r->routine->signature;
    return match_words(r, &word, (ShapeList){operands, count}) &&
           match_words(r, &word,
                       shape_is_tuple(in->shape) ? in->shape->elements : SHAPES(in->shape));
}

static bool wrong_shapes(Reading *r)
{
    return diag_error(r->diags, instr_place(r->in),
                      "the operands and result of '%s' do not fit %.*s", r->in->name,
                      STR_ARGS(r->target));
}

static bool describe_lapack(Reading *r)
{
    if (!read_options(r))
        return false;
    if (!read_sizes(r) || !has_signature(r))
        return wrong_shapes(r);
    return lapack_is_installed() ||
           diag_error(
               r->diags, instr_place(r->in),
               "%.*s needs LAPACK, and liblapack.so.3 was not found; on Debian and Ubuntu it "
               "is in the package liblapack3",
               STR_ARGS(r->target));
}

static bool is_top_k(const Instr *in)
{
    if (in->operand_count != 1 || !shape_is_tuple(in->shape) || in->shape->elements.count != 2)
        return false;
    const Shape *x = in->operands[0]->shape, *values = in->shape->elements.at[0];
    const Shape *indices = in->shape->elements.at[1];
    int last = x->rank - 1;
    return last >= 0 && values->type == x->type && values->rank == x->rank &&
           ints_equal((Ints){values->dims.at, last}, (Ints){x->dims.at, last}) &&
           values->dims.at[last] <= x->dims.at[last] && indices->type == TYPE_S32 &&
           ints_equal(indices->dims, values->dims);
}

static bool keeps_shape(const Instr *in)
{
    if (in->operand_count == 1 && shape_same(in->shape, in->operands[0]->shape))
        return true;
    bool same = shape_is_tuple(in->shape) && in->shape->elements.count == in->operand_count;
    for (int i = 0; same && i < in->operand_count; i++)
        same = shape_same(in->shape->elements.at[i], in->operands[i]->shape);
    return same;
}

bool custom_call_is_marker(const Instr *in)
{
    for (int i = 0; i < COUNT_OF(markers); i++)
        if (str_is(attr(in, ATTR_CUSTOM_CALL_TARGET).text, markers[i]))
            return true;
    return false;
}

static bool describe(Reading *r, CustomCall *call)
{
    call->kind = CUSTOM_MARKER;
    if (custom_call_is_marker(r->in))
        return keeps_shape(r->in) ||
               diag_error(r->diags, instr_place(r->in),
                          "this %.*s changes its operand's shape, which only partitioning can do; "
                          "run the module that XLA dumps after optimizations",
                          STR_ARGS(r->target));
    call->kind = CUSTOM_TOP_K;
    if (str_is(r->target, "TopK"))
        return is_top_k(r->in) || wrong_shapes(r);
    call->kind = CUSTOM_LAPACK;
    if (find_routine(r))
        return describe_lapack(r);
    diag_error(r->diags, attr_place(r->in, ATTR_CUSTOM_CALL_TARGET),
               "cannot run custom-call target '%.*s'", STR_ARGS(r->target));
    diag_note(r->diags, NOWHERE,
              "the targets that run are TopK, the sharding markers, and lapack_*_ffi for potrf, "
              "trsm, getrf, geqrf, orgqr, syevd and gesdd");
    return false;
}

bool custom_call_describe(const Instr *in, CustomCall *call, Diags *diags)
{
    Reading r = {.in = in,
                 .target = attr(in, ATTR_CUSTOM_CALL_TARGET).text,
                 .diags = diags,
                 .call = &call->lapack};
    bool ok = describe(&r, call);
    arena_free(&r.arena);
    return ok;
}

static bool run_lapack(Step *s, const LapackCall *call)
{
    const void *operands[3];
    void *results[5];
    for (int i = 0; i < s->in->operand_count; i++)
        operands[i] = s->operands[i]->data;
    for (int i = 0; i < max64(s->in->shape->elements.count, 1); i++)
        results[i] = step_output(s, i)->data;
    LapackStatus status = lapack_run(call, operands, results);
    if (status == LAPACK_MISSING)
        return step_error(s, "the installed liblapack.so.3 lacks the routine for '%s'",
                          s->in->name);
    return status == LAPACK_DONE || eval_lacks_memory(s->eval, s->in);
}

bool eval_custom_call(Step *s)
{
    CustomCall call;
    if (!custom_call_describe(s->in, &call, s->eval->diags))
        return false;
    if (call.kind == CUSTOM_MARKER) {
        bool is_one =
            s->in->operand_count == 1 && shape_same(s->in->shape, s->in->operands[0]->shape);
        return is_one ? eval_forward(s) : eval_tuple(s);
    }
    return step_yield(s, tensor_of_shape(s->in->shape)) &&
           (call.kind == CUSTOM_TOP_K ? eval_topk(s) : run_lapack(s, &call.lapack));
}
