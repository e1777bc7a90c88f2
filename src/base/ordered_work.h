#pragma once

#include <functional>
#include <stop_token>

namespace rollmark {

/// The part of a job that must happen in order, such as writing its result.
using Delivery = std::function<void()>;
/// The part that may run on any thread. It is stopped once its result is no longer wanted.
using Work = std::function<Delivery(const std::stop_token&)>;

/// Takes work from `next` until that returns nothing, does it on several threads, and delivers
/// in the order taken. Only a few jobs for each thread exist at a time. An exception takes its
/// job's place in that order: all before it is delivered, and then it is rethrown.
void work_in_order(int threads, const std::function<Work()>& next, const std::stop_token& stop);

}  // namespace rollmark
