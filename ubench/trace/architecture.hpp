#pragma once

namespace ubench {

/// What the assembler makes of one PTX instruction on its usual path, in machine instructions. A fraction is
/// one that is often folded into a neighbour.
struct InstructionCost {
  double issue = 0;
  double latency = 0;  ///< In dependent additions.
  double integer = 0;  ///< How many go to each pipe.
  double fp64 = 0;
  double sfu = 0;
  double fp32 = 0;

  friend bool operator==(const InstructionCost&, const InstructionCost&) = default;
};

/// A GPU generation's instruction costs, pipes and cache structure, which a model file holds. The values here
/// stand for a file that has none. They are Hopper's, and the costs are of the code that ptxas 13 emits.
struct Architecture {
  InstructionCost special_register{1, 0};  ///< Reading `threadIdx` and the like.
  InstructionCost move{0.2, 0};
  InstructionCost constant_load{0.7, 0};  ///< Of a parameter or of constant memory.
  InstructionCost access{1, 0};           ///< A global access or a store, apart from its traffic.
  InstructionCost shared_load{1, 6};
  InstructionCost local_load{1, 8};
  InstructionCost shuffle{1, 6};
  InstructionCost control{1, 0};  ///< A barrier, a call or a return.
  InstructionCost jump{0.3, 0};
  InstructionCost branch{1, 3};
  InstructionCost logic{1, 1, 1};
  InstructionCost logic_64{2, 2, 2};
  InstructionCost shift_left{0.7, 0.7, 0.7};
  InstructionCost add{0.8, 0.8, 0.6};
  InstructionCost add_64{1.2, 1, 0.6};
  InstructionCost multiply{0.7, 0.7, 0, 0, 0, 0.7};
  InstructionCost multiply_add{1, 1, 0, 0, 0, 1};
  InstructionCost multiply_wide{0.3, 0.3, 0, 0, 0, 0.3};
  InstructionCost multiply_64{3, 3, 0, 0, 0, 3};
  InstructionCost divide{17, 17.9, 0, 0, 1.5};
  InstructionCost divide_64{70, 55, 0, 0, 1.5};
  InstructionCost resize_integer{0.4, 0.4, 0.4};
  InstructionCost float_sign{0.2, 0};
  InstructionCost fp32{1, 1, 0, 0, 0, 1};
  InstructionCost fp64{1, 2, 0, 1};
  InstructionCost fp32_divide{10, 11, 0, 0, 1, 5};  ///< Also a root or a reciprocal, here and below.
  InstructionCost fp64_divide{19, 17.3, 0, 8, 1};
  InstructionCost sfu{1, 4.7, 0, 0, 1};             ///< One instruction of the special function unit.
  InstructionCost sfu_reduced{2, 5.4, 0, 0, 1, 1};  ///< With its range reduced first, as for a sine.
  InstructionCost sfu_scaled{4, 6.8, 0, 0, 1, 2};   ///< With denormals scaled first.

  double schedulers = 4;               ///< Of an SM.
  double predicated_instructions = 8;  ///< ptxas predicates a block this short, and schedules across it.
  double words_in_flight = 16;         ///< The registers that it typically sets aside for loads in flight.
  double unrolling = 4;                ///< How far it unrolls a counted loop
  double unrolled_instructions = 48;   ///< that is no longer than this.

  /// The share of L2 that holds data long enough to be used again. An L2 in two partitions keeps a copy in
  /// each, and the pointer chase shows its first step at half the size.
  double l2_reuse_share = 0.5;
  /// Atomics within this many bytes take turns in one slice of L2: on an H100, a single word takes one every
  /// 0.8 ns, and 2 KB take four times as many.
  double l2_slice_bytes = 512;
  /// Data of this share of L2 is half gone by the next launch. This and the next come from a fit to probes of
  /// about that size on an H100. The default probes avoid such sizes, where times do not repeat.
  double l2_carried_share = 0.75;
  double l2_edge_sharpness = 5;

  friend bool operator==(const Architecture&, const Architecture&) = default;
};

}  // namespace ubench
