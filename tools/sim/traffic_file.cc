#include "tools/sim/traffic_file.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "control/fabric/lab_limits.h"
#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "tools/sim/traffic_line.h"

namespace weft {
namespace {

constexpr double kPicosecondsInNanosecond = 1000;
constexpr const char* kNoFailures =
    "failures are not supported; remove them, and change links under overrides in the lab file";

// Plays the triggers through, with every flow ending as soon as it starts.
std::optional<size_t> FirstFlowNeverStarted(const Traffic& traffic) {
  std::vector<std::vector<size_t>> waiting(traffic.triggers.size());
  std::vector<size_t> running;
  for (size_t i = 0; i < traffic.flows.size(); ++i) {
    const std::optional<uint32_t> trigger = traffic.flows[i].trigger;
    (trigger ? waiting[*trigger] : running).push_back(i);
  }
  std::vector<size_t> activations(traffic.triggers.size());
  const auto activate = [&](uint32_t trigger) {
    const std::vector<size_t>& flows = waiting[trigger];
    const size_t earlier = activations[trigger]++;
    if (traffic.triggers[trigger].kind == Trigger::kMultishot) {
      if (earlier < flows.size()) running.push_back(flows[earlier]);
    } else if (earlier + 1 == traffic.triggers[trigger].count) {
      running.insert(running.end(), flows.begin(), flows.end());
    }
  };
  std::vector<bool> started(traffic.flows.size());
  while (!running.empty()) {
    const Flow& flow = traffic.flows[running.back()];
    started[running.back()] = true;
    running.pop_back();
    if (flow.send_done_trigger) activate(*flow.send_done_trigger);
    if (flow.recv_done_trigger) activate(*flow.recv_done_trigger);
  }
  const auto left = std::find(started.begin(), started.end(), false);
  return left == started.end() ? std::nullopt : std::optional<size_t>(left - started.begin());
}

class TrafficReader {
 public:
  absl::StatusOr<Traffic> Read(const std::string& text) && {
    if (text.size() > kMostTrafficFileBytes) {
      return BadLine(1, "the file is over ", kMostTrafficFileBytes >> 20, " MiB; use fewer flows");
    }
    const std::string plain = WithPlainSpaces(text);
    for (const absl::string_view line :
         absl::StrSplit(absl::StripPrefix(plain, "\xef\xbb\xbf"), '\n')) {
      ++line_;
      if (const absl::Status read = ReadLine(line); !read.ok()) {
        return BadLine(line_, read.message());
      }
    }
    WEFT_RETURN_IF_ERROR(CheckCounts());
    WEFT_RETURN_IF_ERROR(CheckStartUnit());
    WEFT_RETURN_IF_ERROR(ResolveTriggers());
    NumberFlows();
    traffic_.nodes = nodes_.value;
    return std::move(traffic_);
  }

 private:
  struct Header {
    const char* name;
    uint64_t value = 0;
    int line = 0;  // 0 until it is seen.
  };

  absl::Status ReadLine(absl::string_view line) {
    static const std::vector<std::string> kFirstWords = {"Nodes", "Connections", "Triggers",
                                                         "trigger", "SOURCE->DESTINATION"};
    WEFT_ASSIGN_OR_RETURN(const std::vector<std::string> words, WordsOf(line));
    if (words.empty()) return absl::OkStatus();
    const std::string& first = words[0];
    if (first.find("->") != std::string::npos) return AddFlow(words);
    if (first == "trigger") return AddTrigger(words);
    if (first == "nodes") return ReadHeader(words, 2, kMostLabHosts, nodes_);
    if (first == "connections") return ReadHeader(words, 1, kMostFlows, connections_);
    if (first == "triggers") return ReadHeader(words, 0, kMostFlows, triggers_);
    if (first == "failures" && words.size() == 2 && words[1] == "0") return absl::OkStatus();
    if (first == "failures" || first == "failure") return BadInput(kNoFailures);
    return BadInput("no line starts with ", Quoted(first), "; ", Suggest(first, kFirstWords));
  }

  absl::Status ReadHeader(Words words, uint64_t least, uint64_t most, Header& header) const {
    if (header.line != 0) {
      return BadInput(header.name, " is also given on line ", header.line, "; remove one");
    }
    if (words.size() != 2) return BadInput(header.name, " takes one number; write it alone");
    WEFT_ASSIGN_OR_RETURN(header.value, ParseWhole(words[1], least, most));
    header.line = line_;
    return absl::OkStatus();
  }

