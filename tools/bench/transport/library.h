#pragma once

#include <span>
#include <string>

#include "proto/bytes.h"
#include "tools/bench/transport/trial.h"

namespace weft::bench::transport {

// Atomics are on one uint64_t: a sum, or for Op::kCompareSwap a swap if equal.
struct Request {
  Op op = Op::kSend;
  Mode mode = Mode::kRud;
  int peer = 0;
  MutableBytes buffer;
  uint64_t key = 0;
  uint64_t offset = 0;
  uint64_t immediate = 0;
  const uint64_t* compare = nullptr;
  uint64_t* fetched = nullptr;
  bool more = false;  // Another post or a poll follows at once.
  void* context = nullptr;
};

struct Completion {
  enum class Kind { kRequest, kReceive, kRemoteWrite };

  Kind kind = Kind::kRequest;
  void* context = nullptr;
  int sender = 0;     // Of a receive,
  size_t length = 0;  // as is this.
  uint64_t immediate = 0;
};

// A messaging library, whose peers are ranks. Its methods throw on failure, also a request's.
class Library {
 public:
  static constexpr uint64_t kTag = 0x7a6;
  static constexpr size_t kMostCompletions = 256;

  virtual ~Library() = default;
  virtual int rank() const = 0;
  virtual std::string description() const = 0;
  virtual size_t packet_bytes() const { return 0; }
  virtual Counters counters() const { return {}; }

  // One region at a time. Returns its key.
  virtual uint64_t Register(MutableBytes region) = 0;
  virtual void Deregister() = 0;

  // False if the library has no room for it now.
  virtual bool Post(const Request& request) = 0;
  // For a send from any rank.
  virtual bool PostReceive(bool tagged, MutableBytes buffer, void* context) = 0;
  // Waits up to `timeout` for the first. They are valid until the next poll.
  virtual std::span<const Completion> Poll(Duration timeout) = 0;
};

}  // namespace weft::bench::transport
