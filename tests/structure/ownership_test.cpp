#include "structure/ownership.hpp"

#include <gmock/gmock.h>

namespace assay::structure {
namespace {

TEST(Ownership, FrameworksAndTheStandardLibraryAreNotTheUsers) {
  for (const char* path :
       {"/usr/lib/python3.12/random.py", "random.py", "<frozen importlib._bootstrap>",
        "/srv/.venv/lib/python3.12/site-packages/torch/nn/modules/linear.py",
        "/usr/local/lib/python3.10/dist-packages/jax/_src/pjit.py", "torch/nn/modules/module.py",
        "/src/pytorch/torch/nn/modules/linear.py", "/tmp/torchinductor_me/ab/cab.py"})
    EXPECT_TRUE(is_framework_file(path)) << path;
}

TEST(Ownership, ModelsAreTheUsers) {
  for (const char* path :
       {"train.py", "/srv/torch/llama.py", "/home/me/torch/utils/plots.py", "<string>",
        "/srv/torch/.venv/lib/python3.12/site-packages/transformers/models/llama/modeling_llama.py",
        "/usr/lib/python3/dist-packages/torchvision/models/resnet.py"})
    EXPECT_FALSE(is_framework_file(path)) << path;
}

}  // namespace
}  // namespace assay::structure
