// Sample maps and full graphs on disk. The manifest is written last and holds a checksum of the
// arrays, so that files from different saves are never taken for one.

#include "host/sampling/stored.hpp"

#include <algorithm>
#include <cmath>

#include "host/engine/fingerprint.hpp"
#include "host/sampling/manifest.hpp"
#include "warpsne/io/npy.hpp"

namespace warpsne {
namespace detail {
namespace {

std::optional<double> if_known(const Manifest& manifest, const char* name) {
  const Manifest value = manifest.value(name, Manifest());
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

namespace fs = std::filesystem;

constexpr std::string_view sample_format = "warpsne sample map";
constexpr std::string_view graph_format = "warpsne neighbour graph";

std::string checksum(std::span<const Index> indices, std::span<const float> values) {
  return fingerprint_text(fingerprint(std::as_bytes(values), fingerprint(std::as_bytes(indices))));
}

void check_arrays(const fs::path& folder, const Manifest& manifest, std::span<const Index> indices,
                  std::span<const float> values) {
  if (manifest.at("checksum") == checksum(indices, values)) return;
  throw InputError(fmt::format(
      "the arrays in {} are not those that were saved there; remove them and make them again",
      folder.string()));
}

Manifest origin_fields(const GraphOrigin& origin) {
  return {{"data", fingerprint_text(origin.fingerprint)},
          {"metric", name_of(origin.metric)},
          {"pca", or_null(origin.pca)}};
}

GraphOrigin read_origin(const Manifest& manifest) {
  return {std::strtoull(manifest.at("data").get<std::string>().c_str(), nullptr, 16),
          named_field<Metric>(manifest, "metric"), optional_field<int>(manifest, "pca")};
}

}  // namespace

void check_origin(const GraphOrigin& saved, const GraphOrigin& wanted, const std::string& what) {
  if (saved.fingerprint != wanted.fingerprint) {
    throw InputError(what +
                     " was made from other data; use the same files, columns and "
                     "transforms, or make a new one");
  }
  const auto describe = [](const GraphOrigin& origin) {
    return fmt::format("the {} metric and {}", name_of(origin.metric),
                       origin.pca ? fmt::format("{} principal components", *origin.pca) : "no PCA");
  };
  if (saved.metric != wanted.metric || saved.pca != wanted.pca) {
    throw InputError(fmt::format("{} was made with {}, not {}; use those, or make a new one", what,
                                 describe(saved), describe(wanted)));
  }
}

std::optional<SearchReport> find_saved_graph(const fs::path& folder, const GraphOrigin& origin) {
  if (!fs::exists(folder / "graph.json")) return std::nullopt;
  return read_manifest(folder / "graph.json", graph_format, [&](const Manifest& manifest) {
    check_origin(read_origin(manifest), origin, "the graph in " + folder.string());
    return SearchReport{.metric = origin.metric,
                        .neighbours = manifest.at("neighbours"),
                        .lists = manifest.at("lists"),
                        .probes = manifest.at("probes"),
                        .recall = manifest.at("recall"),
                        .checked_rows = manifest.at("checked_rows"),
                        .affinity_recall = if_known(manifest, "affinity_recall"),
                        .hardest_recall = if_known(manifest, "hardest_recall"),
                        .strays = manifest.value("strays", std::size_t{0}),
                        .both_ways = manifest.value("both_ways", false)};
  });
}

NeighbourLists load_graph(const fs::path& folder) {
  return read_manifest(folder / "graph.json", graph_format, [&](const Manifest& manifest) {
    NeighbourLists lists{.rows = manifest.at("rows"), .k = manifest.at("neighbours")};
    lists.indices = read_npy<Index>(folder / "graph_indices.npy").values;
    lists.distances = read_npy<float>(folder / "graph_distances.npy").values;
    check_arrays(folder, manifest, lists.indices, lists.distances);
    return lists;
  });
}

void save_graph(const fs::path& folder, const NeighbourLists& lists, const GraphOrigin& origin,
                const SearchReport& report) {
  write_npy<Index>(folder / "graph_indices.npy", lists.indices, {lists.rows, lists.k});
  write_npy<float>(folder / "graph_distances.npy", lists.distances, {lists.rows, lists.k});
  Manifest manifest = origin_fields(origin);
  manifest.update({{"rows", lists.rows},
                   {"neighbours", lists.k},
                   {"lists", report.lists},
                   {"probes", report.probes},
                   {"recall", report.recall},
                   {"checked_rows", report.checked_rows},
                   {"affinity_recall", or_null(report.affinity_recall)},
                   {"hardest_recall", or_null(report.hardest_recall)},
                   {"strays", report.strays},
                   {"both_ways", report.both_ways},
                   {"checksum", checksum(lists.indices, lists.distances)}});
  write_manifest(folder / "graph.json", graph_format, manifest);
}

void check_sample_map(const SampleMap& sample) {
  const std::vector<Index>& rows = sample.rows;
  if (rows.empty() || rows.back() >= sample.data_rows ||
      std::ranges::adjacent_find(rows, std::greater_equal{}) != rows.end()) {
    throw InputError(fmt::format("a sample map's rows must ascend, within the data's {} rows",
                                 sample.data_rows));
  }
  if (sample.map.rows() != rows.size() ||
      !std::ranges::all_of(sample.map.values(), [](float value) { return std::isfinite(value); })) {
    throw InputError(
        fmt::format("a sample map needs a finite position for each of its {} rows", rows.size()));
  }
}

bool has_sample_map(const fs::path& folder) { return fs::exists(folder / "sample.json"); }

void prepare_graph_folder(const fs::path& folder) {
  make_folder(folder);
  check_writable(folder / "graph.json");
}

}  // namespace detail

void save_sample_map(const std::filesystem::path& folder, const SampleMap& sample) {
  detail::check_sample_map(sample);
  detail::make_folder(folder);
  write_npy<Index>(folder / "sample_rows.npy", sample.rows);
  write_npy(folder / "sample_map.npy", sample.map);
  detail::Manifest manifest =
      detail::origin_fields({sample.fingerprint, sample.metric, sample.pca});
  manifest.update({{"data_rows", sample.data_rows},
                   {"perplexities", sample.perplexities},
                   {"graph", name_of(sample.graph)},
                   {"kl_divergence", sample.kl_divergence},
                   {"checksum", detail::checksum(sample.rows, sample.map.values())}});
  detail::write_manifest(folder / "sample.json", detail::sample_format, manifest);
}

SampleMap load_sample_map(const std::filesystem::path& folder) {
  const auto read = [&](const detail::Manifest& manifest) {
    const detail::GraphOrigin origin = detail::read_origin(manifest);
    const Buffer<Index> rows = read_npy<Index>(folder / "sample_rows.npy").values;
    SampleMap sample{.data_rows = manifest.at("data_rows"),
                     .fingerprint = origin.fingerprint,
                     .rows = {rows.begin(), rows.end()},
                     .map = read_npy_matrix(folder / "sample_map.npy"),
                     .perplexities = manifest.at("perplexities"),
                     .graph = detail::named_field<SampleGraphKind>(manifest, "graph"),
                     .metric = origin.metric,
                     .pca = origin.pca,
                     .kl_divergence = manifest.at("kl_divergence")};
    detail::check_arrays(folder, manifest, sample.rows, sample.map.values());
    detail::check_sample_map(sample);
    return sample;
  };
  return detail::read_manifest(folder / "sample.json", detail::sample_format, read);
}

}  // namespace warpsne
