#pragma once

#include <cmath>
#include <string>

#include "host/plot/text.hpp"
#include "warpsne/detail/parallel.hpp"

namespace warpsne::plot {

/// A checked Style: the sizes that everything on one picture shares.
class Page {
 public:
  /// At `usual_size`, the default, text is `usual_text` pixels high.
  Page(const Style& style, int usual_size, double usual_text);

  int size() const { return size_; }
  const detail::Workers& workers() const { return workers_; }
  /// A length in multiples of the text's size.
  int em(double count) const { return static_cast<int>(std::lround(count * text_size_)); }

  Font text() const { return {text_size_}; }
  Font heading() const { return {text_size_, ink, true}; }
  Font small() const { return {0.88 * text_size_, faint_ink}; }

  /// The finished picture: titles, the body with its key to the right, a footnote, and margins.
  Image finish(const Image& body, const Image& key, const std::string& footnote = {}) const;

 private:
  Style style_;
  int size_;
  double text_size_;
  detail::Workers workers_;
};

}  // namespace warpsne::plot
