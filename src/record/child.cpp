#include "record/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <memory>

#include "base/descriptor.hpp"
#include "base/progress.hpp"
#include "base/search_paths.hpp"
#include "base/stop.hpp"
#include "base/text.hpp"

namespace assay::record {

namespace fs = std::filesystem;

namespace {

std::atomic<pid_t> running_child = 0;
std::atomic<int> early_signal = 0;  // a signal that came before there was a child
std::atomic<bool> is_relaying = false;

void relay(int signal, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  const pid_t child = running_child;
  // The terminal has sent Ctrl-C to the child too.
  const bool has_it = (info->si_code == SI_KERNEL && signal != SIGHUP) || info->si_pid == child;
  if (child == 0) {
    early_signal = signal;
    // Someone who sees how long the conversion takes means to stop that, and not the program.
    if (signal == SIGINT && base::is_progress_shown) base::was_interrupted = true;
  } else if (!has_it) {
    ::kill(child, signal);
  }
  errno = saved;
}

std::vector<std::string> environment_with(const importer::Facts& additions) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const auto& [name, value] : additions) {
    const std::string start = name + "=";
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(start); });
    entries.push_back(start + value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Runs between fork() and exec(), where only system calls are safe. On failure it writes errno to
// the pipe `errors`.
[[noreturn]] void become(const Launch& launch, const fs::path& executable, char** arguments,
                         char** variables, const sigset_t& mask, int errors) {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action = {};
    if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
      ::signal(signal, SIG_DFL);
  }
  // A host such as Python ignores these signals for its own sake, not for its children's.
  if (!is_relaying) {
    ::signal(SIGPIPE, SIG_DFL);
    ::signal(SIGXFSZ, SIG_DFL);
  }
  ::sigprocmask(SIG_SETMASK, &mask, nullptr);
  // SIGKILL cannot be relayed, so the kernel is asked to kill the child when its parent dies.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (launch.prints_to_stderr) ::dup2(STDERR_FILENO, STDOUT_FILENO);
  if (launch.reads_nothing) ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  if (launch.folder.empty() || ::chdir(launch.folder.c_str()) == 0)
    ::execvpe(executable.c_str(), arguments, variables);
  const int error = errno;
  [[maybe_unused]] const ssize_t ignored = ::write(errors, &error, sizeof error);
  ::_exit(127);
}

struct Pipe {
  Pipe() : Pipe(make()) {}

  base::Descriptor reader;
  std::unique_ptr<base::Descriptor> writer;  // null once closed

 private:
  explicit Pipe(std::array<int, 2> ends)
      : reader(ends[0], "make a pipe"),
        writer(std::make_unique<base::Descriptor>(ends[1], "make a pipe")) {}

  static std::array<int, 2> make() {
    std::array<int, 2> ends = {-1, -1};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) base::fail_with_errno("make a pipe");
    return ends;
  }
};

// Returns nothing if the keeper was killed first.
template <class Message>
std::optional<Message> hear_keeper(const Pipe& reports) {
  Message message = {};
  if (::read(reports.reader.number(), &message, sizeof message) != sizeof message)
    return std::nullopt;
  return message;
}

Exit wait_for(pid_t child, const Pipe* reports) {
  // The child is reaped only once no signal can be relayed to its pid.
  base::await_child(child);
  running_child = 0;
  int status = 0;
  if (::waitpid(child, &status, 0) < 0) base::fail_with_errno("wait for the program");
  Exit exit;
  if (const auto report = reports == nullptr ? std::nullopt : hear_keeper<KeeperReport>(*reports)) {
    status = report->wait_status;
    exit.usage = report->usage;
  }
  exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  exit.status = exit.signal == 0 ? WEXITSTATUS(status) : 128 + exit.signal;
  return exit;
}

