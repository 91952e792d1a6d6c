// What hiptime_time_loop adds to each call, beside a bare loop over the same callback. The target is 50 ns.
// With a store and its program file as arguments, also what a repeated lookup costs.
#define _POSIX_C_SOURCE 199309L
#include <hiptime.h>

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { CALLS = 2000000, ROUNDS = 9 };

static int count(void *calls, void *stream) {
    (void)stream;
    ++*(uint64_t *)calls;
    return 0;
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static int fail(void) {
    fprintf(stderr, "%s\n", hiptime_last_error());
    return 1;
}

static int time_lookups(const hiptime_context *ctx, const char *store, const char *program_file) {
    hiptime_winners *winners;
    if (hiptime_winners_open(store, program_file, ctx, NULL, &winners)) return fail();
    const double start = now_ns();
    for (int call = 0; call < CALLS; call++) {
        hiptime_winner *winner;
        if (hiptime_winners_lookup(winners, (const char *[]){"m=64", "n=900"}, 2, &winner) || !winner) return fail();
        hiptime_winner_free(winner);
    }
    printf("a repeated lookup: %.2f us (target: 5 us)\n", (now_ns() - start) / CALLS / 1e3);
    hiptime_winners_free(winners);
    return 0;
}

int main(int word_count, char **words) {
    hiptime_context *ctx;
    if (hiptime_context_open("auto", &ctx)) return fail();
    // Volatile, so that the bare loop makes real calls too.
    volatile hiptime_callback callback = count;
    uint64_t calls = 0;
    double bare = INFINITY, timed = INFINITY, time_us;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = now_ns();
        for (int call = 0; call < CALLS; call++) callback(&calls, NULL);
        const double middle = now_ns();
        if (hiptime_time_loop(ctx, CALLS, callback, &calls, &time_us)) return fail();
        timed = fmin(timed, (now_ns() - middle) / CALLS);
        bare = fmin(bare, (middle - start) / CALLS);
    }
    printf("per call: bare loop %.2f ns, hiptime_time_loop %.2f ns: %.2fx, %+.2f ns (target: at most +50 ns)\n", bare,
           timed, timed / bare, timed - bare);
    const int failed = word_count > 2 && time_lookups(ctx, words[1], words[2]);
    hiptime_context_free(ctx);
    return failed;
}
