/* perf_event_open(2) and its ring of samples. */
#include "tests/witness/witness.h"

#include <err.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RING_SIZE     ((1 + 256) * (size_t)PAGE_SIZE)
#define REGISTER_MASK (BITS(7, 0) | BITS(23, 16))

/* On a hybrid part, the usual types mean the performance cores. */
static void aim_at_this_core(struct perf_event_attr *attributes)
{
    uint64_t atom =
        this_pmu()->core->traits & CORE_ATOM ? read_number("/sys/bus/event_source/devices/cpu_atom/type") : 0;
    if (attributes->type == PERF_TYPE_HARDWARE)
        attributes->config |= atom << 32;
    else if (atom)
        attributes->type = atom;
}

struct event event_open(struct perf_event_attr attributes, const struct event *leader)
{
    aim_at_this_core(&attributes);
    attributes.size = sizeof(attributes);
    attributes.disabled = !leader;
    attributes.sample_regs_intr = attributes.sample_type & PERF_SAMPLE_REGS_INTR ? REGISTER_MASK : 0;
    struct event event = {.sample_type = attributes.sample_type};
    event.file = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, leader ? leader->file : -1, 0);
    if (event.file < 0)
        err(1, "perf_event_open of event %#llx", attributes.config);
    if (!attributes.sample_period)
        return event;
    event.ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event.file, 0);
    if (event.ring == MAP_FAILED)
        err(1, "mmap");
    return event;
}

void event_close(struct event *event)
{
    if (event->ring)
        munmap(event->ring, RING_SIZE);
    close(event->file);
}

void event_set_period(const struct event *event, uint64_t period)
{
    if (ioctl(event->file, PERF_EVENT_IOC_PERIOD, &period))
        err(1, "setting the period to %lu", period);
}

void event_run(const struct event *event, void (*work)(uint64_t), uint64_t argument)
{
    ioctl(event->file, PERF_EVENT_IOC_ENABLE, 0);
    work(argument);
    ioctl(event->file, PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t event_count(const struct event *event)
{
    uint64_t count;
    if (read(event->file, &count, sizeof(count)) != sizeof(count))
        err(1, "read");
    return count;
}

static void parse(const uint64_t *words, uint64_t type, struct sample *sample)
{
    if (type & PERF_SAMPLE_IP)
        sample->ip = *words++;
    if (type & PERF_SAMPLE_ADDR)
        sample->address = *words++;
    if (type & PERF_SAMPLE_READ) {
        memcpy(sample->group_counts, words + 1, sizeof(sample->group_counts));
        words += 1 + words[0];
    }
    if (type & PERF_SAMPLE_RAW) {
        sample->raw = (const uint8_t *)words + sizeof(uint32_t);
        words = (const uint64_t *)(sample->raw + (uint32_t)*words);
    }
    if (type & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->weight.full = *words++;
    if (type & PERF_SAMPLE_DATA_SRC)
        sample->data_source = *words++;
    if (type & PERF_SAMPLE_REGS_INTR)
        memcpy(sample->registers, words + 1, sizeof(sample->registers));
}

bool event_next_sample(struct event *event, struct sample *sample)
{
    struct perf_event_mmap_page *ring = event->ring;
    while (ring->data_tail < MIN(ring->data_head, ring->data_size)) {
        const struct perf_event_header *header = (void *)((char *)ring + ring->data_offset + ring->data_tail);
        ring->data_tail += header->size;
        if (header->type != PERF_RECORD_SAMPLE || ring->data_tail > ring->data_size)
            continue;
        *sample = (struct sample){.exact_ip = header->misc & PERF_RECORD_MISC_EXACT_IP};
        parse((const uint64_t *)(header + 1), event->sample_type, sample);
        return true;
    }
    return false;
}
