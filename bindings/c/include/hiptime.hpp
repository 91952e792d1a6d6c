// hiptime for C++17: handles that free themselves, lambdas for callbacks, and exceptions for status codes.
// An exception thrown by a timed lambda comes out as itself. hiptime.h describes each call.
#pragma once

#include "hiptime.h"

#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hiptime {

class Error : public std::runtime_error {
public:
    Error(hiptime_status status, const char *message) : std::runtime_error(message), status(status) {}
    hiptime_status status;
};

inline void check(hiptime_status status) {
    if (status != HIPTIME_OK) throw Error(status, hiptime_last_error());
}

namespace detail {

template <class T> struct Sized : T {
    Sized() : T{} { this->size = sizeof(T); }
};

struct Free {
    void operator()(hiptime_context *object) const { hiptime_context_free(object); }
    void operator()(hiptime_program *object) const { hiptime_program_free(object); }
    void operator()(hiptime_measurement *object) const { hiptime_measurement_free(object); }
    void operator()(hiptime_report *object) const { hiptime_report_free(object); }
    void operator()(hiptime_timer *object) const { hiptime_timer_free(object); }
    void operator()(hiptime_winner *object) const { hiptime_winner_free(object); }
    void operator()(hiptime_winners *object) const { hiptime_winners_free(object); }
};
template <class T> using Owner = std::unique_ptr<T, Free>;

// Calls a C function whose last parameter takes a result of type T.
template <class T, class F, class... A> T get(F function, A... arguments) {
    T result{};
    check(function(arguments..., &result));
    return result;
}

// Carries a lambda through C, and its exception back.
template <class F> struct Call {
    F &function;
    std::exception_ptr &thrown;

    static int run(void *user, [[maybe_unused]] void *stream) noexcept {
        Call &call = *static_cast<Call *>(user);
        if (call.thrown) return 1;
        try {
            if constexpr (std::is_invocable_v<F &, void *>) static_cast<void>(call.function(stream));
            else static_cast<void>(call.function());
            return 0;
        } catch (...) {
            call.thrown = std::current_exception();
            return 1;
        }
    }
};

inline void check(hiptime_status status, const std::exception_ptr &thrown) {
    if (thrown) std::rethrow_exception(thrown);
    hiptime::check(status);
}

inline std::vector<const char *> c_strings(const std::vector<std::string> &texts) {
    std::vector<const char *> pointers;
    for (const std::string &text : texts) pointers.push_back(text.c_str());
    return pointers;
}

} // namespace detail

using Options = detail::Sized<hiptime_options>;
using CompareOptions = detail::Sized<hiptime_compare_options>;
using RaceOptions = detail::Sized<hiptime_race_options>;
using Kernel = detail::Sized<hiptime_kernel>;
using Measurement = detail::Owner<hiptime_measurement>;
using Report = detail::Owner<hiptime_report>;
using Winner = detail::Owner<hiptime_winner>;

// A buffer or a value. It converts from text such as "f32:1024" or "u32=5".
class Argument {
public:
    Argument(std::string text) : text_(std::move(text)) {}
    Argument(const char *text)
        : text_(text ? text : throw Error(HIPTIME_ERROR_INPUT, "an argument is a null pointer")) {}

    static Argument device(std::string shape, const void *pointer) {
        return {HIPTIME_ARGUMENT_DEVICE, std::move(shape), pointer, 0};
    }
    // The data must live until a program is made of it.
    static Argument host(std::string shape, const void *data, size_t bytes) {
        return {HIPTIME_ARGUMENT_HOST, std::move(shape), data, bytes};
    }
    static Argument named(std::string buffer) { return {HIPTIME_ARGUMENT_NAMED, std::move(buffer), nullptr, 0}; }
    template <class T> static Argument value(const T &value) {
        static_assert(std::is_trivially_copyable_v<T>, "a kernel takes a value as its bytes");
        return {HIPTIME_ARGUMENT_VALUE, std::string(reinterpret_cast<const char *>(&value), sizeof value), nullptr,
                sizeof value};
    }

    operator hiptime_argument() const {
        return {text_.c_str(), kind_, kind_ == HIPTIME_ARGUMENT_VALUE ? text_.data() : data_, bytes_};
    }

private:
    Argument(uint32_t kind, std::string text, const void *data, size_t bytes)
        : text_(std::move(text)), kind_(kind), data_(data), bytes_(bytes) {}

    std::string text_;
    uint32_t kind_ = HIPTIME_ARGUMENT_TEXT;
    const void *data_ = nullptr;
    size_t bytes_ = 0;
};

