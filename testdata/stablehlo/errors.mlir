func.func @main(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<2xf32> {
  %0 = stablehlo.add %x, %y : (tensor<2xf32>, tensor<3xf32>) -> tensor<2xf32> loc("f/add"("model.py":7:2))
  return %0 : tensor<2xf32>
}
// -----
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.negate %x : tensor<2xf64>
}
// -----
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.negat %y : tensor<2xf32>
}
// -----
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %y : tensor<2xf32>
}
// -----
func.func @main(%x: tensor<2xf32>) -> tensor<2xf64> {
  return %x : tensor<2xf32>
}
// -----
func.func @main(%x: tensor<2xf32>, %y: tensor<2xbf16>) -> tensor<2xf32> {
  %0 = "stablehlo.add"(%x, %y) : (tensor<2xf32>, tensor<2xbf16>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
// -----
func.func @main() -> tensor<2xi8> {
  %0 = stablehlo.constant dense<[1, 256]> : tensor<2xi8>
}
// -----
func.func @main() -> tensor<1000000000x1000xi8> {
  %0 = stablehlo.constant dense<[[1]]> : tensor<1000000000x1000xi8>
}
// -----
func.func @main(%x: tensor<2xf32>, %i: tensor<1xi32>) -> tensor<f32> {
  %0 = "stablehlo.gather"(%x, %i) {dimension_numbers = #stablehlo.gather<colapsed_slice_dims = [0]>} : (tensor<2xf32>, tensor<1xi32>) -> tensor<f32>
}
// -----
func.func @main(%x: tensor<?x2xf32>) {
}
// -----
func.func @main(%x: tensor<2x!quant.uniform<i8:f32, 0.5>>) {
}
// -----
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tosa.abs %x : (tensor<2xf32>) -> tensor<2xf32>
}
// -----
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = call @main(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
// -----
func.func @main(%x: tensor<2xf32>, %y: tensor<f32>) -> tensor<2xf32> {
  %0 = "stablehlo.map"(%x) ({
  ^bb0(%a: tensor<f32>):
    stablehlo.return %y : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
// -----
func.func @main(%x: tensor<2xf32> {sdy.sharding = #sdy.sharding<@nowhere, [{"x"}]>}) {
  return
}
// -----
module @cut {
  func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
