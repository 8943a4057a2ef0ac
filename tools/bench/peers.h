#pragma once

#include "tools/bench/team.h"

namespace weft::bench {

// Starts Open MPI and Gloo, both over TCP on loopback. One that is not installed gets a line in
// `notes`.
absl::StatusOr<std::vector<Team>> StartPeers(int ranks, const std::filesystem::path& directory,
                                             std::vector<std::string>& notes);

// Whether they can run it: they have no 16-bit floats, Gloo takes no empty tensor, and MPI counts
// in 31 bits.
bool PeersCanRun(const Trial& trial);

// The same for `weft bench transport`, whose peer is libfabric over TCP on loopback.
absl::StatusOr<std::vector<Team>> StartTransportPeers(int ranks,
                                                      const std::filesystem::path& directory,
                                                      std::vector<std::string>& notes);

}  // namespace weft::bench
