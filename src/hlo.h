/* libhlo: read, build, verify, optimize, print and run HLO modules. docs/library.md has examples.
 *
 * Opcodes, shapes, attributes and literals are named by their HLO text, such as "add", "f32[2,3]",
 * "dimensions={1,0}" and "s32[2] {1, 2}".
 *
 * A function that can fail returns false or NULL and, unless `error` is NULL, sets *error to a
 * message. The caller releases that, and every other `char *` result, with free(). A `const char *`
 * result lives as long as its module or program.
 *
 * The library has no global state, and prints only where a module does, with jax.debug.print.
 * Separate modules may be used from separate threads; a module and what is made from it belong to
 * one thread at a time. */
#ifndef HLO_H
#define HLO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

typedef struct hlo_module hlo_module;
typedef struct hlo_computation hlo_computation;
typedef struct hlo_instruction hlo_instruction;
typedef struct hlo_builder hlo_builder;
typedef struct hlo_context hlo_context;
typedef struct hlo_program hlo_program;

const char *hlo_version(void);

/* Modules. A new one is empty, for builders to fill. hlo_module_load takes any form that the
 * tools read, and hlo_module_parse any that is text, such as StableHLO. The content tells which. */
hlo_module *hlo_module_new(const char *name);
hlo_module *hlo_module_parse(const char *text, char **error);
hlo_module *hlo_module_load(const char *path, char **error);
void hlo_module_free(hlo_module *module); /* Accepts NULL. */

char *hlo_module_print(hlo_module *module, char **error);
bool hlo_module_verify(hlo_module *module, char **error);

/* Passes. Both verify the module first. `passes` is a list such as "algsimp,cse,dce"; to optimize
 * is to run the default pipeline. `flags` is 0 or HLO_FAST_MATH. */
enum { HLO_FAST_MATH = 1 };
bool hlo_module_run_passes(hlo_module *module, const char *passes, unsigned flags, char **error);
bool hlo_module_optimize(hlo_module *module, unsigned flags, char **error);

/* Walking. Callees come before their callers, and operands before their users; a list ends with
 * NULL, as does an index that is out of range. Get these handles anew after running passes. */
const char *hlo_module_name(const hlo_module *module);
hlo_computation *hlo_module_entry(hlo_module *module);
hlo_computation *hlo_module_first_computation(hlo_module *module);

hlo_computation *hlo_computation_next(const hlo_computation *computation);
const char *hlo_computation_name(const hlo_computation *computation);
hlo_instruction *hlo_computation_root(const hlo_computation *computation);
hlo_instruction *hlo_computation_parameter(const hlo_computation *computation, size_t index);
hlo_instruction *hlo_computation_first_instruction(const hlo_computation *computation);

hlo_instruction *hlo_instruction_next(const hlo_instruction *instruction);
const char *hlo_instruction_name(const hlo_instruction *instruction);
const char *hlo_instruction_opcode(const hlo_instruction *instruction);
char *hlo_instruction_shape(const hlo_instruction *instruction); /* With its layout. */
hlo_instruction *hlo_instruction_operand(const hlo_instruction *instruction, size_t index);
hlo_computation *hlo_instruction_callee(const hlo_instruction *instruction, size_t index);

/* What follows `name=` in its text; NULL if it has no such attribute. A constant's literal is
 * "value", and a parameter's number "number". */
char *hlo_instruction_attribute(const hlo_instruction *instruction, const char *name);

/* Building. A builder adds one computation to a module. Its first error sticks: later calls return
 * NULL, accept NULL as an operand and do nothing, and finishing reports the error. So only the
 * finish needs a check. */
hlo_builder *hlo_builder_new(hlo_module *module, const char *name);

/* Each frees the builder, and after an error leaves the module without the computation. If `root`
 * is NULL it is the last instruction made, but never an after-all, send, send-done or outfeed. The
 * second also makes the computation the module's entry. */
hlo_computation *hlo_builder_finish(hlo_builder *builder, hlo_instruction *root, char **error);
hlo_computation *hlo_builder_finish_entry(hlo_builder *builder, hlo_instruction *root,
                                          char **error);

