#include "sandbox/process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const Command& command) {
  const std::vector<char*> words = pointers_to(command.words);
  const std::vector<char*> environment = pointers_to(command.environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : command.descriptors)
    posix_spawn_file_actions_adddup2(&actions, source, target++);
  posix_spawn_file_actions_addclosefrom_np(&actions, target);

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

}  // namespace

Process::Process(const Command& command) : id_(spawn(command)) {}

Process::~Process() {
  // Until it is reaped, its id cannot pass to another process.
  kill(-id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<int> Process::status() const {
  siginfo_t about{};
  if (waitid(P_PID, id_, &about, WEXITED | WNOHANG | WNOWAIT) < 0) fail_to("wait for a command");
  if (about.si_pid == 0) return std::nullopt;
  return about.si_status + (about.si_code == CLD_EXITED ? 0 : 128);
}

void await_input(const Descriptor& from, const std::stop_token& stop) {
  pollfd wanted{.fd = from.number(), .events = POLLIN, .revents = 0};
  while (poll(&wanted, 1, 20) <= 0) throw_if_stopped(stop);
}

std::string read_to_end(Descriptor pipe, const std::stop_token& stop) {
  std::string text;
  while (pipe.number() >= 0 && text.size() < 1 << 20) {
    await_input(pipe, stop);
    read_some(pipe, text);
  }
  return text;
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
