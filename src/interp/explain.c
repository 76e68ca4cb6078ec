/* Following a NaN in the result back to where it arose.
 *
 * The run keeps a tape of every evaluation whose result is not all finite. Arrays pass through
 * tuples, calls and loops by reference, so an array's address finds the evaluation that made it.
 * Which operand element is behind a result element is found by experiment, with no rule for each
 * opcode: the instruction is evaluated again with more and more of its bad elements healed. */
#include "device/describe.h"
#include "interp/element.h"
#include "interp/trap.h"

struct Tape {
    VEC(Event *) events; /* Each holds references to its operands and result. */
    Map makers;          /* From an array to its event. */
};

typedef struct {
    const Tensor *array; /* NULL for none. */
    int64_t position;
} Element;

static Event *add_event(Eval *e, const Instr *in, Tensor *const *operands, Tensor *result)
{
    Event *event = NEW(&e->arena, Event);
    *event = (Event){in, COPY_ARRAY(&e->arena, operands, in->operand_count), tensor_retain(result),
                     eval_callers(&e->arena, e)};
    for (int i = 0; i < in->operand_count; i++)
        tensor_retain(operands[i]);
    VEC_PUSH(&e->arena, &e->tape->events, event);
    return event;
}

void tape_record(Eval *e, const Instr *in, Tensor *const *operands, Tensor *result)
{
    Arena scratch = {0};
    Event *event = NULL;
    Tensors arrays = in->op == OP_TUPLE ? (Tensors){0} : tensor_arrays(&scratch, result);
    FOR_EACH(array, arrays) {
        if (map_get(&e->tape->makers, *array) || tensor_health(*array) == FINITE)
            continue;
        event = event ? event : add_event(e, in, operands, result);
        map_put(&e->tape->makers, *array, event);
    }
    arena_free(&scratch);
}

void tape_begin(Eval *e, const Computation *entry, Tensor *const *arguments)
{
    e->tape = NEW(&e->arena, Tape);
    e->tape->makers.arena = &e->arena;
    for (int64_t i = 0; i < entry->parameters.count; i++)
        tape_record(e, entry->parameters.at[i], NULL, arguments[i]);
}

static Health health_at(Element x)
{
    return x.array ? element_health(x.array, x.position) : FINITE;
}

static Element operand_element(const Event *event, int k, int64_t position)
{
    const Tensor *x = event->operands[k];
    return (Element){x, x->dims.count ? position : 0};
}

static bool is_constant(const Tape *tape, const Tensor *array)
{
    const Event *maker = map_get(&tape->makers, array);
    while (maker && (maker->in->op == OP_BROADCAST || maker->in->op == OP_CONVERT))
        maker = map_get(&tape->makers, maker->operands[0]);
    return maker && maker->in->op == OP_CONSTANT;
}

/* A constant NaN in place of a NaN, as in where(isnan(x), nan, x), passes that one on. */
static Element selected_source(const Tape *tape, const Event *event, int64_t position)
{
    Element choice = operand_element(event, 0, position);
    int taken = choice.array->data[choice.position] ? 1 : 2;
    Element chosen = operand_element(event, taken, position);
    Element other = operand_element(event, 3 - taken, position);
    bool stands_in = health_at(chosen) == NOT_A_NUMBER && health_at(other) == NOT_A_NUMBER &&
                     is_constant(tape, chosen.array);
    return stands_in ? other : chosen;
}

/* The worst operand; of two infinities, one that equals the result. */
static Element elementwise_source(const Event *event, Element made)
{
    Element worst = {0};
    double value = element_real(made.array->type, made.array->data, made.position);
    for (int k = 0; k < event->in->operand_count; k++) {
        Element x = operand_element(event, k, made.position);
        if (health_at(x) > health_at(worst) ||
            (health_at(x) == INFINITE && health_at(worst) == INFINITE &&
             element_real(x.array->type, x.array->data, x.position) == value))
            worst = x;
    }
    return worst;
}

/* The operands' bad elements are numbered NaNs first, and from the last operand to the first. Those
 * from number `kept` on are set to 1 in `copies`, if those are given. Returns the one before them,
 * and the number of all in `*count`. */
