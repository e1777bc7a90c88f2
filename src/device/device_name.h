#pragma once

#include <string>
#include <string_view>

namespace rollmark {

/// `cpu`, `cuda`, `cuda:N` or `torch:cpu`.
struct DeviceName {
  /// Takes any letter case. Throws for another name.
  explicit DeviceName(std::string_view name);

  /// One spelling for each device.
  std::string text() const;
  /// The tokens in a pass, given the option, where 0 leaves it to the device.
  int batch_tokens(int option) const;

  bool uses_torch = false;
  /// -1 for the CPU.
  int gpu = -1;
};

}  // namespace rollmark
