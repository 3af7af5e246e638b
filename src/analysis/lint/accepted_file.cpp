#include "analysis/lint/accepted_file.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

namespace assay::analysis {
namespace {

constexpr std::string_view kAcceptedHeading = "assay-accepted ";

std::uint64_t accepted_number(std::string_view field, std::string_view key) {
  std::string_view text = field;
  const bool is_named = base::take_until(text, '=') == key;
  const std::int64_t number = base::parse_integer(text).value_or(-1);
  if (!is_named || number < 0) base::fail("expected {}=NUMBER, not '{}'", key, field);
  return static_cast<std::uint64_t>(number);
}

AcceptedFinding accepted_in(std::string_view line) {
  if (line.starts_with("<<<<<<<") || line.starts_with("======="))
    base::fail("holds an unresolved merge conflict");
  const std::vector<std::string_view> fields = base::split(line);
  if (fields.size() != 5 && fields.size() != 6)
    base::fail("expected RULE KERNEL ARCH count=NUMBER in_loops=NUMBER [cost=NUMBER]");
  const binary::Architecture none;
  return {.rule = std::string(fields[0]),
          .name = std::string(fields[1]),
          .arch = fields[2] == none.name() ? none : binary::Architecture::parse(fields[2]),
          .in_loops = accepted_number(fields[4], "in_loops"),
          .count = accepted_number(fields[3], "count"),
          .cost = fields.size() == 6 ? accepted_number(fields[5], "cost") : 0};
}

}  // namespace

std::vector<AcceptedFinding> read_accepted(const std::filesystem::path& path) {
  const std::string name = path.string();
  if (std::error_code ignored; !std::filesystem::exists(path, ignored))
    base::fail<base::NoSuchFile>("{}: no such file; lint writes it with --accept", name);
  const std::string text = base::read_file(path);
  std::string_view rest = text;
  base::consume(rest, "\xef\xbb\xbf");
  if (!base::consume(rest, kAcceptedHeading))
    base::fail("{}: is not a file of accepted findings", name);
  if (const std::string_view version = base::trim(base::take_until(rest, '\n')); version != "1")
    base::fail("{}: this release reads accepted findings of version 1, not {}", name, version);
  // The file needs no last line: if it is cut short, it only accepts less.
  std::vector<AcceptedFinding> findings;
  for (std::size_t number = 2; !rest.empty(); ++number) {
    const std::string_view line = base::trim(base::take_until(rest, '\n'));
    if (line.empty() || line.starts_with('#')) continue;
    findings.push_back(
        base::about(fmt::format("{}:{}", name, number), [&] { return accepted_in(line); }));
  }
  return findings;
}

void write_accepted(const std::filesystem::path& path, std::vector<AcceptedFinding> findings) {
  std::ranges::sort(findings);
  std::string text =
      fmt::format("{}1\n# Written by `assay lint --accept`. Only findings beyond these fail.\n",
                  kAcceptedHeading);
  for (const auto& [rule, name, arch, in_loops, count, cost] : findings) {
    if (name.empty() || std::ranges::any_of(name, base::is_space))
      base::fail("{}: the name '{}' cannot be stored", path.string(), name);
    text += fmt::format("{} {} {} count={} in_loops={}{}\n", rule, name, arch.name(), count,
                        in_loops, cost == 0 ? "" : fmt::format(" cost={}", cost));
  }
  base::write_atomically(path, text);
}

}  // namespace assay::analysis
