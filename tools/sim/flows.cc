#include "tools/sim/flows.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "dataplane/endpoint/message_host.h"
#include "tools/sim/ideal.h"

namespace weft::sim {
namespace {

// A flow is many writes from one buffer to another, so that memory does not grow with its size.
constexpr size_t kWriteBytes = size_t{256} * 1024;

class FlowRun {
 public:
  FlowRun(const VirtualFabric::Config& config, const Traffic& traffic, Mode mode);
  absl::StatusOr<Outcome> Run(const Progress& progress);

 private:
  struct FlowState {
    uint64_t posted = 0;
    uint64_t acknowledged = 0;
    uint64_t received = 0;
    int writes = 0;
    bool queued = false;
  };
  struct TriggerState {
    std::vector<uint32_t> flows;
    size_t started = 0;
    uint32_t activations = 0;
  };
  using Start = std::pair<Time, uint32_t>;

  struct FlowHost final : VirtualFabric::Node {
    FlowHost(FlowRun& owner, NodeId place);
    bool RunOnce(Time now) override;
    Time NextDeadline() const override {
      return std::min(host.NextDeadline(), starts.empty() ? kNever : starts.top().first);
    }

    FlowRun& run;
    MessageHost host;
    uint64_t key;
    std::priority_queue<Start, std::vector<Start>, std::greater<>> starts;
    std::deque<uint32_t> wanting;  // Flows that can take another write.
  };

  FlowHost& HostAt(NodeId place);
  void Schedule(uint32_t flow, Time time);
  void Want(FlowHost& host, uint32_t flow);
  bool Post(FlowHost& host);
  void OnCompletion(FlowHost& host, const weft_completion& completion);
  void Activate(std::optional<uint32_t> trigger);

