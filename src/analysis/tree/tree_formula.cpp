#include "analysis/tree/tree_formula.hpp"

#include <cmath>

#include "base/text.hpp"
#include "collector/chunk_format.hpp"

namespace assay::analysis {
namespace {

using run::Expression;
using Kind = Expression::Kind;
using ValueOf = std::function<Bounds(const Term&)>;

const std::map<std::string_view, Expression>& derived() {
  static const auto kFormulas = [] {
    std::map<std::string_view, Expression> formulas;
    for (const auto& [name, text] : kDerivedMetrics)
      formulas.emplace(name, Expression::parse(text));
    return formulas;
  }();
  return kFormulas;
}

Bounds combine(std::string_view name, Bounds left, Bounds right) {
  const std::array corners = {run::apply_operator(name, left.low, right.low),
                              run::apply_operator(name, left.low, right.high),
                              run::apply_operator(name, left.high, right.low),
                              run::apply_operator(name, left.high, right.high)};
  if ((name == "/" && right.low <= 0 && right.high >= 0) ||
      !std::ranges::all_of(corners, [](double value) { return std::isfinite(value); }))
    return {NAN, NAN};
  return {std::ranges::min(corners), std::ranges::max(corners)};
}

Bounds evaluate_in(const Expression& formula, Term term, const ValueOf& value_of) {
  if (formula.kind == Kind::kNumber) return {formula.number, formula.number};
  if (formula.kind == Kind::kMetric) {
    if (!formula.text.empty()) base::fail("'{}' has no value by opcode", formula.name);
    if (const auto found = derived().find(formula.name); found != derived().end())
      return evaluate_in(found->second, term, value_of);
    term.metric = formula.name;
    return value_of(term);
  }
  const Expression& operand = formula.operands.front();
  if (formula.kind == Kind::kOperator) {
    return combine(formula.name, evaluate_in(operand, term, value_of),
                   evaluate_in(formula.operands.back(), term, value_of));
  }
  if (formula.name == "frame" || formula.name == "total") {
    if (formula.name == "frame" && formula.text.empty()) base::fail("frame() needs a path");
    if (!term.frame.empty() && formula.name == "frame")
      base::fail("frame() within frame(): write one path, such as 'outer/inner'");
    return evaluate_in(operand, {"", term.function, formula.text, formula.name == "total"},
                       value_of);
  }
  const bool is_metric = operand.kind == Kind::kMetric && !derived().contains(operand.name);
  if (!term.function.empty() || (formula.name != "self" && !is_metric))
    base::fail("min(), max(), mean() and imbalance() take one measured metric, outside self()");
  const auto as = [&](std::string_view function) {
    term.function = function;
    return evaluate_in(operand, term, value_of);
  };
  return formula.name == "imbalance" ? combine("/", as("max"), as("mean")) : as(formula.name);
}

std::string_view remedy_for(std::string_view metric) {
  if (metric == kCpuTime) return "record with --cpu";
  if (metric == kRealTime) return "record with --cpu --cpu-clock real";
  if (metric == kIdleTime) return "record a CUDA program with --cpu";
  if (base::has_item("gpu_samples blamed_samples sample_slots", metric)) return "record with --pc";
  if (std::ranges::count(chunk::kCpuEvents, metric) > 0) return "record with --cpu --cpu-events";
  if (metric.starts_with("openmp_")) return "record with --cpu --openmp";
  if (metric.starts_with("mpi_")) return "record each rank with --mpi, and merge them";
  return metric == kGpuTime ? "no process was seen to use CUDA" : "";
}

}  // namespace

Bounds evaluate(const Expression& formula, const ValueOf& value_of) {
  return evaluate_in(formula, {}, value_of);
}

double value_at(const Projected& values, NodeId row, const Term& term) {
  const auto found = values.metrics.find(term.metric);
  if (found == values.metrics.end()) {
    std::vector<std::string_view> names = derived_metrics();
    for (const auto& [name, others] : values.metrics) names.push_back(name);
    const std::string_view remedy = remedy_for(term.metric);
    base::fail("this run has no metric '{}'{}", term.metric,
               remedy.empty() ? base::suggest(term.metric, names) : fmt::format("; {}", remedy));
  }
  const RowValues& columns = found->second;
  if (term.function.empty()) return static_cast<double>(columns.inclusive[row]);
  if (term.function == "self") return static_cast<double>(columns.exclusive[row]);
  if (values.ranks == 0)
    base::fail("min(), max(), mean() and imbalance() are over ranks, and need a merged run");
  if (term.function == "mean")
    return static_cast<double>(columns.inclusive[row]) / static_cast<double>(values.ranks);
  return static_cast<double>((term.function == "min" ? columns.min : columns.max)[row]);
}

std::vector<std::string_view> derived_metrics() {
  std::vector<std::string_view> names;
  for (const auto& [name, formula] : derived()) names.push_back(name);
  return names;
}

}  // namespace assay::analysis
