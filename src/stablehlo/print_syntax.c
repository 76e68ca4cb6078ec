/* Prints a statement by the steps of its syntax in operation.def. parse_syntax.c reads them. */
#include "stablehlo/printing.h"

#include <stdlib.h>

static Spelling *find(Statement *s, Str name)
{
    FOR_EACH(attribute, s->attributes)
        if (!attribute->is_printed && str_is(name, attribute->name))
            return attribute;
    return NULL;
}

/* An attribute's bare text, which then stays out of the dictionary. */
static const char *take(Statement *s, Str name, const char *fallback)
{
    Spelling *attribute = find(s, name);
    if (attribute)
        attribute->is_printed = true;
    return attribute ? attribute->bare : fallback;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const Spelling *)a)->name, ((const Spelling *)b)->name);
}

/* An operation's own attributes have no dialect in their names. */
static bool print_entries(Exporter *x, Statement *s, const char *before, bool only_own)
{
    int64_t start = x->out->count;
    if (s->attributes.count)
        qsort(s->attributes.at, s->attributes.count, sizeof(Spelling), by_name);
    FOR_EACH(a, s->attributes) {
        if (a->is_printed || (only_own && strchr(a->name, '.')))
            continue;
        bool is_first = x->out->count == start;
        buf_printf(x->out, "%s%s%s%s%s", is_first ? before : ", ", is_first ? "{" : "", a->name,
                   a->text ? " = " : "", a->text ? a->text : "");
        a->is_printed = true;
    }
    buf_text(x->out, x->out->count > start ? "}" : "");
    return x->out->count > start;
}

void dictionary_print(Exporter *x, Statement *s, const char *before)
{
    print_entries(x, s, before, false);
}

static void step_attributes(Exporter *x, Statement *s)
{
    dictionary_print(x, s, s->info->opcode == OP_WHILE ? " attributes " : " ");
}

static void step_properties(Exporter *x, Statement *s)
{
    buf_text(x->out, print_entries(x, s, " <", true) ? ">" : "");
}

static void print_names(Exporter *x, NamedVec values, bool with_types)
{
    FOR_EACH(value, values) {
        buf_text(x->out, value == values.at ? "" : ", ");
        buf_text(x->out, value->name);
        if (with_types) {
            buf_text(x->out, ": ");
            type_print(x->out, value->shape);
        }
    }
}

static void print_operand_types(Exporter *x, const Statement *s, const char *before)
{
    buf_text(x->out, before);
    FOR_EACH(operand, s->operands) {
        buf_text(x->out, operand == s->operands.at ? "" : ", ");
        type_print(x->out, operand->shape);
    }
}

static void print_result_types(Exporter *x, const Statement *s, const char *before)
{
    buf_text(x->out, before);
    buf_text(x->out, s->results.count == 1 ? "" : "(");
    FOR_EACH(shape, s->results) {
        buf_text(x->out, shape == s->results.at ? "" : ", ");
        type_print(x->out, *shape);
    }
    buf_text(x->out, s->results.count == 1 ? "" : ")");
}

static void step_function(Exporter *x, Statement *s)
{
    step_attributes(x, s);
    print_operand_types(x, s, " : (");
    print_result_types(x, s, ") -> ");
}

static void step_arrow(Exporter *x, Statement *s)
{
    step_attributes(x, s);
    print_operand_types(x, s, " : ");
    print_result_types(x, s, " -> ");
}

/* <same>, <select>, <complex> and <tuple>: the result's type, if the operands' follow from it. */
static void step_result(Exporter *x, Statement *s)
{
    Opcode op = s->info->opcode;
    const Shape *result = s->results.at[0];
    const Shape *implied =
        op == OP_COMPLEX ? shape_with_type(result, type_real_part(result->type)) : result;
    for (int64_t i = op == OP_SELECT; op != OP_TUPLE && i < s->operands.count; i++)
        if (!shape_same(s->operands.at[i].shape, implied)) {
            step_function(x, s);
            return;
        }
    step_attributes(x, s);
    buf_text(x->out, " : ");
    if (op == OP_SELECT)
        type_print(x->out, s->operands.at[0].shape);
    print_result_types(x, s, op == OP_SELECT ? ", " : "");
}

/* <pairwise> and <returned> */
static void step_operand_types(Exporter *x, Statement *s)
{
    print_operand_types(x, s,
                        s->operands.count                   ? " : "
                        : s->info->opcode == OP_OPT_BARRIER ? "()"
                                                            : "");
}

static void step_constant(Exporter *x, Statement *s)
{
    buf_char(x->out, ' ');
    term_print(x->out, s->value, INT64_MAX);
}

static void step_format(Exporter *x, Statement *s)
{
    buf_printf(x->out, " e%sm%s", take(s, STR("exponent_bits"), ""),
               take(s, STR("mantissa_bits"), ""));
}

