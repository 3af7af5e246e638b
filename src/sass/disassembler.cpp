#include "sass/disassembler.hpp"

#include <algorithm>
#include <utility>

#include "sass/relative_text.hpp"
#include "sass/word_set.hpp"

namespace assay::sass {
namespace {

// Starting nvdisasm costs as much as 17,000 words, and it holds about 350 bytes for each word.
constexpr std::size_t kSmallestBatch = 2'000;
constexpr std::size_t kLargestBatch = 200'000;

struct Batch {
  binary::Architecture arch;
  std::span<const Word> words;
  std::vector<std::string> texts;
};

Word word_at(base::Bytes bytes, std::size_t offset) {
  return base::load<Word>(bytes, offset, "an instruction");
}

// Equal batches, about as many as keep every core busy to the end.
std::vector<Batch> plan_batches(const std::map<binary::Architecture, WordSet>& unseen) {
  std::size_t total = 0;
  for (const auto& [arch, set] : unseen) total += set.words().size();
  const std::size_t wanted = base::round_up(total / kLargestBatch + 1, base::worker_count());
  const std::size_t size = std::max(total / wanted + 1, kSmallestBatch);
  std::vector<Batch> batches;
  for (const auto& [arch, set] : unseen) {
    const std::span<const Word> words = set.words();
    const std::size_t count = std::max<std::size_t>((words.size() + size / 2) / size, 1);
    for (std::size_t part = 0; part < count; ++part) {
      const std::size_t begin = words.size() * part / count;
      batches.push_back({arch, words.subspan(begin, words.size() * (part + 1) / count - begin), {}});
    }
  }
  std::ranges::stable_sort(batches, std::greater(),
                           [](const Batch& batch) { return batch.words.size(); });
  return batches;
}

}  // namespace

void Disassembler::prepare(std::span<const CodeBytes> functions, const base::Progress& progress) {
  for (const CodeBytes& function : functions) {
    if (targets_.contains(function.arch)) continue;
    Nvdisasm tool = Nvdisasm::find(function.arch);
    TextCache texts(cache_, function.arch, tool.version());
    targets_.emplace(function.arch, Target{std::move(tool), std::move(texts)});
  }

  std::vector<std::vector<Word>> missing(functions.size());
  base::parallel_for(functions.size(), [&](std::size_t index) {
    const auto& [arch, bytes] = functions[index];
    const TextCache& texts = targets_.at(arch).texts;
    for (std::size_t offset = 0; offset < bytes.size(); offset += kWordBytes) {
      const Word word = word_at(bytes, offset);
      if (texts.find(word).empty()) missing[index].push_back(word);
    }
  });
  std::map<binary::Architecture, WordSet> unseen;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (missing[index].empty()) continue;
    WordSet& set = unseen[functions[index].arch];
    for (const Word word : std::exchange(missing[index], {})) set.insert(word);
  }

  std::vector<Batch> batches = plan_batches(unseen);
  base::parallel_for(batches.size(), progress, "Disassembling", [&](std::size_t index) {
    Batch& batch = batches[index];
    batch.texts = decode_anywhere(tool(batch.arch), batch.arch, batch.words);
  });

  for (const auto& [arch, set] : unseen) {
    std::vector<TextTable::Entry> entries;
    entries.reserve(set.words().size());
    for (const Batch& batch : batches) {
      for (std::size_t index = 0; batch.arch == arch && index < batch.words.size(); ++index) {
        if (batch.texts[index].empty()) continue;
        entries.push_back({text_key(batch.words[index]), batch.texts[index]});
      }
    }
    targets_.at(arch).texts.add(entries);
  }
}

std::optional<Code> Disassembler::assemble_text(const CodeBytes& function) const {
  const TextCache& texts = targets_.at(function.arch).texts;
  CodeBuilder builder(function.bytes.size() / kWordBytes);
  std::string scratch;
  for (std::uint32_t offset = 0; offset < function.bytes.size(); offset += kWordBytes) {
    const Word word = word_at(function.bytes, offset);
    const std::string_view text = texts.find(word);
    if (text.empty()) return std::nullopt;
    builder.add(offset, text_at(text, offset, scratch), word);
  }
  return std::move(builder).finish();
}

}  // namespace assay::sass
