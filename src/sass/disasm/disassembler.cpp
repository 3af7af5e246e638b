#include "sass/disasm/disassembler.hpp"

#include <algorithm>

#include "sass/disasm/relative_text.hpp"
#include "sass/sass.hpp"

namespace assay::sass {
namespace {

// Starting nvdisasm costs as much as 17,000 words, and it holds about 350 bytes for each word.
constexpr std::size_t kSmallestBatch = 4'000;
constexpr std::size_t kLargestBatch = 200'000;

struct Batch {
  binary::Architecture arch;
  std::span<const Word> words;
  std::span<std::string> texts;
};

// Splits the work into batches of about equal size, enough to keep every core busy to the end.
std::vector<Batch> plan_batches(std::span<const Batch> work) {
  std::size_t total = 0;
  for (const Batch& whole : work) total += whole.words.size();
  const std::size_t wanted = base::round_up(total / kLargestBatch + 1, base::worker_count());
  const std::size_t size = std::max(total / wanted + 1, kSmallestBatch);
  std::vector<Batch> batches;
  for (const auto& [arch, words, texts] : work) {
    if (words.empty()) continue;
    const std::size_t count = std::max<std::size_t>((words.size() + size / 2) / size, 1);
    for (std::size_t part = 0; part < count; ++part) {
      const std::size_t begin = words.size() * part / count;
      const std::size_t length = words.size() * (part + 1) / count - begin;
      batches.push_back({arch, words.subspan(begin, length), texts.subspan(begin, length)});
    }
  }
  std::ranges::stable_sort(batches, std::greater(),
                           [](const Batch& batch) { return batch.words.size(); });
  return batches;
}

bool is_missing(std::string_view text) { return text.empty() || text == kNoTemplate; }

// Looks up the missing texts by shape, and those that have no template by the word itself. Returns
// whether all are known.
bool look_up(CodeBytes& function, const Layouts& layouts, const TextCache& cache) {
  auto& [arch, bytes, texts] = function;
  texts.resize(base::round_up(bytes.size(), kWordBytes) / kWordBytes);
  if (cache.is_empty()) return texts.empty();
  std::vector<Word> keys(texts.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (texts[index].empty()) keys[index] = layouts.key_of(word_at(bytes, index));
  }
  cache.find_all(keys, texts);

  std::vector<std::size_t> places;
  keys.clear();
  for (std::size_t index = 0; index < texts.size(); ++index) {
    if (!is_missing(texts[index])) continue;
    places.push_back(index);
    keys.push_back(text_key(word_at(bytes, index)));
  }
  std::vector<std::string_view> own(keys.size());
  cache.find_all(keys, own);
  for (std::size_t index = 0; index < own.size(); ++index) {
    if (!own[index].empty()) texts[places[index]] = own[index];
  }
  return std::ranges::none_of(own, &std::string_view::empty);
}

}  // namespace

Disassembler::Target& Disassembler::target(binary::Architecture arch) {
  if (const auto known = targets_.find(arch); known != targets_.end()) return known->second;
  Nvdisasm tool = Nvdisasm::find(arch, cache_);
  TextCache texts(cache_, arch, tool.version());
  return targets_.emplace(arch, Target{std::move(tool), Layouts(arch), std::move(texts)})
      .first->second;
}

// Returns the functions that still lack a text.
std::vector<CodeBytes*> Disassembler::find_texts(std::vector<CodeBytes*> functions) const {
  base::parallel_for(functions.size(), [&](std::size_t index) {
    const Target& target = targets_.at(functions[index]->arch);
    if (look_up(*functions[index], target.layouts, target.texts)) functions[index] = nullptr;
  });
  std::erase(functions, nullptr);
  return functions;
}

void Disassembler::ask(Inquiries& inquiries, const base::Progress& progress) {
  std::map<binary::Architecture, std::vector<std::string>> texts;
  std::vector<Batch> work;
  for (auto& [arch, inquiry] : inquiries) {
    const std::span<const Word> words = inquiry.start_round();
    texts[arch].resize(words.size());
    work.push_back({arch, words, texts[arch]});
  }
  const std::vector<Batch> batches = plan_batches(work);
  base::parallel_for(batches.size(), progress, "Disassembling", [&](std::size_t index) {
    const auto& [arch, words, answers] = batches[index];
    std::ranges::move(decode_anywhere(targets_.at(arch).tool, arch, words), answers.begin());
  });
  for (auto& [arch, inquiry] : inquiries) {
    if (!texts[arch].empty()) targets_.at(arch).texts.add(inquiry.finish_round(texts[arch]));
  }
}

void Disassembler::decode(std::span<CodeBytes> functions, const base::Progress& progress) {
  for (auto& [arch, known] : targets_) known.texts.close_merged_tables();
  std::vector<CodeBytes*> open;
  for (CodeBytes& function : functions) {
    target(function.arch);
    open.push_back(&function);
  }
  open = find_texts(std::move(open));

  // The second round decodes the words of the shapes that got no template in the first.
  Inquiries inquiries;
  for (const bool learns_shapes : {true, false}) {
    for (const CodeBytes* function : open) {
      const auto& [arch, bytes, texts] = *function;
      Inquiry& inquiry = inquiries.try_emplace(arch, target(arch).layouts).first->second;
      for (std::size_t index = 0; index < texts.size(); ++index) {
        if (learns_shapes && texts[index].empty()) {
          inquiry.add_shape_of(word_at(bytes, index));
        } else if (is_missing(texts[index])) {
          inquiry.add_alone(word_at(bytes, index));
        }
      }
    }
    if (open.empty()) return;
    ask(inquiries, progress);
    open = find_texts(std::move(open));
  }
  for (CodeBytes* function : open)
    std::ranges::replace(function->texts, kNoTemplate, std::string_view());
}

std::string_view WordPrinter::print(std::string_view stored, Word word, std::int64_t address) {
  return is_template(stored) ? fill_template(stored, word, address, buffer_)
                             : text_at(stored, address, scratch_);
}

std::optional<Code> CodeBytes::to_code() const {
  CodeBuilder builder(instruction_set(), texts.size());
  WordPrinter printer;
  for (Index index = 0; index < texts.size(); ++index) {
    if (texts[index].empty()) return std::nullopt;
    const std::uint32_t offset = index * kWordBytes;
    const Word word = word_at(bytes, index);
    builder.add(offset, printer.print(texts[index], word, offset), word);
  }
  return std::move(builder).finish();
}

}  // namespace assay::sass
