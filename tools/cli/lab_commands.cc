#include "control/fabric/lab_file.h"
#include "control/fabric/lab_limits.h"
#include "control/fabric/shapes.h"
#include "dataplane/base/status.h"
#include "tools/cli/commands.h"
#include "tools/cli/lab_list.h"
#include "tools/cli/status.h"
#include "tools/lab/job.h"
#include "tools/lab/warden.h"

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
    const absl::StatusOr<std::string> controller = RequiredController();
    return ExitStatus("weft",
                      controller.ok() ? PrintStatus(*controller, json_) : controller.status());
  }

 private:
  bool json_ = false;
};

class LabUpCommand {
 public:
  explicit LabUpCommand(CLI::App& app) {
    AddParsed(app, "name", name_, ParseName, "", "The lab's name; that of its file unless set");
    AddTopologyFlags(app, lab_);
    AddNumber(app, "--hosts", hosts_, 1, kMostLabHosts, "With no lab file, a star of this many")
        ->excludes("-t");
    AddDaemonFlags(app, lab_);
    AddBusyPoll(app, lab_);
    app.add_option("--metrics", lab_.metrics,
                   "Serve Prometheus metrics at this PORT of loopback, or HOST:PORT");
    app.add_flag("--json", json_, "Print JSON alone");
    app.footer("To run jobs on it: eval \"$(weft lab up -t lab.yaml)\"");
  }

  int operator()() { return ExitStatus("weft", Run()); }

 private:
  absl::Status Run() {
    if (!lab_.file) lab_.file = Star(hosts_, {});
    if (name_) lab_.file->name = *name_;
    WEFT_ASSIGN_OR_RETURN(const Topology topology, ResolveTopology(lab_));
    WEFT_RETURN_IF_ERROR(BringUp(topology, lab_));
    return PrintNewLab(topology.name, json_);
  }

  LabOptions lab_;
  std::optional<std::string> name_;
  NodeId hosts_ = 4;
  bool json_ = false;
};

absl::StatusOr<std::string> NameInLabFile(const std::string& path) {
  WEFT_ASSIGN_OR_RETURN(const Topology lab, ReadLab(path));
  return lab.name;
}

void AddLabName(CLI::App& app, std::optional<std::string>& name) {
  CLI::Option* by_name = AddParsed(app, "name", name, ParseName, "", "The lab's name");
  AddParsed(app, "-t,--lab", name, NameInLabFile, "", "The lab's file, in place of its name")
      ->type_name("FILE")
      ->excludes(by_name);
}

// Does one thing to a lab, after which it is in that state.
class LabChange {
 public:
  using Act = absl::Status (*)(const std::string& name);

  LabChange(CLI::App& app, Act act, const char* state) : act_(act), state_(state) {
    AddLabName(app, name_);
    app.add_flag("--json", json_, "Print JSON alone");
  }

  int operator()() const { return ExitStatus("weft", Run()); }

 private:
  absl::Status Run() const {
    if (!name_) {
      return absl::InvalidArgumentError(
          "give the lab's name or -t FILE; `weft lab status` lists them");
    }
    WEFT_RETURN_IF_ERROR(act_(*name_));
    if (json_) std::cout << R"({"lab": ")" << *name_ << R"(", "state": ")" << state_ << "\"}\n";
    return absl::OkStatus();
  }

  Act act_;
  const char* state_;
  std::optional<std::string> name_;
  bool json_ = false;
};

struct LabDownCommand : LabChange {
  explicit LabDownCommand(CLI::App& app) : LabChange(app, TakeDown, "down") {}
};

struct LabRestartCommand : LabChange {
  explicit LabRestartCommand(CLI::App& app) : LabChange(app, RestartSwitches, "up") {}
};

class LabStatusCommand {
 public:
  explicit LabStatusCommand(CLI::App& app) {
    AddLabName(app, name_);
    app.add_flag("--json", json_, "Print JSON alone");
  }

  int operator()() const {
    return ExitStatus("weft", name_ ? PrintLab(*name_, json_) : PrintLabs(json_));
  }

 private:
  std::optional<std::string> name_;
  bool json_ = false;
};

}  // namespace

void AddLabCommands(CLI::App& app, Chosen& chosen) {
  AddCommand<RunCommand>(app, "run", "Start a program once for each rank", chosen);
  AddCommand<StatusCommand>(app, "status",
                            "Show the switch, links, pods and groups of WEFT_CONTROLLER", chosen);
  CLI::App& lab = *app.add_subcommand("lab", "Labs that stay up between jobs");
  lab.require_subcommand(0, 1);  // So that a lab may be called "down".
  AddCommand<LabUpCommand>(lab, "up", "Start a lab in the background", chosen);
  AddCommand<LabDownCommand>(lab, "down", "End a lab and remove its files", chosen);
  AddCommand<LabRestartCommand>(lab, "restart", "Start a lab's dead switches again", chosen);
  AddCommand<LabStatusCommand>(lab, "status", "List the labs, or show one", chosen);
}

}  // namespace weft
