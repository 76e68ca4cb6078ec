/* The host, as one device sees it: infeed, outfeed, and sends and recvs with is_host_transfer. Each
 * array of a transfer is one file or literal, so a stream is a numbered series of them. */
#pragma once

#include "device/endpoint.h"
#include "run/cluster.h"

typedef struct {
    HostOptions options;
    const char *subfolder; /* As a Worker's. */
    Buf *printed;
    Diags *diags;
    Arena arena;
    Map streams, streams_by_stem; /* The first is by instruction. */
    Module *literals;             /* Holds the literals that are read. */
} Host;

/* Checks the texts' form, before anything runs. */
bool host_options_check(HostOptions options, Diags *diags);

HostTransfer host_transfer;

/* Frees its state, so that every stream starts again. */
void host_rewind(Host *host);
