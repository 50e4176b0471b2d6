// Calls of C libraries that give a status, of which 0 is success.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

namespace gyre::providers {

/// Each library's provider specialises this.
template <class Status>
std::string meaning_of(Status status);

template <class Status>
void check(Status status, const char* call = nullptr) {
  if (status == Status()) return;
  throw std::runtime_error((call != nullptr ? std::string(call) + " failed: " : "") + meaning_of(status));
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// The handle that `create` writes to its first argument.
template <class Status, class Handle, class... Parameter>
Owned<Handle> own(Status (*create)(Handle*, Parameter...), auto destroy, std::type_identity_t<Parameter>... arguments) {
  Handle handle = nullptr;
  check(create(&handle, arguments...), "making a handle");
  return {handle, destroy};
}

}  // namespace gyre::providers
