// Operations that VHLO has had since 0.9.0, in their short syntax where they have one.
module @oldest attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 4 : i32} {
  func.func public @main(%x: tensor<4x6xf32> {jax.buffer_donor = true}, %y: tensor<6x4xf32> {mhlo.sharding = "{replicated}"},
                         %i: tensor<i32>, %image: tensor<1x8x8x2xf32>, %filter: tensor<3x3x2x4xf32>, %t: !stablehlo.token)
      -> (tensor<4x6xf32>, tensor<4x4xf32>, tensor<1x2x2x4xf32>, tuple<tensor<4xf32>, tensor<4xi32>>, tensor<8x4xf32>, !stablehlo.token) {
    %a = call @elementwise(%x, %i) : (tensor<4x6xf32>, tensor<i32>) -> tensor<4x6xf32>
    %m = call @movement(%a, %i) : (tensor<4x6xf32>, tensor<i32>) -> tensor<4x6xf32>
    %d = stablehlo.dot_general %m, %y, contracting_dims = [1] x [0], precision = [HIGHEST, DEFAULT] : (tensor<4x6xf32>, tensor<6x4xf32>) -> tensor<4x4xf32>
    %l = call @algebra(%d) : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %w = call @windows(%image, %filter) : (tensor<1x8x8x2xf32>, tensor<3x3x2x4xf32>) -> tensor<1x2x2x4xf32>
    %r:2 = call @reductions(%x) : (tensor<4x6xf32>) -> (tensor<4xf32>, tensor<4xi32>)
    %pair = stablehlo.tuple %r#0, %r#1 : tuple<tensor<4xf32>, tensor<4xi32>>
    %c = call @control(%l, %i) : (tensor<4x4xf32>, tensor<i32>) -> tensor<4x4xf32>
    %g, %u = call @devices(%c, %t) : (tensor<4x4xf32>, !stablehlo.token) -> (tensor<8x4xf32>, !stablehlo.token)
    return %m, %c, %w, %pair, %g, %u : tensor<4x6xf32>, tensor<4x4xf32>, tensor<1x2x2x4xf32>, tuple<tensor<4xf32>, tensor<4xi32>>, tensor<8x4xf32>, !stablehlo.token
  }
  func.func private @elementwise(%x: tensor<4x6xf32>, %i: tensor<i32>) -> tensor<4x6xf32> {
    %0 = stablehlo.convert %i : (tensor<i32>) -> tensor<f32>
    %top = stablehlo.constant dense<0x7F800000> : tensor<f32>
    %1 = stablehlo.clamp %0, %x, %top : (tensor<f32>, tensor<4x6xf32>, tensor<f32>) -> tensor<4x6xf32>
    %2 = stablehlo.complex %1, %x : tensor<4x6xcomplex<f32>>
    %3 = stablehlo.fft %2, type = IFFT, length = [6] : (tensor<4x6xcomplex<f32>>) -> tensor<4x6xcomplex<f32>>
    %4 = stablehlo.abs %3 : (tensor<4x6xcomplex<f32>>) -> tensor<4x6xf32>
    %5 = stablehlo.compare GE, %4, %x, TOTALORDER : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x6xi1>
    %6 = stablehlo.reduce_precision %4, format = e5m10 : tensor<4x6xf32>
    %7 = stablehlo.tanh %6 {mhlo.frontend_attributes = {note = "a \22b\22"}} : tensor<4x6xf32>
    %8 = stablehlo.select %5, %7, %x : tensor<4x6xi1>, tensor<4x6xf32>
    return %8 : tensor<4x6xf32>
  }
  func.func private @movement(%x: tensor<4x6xf32>, %i: tensor<i32>) -> tensor<4x6xf32> {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %0 = stablehlo.slice %x [0:4, 1:6:2] : (tensor<4x6xf32>) -> tensor<4x3xf32>
    %1 = stablehlo.pad %0, %zero, low = [0, 2], high = [0, -1], interior = [0, 1] : (tensor<4x3xf32>, tensor<f32>) -> tensor<4x6xf32>
    %2 = stablehlo.dynamic_slice %1, %i, %i, sizes = [1, 3] : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<1x3xf32>
    %3 = stablehlo.broadcast_in_dim %2, dims = [1, 0] : (tensor<1x3xf32>) -> tensor<3x4xf32>
    %4 = stablehlo.transpose %3, dims = [1, 0] : (tensor<3x4xf32>) -> tensor<4x3xf32>
    %5 = stablehlo.reverse %0, dims = [0] : tensor<4x3xf32>
    %6 = stablehlo.concatenate %4, %5, dim = 1 : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x6xf32>
    %7 = stablehlo.dynamic_update_slice %6, %2, %i, %i : (tensor<4x6xf32>, tensor<1x3xf32>, tensor<i32>, tensor<i32>) -> tensor<4x6xf32>
    %rows = stablehlo.constant dense<[[3], [1]]> : tensor<2x1xi32>
    %8 = "stablehlo.gather"(%7, %rows) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 6>}> : (tensor<4x6xf32>, tensor<2x1xi32>) -> tensor<2x6xf32>
    %9 = "stablehlo.scatter"(%x, %rows, %8) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = true}> ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      stablehlo.return %new : tensor<f32>
    }) : (tensor<4x6xf32>, tensor<2x1xi32>, tensor<2x6xf32>) -> tensor<4x6xf32>
    return %9 : tensor<4x6xf32>
  }
  func.func private @algebra(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
    %0 = stablehlo.cholesky %a, lower = true : tensor<4x4xf32>
    %1 = "stablehlo.triangular_solve"(%0, %a) <{left_side = true, lower = true, transpose_a = #stablehlo<transpose ADJOINT>, unit_diagonal = false}> : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %2 = stablehlo.dot %1, %a : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %3:2 = stablehlo.custom_call @factor(%2) {backend_config = "", mhlo.backend_config = {scale = 0.949999988 : f32, sides = [1, 2 : ui8], uplo = 76 : ui8},
        operand_layouts = [dense<[0, 1]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<> : tensor<0xindex>],
        output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 0, operand_tuple_indices = []>]}
        : (tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<i32>)
    return %3#0 : tensor<4x4xf32>
  }
  func.func private @windows(%x: tensor<1x8x8x2xf32>, %k: tensor<3x3x2x4xf32>) -> tensor<1x2x2x4xf32> {
    %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [2, 2], pad = [[0, 1], [1, 0]], reverse = [true, false]}
        {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x8x2xf32>, tensor<3x3x2x4xf32>) -> tensor<1x4x4x4xf32>
    %low = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %1 = "stablehlo.reduce_window"(%0, %low) <{window_dimensions = array<i64: 1, 2, 2, 1>, window_strides = array<i64: 1, 2, 2, 1>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %max = stablehlo.maximum %a, %b : tensor<f32>
      stablehlo.return %max : tensor<f32>
    }) : (tensor<1x4x4x4xf32>, tensor<f32>) -> tensor<1x2x2x4xf32>
    return %1 : tensor<1x2x2x4xf32>
  }
  func.func private @reductions(%x: tensor<4x6xf32>) -> (tensor<4xf32>, tensor<4xi32>) {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %first = stablehlo.constant dense<0> : tensor<i32>
    %places = stablehlo.iota dim = 1 : tensor<4x6xi32>
    %sorted:2 = "stablehlo.sort"(%x, %places) <{dimension = -1 : i64, is_stable = true}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>, %p: tensor<i32>, %q: tensor<i32>):
      %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %less : tensor<i1>
    }) : (tensor<4x6xf32>, tensor<4x6xi32>) -> (tensor<4x6xf32>, tensor<4x6xi32>)
    %0:2 = stablehlo.reduce(%sorted#0 init: %zero), (%sorted#1 init: %first) across dimensions = [1] : (tensor<4x6xf32>, tensor<4x6xi32>, tensor<f32>, tensor<i32>) -> (tensor<4xf32>, tensor<4xi32>)
     reducer(%a: tensor<f32>, %b: tensor<f32>) (%p: tensor<i32>, %q: tensor<i32>) {
      %max = stablehlo.maximum %a, %b : tensor<f32>
      %bits = stablehlo.xor %p, %q : tensor<i32>
      stablehlo.return %max, %bits : tensor<f32>, tensor<i32>
    }
    %1 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<4x6xf32>, tensor<f32>) -> tensor<4xf32>
    %2 = stablehlo.divide %0#0, %1 : tensor<4xf32>
    return %2, %0#1 : tensor<4xf32>, tensor<4xi32>
  }
  // The loop captures %x and %n, and is handed %same, which it does not change.
  func.func private @control(%x: tensor<4x4xf32>, %n: tensor<i32>) -> tensor<4x4xf32> {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %0:3 = stablehlo.while(%i = %one, %same = %x, %sum = %x) : tensor<i32>, tensor<4x4xf32>, tensor<4x4xf32>
    cond {
      %more = stablehlo.compare LT, %i, %n, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %next = stablehlo.add %i, %one : tensor<i32>
      %new = "stablehlo.case"(%i) ({
        stablehlo.return %same : tensor<4x4xf32>
      }, {
        %product = stablehlo.multiply %sum, %x : tensor<4x4xf32>
        stablehlo.return %product : tensor<4x4xf32>
      }) : (tensor<i32>) -> tensor<4x4xf32>
      stablehlo.return %next, %same, %new : tensor<i32>, tensor<4x4xf32>, tensor<4x4xf32>
    }
    %1:2 = stablehlo.optimization_barrier %0#2, %0#1 : tensor<4x4xf32>, tensor<4x4xf32>
    return %1#0 : tensor<4x4xf32>
  }
  func.func private @devices(%x: tensor<4x4xf32>, %t: !stablehlo.token) -> (tensor<8x4xf32>, !stablehlo.token) {
    %0 = "stablehlo.all_reduce"(%x) <{replica_groups = dense<[[0, 1, 2], [3, -1, -1]]> : tensor<2x3xi64>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %sum = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %1 = "stablehlo.collective_permute"(%0) <{source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}> : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %2 = "stablehlo.all_to_all"(%1) <{concat_dimension = 0 : i64, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, split_count = 2 : i64, split_dimension = 1 : i64}> : (tensor<4x4xf32>) -> tensor<8x2xf32>
    %3 = "stablehlo.all_gather"(%2) <{all_gather_dim = 1 : i64, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>}> : (tensor<8x2xf32>) -> tensor<8x4xf32>
    %sent = "stablehlo.send"(%3, %t) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true}> : (tensor<8x4xf32>, !stablehlo.token) -> !stablehlo.token
    %got:2 = "stablehlo.recv"(%sent) <{channel_handle = #stablehlo.channel_handle<handle = 2, type = 3>, is_host_transfer = true}> : (!stablehlo.token) -> (tensor<8x4xf32>, !stablehlo.token)
    %fed:2 = "stablehlo.infeed"(%t) : (!stablehlo.token) -> (tensor<2xi8>, !stablehlo.token)
    %out = "stablehlo.outfeed"(%fed#0, %fed#1) <{outfeed_config = "log"}> : (tensor<2xi8>, !stablehlo.token) -> !stablehlo.token
    %all = stablehlo.after_all %got#1, %out : !stablehlo.token
    return %got#0, %all : tensor<8x4xf32>, !stablehlo.token
  }
}