/* Any opcode but parameter and constant. `shape` may be NULL where the operands and attributes
 * determine it. `attributes` is NULL or as in HLO text, "dimensions={0}, to_apply=sum"; a name
 * there is the computation of that name that was begun last. */
hlo_instruction *hlo_build(hlo_builder *builder, const char *opcode, const char *shape,
                           hlo_instruction *const *operands, size_t operand_count,
                           const char *attributes);

/* Parameters are numbered in the order in which they are made. hlo_build_array copies the elements
 * of a constant from memory, laid out as for hlo_program_run. */
hlo_instruction *hlo_build_parameter(hlo_builder *builder, const char *shape);
hlo_instruction *hlo_build_constant(hlo_builder *builder, const char *literal);
hlo_instruction *hlo_build_array(hlo_builder *builder, const char *shape, const void *elements,
                                 size_t size);

hlo_instruction *hlo_build_unary(hlo_builder *builder, const char *opcode, hlo_instruction *x);
hlo_instruction *hlo_build_binary(hlo_builder *builder, const char *opcode, hlo_instruction *x,
                                  hlo_instruction *y);
hlo_instruction *hlo_build_get_tuple_element(hlo_builder *builder, hlo_instruction *tuple,
                                             size_t index);

/* A new token, and one that follows one or more others. */
hlo_instruction *hlo_build_token(hlo_builder *builder);
hlo_instruction *hlo_build_after_all(hlo_builder *builder, hlo_instruction *const *tokens,
                                     size_t count);

/* Transfers that wait for a token. A send or recv is made together with its done. Sending yields a
 * token to chain on, and receiving the tuple (data, token). */
hlo_instruction *hlo_build_send_with_token(hlo_builder *builder, hlo_instruction *data,
                                           hlo_instruction *token, int64_t channel);
hlo_instruction *hlo_build_recv_with_token(hlo_builder *builder, const char *shape,
                                           hlo_instruction *token, int64_t channel);
hlo_instruction *hlo_build_outfeed_with_token(hlo_builder *builder, hlo_instruction *data,
                                              hlo_instruction *token);
hlo_instruction *hlo_build_infeed_with_token(hlo_builder *builder, const char *shape,
                                             hlo_instruction *token);

/* The same on a new token. Receiving yields the data alone. */
hlo_instruction *hlo_build_send(hlo_builder *builder, hlo_instruction *data, int64_t channel);
hlo_instruction *hlo_build_recv(hlo_builder *builder, const char *shape, int64_t channel);
hlo_instruction *hlo_build_outfeed(hlo_builder *builder, hlo_instruction *data);
hlo_instruction *hlo_build_infeed(hlo_builder *builder, const char *shape);

/* Editing. A walk may go on from an instruction that was removed, and does not see what was added
 * behind it. Order and names are restored when the module is next used as a whole; edits that leave
 * it invalid are found when it is next verified. */

/* Those that have it as an operand, each once and in order. The caller frees the list, which ends
 * with NULL. */
hlo_instruction **hlo_instruction_users(const hlo_instruction *instruction);

/* A builder that adds to an existing computation, before an instruction whose metadata it copies.
 * Finishing it with a NULL `root` keeps the root. After an error, what it made stays, unused. */
hlo_builder *hlo_builder_before(hlo_instruction *instruction);

/* Moves the uses of an instruction to another of the same shape, and removes it with what only it
 * needed. A new replacement takes over its layout, sharding and control edges. If the replacement
 * was built on it, as copy(x) is on x, those uses stay, and so does the instruction. */
bool hlo_instruction_replace(hlo_instruction *instruction, hlo_instruction *replacement,
                             char **error);

/* It must have no users, and be neither a parameter nor the root. */
bool hlo_instruction_remove(hlo_instruction *instruction, char **error);

bool hlo_instruction_set_operand(hlo_instruction *instruction, size_t index,
                                 hlo_instruction *operand, char **error);

/* `value` is as hlo_instruction_attribute gives it, or NULL to take the attribute away. */
bool hlo_instruction_set_attribute(hlo_instruction *instruction, const char *name,
                                   const char *value, char **error);

