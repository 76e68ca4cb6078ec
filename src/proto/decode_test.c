#include "base/test.h"
#include "hlo.pb-c.h"
#include "proto/codec.h"
#include "proto/mapping.h"
#include "text/reader.h"

static const char text[] = "HloModule m\n"
                           "ENTRY e {\n"
                           "  x = f32[2] constant({1, 2})\n"
                           "  t = token[] after-all()\n"
                           "  out = (f32[2], u32[], token[]) send(x, t), channel_id=1\n"
                           "  ROOT sent = token[] send-done(out), channel_id=1\n"
                           "}\n";

typedef struct {
    Arena arena;
    Diags diags;
    Module *m;
    Pb *outer, *module, *send; /* An HloProto, and two of the messages within it. */
} Fixture;

static void fixture_init(Fixture *f)
{
    *f = (Fixture){0};
    f->m = module_parse_text("m.hlo", str_of(text), &f->diags);
    f->outer = pb_new(&f->arena, &pb__hlo__descriptor);
    f->module = pb_make_child(&f->arena, f->outer, "hlo_module");
    module_to_pb(&(Encoder){.arena = &f->arena, .diags = &f->diags}, f->m, f->module);
    f->send = pb_children(pb_children(f->module, "computations").at[0], "instructions").at[2];
}

static void fixture_free(Fixture *f)
{
    module_free(f->m);
    diags_free(&f->diags);
    arena_free(&f->arena);
}

static Str pack(Fixture *f, const Pb *pb)
{
    uint8_t *bytes = arena_alloc(&f->arena, protobuf_c_message_get_packed_size(pb), 1);
    return (Str){(char *)bytes, (int64_t)protobuf_c_message_pack(pb, bytes)};
}

static bool reads(Fixture *f, Str bytes)
{
    diags_free(&f->diags);
    Module *m = module_deserialize("m.pb", bytes, NULL, &f->diags);
    ck_assert_int_eq(!m, f->diags.errors);
    module_free(m);
    return !f->diags.errors;
}

static void expect_error(Fixture *f, const char *message)
{
    ck_assert(!reads(f, pack(f, f->module)));
    ck_assert_str_eq(f->diags.list.at[0].message, message);
    fixture_free(f);
}

TEST(a_module_is_read_bare_or_inside_an_hlo_proto)
{
    Fixture f;
    fixture_init(&f);
    ck_assert(reads(&f, pack(&f, f.module)));
    ck_assert(reads(&f, pack(&f, f.outer)));
    ck_assert_int_eq(f.diags.warnings, 0);
    fixture_free(&f);
}

TEST(a_wrong_operand_count_names_the_instruction)
{
    Fixture f;
    fixture_init(&f);
    pb_set_int(&f.arena, f.send, "operand_ids", 1);
    expect_error(&f, "instruction 'out': send takes 2 operands, not 1");
}

TEST(a_dangling_id_names_the_instruction)
{
    Fixture f;
    fixture_init(&f);
    pb_set_ints(&f.arena, f.send, "operand_ids", ints_copy(&f.arena, INTS(1, 99)));
    expect_error(&f, "instruction 'out': its operand has the id 99, which no earlier instruction "
                     "of the computation has");
}

TEST(an_unknown_field_gets_a_warning)
{
    Fixture f;
    fixture_init(&f);
    f.send->n_unknown_fields = 1;
    f.send->unknown_fields =
        &(ProtobufCMessageUnknownField){500, PROTOBUF_C_WIRE_TYPE_VARINT, 1, (uint8_t[]){7}};
    ck_assert(reads(&f, pack(&f, f.module)));
    ck_assert_int_eq(f.diags.warnings, 1);
    ck_assert_ptr_nonnull(strstr(f.diags.list.at[0].message, "field 500 of Instruction"));
    fixture_free(&f);
}

TEST(nesting_has_a_limit)
{
    Fixture f;
    fixture_init(&f);
    Pb *shape = pb_make_child(&f.arena, f.send, "shape");
    for (int i = 0; i < 2 * MAX_NESTING; i++)
        shape = *pb_make_children(&f.arena, shape, "tuple_shapes", 1);
    expect_error(&f, "messages nest deeper than the limit of 1000 in instruction 'out'");
}

TEST(every_truncation_is_an_error_and_no_damage_is_fatal)
{
    Fixture f;
    fixture_init(&f);
    Str whole = pack(&f, f.module);
    for (int64_t i = 0; i < whole.count; i++) {
        ck_assert(!reads(&f, (Str){whole.at, i}));
        char *damaged = COPY_ARRAY(&f.arena, whole.at, whole.count);
        for (int bit = 0; bit < 8; bit++) {
            damaged[i] = (char)(whole.at[i] ^ 1 << bit);
            reads(&f, (Str){damaged, whole.count});
        }
    }
    fixture_free(&f);
}