static Element heal(const Event *event, int64_t kept, Tensor *const *copies, int64_t *count)
{
    Element last = {0};
    *count = 0;
    for (Health health = NOT_A_NUMBER; health > FINITE; health--) {
        for (int k = event->in->operand_count; k-- > 0;) {
            const Tensor *x = event->operands[k];
            for (int64_t i = 0; type_is(x->type, CLASS_INEXACT) && i < x->count; i++) {
                if (element_health(x, i) != health)
                    continue;
                if ((*count)++ < kept)
                    last = (Element){x, i};
                else if (copies)
                    element_set_complex(x->type, copies[k]->data, i, 1);
            }
        }
    }
    return last;
}

/* Whether the element is as bad with only `kept` bad elements among the operands. */
static bool recurs(Eval *e, const Event *event, Element made, int64_t kept)
{
    Arena arena = {0};
    int count = event->in->operand_count;
    Tensor **copies = NEW_ARRAY(&arena, Tensor *, count);
    bool ok = true, as_bad = false;
    for (int k = 0; ok && k < count; k++) {
        Tensor *x = event->operands[k];
        copies[k] = type_is(x->type, CLASS_INEXACT) ? tensor_copy(x) : tensor_retain(x);
        ok = copies[k] || eval_lacks_memory(e, event->in);
    }
    if (ok)
        heal(event, kept, copies, &(int64_t){0});
    Tensor *result = ok ? eval_instr(e, event->in, copies) : NULL;
    Tensors old = tensor_arrays(&arena, event->result);
    Tensors new = result ? tensor_arrays(&arena, result) : (Tensors){0};
    for (int64_t i = 0; i < new.count; i++)
        as_bad |= old.at[i] == made.array &&
                  made.position < new.at[i]->count &&element_health(new.at[i], made.position) >=
                      health_at(made);
    tensor_release(result);
    tensors_release(copies, count);
    arena_free(&arena);
    return as_bad;
}

/* These cannot be evaluated twice, or healing would change what their other elements do. */
static bool defies_experiment(const Instr *in)
{
    return instr_has_effect(in) || op_is_exchange(in->op) || in->op == OP_CUSTOM_CALL ||
           in->op == OP_RNG || in->op == OP_CHOLESKY || in->op == OP_SORT || in->op == OP_TOPK;
}

static Element likely_source(const Event *event, Element made)
{
    for (int k = 0; k < event->in->operand_count; k++) {
        Element x = {event->operands[k], made.position};
        if (ints_equal(x.array->dims, made.array->dims) && health_at(x) == health_at(made))
            return x;
    }
    Element first = heal(event, 1, NULL, &(int64_t){0});
    return health_at(first) <= health_at(made) ? first : (Element){0};
}

/* The element that `made` owes its state to; none if it arose here. The search gallops, since in an
 * array that is all NaN the first will do. */
static Element source_of(Eval *e, const Event *event, Element made)
{
    if (event->in->op == OP_SELECT)
        return selected_source(e->tape, event, made.position);
    if (event_is_elementwise(event))
        return elementwise_source(event, made);
    if (defies_experiment(event->in))
        return likely_source(event, made);
    int64_t too_few = -1, enough;
    heal(event, 0, NULL, &enough);
    while (enough - too_few > 1 && !e->diags->errors) {
        int64_t kept = min64(2 * too_few + 2, (too_few + enough) / 2);
        *(recurs(e, event, made, kept) ? &enough : &too_few) = kept;
    }
    return heal(event, enough, NULL, &(int64_t){0});
}

/* An element, and the event that made it. */
typedef struct {
    const Event *event; /* NULL for none. */
    Element element;
} Link;

typedef struct {
    Link first;    /* Where the trail ends: a NaN or an infinity from finite values, or as given. */
    Link turning;  /* Where an infinity became the NaN. */
    Link computed; /* The earliest that does more than copy. */
} Story;

static Story follow(Eval *e, Element x)
{
    Story story = {0};
    for (const Event *event; health_at(x) && (event = map_get(&e->tape->makers, x.array));) {
        Opcode op = event->in->op;
        story.first = (Link){event, x};
        if (op != OP_CONSTANT && op != OP_BROADCAST && op != OP_CONVERT && op != OP_RESHAPE)
            story.computed = story.first;
        x = source_of(e, event, x);
        if (health_at(x) == INFINITE && health_at(story.first.element) == NOT_A_NUMBER)
            story.turning = story.first;
    }
    return story;
}

static bool was_given(const Instr *in)
{
    return in->op == OP_CONSTANT || in->op == OP_PARAMETER || op_is_exchange(in->op);
}

