#include "labeler/passes/environment.h"

#include "base/system.h"
#include "labeler/passes/host.h"

#include <string.h>
#include <time.h>

enum { USUAL_LIMIT_S = 60 };

/* What an environment shares with all its forks. */
typedef struct {
    km_pass_host host;
    GArray *free_slots; /* uint32_t */
    uint32_t slot_count;
} family;

/* A module in the host. Forks share one until they step. */
typedef struct {
    unsigned users;
    uint32_t slot;
    uint64_t life; /* the host's when the slot was filled; 0 if it holds something else */
    GString *sequence;
    km_module_size size;
} state;

struct km_pass_env {
    family *all;
    state *now; /* NULL: the unoptimised IR, in slot 0 */
};

static void clear_family(void *data) {
    family *all = data;
    km_pass_host_clear(&all->host);
    g_array_unref(all->free_slots);
}

km_pass_env *km_pass_env_open(GBytes *bitcode, const char *program, GError **error) {
    g_autoptr(km_pass_env) env = g_new0(km_pass_env, 1);
    env->all = g_rc_box_new(family);
    *env->all = (family){{.program = program ? g_strdup(program) : km_resource_path("kernelmill"),
                          .opening = KM_PASS_OPEN,
                          .given = g_bytes_ref(bitcode),
                          .limit_s = USUAL_LIMIT_S},
                         g_array_new(false, false, sizeof(uint32_t)),
                         1};
    return km_pass_host_wake(&env->all->host, error) ? g_steal_pointer(&env) : NULL;
}

km_pass_env *km_pass_env_fork(km_pass_env *env) {
    g_rc_box_acquire(env->all);
    if (env->now)
        env->now->users++;
    return g_memdup2(env, sizeof *env);
}

static state *new_state(family *all, const char *sequence) {
    state *made = g_new(state, 1);
    *made = (state){.users = 1, .sequence = g_string_new(sequence)};
    GArray *slots = all->free_slots;
    made->slot = slots->len ? g_array_index(slots, uint32_t, slots->len - 1) : all->slot_count++;
    g_array_set_size(slots, slots->len ? slots->len - 1 : 0);
    return made;
}

static void leave_state(family *all, state *left) {
    if (!left || --left->users)
        return;
    g_array_append_val(all->free_slots, left->slot);
    g_string_free(left->sequence, true);
    g_free(left);
}

void km_pass_env_reset(km_pass_env *env) {
    leave_state(env->all, g_steal_pointer(&env->now));
}

void km_pass_env_free(km_pass_env *env) {
    if (!env)
        return;
    km_pass_env_reset(env);
    g_rc_box_release_full(env->all, clear_family);
    g_free(env);
}

const char *km_pass_env_sequence(const km_pass_env *env) {
    return env->now ? env->now->sequence->str : "";
}

uint64_t km_pass_env_instructions(const km_pass_env *env) {
    return (env->now ? env->now->size : env->all->host.size).instructions;
}

uint64_t km_pass_env_shape(const km_pass_env *env) {
    return (env->now ? env->now->size : env->all->host.size).shape;
}

void km_pass_env_limit(km_pass_env *env, double seconds) {
    env->all->host.limit_s = seconds;
}

double km_pass_env_processor_s(const km_pass_env *env) {
    clockid_t clock;
    struct timespec used = {0};
    if (env->all->host.pid && clock_getcpuclockid(env->all->host.pid, &clock) == 0)
        clock_gettime(clock, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static uint32_t slot_of(const km_pass_env *env) {
    return env->now ? env->now->slot : 0;
}

static bool run_steps(km_pass_host *host, km_pass_request request, state *into, const char *steps,
                      GError **error) {
    request.verb = KM_PASS_STEP;
    request.into = into->slot;
    g_autoptr(GBytes) done =
        km_pass_host_ask(host, request, (km_bytes){steps, strlen(steps)}, &into->size, error);
    into->life = done ? host->life : 0;
    return done != NULL;
}

/* Makes sure that the host is running and holds this environment's module. */
static bool restore(km_pass_env *env, GError **error) {
    km_pass_host *host = &env->all->host;
    /* These steps have each kept to the limit before, which is not for all of them together. */
    km_pass_request request = {.limit_ms = KM_PASS_LONG_MS};
    return km_pass_host_wake(host, error) &&
           (!env->now || env->now->life == host->life ||
            run_steps(host, request, env->now, env->now->sequence->str, error));
}

bool km_pass_env_step(km_pass_env *env, const char *steps, GError **error) {
    g_auto(GStrv) each = km_passes_split(steps, error);
    if (!each || !*each)
        return each != NULL;
    if (!restore(env, error))
        return false;
    g_autofree char *text = g_strjoinv(" ", each);
    bool in_place = env->now && env->now->users == 1;
    state *next = in_place ? env->now : new_state(env->all, km_pass_env_sequence(env));
    if (!run_steps(&env->all->host, (km_pass_request){.from = slot_of(env)}, next, text, error)) {
        leave_state(env->all, in_place ? NULL : next);
        return false;
    }
    g_string_append(g_string_append(next->sequence, next->sequence->len ? " " : ""), text);
    if (!in_place)
        leave_state(env->all, env->now);
    env->now = next;
    return true;
}

static GBytes *ask(km_pass_env *env, km_pass_verb verb, const char *text, GError **error) {
    if (!restore(env, error))
        return NULL;
    km_pass_request request = {.verb = verb, .from = slot_of(env), .limit_ms = KM_PASS_LONG_MS};
    return km_pass_host_ask(&env->all->host, request, (km_bytes){text, strlen(text)}, NULL, error);
}

const km_representation *km_pass_env_observe(km_pass_env *env, const char *name, km_id build,
                                             km_batch *into, GError **error) {
    g_autoptr(GBytes) packed = ask(env, KM_PASS_OBSERVE, name, error);
    if (!packed)
        return NULL;
    g_autoptr(km_batch) rows = km_batch_unpack(packed);
    km_representation row = *(const km_representation *)km_batch_row(rows, &km_representations, 0);
    row.build = build;
    return km_batch_add(into, &km_representations, &row);
}

GBytes *km_pass_env_bitcode(km_pass_env *env, GError **error) {
    return ask(env, KM_PASS_BITCODE, "", error);
}