class Context {
public:
    explicit Context(const std::string &device = "auto")
        : handle_(detail::get<hiptime_context *>(hiptime_context_open, device.c_str())) {}

    Context adopt_stream(void *stream) const {
        return Context(detail::get<hiptime_context *>(hiptime_context_adopt_stream, get(), stream));
    }
    void *stream() const { return detail::get<void *>(hiptime_context_stream, get()); }
    std::string description() const { return detail::get<const char *>(hiptime_context_description, get()); }
    std::string arch() const { return detail::get<const char *>(hiptime_context_arch, get()); }
    void synchronize() const { check(hiptime_context_synchronize(get())); }
    void spin(double time_us) const { check(hiptime_spin(get(), time_us)); }
    hiptime_context *get() const { return handle_.get(); }

private:
    explicit Context(hiptime_context *handle) : handle_(handle) {}
    detail::Owner<hiptime_context> handle_;
};

class Program {
public:
    explicit Program(const std::string &name) : Program(hiptime_program_new, name.c_str()) {}

    static Program op(const std::string &op, const std::vector<Argument> &inputs, int64_t axis = HIPTIME_LAST_AXIS) {
        const std::vector<hiptime_argument> views(inputs.begin(), inputs.end());
        return Program(hiptime_program_from_op, op.c_str(), axis, views.data(), views.size());
    }
    static Program kernel(Kernel kernel, const std::vector<Argument> &arguments) {
        const auto views = attach(kernel, arguments);
        return Program(hiptime_program_from_kernel, &kernel);
    }
    static Program file(const std::string &path, const std::vector<std::string> &params = {}) {
        return Program(hiptime_program_from_file, path.c_str(), detail::c_strings(params).data(), params.size());
    }
    static Program toml(const std::string &text) { return Program(hiptime_program_from_toml, text.c_str()); }

    void add_buffer(const std::string &name, const Argument &buffer) {
        const hiptime_argument view = buffer;
        check(hiptime_program_add_buffer(get(), name.c_str(), &view));
    }
    void add_kernel(Kernel kernel, const std::vector<Argument> &arguments) {
        const auto views = attach(kernel, arguments);
        check(hiptime_program_add_kernel(get(), &kernel));
    }
    void add_op(const std::string &op, const std::vector<std::string> &inputs, const std::string &out,
                int64_t axis = HIPTIME_LAST_AXIS) {
        check(hiptime_program_add_op(get(), op.c_str(), axis, detail::c_strings(inputs).data(), inputs.size(),
                                     out.c_str()));
    }
    void expect(const std::string &buffer, const Argument &values) {
        const hiptime_argument view = values;
        check(hiptime_program_expect(get(), buffer.c_str(), &view));
    }
    void set_reference(const Program &reference) { check(hiptime_program_set_reference(get(), reference.get())); }
    // With no buffer, for all. NaN leaves one as it is.
    void set_tolerance(double rtol, double atol, const char *buffer = nullptr) {
        check(hiptime_program_set_tolerance(get(), buffer, rtol, atol));
    }
    hiptime_program *get() const { return handle_.get(); }

private:
    template <class F, class First, class... A>
    Program(F make, First first, A... rest) : handle_(detail::get<hiptime_program *>(make, first, rest...)) {}

    // Points the kernel at the views that it returns.
    static std::vector<hiptime_argument> attach(Kernel &kernel, const std::vector<Argument> &arguments) {
        std::vector<hiptime_argument> views(arguments.begin(), arguments.end());
        kernel.arguments = views.data();
        kernel.argument_count = views.size();
        return views;
    }
    detail::Owner<hiptime_program> handle_;
};

// `function` takes the stream as a void *, or nothing.
template <class F> double time_loop(const Context &ctx, uint64_t n, F &&function) {
    std::exception_ptr thrown;
    detail::Call<F> call{function, thrown};
    double time_us = 0;
    detail::check(hiptime_time_loop(ctx.get(), n, call.run, &call, &time_us), thrown);
    return time_us;
}

inline double time_op(const Context &ctx, const std::string &op, const std::vector<std::string> &inputs, uint64_t n) {
    return detail::get<double>(hiptime_time_op, ctx.get(), op.c_str(), detail::c_strings(inputs).data(), inputs.size(),
                               n);
}

inline double time_program(const Context &ctx, const Program &program, uint64_t n) {
    return detail::get<double>(hiptime_time_program, ctx.get(), program.get(), n);
}

inline Measurement measure(const Context &ctx, const Program &program, const Options &options = {}) {
    return Measurement(detail::get<hiptime_measurement *>(hiptime_measure_program, ctx.get(), program.get(), &options));
}

