#include "warpsne/labels.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <unordered_map>

#include "host/run/edited_rows.hpp"
#include "host/run/journal.hpp"
#include "host/text/text.hpp"
#include "warpsne/errors.hpp"
#include "warpsne/join.hpp"

namespace warpsne {

/// No name clears the rows.
struct Edit {
  std::string name;
  std::vector<Index> rows;
};

namespace {

constexpr std::size_t longest_name = 1000;

constexpr const char* journal_heading = "warpsne label edits, version 2\n";

/// Version 1 gives rows by position, so its heading names all the points.
std::string version_1_heading(const Dataset& dataset) {
  std::uint32_t sum = 0;
  const auto add = [&sum](const auto& values) {
    if (values.empty()) return;
    sum = libdeflate_crc32(sum, values.data(), values.size() * sizeof(values[0]));
  };
  const TextList ids = ids_as_read(dataset);
  for (std::size_t row = 0; row < ids.size(); ++row) add(ids[row]);
  if (ids.empty()) {
    add(dataset.features.values());
    if (dataset.sparse) add(dataset.sparse->values);
  }
  return fmt::format("warpsne label edits, version 1, {} rows, points {:08x}\n", dataset.rows(),
                     sum);
}

template <class T>
void put_value(std::string& record, const T& value) {
  record.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_text(std::string& record, std::string_view text) {
  put_value(record, static_cast<std::uint32_t>(text.size()));
  record.append(text);
}

/// A record holds the name and then each row: its place and key, or in version 1 its position.
/// Texts follow their length in four bytes. A record without rows undoes the last edit.
std::string encode_edit(std::string_view name, const detail::RowNames& rows) {
  std::string record;
  put_text(record, name);
  for (std::size_t i = 0; i < rows.places.size(); ++i) {
    put_value(record, rows.places[i]);
    put_text(record, rows.keys[i]);
  }
  return record;
}

struct RecordReader {
  const detail::Journal& journal;
  std::string_view record;
  std::string_view rest = record;

  std::string_view take(std::size_t bytes) {
    if (rest.size() < bytes) journal.fail_damaged(record);
    return std::exchange(rest, rest.substr(bytes)).substr(0, bytes);
  }
  template <class T>
  T value() {
    T result;
    std::memcpy(&result, take(sizeof result).data(), sizeof result);
    return result;
  }
  std::string_view text() { return take(value<std::uint32_t>()); }
};

/// The edits that were not undone, each read up to its rows.
std::vector<std::pair<std::string_view, RecordReader>> standing_edits(detail::Journal& journal) {
  std::vector<std::pair<std::string_view, RecordReader>> edits;
  for (const std::string_view record : journal.read_records()) {
    RecordReader reader{journal, record};
    const std::string_view name = reader.text();
    if (reader.rest.empty() && edits.empty()) journal.fail_damaged(record);
    reader.rest.empty() ? edits.pop_back() : void(edits.emplace_back(name, reader));
  }
  return edits;
}

[[noreturn]] void refuse_journal(const std::string& path) {
  throw InputError(fmt::format(
      "{} does not hold label edits of these points: it is about other data, or from a newer "
      "warpsne; read the input as before, or keep the edits in another file",
      path));
}

std::vector<Edit> read_version_1(detail::Journal& journal, const Dataset& dataset,
                                 const std::string& path) {
  if (!journal.heading().starts_with("warpsne label edits, version 1,")) refuse_journal(path);
  std::vector<Edit> edits;
  auto standing = standing_edits(journal);
  if (!standing.empty() && journal.heading() != version_1_heading(dataset)) refuse_journal(path);
  for (auto& [name, reader] : standing) {
    Edit& edit = edits.emplace_back(Edit{std::string(name)});
    while (!reader.rest.empty()) edit.rows.push_back(reader.value<Index>());
    if (std::ranges::max(edit.rows) >= dataset.rows()) journal.fail_damaged(reader.record);
  }
  return edits;
}

/// Rows that the dataset lacks are left out of the edits, and stay in the journal.
std::vector<Edit> read_version_2(detail::Journal& journal, const detail::RowNamer& namer,
                                 const std::string& path, const Observer& observer) {
  std::vector<Edit> edits;
  detail::RowNames names;
  for (auto& [name, reader] : standing_edits(journal)) {
    Edit& edit = edits.emplace_back(Edit{std::string(name)});
    while (!reader.rest.empty()) {
      edit.rows.push_back(names.places.size());
      names.places.push_back(reader.value<detail::RowPlace>());
      names.keys.push_back(reader.text());
    }
  }
  if (edits.empty()) return edits;
  const std::vector<Index> found = namer.find(names, path);
  std::size_t absent = 0;
  for (Edit& edit : edits) {
    for (Index& row : edit.rows) row = found[row];
    absent += std::erase(edit.rows, no_neighbour);
  }
  // Two samples share a few barcodes by chance.
  if (10 * (found.size() - absent) < found.size() &&
      std::ranges::none_of(names.places,
                           [&](const auto& place) { return namer.has_file(place); })) {
    refuse_journal(path);
  }
  if (absent > 0 && observer.notice) {
    observer.notice(fmt::format(
        "{} of the {} edited rows in {} are not in this input, or cannot be told from others; "
        "their edits stay in that file",
        absent, found.size(), path));
  }
  return edits;
}

}  // namespace

std::vector<std::size_t> Labels::counts() const {
  std::vector<std::size_t> result(names.size());
  for (const std::int32_t code : codes) {
    if (code >= 0) ++result.at(code);
  }
  return result;
}

Column Labels::column(std::string name) const {
  TextList categories;
  for (const std::string& category : names) categories.push_back(category);
  static_assert(static_cast<std::uint32_t>(-1) == Column::missing);
  return {std::move(name), std::vector<std::uint32_t>(codes.begin(), codes.end()), categories};
}

Labels labels_of(const Column& column, std::span<const std::string> unlabelled) {
  const Column classes = column.as_categorical();
  Labels labels;
  std::vector<std::int32_t> renumbered;
  for (std::size_t i = 0; i < classes.categories().size(); ++i) {
    const std::string_view name = classes.categories()[i];
    const bool none = name.empty() || std::ranges::count(unlabelled, name) > 0;
    renumbered.push_back(none ? -1 : static_cast<std::int32_t>(labels.names.size()));
    if (!none) labels.names.emplace_back(name);
  }
  labels.codes.reserve(classes.size());
  for (const std::uint32_t code : classes.codes()) {
    labels.codes.push_back(code == Column::missing ? -1 : renumbered[code]);
  }
  return labels;
}

Labels given_labels(const Dataset& dataset, std::span<const std::string> unlabelled) {
  constexpr std::size_t most_numbered_classes = 100'000;
  const Column* label = dataset.label();
  if (label == nullptr || !label->is_discrete(most_numbered_classes)) return {};
  return labels_of(*label, unlabelled);
}

std::string placeholder_label(const Labels& labels) {
  for (const char* usual : {"-1", "NA", "unknown", "unlabeled", "unlabelled"}) {
    const auto code = std::ranges::find(labels.names, usual) - labels.names.begin();
    if (code < std::ssize(labels.names) && std::ranges::count(labels.codes, code) > 0) return usual;
  }
  return {};
}

std::filesystem::path label_journal(const std::filesystem::path& run_folder) {
  return run_folder / "labels.journal";
}

void lay_over_label(Dataset& dataset, const Labels& edited) {
  // A label that holds measurements stays as it is, under its own name, and so do clusters.
  if (given_labels(dataset).codes.empty() || dataset.label_name == dataset.cluster_name) {
    dataset.label_name = "label";
    while (dataset.label() != nullptr) dataset.label_name.insert(0, "edited_");
  }
  set_column(dataset, edited.column(dataset.label_name));
}

Run load_edited_run(const std::filesystem::path& folder, RunParts parts, const Observer& observer) {
  const std::filesystem::path journal = label_journal(folder);
  if (std::error_code ignored; !std::filesystem::exists(journal, ignored))
    return load_run(folder, parts);
  // A journal knows points without identities by their features.
  Run run = load_run(folder, parts == RunParts::without_features ? RunParts::all : parts);
  Dataset& dataset = run.dataset;
  const LabelBook book(dataset, given_labels(dataset), journal, observer);
  if (parts == RunParts::without_features) {
    dataset.features = run.reduced = {};
    dataset.sparse.reset();
  }
  if (book.edits() > 0) lay_over_label(dataset, book.labels());
  return run;
}

struct LabelBook::State {
  struct Undo {
    std::vector<std::pair<Index, std::int32_t>> old_codes;
    std::size_t old_names = 0;
  };

