// A strict stand-in for libcuda, written against NVIDIA's cuda.h. It has an sm_80 and an sm_90, and runs no GPU code.
//
// A call that the real driver refuses, or takes and gets wrong, aborts. On a simulated clock a kernel takes 10 us, and
// a spin as long as it is told to. One with `crash` in its name poisons the context. Launches are logged to the file in
// STANDIN_LOG. Its compile-time VERSION decides what it exports.
//
// These variables make it misbehave:
//   STANDIN_TICKS_PER_NS    the rate of CUPTI's clock, as when a profiler has given it one
//   STANDIN_RECORD_SCALE    a factor on the times in records, which CUPTI's clock does not show
//   STANDIN_WILD_RECORDS    how many of each recording's first records are stamped by another clock
//   STANDIN_LATE_SPIN_US    a delay before the first spin that has a length
#include "image.h"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <mutex>
#include <set>
#include <utility>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "%s: %s\n", __func__, #condition), abort()))
#define IN_CONTEXT                                                                                                     \
    const std::lock_guard<std::mutex> guard(mutex);                                                                    \
    REQUIRE(!stack.empty());                                                                                           \
    if (poisoned) return CUDA_ERROR_ILLEGAL_ADDRESS

struct CUctx_st {};
struct Object {
    CUcontext context;
};
struct CUfunc_st : Object {
    std::string name;
    std::vector<Parameter> parameters;
    int dynamic_shared = 48 << 10;
};
struct CUmod_st : Object {
    std::map<std::string, CUfunc_st> functions;
    std::map<std::string, std::vector<char>> variables;
};
struct CUstream_st : Object {
    int captured = -1;
};
struct CUevent_st : Object {
    double micros = -1;
};
struct CUgraph_st : Object {
    int nodes;
};
struct CUgraphExec_st : CUgraph_st {};

namespace {

constexpr int most_shared = 163 << 10;
std::mutex mutex;
CUctx_st primary[2];
thread_local std::vector<CUcontext> stack;
std::set<const Object *> objects;
std::map<CUdeviceptr, size_t> allocations;
std::atomic<bool> started;
bool crashing, poisoned;
double now_micros;

// CUPTI's record of a kernel, as far as its name.
struct Activity {
    uint32_t kind, unused[3];
    uint64_t start, end, completed;
    uint32_t device, others[15];
    const char *name;
};
static_assert(offsetof(Activity, device) == 40 && offsetof(Activity, name) == 104);
std::set<uint32_t> recorded_kinds;
std::vector<Activity> activities;
// When the present recording began, on CUPTI's clock and on the simulated one.
uint64_t first_stamp;
double first_micros;
int wild_records;
bool has_spun;
void (*lend)(uint8_t **, size_t *, size_t *);
void (*give_back)(CUcontext, uint32_t, uint8_t *, size_t, size_t);

double setting(const char *name, double usual) { return getenv(name) ? atof(getenv(name)) : usual; }
uint64_t cupti_now() {
    static const double rate = setting("STANDIN_TICKS_PER_NS", 1);
    return rate * std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}
void record(const char *name, double micros) {
    const bool is_wild = wild_records-- > 0;
    const double rate = is_wild ? 1 : setting("STANDIN_TICKS_PER_NS", 1) * setting("STANDIN_RECORD_SCALE", 1);
    const uint64_t start = first_stamp + (uint64_t)(1000 * (now_micros - first_micros) * rate) + (is_wild ? 1ull << 47 : 0);
    activities.push_back({10, {}, start, start + (uint64_t)(1000 * micros * rate), 0, 0, {}, name});
}

template <class T> CUresult make(T **handle) {
    objects.insert(*handle = new T());
    (*handle)->context = stack.back();
    return CUDA_SUCCESS;
}
template <class T> T &live(T *handle) {
    REQUIRE(objects.count(handle) && handle->context == stack.back());
    return *handle;
}
template <class T> CUresult destroy(T *handle) {
    objects.erase(&live(handle));
    delete handle;
    return CUDA_SUCCESS;
}
void *allocated(CUdeviceptr address, size_t bytes) {
    auto block = allocations.upper_bound(address);
    REQUIRE(block != allocations.begin() && (--block, address + bytes <= block->first + block->second));
    return (void *)address;
}
// Whether work on the stream runs now, and is not captured.
bool runs(CUstream stream) { return !stream || live(stream).captured < 0 || (stream->captured++, false); }
CUresult copy(void *to, const void *from, size_t bytes, CUstream stream) {
    if (runs(stream)) memcpy(to, from, bytes);
    return CUDA_SUCCESS;
}
CUresult waited() { return (poisoned = crashing) ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS; }
template <class T, class Value> CUresult give(T *place, Value value) { return *place = value, CUDA_SUCCESS; }

} // namespace

