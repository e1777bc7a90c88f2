// The operations of rows.py. Tensors have the model's type, unless they are said to be f32.
#pragma once

#include "device/torch/kernels/kernels.h"
#include "device/torch/upload.h"

namespace rollmark::libtorch {

/// Adds `change` to the state, and gives the state's RMS norm.
struct AddNorm {
  /// f32, as is the weight.
  Tensor state;
  Tensor change;
  Tensor weight;
  Tensor out;
  /// Otherwise the change replaces it.
  bool keeps_state;
  float epsilon;

  std::string name() const { return "add_norm" + variant_for(out); }
  Launch launch(const CompiledKernel& kernel) const;
  void twin() const;
};

/// Applies any norms and RoPE to queries and keys, and stores keys and values in the cache.
struct RotateAndStore {
  /// Rows x (query heads + 2 kv_heads) x head size.
  Tensor projected;
  /// f32, 2 x rows x half a head: the cosines and the sines.
  Tensor angles;
  /// f32, a row for each query head and then each key head. Undefined if the model has no norms.
  Tensor norms;
  /// Each row's place among all slots of the cache, or -1 to store nothing.
  Tensor slots;
  /// Rows x query heads x head size.
  Tensor queries;
  Tensor cache;
  float epsilon;

  std::string name() const { return "rotate_and_store" + variant_for(cache, cache.size(3)); }
  Launch launch(const CompiledKernel& kernel) const;
  void twin() const;
};

/// Applies RoPE, in place, to f32 heads. `angles` is as in `RotateAndStore`.
void rotate_heads(const Tensor& heads, const Tensor& angles);

/// SiLU of each row's first half, times its second.
struct Gate {
  Tensor halves;
  Tensor out;

  std::string name() const { return "gate" + variant_for(out); }
  Launch launch(const CompiledKernel& kernel) const;
  void twin() const;
};

/// Makes a batch's copies in one layer of the cache.
struct CopyPages {
  Tensor cache;
  Tensor upload;
  /// The listed section that `words_for` has made.
  int which;
  std::span<const PageCopy> copies;

  static Upload::Words words_for(std::span<const PageCopy> copies);

  std::string name() const { return "copy_pages" + variant_for(cache); }
  Launch launch(const CompiledKernel& kernel) const;
  void twin() const;
};

void check_row_kernels(const ModelShape& shape, Kernels& kernels);

}  // namespace rollmark::libtorch
