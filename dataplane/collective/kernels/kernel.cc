#include "dataplane/collective/kernels/kernel.h"

#include <algorithm>
#include <array>
#include <cassert>

namespace weft {
namespace {

// Folds less than a block, from copies. They lie end to end, so the kernel reads on into the next
// one, and what it makes of that is dropped.
bool RunTail(const Kernel& kernel, const KernelTask& task) {
  constexpr size_t kMaxBlockBytes = 1024;
  constexpr size_t kCopyBytes = 8192;
  std::array<uint8_t, kCopyBytes + kMaxBlockBytes> copies;
  std::array<const uint8_t*, kMaxFoldInputs> inputs;
  std::array<uint8_t, kMaxBlockBytes> out;
  const size_t fan_in = task.inputs.size();
  assert(fan_in <= inputs.size());
  const size_t most = kCopyBytes / (fan_in * kernel.in_bytes);
  bool left_some = false;
  for (size_t done = 0; done < task.count; done += most) {
    const size_t count = std::min(most, task.count - done);
    uint8_t* end = copies.data();
    for (size_t i = 0; i < fan_in; ++i) {
      inputs[i] = end;
      end = std::copy_n(task.inputs[i] + (task.first + done) * kernel.in_bytes,
                        count * kernel.in_bytes, end);
    }
    std::fill_n(end, kernel.block * kernel.in_bytes, 0);
    left_some |=
        kernel.run_blocks({task.step, {inputs.data(), fan_in}, 0, kernel.block, out.data()});
    std::copy_n(out.data(), count * kernel.out_bytes, task.out + done * kernel.out_bytes);
  }
  return left_some;
}

}  // namespace

bool Kernel::Run(const KernelTask& task) const {
  const size_t tail = task.count & (block - 1);
  const size_t whole = task.count - tail;
  bool left_some = whole > 0 && run_blocks({task.step, task.inputs, task.first, whole, task.out});
  if (tail > 0) {
    left_some |= RunTail(
        *this, {task.step, task.inputs, task.first + whole, tail, task.out + whole * out_bytes});
  }
  return left_some;
}

}  // namespace weft
