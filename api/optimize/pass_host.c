#include "api/optimize/pass_host.h"

#include "analysis/load.h"
#include "api/optimize/pass_timer.h"
#include "api/represent.h"
#include "base/channel.h"
#include "base/pool.h"
#include "labeler/passes/protocol.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

static const uint64_t memory_bytes = 8ULL << 30;

typedef struct {
    const km_passes_table *llvm;
    GPtrArray *slots; /* km_module, or NULL */
    km_pass_timer *timer;
} host;

static km_module *place(host *self, uint32_t slot, km_module *module) {
    if (slot >= self->slots->len)
        g_ptr_array_set_size(self->slots, (int)slot + 1);
    if (self->slots->pdata[slot])
        self->llvm->release(self->slots->pdata[slot]);
    return self->slots->pdata[slot] = module;
}

static GBytes *observe(km_module *module, const char *name, GError **error) {
    g_autoptr(km_batch) rows = km_batch_new();
    km_code code = {.source = "", .kind = KM_KIND_PROGRAM, .module = module};
    return km_represent_here(&code, name, (km_id){{1}}, rows, error) ? km_batch_pack(rows) : NULL;
}

/* What follows the reply; NULL also if nothing does. */
static GBytes *obey(host *self, km_pass_request request, km_bytes rest, km_module_size *size,
                    GError **error) {
    if (request.verb == KM_PASS_OPEN_TIMER) {
        self->timer = km_pass_timer_new(rest, error);
        return NULL;
    }
    if (request.verb == KM_PASS_RUN) {
        double seconds;
        return km_pass_timer_run(self->timer, rest, &seconds, error)
                   ? g_bytes_new(&seconds, sizeof seconds)
                   : NULL;
    }
    if (request.verb == KM_PASS_OPEN) {
        km_limit_memory(memory_bytes);
        self->llvm = km_analysis_load("km_passes", error);
        if (self->llvm && place(self, 0, self->llvm->open(rest, error)))
            *size = self->llvm->measure(self->slots->pdata[0]);
        return NULL;
    }
    km_module *module = self->slots->pdata[request.from];
    g_autofree char *text = g_strndup(rest.data, rest.size);
    if (request.verb == KM_PASS_OBSERVE)
        return observe(module, text, error);
    if (request.verb == KM_PASS_BITCODE)
        return self->llvm->bitcode(module, error);
    if (request.into != request.from)
        module = place(self, request.into, self->llvm->copy(module));
    if (self->llvm->run(module, text, error))
        *size = self->llvm->measure(module);
    return NULL;
}

static bool answer(host *self, int channel, GBytes *message) {
    size_t size;
    const char *data = g_bytes_get_data(message, &size);
    km_pass_request request;
    if (size < sizeof request)
        return false;
    memcpy(&request, data, sizeof request);
    /* Processor time, so that a busy machine makes no step look hung. */
    struct timeval limit = {request.limit_ms / 1000, (suseconds_t)(request.limit_ms % 1000) * 1000};
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = limit}, NULL);
    g_autoptr(GError) failure = NULL;
    km_pass_reply reply = {0};
    km_bytes given = {data + sizeof request, size - sizeof request};
    g_autoptr(GBytes) rest = obey(self, request, given, &reply.size, &failure);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    reply.failed = failure != NULL;
    g_autoptr(GString) whole = g_string_new_len((const char *)&reply, sizeof reply);
    if (failure)
        g_string_append(whole, failure->message);
    else if (rest)
        g_string_append_len(whole, g_bytes_get_data(rest, NULL), (gssize)g_bytes_get_size(rest));
    return km_channel_send(channel, whole->str, whole->len);
}

/* The caller may be anyone's program, with its own terminal and its own ways with signals. */
static void stand_apart(void) {
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    (void)signal(SIGPROF, SIG_DFL);
    (void)signal(SIGCHLD, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

bool km_pass_host_serve(GError **error) {
    stand_apart();
    /* No child may hold the channel open, or this process's death would go unseen. */
    int channel = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (channel < 0 || !freopen("/dev/null", "r", stdin))
        return km_fail_errno(error, "there is no channel");
    g_autoptr(GPtrArray) slots = g_ptr_array_new();
    host self = {.slots = slots};
    for (bool open = true; open;) {
        g_autoptr(GBytes) message = km_channel_receive(channel, INFINITY, SIZE_MAX, NULL);
        open = message && answer(&self, channel, message);
    }
    km_pass_timer_free(self.timer);
    return true;
}