  Labels labels;
  std::unordered_map<std::string, std::int32_t> code_of;
  std::vector<Undo> history;
  std::optional<detail::Journal> journal;
  std::optional<detail::RowNamer> namer;
  /// The edits of a version-1 journal, until the first new edit rewrites it.
  std::optional<std::vector<Edit>> to_upgrade;

  void revert() {
    for (const auto& [row, code] : history.back().old_codes) labels.codes[row] = code;
    for (; labels.names.size() > history.back().old_names; labels.names.pop_back()) {
      code_of.erase(labels.names.back());
    }
    history.pop_back();
  }

  void apply(const Edit& edit) {
    Undo undo{.old_names = labels.names.size()};
    std::int32_t code = -1;
    if (!edit.name.empty() && !edit.rows.empty()) {
      const auto [entry, added] = code_of.emplace(edit.name, labels.names.size());
      if (added) labels.names.push_back(edit.name);
      code = entry->second;
    }
    for (const Index row : edit.rows) {
      if (labels.codes[row] == code) continue;
      undo.old_codes.emplace_back(row, std::exchange(labels.codes[row], code));
    }
    history.push_back(std::move(undo));
  }

  void record(const Edit& edit) {
    if (!journal) return;
    if (to_upgrade) {
      std::vector<std::string> records;
      for (const Edit& old : *to_upgrade)
        records.push_back(encode_edit(old.name, namer->name(old.rows)));
      journal->replace(records);
      to_upgrade.reset();
    }
    journal->append(encode_edit(edit.name, namer->name(edit.rows)));
  }

