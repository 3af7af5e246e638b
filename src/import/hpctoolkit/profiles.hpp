// Reads what HPCToolkit measured on each thread and stream: its values, and its trace.
#pragma once

#include "import/hpctoolkit/context_tree.hpp"
#include "import/hpctoolkit/metrics.hpp"
#include "run/ranks.hpp"

namespace assay::importer::hpctoolkit {

// One thread or stream.
struct Profile {
  std::uint32_t index = 0;
  std::uint64_t record = 0;  // in profile.db
  std::optional<std::int64_t> rank;
  std::uint32_t lane = 0;  // the number of the thread or stream
  bool is_stream = false;
};

std::vector<std::string> read_id_kinds(const DbFile& meta);

// Returns the profiles, without the summaries.
std::vector<Profile> read_profiles(const DbFile& file, const std::vector<std::string>& id_kinds);

struct RankValues {
  std::vector<run::SparseColumn> columns;  // exclusive values
  std::int64_t misfits = 0;                // contexts with less than the sum of their children
};

RankValues read_values(const DbFile& file, std::span<const Profile> profiles,
                       const Metrics& metrics, const ContextTree& contexts);

class Traces {
 public:
  explicit Traces(const std::filesystem::path& path);

  [[nodiscard]] std::uint64_t first_time() const { return first_time_; }

  // Adds the profile's spans, which are like `model` but for their times and nodes.
  void add_spans(const Profile& profile, const run::Span& model, const ContextTree& contexts,
                 std::vector<run::Span>& spans) const;

 private:
  DbFile file_;
  std::uint64_t first_time_ = UINT64_MAX;
  std::multimap<std::uint32_t, base::Bytes> samples_;  // by the index of a profile
};

}  // namespace assay::importer::hpctoolkit
