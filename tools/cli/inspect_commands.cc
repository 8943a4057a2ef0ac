#include "dataplane/base/status.h"
#include "tools/cli/commands.h"
#include "tools/cli/status.h"
#include "tools/inspect/capture.h"
#include "tools/inspect/decode.h"

namespace weft {
namespace {

class CaptureCommand {
 public:
  explicit CaptureCommand(CLI::App& app) {
    app.add_option("port", options_.request.port,
                   "A host, such as host0, or NODE:PORT, such as leaf0:spine1")
        ->required();
    app.add_option("-w,--write", options_.file, "The pcapng file; - is standard output")
        ->capture_default_str();
    AddNumber(app, "-s,--snap", options_.request.snap_bytes, 0, UINT16_MAX,
              "Bytes to keep of each frame; 0 is all");
    AddNumber(app, "-c,--count", options_.most_frames, 1, INT64_MAX, "Stop after this many frames")
        ->default_str("");
    app.add_option("-D,--duration", seconds_, "Stop after this many seconds")
        ->check(CLI::Range(0.001, 1e7));
    app.footer("It captures in the lab of WEFT_CONTROLLER: weft capture host0 | weft decode -");
  }

  int operator()() { return ExitStatus("weft", Run()); }

 private:
  absl::Status Run() {
    const sigset_t stops = StopSignals();
    pthread_sigmask(SIG_BLOCK, &stops, nullptr);
    WEFT_ASSIGN_OR_RETURN(const std::string controller, RequiredController());
    WEFT_ASSIGN_OR_RETURN(options_.socket, SwitchSocketOf(controller));
    if (seconds_ > 0) options_.duration = FromSeconds(seconds_);
    return Capture(options_);
  }

  CaptureOptions options_;
  double seconds_ = 0;
};

class DecodeCommand {
 public:
  explicit DecodeCommand(CLI::App& app) {
    app.add_option("file", path_, "A pcap or pcapng file, or - for standard input")->required();
    app.add_flag("-v,--verbose", verbose_, "Print every field");
    app.add_flag("--json", json_, "Print every field, as JSON alone");
    app.add_option("--port", ports_, "A UDP port that carries UET, besides 4793 to 4824")
        ->check(CLI::Range(1, UINT16_MAX))
        ->type_name("N")
        ->allow_extra_args(false)
        ->take_all();
    app.add_flag("--no-crc", no_crc_, "The fabric sends no CRC trailers");
  }

  int operator()() const {
    DecodeOptions options{.more_ports = ports_};
    if (verbose_) options.style = PrintStyle::kVerbose;
    if (json_) options.style = PrintStyle::kJson;
    if (no_crc_) options.trailers = Dissector::Trailers::kNone;
    return ExitStatus("weft", PrintCapture(path_, options));
  }

 private:
  std::string path_;
  std::vector<uint16_t> ports_;
  bool verbose_ = false;
  bool json_ = false;
  bool no_crc_ = false;
};

}  // namespace

void AddInspectCommands(CLI::App& app, Chosen& chosen) {
  AddCommand<CaptureCommand>(app, "capture", "Write the frames of a running port as pcapng",
                             chosen);
  AddCommand<DecodeCommand>(app, "decode", "Print the UET packets of a capture", chosen);
}

}  // namespace weft
