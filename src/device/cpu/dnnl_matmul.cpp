#include "device/cpu/dnnl_matmul.h"

#include <array>
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <vector>

#include "base/fail.h"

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

dnnl::matmul::primitive_desc describe(int height, const Description& weights) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const auto depth = weights.get_dims()[0];
  const auto stride = static_cast<dnnl::memory::dim>(row_stride(depth));
  const Description rows({height, depth}, Type::u8, {stride, 1});
  const Description sums({height, panel_width}, Type::s32, Layout::ab);
  dnnl::matmul::primitive_desc product(engine(), rows, weights, sums, attributes,
                                       /*allow_empty=*/true);
  if (!product) fail(ErrorCode::system, "oneDNN cannot multiply int8 here. Use --dtype f32.");
  return product;
}

Description panel_of(int depth, Layout layout) { return {{depth, panel_width}, Type::s8, layout}; }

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

/// The sums are exact, so they are the same at any height.
class DnnlMatmul final : public Matmul {
 public:
  DnnlMatmul(int depth, const Description& packed, int workers)
      : plain_(panel_of(depth, Layout::ba)), packed_(packed), workers_(workers) {}

  int panel_columns() const override { return panel_width; }
  std::size_t panel_bytes() const override { return packed_.get_size(); }
  void pack(const std::byte* rows, std::byte* panel) const override;
  int prepare(int rows) override;
  float* multiply(int height, const std::byte* input, const std::byte* panel, int worker) override;

 private:
  Description plain_;
  Description packed_;
  std::vector<DnnlWorker> workers_;
  std::array<std::optional<Kernel>, tile_rows + 1> kernels_{};
};

int DnnlMatmul::prepare(int rows) {
  if (kernels_[rows]) return rows;
  const SingleThreaded guard;
  const auto product = describe(rows, packed_);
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
  kernels_[rows] = std::move(kernel);
  return rows;
}

void DnnlMatmul::pack(const std::byte* rows, std::byte* panel) const {
  const SingleThreaded guard;
  dnnl::memory from(plain_, engine(), const_cast<std::byte*>(rows));
  dnnl::memory to(packed_, engine(), panel);
  const dnnl::stream stream(engine());
  dnnl::reorder(from, to).execute(stream, from, to);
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

std::unique_ptr<Matmul> make_dnnl_matmul(int depth, int workers) {
  const SingleThreaded guard;
  const auto product = describe(tile_rows, panel_of(depth, Layout::any));
  return std::make_unique<DnnlMatmul>(depth, product.weights_desc(), workers);
}

}  // namespace rollmark::cpu
