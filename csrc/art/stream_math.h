// The streaming model's arithmetic. It avoids the C library's log and exp, whose last bits differ between CPUs.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace mlbench::stream {

constexpr double kLogBias = 4096 + 1023;  // adding 4096 aligns a number's whole part with a double's exponent

// Mitchell's logarithm of a positive number: exact at the powers of two, and linear between them.
inline double rough_log2(double x) {
    uint64_t bits;
    std::memcpy(&bits, &x, sizeof x);
    bits = bits >> 12 | uint64_t{1023 + 12} << 52;
    std::memcpy(&x, &bits, sizeof x);
    return x - kLogBias;
}

// Its inverse, for x up to 1000.
inline double rough_exp2(double x) {
    x = (x < -1000 ? -1000 : x) + kLogBias;
    uint64_t bits;
    std::memcpy(&bits, &x, sizeof x);
    bits <<= 12;
    std::memcpy(&x, &bits, sizeof x);
    return x;
}

// A mean of all `count` values at first, and later an exponential one at the given rate.
inline void average_in(double& mean, double value, double count, double rate) {
    mean += (1 / count > rate ? 1 / count : rate) * (value - mean);
}

// RMSProp's multiplier for a gradient whose mean square is `square`. Steps are larger in the first rows.
inline double step_size(double rate, double square, double& running_square, double rows) {
    average_in(running_square, square, rows, 0.002);
    return rate * (1 + 4 / (1 + rows / 300)) / std::sqrt(running_square + 1e-4);
}

}  // namespace mlbench::stream
