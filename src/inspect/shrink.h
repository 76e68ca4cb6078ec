/* The ways to make a module smaller. Each has sites, and is applied to a run of them at once. */
#pragma once

#include "inspect/surgery.h"

typedef struct {
    Instr *in;
    int64_t index; /* An operand, an element or an attribute. */
} Candidate;

typedef VEC(Candidate) CandidateVec;
typedef SLICE(Candidate) Candidates;

typedef struct {
    void (*find)(Surgery *s, Instr *in, CandidateVec *sites); /* Called for every instruction. */
    void (*apply)(Surgery *s, Candidates sites);
} Shrinker;

/* The most drastic first. */
typedef SLICE(Shrinker) Shrinkers;
Shrinkers shrinkers(void);

/* The shrinkers that change tuples, loop states and argument lists. */
void find_result_elements(Surgery *s, Instr *in, CandidateVec *sites);
void drop_result_elements(Surgery *s, Candidates sites);
void find_state_elements(Surgery *s, Instr *in, CandidateVec *sites);
void drop_state_elements(Surgery *s, Candidates sites);
void find_unused_arguments(Surgery *s, Instr *in, CandidateVec *sites);
void drop_arguments(Surgery *s, Candidates sites);
void find_calls(Surgery *s, Instr *in, CandidateVec *sites);
void pass_results_in(Surgery *s, Candidates sites);

static inline void add_site(Surgery *s, CandidateVec *sites, Instr *in, int64_t index)
{
    VEC_PUSH(&s->arena, sites, {in, index});
}

static inline bool is_in_entry(const Instr *in)
{
    return in->parent == in->parent->module->entry;
}

/* What stands in for removed instructions: parameters, constants, and tuples and splats. */
bool instr_is_filler(const Instr *in);
