#include "cufft/callbacks.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <bit>

namespace gyre::providers {
namespace {

constexpr std::size_t max_words = 64;

#if CUDART_VERSION >= 12080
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

const void* word_writer_kernel() {
  static auto* const kernel = [] {
    cudaLibrary_t library = nullptr;
    cudaKernel_t found = nullptr;
    check(cudaLibraryLoadData(&library, word_writer, nullptr, nullptr, 0, nullptr, nullptr, 0), "cudaLibraryLoadData");
    check(cudaLibraryGetKernel(&found, library, "write_words"), "cudaLibraryGetKernel");
    return found;
  }();
  return kernel;
}

constexpr auto set_callback = cufftXtSetJITCallback;
#else
const void* word_writer_kernel() { throw Declined("callbacks need a build with CUDA 12.8 or later"); }
constexpr auto set_callback = [](auto... /*arguments*/) { return CUFFT_NOT_SUPPORTED; };
#endif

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

}  // namespace

Callbacks::Callbacks(const Call& call, ProviderContext& context)
    : call_(call),
      compute_capability_(context.compute_capability),
      words_(context.allocate(max_words * sizeof(std::uint64_t))),
      caller_info_(words_.get()) {
  if (call.tensors.size() + call.attributes.get<std::int64_t>("values") > max_words)
    throw Declined("its callbacks take at most 64 buffers and values");
  word_writer_kernel();
}

std::string Callbacks::own_work(const Call& call, Side side) {
  if (!call.attributes.contains(side == Side::load ? "load" : "store")) return "";
  const std::string arguments = "(index, (char*)&element, (char*)words, (char*)words + " +
                                std::to_string(call.tensors.size() * sizeof(void*)) + ")";
  return side == Side::load ? "gyre_load" + arguments + ";" : "if (!gyre_store" + arguments + ") return;";
}

void Callbacks::attach(cufftHandle plan, Side side, const std::string& work, const std::string& place) {
  if (work.empty() && place == "index") return;
  const bool stores = side == Side::store;
  // In the order of cufftXtCallbackType.
  constexpr std::array types{Type::c32, Type::c64, Type::f32, Type::f64};
  constexpr std::array names{"float2", "double2", "float", "double"};
  const auto type = std::ranges::find(types, call_[stores ? "out" : "in"].type) - types.begin();
  // cuFFT declares it itself, so it has its very types and no C linkage.
  const std::string source = call_.attributes.get<std::string>(stores ? "store" : "load") + "typedef " +
                             names.at(type) + " T;\n__device__ " +
                             (stores ? "void gyre_cufft_store(void* data, unsigned long long index, T element, "
                                     : "T gyre_cufft_load(void* data, unsigned long long index, ") +
                             "void* words, void*) {\n  index = " + place + ";\n  " +
                             (stores ? work + "\n  ((T*)data)[index] = element;"
                                     : "T element = ((const T*)data)[index];\n  " + work + "\n  return element;") +
                             "\n}\n";
  const std::string& code = code_.emplace_back(compile_for_linking(source, compute_capability_));
  const auto kind = static_cast<cufftXtCallbackType>((stores ? CUFFT_CB_ST_COMPLEX : CUFFT_CB_LD_COMPLEX) + type);
  check(set_callback(plan, stores ? "gyre_cufft_store" : "gyre_cufft_load", code.data(), code.size(), kind,
                     &caller_info_),
        "cufftXtSetJITCallback");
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
