// Highway compiles this file once for each instruction set and picks one at run time.
#include "dataplane/collective/stream_copy.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dataplane/collective/stream_copy.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void StreamOnTarget(Bytes from, uint8_t* to) {
  constexpr size_t kLine = 64;
  const hn::ScalableTag<uint8_t> bytes;
  // Only whole cache lines are streamed.
  size_t done = std::min(from.size(), -reinterpret_cast<uintptr_t>(to) % kLine);
  std::copy_n(from.data(), done, to);
  for (const size_t end = from.size() - (from.size() - done) % kLine; done < end;
       done += hn::Lanes(bytes)) {
    hn::Stream(hn::LoadU(bytes, from.data() + done), bytes, to + done);
  }
  std::copy_n(from.data() + done, from.size() - done, to + done);
}

}  // namespace
}  // namespace weft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft {

HWY_EXPORT(StreamOnTarget);

void StreamCopy(Bytes from, uint8_t* to) { HWY_DYNAMIC_DISPATCH(StreamOnTarget)(from, to); }

void FinishStreaming() { hwy::FlushStream(); }

}  // namespace weft
#endif
