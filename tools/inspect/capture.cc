#include "tools/inspect/capture.h"

#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <iostream>

#include "dataplane/base/daemon.h"
#include "dataplane/base/status.h"
#include "dataplane/port/shm_port.h"
#include "dataplane/port/sleep.h"
#include "tools/inspect/pcapng.h"

namespace weft {
namespace {

absl::StatusOr<FileDescriptor> OpenOutput(const std::string& file) {
  // Frames hold tensors, so the file is its owner's alone.
  FileDescriptor out(file == "-"
                         ? dup(STDOUT_FILENO)
                         : open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!out) return absl::InvalidArgumentError(SystemError("cannot write " + file).message());
  return out;
}

class Recorder {
 public:
  Recorder(const CaptureOptions& options, int fd)
      : most_frames_(options.most_frames),
        writer_(fd, options.request.port, options.request.snap_bytes) {}

  // Returns how many records it took.
  size_t Drain(ShmPort& link) {
    std::array<Packet, kMaxBurst> packets;
    const size_t count = link.Receive(packets);
    for (const Packet& packet : std::span(packets).first(count)) {
      CaptureRecord record;
      if (packet.bytes().size() < sizeof record || full()) break;
      std::memcpy(&record, packet.bytes().data(), sizeof record);
      dropped_ = record.dropped;
      if (record.frame_bytes == 0) continue;
      ++frames_;
      writer_.Add(
          epoch_ + std::chrono::nanoseconds(record.nanoseconds),
          record.outbound != 0 ? PcapngWriter::Direction::kOut : PcapngWriter::Direction::kIn,
          packet.bytes().subspan(sizeof record), record.frame_bytes);
    }
    return count;
  }

  absl::Status Flush() { return writer_.Flush(); }
  absl::Status Finish() {
    std::cerr << absl::StrFormat(
        "%d frames captured, %d missed%s\n", frames_, dropped_,
        dropped_ > 0 ? "; a shorter -s, or a slower link, misses fewer" : "");
    return writer_.Finish(std::chrono::system_clock::now(), dropped_);
  }
  bool full() const { return frames_ == most_frames_; }

 private:
  const uint64_t most_frames_;
  const PcapngWriter::WallTime epoch_ =
      std::chrono::system_clock::now() - Clock::now().time_since_epoch();
  PcapngWriter writer_;
  uint64_t frames_ = 0;
  uint64_t dropped_ = 0;
};

}  // namespace

absl::Status Capture(const CaptureOptions& options) {
  if (options.file == "-" && isatty(STDOUT_FILENO) != 0) {
    return absl::InvalidArgumentError(
        "a capture is not text; give -w FILE, or pipe it to `weft decode -`");
  }
  WEFT_ASSIGN_OR_RETURN(const std::unique_ptr<ShmPort> link,
                        ShmPort::Attach(options.socket, options.request));
  WEFT_ASSIGN_OR_RETURN(const FileDescriptor out, OpenOutput(options.file));
  const sigset_t stops = StopSignals();
  const FileDescriptor stop(signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK));
  Recorder recorder(options, out.get());
  WEFT_RETURN_IF_ERROR(recorder.Flush());
  std::cerr << "capturing on " << options.request.port << "\n";

  const Time end = options.duration ? Clock::now() + *options.duration : kNever;
  const std::array<Port*, 1> ports = {link.get()};
  PortSleeper sleeper;
  for (bool stopped = false; !stopped && !recorder.full();) {
    // What is already in the link is still written after a stop.
    stopped =
        sleeper.Sleep(ports, {stop.get()}, end, {}) || Clock::now() >= end || link->far_end_gone();
    for (size_t taken = 0, count = 1; count > 0 && taken < shm::kBuffers; taken += count)
      count = recorder.Drain(*link);
    WEFT_RETURN_IF_ERROR(recorder.Flush());
  }
  return recorder.Finish();
}

}  // namespace weft
