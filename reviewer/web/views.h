#pragma once

#include "reviewer/web/templates.h"
#include "scrutineer/v1/review.pb.h"

namespace scrutineer::web {

// For a row of list.html, and the head of review.html.
View SummaryView(const v1::Review& review);

// For review.html.
View ReviewView(const v1::Review& review, const v1::Submission& submission);

}  // namespace scrutineer::web
