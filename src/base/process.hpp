// Runs other programs, and reads this process's environment and install location.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay::base {

struct ProcessResult {
  int status = 0;  // 128 + the signal, if one ended it
  std::string out;
  std::string err;
};

// Runs a program to its end, without a shell. Its input is seekable, so /dev/stdin can stand for
// a file argument and no temporary file is left behind by a kill.
ProcessResult run_process(const std::vector<std::string>& command, std::string_view input = {});

// Returns the command as one would type it in a shell.
std::string command_text(const std::vector<std::string>& command);

// Returns the value of an environment variable, if it is set and not empty.
std::optional<std::string> environment(const char* name);

// Returns the program or the library that holds this code.
std::filesystem::path own_file();

// Returns the root of the installed tree, build folder or Python package that holds this code.
std::filesystem::path own_prefix();

}  // namespace assay::base
