/* An ordinary OpenCL program for test_capture.py, which names one scene on the command line. Each
 * scene checks its own results, so it also shows that the layer leaves a program's behaviour alone.
 */
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : ((void)fprintf(stderr, "line %d failed\n", __LINE__), exit(9)))
#define OK(call) CHECK((call) == CL_SUCCESS)
#define SET(kernel, index, type, ...)                                                              \
    OK(clSetKernelArg(kernel, index, sizeof(type), (type[]){__VA_ARGS__}))

enum { COUNT = 1024 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static const char *const ADD = "kernel void add(global int *data, int amount)\n"
                               "{ data[get_global_id(0)] += amount; }\n";

static cl_program program_of(const char *source) {
    return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
}

static cl_kernel kernel_of(const char *source, const char *options, const char *name) {
    cl_program program = program_of(source);
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    clReleaseProgram(program);
    return kernel;
}

/* Holds first, first + 1 and so on. */
static cl_mem counting(int first, cl_mem_flags flags) {
    int values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = first + i;
    return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
}

static cl_mem part_of(cl_mem whole, size_t first, size_t count) {
    cl_buffer_region region = {first * sizeof(int), count * sizeof(int)};
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
}

static void launch(cl_kernel kernel, size_t global, size_t local) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL,
                              NULL));
    OK(clFinish(queue));
}

static int value_at(cl_mem buffer, size_t index) {
    int value;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, 0,
                           NULL, NULL));
    return value;
}

/* Runs a kernel with one buffer, and gives its second element. */
static int run_simple(cl_kernel kernel) {
    cl_mem data = counting(0, 0);
    SET(kernel, 0, cl_mem, data);
    launch(kernel, COUNT, 0);
    return value_at(data, 1);
}

static void values(void) {
    typedef struct {
        cl_float scale;
        cl_int shift;
    } affine;
    cl_kernel kernel =
        kernel_of("typedef struct { float scale; int shift; } affine;\n"
                  "kernel void values(global const int *in, global float *out, global int *absent, "
                  "char small,\n"
                  "                   float4 vector, affine map, ulong number, local int *tile) {\n"
                  "    size_t i = get_global_id(0), own = get_local_id(0);\n"
                  "    tile[own] = in[i];\n"
                  "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                  "    out[i] = tile[own ^ 1] * map.scale + map.shift + vector.z + small\n"
                  "        + (absent ? absent[i] : 0) + (number != 0);\n"
                  "}",
                  NULL, "values");
    cl_mem in = counting(100, CL_MEM_HOST_NO_ACCESS);
    SET(kernel, 0, cl_mem, in);
    SET(kernel, 1, cl_mem, counting(0, CL_MEM_HOST_WRITE_ONLY));
    OK(clSetKernelArg(kernel, 2, sizeof(cl_mem), NULL));
    SET(kernel, 3, cl_char, -3);
    SET(kernel, 4, cl_float4, {{1, 2, 3, 4}});
    SET(kernel, 5, affine, {0.5F, 7});
    SET(kernel, 6, cl_mem, in); /* a number that happens to be a handle */
    OK(clSetKernelArg(kernel, 7, 16 * sizeof(int), NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, (size_t[]){32}, (size_t[]){512}, (size_t[]){16}, 0,
                              NULL, NULL));
}

static void aliases(void) {
    cl_kernel kernel = kernel_of(
        "kernel void aliases(global int *a, global int *b, global int *c, global int *d)\n"
        "{ int i = get_global_id(0); a[i + 128] += 1; d[i] = b[i] + c[i]; }",
        NULL, "aliases");
    cl_mem whole = counting(0, 0), second = part_of(whole, 256, 256);
    SET(kernel, 0, cl_mem, part_of(whole, 128, 256));
    SET(kernel, 1, cl_mem, second);
    SET(kernel, 2, cl_mem, second);
    SET(kernel, 3, cl_mem, part_of(whole, 768, 128));
    launch(kernel, 128, 32);
    CHECK(value_at(whole, 768) == 2 * 257);
}

static void images(void) {
    cl_kernel kernel = kernel_of(
        "kernel void images(read_only image2d_t in, sampler_t how, write_only image2d_t out)\n"
        "{ int2 p = (int2)(get_global_id(0), get_global_id(1));\n"
        "  write_imagef(out, p, read_imagef(in, how, p + (int2)(1, 0))); }",
        NULL, "images");
    static unsigned char padded[4][48];
    for (size_t i = 0; i < sizeof padded; i++)
        padded[i / 48][i % 48] = (unsigned char)i;
    static float zeros[4][8][4];
    SET(kernel, 0, cl_mem,
        clCreateImage2D(context, CL_MEM_USE_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, 8,
                        4, sizeof padded[0], padded, NULL));
    SET(kernel, 1, cl_sampler,
        clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL));
    SET(kernel, 2, cl_mem,
        clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_FLOAT}, 8, 4,
                        0, zeros, NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){8, 4}, NULL, 0, NULL, NULL));
}

