// Imports a database of HPCToolkit. It has a tree and a timeline for each rank, but no calls, and
// so it becomes a merged run.
#include "import/hpctoolkit/profiles.hpp"
#include "import/hpctoolkit/rank_writer.hpp"
#include "import/shared/importer.hpp"

namespace assay::importer {
namespace hpctoolkit {
namespace {

namespace fs = std::filesystem;

bool is_database_folder(const ImportSource& source) {
  std::error_code ignored;
  if (!source.bytes.empty() || !fs::is_regular_file(source.path / "meta.db", ignored)) return false;
  return fs::exists(source.path / "profile.db", ignored) ||
         base::MappedFile(source.path / "meta.db").bytes().starts_with(kMagic);
}

class DatabaseImporter {
 public:
  DatabaseImporter(fs::path folder, run::Writer& writer)
      : folder_(std::move(folder)), writer_(writer), out_(writer) {}

  void read() && {
    writer_.set("tool", "hpctoolkit");
    writer_.set(run::kStacksKey, run::kRecorded);
    in_file("meta.db", [&](const fs::path& path) { read_meta(DbFile(path, "meta", "_meta.db")); });
    if (std::error_code ignored; fs::exists(folder_ / "trace.db", ignored))
      in_file("trace.db", [&](const fs::path& path) { traces_.emplace(path); });
    std::optional<DbFile> file;
    std::map<std::int64_t, std::vector<Profile>> ranks;
    in_file("profile.db", [&](const fs::path& path) {
      ranks = by_rank(read_profiles(file.emplace(path, "prof", "_prof.db"), id_kinds_));
    });
    for (const auto& rank : ranks) {
      RankValues values;
      std::vector<run::Span> spans;
      in_file("profile.db", [&](const fs::path&) {
        values = read_values(file.value(), rank.second, metrics_, contexts_);
      });
      in_file("trace.db", [&](const fs::path&) { spans = spans_of(rank.second); });
      note(values);
      base::about(folder_.string(),
                  [&] { out_.add(rank.first, std::move(values.columns), spans); });
    }
    finish();
  }

 private:
  template <class Read>
  void in_file(const char* name, const Read& read) const {
    const fs::path path = folder_ / name;
    base::about(path.string(), [&] { read(path); });
  }

  void lose(std::string_view name, std::int64_t count, std::string detail) {
    if (count > 0)
      writer_.add_loss({.name = std::string(name), .count = count, .detail = std::move(detail)});
  }

  void read_meta(const DbFile& meta) {
    writer_.set("title", meta.text(meta.section(0)));
    id_kinds_ = read_id_kinds(meta);
    metrics_ = read_metrics(meta);
    contexts_ = read_contexts(meta, writer_.paths());
    for (const Metrics::Metric& metric : metrics_.all) {
      if (metric.is_common) out_.declare(metric.name);
    }
  }

  std::map<std::int64_t, std::vector<Profile>> by_rank(const std::vector<Profile>& profiles) {
    if (profiles.empty()) base::fail("holds no profile of a thread");
    std::map<std::int64_t, std::vector<Profile>> ranks;
    std::vector<Profile> others;
    for (const Profile& profile : profiles)
      (profile.rank ? ranks[*profile.rank] : others).push_back(profile);
    if (ranks.empty()) return {{0, others}};
    const std::int64_t count = ranks.rbegin()->first + 1;
    lose(run::kMissingRank, count - std::ssize(ranks),
         fmt::format("the database holds {} of at least {} ranks", ranks.size(), count));
    lose(run::kIncomplete, std::ssize(others),
         fmt::format("these threads are of no rank, and are shown as rank {}", count));
    if (!others.empty()) ranks[count] = others;
    return ranks;
  }

  [[nodiscard]] std::vector<run::Span> spans_of(const std::vector<Profile>& profiles) const {
    std::vector<run::Span> spans;
    if (!traces_) return spans;
    const auto sampled =
        out_.has("real_ns") ? run::SpanKind::kRealSample : run::SpanKind::kCpuSample;
    // Streams of different contexts, and threads of different processes, may have one number.
    std::array<std::set<std::uint32_t>, 2> taken;
    for (const Profile& profile : profiles) {
      std::set<std::uint32_t>& lanes = taken.at(profile.is_stream ? 1 : 0);
      const std::uint32_t lane = lanes.contains(profile.lane) ? *lanes.rbegin() + 1 : profile.lane;
      lanes.insert(lane);
      traces_->add_spans(profile, {profile.is_stream ? run::SpanKind::kGpuWork : sampled, 0, lane},
                         contexts_, spans);
    }
    return spans;
  }

  void note(const RankValues& values) {
    lose(run::kIncomplete, values.misfits, "a context has less than the sum of its children");
    for (const run::SparseColumn& column : values.columns) {
      if (column.metric != "cpu_ns" && column.metric != "real_ns") continue;
      for (const auto& [node, value] : column.values) period_ = std::min(period_, value);
    }
  }

  void finish() {
    if (!out_.has_metrics()) base::fail("{}: holds no value of any metric", folder_.string());
    if (out_.has("cpu_ns") || out_.has("real_ns"))
      writer_.set(run::kCpuPeriodKey, std::to_string(period_));
    if (traces_ && traces_->first_time() <= INT64_MAX)
      writer_.set(run::kEpochKey, std::to_string(traces_->first_time()));
    lose(run::kMissingGpuSamples, out_.total("gsamp_drp"), "the GPU dropped them");
    out_.finish();
  }

  fs::path folder_;
  run::Writer& writer_;
  RankWriter out_;
  std::vector<std::string> id_kinds_;
  Metrics metrics_;
  ContextTree contexts_;
  std::optional<Traces> traces_;

  // A database does not give its period of sampling, from which a diff judges noise. Too long a
  // guess would hide changes, so this is the shortest time in any context, and at most 5 ms.
  run::Time period_ = 5'000'000;
};

void read_database(const ImportSource& source, run::Writer& writer) {
  DatabaseImporter(source.path, writer).read();
}

}  // namespace
}  // namespace hpctoolkit

Importer hpctoolkit_importer() {
  return {hpctoolkit::is_database_folder, hpctoolkit::read_database};
}

}  // namespace assay::importer
