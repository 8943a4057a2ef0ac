// How a veth lab that stays up lends its hosts' network namespaces to later jobs.
#pragma once

#include <vector>

#include "dataplane/base/unix_socket.h"

namespace weft {

// Sends the namespaces, of which other links have none, without waiting for the job.
absl::Status LendHostNetworks(const MessageSocket& job, const std::vector<FileDescriptor>& hosts);

// Returns the namespaces of the lab in `directory`, and gets the right to enter them, which may
// move this process into the lab's user namespace. It must have one thread. There are none if the
// lab lends none, or if this process is on one of its hosts already.
absl::StatusOr<std::vector<FileDescriptor>> BorrowHostNetworks(
    const std::filesystem::path& directory);

}  // namespace weft
