/* JAX's lapack_*_ffi targets: from an instruction to the LapackCall that runtime/lapack.c runs. All
 * that LAPACK would end the process over is checked here. */
#include "custom/target.h"

#include <ctype.h>
#include <stdlib.h>

/* A signature is a word for each operand, then `>` and one for each result. A word is a type and
 * the dimensions that follow the batch.
 *
 * Types: x is the call's, r its real part, c its complex type, and i s32. A y is an x that only
 * real calls have. Dimensions: m, n, k and l are those of the LapackCall, and take their values
 * where they first stand; r is min(m, n), p is n - 1, and o is m or n by the side. */
typedef struct {
    const char *real_name, *complex_name;
    LapackRoutine routine;
    const char *signature;
    const char *options; /* Those that are letters, each with its choices. */
} Routine;

static const Routine routines[] = {
    {"potrf", "potrf", LAPACK_POTRF, "xnn > xnn i", "uplo=LU"},
    {"trsm", "trsm", LAPACK_TRSM, "xoo xmn > xmn", "uplo=LU side=LR trans_x=NTC diag=NU"},
    {"getrf", "getrf", LAPACK_GETRF, "xmn > xmn ir i", ""},
    {"gtsv", "gtsv", LAPACK_GTSV, "xm xm xm xmn > xm xm xm xmn i", ""},
    {"geqrf", "geqrf", LAPACK_GEQRF, "xmn > xmn xr", ""},
    {"geqp3", "geqp3", LAPACK_GEQP3, "xmn in > xmn in xr", ""},
    {"orgqr", "ungqr", LAPACK_ORGQR, "xmn xk > xmn", ""},
    {"ormqr", "unmqr", LAPACK_ORMQR, "xol xk xmn > xmn", ""},
    {"sytrd", "hetrd", LAPACK_SYTRD, "xnn > xnn rn rp xp i", "uplo=LU"},
    {"gehrd", "gehrd", LAPACK_GEHRD, "xnn > xnn xp i", ""},
    {"syevd", "heevd", LAPACK_SYEVD, "xnn > xnn rn i", "uplo=LU mode=NV"},
    {"geev", "geev", LAPACK_GEEV, "xnn > xn yn cnn cnn i", "compute_left=NV compute_right=NV"},
    {"gees", "gees", LAPACK_GEES, "xnn > xnn xnn xn yn i i", "mode=NV sort=N"},
    {"gesdd", "gesdd", LAPACK_GESDD, "xmn > xmn rr xmk xln i", "mode=ASN"},
    {"gesvd", "gesvd", LAPACK_GESVD, "xmn > xmn rr xmk xln i", "mode=ASN"},
};

static const char letters[] = "sdcz";
static const Type types[] = {TYPE_F32, TYPE_F64, TYPE_C64, TYPE_C128};

/* Gives the routine of "lapack_sgetrf_ffi", and the place of its type among the four. */
static const Routine *find_routine(const char *target, int *type)
{
    Str rest = str_of(target);
    if (!str_starts_with(rest, "lapack_") || !str_ends_with(rest, "_ffi") || rest.count < 13)
        return NULL;
    *type = (int)strcspn(letters, (char[]){target[7], 0});
    Str name = {target + 8, rest.count - 12};
    for (int i = 0; *type < COUNT_OF(types) && i < COUNT_OF(routines); i++)
        if (str_is(name, *type < 2 ? routines[i].real_name : routines[i].complex_name))
            return &routines[i];
    return NULL;
}

bool is_lapack_target(const char *target)
{
    int type;
    return find_routine(target, &type);
}

/* Options are an MLIR dictionary: {uplo = 76 : ui8, left = true}. Gives -1 for one that is absent,
 * or neither a number nor a truth value. */
