#include "labeler/worker/regions.h"

#include "base/channel.h"
#include "formats/launch/contents.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Any 32-bit index into 16-byte elements, signed or not, lands within a guard. */
#define GUARD_BYTES (UINT64_C(1) << 36)
#define HUGE_PAGE (UINT64_C(1) << 21)

typedef struct {
    uint8_t *mapping, *start;
    size_t mapped, size, extent;
    const km_contents *contents;
    km_memory_mode mode;
    char name[48];
} region;

static GArray *regions;

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Opens all pages up to the touched one, so that a region stays three mappings however it is used.
 */
static bool extend(region *observed, size_t offset) {
    static atomic_flag busy = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&busy))
        continue;
    size_t from = observed->extent, to = round_up(offset + 1, page_size());
    bool done = to <= from || !mprotect(observed->start + from, to - from, PROT_READ | PROT_WRITE);
    if (done && to > from) {
        km_contents_fill(observed->contents->allocation, from, to - from, observed->start + from);
        observed->extent = to;
    }
    atomic_flag_clear(&busy);
    return done;
}

/* The fault comes from a kernel, which holds none of libc's locks. */
static void catch_fault(int number, siginfo_t *fault, void *context G_GNUC_UNUSED) {
    const uint8_t *address = fault->si_addr;
    for (guint i = 0; i < regions->len; i++) {
        region *hit = &g_array_index(regions, region, i);
        if (address < hit->mapping || address >= hit->mapping + hit->mapped)
            continue;
        ptrdiff_t offset = address - hit->start;
        if (hit->mode == KM_MEMORY_OBSERVED && (size_t)offset < hit->size &&
            extend(hit, (size_t)offset))
            return;
        char reply[256];
        int length =
            snprintf(reply, sizeof reply,
                     "{\"outcome\":%d,\"reason\":\"touches byte %td of %s, which has %zu\"}",
                     KM_OUT_OF_BOUNDS, offset, hit->name, hit->size);
        static atomic_flag reported = ATOMIC_FLAG_INIT;
        if (atomic_flag_test_and_set(&reported))
            pause();
        km_channel_send(KM_CHILD_CHANNEL, reply, (size_t)length);
        _exit(1);
    }
    (void)signal(number, SIG_DFL);
}

void km_regions_arm(void) {
    if (!regions)
        return;
    for (guint i = 0; i < regions->len; i++) {
        region *observed = &g_array_index(regions, region, i);
        if (observed->mode == KM_MEMORY_OBSERVED) {
            mprotect(observed->start, observed->extent, PROT_NONE);
            observed->extent = 0;
        }
    }
    struct sigaction action = {.sa_sigaction = catch_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
}

/* Some processors have little address space; the guards shrink to fit. */
static bool reserve(region *made, size_t room, size_t *guard) {
    for (; *guard >= HUGE_PAGE; *guard /= 2) {
        made->mapped = room + 2 * *guard;
        made->mapping =
            mmap(NULL, made->mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (made->mapping != MAP_FAILED)
            return true;
    }
    return false;
}

void *km_region_add(const km_contents *contents, size_t size, km_memory_mode mode, const char *name,
                    GError **error) {
    if (!regions)
        regions = g_array_new(false, false, sizeof(region));
    region made = {.size = size, .contents = contents, .mode = mode};
    g_strlcpy(made.name, name, sizeof made.name);
    g_strcanon(made.name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');

    /* Timed memory lies in huge pages, whose place in the caches is the same in every run; each
     * allocation is shifted so that they do not all meet in the same cache sets. */
    bool plain = mode == KM_MEMORY_PLAIN, huge = plain && size >= HUGE_PAGE / 32;
    size_t shift = huge ? (regions->len * (size_t)17 * page_size()) % HUGE_PAGE : 0;
    size_t room = round_up(shift + MAX(size, 1), huge ? HUGE_PAGE : page_size());
    size_t guard = plain ? HUGE_PAGE : GUARD_BYTES;
    if (reserve(&made, room, &guard)) {
        uint8_t *first = made.mapping + guard;
        first -= huge ? (uintptr_t)first % HUGE_PAGE : 0;
        made.start = first + (mode == KM_MEMORY_GUARD_END ? room - size : shift);
        made.extent = mode == KM_MEMORY_OBSERVED ? 0 : size;
        g_array_append_val(regions, made);
        if (mode == KM_MEMORY_OBSERVED)
            return made.start;
        if (mprotect(first, room, PROT_READ | PROT_WRITE) == 0) {
            madvise(first, room, MADV_HUGEPAGE);
            km_contents_write(contents, size, made.start);
            return made.start;
        }
    }
    (void)km_fail_as(error, KM_TOO_LARGE, "no memory for the %zu bytes of %s", size, made.name);
    return NULL;
}

size_t km_region_extent(size_t index) {
    return g_array_index(regions, region, index).extent;
}

void km_regions_release(void) {
    for (guint i = 0; regions && i < regions->len; i++)
        munmap(g_array_index(regions, region, i).mapping, g_array_index(regions, region, i).mapped);
    g_clear_pointer(&regions, g_array_unref);
}
