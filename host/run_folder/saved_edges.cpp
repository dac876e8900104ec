#include "host/run_folder/saved_edges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

namespace warpsne::detail {
namespace {

constexpr std::uint64_t slab_entries = 1 << 22;

std::string slab_name(const char* part, std::uint64_t first_entry) {
  return fmt::format("edges_{}_{}", part, first_entry);
}

/// Writes one slab while the next is fetched, since writing is mostly waiting for the disk.
template <class T>
class SlabWriter {
 public:
  explicit SlabWriter(Archive& archive) : archive_(archive) {}

  /// Swaps `values` for those of the slab before.
  void begin(const std::string& name, std::vector<T>& values) {
    finish();
    name_ = name;
    values_.swap(values);
    // Deferred if no thread can be started.
    written_ = std::async(std::launch::async | std::launch::deferred, [this] {
      Json written = archive_.write<T>(name_, values_);
      archive_.forget(name_);
      return written;
    });
  }

  void finish() {
    if (written_.valid()) archive_.enter(name_, written_.get());
  }

 private:
  Archive& archive_;
  std::string name_;
  std::vector<T> values_;
  std::future<Json> written_;  ///< last, so that its destructor waits before the rest goes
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
  std::vector<Index> indices;
  std::vector<float> weights;
  SlabWriter<Index> index_writer(archive);
  SlabWriter<float> weight_writer(archive);
  for (const std::uint64_t* first = offsets.begin(); *first < edges.count;) {
    const std::uint64_t* last =
        std::ranges::lower_bound(offsets, std::min(*first + slab_entries, edges.count));
    indices.resize(*last - *first);
    weights.resize(indices.size());
    backend.download_rows(edges, first - offsets.begin(), {first, last + 1}, indices, weights);
    index_writer.begin(slab_name("indices", *first), indices);
    weight_writer.begin(slab_name("values", *first), weights);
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
