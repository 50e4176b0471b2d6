#include <dlfcn.h>

#include <cstdio>
#include <filesystem>
#include <string>

#include "checks.hpp"

namespace cli {
namespace {

using enum gyre::Diagnosis::Status;

struct Outcome {
  bool succeeded = false;
  std::string first_line;
};

std::string shell_word(const std::string& word) {
  std::string escaped = "'";
  for (const char letter : word) escaped += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return escaped + "'";
}

Outcome run(const std::string& program, const std::string& arguments) {
  // NOLINTNEXTLINE(bugprone-command-processor): the paths are quoted, and the rest is fixed.
  std::FILE* pipe = popen((shell_word(program) + " " + arguments + " 2>&1").c_str(), "r");
  if (pipe == nullptr) return {};
  std::string output;
  for (int letter = std::fgetc(pipe); letter != EOF; letter = std::fgetc(pipe)) output += static_cast<char>(letter);
  return {.succeeded = pclose(pipe) == 0, .first_line = output.substr(0, output.find('\n'))};
}

// It lies beside the library, which is where the version's text is.
std::filesystem::path plugin_path() {
  Dl_info library{};
  if (dladdr(gyre::version().data(), &library) == 0) return GYRE_PLUGIN;  // NOLINT(bugprone-suspicious-stringview-*)
  return std::filesystem::weakly_canonical(library.dli_fname).replace_filename(GYRE_PLUGIN);
}

gyre::Diagnosis check_clang(const std::filesystem::path& plugin) {
  for (const std::string clang : {GYRE_CLANG, "clang++-" GYRE_LLVM_MAJOR, "clang++"}) {
    const std::string version = run(clang, "-dumpversion").first_line;
    if (!version.starts_with(GYRE_LLVM_VERSION ".")) continue;
    gyre::Diagnosis finding{.subject = "clang", .status = ok, .detail = clang};
    finding.detail += ", version " + version;
    if (!exists(plugin)) return finding;
    const Outcome trial = run(clang, "-x c++ -S /dev/null -o - -fpass-plugin=" + shell_word(plugin));
    finding.status = trial.succeeded ? ok : broken;
    finding.detail += trial.succeeded ? ", loads the plugin" : ", cannot load the plugin: " + trial.first_line;
    return finding;
  }
  return {.subject = "clang",
          .status = absent,
          .detail = "built programs run without it; to build one, install clang " GYRE_LLVM_VERSION};
}

}  // namespace

std::vector<gyre::Diagnosis> check_toolchain() {
  const std::filesystem::path plugin = plugin_path();
  gyre::Diagnosis finding{.subject = "plugin", .status = ok, .detail = plugin};
  if (!exists(plugin)) {
    finding.status = absent;
    finding.detail += " is missing; to build programs, install Gyre again";
  }
  return {finding, check_clang(plugin)};
}

}  // namespace cli
