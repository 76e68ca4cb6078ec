// Operations that StableHLO has deprecated, and CHLO's that are not functions of analysis.
func.func @main() -> (tensor<2x2xi32>, tensor<3xi32>, tensor<2x2xi32>, tensor<2x2xi32>, tensor<4xf32>, tensor<i32>) {
  %m = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %n = stablehlo.constant dense<[[1, 0, 0], [0, 1, 1]]> : tensor<2x3xi32>
  %0 = stablehlo.einsum %m, %n, config = "ab,cb->ca" : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x2xi32>
  %1 = stablehlo.unary_einsum %m, config = "ab->b" : (tensor<2x3xi32>) -> tensor<3xi32>
  %places = stablehlo.constant dense<[[2, 0], [1, 1]]> : tensor<2x2xi32>
  %2 = "stablehlo.torch_index_select"(%m, %places) {dim = 1, batch_dims = 1} : (tensor<2x3xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  %rows = stablehlo.constant dense<[10, 20]> : tensor<2xi32>
  %3 = chlo.broadcast_add %places, %rows {broadcast_dimensions = array<i64: 0>} : (tensor<2x2xi32>, tensor<2xi32>) -> tensor<2x2xi32>
  %from = stablehlo.constant dense<[1.0, 1.0, 0.0, 2.0]> : tensor<4xf32>
  %to = stablehlo.constant dense<[2.0, 0.0, -1.0, 2.0]> : tensor<4xf32>
  %4 = chlo.next_after %from, %to : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  // A reducer may be wider than its input.
  %bytes = stablehlo.constant dense<[100, 101, 102]> : tensor<3xi8>
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %5 = stablehlo.reduce(%bytes init: %zero) across dimensions = [0] : (tensor<3xi8>, tensor<i8>) -> tensor<i32>
   reducer(%a: tensor<i32>, %b: tensor<i32>) {
    %sum = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %sum : tensor<i32>
  }
  return %0, %1, %2, %3, %4, %5 : tensor<2x2xi32>, tensor<3xi32>, tensor<2x2xi32>, tensor<2x2xi32>, tensor<4xf32>, tensor<i32>
}
