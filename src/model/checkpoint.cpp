#include "model/checkpoint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/fail.h"
#include "base/json.h"
#include "base/strings.h"
#include "device/cpu/weights.h"
#include "device/dtype.h"

namespace rollmark {
namespace {

constexpr std::uint64_t length_bytes = 8;
constexpr std::uint64_t most_header_bytes = 100'000'000;

[[noreturn]] void damaged(const File& file, std::string_view cause) {
  fail(ErrorCode::model,
       "{}: not a valid safetensors file: {}. Delete it, then download or save it again.",
       file.name(), cause);
}

std::optional<Dtype> float_type(std::string_view type) {
  if (type == "F32") return Dtype::f32;
  if (type == "BF16") return Dtype::bf16;
  if (type == "F16") return Dtype::f16;
  return std::nullopt;
}

/// A double, so that a damaged shape cannot overflow.
double element_count(const Shape& shape) {
  double count = 1;
  for (const std::int64_t size : shape) count *= static_cast<double>(size);
  return count;
}

std::string read_header(const File& file) {
  if (file.size() < length_bytes) damaged(file, "it is truncated before its header");
  const std::string start = file.read_at(0, length_bytes);
  if (start == "version ") {
    fail(ErrorCode::model, "{}: this is a Git LFS pointer, not the weights. Run `git lfs pull`.",
         file.name());
  }
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), length_bytes);
  if (length > most_header_bytes) damaged(file, "its header's length is impossible");
  if (length > file.size() - length_bytes) damaged(file, "it is truncated inside its header");
  return file.read_at(length_bytes, length);
}

struct Entry {
  std::string name;
  StoredTensor tensor;
  std::uint64_t end;
};

/// The header's tensors, in the order of their data.
std::vector<Entry> read_entries(const std::shared_ptr<const File>& file) {
  const std::string text = read_header(*file);
  const std::uint64_t data_start = length_bytes + text.size();
  std::vector<Entry> entries;
  try {
    // Many experts have more tensors than `parse_json` takes keys.
    const auto header = nlohmann::json::parse(text);
    for (const auto& [name, fields] : header.get_ref<const nlohmann::json::object_t&>()) {
      if (name == "__metadata__") continue;
      const nlohmann::json& offsets = fields.at("data_offsets");
      entries.push_back({.name = name,
                         .tensor = {.file = file,
                                    .offset = data_start + offsets.at(0).get<std::uint64_t>(),
                                    .shape = fields.at("shape").get<Shape>(),
                                    .type = fields.at("dtype").get<std::string>()},
                         .end = data_start + offsets.at(1).get<std::uint64_t>()});
    }
  } catch (const std::exception&) {
    damaged(*file, "its header is not a JSON table of tensors");
  }
  std::ranges::sort(entries, {}, [](const Entry& e) { return std::pair(e.tensor.offset, e.end); });

  std::uint64_t end = data_start;
  for (const Entry& entry : entries) {
    if (entry.tensor.offset != end || entry.end < end) {
      damaged(*file,
              fmt::format("{} overlaps another tensor or leaves a gap", excerpt(entry.name)));
    }
    end = entry.end;
  }
  if (end != file->size()) {
    damaged(*file, fmt::format("it is {}, with {} bytes where its header describes {}",
                               end > file->size() ? "truncated" : "too long", file->size(), end));
  }
  return entries;
}

Dtype most_used_dtype(const std::map<std::string, StoredTensor>& tensors) {
  std::map<Dtype, double> counts{{Dtype::f32, 0}};
  for (const auto& [name, tensor] : tensors) {
    if (const auto dtype = float_type(tensor.type)) counts[*dtype] += element_count(tensor.shape);
  }
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })
      ->first;
}

