#include "tools/sim/traffic_line.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>

#include "control/fabric/quantities.h"
#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr size_t kMostLineBytes = 1024;
constexpr std::array<const char*, 3> kTriggerKinds = {"oneshot", "multishot", "barrier"};

using Values = std::map<std::string, std::string>;

// Reads "key value key value...".
absl::StatusOr<Values> ValuesOf(Words words, Words known) {
  Values values;
  for (size_t i = 0; i < words.size(); i += 2) {
    const std::string& key = words[i];
    if (std::find(known.begin(), known.end(), key) == known.end()) {
      return BadInput(Quoted(key), " is not known here; ", Suggest(key, known));
    }
    if (i + 1 == words.size()) return BadInput(key, " has no value; write one after it");
    if (!values.emplace(key, words[i + 1]).second) {
      return BadInput(key, " is given twice; remove one");
    }
  }
  return values;
}

// Leaves `target` alone if the key is absent.
template <typename Target>
absl::Status ReadPositive(const Values& values, const char* key, uint64_t most, Target& target) {
  const auto found = values.find(key);
  if (found == values.end()) return absl::OkStatus();
  const absl::StatusOr<uint64_t> number = ParseWhole(found->second, 1, most);
  if (!number.ok()) return BadInput(key, ": ", number.status().message());
  target = *number;
  return absl::OkStatus();
}

absl::StatusOr<NodeId> ParseNode(const std::string& text, NodeId nodes) {
  const absl::StatusOr<uint64_t> node = ParseWhole(text, 0, nodes - 1);
  if (node.ok()) return *node;
  return BadInput("there is no node ", Quoted(text), "; write one from 0 to ", nodes - 1,
                  ", or raise Nodes");
}

absl::Status ReadStart(const Values& values, FlowLine& line) {
  const auto start = values.find("start");
  if (line.flow.trigger.has_value() == (start != values.end())) {
    return BadInput("a flow has either a start or a trigger; give it exactly one, such as start 0");
  }
  if (line.flow.trigger) return absl::OkStatus();
  double number = 0;
  const bool bare = absl::SimpleAtod(start->second, &number);
  WEFT_ASSIGN_OR_RETURN(line.flow.start, ParseTime(start->second + (bare ? "ps" : "")));
  if (bare) line.bare_start = number;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> WordsOf(absl::string_view line) {
  line = line.substr(0, line.find('#'));
  if (line.find('\0') != absl::string_view::npos) {
    return BadInput("this is UTF-16, or not text; save the file as UTF-8");
  }
  if (line.size() > kMostLineBytes) {
    return BadInput("the line is over ", kMostLineBytes, " bytes long; write one flow on a line");
  }
  std::vector<std::string> words;
  for (const absl::string_view word :
       absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
    const bool joins = words.size() == 1 && (words[0].ends_with("->") || word.substr(0, 2) == "->");
    (joins ? words[0] : words.emplace_back()) += Plain(word);
  }
  return words;
}

absl::StatusOr<FlowLine> ParseFlowLine(Words words, NodeId nodes) {
  static const std::vector<std::string> kKeys = {
      "start", "size", "id", "trigger", "send_done_trigger", "recv_done_trigger", "prio"};
  FlowLine line;
  Flow& flow = line.flow;
  const size_t arrow = words[0].find("->");
  WEFT_ASSIGN_OR_RETURN(flow.source, ParseNode(words[0].substr(0, arrow), nodes));
  WEFT_ASSIGN_OR_RETURN(flow.destination, ParseNode(words[0].substr(arrow + 2), nodes));
  if (flow.source == flow.destination) {
    return BadInput("node ", flow.source, " sends to itself; change one end");
  }
  WEFT_ASSIGN_OR_RETURN(const Values values, ValuesOf(words.subspan(1), kKeys));
  WEFT_RETURN_IF_ERROR(ReadPositive(values, "size", kMostFlowBytes, flow.bytes));
  WEFT_RETURN_IF_ERROR(ReadPositive(values, "id", UINT64_MAX, flow.id));
  WEFT_RETURN_IF_ERROR(ReadPositive(values, "trigger", UINT32_MAX, flow.trigger));
  WEFT_RETURN_IF_ERROR(
      ReadPositive(values, "send_done_trigger", UINT32_MAX, flow.send_done_trigger));
  WEFT_RETURN_IF_ERROR(
      ReadPositive(values, "recv_done_trigger", UINT32_MAX, flow.recv_done_trigger));
  if (flow.bytes == 0) return BadInput("the flow has no size; add one in bytes, such as size 4096");
  WEFT_RETURN_IF_ERROR(ReadStart(values, line));
  return line;
}

absl::StatusOr<Trigger> ParseTriggerLine(Words words) {
  static const std::vector<std::string> kKeys = {"id", "count", "oneshot", "multishot", "barrier"};
  Trigger trigger;
  std::vector<std::string> pairs;
  int kinds = 0;
  for (const std::string& word : words.subspan(1)) {
    const auto kind = std::find(kTriggerKinds.begin(), kTriggerKinds.end(), word);
    if (kind == kTriggerKinds.end()) {
      pairs.push_back(word);
    } else {
      trigger.kind = static_cast<Trigger::Kind>(kind - kTriggerKinds.begin());
      ++kinds;
    }
  }
  WEFT_ASSIGN_OR_RETURN(const Values values, ValuesOf(pairs, kKeys));
  if (kinds != 1) return BadInput("a trigger has one kind; write oneshot, multishot or barrier");
  WEFT_RETURN_IF_ERROR(ReadPositive(values, "id", UINT32_MAX, trigger.id));
  if (trigger.id == 0) return BadInput("the trigger has no id; add one, such as id 1");
  if (values.contains("count") != (trigger.kind == Trigger::kBarrier)) {
    return BadInput("a barrier has a count, and no other trigger does; write \"barrier count N\"");
  }
  WEFT_RETURN_IF_ERROR(ReadPositive(values, "count", UINT32_MAX, trigger.count));
  return trigger;
}

}  // namespace weft
