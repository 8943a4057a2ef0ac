#include "dataplane/port/shm_pool.h"

#include <fcntl.h>

#include "dataplane/base/status.h"

namespace weft {

absl::StatusOr<std::unique_ptr<ShmPool>> ShmPool::Create(size_t guaranteed) {
  const size_t bytes = 3 * guaranteed * kBufferBytes;
  WEFT_ASSIGN_OR_RETURN(FileDescriptor file, MakeMemoryFile("weft-results", bytes));
  WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Shared(file, bytes));
  if (fcntl(file.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE) != 0) {
    return SystemError("cannot make shared memory read-only");
  }
  return std::unique_ptr<ShmPool>(new ShmPool(std::move(file), std::move(memory), guaranteed));
}

}  // namespace weft
