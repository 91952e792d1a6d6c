// The C interface on the cpu back end, where host memory is device memory. An argument names a worker to test too.
#include "expect.h"
#include <math.h>

static hiptime_context *ctx;
static const hiptime_options quick = {.size = sizeof quick, .max_seconds = 0.05};

static int count_and_spin(void *calls, void *stream) {
    (void)stream;
    ++*(uint64_t *)calls;
    return hiptime_spin(ctx, 50);
}

static int refuse(void *user, void *stream) {
    (void)user, (void)stream;
    return 7;
}

static hiptime_kernel scale(const hiptime_argument *arguments) {
    return (hiptime_kernel){.size = sizeof(hiptime_kernel),
                            .source = SCALE_SOURCE,
                            .grid = {1},
                            .block = {4},
                            .arguments = arguments,
                            .argument_count = 3};
}

static hiptime_program *scaling(const char *source, const char *factor) {
    const hiptime_argument arguments[] = {{.text = "f32:4:iota"}, {.text = "f32:4:out"}, {.text = factor}};
    hiptime_kernel kernel = scale(arguments);
    kernel.source = source;
    hiptime_program *program;
    OK(hiptime_program_from_kernel(&kernel, &program));
    return program;
}

static void times_callbacks(void) {
    uint64_t calls = 0;
    double time_us = 0;
    OK(hiptime_time_loop(ctx, 10, count_and_spin, &calls, &time_us));
    EXPECT(calls == 11 && time_us > 0);

    hiptime_measurement *measured;
    calls = 0;
    OK(hiptime_measure(ctx, count_and_spin, &calls, &quick, &measured));
    EXPECT(measured->launches == calls && !measured->error && !strcmp(measured->status, "ok"));
    EXPECT(measured->samples_us[measured->sample_count - 1] > 0 && strstr(measured->json, "\"time_us\""));
    hiptime_measurement_free(measured);

    FAILS(hiptime_measure(ctx, refuse, NULL, &quick, &measured), CALLBACK, "returned 7");
    EXPECT(measured == NULL);
}

static void runs_source_on_the_callers_memory(void) {
    float x[4] = {1, 2, 3, 4}, y[4] = {0}, factor = 3;
    const hiptime_argument arguments[] = {{"f32:4", HIPTIME_ARGUMENT_HOST, x, sizeof x},
                                          {"f32:4:out", HIPTIME_ARGUMENT_DEVICE, y, 0},
                                          {NULL, HIPTIME_ARGUMENT_VALUE, &factor, sizeof factor}};
    const hiptime_kernel kernel = scale(arguments);
    hiptime_program *program;
    double time_us;
    OK(hiptime_program_from_kernel(&kernel, &program));
    OK(hiptime_time_program(ctx, program, 3, &time_us));
    EXPECT(y[0] == 3 && y[3] == 12);
    hiptime_program_free(program);
}

static void races_and_checks_outputs(void) {
    hiptime_program *programs[] = {scaling(SCALE_SOURCE, "f32=3"), scaling(SCALE_SOURCE, "f32=2"),
                                   scaling("oops", "f32=2")};
    const hiptime_candidate candidates[] = {
        {.program = programs[0]}, {.name = "right", .program = programs[1]}, {.program = programs[2]}};
    const float doubled[4] = {0, 2, 4, 6};
    const hiptime_named_buffer expected = {"arg1", {"f32:4", HIPTIME_ARGUMENT_HOST, doubled, sizeof doubled}};
    const hiptime_race_options race = {.size = sizeof race, .expect = &expected, .expect_count = 1};
    hiptime_report *report;
    OK(hiptime_race(ctx, candidates, 3, &quick, &race, &report));
    EXPECT(report->result_count == 3 && report->best == report->results[1] && !strcmp(report->best->name, "right"));
    EXPECT(!strcmp(report->results[0]->status, "wrong") && !strcmp(report->results[2]->status, "compile-error"));
    hiptime_report_free(report);

    double time_us;
    FAILS(hiptime_time_program(ctx, programs[2], 1, &time_us), COMPILE, "oops");
    for (int place = 0; place < 3; place++) hiptime_program_free(programs[place]);
}

