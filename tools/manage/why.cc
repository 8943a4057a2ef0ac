#include "tools/manage/why.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "control/agent/operator_link.h"
#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "proto/management.pb.h"
#include "tools/manage/diagnosis.h"

namespace weft {
namespace {

using Json = nlohmann::ordered_json;

// Results come in a burst for each round trip, so it must span several.
Duration IntervalFor(const control::FabricStatus& status) {
  const double round_trip = status.switches().empty() ? 0 : status.switches(0).link_rtt_seconds();
  return FromSeconds(std::clamp(5 * round_trip, 0.5, 30.0));
}

Json ToJson(const Diagnosis& group) {
  return {{"pod", group.pod},
          {"group", group.group},
          {"cid", group.cid},
          {"limit", NameOf(group.limit)},
          {"explanation", group.explanation},
          {"missing_ranks", group.missing_ranks},
          {"waited_seconds", group.waited_seconds},
          {"call", group.call},
          {"window", group.window},
          {"chunk_bytes", group.chunk_bytes},
          {"chunks", group.chunks},
          {"retransmissions", group.retransmissions},
          {"bits_per_second", group.bits_per_second},
          {"chunks_per_round_trip", group.chunks_per_round_trip}};
}

void PrintJson(const Diagnoses& diagnoses) {
  const FabricLoad& load = diagnoses.fabric;
  Json json = {{"seconds", load.seconds},
               {"switch_busy_share", load.switch_busy_share},
               {"busiest_port", load.busiest_port},
               {"port_busy_share", load.port_busy_share},
               {"port_bits_per_second", load.port_bits_per_second},
               {"lost_frames", load.lost_frames},
               {"round_trip_seconds", load.round_trip_seconds},
               {"groups", Json::array()}};
  for (const Diagnosis& group : diagnoses.groups) json["groups"].push_back(ToJson(group));
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << "\n";
}

void PrintText(const Diagnoses& diagnoses) {
  if (diagnoses.groups.empty()) std::cout << "no group is forming or runs collectives\n";
  for (const Diagnosis& group : diagnoses.groups) {
    // A name is somebody's text, and must not steer the terminal.
    std::cout << absl::StrFormat("pod %s, group \"%s\" (cid %d)\n  %s\n", group.pod,
                                 absl::Utf8SafeCEscape(group.group), group.cid, group.explanation);
  }
}

}  // namespace

absl::Status PrintWhy(const std::string& controller, const WhyOptions& options) {
  WEFT_ASSIGN_OR_RETURN(const auto link, OperatorLink::To(controller));
  WEFT_ASSIGN_OR_RETURN(const control::FabricStatus before, link->GetStatus());
  if (options.pod && std::ranges::count(before.pods(), *options.pod, &control::Pod::name) == 0) {
    return BadInput("there is no pod ", Quoted(*options.pod), "; `weft pod list` shows them");
  }
  std::this_thread::sleep_for(options.interval.value_or(IntervalFor(before)));
  WEFT_ASSIGN_OR_RETURN(const control::FabricStatus after, link->GetStatus());

  Diagnoses diagnoses = Diagnose(before, after);
  std::erase_if(diagnoses.groups,
                [&](const Diagnosis& group) { return options.pod && group.pod != *options.pod; });
  options.json ? PrintJson(diagnoses) : PrintText(diagnoses);
  return absl::OkStatus();
}

}  // namespace weft
