#include "art/summary.h"

#include <map>
#include <vector>

#include "kernels/kernels.h"
#include "storage/pool.h"

namespace mlbench {
namespace {

constexpr size_t kLanes = 64;
constexpr size_t kSpan = 256;  // features whose byte widths add up within 16 bits
constexpr double kAlpha = 1e-3;
constexpr uint32_t kUnused = UINT32_MAX;

// One feature of 64 categories.
struct alignas(64) Feature {
    uint8_t lower[kLanes], upper[kLanes];
};

// Where a category's bytes lie in its tile. Sums come out for even lanes first, then for odd ones.
constexpr size_t lane_of(size_t category) {
    return category % 32 * 2 + ((category % kLanes / 32) ^ (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__));
}

// The size of a box's union with each of 64 categories, by vectors of kBytes. Returns the smallest.
template <size_t kBytes>
[[gnu::always_inline]] inline uint32_t unions(const Feature* tile, const uint8_t* lower, const uint8_t* upper,
                                              size_t width, uint32_t* __restrict sizes) {
    typedef uint8_t Bytes __attribute__((vector_size(kBytes), may_alias));
    typedef uint16_t Words __attribute__((vector_size(kBytes)));
    constexpr size_t kParts = kLanes / kBytes;
    uint32_t least = kUnused;
    for (size_t first = 0; first < width; first += kSpan) {
        // A word holds two categories' bytes. Its sum wraps, and the sum of its high bytes sets that right.
        Words even[kParts] = {}, odd[kParts] = {};
        for (size_t j = first; j < std::min(width, first + kSpan); ++j) {
            const Bytes low = Bytes{} + lower[j], high = Bytes{} + upper[j];
            for (size_t part = 0; part < kParts; ++part) {
                const Bytes u = *reinterpret_cast<const Bytes*>(tile[j].lower + part * kBytes);
                const Bytes v = *reinterpret_cast<const Bytes*>(tile[j].upper + part * kBytes);
                const Words sides = Words((v > high ? v : high) - (u < low ? u : low));
                even[part] += sides;
                odd[part] += sides >> 8;
            }
        }
        for (size_t part = 0; part < kParts; ++part) even[part] -= odd[part] << 8;
        uint16_t sums[kLanes];
        std::memcpy(sums, even, kLanes);
        std::memcpy(sums + kLanes / 2, odd, kLanes);
        if (first == 0)
            std::copy_n(sums, kLanes, sizes);
        else
            for (size_t i = 0; i < kLanes; ++i) sizes[i] += sums[i];
    }
    for (size_t i = 0; i < kLanes; ++i) least = std::min(least, sizes[i]);
    return least;
}

using Unions = uint32_t (*)(const Feature*, const uint8_t*, const uint8_t*, size_t, uint32_t*);

template <class... Args>
uint32_t portable_unions(Args... args) {
    return unions<16>(args...);
}

#ifdef __x86_64__
template <class... Args>
[[gnu::target("avx2")]] uint32_t avx2_unions(Args... args) {
    return unions<32>(args...);
}

template <class... Args>
[[gnu::target("avx512f,avx512bw")]] uint32_t avx512_unions(Args... args) {
    return unions<64>(args...);
}
#endif

Unions chosen_unions() {
#ifdef __x86_64__
    const std::string name = kernels().name;
    if (name == "avx512") return avx512_unions;
    if (name == "avx2") return avx2_unions;
#endif
    return portable_unions;
}

// The categories of one label, in tiles of 64.
class Categories {
public:
    explicit Categories(const ByteBoxes& boxes) : boxes_(boxes), width_(boxes.width) {}

    size_t count() const { return founders_.size(); }
    int32_t founder(size_t category) const { return founders_[category]; }
    uint32_t size(size_t category) const { return sizes_[category]; }

    void add(int32_t box) {
        if (count() % kLanes == 0) {
            Feature whole;  // so that an unused lane's union is never the smallest
            std::fill_n(whole.lower, kLanes, 0);
            std::fill_n(whole.upper, kLanes, 255);
            tiles_.insert(tiles_.end(), width_, whole);
        }
        Feature* tile = &tiles_[count() / kLanes * width_];
        const uint8_t *lower = boxes_.lower + box * width_, *upper = boxes_.upper + box * width_;
        const size_t lane = lane_of(count()), width = width_;
        uint32_t size = 0;
        for (size_t j = 0; j < width; ++j) size += upper[j] - lower[j];
        for (size_t j = 0; j < width; ++j) tile[j].lower[lane] = lower[j], tile[j].upper[lane] = upper[j];
        founders_.push_back(box);
        sizes_.push_back(size);
    }

