#pragma once

#include <cmath>

#include "warpsne/detail/math/portable.hpp"

namespace warpsne::math {

/// Finds the beta at which one row's entropy is ln(perplexity), by Newton steps on ln(beta)
/// inside a shrinking bracket.
///
/// The caller turns the row's squared distances into t = (d - least) / unit, where unit is the
/// mean of d - least over the real entries, or 1 if that is 0. Then, with x = beta * t capped at
/// `largest_exponent`, it passes the sums of e^-x, x e^-x and x^2 e^-x to `done` until that
/// returns true. The probabilities are the last e^-x over their sum; in the distances' own
/// units beta is `beta / unit`.
///
/// Far entries can make the unit so large that no beta tells the near ones apart. So if the search
/// for the lowest perplexity gives up, the largest d - least under `finest` units becomes the unit,
/// unless it is 0, and the search begins again.
struct PerplexitySearch {
  static constexpr float largest_exponent = 60;
  static constexpr float tolerance = 2e-5F;
  static constexpr float log_beta_limit = 60;
  static constexpr float finest = 0x1p-30F;

  float target = 0;
  float log_beta = 1.3F;
  float beta = 3.6692967F;
  float low = -log_beta_limit;
  float high = log_beta_limit;
  int rounds = 0;
  bool reached = false;  ///< false at the end: ties or too few entries rule the target out

  WARPSNE_FORMULA explicit PerplexitySearch(float log_perplexity) : target(log_perplexity) {}

  WARPSNE_FORMULA bool done(float sum, float first_moment, float second_moment) {
    const float mean = first_moment / sum;
    const float excess = logf(sum) + mean - target;
    reached = fabsf(excess) < tolerance;
    if (reached || ++rounds == 64 || high - low < 1e-6F) return true;
    // The row is already as sharp, or as flat, as it can get.
    if (excess > 0 ? log_beta > 40 : log_beta < -12) return true;
    (excess > 0 ? low : high) = log_beta;
    const float slope = fmaxf(second_moment / sum - mean * mean, 1e-20F);
    const float next = log_beta + fminf(fmaxf(excess / slope, -3.0F), 3.0F);
    log_beta = next > low && next < high ? next : 0.5F * (low + high);
    beta = expf(log_beta);
    return false;
  }
};

}  // namespace warpsne::math
