#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/kernel/declarations.hpp"
#include "ubench/kernel/kernel_list.hpp"
#include "ubench/messages/text.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

Kernel loaded(const std::string& file, const std::string& kernel, const Specs& arguments,
              const Specs& symbols = {}) {
  return load_kernel(job_of(file, kernel, arguments, symbols), {});
}

std::string misfit(const std::string& kernel, const Specs& arguments, const Specs& symbols = {}) {
  return load_error(job_of("signatures.cu", kernel, arguments, symbols));
}

TEST_CASE("Ordinary kernels load as they are") {
  CHECK(
      loaded("cases/arguments.cu", "struct_pointer", {"{f32[64],u64=8}", "{f32[64],u64=8}", "i32=8", "i32=8"})
          .name == "struct_pointer");
  CHECK(texts_of(check_kernel(loaded("cases/arguments.cu", "constant_trips", {"f32[64]", "f32[64]", "i32=1"},
                                     {"planes=i32=64"})))
            .empty());
  CHECK(loaded("cases/arguments.cu", "scale", {"f32[64]", "i32=64"}).entry == "_Z5scalePfi");
  CHECK(loaded("cases/arguments.cu", "rows_of", {"f32[64]", "i32=1"}).name == "rows_of");
  CHECK(loaded("cases/cxx20.cu", "", {"f32[64]", "i32=64"}).name == "blend");
  CHECK(loaded("cases/cub_header.cu", "", {"f32[64]", "f32[64]", "i32=64"}).name == "k");
  CHECK(loaded("cases/numba_ptr.ptx", "trp", {"f32[64]", "f32[64]", "i32=8", "i32=8"}).name ==
        "__main__::trp");
}

TEST_CASE("The arguments choose the overload that they fit most exactly") {
  CHECK(loaded("signatures.cu", "fill", {"f32[64]"}).entry == "_Z4fillPf");
  CHECK(loaded("signatures.cu", "fill", {"u32[64]"}).entry == "_Z4fillPj");
  CHECK(loaded("signatures.cu", "fill", {"f64[64]"}).entry == "_Z4fillPv");
  CHECK_THAT(misfit("fill", {"null"}), contains("_Z4fillPf    which is fill(float*)"));
  CHECK_THAT(misfit("fill", {"i32=1"}), contains("fit none") && contains("parameter 1 of fill(int*)"));
}

TEST_CASE("Pointers to pointers, to arrays and to structs are checked") {
  CHECK(misfit("gather", {"[f32[8],f32[8]+1,null]", "&1.1"}) == "(accepted)");
  CHECK_THAT(misfit("gather", {"f32[8]", "f32[8]"}), contains("'[N*f32[COUNT]]'"));
  CHECK_THAT(misfit("gather", {"[2*f64[8]]", "f32[8]"}), contains("points to a buffer of f64"));
  CHECK_THAT(misfit("gather", {"[2*f32[8]]", "&3"}), contains("no such buffer"));
  CHECK_THAT(misfit("planes_of", {"f64[64]", "f32[8]"}), contains("pass 'f32[COUNT]'"));
  CHECK(misfit("by_reference", {"[{i32=1,f64[8],tex1d(f32[8])}]"}) == "(accepted)");
  CHECK_THAT(misfit("fetch", {"tex1d(f32[8])", "tex1d(f32[8])"}), contains("its argument is a texture"));
  CHECK_THAT(misfit("fetch", {"f32[8]", "f32[8]"}), contains("parameter 2"));
}

TEST_CASE("Symbols take the names that the PTX has, and are no longer warned of") {
  const Kernel kernel = loaded(
      "signatures.cu", "from_variables", {"f32[64]"},
      {"filter::weights=f32[3]", "bias=f32=1", "gain=f32=2", "scratch={f32[64]}", "never_read=f32[2]"});
  CHECK(kernel.symbols.at(0).name == "_ZN6filter7weightsE");
  for (const Symbol& symbol : kernel.symbols) CHECK_THAT(kernel.ptx, contains(" " + symbol.name));
  CHECK_THAT(kernel.symbols.at(1).name, !contains("_INTERNAL_"));
  CHECK_THAT(texts_of(check_kernel(kernel)).at(0), contains("values: planes") && !contains("bias"));
}

