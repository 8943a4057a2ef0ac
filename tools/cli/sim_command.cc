#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "proto/chunk.h"
#include "tools/cli/commands.h"
#include "tools/cli/values.h"
#include "tools/sim/sim.h"

namespace weft {
namespace {

absl::StatusOr<Mode> ParseFlowMode(const std::string& text) {
  return ParseEnum<Mode>(text, "mode of a flow", std::array{"rud", "rod"});
}

absl::StatusOr<bool> ParseCollective(const std::string& text) {
  return ParseEnum<bool>(text, "collective", std::array{"allreduce"});
}

class SimCommand {
 public:
  explicit SimCommand(CLI::App& app) {
    AddTopologyFlags(app, options_.lab);
    CLI::Option* traffic =
        app.add_option("--traffic", traffic_, "Flows, in htsim's .cm format")->type_name("FILE");
    collective_ =
        AddParsed(app, "--collective", unused_, ParseCollective, "", "allreduce, in place of flows")
            ->excludes(traffic);
    AddParsed(app, "-s,--size", call_.bytes, ParseSize, "1M", "Of the collective's tensor")
        ->needs(collective_);
    AddParsed(app, "-d,--datatype", types_, ParseTypes, "float", "Of the collective: one type")
        ->needs(collective_);
    AddParsed(app, "-o,--op", ops_, ParseOps, "sum", "Of the collective: one operator")
        ->needs(collective_);
    AddNumber(app, "--ranks", call_.ranks, 1, kMaxFanIn,
              "Of the collective; with -t, one for each host")
        ->needs(collective_)
        ->default_str("");
    AddParsed(app, "--mode", options_.mode, ParseFlowMode, "rud", "Of the flows: rud or rod")
        ->needs(traffic);
    AddNumber(app, "--seed", options_.seed, 0, INT64_MAX, "Decides paths, marks and faults");
    AddNumber(app, "-N,--runs", options_.runs, 1, 100'000, "Runs, with one seed after another");
    app.add_flag("--flows", options_.list_flows, "Also list each flow's start and end")
        ->needs(traffic);
    app.add_flag("--json", options_.json, "Print JSON alone");
  }

  int operator()() { return ExitStatus("weft", Run()); }

 private:
  absl::Status Run() {
    if (*collective_) {
      WEFT_ASSIGN_OR_RETURN(const std::vector<bench::Reduction> pairs, PairUp(types_, ops_));
      if (pairs.size() > 1)
        return BadInput("a simulation is of one call; name one type and one operator");
      call_.type = pairs[0].type;
      call_.op = pairs[0].op;
      options_.all_reduce = call_;
      if (call_.ranks > 0) options_.lab.ranks = static_cast<int>(call_.ranks);
    } else if (traffic_.empty()) {
      return absl::InvalidArgumentError("give --traffic FILE.cm or --collective allreduce");
    } else {
      WEFT_ASSIGN_OR_RETURN(options_.traffic, ReadTraffic(traffic_));
    }
    return sim::RunSim(options_);
  }

  sim::SimOptions options_;
  std::string traffic_;
  CLI::Option* collective_ = nullptr;
  sim::AllReduce call_;
  std::vector<DataType> types_;
  std::vector<ReduceOp> ops_;
  bool unused_ = false;
};

}  // namespace

void AddSimCommand(CLI::App& app, Chosen& chosen) {
  AddCommand<SimCommand>(app, "sim", "Run flows or a collective on a lab, in virtual time", chosen);
}

}  // namespace weft
