#include "control/fabric/switch_process.h"

namespace weft {

void SwitchProcess::Connect(StreamId stream, control::SwitchUp::Hello hello) {
  stream_ = stream;
  hello_ = std::move(hello);
  hello_.clear_members();
  hello_.clear_groups();
}

void SwitchProcess::Disconnect() {
  stream_.reset();
  attached = false;
  missed_pings_ = 0;
  open_.clear();
  usage_.reset();
}

bool SwitchProcess::Ping() {
  if (!answers()) return false;
  Tell().mutable_ping();
  return ++missed_pings_ > kMostMissedPings;
}

void SwitchProcess::AskForUsage(uint64_t question) {
  // Questions would otherwise pile up before a switch that is stopped.
  constexpr size_t kMostOpen = 64;
  if (!connected() || open_.size() == kMostOpen) return;
  Tell().mutable_report_usage();
  open_.push_back(question);
}

void SwitchProcess::OnUsage(control::SwitchUsage usage) {
  usage_ = std::move(usage);
  if (!open_.empty()) open_.pop_front();
}

control::FabricStatus::Switch SwitchProcess::Status(uint64_t question) const {
  control::FabricStatus::Switch status;
  status.set_slots(hello_.slots());
  status.set_buffers(hello_.buffers());
  status.set_slots_reserved(reserved.slots);
  status.set_buffers_reserved(reserved.buffers);
  status.set_socket(hello_.socket());
  status.set_mtu(hello_.port().mtu());
  status.set_link_rtt_seconds(hello_.profile().link_rtt_ns() * 1e-9);
  if (usage_ && Answered(question)) *status.mutable_usage() = *usage_;
  return status;
}

}  // namespace weft