CUresult cuInit(unsigned flags) { return REQUIRE(flags == 0), give(&started, true); }
CUresult cuDriverGetVersion(int *version) { return give(version, VERSION); }
CUresult cuGetErrorName(CUresult code, const char **name) {
    return code == 700 ? give(name, "CUDA_ERROR_ILLEGAL_ADDRESS") : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuDeviceGetCount(int *count) { return REQUIRE(started), give(count, 2); }
// A device is not its ordinal, so that mixing them up shows.
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return REQUIRE(ordinal < 2), give(device, 80 + 10 * ordinal); }
CUresult cuDeviceGetName(char *name, int room, CUdevice) { return snprintf(name, room, "Stand-in"), CUDA_SUCCESS; }
CUresult cuDeviceGetPCIBusId(char *address, int room, CUdevice device) {
    return snprintf(address, room, "0000:%d:00.0", device), CUDA_SUCCESS;
}
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { return give(bytes, 1ul << 30); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    REQUIRE(device == 80 || device == 90);
#define IS(name, number)                                                                                               \
    if (which == CU_DEVICE_ATTRIBUTE_##name) return give(value, number)
    IS(COMPUTE_CAPABILITY_MAJOR, device / 10);
    IS(COMPUTE_CAPABILITY_MINOR, 0);
    IS(MULTIPROCESSOR_COUNT, 4);
    IS(WARP_SIZE, 32);
    IS(MAX_THREADS_PER_BLOCK, 1024);
    IS(MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10);
    IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, most_shared);
    IS(L2_CACHE_SIZE, 1 << 20);
    IS(MAX_GRID_DIM_X, 0x7fffffff);
    IS(MAX_GRID_DIM_Y, 65535);
    IS(MAX_GRID_DIM_Z, 65535);
    IS(MAX_BLOCK_DIM_X, 1024);
    IS(MAX_BLOCK_DIM_Y, 1024);
    IS(MAX_BLOCK_DIM_Z, 64);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    return REQUIRE(device == 80 || device == 90), give(context, &primary[device == 90]);
}
CUresult cuCtxGetCurrent(CUcontext *context) { return give(context, stack.empty() ? nullptr : stack.back()); }
CUresult cuCtxPushCurrent(CUcontext context) { return REQUIRE(context), stack.push_back(context), CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext *context) {
    return REQUIRE(!stack.empty()), *context = stack.back(), stack.pop_back(), CUDA_SUCCESS;
}
CUresult cuCtxSynchronize() {
    IN_CONTEXT;
    return waited();
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    IN_CONTEXT;
    return give(free, *total = 1ul << 30);
}
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    IN_CONTEXT;
    if (bytes > 1ul << 30) return CUDA_ERROR_OUT_OF_MEMORY;
    return give(&allocations[*address = (CUdeviceptr)calloc(bytes, 1)], bytes);
}
CUresult cuMemFree(CUdeviceptr address) {
    IN_CONTEXT;
    return REQUIRE(allocations.erase(address)), free((void *)address), CUDA_SUCCESS;
}
CUresult cuMemHostAlloc(void **host, size_t bytes, unsigned flags) {
    return REQUIRE(flags & CU_MEMHOSTALLOC_DEVICEMAP), cuMemAlloc((CUdeviceptr *)host, bytes);
}
CUresult cuMemFreeHost(void *host) { return cuMemFree((CUdeviceptr)host); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned) {
    IN_CONTEXT;
    return give(address, (CUdeviceptr)host);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    IN_CONTEXT;
    return copy(allocated(to, bytes), from, bytes, stream);
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    IN_CONTEXT;
    return copy(to, allocated(from, bytes), bytes, stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    IN_CONTEXT;
    return copy(allocated(to, bytes), allocated(from, bytes), bytes, stream);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned, CUjit_option *, void **) {
    IN_CONTEXT;
    const Image read((const char *)image);
    if (read.capability && read.capability != (stack.back() == primary ? 80 : 90)) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    make(module);
    for (const auto &[name, parameters] : read.kernels)
        objects.insert(&((*module)->functions[name] = {{stack.back()}, name, parameters}));
    for (const auto &[name, bytes] : read.variables) (*module)->variables[name].resize(bytes);
    return CUDA_SUCCESS;
}
CUresult cuModuleUnload(CUmodule module) {
    IN_CONTEXT;
    for (const auto &named : live(module).functions) objects.erase(&named.second);
    return destroy(module);
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    IN_CONTEXT;
    return live(module).functions.count(name) ? give(function, &module->functions[name]) : CUDA_ERROR_NOT_FOUND;
}
CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    IN_CONTEXT;
    if (!live(module).variables.count(name)) return CUDA_ERROR_NOT_FOUND;
    auto &variable = module->variables[name];
    *bytes = variable.size();
    return give(address, (CUdeviceptr)variable.data());
}
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function) {
    IN_CONTEXT;
    if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return give(value, live(function).dynamic_shared);
    return give(value, which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
    IN_CONTEXT;
    REQUIRE(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= most_shared);
    return give(&live(function).dynamic_shared, value);
}
#if VERSION >= 12040
CUresult cuFuncGetParamInfo(CUfunction function, size_t place, size_t *offset, size_t *size) {
    IN_CONTEXT;
    if (place >= live(function).parameters.size()) return CUDA_ERROR_INVALID_VALUE;
    return *offset = function->parameters[place].offset, give(size, function->parameters[place].size);
}
#endif
CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz,
                        unsigned shared, CUstream stream, void **pointers, void **extra) {
    IN_CONTEXT;
    REQUIRE(x && y && z && y <= 65535 && z <= 65535 && bx * by * bz <= 1024 && bz <= 64);
    REQUIRE((int)shared <= live(function).dynamic_shared && !pointers && !extra == function->parameters.empty());
    if (extra) {
        REQUIRE(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE &&
                extra[4] == CU_LAUNCH_PARAM_END);
        REQUIRE(*(size_t *)extra[3] == function->parameters.back().offset + function->parameters.back().size);
    }
    if (FILE *log = getenv("STANDIN_LOG") ? fopen(getenv("STANDIN_LOG"), "a") : nullptr)
        fprintf(log, "%s\n", function->name.c_str()), fclose(log);
    if (!runs(stream)) return CUDA_SUCCESS;
    const double spin_micros = function->name == "spin" ? *(uint64_t *)extra[1] / 1e3 : 0;
    if (spin_micros && !std::exchange(has_spun, true)) now_micros += setting("STANDIN_LATE_SPIN_US", 0);
    const double micros = spin_micros ? spin_micros + 1 : 10;
    if (recorded_kinds.count(10)) record(function->name.c_str(), micros - 1);
    now_micros += micros;
    crashing |= function->name.find("crash") != std::string::npos;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    IN_CONTEXT;
    return REQUIRE(flags == CU_STREAM_NON_BLOCKING), make(stream);
}
CUresult cuStreamDestroy(CUstream stream) {
    IN_CONTEXT;
    return destroy(stream);
}
CUresult cuStreamSynchronize(CUstream stream) {
    IN_CONTEXT;
    return REQUIRE(runs(stream)), waited();
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
    IN_CONTEXT;
    return live(event), runs(stream), CUDA_SUCCESS;
}
CUresult cuEventCreate(CUevent *event, unsigned flags) {
    IN_CONTEXT;
    return REQUIRE(!(flags & CU_EVENT_DISABLE_TIMING)), make(event);
}
CUresult cuEventDestroy(CUevent event) {
    IN_CONTEXT;
    return destroy(event);
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
    IN_CONTEXT;
    return give(&live(event).micros, runs(stream) ? now_micros : -1);
}
CUresult cuEventQuery(CUevent event) {
    IN_CONTEXT;
    return live(event), waited();
}
CUresult cuEventSynchronize(CUevent event) { return cuEventQuery(event); }
// From 12.8 the header renames this one. Drivers still export the name that older ones have.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *millis, CUevent start, CUevent stop) {
    IN_CONTEXT;
    REQUIRE(live(start).micros >= 0 && live(stop).micros >= 0);
    return give(millis, (stop->micros - start->micros) / 1e3);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
    IN_CONTEXT;
    return stream ? give(&live(stream).captured, 0) : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    IN_CONTEXT;
    REQUIRE(live(stream).captured >= 0);
    return make(graph), (*graph)->nodes = stream->captured, give(&stream->captured, -1);
}
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *, size_t *count) {
    IN_CONTEXT;
    return give(count, live(graph).nodes);
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long) {
    IN_CONTEXT;
    return make(executable), give(&(*executable)->nodes, live(graph).nodes);
}
CUresult cuGraphDestroy(CUgraph graph) {
    IN_CONTEXT;
    return destroy(graph);
}
CUresult cuGraphExecDestroy(CUgraphExec executable) {
    IN_CONTEXT;
    return destroy(executable);
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    IN_CONTEXT;
    return REQUIRE(runs(stream)), give(&now_micros, now_micros + 10 * live(executable).nodes);
}

