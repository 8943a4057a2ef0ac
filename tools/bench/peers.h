#pragma once

#include <optional>

#include "tools/bench/team.h"

namespace weft::bench {

// Starts Open MPI and Gloo, both over TCP on loopback. One that is not installed gets a line in
// `notes`.
absl::StatusOr<std::vector<Team>> StartPeers(int ranks, const std::filesystem::path& directory,
                                             std::vector<std::string>& notes);

// What they are asked in place of Weft's out-of-place trial. Nothing for an empty tensor, which
// Gloo refuses and for which MPI sends nothing.
std::optional<Trial> ForPeers(Trial trial);

// StartPeers for `weft bench transport`, whose peer is libfabric over TCP on loopback.
absl::StatusOr<std::vector<Team>> StartTransportPeers(int ranks,
                                                      const std::filesystem::path& directory,
                                                      std::vector<std::string>& notes);

}  // namespace weft::bench
