#pragma once

#include "backends/backend.hpp"

namespace gyre {

/// Object code for the processor that this process runs on, with all its vector instructions.
class CpuTarget final : public Target {
 public:
  CpuTarget();

  [[nodiscard]] const std::string& identity() const override { return identity_; }
  [[nodiscard]] DeviceTraits traits() const override;
  [[nodiscard]] std::string compile(const KernelRequest& request) const override;

 private:
  std::string processor_;
  std::string features_;
  int vector_bytes_ = 16;
  std::string identity_;
};

}  // namespace gyre
