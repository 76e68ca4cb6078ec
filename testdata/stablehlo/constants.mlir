// Every spelling of a constant, aliases, and MHLO's names.
!vector = tensor<3xf32>
#three = dense<[1.5, -2.0e+00, 0x7FC00000]> : !vector
"builtin.module"() ({
  "func.func"() <{function_type = () -> (!vector, tensor<2x2xi16>, tensor<2xcomplex<f64>>, tensor<10xi1>, tensor<2xi4>, tensor<2xui64>, tensor<2xi32>, tensor<2x0xbf16>, tensor<2xf32>), sym_name = "main"}> ({
    %0 = "stablehlo.constant"() <{value = #three}> : () -> !vector
    %1 = stablehlo.constant dense<"0x0100FEFF03000400"> : tensor<2x2xi16>
    %2 = mhlo.constant dense<(1.0, -2.0)> : tensor<2xcomplex<f64>>
    %3 = stablehlo.constant dense<"0x0502"> : tensor<10xi1>
    %4 = stablehlo.constant dense<[-8, 15]> : tensor<2xi4>
    %5 = stablehlo.constant dense<[18446744073709551615, 0x10]> : tensor<2xui64>
    %6 = stablehlo.constant dense_resource<weights> : tensor<2xi32>
    %7 = stablehlo.constant dense<> : tensor<2x0xbf16>
    %8 = stablehlo.constant dense<"0x0000803F"> : tensor<2xf32>
    "func.return"(%0, %1, %2, %3, %4, %5, %6, %7, %8) : (!vector, tensor<2x2xi16>, tensor<2xcomplex<f64>>, tensor<10xi1>, tensor<2xi4>, tensor<2xui64>, tensor<2xi32>, tensor<2x0xbf16>, tensor<2xf32>) -> ()
  }) : () -> ()
}) : () -> ()
{-#
  dialect_resources: {
    builtin: {
      weights: "0x0400000007000000FFFFFFFF"
    }
  }
#-}
