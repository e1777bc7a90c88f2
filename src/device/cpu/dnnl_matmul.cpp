#include "device/cpu/dnnl_matmul.h"

#include <array>
#include <cstring>
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <vector>

#include "base/fail.h"
#include "base/seeds.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

// From the OpenMP runtime that oneDNN is linked to. Our own code is not compiled with OpenMP.
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int threads);

namespace rollmark::cpu {
namespace {

using Description = dnnl::memory::desc;
using Layout = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

constexpr int panel_width = 64;

/// Keeps oneDNN on the calling thread. Its own team would compete with the pool, and a process
/// that forks after such a team has run hangs.
class SingleThreaded {
 public:
  SingleThreaded() { omp_set_num_threads(1); }
  ~SingleThreaded() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

/// The stride of the rows of `Activations`, in numbers.
dnnl::memory::dim stride_of(dnnl::memory::dim depth, Dtype dtype) {
  return static_cast<dnnl::memory::dim>(row_stride(depth * size_of(dtype)) / size_of(dtype));
}

/// Empty if oneDNN has no kernel for it.
dnnl::matmul::primitive_desc describe(int height, Dtype input, const Description& weights) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const bool is_whole = input == Dtype::int8;
  const auto depth = weights.get_dims()[0];
  const Description rows({height, depth}, is_whole ? Type::u8 : Type::bf16,
                         {stride_of(depth, input), 1});
  const Description sums({height, panel_width}, is_whole ? Type::s32 : Type::f32, Layout::ab);
  return {engine(), rows, weights, sums, attributes, /*allow_empty=*/true};
}

Description panel_of(int depth, Dtype dtype, Layout layout) {
  return {{depth, panel_width}, dtype == Dtype::int8 ? Type::s8 : Type::bf16, layout};
}

Memory noise(std::size_t bytes, Dtype dtype, std::uint64_t seed) {
  Memory memory(bytes);
  std::vector<float> values(bytes / size_of(dtype));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(uniform_at(seed, i) - 0.5);
    if (dtype == Dtype::int8) memory.data()[i] = static_cast<std::byte>(64 + values[i] * 50);
  }
  if (dtype != Dtype::int8) narrow(values, dtype, memory.data());
  return memory;
}

struct DnnlWorker {
  dnnl::stream stream{engine()};
  Memory sums{sizeof(float) * tile_rows * panel_width};
  Memory scratch;
};

/// The product at one height. A oneDNN memory holds its address, so each worker has its own.
struct Kernel {
  struct Arguments {
    dnnl::memory input;
    dnnl::memory weights;
    dnnl::memory sums;
    dnnl::memory scratch;
  };

  dnnl::matmul primitive;
  std::vector<Arguments> arguments;
};

class DnnlMatmul final : public Matmul {
 public:
  DnnlMatmul(int depth, Dtype dtype, const Description& packed, int workers);

  int panel_columns() const override { return panel_width; }
  std::size_t panel_bytes() const override { return packed_.get_size(); }
  void pack(const std::byte* rows, std::byte* panel) const override;
  int prepare(int rows) override;
  float* multiply(int height, const std::byte* input, const std::byte* panel, int worker) override;

 private:
  bool build(int height);

  Dtype dtype_;
  Description plain_;
  Description packed_;
  std::vector<DnnlWorker> workers_;
  std::array<std::optional<Kernel>, tile_rows + 1> kernels_{};
  /// For each number of rows, the height that serves it, or 0 if that is not settled yet.
  std::array<int, tile_rows + 1> heights_{};

