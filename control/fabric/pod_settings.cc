#include "control/fabric/pod_settings.h"

#include "control/fabric/lab_limits.h"
#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr uint32_t kMostSlots = 65536, kMostGroups = 65536;
// Half the space of PSNs, so that no packet outlives its key until its PSN comes round again.
constexpr uint64_t kMostRotatePackets = uint64_t{1} << 31;

absl::Status CheckRange(const char* what, uint64_t value, uint64_t least, uint64_t most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return BadInput(what, " must be from ", least, " to ", most, ", not ", value);
}

}  // namespace

absl::Status CheckPodName(const std::string& name) {
  WEFT_ASSIGN_OR_RETURN(const std::string parsed, ParseName(name));
  return parsed == name ? absl::OkStatus() : BadInput(Quoted(name), " has spaces round it");
}

absl::Status Apply(const control::PodSettings& settings, bool with_defaults, stored::Pod& pod) {
  if (settings.plaintext() != pod.plaintext()) {
    return BadInput("the pod ", pod.name(), " is ", pod.plaintext() ? "plaintext" : "encrypted",
                    ", and only a new pod can be otherwise");
  }
  if (with_defaults) {
    pod.set_slots(pod.open() ? kMostSlots : 1024);
    pod.set_groups(pod.open() ? kMostGroups : 64);
    pod.set_rotate_seconds(3600);
    pod.set_rotate_packets(kMostRotatePackets);
  }
  if (settings.has_slots()) pod.set_slots(settings.slots());
  if (settings.has_groups()) pod.set_groups(settings.groups());
  if (settings.has_rotate_seconds()) pod.set_rotate_seconds(settings.rotate_seconds());
  if (settings.has_rotate_packets()) pod.set_rotate_packets(settings.rotate_packets());
  WEFT_RETURN_IF_ERROR(CheckRange("a pod's slots", pod.slots(), 0, kMostSlots));
  WEFT_RETURN_IF_ERROR(CheckRange("a pod's groups", pod.groups(), 0, kMostGroups));
  return CheckRange("the packets of a key", pod.rotate_packets(), 1, kMostRotatePackets);
}

control::PodSettings SettingsOf(const stored::Pod& pod) {
  control::PodSettings settings;
  settings.set_plaintext(pod.plaintext());
  settings.set_slots(pod.slots());
  settings.set_groups(pod.groups());
  settings.set_rotate_seconds(pod.rotate_seconds());
  settings.set_rotate_packets(pod.rotate_packets());
  return settings;
}

}  // namespace weft