static void keeps_intervals(void) {
    hiptime_timer *timer;
    double times_us[2], total_us;
    OK(hiptime_timer_new(ctx, "forward", &timer));
    FAILS(hiptime_timer_stop(timer), INPUT, "forward");
    for (int interval = 0; interval < 2; interval++) {
        OK(hiptime_timer_start(timer));
        OK(hiptime_spin(ctx, 50));
        OK(hiptime_timer_stop(timer));
    }
    FAILS(hiptime_timer_elapsed_list(timer, true, times_us, 1), INPUT, "2 intervals");
    OK(hiptime_timer_elapsed_list(timer, false, times_us, 2));
    OK(hiptime_timer_elapsed(timer, true, &total_us));
    EXPECT(times_us[0] > 0 && total_us == times_us[0] + times_us[1]);
    hiptime_timer_free(timer);
}

static void options_can_grow(void) {
    uint64_t calls = 0;
    hiptime_measurement *measured;
    struct {
        size_t size;
        const char *method;
        uint64_t runs;
    } older = {sizeof older, NULL, 2};
    OK(hiptime_measure(ctx, count_and_spin, &calls, (const void *)&older, &measured));
    EXPECT(calls == 3);
    hiptime_measurement_free(measured);

    struct {
        hiptime_options known;
        uint64_t added;
    } newer = {{.size = sizeof newer, .runs = 2}, 0};
    OK(hiptime_measure(ctx, count_and_spin, &calls, &newer.known, &measured));
    hiptime_measurement_free(measured);
    newer.added = 1;
    FAILS(hiptime_measure(ctx, count_and_spin, &calls, &newer.known, &measured), INPUT, "upgrade");
    newer.known.size = 0;
    FAILS(hiptime_measure(ctx, count_and_spin, &calls, &newer.known, &measured), INPUT, "sizeof");
}

static void refuses_bad_input(void) {
    hiptime_context *other;
    hiptime_program *program;
    hiptime_measurement *measured;
    hiptime_report *report;
    double time_us;
    const char *shapes[] = {"f32:4", NULL};
    FAILS(hiptime_context_open(NULL, &other), INPUT, "`device` is a null");
    FAILS(hiptime_context_open("cpu", NULL), INPUT, "`ctx` is a null");
    FAILS(hiptime_context_open("tpu", &other), INPUT, "unknown device");
    FAILS(hiptime_context_open("\xff", &other), INPUT, "UTF-8");
    FAILS(hiptime_time_loop(NULL, 1, refuse, NULL, &time_us), INPUT, "`ctx`");
    FAILS(hiptime_time_loop(ctx, 1, NULL, NULL, &time_us), INPUT, "`callback`");
    FAILS(hiptime_time_loop(ctx, 1, refuse, NULL, NULL), INPUT, "`time_us`");
    FAILS(hiptime_time_loop(ctx, 0, refuse, NULL, &time_us), INPUT, "n is 0");
    FAILS(hiptime_time_op(ctx, "add", shapes, 2, 1, &time_us), INPUT, "`inputs[1]`");
    FAILS(hiptime_time_op(ctx, "add", NULL, 2, 1, &time_us), INPUT, "`inputs`");
    FAILS(hiptime_measure_program(ctx, NULL, NULL, &measured), INPUT, "`program`");
    FAILS(hiptime_program_from_kernel(NULL, &program), INPUT, "`kernel`");
    FAILS(hiptime_program_from_file(NULL, NULL, 0, &program), INPUT, "`path`");
    FAILS(hiptime_race(ctx, &(hiptime_candidate){0}, 1, NULL, NULL, &report), INPUT, "`candidates[0]`");
    FAILS(hiptime_timer_start(NULL), INPUT, "`timer`");
    FAILS(hiptime_program_from_op("sum", HIPTIME_LAST_AXIS, &(hiptime_argument){.kind = 99}, 1, &program), INPUT, "99");
    FAILS(hiptime_measure(ctx, refuse, NULL, &(hiptime_options){.size = sizeof quick, .max_seconds = -1}, &measured),
          INPUT, "max_seconds");
    hiptime_kernel kernel = scale(NULL);
    FAILS(hiptime_program_from_kernel(&kernel, &program), INPUT, "`arguments`");
    kernel.global[0] = 4;
    FAILS(hiptime_program_from_kernel(&kernel, &program), INPUT, "one of `grid`");
    hiptime_report_free(NULL);

    program = scaling(SCALE_SOURCE, "f64=2");
    FAILS(hiptime_time_program(ctx, program, 1, &time_us), MISMATCH, "argument 2");
    const hiptime_options no_worker = {.size = sizeof no_worker, .in_worker = true, .worker = "./missing"};
    FAILS(hiptime_measure_program(ctx, program, &no_worker, &measured), UNAVAILABLE, "./missing");
    hiptime_program_free(program);
}

