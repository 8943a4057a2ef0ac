#include "control/fabric/lab_limits.h"
#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/settings.h"
#include "tools/bench/control.h"
#include "tools/cli/commands.h"
#include "tools/cli/pods.h"

namespace weft {
namespace {

absl::StatusOr<uint32_t> ParsePeriod(const std::string& text) {
  if (Plain(text) == "never" || Plain(text) == "0") return 0;
  const Duration period = ParseDeadline(text).value_or(Duration());
  if (period > Duration() && period % std::chrono::seconds(1) == Duration())
    return period / std::chrono::seconds(1);
  return BadInput(Quoted(text), " is not `never`, nor whole seconds from 1s to 1000h such as 30m");
}

struct Arguments {
  std::string name;
  PodOptions options;
  Expelled expelled;
  bool json = false;
};

class PodCommands {
 public:
  using Action = std::function<absl::Status(const PodConsole&, const Arguments&)>;

  explicit PodCommands(Chosen& chosen) : chosen_(chosen) {}

  CLI::App& Add(CLI::App& parent, const char* verb, const char* help, const Action& action,
                bool named = true) {
    CLI::App& app = *parent.add_subcommand(verb, help);
    if (named)
      AddParsed(app, "name", arguments().name, ParseName, "", "The pod's name")->required();
    app.add_flag("--json", arguments().json, "Print JSON alone");
    const auto run = [action, given = arguments_]() -> absl::Status {
      WEFT_ASSIGN_OR_RETURN(const std::string controller, RequiredController());
      WEFT_ASSIGN_OR_RETURN(const PodConsole console, PodConsole::Open(controller, given->json));
      const absl::Status status = action(console, *given);
      const bool names_badly = absl::IsNotFound(status) || absl::IsAlreadyExists(status);
      return names_badly ? BadInput(status.message()) : status;
    };
    app.callback(
        [&chosen = chosen_, run] { chosen = [run] { return ExitStatus("weft", run()); }; });
    return app;
  }

  // Only one command runs, so they all share these.
  Arguments& arguments() { return *arguments_; }

 private:
  Chosen& chosen_;
  std::shared_ptr<Arguments> arguments_ = std::make_shared<Arguments>();
};

CLI::App& WithSettings(CLI::App& app, PodOptions& options) {
  AddNumber(app, "--slots", options.slots, 0, UINT32_MAX,
            "Of the switch, for all its groups; 1024 at first");
  AddNumber(app, "--groups", options.groups, 0, UINT32_MAX, "At one time; 64 at first");
  AddParsed(app, "--rotate-every", options.rotate_seconds, ParsePeriod, "",
            "A time, or never; 1h at first");
  AddNumber(app, "--rotate-after", options.rotate_packets, 1, int64_t{1} << 31,
            "Packets that one sender seals under a key; 2147483648 at first");
  return app;
}

class ControlBenchCommand {
 public:
  explicit ControlBenchCommand(CLI::App& app) {
    AddNumber(app, "--pods", options_.pods, 1, 60'000, "How many pods, all encrypted");
    AddNumber(app, "--members", options_.members, 1, 60'000, "In all pods together");
    app.add_flag("--json", options_.json, "Print JSON alone");
  }

  int operator()() const {
    return RunInLab([&](const auto& directory) { return bench::RunControl(options_, directory); });
  }

 private:
  bench::ControlOptions options_;
};

}  // namespace

void AddControlBenchCommand(CLI::App& bench, Chosen& chosen) {
  AddCommand<ControlBenchCommand>(bench, "control",
                                  "Joining and listing, with many pods and members", chosen);
}

void AddPodCommands(CLI::App& app, Chosen& chosen) {
  PodCommands commands(chosen);
  Arguments& given = commands.arguments();
  CLI::App& pod = *app.add_subcommand("pod", "The tenants of the fabric of WEFT_CONTROLLER");
  pod.require_subcommand(0, 1);  // So that a pod may be called "list".

  CLI::App& create = commands.Add(
      pod, "create", "Make a pod, and print the variables that its jobs need",
      [](auto& console, auto& with) { return console.Create(with.name, with.options); });
  WithSettings(create, given.options)
      .add_flag("--plaintext", given.options.plaintext, "Use a CRC, and no encryption")
      ->excludes("--rotate-every", "--rotate-after");
  commands.Add(
      pod, "list", "List the pods", [](auto& console, auto&) { return console.List(); }, false);
  commands.Add(pod, "show", "Show a pod's quota, key, tokens and members",
               [](auto& console, auto& with) { return console.Show(with.name); });
  commands.Add(pod, "env", "Make a token, and print the variables that a job needs",
               [](auto& console, auto& with) { return console.PrintEnvironment(with.name); });
  WithSettings(
      commands.Add(pod, "set", "Change a pod's quota or its rotation",
                   [](auto& console, auto& with) { return console.Set(with.name, with.options); }),
      given.options);
  commands.Add(pod, "delete", "Delete a pod, and fail its members' calls",
               [](auto& console, auto& with) { return console.Delete(with.name); });

  const auto expel = [](auto& console, auto& with) {
    return console.Expel(with.name, with.expelled);
  };
  CLI::App& revoke =
      commands.Add(pod, "revoke", "End a token, remove its members, and rotate the key", expel);
  const auto parse_token = [](const std::string& text) -> absl::StatusOr<std::optional<uint32_t>> {
    if (Plain(text) == "all") return std::nullopt;
    if (uint32_t id = 0; absl::SimpleAtoi(text, &id)) return std::optional(id);
    return BadInput(
        "give `all`, or a token's number from `weft pod show`");  // It may be the token.
  };
  AddParsed(revoke, "token", given.expelled.token, parse_token, "", "Its number, or all")
      ->required();
  CLI::App& remove = commands.Add(pod, "remove", "Remove a member, and rotate the key", expel);
  AddNumber(remove, "member", given.expelled.member, 1, INT64_MAX, "From `weft pod show`")
      ->required();

  CLI::App& key = *app.add_subcommand("key", "The keys of encrypted pods");
  commands.Add(key, "rotate", "Replace a pod's key, while its jobs run",
               [](auto& console, auto& with) { return console.RotateKey(with.name); });
}

}  // namespace weft
