// y = 2x, with a flaw for each value of KIND that is not `right`, `also_right` or `slow`.
enum Kind { right, also_right, slow, broken, crashes, hangs, wrong, not_a_number, lazy, overruns, clobbers };
static_assert(KIND != broken, "planted compile error");

__global__ void twice(float *x, float *y, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (KIND == crashes) *(volatile float *)(y + (1l << 40)) = 0;
    if (KIND == hangs)
        while (*(volatile float *)x == *(volatile float *)x) {
        }
    if (i >= n + (KIND == overruns) || (KIND == lazy && i == 7)) return;
    const int ticks = KIND == slow ? 2000 : KIND <= also_right ? 200 : 0;
    for (const long long start = wall_clock64(); wall_clock64() - start < ticks;) {
    }
    y[i] = KIND == wrong ? x[i] : KIND == not_a_number && i == 3 ? NAN : 2 * x[i];
    if (KIND == clobbers) x[i] = y[i] = 0;
}
