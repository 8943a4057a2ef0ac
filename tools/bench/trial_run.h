#pragma once

#include "tools/bench/rank.h"

namespace weft::bench {

// One rank's part in a trial: it warms up, times the calls, and checks their results.
RankResult RunTrial(Library& library, const Trial& trial);

}  // namespace weft::bench
