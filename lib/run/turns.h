/* Decides which CPUs run a suite at the same time. */
#pragma once

#include "lib/base.h"

#define NO_PEER UINT32_MAX

/* One for each CPU */
struct seat {
    uint32_t core; /* the index of the first CPU on the same core */
    bool usable;   /* it started and still answers */
    bool waiting;  /* it has the suite still to run */

    bool running;  /* in this turn */
    uint32_t peer; /* an idle CPU that is its alone in this turn, or NO_PEER */
    bool claimed;  /* in the seat that `core` names: the core is in use in this turn */
};

/*
 * Moves the CPUs of the next turn from waiting to running, and returns false if none was left. With `one_thread` no two
 * share a core. With `with_peer` none does either, and each gets a second core to itself if the machine has one.
 */
bool turns_next(struct seat *seats, uint32_t count, bool one_thread, bool with_peer);
