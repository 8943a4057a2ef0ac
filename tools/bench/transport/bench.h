#pragma once

#include "tools/bench/transport/plan.h"
#include "tools/lab/lab.h"

namespace weft::bench::transport {

struct Options {
  LabOptions lab;
  Wishes wishes;
  uint32_t rounds = 1;
  bool peers = false;
  bool json = false;
  std::string json_file;
};

// Prints the table or the JSON. A wrong result is an error.
absl::Status Run(const Options& options, const std::filesystem::path& directory);

}  // namespace weft::bench::transport