static void note_making(Eval *e, Link link, Place place, const char *from)
{
    const Event *event = link.event;
    Element x = link.element;
    Str name = parameter_user_name(event->in);
    if (!was_given(event->in)) {
        diag_note(e->diags, place, "%s from %s", event_text(&e->arena, event, x.array, x.position),
                  from);
        event_note_operands(event, x.position, e->diags);
        return;
    }
    diag_note(e->diags, place, "%s %s %s '%.*s'%s%s",
              health_at(x) == INFINITE ? "an infinity" : "a NaN",
              op_is_exchange(event->in->op) ? "arrives from outside this device by" : "is given in",
              op_name(event->in->op), STR_ARGS(name.count ? name : str_of(event->in->name)),
              x.array->dims.count ? ", at index " : "",
              x.array->dims.count ? tensor_index_text(&e->arena, x.array, x.position) : "");
}

static void note_stack(Eval *e, const Event *event)
{
    Trail scopes = event_trail(&e->arena, event, TRAIL_SCOPES);
    Buf path = {0};
    FOR_EACH(scope, scopes)
        buf_printf(&path, "%s%.*s", path.count ? "/" : "", STR_ARGS(scope->name));
    if (scopes.count)
        diag_note(e->diags, NOWHERE, "in the scope %s", buf_finish(&path, &e->arena));
    Trail stack = event_trail(&e->arena, event, TRAIL_STACK);
    if (stack.count)
        diag_note(e->diags, NOWHERE, "its Python stack, most recent call last:");
    FOR_EACH(frame, stack)
        diag_note(e->diags, NOWHERE, "  File \"%.*s\", line %lld%s%.*s", STR_ARGS(frame->file),
                  (long long)frame->line, frame->name.count ? ", in " : "", STR_ARGS(frame->name));
    if (!stack.count && !was_given(event->in))
        diag_note(e->diags, NOWHERE, "it has no source line; " HOW_TO_GET_LINES);
}

/* An infinity that was given, such as a mask, is less to blame than what made a NaN of it; and a
 * constant less than what used it. */
static void tell(Eval *e, Story story, const char *subject)
{
    const Instr *first = story.first.event->in;
    Link origin = story.turning.event && was_given(first)            ? story.turning
                  : first->op == OP_CONSTANT && story.computed.event ? story.computed
                                                                     : story.first;
    const Instr *in = origin.event->in;
    const char *line = event_line(&e->arena, origin.event);
    Str name = parameter_user_name(in).count ? parameter_user_name(in) : str_of(in->name);
    diag_error(e->diags, instr_place(in), "%s comes from %s", subject,
               line ? line : arena_printf(&e->arena, "'%.*s'", STR_ARGS(name)));
    note_making(e, story.first, first == in ? NOWHERE : instr_place(first), "finite operands");
    if (story.turning.event == origin.event)
        note_making(e, origin, NOWHERE, "that");
    note_stack(e, origin.event);
    event_note_callers(origin.event, true, e->diags);
    if (story.turning.event && story.turning.event != origin.event) {
        line = event_line(&e->arena, story.turning.event);
        note_making(e, story.turning, instr_place(story.turning.event->in),
                    line ? arena_printf(&e->arena, "that infinity, at %s", line) : "that infinity");
    }
}

static bool explain(Eval *e, Tensor *result)
{
    Tensors arrays = tensor_arrays(&e->arena, result);
    for (int64_t i = 0; i < arrays.count; i++) {
        Element x = {arrays.at[i], 0};
        while (x.position < x.array->count && health_at(x) != NOT_A_NUMBER)
            x.position++;
        if (x.position == x.array->count)
            continue;
        const char *index = tensor_index_text(&e->arena, x.array, x.position);
        const char *subject =
            arena_printf(&e->arena, "the NaN%s%s in %s", x.array->dims.count ? " at index " : "",
                         x.array->dims.count ? index : "",
                         arrays.count == 1 ? "the result"
                                           : arena_printf(&e->arena, "result %lld", (long long)i));
        Story story = follow(e, x);
        if (story.first.event)
            tell(e, story, subject);
        else
            diag_error(e->diags, NOWHERE, "%s cannot be followed back", subject);
        return false;
    }
    return true;
}

bool tape_end(Eval *e, Tensor *result)
{
    e->options.trap = TRAP_NOTHING;
    bool ok = result && explain(e, result);
    FOR_EACH(event, e->tape->events) {
        tensors_release((Tensor **)(*event)->operands, (*event)->in->operand_count);
        tensor_release((*event)->result);
    }
    return ok;
}
