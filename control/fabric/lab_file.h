// Lab files, whose format docs/labs.md gives.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>

#include "proto/topology.h"

namespace weft {

// Every error is InvalidArgument: "FILE:LINE: what is wrong; the remedy".
absl::StatusOr<Topology> ParseLab(const std::string& text, const std::string& file_name);
absl::StatusOr<Topology> ReadLab(const std::filesystem::path& path);

// With every node and link written out. ParseLab gives back exactly the same.
std::string ToYaml(const Topology& lab);

}  // namespace weft
