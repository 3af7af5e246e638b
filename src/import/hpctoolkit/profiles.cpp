#include "import/hpctoolkit/profiles.hpp"

#include <cmath>

#include "base/stop.hpp"

namespace assay::importer::hpctoolkit {
namespace {

constexpr std::uint64_t kValueBytes = 10;
constexpr std::uint64_t kIndexBytes = 12;
constexpr std::uint64_t kTraceSampleBytes = 12;

struct Amount {
  double inclusive = 0;
  double of_children = 0;
};

using Amounts = std::unordered_map<std::uint32_t, Amount>;  // by the id of a context

void add_amounts(const DbFile& file, const Profile& profile, const Metrics& metrics,
                 const ContextTree& contexts, std::map<std::uint32_t, Amounts>& by_metric) {
  const auto value_count = file.at<std::uint64_t>(profile.record);
  const base::Bytes values =
      file.claim(file.pointer(profile.record + 0x08), value_count, kValueBytes);
  const base::Bytes index = file.claim(file.pointer(profile.record + 0x18),
                                       file.at<std::uint32_t>(profile.record + 0x10), kIndexBytes);
  const auto first_value = [&](std::uint64_t entry) {
    return entry < index.size() ? base::load<std::uint64_t>(index, entry + 4, "an index")
                                : value_count;
  };
  for (std::uint64_t entry = 0; entry < index.size(); entry += kIndexBytes) {
    const std::uint64_t first = first_value(entry);
    const std::uint64_t end = first_value(entry + kIndexBytes);
    if (first > end || end > value_count) base::fail("damaged: a profile's index is out of order");
    // The tree leaves out instructions, whose values are within those of their lines.
    const auto context = contexts.find(base::load<std::uint32_t>(index, entry, "an index"));
    if (context == contexts.end()) continue;
    for (std::uint64_t at = first * kValueBytes; at < end * kValueBytes; at += kValueBytes) {
      const auto id = base::load<std::uint16_t>(values, at, "a value");
      if (id >= metrics.terms.size()) continue;
      const auto value = base::load<double>(values, at + 2, "a value");
      for (const auto& [metric, scale] : metrics.terms[id]) {
        if (!(value >= 0 && value * scale < 0x1p62))
          base::fail("damaged: {} is not an amount of {}", value, metrics.all[metric].name);
        Amounts& amounts = by_metric[metric];
        amounts[context->first].inclusive += value * scale;
        if (context->first != 0) amounts[context->second.parent].of_children += value * scale;
      }
    }
  }
}

}  // namespace

std::vector<std::string> read_id_kinds(const DbFile& meta) {
  const std::uint64_t section = meta.section(1);
  std::vector<std::string> kinds;
  for (const std::uint64_t name : meta.array(section, meta.at<std::uint8_t>(section + 0x08), 8, 8))
    kinds.emplace_back(meta.text(name));
  return kinds;
}

std::vector<Profile> read_profiles(const DbFile& file, const std::vector<std::string>& id_kinds) {
  const std::uint64_t section = file.section(0);
  const std::vector<std::uint64_t> records = file.array(
      section, file.at<std::uint32_t>(section + 0x08), file.at<std::uint8_t>(section + 0x0c), 0x2c);
  std::vector<Profile> profiles;
  for (std::uint32_t index = 1; index < records.size(); ++index) {
    if ((file.at<std::uint32_t>(records[index] + 0x28) & 1U) != 0) continue;
    Profile& profile = profiles.emplace_back(Profile{index, records[index]});
    const std::uint64_t tuple = file.pointer(profile.record + 0x20);
    if (tuple == 0) base::fail("damaged: profile {} does not name its thread", index);
    const base::Bytes ids = file.claim(tuple + 8, file.at<std::uint16_t>(tuple), 16);
    for (std::uint64_t id = 0; id < ids.size(); id += 16) {
      const auto kind = base::load<std::uint8_t>(ids, id, "an id");
      if (kind >= id_kinds.size()) base::fail("damaged: profile {} has an id of no kind", index);
      const auto number = base::load<std::uint32_t>(ids, id + 4, "an id");
      if (id_kinds[kind] == "RANK") profile.rank = number;
      if (id_kinds[kind] == "THREAD" || id_kinds[kind] == "GPUSTREAM") profile.lane = number;
      profile.is_stream = profile.is_stream || id_kinds[kind].starts_with("GPU");
    }
  }
  return profiles;
}

RankValues read_values(const DbFile& file, std::span<const Profile> profiles,
                       const Metrics& metrics, const ContextTree& contexts) {
  constexpr double kRounding = 1e-6;
  std::map<std::uint32_t, Amounts> by_metric;
  for (const Profile& profile : profiles) {
    base::stop_if_asked();
    add_amounts(file, profile, metrics, contexts, by_metric);
  }
  RankValues result;
  for (const auto& [metric, amounts] : by_metric) {
    std::map<structure::NodeId, double> by_node;
    for (const auto& [id, amount] : amounts) {
      const double own = amount.inclusive - amount.of_children;
      if (own > 0) by_node[contexts.at(id).node] += own;
      if (own < -kRounding * amount.of_children) ++result.misfits;
    }
    run::SparseColumn& column =
        result.columns.emplace_back(run::SparseColumn{metrics.all[metric].name});
    // Each value takes over what rounding left of the one before, so that the total is exact.
    double rest = 0;
    for (const auto& [node, own] : by_node) {
      if (own >= 0x1p62) base::fail("a value of {} is more than 2^62", column.metric);
      const std::int64_t value = std::llround(own + rest);
      if (value <= 0) {
        rest += own;
        continue;
      }
      rest += own - static_cast<double>(value);
      column.values.emplace_back(node, value);
    }
  }
  return result;
}

Traces::Traces(const std::filesystem::path& path) : file_(path, "trce", "trace.db") {
  const std::uint64_t section = file_.section(0);
  for (const std::uint64_t trace : file_.array(section, file_.at<std::uint32_t>(section + 0x08),
                                               file_.at<std::uint8_t>(section + 0x0c), 0x18)) {
    const std::uint64_t start = file_.pointer(trace + 0x08);
    const base::Bytes samples = file_.claim(
        start, (file_.pointer(trace + 0x10) - start) / kTraceSampleBytes, kTraceSampleBytes);
    if (samples.empty()) continue;
    first_time_ = std::min(first_time_, base::load<std::uint64_t>(samples, 0, "a sample"));
    samples_.emplace(file_.at<std::uint32_t>(trace), samples);
  }
}

// A sample lasts until the next, as in hpcviewer. The last is as long as the one before it.
void Traces::add_spans(const Profile& profile, const run::Span& model, const ContextTree& contexts,
                       std::vector<run::Span>& spans) const {
  constexpr std::uint64_t kYear = 366ULL * 24 * 3600 * 1'000'000'000;
  for (auto [trace, end] = samples_.equal_range(profile.index); trace != end; ++trace) {
    const base::Bytes samples = trace->second;
    const auto time_at = [&](std::uint64_t at) {
      const std::uint64_t time = base::load<std::uint64_t>(samples, at, "a sample") - first_time_;
      if (time > kYear) base::fail("damaged: its times are out of order, or span over a year");
      return static_cast<run::Time>(time);
    };
    run::Time length = 0;
    for (std::uint64_t at = 0; at < samples.size(); at += kTraceSampleBytes) {
      const run::Time start = time_at(at);
      if (at + kTraceSampleBytes < samples.size())
        length = std::max<run::Time>(time_at(at + kTraceSampleBytes) - start, 0);
      const auto id = base::load<std::uint32_t>(samples, at + 8, "a sample");
      const auto known = contexts.find(id);
      const Context& context = known == contexts.end() ? contexts.at(0) : known->second;
      if (id == 0 || context.is_idle) {
        length = 0;
        continue;
      }
      run::Span& span = spans.emplace_back(model);
      span.start = start;
      span.end = start + length;
      span.node = context.node;
    }
  }
}

}  // namespace assay::importer::hpctoolkit
