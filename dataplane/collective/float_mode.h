#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace weft {

// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. <cfenv> has no
// word for flush-to-zero, and costs as much as folding a packet.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(Read()) {
    if (differs()) Write(kDefault);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (differs()) Write(saved_);
  }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kDefault = 0x1f80, kStatusFlags = 0x3f;
  static uint64_t Read() { return _mm_getcsr(); }
  static void Write(uint64_t mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
  static constexpr uint64_t kDefault = 0, kStatusFlags = 0;
  static uint64_t Read() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void Write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#error "Weft runs on x86-64 and AArch64"
#endif

  bool differs() const { return (saved_ & ~kStatusFlags) != kDefault; }

  uint64_t saved_;
};

}  // namespace weft
