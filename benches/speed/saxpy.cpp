// saxpy as a plain loop, on threads that stay up. Prints the microseconds of one pass.
#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

int main(int, char **arguments) {
    const size_t n = std::atol(arguments[1]), passes = std::atol(arguments[2]), cores = std::atol(arguments[3]);
    std::vector<float> x(n, 0.5f), y(n, 0.25f);
    std::barrier together(cores);
    std::chrono::steady_clock::time_point start;
    const auto work = [&](size_t core) {
        for (size_t pass = 0; pass <= passes; pass++) {
            for (size_t i = n * core / cores, end = n * (core + 1) / cores; i < end; i++) y[i] = 2.0f * x[i] + y[i];
            together.arrive_and_wait();
            if (core == 0 && pass == 0) start = std::chrono::steady_clock::now();
        }
    };
    std::vector<std::jthread> threads;
    for (size_t core = 1; core < cores; core++) threads.emplace_back(work, core);
    work(0);
    std::printf("%f", std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / passes);
    return y[n / 2] <= 0;
}
