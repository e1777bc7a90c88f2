#include "device/cpu/matmul.h"

#include <hwy/targets.h>

#include <array>
#include <cstring>
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <vector>

#include "core/fail.h"
#include "core/seeds.h"
#include "device/cpu/memory.h"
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

Type type_of(Dtype dtype) {
  if (dtype == Dtype::f32) return Type::f32;
  return dtype == Dtype::bf16 ? Type::bf16 : Type::f16;
}

bool has(dnnl::cpu_isa isa) {
  const auto bits = static_cast<unsigned>(isa);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
}

/// Empty if oneDNN has no kernel for it.
dnnl::matmul::primitive_desc describe(int height, Dtype input, const Description& weights) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const Description rows({height, weights.get_dims()[0]}, type_of(input), Layout::ab);
  const Description sums({height, panel_columns}, Type::f32, Layout::ab);
  return {engine(), rows, weights, sums, attributes, /*allow_empty=*/true};
}

dnnl::matmul::primitive_desc describe_full_tile(int depth, Precision precision) {
  const SingleThreaded guard;
  const Description any({depth, panel_columns}, type_of(precision.weights), Layout::any);
  return describe(tile_rows, precision.input, any);
}

std::vector<float> noise(std::size_t count, std::uint64_t seed) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>(uniform_at(seed, i) - 0.5);
  return values;
}

struct Worker {
  dnnl::stream stream{engine()};
  Memory sums{sizeof(float) * tile_rows * panel_columns};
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

}  // namespace

bool is_supported(Precision precision) {
  const auto product = describe_full_tile(panel_columns, precision);
  return product && !std::string_view(product.impl_info_str()).starts_with("ref");
}

Precision best_precision(Dtype weights) {
  // Without bf16 instructions, oneDNN emulates bf16 inputs at a third of the speed of f32 ones.
  if (weights == Dtype::bf16 && has(dnnl::cpu_isa::avx512_core_bf16)) {
    return {.input = Dtype::bf16, .weights = Dtype::bf16};
  }
  const Precision mixed{.input = Dtype::f32, .weights = weights};
  return is_supported(mixed) ? mixed : Precision{.input = Dtype::f32, .weights = Dtype::f32};
}

std::string select_instruction_set() {
  static const std::string name = [] {
    if (!has(dnnl::cpu_isa::avx512_core)) hwy::DisableTargets(HWY_AVX3);
    return std::string(vector_target()) + (has(dnnl::cpu_isa::avx512_core_bf16) ? " + bf16" : "");
  }();
  return name;
}

struct Matmul::Impl {
  int depth;
  Precision precision;
  Description packed;
  std::vector<Worker> workers;
  std::array<std::optional<Kernel>, tile_rows + 1> kernels{};
  /// For each number of rows, the height that serves it, or 0 if that is not settled yet.
  std::array<int, tile_rows + 1> heights{};

  // A trial product, and what a full tile makes of it.
  Memory trial_input{};
  Memory trial_panel{};
  std::vector<float> trial_sums{};

  bool build(int height);
};

bool Matmul::Impl::build(int height) {
  const SingleThreaded guard;
  const auto product = describe(height, precision.input, packed);
  if (!product) return false;
  const auto unbound = [](const Description& description) {
    return dnnl::memory(description, engine(), DNNL_MEMORY_NONE);
  };
  Kernel kernel{.primitive = dnnl::matmul(product), .arguments = {}};
  for (Worker& worker : workers) {
    worker.scratch.reserve(product.scratchpad_desc().get_size());
    kernel.arguments.push_back({.input = unbound(product.src_desc()),
                                .weights = unbound(packed),
                                .sums = {product.dst_desc(), engine(), worker.sums.data()},
                                .scratch = unbound(product.scratchpad_desc())});
  }
  kernels[height] = std::move(kernel);
  return true;
}

Matmul::Matmul(int depth, Precision precision, int workers) {
  select_instruction_set();
  const auto product = describe_full_tile(depth, precision);
  if (!product) fail(ErrorCode::system, "oneDNN cannot multiply these weights. Use --dtype f32.");
  impl_ = std::make_unique<Impl>(Impl{.depth = depth,
                                      .precision = precision,
                                      .packed = product.weights_desc(),
                                      .workers = std::vector<Worker>(workers)});
  impl_->build(tile_rows);
  impl_->heights[tile_rows] = tile_rows;

  const std::vector<float> input = noise(static_cast<std::size_t>(tile_rows) * depth, 1);
  impl_->trial_input = Memory(input.size() * size_of(precision.input));
  narrow(input, precision.input, impl_->trial_input.data());
  impl_->trial_panel = Memory(panel_bytes());
  pack(noise(static_cast<std::size_t>(panel_columns) * depth, 2).data(), impl_->trial_panel.data());
  const float* sums = multiply(tile_rows, impl_->trial_input.data(), impl_->trial_panel.data(), 0);
  impl_->trial_sums.assign(sums, sums + std::ptrdiff_t{tile_rows} * panel_columns);
}

Matmul::~Matmul() = default;

int Matmul::depth() const { return impl_->depth; }

Precision Matmul::precision() const { return impl_->precision; }

std::size_t Matmul::panel_bytes() const { return impl_->packed.get_size(); }

void Matmul::pack(const float* rows, std::byte* panel) const {
  const SingleThreaded guard;
  const Description plain({impl_->depth, panel_columns}, Type::f32, Layout::ba);
  dnnl::memory from(plain, engine(), const_cast<float*>(rows));
  dnnl::memory to(impl_->packed, engine(), panel);
  const dnnl::stream stream(engine());
  dnnl::reorder(from, to).execute(stream, from, to);
}

// oneDNN may sum in another order at another height (it does for a single row), and promises
// nothing. So a height is used only if it gives the bits of a full tile in a trial on this CPU.
int Matmul::prepare(int rows) {
  int& height = impl_->heights[rows];
  if (height != 0) return height;
  bool agrees = false;
  if (impl_->build(rows)) {
    const void* sums = multiply(rows, impl_->trial_input.data(), impl_->trial_panel.data(), 0);
    agrees = std::memcmp(sums, impl_->trial_sums.data(), sizeof(float) * rows * panel_columns) == 0;
  }
  height = agrees ? rows : prepare(rows + 1);
  return height;
}

float* Matmul::multiply(int height, const void* input, const std::byte* panel, int worker) const {
  const SingleThreaded guard;
  const Worker& own = impl_->workers[worker];
  const Kernel& kernel = impl_->kernels[height].value();
  const Kernel::Arguments& memory = kernel.arguments[worker];
  memory.input.set_data_handle(const_cast<void*>(input));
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

}  // namespace rollmark::cpu
