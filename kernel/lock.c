#include "kernel/lock.h"

#include "kernel/machine.h"

#define PATIENCE_US 30000000

void lock_take(struct lock *lock)
{
    uint64_t deadline = 0;
    uint32_t turns = 0;
    const void *owner = NULL;
    while (!__atomic_compare_exchange_n(&lock->owner, &owner, this_cpu(), false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        if (!deadline || turns != lock->turns) {
            deadline = time_us() + PATIENCE_US;
            turns = lock->turns;
        }
        if (owner != this_cpu() && time_us() < deadline)
            owner = NULL;
        __builtin_ia32_pause();
    }
    lock->turns++;
}

void lock_release(struct lock *lock)
{
    __atomic_store_n(&lock->owner, NULL, __ATOMIC_RELEASE);
}
