#include "dataplane/endpoint/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include <array>

#include "dataplane/base/status.h"

namespace weft {
namespace {

// The innermost launcher comes first: torchrun and mpirun both run under srun.
constexpr std::array<std::pair<const char*, const char*>, 5> kRankVariables = {{
    {"WEFT_RANK", "WEFT_SIZE"},
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
}};

std::string Get(const Environment& environment, const char* name) {
  const char* value = environment(name);
  return value == nullptr ? "" : value;
}

absl::StatusOr<int> GetNumber(const Environment& environment, const char* name) {
  const std::string text = Get(environment, name);
  int number = 0;
  if (absl::SimpleAtoi(text, &number)) return number;
  return absl::InvalidArgumentError(absl::StrCat(name, " must be a number, not \"", text, "\""));
}

absl::StatusOr<std::vector<int>> GetNumbers(const Environment& environment, const char* name) {
  std::vector<int> numbers;
  for (const absl::string_view text :
       absl::StrSplit(Get(environment, name), ',', absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(text, &numbers.emplace_back())) {
      return absl::InvalidArgumentError(
          absl::StrCat(name, " must be numbers with commas between them"));
    }
  }
  return numbers;
}

absl::StatusOr<Algorithm> AlgorithmNamed(const std::string& text) {
  const std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const auto* found = std::ranges::find(kAlgorithmNames, name);
  if (found != kAlgorithmNames.end())
    return static_cast<Algorithm>(found - kAlgorithmNames.begin());
  return absl::InvalidArgumentError(
      absl::StrCat("WEFT_ALGO must be auto, switch or host, not \"", text, "\""));
}

}  // namespace

absl::StatusOr<Membership> MembershipFrom(const Environment& environment) {
  Membership membership{.group = Get(environment, "WEFT_GROUP")};
  if (membership.group.empty()) membership.group = kDefaultGroup;
  for (const auto& [rank, size] : kRankVariables) {
    // RANK alone is too common a name to mean torchrun.
    const bool ours = rank == kRankVariables[0].first;
    if (Get(environment, rank).empty() || (!ours && Get(environment, size).empty())) continue;
    WEFT_ASSIGN_OR_RETURN(membership.rank, GetNumber(environment, rank));
    WEFT_ASSIGN_OR_RETURN(membership.size, GetNumber(environment, size));
    return membership;
  }
  return absl::InvalidArgumentError(
      "WEFT_RANK and WEFT_SIZE are not set; start the program with `weft run --ranks N -- "
      "PROGRAM`");
}

absl::StatusOr<Settings> SettingsFrom(const Environment& environment) {
  Settings settings{
      .controller = Get(environment, "WEFT_CONTROLLER"),
      .pod = Get(environment, "WEFT_POD"),
      .token = std::string(absl::StripAsciiWhitespace(Get(environment, "WEFT_TOKEN"))),
      .job = Get(environment, "WEFT_JOB"),
      .host = Get(environment, "WEFT_HOST"),
      .busy_poll = Get(environment, "WEFT_BUSY_POLL") == "1"};
  if (settings.controller.empty()) {
    return absl::InvalidArgumentError(
        "WEFT_CONTROLLER is not set; start the program with `weft run --ranks N -- PROGRAM`");
  }
  if (const std::string text = Get(environment, "WEFT_DEADLINE"); !text.empty()) {
    WEFT_ASSIGN_OR_RETURN(settings.deadline, ParseDeadline(text));
  }
  if (const std::string text = Get(environment, "WEFT_ALGO"); !text.empty()) {
    WEFT_ASSIGN_OR_RETURN(settings.algorithm, AlgorithmNamed(text));
  }
  WEFT_ASSIGN_OR_RETURN(settings.call_cpus, GetNumbers(environment, "WEFT_CALL_CPUS"));
  WEFT_ASSIGN_OR_RETURN(settings.latency_cpus, GetNumbers(environment, "WEFT_LATENCY_CPUS"));
  return settings;
}

absl::StatusOr<Duration> ParseDeadline(const std::string& text) {
  const std::string plain =
      absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)),
                          {{" ", ""}, {"min", "m"}, {"sec", "s"}});
  absl::Duration deadline;
  double seconds = 0;
  if (absl::SimpleAtod(plain, &seconds)) {
    deadline = absl::Seconds(seconds);
  } else if (!absl::ParseDuration(plain, &deadline)) {
    deadline = absl::ZeroDuration();
  }
  if (deadline < absl::Milliseconds(1) || deadline > absl::Hours(1000)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a deadline is a time from 1ms to 1000h, such as 30s or 10m, not \"", text, "\""));
  }
  return absl::ToChronoNanoseconds(deadline);
}

}  // namespace weft
