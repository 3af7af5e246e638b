#include "base/process.hpp"

#include <dlfcn.h>
#include <link.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/stop.hpp"
#include "base/text.hpp"

namespace assay::base {
namespace {

Descriptor memory_file() { return {::memfd_create("assay", MFD_CLOEXEC), "create a memory file"}; }

// `ulimit -f` limits memory files too, and a program that hits it may not say so.
std::string whole_output(const Descriptor& file, const std::string& program) {
  file.rewind();
  std::string text = file.read_to_end();
  if (rlimit limit = {}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && text.size() >= limit.rlim_cur) {
    errno = EFBIG;
    fail_with_errno("take the output of " + program);
  }
  return text;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command, std::string_view input) {
  const Descriptor in = memory_file();
  const Descriptor out = memory_file();
  const Descriptor err = memory_file();
  in.write(input);
  in.rewind();

  std::vector<std::string> words = command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, in.number(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, out.number(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, err.number(), STDERR_FILENO);
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    errno = error;
    fail_with_errno("run " + command.front());
  }

  await_child(child);
  int status = 0;
  if (::waitpid(child, &status, 0) < 0) fail_with_errno("wait for " + command.front());
  stop_if_asked();
  // Ctrl-C reaches the whole process group, and says nothing about the input.
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
    fail("{} was interrupted", command.front());
  err.rewind();
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = whole_output(out, command.front()),
          .err = err.read_to_end()};
}

std::string command_text(const std::vector<std::string>& command) {
  const auto is_plain = [](char c) { return is_word(c) || contains("-./=:,+@%", {&c, 1}); };
  std::string text;
  for (const std::string& word : command) {
    if (!text.empty()) text += ' ';
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
      text += word;
      continue;
    }
    text += '\'';
    for (const char c : word) text += c == '\'' ? R"('\'')" : std::string(1, c);
    text += '\'';
  }
  return text;
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::filesystem::path own_file() {
  static const char kAnchor = 0;
  Dl_info info = {};
  link_map* module = nullptr;
  ::dladdr1(&kAnchor, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  const bool is_library = module != nullptr && *module->l_name != '\0';
  return is_library ? module->l_name : "/proc/self/exe";
}

std::filesystem::path own_prefix() {
  std::error_code ignored;
  const std::filesystem::path folder =
      std::filesystem::canonical(own_file(), ignored).parent_path();
  // Programs and libraries lie one level down, and the Python module at the top.
  return std::filesystem::exists(folder / "lib/assay", ignored) ? folder : folder.parent_path();
}

}  // namespace assay::base