static void step_ranges(Exporter *x, Statement *s)
{
    Slice slice = attr(s->in, ATTR_SLICE).slice;
    buf_text(x->out, " [");
    FOR_EACH(dim, slice) {
        buf_printf(x->out, "%s%lld:%lld", dim == slice.at ? "" : ", ", (long long)dim->start,
                   (long long)dim->limit);
        if (dim->stride != 1)
            buf_printf(x->out, ":%lld", (long long)dim->stride);
    }
    buf_char(x->out, ']');
}

static void step_contraction(Exporter *x, Statement *s)
{
    if (find(s, STR("lhs_batching_dimensions")))
        buf_printf(x->out, ", batching_dims = %s x %s",
                   take(s, STR("lhs_batching_dimensions"), "[]"),
                   take(s, STR("rhs_batching_dimensions"), "[]"));
    buf_printf(x->out, ", contracting_dims = %s x %s",
               take(s, STR("lhs_contracting_dimensions"), "[]"),
               take(s, STR("rhs_contracting_dimensions"), "[]"));
}

static void step_algorithm(Exporter *x, Statement *s)
{
    if (find(s, STR("algorithm")))
        buf_printf(x->out, ", algorithm = %s", take(s, STR("algorithm"), ""));
}

static void step_labels(Exporter *x, Statement *s)
{
    const DimLabels *labels = attr(s->in, ATTR_DIM_LABELS).labels;
    const ConvAxes *arrays[] = {&labels->input, &labels->kernel, &labels->output};
    for (int i = 0; i < COUNT_OF(arrays); i++) {
        buf_text(x->out, (const char *[]){" [", "x[", "->["}[i]);
        for (int axis = 0; axis < labels->spatial_count + 2; axis++) {
            int64_t digit = ints_find((Ints){arrays[i]->spatial, labels->spatial_count}, axis);
            const char *letters = i == 1 ? "oi" : "bf";
            buf_printf(x->out, "%s%c", axis ? ", " : "",
                       digit >= 0 ? '0' + (int)digit : letters[axis == arrays[i]->feature]);
        }
        buf_char(x->out, ']');
    }
}

static void step_window(Exporter *x, Statement *s)
{
    buf_text(x->out, " {");
    for (int i = 0, printed = 0; i < COUNT_OF(window_keys); i++) {
        const char *value = take(s, str_of(window_keys[i][1]), NULL);
        if (value)
            buf_printf(x->out, "%s%s = %s", printed++ ? ", " : "", window_keys[i][0], value);
    }
    buf_char(x->out, '}');
}

static NamedVec arguments_of(Exporter *x, const Computation *c)
{
    return new_arguments(x, shape_leaves(SCRATCH(x), computation_signature(c).parameters));
}

static void print_indent(Exporter *x)
{
    buf_repeat(x->out, ' ', 2 * (int64_t)x->depth);
}

static void step_region(Exporter *x, Statement *s)
{
    const Computation *c = s->regions.at[s->regions_printed++];
    NamedVec arguments = s->arguments;
    buf_text(x->out, x->out->at[x->out->count - 1] == '(' ? "{\n" : " {\n");
    if (s->info->opcode == OP_CONDITIONAL) {
        arguments = x->leaves[s->in->operands[s->regions_printed]->id];
    } else if (!s->info->syntax) {
        print_indent(x);
        buf_text(x->out, "^bb0(");
        print_names(x, arguments = arguments_of(x, c), true);
        buf_text(x->out, "):\n");
    }
    print_region_body(x, c, arguments);
    print_indent(x);
    buf_char(x->out, '}');
}

static void step_regions(Exporter *x, Statement *s)
{
    while (s->regions_printed < s->regions.count) {
        buf_char(x->out, ',');
        step_region(x, s);
    }
}

/* A reducer that is one commutative operation on its two parameters is only named. */
static void step_inits(Exporter *x, Statement *s)
{
    int64_t count = s->operands.count / 2;
    for (int64_t i = 0; i < count; i++)
        buf_printf(x->out, "%s(%s init: %s)", i ? ", " : "", s->operands.at[i].name,
                   s->operands.at[count + i].name);
    const Computation *c = s->regions.at[0];
    const Instr *root = c->root;
    if (count > 1 || c->instr_count != 3 || !op_has(root->op, TRAIT_COMMUTES) ||
        root->op == OP_MULHI || root->operands[0] != c->parameters.at[0] ||
        root->operands[1] != c->parameters.at[1] ||
        root->shape->type != s->operands.at[0].shape->type)
        return;
    spell(x, s, "applies", NULL, operation_for(root->op)->name);
    s->regions.count = 0;
}

static void step_pairs(Exporter *x, Statement *s)
{
    s->arguments = arguments_of(x, s->regions.at[0]);
    for (int64_t i = 0, count = s->arguments.count / 2; i < count; i++) {
        buf_text(x->out, i ? " (" : "(");
        print_names(x, (NamedVec){(Named[]){s->arguments.at[i], s->arguments.at[count + i]}, 2, 2},
                    true);
        buf_char(x->out, ')');
    }
}

