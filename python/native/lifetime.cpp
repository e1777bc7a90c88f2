#include "native/lifetime.h"

#include <Python.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace rollmark::python {
namespace {

constexpr std::chrono::seconds longest_wait(15);

std::atomic<int> busy = 0;
/// Never destroyed, since work may outlast the wait.
std::stop_source* exiting = nullptr;

void start_afresh() {
  busy = 0;
  exiting = new std::stop_source();
}

void end_all_work() {
  exiting->request_stop();
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  while (busy > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // Python is ending, and unwinds this daemon thread. Through nanobind, that would abort.
    while (true) pause();
  }
}

}  // namespace

void watch_for_exit() {
  start_afresh();
  pthread_atfork(nullptr, nullptr, start_afresh);
  Py_AtExit(end_all_work);
}

std::stop_token exit_token() { return exiting->get_token(); }

Busy::Busy() { ++busy; }

Busy::~Busy() { --busy; }

void without_gil(const std::function<void()>& work) {
  std::exception_ptr failure;
  PyThreadState* state = nullptr;
  try {
    const Busy is_busy;
    state = PyEval_SaveThread();
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  take_gil(state);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rollmark::python
