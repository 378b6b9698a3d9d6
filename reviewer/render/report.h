#pragma once

#include "reviewer/intake/origin.h"
#include "scrutineer/v1/review.pb.h"

namespace scrutineer::render {

// A review, with what a reader needs to find its lines.
struct Report {
  v1::Review review;
  // Unwrapped. Without files, no source is quoted.
  v1::Submission submission;
  intake::Origin origin;
};

}  // namespace scrutineer::render
