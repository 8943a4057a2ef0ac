// The part of a benchmark rank that is the same for Weft and for each peer.
#pragma once

#include <functional>
#include <memory>

#include "tools/bench/trial.h"

namespace weft::bench {

// A collective library. Its methods throw on failure.
class Library {
 public:
  virtual ~Library() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual std::string algorithm() const = 0;
  virtual std::string algorithm_reason() const { return ""; }
  virtual bool CanRun(const Trial&) const { return true; }
  // Makes the trial's call or, if it has several in flight, only starts it.
  virtual void Call(const Trial& trial, void* in, void* out) = 0;
  // Waits for the oldest call that was only started.
  virtual void AwaitOldest() {}
  virtual void Barrier() = 0;
  virtual WireCounts Wire() { return {}; }
  // How often the group has gone to other aggregators.
  virtual uint64_t Moves() { return 0; }
};

// One rank of any benchmark. Its trials and their totals are plain bytes here.
struct Player {
  int rank = 0;
  std::string algorithm;
  std::function<ResultWith<std::string>(const std::string& trial)> run;
};

// Runs the trials that come over the socket at `path` until it closes. Returns the exit status.
// What `open` or the player throws goes to the benchmark.
int ServePlayer(const std::string& path, const std::function<Player()>& open);

// The same for the collectives.
int ServeTrials(const std::string& path, const std::function<std::unique_ptr<Library>()>& open);

}  // namespace weft::bench
