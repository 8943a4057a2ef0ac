#pragma once

#include <map>
#include <optional>

#include "tools/lab/lab.h"

namespace weft::bench {

// Tells, from the switch's counters, when a run could not fill the links' configured rates.
class LinkWatch {
 public:
  explicit LinkWatch(Lab& lab) : lab_(lab) {}

  void Start() { Read(); }
  // Empty if some link was busy for most of the `seconds` that traffic has flowed since Start, if
  // no link has a rate, or if too few packets were on offer at once to fill one.
  std::optional<std::string> WhyNotFull(double seconds, size_t packets_on_offer);

 private:
  struct Load {
    double busy_seconds = 0;  // Of the busiest link.
    bool impaired = false;
  };

  // Since the last reading.
  Load Read();

  Lab& lab_;
  std::map<std::string, uint64_t> wire_bytes_;  // By port.
};

}  // namespace weft::bench
