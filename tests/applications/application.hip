// An application for the tests of `trace` and `capture`. Each argument names something for it to do.
#include "kernels.h"
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <hip/hip_ext.h>
#include <numeric>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(call) \
    if (int code = call) exit((fprintf(stderr, "%s gave %d\n", #call, code), 99))

// HIP 5.2 lacks it.
extern "C" hipError_t hipLaunchKernel_spt(const void *, dim3, dim3, void **, size_t, hipStream_t);

const int N = 64;

template <class T> void upload(T *to, const std::vector<T> &values) {
    CHECK(hipMemcpy(to, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
}

template <class T> T *allocate(size_t count) {
    T *address;
    CHECK(hipMalloc(&address, count * sizeof(T)));
    return address;
}

template <class T> T *on_device(const std::vector<T> &values) {
    T *address = allocate<T>(values.size());
    upload(address, values);
    return address;
}

std::vector<float> ramp(int count, float first = 1) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

float *zeros(int count) { return on_device(std::vector<float>(count)); }

void print_last(const float *y, int count = N) {
    float last;
    CHECK(hipMemcpy(&last, y + count - 1, sizeof last, hipMemcpyDeviceToHost));
    printf("%g\n", last);
}

// `add<1>` on blocks of 16, then a copy, `scale`, and `add<1>` on blocks of 32.
void graph(bool is_changed) {
    float *x = on_device(ramp(N)), *copy = zeros(N), *y = zeros(N);
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t executable;
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    add<1><<<4, 16, 0, stream>>>(x, N);
    CHECK(hipMemcpyAsync(copy, x, N * sizeof(float), hipMemcpyDeviceToDevice, stream));
    scale<<<1, 64, 0, stream>>>(copy, y, 2, N);
    add<1><<<2, 32, 0, stream>>>(y, N);
    CHECK(hipStreamEndCapture(stream, &graph));
    CHECK(hipGraphInstantiateWithFlags(&executable, graph, 0));
    if (is_changed) {
        hipGraphNode_t nodes[4];
        size_t count = 4;
        float factor = 10;
        int n = N;
        void *arguments[] = {&copy, &y, &factor, &n};
        hipKernelNodeParams params = {dim3(8), nullptr, (void *)scale, dim3(8), arguments, 0};
        CHECK(hipGraphGetNodes(graph, nodes, &count));
        CHECK(hipGraphExecKernelNodeSetParams(executable, nodes[2], &params));
    }
    CHECK(hipGraphDestroy(graph));
    for (int run = 0; run < 3; run++) CHECK(hipGraphLaunch(executable, stream));
    CHECK(hipStreamSynchronize(stream));
    print_last(y);
}

// Each on a grid of another size.
void other_calls() {
    float *x = zeros(N);
    int n = N;
    void *arguments[] = {&x, &n};
    CHECK(hipLaunchKernel((void *)add<1>, 1, 64, arguments, 0, 0));
    CHECK(hipExtLaunchKernel((void *)add<1>, 2, 32, arguments, 128, 0, nullptr, nullptr, 0));
    CHECK(hipLaunchCooperativeKernel((void *)add<1>, dim3(4), dim3(16), arguments, 0, 0));
    CHECK(hipLaunchKernel_spt((void *)add<1>, 8, 8, arguments, 0, 0));
    if (hipLaunchKernel((void *)add<1>, 1, 4096, arguments, 0, 0) == hipSuccess) exit(98);
    (void)hipGetLastError();
    CHECK(hipDeviceSynchronize());
    print_last(x);
}

void pointers_in_buffers() {
    float *block = on_device(ramp(4 * N));
    std::vector<const float *> rows = {on_device(ramp(N, 1000)), block + N, nullptr, block + 3 * N};
    std::vector<int> indices(N);
    for (int place = 0; place < N; place++) indices[place] = place % 3 == 2 ? 3 : place % 3;
    float *y = zeros(N);
    gather<<<1, N>>>(on_device(rows), on_device(indices), y);
    print_last(y);
}

void list() {
    Link *links = allocate<Link>(2), *last = on_device<Link>({{nullptr, 3, 0}});
    upload<Link>(links, {{links + 1, 1, 0}, {last, 2, 0}});
    reverse<<<1, 1>>>(on_device<Link *>({links}));
}

void variables() {
    float values[] = {2, 3, 4, 5}, *x = on_device(ramp(N)), *y = zeros(N);
    CHECK(hipMemcpyToSymbol(factors, values, sizeof values));
    CHECK(hipMemcpyToSymbol(unrelated, values, sizeof(int)));
    for (int run = 0; run < 3; run++) by_variables<<<1, N>>>(x, y);
    print_last(y);
}

// Tensors side by side, far into one allocation, as a framework has them.
void pool(const std::string &kernel) {
    float *x = allocate<float>(1 << 22) + (3 << 20), *y = x + 8192;
    upload(x, ramp(8192 + 4096));
    if (kernel == "scale") scale<<<8, 64>>>(x, y, 2, 500);
    if (kernel == "differences") differences<<<1, N>>>(x + 4096, y, 4000);
    if (kernel == "rounded") for (int run = 0; run < 2; run++) rounded<<<1, N>>>(x, y);
    if (kernel == "count") count_ones<<<1, 1>>>(x, 6000, y);
    if (kernel == "largest") upload(x, {1e6f}), largest<<<1, 1>>>(x, x + 8001, y);
    print_last(y);
}

// One tensor across two mappings of a reservation that is not all mapped.
void mappings() {
    float *x, *y = zeros(N);
    CHECK(hipMemAddressReserve((void **)&x, 1 << 20, 0, nullptr, 0));
    for (float *part : {x, x + 1024}) {
        CHECK(hipMemMap(part, 4096, 0, {}, 0));
        upload(part, ramp(1024, part - x));
    }
    scale<<<1, N>>>(x + 1000, y, 2, N);
}

void beside_a_recording() {
    float *x = zeros(N);
    hipStream_t stream;
    hipGraph_t graph;
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    add<1><<<1, N>>>(x, N);
    CHECK(hipStreamEndCapture(stream, &graph));
}

void step(const std::string &word) {
    if (word == "plain") {
        float *x = on_device(ramp(N)), *y = zeros(N);
        for (int run = 1; run <= 3; run++) scale<<<1, 64>>>(x, y, run, N), add<1><<<2, 32>>>(y, N);
        scale<<<4, 16>>>(y, x, 0.5f, N);
        print_last(x);
    } else if (word == "repeated") {
        float *x = on_device(ramp(N)), *y = zeros(N);
        for (int run = 0; run < 3; run++) scale<<<1, 64>>>(x, y, 2, N);
    } else if (word == "partly") {
        float *x = on_device(ramp(N, 0)), *y = zeros(N);
        scale<<<1, 64>>>(x, y, 2, N);
        upload(x + 1, {5.0f});
        scale<<<1, 64>>>(x, y, 2, N);
    } else if (word == "aliases") {
        float *x = on_device(ramp(3 * N));
        weigh<<<1, N>>>({N, x + N + 1, 0.5f, x + 2 * N, x + 2 * N});
        print_last(x, 3 * N);
    } else if (word == "ends") {
        float *x = on_device(ramp(N));
        largest<<<1, 1>>>(x, x + N, zeros(1));
    } else if (word == "stale") {
        float *x = on_device(ramp(N));
        weigh<<<1, N>>>({0, x + 2 * N, 1, x, x});
    } else if (word == "neighbours") {
        float *x = on_device(ramp(3 * N));
        for (int run = 0; run < 2; run++) two_results<<<1, N>>>(x, x + N, x + 2 * N, run);
    } else if (word == "streams") {
        float *x = on_device(ramp(N));
        hipStream_t other;
        CHECK(hipStreamCreateWithFlags(&other, hipStreamNonBlocking));
        add<1><<<1, N>>>(x, N);
        CHECK(hipDeviceSynchronize());
        add<2><<<1, N, 0, other>>>(x, N);
        CHECK(hipDeviceSynchronize());
    } else if (word == "twins") {
        weigh<<<1, N>>>({N, on_device(ramp(N)), 2, on_device(ramp(N)), zeros(N)});
    } else if (word == "address") {
        own_address<<<1, N>>>(allocate<unsigned long>(N));
    } else if (word == "threads") {
        auto launch = [x = zeros(N)] {
            for (int run = 0; run < 50; run++) add<2><<<1, 64>>>(x, 0);
        };
        std::thread first(launch), second(launch);
        first.join(), second.join();
    } else if (word.rfind("many=", 0) == 0) {
        float *x = zeros(N);
        for (long run = 1, runs = atol(&word[5]); run <= runs; run++) {
            add<1><<<1 + run % 2, 64>>>(x, 0);
            if (run % 1000 == 0) CHECK(hipDeviceSynchronize());
        }
    } else if (word.rfind("pool=", 0) == 0) pool(word.substr(5));
    else if (word == "graph" || word == "changed-graph") graph(word != "graph");
    else if (word == "calls") other_calls();
    else if (word == "table") pointers_in_buffers();
    else if (word == "mappings") mappings();
    else if (word == "recording") beside_a_recording();
    else if (word == "list") list();
    else if (word == "variables") variables();
    else if (word == "echo") for (int c; (c = getchar()) != EOF;) putchar(c);
    else if (word == "crash") raise(SIGKILL);
    else if (word == "wait") puts("waiting"), fflush(stdout), pause();
    else exit(atoi(word.c_str()));
}

int main(int count, char **words) {
    for (int place = 1; place < count; place++) step(words[place]);
}
