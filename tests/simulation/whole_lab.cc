#include "tests/simulation/whole_lab.h"

#include "control/agent/keys.h"
#include "dataplane/switch/messages.h"
#include "proto/error.h"

namespace weft::test {
namespace {

constexpr EndpointAddress kLab{{0x0a000001}};
constexpr uint32_t kAddresses = 4096;
// Names for the network's stations that have no address.
constexpr IpAddress kController{1};
constexpr IpAddress TrunkEnd(NodeId node, bool in_main) {
  return {2 + 2 * node + (in_main ? 1 : 0)};
}

// With WEFT_SEED, what the controller says and hears.
void Trace(Time now, const char* direction, StreamId stream,
           const google::protobuf::Message& message) {
  static const bool kWanted = std::getenv("WEFT_SEED") != nullptr;
  if (!kWanted) return;
  std::printf("%.6f %s %lu: %s\n", Seconds(now.time_since_epoch()), direction, stream,
              message.ShortDebugString().c_str());
}

// The oracle's own reading of how ranks are grouped.
std::vector<int> BranchesOf(const Topology& topology, const std::vector<NodeId>& hosts) {
  std::map<NodeId, int> branch_of_leaf;
  std::vector<int> branches;
  for (const NodeId host : hosts) {
    for (const auto& [ends, model] : topology.links) {
      if (std::min(ends[0].node, ends[1].node) != host) continue;
      const NodeId leaf = std::max(ends[0].node, ends[1].node);
      branches.push_back(branch_of_leaf.try_emplace(leaf, branch_of_leaf.size()).first->second);
    }
  }
  return branches;
}

}  // namespace

WholeLab::WholeLab(Network& network, Config config)
    : network_(network), config_(std::move(config)), idle_port_(kController, nullptr) {
  if (config_.spines_apart) {
    for (const NodeId node : config_.topology.Spines()) apart_.insert(node);
  }
  network_.Attach(kController, idle_port_, *this);
  RestartController();
  StartSwitch(kMain);
  for (const NodeId node : apart_) StartSwitch(node);
  network_.RunFor(10 * config_.control_delay);
}

WholeLab::~WholeLab() = default;

bool WholeLab::RunOnce(Time now) {
  const bool worked = !due_.empty() && due_.begin()->first <= now;
  if (worked) due_.extract(due_.begin()).mapped()();
  fabric_->OnTime(now);
  const Outbox outbox = fabric_->TakeOutbox();
  const auto deliver = [&](const auto& messages, auto handler) {
    for (const auto& entry : messages) {
      if (!lines_.contains(entry.first)) continue;
      Trace(now, "to", entry.first, entry.second);
      After(lines_.at(entry.first).last_down, [this, entry, handler] {
        if (lines_.contains(entry.first)) (Line(lines_.at(entry.first)).*handler)(entry.second);
      });
    }
  };
  deliver(outbox.to_members, &Line::to_member);
  deliver(outbox.to_switches, &Line::to_switch);
  return worked;
}

Time WholeLab::NextDeadline() const {
  return std::min(fabric_->NextDeadline(), due_.empty() ? kNever : due_.begin()->first);
}

WholeLab::Line& WholeLab::OpenLine() {
  ++last_stream_;
  return lines_[last_stream_] = {last_stream_};
}

void WholeLab::After(Time& last, std::function<void()> act) {
  last = std::max(last, network_.now() + network_.UpTo(config_.control_delay));
  due_.emplace(last, std::move(act));
}

void WholeLab::Send(StreamId stream, std::function<void(Fabric&, Time)> act) {
  if (!lines_.contains(stream)) return;
  After(lines_.at(stream).last_up, [this, act = std::move(act)] { act(*fabric_, network_.now()); });
}

void WholeLab::Hang(StreamId stream) {
  Send(stream, [stream](Fabric& fabric, Time now) { fabric.OnStreamEnded(now, stream); });
  lines_.erase(stream);
}

void WholeLab::RestartController() {
  lines_.clear();
  due_.clear();
  const auto commit = [this](const Records& change) {
    for (const auto& [key, value] : change) disk_[key] = value;
    std::erase_if(disk_, [](const auto& record) { return !record.second; });
    return absl::OkStatus();
  };
  control::PodSettings pod;
  pod.set_plaintext(!config_.encrypted);
  const absl::Status status =
      fabric_.emplace(Ledger{commit}, std::nullopt).Start(network_.now(), Records(disk_), pod);
  if (!status.ok()) throw std::logic_error(status.ToString());
  for (const auto& [node, process] : switches_) Connect(*process);
  for (Rank& rank : ranks_) rank.Reconnect();
}

void WholeLab::Connect(Switch& process) {
  Line& line = OpenLine();
  const auto say = [this, stream = process.stream = line.id](const control::SwitchUp& message) {
    Send(stream, [=](Fabric& fabric, Time now) {
      Trace(now, "from", stream, message);
      fabric.OnMessage(now, stream, message);
    });
  };
  line.to_switch = [this, say, &process](const control::SwitchDown& command) {
    // The controller has not yet heard that its last life ended.
    if (command.welcome().error().code() != 0) {
      Hang(process.stream);
      return Connect(process);
    }
    for (const control::SwitchUp& answer : process.steward->Obey(command)) say(answer);
  };
  control::SwitchUp greeting;
  *greeting.mutable_hello() = process.steward->Introduce();
  say(greeting);
}

void WholeLab::StartSwitch(NodeId node) {
  if (switches_.contains(node)) return;
  Switch& process = *(switches_[node] = std::make_unique<Switch>());
  WorkerConfig config{.topology = config_.topology,
                      .address = kLab,
                      .host_addresses = kAddresses,
                      .mtu = config_.mtu,
                      .slots = config_.slots,
                      .seed = network_.random()()};
  if (node == kMain) {
    config.apart = apart_;
  } else {
    config.node = node;
  }
  process.pool = HeapPool::Create(4096).value();
  process.worker = std::make_unique<Worker>(config, process.pool.get());
  control::SwitchUp::Hello hello = HelloOf(config, *process.worker);
  if (node == kMain) {
    std::unique_ptr<SimPort> port = network_.MakePort(kLab.ip);
    network_.Attach(kLab.ip, *port, process);
    HostPorts& ports = process.worker->ports();
    ports.SetGateway(ports.Add(std::move(port), std::nullopt));
    profile_ = process.worker->forwarder().profile();
    hello.set_leases(true);
    hello.set_direct(config_.direct);
    hello.set_trunk_ticket(std::to_string(config.seed));
  }
  process.steward = std::make_unique<Steward>(
      hello, Steward::Surroundings{[&process](const auto& command) { command(*process.worker); },
                                   [this, node](const auto&) { return LayTrunk(node); }});
  Connect(process);
}

absl::StatusOr<std::unique_ptr<Port>> WholeLab::LayTrunk(NodeId node) {
  if (!switches_.contains(kMain)) return absl::UnavailableError("nobody listens");
  CutTrunk(node);
  std::unique_ptr<SimPort> near = network_.MakePort(kLab.ip, TrunkEnd(node, true));
  std::unique_ptr<SimPort> far = network_.MakePort(kLab.ip, TrunkEnd(node, false));
  network_.Attach(TrunkEnd(node, false), *near, *switches_.at(node));
  network_.Attach(TrunkEnd(node, true), *far, *switches_.at(kMain));
  switches_.at(node)->trunk_in_main = worker().AddTrunk(std::move(far), node);
  return near;
}

void WholeLab::CutTrunk(NodeId node) {
  for (const bool in_main : {false, true}) network_.Detach(TrunkEnd(node, in_main));
  if (const std::optional<PortId> id = std::exchange(switches_.at(node)->trunk_in_main, {}))
    worker().RemovePort(*id);
}

void WholeLab::KillSwitch(NodeId node) {
  if (!switches_.contains(node)) return;
  for (const auto& [other, process] : switches_) {
    if (other != kMain && (node == kMain || node == other)) CutTrunk(other);
  }
  if (node == kMain) network_.Detach(kLab.ip);
  Hang(switches_.at(node)->stream);
  switches_.erase(node);
}

std::vector<WholeLab::Rank*> WholeLab::AddGroup(const std::vector<NodeId>& hosts,
                                                const std::vector<ScriptedCall>& script,
                                                control::Algorithm algorithm) {
  control::MemberUp::Join join;
  join.set_group(std::to_string(++groups_));
  join.set_size(hosts.size());
  join.set_algorithm(algorithm);
  join.set_deadline_ms(config_.deadline / std::chrono::milliseconds(1));
  std::vector<Rank*> group;
  for (const NodeId host : hosts) {
    join.set_rank(group.size());
    join.set_place(host);
    group.push_back(&ranks_.emplace_back(*this, join, BranchesOf(config_.topology, hosts)));
    group.back()->script = script;
  }
  return group;
}

bool WholeLab::AllFormed() const {
  return std::ranges::all_of(ranks_, [](const Rank& rank) { return rank.formed() || rank.gone(); });
}

bool WholeLab::AllGone() const { return std::ranges::all_of(ranks_, &Rank::gone); }

size_t WholeLab::Held() {
  const control::FabricStatus status = Status();
  size_t held = status.groups_size() + status.pods(0).slots_reserved();
  for (const auto& node : status.switches())
    held += node.slots_reserved() + node.buffers_reserved();
  for (const auto& [node, process] : switches_) {
    const WorkerUsage usage = process->worker->Usage();
    held += usage.slots + usage.buffers + usage.connections + usage.pods.size();
  }
  return held;
}

WholeLab::Rank::Rank(WholeLab& lab, control::MemberUp::Join join, std::vector<int> branch_of_rank)
    : lab_(lab), join_(std::move(join)), branch_of_rank_(std::move(branch_of_rank)) {
  Open();
  control::MemberUp message;
  *message.mutable_join() = join_;
  Say(message);
}

void WholeLab::Rank::Open() {
  Line& line = lab_.OpenLine();
  stream_ = line.id;
  line.to_member = std::bind_front(&Rank::Hear, this);
}

void WholeLab::Rank::Say(const control::MemberUp& message, bool standing) {
  if (standing) standing_[message.event_case()] = message;
  lab_.Send(stream_, [message, stream = stream_](Fabric& fabric, Time now) {
    Trace(now, "from", stream, message);
    fabric.OnMessage(now, stream, message, true);
  });
}

void WholeLab::Rank::Reconnect() {
  if (gone()) return;
  if (!formed()) {
    refusal_ = absl::UnavailableError("the controller died");
    return Kill();
  }
  Open();
  control::MemberUp message;
  message.mutable_resume()->set_member(attach_.member());
  message.mutable_resume()->set_ticket(attach_.ticket());
  Say(message);
  for (const auto& [kind, standing] : standing_) Say(standing);
}

void WholeLab::Rank::Hear(const control::MemberDown& message) {
  const Time now = lab_.network_.now();
  control::MemberUp answer;
  if (message.has_attach()) {
    attach_ = message.attach();
    ip_ = IpAddress::Parse(attach_.ip()).value();
    *answer.mutable_ready() = attach_.switch_port();
    answer.mutable_ready()->set_ip(attach_.ip());
    answer.mutable_ready()->set_ingress_bytes(lab_.config_.window *
                                              FrameBytes(PayloadFitting(lab_.config_.mtu)));
  } else if (message.has_keys()) {
    ReadKeys(message.keys(), keys_.emplace());
    if (host_) host_->station().SetKeys(*keys_);
    answer.mutable_key_news()->set_version(message.keys().version());
  } else if (message.has_formed()) {
    const GroupPlan& plan = plans.emplace_back(ToGroupPlan(message.formed()).value());
    standing_.erase(control::MemberUp::kHalted);
    standing_.erase(control::MemberUp::kStuck);
    if (!host_) return Begin(plan);
    moves_in_calls += host_->member().busy() ? 1 : 0;
    host_->OnPlan(now, plan);
  } else if (!host_) {
    refusal_ = ToStatus(message.end().error());
    return Kill();
  } else if (message.has_halt()) {
    host_->OnHalt(message.halt().round(), ToStatus(message.halt().cause()));
  } else if (const auto& end = message.end(); message.has_end()) {
    host_->OnEnd({ToStatus(end.error()), end.from_chunk(),
                  end.has_rank() ? std::optional(end.rank()) : std::nullopt, end.died(),
                  end.gone()});
  }
  released_ |= message.has_release() || (message.has_end() && !message.end().has_rank());
  if (answer.event_case() != control::MemberUp::EVENT_NOT_SET) Say(answer);
  if (host_) Report();
}

void WholeLab::Rank::Begin(const GroupPlan& plan) {
  Network& network = lab_.network_;
  TransportConfig transport = TransportConfig::For(lab_.profile_, {ip_}, lab_.config_.mtu);
  transport.seed = network.random()();
  transport.sdi = attach_.sdi();
  transport.incarnation = attach_.member();
  port_ = network.MakePort(ip_, lab_.config_.direct ? std::nullopt : std::optional(kLab.ip));
  host_.emplace(Host::Config{transport, plan, join_.rank()}, *port_);
  if (keys_) host_->station().SetKeys(*keys_);
  caller_.emplace(network.now(), host_->member(), join_.rank(), branch_of_rank_);
  caller_->script = script;
  caller_->may_start = may_start;
  network.Attach(ip_, *port_, *this);
}

void WholeLab::Rank::Report() {
  using enum GroupReport::Kind;
  for (const GroupReport& report : host_->TakeReports()) {
    control::MemberUp message;
    if (report.kind == kHalted) {
      message.mutable_halted()->set_round(report.id);
      message.mutable_halted()->set_first_missing(report.chunk);
    }
    if (report.kind == kStuck) message.set_stuck(report.id);
    if (report.kind == kClosing) message.mutable_closing()->set_next_chunk(report.chunk);
    if (report.kind == kSettled) message.mutable_settled();
    if (report.kind == kFailed) *message.mutable_failed() = ToError(report.cause);
    Say(message, true);
  }
}

bool WholeLab::Rank::RunOnce(Time now) {
  if (gone()) {
    port_->inbox.clear();
    return false;
  }
  caller_->Step(now);
  const bool worked = host_->RunOnce(now);
  caller_->Step(now);
  if (caller_->finished() && leave_at_ == kNever) {
    leave_at_ = status().ok() ? now + linger : now;
    if (status().ok()) host_->Close();
  }
  Report();
  if (leave_at_ != kNever && (released_ || now >= leave_at_)) Leave();
  return worked;
}

Time WholeLab::Rank::NextDeadline() const {
  if (gone()) return kNever;
  if (leave_at_ == kNever ? caller_->finished() : released_) return {};
  return std::min({host_->NextDeadline(), caller_->NextCall(), leave_at_});
}

void WholeLab::Rank::Leave() {
  control::MemberUp message;
  message.mutable_leave()->set_next_chunk(host_->member().next_chunk());
  Say(message);
  Kill();
}

void WholeLab::Rank::Kill() {
  if (gone()) return;
  gone_at = lab_.network_.now();
  lab_.Hang(stream_);
}

}  // namespace weft::test
