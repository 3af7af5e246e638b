#include "sass/disasm/relative_text.hpp"

#include "base/text.hpp"
#include "sass/disasm/listing_line.hpp"
#include "sass/isa/syntax.hpp"
#include "sass/isa/terms.hpp"

namespace assay::sass {
namespace {

// Words are decoded far above 2^32, where a target stands out from every 32-bit immediate. That
// finds relative operands of any opcode in one run of nvdisasm.
constexpr std::int64_t kFarAddress = 0x2b5a'0000'0000;
constexpr std::int64_t kOtherAddress = 0x1c6d'0000'0000;
constexpr std::int64_t kReach = std::int64_t{1} << 36;
constexpr std::string_view kFarPrefix = "0x2b";

// A 64-bit immediate could look like a target. These opcodes never have one; the rest are decoded
// at a second address to find out.
constexpr std::string_view kCertainlyRelative = "BRA BSSY CALL LEPC RET WARPSYNC";

// Relative text consists of this mark, a Hole, and then the text without the target.
constexpr char kRelativeMark = '\1';

struct Hole {
  std::int64_t position;
  std::int64_t distance;
};

std::optional<std::string> with_hole(std::string_view text, std::int64_t address) {
  for (std::size_t at = text.find(kFarPrefix); at != std::string_view::npos;
       at = text.find(kFarPrefix, at + 1)) {
    const std::size_t end =
        std::min(text.find_first_not_of("0123456789abcdef", at + 2), text.size());
    const std::int64_t target = base::parse_integer(text.substr(at, end - at)).value_or(0);
    if (target < address - kReach || target > address + kReach) continue;
    const Hole hole = {static_cast<std::int64_t>(at), target - address};
    return fmt::format("{}{}{}{}", kRelativeMark, base::bytes_of(hole), text.substr(0, at),
                       text.substr(end));
  }
  return std::nullopt;
}

// A target out of reach gets no hole. Apart from it, only a move ends with so wide a number.
bool may_end_with_farther_target(std::string_view text) {
  const std::size_t at = text.rfind("0x");
  return at != std::string_view::npos && base::parse_hex(text.substr(at + 2)) > UINT32_MAX &&
         !base::has_item("MOV UMOV", opcode_of(text));
}

std::int64_t address_of(std::int64_t start, std::size_t index) {
  return start + static_cast<std::int64_t>(index * kWordBytes);
}

}  // namespace

std::vector<std::string> decode_anywhere(const Nvdisasm& tool, binary::Architecture arch,
                                         std::span<const Word> words) {
  std::vector<std::string> texts = tool.decode(arch, words, kFarAddress);
  std::vector<Word> doubtful;
  std::vector<std::pair<std::size_t, std::string>> if_relative;
  for (std::size_t index = 0; index < texts.size(); ++index) {
    auto relative = with_hole(texts[index], address_of(kFarAddress, index));
    if (!relative && !may_end_with_farther_target(texts[index])) continue;
    if (relative && base::has_item(kCertainlyRelative, opcode_of(texts[index]))) {
      texts[index] = std::move(*relative);
    } else {
      doubtful.push_back(words[index]);
      if_relative.emplace_back(index, relative.value_or(""));
    }
  }
  if (doubtful.empty()) return texts;

  const std::vector<std::string> moved = tool.decode(arch, doubtful, kOtherAddress);
  std::string scratch;
  for (std::size_t probe = 0; probe < moved.size(); ++probe) {
    const auto& [index, relative] = if_relative[probe];
    if (moved[probe] == texts[index]) continue;
    const bool rebases =
        moved[probe] == text_at(relative, address_of(kOtherAddress, probe), scratch);
    texts[index] = rebases ? relative : "";
  }
  return texts;
}

std::string_view text_at(std::string_view text, std::int64_t address, std::string& scratch) {
  if (!text.starts_with(kRelativeMark)) return text;
  const auto hole = base::load<Hole>(text, 1, "a cached branch");
  scratch = text.substr(1 + sizeof hole);
  scratch.insert(static_cast<std::size_t>(hole.position), address_text(address + hole.distance));
  return scratch;
}

}  // namespace assay::sass
