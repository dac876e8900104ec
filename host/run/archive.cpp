#include "host/run/archive.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include "host/io/formats/array.hpp"
#include "warpsne/io/files.hpp"

namespace warpsne::detail {

std::string fingerprint_text(std::uint64_t fingerprint) {
  return fmt::format("{:016x}", fingerprint);
}

Archive::Archive(std::filesystem::path folder, const ArchiveKind& kind)
    : folder_(std::move(folder)),
      privacy_({folder_ / "map.npy"}),
      index_name_(kind.index_name),
      index_({{"format", kind.format}, {"version", kind.version}, {"written_by", version()}}) {}

void Archive::read(const std::filesystem::path& folder, const ArchiveKind& kind,
                   const std::string& remedy, const std::function<void(const Archive&)>& reader) {
  const auto damaged = [&](const std::string& how) {
    return InputError(fmt::format("{} is damaged: {}; {}", folder.string(), how, remedy));
  };
  Archive archive(folder, kind);
  const Json& index = archive.index_ =
      Json::parse(read_file(folder / kind.index_name), nullptr, false);
  if (index.is_discarded()) throw damaged(archive.index_name_ + " is cut short or is not JSON");
  // The diagnostics of version 1 did not name their format.
  const Json unnamed = index.contains("shepard_bins") ? "warpsne diagnostics" : "";
  if (!index.is_object() || index.value("format", unnamed) != kind.format) {
    throw InputError(fmt::format("{} was written by another program: it lacks \"format\": \"{}\"",
                                 (folder / kind.index_name).string(), kind.format));
  }
  const Json found = index.value("version", Json());
  if (!found.is_number_unsigned() || found == 0) throw damaged("its format version is missing");
  if (found > kind.version) {
    throw InputError(fmt::format(
        "{} has format version {}, and warpsne {} reads up to version {}; upgrade warpsne",
        folder.string(), found.dump(), version(), kind.version));
  }
  try {
    reader(archive);
  } catch (const Json::exception& error) {
    throw damaged(fmt::format("{} lacks what it should hold ({})", kind.index_name, error.what()));
  } catch (const InputError& error) {
    throw damaged(error.what());
  }
}

void Archive::put_bytes(const std::string& name, const io::NumberType& type,
                        const std::vector<std::size_t>& shape, std::span<const std::byte> bytes) {
  constexpr std::size_t most_open_files = 8;
  await_flushes(most_open_files - 1);
  auto file = std::make_shared<AtomicFile>(path_of(name));
  file->write(io::npy_header(type, shape));
  file->write_values(bytes);
  // The disk works while the caller goes on, unless no thread can be had.
  flushes_.push_back(
      std::async(std::launch::async | std::launch::deferred, [file] { file->commit(); }));
  index_["arrays"][name + ".npy"] = describe(shape, bytes);
}

void Archive::await_flushes(std::size_t left) {
  for (; flushes_.size() > left; flushes_.pop_front()) flushes_.front().get();
}

void Archive::put(const std::string& name, MatrixView matrix) {
  put(name, matrix.values(), {matrix.rows, matrix.cols});
}

void Archive::put(const std::string& name, const SparseMatrix& matrix) {
  put<std::uint64_t>(name + "_offsets", matrix.offsets);
  put<Index>(name + "_indices", matrix.indices);
  put<float>(name + "_values", matrix.values);
}

void Archive::put(const Pca& pca) {
  put<float>("pca_mean", pca.mean);
  put("pca_components", pca.components);
  index_["pca"] = {{"columns", pca.mean.size()}, {"explained_variance", pca.explained_variance}};
}

void Archive::discard_if(const std::function<bool(const std::string&)>& unwanted) {
  const Json arrays = index_.value("arrays", Json::object());
  for (const auto& array : arrays.items()) {
    if (!unwanted(array.key())) continue;
    std::error_code ignored;
    std::filesystem::remove(folder_ / std::filesystem::path(array.key()).filename(), ignored);
    index_["arrays"].erase(array.key());
  }
}

void Archive::commit() {
  await_flushes(0);
  // Names from users' files need not be UTF-8.
  write_file(folder_ / index_name_,
             index_.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

Matrix Archive::matrix(const std::string& name, std::size_t rows) const {
  Matrix matrix = read_npy_matrix(path_of(name));
  verify(name, {matrix.rows(), matrix.cols()}, std::as_bytes(matrix.values()));
  require_length(name, matrix.rows(), rows);
  return matrix;
}

SparseMatrix Archive::sparse(const std::string& name, std::size_t rows, std::size_t cols) const {
  SparseMatrix matrix{cols, get<std::uint64_t>(name + "_offsets").values,
                      get<Index>(name + "_indices").values, get<float>(name + "_values").values};
  require_length(name + "_offsets", matrix.offsets.size(), rows + 1);
  require_length(name + "_indices", matrix.indices.size(), matrix.offsets[rows]);
  require_length(name + "_values", matrix.values.size(), matrix.offsets[rows]);
  return matrix;
}

std::optional<Pca> Archive::pca() const {
  if (!has("pca_mean")) return std::nullopt;
  const std::size_t columns = index_.at("pca").at("columns");
  return Pca{vector<float>("pca_mean", columns), matrix("pca_components", columns),
             index_.at("pca").at("explained_variance")};
}

void Archive::require_length(const std::string& name, std::size_t found, std::size_t expected) {
  if (found == expected) return;
  throw InputError(fmt::format("{}.npy has {} rows instead of {}", name, found, expected));
}

Json Archive::describe(const std::vector<std::size_t>& shape, std::span<const std::byte> bytes) {
  return {{"shape", shape}, {"crc32", libdeflate_crc32(0, bytes.data(), bytes.size())}};
}

void Archive::verify(const std::string& name, const std::vector<std::size_t>& shape,
                     std::span<const std::byte> bytes) const {
  // Samples, graphs and diagnostics of version 1 list no arrays.
  if (is_version_1() && !index_.contains("written_by")) return;
  const Json found = describe(shape, bytes);
  const Json& saved = index_.at("arrays").at(name + ".npy");
  if (found["shape"] != saved.at("shape") || found["crc32"] != saved.at("crc32")) {
    throw InputError(name + ".npy is not the array that was saved");
  }
}

}  // namespace warpsne::detail
