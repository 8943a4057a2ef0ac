#include "tools/bench/transport/report.h"

#include <nlohmann/json.hpp>

#include "build_config.h"
#include "tools/bench/setup.h"

namespace weft::bench::transport {
namespace {

using Json = nlohmann::ordered_json;

Json OrNull(std::optional<double> value) { return value ? Json(*value) : Json(); }

// A phase that was not run keeps its keys, with null for each.
Json NullUnless(bool known, Json fields) {
  if (known) return fields;
  for (Json& field : fields) field = nullptr;
  return fields;
}

Json BandwidthFields(const Trial& trial, const Figures& figures) {
  const Bandwidth median = figures.MedianBandwidth().value_or(Bandwidth());
  Json json = {{"goodput_gbps", median.goodput_gbps},     {"mpps", median.mpps},
               {"jain_index", median.jain_index},         {"flows", Json::array()},
               {"window_seconds", median.window_seconds}, {"stream_seconds", median.stream_seconds},
               {"goodput_gbps_by_round", Json::array()}};
  const std::vector<Flow> flows = trial.Flows();
  for (size_t i = 0; i < median.flow_gbps.size(); ++i) {
    json["flows"].push_back(
        {{"from", flows[i].from}, {"to", flows[i].to}, {"goodput_gbps", median.flow_gbps[i]}});
  }
  for (const Bandwidth& round : figures.bandwidths)
    json["goodput_gbps_by_round"].push_back(round.goodput_gbps);
  return NullUnless(!figures.bandwidths.empty(), std::move(json));
}

Json LatencyFields(const Figures& figures) {
  const Latency median = figures.MedianLatency().value_or(Latency());
  Json json = {{"min_us", median.min},      {"p50_us", median.p50},
               {"p99_us", median.p99},      {"max_us", median.max},
               {"samples", median.samples}, {"p50_us_by_round", Json::array()}};
  for (const Latency& round : figures.latencies) json["p50_us_by_round"].push_back(round.p50);
  return NullUnless(!figures.latencies.empty(), std::move(json));
}

Json ToJson(const Trial& trial, const Figures& figures) {
  Json json = {{"wrong", figures.wrong}};
  json.update(BandwidthFields(trial, figures));
  json.update(LatencyFields(figures));
  return json;
}

Json ToJson(const Row& row) {
  const Trial& trial = row.trial;
  const Counters& counters = row.weft.counters;
  Json json = {{"mode", NameOf(trial.mode)},
               {"op", NameOf(trial.op)},
               {"size", trial.bytes},
               {"pattern", NameOf(trial.traffic.pattern)},
               {"depth", trial.slots}};
  json.update(ToJson(trial, row.weft));
  json.update({{"retransmissions", counters.retransmissions},
               {"trims", counters.trims},
               {"marks", counters.marks},
               {"notes", row.notes}});
  if (trial.mode == Mode::kUud) json["lost"] = row.weft.lost;
  for (const auto& [name, peer] : row.peers) {
    Json& theirs = json["peers"][name] = ToJson(trial, peer);
    theirs["goodput_speedup"] = OrNull(BandwidthSpeedup(row.weft, peer));
    theirs["latency_speedup"] = OrNull(LatencySpeedup(row.weft, peer));
  }
  return json;
}

Json Config(const Report& report) {
  const Options& options = report.options;
  Json config = {{"version", WEFT_VERSION},
                 {"ranks", options.lab.ranks},
                 {"pattern", NameOf(options.wishes.traffic.pattern)},
                 {"bidirectional", options.wishes.traffic.both_ways},
                 {"rounds", options.rounds},
                 {"packet_bytes", report.packet_bytes},
                 {"peers", report.peer_descriptions},
                 {"notes", report.notes}};
  config.update(FabricAsJson(report.topology, options.lab));
  return config;
}

}  // namespace

void PrintJson(const Report& report, std::ostream& out) {
  Json json = {{"config", Config(report)}};
  for (const Row& row : report.rows) json["results"].push_back(ToJson(row));
  out << json.dump(2) << std::endl;
}

}  // namespace weft::bench::transport