/// Goes through a small buffer, since a device may ask for a whole tensor, at any alignment.
auto derived_bytes(const Derivation& derivation) {
  return [read = derivation.open()](std::uint64_t start, std::span<std::byte> into) {
    constexpr std::size_t most_floats = 1 << 16;
    const std::size_t count = into.size() / sizeof(float);
    std::vector<float> piece;
    for (std::size_t done = 0; done < count; done += piece.size()) {
      piece.resize(std::min(most_floats, count - done));
      read(start / sizeof(float) + done, piece);
      std::memcpy(&into[done * sizeof(float)], piece.data(), piece.size() * sizeof(float));
    }
  };
}

}  // namespace

Dtype StoredTensor::dtype() const {
  if (const auto dtype = float_type(type)) return *dtype;
  fail(ErrorCode::model,
       "{}: weights of the type {} are not supported. Use the model's f32, f16 or bf16 release.",
       file->name(), excerpt(type));
}

SavedTensor StoredTensor::saved() const {
  const auto read = [this](std::uint64_t start, std::span<std::byte> into) {
    if (gpu >= 0) fail(ErrorCode::usage, "A tensor is on a GPU, and the model is not. Move it.");
    if (memory != nullptr) {
      std::memcpy(into.data(), memory + start, into.size());
    } else {
      file->read_at(offset + start, {reinterpret_cast<char*>(into.data()), into.size()});
    }
  };
  SavedTensor result{.rows = shape.size() > 1 ? static_cast<int>(shape.front()) : 1,
                     .columns = static_cast<int>(shape.back()),
                     .dtype = dtype(),
                     .read = read,
                     .address = memory,
                     .gpu = gpu};
  if (derivation) {
    result.dtype = Dtype::f32;
    result.read = derived_bytes(*derivation);
  }
  return result;
}

Checkpoint::Checkpoint(const std::vector<std::filesystem::path>& files)
    : folder_(files.front().parent_path()) {
  for (const auto& path : files) add_file(path);
  main_dtype_ = most_used_dtype(tensors_);
}

void Checkpoint::add_file(const std::filesystem::path& path) {
  const auto file = std::make_shared<const File>(File::open(path));
  stamps_[file] = file->stamp();
  for (const auto& [name, tensor, end] : read_entries(file)) {
    const auto dtype = float_type(tensor.type);
    const auto bytes = static_cast<double>(end - tensor.offset);
    if (dtype && element_count(tensor.shape) * static_cast<double>(size_of(*dtype)) != bytes) {
      damaged(*file, fmt::format("the size of {} does not match its shape", excerpt(name)));
    }
    if (!tensors_.emplace(name, tensor).second) {
      damaged(*file, fmt::format("{} is in another shard too", excerpt(name)));
    }
  }
}

void Checkpoint::refuse_if_changed(const std::string& name,
                                   const std::shared_ptr<const File>& file) const {
  if (!file || !file->has_changed_since(stamps_.at(file))) return;
  fail(ErrorCode::model,
       "{}: it has changed since the model was opened, so the saved {} is gone. Load the model "
       "again, or give update_weights all the tensors. Save checkpoints to another folder.",
       file->name(), name);
}

const StoredTensor& Checkpoint::tensor(const std::string& name, const Shape& shape) const {
  constexpr std::string_view remedy = "Use the config.json and the weights of one save.";
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    fail(ErrorCode::model, "{}: the safetensors weights lack {}, which config.json calls for. {}",
         folder_, name, remedy);
  }
  const StoredTensor& tensor = found->second;
  refuse_if_changed(name, tensor.file);
  if (tensor.derivation) refuse_if_changed(name, tensor.derivation->file);
  tensor.dtype();
  if (tensor.shape != shape) {
    fail(ErrorCode::model, "{}: {} has the shape {}, but config.json calls for {}. {}",
         tensor.file->name(), name, tensor.shape, shape, remedy);
  }
  return tensor;
}

std::vector<float> Checkpoint::values(const std::string& name, const Shape& shape) const {
  return all_floats(tensor(name, shape).saved());
}

}  // namespace rollmark
