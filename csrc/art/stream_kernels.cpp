// Plain loops, which the compiler vectorises once for each instruction set.
#include "art/stream_kernels.h"

#include "kernels/kernels.h"

namespace mlbench::stream {
namespace {

[[gnu::always_inline]] inline double score(const Scan& given, size_t count, size_t k, double* __restrict distances,
                                           double* __restrict scores, double* __restrict lane_best) {
    const Scan scan = given;
    const double* centres = scan.centres;
    for (size_t first = 0; first < scan.blocks * kBlock; first += kBlock) {
        double sums[kBlock];
        for (double& sum : sums) sum = kMinDistance;
        for (size_t f = 0; f < scan.width; ++f, centres += kBlock) {
            const double x = scan.x[f], weight = scan.weights[f];
#pragma GCC unroll 1
            for (size_t lane = 0; lane < kBlock; ++lane) sums[lane] += weight * std::fabs(x - centres[lane]);
        }
        for (size_t lane = 0; lane < kBlock; ++lane) distances[first + lane] = sums[lane];
    }
    for (size_t j = 0; j < scan.blocks * kBlock; ++j)
        scores[j] = scan.by_count * scan.log_counts[j] + scan.by_trust * scan.log_trust[j] -
                    scan.sharpness * rough_log2(distances[j]) -
                    scan.recency * rough_log2(scan.now - scan.learned_at[j]);
    for (size_t j = count; j < scan.blocks * kBlock; ++j) scores[j] = -kInfinity;

    double best[kBlock], beaten_by[kBlock] = {}, bound = kInfinity;
    for (double& value : best) value = -kInfinity;
    for (size_t first = 0; first < scan.blocks * kBlock; first += kBlock)
        for (size_t lane = 0; lane < kBlock; ++lane)
            best[lane] = scores[first + lane] > best[lane] ? scores[first + lane] : best[lane];
    for (double other : best)
        for (size_t lane = 0; lane < kBlock; ++lane) beaten_by[lane] += other > best[lane] ? 1.0 : 0.0;
    for (size_t lane = 0; lane < kBlock; ++lane) {
        lane_best[lane] = best[lane];
        beaten_by[lane] = beaten_by[lane] < double(k) ? best[lane] : kInfinity;
    }
    for (double value : beaten_by) bound = value < bound ? value : bound;
    return bound;
}

[[gnu::always_inline]] inline bool judge(const Records& records, const double* __restrict distances, double radius,
                                         int32_t label, double limit) {
    const int32_t* labels = records.labels;
    double* __restrict agreed = records.agreed, * __restrict judged = records.judged;
    double* __restrict log_trust = records.log_trust;
    int64_t distrusted = 0;
    for (size_t j = 0, count = records.count; j < count; ++j) {
        const double weight = distances[j] <= radius ? 0.6 : 0.0, kept = 1 - 0.2 * weight;
        const double own = agreed[j] * kept + (labels[j] == label ? weight : 0.0), all = judged[j] * kept + weight;
        const double trust = log_trust_of(own, all);
        agreed[j] = own, judged[j] = all, log_trust[j] = trust;
        distrusted += trust < limit;
    }
    return distrusted > 0;
}

[[gnu::always_inline]] inline size_t weakest(const Scan& given, size_t count, double* __restrict worth) {
    const Scan scan = given;
    for (size_t j = 0; j < count; ++j)
        worth[j] = scan.log_trust[j] + (scan.log_counts[j] - rough_log2(scan.now - scan.learned_at[j])) / 4;
    size_t found = 0;
    double least = kInfinity;
    for (size_t j = 0; j < count; ++j)
        if (__builtin_expect(worth[j] < least, 0)) least = worth[found = j];
    return found;
}

#define STREAM_KERNELS(name, attributes)                                                                        \
    attributes double name##_score(const Scan& scan, size_t count, size_t k, double* distances, double* scores, \
                                   double* lane_best) {                                                         \
        return score(scan, count, k, distances, scores, lane_best);                                             \
    }                                                                                                           \
    attributes bool name##_judge(const Records& records, const double* distances, double radius, int32_t label, \
                                 double limit) {                                                                \
        return judge(records, distances, radius, label, limit);                                                 \
    }                                                                                                           \
    attributes size_t name##_weakest(const Scan& scan, size_t count, double* worth) {                           \
        return weakest(scan, count, worth);                                                                     \
    }                                                                                                           \
    const StreamKernels name{name##_score, name##_judge, name##_weakest};

STREAM_KERNELS(portable, )
#ifdef __x86_64__
STREAM_KERNELS(avx2, __attribute__((target("avx2"))))
STREAM_KERNELS(avx512, __attribute__((target("avx512f"))))
#endif

}  // namespace

const StreamKernels& stream_kernels() {
#ifdef __x86_64__
    if (&kernels() != &kPortable) return &kernels() == &kAvx2 ? avx2 : avx512;
#endif
    return portable;
}

}  // namespace mlbench::stream
