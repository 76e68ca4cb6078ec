// Each formula, in f64 and in f32, against values from SciPy. A result is true if all are near.
!f32 = tensor<6xf32>
!f64 = tensor<6xf64>
func.func @main() -> (tensor<15xi1>) {
  %acos = call @acos() : () -> tensor<1xi1>
  %asin = call @asin() : () -> tensor<1xi1>
  %atan = call @atan() : () -> tensor<1xi1>
  %acosh = call @acosh() : () -> tensor<1xi1>
  %asinh = call @asinh() : () -> tensor<1xi1>
  %atanh = call @atanh() : () -> tensor<1xi1>
  %cosh = call @cosh() : () -> tensor<1xi1>
  %sinh = call @sinh() : () -> tensor<1xi1>
  %erfc = call @erfc() : () -> tensor<1xi1>
  %erf_inv = call @erf_inv() : () -> tensor<1xi1>
  %lgamma = call @lgamma() : () -> tensor<1xi1>
  %digamma = call @digamma() : () -> tensor<1xi1>
  %bessel_i1e = call @bessel_i1e() : () -> tensor<1xi1>
  %zeta = call @zeta() : () -> tensor<1xi1>
  %polygamma = call @polygamma() : () -> tensor<1xi1>
  %all = stablehlo.concatenate %acos, %asin, %atan, %acosh, %asinh, %atanh, %cosh, %sinh, %erfc, %erf_inv, %lgamma, %digamma, %bessel_i1e, %zeta, %polygamma, dim = 0 : (tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>, tensor<1xi1>) -> tensor<15xi1>
  return %all : tensor<15xi1>
}
func.func private @near(%narrow: !f32, %wide: !f64, %right: !f64) -> tensor<1xi1> {
  %widened = stablehlo.convert %narrow : (!f32) -> !f64
  %loose = stablehlo.constant dense<2.0e-03> : tensor<f64>
  %tight = stablehlo.constant dense<1.0e-10> : tensor<f64>
  %0 = call @within(%widened, %right, %loose) : (!f64, !f64, tensor<f64>) -> tensor<6xi1>
  %1 = call @within(%wide, %right, %tight) : (!f64, !f64, tensor<f64>) -> tensor<6xi1>
  %2 = stablehlo.and %0, %1 : tensor<6xi1>
  %true = stablehlo.constant dense<true> : tensor<i1>
  %3 = stablehlo.reduce(%2 init: %true) applies stablehlo.and across dimensions = [0] : (tensor<6xi1>, tensor<i1>) -> tensor<i1>
  %4 = stablehlo.reshape %3 : (tensor<i1>) -> tensor<1xi1>
  return %4 : tensor<1xi1>
}
func.func private @within(%x: !f64, %right: !f64, %part: tensor<f64>) -> tensor<6xi1> {
  %0 = stablehlo.subtract %x, %right : !f64
  %1 = stablehlo.abs %0 : !f64
  %2 = stablehlo.abs %right : !f64
  %3 = chlo.broadcast_multiply %2, %part : (!f64, tensor<f64>) -> !f64
  %4 = stablehlo.compare LE, %1, %3 : (!f64, !f64) -> tensor<6xi1>
  return %4 : tensor<6xi1>
}
func.func private @acos() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-0.9999999, -0.75, 0.0, 0.25, 0.9, 0.99999]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.acos %x0 : !f32 -> !f32
  %w = chlo.acos %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[3.1411043723349428, 2.4188584057763776, 1.5707963267948966, 1.318116071652818, 0.45102686649323265, 0.004475175311487897]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @asin() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-0.9999999, -0.75, 0.0, 0.25, 0.9, 0.99999]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.asin %x0 : !f32 -> !f32
  %w = chlo.asin %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[-1.570308045540046, -0.848062078981481, 0.0, 0.25268025514207865, 1.119769460301664, 1.5663211514834088]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @atan() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-2.5, -0.75, 0.25, 0.999, 1.5, 8.5]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.atan %x0 : !f32 -> !f32
  %w = chlo.atan %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[-1.1902899496825317, -0.6435011087932844, 0.24497866312686414, 0.7848979197578572, 0.982793723247329, 1.4536875822280324]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @acosh() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[1.25, 1.5, 2.0, 3.0, 7.5, 12.0]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.acosh %x0 : !f32 -> !f32
  %w = chlo.acosh %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[0.6931471805599453, 0.9624236501192069, 1.3169578969248168, 1.762747174039086, 2.703575830931402, 3.176313180591656]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @asinh() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-2.5, -0.75, 0.25, 0.999, 1.5, 8.5]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.asinh %x0 : !f32 -> !f32
  %w = chlo.asinh %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[-1.6472311463710958, -0.6931471805599453, 0.24746646154726346, 0.8806663125404817, 1.1947632172871092, 2.8366557289689256]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @atanh() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-0.9999999, -0.75, 0.0, 0.25, 0.9, 0.99999]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.atanh %x0 : !f32 -> !f32
  %w = chlo.atanh %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[-8.31776613691702, -0.9729550745276566, 0.0, 0.25541281188299536, 1.4722193640997716, 6.10235526389634]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @cosh() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-2.5, -0.75, 0.25, 0.999, 1.5, 8.5]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.cosh %x0 : !f32 -> !f32
  %w = chlo.cosh %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[6.132289479663686, 1.2946832846768448, 1.0314130998795732, 1.541906220076505, 2.352409615243247, 2457.384521883752]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @sinh() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-2.5, -0.75, 0.25, 0.999, 1.5, 8.5]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.sinh %x0 : !f32 -> !f32
  %w = chlo.sinh %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[-6.0502044810397875, -0.82231673193583, 0.2526123168081683, 1.1736587202038826, 2.1292794550948173, 2457.3843184153825]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @erfc() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-2.5, -0.75, 0.25, 0.999, 1.5, 8.5]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.erfc %x0 : !f32 -> !f32
  %w = chlo.erfc %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[1.999593047982555, 1.7111556336535152, 0.7236736098317631, 0.1577147244384648, 0.03389485352468927, 2.7623240713337712e-33]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @erf_inv() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-0.9999999, -0.75, 0.0, 0.25, 0.9, 0.99999]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.erf_inv %x0 : !f32 -> !f32
  %w = chlo.erf_inv %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[-3.7439211627768, -0.8134198475976184, 0.0, 0.2253120550121781, 1.1630870719457722, 3.123205771165071]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @lgamma() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-2.5, -0.75, 0.25, 0.999, 1.5, 8.5]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.lgamma %x0 : !f32 -> !f32
  %w = chlo.lgamma %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[-0.05624371649767401, 1.5757045971498584, 1.2880225246980774, 0.0005780310802756539, -0.12078223763524526, 9.549267257300997]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @digamma() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-2.5, -0.75, 0.25, 0.999, 1.5, 8.5]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.digamma %x0 : !f32 -> !f32
  %w = chlo.digamma %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[1.1031566406452433, -2.894120200042932, -4.2274535333762655, -0.5788617808997784, 0.03648997397857652, 2.08009081757942]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @bessel_i1e() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[-2.5, -0.75, 0.25, 0.999, 1.5, 8.5]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x = chlo.bessel_i1e %x0 : !f32 -> !f32
  %w = chlo.bessel_i1e %w0 : !f64 -> !f64
  %right = stablehlo.constant dense<[-0.20658464953126654, -0.189887793304855, 0.0981126286973682, 0.20786040226091934, 0.21903938742092574, 0.13054935509459586]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @zeta() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[1.25, 1.5, 2.0, 3.0, 7.5, 12.0]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x1 = stablehlo.constant dense<[1.25, 1.5, 2.0, 3.0, 7.5, 12.0]> : !f32
  %w1 = stablehlo.convert %x1 : (!f32) -> !f64
  %x = chlo.zeta %x0, %x1 : !f32, !f32 -> !f32
  %w = chlo.zeta %w0, %w1 : !f64, !f64 -> !f64
  %right = stablehlo.constant dense<[4.220454527269034, 1.9481108228086428, 0.6449340668482266, 0.07705690315959428, 4.7469016980661783e-07, 1.8758797292569437e-13]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
func.func private @polygamma() -> tensor<1xi1> {
  %x0 = stablehlo.constant dense<[0.0, 1.0, 2.0, 3.0, 1.0, 2.0]> : !f32
  %w0 = stablehlo.convert %x0 : (!f32) -> !f64
  %x1 = stablehlo.constant dense<[1.25, 1.5, 2.0, 3.0, 7.5, 12.0]> : !f32
  %w1 = stablehlo.convert %x1 : (!f32) -> !f64
  %x = chlo.polygamma %x0, %x1 : !f32, !f32 -> !f32
  %w = chlo.polygamma %w0, %w1 : !f64, !f64 -> !f64
  %right = stablehlo.constant dense<[-0.2274535333762654, 0.9348022005446793, -0.4041138063191886, 0.11893940226682916, 0.1426158966967038, -0.007547205368998914]> : !f64
  %near = call @near(%x, %w, %right) : (!f32, !f64, !f64) -> tensor<1xi1>
  return %near : tensor<1xi1>
}
