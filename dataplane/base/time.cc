#include "dataplane/base/time.h"

#include <absl/time/time.h>

namespace weft {

std::string Describe(Duration duration) { return absl::FormatDuration(absl::FromChrono(duration)); }

}  // namespace weft
