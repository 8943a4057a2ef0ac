// What every benchmark that runs on a lab does before and after it measures.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <ostream>

#include "tools/bench/team.h"
#include "tools/lab/lab.h"

namespace weft::bench {

// These two do nothing if `path` is empty.
absl::Status CheckWritable(const std::string& path);
absl::Status WriteFile(const std::string& path, const std::function<void(std::ostream&)>& print);

absl::StatusOr<Team> StartWeft(const Lab& lab, const std::string& program, int ranks,
                               const std::filesystem::path& directory);

// `topology` is null on a joined fabric.
std::string DescribeFabric(const Topology* topology, const LabOptions& options);
nlohmann::ordered_json FabricAsJson(const Topology* topology, const LabOptions& options);

}  // namespace weft::bench
