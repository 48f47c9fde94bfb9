/* Prints the seconds of each of some random steps through the installed library, a line each.
 * Usage: pass-steps FILE OPTIONS GRAIN EPISODES STEPS [OBSERVATION] */
#include "api/kernelmill.h"
#include "base/draw.h"
#include "base/system.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc < 6)
        return 2;
    char *error = NULL;
    kernelmill_program program = {.path = argv[1], .options = argv[2]};
    const char *const *actions = kernelmill_actions(argv[3], &error);
    kernelmill_env *env = actions ? kernelmill_env_open(&program, &error) : NULL;
    kernelmill_outcome outcome;
    /* The first outcome runs Oz, and the first slice asks Clang for its pipeline. */
    if (!env || kernelmill_env_step(env, actions[0], &outcome, &error) != 0) {
        (void)fprintf(stderr, "%s\n", error);
        return 1;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(strrchr(argv[1], '/')));
    guint count = g_strv_length((char **)actions);
    for (long episode = strtol(argv[4], NULL, 10); episode > 0; episode--) {
        kernelmill_env_reset(env);
        for (long step = strtol(argv[5], NULL, 10); step > 0; step--) {
            const char *action = actions[km_draw_below(random, count)];
            double values[128], start = km_now();
            int status = kernelmill_env_step(env, action, &outcome, NULL);
            if (argv[6])
                kernelmill_env_observe(env, argv[6], values, G_N_ELEMENTS(values), NULL);
            printf("%.9f %d %s\n", km_now() - start, status, action);
        }
    }
    kernelmill_env_close(env);
    return 0;
}
