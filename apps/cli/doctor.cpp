#include <array>
#include <cstdio>
#include <cstdlib>
#include <gyre/error.hpp>
#include <string>

#include "checks.hpp"
#include "commands.hpp"

namespace cli {
namespace {

using enum gyre::Diagnosis::Status;

gyre::Diagnosis check_default_device() {
  try {
    return {.subject = "default device", .status = ok, .detail = gyre::default_device().id()};
  } catch (const gyre::Error& error) {
    return {.subject = "default device", .status = broken, .detail = error.what()};
  }
}

}  // namespace

int doctor() {
  int problems = 0;
  // Printed one at a time, so that the output shows how far it got if a driver hangs or crashes.
  const auto report = [&](const gyre::Diagnosis& finding) {
    constexpr std::array labels{"ok", "absent", "BROKEN"};
    std::printf("%-7s %-15s %s\n", labels.at(static_cast<std::size_t>(finding.status)), finding.subject.c_str(),
                finding.detail.c_str());
    std::fflush(stdout);
    if (finding.status == broken) ++problems;
  };

  report({.subject = "Gyre", .status = ok, .detail = std::string(gyre::version())});
  for (const gyre::Diagnosis& finding : gyre::diagnose()) report(finding);
  for (const gyre::Diagnosis& finding : check_toolchain()) report(finding);
  report(check_default_device());
  for (const gyre::Device device : gyre::devices()) report(try_device(device));

  if (problems == 0) {
    std::puts("\nNothing is broken.");
    return EXIT_SUCCESS;
  }
  std::printf("\n%d %s broken.\n", problems, problems == 1 ? "thing is" : "things are");
  return EXIT_FAILURE;
}

}  // namespace cli
