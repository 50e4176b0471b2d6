#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <gyre/error.hpp>
#include <gyre/inspect.hpp>
#include <string>

#include "commands.hpp"

int main(int argc, char** argv) {
  CLI::App app("Shows what Gyre finds on this machine.", "gyre");
  app.set_version_flag("--version", "gyre " + std::string(gyre::version()));
  const CLI::App* devices = app.add_subcommand("devices", "List the devices, with * before the default");
  app.add_subcommand("doctor", "Check what Gyre needs, and run a small kernel on each device");
  app.require_subcommand(1);
  app.failure_message(CLI::FailureMessage::help);
  CLI11_PARSE(app, argc, argv);

  try {
    return devices->parsed() ? cli::list_devices() : cli::doctor();
  } catch (const gyre::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
