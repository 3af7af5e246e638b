#include "run/profile.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "run/metric_units.hpp"
#include "run/process_writer.hpp"

namespace assay::run {
namespace {

std::uint32_t whole(std::optional<double> number) {
  return static_cast<std::uint32_t>(std::clamp(number.value_or(0), 0.0, 4e9));
}

Shape shape_of(const Profile& profile, const ProfiledLaunch& launch) {
  Shape shape = launch.shape;
  const auto fill = [&](std::uint32_t& field, const std::string& name) {
    if (const auto number = profile.number(launch, "launch__" + name)) field = whole(number);
  };
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const char letter = static_cast<char>('x' + axis);
    fill(shape.grid.at(axis), fmt::format("grid_dim_{}", letter));
    fill(shape.block.at(axis), fmt::format("block_dim_{}", letter));
    fill(shape.cluster.at(axis), fmt::format("cluster_dim_{}", letter));
  }
  fill(shape.registers, "registers_per_thread");
  fill(shape.static_shared_bytes, "shared_mem_per_block_static");
  fill(shape.dynamic_shared_bytes, "shared_mem_per_block_dynamic");
  return shape;
}

DeviceRecord device_of(const Profile& profile, const ProfiledLaunch& launch) {
  const auto attribute = [&](const std::string& name) {
    return profile.number(launch, "device__attribute_" + name);
  };
  DeviceRecord device = {launch.device, launch.device};
  if (const auto* name =
          std::get_if<std::string>(profile.find(launch, "device__attribute_display_name")))
    device.name = *name;
  if (const auto major = attribute("compute_capability_major"))
    device.arch =
        fmt::format("sm_{}{}", whole(major), whole(attribute("compute_capability_minor")));
  device.multiprocessors = std::max(whole(attribute("multiprocessor_count")),
                                    whole(profile.number(launch, "launch__sm_count")));
  return device;
}

// Gives each launch a time, and each range the span of its launches.
class Layout {
 public:
  WorkRecord place(const ProfiledLaunch& launch, double duration) {
    std::vector<std::size_t> open;
    for (const OpenRange& range : launch.ranges) {
      const Key key = {range.is_start_end ? 0 : launch.tid,
                       range.is_start_end || open.empty() ? SIZE_MAX : open.back(),
                       ranges.label_number(range.label.name, range.label.domain), range.instance};
      const auto [entry, is_new] = open_.try_emplace(key, ranges.ranges.size());
      if (is_new) {
        ranges.ranges.push_back({.start = now_,
                                 .pid = launch.pid,
                                 .tid = launch.tid,
                                 .label = std::get<2>(key),
                                 .is_start_end = range.is_start_end});
      }
      open.push_back(entry->second);
    }
    // A range that is not around this launch of its thread has closed.
    std::erase_if(open_, [&](const auto& entry) {
      const Tid owner = std::get<0>(entry.first);
      return (owner == 0 || owner == launch.tid) && std::ranges::count(open, entry.second) == 0;
    });
    const WorkRecord work = {.start = now_,
                             .end = now_ + std::llround(std::clamp(duration, 0.0, 1e14)),
                             .device = launch.device,
                             .stream = launch.stream};
    now_ = std::max(work.end, now_ + 1);
    for (const std::size_t range : open) ranges.ranges[range].end = now_;
    return work;
  }

  RangeList ranges;

 private:
  using Key = std::tuple<Tid, std::size_t, std::uint32_t, std::pair<std::uint64_t, std::uint64_t>>;

  Time now_ = 0;
  std::map<Key, std::size_t> open_;
};

void write_values(const ProfiledLaunch& launch, std::int64_t id, Writer& writer) {
  std::map<std::uint32_t, const MetricValue*> by_name;
  for (const MetricValue& metric : launch.metrics) by_name.emplace(metric.name, &metric);
  Inserter& metrics = writer.table("metric_rows");
  for (const auto& [name, metric] : by_name)
    metrics.add(id, name + 1, metric->value, metric->spread);
  Inserter& details = writer.table("detail_rows");
  for (const MetricDetail& detail : launch.details)
    details.add(id, detail.name + 1, detail.key, metric_value(detail.value));
  for (const RuleResult& rule : launch.rules)
    writer.table("rules").add(id, rule.rule, rule.kind, rule.message);
  if (launch.cubin) writer.table("launch_code_rows").add(id, *launch.cubin + 1);
}

}  // namespace

Value metric_value(double number) {
  if (!std::isfinite(number)) return {};
  const bool is_whole = std::abs(number) < 9e15 && number == std::floor(number);
  return is_whole ? Value(static_cast<std::int64_t>(number)) : Value(number);
}

std::optional<double> number_in(const Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  const auto* real = std::get_if<double>(&value);
  return real == nullptr ? std::nullopt : std::optional(*real);
}

std::uint32_t Profile::name_number(std::string_view name, std::optional<std::string_view> unit) {
  if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
  names_.push_back({std::string(name), unit ? std::string(*unit) : unit_of(name)});
  return numbers_[std::string(name)] = static_cast<std::uint32_t>(names_.size() - 1);
}

const Value* Profile::find(const ProfiledLaunch& launch, std::string_view name) const {
  const auto known = numbers_.find(name);
  if (known == numbers_.end()) return nullptr;
  const auto found = std::ranges::find(launch.metrics, known->second, &MetricValue::name);
  return found == launch.metrics.end() ? nullptr : &found->value;
}

std::optional<double> Profile::number(const ProfiledLaunch& launch, std::string_view name) const {
  const Value* value = find(launch, name);
  return value == nullptr ? std::nullopt : number_in(*value);
}

void write_profile(const Profile& profile, Writer& writer) {
  for (const auto& [name, value] : profile.facts) writer.set(name, value);
  writer.set(kKindKey, kProfileKind);
  for (const Loss& loss : profile.losses) writer.add_loss(loss);
  std::size_t count = 0;
  for (const auto& [name, unit] : profile.names())
    writer.table("metric_names").add(++count, name, unit);
  for (const StoredFile& file : profile.files) writer.add_file(file.kind, file.name, file.content);

  std::map<Pid, std::vector<const ProfiledLaunch*>> by_process;
  for (const ProfiledLaunch& launch : profile.launches) by_process[launch.pid].push_back(&launch);
  std::int64_t id = 0;
  for (const auto& [pid, launches] : by_process) {
    Layout layout;
    std::vector<WorkRecord> places;
    for (const ProfiledLaunch* launch : launches)
      places.push_back(layout.place(*launch, profile.number(*launch, kDurationMetric).value_or(0)));
    const auto name = profile.process_names.find(pid);
    ProcessWriter out(
        writer, {pid, std::nullopt, name == profile.process_names.end() ? "" : name->second, true},
        std::move(layout.ranges), {});
    std::set<std::uint32_t> devices;
    for (std::size_t at = 0; at < launches.size(); ++at) {
      const ProfiledLaunch& launch = *launches[at];
      if (devices.insert(launch.device).second) out.add_device(device_of(profile, launch));
      out.add_profiled_launch(places[at], launch.tid, launch.symbol, shape_of(profile, launch));
      write_values(launch, ++id, writer);
    }
    out.finish();
  }
}

}  // namespace assay::run
