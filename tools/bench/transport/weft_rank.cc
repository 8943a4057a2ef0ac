// weft-bench-transport SOCKET: one rank of `weft bench transport`, on libweft's public interface.
#include <absl/container/flat_hash_map.h>

#include <optional>
#include <weft/transport.hpp>

#include "tools/bench/transport/rank.h"

namespace weft::bench::transport {
namespace {

// By Mode.
constexpr std::array kModes = {WEFT_RUD, WEFT_ROD, WEFT_RUDI, WEFT_UUD};

struct Verb {
  weft_verb verb;
  uint32_t flags = 0;
  weft_atomic atomic{};
};

// By Op.
constexpr std::array<Verb, kOpNames.size()> kVerbs = {{
    {WEFT_SEND},
    {WEFT_TAGGED_SEND},
    {WEFT_SEND, WEFT_DEFERRABLE},
    {WEFT_WRITE},
    {WEFT_WRITE, WEFT_IMMEDIATE},
    {WEFT_READ},
    {WEFT_ATOMIC, 0, WEFT_ATOMIC_SUM},
    {WEFT_FETCH_ATOMIC, 0, WEFT_ATOMIC_SUM},
    {WEFT_FETCH_ATOMIC, 0, WEFT_ATOMIC_CSWAP},
}};

class WeftLibrary final : public Library {
 public:
  WeftLibrary() {
    for (int peer = 0; peer < endpoint_.size(); ++peer) {
      addresses_.push_back(endpoint_.address(peer));
      ranks_[addresses_.back()] = peer;
    }
  }

  int rank() const override { return endpoint_.rank(); }
  std::string description() const override { return std::string("libweft ") + weft_version(); }
  size_t packet_bytes() const override { return endpoint_.Stat(WEFT_STAT_CHUNK_BYTES); }
  Counters counters() const override {
    return {endpoint_.Stat(WEFT_STAT_RETRANSMISSIONS), endpoint_.Stat(WEFT_STAT_TRIMS),
            endpoint_.Stat(WEFT_STAT_MARKS)};
  }

  uint64_t Register(MutableBytes region) override {
    region_ = endpoint_.Register(region.data(), region.size(),
                                 WEFT_READABLE | WEFT_WRITABLE | WEFT_IDEMPOTENT);
    return region_->key();
  }
  void Deregister() override { region_.reset(); }

  bool Post(const Request& request) override {
    const Verb& verb = kVerbs[static_cast<size_t>(request.op)];
    return endpoint_.Post({.verb = verb.verb,
                           .mode = kModes[static_cast<size_t>(request.mode)],
                           .flags = verb.flags | (request.more ? WEFT_MORE : 0),
                           .peer = addresses_[request.peer],
                           .buffer = request.buffer.data(),
                           .length = request.buffer.size(),
                           .key = request.key,
                           .offset = request.offset,
                           .tag = request.op == Op::kTaggedSend ? kTag : 0,
                           .immediate = request.op == Op::kWriteImmediate ? request.immediate : 0,
                           .atomic = verb.atomic,
                           .type = IsAtomic(request.op) ? WEFT_UINT64 : weft_datatype{},
                           .compare = request.op == Op::kCompareSwap ? request.compare : nullptr,
                           .result = verb.verb == WEFT_FETCH_ATOMIC ? request.fetched : nullptr,
                           .context = request.context});
  }

  bool PostReceive(bool tagged, MutableBytes buffer, void* context) override {
    return endpoint_.Post({.verb = tagged ? WEFT_TAGGED_RECEIVE : WEFT_RECEIVE,
                           .flags = WEFT_MORE,
                           .buffer = buffer.data(),
                           .length = buffer.size(),
                           .tag = tagged ? kTag : 0,
                           .context = context});
  }

  std::span<const Completion> Poll(Duration timeout) override {
    const size_t count =
        endpoint_.Poll(taken_.data(), taken_.size(), timeout / std::chrono::microseconds(1));
    for (size_t i = 0; i < count; ++i) completions_[i] = Translate(taken_[i]);
    return {completions_.data(), count};
  }

 private:
  Completion Translate(const weft_completion& taken) const {
    if (taken.result != WEFT_OK) throw std::runtime_error(taken.error);
    if (taken.verb == WEFT_REMOTE_WRITE) {
      return {.kind = Completion::Kind::kRemoteWrite, .immediate = taken.immediate};
    }
    if (taken.verb != WEFT_RECEIVE && taken.verb != WEFT_TAGGED_RECEIVE) {
      return {Completion::Kind::kRequest, taken.context};
    }
    const auto sender = ranks_.find(taken.peer);
    return {Completion::Kind::kReceive, taken.context, sender == ranks_.end() ? -1 : sender->second,
            taken.length};
  }

  TransportEndpoint endpoint_ = TransportEndpoint::FromEnv();
  std::optional<TransportEndpoint::Region> region_;
  std::vector<weft_address> addresses_;
  absl::flat_hash_map<weft_address, int> ranks_;
  std::array<weft_completion, kMostCompletions> taken_{};
  std::array<Completion, kMostCompletions> completions_;
};

}  // namespace
}  // namespace weft::bench::transport

int main(int argc, char** argv) {
  namespace transport = weft::bench::transport;
  if (argc != 2) return 2;
  return transport::ServeTrials(
      argv[1], [](transport::Board&) { return std::make_unique<transport::WeftLibrary>(); });
}
