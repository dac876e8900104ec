#include "tools/python/binding/values.hpp"

#include <algorithm>
#include <array>

#include "warpsne/detail/words.hpp"

namespace warpsne::python {
namespace {

constexpr std::array form_names = {"plain", "nullable", "categorical", "ordered"};

/// `type` is a warpsne.columns.ColumnType, or a tuple like it.
void restore_type(Column& column, nb::handle type) {
  const auto form = static_cast<ColumnType::Form>(
      std::ranges::find(form_names, text_from(type[1])) - form_names.begin());
  if (form >= ColumnType::Form::categorical) {
    TextList categories = texts_from(type[2]);
    // Python spells a number 1.0, where a numeric column has 1.
    if (column.is_numeric()) {
      const Column numbers = Column::from_text("", std::exchange(categories, {}));
      for (std::size_t i = 0; i < numbers.size(); ++i) categories.push_back(numbers.text(i));
    }
    column = column.with_categories(categories);
  }
  column.set_type({text_from(type[0]), form});
}

/// What a dataset remembers of its files. Python only carries it.
nb::dict origin_of(Dataset& dataset) {
  nb::list sources;
  for (const Source& source : dataset.sources) {
    sources.append(nb::make_tuple(absolute(source.path), source.format, source.rows,
                                  source.data_set, to_python(source.distinct_name),
                                  source.fingerprint));
  }
  nb::dict origin = record("preparation", to_python(to_json(dataset.preparation)), "sources",
                           sources, "kept_rows", to_numpy(std::move(dataset.kept_rows)), "id_name",
                           to_python(dataset.id_name));
  nb::dict types;
  for (const Column& column : dataset.metadata) {
    const ColumnType& type = column.type();
    if (type.values.empty()) continue;
    types[to_python(column.name())] = nb::make_tuple(
        type.values, form_names[static_cast<std::size_t>(type.form)],
        to_python(type.form < ColumnType::Form::categorical ? TextList() : column.categories()));
  }
  origin["types"] = types;
  if (const auto& sheet = dataset.sprites) {
    origin["sprites"] =
        nb::make_tuple(absolute(sheet->path), sheet->cell_width, sheet->cell_height);
  }
  return origin;
}

void restore_origin(const nb::dict& origin, Dataset& dataset) {
  dataset.preparation = preparation_from_json(text_from(origin["preparation"]));
  for (const nb::handle fields : origin["sources"]) {
    dataset.add_source({nb::cast<std::filesystem::path>(fields[0]), text_from(fields[1]),
                        nb::cast<std::size_t>(fields[2]), nb::cast<int>(fields[3])});
    Source& source = dataset.sources.back();
    if (nb::len(fields) == 4) continue;  // as release 0.1.0 pickled it
    source.distinct_name = text_from(fields[4]);
    source.fingerprint = nb::cast<std::uint64_t>(fields[5]);
  }
  dataset.kept_rows = copy_of<std::vector<Index>>(origin["kept_rows"]);
  dataset.id_name = text_from(origin["id_name"]);
  if (origin.contains("sprites")) {
    const nb::object sheet = origin["sprites"];
    dataset.sprites = {nb::cast<std::filesystem::path>(sheet[0]), nb::cast<std::size_t>(sheet[1]),
                       nb::cast<std::size_t>(sheet[2])};
  }
}

}  // namespace

nb::dict to_python(Pca pca) {
  return record("mean", to_numpy(std::move(pca.mean)), "components",
                to_numpy(std::move(pca.components)), "explained_variance", pca.explained_variance);
}

nb::dict to_python(Embedding embedding) {
  nb::dict fields = record("map", to_numpy(std::move(embedding.map)), "sigma",
                           to_numpy(std::move(embedding.sigma)), "cost",
                           to_numpy(std::move(embedding.cost.per_point)), "conditional_cost",
                           to_numpy(std::move(embedding.cost.conditional)), "report",
                           to_python(to_json(embedding.report)));
  if (embedding.pca) fields["pca"] = to_python(std::move(*embedding.pca));
  if (embedding.neighbours.rows > 0) fields["nearest"] = to_python(std::move(embedding.neighbours));
  if (!embedding.clusters.empty()) fields["clusters"] = to_numpy(std::move(embedding.clusters));
  return fields;
}

Embedding embedding_from(nb::handle embedding) {
  Embedding copy;
  copy.map = matrix_from(embedding.attr("map"));
  copy.sigma = copy_of<std::vector<float>>(embedding.attr("sigma"));
  const nb::object json = nb::module_::import_("json").attr("dumps")(embedding.attr("report"));
  copy.report = report_from_json(text_from(json));
  check_map(copy.report.rows, copy.map);
  copy.cost = {copy.report.descent.kl_divergence,
               copy_of<std::vector<float>>(embedding.attr("cost")),
               copy_of<std::vector<float>>(embedding.attr("conditional_cost"))};
  if (const nb::object pca = embedding.attr("pca"); !pca.is_none()) {
    copy.pca = {copy_of<std::vector<float>>(pca.attr("mean")), matrix_from(pca.attr("components")),
                nb::cast<double>(pca.attr("explained_variance"))};
  }
  if (const nb::object nearest = embedding.attr("nearest"); !nearest.is_none()) {
    copy.neighbours = lists_from(nearest);
  }
  return copy;
}

nb::dict to_python(Dataset dataset) {
  const std::size_t rows = dataset.rows();
  nb::dict fields = record("metadata", to_python(dataset.metadata), "origin", origin_of(dataset),
                           "notices", to_python(dataset.notices));
  if (dataset.preparation.named) fields["feature_names"] = to_python(dataset.feature_names());
  if (!dataset.ids.empty()) fields["ids"] = to_python(dataset.ids);
  if (!dataset.label_name.empty()) fields["label"] = to_python(dataset.label_name);
  if (!dataset.cluster_name.empty()) fields["clusters"] = to_python(dataset.cluster_name);
  if (const auto& image = dataset.image) {
    fields["image_shape"] = nb::make_tuple(image->height, image->width, image->channels);
  }
  if (!dataset.sparse && dataset.features.rows() == 0) dataset.features = Matrix(rows, 0);
  fields["features"] =
      dataset.sparse ? to_scipy(std::move(*dataset.sparse)) : to_numpy(std::move(dataset.features));
  return fields;
}

void name_features(Preparation& preparation, std::size_t cols, nb::handle names) {
  warpsne::name_features(preparation, cols, names.is_none() ? TextList() : texts_from(names));
}

Dataset dataset_from(nb::handle dataset, RunParts parts) {
  Dataset copy;
  if (dataset.is_none()) return copy;
  const nb::object features = dataset.attr("features");
  const auto cols = nb::cast<std::size_t>(features.attr("shape")[1]);
  if (parts == RunParts::all && is_sparse(features)) {
    copy.sparse = sparse_from(features);
  } else if (parts == RunParts::all && cols > 0) {
    copy.features = matrix_from(features);
  }
  nb::dict types;
  if (const nb::object origin = dataset.attr("origin"); !origin.is_none()) {
    restore_origin(nb::cast<nb::dict>(origin), copy);
    types = nb::cast<nb::dict>(origin.attr("get")("types", types));
  }
  name_features(copy.preparation, cols, dataset.attr("feature_names"));
  if (!dataset.attr("ids").is_none()) copy.ids = texts_from(dataset.attr("ids"));
  for (const auto& [name, values] : nb::cast<nb::dict>(dataset.attr("metadata"))) {
    copy.metadata.push_back(column_from(text_from(name), values));
    if (types.contains(name)) restore_type(copy.metadata.back(), types[name]);
  }
  if (!dataset.attr("label").is_none()) copy.label_name = text_from(dataset.attr("label"));
  if (!dataset.attr("clusters").is_none()) copy.cluster_name = text_from(dataset.attr("clusters"));
  // Python holds clusters as numbers, and files should get them as classes.
  if (const Column* numbers = copy.find(copy.cluster_name); numbers && numbers->is_numeric())
    set_column(copy, labels_of(*numbers, std::vector<std::string>{"-1"}).column(copy.cluster_name));
  if (const nb::object shape = dataset.attr("image_shape"); !shape.is_none()) {
    const auto sides = nb::cast<std::vector<std::size_t>>(shape);
    copy.image = {sides.at(0), sides.at(1), sides.size() > 2 ? sides[2] : 1};
  }
  for (const nb::handle notice : dataset.attr("notices")) copy.notices.push_back(text_from(notice));
  return copy;
}

nb::tuple to_python(const Labels& labels) {
  return nb::make_tuple(to_numpy(labels.codes), to_python(labels.names));
}

nb::dict to_python(const std::vector<Column>& table) {
  nb::dict columns;
  for (const Column& column : table) columns[to_python(column.name())] = to_python(column);
  return columns;
}

std::vector<Column> columns_from(nb::handle table) {
  std::vector<Column> columns;
  for (const auto& [name, values] : nb::cast<nb::dict>(table))
    columns.push_back(column_from(text_from(name), values));
  return columns;
}

Labels labels_from(nb::handle labels) {
  Labels copy;
  if (labels.is_none()) return copy;
  copy.codes = copy_of<std::vector<std::int32_t>>(labels[0]);
  for (const nb::handle name : labels[1]) copy.names.push_back(text_from(name));
  return copy;
}

Run run_from(nb::handle embedding, nb::handle dataset, const Resources& resources,
             const Observer& observer) {
  Run run{dataset_from(dataset), embedding_from(embedding)};
  without_gil([&] { run.project(resources, observer); });
  return run;
}

PythonInput::PythonInput(nb::handle values, Resources& resources, const std::string& kind)
    : kind_(detail::parse_choice(kind, spellings<InputKind>())) {
  if (is_sparse(values)) {
    sparse_ = sparse_from(values);
  } else if (kind_ == InputKind::graph) {
    lists_ = lists_from(values);
  } else {
    dense_ = nb::cast<AnyMatrix>(values);
    const int place = dense_.device_type();
    if (place == nb::device::cuda::value || place == nb::device::cuda_managed::value)
      resources.device = Device::cuda;
  }
}

Input PythonInput::get() const {
  Input input = sparse_ ? Input(*sparse_) : lists_ ? Input(*lists_) : Input(view_of(dense_));
  input.kind = kind_;
  return input;
}

MatrixView PythonInput::dense(const Options& options, const Observer& observer) {
  if (!sparse_) return view_of(dense_);
  return reduced_ = reduce(*sparse_, options, observer).features;
}

}  // namespace warpsne::python
