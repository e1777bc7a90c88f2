#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/fail.h"

namespace rollmark {

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {
  if (descriptor_ < 0) fail_to("open");
}

File File::open(const std::filesystem::path& path) {
  return {::open(path.c_str(), O_RDONLY | O_CLOEXEC), path};
}

File File::open_for_append(const std::filesystem::path& path) {
  return {::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666), path};
}

File File::create(const std::filesystem::path& path) {
  return {::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), path};
}

File File::temporary() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "rollmark-XXXXXX";
  if (error) fail(ErrorCode::system, "TMPDIR is not a folder. Set it to one, or unset it.");
  const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
  File file(descriptor, name);
  ::unlink(name.c_str());
  return file;
}

File File::standard_input() {
  return {::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input"};
}

File File::standard_output() {
  return {::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output"};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::fail_to(std::string_view action) const {
  const int cause = errno;
  const bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  fail(is_full ? ErrorCode::system : ErrorCode::input, "{}: cannot {} it: {}. {}", name_, action,
       std::generic_category().message(cause),
       is_full ? "Free some space, then run the same command again."
               : "Check the path and its permissions.");
}

FileStamp File::stamp() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail_to("measure");
  const auto nanoseconds = [](const timespec& time) {
    constexpr std::uint64_t per_second = 1'000'000'000;
    return static_cast<std::uint64_t>(time.tv_sec) * per_second + time.tv_nsec;
  };
  return {.size = static_cast<std::uint64_t>(status.st_size),
          .links = status.st_nlink,
          .content_time = nanoseconds(status.st_mtim),
          .status_time = nanoseconds(status.st_ctim)};
}

bool File::has_changed_since(const FileStamp& earlier) const {
  const FileStamp now = stamp();
  if (now.size != earlier.size || now.content_time != earlier.content_time) return true;
  // A copy can set the content's time back, but not the status's. A lost link moves that too.
  return now.status_time != earlier.status_time && now.links == earlier.links;
}

std::size_t File::read_some(std::span<char> into) {
  const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, into.data(), into.size()));
  if (count < 0) fail_to("read");
  return count;
}

void File::read_at(std::uint64_t offset, std::span<char> into) const {
  while (!into.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset)));
    if (count < 0) fail_to("read");
    if (count == 0) fail(ErrorCode::system, "{}: it shrank while it was being read.", name_);
    offset += count;
    into = into.subspan(count);
  }
}

std::string File::read_at(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  read_at(offset, bytes);
  return bytes;
}

void File::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) fail_to("write");
    bytes.remove_prefix(count);
  }
}

void File::write_at(std::uint64_t offset, std::string_view bytes) {
  if (::lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_to("write");
  append(bytes);
}

void File::append_whole(std::string_view bytes) {
  const std::uint64_t before = size();
  try {
    append(bytes);
  } catch (const Error&) {
    truncate(before);
    throw;
  }
}

void File::truncate(std::uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail_to("shorten");
}

void File::sync() {
  if (::fdatasync(descriptor_) != 0) fail_to("write");
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail_to("lock");
  return false;
}

void File::unlock() noexcept { ::flock(descriptor_, LOCK_UN); }

void refuse_dash(const std::filesystem::path& out, std::string_view wanted) {
  if (out == "-")
    fail(ErrorCode::usage, "--out -: these results cannot be printed. Give {}.", wanted);
}

std::string read_file(const std::filesystem::path& path) {
  File file = File::open(path);
  std::string content;
  std::string block(1 << 16, '\0');
  while (const std::size_t size = file.read_some(block)) content.append(block, 0, size);
  return content;
}

void replace_file(const std::filesystem::path& path, const std::function<void(File&)>& write) {
  const std::filesystem::path draft = path.string() + ".tmp";
  try {
    File file = File::create(draft);
    write(file);
    file.sync();
    std::filesystem::rename(draft, path);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
}

}  // namespace rollmark
