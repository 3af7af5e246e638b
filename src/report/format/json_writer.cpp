#include "report/format/json_writer.hpp"

#include <utility>

#include "base/in_order.hpp"
#include "base/parallel.hpp"

namespace assay::report {

constexpr std::size_t kPieceBytes = std::size_t{64} << 10;

std::string JsonWriter::printed_members(const Json& object) {
  const std::string text = dump(object);
  return text.substr(1, text.size() - 2);
}

void JsonWriter::start_value() {
  if (text_.size() >= kPieceBytes) {
    write_(text_);
    text_.clear();
  }
  if (needs_comma_) text_ += ',';
  needs_comma_ = false;
}

void JsonWriter::open_object(const Json& members) {
  start_value();
  text_ += '{';
  closers_ += '}';
  if (!members.empty()) add_members(members);
}

void JsonWriter::open_list(std::string_view key) {
  start_value();
  text_.append("\"").append(key).append("\":[");
  closers_ += ']';
}

void JsonWriter::add_printed(std::string_view text) {
  if (text.empty()) return;
  start_value();
  if (text.size() >= kPieceBytes) {
    write_(std::exchange(text_, {}));
    write_(text);
  } else {
    text_ += text;
  }
  needs_comma_ = true;
}

void JsonWriter::close() {
  text_ += closers_.back();
  closers_.pop_back();
  needs_comma_ = true;
}

void JsonWriter::finish(std::string_view ending) {
  while (depth() > 0) close();
  write_(text_.append(ending));
  text_.clear();
}

void write_function_lists(std::size_t count, const std::function<bool(std::size_t)>& is_kernel,
                          const std::function<Json(std::size_t)>& describe, JsonWriter& writer) {
  write_function_lists(
      count, is_kernel,
      [&](std::size_t index, std::string& text) { text += dump(describe(index)); }, writer);
}

void write_function_lists(std::size_t count, const std::function<bool(std::size_t)>& is_kernel,
                          const std::function<void(std::size_t, std::string&)>& print,
                          JsonWriter& writer) {
  constexpr std::size_t kPiece = 256;
  for (const bool kernels : {true, false}) {
    writer.open_list(kernels ? "kernels" : "device_functions");
    std::vector<std::size_t> members;
    for (std::size_t index = 0; index < count; ++index) {
      if (is_kernel(index) == kernels) members.push_back(index);
    }
    base::InOrder<std::string> output([&](const std::string& items) { writer.add_printed(items); });
    base::parallel_for(base::round_up(members.size(), kPiece) / kPiece, [&](std::size_t piece) {
      std::string items;
      items.reserve(4 * kPieceBytes);
      const std::size_t end = std::min((piece + 1) * kPiece, members.size());
      for (std::size_t at = piece * kPiece; at < end; ++at) {
        if (!items.empty()) items += ',';
        print(members[at], items);
      }
      output.put(piece, std::move(items));
    });
    writer.close();
  }
}

}  // namespace assay::report
