// Gives text to the readers of lab files, traffic files and quantities. Run it with
// -dict=tests/fuzz/files.dict, and with tools/labs as a second corpus.
#include <cstdlib>

#include "control/fabric/lab_file.h"
#include "control/fabric/quantities.h"
#include "tools/sim/traffic_file.h"

namespace weft {
namespace {

void Require(bool holds) {
  if (!holds) std::abort();
}

void CheckRefusal(const absl::Status& status) {
  const std::string message(status.message());
  Require(absl::IsInvalidArgument(status) && message.starts_with("f:"));
  Require(message.find_first_of("\x1b\n") == std::string::npos);
}

void FuzzLab(const std::string& text) {
  const absl::StatusOr<Topology> lab = ParseLab(text, "f");
  if (!lab.ok()) return CheckRefusal(lab.status());
  if (lab->links.size() > 200) return;  // A few digits make a lab that takes seconds here.
  const absl::StatusOr<Topology> again = ParseLab(ToYaml(*lab), "other");
  Require(again.ok() && *again == *lab);
}

void FuzzTraffic(const std::string& text) {
  const absl::StatusOr<Traffic> traffic = ParseTraffic(text, "f");
  if (!traffic.ok()) return CheckRefusal(traffic.status());
  for (const Flow& flow : traffic->flows) {
    Require(flow.source < traffic->nodes && flow.destination < traffic->nodes);
    Require(flow.bytes > 0 && flow.id > 0 && flow.start.count() >= 0);
    for (const auto& trigger : {flow.trigger, flow.send_done_trigger, flow.recv_done_trigger}) {
      Require(!trigger || *trigger < traffic->triggers.size());
    }
  }
}

void FuzzQuantities(const std::string& text) {
  if (const auto rate = ParseRate(text); rate.ok()) Require(ParseRate(DescribeRate(*rate)).ok());
  if (const auto time = ParseTime(text); time.ok()) Require(time->count() >= 0);
  if (const auto share = ParseShare(text); share.ok()) Require(*share >= 0 && *share < 1);
  ParsePaths(text).IgnoreError();
  ParseCongestion(text).IgnoreError();
}

}  // namespace
}  // namespace weft

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  weft::FuzzLab(text);
  weft::FuzzTraffic(text);
  weft::FuzzQuantities(text);
  return 0;
}
