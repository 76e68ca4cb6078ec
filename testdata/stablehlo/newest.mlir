// What later versions of VHLO added, and Shardy among it.
module @newest attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["x"=4, "y"=2]>
  sdy.mesh @shuffled = <["a"=2, "b"=4], device_ids=[7, 6, 5, 4, 3, 2, 1, 0]>
  func.func @main(%x: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"y"}, {"x":(2)2, ?}p1], replicated={"x":(1)2}>, tf.aliasing_output = 0 : i32},
                  %w: tensor<8x8xf32> {mhlo.layout_mode = "{0,1}", sdy.sharding = #sdy.sharding<@shuffled, [{"b"}, {"a"}]>},
                  %rows: tensor<8x1xi32>, %n: tensor<i32>, %small: tensor<2xf4E2M1FN>)
      -> (tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}, tensor<8xf32>, tensor<2xui2>) {
    %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32,
        lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    %1 = stablehlo.exponential %0 {result_accuracy = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<8x8xf32>
    %2 = stablehlo.composite "my.tangent" %1 {composite_attributes = {exact = true}, decomposition = @tangent, version = 2 : i32} : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %3 = sdy.sharding_constraint %2 <@mesh, [{"x"}, {?}]> : tensor<8x8xf32>
    sdy.sharding_group %3 group_id=5 : tensor<8x8xf32>
    %4 = sdy.propagation_barrier %3 allowed_direction=BACKWARD : tensor<8x8xf32>
    %5 = sdy.manual_computation(%4) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x"} (%part: tensor<2x8xf32>) {
      %shared = "stablehlo.collective_broadcast"(%part) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 2, 4, 6], [1, 3, 5, 7]]> : tensor<2x4xi64>}> : (tensor<2x8xf32>) -> tensor<2x8xf32>
      sdy.return %shared : tensor<2x8xf32>
    } : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %6 = "stablehlo.gather"(%5, %rows) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}> : (tensor<8x8xf32>, tensor<8x1xi32>) -> tensor<8xf32>
    %7 = stablehlo.set_dimension_size %6, %n, dim = 0 : (tensor<8xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<8>>
    %filled = stablehlo.custom_call @fill(%7) : (tensor<?xf32, #stablehlo.bounds<8>>) -> tensor<8xf32>
    %8 = stablehlo.custom_call @shift(%filled) {api_version = 4 : i32, backend_config = {by = [1, 2]},
        sdy.sharding_rule = #sdy.op_sharding_rule<([i])->([j]) {i=8, j=8} need_replication={i}, custom>} : (tensor<8xf32>) -> tensor<8xf32>
    %9 = stablehlo.convert %small : (tensor<2xf4E2M1FN>) -> tensor<2xui2>
    return %5, %8, %9 : tensor<8x8xf32>, tensor<8xf32>, tensor<2xui2>
  }
  func.func private @tangent(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
    %0 = stablehlo.tan %x : tensor<8x8xf32>
    return %0 : tensor<8x8xf32>
  }
}
