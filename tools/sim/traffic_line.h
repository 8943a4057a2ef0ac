// One line of a traffic file, by itself. Errors are those of BadInput.
#pragma once

#include <span>

#include "tools/sim/traffic_file.h"

namespace weft {

using Words = std::span<const std::string>;

// In lower case and without the comment. "0 -> 1" becomes one word.
absl::StatusOr<std::vector<std::string>> WordsOf(absl::string_view line);

struct FlowLine {
  Flow flow;              // Its triggers are still the file's ids, and its id is 0 if it has none.
  double bare_start = 0;  // As written, if it has no unit.
};

absl::StatusOr<FlowLine> ParseFlowLine(Words words, NodeId nodes);
absl::StatusOr<Trigger> ParseTriggerLine(Words words);

}  // namespace weft
