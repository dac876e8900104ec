#include "host/run_folder/saved_edges.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <utility>

#include "host/io/formats/array.hpp"
#include "warpsne/io/files.hpp"

namespace warpsne::detail {
namespace {

constexpr std::uint64_t slab_entries = 1 << 22;
constexpr std::size_t disk_block = 4096;

std::string slab_name(const char* part, std::uint64_t first_entry) {
  return fmt::format("edges_{}_{}", part, first_entry);
}

std::size_t whole_blocks(std::size_t bytes) { return (bytes + disk_block - 1) & -disk_block; }

/// Writes the first `size` of `bytes`, which reach to the end of a block, as write_file does. It
/// bypasses the page cache if it can: filling that takes longer than a fast disk, and a checkpoint
/// is seldom read.
void write_uncached(const std::filesystem::path& path, const Buffer<char>& bytes,
                    std::size_t size) {
  AtomicFile file(path);
  const int direct = open(file.temporary_path().c_str(), O_WRONLY | O_DIRECT | O_CLOEXEC);
  bool written = false;
  if (direct >= 0) {
    const std::size_t padded = whole_blocks(size);
    written = std::cmp_equal(write(direct, bytes.data(), padded), padded);
    written = close(direct) == 0 && written;
  }
  // File systems may refuse direct writes. The usual kind also names a fault such as a full disk.
  if (!written) file.write({bytes.data(), size});
  file.flush();
  std::error_code error;
  std::filesystem::resize_file(file.temporary_path(), size, error);
  if (error) throw Error(fmt::format("cannot write {}: {}", path.string(), error.message()));
  file.commit();
}

/// Writes one slab while the next is fetched, since writing is mostly waiting for the disk.
template <class T>
class SlabWriter {
 public:
  SlabWriter(Archive& archive, const char* dtype) : archive_(archive), dtype_(dtype) {}

  /// Room for the next slab's values, in place in the bytes of its file.
  std::span<T> next(std::size_t count) {
    const std::string header = io::npy_header(dtype_, {&count, 1});
    const std::size_t size = whole_blocks(header.size() + count * sizeof(T));
    // Slabs end with a row, so their sizes vary a little.
    if (next_.file.size() < size) next_.file = Buffer<char>(size + size / 16);
    std::ranges::copy(header, next_.file.begin());
    return next_.values = {reinterpret_cast<T*>(next_.file.data() + header.size()), count};
  }

  /// Starts to write the slab that `next` gave.
  void begin(const std::string& name) {
    Json description = Archive::describe({next_.values.size()}, std::as_bytes(next_.values));
    finish();
    archive_.enter(name, std::move(description));
    std::swap(next_, writing_);
    // Deferred if no thread can be started.
    written_ = std::async(
        std::launch::async | std::launch::deferred, [this, path = archive_.path_of(name)] {
          const auto& [file, values] = writing_;
          const char* end = reinterpret_cast<const char*>(values.data() + values.size());
          write_uncached(path, file, end - file.data());
        });
  }

  /// Throws what writing threw. The archive may be committed only after this.
  void finish() {
    if (written_.valid()) written_.get();
  }

 private:
  struct Slab {
    Buffer<char> file;
    std::span<T> values;
  };

  Archive& archive_;
  const char* dtype_;
  Slab next_, writing_;
  std::future<void> written_;  ///< last, so that its destructor waits before the rest goes
};

template <class T>
Buffer<T> get_slabs(const Archive& archive, const char* part, std::uint64_t entries) {
  Buffer<T> all(entries);
  for (std::uint64_t at = 0; at < entries;) {
    const Buffer<T> slab = archive.get<T>(slab_name(part, at)).values;
    if (slab.empty() || slab.size() > entries - at) throw InputError("the edges do not add up");
    std::ranges::copy(slab, &all[at]);
    at += slab.size();
  }
  return all;
}

}  // namespace

void put_edges(Archive& archive, Backend& backend, const Edges& edges) {
  Buffer<std::uint64_t> offsets(edges.rows + 1);
  backend.download(edges, offsets, {}, {});
  archive.put<std::uint64_t>("edges_offsets", offsets);
  SlabWriter<Index> index_writer(archive, "<u4");
  SlabWriter<float> weight_writer(archive, "<f4");
  for (const std::uint64_t* first = offsets.begin(); *first < edges.count;) {
    const std::uint64_t* last =
        std::ranges::lower_bound(offsets, std::min(*first + slab_entries, edges.count));
    backend.download_rows(edges, first - offsets.begin(), {first, last + 1},
                          index_writer.next(*last - *first), weight_writer.next(*last - *first));
    index_writer.begin(slab_name("indices", *first));
    weight_writer.begin(slab_name("values", *first));
    first = last;
  }
  index_writer.finish();
  weight_writer.finish();
}

SparseMatrix get_edges(const Archive& archive, std::size_t rows, std::size_t cols) {
  Buffer<std::uint64_t> offsets = archive.get<std::uint64_t>("edges_offsets").values;
  Archive::require_length("edges_offsets", offsets.size(), rows + 1);
  const std::uint64_t entries = offsets[rows];
  return {cols, std::move(offsets), get_slabs<Index>(archive, "indices", entries),
          get_slabs<float>(archive, "values", entries)};
}

}  // namespace warpsne::detail
