/* Which devices take part in an instruction, by its groups or pairs and their mode. */
#pragma once

#include "device/exchange.h"
#include "infer/infer.h"

#define SEND_RECV_PAIRS "_xla_send_recv_source_target_pairs" /* A frontend attribute. */

/* Replicas times partitions; more than MAX_DEVICES if that is no usable number. */
int64_t module_device_count(const Module *m);

/* Whether it asks for the id of, or has a collective just across, replicas or else partitions. */
bool module_speaks_of(const Module *m, GroupMode across);

/* A role for each device, for a collective, a send or a recv. NULL after adding an error. */
const Role *roles_of(Arena *arena, const Instr *in, Diags *diags);
