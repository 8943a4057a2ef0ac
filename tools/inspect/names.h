// The names of UET's code points, as the specification spells them.
#pragma once

#include <span>
#include <string_view>

namespace weft {

struct CodeName {
  unsigned code;
  std::string_view name;
};
using CodeNames = std::span<const CodeName>;

extern const CodeNames kPdsTypeNames, kNextHeaderNames, kAckRequestNames, kCcTypeNames;
extern const CodeNames kNackCodeNames, kControlTypeNames;
extern const CodeNames kOpcodeNames, kResponseOpcodeNames, kListNames, kReturnCodeNames;
extern const CodeNames kAtomicOperationNames, kDatatypeNames;
extern const CodeNames kCollectiveNames, kReduceOpNames, kFaultKindNames;
extern const CodeNames kDscpNames, kEcnNames, kCrcVerdictNames;

// Empty for a code that has none.
std::string_view FindName(CodeNames names, unsigned code);

}  // namespace weft
