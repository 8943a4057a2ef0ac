#include "tests/simulation/cluster.h"

#include <algorithm>

#include "control/fabric/shapes.h"

namespace weft::test {

SimRank::SimRank(Network& network, const Host::Config& config)
    : port_(network.MakePort(config.transport.address.ip)),
      host_(config, *port_),
      caller_(network.now(), host_.member(), config.rank, {}) {
  network.Attach(ip(), *port_, *this);
}

bool SimRank::RunOnce(Time now) {
  caller_.Step(now);
  const bool worked = host_.RunOnce(now);
  caller_.Step(now);
  return worked;
}

Cluster::Cluster(uint64_t seed, const Faults& faults, Incarnation of_switch)
    : network_(seed, faults),
      pool_(HeapPool::Create(256).value()),
      worker_(std::make_unique<Worker>(
          WorkerConfig{.topology = Star(1, {}), .address = kSwitch, .seed = seed}, pool_.get())) {
  std::unique_ptr<SimPort> port = network_.MakePort(kSwitch.ip);
  network_.Attach(kSwitch.ip, *port, *this);
  worker_->ports().Add(std::move(port), std::nullopt);
  worker_->SetIncarnation(of_switch);
  AddPod(kOpenPod, false);
}

void Cluster::AddPod(uint32_t sdi, bool encrypted) {
  const absl::Status status = worker_->AddPod({sdi, encrypted, sdi == kOpenPod});
  if (!status.ok()) throw std::invalid_argument(status.ToString());
  if (encrypted) encrypted_pods_.insert(sdi);
  worker_->SetKeys(sdi, KeysAt(sdi));
}

std::vector<SimRank*> Cluster::AddGroup(int ranks, GroupPlan plan,
                                        const std::vector<ScriptedCall>& script) {
  plan.cid = plan.job_id = ++groups_;
  if (plan.sdi == 0) plan.sdi = kOpenPod;
  std::vector<EndpointAddress> addresses;
  const auto first = static_cast<uint32_t>(ranks_.size());
  for (uint32_t index = first; index < first + ranks; ++index) {
    addresses.push_back(
        {{kSwitch.ip.value + 1 + index}, static_cast<uint16_t>(kUetPort + index % 3)});
    worker_->AddMember(plan.sdi, addresses.back(), "");
  }
  plan = InTheSwitch(plan, addresses);
  const absl::Status status = worker_->AddGroup(plan);
  if (!status.ok()) throw std::invalid_argument(status.ToString());

  std::vector<SimRank*> group;
  for (uint32_t rank = 0; rank < plan.size(); ++rank) {
    const Host::Config config{{.address = addresses[rank],
                               .seed = network_.random()(),
                               .fabric = {.plan = {kSwitch.ip}},
                               .sdi = encrypted_pods_.contains(plan.sdi) ? plan.sdi : 0,
                               .incarnation = first + rank},
                              plan,
                              rank};
    group.push_back(ranks_.emplace_back(std::make_unique<SimRank>(network_, config)).get());
    group.back()->script = script;
    group.back()->host().station().SetKeys(KeysAt(plan.sdi));
  }
  return group;
}

bool Cluster::RunUntilFinished() {
  return network_.RunUntil([&] {
    return std::all_of(ranks_.begin(), ranks_.end(), [](auto& rank) { return rank->finished(); });
  });
}

bool Cluster::TearDown() {
  for (const auto& rank : ranks_) {
    if (rank->status().ok()) rank->host().member().Disconnect(network_.now());
  }
  const bool closed = network_.RunUntil([&] {
    return std::all_of(ranks_.begin(), ranks_.end(), [](auto& rank) {
      return !rank->status().ok() || rank->host().member().disconnected();
    });
  });
  for (uint32_t cid = 1; cid <= groups_; ++cid) worker_->RemoveGroup(cid);
  return closed;
}

}  // namespace weft::test
