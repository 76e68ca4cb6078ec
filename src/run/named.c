#include "run/named.h"

#include "base/suggest.h"
#include "ir/names.h"
#include "ir/trail.h"
#include "run/npy.h"

enum { MOST_LISTED = 20, MOST_WORDS_LEFT_OUT = 8 };

typedef struct {
    const char *label; /* As the user knows it. */
    const Instr *parameter;
    const char *index; /* In a tuple: "{0,2}". */
    const Shape *shape;
    const NamedArray *given;
} Input;

typedef VEC(Input) Inputs;

/* The first two inputs that answer to a name. */
typedef struct {
    Input *one, *another;
} Answer;

typedef struct {
    Arena arena;
    Inputs inputs;
    VEC(const char *) faults;
} Matcher;

void named_arrays_free(NamedArrays *arrays)
{
    FOR_EACH(named, arrays->list)
        tensor_release(named->array);
    arena_free(&arrays->arena);
}

static void list_arrays(Arena *arena, Inputs *inputs, const Instr *in, const Shape *shape,
                        IntVec *index)
{
    for (int64_t i = 0; shape_is_tuple(shape) && i < shape->elements.count; i++) {
        VEC_PUSH(arena, index, i);
        list_arrays(arena, inputs, in, shape->elements.at[i], index);
        index->count--;
    }
    if (shape_is_tuple(shape) || !shape_arrays(arena, shape).count)
        return;
    Str name = parameter_user_name(in).count ? parameter_user_name(in) : str_of(in->name);
    const char *suffix = index->count ? ints_text(arena, ints_of(*index)) : "";
    VEC_PUSH(
        arena, inputs,
        {arena_printf(arena, "%s%s", str_copy(arena, name), suffix), in, suffix, .given = NULL});
}

static Inputs list_inputs(Arena *arena, const Module *m, ShapeList wanted)
{
    Inputs inputs = {0};
    FOR_EACH(in, m->entry->parameters)
        list_arrays(arena, &inputs, *in, (*in)->shape, &(IntVec){0});
    for (int64_t i = 0; i < inputs.count; i++)
        inputs.at[i].shape = wanted.at[i];
    return inputs;
}

const char *const *named_input_labels(Arena *arena, const Module *module, ShapeList wanted)
{
    Inputs inputs = list_inputs(arena, module, wanted);
    const char **labels = NEW_ARRAY(arena, const char *, inputs.count);
    for (int64_t i = 0; i < inputs.count; i++)
        labels[i] = inputs.at[i].label;
    return labels;
}

/* Each after a slash. */
static const char *words_of(Arena *arena, const char *name)
{
    static const char separators[] = "[]{}'\"\\./, ";
    Buf words = {0};
    for (name += strspn(name, separators); *name; name += strspn(name, separators)) {
        int64_t length = (int64_t)strcspn(name, separators);
        buf_char(&words, '/');
        buf_bytes(&words, name, length);
        name += length;
    }
    return buf_finish(&words, arena);
}

static void add_answer(Map *answers, const char *words, Input *input)
{
    void **slot = map_str_slot(answers, str_of(words));
    Answer *answer = *slot = *slot ? *slot : NEW(answers->arena, Answer);
    if (!answer->one)
        answer->one = input;
    else if (!answer->another && answer->one != input)
        answer->another = input;
}

/* Tried in this order. */
typedef enum { BY_LABEL, BY_OWN_NAME, BY_STEM_OR_POSITION, BY_LAST_WORDS, WAYS } Way;

static void add_answers(Matcher *m, Map *answers, Input *input, Way way)
{
    Arena *arena = &m->arena;
    const char *label = words_of(arena, input->label), *own = input->parameter->name;
    long long position = input - m->inputs.at;
    if (way == BY_LABEL)
        add_answer(answers, label, input);
    if (way == BY_OWN_NAME || way == BY_STEM_OR_POSITION) {
        own = way == BY_OWN_NAME ? own : str_copy(arena, name_split(str_of(own)).stem);
        add_answer(answers, words_of(arena, arena_printf(arena, "%s%s", own, input->index)), input);
    }
    if (way == BY_STEM_OR_POSITION) {
        add_answer(answers, arena_printf(arena, "/arg%lld", position), input);
        add_answer(answers, arena_printf(arena, "/arr_%lld", position), input);
    }
    bool may_shorten =
        way == BY_LAST_WORDS && !input->given && parameter_user_name(input->parameter).count;
    for (int i = 0;
         may_shorten && i < MOST_WORDS_LEFT_OUT && *label && (label = strchr(label + 1, '/')); i++)
        add_answer(answers, label, input);
}

#define FAULT(m, ...) VEC_PUSH(&(m)->arena, &(m)->faults, arena_printf(&(m)->arena, __VA_ARGS__))

