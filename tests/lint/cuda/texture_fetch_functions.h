// clang 19 includes this header of CUDA's, which version 13 no longer has.
