#include "tests/simulation/cluster.h"

#include <algorithm>

#include "control/fabric/shapes.h"

namespace weft::test {

SimRank::SimRank(Network& network, const Host::Config& config, int group_size)
    : rank_(config.rank),
      cid_(config.plan.cid),
      group_size_(group_size),
      port_(network.MakePort(config.transport.address.ip)),
      host_(config, *port_),
      free_since_(network.now()) {
  network.Attach(ip(), *port_, *this);
}

bool SimRank::RunOnce(Time now) {
  if (!in_call_ && !finished() && now >= free_since_ + script[calls_done_].pause_before) {
    StartCall(now);
  }
  const bool worked = host_.RunOnce(now);
  if (in_call_ && !host_.member().busy()) EndCall(now);
  return worked;
}

Time SimRank::NextDeadline() const {
  const bool has_call = !in_call_ && calls_done_ < script.size() && free_since_ != kNever;
  return std::min(host_.NextDeadline(),
                  has_call ? free_since_ + script[calls_done_].pause_before : kNever);
}

oracle::Tensors SimRank::TensorsOf(const ScriptedCall& call) const {
  return {call.type, call.op, group_size_, calls_done_ * 1000 + cid_};
}

void SimRank::StartCall(Time now) {
  const ScriptedCall& call = script[calls_done_];
  in_ = Wire(call.misalignment + call.count * oracle::BytesOf(call.type));
  out_ = Wire(call.in_place ? 0 : in_.size());
  uint8_t* in = in_.data() + call.misalignment;
  TensorsOf(call).Fill(static_cast<int>(rank_), in, call.count);
  Call made{call.collective};
  if (call.collective == Collective::kAllReduce) {
    made = {call.collective,
            static_cast<DataType>(call.type),
            static_cast<ReduceOp>(call.op),
            call.count,
            in,
            call.in_place ? in : out_.data() + call.misalignment};
  }
  host_.member().Start(now, made);
  in_call_ = true;
}

void SimRank::EndCall(Time now) {
  const ScriptedCall& call = script[calls_done_];
  if (status().ok()) {
    wrong_ += TensorsOf(call).CountWrong((call.in_place ? in_ : out_).data() + call.misalignment,
                                         call.count);
    ++calls_done_;
  }
  // Freed, so that a sanitizer sees any later touch.
  in_ = Wire();
  out_ = Wire();
  in_call_ = false;
  free_since_ = status().ok() ? now : kNever;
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
  std::vector<SimRank*> group;
  for (uint32_t rank = 0; rank < static_cast<uint32_t>(ranks); ++rank) {
    const auto index = static_cast<uint32_t>(ranks_.size());
    addresses.push_back(
        {{kSwitch.ip.value + 1 + index}, static_cast<uint16_t>(kUetPort + index % 3)});
    const Host::Config config{{.address = addresses.back(),
                               .seed = network_.random()(),
                               .fabric = {.plan = {kSwitch.ip}},
                               .sdi = encrypted_pods_.contains(plan.sdi) ? plan.sdi : 0,
                               .incarnation = index},
                              plan,
                              rank,
                              kSwitch};
    group.push_back(ranks_.emplace_back(std::make_unique<SimRank>(network_, config, ranks)).get());
    group.back()->script = script;
    group.back()->host().station().SetKeys(KeysAt(plan.sdi));
    worker_->AddMember(plan.sdi, addresses.back(), "");
  }
  const absl::Status status = worker_->AddGroup(plan, addresses);
  if (!status.ok()) throw std::invalid_argument(status.ToString());
  return group;
}

bool Cluster::RunUntilFinished() {
  return network_.RunUntil([&] {
    return std::all_of(ranks_.begin(), ranks_.end(), [](auto& rank) { return rank->finished(); });
  });
}

bool Cluster::TearDown() {
  for (const auto& rank : ranks_) {
    if (rank->status().ok()) rank->host().member().channel().Disconnect(network_.now());
  }
  const bool closed = network_.RunUntil([&] {
    return std::all_of(ranks_.begin(), ranks_.end(), [](auto& rank) {
      return !rank->status().ok() || rank->host().member().channel().disconnected();
    });
  });
  for (uint32_t cid = 1; cid <= groups_; ++cid) worker_->RemoveGroup(cid);
  return closed;
}

}  // namespace weft::test
