// What a pass needs of a GPU beyond ATen: our own kernels, and graphs.
#pragma once

#include <string_view>
#include <variant>

#include "device/torch/tensors.h"

namespace rollmark::libtorch {

/// A row of the table that kernels/compile.py writes.
struct CompiledKernel {
  std::string_view name;
  const char* function;
  /// As kernels/variants.py describes it.
  std::string_view signature;
  int architecture;
  int block;
  int threads;
  int shared_bytes;
  /// Null pointers that follow the source's parameters.
  int scratch_pointers;
  std::string_view cubin;
};

using Argument = std::variant<Tensor, std::int32_t, float>;

struct Launch {
  std::array<int, 2> grid;
  std::vector<Argument> arguments;
  /// It needs nothing of the launch before it. From compute capability 9.0 on, the two then
  /// overlap.
  bool may_overlap = false;
};

/// Its work goes to the calling thread's current stream, as ATen's does.
class Card {
 public:
  virtual ~Card() = default;

  /// Those that were compiled for this card.
  virtual std::span<const CompiledKernel> kernels() const = 0;
  virtual int multiprocessors() const = 0;
  virtual void launch(const CompiledKernel& kernel, const Launch& launch) = 0;
  /// Records the work without doing it. The result does it, with the same addresses and arguments.
  /// One thread at a time may record or replay.
  virtual Operation capture(const Operation& work) = 0;
};

/// Null for the CPU. The build links one definition: cuda/card.cpp, or no_card.cpp.
std::unique_ptr<Card> open_card(at::Device device);

}  // namespace rollmark::libtorch
