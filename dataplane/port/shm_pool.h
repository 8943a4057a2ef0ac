#pragma once

#include "dataplane/base/heap_pool.h"

namespace weft {

// Buffers that a switch writes and the members of one pod can read, so that a result is stored
// once for a whole group.
class ShmPool {
 public:
  // Allocating never fails while fewer than `guaranteed` buffers are held outside ports.
  static absl::StatusOr<std::unique_ptr<ShmPool>> Create(size_t guaranteed);

  HeapPool& buffers() { return buffers_; }
  // It can be mapped only for reading.
  const FileDescriptor& file() const { return file_; }

  // A handle for a port to keep until its host has read the buffer. Empty if that is not from this
  // pool, or if hosts that do not read have pinned all that can be spared.
  Packet Lend(const Packet& packet) {
    if (packet.owner() != &buffers_ || buffers_.available() < guaranteed_) return {};
    return buffers_.Share(packet);
  }

 private:
  ShmPool(FileDescriptor file, Mapping memory, size_t guaranteed)
      : file_(std::move(file)), buffers_(std::move(memory)), guaranteed_(guaranteed) {}

  FileDescriptor file_;
  HeapPool buffers_;
  size_t guaranteed_;
};

}  // namespace weft
