// float4, int2 and their kin.
#pragma once

namespace hiptime {

template <class T, int N> struct Components;
template <class T> struct Components<T, 1> { T x; };
template <class T> struct alignas(2 * sizeof(T)) Components<T, 2> { T x, y; };
template <class T> struct Components<T, 3> { T x, y, z; };
template <class T> struct alignas(4 * sizeof(T)) Components<T, 4> { T x, y, z, w; };

template <class T, int N> struct Vector : Components<T, N> {
    typedef T Scalar;
    Vector() = default;
    explicit Vector(T all) {
        for (int i = 0; i < N; i++) (*this)[i] = all;
    }
    template <class... Values, class = std::enable_if_t<sizeof...(Values) == N && (N > 1)>>
    constexpr Vector(Values... values) : Components<T, N>{static_cast<T>(values)...} {}
    T &operator[](int i) { return reinterpret_cast<T *>(this)[i]; }
    const T &operator[](int i) const { return reinterpret_cast<const T *>(this)[i]; }
};

// Operands are taken by value, so that one in memory is loaded and stored whole, as on a GPU.
#define HIPTIME_VECTOR_OPERATOR(op)                                                                            \
    template <class T, int N> Vector<T, N> operator op(Vector<T, N> a, Vector<T, N> b) {                       \
        for (int i = 0; i < N; i++) a[i] op## = b[i];                                                          \
        return a;                                                                                              \
    }                                                                                                          \
    template <class T, int N> Vector<T, N> operator op(Vector<T, N> a, typename Vector<T, N>::Scalar b) {      \
        return a op Vector<T, N>(b);                                                                           \
    }                                                                                                          \
    template <class T, int N> Vector<T, N> operator op(typename Vector<T, N>::Scalar a, Vector<T, N> b) {      \
        return Vector<T, N>(a) op b;                                                                           \
    }                                                                                                          \
    template <class T, int N> Vector<T, N> &operator op##=(Vector<T, N> &a, Vector<T, N> b) {                  \
        return a = a op b;                                                                                     \
    }                                                                                                          \
    template <class T, int N> Vector<T, N> &operator op##=(Vector<T, N> &a, typename Vector<T, N>::Scalar b) { \
        return a = a op b;                                                                                     \
    }
HIPTIME_VECTOR_OPERATOR(+)
HIPTIME_VECTOR_OPERATOR(-)
HIPTIME_VECTOR_OPERATOR(*)
HIPTIME_VECTOR_OPERATOR(/)
HIPTIME_VECTOR_OPERATOR(%)
HIPTIME_VECTOR_OPERATOR(<<)
HIPTIME_VECTOR_OPERATOR(>>)
HIPTIME_VECTOR_OPERATOR(&)
HIPTIME_VECTOR_OPERATOR(|)
HIPTIME_VECTOR_OPERATOR(^)

template <class T, int N> Vector<T, N> operator-(Vector<T, N> a) { return a * (T)-1; }
template <class T, int N> Vector<T, N> operator~(Vector<T, N> a) { return a ^ (T)-1; }
template <class T, int N> bool operator==(Vector<T, N> a, Vector<T, N> b) {
    for (int i = 0; i < N; i++)
        if (a[i] != b[i]) return false;
    return true;
}
template <class T, int N> bool operator!=(Vector<T, N> a, Vector<T, N> b) { return !(a == b); }

} // namespace hiptime

#define HIPTIME_VECTORS(name, T)                                                             \
    typedef hiptime::Vector<T, 1> name##1;                                                   \
    typedef hiptime::Vector<T, 2> name##2;                                                   \
    typedef hiptime::Vector<T, 3> name##3;                                                   \
    typedef hiptime::Vector<T, 4> name##4;                                                   \
    inline name##1 make_##name##1(T x) { return name##1(x); }                                \
    constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                            \
    constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                    \
    constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HIPTIME_VECTORS(char, char)
HIPTIME_VECTORS(uchar, unsigned char)
HIPTIME_VECTORS(short, short)
HIPTIME_VECTORS(ushort, unsigned short)
HIPTIME_VECTORS(int, int)
HIPTIME_VECTORS(uint, unsigned)
HIPTIME_VECTORS(long, long)
HIPTIME_VECTORS(ulong, unsigned long)
HIPTIME_VECTORS(longlong, long long)
HIPTIME_VECTORS(ulonglong, unsigned long long)
HIPTIME_VECTORS(float, float)
HIPTIME_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
