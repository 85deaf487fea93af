// Notices when an index no longer suits the newest items.
//
// Codes are fitted to the items at hand. After a shift in range or in correlation they stay correct but discard
// little, and searches slow down. So this measures that directly, as the work of searching around the newest items.
#pragma once

#include "index/index.h"

namespace mlbench {

class DriftMonitor {
public:
    // Call before adding to an index. The first call measures the baseline, so a model that is fitted once never pays.
    void calibrate(const Index& index);
    // Whether searches have slowed enough to need a new index, and with it a new monitor. Most calls measure nothing.
    bool is_stale(const Index& index);

private:
    size_t baseline_ = 0, next_check_ = 0;
};

}  // namespace mlbench