// Returns the pid of the program, or of its keeper if `reports` is given.
pid_t start(const Launch& launch, Pipe* reports) {
  const fs::path executable = find_executable(launch);
  std::vector<std::string> words = launch.command;
  std::vector<std::string> entries = environment_with(launch.environment);
  std::vector<char*> arguments = pointers_to(words);
  std::vector<char*> variables = pointers_to(entries);
  Pipe errors;
  const int error_writer = errors.writer->number();
  const int report_writer = reports == nullptr ? -1 : reports->writer->number();
  sigset_t mask;
  const std::function<void()> become_program = [&] {
    become(launch, executable, arguments.data(), variables.data(), mask, error_writer);
  };

  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &mask);
  const pid_t child = ::fork();
  if (child == 0 && reports != nullptr) keep_program(become_program, error_writer, report_writer);
  if (child == 0) become_program();
  pid_t program = child < 0 ? -errno : child;
  if (child > 0 && reports != nullptr) {
    reports->writer.reset();
    program = hear_keeper<pid_t>(*reports).value_or(-ECHILD);
  }
  running_child = std::max(program, 0);
  if (const int signal = early_signal.exchange(0); signal != 0 && program > 0)
    ::kill(program, signal);
  ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  errors.writer.reset();

  const std::string said = errors.reader.read_to_end();
  if (said.empty() && program > 0) return child;
  if (child > 0) wait_for(child, reports);
  errno = said.empty() ? -program : base::load<int>(said, 0, "an error number");
  base::fail_with_errno("run " + launch.command.front());
}

}  // namespace

fs::path find_executable(const Launch& launch) {
  if (launch.command.empty() || launch.command.front().empty()) base::fail("no program is named");
  const std::string& name = launch.command.front();
  std::vector<fs::path> folders = {""};
  if (!base::contains(name, "/")) folders = base::path_folders();
  std::error_code ignored;
  for (const fs::path& folder : folders) {
    const fs::path path = fs::absolute(launch.folder / folder / name);
    if (fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0) return path;
  }
  if (!fs::exists(launch.folder / name, ignored))
    base::fail<base::NoSuchFile>("{}: no such program", name);
  if (!base::contains(name, "/")) base::fail("{0}: is not on PATH; write ./{0}", name);
  base::fail("{}: is not an executable file", name);
}

Exit run_child(const Launch& launch, const std::function<void()>& meanwhile) {
  return run_child(launch, false, [&](pid_t /*child*/) {
    if (meanwhile) meanwhile();
  });
}

Exit run_child(const Launch& launch, bool has_keeper, const std::function<void(pid_t)>& meanwhile) {
  base::stop_if_asked();
  const base::Quiet quiet;
  const std::unique_ptr<Pipe> reports = has_keeper ? std::make_unique<Pipe>() : nullptr;
  const pid_t child = start(launch, reports.get());
  try {
    meanwhile(child);
  } catch (...) {
    wait_for(child, reports.get());
    throw;
  }
  return wait_for(child, reports.get());
}

SignalRelay::SignalRelay() {
  is_relaying = true;
  // If SIGCHLD were ignored, as some callers leave it, the child's status would be lost.
  ::signal(SIGCHLD, SIG_DFL);
  struct sigaction action = {};
  action.sa_sigaction = relay;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (std::size_t at = 0; at < kSignals.size(); ++at) {
    ::sigaction(kSignals.at(at), nullptr, &before_.at(at));
    // A signal that is ignored, as under nohup, stays ignored, for the child too.
    if (before_.at(at).sa_handler != SIG_IGN) ::sigaction(kSignals.at(at), &action, nullptr);
  }
}

SignalRelay::~SignalRelay() {
  for (std::size_t at = 0; at < kSignals.size(); ++at)
    ::sigaction(kSignals.at(at), &before_.at(at), nullptr);
  early_signal = 0;
  is_relaying = false;
}

void SignalRelay::die_of(int signal) {
  const rlimit no_core = {};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::prctl(PR_SET_DUMPABLE, 0);
  ::signal(signal, SIG_DFL);
  ::raise(signal);
}

}  // namespace assay::record
