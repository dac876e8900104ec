#include "bench/library/request.hpp"

#include <sstream>

#include "warpsne/io/read.hpp"

namespace warpsne::bench {

Request::Request(char** first, char** last) {
  for (; first != last; ++first) {
    const std::string word = *first;
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) throw InputError("'" + word + "' is not NAME=VALUE");
    words_[word.substr(0, equals)] = word.substr(equals + 1);
  }
}

const std::string& Request::text(const std::string& name) const {
  if (!has(name)) throw InputError("this call needs " + name + "=");
  return words_.at(name);
}

double Request::number(const std::string& name, double otherwise) const {
  return has(name) ? std::stod(text(name)) : otherwise;
}

std::optional<int> Request::whole(const std::string& name) const {
  return has(name) ? std::optional(std::stoi(text(name))) : std::nullopt;
}

Options Request::options() const {
  Options options;
  options.resources.device = choice("device", Device::cpu);
  options.dims = whole("dims").value_or(options.dims);
  options.pca = whole("pca");
  std::istringstream perplexities(has("perplexity") ? text("perplexity") : "");
  for (std::string word; std::getline(perplexities, word, ',');) {
    options.perplexities.push_back(std::stod(word));
  }
  options.search.metric = choice("metric", options.search.metric);
  options.search.method = choice("search", options.search.method);
  options.descent.schedule.kind = choice("schedule", options.descent.schedule.kind);
  options.descent.degrees_of_freedom = number("dof", options.descent.degrees_of_freedom);
  return options;
}

SampleOptions Request::sample() const {
  SampleOptions sample;
  sample.preset = choice("sample_preset", sample.preset);
  sample.graph = choice("sample_graph", sample.graph);
  if (has("sample")) sample.rate = number("sample", 1);
  if (has("schedule")) sample.schedule = options().descent.schedule.kind;
  return sample;
}

SparseMatrix read_sparse(const std::filesystem::path& path) {
  Dataset dataset = read_dataset({&path, 1});
  if (!dataset.sparse) throw InputError(path.string() + " is not sparse");
  return std::move(*dataset.sparse);
}

}  // namespace warpsne::bench
