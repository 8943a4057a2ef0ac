#include "dataplane/endpoint/messages/initiator.h"

#include <absl/strings/str_cat.h>

#include "dataplane/endpoint/messages/checks.h"

namespace weft {
namespace {

constexpr size_t kMostSlots = 0xffff;
constexpr int kMostRetryDoublings = 6;
// More than this in flight between two cores only falls out of their caches.
constexpr size_t kCachedBytes = size_t{1} << 20;
constexpr size_t kLeastPackets = 256;

size_t BytesWorthQueueing(const NsccConfig& path) {
  if (!path.shared_cores) return static_cast<size_t>(4 * path.max_window());
  return std::max(kCachedBytes,
                  static_cast<size_t>(2 * path.link_rate.BytesIn(path.base_rtt - kSoftwareRtt)));
}

}  // namespace

Initiator::Initiator(Endpoint& endpoint, Completions& completions, uint32_t job_id,
                     uint32_t payload_bytes, uint64_t seed)
    : endpoint_(endpoint),
      completions_(completions),
      job_id_(job_id),
      payload_bytes_(payload_bytes),
      random_(seed) {}

void Initiator::Post(const weft_request& request) {
  Slot& slot = TakeSlot(FromHandle(request.peer));
  slot.operation.Start(request, IdentityOf(slot));
  if (request.mode == WEFT_UUD) ++slot.to->datagrams;
  Enqueue(slot);
}

bool Initiator::PostReadyToRestart(EndpointAddress to, bool other_job, Restart restart) {
  if (slots_.size() - free_.size() >= kMostSlots - Completions::kMostOfEachKind) return false;
  Slot& slot = TakeSlot(to);
  const weft_request request{.verb = WEFT_NO_OP, .flags = FlagIf(other_job, WEFT_OTHER_JOB)};
  slot.operation.StartReadyToRestart(request, IdentityOf(slot), restart);
  Enqueue(slot);
  return true;
}

Initiator::Slot& Initiator::TakeSlot(EndpointAddress to) {
  if (free_.empty()) free_.push_back(&slots_.emplace_back(*this, slots_.size() + 1));
  Slot& slot = *free_.back();
  free_.pop_back();
  const auto [found, is_new] = destinations_.try_emplace(ToHandle(to));
  Destination& destination = found->second;
  if (is_new) {
    destination.address = to;
    destination.datagram_stream = random_();  // Never 0.
    destination.most_bytes = BytesWorthQueueing(endpoint_.config().NsccTowards(to.ip));
    destination.most_packets =
        std::clamp<size_t>(destination.most_bytes / payload_bytes_, kLeastPackets, kDefaultMpRange);
  }
  if (destination.operations++ == 0) destination.silent_sweeps = 0;
  slot.to = &destination;
  slot.token += kMostSlots + 1;
  slot.tries = 0;
  slot.awaits_restart = false;
  return slot;
}

Initiator::Slot* Initiator::FindSlot(EndpointAddress from, uint16_t id) {
  if (id == 0 || id > slots_.size()) return nullptr;
  Slot& slot = slots_[id - 1];
  return slot.to != nullptr && slot.to->address == from ? &slot : nullptr;
}

Operation::Identity Initiator::IdentityOf(const Slot& slot) const {
  // UUD has nothing else by which to tell the endpoints of one address apart.
  const uint32_t endpoint_number = endpoint_.config().address.port - kUetPort;
  return {job_id_, endpoint_number, slot.token, payload_bytes_,
          uint64_t{slot.to->datagram_stream} << 32 | slot.to->datagrams};
}

void Initiator::Enqueue(Slot& slot) {
  slot.to->lanes[static_cast<size_t>(slot.operation.mode())].queue.push_back(&slot);
  Wake(*slot.to);
}

void Initiator::Wake(Destination& destination) {
  if (!std::exchange(destination.awaits_pump, true)) to_pump_.push_back(&destination);
}

void Initiator::WakeCrowdedOut() {
  // The last one woken is pumped first, and that should be the one that has waited longest.
  for (; !crowded_out_.empty(); crowded_out_.pop_back()) Wake(*crowded_out_.back());
}

void Initiator::Pump(Time now) {
  for (; !retries_.empty() && retries_.begin()->first <= now; retries_.erase(retries_.begin())) {
    retries_.begin()->second->operation.Repeat();
    Enqueue(*retries_.begin()->second);
  }
  while (!to_pump_.empty()) {
    Destination& destination = *to_pump_.back();
    to_pump_.pop_back();
    destination.awaits_pump = false;
    Pump(destination);
  }
}

void Initiator::Pump(Destination& destination) {
  const EndpointAddress peer = destination.address;
  if (destination.fatal_nack) {
    return Fail(peer, completions_.MakeFailure(
                          WEFT_ERR_RANK_LOST,
                          absl::StrCat(peer.ToString(), " has closed or restarted (NACK 0x",
                                       absl::Hex(static_cast<int>(*destination.fatal_nack)), ")")));
  }
  for (const Mode mode : {Mode::kRud, Mode::kRod, Mode::kRudi, Mode::kUud}) {
    if (PumpLane(destination, mode)) continue;
    return Fail(peer, {WEFT_ERR_NO_ROOM, "all 2047 connections of this endpoint are in use"});
  }
}

// False if the lane needs a PDC and can have none.
bool Initiator::PumpLane(Destination& destination, Mode mode) {
  Lane& lane = destination.lanes[static_cast<size_t>(mode)];
  if (lane.queue.empty()) return true;
  if (mode == Mode::kRud || mode == Mode::kRod) {
    // Its peer asked for that as it left. Another may have the address by now.
    if (lane.channel && lane.channel->closing() && lane.packets == 0 && lane.bytes == 0)
      lane.channel.reset();
    if (!lane.channel) {
      std::optional<Channel> channel =
          endpoint_.Open(destination.address,
                         {.capacity = destination.most_packets, .ordered = mode == Mode::kRod});
      if (!channel) return false;
      lane.channel.emplace(*std::move(channel));
    }
  }
  while (!lane.queue.empty() && HandOver(destination, lane, *lane.queue.front()))
    lane.queue.pop_front();
  return true;
}

// Returns whether all of it has gone.
bool Initiator::HandOver(Destination& destination, Lane& lane, Slot& slot) {
  Operation& operation = slot.operation;
  const Mode mode = operation.mode();
  // Read data leaves the target's memory some time after the read, so it would see a later write.
  if (mode == Mode::kRod && lane.read_bytes > 0 && !operation.is_read()) return false;
  const double window = lane.channel ? lane.channel->window_bytes() : 0;
  // RUDI has no congestion window to hold back what is queued.
  const size_t most_bytes = mode == Mode::kRudi && !endpoint_.config().nscc.shared_cores
                                ? destination.most_bytes / 4
                                : destination.most_bytes;
  while (operation.HasPacket(window) && lane.bytes < most_bytes &&
         lane.packets < destination.most_packets) {
    Message message = operation.NextPacket();
    message.waiter = &slot;
    if (lane.channel ? !lane.channel->Post(message)
                     : !endpoint_.Post(mode, destination.address, message)) {
      if (!lane.channel && std::ranges::count(crowded_out_, &destination) == 0)
        crowded_out_.push_back(&destination);
      break;
    }
    const auto& header = std::get<SesRequest>(message.header);
    operation.OnPosted(header);
    ++lane.packets;
    lane.bytes += header.payload_length;
    if (operation.is_read()) lane.read_bytes += header.payload_length;
  }
  return operation.all_posted();
}

void Initiator::Slot::OnResponse(Time now, const SesRequest& request, const SesResponse* response,
                                 Bytes data) {
  --to->lanes[static_cast<size_t>(operation.mode())].packets;
  owner_.Settle(*this, operation.OnResponse(request, response, data));
  owner_.Advance(now, *this);
}

void Initiator::Slot::OnFatalNack(NackCode code) {
  to->fatal_nack = code;
  owner_.Wake(*to);
}

MaybeDrop Initiator::OnReadData(EndpointAddress from, const SesResponse& response, Bytes data) {
  Slot* slot = FindSlot(from, response.read_request_message_id);
  const std::optional<uint32_t> bytes =
      slot != nullptr ? slot->operation.OnReadData(response, data) : std::nullopt;
  if (!bytes) return Drop::kBadMessage;
  Settle(*slot, *bytes);
  Advance({}, *slot);
  return std::nullopt;
}

bool Initiator::OnReadyToRestart(EndpointAddress from, Restart restart) {
  Slot* slot = FindSlot(from, static_cast<uint16_t>(restart.initiator_token));
  if (slot == nullptr || !slot->operation.OnRestart(restart)) return false;
  Wake(*slot->to);
  // It may overtake the responses that say the send is deferred.
  if (slot->awaits_restart) Advance({}, *slot);
  return true;
}

void Initiator::Settle(Slot& slot, uint32_t bytes) {
  Destination& destination = *slot.to;
  Lane& lane = destination.lanes[static_cast<size_t>(slot.operation.mode())];
  lane.bytes -= std::min<size_t>(lane.bytes, bytes);
  if (slot.operation.is_read()) lane.read_bytes -= std::min<size_t>(lane.read_bytes, bytes);
  // Being told to try again is no progress. Nor is a datagram's leaving, while others await
  // answers.
  const bool progress = slot.operation.mode() == Mode::kUud
                            ? destination.operations == lane.queue.size() + lane.packets + 1
                            : slot.operation.code() != ReturnCode::kNoMatch;
  if (progress) destination.silent_sweeps = 0;
  if (!lane.queue.empty()) Wake(destination);
  if (!lane.channel) WakeCrowdedOut();
}

void Initiator::Advance(Time now, Slot& slot) {
  Operation& operation = slot.operation;
  switch (operation.stage()) {
    case Operation::Stage::kWorking:
      return;
    case Operation::Stage::kNoMatch: {
      const TimerConfig& timers = endpoint_.config().timers;
      const int doublings = std::min(slot.tries++, kMostRetryDoublings);
      retries_.emplace(now + timers.BackedOff(timers.resend_after_nack, doublings), &slot);
      return;
    }
    case Operation::Stage::kDeferred:
      slot.awaits_restart = !operation.restart();
      if (slot.awaits_restart) return;
      operation.Repeat();
      return Enqueue(slot);
    case Operation::Stage::kDone:
      return Finish(slot, FailureOf(operation.code()));
  }
}

void Initiator::Finish(Slot& slot, Failure failure) {
  const Operation& operation = slot.operation;
  const weft_request& request = operation.request();
  if (operation.is_ready_to_restart()) {
    if (failure.result != WEFT_OK)
      failed_restarts_.push_back({operation.restart()->target_token, failure});
  } else if (failure.result != WEFT_OK) {
    completions_.Fail(request, failure);
  } else {
    completions_.Add({.context = request.context,
                      .verb = request.verb,
                      .peer = request.peer,
                      .length = operation.accepted_bytes(),
                      .tag = request.tag});
  }
  --std::exchange(slot.to, nullptr)->operations;
  free_.push_back(&slot);
}

std::vector<EndpointAddress> Initiator::Sweep(int sweeps) {
  std::vector<EndpointAddress> silent;
  for (auto& [handle, destination] : destinations_) {
    if (destination.operations > 0 && ++destination.silent_sweeps > sweeps) {
      silent.push_back(destination.address);
    }
  }
  return silent;
}

void Initiator::Fail(EndpointAddress peer, Failure failure) {
  const auto found = destinations_.find(ToHandle(peer));
  if (found == destinations_.end()) return;
  Destination* destination = &found->second;
  endpoint_.AbortConnectionless(peer);
  std::erase_if(retries_, [&](const auto& retry) { return retry.second->to == destination; });
  for (Slot& slot : slots_) {
    if (slot.to == destination) Finish(slot, failure);
  }
  WakeCrowdedOut();
  std::erase(to_pump_, destination);
  destinations_.erase(found);
}

Time Initiator::NextDeadline() const {
  if (!to_pump_.empty()) return {};
  return retries_.empty() ? kNever : retries_.begin()->first;
}

}  // namespace weft
