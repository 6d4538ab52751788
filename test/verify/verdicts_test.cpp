// Launches that agree with the reference on most data, or in most blocks, are not offered.

#include "ubench/verify/verdicts.hpp"
#include "test/support/offers.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/kernel/job.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/verify/judged_problem.hpp"

namespace ubench::test::offers {
namespace {

Json as_written(const std::string& line) { return answer(line + " --variants none"); }

TEST_CASE("A launch that differs only rarely is not offered") {
  // clang-format off
  const std::vector<Case> all{
    {"verdicts.cu point_source f32[1<<22] f32[1<<22]=0 i32=X i32=Y i32=600 i32=300 f32=50 --extent 2048x2048 --reference 16x16", 1,
     [](const Offer& o) { return o.x == 16 && o.y == 16; }},
    {"verdicts.cu marker_blocks f32[1<<22] f32[1<<22]=0 i32=X --extent 4194304 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"verdicts.cu despike_given f32[1<<22]=uniform(0,100.0005) f32[1<<22]=0 i32=X --extent 4194304 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"verdicts.cu ghost_outlet f32[2049*2048] f32[2049*2048]=0 i32=2048 i32=2048 i32=400 i32=600 --reference-grid 129x128 --reference 16x16", 1,
     [](const Offer& o) { return o.width() > 2048; }},
    {"verdicts.cu delay_line f32[1<<22] f32[Y] i32=Y --extent 32x131072 --reference 32x8", 1,
     [](const Offer& o) { return o.x % 32 == 0; }},
    {"verdicts.cu int_partials u32[X]=randint(0,67108864) u64[1]=0 i32=X --extent 4194304 --reference 64", 1,
     [](const Offer& o) { return o.x <= 64; }},
    {"verdicts.cu spike_queue f32[1<<22] f32[1<<22]=0 i32=X --extent 4194304 --reference 64", 1,
     [](const Offer& o) { return o.x <= 64; }},
    {"verdicts.cu skip_empty_tiles f32[1<<22] f32[1<<22]=0 i32=X --extent 4194304 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"verdicts.cu zero_seed f32[1<<22]=0 i32=X u32=0 --extent 4194304 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"verdicts.cu tone_curve u16[X]=randint(0,256) f32[1024] f32[1<<22]=0 i32=X --extent 4194304 --reference 1024", 1,
     [](const Offer& o) { return o.x == 1024; }},
    {"verdicts.cu nan_flag f32[1<<22] f32[1<<22]=0 i32[X]=0 i32=X --extent 4194304 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"verdicts.cu rowsum u32[2048*2048]=randint(0,2000000000) u64[2048]=0 i32=2048 --reference-grid 2048 --reference 1024", 1,
     [](const Offer& o) { return o.x == 1024; }},
    {"verdicts.cu gridlines f32[X*Y] i32=X i32=Y --extent 4000x3000 --reference 32x8", 1,
     [](const Offer& o) { return o.width() == 4000; }},
    {"verdicts.cu skip_one f32[1<<24] i32=16777216 i32=123457 --reference-grid 65536 --reference 256", 1,
     [](const Offer& o) { return o.width() >= 1 << 24; }},
    {"verdicts.cu async_mirror f32[X] f32[X] i32=X --extent 16777216 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu zero_atomic f32[4096] f32[4096]=0 i32=X --extent 4096 --reference 64", 11,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu local_partial f32[4096] i32[4096]=0 f32[32768]=0 i32=4096 --reference-grid 16 --reference 64", 11,
     [](const Offer& o) { return o.width() == 1024; }},
    {"near_misses.cu local_two_loops f32[4096]=1 i32[4096]=0 f32[4096]=0 i32=4096 --reference-grid 16 --reference 64", 11,
     [](const Offer& o) { return o.width() == 1024; }},
    {"near_misses.cu ring f32[32768] i32[4096]=0 f32[4096]=0 i32=4096 --reference-grid 16 --reference 64", 11,
     [](const Offer& o) { return o.width() == 1024; }},
    {"near_misses.cu rounds f32[4096] i32[4096]=0 f32[4096]=0 i32=4096 i32=2 --reference-grid 16 --reference 64", 11,
     [](const Offer& o) { return o.width() == 1024; }},
    {"near_misses.cu local_hides_index f32[16384] i32[4096]=0 f32[4096]=0 i32=X --extent 4096 --reference 64", 11,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu local_overrun i32[4096]=0 f32[4096]=0 i32=X --extent 4096 --reference 64", 11,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu discount f32[4096] f32[4096]=0 u64=X f32=0.5 --extent 4096 --reference 64", 11,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu rare_zero f32[4100] f32[4096]=0 i32=X i32=8 u32=1 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu cross_order i32[4096]=0 i32[4096]=0 i32=4096 --reference-grid 16 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu tile_maximum f32[4096] f32[4096]=0 i32=4096 --reference-grid 16 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu sibling_loops i32[4096]=0 i32[4096]=0 i32[4096]=0 i32=4096 --reference-grid 16 --reference 64", 11,
     [](const Offer& o) { return o.width() == 1024; }},
    {"near_misses.cu changed_copy i32[4096]=0 i32[4096]=0 i32[4096]=0 i32=4096 --reference-grid 16 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu block_atomic i32[4096]=0 i32[4096]=0 i32=X --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x % 64 == 0; }},
    {"near_misses.cu padding i32[32768]=0 i32[32768]=0 i32=X --extent 4128", 1,
     [](const Offer& o) { return o.width() == 4352; }},
    {"near_misses.cu macro_constant f32[X] f32[X]=0 --extent 4096 --reference 256 --block-macros B --shapes 128,256,512", 1,
     [](const Offer& o) { return o.x == 256; }},
    {"near_misses.cu macro_table i32[X] f32[X]=0 --extent 4096 --reference 256 --block-macros B --shapes 128,256,512", 1,
     [](const Offer& o) { return o.x == 256; }},
    {"near_misses.cu macro_local_size i32[X]=0 f32[X]=0 --extent 4096 --reference 256 --block-macros B --shapes 128,256,512", 1,
     [](const Offer& o) { return o.x <= 256; }},
    {"near_misses.cu atomic_order<{threads}> i32[4096]=0 i32[4096]=0 i32=X --extent 4096 --reference 64 --shapes 32,64,128", 2,
     [](const Offer& o) { return o.x <= 64; }},
    {"near_misses.cu fission<{threads}> i32[4096]=0 i32[36864]=0 i32=X --extent 4096 --reference 64 --shapes 32,64,128", 2,
     [](const Offer& o) { return o.x <= 64; }},
    {"near_misses.cu fission_of_loads<{threads}> i32[36864]=0 i32[32768]=0 i32[32768]=0 i32=X --extent 4096 --reference 64 --shapes 32,64,128", 2,
     [](const Offer& o) { return o.x <= 64; }},
    {"near_misses.cu tags<{threads}> i32[4096]=0 i32[4096]=0 i32[4096]=0 i32=X --extent 4096 --reference 64 --shapes 32,64,128", 2,
     [](const Offer& o) { return o.x <= 64; }},
    {"near_misses.cu plain_bcast f32[X] f32[X]=0 --extent 4096 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 256; }},
    {"near_misses.cu local_bcast f32[8*X] f32[X]=0 i32=3 --extent 4096 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 256; }},
    {"near_misses.cu shfl_bcast f32[X] f32[X]=0 --extent 4096 --reference 32 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 32; }},
    {"near_misses.cu pad_with_first f32[64*200] f32[64]=0 i32=200 --reference-grid 64 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 256; }},
    {"near_misses.cu hist_snapshot i32[X]=randint(0,16) u32[16] u32[X]=0 --extent 256 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.columns == 1; }},
    {"near_misses.cu zero_then_add i32[X] i32[1]=0 --extent 256 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.columns == 1; }},
    {"near_misses.cu part_dropped i32[X] i32[cdiv(X,threads)]=0 --extent 4096 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 256; }},
    {"near_misses.cu part_count_u8 f32[X] u8[cdiv(X,threads)]=0 --extent 4096 --reference 128 --shapes pow2", 1,
     [](const Offer& o) { return o.x <= 128; }},
    {"near_misses.cu two_tickets i32[X]=0 --extent 4096 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 256; }},
    {"near_misses.cu cas_barrier u32[1]=0 f32[X]=0 i32=X --extent 262144 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.x >= 64; }},
    {"near_misses.cu ballot_backwards f32[5000] u32[5000]=0 i32=5000 --reference-grid 4 --reference 256 --shapes pow2", 6,
     [](const Offer& o) { return o.width() == 1024; }},
    {"near_misses.cu total_in_guard i32[1024] i32[4096]=0 i32=4096 --reference-grid 132 --reference 256 --shapes pow2 --param g=132,264 --grid g", 1,
     [](const Offer& o) { return o.columns == 132; }},
    {"near_misses.cu unset_equal i32[X]=0 --extent 4096 --reference 256 --shapes pow2", 3,
     [](const Offer& o) { return o.x >= 256; }},
    {"near_misses.cu small_block_buffer f32[X] f32[X]=0 f32[threads] --extent 4096 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.x >= 256; }},
    {"near_misses.cu vec_misaligned_warps f32[4*X] f32[X]=0 i32=0 --extent 4096 --reference 256 --shapes pow2 --shared-bytes 16*x+128", 4,
     [](const Offer& o) { return o.x >= 128 || o.x < 32; }},
    {"near_misses.cu flag_race i32[64]=0 i32=0 i32=0 --reference-grid 64 --reference 32 --shapes pow2", 5,
     [](const Offer& o) { return o.x <= 32; }},
    {"near_misses.cu do_barrier_then i32[16]=2 f32[X]=0 f32[X]=0 --extent 4096 --reference 256 --shapes pow2", 1,
     [](const Offer& o) { return o.x <= 256; }},
    {"near_misses.cu spill i32[16384] i32[16]=0 i32=0 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu part_of_key u64[X] u32[cdiv(X,threads)]=0 --extent 4096 --reference 64 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu last_adds i32[4096]=0 i32[4096]=0 --reference-grid 16 --reference 32 --shapes pow2", 1,
     [](const Offer& o) { return o.x <= 32; }},
    {"near_misses.cu levels f32[192] f32[192]=0 u64=192 i32=2 --extent 192 --reference 64", 1,
     [](const Offer& o) { return o.width() == 192; }},
    {"near_misses.cu barriers_in_rounds i32[64]=0 i32[X]=0 i32=2 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x <= 64; }},
    {"near_misses.cu masked_sum f32[192] f32[192]=0 i32=192 --extent 192 --reference 64", 4,
     [](const Offer& o) { return o.width() == 192; }},
    {"near_misses.cu masked_tail f32[192] f32[192]=0 i32=192 --extent 192 --reference 64", 4,
     [](const Offer& o) { return o.width() == 192; }},
    {"near_misses.cu last_trip i32[4096] --reference-grid 32 --reference 128 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 128; }},
    {"near_misses.cu counted_in_shared i32[4096] --reference-grid 32 --reference 128 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 128; }},
    {"near_misses.cu stays_behind f32[65536] f32[65536] --reference-grid 32 --reference 128", 6,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu picked_part i32[64] i32[64] i32[cdiv(X,threads)] i32[X]=0 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x <= 64; }},
    {"near_misses.cu neighbours_trips i32[4096] i32[4096] i32=3 --extent 4096 --reference 64 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu narrow_first i32[1]=0 --extent 4194304 --reference 32 --shapes pow2", 1,
     [](const Offer& o) { return o.x == 32; }},
    {"near_misses.cu wraps_past_rows f32[64*20] u64=20 --extent 64x20 --reference 32x4 --shapes pow2", 1,
     [](const Offer& o) { return 20 % o.y == 0; }},
    {"near_misses.cu row_pick i32[8*X]=0 i32[X]=0 i32=1 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu ending_producer f32[X] f32[X]=0 f32[X]=0 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x % 64 == 0; }},
    {"near_misses.cu ending_reader i32[X] f32[X]=0 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x % 64 == 0; }},
    {"near_misses.cu row_change i32[X] i32[256] i32[16]=0 i32=256 --grid 16 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu stale_sum i32[X] i32[X] i32[1]=0 i32=X --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu strided_in_own_loop i32[X] i32[X]=0 i32[X]=0 i32=X i32=1 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu trip_order i32[8*X] i32[X]=0 i32=X --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu part_twice i32[X] i32[cdiv(X,x)]=0 i32=X --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu null_touch i32[X] i32[1]=0 u64=0 i32=X --extent 4096 --reference 64 --shapes 64,96,128", 2,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu newton_pad f32[X]=2 f32[X]=0 i32=X i32=1000 i32=2000000000 --extent 4096 --reference 64 --shapes 64,96,128", 2,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu tail_chunks f32[X]=0 u32=X i32=4096 --extent 4096 --reference 64 --shapes 64,96,128", 2,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu offset_out f32[X] f32[2*X]=0 &2+cdiv(X,threads) i32=X --extent 4096 --reference 64 --shapes 64,96,128", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu scratch_list f32[cdiv(X,threads)]=0 [&1] f32[X] i32=X --extent 4096 --reference 64 --shapes 64,96,128", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu tex_lut tex1d(f32[threads],array,normalized,linear) f32[X] f32[X]=0 i32=X --extent 4096 --reference 64 --shapes 64,96,128", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu const_misaligned f32[X] f32[X]=0 i32=X --extent 4096 --reference 64 --shapes 64,96,128", 1,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu store_atomic<{threads}> i32[X]=0 i32[X]=0 i32=X --extent 4096 --reference 64 --shapes 64,128", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu round_fission<{threads}> i32[X]=0 i32=X i32=0 --extent 4096 --reference 64 --shapes 64,128", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu stride_delay f32[X] f32[X]=0 u64=X --extent 4096 --reference 64 --shapes 64,96,128", 1,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu triangle f32[X]=0 u64=64 i32=X f32=0.5 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu shared_trips f32[X]=0 u64=X f32=0.5 --extent 4096 --reference 64 --shapes 64,96,128,160", 1,
     [](const Offer& o) { return o.width() == 4096; }},
    {"near_misses.cu shape_delay f32[X]=0 i32=X --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x <= 256; }},
    {"near_misses.cu half_syncwarp i32[X] i32[1]=0 --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.x % 64 == 0; }},
    {"near_misses.cu row_mask f32[4096] f32[4096]=0 i32=64 --reference 64 --reference-grid 64 --extent 64 --grid 64", 1,
     [](const Offer& o) { return o.x == 64; }},
    {"near_misses.cu const_extra i32[2*X]=0 f32[X]=0 i32=X --extent 4096 --reference 64", 1,
     [](const Offer& o) { return o.width() == 4096; }},
  };
  // clang-format on
  for (const Case& one : all) {
    INFO(one.line);
    CHECK(check_offers(as_written(one.line), one.is_right) >= one.fewest);
  }
}

TEST_CASE("Common idioms get other blocks, and their look-alikes do not") {
  const auto any = [](const Offer&) { return true; };
  const auto shipped = [](const Offer& o) { return o.x == 64; };
  const std::string rows = " i32[1<<16]=0 i32[1<<16]=0 i32=256 i32=256 --reference-grid 100";
  const std::vector<Case> all{
      {"int_to_size f32[1<<20] f32[1<<20] u64=1<<20 --reference-grid 100", 30, any},
      {"short_to_size f32[1<<15] u64=1<<15 --reference-grid 100", 1,
       [](const Offer& o) { return o.width() == 6400; }},
      {"blocks_stride f32[1<<20] f32[1<<20] i32=1<<20 --reference-grid 100", 30, any},
      {"two_bounds f32[1<<20] f32[1<<20] i32=1<<20 i32=4096 --reference-grid 256", 11, any},
      {"first_thread f32[1<<16] f32[1<<16] i32[1] i32=1<<16 --reference-grid 1024", 11, any},
      {"one_thread_adds f32[1<<16] f32[64] i32=1024 --reference-grid 64", 5, any},
      {"all_lanes_store f32[1<<16] f32[64] i32=1024 --reference-grid 64", 5,
       [](const Offer& o) { return o.x >= 32; }},
      {"rows_in_turn" + rows, 6, [](const Offer& o) { return o.columns == 100; }},
      {"rows_race" + rows, 1, shipped},
      {"rows_carry" + rows, 1, shipped},
      {"rows_keep" + rows, 1, shipped}};
  for (const Case& one : all) {
    INFO(one.line);
    const Json found = as_written("provable.cu " + one.line + " --reference 64 --shapes pow2");
    CHECK(check_offers(found, one.is_right) >= one.fewest);
  }
}

TEST_CASE("A poor launch of a kernel that suits others is improved on") {
  const std::string line =
      GENERATE("saxpy f32[1<<22] f32[1<<22] i32=X f32=2 --extent 4194304 --reference 32",
               "red_black f32[1<<22] i32=X i32=Y i32=1 --extent 2048x2048 --reference 32x8",
               "moves_params f32[1<<22] f32[1<<22] i32=X --extent 4194227 --reference 32",
               "outer f32[X] f32[Y] f32[1<<22]=0 i32=X i32=Y --extent 2048x2048 --reference 8x8",
               "lut u8[X]=randint(0,256) f32[256] f32[1<<22]=0 i32=X --extent 4194304 --reference 32",
               "warp_sum f32[1<<22] f32[1]=0 i32=4194304 --reference-grid 64 --reference 32",
               "counted f32[1<<22] f32[1<<22] i64=4194304 --reference-grid 64 --reference 256",
               "flip u8[2000000000] i32=2000000000 --reference-grid 64 --reference 256");
  INFO(line);
  CHECK(as_written("verdicts.cu " + line)["keep_reference"] == false);
}

TEST_CASE("Numba's strided loop, which counts its trips and is unrolled, takes a larger grid") {
  const std::string array = " null null i64=4194304 i64=4 f32[1<<22] i64=4194304 i64=4";
  const Json best = as_written("cases/numba_stride.ptx stride" + array + array +
                               " --reference-grid 64 --reference 256")["best"];
  CHECK(best["grid"][0].get<int>() * best["block"][0].get<int>() >= 65536);
}

TEST_CASE("A launch that may change the last bits says so") {
  const std::string line =
      GENERATE("near_misses.cu half_atomic f16[8192] f16[2]=0 i32=X --extent 4096 --reference 64",
               "near_misses.cu half2_block f16[8192] f16[8192] {f16=1,f16=1} {f16=1,f16=1} {f16=1,f16=1} "
               "i32=1024 --reference 256 --reference-grid 4 --grid 4",
               "near_misses.cu neg_product f16[131072] f16[131072]=0 {u32=1} {u32=1} {u32=1} --reference 64 "
               "--reference-grid 64",
               "near_misses.cu own_or_loaded_product f32[X] f32[X] f32[X] --extent 6144 --reference 64");
  const Json found = as_written(line + " --block 96");
  CHECK(found["ranking"].at(0)["is_bit_exact"] == false);
}

TEST_CASE("A block that there was no time to judge is proved when it is asked about again") {
  std::vector<std::string> notes;
  Problem problem =
      make_judged_problem(load_job(source_dir() / "test/validation/kernels/frame_error.json", notes),
                          load_model("h100").device.limits);
  const Config config(Shape{24, 7, 1});
  REQUIRE(problem.why_unproven(config).value().reason.code == Unproved::not_checked);
  revise_verdicts(problem, {&config, 1});
  CHECK(problem.proved.contains(config));
}

TEST_CASE("A template that is tied to its block is remapped") {
  const Scratch folder;
  const auto source = folder.write("k.cu", R"(
    template <class T>
    __global__ void __launch_bounds__(32) k(T* out, int n) {
      const int i = blockIdx.x * 32 + threadIdx.x;
      if (i < n) out[i] = threadIdx.x;
    })");
  const Json found = answer(source.string() + " k<int> i32[X] i32=X --extent 4194304 --reference 32");
  CHECK(found["ranking"].size() == 1);
  CHECK_THAT(found["variant"].dump(), contains("remap"));
}

TEST_CASE("Where the only block that is right cannot be launched, the error says why it cannot") {
  const Scratch folder;
  const auto source = folder.write("k.cu", R"(
    __global__ void k(int* out) { out[blockIdx.x * 1024 + threadIdx.x] = threadIdx.x; })");
  const ProcessResult result =
      recommendation(source.string() + " k i32[X] --extent 4096 --reference 1024 --shared-bytes 300*x");
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains("your block 1024 cannot launch") && contains("shared memory"));
}

TEST_CASE("A kernel whose variable is set on every path that can be taken is remapped") {
  const Json found = answer("provable.cu set_by_cases f32[X] f32[X] i32=X --extent 4194304 --reference 32");
  CHECK_THAT(found["variant"].dump(), contains("remap"));
}

TEST_CASE("Under __block_size__ the grid counts clusters") {
  if (run_process({"nvcc", "--version"}).out.find("release 12.") != std::string::npos) {
    WARN("This toolkit has no __block_size__.");
    return;
  }
  const Scratch folder;
  const auto source = folder.write("k.cu", R"(
    __global__ void __block_size__((256, 1, 1), (2, 1, 1)) k(float* out, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i] = 1;
    })");
  const Json found = as_written(source.string() + " k f32[X] i32=X --extent 1536");
  CHECK(check_offers(found, [](const Offer& o) { return o.x == 256 && o.columns == 3; }) == 1);
}

}  // namespace
}  // namespace ubench::test::offers
