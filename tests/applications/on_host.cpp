// Does the work of kernels.h for the stand-in, one item after another. See its setting KERNELS.
#include <cstring>
#include <string>
#include <tuple>

struct Device {
    void *(*locate)(Device *, const void *address, size_t bytes);
    void *(*variable)(Device *, const char *name);
};

struct Fault {};

static Device *device;
static int item;

template <class T> T &at(T *pointer) {
    void *found = device->locate(device, pointer, sizeof(T));
    return found ? *(T *)found : throw Fault();
}

#define __global__
#define __device__ static
#define variable(name) (*(decltype(&name))(device->variable)(device, #name))
#include "kernels.h"

template <class T> T next(const char *arguments, size_t &offset) {
    T value;
    offset = (offset + alignof(T) - 1) / alignof(T) * alignof(T) + sizeof(T);
    return *(T *)memcpy(&value, arguments + offset - sizeof(T), sizeof(T));
}

template <class... T> void run(void (*kernel)(T...), const char *arguments, int items) {
    size_t offset = 0;
    const std::tuple<T...> values{next<T>(arguments, offset)...};
    for (item = 0; item < items; item++) std::apply(kernel, values);
}

extern "C" void run_kernel(Device *given, const char *symbol, const char *arguments, unsigned long items) try {
    const std::string name = symbol;
    device = given;
    if (name == "_Z3addILi1EEvPfi") run(add<1>, arguments, items);
#define RUN(kernel) \
    if (name == #kernel) run(kernel, arguments, items)
    RUN(scale);
    RUN(weigh);
    RUN(gather);
    RUN(reverse);
    RUN(by_variables);
    RUN(largest);
    RUN(differences);
    RUN(own_address);
    RUN(rounded);
    RUN(count_ones);
    RUN(two_results);
} catch (Fault) {
}
