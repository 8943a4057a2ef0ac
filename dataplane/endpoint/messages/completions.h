#pragma once

#include <absl/container/node_hash_set.h>
#include <weft/transport.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "proto/address.h"

namespace weft {

constexpr weft_address ToHandle(EndpointAddress address) {
  return uint64_t{address.ip.value} << 16 | address.port;
}
constexpr EndpointAddress FromHandle(weft_address handle) {
  return {{static_cast<uint32_t>(handle >> 16)}, static_cast<uint16_t>(handle)};
}

constexpr bool IsReceive(weft_verb verb) {
  return verb == WEFT_RECEIVE || verb == WEFT_TAGGED_RECEIVE;
}

struct Failure {
  weft_result result = WEFT_OK;
  const char* text = nullptr;
};

// What has finished and is not yet polled. Room is reserved before any work starts.
class Completions {
 public:
  static constexpr size_t kMostOfEachKind = 4096;

  bool HasRoom(weft_verb verb) const { return reserved_[KindOf(verb)] < kMostOfEachKind; }
  void Reserve(weft_verb verb) { ++reserved_[KindOf(verb)]; }
  void Add(const weft_completion& completion) { ready_.push_back(completion); }
  void Fail(const weft_request& request, Failure failure) {
    Add({request.context, request.verb, failure.result, failure.text, request.peer});
  }

  bool empty() const { return ready_.empty(); }
  size_t Take(std::span<weft_completion> out) {
    const size_t count = std::min(out.size(), ready_.size() - taken_);
    for (weft_completion& completion : out.first(count)) {
      completion = ready_[taken_++];
      --reserved_[KindOf(completion.verb)];
    }
    if (2 * taken_ >= ready_.size()) {
      ready_.erase(ready_.begin(),
                   ready_.begin() + static_cast<ptrdiff_t>(std::exchange(taken_, 0)));
    }
    return count;
  }

  // The text lives as long as the queue.
  Failure MakeFailure(weft_result result, std::string text) {
    constexpr size_t kMostTexts = 4096;
    if (texts_.size() == kMostTexts && !texts_.contains(text)) {
      return {result, "this endpoint has had too many different errors to describe another"};
    }
    return {result, texts_.insert(std::move(text)).first->c_str()};
  }

 private:
  static size_t KindOf(weft_verb verb) {
    return verb == WEFT_REMOTE_WRITE ? 2 : IsReceive(verb) ? 1 : 0;
  }

  std::array<size_t, 3> reserved_{};
  std::vector<weft_completion> ready_;
  size_t taken_ = 0;  // Of those.
  absl::node_hash_set<std::string> texts_;
};

}  // namespace weft
