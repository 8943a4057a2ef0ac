#include "dataplane/switch/telemetry.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <rte_telemetry.h>

#include <cmath>
#include <mutex>

#include "proto/drop.h"
#include "proto/management.pb.h"

namespace weft {
namespace {

using control::SwitchUsage;
using google::protobuf::FieldDescriptor;

// So many of the longest strings fit DPDK's 16 KiB for an answer.
constexpr int kNamesPerPage = 100;

struct Publisher {
  std::mutex mutex;
  PublishedTelemetry::Source source;
};

// DPDK's callbacks carry no pointer and cannot be removed, and its threads outlive main.
Publisher& ThePublisher() {
  static auto& publisher = *new Publisher;
  return publisher;
}

// Telemetry has only whole numbers, so seconds become microseconds.
void AddNumbers(const google::protobuf::Message& message, rte_tel_data* dictionary) {
  const google::protobuf::Reflection& values = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->is_repeated()) continue;
    const std::string name = absl::StrReplaceAll(field->name(), {{"_seconds", "_us"}});
    const auto add = [&](uint64_t n) { rte_tel_data_add_dict_u64(dictionary, name.c_str(), n); };
    if (field->type() == FieldDescriptor::TYPE_UINT32) add(values.GetUInt32(message, field));
    if (field->type() == FieldDescriptor::TYPE_UINT64) add(values.GetUInt64(message, field));
    if (field->type() == FieldDescriptor::TYPE_DOUBLE) {
      add(std::llround(values.GetDouble(message, field) * (name == field->name() ? 1 : 1e6)));
    }
  }
}

void AddDrops(const google::protobuf::Map<std::string, uint64_t>& drops, rte_tel_data* dictionary) {
  for (const std::string_view name : kDropNames) {
    const std::string reason(name);
    rte_tel_data_add_dict_u64(dictionary, reason.c_str(),
                              drops.contains(reason) ? drops.at(reason) : 0);
  }
}

void AddDictionary(rte_tel_data* parent, const std::string& name,
                   const std::function<void(rte_tel_data*)>& fill) {
  rte_tel_data* child = rte_tel_data_alloc();
  if (child == nullptr) return;
  rte_tel_data_start_dict(child);
  fill(child);
  if (rte_tel_data_add_dict_container(parent, name.c_str(), child, /*keep=*/0) != 0) {
    rte_tel_data_free(child);
  }
}

std::string NameOf(const control::HopUsage& hop) { return hop.from(); }
std::string NameOf(const control::PodUsage& pod) { return std::to_string(pod.sdi()); }

bool ListNames(const auto& items, const std::string& first_index, rte_tel_data* out) {
  int first = 0;
  if (!first_index.empty() && (!absl::SimpleAtoi(first_index, &first) || first < 0)) return false;
  rte_tel_data_start_array(out, RTE_TEL_STRING_VAL);
  for (int i = first; i < items.size() && i - first < kNamesPerPage; ++i) {
    rte_tel_data_add_array_string(out, NameOf(items[i]).c_str());
  }
  return true;
}

// Starts the answer with the numbers of the item called `name`. Null if there is none.
template <typename Item>
const Item* ShowNamed(const google::protobuf::RepeatedPtrField<Item>& items,
                      const std::string& name, rte_tel_data* out) {
  for (const Item& item : items) {
    if (NameOf(item) != name) continue;
    rte_tel_data_start_dict(out);
    AddNumbers(item, out);
    return &item;
  }
  return nullptr;
}

bool ShowSwitch(const SwitchUsage& usage, const std::string& /*parameter*/, rte_tel_data* out) {
  rte_tel_data_start_dict(out);
  AddNumbers(usage, out);
  return true;
}

bool ShowDrops(const SwitchUsage& usage, const std::string& /*parameter*/, rte_tel_data* out) {
  rte_tel_data_start_dict(out);
  AddDrops(usage.drops(), out);
  return true;
}

bool ListPorts(const SwitchUsage& usage, const std::string& first, rte_tel_data* out) {
  return ListNames(usage.hops(), first, out);
}

bool ShowPort(const SwitchUsage& usage, const std::string& name, rte_tel_data* out) {
  const control::HopUsage* hop = ShowNamed(usage.hops(), name, out);
  if (hop == nullptr) return false;
  for (const control::QueueUsage& queue : hop->queues()) {
    AddDictionary(out, "queue_" + queue.name(), [&](auto* child) { AddNumbers(queue, child); });
  }
  return true;
}

bool ListPods(const SwitchUsage& usage, const std::string& first, rte_tel_data* out) {
  return ListNames(usage.pods(), first, out);
}

bool ShowPod(const SwitchUsage& usage, const std::string& sdi, rte_tel_data* out) {
  const control::PodUsage* pod = ShowNamed(usage.pods(), sdi, out);
  if (pod == nullptr) return false;
  AddDictionary(out, "drops", [&](auto* child) { AddDrops(pod->drops(), child); });
  return true;
}

// After a negative result DPDK answers null.
template <auto kShow>
int Answer(const char* /*command*/, const char* parameter, rte_tel_data* out) {
  Publisher& publisher = ThePublisher();
  const std::lock_guard lock(publisher.mutex);
  if (!publisher.source) return -1;
  return kShow(publisher.source(), parameter != nullptr ? parameter : "", out) ? 0 : -1;
}

void RegisterCommands() {
  rte_telemetry_register_cmd("/weft/switch", Answer<ShowSwitch>, "The switch's counters.");
  rte_telemetry_register_cmd("/weft/drops", Answer<ShowDrops>, "Its drops, by reason.");
  rte_telemetry_register_cmd("/weft/ports", Answer<ListPorts>,
                             "Up to 100 port names. Parameter: the first index, or none.");
  rte_telemetry_register_cmd("/weft/port", Answer<ShowPort>,
                             "A port and its queues. Parameter: NODE:PORT.");
  rte_telemetry_register_cmd("/weft/pods", Answer<ListPods>,
                             "Up to 100 pods' SDIs. Parameter: the first index, or none.");
  rte_telemetry_register_cmd("/weft/pod", Answer<ShowPod>,
                             "A pod's frames and drops. Parameter: its SDI.");
}

void SetSource(PublishedTelemetry::Source source) {
  const std::lock_guard lock(ThePublisher().mutex);
  ThePublisher().source = std::move(source);
}

}  // namespace

PublishedTelemetry::PublishedTelemetry(Source source) {
  static std::once_flag registered;
  std::call_once(registered, RegisterCommands);
  SetSource(std::move(source));
}

PublishedTelemetry::~PublishedTelemetry() { SetSource(nullptr); }

}  // namespace weft
