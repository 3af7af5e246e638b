#include "import/rocprof/csv_table.hpp"

#include <re2/re2.h>

#include "base/stop.hpp"
#include "base/text.hpp"
#include "import/rocprof/records.hpp"

namespace assay::importer::rocprof {
namespace {

constexpr std::size_t kBytesBeforeHeader = 8192;

// A file is of the first kind whose columns it has.
constexpr auto kCsvKinds = std::to_array<std::pair<CsvKind, std::string_view>>({
    {CsvKind::kCounters, "dispatch_id kernel_name counter_name counter_value"},
    {CsvKind::kKernels, "agent_id kernel_name start_timestamp end_timestamp"},
    {CsvKind::kCopies, "direction source_agent_id start_timestamp end_timestamp"},
    {CsvKind::kCalls, "domain function thread_id start_timestamp end_timestamp"},
    {CsvKind::kAgents, "logical_node_id agent_type name"},
});

struct Header {
  CsvKind kind;
  char separator;
  CsvRow columns;
  std::string_view rest;
};

CsvRow plain_headings(CsvRow row) {
  for (std::string& heading : row) {
    heading = base::to_lower(heading);
    std::ranges::replace(heading, ' ', '_');
  }
  return row;
}

std::optional<Header> header_at(std::string_view text) {
  for (const char separator : {',', ';', '\t', '|'}) {
    std::string_view rest = text;
    const CsvRow columns = plain_headings(take_row(rest, separator).value_or(CsvRow()));
    const auto has = [&](std::string_view name) { return std::ranges::count(columns, name) > 0; };
    for (const auto& [kind, needed] : kCsvKinds) {
      if (std::ranges::all_of(base::split(needed), has))
        return Header{kind, separator, columns, rest};
    }
  }
  return std::nullopt;
}

// A title may stand above the header.
std::optional<Header> find_header(std::string_view text) {
  const std::string start = base::to_lower(text.substr(0, kBytesBeforeHeader));
  for (std::size_t at = 0; at < start.size();) {
    const std::size_t end = std::min(start.find_first_of("\r\n", at), start.size());
    const std::string_view line = std::string_view(start).substr(at, end - at);
    if (base::contains(line, "agent") || base::contains(line, "timestamp") ||
        base::contains(line, "counter")) {
      if (auto header = header_at(text.substr(at))) return header;
    }
    at = end + 1;
  }
  return std::nullopt;
}

std::size_t lines_in(std::string_view text) {
  return std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

// Reads the digits themselves, since a time may have more of them than a double holds.
std::optional<std::int64_t> grouped_integer(std::string_view text, Decimal decimal) {
  if (!parse_localised(text, decimal) || text.find_first_of("eE-") != std::string_view::npos)
    return std::nullopt;
  std::string digits;
  std::ranges::copy_if(base::take_until(text, decimal == Decimal::kPoint ? '.' : ','),
                       std::back_inserter(digits), base::is_digit);
  if (text.find_first_not_of('0') != std::string_view::npos) return std::nullopt;
  return base::parse_integer(digits);
}

// Reads "1.234E+3", but not "1.23E+3", whose last digit is lost.
std::optional<std::int64_t> scientific_integer(std::string_view text) {
  static const RE2 kForm(R"((\d)[.,](\d+)[eE]\+?(\d\d?))", RE2::Latin1);
  std::string first;
  std::string rest;
  std::size_t exponent = 0;
  if (!RE2::FullMatch(text, kForm, &first, &rest, &exponent) || rest.size() != exponent)
    return std::nullopt;
  return base::parse_integer(first + rest);
}

}  // namespace

std::optional<CsvKind> csv_kind_of(base::Bytes bytes) {
  const std::string start = as_utf8(bytes.substr(0, 4 * kBytesBeforeHeader));
  const std::optional<Header> header = find_header(start);
  return header ? std::optional(header->kind) : std::nullopt;
}

CsvTable::CsvTable(base::Bytes bytes, std::optional<Decimal> decimal)
    : content_(as_utf8(bytes)), decimal_(decimal) {
  std::optional<Header> header = find_header(content_);
  if (!header) base::fail("does not have the columns of rocprofv3's CSV");
  kind_ = header->kind;
  separator_ = header->separator;
  header_ = std::move(header->columns);
  body_ = header->rest;
  first_line_ = 1 + lines_in(std::string_view(content_).substr(0, content_.size() - body_.size()));
  for (std::size_t at = 0; at < header_.size(); ++at) {
    if (!columns_.try_emplace(header_[at], at).second && !header_[at].empty())
      base::fail("has two columns named '{:.40}'", header_[at]);
  }
}

void CsvTable::for_each_row(const std::function<void()>& visit) {
  std::size_t width = header_.size();
  while (header_[width - 1].empty()) --width;
  const auto is_blank = [](const std::string& cell) { return cell.empty(); };
  for (std::string_view rest = body_; !rest.empty();) {
    base::stop_if_asked();
    const std::string_view before = body_.substr(0, body_.size() - rest.size());
    try {
      std::optional<CsvRow> row = take_row(rest, separator_);
      if (!row) base::fail("truncated or damaged: its quotes do not match");
      row_ = std::move(*row);
      if (std::ranges::all_of(row_, is_blank)) continue;
      if (row_.size() < width || !std::ranges::all_of(std::span(row_).subspan(width), is_blank))
        base::fail("truncated or damaged: it has {} cells, not {}", row_.size(), width);
      if (base::to_lower(row_[width - 1]) == header_[width - 1] && plain_headings(row_) == header_)
        continue;
      visit();
    } catch (const Error& error) {
      base::fail_like(error,
                      fmt::format("line {}: {}", first_line_ + lines_in(before), error.what()));
    }
  }
}

std::string_view CsvTable::text(std::string_view column) const {
  while (!column.empty()) {
    const auto found = columns_.find(base::take_until(column, ' '));
    if (found != columns_.end()) return row_[found->second];
  }
  return {};
}

std::optional<std::int64_t> CsvTable::whole(std::string_view column) const {
  std::string_view cell = text(column);
  if (cell.empty()) return std::nullopt;
  // An agent is "Agent 1", or with another --agent-index "GPU 1".
  if (column.ends_with("agent_id")) cell.remove_prefix(cell.rfind(' ') + 1);
  if (std::ranges::all_of(cell, base::is_digit)) {
    if (const auto number = base::parse_integer(cell)) return number;
  }
  const auto with_point = grouped_integer(cell, decimal_.value_or(Decimal::kPoint));
  const auto with_comma = grouped_integer(cell, decimal_.value_or(Decimal::kComma));
  // rocprofv3 writes no decimals here, so "1,000" and "1.000" are both a thousand.
  if (with_point || with_comma) return std::max(with_point, with_comma);
  if (const auto number = scientific_integer(cell)) return number;
  base::fail("'{:.40}' in the column {} is not a whole number{}", cell, column,
             base::contains(base::to_lower(cell), "e+")
                 ? "; a spreadsheet has rounded it, so use the file as rocprofv3 wrote it"
                 : "");
}

std::uint32_t CsvTable::id(std::string_view column) const {
  return checked_id(whole(column), column);
}

std::uint32_t CsvTable::id_or_zero(std::string_view column) const {
  return checked_id(whole(column).value_or(0), column);
}

Decimal CsvTable::decimal_of(std::string_view column) {
  if (decimal_) return *decimal_;
  std::optional<Decimal> shown;
  std::string unsure;
  for_each_row([&] {
    const auto with_point = parse_localised(text(column), Decimal::kPoint);
    const auto with_comma = parse_localised(text(column), Decimal::kComma);
    if (with_point && with_comma && with_point != with_comma) unsure = text(column);
    if (!shown && with_point.has_value() != with_comma.has_value())
      shown = with_point ? Decimal::kPoint : Decimal::kComma;
  });
  if (!shown && !unsure.empty()) {
    base::fail(
        "'{}' could have a decimal point or a decimal comma; say which with `assay import "
        "--decimal`",
        unsure);
  }
  return shown.value_or(Decimal::kPoint);
}

}  // namespace assay::importer::rocprof
