// Tensors, products and errors on libtorch.
#pragma once

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <c10/core/InferenceMode.h>

#include <vector>

#include "device/device.h"

namespace rollmark::libtorch {

using at::Tensor;

/// Where a model's tensors are, and the type of its products. Its running state is in f32.
struct Place {
  at::Device device;
  at::ScalarType dtype;

  at::TensorOptions options() const { return at::TensorOptions(device).dtype(dtype); }
  Place in_f32() const { return {device, at::kFloat}; }

  /// A copy. One from a GPU's memory does not pass through the host, and is complete after `wait`.
  Tensor load(const SavedTensor& saved) const;
  void wait() const;
  Tensor load_vector(const SavedTensor& saved) const { return load(saved).view({-1}); }

  /// Copies numbers to the device, without waiting for it.
  template <typename Number>
  Tensor upload(const std::vector<Number>& numbers) const {
    return upload(numbers.data(), std::ssize(numbers), c10::CppTypeToScalarType<Number>::value);
  }
  Tensor upload(const void* numbers, std::int64_t count, at::ScalarType type) const;
  /// The same numbers in host memory that the device can copy from by itself.
  Tensor staged(const void* numbers, std::int64_t count, at::ScalarType type) const;
};

/// Throws for int8.
at::ScalarType scalar_type(Dtype dtype);

class Linear {
 public:
  /// The layers' outputs one after another, so that one product serves them all.
  Linear(const Place& place, const std::vector<const SavedLayer*>& layers);

  std::int64_t outputs() const { return weight_.size(0); }
  void operator()(const Tensor& input, Tensor out) const;
  Tensor operator()(const Tensor& input) const;

 private:
  Tensor weight_;
  Tensor bias_;
};

/// `input` times the transpose of `table`, into f32 with no rounding on the way.
void multiply_exactly(const Tensor& input, const Tensor& table, Tensor out);

/// x = cap * tanh(x / cap), in place, unless the cap is 0.
void soft_cap(const Tensor& values, float cap);

/// Runs `work` with no gradients, and turns libtorch's exceptions into ours.
template <typename Work>
auto guarded(const char* remedy_if_full, const Work& work) {
  try {
    const c10::InferenceMode no_gradients;
    // A trainer may have allowed TF32 for the whole process.
    const at::NoTF32Guard full_precision;
    return work();
  } catch (const c10::OutOfMemoryError&) {
    throw DeviceFull(std::string("The device's memory is full. ") + remedy_if_full);
  } catch (const c10::Error& error) {
    throw Error(ErrorCode::system,
                std::string("PyTorch failed: ") + error.what_without_backtrace());
  }
}

}  // namespace rollmark::libtorch
