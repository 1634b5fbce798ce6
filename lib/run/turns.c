#include "lib/run/turns.h"

/* Claims a free core from `*next` on. Cores before that are all in use. */
static uint32_t claim_peer(struct seat *seats, uint32_t count, uint32_t *next)
{
    for (; *next < count; ++*next) {
        struct seat *core = &seats[seats[*next].core];
        if (seats[*next].usable && !core->claimed) {
            core->claimed = true;
            return *next;
        }
    }
    return NO_PEER;
}

bool turns_next(struct seat *seats, uint32_t count, bool one_thread, bool with_peer)
{
    for (uint32_t i = 0; i < count; i++)
        seats[i].running = seats[i].claimed = false;
    bool any = false;
    uint32_t next_peer = 0;
    for (struct seat *seat = seats; seat < seats + count; seat++) {
        if (!seat->waiting || !seat->usable || (seats[seat->core].claimed && (one_thread || with_peer)))
            continue;
        seats[seat->core].claimed = true;
        seat->peer = with_peer ? claim_peer(seats, count, &next_peer) : NO_PEER;
        if (with_peer && seat->peer == NO_PEER && any)
            break;
        seat->waiting = false;
        seat->running = any = true;
    }
    return any;
}
