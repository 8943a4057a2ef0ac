#include "tools/bench/switch_core.h"

#include <absl/strings/str_format.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "build_config.h"
#include "dataplane/base/status.h"
#include "tools/bench/names.h"
#include "tools/lab/process.h"

namespace weft::bench {
namespace {

using Json = nlohmann::ordered_json;

// In a program of its own, so that `weft` itself need not load DPDK.
absl::StatusOr<Json> Ask(const Json& request, const std::filesystem::path& directory) {
  WEFT_ASSIGN_OR_RETURN(const std::filesystem::path program, FindProgram("weft-bench-switch"));
  WEFT_ASSIGN_OR_RETURN(
      const std::string answer,
      Process::Run({{program, request.dump()}, {{"RUNTIME_DIRECTORY", directory}}}));
  return Json::parse(answer);
}

absl::StatusOr<Json> Measure(const SwitchCoreOptions& options, DataType type, ReduceOp op,
                             const std::filesystem::path& directory) {
  const Json request = {{"fan_in", options.fan_in},
                        {"mtu", options.mtu},
                        {"seconds", options.seconds},
                        {"type", type},
                        {"op", op},
                        {"encrypted", options.encrypt}};
  WEFT_ASSIGN_OR_RETURN(const Json answer, Ask(request, directory));
  Json row = {{"type", NcclName(type)},
              {"redop", InfoOf(op)->name},
              {"fan_in", options.fan_in},
              {"encrypted", options.encrypt}};
  row.update(answer);
  return row;
}

void PrintHeader(bool encrypted) {
  std::cout
      << "# weft " WEFT_VERSION ": one switch worker on one core, with a DPDK ring port and "
      << (encrypted ? "AES-256-GCM both ways\n" : "CRC-32C\n")
      << "# Gb/s counts contributions coming in. It is a figure for the CPU, not for a NIC.\n#\n"
      << absl::StrFormat("# %8s  %6s  %6s  %11s  %17s  %8s  %7s  %6s\n", "type", "redop", "fan-in",
                         "payload (B)", "working set (MiB)", "Gb/s", "Mpps", "#wrong");
}

void PrintRow(const Json& row) {
  std::cout << absl::StrFormat("%10s  %6s  %6d  %11d  %17.1f  %8.1f  %7.2f  %6d",
                               row["type"].get<std::string>(), row["redop"].get<std::string>(),
                               row["fan_in"].get<int>(), row["payload_bytes"].get<int>(),
                               row["working_set_bytes"].get<double>() / 0x1p20,
                               row["gbps_per_core"].get<double>(), row["mpps"].get<double>(),
                               row["wrong"].get<uint64_t>())
            << std::endl;
}

}  // namespace

absl::Status RunSwitchCore(const SwitchCoreOptions& options,
                           const std::filesystem::path& directory) {
  Json report = {
      {"config", {{"version", WEFT_VERSION}, {"mtu", options.mtu}, {"seconds", options.seconds}}}};
  uint64_t wrong = 0;
  if (!options.json) PrintHeader(options.encrypt);
  for (const auto [type, op] : options.reductions) {
    WEFT_ASSIGN_OR_RETURN(const Json row, Measure(options, type, op, directory));
    if (!options.json) PrintRow(row);
    wrong += row["wrong"].get<uint64_t>();
    report["results"].push_back(row);
  }
  if (options.json) std::cout << report.dump(2) << std::endl;
  if (wrong > 0) return absl::DataLossError(absl::StrFormat("%d elements were wrong", wrong));
  return absl::OkStatus();
}

absl::Status RunForwarding(const ForwardingOptions& options,
                           const std::filesystem::path& directory) {
  Json row = {
      {"ports", options.ports}, {"frame_bytes", options.frame_bytes}, {"seconds", options.seconds}};
  WEFT_ASSIGN_OR_RETURN(const Json answer, Ask(row, directory));
  row.update(answer);
  const auto wrong = row["wrong"].get<uint64_t>();
  if (options.json) {
    std::cout
        << Json{{"config", {{"version", WEFT_VERSION}}}, {"results", Json::array({row})}}.dump(2)
        << std::endl;
  } else {
    std::cout << "# weft " WEFT_VERSION
                 ": one switch worker on one core, forwarding between DPDK ring ports\n"
              << "# It is a figure for the CPU, not for a NIC.\n#\n"
              << absl::StrFormat("# %6s  %9s  %7s  %6s\n%8d  %9d  %7.2f  %6d\n", "ports",
                                 "frame (B)", "Mpps", "#wrong", options.ports, options.frame_bytes,
                                 row["mpps"].get<double>(), wrong);
  }
  if (wrong > 0) return absl::DataLossError(absl::StrFormat("%d frames were lost or wrong", wrong));
  return absl::OkStatus();
}

}  // namespace weft::bench
