/*
 * A spin lock that cannot hang a run: a CPU that faults while it holds the lock may take it again, and one that stops
 * answering loses it.
 */
#pragma once

#include "lib/base.h"

struct lock {
    const void *owner;
    uint32_t turns; /* shows a waiter that the lock still changes hands */
};

void lock_take(struct lock *lock);
void lock_release(struct lock *lock);
