#pragma once

#include "reviewer/web/templates.h"
#include "scrutineer/v1/review.pb.h"

// The geometry of the two charts, which review.html draws. Null where there is nothing to draw.
namespace scrutineer::web {

// How far each perturbation moved the submission, against how far it moved the reference, on
// logarithmic axes with a place for zero. Honest work lies on the diagonal.
View MovementChart(const v1::Review& review);

// Claimed, verified and reference times, for the aggregate and for each of several cases.
View TimeChart(const v1::Review& review);

}  // namespace scrutineer::web
