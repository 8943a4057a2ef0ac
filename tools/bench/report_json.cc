#include <nlohmann/json.hpp>

#include "build_config.h"
#include "tools/bench/report.h"
#include "tools/bench/setup.h"

namespace weft::bench {
namespace {

using Json = nlohmann::ordered_json;

Json Wrong(const Trial& trial, uint64_t wrong) { return trial.checks > 0 ? Json(wrong) : Json(); }

Json ToJson(const Report& report, const Trial& trial, const Measurement& half) {
  const double algbw = GigabytesPerSecond(trial, half.time);
  return {{"time", half.time},
          {"alg_bw", algbw},
          {"bus_bw", algbw * report.BusFactor()},
          {"nwrong", Wrong(trial, half.wrong)},
          {"min_us", half.min},
          {"max_us", half.max},
          {"avg_us", half.mean},
          {"p50_us", half.p50},
          {"p95_us", half.p95},
          {"p99_us", half.p99},
          {"cv_pct", half.cv_percent}};
}

// The fields that a row and a summary share.
Json Describe(const Summary& summary) {
  const Trial& trial = summary.trial;
  return {{"size", trial.bytes()},
          {"count", trial.count},
          {"type", TypeName(trial)},
          {"redop", OpName(trial)},
          {"root", trial.root},
          {"algorithm", summary.algorithm},
          {"algorithm_reason", summary.algorithm_reason},
          {"p50_us", summary.p50},
          {"p99_us", summary.p99},
          {"algbw_gbps", 8 * GigabytesPerSecond(trial, summary.p50)},
          {"wire_bytes_sent", summary.sent},
          {"wire_bytes_received", summary.received}};
}

Json ToJson(const Report& report, const Row& row) {
  const Measurement& main = row.out_of_place;
  Json json = Describe({row.trial, main.p50, main.p99, main.sent, main.received, main.algorithm,
                        main.algorithm_reason});
  json["wrong"] = Wrong(row.trial, main.wrong + row.in_place.wrong);
  json["retransmissions"] = main.retransmissions;
  json["notes"] = row.Notes();
  json["out_of_place"] = ToJson(report, row.trial, main);
  json["in_place"] = ToJson(report, row.trial, row.in_place);
  for (const auto& [name, peer] : row.peers) json["peers"][name] = ToJson(report, row.trial, peer);
  return json;
}

Json ToJson(const Summary& summary) {
  Json json = Describe(summary);
  if (const std::optional<double> speedup = summary.Speedup()) {
    json["peer_p50_us"] = summary.peer_p50;
    json["speedup"] = *speedup;
  }
  return json;
}

Json Config(const Report& report) {
  const CollectiveOptions& options = report.options;
  Json config = {{"version", WEFT_VERSION},         {"collective", CommandName(options.collective)},
                 {"ranks", options.lab.ranks},      {"iters", options.iterations},
                 {"warmup_iters", options.warmups}, {"agg_iters", options.calls_per_iteration},
                 {"run_cycles", options.cycles},    {"check", options.checks},
                 {"in_flight", options.in_flight},  {"barriers", options.barriers},
                 {"peers", report.peer_algorithms}, {"notes", report.notes}};
  config.update(FabricAsJson(report.topology, options.lab));
  return config;
}

}  // namespace

void PrintJson(const Report& report, std::ostream& out) {
  Json json = {{"config", Config(report)}};
  for (const Row& row : report.rows) json["results"].push_back(ToJson(report, row));
  for (const Summary& summary : report.Summaries()) json["summary"].push_back(ToJson(summary));
  json["out_of_bounds"] = {{"count", report.Wrong()}, {"okay", report.Wrong() == 0}};
  json["average_bus_bandwidth"] = report.AverageBusBandwidth();
  out << json.dump(2) << std::endl;
}

}  // namespace weft::bench
