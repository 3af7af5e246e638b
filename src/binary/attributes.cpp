#include "binary/attributes.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace assay::binary {
namespace {

constexpr std::uint8_t kPayloadFormat = 4;

const std::map<int, std::string_view>& known_names() {
  static const std::map<int, std::string_view> kNames = {
#include "binary/attribute_names.inc"
  };
  return kNames;
}

Shape shape_of(const Attribute& attribute) {
  return {attribute.word(0), attribute.word(1), attribute.word(2)};
}

Parameter parameter_of(const Attribute& attribute) {
  const std::uint32_t place = attribute.word(1);
  const std::uint32_t traits = attribute.word(2);
  return {.ordinal = place & 0xffff,
          .offset = place >> 16,
          .size = attribute.id == AttributeId::kParameter ? traits >> 18 : traits & 0xffff};
}

}  // namespace

std::string Attribute::name() const {
  const int number = static_cast<int>(id);
  const auto known = known_names().find(number);
  return known == known_names().end() ? fmt::format("UNKNOWN_{}", number)
                                      : std::string(known->second);
}

std::vector<std::uint32_t> Attribute::values() const {
  std::size_t width = payload.size();
  if (format == kPayloadFormat) width = payload.size() % 4 == 0 ? 4 : 1;
  std::vector<std::uint32_t> numbers;
  for (std::size_t at = 0; at < payload.size(); at += width) {
    std::memcpy(&numbers.emplace_back(0), &payload[at], width);
  }
  return numbers;
}

std::uint32_t Attribute::word(std::size_t index) const {
  if (format != kPayloadFormat && index == 0 && !payload.empty()) return values().front();
  return base::load<std::uint32_t>(payload, index * 4, "an attribute's value");
}

std::vector<Attribute> parse_attributes(base::Bytes section) {
  constexpr std::string_view kWhat = "an .nv.info record";
  std::vector<Attribute> attributes;
  for (std::size_t at = section.find_first_not_of('\0'); at != base::Bytes::npos;
       at = section.find_first_not_of('\0', at)) {
    Attribute& attribute = attributes.emplace_back();
    attribute.format = base::load<std::uint8_t>(section, at, kWhat);
    attribute.id = base::load<AttributeId>(section, at + 1, kWhat);
    if (attribute.format > kPayloadFormat) {
      base::fail("damaged: an .nv.info record has the unknown format {}", attribute.format);
    }
    if (attribute.format == kPayloadFormat) {
      const auto size = base::load<std::uint16_t>(section, at + 2, kWhat);
      attribute.payload = base::slice(section, at + 4, size, kWhat);
      at += size;
    } else {
      attribute.payload = base::slice(section, at + 2, attribute.format - 1U, kWhat);
    }
    at += 4;
  }
  return attributes;
}

const Attribute* find_attribute(const std::vector<Attribute>& attributes, AttributeId id) {
  const auto found = std::ranges::find(attributes, id, &Attribute::id);
  return found == attributes.end() ? nullptr : &*found;
}

AttributeId attribute_named(std::string_view name) {
  const std::string upper = base::to_upper(name);
  std::string_view wanted = upper;
  base::consume(wanted, "EIATTR_");
  std::vector<std::string_view> names;
  for (const auto& [id, known] : known_names()) {
    if (known == wanted) return static_cast<AttributeId>(id);
    names.push_back(known);
  }
  // The spelling UNKNOWN_<id> stays valid after the id has gained a name.
  if (std::string_view digits = wanted; base::consume(digits, "UNKNOWN_")) {
    const auto id = base::parse_integer(digits);
    if (id && *id >= 0 && *id <= 255) return static_cast<AttributeId>(*id);
  }
  base::fail("unknown attribute '{}'{}", name, base::suggest(wanted, names));
}

std::optional<std::uint64_t> LaunchInfo::thread_limit() const {
  const std::optional<Shape>& shape = required_threads ? required_threads : max_threads;
  if (!shape) return std::nullopt;
  return std::uint64_t{(*shape)[0]} * (*shape)[1] * (*shape)[2];
}

LaunchInfo launch_info(base::Bytes section) {
  LaunchInfo info;
  for (const Attribute& attribute : parse_attributes(section)) {
    switch (attribute.id) {
      case AttributeId::kMaxThreads:
        info.max_threads = shape_of(attribute);
        break;
      case AttributeId::kRequiredThreads:
        info.required_threads = shape_of(attribute);
        break;
      case AttributeId::kClusterShape:
        info.cluster = shape_of(attribute);
        break;
      case AttributeId::kMaxClusterBlocks:
        info.max_cluster_blocks = attribute.word(0);
        break;
      case AttributeId::kMaxRegisters:
        info.max_registers = attribute.word(0);
        break;
      case AttributeId::kParameterBytes:
        info.parameter_bytes = attribute.word(0);
        break;
      case AttributeId::kParameterBank:
        info.parameters_start = attribute.word(1) & 0xffff;
        break;
      case AttributeId::kParameter:
      case AttributeId::kWideParameter:
        info.parameters.push_back(parameter_of(attribute));
        break;
      default:
        break;
    }
  }
  std::ranges::sort(info.parameters, {}, &Parameter::ordinal);
  return info;
}

std::vector<JumpTable> jump_tables(base::Bytes section) {
  std::vector<JumpTable> tables;
  for (const Attribute& attribute : parse_attributes(section)) {
    if (attribute.id != AttributeId::kIndirectBranchTargets) continue;
    // Each table holds the branch's offset, a reserved word, the count and the targets.
    for (std::size_t at = 0; at * 4 < attribute.payload.size();) {
      JumpTable& table = tables.emplace_back();
      table.branch_offset = attribute.word(at);
      const std::uint32_t count = attribute.word(at + 2);
      at += 3;
      for (std::uint32_t index = 0; index < count; ++index) {
        table.targets.push_back(attribute.word(at++));
      }
    }
  }
  return tables;
}

std::vector<std::uint32_t> spill_offsets(base::Bytes section) {
  constexpr std::uint32_t kSpillOrReload = 1;
  std::vector<std::uint32_t> offsets;
  for (const Attribute& attribute : parse_attributes(section)) {
    if (attribute.id != AttributeId::kAnnotations) continue;
    // Each entry has a kind and an offset. An entry of another kind may be longer, so it ends the
    // list.
    const std::vector<std::uint32_t> words = attribute.values();
    for (std::size_t at = 0; at + 1 < words.size() && words[at] == kSpillOrReload; at += 2)
      offsets.push_back(words[at + 1]);
  }
  return offsets;
}

std::optional<std::vector<std::uint32_t>> all_spill_offsets(base::Bytes section,
                                                            std::optional<int> toolkit) {
  constexpr int kFirstToolkitWithMarks = 126;
  constexpr std::size_t kEntryBytes = 8;
  std::vector<std::uint32_t> offsets = spill_offsets(section);
  std::size_t bytes = 0;
  for (const Attribute& attribute : parse_attributes(section)) {
    if (attribute.id == AttributeId::kAnnotations) bytes += attribute.payload.size();
  }
  if (bytes != offsets.size() * kEntryBytes ||
      (offsets.empty() && toolkit.value_or(0) < kFirstToolkitWithMarks))
    return std::nullopt;
  std::ranges::sort(offsets);
  return offsets;
}

}  // namespace assay::binary
