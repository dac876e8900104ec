#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "warpsne/io/column.hpp"
#include "warpsne/io/preparation.hpp"
#include "warpsne/matrix.hpp"

namespace warpsne {

/// One input file.
struct Source {
  std::filesystem::path path;
  std::string format;    ///< as `ReadOptions::format` spells it
  std::size_t rows = 0;  ///< in the file, whether or not they were kept
  int data_set = 1;      ///< which of an FCS file's data sets was read
  /// What outputs call it, if its file name would not tell it from the other inputs.
  std::string distinct_name;
  /// Of the file's size and a sample of its bytes; 0 if unknown. While it is the same, a row's
  /// number in the file names the same point.
  std::uint64_t fingerprint = 0;
  /// The rows of the sources before it. `Dataset::add_source` sets it, to make `origin` quick.
  std::size_t rows_before = 0;

  std::string name() const {
    return distinct_name.empty() ? path.filename().string() : distinct_name;
  }
};

/// Where a row came from. Both count from 0.
struct Origin {
  std::size_t source = 0;
  std::size_t row = 0;
};

/// Each row of the features is a greyscale or interleaved colour image of this size.
struct ImageShape {
  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t channels = 1;
};

/// A picture of equal cells, one for each row of the input, in row-major order.
struct SpriteSheet {
  std::filesystem::path path;
  std::size_t cell_width = 0;
  std::size_t cell_height = 0;
};

/// Points as read from files: the matrix for the engine, and everything that travels with it.
/// The matrix may be moved out or freed; all else keeps working without it.
struct Dataset {
  /// Finite values. Empty when the input is sparse.
  Matrix features;
  /// Set instead of `features` for sparse input, with sorted indices and no repeats.
  std::optional<SparseMatrix> sparse;
  /// Names each column of the matrix and says how it was made.
  Preparation preparation;

  /// The files' own row identities, or their counting index; see join.hpp. Empty when they have
  /// neither; `id` always answers.
  TextList ids;
  std::string id_name = "id";
  /// The columns that are not features, with distinct names.
  std::vector<Column> metadata;
  /// The metadata column that `ReadOptions::labels` chose, or empty.
  std::string label_name;
  /// The metadata column of the clusters that warpsne found, or empty.
  std::string cluster_name;

  std::vector<Source> sources;
  /// Each row's position among all the rows of all the sources. Empty when all are here, in order.
  std::vector<Index> kept_rows;

  std::optional<ImageShape> image;
  std::optional<SpriteSheet> sprites;
  /// What was chosen, left out or changed, for the user to see.
  std::vector<std::string> notices;

  std::size_t rows() const;
  /// With the rows that were drawn out or dropped.
  std::size_t rows_in_sources() const;
  std::size_t cols() const;
  std::vector<std::string> feature_names() const;
  std::vector<std::filesystem::path> source_paths() const;

  void add_source(Source source);
  Origin origin(std::size_t row) const;
  /// The row's own identity; failing that its number in its file, from 1, as "17" or "a.fcs:17".
  std::string id(std::size_t row) const;
  /// The metadata column of that name, or null.
  const Column* find(std::string_view name) const;
  /// The column that `label_name` names, or null.
  const Column* label() const { return label_name.empty() ? nullptr : find(label_name); }
  /// A copy of one column of the matrix, dense or sparse.
  Column feature(std::size_t col) const;
};

/// For a matrix that no file described. Without a name for each column, they are numbered.
void name_features(Preparation& preparation, std::size_t cols, const TextList& names);

/// Adds a metadata column, in place of any of that name.
void set_column(Dataset& dataset, Column column);

/// Makes these the dataset's clusters, and returns their column's name. Without a `name` they
/// replace its earlier clusters, or else take the first free one of "cluster", "cluster_2"...
std::string set_clusters(Dataset& dataset, std::span<const std::int32_t> clusters,
                         std::string name = {});

/// The listed rows in that order, with their identities and metadata.
Dataset select_rows(const Dataset& dataset, std::span<const Index> rows);

/// Throws ResourceError, before allocating, if the result would not fit in memory.
Matrix to_dense(const SparseMatrix& matrix);

}  // namespace warpsne
