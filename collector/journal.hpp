// One process's chunk file. Safe to use from any thread.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "collector/chunk_format.hpp"

namespace assay::collector {

template <class T>
std::string_view bytes_of(const T& record) {
  return {reinterpret_cast<const char*>(&record), sizeof(T)};
}

// Adds a chunk to `chunks`, unless there are no records.
void add_chunk(std::string& chunks, chunk::Type type, std::string_view records);

std::uint32_t thread_id();

// A forked child must call this, because it inherits its parent's cached id.
void forget_thread_id();

class Journal {
 public:
  struct Entry {
    chunk::NoteKind kind;
    std::int64_t a = 0;
    std::int64_t b = 0;
    std::string_view text;
    std::string_view detail;
  };

  Journal(std::string folder, std::int32_t* write_error)
      : folder_(std::move(folder)), write_error_(write_error) {}

  // Stamps the entry with the time and the thread. Returns how many there have been.
  std::uint64_t note(const Entry& entry);

  // Until this is called, and after finish(), each note is written at once.
  void begin_buffering();
  void finish();

  // Writes the waiting notes, and then `chunks`, which may refer to them.
  void flush(std::string_view chunks = {});

  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }

 private:
  void write_waiting(std::string_view chunks);
  void write(std::string_view bytes);
  void report(std::int32_t error) const;
  [[nodiscard]] int try_write(std::string_view bytes);
  [[nodiscard]] int create_file();

  std::mutex notes_mutex_;
  std::string notes_;
  std::uint64_t note_count_ = 0;
  std::atomic<bool> is_buffering_ = false;

  std::mutex file_mutex_;  // taken before notes_mutex_
  std::string folder_;
  std::int32_t* write_error_;
  std::string path_;
  bool has_failed_ = false;
  std::atomic<std::uint64_t> bytes_written_ = 0;
};

}  // namespace assay::collector
