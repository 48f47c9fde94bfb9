/* Writes a made-up dataset of a given size through the real writer, for the benchmarks. Its times
 * are random numbers, not measurements, and its launches do not fit its kernels. */
#include "formats/writer.h"
#include "synth/generate/generate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZES = 8, CHOICES = 20, DEVICES = 3, MOST_SAMPLES = 30 };

typedef struct {
    km_writer *writer;
    uint32_t seed;
    GRand *random;
    km_id choices[CHOICES];
} generator;

static void add_hardware(generator *out) {
    km_machine machine;
    km_row_clear(&km_machines, &machine);
    machine.name = "made-up";
    machine.id = km_id_of(machine.name, NULL);
    km_writer_add(out->writer, &km_machines, &machine);
    for (int i = 0; i < CHOICES; i++) {
        g_autofree char *name = g_strdup_printf("made-up-%d", i % DEVICES);
        km_device device;
        km_row_clear(&km_devices, &device);
        device.id = km_id_of(name, NULL);
        device.machine = machine.id;
        device.name = name;
        device.type = i % DEVICES ? KM_DEVICE_CPU : KM_DEVICE_GPU;
        device.compute_units = 1 + i % DEVICES;
        km_writer_add(out->writer, &km_devices, &device);
        km_choice choice = {.device = device.id, .local_y = 1, .local_z = 1, .threads = KM_MISSING};
        choice.local_x = 4 << i / DEVICES;
        choice.id = out->choices[i] = km_choice_id(&choice);
        km_writer_add(out->writer, &km_choices, &choice);
    }
}

/* Whole nanoseconds, as a clock gives. */
static km_reals draw_samples(generator *out, double typical, size_t count, double *into) {
    for (size_t i = 0; i < count; i++)
        into[i] = round(typical * g_rand_double_range(out->random, 0.95e9, 1.05e9)) * 1e-9;
    return (km_reals){into, count};
}

static void add_measurement(generator *out, const km_case *input, int choice) {
    km_measurement row;
    km_row_clear(&km_measurements, &row);
    row.case_id = input->id;
    row.choice = out->choices[choice];
    row.run = km_writer_run(out->writer);
    row.outcome = g_rand_int_range(out->random, 0, 200) ? KM_OK : KM_TOO_LARGE;
    double samples[4][MOST_SAMPLES];
    if (row.outcome == KM_OK) {
        double time = (double)input->payload_bytes * g_rand_double_range(out->random, 1e-9, 4e-9);
        size_t count = (size_t)g_rand_int_range(out->random, 10, MOST_SAMPLES + 1);
        bool copies = choice % DEVICES == 0;
        row.time_s = time;
        row.time_low_s = time * 0.98;
        row.time_high_s = time * 1.02;
        row.kernel_time_s = time * 0.8;
        row.upload_s = row.download_s = copies ? time * 0.1 : 0;
        row.transfer_bytes = copies ? input->transfer_bytes : 0;
        row.time_samples = draw_samples(out, time, count, samples[0]);
        row.kernel_samples = draw_samples(out, row.kernel_time_s, count, samples[1]);
        row.upload_samples = draw_samples(out, row.upload_s, copies ? count : 0, samples[2]);
        row.download_samples = draw_samples(out, row.download_s, copies ? count : 0, samples[3]);
    } else {
        row.reason = "the work-group is larger than the device allows";
    }
    km_writer_add(out->writer, &km_measurements, &row);
}

static void add_kernel(generator *out, long number) {
    g_autofree char *name = g_strdup_printf("kernel%ld", number);
    g_autofree char *suite = g_strdup_printf("suite%ld", number % 10);
    g_auto(km_generated) code = km_generate(out->seed, (uint64_t)number, 0, KM_INTENSITY_MIXED);
    km_kernel kernel = {.entry = code.entry, .source = code.source, .outcome = KM_OK};
    kernel.id = km_kernel_id(&kernel);
    km_origin origin = {.kernel = kernel.id, .suite = suite, .program = name, .name = name};
    origin.id = km_origin_id(&origin);
    km_build build = {.kernel = kernel.id};
    build.id = km_build_id(&build);
    km_writer_add(out->writer, &km_kernels, &kernel);
    km_writer_add(out->writer, &km_origins, &origin);
    km_writer_add(out->writer, &km_builds, &build);
    for (int size = 0; size < SIZES; size++) {
        int bytes = 4096 << 2 * size;
        g_autofree char *launch = g_strdup_printf(
            "{\"version\":1,\"global\":[%d],\"work_groups\":[[64]],\"arguments\":[{\"name\":\"a\","
            "\"kind\":\"buffer\"}],\"allocations\":[{\"bytes\":%d,\"stride\":4,\"read\":true,"
            "\"written\":true,\"fields\":[{\"count\":1,\"type\":\"int\",\"fill\":\"constant\"}]}]}",
            bytes / 4, bytes);
        km_case input;
        km_row_clear(&km_cases, &input);
        input.kernel = kernel.id;
        input.build = build.id;
        input.size = input.payload_bytes = bytes;
        input.transfer_bytes = 2 * input.size;
        input.work_items = bytes / 4;
        input.launch = launch;
        input.id = km_case_id(&input);
        km_writer_add(out->writer, &km_cases, &input);
        km_writer_add(out->writer, &km_plans, &(km_plan){kernel.id, bytes, input.id, KM_OK, ""});
        for (int choice = 0; choice < CHOICES; choice++)
            add_measurement(out, &input, choice);
    }
}

int main(int argc, char **argv) {
    if (argc != 4) {
        (void)fputs("usage: big-dataset FILE MEASUREMENTS SEED\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(km_writer) writer = km_writer_open(argv[1], &error);
    uint32_t seed = (uint32_t)strtoul(argv[3], NULL, 10);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    generator out = {.writer = writer, .seed = seed, .random = random};
    if (writer)
        add_hardware(&out);
    long kernels = strtol(argv[2], NULL, 10) / SIZES / CHOICES;
    for (long number = 0; !error && number < kernels; number++) {
        add_kernel(&out, number);
        km_writer_checkpoint(writer, &error);
    }
    if (!error && km_writer_finish(writer, &error))
        return 0;
    (void)fprintf(stderr, "%s\n", error->message);
    return 1;
}
