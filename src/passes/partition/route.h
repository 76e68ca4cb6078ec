/* The cheapest way from one tiling of an array to another. */
#pragma once

#include "ir/shape.h"
#include "passes/partition/grid.h"

typedef enum {
    MOVE_SLICE,          /* Each device keeps a part of what it has. */
    MOVE_REDUCE_SCATTER, /* These two take unreduced axes. */
    MOVE_ALL_REDUCE,
    MOVE_ALL_TO_ALL, /* Minor axes of one dimension go to another. */
    MOVE_PERMUTE,    /* The same tiles, on other devices. */
    MOVE_ALL_GATHER, /* Minor axes of any dimensions go. */
    MOVE_EMBED,      /* Minor axes of one dimension become unreduced: zeros go around each tile. */
    MOVE_SPREAD,     /* Axes become unreduced: all but one device along them take zeros. */
} MoveKind;

typedef struct {
    MoveKind kind;
    Tiling axes; /* Those that it works along, with the dimensions that they had. */
    int dim;     /* What they do afterwards. */
    Tiling after;
} Move;

typedef struct {
    VEC(Move) moves;
    double cost; /* Bytes on one device: of each collective, its larger end. */
} Route;

typedef struct {
    Grid *grid;
    Map known;
} Routes;

/* The tilings have the same manual axes. */
const Route *route_between(Routes *routes, const Shape *array, Tiling from, Tiling to);

/* The bytes of one device's shard. */
double shard_bytes(const Grid *g, const Shape *array, Tiling t);
