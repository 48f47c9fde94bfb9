/* One case and the choices that it still has to be measured under. */
#ifndef KM_LABELER_LABEL_TRIAL_H
#define KM_LABELER_LABEL_TRIAL_H

#include "formats/cost.h"
#include "formats/writer.h"
#include "labeler/worker.h"

/* The reason of a row that others may have disturbed. */
#define KM_BUSY_REASON "measured on a busy machine"

/* What came of building a whole program. */
typedef struct {
    km_outcome outcome;
    char *reason;
    GBytes *binary;
    km_id code; /* its hash */
    double compile_s;
} km_executable;

typedef struct km_entrant {
    size_t device; /* among the selected ones */
    km_shape work_group;
    km_team team; /* on the host; on OpenCL devices all zeros */
    km_choice choice;
    km_measurement row;           /* its outcome is KM_UNKNOWN until there is one */
    GArray *samples;              /* of km_sample */
    GArray *times, *kernel_times; /* each visit's median */
    km_cost cost;
    double guess_s; /* a launch's duration, to size the visits */
    /* A whole program's variants race in one trial, as a kernel's work-group sizes do. */
    const km_build *build;
    const km_executable *executable;
    const struct km_entrant *twin; /* has the same machine code, and is run for both */
} km_entrant;

typedef struct {
    const km_kernel *kernel;
    const km_build *build;
    const km_case *input;
    km_launch *launch;
    /* What OpenCL devices run in place of an OpenMP loop, if anything. */
    const km_build *translation;
    km_launch *translated;
    size_t count;
    km_entrant *entrants;
    bool has_rivals; /* other choices are measured in another run, and cannot be waited for */
    unsigned visits; /* as in km_label_options */
    GStringChunk *text;
} km_trial;

/* Takes the launch. The rows must outlive the trial. */
km_trial *km_trial_new(const km_kernel *kernel, const km_build *build, const km_case *input,
                       km_launch *launch);
void km_trial_free(km_trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_trial, km_trial_free)

/* `variant` is a build, or none. */
km_choice km_choice_of(const km_local_device *device, km_shape work_group, km_id variant);
km_choice km_team_choice(const km_local_device *device, km_team team);
km_choice km_program_choice(const km_local_device *device, const km_build *build, int threads);
km_entrant *km_trial_enter(km_trial *trial, size_t device, km_shape work_group,
                           const km_choice *choice);

const km_build *km_trial_build(const km_trial *trial, const km_local_device *device);

/* Prepares and fills the worker for an entrant on its device. */
km_outcome km_trial_load(const km_trial *trial, const km_entrant *entrant,
                         const km_local_device *device, km_worker *worker, const km_batch *blobs,
                         double timeout_s, km_prepared *prepared);

/* Forgets all samples and outcomes. */
void km_trial_reset(km_trial *trial);

void km_trial_fail(km_trial *trial, km_entrant *entrant, km_outcome outcome, const char *reason);
void km_entrant_add_visit(km_entrant *entrant, const km_sample *samples, size_t count);

/* Equal for the entrants of a whole program whose runs would be the same. */
km_id km_entrant_run(const km_entrant *entrant);

/* Gives each entrant that has a twin the twin's outcome and samples. */
void km_trial_share(km_trial *trial);

/* A device's quickest entrant so far, or NULL. */
km_entrant *km_trial_leader(const km_trial *trial, size_t device);

/* Whether no entrant with its device and its number of threads is quicker. */
bool km_trial_leads_its_kind(const km_trial *trial, const km_entrant *entrant);

/* Whether a device's leader neither has lost to another device's nor has beaten them all. */
bool km_trial_contested(const km_trial *trial, const km_entrant *leader);

/* Adds a row for each entrant that has a result. Interference may have stretched the times by up to
 * `stretch`. */
void km_trial_store(const km_trial *trial, double stretch, km_writer *writer);

#endif
