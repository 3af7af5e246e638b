#include "page/page_input.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "binary/names.hpp"
#include "report/format/source_text.hpp"

namespace assay::report {
namespace {

Json shortened(const Json& json, std::size_t most, std::set<std::string>& cut,
               const std::string& key) {
  constexpr std::size_t kLongestText = 4000;
  if (json.is_string()) return json.get_ref<const std::string&>().substr(0, kLongestText);
  if (!json.is_structured()) return json;
  Json result = json.is_array() ? Json::array() : Json::object();
  if (json.is_object()) {
    for (const auto& item : json.items())
      result[item.key()] = shortened(item.value(), most, cut, item.key());
    return result;
  }
  if (json.size() > most) cut.insert(key);
  for (std::size_t at = 0; at < std::min(json.size(), most); ++at)
    result.push_back(shortened(json[at], most, cut, key));
  return result;
}

// A run from someone else could name any file as its source, and the page is made to be shared.
bool is_source_code(const std::filesystem::path& path) {
  constexpr std::string_view kExtensions =
      ".c .cc .cpp .cxx .c++ .cu .cuh .h .hh .hpp .hxx .inl .inc .ipp .tcc .tpp .py .pyx .f .f90 "
      ".f95 .f03 .for .cuf .jl .rs .ptx";
  std::error_code ignored;
  const std::filesystem::path real = std::filesystem::canonical(path, ignored);
  return base::has_item(kExtensions, base::to_lower(real.extension().string())) ||
         (!real.has_extension() && base::contains(real.native(), "/include/"));
}

std::vector<std::string> lines_of(const std::string& file, const run::Run* run) {
  if (run != nullptr) {
    run::SqlStatement row =
        run->database().query("SELECT content FROM files WHERE kind = 'source' AND name = ?", file);
    if (row.next()) return source_lines(row.text(0));
  }
  return is_source_code(file) ? read_source_lines(file) : std::vector<std::string>();
}

// Returns the stretches of text around the cited lines, each with the number of its first line.
Json excerpts(const std::vector<std::string>& lines, const std::set<std::int64_t>& cited,
              std::int64_t around) {
  Json stretches = Json::array();
  std::int64_t next = 0;  // the first line that is not yet in a stretch
  for (const std::int64_t line : cited) {
    if (line < 1 || line > std::ssize(lines)) continue;
    const std::int64_t first = std::max({line - around, next, std::int64_t{1}});
    if (first > next) stretches.push_back({{"first", first}, {"lines", Json::array()}});
    for (next = first; next <= std::min(line + around, std::ssize(lines)); ++next)
      stretches.back()["lines"].push_back(lines[next - 1]);
  }
  return stretches;
}

}  // namespace

std::string embedded(const Json& json) {
  std::string text;
  for (const char c : dump(json)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

std::string page_name(std::string_view name) {
  constexpr std::size_t kLongest = 240;
  return printable(name.size() > kLongest ? binary::shorten(name, kLongest) : name);
}

void PageInput::fit(const std::string& section, std::size_t bytes, std::size_t limit,
                    const std::function<Json(std::size_t)>& build) {
  const std::size_t before = summarised.size();
  while (true) {
    summarised.resize(before);
    std::string text = embedded(build(limit));
    if (text.size() <= bytes) {
      sections[section] = std::move(text);
      return;
    }
    if (limit <= 1) break;
    const double share =
        std::min(0.7, static_cast<double>(bytes) / static_cast<double>(text.size()));
    limit = std::max<std::size_t>(static_cast<std::size_t>(share * static_cast<double>(limit)), 1);
  }
  summarised.resize(before);
  summarised.push_back(fmt::format("The {} did not fit. Give fewer files.", section));
}

void PageInput::fit_lists(const std::string& section, std::size_t bytes, const Json& json) {
  constexpr std::size_t kLongest = 2000;
  fit(section, bytes, kLongest, [&](std::size_t most) {
    std::set<std::string> cut;
    Json result = shortened(json, most, cut, section);
    for (const std::string& key : cut)
      summarised.push_back(
          fmt::format("The {} shows only the first {} of its {}.", section, most, key));
    return result;
  });
}

std::size_t PageInput::cite(const std::string& file, std::int64_t line) {
  Cited& cited = cited_.try_emplace(file, Cited{cited_.size()}).first->second;
  cited.lines.insert(line);
  return cited.number;
}

std::vector<std::string> PageInput::add_sources(std::size_t bytes, bool has_text,
                                                const run::Run* run) {
  constexpr std::int64_t kAround = 40;
  std::vector<const decltype(cited_)::value_type*> in_order(cited_.size());
  for (const auto& entry : cited_) in_order[entry.second.number] = &entry;
  std::vector<std::string> included;
  fit("sources", bytes, cited_.size(), [&](std::size_t most) {
    Json files = Json::array();
    included.clear();
    for (const auto* entry : in_order) {
      const auto& [file, cited] = *entry;
      const bool is_wanted = has_text && files.size() < most;
      Json stretches = excerpts(is_wanted ? lines_of(file, run) : std::vector<std::string>(),
                                cited.lines, kAround);
      if (!stretches.empty()) included.push_back(display_path(file));
      files.push_back(
          {{"path", printable(display_path(file))}, {"stretches", std::move(stretches)}});
    }
    if (has_text && most < cited_.size())
      summarised.push_back(fmt::format("Only the first {} of {} source files have their text.",
                                       most, cited_.size()));
    return Json{{"files", std::move(files)}, {"has_text", has_text}};
  });
  return included;
}

}  // namespace assay::report
