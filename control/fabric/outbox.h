#pragma once

#include <utility>
#include <vector>

#include "proto/control.pb.h"

namespace weft {

// Names one stream to a member or a switch. Never used twice.
using StreamId = uint64_t;

// What the fabric wants sent, in order.
struct Outbox {
  std::vector<std::pair<StreamId, control::MemberDown>> to_members;
  std::vector<std::pair<StreamId, control::SwitchDown>> to_switches;

  control::MemberDown& ToMember(StreamId id) {
    return to_members.emplace_back(id, control::MemberDown()).second;
  }
  control::SwitchDown& ToSwitch(StreamId id) {
    return to_switches.emplace_back(id, control::SwitchDown()).second;
  }
};

}  // namespace weft
