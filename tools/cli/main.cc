// The weft command.
#include "build_config.h"
#include "tools/cli/commands.h"

namespace weft {
namespace {

int Main(int argc, char** argv) {
  CLI::App app("Weft: all-reduce inside a software switch, over Ultra Ethernet Transport.", "weft");
  app.set_version_flag("--version", WEFT_VERSION);
  app.option_defaults()->take_last();
  Chosen chosen;
  CLI::App& bench = *app.add_subcommand("bench", "Measure, and check the results");
  AddCollectiveBenchCommands(bench, chosen);
  AddTransportBenchCommand(bench, chosen);
  AddControlBenchCommand(bench, chosen);
  AddLabCommands(app, chosen);
  AddPodCommands(app, chosen);
  AddSimCommand(app, chosen);
  AddInspectCommands(app, chosen);
  AddManageCommands(app, chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (chosen) return chosen();
  std::cerr << app.help();
  return 2;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) try {
  return weft::Main(argc, argv);
} catch (const std::exception& error) {
  return weft::ExitStatus("weft", absl::InternalError(error.what()));
}