  void relabel(std::span<const Index> rows, std::string_view name) {
    if (rows.empty()) throw InputError("no points are selected; select some first");
    const Edit edit{std::string(name), {rows.begin(), rows.end()}};
    if (std::ranges::max(rows) >= labels.codes.size()) {
      throw InputError(fmt::format("there is no row {}; rows count from 1 to {}",
                                   std::size_t{std::ranges::max(rows)} + 1, labels.codes.size()));
    }
    record(edit);
    apply(edit);
  }
};

LabelBook::LabelBook(const Dataset& dataset, Labels initial, const std::filesystem::path& journal,
                     const Observer& observer)
    : state_(std::make_unique<State>()) {
  if (initial.codes.empty()) initial.codes.assign(dataset.rows(), -1);
  if (initial.codes.size() != dataset.rows()) {
    throw InputError(fmt::format("there are {} labels for {} points; give one for each",
                                 initial.codes.size(), dataset.rows()));
  }
  state_->labels = std::move(initial);
  for (std::size_t i = 0; i < labels().names.size(); ++i)
    state_->code_of.emplace(labels().names[i], i);
  if (journal.empty()) return;
  std::vector<std::filesystem::path> sources = dataset.source_paths();
  sources.push_back(journal.parent_path() / "map.npy");
  detail::Journal& file = state_->journal.emplace(journal, journal_heading, sources);
  const detail::RowNamer& namer = state_->namer.emplace(dataset);
  if (file.heading() != journal_heading)
    state_->to_upgrade = read_version_1(file, dataset, journal.string());
  for (const Edit& edit : state_->to_upgrade
                              ? *state_->to_upgrade
                              : read_version_2(file, namer, journal.string(), observer))
    state_->apply(edit);
  if (file.is_cut_short() && observer.notice) {
    observer.notice(fmt::format(
        "the last edit in {} is cut short, as by a crash before it was confirmed, and is left out",
        journal.string()));
  }
}

LabelBook::LabelBook(LabelBook&&) noexcept = default;
LabelBook& LabelBook::operator=(LabelBook&&) noexcept = default;
LabelBook::~LabelBook() = default;

const Labels& LabelBook::labels() const { return state_->labels; }

std::size_t LabelBook::edits() const { return state_->history.size(); }

std::vector<Index> LabelBook::edited_rows() const {
  std::vector<Index> rows;
  for (const State::Undo& undo : state_->history) {
    for (const auto& change : undo.old_codes) rows.push_back(change.first);
  }
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

void LabelBook::assign(std::span<const Index> rows, std::string_view name) {
  name = trim(name);
  if (name.empty() || name.size() > longest_name) {
    throw InputError(fmt::format("a label needs 1 to {} bytes of text", longest_name));
  }
  state_->relabel(rows, name);
}

void LabelBook::clear(std::span<const Index> rows) { state_->relabel(rows, {}); }

void LabelBook::undo() {
  if (edits() == 0) throw InputError("there is no edit to undo");
  state_->record({});
  state_->revert();
}

void assign_each(LabelBook& book, std::span<const Index> rows, const Column& labels) {
  std::map<std::string, std::vector<Index>> rows_by_label;
  for (std::size_t i = 0; i < rows.size(); ++i) rows_by_label[labels.text(i)].push_back(rows[i]);
  for (const auto& [label, members] : rows_by_label)
    label.empty() ? book.clear(members) : book.assign(members, label);
}

}  // namespace warpsne
