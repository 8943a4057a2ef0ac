// What a lab file says, with every default filled in and every shape written out.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft {

enum class Congestion : uint8_t { kNscc, kRccc, kBoth };
inline constexpr std::array<const char*, 3> kCongestionNames = {"nscc", "rccc", "both"};

// How a sender picks the entropy value, and with it the path, of each packet.
enum class Paths : uint8_t { kEcmp, kOblivious, kBitmap, kReps, kMixed };
inline constexpr std::array<const char*, 5> kPathsNames = {"ecmp", "oblivious", "bitmap", "reps",
                                                           "mixed"};
inline constexpr Paths kDefaultPaths = Paths::kMixed;

// What a link does to frames, in each direction by itself.
struct LinkModel {
  double bits_per_second = 0;  // 0 is no limit.
  std::chrono::nanoseconds delay{};
  std::chrono::nanoseconds jitter{};  // Each frame takes up to this much longer, which reorders.
  // Shares of frames, from 0 to 1.
  double loss = 0;
  double corruption = 0;
  double duplication = 0;
  bool operator==(const LinkModel&) const = default;
};

using NodeId = uint32_t;

// A connected graph. Each host has one link, to a switch.
struct Topology {
  struct End {
    NodeId node = 0;
    std::string port;  // Unique within its node.
    bool operator==(const End&) const = default;
  };
  struct Link {
    std::array<End, 2> ends;
    LinkModel model;
    bool operator==(const Link&) const = default;
  };

  std::string name;
  std::vector<std::string> nodes;  // Hosts come first, so host i is node i.
  NodeId hosts = 0;
  std::vector<Link> links;

  std::optional<size_t> mtu;
  bool trimming = true;
  double trimmed_share = 0.75;  // Of a port, for trimmed packets while data waits too.
  Congestion congestion = Congestion::kNscc;
  Paths paths = kDefaultPaths;
  std::optional<std::chrono::nanoseconds> base_rtt;  // Worked out from the links unless set.

  // The switches that have no hosts.
  std::vector<NodeId> Spines() const {
    std::vector<bool> has_hosts(nodes.size());
    for (const Link& link : links) {
      const auto [low, high] = std::minmax(link.ends[0].node, link.ends[1].node);
      if (low < hosts) has_hosts[high] = true;
    }
    std::vector<NodeId> spines;
    for (NodeId node = hosts; node < nodes.size(); ++node) {
      if (!has_hosts[node]) spines.push_back(node);
    }
    return spines;
  }
  bool operator==(const Topology&) const = default;
};

}  // namespace weft
