#include "tools/bench/setup.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "control/fabric/user_input.h"
#include "tools/lab/description.h"

namespace weft::bench {

absl::Status CheckWritable(const std::string& path) {
  // Appending leaves an earlier result whole until there is a new one.
  if (path.empty() || std::ofstream(path, std::ios::app)) return absl::OkStatus();
  return BadInput(SystemError("cannot write " + path).message());
}

absl::Status WriteFile(const std::string& path, const std::function<void(std::ostream&)>& print) {
  if (path.empty()) return absl::OkStatus();
  std::ofstream file(path);
  print(file);
  return file ? absl::OkStatus() : SystemError("cannot write " + path);
}

absl::StatusOr<Team> StartWeft(const Lab& lab, const std::string& program, int ranks,
                               const std::filesystem::path& directory) {
  return Team::StartEach("weft", program, ranks, directory,
                         [&](std::vector<std::string> argv, int rank) {
                           return lab.StartRank(std::move(argv), rank);
                         });
}

std::string DescribeFabric(const Topology* topology, const LabOptions& options) {
  if (topology == nullptr) return "the fabric of WEFT_CONTROLLER";
  return absl::StrCat("a lab on this machine: ", DescribeLab(*topology, options.link),
                      options.encrypt ? ", AES-256-GCM" : ", CRC-32C");
}

nlohmann::ordered_json FabricAsJson(const Topology* topology, const LabOptions& options) {
  nlohmann::ordered_json json = {{"busy_poll", options.busy_poll}};
  if (topology == nullptr) return json;
  json.update(LabAsJson(*topology, options.link));
  json["encrypted"] = options.encrypt;
  return json;
}

}  // namespace weft::bench
