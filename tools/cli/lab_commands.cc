#include "tools/cli/commands.h"
#include "tools/cli/status.h"
#include "tools/lab/job.h"

namespace weft {
namespace {

class RunCommand {
 public:
  explicit RunCommand(CLI::App& app) {
    AddLabFlags(app, lab_);
    app.add_flag("--once", lab_.one_host,
                 "Start the program once; it is a launcher such as mpirun");
    app.add_option("program", argv_, "The program and its arguments, after --")->required();
    app.positionals_at_end();
  }

  int operator()() const {
    return RunInLab([&](const auto& directory) { return RunJob(lab_, argv_, directory); });
  }

 private:
  LabOptions lab_;
  std::vector<std::string> argv_;
};

class StatusCommand {
 public:
  explicit StatusCommand(CLI::App& app) { app.add_flag("--json", json_, "Print JSON alone"); }

  int operator()() const {
    const std::optional<std::string> controller = ControllerFromEnvironment();
    return ExitStatus("weft", controller
                                  ? PrintStatus(*controller, json_)
                                  : absl::InvalidArgumentError(
                                        "WEFT_CONTROLLER is not set; it is under `weft run`"));
  }

 private:
  bool json_ = false;
};

}  // namespace

void AddLabCommands(CLI::App& app, Chosen& chosen) {
  AddCommand<RunCommand>(app, "run", "Start a program once for each rank", chosen);
  AddCommand<StatusCommand>(app, "status", "Show the switch and groups of WEFT_CONTROLLER", chosen);
}

}  // namespace weft