static void checks_and_ranks_programs(void) {
    hiptime_program *right = scaling(SCALE_SOURCE, "f32=2"), *off = scaling(SCALE_SOURCE, "f32=2.5");
    const hiptime_program *rivals[] = {off, right};
    const hiptime_compare_options strictly = {.size = sizeof strictly, .strict = true};
    hiptime_report *report;
    OK(hiptime_compare_many(ctx, right, rivals, 2, &quick, &strictly, &report));
    EXPECT(!report->results[0]->check && report->results[1]->check->wrong == 3 && report->results[2]->check->passed);
    EXPECT(report->comparison_count == 1 && report->comparisons[0]->new_result == 2 && report->comparisons[0]->rank == 1);
    hiptime_report_free(report);

    hiptime_measurement *measured;
    OK(hiptime_program_set_reference(off, right));
    FAILS(hiptime_measure_program(ctx, off, &quick, &measured), WRONG, "element 1 is 2.5, not 2.0");
    OK(hiptime_program_set_tolerance(off, "arg1", 0.3, NAN));
    OK(hiptime_measure_program(ctx, off, &quick, &measured));
    EXPECT(measured->check->max_rel_error == 0.25 && !strcmp(measured->check->against, "reference"));
    hiptime_measurement_free(measured);
    OK(hiptime_program_expect(off, "arg1", &(hiptime_argument){.text = "f32:4:zeros"}));
    FAILS(hiptime_measure_program(ctx, off, &quick, &measured), WRONG, "not 0.0");
    hiptime_program_free(right);
    hiptime_program_free(off);
}

static void survives_a_fault_in_a_worker(const char *worker) {
    hiptime_options options = quick;
    options.in_worker = true;
    options.worker = worker;
    hiptime_measurement *measured;
    hiptime_program *program = scaling("__global__ void crash(float *, float *, float) { __builtin_trap(); }", "f32=2");
    EXPECT(hiptime_measure_program(ctx, program, &options, &measured) == HIPTIME_ERROR_FAULT);
    hiptime_program_free(program);

    hiptime_report *report;
    const char *params[] = {"n=64"};
    FAILS(hiptime_race_file(ctx, "space.toml", params, 1, &quick, NULL, &report), INPUT, "in_worker");
    OK(hiptime_race_file(ctx, "space.toml", params, 1, &options, NULL, &report));
    EXPECT(report->result_count == 2 && report->best);
    hiptime_report_free(report);

    const hiptime_race_options one = {.size = sizeof one, .trials = 1, .strategy = "exhaustive", .store = "tuned.db"};
    OK(hiptime_race_file(ctx, "space.toml", params, 1, &options, &one, &report));
    EXPECT(report->result_count == 1);
    hiptime_report_free(report);
    hiptime_winners *winners;
    hiptime_winner *winner;
    FAILS(hiptime_winners_open("tuned.db", "space.toml", NULL, NULL, &winners), INPUT, "one of");
    OK(hiptime_winners_open("tuned.db", "space.toml", ctx, NULL, &winners));
    OK(hiptime_winners_lookup(winners, (const char *[]){"n=70"}, 1, &winner));
    EXPECT(!winner->exact && winner->point[0].value == 64 && !strcmp(winner->params[0].text, "1"));
    hiptime_winner_free(winner);
    FAILS(hiptime_winners_lookup(winners, (const char *[]){"m=70"}, 1, &winner), INPUT, "no param `m`");
    hiptime_winners_free(winners);
    OK(hiptime_winners_open("tuned.db", "space.toml", NULL, "gfx942", &winners));
    OK(hiptime_winners_lookup(winners, NULL, 0, &winner));
    EXPECT(!winner);
    hiptime_winners_free(winners);
}

int main(int count, char **words) {
    OK(hiptime_context_open("cpu", &ctx));
    times_callbacks();
    runs_source_on_the_callers_memory();
    races_and_checks_outputs();
    checks_and_ranks_programs();
    keeps_intervals();
    options_can_grow();
    refuses_bad_input();
    if (count > 1) survives_a_fault_in_a_worker(words[1]);
    hiptime_context_free(ctx);
    return 0;
}
