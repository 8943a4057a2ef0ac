#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <utility>

#define WEFT_RETURN_IF_ERROR(expression)                              \
  do {                                                                \
    if (absl::Status weft_status = (expression); !weft_status.ok()) { \
      return weft_status;                                             \
    }                                                                 \
  } while (false)

#define WEFT_JOIN_TOKENS(a, b) a##b
#define WEFT_NAME_BY_LINE(line) WEFT_JOIN_TOKENS(weft_result_, line)

// Declares or assigns `target` from an absl::StatusOr, or returns its error.
#define WEFT_ASSIGN_OR_RETURN(target, expression)                                     \
  auto WEFT_NAME_BY_LINE(__LINE__) = (expression);                                    \
  if (!WEFT_NAME_BY_LINE(__LINE__).ok()) return WEFT_NAME_BY_LINE(__LINE__).status(); \
  target = *std::move(WEFT_NAME_BY_LINE(__LINE__)) /* NOLINT(bugprone-macro-parentheses) */
