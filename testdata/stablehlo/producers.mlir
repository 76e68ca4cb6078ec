// As XLA exports HLO, for PyTorch and TensorFlow: aliases and layouts are on the module.
module @exported attributes {
  mhlo.input_output_alias = [{alias = {kind = "must_alias", parameter_index = array<i64>, parameter_number = 1 : i64}, output_index = array<i64: 1>}],
  mhlo.xla_entry_computation_parameter_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<> : tensor<0xindex>],
  mhlo.xla_entry_computation_parameter_tiles = [[dense<[2, 128]> : tensor<2xindex>], []],
  mhlo.xla_entry_computation_result_layout = [[dense<[0, 1]> : tensor<2xindex>, dense<> : tensor<0xindex>]]
} {
  func.func @main(%x: tensor<2x3xf32> {mhlo.original_value = #mhlo.original_value<false, [<[], <"x", []>>]>}, %y: tensor<i32>) -> (tensor<2x3xf32>, tensor<i32>) {
    %one = arith.constant dense<1> : tensor<i32>
    %0 = stablehlo.add %y, %one : tensor<i32>
    return %x, %0 : tensor<2x3xf32>, tensor<i32>
  }
}

// -----

// MHLO's own spellings.
func.func @main(%state: tensor<3xui64>, %x: tensor<4x5xf32>, %w: tensor<2x5x7xf32>, %sizes: tensor<2xi32>) -> (tensor<2xui32>, tensor<4x7xf32>) {
  %0:2 = "mhlo.rng_bit_generator"(%state) <{rng_algorithm = #mhlo.rng_algorithm<PHILOX>}> : (tensor<3xui64>) -> (tensor<3xui64>, tensor<2xui32>)
  %1 = "mhlo.ragged_dot"(%x, %w, %sizes) {ragged_dot_dimension_numbers = #mhlo.ragged_dot<
      dot_dimension_numbers = #mhlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>,
      lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>} : (tensor<4x5xf32>, tensor<2x5x7xf32>, tensor<2xi32>) -> tensor<4x7xf32>
  %token = mhlo.after_all : !mhlo.token
  %2 = mhlo.add_dependency %1, %token : (tensor<4x7xf32>, !mhlo.token) -> tensor<4x7xf32>
  return %0#1, %2 : tensor<2xui32>, tensor<4x7xf32>
}

// -----

// An einsum with an ellipsis.
func.func @main(%x: tensor<2x3x4xf32>, %w: tensor<4x5xf32>) -> tensor<5x2x3xf32> {
  %0 = stablehlo.einsum %x, %w, config = "...a,ab->b..." : (tensor<2x3x4xf32>, tensor<4x5xf32>) -> tensor<5x2x3xf32>
  return %0 : tensor<5x2x3xf32>
}

// -----

// A slice whose starts are not constants.
func.func @main(%x: tensor<4x6xf32>, %starts: tensor<2xi32>) -> tensor<1x2xf32> {
  %sizes = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %ones = stablehlo.constant dense<1> : tensor<2xi32>
  %limits = stablehlo.add %starts, %sizes : tensor<2xi32>
  %0 = stablehlo.real_dynamic_slice %x, %starts, %limits, %ones : (tensor<4x6xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}

// -----

// An exchange that is more than one instruction does not stay asynchronous.
func.func @main(%x: tensor<2x4xf32>) -> tensor<4x2xf32> {
  %0 = "stablehlo.async_start"(%x) ({
  ^bb0(%y: tensor<2x4xf32>):
    %1 = "stablehlo.all_to_all"(%y) {split_dimension = 1, concat_dimension = 0, split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<2x4xf32>) -> tensor<4x2xf32>
    stablehlo.return %1 : tensor<4x2xf32>
  }) : (tensor<2x4xf32>) -> !stablehlo.future<tensor<4x2xf32>>
  %1 = "stablehlo.async_done"(%0) : (!stablehlo.future<tensor<4x2xf32>>) -> tensor<4x2xf32>
  return %1 : tensor<4x2xf32>
}

// -----

// As a constant, this would print a pair of braces for each row.
func.func @main() -> tensor<1000000000000x0xf32> {
  %0 = stablehlo.iota dim = 0 : tensor<1000000000000x0xf32>
  return %0 : tensor<1000000000000x0xf32>
}
