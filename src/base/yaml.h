/* A YAML document as a tree whose nodes know their place. The functions that check a node return
 * false, after adding an error at that place; `what` names the node in it. */
#pragma once

#include "base/diag.h"

typedef enum { YAML_NULL, YAML_SCALAR, YAML_LIST, YAML_MAP } YamlKind;

typedef struct Yaml Yaml;
struct Yaml {
    YamlKind kind;
    Place place;
    const char *text;  /* Of a scalar; otherwise "". */
    VEC(Yaml *) items; /* A list's items, or a map's values. */
    VEC(Yaml *) keys;  /* A map's keys: distinct scalars, one per item. */
};

/* Returns the source's one document, which is YAML_NULL if there is none, or NULL after adding an
 * error. The source must outlive the tree. An alias shares its anchor's node, and `<<` merges
 * maps. A tag other than YAML's own is an error. */
const Yaml *yaml_parse(Arena *arena, const Source *source, Diags *diags);

/* The value of a key. NULL if it is absent, or if `map` is not a map. */
const Yaml *yaml_get(const Yaml *map, const char *key);

bool yaml_expect(const Yaml *node, YamlKind kind, const char *what, Diags *diags);

/* Checks that the node is a map with no keys but those in `known`, which spaces separate. */
bool yaml_check_keys(const Yaml *node, const char *known, const char *what, Diags *diags);

/* Each reads one key of a map. If the key is absent it succeeds, and `value` keeps its default. */
bool yaml_get_text(const Yaml *map, const char *key, const char **value, Diags *diags);
bool yaml_get_int(const Yaml *map, const char *key, int64_t least, int64_t *value, Diags *diags);
bool yaml_get_real(const Yaml *map, const char *key, double least, double *value, Diags *diags);

/* The same for a list of scalars, for which a single scalar may stand. */
typedef SLICE(Yaml *) YamlList;
bool yaml_get_scalars(Arena *arena, const Yaml *map, const char *key, YamlList *value,
                      Diags *diags);
