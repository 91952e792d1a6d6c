// The application's kernels. on_host.cpp runs the same source for the stand-in, which gives `at` and `variable` their use.
#ifdef __HIP__
#include <hip/hip_runtime.h>
template <class T> __device__ T &at(T *pointer) { return *pointer; }
#define variable(name) name
#define item (int(__builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x()))
#endif

struct Operands {
    int count;
    const float *left;
    float weight;
    const float *right;
    float *sum;
};

struct Link {
    Link *next;
    float value;
    int visits;
};

__device__ float factors[4] = {1, 1, 1, 1};
__device__ int calls;
__device__ int unrelated;

extern "C" __global__ void scale(const float *x, float *y, float factor, int count) {
    if (item < count) at(y + item) = factor * at(x + item);
}

template <int STEP> __global__ void add(float *x, int count) {
    if (item < count) at(x + item) += STEP;
}

extern "C" __global__ void weigh(Operands operands) {
    // The operands overlap, so one thread does it all.
    for (int i = 0; item == 0 && i < operands.count; i++)
        at(operands.sum + i) = at(operands.left + i) + operands.weight * at(operands.right + i);
}

extern "C" __global__ void gather(const float *const *rows, const int *indices, float *y) {
    at(y + item) = at(at(rows + at(indices + item)) + item);
}

// It changes numbers that lie beside pointers, and pointers too.
extern "C" __global__ void reverse(Link **head) {
    if (item > 0) return;
    Link *before = nullptr;
    for (Link *link = at(head), *next; link; before = link, link = next) {
        next = at(&link->next);
        at(&link->next) = before;
        at(&link->visits) += 1;
    }
    at(head) = before;
}

extern "C" __global__ void by_variables(const float *x, float *y) {
    at(y + item) = at(x + item) * at(&variable(factors)[item % 4]);
    if (item == 0) at(&variable(calls)) += 1;
}

extern "C" __global__ void largest(const float *begin, const float *end, float *result) {
    if (item > 0) return;
    float most = at(begin);
    for (const float *x = begin; x != end; x++) most = at(x) > most ? at(x) : most;
    at(result) = most;
}

extern "C" __global__ void differences(const float *x, float *y, int distance) {
    at(y + item) = at(x + item) - at(x + item - distance);
}

// Its result is another at every address.
extern "C" __global__ void own_address(unsigned long *y) { at(y + item) = (unsigned long)y * 0x9e3779b97f4a7c15; }

// As with atomic adds, the last bits of its result differ from one process to the next.
extern "C" __global__ void rounded(const float *x, float *y) {
    at(y + item) = at(x + item) * (1 + 1.2e-7f * (((unsigned long)y * 0x9e3779b97f4a7c15 >> item) & 1));
}

extern "C" __global__ void two_results(const float *x, float *same, float *other, float step) {
    at(same + item) = 2 * at(x + item);
    at(other + item) = at(x + item) + step;
}

// Nearly all that it reads makes no difference.
extern "C" __global__ void count_ones(const float *x, int count, float *result) {
    for (int place = 0; place < count && item == 0; place++) at(result) += at(x + place) == 1;
}
