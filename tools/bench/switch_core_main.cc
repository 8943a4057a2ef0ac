// weft-bench-switch REQUEST: one measurement of `weft bench switch` or `forward`, in JSON.
//
// The generator and the worker take turns on one core, and only the worker's turns are timed.
#include <rte_mbuf.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "control/fabric/admission.h"
#include "control/fabric/shapes.h"
#include "dataplane/base/daemon.h"
#include "dataplane/base/status.h"
#include "dataplane/port/eal.h"
#include "dataplane/switch/worker.h"
#include "tools/bench/forwarding.h"
#include "tools/bench/generator.h"
#include "tools/bench/ring_port.h"

namespace weft::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kBuffers = 2 * RingPort::kFrames;
constexpr EndpointAddress kSwitch{{198U << 24 | 18U << 16 | 1}};

// With the window and the chunks that the controller would give such a group.
absl::StatusOr<Generator::Config> PlanGroup(const Json& request) {
  control::Port port;
  const bool encrypted = request.at("encrypted");
  port.set_mtu(request.at("mtu").get<size_t>() - (encrypted ? kTssExtraBytes : 0));
  const std::vector<control::Port> members(request.at("fan_in").get<size_t>(), port);
  WEFT_ASSIGN_OR_RETURN(const Sizing sizing, SizeGroup(port, members));
  Generator::Config config{
      .plan = {1, 1, sizing.window, sizing.chunk_bytes, std::chrono::seconds(30)},
      .type = request.at("type"),
      .op = request.at("op")};
  config.plan.sdi = 1;
  config.plan.roots = {kSwitch};
  // No frame leaves this process, so the key need not be secret.
  if (encrypted) config.keys = DomainKeys{.accepted = {true}};
  for (uint32_t rank = 0; rank < members.size(); ++rank) {
    config.plan.members.push_back({{kSwitch.ip.value + 1 + rank}});
  }
  return config;
}

absl::Status Install(const Generator::Config& config, Worker& worker) {
  const uint32_t sdi = config.plan.sdi;
  worker.SetIncarnation(0);
  WEFT_RETURN_IF_ERROR(worker.AddPod({sdi, config.keys.has_value(), !config.keys}));
  if (config.keys) worker.SetKeys(sdi, *config.keys);
  for (const EndpointAddress member : config.plan.members) worker.AddMember(sdi, member, "");
  return worker.AddGroup(config.plan);
}

// Returns the worker's share of the time.
absl::StatusOr<Duration> Exchange(Generator& generator, Worker& worker, const RingPort& rings,
                                  double seconds) {
  std::vector<rte_mbuf*> sent;
  Duration busy{};
  for (const Time start = Clock::now();
       Seconds(Clock::now() - start) < seconds || generator.calls_checked() == 0;) {
    WEFT_RETURN_IF_ERROR(generator.Generate(rings.to_worker));
    for (bool worked = true; worked;) {
      const Time turn = Clock::now();
      // A NIC's driver frees sent frames on the worker's time, so this does too.
      rte_pktmbuf_free_bulk(sent.data(), sent.size());
      worked = worker.RunOnce(turn);
      busy += Clock::now() - turn;
      sent.clear();
      rings.Collect(sent);
      generator.Deliver(sent);
    }
  }
  rte_pktmbuf_free_bulk(sent.data(), sent.size());
  return busy;
}

absl::Status MeasureForwarding(const Json& request) {
  WEFT_ASSIGN_OR_RETURN(const ForwardingResult result,
                        bench::MeasureForwarding(request.at("ports"), request.at("frame_bytes"),
                                                 request.at("seconds")));
  std::cout << Json{{"mpps", result.packets_per_second * 1e-6}, {"wrong", result.wrong}}
            << std::endl;
  return absl::OkStatus();
}

absl::Status Measure(const Json& request) {
  if (request.contains("ports")) return MeasureForwarding(request);
  WEFT_RETURN_IF_ERROR(StartEal({.memory_bytes = 2 * MbufPool::MemoryFor(kBuffers)}));
  WEFT_ASSIGN_OR_RETURN(const auto worker_pool, MbufPool::Create("worker", kBuffers));
  WEFT_ASSIGN_OR_RETURN(const auto generator_pool, MbufPool::Create("generator", kBuffers));
  WEFT_ASSIGN_OR_RETURN(RingPort rings, RingPort::Open(0, request.at("mtu"), *worker_pool));
  WEFT_ASSIGN_OR_RETURN(Generator::Config config, PlanGroup(request));
  config.port_mac = rings.port->traits().mac;

  const auto hosts = static_cast<NodeId>(config.plan.members.size());
  Generator generator(config, *generator_pool);
  const auto worker = std::make_unique<Worker>(
      WorkerConfig{Star(hosts, {}), kSwitch, hosts, request.at("mtu")}, worker_pool.get());
  worker->ports().Add(std::move(rings.port), std::nullopt);
  WEFT_RETURN_IF_ERROR(Install(config, *worker));

  const double seconds = request.at("seconds");
  WEFT_RETURN_IF_ERROR(Exchange(generator, *worker, rings, seconds / 10).status());  // Warms up.
  const uint64_t before = worker->Usage().chunks_reduced;
  WEFT_ASSIGN_OR_RETURN(const Duration busy, Exchange(generator, *worker, rings, seconds));
  const size_t fan_in = config.plan.members.size();
  const double packets_per_second =
      static_cast<double>((worker->Usage().chunks_reduced - before) * fan_in) / Seconds(busy);
  const size_t payload = config.plan.chunk_bytes;
  std::cout << Json{{"gbps_per_core", packets_per_second * static_cast<double>(payload) * 8e-9},
                    {"mpps", packets_per_second * 1e-6},
                    {"payload_bytes", payload},
                    {"working_set_bytes", config.plan.window * (fan_in + 1) * FrameBytes(payload)},
                    {"wrong", generator.wrong()}}
            << std::endl;
  return absl::OkStatus();
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  return weft::ExitStatus("weft bench switch",
                          weft::bench::Measure(weft::bench::Json::parse(argv[1])));
} catch (const std::exception& error) {
  return weft::ExitStatus("weft bench switch", absl::InternalError(error.what()));
}
