// Describes a kernel to the back end, and runs its blocks.
#pragma once

namespace hiptime {

// These two are read by src/device/cpu/abi.rs.
struct Parameter {
    enum Kind : unsigned { pointer, integer, real, other } kind;
    unsigned size, offset;
};
struct Kernel {
    const Kernel *next;
    const char *name;
    const Parameter *parameters;
    size_t parameter_count;
    // Runs blocks as plain loops until none is left, or until the end of a block in which a thread had to park.
    void (*run_blocks)(Block *, const char *arguments);
    // Runs one thread of the current block.
    void (*run_thread)(Block *, const char *arguments, unsigned thread);
    unsigned wave_size;
};

namespace {

const Kernel *first_kernel;

template <auto kernel, class = decltype(kernel)> struct Entry;
template <auto kernel, bool never_throws, class... Types> struct Entry<kernel, void (*)(Types...) noexcept(never_throws)> {
    static constexpr size_t count = sizeof...(Types);
    typedef std::index_sequence_for<Types...> Indices;

    template <class T> static constexpr Parameter::Kind kind_of() {
        return std::is_pointer<T>::value          ? Parameter::pointer
               : std::is_integral<T>::value       ? Parameter::integer
               : std::is_floating_point<T>::value ? Parameter::real
                                                  : Parameter::other;
    }
    struct Layout {
        Parameter at[count + 1];
    };
    static constexpr Layout lay_out() {
        Layout layout = {{{kind_of<Types>(), sizeof(Types), alignof(Types)}..., {}}};
        unsigned end = 0;
        for (size_t i = 0; i != count; i++) {
            const unsigned alignment = layout.at[i].offset;
            layout.at[i].offset = (end + alignment - 1) / alignment * alignment;
            end = layout.at[i].offset + layout.at[i].size;
        }
        return layout;
    }
    static constexpr Layout layout = lay_out();

    template <class T> static T read(const char *from) {
        union Bytes {
            T value;
            Bytes() {}
        } bytes;
        memcpy(static_cast<void *>(&bytes.value), from, sizeof(T));
        return bytes.value;
    }

    // The bounds tell the compiler that no index overflows, which is what lets it vectorise the inner loop.
    __attribute__((flatten, noinline)) static void run_whole_block(unsigned block_x, unsigned width, Types... values) {
        if (block_x >= 1u << 20 || width == 0 || width > 1024) return;
        blockIdx.x = block_x;
        blockDim.x = width;
        has_parked = false;
        for (unsigned z = 0; z < blockDim.z; z++)
            for (unsigned y = 0; y < blockDim.y; y++)
                for (unsigned x = 0; x < width; x++) {
                    threadIdx.x = x, threadIdx.y = y, threadIdx.z = z;
                    kernel(values...);
                    if (has_parked) return;
                }
    }

    template <size_t... I> static void call(const char *arguments, std::index_sequence<I...>) {
        kernel(read<Types>(arguments + layout.at[I].offset)...);
    }
    template <size_t... I> static void call_for_whole_block(const char *arguments, std::index_sequence<I...>) {
        if constexpr (!HIPTIME_IS_OBSERVED) run_whole_block(blockIdx.x, blockDim.x, read<Types>(arguments + layout.at[I].offset)...);
    }

    static bool is_launched(const Block *block, unsigned x, unsigned y, unsigned z) {
        return uint64_t(blockIdx.x) * blockDim.x + x < block->global[0] &&
               uint64_t(blockIdx.y) * blockDim.y + y < block->global[1] &&
               uint64_t(blockIdx.z) * blockDim.z + z < block->global[2];
    }

    __attribute__((noinline, HIPTIME_INLINE_ALL)) static void run_thread(Block *block, const char *arguments, unsigned thread) {
        const unsigned width = blockDim.x, height = blockDim.y;
        threadIdx = thread < width ? dim3(thread, 0, 0) : dim3(thread % width, thread / width % height, thread / width / height);
        // The plain loop has only one order, so every thread parks first.
        if (block->is_reversed) __syncthreads();
        if (!is_launched(block, threadIdx.x, threadIdx.y, threadIdx.z)) return;
        hiptime_thread_starts(thread);
        call(arguments, Indices());
        hiptime_thread_pauses();
    }

    static void run_blocks(Block *block, const char *arguments) {
        current = block;
        gridDim = block->grid;
        blockDim = block->block;
        has_parked = false;
        const uint64_t first = block->next;
        blockIdx = dim3(first % gridDim.x, first / gridDim.x % gridDim.y, first / gridDim.x / gridDim.y);
        while (block->next < block->end) {
            block->next++;
            const bool may_loop = !HIPTIME_IS_OBSERVED && !block->is_reversed && blockIdx.x < 1u << 20;
            if (may_loop && is_launched(block, blockDim.x - 1, blockDim.y - 1, blockDim.z - 1)) {
                call_for_whole_block(arguments, Indices());
            } else {
                const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
                for (unsigned thread = 0; thread < threads && !has_parked; thread++) run_thread(block, arguments, thread);
            }
            // Threads that come after this one may still need the block's coordinates.
            if (has_parked) return;
            if (++blockIdx.x < gridDim.x) continue;
            blockIdx.x = 0;
            if (++blockIdx.y < gridDim.y) continue;
            blockIdx.y = 0;
            blockIdx.z++;
        }
    }
};

template <auto kernel> struct Registration {
    Kernel description;

    explicit Registration(const char *name) {
        typedef Entry<kernel> E;
        description = {first_kernel, name, E::layout.at, E::count, E::run_blocks, E::run_thread, warpSize};
        first_kernel = &description;
    }
};

} // namespace
} // namespace hiptime

// What follows a user's source sees the user's defines, so it names nothing but these.
template <auto kernel> using hiptime_registration = hiptime::Registration<kernel>;
typedef const hiptime::Kernel *hiptime_kernel_list;
static inline hiptime_kernel_list hiptime_first_kernel() { return hiptime::first_kernel; }

// How kernels/common.h defines a built-in kernel here: it registers itself.
#define HIPTIME_KERNEL(name, threads, ...)                         \
    static void name(__VA_ARGS__);                                 \
    static hiptime::Registration<name> name##_registration(#name); \
    static void name(__VA_ARGS__)
