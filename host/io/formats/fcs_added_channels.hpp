#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/io/formats/formats.hpp"

namespace warpsne::io {

struct AddedChannel {
  std::string name;
  double range = 0;
  std::string meaning;
  std::function<double(std::size_t row)> value;
};

/// What a written FCS file gains: the map, each event's origin and the extra columns. `joined`
/// says that it holds several inputs.
std::vector<AddedChannel> added_channels(const MapOutput& output, bool joined);

}  // namespace warpsne::io
