#include "tools/cli/commands.h"
#include "tools/inspect/decode.h"

namespace weft {
namespace {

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
  AddCommand<DecodeCommand>(app, "decode", "Print the UET packets of a capture", chosen);
}

}  // namespace weft
