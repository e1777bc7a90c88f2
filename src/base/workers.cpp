#include "base/workers.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "base/fail.h"

namespace rollmark {

void for_each_index(std::size_t count, std::size_t threads, std::stop_source& stop,
                    const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  const auto take_work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        throw_if_stopped(stop.get_token());
        work(index);
      }
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
      stop.request_stop();
    }
  };
  {
    std::vector<std::jthread> workers;
    while (workers.size() < std::min(threads, count)) workers.emplace_back(take_work);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rollmark
