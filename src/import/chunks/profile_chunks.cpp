#include "import/chunks/profile_chunks.hpp"

#include "base/text.hpp"
#include "binary/names.hpp"
#include "import/chunks/chunks.hpp"
#include "run/api.hpp"

namespace assay::importer {
namespace {

using chunk::NoteKind;
using chunk::Unprofiled;

std::vector<run::OpenRange> ranges_around(const run::RangeList& list, const run::RangeIndex& index,
                                          const run::Moment& moment) {
  std::vector<run::OpenRange> open;
  index.for_each_around(moment, [&](run::RangeNumber range) {
    const run::Range& around = list.ranges[range];
    open.push_back({list.label_of(range), around.is_start_end, {range, 0}});
    if (!around.is_start_end && around.tid != moment.tid) open.back().owner = around.tid;
  });
  std::ranges::sort(open, {}, &run::OpenRange::instance);
  return open;
}

void add_values(run::Profile& profile, base::Bytes values, run::ProfiledLaunch& launch) {
  while (!values.empty()) {
    const std::uint32_t name = profile.name_number(base::take_until(values, '\0'));
    launch.metrics.push_back({name, run::metric_value(base::load<double>(values, 0, "a metric"))});
    values.remove_prefix(sizeof(double));
  }
}

run::Loss loss_for(Unprofiled why, std::string_view kernel) {
  const auto name = [&] { return binary::shorten(binary::name_of(std::string(kernel))); };
  if (why == Unprofiled::kLaunchesWork)
    return {.name = std::string(run::kUnseenWork),
            .detail = fmt::format("{} can launch kernels or graphs from the device, whose counters "
                                  "cannot be read; put an NVTX range around it, and --exclude that",
                                  name())};
  if (why == Unprofiled::kPartition)
    return {.name = "cannot_replay",
            .detail =
                "Assay's collector cannot read the counters of a kernel in a green context; use "
                "--tool ncu, or leave it out with --kernel or --exclude"};
  if (why == Unprofiled::kGraph)
    return {.name = "graphs_not_profiled",
            .detail =
                "Assay's collector cannot read the counters of a graph's kernels; use --tool ncu, "
                "or leave the graph out with --exclude"};
  return {
      .name = "cannot_replay",
      .detail = why == Unprofiled::kCommunicates
                    ? "NCCL and NVSHMEM kernels wait for their peers and cannot be replayed; leave "
                      "them out "
                      "with --kernel or --exclude, or use --tool ncu with application replay"
                    : "a launch did not name its kernel, as cuLaunchGrid does not; use --tool ncu, "
                      "or leave it out with --exclude"};
}

void read_process(const ChunkFile& file, Notes& notes, std::int64_t origin,
                  CollectedProfile& collected) {
  run::Profile& profile = collected.profile;
  const run::Pid pid = notes.process.pid;
  std::set<std::pair<run::Pid, run::Tid>> autograd_threads;
  for (const auto& [tid, name] : notes.threads) {
    profile.thread_names[{pid, tid}] = name;
    if (name.starts_with(chunk::kAutogradThread)) autograd_threads.emplace(pid, tid);
  }
  notes.ranges.mark_helpers(std::move(autograd_threads));
  const run::RangeIndex index(notes.ranges.ranges, run::Threads::kOwnAndHelpers);
  std::map<std::int64_t, std::string> devices;
  profile.process_names[pid] = notes.process.name;
  file.for_each_note([&](const chunk::Note& note, std::string_view text, std::string_view detail) {
    if (note.kind == NoteKind::kDeviceName) devices[note.a] = text;
    if (note.kind == NoteKind::kProfiled) {
      run::ProfiledLaunch launch = {std::string(text), pid, note.tid,
                                    static_cast<std::uint32_t>(note.a),
                                    static_cast<std::uint32_t>(note.b)};
      launch.ranges = ranges_around(notes.ranges, index, {pid, note.tid, since(origin, note.time)});
      add_values(profile, detail, launch);
      launch.metrics.push_back(
          {profile.name_number("device__attribute_display_name"), devices[note.a]});
      profile.launches.push_back(std::move(launch));
    }
    if (note.kind != NoteKind::kUnprofiled) return;
    if (static_cast<Unprofiled>(note.a) == Unprofiled::kNotChosen) {
      collected.kernels_not_chosen.emplace(text);
      return;
    }
    profile.losses.emplace_back(loss_for(static_cast<Unprofiled>(note.a), text)).pid = pid;
  });
}

}  // namespace

CollectedProfile read_profile_chunks(const std::filesystem::path& folder) {
  CollectedProfile collected;
  FolderSummary summary =
      read_chunk_folder(folder, [&](const ChunkFile& file, Notes& notes, std::int64_t origin) {
        read_process(file, notes, origin, collected);
      });
  collected.profile.facts = std::move(summary.facts);
  collected.profile.losses.insert(collected.profile.losses.begin(), summary.losses.begin(),
                                  summary.losses.end());
  collected.libraries = std::move(summary.libraries);
  return collected;
}

}  // namespace assay::importer
