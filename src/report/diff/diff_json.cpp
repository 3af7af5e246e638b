#include "report/diff/diff.hpp"
#include "report/format/json_writer.hpp"

namespace assay::report {
namespace {

Json number_json(std::optional<double> value) {
  if (!value) return nullptr;
  const auto whole = static_cast<std::int64_t>(*value);
  return static_cast<double>(whole) == *value ? Json(whole) : Json(*value);
}

Json side_json(const std::optional<analysis::DiffLine::Side>& side) {
  return side ? Json{{"offset", side->offset}, {"text", side->text}} : Json();
}

Json entry_json(const analysis::FunctionDiff& entry) {
  Json json = identity_json(entry.function());
  json["change"] = name_of(entry.change);
  if (entry.change == analysis::Change::kIdentical) return json;
  json["reason"] = or_null(entry.reason);
  json["deltas"] = deltas_json(entry.quantities);
  json["mix"] = deltas_json(entry.mix);
  json["worse"] = Json::array();
  for (const analysis::Setback& setback : entry.setbacks) {
    json["worse"].push_back({{"kind", setback.kind},
                             {"message", setback.text},
                             {"offset", setback.offset},
                             {"file", or_null(setback.file)},
                             {"line", setback.file.empty() ? Json() : Json(setback.line)},
                             {"old", setback.old},
                             {"new", setback.now}});
  }
  Json lines = Json::array();
  for (const analysis::DiffLine& line : entry.lines) {
    lines.push_back({{"old", side_json(line.old)},
                     {"new", side_json(line.now)},
                     {"differs", line.differs},
                     {"source", source_json(line.source ? binary::SourceLocation{*line.source}
                                                        : binary::SourceLocation())}});
  }
  json["lines"] = std::move(lines);
  json["lines_left_out"] = entry.lines_left_out;
  return json;
}

Json diff_heading(const analysis::DiffReport& report, analysis::Verdict verdict) {
  Json json = {{"status", diff_status(verdict)}, {"account", account_json(report.account)}};
  if (verdict == analysis::Verdict::kCannotTell) json["error"] = report.account.doubts().front();
  return json;
}

}  // namespace

Json deltas_json(const std::vector<analysis::Delta>& deltas) {
  Json json = Json::object();
  for (const auto& [name, old, now] : deltas)
    json[name] = {{"old", number_json(old)}, {"new", number_json(now)}};
  return json;
}

void write_diff_json(const analysis::DiffReport& report, analysis::Verdict verdict,
                     const Sink& write) {
  JsonWriter writer(write);
  writer.open_object(diff_heading(report, verdict));
  write_function_lists(
      report.functions.size(),
      [&](std::size_t index) { return report.functions[index].function().is_kernel; },
      [&](std::size_t index) { return entry_json(report.functions[index]); }, writer);
  writer.finish();
}

Json diff_json(const analysis::DiffReport& report, analysis::Verdict verdict) {
  Json json = diff_heading(report, verdict);
  for (const char* list : {"kernels", "device_functions"}) json[list] = Json::array();
  for (const analysis::FunctionDiff& entry : report.functions)
    json[entry.function().is_kernel ? "kernels" : "device_functions"].push_back(entry_json(entry));
  return json;
}

}  // namespace assay::report
