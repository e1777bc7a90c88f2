#include "device/torch/cuda/driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

namespace rollmark::libtorch {
namespace {

std::vector<CompiledKernel> kernels_for(int architecture) {
  std::vector<CompiledKernel> all{
#include "compiled_kernels.inc"
  };
  // Only the code for 8.0 also runs on the later cards of its generation.
  if (std::ranges::count(all, architecture, &CompiledKernel::architecture) == 0 &&
      architecture / 10 == 8) {
    architecture = 80;
  }
  std::erase_if(all, [&](const CompiledKernel& one) { return one.architecture != architecture; });
  return all;
}

/// A kernel's parameters as it reads them: each at a multiple of its size.
class Parameters {
 public:
  void operator()(const Tensor& tensor) { (*this)(tensor.const_data_ptr()); }

  template <typename Value>
  void operator()(Value value) {
    size = round_up(static_cast<int>(size), sizeof(Value));
    std::memcpy(&bytes.at(size), static_cast<const void*>(&value), sizeof(Value));
    size += sizeof(Value);
  }

  alignas(8) std::array<std::byte, 256> bytes{};
  std::size_t size = 0;
};

void* symbol_in(void* library, const char* name) {
  if (void* symbol = library != nullptr ? dlsym(library, name) : nullptr) return symbol;
  throw Error(ErrorCode::system, std::string("The NVIDIA driver lacks ") + name + ". Update it.");
}

}  // namespace

// cuda.h maps some names to their versions, such as cuCtxPushCurrent_v2, so they are expanded
// first.
#define SPELLED(name) #name
#define FUNCTION(name) reinterpret_cast<decltype(&(name))>(symbol_in(library, SPELLED(name)))

struct Driver::Functions {
  void* library;
  decltype(&cuInit) init = FUNCTION(cuInit);
  decltype(&cuGetErrorString) error_string = FUNCTION(cuGetErrorString);
  decltype(&cuDeviceGet) device = FUNCTION(cuDeviceGet);
  decltype(&cuDeviceGetAttribute) attribute = FUNCTION(cuDeviceGetAttribute);
  decltype(&cuDevicePrimaryCtxRetain) retain = FUNCTION(cuDevicePrimaryCtxRetain);
  decltype(&cuCtxPushCurrent) push = FUNCTION(cuCtxPushCurrent);
  decltype(&cuCtxPopCurrent) pop = FUNCTION(cuCtxPopCurrent);
  decltype(&cuModuleLoadData) load = FUNCTION(cuModuleLoadData);
  decltype(&cuModuleUnload) unload = FUNCTION(cuModuleUnload);
  decltype(&cuModuleGetFunction) function = FUNCTION(cuModuleGetFunction);
  decltype(&cuFuncSetAttribute) set_attribute = FUNCTION(cuFuncSetAttribute);
  decltype(&cuLaunchKernelEx) launch = FUNCTION(cuLaunchKernelEx);
  decltype(&cuStreamCreate) new_stream = FUNCTION(cuStreamCreate);
  decltype(&cuStreamBeginCapture) begin_capture = FUNCTION(cuStreamBeginCapture);
  decltype(&cuStreamEndCapture) end_capture = FUNCTION(cuStreamEndCapture);
  decltype(&cuGraphDestroy) destroy_recording = FUNCTION(cuGraphDestroy);
  decltype(&cuGraphInstantiateWithFlags) instantiate = FUNCTION(cuGraphInstantiateWithFlags);
  decltype(&cuGraphExecDestroy) destroy_graph = FUNCTION(cuGraphExecDestroy);
  decltype(&cuGraphLaunch) launch_graph = FUNCTION(cuGraphLaunch);
};

/// PyTorch makes a context current only on a thread that calls CUDA through it.
class Driver::InContext {
 public:
  explicit InContext(const Driver& driver) : cu_(*driver.cu_) {
    driver.check(cu_.push(driver.context_));
  }
  ~InContext() {
    CUcontext left = nullptr;
    cu_.pop(&left);
  }

