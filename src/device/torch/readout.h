#pragma once

#include <functional>
#include <map>

#include "device/torch/tensors.h"

namespace rollmark::libtorch {

/// The weights of heads, which go to the device when first used.
class Heads {
 public:
  explicit Heads(const Place& place) : place_(place.in_f32()) {}

  Tensor apply(const std::shared_ptr<const HeadLayers>& head, Tensor states);

 private:
  using Key = std::weak_ptr<const HeadLayers>;

  Place place_;
  std::map<Key, std::vector<std::pair<Tensor, Tensor>>, std::owner_less<>> loaded_;
};

/// Collects the outputs of one pass, and brings them back in one copy: the only wait for the
/// device.
class Readback {
 public:
  Readback(const Place& place, OutputSink& sink) : place_(place), sink_(sink) {}

  /// `states` is f32, with the batch's rows.
  void add_states(const Tensor& states, std::span<const StateRequest> wanted, Heads& heads);
  /// `states` has a row for each of the batch's outputs.
  void add_logits(const Tensor& states, const Tensor& output_weights,
                  std::span<const LogitsRequest> wanted);
  void deliver();

 private:
  using Give = std::function<void(int asked, std::span<const float> row)>;

  /// Has a row for each of its requests.
  struct Part {
    Tensor rows;
    std::vector<int> wanted;
    Give give;
  };

  Tensor rows_for(const Tensor& states, std::span<const StateRequest> all,
                  const std::vector<int>& some) const;
  void add_pooled(const Tensor& states, std::span<const StateRequest> wanted, Readout readout);
  void add_state_part(const Tensor& rows, std::vector<int> wanted);
  void add_draws(const Tensor& logits, std::span<const LogitsRequest> all,
                 std::span<const int> some);

  Place place_;
  OutputSink& sink_;
  std::vector<Part> parts_;
};

}  // namespace rollmark::libtorch
