#pragma once

#include "dataplane/endpoint/communicator.h"
#include "dataplane/endpoint/handles.h"

struct weft_comm final : weft::Handle {
  weft_comm(const weft::Membership& joined, weft::Seat seat, const weft::Settings& given)
      : Handle(joined), settings(given), communicator(std::move(seat), given) {}
  void Leave() override { communicator.LeaveAtExit(); }
  static absl::Status Check(const weft_comm* comm) { return Handle::Check(comm, "communicator"); }

  const weft::Settings settings;
  std::atomic<uint64_t> splits = 0;
  weft::Communicator communicator;
};
