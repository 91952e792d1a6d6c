// The C++ header on the cpu back end, where host memory is device memory.
#include "expect.h"
#include <hiptime.hpp>

using hiptime::Argument, hiptime::Context, hiptime::Program;

namespace {

struct Mine {};

template <class Thrown, class F> bool throws(F action) {
    try {
        action();
    } catch (const Thrown &) {
        return true;
    }
    return false;
}

hiptime::Options quick() {
    hiptime::Options options;
    options.max_seconds = 0.05;
    return options;
}

void times_lambdas(const Context &ctx) {
    int calls = 0;
    hiptime::time_loop(ctx, 4, [&](void *stream) { calls += stream == ctx.stream(); });
    EXPECT(calls == 5);
    EXPECT(hiptime::measure(ctx, [&] { ctx.spin(50); }, quick())->time_us > 0);
    const auto report =
        hiptime::race(ctx, {{"a", [&](void *) { ctx.spin(50); }}, {"b", [&](void *) { ctx.spin(50); }}}, quick());
    EXPECT(report->result_count == 2 && report->best && !strcmp(report->results[1]->name, "b"));
}

void exceptions_come_out_as_themselves(const Context &ctx) {
    int calls = 0;
    const auto late = [&](void *) {
        if (++calls >= 3) throw Mine();
    };
    EXPECT(throws<Mine>([&] { hiptime::time_loop(ctx, 10, late); }) && calls == 3);
    calls = 0;
    EXPECT(throws<Mine>([&] { hiptime::measure(ctx, late, quick()); }) && calls == 3);
    EXPECT(throws<Mine>([&] { hiptime::race(ctx, {{"throws", late}}, quick()); }));
    EXPECT(throws<hiptime::Error>([&] { hiptime::time_op(ctx, "softmax", {"f33:4"}, 1); }));
    ctx.synchronize();
}

void builds_programs(const Context &ctx) {
    const float x[4] = {1, 2, 3, 4};
    float total = 0;
    hiptime::Kernel kernel;
    kernel.source = SCALE_SOURCE;
    kernel.global[0] = kernel.block[0] = 4;
    Program program("scale and sum");
    program.add_buffer("y", "f32:4:out");
    program.add_buffer("total", Argument::device("f32:1", &total));
    program.add_kernel(kernel, {Argument::host("f32:4", x, sizeof x), Argument::named("y"), Argument::value(2.0f)});
    program.add_op("sum", {"y"}, "total");
    const hiptime::Measurement measured = hiptime::measure(ctx, program, quick());
    EXPECT(total == 20 && measured->step_count == 2 && !strcmp(measured->steps[1].name, "sum"));

    const auto report =
        hiptime::compare(ctx, Program::op("sum", {"f32:8x8"}, 0), Program::file("space.toml", {"n=32"}), quick());
    EXPECT(report->verdict && report->ratio > 0 && !report->best);
    EXPECT(hiptime::time_program(
               ctx, Program::toml("buffers.x = 'f32:8'\n[[step]]\nop = 'copy'\nargs = ['x']\nout = 'y'"), 2) > 0);
    EXPECT(hiptime::time_op(ctx, "softmax", {"f32:8x64"}, 2) > 0);
}

void checks_programs(const Context &ctx) {
    std::vector<Program> rivals;
    for (const char *op : {"a * a", "2 * a"}) rivals.push_back(Program::op(op, {"f32:64"}));
    hiptime::CompareOptions rules;
    rules.check = true;
    const auto report = hiptime::compare_many(ctx, Program::op("a + a", {"f32:64"}), rivals, quick(), rules);
    EXPECT(!strcmp(report->results[1]->status, "wrong") && report->comparison_count == 1);
    rivals[0].set_reference(rivals[1]);
    EXPECT(throws<hiptime::Error>([&] { hiptime::measure(ctx, rivals[0], quick()); }));
    rivals[0].expect("out", "f32:64:zeros");
    rivals[0].set_tolerance(0, 1);
    EXPECT(hiptime::measure(ctx, rivals[0], quick())->check->passed);
}

void a_timer_outlives_its_context() {
    hiptime::Timer timer(Context("cpu"), "step");
    timer.pre_alloc(2);
    timer.start();
    timer.stop();
    EXPECT(timer.elapsed_list().size() == 1 && timer.size() == 0 && timer.elapsed() == 0);
}

} // namespace

int main() {
    const Context ctx("cpu");
    EXPECT(ctx.description().find("CPU timings") != std::string::npos && !ctx.arch().empty());
    times_lambdas(ctx);
    exceptions_come_out_as_themselves(ctx);
    builds_programs(ctx);
    checks_programs(ctx);
    a_timer_outlives_its_context();
}
