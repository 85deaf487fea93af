// Plain loops, which the compiler vectorises once for each instruction set.
#include "art/stream_kernels.h"

#include <algorithm>

#include "kernels/kernels.h"

namespace mlbench::stream {
namespace {

#define INLINE [[gnu::always_inline]] inline

INLINE void score(const Scan& scan, size_t count, double* __restrict distances, double* __restrict scores) {
    const double* centres = scan.centres;
    for (size_t first = 0; first < scan.blocks * kBlock; first += kBlock) {
        double sums[kBlock];
        for (double& sum : sums) sum = kMinDistance;
        for (size_t f = 0; f < scan.width; ++f, centres += kBlock) {
            const double x = scan.x[f], weight = scan.weights[f];
            for (size_t lane = 0; lane < kBlock; ++lane) sums[lane] += weight * std::fabs(x - centres[lane]);
        }
        for (size_t lane = 0, j = first; lane < kBlock; ++lane, ++j) {
            distances[j] = sums[lane];
            scores[j] = scan.by_count * scan.log_counts[j] + scan.by_trust * scan.log_trust[j] -
                        scan.sharpness * rough_log2(sums[lane]) -
                        scan.recency * rough_log2(scan.now - scan.learned_at[j]);
        }
    }
    for (size_t j = count; j < scan.blocks * kBlock; ++j) scores[j] = -kInfinity;
}

INLINE void lane_maxima(const double* values, size_t blocks, double (&best)[kBlock]) {
    for (double& value : best) value = -kInfinity;
    for (size_t block = 0; block < blocks; ++block, values += kBlock)
        for (size_t lane = 0; lane < kBlock; ++lane) best[lane] = values[lane] > best[lane] ? values[lane] : best[lane];
}

// Each entry's place when they are sorted by falling score, and then by id. Counting needs no branches.
INLINE void rank(const double (&scores)[kBlock], const double (&ids)[kBlock], size_t count, int64_t (&ranks)[kBlock]) {
    for (int64_t& value : ranks) value = 0;
    for (size_t other = 0; other < count; ++other)
        for (size_t i = 0; i < kBlock; ++i)
            ranks[i] += (scores[other] > scores[i]) | ((scores[other] == scores[i]) & (ids[other] < ids[i]));
}

INLINE size_t best_categories(const Scan& given, size_t count, size_t k, const Workspace& space, size_t* found) {
    const Scan scan = given;
    const double* scores = space.scores;
    score(scan, count, space.distances, space.scores);

    // The k-th best of the lanes' maxima is a lower bound on the k-th best score.
    double best[kBlock], ids[kBlock];
    int64_t ranks[kBlock];
    lane_maxima(scores, scan.blocks, best);
    for (size_t lane = 0; lane < kBlock; ++lane) ids[lane] = double(int(lane));
    rank(best, ids, kBlock, ranks);
    size_t lanes[kBlock] = {};
    for (size_t lane = 0; lane < kBlock; ++lane) lanes[ranks[lane]] = lane;
    const double bound = best[lanes[k - 1]];

    size_t *candidates = space.candidates, n = 0;
    for (size_t i = 0; i < kBlock && best[lanes[i]] >= bound; ++i)
        for (size_t id = lanes[i]; id < count; id += kBlock) {
            candidates[n] = id;
            n += scores[id] >= bound;
        }
    if (n > kBlock) {
        std::nth_element(candidates, candidates + k, candidates + n, [&](size_t a, size_t b) {
            return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
        });
        n = k;
    }
    for (size_t i = 0; i < n; ++i) best[i] = scores[candidates[i]], ids[i] = double(int64_t(candidates[i]));
    rank(best, ids, n, ranks);
    size_t sorted[kBlock] = {};
    for (size_t i = 0; i < n; ++i) sorted[ranks[i]] = candidates[i];
    std::copy_n(sorted, k, found);
    return std::min(n, k);
}

INLINE bool judge(const Records& records, const double* __restrict distances, double radius, int32_t label,
                  double limit) {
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

INLINE size_t weakest(const Scan& given, size_t count, double by_use, double* __restrict weakness) {
    const Scan scan = given;
    for (size_t j = 0; j < scan.blocks * kBlock; ++j)
        weakness[j] = by_use * (rough_log2(scan.now - scan.learned_at[j]) - scan.log_counts[j]) - scan.log_trust[j];
    for (size_t j = count; j < scan.blocks * kBlock; ++j) weakness[j] = -kInfinity;
    double best[kBlock];
    lane_maxima(weakness, scan.blocks, best);
    const double most = *std::max_element(best, best + kBlock);
    size_t found = count - 1;
    for (size_t lane = 0; lane < kBlock; ++lane)
        if (best[lane] == most)
            for (size_t id = lane; id < found; id += kBlock) found = weakness[id] == most ? id : found;
    return found;
}

#define STREAM_KERNELS(name, attributes)                                                                             \
    attributes size_t name##_best(const Scan& scan, size_t count, size_t k, const Workspace& space, size_t* found) { \
        return best_categories(scan, count, k, space, found);                                                        \
    }                                                                                                                \
    attributes bool name##_judge(const Records& records, const double* distances, double radius, int32_t label,      \
                                 double limit) {                                                                     \
        return judge(records, distances, radius, label, limit);                                                      \
    }                                                                                                                \
    attributes size_t name##_weakest(const Scan& scan, size_t count, double by_use, double* scratch) {               \
        return weakest(scan, count, by_use, scratch);                                                                \
    }                                                                                                                \
    const StreamKernels name{name##_best, name##_judge, name##_weakest};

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