static void step_carried(Exporter *x, Statement *s)
{
    s->arguments = new_arguments(x, s->results);
    buf_char(x->out, '(');
    for (int64_t i = 0; i < s->operands.count; i++)
        buf_printf(x->out, "%s%s = %s", i ? ", " : "", s->arguments.at[i].name,
                   s->operands.at[i].name);
    buf_char(x->out, ')');
    step_operand_types(x, s);
    step_attributes(x, s);
}

#define STEP(name, function)                                                                       \
    {                                                                                              \
        STR("<" #name ">"), step_##function                                                        \
    }
static const struct {
    Str name;
    void (*print)(Exporter *x, Statement *s);
} special_steps[] = {
    STEP(same, result),
    STEP(function, function),
    STEP(attributes, attributes),
    STEP(constant, constant),
    STEP(select, result),
    STEP(complex, result),
    STEP(tuple, result),
    STEP(arrow, arrow),
    STEP(returned, operand_types),
    STEP(pairwise, operand_types),
    STEP(properties, properties),
    STEP(format, format),
    STEP(ranges, ranges),
    STEP(contraction, contraction),
    STEP(algorithm, algorithm),
    STEP(labels, labels),
    STEP(window, window),
    STEP(region, region),
    STEP(regions, regions),
    STEP(inits, inits),
    STEP(pairs, pairs),
    STEP(carried, carried),
};

/* Optional steps are printed if they have an attribute or a region to show. */
static bool is_wanted(Statement *s, const char *syntax)
{
    for (Str step; !str_is(step = syntax_next(&syntax), "?)");) {
        if (step.at[0] == '$')
            return find(s, (Str){step.at + 1, step.count - 1});
        if (str_is(step, "<region>"))
            return s->regions.count;
    }
    return false;
}

static void print_spaced(Exporter *x, Str text, bool is_tight)
{
    if (text.count && !is_tight && !strchr("([", x->out->at[x->out->count - 1]))
        buf_char(x->out, ' ');
    buf_str(x->out, text);
}

static void print_steps(Exporter *x, Statement *s, const char *syntax)
{
    while (*syntax) {
        Str step = syntax_next(&syntax);
        if (step_is_literal(step)) {
            print_spaced(x, step,
                         step.count == 1 && strchr(",()[]", step.at[0]) &&
                             !str_starts_with(str_of(syntax), " <region>"));
        } else if (step.at[0] == '%') {
            buf_text(x->out, s->operands.count && x->out->at[x->out->count - 1] != '(' ? " " : "");
            print_names(x, s->operands, false);
        } else if (step.at[0] == '$') {
            print_spaced(x, str_of(take(s, (Str){step.at + 1, step.count - 1}, "")), false);
        } else if (step.at[0] == '(' && !is_wanted(s, syntax)) {
            syntax = strstr(syntax, "?)");
        }
        for (int i = 0; step.at[0] == '<' && i < COUNT_OF(special_steps); i++)
            if (str_equal(special_steps[i].name, step))
                special_steps[i].print(x, s);
    }
}

/* "op_name"("file":line:0) */
void location_print(Exporter *x, const Instr *in)
{
    const Metadata *metadata = in ? attr(in, ATTR_METADATA).metadata : NULL;
    UserLine at = metadata ? instr_user_line(in) : (UserLine){0};
    Str name = metadata ? metadata->op_name : STR("");
    if (!name.count && at.line <= 0)
        return;
    buf_printf(x->out, " loc(%s", name.count ? quoted(x, name) : "");
    if (at.line > 0)
        buf_printf(x->out, name.count ? "(%s:%lld:0)" : "%s:%lld:0", quoted(x, at.file),
                   (long long)at.line);
    buf_char(x->out, ')');
}

NamedVec statement_print(Exporter *x, Statement *s)
{
    NamedVec results = {0};
    int64_t count = s->results.count;
    int number = count ? x->values++ : 0;
    for (int64_t i = 0; i < count; i++)
        VEC_PUSH(SCRATCH(x), &results,
                 {count == 1 ? arena_printf(SCRATCH(x), "%%%d", number)
                             : arena_printf(SCRATCH(x), "%%%d#%d", number, (int)i),
                  s->results.at[i]});
    if (x->failed)
        return results;
    print_indent(x);
    if (count)
        buf_printf(x->out, "%%%d%s = ", number,
                   count == 1 ? "" : arena_printf(SCRATCH(x), ":%d", (int)count));
    const char *quote = s->info->syntax ? "" : "\"";
    buf_printf(x->out, "%s%s%s", quote, s->info->name, quote);
    print_steps(x, s, s->info->syntax ? s->info->syntax : generic_syntax);
    location_print(x, s->in);
    buf_char(x->out, '\n');
    return results;
}
