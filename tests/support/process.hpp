// Other programs, and folders for them to work in.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace gyre::test {

/// A new, private folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Variables that replace this process's own.
using Environment = std::map<std::string, std::string>;

struct Outcome {
  /// The exit status, or 128 plus the number of the signal that ended the process.
  int status = 0;
  /// Standard output and standard error together.
  std::string output;
};

class Process {
 public:
  /// Starts `command`, which is looked up in PATH unless it has a slash.
  explicit Process(std::vector<std::string> command, const Environment& changes = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  Outcome wait();

 private:
  TemporaryFolder folder_;
  pid_t id_ = 0;
};

/// The path of a program that is in the same folder as this one.
std::string sibling_program(const std::string& name);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& content);

}  // namespace gyre::test
