#include "cufft/callbacks.hpp"

#include <dlfcn.h>

#include <bit>

#if CUDART_VERSION >= 12080 && __has_include(<nvrtc.h>)
#include <nvrtc.h>

namespace gyre::providers {
namespace {

constexpr std::size_t max_words = 64;
constexpr long long least_awkward_prime = 127;

// A plan has one address for its callbacks, while a run has any tensors and may be replayed at any time. So the words
// travel as a kernel's parameter, which a graph keeps a copy of.
constexpr const char* word_writer = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry write_words(.param .u64 to, .param .align 8 .b8 words[512]) {
  .reg .u32 %thread;
  .reg .u64 %offset, %from, %to, %word;
  mov.u32 %thread, %tid.x;
  mul.wide.u32 %offset, %thread, 8;
  mov.u64 %from, words;
  add.u64 %from, %from, %offset;
  ld.param.u64 %word, [%from];
  ld.param.u64 %to, [to];
  add.u64 %to, %to, %offset;
  st.u64 [%to], %word;
  ret;
})";

// cuFFT declares these itself, so they have its very types and no C linkage.
constexpr const char* load_callback = R"(
__device__ T gyre_cufft_load(void* in, unsigned long long index, void* words, void*) {
  T element = ((const T*)in)[index];
  gyre_load(index, (address)&element, (address)words, (address)words + values_offset);
  return element;
})";
constexpr const char* store_callback = R"(
__device__ void gyre_cufft_store(void* out, unsigned long long index, T element, void* words, void*) {
  if (gyre_store(index, (address)&element, (address)words, (address)words + values_offset)) ((T*)out)[index] = element;
})";

cudaKernel_t word_writer_kernel() {
  static auto* const kernel = [] {
    cudaLibrary_t library = nullptr;
    cudaKernel_t found = nullptr;
    check(cudaLibraryLoadData(&library, word_writer, nullptr, nullptr, 0, nullptr, nullptr, 0), "cudaLibraryLoadData");
    check(cudaLibraryGetKernel(&found, library, "write_words"), "cudaLibraryGetKernel");
    return found;
  }();
  return kernel;
}

// It is not linked, so that transforms work without it.
template <class Function>
Function* from_nvrtc(const char* name) {
  static const std::string file = "libnvrtc.so." + std::to_string(CUDART_VERSION / 1000);
  static void* const library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw Declined("callbacks need " + file);
  return reinterpret_cast<Function*>(function);
}
#define GYRE_NVRTC(name) from_nvrtc<decltype(name)>(#name)

std::string compile_for_linking(const std::string& source, int compute_capability) {
  nvrtcProgram program = nullptr;
  if (GYRE_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "callback.cu", 0, nullptr, nullptr) != NVRTC_SUCCESS)
    throw Declined("NVRTC cannot start");
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, GYRE_NVRTC(nvrtcDestroyProgram));
  const std::string architecture = "-arch=compute_" + std::to_string(compute_capability);
  const std::array flags{architecture.c_str(), "-dlto", "-rdc=true", "-w"};
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, 0);
    get(program, bytes.data());
    return bytes;
  };
  if (GYRE_NVRTC(nvrtcCompileProgram)(program, flags.size(), flags.data()) != NVRTC_SUCCESS)
    throw Declined("NVRTC says " + fetch(GYRE_NVRTC(nvrtcGetProgramLogSize), GYRE_NVRTC(nvrtcGetProgramLog)));
  return fetch(GYRE_NVRTC(nvrtcGetLTOIRSize), GYRE_NVRTC(nvrtcGetLTOIR));
}

// Callbacks have not been checked on the kernels that pad real data of such lengths.
void check_lengths(const Call& call, std::span<const long long> lengths) {
  for (long long length : lengths) {
    if (length == 1) throw Declined("a transform of length 1 has no kernel for a callback");
    for (long long factor = 2; factor < least_awkward_prime; ++factor) {
      while (length % factor == 0) length /= factor;
    }
    if (length != 1 && call["in"].type != call["out"].type)
      throw Declined("a real transform with callbacks needs lengths whose prime factors are below 127");
  }
}

}  // namespace

Callbacks::Callbacks(const Call& call, std::span<const long long> lengths, cufftHandle plan, ProviderContext& context)
    : words_(context.allocate(max_words * sizeof(std::uint64_t))), caller_info_(words_.get()) {
  check_lengths(call, lengths);
  if (call.tensors.size() + call.attributes.get<std::int64_t>("values") > max_words)
    throw Declined("its callbacks take at most 64 buffers and values");
  word_writer_kernel();
  for (const bool stores : {false, true}) {
    auto source = call.attributes.get<std::string>(stores ? "store" : "load");
    if (source.empty()) continue;
    // In the order of cufftXtCallbackType.
    constexpr std::array types{Type::c32, Type::c64, Type::f32, Type::f64};
    constexpr std::array names{"float2", "double2", "float", "double"};
    const auto type = std::ranges::find(types, call[stores ? "out" : "in"].type) - types.begin();
    source.append("typedef ").append(names.at(type)).append(" T;\nconstexpr int values_offset = ");
    source.append(std::to_string(call.tensors.size() * sizeof(void*)))
        .append(";")
        .append(stores ? store_callback : load_callback);
    const std::string& code = code_[stores ? 1 : 0] = compile_for_linking(source, context.compute_capability);
    const auto kind = static_cast<cufftXtCallbackType>((stores ? CUFFT_CB_ST_COMPLEX : CUFFT_CB_LD_COMPLEX) + type);
    check(cufftXtSetJITCallback(plan, stores ? "gyre_cufft_store" : "gyre_cufft_load", code.data(), code.size(), kind,
                                &caller_info_),
          "cufftXtSetJITCallback");
  }
}

void Callbacks::pass(const RunArguments& arguments) const {
  const std::size_t count = arguments.tensors.size() + arguments.values.size();
  if (count == 2) return;  // cuFFT passes in and out itself.
  std::array<std::uint64_t, max_words> words{};
  const auto address = [](void* tensor) { return std::bit_cast<std::uint64_t>(tensor); };
  std::ranges::copy(arguments.values, std::ranges::transform(arguments.tensors, words.begin(), address).out);
  void* to = words_.get();
  std::array<void*, 2> parameters{&to, words.data()};
  check(cudaLaunchKernel(word_writer_kernel(), 1, count, parameters.data(), 0, stream_of(arguments)),
        "cudaLaunchKernel");
}

}  // namespace gyre::providers

#else

gyre::providers::Callbacks::Callbacks(const Call&, std::span<const long long>, cufftHandle, ProviderContext&) {
  throw Declined("callbacks need a build with CUDA 12.8 or later, and NVRTC's header");
}

void gyre::providers::Callbacks::pass(const RunArguments&) const {}

#endif
