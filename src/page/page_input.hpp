// Gathers what the page holds about one input. viewer/types.d.ts describes each section's JSON.
#pragma once

#include <map>
#include <set>

#include "page/page.hpp"
#include "report/format/json.hpp"
#include "run/scope.hpp"

namespace assay::report {

// Prints JSON with each "<" escaped, so that it cannot end the script element around it.
std::string embedded(const Json& json);

// Returns the name, cut to a length that a page can afford.
std::string page_name(std::string_view name);

class PageInput {
 public:
  PageInput(std::string title, std::string sort, std::size_t bytes)
      : name(std::move(title)), kind(std::move(sort)), bytes_(bytes) {}

  // Returns this share of all the bytes that the input may take.
  [[nodiscard]] std::size_t allowance(double share) const {
    return static_cast<std::size_t>(share * static_cast<double>(bytes_));
  }

  // Adds a section, calling `build` with ever smaller limits until its JSON fits in `bytes`.
  // `build` may add notes to `summarised`.
  void fit(const std::string& section, std::size_t bytes, std::size_t limit,
           const std::function<Json(std::size_t limit)>& build);

  // Adds a section, cutting its longest lists until it fits. Each list must put what matters first.
  void fit_lists(const std::string& section, std::size_t bytes, const Json& json);

  // Asks for the source text around this line, and returns the file's number in the page.
  std::size_t cite(const std::string& file, std::int64_t line);

  // Adds the section "sources", and returns the files whose text it holds. The text is taken from
  // `run` if that holds it.
  std::vector<std::string> add_sources(std::size_t bytes, bool has_text, const run::Run* run);

  std::string name;
  std::string kind;
  std::string opens_on = "summary";
  std::vector<std::string> doubts;
  std::vector<std::string> notes;  // worth knowing, but no reason to doubt the page
  std::vector<std::string> summarised;
  std::map<std::string, std::string> sections;

 private:
  struct Cited {
    std::size_t number = 0;
    std::set<std::int64_t> lines;
  };

  std::size_t bytes_;
  std::map<std::string, Cited> cited_;
};

}  // namespace assay::report
