// Turns Caliper's annotations into NVTX ranges. Its macros and its interfaces for C, C++, Fortran
// and Python all end in three member functions, for which this file stands in.
#include <string>

#include "collector/guest/guest.hpp"
#include "collector/guest/nvtx_labels.hpp"

namespace {

using namespace assay::collector;

// This mirrors cali_variant_t.
struct Variant {
  std::uint64_t type_and_size;
  Word value;
};

// These values come from cali_types.h.
constexpr std::uint8_t kInteger = 2;
constexpr std::uint8_t kUnsigned = 3;
constexpr std::uint8_t kString = 4;
constexpr int kSkipsEventsOrIsHidden = 64 | 128;
constexpr int kIsNested = 256;

// An attribute is the kind of an annotation, such as "region" or "loop".
class Attribute {
 public:
  explicit Attribute(Word object) {
    static NextSymbol name("_ZNK4cali9Attribute10name_c_strEv");
    static NextSymbol properties("_ZNK4cali9Attribute10propertiesEv");
    if (name.get() == nullptr || properties.get() == nullptr) return;
    name_ = as_pointer<const char>(call_with(name.get(), {object}));
    properties_ = static_cast<int>(call_with(properties.get(), {object}));
  }

  [[nodiscard]] bool is_shown() const {
    return name_ != nullptr && (properties_ & kSkipsEventsOrIsHidden) == 0;
  }
  [[nodiscard]] const char* name() const { return name_; }

  // An attribute that need not nest with the others has a stack, and so a domain, of its own.
  [[nodiscard]] nvtxDomainHandle_t domain() const {
    const bool nests =
        (properties_ & kIsNested) != 0 || std::string_view(name_).starts_with("iteration#");
    return nvtxDomainCreateA(nests ? "Caliper" : name_);
  }

 private:
  const char* name_ = nullptr;
  int properties_ = 0;
};

// A text names its range. A number, such as a loop's iteration, becomes a payload.
void begin_range(const Attribute& attribute, const Variant& variant) {
  if (!attribute.is_shown()) return;
  const auto type = static_cast<std::uint8_t>(variant.type_and_size);
  const std::string label = type == kString ? std::string(as_pointer<const char>(variant.value),
                                                          variant.type_and_size >> 32)
                                            : attribute.name();
  nvtxEventAttributes_t event = event_named(label.c_str());
  if (type == kInteger || type == kUnsigned) {
    event.payloadType = NVTX_PAYLOAD_TYPE_INT64;
    event.payload.ullValue = variant.value;
  }
  nvtxDomainRangePushEx(attribute.domain(), &event);
}

void end_range(const Attribute& attribute) {
  if (attribute.is_shown()) nvtxDomainRangePop(attribute.domain());
}

}  // namespace

#define ASSAY_CALIPER_BEGIN "_ZN4cali7Caliper5beginERKNS_9AttributeERKNS_7VariantE"
#define ASSAY_CALIPER_END "_ZN4cali7Caliper3endERKNS_9AttributeE"
#define ASSAY_CALIPER_CHECKED_END \
  "_ZN4cali7Caliper20end_with_value_checkERKNS_9AttributeERKNS_7VariantE"

#pragma GCC visibility push(default)
extern "C" {

Word caliper_begin(Word caliper, Word attribute, const Variant* value) asm(ASSAY_CALIPER_BEGIN);
Word caliper_end(Word caliper, Word attribute) asm(ASSAY_CALIPER_END);
Word caliper_checked_end(Word caliper, Word attribute, Word value) asm(ASSAY_CALIPER_CHECKED_END);

Word caliper_begin(Word caliper, Word attribute, const Variant* value) {
  static NextSymbol next(ASSAY_CALIPER_BEGIN);
  begin_range(Attribute(attribute), *value);
  return call_with(next.get(), {caliper, attribute, as_word(value)});
}

Word caliper_end(Word caliper, Word attribute) {
  static NextSymbol next(ASSAY_CALIPER_END);
  end_range(Attribute(attribute));
  return call_with(next.get(), {caliper, attribute});
}

Word caliper_checked_end(Word caliper, Word attribute, Word value) {
  static NextSymbol next(ASSAY_CALIPER_CHECKED_END);
  end_range(Attribute(attribute));
  return call_with(next.get(), {caliper, attribute, value});
}
}
#pragma GCC visibility pop
