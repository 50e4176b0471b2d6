// The subcommands of `gyre`. Each returns the exit status.
#pragma once

namespace cli {

int list_devices();
int doctor();

}  // namespace cli
