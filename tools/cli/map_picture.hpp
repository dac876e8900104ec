#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/cli/arguments.hpp"
#include "warpsne/io/column.hpp"
#include "warpsne/plot.hpp"

namespace warpsne::cli {

/// Draws maps coloured by one column: by class if it has classes, and otherwise by value.
class MapPicture {
 public:
  /// --title, --plot-size and --label-names.
  void add_to(OptionGroup& group);

  /// Without a label, pictures show density. Refuses settings that could not be drawn.
  /// Only one column can be given.
  void colour_by(const Column* label);
  bool has_label_names() const { return !given_names_.empty(); }
  bool coloured() const { return !codes_.empty() || !values_.empty(); }

  /// The points of `backdrop`, if any, lie behind the map in grey.
  plot::Image draw(MatrixView map, const std::string& subtitle, MatrixView backdrop = {}) const;

  plot::Style style;
  bool square = false;

 private:
  void name_classes(const Column& classes);

  std::vector<std::string> given_names_;
  std::string legend_title_;
  std::vector<std::string> names_;
  std::vector<std::int32_t> codes_;
  std::vector<float> values_;
};

}  // namespace warpsne::cli
