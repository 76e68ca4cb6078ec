/* The reader's state, and the calls between the scanner, the grammar and its actions. An action
 * returns false after reporting an error, and the first error ends the reading. */
#pragma once

#include "text/spellings.h"
#include "text/syntax.h"

typedef struct {
    Instr *in;
    Span span;
} Operand;

/* An instruction, or the header of a module or computation, whose attributes are being read. Its
 * operands and attributes are the tops of the parser's stacks. */
typedef struct {
    enum { DRAFT_INSTR, DRAFT_MODULE, DRAFT_COMPUTATION } kind;
    Spelling spelling;
    const Shape *shape;
    Span shape_span, opcode_span;
    int64_t first_operand, first_attr, first_callee;
    Attr current; /* The attribute being read; ATTR_NONE if its value is not kept. */
    InstrVec predecessors;
    Verbatim unknown;
} Draft;

/* A computation whose instructions are being read. */
typedef struct {
    Computation *c;
    Span root_span;
    InstrVec hidden; /* Instructions of enclosing computations whose names it has reused. */
} Scope;

typedef enum { NEXT_SCANNED, NEXT_CALLEE, NEXT_CALLEES } NextToken;

typedef struct {
    Cursor text;
    char *begin, *end; /* Two NULs are at the end. */
    void *scanner;
    NextToken next;
    bool lenient, splitting, has_text;

    VEC(Draft) drafts;
    VEC(Scope) scopes;
    VEC(Operand) operands;
    VEC(Attr) attrs;
    VEC(Computation *) callees;
    VEC(const Shape *) elements;
    InstrVec operand_instrs;

    Map instrs;              /* By name, the latest in the whole module. */
    Map computations;        /* By name. */
    Map spellings;           /* Of opcodes seen so far. */
    Map spread;              /* The computations that an async-start has given a thread. */
    Map starts;              /* For async_start_of. */
    Map picked;              /* The instructions that operands such as `t#0` stand for. */
    VEC(Str) zeroed;         /* The stems of names such as "a.0". */
    bool names_clash;        /* Some names may need to change to be unique. */
    const Shape *last_tuple; /* The latest that is not within another, */
    Str last_tuple_text;     /* and what followed its '('. */
    bool has_header;
    Span entry_span;
} Parser;

static inline Span parser_advance(Parser *p, const char *from, const char *to)
{
    p->text.at = to;
    return (Span){from - p->text.source->text, to - p->text.source->text};
}

/* The text of a word, or of a name without its %. */
static inline Str parser_name(const Parser *p, Span span)
{
    const char *text = p->text.source->text, *at = text + span.begin + (text[span.begin] == '%');
    return (Str){at, text + span.end - at};
}

static inline Arena *parser_scratch(Parser *p)
{
    return &p->text.scratch;
}

static inline Draft *parser_draft(Parser *p)
{
    return &VEC_LAST(&p->drafts);
}

static inline Attrs draft_attrs(const Parser *p, const Draft *d)
{
    return p->attrs.count ? (Attrs){p->attrs.at + d->first_attr, p->attrs.count - d->first_attr}
                          : (Attrs){0};
}

/* grammar/hlo.l. Landmarks are where one module may end and another begin. */
typedef enum { LANDMARK_END, LANDMARK_HEADER, LANDMARK_SEPARATOR } Landmark;
void scanner_open(Parser *p);
Landmark scanner_next_landmark(Parser *p, Span *span);

/* grammar/hlo.y */
bool grammar_run(Parser *p);

/* parse_module.c */
void parse_header(Parser *p, Span span, Str name);
bool parse_header_end(Parser *p);
bool parse_second_module(Parser *p, Span span);
bool parse_module_end(Parser *p);
bool parse_computation(Parser *p, bool is_entry, Span entry_span, Str name, Span span);
bool parse_body_end(Parser *p, const Shape *result, Span result_span);
void parse_computation_end(Parser *p);
bool parse_inline_computation(Parser *p, Span span);
bool parse_inline_computation_end(Parser *p);
bool parse_callee(Parser *p, Str name, Span span);
bool parse_tuple(Parser *p);
void parse_tuple_element(Parser *p, const Shape *shape);
const Shape *parse_tuple_end(Parser *p, int64_t first, Span span);
void parse_syntax_error(Parser *p, Span span, const char **expected, int count);

/* An error in the text's redundant shapes; only a warning if the reader is lenient. */
bool parse_mismatch(Parser *p, Span span, const char *what, const Shape *said, const Shape *actual);

/* parse_instr.c */
bool parse_opening(Parser *p, const Shape *shape, Span shape_span, Str opcode, Span span);
bool parse_operand(Parser *p, Str name, Span span);
bool parse_operand_element(Parser *p, Span whole);
bool parse_operand_shape(Parser *p, const Shape *shape, Span whole);
bool parse_nested_operand(Parser *p, Span span);
bool parse_instruction(Parser *p, bool is_root, Span root_span, Str name, Span span);

/* parse_attr.c */
Draft *parser_push_draft(Parser *p, int kind);
void parser_pop_draft(Parser *p);
bool parse_attribute(Parser *p, Str name, Span span);
bool parse_printed_attributes(Parser *p);
bool parse_attribute_end(Parser *p, uint32_t end);
void parser_add_attr(Parser *p, Attr attr);

/* The draft's attributes that `row`, or else `more`, takes. Reports one that `row` needs. */
Attrs parser_take_attrs(Parser *p, const AttrSlot *row, const AttrSlot *more, const char *owner);

/* parse_names.c */
Instr *parser_lookup_instr(const Parser *p, Str name);    /* NULL if it is not in scope. */
Instr *parser_find_instr(Parser *p, Str name, Span span); /* NULL after an error. */
void parser_expect_instr(Parser *p, Str name);            /* Only a hint, for speed. */
bool parser_define_instr(Parser *p, Instr *in, Str name);
void parser_leave_scope(Parser *p);
void parser_make_names_unique(Parser *p);

/* parse_async.c: the shorthand for asynchronous operations. */
bool async_wrap(Parser *p, Instr *start);
bool async_check_repeats(Parser *p, Instr *step);

/* Gives what a step wraps the step's thread and annotations, as XLA's reader does. */
void async_hand_down(Parser *p, const Instr *step);

/* parse_fixups.c: what XLA's reader fills in or replaces. */
void fixup_attrs(Parser *p);
void fixup_instr(Parser *p, Instr *in);

/* spellings.c */
typedef struct {
    const char *name;
    Opcode op;                    /* That takes it; OP_COUNT for any. */
    AttrId id;                    /* What it is now; ATTR_NONE if it is dropped. */
    AttrValue (*read)(Cursor *c); /* NULL if the value is written as today. */
} OldAttr;

const Spelling *spelling_of_opcode(Parser *p, Str name, Span span); /* NULL after an error. */
const OldAttr *spelling_of_old_attr(Opcode op, Str name);

/* stack_frames.c */
bool stack_frames_read(Cursor *c);
