#include "formats/schema.h"

#define OUTCOME_NAME(value, name) name,
const char *const km_outcome_names[] = {KM_OUTCOMES(OUTCOME_NAME) NULL};
const char *const km_kernel_kind_names[] = {"opencl", "openmp", "program", NULL};
const char *const km_case_source_names[] = {"planned", "captured", "imported", NULL};
const char *const km_device_type_names[] = {"cpu", "gpu", "accelerator", NULL};

/* These describe the members of ROW, which each table defines before its columns. */
#define COLUMN(type, member, unit, meaning)                                                        \
    {#member, KM_COLUMN_##type, offsetof(ROW, member), unit, NULL, meaning}
#define ID(member, meaning) COLUMN(ID, member, NULL, meaning)
#define TEXT(member, meaning) COLUMN(TEXT, member, NULL, meaning)
#define ENUM(member, names, meaning)                                                               \
    {#member, KM_COLUMN_ENUM, offsetof(ROW, member), NULL, names, meaning}
#define CASE(meaning) {"case", KM_COLUMN_ID, offsetof(ROW, case_id), NULL, NULL, meaning}
#define OUTCOME ENUM(outcome, km_outcome_names, "how the attempt ended"), TEXT(reason, "why")
#define TABLE(name, keys, ...)                                                                     \
    static const km_column name##_columns[] = {__VA_ARGS__};                                       \
    const km_table km_##name = {#name, sizeof(ROW), keys, G_N_ELEMENTS(name##_columns),            \
                                name##_columns}

/* clang-format off */
#define ROW km_kernel
TABLE(kernels, 1,
    ID(id, "the kernel"),
    ENUM(kind, km_kernel_kind_names, "its language"),
    TEXT(entry, "the function to call"),
    TEXT(source, "self-contained code"),
    OUTCOME,
    COLUMN(BYTES, files, NULL, "a whole program's files: names and texts, each ended by a NUL"));
#undef ROW

#define ROW km_origin
TABLE(origins, 1,
    ID(id, "the origin"),
    ID(kernel, "what was found"),
    ID(parent, "the kernel it was derived from"),
    TEXT(suite, "the collection it belongs to"),
    TEXT(program, "its program within the suite"),
    TEXT(name, "its name there"),
    TEXT(path, "its file, relative to the tree"),
    COLUMN(INT, line, NULL, "its line there"),
    TEXT(licence, "the licence found beside it"),
    TEXT(macros, "JSON: each macro supplied from outside, and whether it was found or guessed"));
#undef ROW

#define ROW km_trait
TABLE(traits, 2,
    ID(kernel, "a kernel"),
    ID(trait, "a mark that it shares with its near-duplicates"),
    TEXT(kind, "what the mark is made from"));
#undef ROW

#define ROW km_build
TABLE(builds, 1,
    ID(id, "the build"),
    ID(kernel, "its kernel"),
    TEXT(recipe, "the edits that make a variant; empty for the kernel itself"),
    TEXT(options, "compiler options"),
    TEXT(open_macros, "the -D macros among them that the planner may give other values"),
    COLUMN(BYTES, ir, NULL, "LLVM IR, where it was imported"),
    TEXT(source, "a variant's own code"),
    COLUMN(BYTES, binary, NULL, "a shared object made from C, for the target in the recipe"));
#undef ROW

#define ROW km_representation
TABLE(representations, 3,
    ID(build, "what is represented"),
    TEXT(name, "the kind of representation"),
    COLUMN(INT, version, NULL, "that of its method, plus 1000 times LLVM's if that is not 19"),
    TEXT(labels, "the names of the values, with spaces between"),
    COLUMN(REALS, values, NULL, "a feature vector"),
    COLUMN(BYTES, data, NULL, "what is not a vector"),
    TEXT(reason, "why it could not be made, if so; then it has no values and no data"));
#undef ROW

#define ROW km_plan
TABLE(plans, 2,
    ID(kernel, "the kernel"),
    COLUMN(INT, size, "B", "the payload that was asked for"),
    CASE("the case that was made"),
    OUTCOME);
#undef ROW

#define ROW km_case
TABLE(cases, 1,
    ID(id, "the case"),
    ID(kernel, "its kernel"),
    ID(build, "the build it runs"),
    ENUM(source, km_case_source_names, "where its input came from"),
    TEXT(name, "the input's name, where it has one"),
    COLUMN(INT, size, "B", "the payload that was asked for"),
    COLUMN(INT, payload_bytes, "B", "the total size of its buffers"),
    COLUMN(INT, transfer_bytes, "B", "buffers read plus buffers written"),
    COLUMN(INT, work_items, NULL, "the product of the global sizes"),
    TEXT(launch, "JSON: shape, arguments, contents and legal work-group sizes"),
    COLUMN(BYTES, reference, NULL, "a digest of the right output"),
    COLUMN(REAL, tolerance, NULL, "the relative error allowed in the output; 0 asks for equality"),
    COLUMN(REAL, active_share, NULL, "the share of work-items that do work"),
    COLUMN(REAL, steps, NULL, "IR instructions executed, estimated from sampled work-groups"),
    COLUMN(INT, input_dependent, NULL, "1 if other buffer contents give another output"));
#undef ROW

#define ROW km_input
TABLE(inputs, 2,
    CASE("a case"),
    ID(machine, "a platform on which its model inputs are these"),
    COLUMN(INT, transfer_bytes, "B", "the payload"),
    COLUMN(INT, work_group, NULL, "the work-group size, where it was fixed beforehand"));
#undef ROW

#define ROW km_blob
TABLE(blobs, 1,
    ID(id, "the hash of the data"),
    COLUMN(BYTES, data, NULL, "a buffer's captured contents"));
#undef ROW

#define ROW km_machine
TABLE(machines, 1,
    ID(id, "the kind of machine"),
    TEXT(name, "its platform's name"),
    TEXT(architecture, "the instruction set"),
    TEXT(processor, "the processor's model"),
    TEXT(accelerators, "the PCI ids of its GPUs and accelerators"),
    TEXT(governor, "the frequency governor"),
    COLUMN(INT, cores, NULL, "processors in the set that was used"),
    COLUMN(INT, memory_bytes, "B", "host memory, to the nearest GiB"));
#undef ROW

#define ROW km_device
TABLE(devices, 1,
    ID(id, "the device"),
    ID(machine, "its machine"),
    TEXT(name, "its name, unique on the machine"),
    ENUM(type, km_device_type_names, "what kind of hardware it is"),
    TEXT(vendor, "its maker"),
    TEXT(driver, "the driver and its version"),
    COLUMN(INT, compute_units, NULL, "as the driver counts them"),
    COLUMN(INT, clock_mhz, "MHz", "its highest clock"),
    COLUMN(INT, memory_bytes, "B", "its global memory"),
    COLUMN(INT, shares_memory, NULL, "1 if it uses host memory without copies"),
    TEXT(properties, "JSON: limits, PCI address, and settings that affect generated code"));
#undef ROW

#define ROW km_choice
TABLE(choices, 1,
    ID(id, "the choice"),
    ID(device, "where to run"),
    ID(build, "the variant to run; none for the case's own build"),
    COLUMN(INT, local_x, NULL, "the work-group's width; 0 leaves it to the driver"),
    COLUMN(INT, local_y, NULL, "its height"),
    COLUMN(INT, local_z, NULL, "its depth"),
    COLUMN(INT, threads, NULL, "the OpenMP thread count"),
    TEXT(settings, "JSON: other named settings"));
#undef ROW

#define ROW km_measurement
TABLE(measurements, 3,
    CASE("what was run"),
    ID(choice, "how"),
    ID(run, "by which command"),
    OUTCOME,
    COLUMN(REAL, time_s, "s", "upload, launch and download by the host clock: the median"),
    COLUMN(REAL, time_low_s, "s", "the low end of its interval; after a timeout, the deadline"),
    COLUMN(REAL, time_high_s, "s", "the high end"),
    COLUMN(REAL, kernel_time_s, "s", "the kernel alone, by the device's clock: the median"),
    COLUMN(REAL, kernel_time_low_s, "s", "the low end of its interval"),
    COLUMN(REAL, kernel_time_high_s, "s", "the high end"),
    COLUMN(REAL, upload_s, "s", "the median upload"),
    COLUMN(REAL, download_s, "s", "the median download"),
    COLUMN(REAL, compile_s, "s", "building the program, which no other time includes"),
    COLUMN(INT, transfer_bytes, "B", "bytes copied to and from the device"),
    COLUMN(INT, memory_bytes, "B", "host and device memory that the buffers take"),
    COLUMN(INT, instructions, NULL, "in the IR that a pass sequence left"),
    COLUMN(INT, text_bytes, "B", "of machine code that was made of that IR"),
    COLUMN(REAL, energy_j, "J", "all meters' energy for one launch, where they cover every device"),
    COLUMN(REAL, idle_power_w, "W", "the same meters at rest"),
    COLUMN(REAL, peak_power_w, "W", "their highest reading"),
    COLUMN(REAL, temperature_c, "Cel", "the highest temperature read"),
    TEXT(energy_method, "the meters, and how they were read"),
    TEXT(energy_domains, "JSON: each meter's mean power in watts"),
    COLUMN(REALS, time_samples, "s", "every sample of the time"),
    COLUMN(REALS, kernel_samples, "s", "of the kernel; NaN where the timestamps were implausible"),
    COLUMN(REALS, upload_samples, "s", "of the upload; empty where nothing is copied"),
    COLUMN(REALS, download_samples, "s", "of the download; likewise"));
#undef ROW

#define ROW km_annotation
TABLE(annotations, 4,
    ID(build, "the code"),
    TEXT(task, "the question"),
    COLUMN(INT, root, NULL, "the node it is asked from, if any"),
    COLUMN(INT, node, NULL, "the node or loop"),
    COLUMN(REAL, value, NULL, "its label"));
#undef ROW

#define ROW km_fold
TABLE(splits, 2,
    ID(split, "the split"),
    CASE("a case"),
    TEXT(name, "the split's method"),
    COLUMN(INT, seed, NULL, "its seed"),
    COLUMN(INT, fold, NULL, "the fold that tests the case"));
#undef ROW

#define ROW km_evaluation
TABLE(evaluations, 1,
    ID(id, "the evaluation"),
    ID(run, "the command that made it"),
    ID(machine, "the platform"),
    ID(split, "its folds"),
    TEXT(task, "what is chosen"),
    TEXT(objective, "what is minimized"),
    TEXT(split_name, "the split's method"),
    TEXT(model, "the model"),
    COLUMN(INT, seed, NULL, "the seed"),
    TEXT(scores, "JSON: the scores, as eval prints them"));
#undef ROW

#define ROW km_result
TABLE(results, 2,
    ID(evaluation, "the evaluation"),
    CASE("a test case"),
    ID(choice, "what the model chose"),
    COLUMN(INT, fold, NULL, "the fold that tested it"),
    COLUMN(BYTES, nodes, NULL, "where nodes are labelled: 1 for each that it calls positive, else 0"));
#undef ROW

#define ROW km_trained_fold
TABLE(folds, 2,
    ID(key, "a hash of all that the model was given"),
    ID(run, "the command that trained it"),
    TEXT(model, "the model"),
    COLUMN(REALS, picks, NULL, "for each test case or node, the place of its choice among the task's"),
    COLUMN(REAL, cpu_s, "s", "the processor time of training and testing"),
    COLUMN(INT, peak_bytes, "B", "the most resident memory of the process that did it"));
#undef ROW

#define ROW km_run
TABLE(runs, 1,
    ID(id, "a command that added rows"),
    TEXT(started, "when, in ISO 8601"),
    TEXT(command, "its command line"),
    TEXT(version, "kernelmill's version"),
    TEXT(llvm, "the LLVM version it was built for"),
    TEXT(system, "the operating system's kernel"),
    COLUMN(INT, seed, NULL, "its seed"));
#undef ROW
/* clang-format on */

const km_table *const km_tables[] = {
    &km_kernels,     &km_origins, &km_traits,       &km_builds,      &km_representations,
    &km_plans,       &km_cases,   &km_inputs,       &km_blobs,       &km_machines,
    &km_devices,     &km_choices, &km_measurements, &km_annotations, &km_splits,
    &km_evaluations, &km_results, &km_folds,        &km_runs,        NULL};

static const char *text(const char *value) {
    return value ? value : "";
}

km_id km_kernel_id(const km_kernel *kernel) {
    km_id_hex files = km_hex(km_id_of_bytes(kernel->files.data, kernel->files.size));
    return km_id_of("kernel", km_kernel_kind_names[kernel->kind], text(kernel->entry),
                    text(kernel->source), kernel->files.size ? files.text : NULL, NULL);
}

km_id km_origin_id(const km_origin *origin) {
    return km_id_of("origin", km_hex(origin->kernel).text, text(origin->suite),
                    text(origin->program), text(origin->path), text(origin->name), NULL);
}

km_id km_build_id(const km_build *build) {
    return km_id_of("build", km_hex(build->kernel).text, text(build->recipe), text(build->options),
                    NULL);
}

km_id km_case_id(const km_case *input) {
    return km_id_of("case", km_hex(input->build).text, text(input->launch), NULL);
}

km_id km_choice_id(const km_choice *choice) {
    g_autofree char *numbers = g_strdup_printf(
        "%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
        choice->local_x, choice->local_y, choice->local_z, choice->threads);
    return km_id_of("choice", km_hex(choice->device).text, km_hex(choice->build).text, numbers,
                    text(choice->settings), NULL);
}

int64_t km_cached_version(int64_t method_version) {
    /* That of the first datasets; it stays when the default LLVM changes. */
    enum { UNMARKED_LLVM = 19, METHOD_VERSIONS = 1000 };
    int64_t llvm = g_ascii_strtoll(KM_LLVM_VERSION, NULL, 10);
    return method_version + (llvm == UNMARKED_LLVM ? 0 : llvm * METHOD_VERSIONS);
}
