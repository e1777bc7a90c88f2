#include "listener/allowance.h"

#include <algorithm>
#include <utility>

namespace rollmark::server {
namespace {

/// Without it, fast uploads that arrive together would drop each other, and none might finish.
constexpr auto time_to_upload = std::chrono::seconds(2);

}  // namespace

Allowance::Share::~Share() {
  const std::lock_guard lock(whole_.mutex_);
  give_back();
}

bool Allowance::Share::take(std::int64_t amount) {
  std::unique_lock lock(whole_.mutex_);
  return take(amount, lock);
}

bool Allowance::Share::take(std::int64_t amount, std::unique_lock<std::mutex>& lock) {
  if (amount_ + amount > whole_.most_) return false;
  while (upload_ && whole_.used_ + amount > whole_.most_) {
    const auto oldest = std::ranges::min_element(whole_.uploads_, {}, &Share::start_);
    if (oldest == whole_.uploads_.end() || (*oldest)->start_ >= start_) return false;
    const Clock::time_point due = (*oldest)->start_ + time_to_upload;
    if (Clock::now() < due) {
      whole_.has_changed_.wait_until(lock, due);
    } else {
      (*oldest)->give_back();
    }
  }
  if (!upload_) return false;
  whole_.used_ += amount;
  amount_ += amount;
  return true;
}

void Allowance::Share::add_to_upload(std::string_view bytes) {
  std::unique_lock lock(whole_.mutex_);
  if (!upload_ || bytes.empty()) return;
  if (!take(std::ssize(bytes), lock) || !upload_) {
    give_back();
    return;
  }
  if (upload_->empty()) whole_.uploads_.push_back(this);
  upload_->append(bytes);
}

std::optional<std::string> Allowance::Share::finish_upload() {
  const std::lock_guard lock(whole_.mutex_);
  whole_.uploads_.remove(this);
  whole_.has_changed_.notify_all();
  if (!upload_) return std::nullopt;
  return std::exchange(*upload_, "");
}

void Allowance::Share::give_back() {
  whole_.uploads_.remove(this);
  whole_.used_ -= std::exchange(amount_, 0);
  upload_.reset();
  whole_.has_changed_.notify_all();
}

}  // namespace rollmark::server