    void grow(size_t category, int32_t box) {
        Feature* tile = &tiles_[category / kLanes * width_];
        const uint8_t *lower = boxes_.lower + box * width_, *upper = boxes_.upper + box * width_;
        const size_t lane = lane_of(category), width = width_;
        uint32_t size = 0;
        for (size_t j = 0; j < width; ++j) {
            const uint8_t u = std::min(tile[j].lower[lane], lower[j]), v = std::max(tile[j].upper[lane], upper[j]);
            tile[j].lower[lane] = u, tile[j].upper[lane] = v;
            size += v - u;
        }
        sizes_[category] = size;
    }

    void write(size_t category, uint8_t* lower, uint8_t* upper) const {
        const Feature* tile = &tiles_[category / kLanes * width_];
        const size_t lane = lane_of(category), width = width_, row = founders_[category] * width;
        for (size_t j = 0; j < width; ++j) lower[row + j] = tile[j].lower[lane], upper[row + j] = tile[j].upper[lane];
    }

    // Calls visit(category, union's size), oldest first, where that is at most `limit`. A tile is skipped if each
    // such category would grow by more than `growth`. visit may lower both.
    template <class Visit>
    void scan(int32_t box, const int64_t& limit, const uint32_t& growth, Visit visit) const {
        uint32_t sizes[kLanes];
        const uint8_t *lower = boxes_.lower + box * width_, *upper = boxes_.upper + box * width_;
        for (size_t first = 0; first < count(); first += kLanes) {
            if (unions_(&tiles_[first / kLanes * width_], lower, upper, width_, sizes) > limit) continue;
            const size_t used = std::min(kLanes, count() - first);
            const uint32_t largest = uint32_t(std::min<int64_t>(limit, kUnused)), most = growth, *own = &sizes_[first];
            uint32_t found = 0;
            for (size_t i = 0; i < used; ++i) found |= (sizes[i] <= largest) & (sizes[i] - own[i] <= most);
            if (!found) continue;
            for (size_t i = 0; i < used; ++i)
                if (sizes[i] <= limit) visit(first + i, sizes[i]);
        }
    }

private:
    const ByteBoxes& boxes_;
    const size_t width_;
    const Unions unions_ = chosen_unions();
    std::vector<Feature> tiles_;
    std::vector<int32_t> founders_;
    std::vector<uint32_t> sizes_;
};

// Calls work(the boxes of one label, in order) for each label. Labels share nothing, so they run in parallel.
template <class Work>
void for_each_label(const ByteBoxes& boxes, int threads, Work work) {
    std::map<int32_t, std::vector<int32_t>> by_label;
    for (size_t box = 0; box < boxes.count; ++box) by_label[boxes.labels[box]].push_back(int32_t(box));
    std::vector<const std::vector<int32_t>*> groups;
    for (const auto& entry : by_label) groups.push_back(&entry.second);
    parallel_for(groups.size(), threads, [&](size_t i, int) { work(*groups[i]); });
}

}  // namespace

void summarise(const ByteBoxes& boxes, int64_t limit, int threads, int32_t* founders, uint8_t* lower, uint8_t* upper) {
    const double whole = 255.0 * boxes.width;
    for_each_label(boxes, threads, [&](const std::vector<int32_t>& members) {
        Categories categories(boxes);
        for (int32_t box : members) {
            size_t winner = categories.count();
            double best = -1;
            uint32_t growth = kUnused;  // a category that grows by more cannot have the best choice
            categories.scan(box, limit, growth, [&](size_t category, uint32_t size) {
                const double choice = (whole - size) / (255 * kAlpha + whole - categories.size(category));
                if (choice <= best) return;
                best = choice, winner = category;
                growth = uint32_t((1 - best) * (whole + 1)) + 1;
            });
            if (winner == categories.count())
                categories.add(box);
            else
                categories.grow(winner, box);
            founders[box] = categories.founder(winner);
        }
        for (size_t category = 0; category < categories.count(); ++category) categories.write(category, lower, upper);
    });
}

void smallest_unions(const ByteBoxes& boxes, size_t step, int threads, int64_t* sizes) {
    for_each_label(boxes, threads, [&](const std::vector<int32_t>& members) {
        Categories categories(boxes);
        for (int32_t box : members) categories.add(box);
        for (int32_t box : members) {
            if (box % step) continue;
            int64_t least = kUnused;
            categories.scan(box, least, kUnused, [&](size_t category, uint32_t size) {
                if (categories.founder(category) != box) least = size;
            });
            sizes[box / step] = least == kUnused ? -1 : least;
        }
    });
}

}  // namespace mlbench
