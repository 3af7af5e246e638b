// Connects a guest to the collector, and to the library whose functions it stands in for.
#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <string>
#include <tuple>
#include <utility>

#include "collector/guest/host.hpp"

namespace assay::collector {

// Loads the collector on first use. Returns null if this process is not being recorded.
Host* find_host(chunk::Runtime runtime) noexcept;

// Returns the function or variable of this name that the program would get without the guest, or
// null. It may be in a library that was loaded privately, as Python loads its extensions.
void* find_beyond_guest(const char* name) noexcept;

// Returns the name of the file that holds this address, without its folder.
std::string file_holding(const void* address);

// Runs `work` so that no exception and no change to errno gets out.
template <class Work>
void guarded(Host& host, const Work& work) noexcept {
  const int saved = errno;
  try {
    work();
  } catch (...) {
    host.note(chunk::NoteKind::kFault, static_cast<int>(chunk::Fault::kInternal), 0, {});
  }
  errno = saved;
}

// Every argument and result of MPI and OpenCL is an integer or a pointer, and so takes one register
// or one slot of the stack. A stand-in passes on as many as the longest function has, and therefore
// needs no header of either. An argument that is narrower than a word has undefined upper bits.
using Word = std::uintptr_t;
using Arguments = std::array<Word, 14>;
using AnyFunction = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                             Word, Word);

#define ASSAY_ANY_PARAMETERS                                                                      \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
      Word m, Word n
#define ASSAY_ANY_ARGUMENTS {a, b, c, d, e, f, g, h, i, j, k, l, m, n}

template <class T>
T* as_pointer(Word word) {
  return reinterpret_cast<T*>(word);  // NOLINT(performance-no-int-to-ptr)
}

inline Word as_word(const void* pointer) { return reinterpret_cast<Word>(pointer); }

inline Word call_with(void* function, const Arguments& arguments) {
  return std::apply(reinterpret_cast<AnyFunction>(function), arguments);
}

// Remembers where a function is.
class NextSymbol {
 public:
  constexpr explicit NextSymbol(const char* name) : name_(name) {}

  void* get() {
    if (address_ == nullptr) address_ = find_beyond_guest(name_);
    return address_;
  }

 private:
  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

// Exports a stand-in, which calls the guest's own record(). Each keeps a frame of its own, whose
// name tells the importer which call a stack is in.
#define ASSAY_STAND_IN(symbol, function)                                        \
  extern "C" [[gnu::visibility("default")]] Word symbol(ASSAY_ANY_PARAMETERS) { \
    static NextSymbol next(#symbol);                                            \
    Arguments values = ASSAY_ANY_ARGUMENTS;                                     \
    return record(function, next, values, __builtin_return_address(0));         \
  }

// Says what each argument of a function means, by one letter each.
class Layout {
 public:
  constexpr Layout(const char* letters) {  // NOLINT(google-explicit-constructor): for tables
    for (std::uint8_t at = 0; letters[at] != 0; ++at) places_.at(letters[at] - 'A') = at + 1;
  }

  [[nodiscard]] constexpr bool has(char letter) const { return places_[letter - 'A'] != 0; }
  [[nodiscard]] constexpr std::size_t place_of(char letter) const {
    return places_[letter - 'A'] - 1U;
  }

 private:
  std::array<std::uint8_t, 'z' - 'A' + 1> places_ = {};
};

// One call's arguments, by the letters of its function's layout.
struct NamedArguments {
  const Layout& layout;
  Arguments& values;

  [[nodiscard]] bool has(char letter) const { return layout.has(letter); }
  [[nodiscard]] Word& word(char letter) const { return values[layout.place_of(letter)]; }
  [[nodiscard]] int integer(char letter) const { return static_cast<int>(word(letter)); }

  template <class T>
  [[nodiscard]] T* pointer(char letter) const {
    return as_pointer<T>(word(letter));
  }
};

// Remembers the id of a call's name. A forked child has another host, and so asks again.
class CallName {
 public:
  constexpr explicit CallName(std::string_view text) : text_(text) {}

  [[nodiscard]] constexpr std::string_view text() const { return text_; }

  std::uint32_t id(Host& host, chunk::Runtime runtime) {
    if (host_ != &host) {
      id_ = host.name_id(runtime, text_);
      host_ = &host;
    }
    return id_;
  }

 private:
  std::string_view text_;
  std::atomic<std::uint32_t> id_ = 0;
  std::atomic<const Host*> host_ = nullptr;
};

// Writes a call and its path, unless its correlation is 0.
void write_call(Host& host, const chunk::Call& call, std::uint32_t path);

}  // namespace assay::collector
