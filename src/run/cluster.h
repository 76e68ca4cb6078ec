/* Running on one device or several, which talk to each other and to the host: see docs/devices.md.
 * A device is a thread, or with MPI a process. */
#pragma once

#include "passes/partition/partition.h"
#include "run/run.h"

typedef enum { TRANSPORT_THREADS, TRANSPORT_MPI } TransportKind;

typedef SLICE(const char *) Texts;
typedef SLICE(const Module *) Modules;

/* Where the host's data comes from and goes to. Each text is a .npy file or a literal. */
typedef struct {
    Texts infeed;
    Texts receives;         /* CHANNEL=TEXT, for each recv with is_host_transfer. */
    const char *input_dir;  /* Serves where there are no texts; may be NULL. */
    const char *output_dir; /* If it is NULL, what the host gets is printed. */
    bool discard;           /* Neither print nor write what the host gets. */
} HostOptions;

typedef struct {
    RunOptions run;  /* Its threads are shared out among the devices of a process. */
    int64_t devices; /* 0 is as many as the modules ask for. */
    int64_t timeout; /* Seconds that a device may wait for one message; 0 is the default. */
    HostOptions host;
    bool whole_arrays; /* A module that we have partitioned takes and gives those: see whole.h. */
} ClusterOptions;

/* One device, as its task sees it. */
typedef struct {
    const Program *program;
    int number, count;
    /* What follows the name of a folder of inputs or outputs: "/device2", or "" where the devices
     * share one set of inputs and have one result. */
    const char *subfolder;
    /* With one module for each device, one list of inputs is dealt out in turn: this device's start
     * at `first_input`. Otherwise the two are 0 and the program's count. */
    int64_t first_input, input_total;
    bool has_result;       /* If not, it only helps device 0, and its outputs are to be ignored. */
    const Boundary *whole; /* NULL unless its arrays are shards of whole ones. */
    Diags *diags;
    Buf *printed; /* For standard output. */
} Worker;

/* Gets a device's inputs, calls worker_run, and writes or prints its outputs. Tasks run at once, on
 * different threads. One that fails has added an error to the worker's, unless worker_run failed.
 */
typedef bool Task(Worker *w, void *context);

/* As program_run, and it succeeds only if it does on all devices. Every device calls it equally
 * often; each run takes the host's data from the start. */
bool worker_run(Worker *w, Tensor *const *inputs, Tensor **outputs);

/* Every device gives some bytes, which device 0 can then read until its next run or gathering. */
bool worker_gather(Worker *w, Str own);
Str worker_gathered(const Worker *w, int device);

typedef struct Cluster Cluster;

/* Returns NULL after adding an error. Close it after reporting, since that may end the other MPI
 * processes. */
Cluster *cluster_open(TransportKind kind, Diags *diags);
void cluster_close(Cluster *cluster); /* Accepts NULL. */

/* For a process that has an error before cluster_run, in place of that call: tells the others, and
 * empties `diags` if one of those reports instead. Returns false. */
bool cluster_give_up(Cluster *cluster, Diags *diags);

/* Runs one normal, verified module on every device, or several on one each. On success, appends
 * what the devices printed, in their order; each line of several results starts "device 0: ". With
 * MPI only the first process gets that, and only one process gets the errors. */
bool cluster_run(Cluster *cluster, Modules modules, ClusterOptions options, Task *task,
                 void *context, Buf *printed, Diags *diags);
