#pragma once

#include <sched.h>

#include <optional>
#include <vector>

namespace weft {

// The CPUs that the calling thread may run on.
std::vector<int> AllowedCpus();

// Moves the calling thread to one of `cpus`, and leaves the kernel free to move it again.
void NudgeTo(const std::vector<int>& cpus);

// While it lives, the calling thread keeps to those of `cpus` that it is allowed, if there are any.
class CpuConfinement {
 public:
  explicit CpuConfinement(const std::vector<int>& cpus);
  CpuConfinement(const CpuConfinement&) = delete;
  CpuConfinement& operator=(const CpuConfinement&) = delete;
  ~CpuConfinement();

 private:
  std::optional<cpu_set_t> before_;
};

}  // namespace weft
