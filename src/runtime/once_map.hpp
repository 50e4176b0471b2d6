#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace gyre {

/// Makes each value once, however many threads ask at the same time. If making it throws, the next to ask tries again.
template <class Key, class Value>
class OnceMap {
 public:
  std::shared_ptr<Value> get(const Key& key, const auto& make) {
    Slot& slot = find(key);
    const std::scoped_lock lock(slot.mutex);
    if (!slot.value) slot.value = make();
    return slot.value;
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<Value> value;
  };

  Slot& find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    return slots_[key];
  }

  std::mutex mutex_;
  std::map<Key, Slot> slots_;
};

}  // namespace gyre