  const Traffic& traffic_;
  const Mode mode_;
  const uint32_t payload_bytes_;
  std::vector<uint8_t> source_;
  std::vector<uint8_t> sink_;
  VirtualFabric fabric_;
  std::vector<std::unique_ptr<FlowHost>> hosts_;
  std::vector<FlowState> flows_;
  std::vector<TriggerState> triggers_;
  Outcome outcome_;
  size_t ended_ = 0;
  double acknowledged_bytes_ = 0;
  bool finished_ = false;
  absl::Status status_;
};

FlowRun::FlowHost::FlowHost(FlowRun& owner, NodeId place)
    : run(owner),
      host(run.fabric_.TransportOf(place),
           {.target = {.payload_bytes = run.payload_bytes_}, .seed = place},
           run.fabric_.PortOf(place)),
      key(host.messenger().Register(run.sink_, WEFT_WRITABLE)) {
  run.fabric_.Attach(place, *this);
}

bool FlowRun::FlowHost::RunOnce(Time now) {
  bool worked = host.RunOnce(now);
  for (weft_completion completion; host.messenger().TakeCompletions({&completion, 1}) == 1;) {
    run.OnCompletion(*this, completion);
  }
  for (; !starts.empty() && starts.top().first <= now; starts.pop())
    run.Want(*this, starts.top().second);
  while (!wanting.empty() && run.Post(*this)) worked = true;
  return worked;
}

FlowRun::FlowRun(const VirtualFabric::Config& config, const Traffic& traffic, Mode mode)
    : traffic_(traffic),
      mode_(mode),
      payload_bytes_(Messenger::PayloadFor(config.mtu, config.topology.congestion)),
      source_(kWriteBytes),
      sink_(kWriteBytes),
      fabric_(config),
      hosts_(config.topology.hosts),
      flows_(traffic.flows.size()),
      triggers_(traffic.triggers.size()) {
  std::ranges::generate(source_, std::minstd_rand());
  outcome_.spans.resize(flows_.size());
  for (uint32_t index = 0; index < flows_.size(); ++index) {
    const Flow& flow = traffic.flows[index];
    HostAt(flow.destination);
    if (flow.trigger) {
      triggers_[*flow.trigger].flows.push_back(index);
    } else {
      Schedule(index, VirtualFabric::kStart + flow.start);
    }
  }
}

FlowRun::FlowHost& FlowRun::HostAt(NodeId place) {
  if (!hosts_[place]) hosts_[place] = std::make_unique<FlowHost>(*this, place);
  return *hosts_[place];
}

void FlowRun::Schedule(uint32_t flow, Time time) {
  const NodeId source = traffic_.flows[flow].source;
  outcome_.spans[flow].start = time - VirtualFabric::kStart;
  HostAt(source).starts.emplace(time, flow);
  fabric_.Wake(source, time);
}

void FlowRun::Want(FlowHost& host, uint32_t flow) {
  FlowState& state = flows_[flow];
  // Enough to cover the window. Another flow to the same host would wait behind any more.
  const double window = std::min<double>(host.host.station().transport().nscc.max_window(),
                                         kDefaultMpRange * payload_bytes_);
  if (state.posted < traffic_.flows[flow].bytes && state.writes < 2 * window / kWriteBytes + 1 &&
      !std::exchange(state.queued, true)) {
    host.wanting.push_back(flow);
  }
}

bool FlowRun::Post(FlowHost& host) {
  const uint32_t index = host.wanting.front();
  const Flow& flow = traffic_.flows[index];
  FlowState& state = flows_[index];
  const weft_request write{.verb = WEFT_WRITE,
                           .mode = static_cast<weft_mode>(mode_),
                           .flags = WEFT_IMMEDIATE,
                           .peer = ToHandle(fabric_.AddressOf(flow.destination)),
                           .buffer = source_.data(),
                           .length = std::min<size_t>(kWriteBytes, flow.bytes - state.posted),
                           .key = hosts_[flow.destination]->key,
                           .immediate = index,
                           .context = &state};
  if (!host.host.messenger().HasRoomFor(write)) return false;
  host.host.messenger().Post(write);
  state.posted += write.length;
  ++state.writes;
  state.queued = false;
  host.wanting.pop_front();
  Want(host, index);
  return true;
}

void FlowRun::OnCompletion(FlowHost& host, const weft_completion& completion) {
  if (completion.verb == WEFT_REMOTE_WRITE) {
    const Flow& flow = traffic_.flows[completion.immediate];
    flows_[completion.immediate].received += completion.length;
    if (flows_[completion.immediate].received == flow.bytes) Activate(flow.recv_done_trigger);
    return;
  }
  FlowState& state = *static_cast<FlowState*>(completion.context);
  const auto index = static_cast<uint32_t>(&state - flows_.data());
  const Flow& flow = traffic_.flows[index];
  if (completion.result != WEFT_OK) {
    status_.Update(
        absl::AbortedError(absl::StrCat("flow ", flow.id, " failed: ", completion.error)));
  }
  --state.writes;
  state.acknowledged += completion.length;
  acknowledged_bytes_ += static_cast<double>(completion.length);
  if (state.acknowledged < flow.bytes) return Want(host, index);
  outcome_.spans[index].end = fabric_.now() - VirtualFabric::kStart;
  finished_ = ++ended_ == flows_.size();
  Activate(flow.send_done_trigger);
}

void FlowRun::Activate(std::optional<uint32_t> trigger) {
  if (!trigger) return;
  const Trigger& rule = traffic_.triggers[*trigger];
  TriggerState& state = triggers_[*trigger];
  ++state.activations;
  const size_t due = rule.kind == Trigger::kMultishot  ? state.activations
                     : state.activations >= rule.count ? state.flows.size()
                                                       : 0;
  while (state.started < std::min(due, state.flows.size()))
    Schedule(state.flows[state.started++], fabric_.now());
}

absl::StatusOr<Outcome> FlowRun::Run(const Progress& progress) {
  double all_bytes = 0;
  for (const Flow& flow : traffic_.flows) all_bytes += static_cast<double>(flow.bytes);
  finished_ = flows_.empty();
  WEFT_RETURN_IF_ERROR(RunToEnd(
      fabric_, finished_, status_, [&] { return acknowledged_bytes_ / all_bytes; }, progress));
  for (size_t index = 0; index < flows_.size(); ++index) {
    outcome_.wrong += flows_[index].received == traffic_.flows[index].bytes ? 0 : 1;
  }
  for (const auto& host : hosts_) {
    if (host) outcome_.Count(host->host.station());
  }
  outcome_.Count(fabric_.forwarder());
  outcome_.ideal = IdealTime(fabric_.forwarder(), traffic_, payload_bytes_);
  return outcome_;
}

absl::Status CheckConnections(const Traffic& traffic) {
  absl::flat_hash_set<std::pair<NodeId, NodeId>> pairs;
  absl::flat_hash_map<NodeId, int> connections;
  for (const Flow& flow : traffic.flows) {
    if (!pairs.emplace(flow.source, flow.destination).second) continue;
    for (const NodeId host : {flow.source, flow.destination}) {
      if (++connections[host] < kPdcsPerEndpoint) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("host ", host, " sends to or hears from over ", kPdcsPerEndpoint - 1,
                       " hosts, the two counted together; spread the flows"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Outcome> RunFlows(VirtualFabric::Config config, const Traffic& traffic, Mode mode,
                                 const Progress& progress) {
  for (const Flow& flow : traffic.flows) {
    const NodeId last = std::max(flow.source, flow.destination);
    if (last < config.topology.hosts) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("flow ", flow.id, " names host ", last, ", but the lab's hosts are 0 to ",
                     config.topology.hosts - 1, "; use a larger lab"));
  }
  WEFT_RETURN_IF_ERROR(CheckConnections(traffic));
  config.constant_payloads = true;
  return FlowRun(config, traffic, mode).Run(progress);
}

}  // namespace weft::sim
