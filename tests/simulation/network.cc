#include "tests/simulation/network.h"

#include <stdexcept>

namespace weft::test {
namespace {

IpAddress DestinationOf(const Wire& frame) {
  return {LoadBe<uint32_t>(frame, kIpDestinationOffset)};
}

}  // namespace

size_t SimPort::Receive(std::span<Packet> packets) {
  size_t count = 0;
  for (; count < packets.size() && !inbox.empty(); inbox.pop_front()) {
    auto* held = new Wire(std::move(inbox.front()));
    packets[count++] = Packet(*held, *this, held);
    ++lent_;
  }
  return count;
}

void SimPort::Send(std::span<const Frame> frames) {
  for (const Frame& frame : frames) send_(Flatten(frame));
}

void SimPort::Release(void* token) {
  delete static_cast<Wire*>(token);
  --lent_;
}

std::unique_ptr<SimPort> Network::MakePort(IpAddress ip, std::optional<IpAddress> far_end) {
  return std::make_unique<SimPort>(
      ip, [=, this](const Wire& frame) { Carry(frame, far_end.value_or(DestinationOf(frame))); });
}

void Network::Stall(IpAddress ip, Duration duration) {
  stations_.at(ip.value).stalled_until = now_ + duration;
}

void Network::Inject(Wire frame) {
  const IpAddress to = DestinationOf(frame);
  in_flight_.emplace(now_, std::pair(to, std::move(frame)));
}

void Network::Carry(const Wire& frame, IpAddress to) {
  if (tap && !tap(frame)) return;
  for (int copies = Chance(faults.duplication) ? 2 : 1; copies > 0; --copies) {
    if (Chance(faults.loss)) continue;
    Wire copy = frame;
    // Not the destination, by which this network routes.
    const size_t byte = kUdpOffset + random_() % (copy.size() - kUdpOffset);
    if (Chance(faults.corruption)) copy[byte] ^= 1U << random_() % 8;
    const Duration extra =
        Chance(faults.straggling) ? std::chrono::milliseconds(500) : faults.jitter;
    in_flight_.emplace(now_ + faults.delay + UpTo(extra), std::pair(to, std::move(copy)));
  }
}

Time Network::Station::WakeTime() const {
  if (stalled_until) return *stalled_until;
  return port->inbox.empty() ? node->NextDeadline() : Time();
}

bool Network::RunUntil(const std::function<bool()>& done, Duration limit) {
  for (const Time end = now_ + limit; !done();) {
    Time next = in_flight_.empty() ? kNever : in_flight_.begin()->first;
    for (const auto& [ip, station] : stations_) next = std::min(next, station.WakeTime());
    now_ = std::clamp(next, now_, end);
    if (next > end) return false;
    Step();
  }
  return true;
}

void Network::RunFor(Duration duration) {
  RunUntil([] { return false; }, duration);
}

void Network::Step() {
  while (!in_flight_.empty() && in_flight_.begin()->first <= now_) {
    auto [address, frame] = std::move(in_flight_.extract(in_flight_.begin()).mapped());
    const auto to = stations_.find(address.value);
    if (to != stations_.end()) to->second.port->inbox.push_back(std::move(frame));
  }
  for (auto& [ip, station] : stations_) {
    if (station.WakeTime() > now_) continue;
    if (std::exchange(station.stalled_until, std::nullopt)) station.node->OnStall(now_);
    // A real process would burn a core in this state.
    for (int idle_turns = 0; station.node->RunOnce(now_) || station.WakeTime() <= now_;) {
      if (++idle_turns > 100'000) throw std::logic_error("a node is always due and never done");
    }
  }
}

}  // namespace weft::test
