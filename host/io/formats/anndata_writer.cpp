// The map as obsm["X_tsne"], in a copy of the input or in a new AnnData file.

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "host/io/formats/anndata_frame.hpp"
#include "host/io/formats/formats.hpp"
#include "host/text/text.hpp"
#include "warpsne/io/files.hpp"

namespace warpsne::io {
namespace {

/// Texts as HDF5 takes them. It borrows them.
class TextValues {
 public:
  explicit TextValues(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) pointers_.push_back(text.c_str());
  }
  operator hdf5::Values() const { return {hdf5::Type::text, pointers_.data(), {pointers_.size()}}; }

 private:
  std::vector<const char*> pointers_;
};

void set_text(const H5Node& node, const char* name, const char* text) {
  node->set_attribute(name, {hdf5::Type::text, &text});
}

/// Sets AnnData's two attributes.
H5Node encoded(hdf5::Object::Pointer object, const char* type, const char* version = "0.2.0") {
  H5Node node{std::move(object)};
  set_text(node, "encoding-type", type);
  set_text(node, "encoding-version", version);
  return node;
}

H5Node dictionary(const H5Node& parent, const std::string& name) {
  return parent.has(name) ? parent[name] : encoded(parent->add_group(name), "dict", "0.1.0");
}

template <class T>
void add_array(const H5Node& parent, const std::string& name, const T* values,
               const hdf5::Shape& shape) {
  encoded(parent->add_dataset(name, {h5_type<T>, values, shape}),
          shape.empty() ? "numeric-scalar" : "array");
}

/// Adds a value for each row as `type`; for missing ones, any that the type holds.
void add_values(const H5Node& parent, const std::string& name, const Column& column,
                const std::string& type) {
  const std::size_t rows = column.size();
  const auto add = [&]<class T>(T, hdf5::Type in_memory, const auto& value) {
    Buffer<T> values(rows);
    for (std::size_t row = 0; row < rows; ++row) values[row] = value(row);
    const std::size_t bits =
        parse_count(type.substr(std::min(type.size(), type.find_first_of("123468")))).value_or(0);
    encoded(parent->add_dataset(name, {in_memory, values.data(), {rows}, bits / 8, type[0] == 'u'}),
            "array");
  };
  if (type == "bool") {
    add(char{}, hdf5::Type::flag, [&](std::size_t row) { return column.text(row) == "True"; });
  } else if (type.starts_with("float")) {
    add(double{}, hdf5::Type::float64, [&](std::size_t row) {
      return column.is_numeric() ? column.number(row)
                                 : parse_number(column.text(row)).value_or(NAN);
    });
  } else if (type == "uint64" && !column.is_numeric()) {
    add(std::uint64_t{}, hdf5::Type::uint64,
        [&](std::size_t row) { return parse_count(column.text(row)).value_or(0); });
  } else if (type != "str") {
    add(std::int64_t{}, hdf5::Type::int64, [&](std::size_t row) {
      if (!column.is_numeric())
        return std::int64_t{std::strtoll(column.text(row).c_str(), nullptr, 10)};
      return static_cast<std::int64_t>(std::isnan(column.number(row)) ? 0 : column.number(row));
    });
  } else {
    std::vector<std::string> texts;
    for (std::size_t row = 0; row < rows; ++row) texts.push_back(valid_utf8(column.text(row)));
    encoded(parent->add_dataset(name, TextValues(texts)), "string-array");
  }
}

/// The type that it came with, if its values are still of that type; or else the one that suits
/// them.
ColumnType written_type(const Column& column, bool has_missing) {
  using Form = ColumnType::Form;
  ColumnType type = column.type();
  bool whole = true, numbers = true, flags = !column.categories().empty();
  for (std::size_t row = 0; column.is_numeric() && row < column.size(); ++row) {
    const double x = column.number(row);
    whole = whole && (std::isnan(x) || (x == std::trunc(x) && std::abs(x) < 0x1p53));
  }
  for (std::size_t code = 0; code < column.categories().size(); ++code) {
    const std::string_view text = column.categories()[code];
    flags = flags && (text == "True" || text == "False");
    numbers = numbers && parse_number(text);
    whole = whole && text.find_first_not_of("-0123456789") == text.npos;
  }
  const bool is_float = type.values.starts_with("float");
  const bool fits = type.values == "str" ? !column.is_numeric()
                    : type.values == "bool"
                        ? flags
                        : !type.values.empty() && numbers && (whole || is_float);
  if (!fits || (column.is_numeric() && type.form >= Form::categorical)) {
    if (column.is_numeric()) return {whole && !has_missing ? "int64" : "float64"};
    type = flags ? ColumnType{"bool"} : ColumnType{"str", Form::categorical};
  }
  // AnnData has no nullable floats.
  if (type.form == Form::nullable && is_float) type.form = Form::plain;
  if (type.form == Form::plain && has_missing && !type.values.starts_with("float"))
    type.form = type.values == "str" ? Form::categorical : Form::nullable;
  return type;
}

void add_column(const H5Node& frame, const std::string& name, const Column& column) {
  std::vector<char> missing(column.size());
  for (std::size_t row = 0; row < missing.size(); ++row)
    missing[row] = std::isnan(column.number(row)) ? 1 : 0;
  const ColumnType type = written_type(column, std::ranges::count(missing, 1) > 0);
  if (type.form == ColumnType::Form::plain) return add_values(frame, name, column, type.values);
  if (type.form == ColumnType::Form::nullable) {
    const H5Node group = encoded(frame->add_group(name),
                                 type.values == "bool"  ? "nullable-boolean"
                                 : type.values == "str" ? "nullable-string-array"
                                                        : "nullable-integer",
                                 "0.1.0");
    encoded(group->add_dataset("mask", {hdf5::Type::flag, missing.data(), {missing.size()}}),
            "array");
    return add_values(group, "values", column, type.values);
  }
  // pandas refuses repeated categories, which replacing bad bytes can make.
  TextList categories;
  std::vector<std::uint32_t> codes;
  std::unordered_set<std::string> taken;
  for (std::size_t code = 0; code < column.categories().size(); ++code) {
    const auto is_taken = [&](const std::string& text) { return taken.contains(text); };
    categories.push_back(
        *taken.insert(unused_name(valid_utf8(column.categories()[code]), is_taken)).first);
    codes.push_back(code);
  }
  const H5Node group = encoded(frame->add_group(name), "categorical");
  const bool ordered = type.form == ColumnType::Form::ordered;
  group->set_attribute("ordered", {hdf5::Type::flag, &ordered});
  add_values(group, "categories", {name, std::move(codes), std::move(categories)}, type.values);
  add_array(group, "codes", column.codes().data(), {column.size()});
}

void add_frame(const H5Node& root, const std::string& name, const std::vector<std::string>& index) {
  const H5Node frame = encoded(root->add_group(name), "dataframe");
  set_text(frame, "_index", "_index");
  frame->set_attribute("column-order", {hdf5::Type::text, nullptr, {0}});
  encoded(frame->add_dataset("_index", TextValues(index)), "string-array");
}

bool have_same_values(const Column& a, const Column& b) {
  const bool numbers = a.is_numeric() && b.is_numeric();
  for (std::size_t row = 0; row < a.size(); ++row) {
    if (!(numbers && a.number(row) == b.number(row)) && a.text(row) != b.text(row)) return false;
  }
  return true;
}

bool holds_column(const H5Node& root, const Column& column, Monitor& monitor) {
  try {
    return have_same_values(column,
                            read_frame_column(root, "obs", column.name(), column.size(), monitor));
  } catch (const InputError&) {
    return false;  // Reading passed over the input's column, so this is another.
  }
}

/// A copy has the input's own columns already. They stay as they are, so one that differs goes
/// beside its namesake.
void add_obs_columns(const H5Node& root, const MapOutput& output) {
  const H5Node obs = root["obs"];
  std::vector<std::string> order = frame_column_names(obs);
  const std::vector<std::string> own = order;
  const auto add = [&](const Column& column, const std::string& wanted) {
    std::string name = valid_utf8(wanted);
    std::ranges::replace(name, '/', '_');
    order.push_back(unused_name(name.empty() || name == "." ? "column" : name,
                                [&](const std::string& other) { return obs.has(other); }));
    output.monitor.beat();
    add_column(obs, order.back(), column);
  };
  std::vector<const Column*> changed;
  for (const Column& column : output.dataset.metadata) {
    if (std::ranges::count(own, column.name()) == 0) {
      add(column, column.name());
    } else if (!holds_column(root, column, output.monitor)) {
      changed.push_back(&column);
    }
  }
  for (const Column& column : output.options.extra) add(column, column.name());
  // These come last, so that they take no name from a column that was asked for.
  for (const Column* column : changed) {
    add(*column, column == output.dataset.label() ? "edited_label" : column->name());
    output.monitor.notice(fmt::format("'{}' differs from the input's, so the copy gets it as '{}'",
                                      column->name(), order.back()));
  }
  obs->set_attribute("column-order", TextValues(order));
}

void add_text(const H5Node& parent, const char* name, std::string_view value) {
  const std::string whole(value);
  const char* pointer = whole.c_str();
  encoded(parent->add_dataset(name, {hdf5::Type::text, &pointer}), "string");
}

void add_settings(const H5Node& root, const MapOutput& output) {
  const H5Node params = dictionary(
      encoded(dictionary(root, "uns")->add_group(output.options.key), "dict", "0.1.0"), "params");
  const auto text = [&](const char* name, std::string_view value) {
    add_text(params, name, value);
  };
  const auto number = [&](const char* name, auto value) { add_array(params, name, &value, {}); };
  text("method", "warpsne " + version());
  const std::string& matrix = output.dataset.preparation.matrix;
  if (!matrix.empty())
    text("use_rep", valid_utf8(matrix.starts_with("obsm/") ? matrix.substr(5) : matrix));
  const Report* report = output.options.report;
  if (report == nullptr) return;
  const std::vector<double>& perplexities = report->affinities.perplexities;
  add_array(
      params, "perplexity", perplexities.data(),
      perplexities.size() == 1 ? std::vector<std::size_t>() : std::vector{perplexities.size()});
  text("metric", name_of(report->search.metric));
  text("schedule", name_of(report->descent.schedule.kind));
  number("early_exaggeration", report->descent.schedule.early_exaggeration);
  // As scanpy and warpsne.tsne record it: the early rate, in scikit-learn's convention.
  number("learning_rate", report->descent.schedule.early_learning_rate / 4);
  number("n_iter", static_cast<std::uint64_t>(report->descent.schedule.steps));
  number("random_state", report->seed);
  if (report->pca) number("n_pcs", static_cast<std::uint64_t>(*report->pca));
}

void add_sparse(const H5Node& parent, const std::string& matrix, const SparseMatrix& sparse) {
  const H5Node group = encoded(parent->add_group(matrix), "csr_matrix", "0.1.0");
  const std::size_t shape[] = {sparse.rows(), sparse.cols};
  group->set_attribute("shape", {hdf5::Type::int64, shape, {2}});
  const auto add = [&]<class T>(const char* name, const Buffer<T>& values) {
    group->add_dataset(name, {h5_type<T>, values.data(), {values.size()}});
  };
  add("data", sparse.values);
  // anndata hands both to SciPy as they are, and SciPy needs them to be of one type.
  const auto as = []<class T>(T, const auto& values) {
    Buffer<T> converted(values.size());
    std::ranges::copy(values, converted.begin());
    return converted;
  };
  if (sparse.values.size() <= std::numeric_limits<std::int32_t>::max()) {
    add("indices", sparse.indices);
    add("indptr", as(Index{}, sparse.offsets));
  } else {
    add("indices", as(std::uint64_t{}, sparse.indices));
    add("indptr", sparse.offsets);
  }
}

void add_features(const H5Node& root, const Dataset& dataset) {
  if (dataset.sparse) return add_sparse(root, "X", *dataset.sparse);
  add_array(root, "X", dataset.features.data(), {dataset.rows(), dataset.cols()});
}

/// As `sc.pp.neighbors` leaves it, with the space that was searched under a name of its own if the
/// file's X_pca is another.
void add_graph(const H5Node& root, const MapOutput& output) {
  const ScanpyGraph& graph = *output.options.graph;
  if (root.has("obsp/connectivities"))
    output.monitor.notice("the copy's neighbours replace the input's");
  add_sparse(dictionary(root, "obsp"), "distances", graph.distances);
  add_sparse(dictionary(root, "obsp"), "connectivities", graph.connectivities);
  const H5Node entry = encoded(dictionary(root, "uns")->add_group("neighbors"), "dict", "0.1.0");
  add_text(entry, "connectivities_key", "connectivities");
  add_text(entry, "distances_key", "distances");
  const H5Node params = dictionary(entry, "params");
  add_text(params, "method", "umap");
  add_text(params, "metric", name_of(graph.metric));
  add_array(params, "n_neighbors", &graph.neighbours, {});
  if (graph.space.rows() == 0) return;
  const bool components = graph.reduced || output.dataset.preparation.matrix == "obsm/X_pca";
  const std::string space =
      components && !root.has("obsm/X_pca") ? "X_pca" : "X_" + output.options.key + "_input";
  add_array(root["obsm"], space, graph.space.data(), {graph.space.rows(), graph.space.cols()});
  add_text(params, "use_rep", space);
}

void start_new_file(const H5Node& root, const MapOutput& output) {
  const Dataset& dataset = output.dataset;
  encoded(root.object, "anndata", "0.1.0");
  std::vector<std::string> ids(output.map.rows);
  for (std::size_t row = 0; row < ids.size(); ++row)
    ids[row] = output.has_identities() ? valid_utf8(dataset.id(row)) : std::to_string(row);
  add_frame(root, "obs", ids);
  const bool has_values =
      dataset.sparse ? dataset.sparse->rows() > 0 : dataset.features.data() != nullptr;
  const bool with_features =
      has_values && !output.options.map_only && !dataset.preparation.matrix.starts_with("obs");
  add_frame(root, "var", with_features ? dataset.feature_names() : std::vector<std::string>());
  if (with_features) add_features(root, dataset);
}

/// Whether the input is one AnnData file whose every cell has a place on the map.
bool can_copy_input(const MapOutput& output) {
  const Dataset& dataset = output.dataset;
  if (output.options.map_only || dataset.sources.empty() ||
      dataset.sources.front().format != "hdf5")
    return false;
  const std::filesystem::path& path = dataset.sources.front().path;
  if (!std::filesystem::exists(path)) {
    output.monitor.notice(
        fmt::format("{} is a new file with the cells' names, obs and the map, since {} is gone",
                    output.path.string(), path.string()));
    return false;
  }
  const H5Node root = H5Node::open(path, hdf5::Mode::read, path.string());
  if (!root.has("obs")) return false;
  const bool current = root["obs"].attribute("encoding-version") == "0.2.0";
  if (current && dataset.sources.size() == 1 && dataset.kept_rows.empty()) {
    if (read_frame_index(root["obs"], output.monitor) == dataset.ids) return true;
    refuse(path.string(),
           "has changed since it was read, so the map cannot be added to a copy of it; write "
           "another format, such as .csv");
  }
  output.monitor.notice(fmt::format(
      "{} is a new file with the cells' names, obs and the map, not a copy of the input, which {}",
      output.path.string(), current ? "has other cells" : "AnnData before 0.8 wrote"));
  return false;
}

void copy_input(const MapOutput& output, AtomicFile& file) {
  const SharedBytes input = open_plain_bytes(output.dataset.sources.front().path);
  std::string piece(std::size_t{1} << 22, '\0');
  for (std::uint64_t done = 0, got = 1; got > 0; done += got) {
    output.monitor.beat(static_cast<double>(done) / static_cast<double>(input->most_bytes()));
    got = input->read_at(done, piece);
    file.write({piece.data(), got});
  }
  file.flush();
}

}  // namespace

Paths write_h5ad_map(const MapOutput& output) {
  const bool copy = can_copy_input(output);
  AtomicFile file(output.path);
  if (copy) copy_input(output, file);
  {
    const H5Node root =
        H5Node::open(file.temporary_path(), copy ? hdf5::Mode::update : hdf5::Mode::create,
                     output.path.string());
    if (!copy) start_new_file(root, output);
    add_obs_columns(root, output);
    const std::string key = "X_" + output.options.key;
    if (root.has("obsm/" + key))
      output.monitor.notice(fmt::format("the copy's obsm/{} replaces the input's", key));
    add_array(dictionary(root, "obsm"), key, output.map.data, {output.map.rows, output.map.cols});
    add_settings(root, output);
    if (output.options.graph != nullptr) add_graph(root, output);
    root->flush();
  }
  file.commit();
  return {output.path};
}

}  // namespace warpsne::io