 private:
  const Functions& cu_;
};

Driver::Driver(int gpu, const char* library) : cu_(new Functions{dlopen(library, RTLD_NOW)}) {
  check(cu_->init(0));
  check(cu_->device(&device_, gpu));
  // It is never released, since PyTorch keeps it until the process ends.
  check(cu_->retain(&context_, device_));
  multiprocessors_ = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  kernels_ = kernels_for(10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
}

Driver::~Driver() {
  try {
    const InContext context(*this);
    for (const auto& [name, loaded] : loaded_) cu_->unload(loaded.module);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the driver has shut down, with them.
  }
}

void Driver::check(CUresult result) const {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  cu_->error_string(result, &text);
  const std::string message = std::string("CUDA failed: ") + (text != nullptr ? text : "unknown");
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw DeviceFull(message + ". Free some memory.");
  throw Error(ErrorCode::system, message);
}

int Driver::attribute(CUdevice_attribute name) const {
  int value = 0;
  check(cu_->attribute(&value, name, device_));
  return value;
}

CUfunction Driver::function_of(const CompiledKernel& kernel) {
  const std::lock_guard lock(mutex_);
  Loaded& loaded = loaded_[kernel.name];
  if (loaded.function != nullptr) return loaded.function;
  if (loaded.module == nullptr) {
    loaded.image = kernel.cubin;
    check(cu_->load(&loaded.module, loaded.image.data()));
  }
  CUfunction function = nullptr;
  check(cu_->function(&function, loaded.module, kernel.function));
  check(cu_->set_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                           kernel.shared_bytes));
  return loaded.function = function;
}

void Driver::launch(const CompiledKernel& kernel, const Launch& launch, CUstream stream) {
  Parameters parameters;
  for (const Argument& argument : launch.arguments) std::visit(parameters, argument);
  for (int i = 0; i < kernel.scratch_pointers; ++i) parameters(CUdeviceptr{0});
  // As one block with its size, which the driver can hold against the kernel's.
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, parameters.bytes.data(),
                             CU_LAUNCH_PARAM_BUFFER_SIZE, &parameters.size, CU_LAUNCH_PARAM_END};
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(launch.grid[0]),
                              .gridDimY = static_cast<unsigned>(launch.grid[1]),
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(kernel.threads),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = static_cast<unsigned>(kernel.shared_bytes),
                              .hStream = stream,
                              .attrs = &overlap,
                              .numAttrs = launch.may_overlap && kernel.architecture >= 90 ? 1U : 0};
  const InContext context(*this);
  check(cu_->launch(&config, function_of(kernel), nullptr, extra.data()));
}

CUstream Driver::new_stream() const {
  const InContext context(*this);
  CUstream stream = nullptr;
  check(cu_->new_stream(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

// In the stricter modes, PyTorch's allocator would spoil a recording by asking about its events.
void Driver::begin_recording(CUstream stream) const {
  const InContext context(*this);
  check(cu_->begin_capture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
}

std::shared_ptr<CUgraph_st> Driver::end_recording(CUstream stream) const {
  const InContext context(*this);
  CUgraph recording = nullptr;
  if (cu_->end_capture(stream, &recording) != CUDA_SUCCESS) return nullptr;
  return {recording, cu_->destroy_recording};
}

Driver::Graph Driver::record(CUstream stream, const Operation& work) const {
  begin_recording(stream);
  try {
    work();
  } catch (...) {
    end_recording(stream);
    throw;
  }
  const auto recording = end_recording(stream);
  if (!recording) check(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  const InContext context(*this);
  CUgraphExec graph = nullptr;
  check(cu_->instantiate(&graph, recording.get(), 0));
  return {graph, cu_->destroy_graph};
}

void Driver::replay(const Graph& graph, CUstream stream) const {
  const InContext context(*this);
  check(cu_->launch_graph(graph.get(), stream));
}

}  // namespace rollmark::libtorch