static long option_value(Description *d, const char *name)
{
    const char *config = str_copy(d->arena, attr(d->in, ATTR_BACKEND_CONFIG).text);
    const char *at = strstr(config, name);
    at = at ? at + strlen(name) : "";
    at += strspn(at, " =");
    if (isdigit((unsigned char)*at))
        return strtol(at, NULL, 10);
    return strncmp(at, "true", 4) == 0 ? 1 : strncmp(at, "false", 5) == 0 ? 0 : -1;
}

static bool lacks_option(Description *d, const char *name, const char *what)
{
    return diag_error(d->diags, attr_place(d->in, ATTR_BACKEND_CONFIG),
                      "%s needs '%s' in its backend_config: %s", d->call->target, name, what);
}

static bool read_letter(Description *d, const Routine *routine, const char *name, char *letter)
{
    const char *listed = strstr(routine->options, name);
    if (!listed)
        return true;
    listed += strlen(name) + 1;
    const char *choices = str_copy(d->arena, (Str){listed, (int64_t)strcspn(listed, " ")});
    long code = option_value(d, name);
    *letter = (char)code;
    return (code >= 'A' && code <= 'Z' && strchr(choices, *letter)) ||
           lacks_option(d, name,
                        arena_printf(d->arena, "the code of one of the letters %s", choices));
}

static bool read_number(Description *d, const char *name, int low, int high, int *number)
{
    long value = option_value(d, name);
    *number = (int)value;
    return (value >= low && value <= high) ||
           lacks_option(d, name,
                        low == 0 && high == 1
                            ? "true or false"
                            : arena_printf(d->arena, "a number from %d to %d", low, high));
}

static bool read_options(Description *d, const Routine *r, Type type)
{
    LapackCall *c = &d->call->lapack;
    char sort;
    int left, transposes;
    if (c->routine == LAPACK_ORMQR) {
        if (!read_number(d, "left", 0, 1, &left) || !read_number(d, "transpose", 0, 1, &transposes))
            return false;
        c->side = left ? 'L' : 'R';
        c->trans = !transposes ? 'N' : type_is(type, CLASS_COMPLEX) ? 'C' : 'T';
    }
    return read_letter(d, r, "uplo", &c->uplo) && read_letter(d, r, "side", &c->side) &&
           read_letter(d, r, "trans_x", &c->trans) && read_letter(d, r, "diag", &c->diag) &&
           read_letter(d, r, "mode", &c->mode) && read_letter(d, r, "compute_left", &c->side) &&
           read_letter(d, r, "compute_right", &c->mode) && read_letter(d, r, "sort", &sort);
}

/* Matching shapes against a signature, in two rounds: the first binds m, n, k and l. */
typedef struct {
    Type type;
    char side;
    Ints batch;
    int64_t sizes[4]; /* m, n, k and l; -1 until bound. */
    bool binds;
} Match;

static bool match_size(Match *m, char letter, int64_t size)
{
    int64_t *sizes = m->sizes, rows = sizes[0], columns = sizes[1];
    size_t which = strcspn("mnkl", (char[]){letter, 0});
    if (which < 4 && sizes[which] < 0)
        sizes[which] = size;
    int64_t wanted = which < 4       ? sizes[which]
                     : letter == 'r' ? min64(rows, columns)
                     : letter == 'p' ? max64(columns - 1, 0)
                                     : sizes[m->side == 'R'];
    return size < INT32_MAX / 8 && (m->binds || size == wanted);
}

static Type type_of_letter(Type type, char letter)
{
    Type real = type_real_part(type), complex = real == TYPE_F32 ? TYPE_C64 : TYPE_C128;
    return letter == 'i' ? TYPE_S32 : letter == 'r' ? real : letter == 'c' ? complex : type;
}

static bool match_word(Match *m, Str word, const Shape *shape)
{
    Ints batch = {shape->dims.at, shape->rank - (word.count - 1)};
    if (m->batch.count < 0)
        m->batch = batch;
    bool fits = batch.count >= 0 && ints_equal(batch, m->batch) &&
                shape->type == type_of_letter(m->type, word.at[0]);
    for (int64_t i = 1; fits && i < word.count; i++)
        fits = match_size(m, word.at[i], shape->dims.at[batch.count + i - 1]);
    return fits;
}

