#pragma once

#include <deque>
#include <functional>
#include <map>
#include <random>

#include "dataplane/port/port.h"
#include "tests/support/frames.h"

namespace weft::test {

struct Faults {
  double loss = 0;
  double duplication = 0;
  double corruption = 0;
  Duration delay = std::chrono::microseconds(5);
  Duration jitter{};      // Added to the delay of any frame, which reorders them.
  double straggling = 0;  // The share of frames that take up to half a second.
};

// A port of the simulated network. Each packet is a heap block of its own size, so that a sanitizer
// sees any read past its end or after its release.
class SimPort final : public Port, public BufferOwner {
 public:
  SimPort(IpAddress ip, std::function<void(Wire)> send)
      : Port({.mac = VirtualMac(ip), .mtu = 9000, .burst = 8}), send_(std::move(send)) {}

  size_t Receive(std::span<Packet> packets) override;
  void Send(std::span<const Frame> frames) override;
  void Release(void* token) override;
  size_t lent() const override { return lent_; }

  std::deque<Wire> inbox;

 private:
  std::function<void(Wire)> send_;
  size_t lent_ = 0;
};

// Something that the network runs: a switch, a rank or a bare endpoint.
class Node {
 public:
  virtual ~Node() = default;
  // Returns whether it did anything.
  virtual bool RunOnce(Time now) = 0;
  virtual Time NextDeadline() const = 0;
  virtual void OnStall(Time now) = 0;
};

// Runs nodes in virtual time. One seed decides every fault.
class Network {
 public:
  Network(uint64_t seed, const Faults& initial) : faults(initial), random_(seed) {}

  // With `far_end`, all its frames go there, whatever their addresses.
  std::unique_ptr<SimPort> MakePort(IpAddress ip, std::optional<IpAddress> far_end = {});
  // Both must stay alive while the network runs.
  void Attach(IpAddress ip, SimPort& port, Node& node) { stations_[ip.value] = {&port, &node}; }
  void Detach(IpAddress ip) { stations_.erase(ip.value); }
  // The node does not run for this long. Frames wait for it.
  void Stall(IpAddress ip, Duration duration);
  void Inject(Wire frame);

  // False if `done` is not true within `limit`. Throws if a node spins without doing anything.
  bool RunUntil(const std::function<bool()>& done, Duration limit = std::chrono::minutes(30));
  void RunFor(Duration duration);

  Time now() const { return now_; }
  std::mt19937_64& random() { return random_; }
  bool Chance(double share) { return std::bernoulli_distribution(share)(random_); }
  Duration UpTo(Duration most) { return Duration(random_() % (most.count() + 1)); }

  Faults faults;
  // Sees every frame before the faults do, and returns false to drop it.
  std::function<bool(const Wire&)> tap;

 private:
  struct Station {
    SimPort* port = nullptr;
    Node* node = nullptr;
    std::optional<Time> stalled_until;

    Time WakeTime() const;
  };

  void Carry(const Wire& frame, IpAddress to);
  void Step();

  std::mt19937_64 random_;
  Time now_ = Time() + std::chrono::hours(1);
  std::map<uint32_t, Station> stations_;
  std::multimap<Time, std::pair<IpAddress, Wire>> in_flight_;
};

}  // namespace weft::test
