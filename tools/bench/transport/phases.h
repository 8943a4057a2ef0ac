// The two timed loops, which are the same for Weft and for its peer.
#pragma once

#include "tools/bench/transport/board.h"
#include "tools/bench/transport/library.h"
#include "tools/bench/trial.h"

namespace weft::bench::transport {

using RankResult = ResultWith<RankTotals>;

// Every flow keeps its slots full.
RankResult Stream(Library& library, Board& board, const Trial& trial);

// Every flow has one message in flight. The times are half the round trip if it is echoed.
RankResult PingPong(Library& library, Board& board, const Trial& trial);

}  // namespace weft::bench::transport
