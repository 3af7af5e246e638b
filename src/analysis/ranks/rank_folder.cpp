#include "analysis/ranks/rank_folder.hpp"

#include "base/text.hpp"
#include "import/chunks/chunk_folder.hpp"
#include "import/kineto/kineto.hpp"
#include "import/open.hpp"
#include "import/other_formats.hpp"
#include "record/rank.hpp"
#include "run/ranks.hpp"

namespace assay::analysis {

namespace fs = std::filesystem;

namespace {

std::optional<std::int64_t> integer_in(const run::Run& run, std::string_view fact) {
  return base::parse_integer(run.fact(fact).value_or(""));
}

}  // namespace

RankFolder RankFolder::survey(const fs::path& path) {
  constexpr std::int64_t kMostRanks = 1 << 24;
  if (importer::KinetoRanks ranks = importer::kineto_ranks_in(path); !ranks.files.empty()) {
    if (ranks.count > kMostRanks) base::fail("{}: has over {} ranks", path.string(), kMostRanks);
    const std::optional<std::int64_t> given = record::rank_count_given();
    return {.path = path,
            .count = ranks.is_count_known ? ranks.count : std::max(ranks.count, given.value_or(0)),
            .is_count_known = ranks.is_count_known || given,
            .traces = std::move(ranks.files)};
  }
  std::vector<std::pair<fs::file_time_type, std::int64_t>> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    std::error_code ignored;
    if (const auto rank = record::rank_in_name(entry.path()))
      found.emplace_back(entry.last_write_time(ignored), *rank);
  }
  if (found.empty() && !importer::looks_like_run(path)) importer::refuse_other_format(path);
  if (error) base::fail("{}: cannot list this folder: {}", path.string(), error.message());
  std::ranges::sort(found, std::greater());
  std::string complaint = fmt::format(
      "{0}: holds no rank-N.assay; record with: mpiexec -n N assay trace -o {0} -- PROGRAM",
      path.string());
  const std::optional<std::int64_t> given = record::rank_count_given();
  std::int64_t last_rank = 0;
  for (const auto& [time, rank] : found) last_rank = std::clamp(rank, last_rank, kMostRanks);
  for (const auto& [time, rank] : found) {
    try {
      const auto run = importer::open_run(record::rank_path(path, rank));
      const std::optional<std::int64_t> stated = integer_in(*run, run::kRankCountKey);
      const std::int64_t count = stated.value_or(std::max(last_rank + 1, given.value_or(0)));
      if (!run->fact(run::kRankKey) || count < 1 || count > kMostRanks)
        base::fail("{}: is not the run of a rank", run->name());
      return {path, count, run->fact(run::kJobKey).value_or(""), stated.has_value(),
              stated || given};
    } catch (const Error& damage) {
      complaint = fmt::format("no rank can be read: {}", damage.what());
    }
  }
  throw Error(complaint);
}

std::shared_ptr<const run::Run> RankFolder::open(std::int64_t rank) const {
  if (!traces.empty()) {
    if (!traces.contains(rank)) base::fail("{}: holds no trace of it", path.string());
    return importer::open_run(traces.at(rank));
  }
  const fs::path file = record::rank_path(path, rank);
  if (std::error_code ignored; !fs::exists(importer::newest_form_of(file), ignored))
    base::fail("{}: is missing", file.string());
  auto run = importer::open_run(file);
  if (run->is_profile()) base::fail("{}: is a profile; only traces can be merged", run->name());
  if (integer_in(*run, run::kRankKey) != rank)
    base::fail("{}: is not the run of rank {}", run->name(), rank);
  if (integer_in(*run, run::kRankCountKey) !=
          (is_count_in_runs ? std::optional(count) : std::nullopt) ||
      run->fact(run::kJobKey).value_or("") != job)
    base::fail("{}: is left over from another job", run->name());
  return run;
}

}  // namespace assay::analysis
