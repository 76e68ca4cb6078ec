/* A folder of dumps, as --xla_dump_to writes it: which pass changed what. */
#pragma once

#include "inspect/diff.h"
#include "load/load.h"

typedef struct {
    const Blindness *blind;
    LoadOptions load;
    const char *module; /* Only modules whose names hold this. */
    const char *follow; /* An opcode, or part of an op_name: only passes that touch it. */
    bool details;       /* Every change, besides the summary. */
    bool colour;
} DumpOptions;

/* Lists the passes that changed each module, in order, and sets `*changed` if any did. Returns
 * false after adding an error; a file that cannot be read does not stop the rest. */
bool dump_folder_print(Buf *out, const char *folder, DumpOptions options, bool *changed,
                       Diags *diags);
