// What the commands of `weft` share in declaring their flags.
#pragma once

#include <absl/strings/numbers.h>

#include <CLI/CLI.hpp>

#include "dataplane/base/daemon.h"
#include "tools/lab/keeper.h"
#include "tools/lab/lab.h"

namespace weft {

// The command that the arguments name. It returns the exit status.
using Chosen = std::function<int()>;

inline constexpr uint32_t kMostIterations = 10'000'000;

// A flag whose text one of our parsers reads, as it also does the default.
template <typename Target, typename Parser>
CLI::Option* AddParsed(CLI::App& app, const std::string& names, Target& target, Parser parse,
                       const std::string& default_text, const std::string& help) {
  const auto store = [&target, parse, names](const std::string& text) {
    auto value = parse(text);
    if (!value.ok()) throw CLI::ValidationError(names, std::string(value.status().message()));
    target = *std::move(value);
  };
  if (!default_text.empty()) store(default_text);
  return app.add_option_function<std::string>(names, store, help)->default_str(default_text);
}

template <typename Number>
CLI::Option* AddNumber(CLI::App& app, const std::string& names, Number& target, int64_t least,
                       int64_t most, const std::string& help) {
  const auto parse = [=](const std::string& text) -> absl::StatusOr<Number> {
    int64_t number = 0;
    if (absl::SimpleAtoi(text, &number) && number >= least && number <= most) return Number(number);
    return absl::InvalidArgumentError("\"" + text + "\" is not a whole number from " +
                                      std::to_string(least) + " to " + std::to_string(most));
  };
  CLI::Option* option = AddParsed(app, names, target, parse, "", help)->type_name("N");
  if constexpr (requires { static_cast<int64_t>(target); }) {
    option->default_str(std::to_string(static_cast<int64_t>(target)));
  }
  return option;
}

// For nccl-tests -t is a number of threads. A command that has this flag too takes `-t 1` as that.
inline constexpr const char* kThreadsFlag = "--nthreads";

CLI::Option* AddMtu(CLI::App& app, size_t& mtu);
// The flags that ResolveTopology reads: -t, --rate, --delay, --loss, --paths, --congestion, --mtu.
// -t also sets `lab.ranks`, unless a flag that is added later does.
std::vector<CLI::Option*> AddTopologyFlags(CLI::App& app, LabOptions& lab);
// How real processes carry that topology: --link, --encrypt, --seed and --start-psn.
std::vector<CLI::Option*> AddDaemonFlags(CLI::App& app, LabOptions& lab);
void AddBusyPoll(CLI::App& app, LabOptions& lab);
// All the flags that pick or shape the fabric of a job.
void AddLabFlags(CLI::App& app, LabOptions& lab);
std::optional<std::string> ControllerFromEnvironment();
absl::StatusOr<std::string> RequiredController();

template <typename Body>
int RunInLab(Body body) {
  return RunKept(
      [&](const std::filesystem::path& directory) { return ExitStatus("weft", body(directory)); });
}

// `arguments` go to the command's constructor, after its CLI::App.
template <typename Command, typename... Arguments>
CLI::App& AddCommand(CLI::App& parent, const std::string& name, const std::string& help,
                     Chosen& chosen, Arguments... arguments) {
  CLI::App& app = *parent.add_subcommand(name, help);
  app.callback([&chosen, command = std::make_shared<Command>(app, arguments...)] {
    chosen = std::ref(*command);
  });
  return app;
}

}  // namespace weft
