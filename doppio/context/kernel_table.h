// The kernels of one device type, found by their stubs' names.

#ifndef DOPPIO_CONTEXT_KERNEL_TABLE_H_
#define DOPPIO_CONTEXT_KERNEL_TABLE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace doppio {

// What a kernel returns: plain, so that CUDA sources need no Abseil.
enum class [[nodiscard]] KernelStatus : uint8_t{
    kOk,
    kOutOfMemory,
    kIndexOutOfRange,  // An index or a length in the data does not fit its table.
    kDivisionByZero,
    kUnsupported,  // This device has no such kernel, or none for these types.
    kDeviceFailure,
};

// Identifies a stub by a hash of its name. Unlike an address, that is the same in every library.
class KernelId {
 public:
  consteval explicit KernelId(std::string_view name) {
    for (const char c : name) hash_ = (hash_ ^ static_cast<uint8_t>(c)) * 0x100000001b3U;  // FNV-1a
  }
  constexpr uint64_t hash() const { return hash_; }

 private:
  uint64_t hash_ = 0xcbf29ce484222325U;
};

// Filled once, by explicit calls, and only read from then on.
class KernelTable {
 public:
  // table.Add(kernels::softmax, &Softmax). A later entry replaces an earlier one.
  template <typename Stub>
  void Add(const Stub& stub, typename Stub::Function* function) {
    entries_[SlotOf(stub)] = {stub.hash(), reinterpret_cast<AnyFunction*>(function)};
  }

  template <typename Stub>
  typename Stub::Function* Find(const Stub& stub) const {
    return reinterpret_cast<typename Stub::Function*>(entries_[SlotOf(stub)].function);
  }

  bool contains(KernelId id) const { return entries_[SlotOf(id)].function != nullptr; }
  int size() const {
    int count = 0;
    for (const Entry& entry : entries_) count += entry.function != nullptr ? 1 : 0;
    return count;
  }

 private:
  using AnyFunction = void();
  struct Entry {
    uint64_t hash = 0;
    AnyFunction* function = nullptr;
  };
  static constexpr size_t kSlots = 1024;  // Several times the number of stubs.

  size_t SlotOf(KernelId id) const {
    size_t slot = id.hash() % kSlots;
    while (entries_[slot].function != nullptr && entries_[slot].hash != id.hash()) {
      slot = (slot + 1) % kSlots;
    }
    return slot;
  }

  std::array<Entry, kSlots> entries_{};
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_KERNEL_TABLE_H_
