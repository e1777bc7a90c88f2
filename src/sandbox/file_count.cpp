#include "sandbox/file_count.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/fail.h"

namespace rollmark {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array writable_places{"tmp", "dev/shm"};
/// A sandbox that is ending cannot be seen either.
constexpr auto longest_unseen = std::chrono::seconds(2);

/// The id of the sandbox's first process, from bubblewrap's report.
std::string_view first_process(std::string_view output) {
  constexpr std::string_view key = "\"child-pid\": ";
  const std::size_t at = output.find(key);
  if (at == std::string_view::npos) return "unknown";
  const std::string_view rest = output.substr(at + key.size());
  return rest.substr(0, rest.find_first_not_of("0123456789"));
}

}  // namespace

FileCount::~FileCount() {
  for (const int place : places_) {
    if (place >= 0) close(place);
  }
}

std::uint64_t FileCount::count(std::string_view output) {
  if (output.find(started_) == std::string_view::npos) return 0;
  open_places(output);
  std::uint64_t files = 0;
  for (const int place : places_) {
    struct statvfs usage{};
    // The place itself is one of them.
    if (place >= 0 && fstatvfs(place, &usage) == 0 && usage.f_files > usage.f_ffree)
      files += usage.f_files - usage.f_ffree - 1;
  }
  return files;
}

void FileCount::open_places(std::string_view output) {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    if (places_[i] >= 0) continue;
    const auto path = fmt::format("/proc/{}/root/{}", first_process(output), writable_places[i]);
    places_[i] = open(path.c_str(), O_PATH | O_CLOEXEC);
    if (places_[i] >= 0) continue;
    const int code = errno;
    if (!first_failure_) first_failure_ = Clock::now();
    if (Clock::now() - *first_failure_ < longest_unseen) return;
    fail(ErrorCode::system, "cannot count the sandbox's files in {}: {}", path,
         std::strerror(code));
  }
}

std::string_view without_sandbox_report(std::string_view output) {
  const std::size_t end = output.find('}');
  return output.starts_with('{') && end != std::string_view::npos ? output.substr(end + 1) : output;
}

}  // namespace rollmark
