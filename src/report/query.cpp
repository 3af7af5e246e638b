#include <fmt/ranges.h>

#include "base/text.hpp"
#include "report/json.hpp"
#include "report/trace.hpp"

namespace assay::report {
namespace {

std::string plain_text(const run::Value& value, std::string_view null) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value)) return fmt::to_string(*real);
  const auto* text = std::get_if<std::string>(&value);
  return text == nullptr ? std::string(null) : *text;
}

// A spreadsheet would run text that starts like a formula; an apostrophe keeps it text.
std::string csv_text(std::string_view text) {
  const std::string_view visible = base::trim(text);
  const bool is_formula = !visible.empty() && base::contains("=+-@", visible.substr(0, 1));
  if (!is_formula && !text.empty() && text.find_first_of(",;\t\"\r\n") == std::string_view::npos)
    return std::string(text);
  std::string quoted = is_formula ? "\"'" : "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

void write_query_table(run::UserQuery& query, const Style& style, const Sink& write) {
  std::vector<std::string> headings;
  for (const std::string& column : query.columns()) headings.push_back(printable(column));
  Table table(headings);
  for (std::vector<run::Value> row; query.next(row);) {
    std::vector<std::string> cells;
    for (const run::Value& value : row) cells.push_back(plain_text(value, "-"));
    table.add(std::move(cells));
  }
  write(table.render(style));
}

void write_query_csv(run::UserQuery& query, const Sink& write) {
  std::vector<run::Value> row(query.columns().begin(), query.columns().end());
  do {
    std::vector<std::string> cells;
    for (const run::Value& value : row) {
      const auto* text = std::get_if<std::string>(&value);
      cells.push_back(text == nullptr ? plain_text(value, "") : csv_text(*text));
    }
    write(fmt::format("{}\n", fmt::join(cells, ",")));
  } while (query.next(row));
}

std::string row_json(const std::vector<std::string>& columns, const std::vector<run::Value>& row) {
  Json object = Json::object();
  for (std::size_t at = 0; at < columns.size(); ++at) {
    object[columns[at]] = std::visit(
        []<class T>(const T& value) {
          if constexpr (std::is_same_v<T, std::monostate>) {
            return Json();
          } else {
            return Json(value);
          }
        },
        row[at]);
  }
  return dump(object);
}

}  // namespace assay::report
