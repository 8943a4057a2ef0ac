#include "tools/cli/lab_list.h"

#include <absl/strings/str_format.h>

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "dataplane/base/status.h"
#include "tools/cli/status.h"
#include "tools/cli/values.h"
#include "tools/lab/lab_directory.h"
#include "tools/lab/registry.h"

namespace weft {
namespace {

using Json = nlohmann::ordered_json;

struct Entry {
  std::string name;
  std::filesystem::path directory;
  std::optional<int> warden;
  Json summary;

  const char* state() const { return warden ? "up" : "dead"; }
  std::string description() const { return summary.value("description", ""); }
};

Entry EntryOf(const Registry& registry, const std::string& name) {
  const std::filesystem::path directory = registry.PathOf(name);
  // A lab that was killed as it started has none.
  const Json summary = Json::parse(std::ifstream(directory / kSummaryFile), nullptr, false);
  return {name, directory, registry.WardenOf(name), summary.is_object() ? summary : Json::object()};
}

// These two hold the lock no longer than it takes to look, since printing can block.
absl::StatusOr<Entry> LookUp(const std::string& name) {
  WEFT_ASSIGN_OR_RETURN(const Registry registry, Registry::Lock());
  WEFT_RETURN_IF_ERROR(registry.Find(name).status());
  return EntryOf(registry, name);
}

absl::StatusOr<std::vector<Entry>> LookUpAll() {
  WEFT_ASSIGN_OR_RETURN(const Registry registry, Registry::Lock());
  std::vector<Entry> entries;
  for (const std::string& name : registry.Names()) entries.push_back(EntryOf(registry, name));
  return entries;
}

Json ToJson(const Entry& lab) {
  Json json = {{"lab", lab.name},
               {"state", lab.state()},
               {"pid", lab.warden ? Json(*lab.warden) : Json()},
               {"controller", ControllerIn(lab.directory)},
               {"log", lab.directory / kLogFile}};
  json.update(lab.summary);
  return json;
}

void Print(const Json& json) {
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << "\n";
}

}  // namespace

absl::Status PrintNewLab(const std::string& name, bool json) {
  WEFT_ASSIGN_OR_RETURN(const Entry lab, LookUp(name));
  if (json) {
    Print(ToJson(lab));
  } else {
    std::cerr << "the lab " << name << " is up: " << lab.description() << "\n";
    std::cout << "export WEFT_CONTROLLER=" << ShellQuoted(ControllerIn(lab.directory)) << "\n";
  }
  return absl::OkStatus();
}

absl::Status PrintLabs(bool json) {
  WEFT_ASSIGN_OR_RETURN(const std::vector<Entry> labs, LookUpAll());
  if (json) {
    Json list = Json::array();
    for (const Entry& lab : labs) list.push_back(ToJson(lab));
    Print({{"labs", list}});
    return absl::OkStatus();
  }
  if (labs.empty()) std::cout << "no lab is up\n";
  int width = 0;
  for (const Entry& lab : labs) width = std::max(width, static_cast<int>(lab.name.size()));
  for (const Entry& lab : labs) {
    std::cout << absl::StrFormat("%-*s  %-4s  %s\n", width, lab.name, lab.state(),
                                 lab.description());
  }
  return absl::OkStatus();
}

absl::Status PrintLab(const std::string& name, bool json) {
  WEFT_ASSIGN_OR_RETURN(const Entry lab, LookUp(name));
  if (!lab.warden) {
    return absl::UnavailableError(
        absl::StrFormat("the lab %s is dead; see %s, then bring it up again or take it down", name,
                        (lab.directory / kLogFile).string()));
  }
  if (!json) {
    std::cout << "lab " << name << ": " << lab.description()
              << "\n  WEFT_CONTROLLER=" << ShellQuoted(ControllerIn(lab.directory)) << "\n";
  }
  return PrintStatus(ControllerIn(lab.directory), json);
}

}  // namespace weft
