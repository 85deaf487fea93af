// The typed loops in plain C++. Each instruction set's file includes this inside its own namespace, with
// KERNEL defined as its function attributes, and the compiler vectorises them for that set.

// Adds terms in a fixed order of lanes, so that the sum is the same at any vector width. n is a multiple of 4.
template <class Term>
KERNEL inline double sum_lanes(size_t n, Term term) {
    double narrow[4] = {};
    size_t i = 0;
    if (n >= 16) {
        double wide[16] = {};
        for (; i + 16 <= n; i += 16)
            for (size_t lane = 0; lane < 16; ++lane) wide[lane] += term(i + lane);
        for (size_t lane = 0; lane < 4; ++lane)
            narrow[lane] = (wide[lane] + wide[lane + 4]) + (wide[lane + 8] + wide[lane + 12]);
    }
    for (; i < n; i += 4)
        for (size_t lane = 0; lane < 4; ++lane) narrow[lane] += term(i + lane);
    return (narrow[0] + narrow[2]) + (narrow[1] + narrow[3]);
}

template <class T>
KERNEL inline T smaller(T a, T b) {
    return a < b ? a : b;
}

template <class T>
KERNEL inline T larger(T a, T b) {
    return a > b ? a : b;
}

// Eight padded rows side by side, feature by feature.
KERNEL inline void interleave(const uint8_t* const* rows, size_t width, uint8_t* __restrict columns) {
    const uint8_t *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3], *e = rows[4], *f = rows[5], *g = rows[6],
                  *h = rows[7];
    for (size_t i = 0; i < padded(width, kByte); ++i, columns += 8) {
        columns[0] = a[i], columns[1] = b[i], columns[2] = c[i], columns[3] = d[i];
        columns[4] = e[i], columns[5] = f[i], columns[6] = g[i], columns[7] = h[i];
    }
}

template <class T>
struct Typed {
    KERNEL static const T* of(const void* values) { return static_cast<const T*>(values); }

    KERNEL static double manhattan(const double* x, const void* lower, const void* upper, const double* weights,
                                   size_t n) {
        return sum_lanes(n, [=](size_t i) KERNEL {
            return weights[i] * std::fabs(x[i] - smaller<double>(larger<double>(x[i], of(lower)[i]), of(upper)[i]));
        });
    }

    KERNEL static double squared(const double* x, const void* point, const double* weights, size_t n) {
        return sum_lanes(n, [=](size_t i) KERNEL {
            const double gap = weights[i] * (x[i] - of(point)[i]);
            return gap * gap;
        });
    }

    KERNEL static double size(const void* lower, const void* upper, const double* weights, size_t n) {
        return sum_lanes(n, [=](size_t i) KERNEL { return weights[i] * (double(of(upper)[i]) - of(lower)[i]); });
    }

    KERNEL static void grow(const void* x, const void* lower, const void* upper, double beta, size_t n, void* new_lower,
                            void* new_upper) {
        T* __restrict u = static_cast<T*>(new_lower);
        T* __restrict v = static_cast<T*>(new_upper);
        for (size_t i = 0; i < n; ++i) u[i] = smaller(of(lower)[i], of(x)[i]);
        for (size_t i = 0; i < n; ++i) v[i] = larger(of(upper)[i], of(x)[i]);
        if (beta == 1) return;
        for (size_t i = 0; i < n; ++i) u[i] = T(of(lower)[i] + beta * (u[i] - of(lower)[i]));
        for (size_t i = 0; i < n; ++i) v[i] = T(of(upper)[i] + beta * (v[i] - of(upper)[i]));
    }

    KERNEL static Rounding quantise(const void* x, const double* offset, const double* scale, size_t n,
                                    uint8_t* __restrict code) {
        int32_t up = 0, down = 0, squares = 0;
        for (size_t i = 0; i < n; ++i) {
            const auto fine = int32_t(smaller(larger((of(x)[i] - offset[i]) * scale[i] * 256, 0.0), 255.0 * 256));
            const int32_t rounded = (fine + 128) >> 8, move = (rounded << 8) - fine;
            code[i] = uint8_t(rounded);
            up += larger(move, 0);
            down += larger(-move, 0);
            squares += move * move;
        }
        return {up, down, squares};
    }

    template <class To>
    KERNEL static void copy(const T* from, To* __restrict to, size_t n) {
        for (size_t i = 0; i < n; ++i) to[i] = static_cast<To>(from[i]);
    }

    KERNEL static void convert(const void* from, void* to, Type type, size_t n) {
        if (type == kByte) copy(of(from), static_cast<uint8_t*>(to), n);
        if (type == kFloat) copy(of(from), static_cast<float*>(to), n);
        if (type == kDouble) copy(of(from), static_cast<double*>(to), n);
    }

    template <class Nearest>
    KERNEL static bool unchanged(const T* values, size_t n, Nearest nearest) {
        for (size_t begin = 0; begin < n; begin += 256) {
            int64_t changed = 0;
            for (size_t i = begin; i < smaller(n, begin + 256); ++i) changed += nearest(values[i]) != values[i];
            if (changed) return false;
        }
        return true;
    }

    KERNEL static bool fits(const void* values, size_t n, Type type) {
        if (type == kByte)
            return unchanged(of(values), n, [](T x) KERNEL { return T(int32_t(smaller<T>(larger<T>(x, 0), 255))); });
        return unchanged(of(values), n, [](double x) KERNEL { return double(float(smaller(larger(x, -3e38), 3e38))); });
    }

    KERNEL static bool ranges(const void* values, size_t n, size_t width, double* low, double* high) {
        std::vector<T> lows(of(values), of(values) + smaller(n, width)), highs(lows);
        T* __restrict least = lows.data();
        T* __restrict most = highs.data();
        int64_t missing = 0;
        for (size_t begin = 0; begin < n; begin += width) {
            const T* row = of(values) + begin;
            for (size_t i = 0; i < smaller(width, n - begin); ++i) {
                least[i] = smaller(least[i], row[i]);
                most[i] = larger(most[i], row[i]);
                missing += row[i] != row[i];
            }
        }
        for (size_t i = 0; i < lows.size(); ++i) {
            missing += larger<double>(-least[i], most[i]) > kMaxMagnitude;
            low[i] = smaller<double>(low[i], least[i]);
            high[i] = larger<double>(high[i], most[i]);
        }
        return !missing;
    }

    static constexpr TypedKernels table{manhattan, squared, size, grow, quantise, convert, fits, ranges};
};
