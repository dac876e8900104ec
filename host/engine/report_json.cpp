#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "warpsne/errors.hpp"
#include "warpsne/report.hpp"

namespace warpsne {
namespace {

using ReportJson = nlohmann::ordered_json;

// One list of fields serves for writing and for reading.
#define FIELD(name) visit(#name, value.name)

void each_field(StageTime& value, auto&& visit) { FIELD(stage), FIELD(seconds); }
void each_field(CostSample& value, auto&& visit) { FIELD(step), FIELD(kl_divergence); }
void each_field(SupervisionReport& value, auto&& visit) {
  FIELD(strength), FIELD(labelled), FIELD(classes);
}
void each_field(SampleReport& value, auto&& visit) {
  FIELD(preset), FIELD(rows), FIELD(perplexities), FIELD(graph), FIELD(anchors);
  FIELD(kl_divergence);
}
void each_field(SearchReport& value, auto&& visit) {
  FIELD(metric), FIELD(neighbours), FIELD(lists), FIELD(probes), FIELD(recall), FIELD(checked_rows);
  FIELD(supplied), FIELD(affinity_recall), FIELD(hardest_recall), FIELD(strays), FIELD(both_ways);
}
void each_field(AffinityReport& value, auto&& visit) {
  FIELD(perplexities), FIELD(edges), FIELD(duplicate_rows), FIELD(unreached_rows);
}
void each_field(ScheduleReport& value, auto&& visit) {
  FIELD(kind), FIELD(steps), FIELD(early_steps), FIELD(early_exaggeration);
  FIELD(late_exaggeration), FIELD(late_start), FIELD(early_learning_rate), FIELD(learning_rate);
  FIELD(early_momentum), FIELD(momentum), FIELD(max_step), FIELD(coarse_steps);
}
void each_field(DescentReport& value, auto&& visit) {
  FIELD(schedule), FIELD(degrees_of_freedom), FIELD(kl_divergence), FIELD(extent);
  FIELD(repulsion), FIELD(mesh_nodes), FIELD(mesh_spacing), FIELD(force_error);
  FIELD(checked_rows), FIELD(cost_curve);
}
void each_field(Report& value, auto&& visit) {
  FIELD(rows), FIELD(columns), FIELD(dims), FIELD(seed), FIELD(pca), FIELD(explained_variance);
  FIELD(start), FIELD(device), FIELD(device_name), FIELD(threads), FIELD(ranks), FIELD(search);
  FIELD(affinities), FIELD(descent), FIELD(supervision), FIELD(sample);
  FIELD(stages), FIELD(seconds);
  FIELD(estimated_memory), FIELD(peak_memory), FIELD(peak_device_memory), FIELD(notices);
}

#undef FIELD

template <class T>
constexpr bool is_plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
ReportJson encode(T& value) {
  ReportJson json;
  if constexpr (is_plain<T>) {
    json = value;
  } else if constexpr (std::is_enum_v<T>) {
    json = name_of(value);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) json = encode(*value);
  } else if constexpr (requires { value.begin(); }) {
    json = ReportJson::array();
    for (auto& item : value) json.push_back(encode(item));
  } else {
    each_field(value, [&](const char* name, auto& field) { json[name] = encode(field); });
  }
  return json;
}

/// A missing field keeps its default, so that reports stay readable when fields are added.
template <class T>
void decode(const ReportJson& json, T& value) {
  if constexpr (is_plain<T>) {
    json.get_to(value);
  } else if constexpr (std::is_enum_v<T>) {
    for (const auto& spelling : spellings<T>()) {
      value = spelling.second;
      if (json.get<std::string>() == spelling.first) return;
    }
    throw InputError(fmt::format("the report is damaged: unknown setting {}", json.dump()));
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) decode(json, *(value = typename T::value_type{}));
  } else if constexpr (requires { value.begin(); }) {
    for (const ReportJson& item : json) decode(item, value.emplace_back());
  } else {
    if (!json.is_object()) throw InputError("the report is damaged: an object was expected");
    each_field(value, [&](const char* name, auto& field) {
      if (json.contains(name)) decode(json[name], field);
    });
  }
}

}  // namespace

std::string to_json(const Report& report) {
  Report copy = report;
  ReportJson json{{"version", version()}};
  json.update(encode(copy));
  return json.dump(2, ' ', false, ReportJson::error_handler_t::replace) + "\n";
}

Report report_from_json(std::string_view json) {
  try {
    Report report;
    decode(ReportJson::parse(json), report);
    return report;
  } catch (const ReportJson::exception& error) {
    throw InputError(fmt::format("the report is damaged: {}", error.what()));
  }
}

}  // namespace warpsne