static void append(void) {
    cl_kernel kernel = kernel_of("kernel void append(global int *length, global int *list)\n"
                                 "{ list[atomic_inc(length)] = get_global_id(0); }",
                                 NULL, "append");
    SET(kernel, 0, cl_mem, counting(0, 0));
    SET(kernel, 1, cl_mem, counting(1, 0));
    launch(kernel, COUNT, 8);
}

static void arguments(void) {
    values();
    aliases();
    images();
    append();
}

static void write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "w");
    CHECK(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

/* One header is rewritten between two builds, and is gone when the program ends. */
static void generated_header(void) {
    mkdir("my headers", 0700);
    mkdir("include", 0700);
    const char outer[] = "#include \"../my headers/step.h\"\n";
    write_file("include/outer.h", outer, strlen(outer));
    for (int step = 2; step <= 3; step++) {
        char text[32];
        write_file("my headers/step.h", text, (size_t)sprintf(text, "#define STEP %d\n", step));
        cl_kernel kernel = kernel_of("#include \"outer.h\"\nkernel void stepped(global int *data)\n"
                                     "{ data[get_global_id(0)] *= STEP * FACTOR; }",
                                     "-I include -D FACTOR=10", "stepped");
        CHECK(run_simple(kernel) == step * 10);
    }
    unlink("my headers/step.h");
    unlink("include/outer.h");
}

static void linked(void) {
    cl_program header = program_of("int shifted(int x);\n");
    cl_program parts[] = {
        program_of("#include \"shift.h\"\nint shifted(int x) { return x + BY; }"),
        program_of("#include \"shift.h\"\nkernel void linked(global int *data)\n"
                   "{ data[get_global_id(0)] = shifted(data[get_global_id(0)]) * BY; }")};
    for (int i = 0; i < 2; i++)
        OK(clCompileProgram(parts[i], 0, NULL, i ? "-DBY=7" : "-DBY=4", 1, &header,
                            (const char *[]){"shift.h"}, NULL, NULL));
    cl_program program = clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, NULL);
    cl_kernel kernel;
    OK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    CHECK(run_simple(kernel) == 35);
}

static void save_binary(void) {
    cl_program program =
        program_of("kernel void cached(global int *data) { data[get_global_id(0)] -= LESS; }");
    OK(clBuildProgram(program, 0, NULL, "-DLESS=6", NULL, NULL));
    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    write_file("cached.bin", binary, size);
    free(binary);
}

static void load_binary(void) {
    static unsigned char binary[1 << 22];
    FILE *file = fopen("cached.bin", "r");
    CHECK(file);
    size_t size = fread(binary, 1, sizeof binary, file);
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size,
                                                   (const unsigned char *[]){binary}, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(run_simple(clCreateKernel(program, "cached", NULL)) == -5);
}

static void programs(void) {
    generated_header();
    linked();
}

