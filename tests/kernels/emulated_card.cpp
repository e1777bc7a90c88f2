// A card for `torch:cpu`. It is the plug-in's own Driver, over a stand-in for libcuda that hands
// each launch to emulator.py. That runs the kernel's source in Triton's interpreter.
#include <ATen/record_function.h>
#include <dlfcn.h>

#include <nlohmann/json.hpp>

#include "device/torch/cuda/driver.h"

namespace {

using nlohmann::json;
using namespace rollmark;
using namespace rollmark::libtorch;

/// Gives 0 if all is well.
using Listener = int(const char* event);

Listener* listener = nullptr;
int architecture = 0;
/// Of ATen's operations. The listener's own do not count.
thread_local int depth = 0;
thread_local int contexts = 0;
/// What libcuda is not told: the sizes of the cubin and of the tensors.
thread_local json sizes;
/// And the work that is being recorded.
thread_local const Operation* recorded_work = nullptr;

/// A replay does the work again, and the listener holds its launches to the recorded ones.
struct Graph {
  int number;
  Operation work;
};
thread_local std::unique_ptr<Graph> recording;

struct Function {
  const void* image;
  std::string name{};
  int most_shared_bytes = 48 * 1024;
};

bool tell(const json& event) {
  ++depth;
  const int status = listener(event.dump().c_str());
  --depth;
  return status == 0;
}

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& operation) {
  if (depth++ > 0) return nullptr;
  json tensors = json::array();
  for (const c10::IValue& input : operation.inputs()) {
    if (!input.isTensor() || !input.toTensor().defined()) continue;
    const Tensor& tensor = input.toTensor();
    tensors.push_back({number_of(tensor.const_data_ptr()), tensor.sizes().vec()});
  }
  tell({{"kind", "operation"}, {"name", operation.name()}, {"tensors", tensors}});
  return nullptr;
}

void leave(const at::RecordFunction& /*operation*/, at::ObserverContext* /*context*/) { --depth; }

const char* own_file() {
  Dl_info library{};
  dladdr(static_cast<const void*>(&listener), &library);
  return library.dli_fname;
}

class EmulatedCard final : public Card {
 public:
  std::span<const CompiledKernel> kernels() const override { return driver_.kernels(); }
  int multiprocessors() const override { return driver_.multiprocessors(); }

  void launch(const CompiledKernel& kernel, const Launch& launch) override {
    thread_local const auto watching [[maybe_unused]] =
        at::addThreadLocalCallback(at::RecordFunctionCallback(&enter, &leave).needsInputs(true));
    sizes = {{"cubin", kernel.cubin.size()}, {"tensors", json::array()}};
    for (const Argument& argument : launch.arguments) {
      if (const auto* tensor = std::get_if<Tensor>(&argument))
        sizes["tensors"].push_back(tensor->nbytes());
    }
    driver_.launch(kernel, launch, nullptr);
  }

  Operation capture(const Operation& work) override {
    recorded_work = &work;
    return [this, graph = driver_.record(driver_.new_stream(), work)] {
      driver_.replay(graph, nullptr);
    };
  }

 private:
  Driver driver_{0, own_file()};
};

}  // namespace

std::unique_ptr<Card> rollmark::libtorch::open_card(at::Device /*device*/) {
  return std::make_unique<EmulatedCard>();
}

// cuda.h declares these, so they have the real ones' types and names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#define EXPORTED extern "C" [[gnu::visibility("default")]]

EXPORTED void rollmark_emulate(int card_architecture, Listener* card_listener) {
  architecture = card_architecture;
  listener = card_listener;
}

EXPORTED CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }

EXPORTED CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = "the emulator refuses";
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice /*device*/) {
  // So few multiprocessors that a program must go on to further tiles.
  *value = 1;
  if (name == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = architecture / 10;
  if (name == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = architecture % 10;
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  *context = reinterpret_cast<CUcontext>(&architecture);
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuCtxPushCurrent(CUcontext context) {
  ++contexts;
  return context != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

EXPORTED CUresult cuCtxPopCurrent(CUcontext* /*context*/) {
  --contexts;
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  if (contexts != 1) return CUDA_ERROR_INVALID_CONTEXT;
  *module = reinterpret_cast<CUmodule>(new Function{image});
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuModuleUnload(CUmodule module) {
  delete reinterpret_cast<Function*>(module);
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  reinterpret_cast<Function*>(module)->name = name;
  *function = reinterpret_cast<CUfunction>(module);
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute name, int value) {
  if (name != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
  reinterpret_cast<Function*>(function)->most_shared_bytes = value;
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction handle,
                                   void** parameters, void** extra) {
  const unsigned shared_bytes = config->sharedMemBytes;
  const bool overlaps = config->numAttrs == 1 &&
                        config->attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  const Function& function = *reinterpret_cast<Function*>(handle);
  if (contexts != 1) return CUDA_ERROR_INVALID_CONTEXT;
  const bool has_block = parameters == nullptr && extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER &&
                         extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == CU_LAUNCH_PARAM_END;
  if (!has_block || std::cmp_greater(shared_bytes, function.most_shared_bytes))
    return CUDA_ERROR_INVALID_VALUE;
  const auto* bytes = static_cast<const std::uint8_t*>(extra[1]);
  const bool has_run =
      tell({{"kind", "launch"},
            {"image", number_of(function.image)},
            {"function", function.name},
            {"grid", {config->gridDimX, config->gridDimY, config->gridDimZ}},
            {"block", {config->blockDimX, config->blockDimY, config->blockDimZ}},
            {"overlaps", overlaps},
            {"shared_bytes", shared_bytes},
            {"parameters", std::vector(bytes, bytes + *static_cast<std::size_t*>(extra[3]))},
            {"sizes", sizes}});
  return has_run ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}

EXPORTED CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  if (contexts != 1) return CUDA_ERROR_INVALID_CONTEXT;
  *stream = reinterpret_cast<CUstream>(&architecture);
  return flags == CU_STREAM_NON_BLOCKING ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

EXPORTED CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  static std::atomic<int> graphs = 0;
  const int number = ++graphs;
  if (stream == nullptr || recording || !tell({{"kind", "capture"}, {"graph", number}}))
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  recording = std::make_unique<Graph>(number, *recorded_work);
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuStreamEndCapture(CUstream /*stream*/, CUgraph* graph) {
  auto recorded = std::move(recording);
  if (!recorded || !tell({{"kind", "end"}})) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  *graph = reinterpret_cast<CUgraph>(recorded.release());
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuGraphDestroy(CUgraph graph) {
  delete reinterpret_cast<Graph*>(graph);
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph,
                                              unsigned long long /*flags*/) {
  if (contexts != 1) return CUDA_ERROR_INVALID_CONTEXT;
  *ready = reinterpret_cast<CUgraphExec>(new Graph(*reinterpret_cast<Graph*>(graph)));
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuGraphExecDestroy(CUgraphExec graph) {
  delete reinterpret_cast<Graph*>(graph);
  return CUDA_SUCCESS;
}

EXPORTED CUresult cuGraphLaunch(CUgraphExec handle, CUstream /*stream*/) {
  const Graph& graph = *reinterpret_cast<Graph*>(handle);
  if (contexts != 1) return CUDA_ERROR_INVALID_CONTEXT;
  if (!tell({{"kind", "replay"}, {"graph", graph.number}})) return CUDA_ERROR_LAUNCH_FAILED;
  // Each launch of the work enters the context itself.
  --contexts;
  graph.work();
  ++contexts;
  return tell({{"kind", "end"}}) ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