template <class F, class = std::enable_if_t<!std::is_same_v<std::decay_t<F>, Program>>>
Measurement measure(const Context &ctx, F &&function, const Options &options = {}) {
    std::exception_ptr thrown;
    detail::Call<F> call{function, thrown};
    hiptime_measurement *measured = nullptr;
    detail::check(hiptime_measure(ctx.get(), call.run, &call, &options, &measured), thrown);
    return Measurement(measured);
}

inline Report compare(const Context &ctx, const Program &old_program, const Program &new_program,
                      const Options &options = {}) {
    return Report(
        detail::get<hiptime_report *>(hiptime_compare, ctx.get(), old_program.get(), new_program.get(), &options));
}

inline Report compare_many(const Context &ctx, const Program &old_program, const std::vector<Program> &new_programs,
                           const Options &options = {}, const CompareOptions &compare_options = {}) {
    std::vector<const hiptime_program *> handles;
    for (const Program &program : new_programs) handles.push_back(program.get());
    return Report(detail::get<hiptime_report *>(hiptime_compare_many, ctx.get(), old_program.get(), handles.data(),
                                                handles.size(), &options, &compare_options));
}

struct Candidate {
    Candidate(std::string name, Program program)
        : name(std::move(name)), program(std::make_shared<Program>(std::move(program))) {}
    Candidate(std::string name, std::function<void(void *stream)> function)
        : name(std::move(name)), function(std::move(function)) {}

    std::string name;
    std::shared_ptr<const Program> program;
    std::function<void(void *)> function;
};

inline Report race(const Context &ctx, const std::vector<Candidate> &candidates, const Options &options = {},
                   const RaceOptions &race_options = {}) {
    using Call = detail::Call<const std::function<void(void *)>>;
    std::exception_ptr thrown;
    std::vector<Call> calls;
    calls.reserve(candidates.size());
    std::vector<hiptime_candidate> views;
    for (const Candidate &one : candidates) {
        if (one.program) views.push_back({one.name.c_str(), one.program->get(), nullptr, nullptr});
        else views.push_back({one.name.c_str(), nullptr, Call::run, &calls.emplace_back(Call{one.function, thrown})});
    }
    hiptime_report *made = nullptr;
    const hiptime_status status = hiptime_race(ctx.get(), views.data(), views.size(), &options, &race_options, &made);
    Report report(made);
    detail::check(status, thrown);
    return report;
}

inline Report race_file(const Context &ctx, const std::string &path, const std::vector<std::string> &params,
                        const Options &options, const RaceOptions &race_options = {}) {
    return Report(detail::get<hiptime_report *>(hiptime_race_file, ctx.get(), path.c_str(),
                                                detail::c_strings(params).data(), params.size(), &options,
                                                &race_options));
}

class Winners {
public:
    Winners(const std::string &store, const std::string &program_file, const Context &ctx)
        : handle_(detail::get<hiptime_winners *>(hiptime_winners_open, store.c_str(), program_file.c_str(), ctx.get(),
                                                 nullptr)) {}
    Winners(const std::string &store, const std::string &program_file, const std::string &arch)
        : handle_(detail::get<hiptime_winners *>(hiptime_winners_open, store.c_str(), program_file.c_str(), nullptr,
                                                 arch.c_str())) {}

    // Empty if there is none.
    Winner lookup(const std::vector<std::string> &problem) const {
        return Winner(detail::get<hiptime_winner *>(hiptime_winners_lookup, handle_.get(),
                                                    detail::c_strings(problem).data(), problem.size()));
    }

private:
    detail::Owner<hiptime_winners> handle_;
};

class Timer {
public:
    Timer(const Context &ctx, const std::string &name)
        : handle_(detail::get<hiptime_timer *>(hiptime_timer_new, ctx.get(), name.c_str())) {}

    void start() { check(hiptime_timer_start(get())); }
    void stop() { check(hiptime_timer_stop(get())); }
    void reset() { check(hiptime_timer_reset(get())); }
    void pre_alloc(size_t intervals) { check(hiptime_timer_pre_alloc(get(), intervals)); }
    size_t size() const { return detail::get<size_t>(hiptime_timer_size, get()); }
    double elapsed(bool reset = true) { return detail::get<double>(hiptime_timer_elapsed, get(), reset); }
    std::vector<double> elapsed_list(bool reset = true) {
        std::vector<double> times_us(size());
        check(hiptime_timer_elapsed_list(get(), reset, times_us.data(), times_us.size()));
        return times_us;
    }
    hiptime_timer *get() const { return handle_.get(); }

private:
    detail::Owner<hiptime_timer> handle_;
};

} // namespace hiptime