TEST_CASE("A symbol that names no one variable, or does not suit it, is refused") {
  const auto refusal = [](const Specs& symbols) { return misfit("fill", {"f32[8]"}, symbols); };
  CHECK_THAT(refusal({"plane=i32=1"}),
             contains("no __constant__ or __device__ variable") && contains("planes"));
  CHECK_THAT(refusal({"weights=f32[2]"}), contains("filter::weights, other::weights"));
  CHECK_THAT(refusal({"other::weights=f32[3]"}), contains("has 8 bytes, but 12"));
  CHECK_THAT(refusal({"scratch=f32[64]"}), contains("in braces"));
  CHECK_THAT(refusal({"gain=i32=1"}), contains("a float of 32 bits"));
  CHECK_THAT(refusal({"filter::weights=f32[1]", "_ZN6filter7weightsE=f32[1]"}), contains("set twice"));
}

TEST_CASE("Parameters' names are read from a kernel's definition") {
  const std::vector<KernelDeclaration> found = kernel_declarations(R"(
    __global__ void a(int prototype, float*);
    void a(int host, float* wrapper) {}
    __global__ void __launch_bounds__(64, 2) a(int n /* , x */, const float* __restrict__ in) {}
    template <class T> __global__ std::enable_if_t<(sizeof(T) > 1)> b(ns::Pair<T, int> pair, const T (*rows)[4],
        void (*call)(int code), const ns::Params, unsigned int, ::Mode mode = Mode(3)) {}
    template <class... P> __global__ void c(int n, P... rest) {}
    __global__ void d(int* out, int n) {}
    __global__ void d(float* out, int count) {})");
  CHECK(parameter_names(found, "ns::a", 2) == Specs{"n", "in"});
  CHECK(parameter_names(found, "b<ns::T>", 6) == Specs{"pair", "rows", "call", "", "", "mode"});
  CHECK(parameter_names(found, "c<int, int>", 3) == Specs{"n", "", ""});
  CHECK(parameter_names(found, "d", 2) == Specs{"out", ""});
  CHECK(parameter_names(found, "a", 3) == Specs{"", "", ""});
}

TEST_CASE("A file's kernels are listed, and each one's skeleton loads") {
  const KernelList list = list_kernels(job_of("signatures.cu", "", {}), 90);
  CHECK(list.templates == Specs{"unused<class T, int N = (2 + 1)>"});
  REQUIRE(list.kernels.size() == 15);
  for (const ListedKernel& kernel : list.kernels) {
    const JobSkeleton skeleton = job_skeleton(job_of("signatures.cu", kernel.entry, {}), 90);
    KernelJob job{.source = job_of("signatures.cu", "", {}).source,
                  .kernel = skeleton.kernel,
                  .extent = skeleton.extent};
    for (const std::string& spec : skeleton.arguments)
      job.arguments.push_back(parse_argument(spec, {}, job.extent));
    for (const std::string& text : skeleton.symbols)
      job.symbols.push_back(parse_symbol(text, {}, job.extent));
    const Kernel built = load_kernel(job, {});
    CHECK(built.entry == kernel.entry);
    CHECK(texts_of(check_kernel(built)).empty());
  }
  const auto guessed = [](const std::string& name) {
    return job_skeleton(job_of("signatures.cu", name, {}), 90).arguments;
  };
  CHECK(guessed("planes_of") == Specs{"f32[X*Y*64]", "f32[X*Y*4]"});
  CHECK(guessed("by_value") == Specs{"{i32=X,4*u8=0,f64[X],tex1d(f32[X])}"});
}

}  // namespace
}  // namespace ubench::test