/* Passes of one's own. `run` edits a valid module; or returns false, and may set *error to a
 * message from malloc. What it leaves is verified. */
typedef struct {
    const char *name; /* Letters, digits, - and _. */
    const char *summary;
    bool (*run)(hlo_module *module, void *data, char **error);
    void *data;
} hlo_pass;

/* Lets hlo_module_run_passes name the pass, which is copied. Its name must be new. */
bool hlo_module_register_pass(hlo_module *module, const hlo_pass *pass, char **error);

/* A library for `hlo-opt --load` defines this list, which ends with a NULL name. */
extern const hlo_pass hlo_passes[];

/* Running, on one device. A program is made from a module as it is then, which it verifies, and
 * which must outlive it. `backend` is "cpu" or "interpreter". */
hlo_program *hlo_program_new(hlo_module *module, const char *backend, char **error);
void hlo_program_free(hlo_program *program); /* Accepts NULL. */

/* Such a program has threads and working memory of its own. Those made in one context, which must
 * outlive them, share its. Separate threads may run them at once; one run at a time gets the
 * context's `threads`, counting its caller's, where 0 is every CPU that the process may use. */
hlo_context *hlo_context_new(size_t threads);
void hlo_context_free(hlo_context *context); /* Accepts NULL. */
hlo_program *hlo_program_new_in(hlo_context *context, hlo_module *module, const char *backend,
                                char **error);

/* The inputs are the arrays within the entry's parameters, and the outputs those within its result:
 * depth first, without tokens. A shape has no layout, and a size is in bytes. For an index that is
 * out of range they are NULL and 0. */
size_t hlo_program_input_count(const hlo_program *program);
size_t hlo_program_output_count(const hlo_program *program);
const char *hlo_program_input_shape(const hlo_program *program, size_t index);
const char *hlo_program_output_shape(const hlo_program *program, size_t index);
size_t hlo_program_input_size(const hlo_program *program, size_t index);
size_t hlo_program_output_size(const hlo_program *program, size_t index);

/* Its parameter's op_name, such as "params['w']", or else that parameter's own name; within a
 * tuple, followed by an index such as "{1,0}". NULL if it is out of range. */
const char *hlo_program_input_name(const hlo_program *program, size_t index);

/* Reads each input and fills each output, which the caller provides. Arrays are dense and row-major
 * whatever their layouts; a pred, or an element narrower than a byte, takes the low bits of one.
 * An input that the module donates to an output is updated in place if one buffer is given for
 * both. */
bool hlo_program_run(hlo_program *program, const void *const *inputs, void *const *outputs,
                     char **error);

/* Custom calls of one's own. A function sees the arrays within a call's operands and result: depth
 * first, without tokens, and laid out as for hlo_program_run. */
typedef struct {
    const char *type; /* "f32" */
    size_t rank;
    const int64_t *dimensions;
    size_t size; /* In bytes. */
} hlo_array_shape;

typedef struct {
    void *data; /* The target's. */
    const char *target;
    const char *config; /* The backend_config, followed by a NUL. */
    size_t config_size, operand_count, result_count;
    const hlo_array_shape *operands, *results;
} hlo_custom_call;

/* Checks the shapes and fills the results; or returns false, and may set *error to a message from
 * malloc. A result that `output_to_operand_aliasing` names starts with its operand's elements, and
 * may be at the same address. Several threads may call it at once. */
typedef bool hlo_custom_function(const hlo_custom_call *call, const void *const *operands,
                                 void *const *results, char **error);

typedef struct {
    const char *name;
    hlo_custom_function *function;
    void *data;
} hlo_custom_target;

/* Gives the target to the programs of a context, in place of any other of that name, which is
 * copied. Add targets before making the programs that call them, and while none is running. */
bool hlo_context_add_custom_target(hlo_context *context, const hlo_custom_target *target,
                                   char **error);

/* A library for `hlo-run --custom-calls` defines this list, which ends with a NULL name. */
extern const hlo_custom_target hlo_custom_targets[];

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif
#endif
