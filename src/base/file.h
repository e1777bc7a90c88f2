#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace rollmark {

/// What the file system says of a file's last change.
struct FileStamp {
  std::uint64_t size = 0;
  std::uint64_t links = 0;
  /// In nanoseconds.
  std::uint64_t content_time = 0;
  std::uint64_t status_time = 0;
};

/// An open file. Every failure throws an Error that names it.
class File {
 public:
  /// For reading.
  static File open(const std::filesystem::path& path);
  /// For reading and appending. Creates the file if need be.
  static File open_for_append(const std::filesystem::path& path);
  /// For reading and writing. Empties the file, or creates it.
  static File create(const std::filesystem::path& path);
  /// A file with no name, which disappears with the process.
  static File temporary();
  static File standard_input();
  static File standard_output();

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }
  std::uint64_t size() const { return stamp().size; }
  FileStamp stamp() const;
  /// Whether it may have been written to. Deleting it, or moving another file to its path, leaves
  /// an open file as it was.
  bool has_changed_since(const FileStamp& earlier) const;

  /// Reads on from the last call. Returns 0 at the end.
  std::size_t read_some(std::span<char> into);
  /// Fills `into` from an offset. Thread-safe.
  void read_at(std::uint64_t offset, std::span<char> into) const;
  std::string read_at(std::uint64_t offset, std::size_t size) const;

  void append(std::string_view bytes);
  /// Like `append`, but a failure leaves none of the bytes in the file.
  void append_whole(std::string_view bytes);
  /// Only for a file from `create`.
  void write_at(std::uint64_t offset, std::string_view bytes);
  void truncate(std::uint64_t size);
  /// Returns once the content would survive a loss of power.
  void sync();
  /// Takes an exclusive lock that ends with this object or the process. False if it is taken.
  bool try_lock();
  /// Also ends it for a forked child, whose copy of the file would keep it.
  void unlock() noexcept;

 private:
  File(int descriptor, std::string name);
  [[noreturn]] void fail_to(std::string_view action) const;

  int descriptor_;
  std::string name_;
};

/// Throws for `--out -`, where the results cannot be printed. `wanted` is what to give instead.
void refuse_dash(const std::filesystem::path& out, std::string_view wanted);

std::string read_file(const std::filesystem::path& path);

/// Writes a file under another name and then renames it, so that it is whole or as it was.
void replace_file(const std::filesystem::path& path, const std::function<void(File&)>& write);

}  // namespace rollmark