static void give(Matcher *m, const NamedArray *named, Answer answer)
{
    const NamedArray *rival = answer.one->given;
    if (answer.another)
        FAULT(m, "ambiguous: '%s' could be %s or %s", named->name, answer.one->label,
              answer.another->label);
    else if (rival)
        FAULT(m, "twice: %s is both '%s' in %s and '%s' in %s", answer.one->label, rival->name,
              rival->path, named->name, named->path);
    else
        answer.one->given = named;
}

static void note_extra(Matcher *m, const NamedArray *named)
{
    Suggestion near = {
        .word = str_of(words_of(&m->arena, named->name) + !!*words_of(&m->arena, named->name))};
    FOR_EACH(input, m->inputs) {
        const char *words =
            input->given || m->faults.count >= MOST_LISTED ? "" : words_of(&m->arena, input->label);
        for (; *words && words[1]; words = strchrnul(words + 1, '/'))
            suggest_consider(&near, words + 1);
    }
    FAULT(m, "extra: '%s' in %s, %s%s", named->name, named->path,
          tensor_shape_text(&m->arena, named->array), suggest_text(&near));
}

static void pair_names(Matcher *m, const NamedArrays *arrays)
{
    bool *placed = NEW_ARRAY(&m->arena, bool, arrays->list.count);
    for (Way way = 0; way < WAYS; way++) {
        Map answers = {.arena = &m->arena};
        FOR_EACH(input, m->inputs)
            add_answers(m, &answers, input, way);
        for (int64_t i = 0; i < arrays->list.count; i++) {
            const NamedArray *named = &arrays->list.at[i];
            const Answer *answer = map_str_get(&answers, str_of(words_of(&m->arena, named->name)));
            if (answer && !placed[i])
                give(m, named, *answer);
            placed[i] |= answer != NULL;
        }
    }
    for (int64_t i = 0; i < arrays->list.count; i++)
        if (!placed[i])
            note_extra(m, &arrays->list.at[i]);
}

/* Devices share the elements, so raw bytes are copied before they are given a type. */
static Tensor *take_array(Matcher *m, const Input *input)
{
    const Tensor *array = input->given->array;
    Type type = input->shape->type;
    bool retype = input->given->is_raw && type_bytes(type) == 1 &&
                  (type_is(type, CLASS_FLOAT) || type_bits(type) < 8);
    Tensor *own =
        retype ? tensor_copy(array) : tensor_borrow(array->type, array->dims, array->data);
    if (!own)
        out_of_memory();
    if (retype) {
        own->type = type;
        tensor_clear_spare_bits(own);
    }
    if (!tensor_fits(own, input->shape))
        FAULT(m, "misshapen: '%s' is %s, but %s wants %s", input->given->name,
              tensor_shape_text(&m->arena, own), input->label, shape_text(&m->arena, input->shape));
    return own;
}

static void note_list(Diags *diags, const char *const *lines, int64_t count)
{
    for (int64_t i = 0; i < min64(count, MOST_LISTED); i++)
        diag_note(diags, NOWHERE, "%s", lines[i]);
    if (count > MOST_LISTED)
        diag_note(diags, NOWHERE, "and %lld more", (long long)(count - MOST_LISTED));
}

static void note_missing(Matcher *m, Tensor *const *inputs, Diags *diags)
{
    m->faults.count = 0;
    for (int64_t i = 0; i < m->inputs.count; i++)
        if (!inputs[i])
            FAULT(m, "missing: %s, %s", m->inputs.at[i].label,
                  shape_text(&m->arena, m->inputs.at[i].shape));
    note_list(diags, m->faults.at, m->faults.count);
}

bool named_arrays_match(const NamedArrays *arrays, const Module *module, ShapeList wanted,
                        Tensor **inputs, Diags *diags)
{
    Matcher m = {0};
    m.inputs = list_inputs(&m.arena, module, wanted);
    pair_names(&m, arrays);
    bool has_names = false;
    for (int64_t i = 0; i < m.inputs.count; i++) {
        inputs[i] = m.inputs.at[i].given ? take_array(&m, &m.inputs.at[i]) : NULL;
        has_names |= parameter_user_name(m.inputs.at[i].parameter).count > 0;
    }
    bool ok = !m.faults.count;
    if (!ok) {
        diag_error(diags, NOWHERE, "the named arrays do not fit the parameters of '%s'",
                   module->name);
        note_list(diags, m.faults.at, m.faults.count);
        note_missing(&m, inputs, diags);
    }
    if (!ok && !has_names)
        diag_note(diags, NOWHERE, "the parameters have no names of the user's; " HOW_TO_GET_LINES);
    arena_free(&m.arena);
    return ok;
}

bool named_arrays_report_missing(const Module *module, ShapeList wanted, Tensor *const *inputs,
                                 Diags *diags)
{
    Matcher m = {0};
    m.inputs = list_inputs(&m.arena, module, wanted);
    diag_error(diags, NOWHERE, "not every parameter of '%s' was given", module->name);
    note_missing(&m, inputs, diags);
    diag_note(diags, NOWHERE, "give the rest in order with --input, or use --random");
    arena_free(&m.arena);
    return false;
}
