#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <future>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "host/io/formats/numbers.hpp"
#include "warpsne/engine.hpp"
#include "warpsne/errors.hpp"
#include "warpsne/io/files.hpp"
#include "warpsne/io/npy.hpp"

namespace warpsne::detail {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// As text, because JavaScript's numbers cannot hold one.
std::string fingerprint_text(std::uint64_t fingerprint);

/// What an archive holds, and where its index is.
struct ArchiveKind {
  std::string index_name;
  const char* format;
  int version;
};

/// Plain .npy files in one folder, under a versioned JSON index that lists their shapes and
/// checksums. The index is written last, so without it the files count for nothing. What is
/// added to a run's folder is no more open than its map.
class Archive {
 public:
  /// An empty archive, to be written.
  Archive(std::filesystem::path folder, const ArchiveKind& kind);

  /// Opens an archive for `reader`. Whatever is missing, foreign, newer or damaged, there or in
  /// `reader`, becomes an InputError that ends in `remedy`.
  static void read(const std::filesystem::path& folder, const ArchiveKind& kind,
                   const std::string& remedy, const std::function<void(const Archive&)>& reader);

  bool is_version_1() const { return index_.at("version") == 1; }
  Json& fields() { return index_; }
  const Json& fields() const { return index_; }
  /// Unset if the field is missing or null.
  template <class T>
  std::optional<T> optional(const char* key) const {
    return index_.value(key, Json()).is_null() ? std::nullopt
                                               : std::optional(index_.at(key).get<T>());
  }
  Json& operator[](const char* key) { return index_[key]; }
  const Json& operator[](const char* key) const { return index_.at(key); }
  bool has(const std::string& name) const { return index_.at("arrays").contains(name + ".npy"); }

  template <class T>
  void put(const std::string& name, std::span<const T> values,
           std::vector<std::size_t> shape = {}) {
    if (shape.empty()) shape = {values.size()};
    put_bytes(name, io::number_type_of<T>, shape, std::as_bytes(values));
  }
  void put(const std::string& name, MatrixView matrix);
  /// As NAME_offsets, NAME_indices and NAME_values.
  void put(const std::string& name, const SparseMatrix& matrix);
  void put(const Pca& pca);
  /// Deletes the arrays whose file names `unwanted` picks.
  void discard_if(const std::function<bool(const std::string&)>& unwanted);
  /// Waits until all arrays are on the disk, and then writes the index.
  void commit();

  template <class T>
  NpyArray<T> get(const std::string& name) const {
    NpyArray<T> array = read_npy<T>(path_of(name));
    verify(name, array.shape, std::as_bytes(std::span(array.values)));
    return array;
  }
  template <class T>
  std::vector<T> vector(const std::string& name, std::size_t size) const {
    const NpyArray<T> array = get<T>(name);
    require_length(name, array.values.size(), size);
    return {array.values.begin(), array.values.end()};
  }
  Matrix matrix(const std::string& name, std::size_t rows) const;
  SparseMatrix sparse(const std::string& name, std::size_t rows, std::size_t cols) const;
  /// Unset if none was put.
  std::optional<Pca> pca() const;

  static void require_length(const std::string& name, std::size_t found, std::size_t expected);

 private:
  std::filesystem::path path_of(const std::string& name) const { return folder_ / (name + ".npy"); }
  void put_bytes(const std::string& name, const io::NumberType& type,
                 const std::vector<std::size_t>& shape, std::span<const std::byte> bytes);
  /// Waits until at most so many arrays are still on their way to the disk.
  void await_flushes(std::size_t left);
  static Json describe(const std::vector<std::size_t>& shape, std::span<const std::byte> bytes);
  void verify(const std::string& name, const std::vector<std::size_t>& shape,
              std::span<const std::byte> bytes) const;

  std::filesystem::path folder_;
  PrivateLike privacy_;
  std::string index_name_;
  Json index_;
  std::deque<std::future<void>> flushes_;
};

}  // namespace warpsne::detail
