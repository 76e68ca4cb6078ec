/* Makes random modules that are all loops, branches and updates in place, and plays through their
 * plans. Each cell of memory holds the serial number of the array that was last written there, and
 * every read must find the number that it expects. */
#include "analysis/dataflow.h"
#include "analysis/in_place.h"
#include "base/test.h"
#include "exec/buffers.h"
#include "infer/builder.h"
#include "passes/pipeline.h"

enum { SEEDS = 300, WIDTH = 3, ELEMENTS = 1024 };

static int64_t draw(uint64_t *random, int64_t limit)
{
    *random = hash_word(*random, 1);
    return (int64_t)(*random >> 8) % limit;
}

/* Recent ones are likelier, so that chains form. */
static Instr *pick(uint64_t *random, InstrVec arrays)
{
    int64_t reach = draw(random, 2) ? min64(WIDTH, arrays.count) : arrays.count;
    return arrays.at[arrays.count - 1 - draw(random, reach)];
}

static Instr *pick_tuple(Builder *b, uint64_t *random, InstrVec arrays)
{
    Instr *elements[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        elements[i] = pick(random, arrays);
    return build_tuple(b, (Instrs){elements, WIDTH});
}

static void add_elements(Builder *b, InstrVec *arrays, Instr *tuple)
{
    for (int i = 0; i < WIDTH; i++)
        VEC_PUSH(b->arena, arrays, build_get_tuple_element(b, tuple, i));
}

static Instr *build_body(Builder *b, uint64_t *random, const Shape *state, int depth);

static Computation *build_callee(Builder *b, uint64_t *random, const Shape *state, int depth)
{
    Builder inner = builder_inner(b, "callee");
    return builder_finish_inner(b, &inner, build_body(&inner, random, state, depth));
}

static Instr *build_control_flow(Builder *b, uint64_t *random, InstrVec arrays, int depth)
{
    Instr *x = pick_tuple(b, random, arrays);
    Computation *first = build_callee(b, random, x->shape, depth);
    if (draw(random, 2)) {
        Builder test = builder_inner(b, "test");
        build_parameter(&test, x->shape);
        Computation *condition = builder_finish_inner(b, &test, build_scalar(&test, TYPE_PRED, 1));
        return build_while(b, x, condition, first);
    }
    Instr *y = draw(random, 2) ? x : pick_tuple(b, random, arrays);
    Computation *branches[] = {first, build_callee(b, random, x->shape, depth)};
    return build_conditional(b, build_scalar(b, TYPE_PRED, 1), INSTRS(x, y),
                             (Computations){branches, 2});
}

/* From a tuple of arrays to another. */
static Instr *build_body(Builder *b, uint64_t *random, const Shape *state, int depth)
{
    InstrVec arrays = {0};
    add_elements(b, &arrays, build_parameter(b, state));
    for (int64_t steps = draw(random, 3 + 3 * depth); steps > 0; steps--) {
        Instr *x = pick(random, arrays), *y = pick(random, arrays);
        int64_t kind = draw(random, depth ? 5 : 3);
        if (kind == 0)
            x = build_binary(b, OP_ADD, x, y);
        else if (kind == 1)
            x = build_reverse(b, x, INTS(0));
        else if (kind == 2)
            x = build_dynamic_update_slice(b, x, y, INSTRS(build_scalar(b, TYPE_S32, 0)));
        if (kind <= 2)
            VEC_PUSH(b->arena, &arrays, x);
        else
            add_elements(b, &arrays, build_control_flow(b, random, arrays, depth - 1));
    }
    return pick_tuple(b, random, arrays);
}

typedef struct {
    int64_t serials[WIDTH]; /* One for an array. */
} Contents;

typedef struct {
    Arena *arena;
    const BufferPlan *plan;
    uint64_t *random;
    int64_t *cells[LOCATION_WORKSPACE + 1], last_serial, faults;
} Player;

static int64_t *cells_at(const Player *p, Location place, int64_t *count)
{
    bool is_shared = place.kind == LOCATION_WORKSPACE;
    *count = is_shared ? ELEMENTS * 4 / BUFFER_ALIGNMENT : 1;
    return p->cells[place.kind] + (is_shared ? place.at / BUFFER_ALIGNMENT : place.at);
}

static void expect(Player *p, const Instr *in, Contents contents)
{
    Locations places = buffers_leaves(p->arena, p->plan, in);
    for (int64_t i = 0, count; i < places.count && !shape_is_scalar(in->shape); i++)
        for (const int64_t *cell = cells_at(p, places.at[i], &count); count > 0; count--)
            p->faults += *cell++ != contents.serials[i];
}

static Contents play_kernel(Player *p, const Instr *in, const Contents *known)
{
    Location place = buffers_location(p->plan, in);
    int64_t count, *cell = cells_at(p, place, &count), serial = ++p->last_serial;
    for (int i = 0; i < in->operand_count; i++)
        expect(p, in->operands[i], known[in->operands[i]->id]);
    p->faults += place.kind == LOCATION_PARAMETER;
    while (count--)
        *cell++ = serial;
    for (int i = 0; i < in->operand_count; i++) {
        bool shares = location_equal(place, buffers_location(p->plan, in->operands[i]));
        bool must_share = instr_updated_operand(in, 0) == i;
        p->faults += must_share && !shares;
        if (!must_share && !(shares && instr_may_overwrite(in, 0, i)))
            expect(p, in->operands[i], known[in->operands[i]->id]);
    }
    return (Contents){{serial}};
}

static Contents play(Player *p, const Computation *c, Contents argument)
{
    Contents *known = NEW_ARRAY(p->arena, Contents, c->id_limit);
    FOR_EACH_INSTR(in, c) {
        Contents *result = &known[in->id];
        *result = in->operand_count ? known[in->operands[0]->id] : argument;
        if (in->op == OP_GET_TUPLE_ELEMENT) {
            result->serials[0] = result->serials[attr_int(in, ATTR_INDEX)];
        } else if (in->op == OP_TUPLE) {
            for (int i = 0; i < WIDTH; i++)
                result->serials[i] = known[in->operands[i]->id].serials[0];
        } else if (in->op == OP_WHILE) {
            for (int64_t trips = draw(p->random, 3); trips > 0; trips--)
                *result = play(p, attr_computation(in, ATTR_BODY), *result);
        } else if (in->op == OP_CONDITIONAL) {
            int branch = (int)draw(p->random, 2);
            *result = play(p, instr_callee(in, branch), known[in->operands[branch + 1]->id]);
        } else if (in->operand_count) {
            *result = play_kernel(p, in, known);
        }
    }
    expect(p, c->root, known[c->root->id]);
    return known[c->root->id];
}

static int64_t count_faults(uint64_t random, const Pipeline *passes, Diags *diags)
{
    Arena arena = {0};
    Module *m = module_new("random");
    m->entry = computation_new(m, "main");
    Builder b = builder_at_end(m->entry, &arena);
    const Shape *array = shape_array(m->shapes, TYPE_F32, INTS(ELEMENTS));
    const Shape *state = shape_tuple(m->shapes, SHAPES(array, array, array));
    ck_assert(builder_finish(&b, build_body(&b, &random, state, 2), diags));
    module_normalize(m);
    ck_assert(pipeline_run(passes, m, (PipelineOptions){.verify_each = true}, diags));

    Player p = {&arena, buffers_assign(&arena, m, NULL, diags), &random, .last_serial = WIDTH};
    ck_assert_ptr_nonnull(p.plan);
    Contents inputs = {{1, 2, 3}};
    p.cells[LOCATION_PARAMETER] = inputs.serials;
    p.cells[LOCATION_RESULT] = NEW_ARRAY(&arena, int64_t, WIDTH);
    p.cells[LOCATION_WORKSPACE] =
        NEW_ARRAY(&arena, int64_t, buffers_workspace_bytes(p.plan) / BUFFER_ALIGNMENT);
    for (int run = 0; run < 6; run++)
        play(&p, m->entry, inputs);
    module_free(m);
    arena_free(&arena);
    return p.faults;
}

TEST(no_plan_lets_an_array_be_overwritten_before_its_last_read)
{
    Diags diags = {0};
    Pipeline *passes = pipeline_from_names("copy-insertion", &diags);
    for (int seed = 0; seed < SEEDS; seed++)
        ck_assert_msg(count_faults(seed, passes, &diags) == 0, "with seed %d", seed);
    pipeline_free(passes);
    diags_free(&diags);
}