  // A trial product, and what a full tile makes of it.
  Memory trial_input_;
  Memory trial_panel_;
  std::vector<float> trial_sums_;
};

bool DnnlMatmul::build(int height) {
  const SingleThreaded guard;
  const auto product = describe(height, dtype_, packed_);
  if (!product) return false;
  const auto unbound = [](const Description& description) {
    return dnnl::memory(description, engine(), DNNL_MEMORY_NONE);
  };
  Kernel kernel{.primitive = dnnl::matmul(product), .arguments = {}};
  for (DnnlWorker& worker : workers_) {
    worker.scratch.reserve(product.scratchpad_desc().get_size());
    kernel.arguments.push_back({.input = unbound(product.src_desc()),
                                .weights = unbound(packed_),
                                .sums = {product.dst_desc(), engine(), worker.sums.data()},
                                .scratch = unbound(product.scratchpad_desc())});
  }
  kernels_[height] = std::move(kernel);
  return true;
}

DnnlMatmul::DnnlMatmul(int depth, Dtype dtype, const Description& packed, int workers)
    : dtype_(dtype),
      plain_(panel_of(depth, dtype, Layout::ba)),
      packed_(packed),
      workers_(workers),
      trial_input_(noise(tile_rows * row_stride(depth * size_of(dtype)), dtype, 1)),
      trial_panel_(panel_bytes()) {
  build(tile_rows);
  heights_[tile_rows] = tile_rows;

  pack(noise(plain_.get_size(), dtype, 2).data(), trial_panel_.data());
  const float* sums = multiply(tile_rows, trial_input_.data(), trial_panel_.data(), 0);
  trial_sums_.assign(sums, sums + std::ptrdiff_t{tile_rows} * panel_width);
}

void DnnlMatmul::pack(const std::byte* rows, std::byte* panel) const {
  const SingleThreaded guard;
  dnnl::memory from(plain_, engine(), const_cast<std::byte*>(rows));
  dnnl::memory to(packed_, engine(), panel);
  const dnnl::stream stream(engine());
  dnnl::reorder(from, to).execute(stream, from, to);
}

// oneDNN may sum in another order at another height (it does for a single row), and promises
// nothing. So a height is used only if it gives the bits of a full tile in a trial on this CPU.
int DnnlMatmul::prepare(int rows) {
  int& height = heights_[rows];
  if (height != 0) return height;
  bool agrees = false;
  if (build(rows)) {
    const void* sums = multiply(rows, trial_input_.data(), trial_panel_.data(), 0);
    agrees = std::memcmp(sums, trial_sums_.data(), sizeof(float) * rows * panel_width) == 0;
  }
  height = agrees ? rows : prepare(rows + 1);
  return height;
}

float* DnnlMatmul::multiply(int height, const std::byte* input, const std::byte* panel,
                            int worker) {
  const SingleThreaded guard;
  const DnnlWorker& own = workers_[worker];
  const Kernel& kernel = kernels_[height].value();
  const Kernel::Arguments& memory = kernel.arguments[worker];
  memory.input.set_data_handle(const_cast<std::byte*>(input));
  memory.weights.set_data_handle(const_cast<std::byte*>(panel));
  memory.scratch.set_data_handle(own.scratch.data());
  // The C call, because the C++ one builds a hash map each time.
  const std::array<dnnl_exec_arg_t, 4> arguments{{{DNNL_ARG_SRC, memory.input.get()},
                                                  {DNNL_ARG_WEIGHTS, memory.weights.get()},
                                                  {DNNL_ARG_DST, memory.sums.get()},
                                                  {DNNL_ARG_SCRATCHPAD, memory.scratch.get()}}};
  const dnnl_status_t status = dnnl_primitive_execute(kernel.primitive.get(), own.stream.get(),
                                                      arguments.size(), arguments.data());
  if (status != dnnl_success) fail(ErrorCode::system, "A matrix product failed in oneDNN.");
  return reinterpret_cast<float*>(own.sums.data());
}

}  // namespace

std::unique_ptr<Matmul> make_dnnl_matmul(int depth, Dtype dtype, int workers) {
  const SingleThreaded guard;
  const auto product = describe(tile_rows, dtype, panel_of(depth, dtype, Layout::any));
  if (!product) fail(ErrorCode::system, "oneDNN cannot multiply these weights. Use --dtype f32.");
  return std::make_unique<DnnlMatmul>(depth, dtype, product.weights_desc(), workers);
}

}  // namespace rollmark::cpu
