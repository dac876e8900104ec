#include "runs.hpp"

#include <numeric>

#include "warpsne/detail/words.hpp"

namespace warpsne::r {
namespace {

std::size_t size_in(SEXP record, const char* name) {
  return static_cast<std::size_t>(number_from(field(record, name)));
}

double number(std::size_t size) { return static_cast<double>(size); }

/// What a dataset remembers of its files. R only carries it.
cpp11::sexp origin_of(const Dataset& dataset) {
  cpp11::writable::list sources(std::ssize(dataset.sources));
  for (R_xlen_t i = 0; const Source& source : dataset.sources) {
    sources[i++] = Record{"path"_nm = to_r(absolute(source.path).native()),
                          "format"_nm = to_r(source.format),
                          "rows"_nm = number(source.rows),
                          "data_set"_nm = source.data_set,
                          "name"_nm = to_r(source.distinct_name),
                          "fingerprint"_nm = to_r(std::to_string(source.fingerprint))};
  }
  cpp11::sexp image, sprites;
  if (const auto& shape = dataset.image) {
    image = Record{"height"_nm = number(shape->height), "width"_nm = number(shape->width),
                   "channels"_nm = number(shape->channels)};
  }
  if (const auto& sheet = dataset.sprites) {
    sprites =
        Record{"path"_nm = to_r(absolute(sheet->path).native()),
               "width"_nm = number(sheet->cell_width), "height"_nm = number(sheet->cell_height)};
  }
  return Record{"preparation"_nm = to_r(to_json(dataset.preparation)),
                "sources"_nm = sources,
                "kept_rows"_nm = to_r(dataset.kept_rows),
                "id_name"_nm = to_r(dataset.id_name),
                "notices"_nm = to_r(dataset.notices),
                "image"_nm = image,
                "sprites"_nm = sprites};
}

void restore_origin(SEXP origin, Dataset& dataset) {
  dataset.preparation = preparation_from_json(text_from(field(origin, "preparation")));
  for (SEXP source : cpp11::list(field(origin, "sources"))) {
    dataset.add_source(
        {text_from(field(source, "path")), text_from(field(source, "format")),
         size_in(source, "rows"), static_cast<int>(size_in(source, "data_set")),
         text_from(field(source, "name")),
         detail::parse_number<std::uint64_t>(text_from(field(source, "fingerprint")))});
  }
  for (const int row : integers_in(field(origin, "kept_rows")))
    dataset.kept_rows.push_back(row - 1);
  dataset.id_name = text_from(field(origin, "id_name"));
  dataset.notices = strings_from(field(origin, "notices"));
  if (SEXP shape = field(origin, "image"); !is_null(shape)) {
    dataset.image = {size_in(shape, "height"), size_in(shape, "width"), size_in(shape, "channels")};
  }
  if (SEXP sheet = field(origin, "sprites"); !is_null(sheet)) {
    dataset.sprites = {text_from(field(sheet, "path")), size_in(sheet, "width"),
                       size_in(sheet, "height")};
  }
}

}  // namespace

cpp11::sexp to_r(const Dataset& dataset) {
  const cpp11::sexp none;
  return Record{"rows"_nm = number(dataset.rows()),
                "dense"_nm = dataset.features.cols() > 0 ? packed(dataset.features) : none,
                "sparse"_nm = dataset.sparse ? to_r(*dataset.sparse) : none,
                "features"_nm = dataset.preparation.named ? to_r(dataset.feature_names()) : none,
                "ids"_nm = dataset.ids.empty() ? none : to_r(dataset.ids),
                "metadata"_nm = to_r(dataset.metadata),
                "label"_nm = to_r(dataset.label_name),
                "clusters"_nm = to_r(dataset.cluster_name),
                "origin"_nm = origin_of(dataset)};
}

cpp11::sexp to_r(const Embedding& embedding) {
  cpp11::sexp pca, nearest;
  if (embedding.pca) {
    pca = Record{"mean"_nm = to_r(embedding.pca->mean),
                 "components"_nm = to_r(embedding.pca->components),
                 "explained_variance"_nm = embedding.pca->explained_variance};
  }
  if (embedding.neighbours.rows > 0) nearest = to_r(embedding.neighbours);
  return Record{"map"_nm = to_r(embedding.map),
                "sigma"_nm = to_r(embedding.sigma),
                "cost"_nm = to_r(embedding.cost.per_point),
                "conditional_cost"_nm = to_r(embedding.cost.conditional),
                "report"_nm = to_r(to_json(embedding.report)),
                "pca"_nm = pca,
                "nearest"_nm = nearest};
}

cpp11::sexp to_r(const Run& run) {
  return Record{"points"_nm = to_r(run.dataset), "embedding"_nm = to_r(run.embedding)};
}

Dataset dataset_from(SEXP points, RunParts parts) {
  Dataset dataset;
  if (SEXP origin = field(points, "origin"); !is_null(origin)) restore_origin(origin, dataset);
  SEXP dense = field(points, "dense"), sparse = field(points, "sparse");
  if (SEXP matrix = is_null(dense) ? sparse : dense; !is_null(matrix)) {
    name_features(dataset.preparation, size_in(matrix, "cols"),
                  texts_from(field(points, "features")));
  }
  if (parts == RunParts::all && !is_null(dense)) dataset.features = Matrix(view_of_packed(dense));
  if (parts == RunParts::all && !is_null(sparse)) dataset.sparse = sparse_from(sparse);
  dataset.ids = texts_from(field(points, "ids"));
  dataset.metadata = columns_from(field(points, "metadata"));
  dataset.label_name = text_from(field(points, "label"));
  dataset.cluster_name = text_from(field(points, "clusters"));
  if (dataset.rows() == 0) {  // The points of a supplied graph may have nothing but their number.
    dataset.kept_rows.resize(size_in(points, "rows"));
    std::iota(dataset.kept_rows.begin(), dataset.kept_rows.end(), 0);
  }
  return dataset;
}

Embedding embedding_from(SEXP record) {
  Embedding embedding{.map = matrix_from(field(record, "map")),
                      .sigma = floats_from(field(record, "sigma")),
                      .report = report_from_json(text_from(field(record, "report")))};
  embedding.cost = {embedding.report.descent.kl_divergence, floats_from(field(record, "cost")),
                    floats_from(field(record, "conditional_cost"))};
  if (SEXP pca = field(record, "pca"); !is_null(pca)) {
    embedding.pca = {floats_from(field(pca, "mean")), matrix_from(field(pca, "components")),
                     number_from(field(pca, "explained_variance"))};
  }
  if (SEXP nearest = field(record, "nearest"); !is_null(nearest)) {
    embedding.neighbours = lists_from(nearest);
  }
  return embedding;
}

Run run_from(SEXP run, RunParts parts) {
  return {dataset_from(field(run, "points"), parts), embedding_from(field(run, "embedding"))};
}

HeldInput::HeldInput(SEXP points, SEXP supplied) {
  SEXP record = is_null(supplied) ? points : supplied;
  if (!is_null(supplied)) {
    kind_ = detail::parse_choice(text_from(field(supplied, "kind")), spellings<InputKind>());
  }
  if (SEXP sparse = field(record, "sparse"); !is_null(sparse)) {
    sparse_ = sparse_from(sparse);
  } else if (kind_ == InputKind::graph) {
    lists_ = lists_from(record);
  } else if (kind_ == InputKind::distances) {
    dense_ = distances_ = matrix_from(field(record, "distance"));
  } else if (SEXP dense = field(record, "dense"); !is_null(dense)) {
    dense_ = view_of_packed(dense);
  } else {
    throw InputError("this needs features, but the map was made from a graph or distances");
  }
}

Input HeldInput::get() const {
  Input input = sparse_ ? Input(*sparse_) : lists_ ? Input(*lists_) : Input(dense_);
  input.kind = kind_;
  return input;
}

}  // namespace warpsne::r
