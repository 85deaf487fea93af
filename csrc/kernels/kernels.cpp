// Picks the kernels at run time.
#include "kernels/kernels.h"

#include <stdexcept>

namespace mlbench {
namespace {

std::vector<const Kernels*> supported() {
    std::vector<const Kernels*> tables{&kPortable};
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2")) tables.push_back(&kAvx2);
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni")) tables.push_back(&avx512_kernels());
#endif
    return tables;
}

}  // namespace

const Kernels* active_kernels = supported().back();

std::vector<std::string> kernel_names() {
    std::vector<std::string> names;
    for (const Kernels* table : supported()) names.push_back(table->name);
    return names;
}

void use_kernels(const std::string& name) {
    std::string offered;
    for (const Kernels* table : supported()) {
        if (name == table->name) {
            active_kernels = table;
            return;
        }
        offered += (offered.empty() ? "" : ", ") + std::string(table->name);
    }
    throw std::invalid_argument("this CPU has no '" + name + "' kernels; it runs " + offered);
}

}  // namespace mlbench