extern "C" size_t standin_live_objects() { return objects.size() + allocations.size(); }

// The same library stands in for CUPTI, by which a kernel takes 1 us less.
extern "C" {
int cuptiActivityRegisterCallbacks(decltype(lend) first, decltype(give_back) second) {
    return lend = first, give_back = second, 0;
}
int cuptiGetTimestamp(uint64_t *stamp) { return *stamp = cupti_now(), 0; }
int cuptiActivityEnable(uint32_t kind) {
    REQUIRE(lend && recorded_kinds.insert(kind).second);
    first_stamp = cupti_now();
    first_micros = now_micros;
    wild_records = setting("STANDIN_WILD_RECORDS", 0);
    return 0;
}
int cuptiActivityDisable(uint32_t kind) { return recorded_kinds.erase(kind), 0; }
int cuptiActivityFlushAll(uint32_t) {
    uint8_t *buffer;
    size_t room, most, bytes = activities.size() * sizeof(Activity);
    lend(&buffer, &room, &most);
    REQUIRE(bytes <= room && (size_t)buffer % 8 == 0);
    memcpy(buffer, activities.data(), bytes);
    return activities.clear(), give_back(nullptr, 0, buffer, room, bytes), 0;
}
int cuptiActivityGetNextRecord(uint8_t *buffer, size_t bytes, uint8_t **record) {
    *record = *record ? *record + sizeof(Activity) : buffer;
    return *record < buffer + bytes ? 0 : 12;
}
int cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t *count) { return *count = 0; }
int cuptiGetResultString(int, const char **) { return 1; }

// And for NVML.
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **) { return strcmp(address, "0000:80:00.0"); }
int nvmlDeviceGetClockInfo(void *, unsigned, unsigned *mhz) { return *mhz = 1410, 0; }
}
