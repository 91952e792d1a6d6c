// HIP's vectors have arithmetic, and CUDA's do not. As templates these give way to a source's own operators.

#define HIPTIME_EACH_2(op, a, b) a(x) op b(x), a(y) op b(y)
#define HIPTIME_EACH_3(op, a, b) HIPTIME_EACH_2(op, a, b), a(z) op b(z)
#define HIPTIME_EACH_4(op, a, b) HIPTIME_EACH_3(op, a, b), a(w) op b(w)
#define HIPTIME_LEFT(part) left.part
#define HIPTIME_RIGHT(part) right.part
#define HIPTIME_SCALAR(part) scalar

#define HIPTIME_VECTOR_OPERATOR(op, V, T, EACH)                                               \
    template <class = void> __device__ inline V operator op(const V &left, const V &right) {  \
        return {EACH(op, HIPTIME_LEFT, HIPTIME_RIGHT)};                                       \
    }                                                                                         \
    template <class = void> __device__ inline V operator op(const V &left, T scalar) {        \
        return {EACH(op, HIPTIME_LEFT, HIPTIME_SCALAR)};                                      \
    }                                                                                         \
    template <class = void> __device__ inline V operator op(T scalar, const V &right) {       \
        return {EACH(op, HIPTIME_SCALAR, HIPTIME_RIGHT)};                                     \
    }                                                                                         \
    template <class Other> __device__ inline V &operator op##=(V &left, const Other &right) { \
        return left = left op right;                                                          \
    }
#define HIPTIME_VECTOR(V, T, EACH)                                                  \
    HIPTIME_VECTOR_OPERATOR(+, V, T, EACH) HIPTIME_VECTOR_OPERATOR(-, V, T, EACH)   \
    HIPTIME_VECTOR_OPERATOR(*, V, T, EACH) HIPTIME_VECTOR_OPERATOR(/, V, T, EACH)   \
    template <class = void> __device__ inline V operator-(const V &vector) { return vector * (T)-1; }
#define HIPTIME_VECTORS(name, T)                                                          \
    HIPTIME_VECTOR(name##2, T, HIPTIME_EACH_2) HIPTIME_VECTOR(name##3, T, HIPTIME_EACH_3) \
    HIPTIME_VECTOR(name##4, T, HIPTIME_EACH_4)

HIPTIME_VECTORS(int, int)
HIPTIME_VECTORS(uint, unsigned)
HIPTIME_VECTORS(float, float)
// CUDA 13 deprecates double4.
#pragma nv_diag_suppress 1444
HIPTIME_VECTORS(double, double)
#pragma nv_diag_default 1444
