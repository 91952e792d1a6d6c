// An application that links no runtime. As Triton does, it opens one, asks that for its functions, and loads a code object.
// Its arguments are the runtime, the code object, and names of launch calls.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

static void *runtime;

template <class... Arguments> void call(const char *name, Arguments... arguments) {
    void *function = nullptr;
    auto find = (int (*)(const char *, void **, int, unsigned long, int *))dlsym(runtime, "hipGetProcAddress");
    if (find(name, &function, 600, 0, nullptr) || !function) function = dlsym(runtime, name);
    if (int code = ((int (*)(Arguments...))function)(arguments...)) exit((fprintf(stderr, "%s gave %d\n", name, code), 99));
}

struct Attribute {
    long id;
    int value[16];
};

struct Config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    Attribute *attributes;
    unsigned count;
};

int main(int count, char **words) {
    runtime = dlopen(words[1], RTLD_LAZY | RTLD_LOCAL);
    std::ifstream file(words[2], std::ios::binary);
    std::vector<char> image(std::istreambuf_iterator<char>(file), {});
    void *module, *scale, *by_variables, *factors, *none = nullptr;
    call("hipModuleLoadData", &module, image.data());
    call("hipModuleGetFunction", &scale, module, "scale");
    call("hipModuleGetFunction", &by_variables, module, "by_variables");
    // As Tensile does, it asks for a kernel that is not there, with a handle that is in use.
    void *other;
    call("hipModuleLoadData", &other, image.data());
    ((int (*)(void **, void *, const char *))dlsym(runtime, "hipModuleGetFunction"))(&by_variables, other, "missing");

    struct { float *x, *y, factor; int count; } packed = {nullptr, nullptr, 3, 64};
    float values[64];
    size_t size = sizeof packed, bytes;
    for (int place = 0; place < 64; place++) values[place] = place + 1;
    for (float **buffer : {&packed.x, &packed.y}) call("hipMalloc", buffer, sizeof values), call("hipMemcpy", *buffer, values, sizeof values, 1);
    void *each[] = {&packed.x, &packed.y, &packed.factor, &packed.count}, *extra[] = {(void *)1, &packed, (void *)2, &size, (void *)3};
    for (int place = 3; place < count; place++) {
        std::string word = words[place];
        Attribute cooperative = {2, {1}};
        Config config = {{16, 1, 1}, {4, 1, 1}, 0, nullptr, &cooperative, word == "cooperative-ex"};
        if (word == "module") call("hipModuleLaunchKernel", scale, 1, 1, 1, 64, 1, 1, 0, none, each, none);
        if (word == "ext") call("hipExtModuleLaunchKernel", scale, 64, 1, 1, 32, 1, 1, size_t(256), none, none, extra, none, none, 0);
        if (word == "cooperative") call("hipModuleLaunchCooperativeKernel", scale, 4, 1, 1, 16, 1, 1, 0, none, each);
        if (word == "ex" || word == "cooperative-ex") call("hipDrvLaunchKernelEx", &config, scale, none, extra);
        if (word == "exc") config.grid[0] = 32, config.block[0] = 2, call("hipLaunchKernelExC", &config, scale, each);
        if (word == "variables") {
            call("hipModuleGetGlobal", &factors, &bytes, module, "factors");
            call("hipMemcpy", factors, values + 1, bytes, 1);
            call("hipModuleLaunchKernel", by_variables, 1, 1, 1, 64, 1, 1, 0, none, each, none);
        }
    }
    call("hipMemcpy", values, packed.y, sizeof values, 2);
    printf("%g\n", values[63]);
}
