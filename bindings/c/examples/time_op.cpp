// A compiler's time_op, in the manner of MIGraphX, on hiptime.
//
//     time_op FILE SYMBOL GLOBAL LOCAL SHAPE...
#include <hiptime.hpp>

#include <fstream>
#include <iostream>
#include <iterator>

// What the compiler has for a compiled op. Its arguments are pointers alone, the output among them.
struct code_object_op {
    std::vector<char> code_object;
    std::string symbol_name;
    size_t global, local;
    std::vector<std::string> expected_inputs; // such as "f16:64x128:strides=1x64"
};

// Milliseconds for one run, on generated inputs.
double time_op(const hiptime::Context &device, void *stream, const code_object_op &op) {
    hiptime::Kernel kernel;
    kernel.object = op.code_object.data();
    kernel.object_bytes = op.code_object.size();
    kernel.entry = op.symbol_name.c_str();
    kernel.global[0] = op.global;
    kernel.block[0] = op.local;
    const std::vector<hiptime::Argument> inputs(op.expected_inputs.begin(), op.expected_inputs.end());
    return hiptime::measure(device.adopt_stream(stream), hiptime::Program::kernel(kernel, inputs))->time_us / 1000;
}

int main(int count, char **words) try {
    std::ifstream file(count > 5 ? words[1] : "", std::ios::binary);
    if (!file) throw std::runtime_error("usage: time_op FILE SYMBOL GLOBAL LOCAL SHAPE..., FILE being a code object");
    const code_object_op op{{std::istreambuf_iterator<char>(file), {}}, words[2], std::stoul(words[3]),
                            std::stoul(words[4]), {words + 5, words + count}};
    const hiptime::Context device;
    std::cout << time_op(device, device.stream(), op) << " ms on " << device.description() << "\n";
} catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
}
