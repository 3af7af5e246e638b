// Compares the disassembler, on an empty cache, with nvdisasm on each distinct word of some files.
// That costs a small part of what cuobjdump would take for them.
#include <CLI/CLI.hpp>
#include <random>
#include <set>

#include "binary/elf.hpp"
#include "program/program.hpp"
#include "sass/disasm/disassembler.hpp"
#include "sass/disasm/probes.hpp"
#include "sass/isa/syntax.hpp"

namespace assay::sass {
namespace {

struct Options {
  std::vector<std::string> files;
  std::vector<std::string> archs;
  std::size_t every = 1;
  std::size_t most = SIZE_MAX;
  std::size_t random = 0;
  std::uint64_t seed = 1;
  bool sweeps = false;
  bool lists_gaps = false;
};

using Random = std::mt19937_64;

constexpr int kFirstControlBit = 105;

struct DistinctWords {
  WordSet keys;
  std::vector<Word> words;
  std::uint64_t instructions = 0;

  void add(Word word) {
    ++instructions;
    if (keys.insert(text_key(word))) words.push_back(word);
  }
};

std::map<binary::Architecture, DistinctWords> read_words(const Options& options) {
  std::vector<binary::Architecture> archs;
  for (const std::string& arch : options.archs) archs.push_back(binary::Architecture::parse(arch));
  std::map<binary::Architecture, DistinctWords> found;
  std::map<binary::Architecture, std::size_t> cubins;
  for (const std::string& file : options.files) {
    const program::Program program(file);
    for (std::size_t index = 0; index < program.images().size(); ++index) {
      const binary::Image& image = program.images()[index];
      if (!program.reads(image) || !binary::any_selects(archs, image.arch) ||
          cubins[image.arch]++ % options.every != 0)
        continue;
      program.with_image(index, [&](base::Bytes bytes) {
        const binary::Elf cubin(bytes);
        for (const binary::Section& section : cubin.sections()) {
          if (!section.name.starts_with(".text.")) continue;
          DistinctWords& words = found[image.arch];
          for (std::size_t at = 0; at < section.data.size() / kWordBytes; ++at)
            words.add(word_at(section.data, at));
        }
      });
    }
  }
  return found;
}

// Shuffles the words, and puts one of each shape first. Returns how many those are.
std::size_t put_shapes_first(std::vector<Word>& words, const Layouts& layouts, Random& random) {
  std::ranges::shuffle(words, random);
  WordSet shapes;
  std::size_t count = 0;
  for (Word& word : words) {
    const Word key = layouts.key_of(word);
    if (Layouts::is_shape(key) && shapes.insert(key)) std::swap(word, words[count++]);
  }
  return count;
}

// Half of the values are of the kinds that might be special.
std::uint64_t random_value(BitField bits, Random& random) {
  constexpr std::array<std::uint64_t, 12> kReals = {0x3f800000, 0x7f800000, 0x7fc00000, 0x4e6e6b28,
                                                    0x38d1b717, 0x3ff00000, 0x7ff00000, 0x41cdcd65,
                                                    0x3c00,     0x7c00,     0x7f80,     0x4e6e};
  const std::uint64_t power = std::uint64_t{1} << random() % bits.width;
  const std::uint64_t near = random() % 3 - 1;
  switch (random() % 12) {
    case 0:
      return near;
    case 1:
      return power;
    case 2:
      return power + near;
    case 3:
      return -power;
    case 4:
      return random() % 300;
    case 5:
      return (kReals.at(random() % kReals.size()) + near) ^ (random() & bits.top_bit());
    case 6:
      return random() % power;
    case 7:
      return -(random() % power);
    default:
      return random();
  }
}

// Makes families of words from real ones, with each opcode equally often. Every other family also
// has a bit or two flipped, which gives modifiers that no compiler chose, and illegal words.
std::vector<Word> random_words(std::span<const Word> real, const Layouts& layouts,
                               std::size_t count, Random& random) {
  constexpr std::size_t kFamily = 50;
  std::map<std::size_t, std::size_t> places;
  std::vector<std::vector<Word>> by_opcode;
  for (const Word word : real) {
    const auto [place, is_new] = places.try_emplace(Layouts::opcode_bits(word), by_opcode.size());
    if (is_new) by_opcode.emplace_back();
    by_opcode[place->second].push_back(word);
  }
  std::vector<Word> words;
  for (std::size_t family = 0; words.size() < count && !by_opcode.empty(); ++family) {
    const std::vector<Word>& models = by_opcode[family % by_opcode.size()];
    WideWord model = ready_for_reuse(widen(models[random() % models.size()]));
    for (std::uint64_t flips = random() % 2 * (1 + random() % 2); flips > 0; --flips)
      model ^= WideWord{1} << random() % kFirstControlBit;
    for (std::size_t member = 0; member < kFamily; ++member) {
      WideWord word = model;
      for (const Field& field : layouts.fields_of(narrow(model))) {
        // Most predicates stay PT, or each member would have a shape of its own.
        if (field.is_special_in(model) && random() % 16 != 0) continue;
        std::uint64_t value = random_value(field.bits, random);
        // Few jumps are to be longer than any function.
        if (field.kind == FieldKind::kTarget && member > 0) value = value % (1U << 29) - (1U << 28);
        word = field.bits.with(word, value);
      }
      words.push_back(narrow(word));
    }
  }
  return words;
}

// Returns every value of a narrow field. For a wide one, returns the small values and every run of
// set bits, which is where defaults lie.
std::set<std::uint64_t> swept_values(BitField bits) {
  std::set<std::uint64_t> values;
  for (std::uint64_t value = 0; value <= 256; ++value) values.insert(value & bits.ones());
  for (int high = 0; high < std::min<int>(bits.width, 32); ++high) {
    for (int low = 0; low <= high; ++low) values.insert((2ULL << high) - (1ULL << low));
  }
  return values;
}

// Takes the word of each opcode that has the fewest special values, and sweeps each of its fields.
std::vector<Word> swept_words(std::span<const Word> real, const Layouts& layouts) {
  const auto specials = [&](Word word) {
    return std::ranges::count_if(layouts.fields_of(word), [&](const Field& field) {
      return field.is_special_in(widen(word));
    });
  };
  std::map<std::size_t, Word> models;
  for (const Word word : real) {
    Word& model = models.try_emplace(Layouts::opcode_bits(word), word).first->second;
    if (specials(word) < specials(model)) model = word;
  }
  std::vector<Word> words;
  for (const auto& [opcode, model] : models) {
    for (const Field& field : layouts.fields_of(model)) {
      for (const std::uint64_t value : swept_values(field.bits))
        words.push_back(narrow(field.bits.with(ready_for_reuse(widen(model)), value)));
    }
  }
  return words;
}

// Spells the opcode's bits as layouts.inc does.
std::string opcode_in(Word word, std::string_view text) {
  return fmt::format("{:x} {}", Layouts::opcode_bits(word), opcode_of(text));
}

struct Tally {
  std::size_t by_template = 0;
  std::size_t illegal = 0;
  std::size_t declined = 0;  // Assay would have nvdisasm list the whole cubin
  std::size_t different = 0;
  std::map<std::string, std::size_t> without_template;  // by the bits and the name of the opcode
};

Tally compare_words(binary::Architecture arch, std::span<const Word> words) {
  constexpr std::size_t kBatch = 200'000;
  constexpr std::size_t kMostShown = 10;
  constexpr std::int64_t kAddress = std::int64_t{1} << 32;
  Disassembler disassembler(base::Cache({}, 0));
  CodeBytes code = {arch, {reinterpret_cast<const char*>(words.data()), words.size_bytes()}};
  disassembler.decode({&code, 1}, {});
  const Nvdisasm& tool = disassembler.tool(arch);

  Tally tally;
  std::mutex mutex;
  base::parallel_for(base::round_up(words.size(), kBatch) / kBatch, [&](std::size_t batch) {
    const std::size_t first = batch * kBatch;
    const auto some = words.subspan(first, std::min(kBatch, words.size() - first));
    const std::vector<std::string> theirs = tool.decode(arch, some, kAddress);
    if (std::ranges::all_of(theirs, &std::string::empty)) base::fail("nvdisasm decoded nothing");
    const std::scoped_lock lock(mutex);
    WordPrinter printer;
    for (std::size_t at = 0; at < some.size(); ++at) {
      const std::string_view stored = code.texts[first + at];
      const std::string_view ours =
          printer.print(stored, some[at], kAddress + static_cast<std::int64_t>(at * kWordBytes));
      tally.by_template += is_template(stored) ? 1 : 0;
      tally.illegal += theirs[at].empty() ? 1 : 0;
      if (!is_template(stored) && !ours.empty())
        ++tally.without_template[opcode_in(some[at], ours)];
      tally.declined += ours.empty() && !theirs[at].empty() ? 1 : 0;
      if (!ours.empty() && ours != theirs[at] && ++tally.different <= kMostShown)
        fmt::print("  {:016x}{:016x}: Assay has '{}', NVIDIA '{}'\n", some[at].high, some[at].low,
                   ours, theirs[at]);
    }
  });
  return tally;
}

bool is_exact(const Options& options) {
  auto by_arch = read_words(options);
  bool exact = true;
  std::size_t compared = 0;
  for (auto& [arch, found] : by_arch) {
    try {
      Nvdisasm::find(arch, base::Cache({}, 0));
    } catch (const Error& error) {
      fmt::print("{}: not compared: {}\n", arch.name(), error.what());
      continue;
    }
    Random random(options.seed);
    const Layouts layouts(arch);
    const std::size_t distinct = found.words.size();
    std::vector<Word> words = std::move(found.words);
    const std::size_t shapes = put_shapes_first(words, layouts, random);
    if (options.random > 0) {
      words = random_words(std::span(words).first(shapes), layouts, options.random, random);
    } else if (options.sweeps) {
      words = swept_words(std::span(words).first(shapes), layouts);
    } else {
      words.resize(std::min(distinct, std::max(shapes, options.most)));
    }
    const Tally tally = compare_words(arch, words);
    fmt::print(
        "{}: {} instructions, {} distinct, {} shapes; {} compared, {} by template, {} illegal, {} "
        "declined, {} differ\n",
        arch.name(), found.instructions, distinct, shapes, words.size(), tally.by_template,
        tally.illegal, tally.declined, tally.different);
    for (const auto& [opcode, count] : tally.without_template) {
      if (options.lists_gaps) fmt::print("  {}: {} without a template\n", opcode, count);
    }
    std::fflush(stdout);
    exact = exact && tally.different == 0;
    compared += words.size();
  }
  return exact && compared > 0;
}

}  // namespace
}  // namespace assay::sass

int main(int argc, char** argv) {
  try {
    assay::sass::Options options;
    CLI::App app("Compare Assay's text with nvdisasm's, word by word");
    app.add_option("FILE", options.files)->required();
    app.add_option("--arch", options.archs, "Only these architectures")->delimiter(',');
    app.add_option("--every", options.every, "Take only every n-th cubin of an architecture")
        ->check(CLI::PositiveNumber);
    app.add_option("--most", options.most,
                   "Take a sample of this size for each architecture, with a word of every shape");
    app.add_option("--random", options.random, "Compare this many words with random fields");
    app.add_flag("--sweep", options.sweeps, "Compare the likely special values of every field");
    app.add_option("--seed", options.seed);
    app.add_flag("--gaps", options.lists_gaps, "List the opcodes that got no template");
    CLI11_PARSE(app, argc, argv);
    return assay::sass::is_exact(options) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
