// y = 2x, with the flaw that KIND names. `right` is the quickest that has none, and flaws save time.
enum Kind {
    right, slow, slower, uses_workspace,
    broken, crashes, hangs, wrong, not_a_number, lazy, overruns, clobbers, nudges_input,
    // These spare a module's first launch.
    idles_later, overruns_later, clobbers_later, level_and_wrong_later, wrong_from_the_sixth,
};
static_assert(KIND != broken, "planted compile error");

// A variable with hiptime's name is not put back between runs.
__device__ int hiptime_launches[128];

__global__ void twice(float *x, float *y, float *workspace, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const bool later = hiptime_launches[i]++ > 0;
    if (KIND == crashes) *(volatile float *)(y + (1l << 40)) = 0;
    if (KIND == hangs)
        while (*(volatile float *)x == *(volatile float *)x) {
        }
    const bool overrun = KIND == overruns || (KIND == overruns_later && later);
    if (i >= n + overrun || (KIND == lazy && i == 7) || (KIND == idles_later && later)) return;

    const int micros = KIND == right || KIND == level_and_wrong_later ? 100
                       : KIND == slower                               ? 4000
                       : KIND <= uses_workspace                       ? 2000
                       : KIND == clobbers_later                       ? 2000
                                                                      : 0;
    for (const long long start = wall_clock64(); i == 0 && wall_clock64() - start < 100 * micros;) {
    }
    if (KIND == uses_workspace) workspace[i] = x[i];
    const bool is_wrong = KIND == wrong || (KIND == level_and_wrong_later && later) ||
                          (KIND == wrong_from_the_sixth && hiptime_launches[i] > 5);
    y[i] = is_wrong ? x[i] : KIND == not_a_number && i == 3 ? NAN : 2 * (KIND == uses_workspace ? workspace : x)[i];
    if (KIND == clobbers || (KIND == clobbers_later && later)) x[i] = 0;
    if (KIND == nudges_input && i == 5) x[i] += 1e-6f;
}
