#include "tools/sim/virtual_fabric.h"

#include "dataplane/base/heap_pool.h"

namespace weft::sim {
namespace {

using HeaderPool = BasicHeapPool<3 * kCacheLineBytes>;
static_assert(kFrameHeadroom + kMaxHeadBytes + kCrcBytes + kMaxAckDataBytes <= 3 * kCacheLineBytes);

std::unique_ptr<BufferPool> MakePool(const VirtualFabric::Config& config) {
  // Far more than windows let be in flight. Only those that are used become resident.
  const size_t buffers = std::max<size_t>(size_t{1} << 17, size_t{2048} * config.topology.hosts);
  if (config.constant_payloads) return HeaderPool::Create(buffers).value();
  return HeapPool::Create(buffers).value();
}

}  // namespace

class VirtualFabric::Cable final : public Port {
 public:
  explicit Cable(VirtualFabric& fabric) : Port({.mtu = fabric.mtu_, .burst = 4}), fabric_(fabric) {}

  size_t Receive(std::span<Packet> packets) override {
    if (!arrived) return 0;
    packets[0] = std::move(arrived);
    return 1;
  }
  void Send(std::span<const Frame> frames) override {
    for (const Frame& frame : frames) fabric_.Carry(frame);
  }

  Packet arrived;

 private:
  VirtualFabric& fabric_;
};

VirtualFabric::VirtualFabric(const Config& config)
    : mtu_(config.mtu),
      constant_payloads_(config.constant_payloads),
      random_(config.seed),
      pool_(MakePool(config)),
      forwarder_(config.topology,
                 {{kSwitch.ip, config.topology.hosts, config.topology.hosts}, config.mtu, false},
                 random_(), *pool_),
      places_(config.topology.hosts) {
  for (NodeId host = 0; host < places_.size(); ++host)
    places_[host].address = {forwarder_.profile().plan.AddressOf(host)};
}

VirtualFabric::~VirtualFabric() = default;

NodeId VirtualFabric::AddAggregator(NodeId node) {
  const AddressPlan& plan = forwarder_.profile().plan;
  const NodeId place = places_.size();
  const IpAddress ip = plan.switches > 1 ? plan.SiteAt(node, aggregators_.size()) : kSwitch.ip;
  places_.push_back({{ip}});
  return aggregators_[ip] = place;
}

TransportConfig VirtualFabric::TransportOf(NodeId place) {
  TransportConfig config = TransportConfig::For(forwarder_.profile(), AddressOf(place), mtu_);
  config.seed = random_();
  return config;
}

Port& VirtualFabric::PortOf(NodeId place) {
  if (!places_[place].cable) places_[place].cable = std::make_unique<Cable>(*this);
  return *places_[place].cable;
}

void VirtualFabric::Carry(const Frame& frame) {
  Packet packet = pool_->Allocate();
  if (!packet) throw std::length_error("too many packets are in flight to simulate");
  const bool detach = constant_payloads_ && frame.payload.bytes.size() > kMaxAckDataBytes;
  packet.Narrow(kFrameHeadroom, frame.size() - (detach ? frame.payload.bytes.size() : 0));
  frame.CopyTo(packet.bytes().data(), !detach);
  if (detach) packet.Detach(frame.payload.bytes);
  forwarder_.Enter(now_, {frame.envelope(), std::move(packet)});
}

void VirtualFabric::Wake(NodeId place, Time time) {
  time = std::max(time, now_);
  if (time >= places_[place].wake_at) return;
  places_[place].wake_at = time;
  alarms_.emplace(time, place);
}

bool VirtualFabric::Step() {
  const Time alarm = alarms_.empty() ? kNever : alarms_.top().first;
  now_ = std::min(alarm, forwarder_.NextDeadline());
  if (now_ == kNever) return false;
  if (Relayed frame; forwarder_.PollExit(now_, frame)) {
    NodeId place = forwarder_.NodeOf(frame.envelope.destination);
    if (place >= forwarder_.topology().hosts) place = aggregators_.at(frame.envelope.destination);
    WriteEnvelope(frame.envelope, frame.packet.bytes());
    if (places_[place].node == nullptr) return true;
    places_[place].cable->arrived = std::move(frame.packet);
    Run(place);
  } else if (alarm == now_) {
    const NodeId place = alarms_.top().second;
    alarms_.pop();
    if (places_[place].wake_at != now_) return true;  // An earlier alarm replaced this one.
    places_[place].wake_at = kNever;
    Run(place);
  }
  return true;
}

void VirtualFabric::Run(NodeId place) {
  Node& node = *places_[place].node;
  node.RunOnce(now_);
  Wake(place, node.NextDeadline());
}

}  // namespace weft::sim
