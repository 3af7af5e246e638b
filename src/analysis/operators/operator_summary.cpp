#include "analysis/operators/operator_summary.hpp"

#include "analysis/operators/operator_names.hpp"
#include "analysis/operators/work_owners.hpp"

namespace assay::analysis {
namespace {

using run::kNoOperator;
using run::OperatorNumber;

constexpr std::string_view kOutsideOperators = "(no operator)";

class OperatorSummariser {
 public:
  OperatorSummariser(const run::Run& run, const Sites& sites)
      : sites_(sites), operators_(sites.operators()), owners_(run, operators_) {
    for (const run::OperatorKind& kind : operators_.kinds())
      kinds_.push_back(
          {has_arithmetic(kind.name), arithmetic_of(kind), tensors_among(kind.inputs)});
    for (const run::KernelName& kernel : run.kernels())
      fused_.push_back(fused_operators_of(kernel.name));
  }

  void add(const run::Work& work) {
    const OperatorNumber number = charged_for(owners_.of(work));
    const bool is_launch = work.kind == run::WorkKind::kLaunch;
    const std::optional<std::string>& fused = is_launch ? fused_[work.kernel] : kNotFused;
    const Kind* kind =
        number == kNoOperator || fused ? nullptr : &kinds_[operators_.all()[number].kind];
    Tally& tally = kind == nullptr ? tallies_[{fused ? *fused : kOutsideOperators, ""}]
                                   : tallies_[{operators_.kind_of(number).name, kind->tensors}];
    const run::Time time = work.end - work.start;
    const run::Time backward = operators_.backward_around(number) == kNoOperator ? 0 : time;
    tally.row.launches += is_launch ? 1 : 0;
    tally.row.gpu_ns += time;
    tally.row.backward_ns += backward;
    const run::PathId path = operators_.origin_of(number);
    tally.paths[path] += time;
    PathTime& of_path = by_path_[path];
    of_path = {of_path.launches + (is_launch ? 1 : 0), of_path.gpu_ns + time,
               of_path.backward_ns + backward};
    // A captured operator runs again with each launch of its graph.
    if (kind != nullptr &&
        !counted_.emplace(number, work.graph_node == 0 ? 0 : work.call_id).second)
      return;
    ++tally.row.count;
    tally.is_computed = tally.is_computed && kind != nullptr && kind->arithmetic;
    if (kind == nullptr || !kind->arithmetic) return;
    tally.total = {tally.total.flops + kind->arithmetic->flops,
                   tally.total.bytes + kind->arithmetic->bytes};
  }

  OperatorSummary finish() && {
    OperatorSummary summary = {.modules = modules()};
    for (auto& [key, tally] : tallies_) {
      OperatorRow& row = summary.operators.emplace_back(std::move(tally.row));
      row.name = key.first;
      row.inputs = key.second;
      if (tally.is_computed) row.arithmetic = tally.total;
      if (const auto shares = sites_.hot_lines(tally.paths, 0.5); !shares.empty())
        row.site = shares.front().site;
    }
    std::ranges::stable_sort(summary.operators, std::greater(), &OperatorRow::gpu_ns);
    return summary;
  }

 private:
  struct Kind {
    bool has_formula;
    std::optional<Arithmetic> arithmetic;
    std::string tensors;
  };

  struct Tally {
    OperatorRow row;
    Arithmetic total;
    bool is_computed = true;
    PathWeights paths;
  };

  struct PathTime {
    std::int64_t launches = 0;
    run::Time gpu_ns = 0;
    run::Time backward_ns = 0;
  };

  static inline const std::optional<std::string> kNotFused;

  // An operator with a formula takes the work of those within it, so that its rate is honest.
  [[nodiscard]] OperatorNumber charged_for(OperatorNumber innermost) const {
    OperatorNumber charged = innermost;
    for (OperatorNumber at = innermost; at != kNoOperator; at = operators_.all()[at].parent) {
      if (kinds_[operators_.all()[at].kind].has_formula) charged = at;
    }
    return charged;
  }

  [[nodiscard]] std::vector<ModuleRow> modules() const {
    std::map<std::string_view, std::pair<ModuleRow, std::set<std::string_view>>> by_type;
    for (const auto& [path, time] : by_path_) {
      std::set<std::string_view> types;
      for (const std::string_view instance : sites_.modules_of(path)) {
        const std::string_view type = instance.substr(0, instance.rfind('_'));
        auto& [row, instances] = by_type[type];
        instances.insert(instance);
        if (!types.insert(type).second) continue;
        row.launches += time.launches;
        row.gpu_ns += time.gpu_ns;
        row.backward_ns += time.backward_ns;
      }
    }
    std::vector<ModuleRow> rows;
    for (const auto& [type, entry] : by_type) {
      ModuleRow& row = rows.emplace_back(entry.first);
      row.type = type;
      row.instances = std::ssize(entry.second);
    }
    std::ranges::stable_sort(rows, std::greater(), &ModuleRow::gpu_ns);
    return rows;
  }

  const Sites& sites_;
  const run::Operators& operators_;
  WorkOwners owners_;
  std::vector<Kind> kinds_;
  std::vector<std::optional<std::string>> fused_;  // by kernel
  std::map<std::pair<std::string_view, std::string_view>, Tally> tallies_;
  std::map<run::PathId, PathTime> by_path_;
  std::set<std::pair<OperatorNumber, std::int64_t>> counted_;
};

}  // namespace

OperatorSummary summarise_operators(const run::Scope& scope, const Sites& sites,
                                    const std::function<bool(const run::Work&)>& is_wanted) {
  if (sites.operators().all().empty()) return {};
  OperatorSummariser summariser(scope.run(), sites);
  for (const run::WorkKind kind : run::kWorkKinds) {
    scope.together().for_each_work(kind, [&](std::size_t, const run::Work& work) {
      if (!is_wanted || is_wanted(work)) summariser.add(work);
    });
  }
  return std::move(summariser).finish();
}

}  // namespace assay::analysis
