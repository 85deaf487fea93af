#include "art/summary.h"
#include "bindings.h"

namespace mlbench {
namespace {

using Corners = Array<uint8_t>;

ByteBoxes byte_boxes(const Corners& lower, const Corners& upper, const Labels& labels) {
    require(lower.ndim() == 2 && lower.shape(0) <= INT32_MAX && lower.shape(1) < (1 << 24),
            "too many boxes or features");
    const size_t count = lower.shape(0), width = lower.shape(1);
    return {lower.data(), one_each(upper, count * width), one_each(labels, count), count, width};
}

py::tuple bound_summarise(const Corners& lower, const Corners& upper, const Labels& labels, int64_t limit,
                          int threads) {
    const ByteBoxes boxes = byte_boxes(lower, upper, labels);
    Labels founders(boxes.count);
    Corners new_lower({boxes.count, boxes.width}), new_upper({boxes.count, boxes.width});
    {
        py::gil_scoped_release free;
        summarise(boxes, limit, checked(threads), founders.mutable_data(), new_lower.mutable_data(),
                  new_upper.mutable_data());
    }
    return py::make_tuple(founders, new_lower, new_upper);
}

Array<int64_t> bound_smallest_unions(const Corners& lower, const Corners& upper, const Labels& labels, size_t step,
                                     int threads) {
    const ByteBoxes boxes = byte_boxes(lower, upper, labels);
    require(step > 0, "the step must be positive");
    Array<int64_t> sizes((boxes.count + step - 1) / step);
    {
        py::gil_scoped_release free;
        smallest_unions(boxes, step, checked(threads), sizes.mutable_data());
    }
    return sizes;
}

const Binder binder([](py::module_& module) {
    module.def("summarise", bound_summarise);
    module.def("smallest_unions", bound_smallest_unions);
});

}  // namespace
}  // namespace mlbench
