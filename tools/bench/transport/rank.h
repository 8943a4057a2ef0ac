#pragma once

#include <functional>
#include <memory>

#include "tools/bench/transport/phases.h"

namespace weft::bench::transport {

RankResult RunTrial(Library& library, Board& board, const Trial& trial);

// Runs the trials that come over the socket at `path` until it closes. Returns the exit status.
int ServeTrials(const std::string& path,
                const std::function<std::unique_ptr<Library>(Board&)>& open);

}  // namespace weft::bench::transport
