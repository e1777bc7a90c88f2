#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "device/model_data.h"

namespace rollmark {

using Shape = std::vector<std::int64_t>;

/// How a tensor is computed from saved ones, in f32.
struct Derivation {
  /// Gives the elements from `first` on. Thread-safe, and valid while the Derivation lives.
  using Reader = std::function<void(std::uint64_t first, std::span<float> into)>;

  /// The file that it reads besides the tensor's own.
  std::shared_ptr<const File> file;
  /// Reads what all pieces need, which the result then holds.
  std::function<Reader()> open;
};

/// Where a tensor lies in a safetensors file, or in memory.
struct StoredTensor {
  std::shared_ptr<const File> file;
  std::uint64_t offset = 0;
  Shape shape;
  /// The format's name for the type, such as BF16.
  std::string type;
  /// If set, there is no file. Its owner keeps it until the model is loaded.
  const std::byte* memory = nullptr;
  /// The GPU that has this memory, or -1.
  int gpu = -1;
  /// If set, it gives the values, and the fields above describe the tensor that it starts from.
  std::shared_ptr<const Derivation> derivation{};

  /// Throws for a type that is not a supported float.
  Dtype dtype() const;
  /// For one or two dimensions. The result refers to this.
  SavedTensor saved() const;
};

/// The tensors of one or more safetensors files. They are read piece by piece and not mapped, so
/// a loaded model is in memory once, and a file that shrinks gives an error instead of a signal.
class Checkpoint {
 public:
  /// Checks each file's header against its size.
  explicit Checkpoint(const std::vector<std::filesystem::path>& files);

  const std::map<std::string, StoredTensor>& tensors() const { return tensors_; }
  bool has(const std::string& name) const { return tensors_.contains(name); }
  /// Empty if there is no such tensor.
  Shape shape_of(const std::string& name) const {
    return has(name) ? tensors_.at(name).shape : Shape();
  }

  /// Throws unless the tensor exists, has this shape and holds floats, and its file is still as it
  /// was when it was opened.
  const StoredTensor& tensor(const std::string& name, const Shape& shape) const;
  std::vector<float> values(const std::string& name, const Shape& shape) const;

  /// These change only this list, never a file.
  void put(const std::string& name, const StoredTensor& tensor) { tensors_[name] = tensor; }
  void remove(const std::string& name) { tensors_.erase(name); }
  /// Call this before putting tensors that read the other's files.
  void watch_files_of(const Checkpoint& other) {
    stamps_.insert(other.stamps_.begin(), other.stamps_.end());
  }

  /// The type that holds most of the weights in the files that it was opened with.
  Dtype main_dtype() const { return main_dtype_; }

 private:
  void add_file(const std::filesystem::path& path);
  void refuse_if_changed(const std::string& name, const std::shared_ptr<const File>& file) const;

  std::string folder_;
  Dtype main_dtype_ = Dtype::f32;
  std::map<std::string, StoredTensor> tensors_;
  std::map<std::shared_ptr<const File>, FileStamp> stamps_;
};

}  // namespace rollmark