/* The input arrives, and the output is overwritten, by commands that only events put in order. */
static void events(void) {
    cl_command_queue loose = clCreateCommandQueue(
        context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_kernel kernel = kernel_of(ADD, NULL, "add");
    cl_mem data = counting(0, 0), late = counting(5000, 0), kept = counting(0, 0);
    SET(kernel, 0, cl_mem, data);
    SET(kernel, 1, int, 1);
    const size_t size = COUNT * sizeof(int);
    cl_event gate = clCreateUserEvent(context, NULL), arrived, ran, saved;
    OK(clEnqueueCopyBuffer(loose, late, data, 0, 0, size, 1, &gate, &arrived));
    OK(clEnqueueNDRangeKernel(loose, kernel, 1, NULL, (size_t[]){COUNT}, NULL, 1, &arrived, &ran));
    OK(clEnqueueCopyBuffer(queue, data, kept, 0, 0, size, 1, &ran, &saved));
    OK(clEnqueueFillBuffer(queue, data, &(int){0}, sizeof(int), 0, size, 1, &saved, NULL));
    SET(kernel, 1, int, 2);
    OK(clFlush(loose));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(value_at(kept, 0) == 5001);

    OK(clRetainEvent(ran));
    OK(clReleaseEvent(ran));
    cl_command_type type;
    cl_ulong start, end;
    OK(clGetEventInfo(ran, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    OK(clGetEventProfilingInfo(ran, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clGetEventProfilingInfo(ran, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    CHECK(type == CL_COMMAND_NDRANGE_KERNEL && end >= start);
    OK(clReleaseEvent(ran));
}

static void cancelled(void) {
    cl_kernel kernel = kernel_of(ADD, NULL, "add");
    SET(kernel, 0, cl_mem, counting(0, 0));
    SET(kernel, 1, int, 1);
    cl_event gate = clCreateUserEvent(context, NULL), ran;
    OK(clEnqueueTask(queue, kernel, 1, &gate, &ran));
    OK(clSetUserEventStatus(gate, -1));
    CHECK(clWaitForEvents(1, &ran) != CL_SUCCESS);
}

static void *add_in_thread(void *program) {
    static _Atomic int threads;
    int amount = ++threads;
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    for (int round = 0; round < 5; round++) {
        cl_mem data = counting(round, 0);
        SET(kernel, 0, cl_mem, data);
        SET(kernel, 1, int, amount);
        OK(clEnqueueNDRangeKernel(own, kernel, 1, NULL, (size_t[]){COUNT}, NULL, 0, NULL, NULL));
        OK(clReleaseMemObject(data));
    }
    OK(clFinish(own));
    return NULL;
}

static void threads(void) {
    cl_program program = program_of(ADD);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    pthread_t started[4];
    for (size_t i = 0; i < 4; i++)
        CHECK(pthread_create(&started[i], NULL, add_in_thread, program) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(waitpid(child, NULL, 0) == child);
    for (size_t i = 0; i < 4; i++)
        pthread_join(started[i], NULL);
}

/* Six shapes, three times each, after one that the driver refuses. */
static void many(void) {
    cl_kernel kernel = kernel_of(ADD, NULL, "add");
    SET(kernel, 0, cl_mem, counting(0, 0));
    SET(kernel, 1, int, 1);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1 << 20}, (size_t[]){1 << 20},
                                 0, NULL, NULL) == CL_INVALID_WORK_GROUP_SIZE);
    for (size_t i = 0; i < 18; i++)
        launch(kernel, COUNT >> (i / 3), 0);
}

static void invalid(void) {
    cl_kernel stray = kernel_of("kernel void stray(global int *data)\n"
                                "{ data[get_global_id(0)] = data[get_global_id(0) + 128]; }",
                                NULL, "stray");
    SET(stray, 0, cl_mem, part_of(counting(0, 0), 0, 128));
    launch(stray, 128, 0);
    run_simple(kernel_of(
        "kernel void racy(global int *data) { data[0] += data[get_global_id(0)]; }", NULL, "racy"));
    cl_kernel shared = kernel_of(ADD, NULL, "add");
    OK(clSetKernelArgSVMPointer(shared, 0, clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0)));
    SET(shared, 1, int, 1);
    OK(clEnqueueTask(queue, shared, 0, NULL, NULL));
}

/* Too long to be traced in full. One work-item in the middle reads where `reach` says. */
static void long_strays(void) {
    cl_kernel kernel = kernel_of("kernel void far(global int *data, int reach) {\n"
                                 "    int i = get_global_id(0), sum = 0;\n"
                                 "    for (int k = 0; k < 64; k++)\n"
                                 "        sum += data[k] ^ i;\n"
                                 "    if (i == 333 * 64 + 7)\n"
                                 "        data[64] = sum + data[reach];\n"
                                 "}",
                                 NULL, "far");
    static const int reaches[] = {0, 256, -1};
    cl_mem whole = counting(0, 0);
    for (size_t i = 0; i < 3; i++) {
        SET(kernel, 0, cl_mem, part_of(whole, 256, 128 + 32 * i));
        SET(kernel, 1, int, reaches[i]);
        launch(kernel, (1024 + i) * 64, 64);
    }
}

/* One launch is over and one never starts. */
static void crash(void) {
    cl_kernel kernel = kernel_of(ADD, NULL, "add");
    SET(kernel, 1, int, 1);
    run_simple(kernel);
    SET(kernel, 0, cl_mem, part_of(counting(0, 0), 0, 128));
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueTask(queue, kernel, 1, &gate, NULL));
    (void)raise(SIGKILL);
}

static void interrupted(void) {
    many();
    kill(getppid(), SIGTERM);
    pause();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"arguments", arguments}, {"programs", programs},
                  {"save", save_binary},    {"load", load_binary},
                  {"events", events},       {"threads", threads},
                  {"many", many},           {"invalid", invalid},
                  {"crash", crash},         {"interrupted", interrupted},
                  {"cancelled", cancelled}, {"long-strays", long_strays}};
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    OK(clFinish(queue));
    puts("the host's own output");
    return 0;
}
