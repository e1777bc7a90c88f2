#include "sandbox/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

/// The child's are 0 to 4. Ours lie above them, so that none is overwritten before its turn.
constexpr int first_free_descriptor = 5;

[[noreturn]] void fail_to(std::string_view action, int code = errno) {
  fail(ErrorCode::system, "cannot {}: {}", action, std::strerror(code));
}

class Descriptor {
 public:
  /// Takes over the result of a system call.
  explicit Descriptor(int made) {
    if (made < 0) fail_to("open a file");
    number_ = fcntl(made, F_DUPFD_CLOEXEC, first_free_descriptor);
    ::close(made);
    if (number_ < 0) fail_to("open a file", EMFILE);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  int number() const { return number_; }
  void close() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
  }

 private:
  int number_;
};

/// Sealed, or the child could fill the memory by writing to it.
class Input : public Descriptor {
 public:
  explicit Input(std::string_view text)
      : Descriptor(memfd_create("input", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
    if (pwrite(number(), text.data(), text.size(), 0) != std::ssize(text))
      fail_to("write an input");
    fcntl(number(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SEAL);
  }
};

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const Command& command, int output) {
  const Input input(command.input);
  const Input second_input(command.second_input);
  const std::vector<char*> words = pointers_to(command.words);
  const std::vector<char*> environment = pointers_to(command.environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : {input.number(), output, output, second_input.number()})
    posix_spawn_file_actions_adddup2(&actions, source, target++);
  if (command.has_third_output) posix_spawn_file_actions_adddup2(&actions, output, target++);
  posix_spawn_file_actions_addclosefrom_np(&actions, target);
  if (!command.folder.empty())
    posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t id = 0;
  const int code =
      posix_spawn(&id, words[0], &actions, &attributes, words.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) fail_to("start " + command.words[0], code);
  return id;
}

/// It is reaped last, so that its id cannot have passed to another process when it is killed.
class Child {
 public:
  explicit Child(pid_t id) : id_(id) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    kill(-id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  std::optional<int> status() const {
    siginfo_t info{};
    if (waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) < 0) fail_to("wait for a process");
    if (info.si_pid == 0) return std::nullopt;
    return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
  }

 private:
  pid_t id_;
};

/// Waits briefly for output. False if none came.
bool read_more(Descriptor& pipe, std::string& output, bool may_wait) {
  const int milliseconds = pipe.number() < 0 ? 1 : 20;
  pollfd wanted{.fd = pipe.number(), .events = POLLIN, .revents = 0};
  if (poll(&wanted, 1, may_wait ? milliseconds : 0) <= 0) return false;
  std::array<char, 1 << 16> bytes;
  const ssize_t size = read(pipe.number(), bytes.data(), bytes.size());
  if (size == 0) pipe.close();
  if (size > 0) output.append(bytes.data(), size);
  return size != 0;
}

}  // namespace

Outcome run_process(const Command& command, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) < 0) fail_to("open a pipe");
  Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const Child child(spawn(command, writing.number()));
  writing.close();

  Outcome outcome;
  while (outcome.output.size() <= command.most_output) {
    throw_if_stopped(stop);
    const std::optional<int> status = child.status();
    const bool has_more = read_more(reading, outcome.output, !status);
    outcome.was_halted = command.may_go_on && !command.may_go_on(outcome.output);
    if (outcome.was_halted) return outcome;
    if (has_more || !status) continue;
    outcome.status = *status;
    return outcome;
  }
  outcome.output.resize(command.most_output);
  outcome.has_overflowed = true;
  return outcome;
}

std::string find_program(const std::string& name) {
  const auto can_run = [](const std::filesystem::path& path) {
    return access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path);
  };
  if (name.find('/') != std::string::npos) return can_run(name) ? name : "";
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders == nullptr ? "" : folders, ':')) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    if (!folder.empty() && can_run(path)) return path;
  }
  return "";
}

}  // namespace rollmark
