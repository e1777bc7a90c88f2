#include "hub/download.h"

#include <algorithm>
#include <thread>

#include "base/fail.h"
#include "remote/retrying.h"

namespace rollmark {
namespace {

constexpr std::uint64_t most_parts = 8;
constexpr std::uint64_t least_part_bytes = 32 << 20;
constexpr int most_tries_of_a_part = 4;
constexpr double stall_seconds = 300;

struct Part {
  std::uint64_t start;
  std::optional<std::uint64_t> end;
  std::uint64_t written = 0;
  int failures = 0;
  /// What was written when the request under way began.
  std::uint64_t written_before = 0;
  /// That request asks for a range.
  bool is_range = false;
  std::string unwritten{};
};

/// Whether the server has refused a range, or has sent another.
bool misses_range(const Part& part, const HttpReply& reply) {
  if (!part.is_range) return false;
  if (reply.status != 206) return reply.status == 400 || reply.status == 416 || reply.status == 501;
  const std::string asked = fmt::format("bytes {}-", part.start + part.written_before);
  return !reply.header("content-range").starts_with(asked);
}

class Downloader {
 public:
  Downloader(const Download& wanted, File& into, bool uses_ranges)
      : wanted_(wanted), into_(into), uses_ranges_(uses_ranges) {
    const std::uint64_t size = uses_ranges ? wanted.size.value_or(0) : 0;
    const std::uint64_t count = std::clamp<std::uint64_t>(size / least_part_bytes, 1, most_parts);
    for (std::uint64_t i = 0; i < count; ++i)
      parts_.push_back({.start = size * i / count, .end = size * (i + 1) / count});
    parts_.back().end = wanted.size;
  }

  /// False if the server does not serve ranges.
  bool run(const std::stop_token& stop) {
    for (Part& part : parts_) start(part);
    while (!open_.empty()) {
      const auto ended = transfers_.wait(/*seconds=*/0.1);
      throw_if_stopped(stop);
      for (const auto& [id, reply] : ended) ignores_ranges_ |= misses_range(*open_.at(id), reply);
      if (ignores_ranges_) return false;
      write_parts();
      for (const auto& [id, reply] : ended) finish(*open_.extract(id).mapped(), reply);
    }
    return true;
  }

 private:
  void start(Part& part) {
    HttpRequest request = wanted_.request;
    part.written_before = part.written;
    part.is_range = part.written > 0 || parts_.size() > 1;
    if (part.is_range) {
      request.headers.push_back(
          fmt::format("Range: bytes={}-{}", part.start + part.written, part.end.value() - 1));
    }
    request.on_bytes = [this, &part](long status, std::string_view bytes) {
      ignores_ranges_ |= part.is_range && status == 200;
      if (status == 200 || status == 206) part.unwritten += bytes;
    };
    open_[transfers_.start(std::move(request))] = &part;
  }

  void write_parts() {
    std::uint64_t written = 0;
    for (Part& part : parts_) {
      if (!part.unwritten.empty()) write(part);
      written += part.written;
    }
    if (std::chrono::steady_clock::now() > stalled_at_)
      fail(ErrorCode::system, "the hub does not answer");
    wanted_.on_progress(written);
  }

  void write(Part& part) {
    const std::uint64_t offset = part.start + part.written;
    if (part.end && offset + part.unwritten.size() > *part.end)
      fail(ErrorCode::system, "more bytes arrive than the hub lists");
    into_.write_at(offset, part.unwritten);
    part.written += part.unwritten.size();
    part.unwritten.clear();
    stalled_at_ = in_seconds(stall_seconds);
  }

  void finish(Part& part, const HttpReply& reply) {
    const bool is_whole = part.start + part.written == part.end;
    const bool has_advanced = part.written > part.written_before;
    if (part.is_range && reply.status == 206 && !is_whole && has_advanced) return start(part);
    if (reply.status == (part.is_range ? 206 : 200)) {
      if (part.end && !is_whole) fail(ErrorCode::system, "fewer bytes arrived than the hub lists");
      if (!part.end && reply.header("content-type").starts_with("text/html"))
        fail(ErrorCode::system, "the hub answers with a web page");
      return;
    }
    if (has_advanced) part.failures = 0;
    const bool can_go_on = part.written == 0 || (uses_ranges_ && part.end && !is_whole);
    if (!may_pass(reply) || !can_go_on || ++part.failures == most_tries_of_a_part)
      refuse_reply(reply);
    std::this_thread::sleep_until(in_seconds(back_off(part.failures, 0.1, 1)));
    start(part);
  }

  const Download& wanted_;
  File& into_;
  bool uses_ranges_;
  std::vector<Part> parts_;
  bool ignores_ranges_ = false;
  std::chrono::steady_clock::time_point stalled_at_ = in_seconds(stall_seconds);
  std::map<HttpTransfers::Id, Part*> open_;
  HttpTransfers transfers_;
};

}  // namespace

void download(const Download& wanted, File& into, const std::stop_token& stop) {
  if (Downloader(wanted, into, /*uses_ranges=*/true).run(stop)) return;
  Downloader(wanted, into, /*uses_ranges=*/false).run(stop);
}

void refuse_reply(const HttpReply& reply) {
  if (reply.status == 0) throw Error(ErrorCode::system, reply.body);
  fail(ErrorCode::system, "the hub answers with the status {}", reply.status);
}

}  // namespace rollmark
