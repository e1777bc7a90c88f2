// The operations of attention.py.
#pragma once

#include "device/torch/attention_plan.h"
#include "device/torch/kernels/kernels.h"
#include "device/torch/upload.h"

namespace rollmark::libtorch {

/// A plan, and where the upload has its words.
struct UploadedPlan {
  UploadedPlan(const Batch& batch, const AttentionLayout& of_model, int listed_as, Upload& upload)
      : layout(of_model),
        plan(plan_attention(batch, layout)),
        which(listed_as),
        section(upload.add_listed(which, plan.words)) {}

  AttentionLayout layout;
  AttentionPlan plan;
  int which;
  Upload::Section section;
};

struct AttentionOutput {
  /// (Rows + parts) x query heads x head size.
  Tensor values;
  /// f32, for each of those heads: the sum of its weights, as a power of two.
  Tensor logs;
};

/// Attention for the tiles of one kind.
struct Attend {
  const UploadedPlan& planned;
  TileKind kind;
  /// For each head of keys. Any number serves, since a program goes on to further tiles.
  int programs;
  Tensor upload;
  Tensor queries;
  Tensor cache;
  AttentionOutput out;
  /// Its window is the plan's. No kernel has a cap, so the twin runs where there is one.
  AttentionForm form;
  /// The launch before it is for the other kind of tiles.
  bool follows_other_tiles = false;

  std::string name() const;
  Launch launch(const CompiledKernel& kernel) const;
  void twin() const;
};

/// Joins the parts of each row that has some.
struct Merge {
  const UploadedPlan& planned;
  Tensor upload;
  AttentionOutput out;

  std::string name() const { return "merge" + variant_for(out.values, out.values.size(2)); }
  Launch launch(const CompiledKernel& kernel) const;
  void twin() const;
};

/// With the heights of the card's kernels.
AttentionLayout layout_for(const ModelShape& shape, const Place& place, const Kernels& kernels);

void check_attention_kernels(const ModelShape& shape, AttentionLayout layout, Kernels& kernels);

}  // namespace rollmark::libtorch