  absl::Status AddFlow(Words words) {
    if (nodes_.line == 0) return BadInput("a flow comes before Nodes; start with \"Nodes N\"");
    if (traffic_.flows.size() == kMostFlows)
      return BadInput("too many flows; keep to ", kMostFlows);
    WEFT_ASSIGN_OR_RETURN(const FlowLine parsed, ParseFlowLine(words, nodes_.value));
    if (parsed.flow.id != 0) {
      if (const auto [first, fresh] = id_lines_.emplace(parsed.flow.id, line_); !fresh) {
        return BadInput("the id ", parsed.flow.id, " is also on line ", first->second,
                        "; give each flow its own");
      }
    }
    latest_bare_start_ = std::max(latest_bare_start_, {parsed.bare_start, line_});
    traffic_.flows.push_back(parsed.flow);
    flow_lines_.push_back(line_);
    return absl::OkStatus();
  }

  absl::Status AddTrigger(Words words) {
    if (traffic_.triggers.size() == kMostFlows) {
      return BadInput("too many triggers; keep to ", kMostFlows);
    }
    WEFT_ASSIGN_OR_RETURN(const Trigger trigger, ParseTriggerLine(words));
    if (!trigger_indexes_.emplace(trigger.id, traffic_.triggers.size()).second) {
      return BadInput("trigger ", trigger.id, " is declared twice; give each its own id");
    }
    traffic_.triggers.push_back(trigger);
    return absl::OkStatus();
  }

  // The counts are what shows that a file was cut short.
  absl::Status CheckCounts() const {
    for (const auto& [header, found] : {std::pair(connections_, traffic_.flows.size()),
                                        std::pair(triggers_, traffic_.triggers.size())}) {
      if (header.value == found) continue;
      return BadLine(std::max(header.line, 1), "the file declares ", header.value, " ",
                     Plain(header.name), " and has ", found, "; if it is whole, write \"",
                     header.name, " ", found, "\"");
    }
    if (!traffic_.flows.empty()) return absl::OkStatus();
    return BadLine(1, "the file has no flow; write Nodes, Connections, then lines such as ",
                   "\"0->1 start 0 size 4096\"");
  }

  // Some of htsim's programs read microseconds, and such a file would have every flow start at 0.
  absl::Status CheckStartUnit() const {
    const auto [start, line] = latest_bare_start_;
    if (start == 0 || start >= kPicosecondsInNanosecond) return absl::OkStatus();
    return BadLine(line, "start is in picoseconds, and the latest is only ", start,
                   "; if microseconds are meant, write ", start, "us");
  }

  absl::Status ResolveTriggers() {
    for (size_t i = 0; i < traffic_.flows.size(); ++i) {
      Flow& flow = traffic_.flows[i];
      for (auto* trigger : {&flow.trigger, &flow.send_done_trigger, &flow.recv_done_trigger}) {
        if (!trigger->has_value()) continue;
        const auto found = trigger_indexes_.find(**trigger);
        if (found == trigger_indexes_.end()) {
          return BadLine(flow_lines_[i], "there is no trigger ", **trigger,
                         "; add a line such as \"trigger id ", **trigger, " oneshot\"");
        }
        *trigger = found->second;
      }
    }
    const std::optional<size_t> stuck = FirstFlowNeverStarted(traffic_);
    if (!stuck) return absl::OkStatus();
    return BadLine(flow_lines_[*stuck], "this flow would never start; its trigger needs more ",
                   "activations, by send_done_trigger or recv_done_trigger of flows that do");
  }

  void NumberFlows() {
    uint64_t next = 1;
    for (Flow& flow : traffic_.flows) {
      if (flow.id != 0) continue;
      while (id_lines_.contains(next)) ++next;
      flow.id = next++;
    }
  }

  Traffic traffic_;
  int line_ = 0;
  Header nodes_{"Nodes"};
  Header connections_{"Connections"};
  Header triggers_{"Triggers"};
  std::vector<int> flow_lines_;
  absl::flat_hash_map<uint64_t, int> id_lines_;
  absl::flat_hash_map<uint32_t, uint32_t> trigger_indexes_;
  std::pair<double, int> latest_bare_start_;  // With its line.
};

}  // namespace

absl::StatusOr<Traffic> ParseTraffic(const std::string& text, const std::string& file_name) {
  absl::StatusOr<Traffic> traffic = TrafficReader().Read(text);
  if (!traffic.ok()) return InFile(file_name, traffic.status());
  return traffic;
}

absl::StatusOr<Traffic> ReadTraffic(const std::filesystem::path& path) {
  WEFT_ASSIGN_OR_RETURN(const std::string text, ReadUpTo(path, kMostTrafficFileBytes));
  return ParseTraffic(text, path);
}

}  // namespace weft
