#include "tools/inspect/capture_reader.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <pcap/pcap.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <optional>
#include <vector>

#include "dataplane/base/daemon.h"
#include "dataplane/base/os.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr size_t kReadBytes = 128 << 10;
constexpr uint32_t kNanosecondsPerSecond = 1'000'000'000;

// The stream that libpcap reads. It is our own so that we learn when libpcap is about to wait,
// and can end the wait on a signal.
class Input {
 public:
  Input(FileDescriptor file, absl::FunctionRef<absl::Status()> before_read)
      : file_(std::move(file)), before_read_(before_read) {
    const sigset_t signals = StopSignals();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    stop_signal_ = FileDescriptor(signalfd(-1, &signals, SFD_CLOEXEC));
  }

  FILE* OpenStream() {
    const auto read = [](void* self, char* data, size_t bytes) {
      return static_cast<Input*>(self)->Read(data, bytes);
    };
    FILE* stream = fopencookie(this, "r", {.read = read});
    if (stream != nullptr) setvbuf(stream, buffer_.data(), _IOFBF, buffer_.size());
    return stream;
  }

  // Set if we ended the stream early. What libpcap then says of a half-read record is no news.
  const std::optional<absl::Status>& ended_with() const { return ended_with_; }

 private:
  ssize_t Read(char* data, size_t bytes) {
    if (absl::Status status = before_read_(); !status.ok()) ended_with_ = std::move(status);
    while (!ended_with_) {
      std::array<pollfd, 2> ready = {{{stop_signal_.get(), POLLIN}, {file_.get(), POLLIN}}};
      poll(ready.data(), ready.size(), -1);
      if (ready[0].revents != 0) {
        ended_with_ = absl::OkStatus();
      } else if (ready[1].revents != 0) {
        const ssize_t got = read(file_.get(), data, bytes);
        if (got >= 0 || errno != EAGAIN) return got;
      }
    }
    return 0;
  }

  FileDescriptor file_;
  FileDescriptor stop_signal_;
  absl::FunctionRef<absl::Status()> before_read_;
  std::vector<char> buffer_ = std::vector<char>(kReadBytes);
  std::optional<absl::Status> ended_with_;
};

absl::StatusOr<FileDescriptor> OpenFile(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe waits for its writer.
  FileDescriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_NONBLOCK));
  if (!file) return absl::InvalidArgumentError(SystemError("cannot open it").message());
  if (isatty(file.get()) != 0) {
    return absl::InvalidArgumentError("it is a terminal; name a capture, or pipe one in");
  }
  return file;
}

absl::StatusOr<LinkType> LinkTypeOf(int datalink) {
  switch (datalink) {
    case DLT_EN10MB:
      return LinkType::kEthernet;
    case DLT_LINUX_SLL:
      return LinkType::kLinuxCooked;
    case DLT_LINUX_SLL2:
      return LinkType::kLinuxCooked2;
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
      return LinkType::kRawIp;
    default:
      return absl::InvalidArgumentError(
          absl::StrCat("its link type is ", pcap_datalink_val_to_description_or_dlt(datalink),
                       ", not Ethernet, Linux cooked or raw IP"));
  }
}

absl::Status ReadFrames(FILE* stream, absl::FunctionRef<void(const CapturedFrame&)> on_frame) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> capture(
      pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, error.data()),
      pcap_close);
  if (capture == nullptr) {
    fclose(stream);  // libpcap owns it only after success.
    return absl::InvalidArgumentError(absl::StrCat("not a pcap or pcapng file: ", error.data()));
  }
  WEFT_ASSIGN_OR_RETURN(const LinkType link, LinkTypeOf(pcap_datalink(capture.get())));

  pcap_pkthdr* header = nullptr;
  const uint8_t* data = nullptr;
  int result = 0;
  while ((result = pcap_next_ex(capture.get(), &header, &data)) == 1) {
    const auto fraction = static_cast<uint32_t>(header->ts.tv_usec);  // Any value may be there.
    on_frame(
        {.link = link,
         .seconds = static_cast<uint64_t>(header->ts.tv_sec) + fraction / kNanosecondsPerSecond,
         .nanoseconds = fraction % kNanosecondsPerSecond,
         .bytes = Bytes(data, header->caplen),
         .wire_bytes = std::max(header->len, header->caplen)});
  }
  if (result == PCAP_ERROR_BREAK) return absl::OkStatus();
  return absl::InvalidArgumentError(pcap_geterr(capture.get()));
}

}  // namespace

absl::Status ReadCapture(const std::string& path,
                         absl::FunctionRef<void(const CapturedFrame&)> on_frame,
                         absl::FunctionRef<absl::Status()> before_read) {
  const auto naming_the_input = [&](const absl::Status& status) {
    return absl::Status(
        status.code(), absl::StrCat(path == "-" ? "standard input" : path, ": ", status.message()));
  };
  absl::StatusOr<FileDescriptor> file = OpenFile(path);
  if (!file.ok()) return naming_the_input(file.status());
  Input input(*std::move(file), before_read);
  FILE* stream = input.OpenStream();
  if (stream == nullptr) return SystemError("cannot make a stream");
  const absl::Status status = ReadFrames(stream, on_frame);
  return input.ended_with().value_or(naming_the_input(status));
}

}  // namespace weft