/* Matches the words up to `>` or the end. */
static bool match_words(Match *m, const char *words, ShapeList shapes)
{
    int64_t count = 0;
    while (*words && *words != '>') {
        Str word = {words, (int64_t)strcspn(words, " ")};
        words += word.count + strspn(words + word.count, " ");
        if (word.at[0] == 'y' && type_is(m->type, CLASS_COMPLEX))
            continue;
        if (count == shapes.count || !match_word(m, word, shapes.at[count++]))
            return false;
    }
    return count == shapes.count;
}

static bool read_sizes(Description *d, const Routine *routine, Type type)
{
    LapackCall *c = &d->call->lapack;
    ShapeList operands = d->call->operands;
    bool has_alpha = c->routine == LAPACK_TRSM && operands.count == 3 &&
                     operands.at[2]->rank == 0 && operands.at[2]->type == type;
    operands.count -= has_alpha;
    Match m = {type, c->side, {NULL, -1}, {-1, -1, -1, -1}, true};
    for (int round = 0; round < 2; round++, m.binds = false)
        if (!match_words(&m, routine->signature, operands) ||
            !match_words(&m, strchr(routine->signature, '>') + 2, d->call->results))
            return false;
    /* With nothing to fill, the batch could be of any length. */
    c->batch = shape_bytes(d->in->shape) == 0 ? 0 : ints_product(m.batch);
    c->n = (int)m.sizes[1];
    c->m = m.sizes[0] < 0 ? c->n : (int)m.sizes[0];
    c->k = (int)max64(m.sizes[2], has_alpha);
    c->l = (int)max64(m.sizes[3], 0);
    return true;
}

/* What a signature cannot say. */
static bool sizes_agree(const LapackCall *c)
{
    int64_t r = min64(c->m, c->n);
    if (c->routine == LAPACK_ORGQR)
        return c->m >= c->n && c->n >= c->k;
    if (c->routine == LAPACK_ORMQR)
        return c->k <= min64(c->l, c->side == 'L' ? c->m : c->n);
    if (c->routine == LAPACK_GESDD || c->routine == LAPACK_GESVD)
        return (c->mode != 'S' && c->k == c->m && c->l == c->n) ||
               (c->mode != 'A' && c->k == r && c->l == r);
    return true;
}

static bool run_lapack(const CustomCall *call, void *const *operands, void *const *results,
                       Diags *diags)
{
    LapackStatus status = lapack_run(&call->lapack, (const void *const *)operands, results);
    return status == LAPACK_DONE ||
           custom_call_fails(call, diags,
                             status == LAPACK_MISSING
                                 ? "the installed liblapack.so.3 lacks the routine"
                                 : "out of memory");
}

bool describe_lapack(Description *d)
{
    int type = 0;
    const Routine *routine = find_routine(d->call->target, &type);
    LapackCall *c = &d->call->lapack;
    *c = (LapackCall){.routine = routine->routine, .type = letters[type]};
    d->call->kind = CUSTOM_LAPACK;
    d->call->run = run_lapack;
    if (!read_options(d, routine, types[type]))
        return false;
    if (!read_sizes(d, routine, types[type]) || !sizes_agree(c))
        return description_misfits(d);
    if (c->routine == LAPACK_GEHRD &&
        !(read_number(d, "low", 1, (int)max64(c->n, 1), &c->k) &&
          read_number(d, "high", (int)min64(c->k, c->n), c->n, &c->l)))
        return false;
    return lapack_is_installed() ||
           diag_error(d->diags, instr_place(d->in),
                      "%s needs LAPACK, and liblapack.so.3 was not found; on Debian and Ubuntu it "
                      "is in the package liblapack3",
                      d->call->target);
}
