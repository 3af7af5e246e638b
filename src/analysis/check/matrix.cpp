#include "analysis/check/matrix.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>
#include <set>
#include <utility>

namespace assay::analysis {
namespace {

constexpr std::size_t kMostCombinations = 1000;

// The text for each placeholder, such as "type" or "type.cpp".
using Placeholders = std::map<std::string, std::string, std::less<>>;

struct Axis {
  std::string name;
  const toml::node* node = nullptr;
  std::vector<Placeholders> values;
  std::vector<std::string> labels;
};

void require_placeholder_name(const TomlReader& file, const toml::node& node,
                              std::string_view name) {
  if (name.empty() || base::is_digit(name.front()) || !std::ranges::all_of(name, base::is_word))
    file.fail_at(
        node,
        fmt::format("'{}' must hold only letters, digits and '_', and start with no digit", name));
}

std::string text_of_value(const TomlReader& file, const toml::node& node, std::string_view key) {
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  return node.is_string() ? node.as_string()->get() : file.text_or_number(node, key);
}

// Returns the entries of a table in the order of the file.
std::vector<std::pair<std::string, const toml::node*>> entries_in_order(const toml::table& table) {
  std::vector<std::pair<std::string, const toml::node*>> entries;
  for (const auto& [key, node] : table) entries.emplace_back(key.str(), &node);
  std::ranges::sort(entries, {}, [](const auto& entry) { return entry.second->source().begin; });
  return entries;
}

Axis read_axis(const TomlReader& file, const std::string& name, const toml::node& node) {
  require_placeholder_name(file, node, name);
  Axis axis = {name, &node};
  for (const toml::node* item : file.items(node, name)) {
    Placeholders value;
    std::vector<std::string> texts;
    if (item->is_table()) {
      for (const auto& [field, text] :
           entries_in_order(file.table(*item, name, R"({ cpp = "float", sass = "f32" })"))) {
        require_placeholder_name(file, *text, field);
        texts.push_back(value[fmt::format("{}.{}", name, field)] =
                            text_of_value(file, *text, field));
      }
    } else {
      texts.push_back(value[name] = text_of_value(file, *item, name));
    }
    if (std::ranges::count(axis.values, value) > 0)
      file.fail_at(*item, fmt::format("'{}' has this value twice", name));
    axis.values.push_back(std::move(value));
    axis.labels.push_back(fmt::format("{}={}", name, fmt::join(texts, "/")));
  }
  return axis;
}

// Fills the values of one combination into a check, and notes which axes that used.
class Filler {
 public:
  Filler(const TomlReader& file, Placeholders values) : file_(file), values_(std::move(values)) {}

  std::set<std::string> take_used() { return std::exchange(used_, {}); }

  void fill(toml::node& node) {
    if (auto* text = node.as_string()) *text = filled(text->get(), node);
    if (auto* list = node.as_array()) {
      for (toml::node& item : *list) fill(item);
    }
    if (auto* table = node.as_table()) fill_table(*table);
  }

 private:
  void fill_table(toml::table& table) {
    for (const auto& [key, place] : entries_in_order(table)) {
      toml::node& node = *table.get(key);
      fill(node);
      const std::string new_key = filled(key, node);
      if (new_key == key) continue;
      if (table.contains(new_key))
        file_.fail_at(node, fmt::format("with the matrix's values, '{}' is there twice", new_key));
      node.visit([&](auto& value) { table.insert(new_key, std::move(value)); });
      table.erase(key);
    }
  }

  // A name in braces is a placeholder. A pattern's {3} is none.
  std::string filled(std::string_view text, const toml::node& node) {
    std::string result;
    for (std::size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
      result += text.substr(0, open);
      text.remove_prefix(open + 1);
      const std::string_view name = text.substr(0, text.find('}'));
      const auto is_part = [](char c) { return base::is_word(c) || c == '.'; };
      if (name.empty() || name.size() == text.size() || base::is_digit(name.front()) ||
          !std::ranges::all_of(name, is_part)) {
        result += '{';
        continue;
      }
      const auto value = values_.find(name);
      if (value == values_.end()) {
        file_.fail_at(node, fmt::format("the matrix has no '{}'{}", name,
                                        base::suggest(name, values_ | std::views::keys)));
      }
      result += value->second;
      used_.emplace(name.substr(0, name.find('.')));
      text.remove_prefix(name.size() + 1);
    }
    return result.append(text);
  }

  const TomlReader& file_;
  Placeholders values_;
  std::set<std::string> used_;
};

template <class Table>
auto& check_at(Table& root, std::size_t index) {
  auto& checks = *root.get("check");
  return *(checks.is_array() ? *checks.as_array()->get(index) : checks).as_table();
}

}  // namespace

void expand_matrix(const TomlReader& file, std::size_t index,
                   const std::function<void(const toml::table&, const std::string&)>& read) {
  const toml::node& matrix = *check_at(file.root(), index).get("matrix");
  std::vector<Axis> axes;
  std::size_t combinations = 1;
  for (const auto& [name, node] :
       entries_in_order(file.table(matrix, "matrix", R"({ type = ["f32", "f64"] })"))) {
    combinations *= axes.emplace_back(read_axis(file, name, *node)).values.size();
    if (combinations > kMostCombinations)
      file.fail_at(matrix, fmt::format("the matrix has over {} combinations", kMostCombinations));
  }
  for (std::size_t combination = 0; combination < combinations; ++combination) {
    Placeholders values;
    std::vector<std::string> labels;
    std::size_t stride = combinations;
    for (const Axis& axis : axes) {
      stride /= axis.values.size();
      const std::size_t at = combination / stride % axis.values.size();
      values.insert(axis.values[at].begin(), axis.values[at].end());
      labels.push_back(axis.labels[at]);
    }
    toml::table root = file.copy_of_root();
    toml::table& check = check_at(root, index);
    check.erase("matrix");
    Filler filler(file, std::move(values));
    if (toml::node* name = check.get("name")) filler.fill(*name);
    const std::set<std::string> in_name = filler.take_used();
    for (auto&& [key, node] : check) {
      if (key.str() != "name") filler.fill(node);
    }
    // An unused axis would repeat one check, and look as if each of its values had been tried.
    const std::set<std::string> used = filler.take_used();
    std::vector<std::string> unnamed;
    for (std::size_t at = 0; at < axes.size(); ++at) {
      const std::string& name = axes[at].name;
      if (!used.contains(name)) {
        file.fail_at(
            *axes[at].node,
            fmt::format(
                R"(no selection or assertion uses the matrix's '{0}'; put it in as {{{0}}}, as in arch = "{{arch}}")",
                name));
      }
      if (!in_name.contains(name)) unnamed.push_back(labels[at]);
    }
    const std::string suffix =
        unnamed.empty() ? "" : fmt::format(" [{}]", fmt::join(unnamed, ", "));
    try {
      read(check, suffix);
    } catch (const Error& error) {
      base::fail("{} (with {})", error.what(), fmt::join(labels, ", "));
    }
  }
}

}  // namespace assay::analysis
