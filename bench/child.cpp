#include "child.hpp"

#include <spawn.h>
#include <stdio.h>  // NOLINT(modernize-deprecated-headers): fileno is POSIX, and not in <cstdio>.
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace bench {
namespace {

void inherit_environment(std::vector<std::string>& variables) {
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable(*entry);
    const std::string_view prefix = variable.substr(0, variable.find('=') + 1);
    const auto replaces = [prefix](const std::string& given) { return given.starts_with(prefix); };
    if (std::ranges::none_of(variables, replaces)) variables.emplace_back(variable);
  }
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

std::string run_child(std::vector<std::string> arguments, std::vector<std::string> variables) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  arguments.insert(arguments.begin(), program);
  inherit_environment(variables);

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output(std::tmpfile(), std::fclose);
  if (!output) throw std::system_error(errno, std::generic_category(), "cannot make a temporary file");

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(output.get()), STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, null_terminated(arguments).data(),
                                null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + program);

  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0 || std::fseek(output.get(), 0, SEEK_SET) != 0) {
    throw std::runtime_error("the child process failed");
  }
  std::string text;
  for (int next = std::fgetc(output.get()); next != EOF; next = std::fgetc(output.get())) {
    text += static_cast<char>(next);
  }
  return text;
}

}  // namespace bench
