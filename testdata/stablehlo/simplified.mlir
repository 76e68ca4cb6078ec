// In each module the first result simplifies, and the second must stay as it is.
func.func @main(%i: tensor<3xi32>, %f: tensor<3xf32>) -> (tensor<3xi32>, tensor<3xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<3xi32>
  %zerof = stablehlo.constant dense<0.0> : tensor<3xf32>
  %0 = stablehlo.multiply %zero, %i : tensor<3xi32>
  %1 = stablehlo.multiply %zerof, %f : tensor<3xf32>
  return %0, %1 : tensor<3xi32>, tensor<3xf32>
}
// -----
func.func @main(%i: tensor<i32>, %f: tensor<f32>) -> (tensor<i1>, tensor<i1>) {
  %0 = stablehlo.compare EQ, %i, %i, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %1 = stablehlo.compare EQ, %f, %f, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %0, %1 : tensor<i1>, tensor<i1>
}
// -----
func.func @main() -> (tensor<2xf32>, tensor<2xf32>) {
  %c = stablehlo.constant dense<[4.0, 9.0]> : tensor<2xf32>
  %0 = stablehlo.sqrt %c : tensor<2xf32>
  %minus = stablehlo.negate %c : tensor<2xf32>
  %1 = stablehlo.sqrt %minus : tensor<2xf32>
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}
// -----
func.func @main(%x: tensor<1x3xf32>, %y: tensor<2x3xf32>) -> (tensor<3x1xf32>, tensor<3x2xf32>) {
  %0 = stablehlo.transpose %x, dims = [1, 0] : (tensor<1x3xf32>) -> tensor<3x1xf32>
  %1 = stablehlo.transpose %y, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return %0, %1 : tensor<3x1xf32>, tensor<3x2xf32>
}
// -----
func.func @main(%x: tensor<3xf32>, %y: tensor<3xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %both = stablehlo.concatenate %x, %y, dim = 0 : (tensor<3xf32>, tensor<3xf32>) -> tensor<6xf32>
  %far = stablehlo.constant dense<9> : tensor<i32>
  %0 = stablehlo.dynamic_slice %both, %far, sizes = [2] : (tensor<6xf32>, tensor<i32>) -> tensor<2xf32>
  %1 = stablehlo.slice %both [2:4] : (tensor<6xf32>) -> tensor<2xf32>
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}
// -----
func.func @main(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = stablehlo.reshape %x : (tensor<3xf32>) -> tensor<3xf32>
  %1 = stablehlo.reshape %x {mhlo.sharding = "{replicated}"} : (tensor<3xf32>) -> tensor<3xf32>
  %dead = stablehlo.custom_call @pure(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %kept = stablehlo.custom_call @effect(%x) {has_side_effect = true} : (tensor<3xf32>) -> tensor<3xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}
// -----
func.func @main(%x: tensor<f32>, %y: tensor<f32>, %p: tensor<i1>) -> (tensor<f32>, tensor<f32>) {
  %0:2 = stablehlo.while(%a = %x, %b = %y) : tensor<f32>, tensor<f32> cond {
    stablehlo.return %p : tensor<i1>
  } do {
    %same = stablehlo.select %p, %a, %a : tensor<i1>, tensor<f32>
    %other = stablehlo.select %p, %a, %b : tensor<i1>, tensor<f32>
    stablehlo.return %same, %other : tensor<f32>, tensor<f32>
  }
  return %0#0, %0#1 : tensor<f32>, tensor<f32>
}
